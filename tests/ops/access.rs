//! Every form of load and store, at every length, with each end of each buffer on a guard page.

use fastrand::Rng;
use spmd::dynamic::{DynCompiled, Field, Layout, LayoutKind, ParamKind};
use spmd_ir::graph::{Buffer, Node, NodeId, Place, Projection, Table};
use spmd_ir::types::Scalar::{self, *};
use spmd_ir::types::{Binary, Compare};

use crate::common::GuardSide;
use crate::kernel::{Column, GraphWriter, UNWRITTEN};

/// A type of each size, and the floats, which move through other instructions.
const TYPES: [Scalar; 6] = [U8, I16, U32, I64, F32, F64];

/// One run: its length, the end of its buffers that is guarded, and its random values.
struct Case {
    n: usize,
    guard: GuardSide,
    rng: Rng,
}

impl Case {
    /// Each short length, and those around each wider loop's.
    fn all() -> impl Iterator<Item = Self> {
        let lengths = (1..=18).chain([32, 64, 128, 256].into_iter().flat_map(|n| n - 1..=n + 1)).chain([47, 100, 517]);
        lengths.flat_map(|n| GuardSide::BOTH.map(|guard| Self { n, guard, rng: Rng::with_seed(n as u64) }))
    }

    /// `len` values, none of which is a NaN, and a buffer of them.
    fn generate_column(&mut self, ty: Scalar, len: usize) -> (Vec<u64>, Column) {
        let bits = if ty.is_float() { ty.all_ones() ^ ty.sign_bit() >> 1 } else { ty.all_ones() };
        let values: Vec<_> = (0..len).map(|_| self.rng.u64(..) & bits).collect();
        let column = Column::from_values(ty, &values, self.guard);
        (values, column)
    }

    /// Conditions in runs of all true, all false and mixed.
    fn generate_conditions(&mut self) -> Vec<u64> {
        let (mut odds, run) = (1, 1 << self.rng.u32(2..7));
        let condition = |i| {
            odds = if i % run == 0 { self.rng.u8(..=3) } else { odds };
            u64::from(self.rng.u8(..3) < odds)
        };
        (0..self.n).map(condition).collect()
    }

    /// Runs each of `kernels` on `inputs`, and compares the scalar fields of each output.
    fn check(&self, description: &str, kernels: &[DynCompiled], inputs: &[&Column], expected: &[Vec<u64>]) {
        let arguments: Vec<_> = inputs.iter().map(|input| input.arg(1)).collect();
        let blank = |layout: &Layout| Column::new(layout.clone(), self.n, [], self.guard);
        let mut outputs: Vec<_> = kernels[0].signature().outputs.iter().map(blank).collect();
        for kernel in kernels {
            outputs.iter_mut().for_each(|output| output.bytes.fill(UNWRITTEN));
            let ran = kernel.with(&arguments).run(outputs.iter_mut().map(|output| output.out(1)));
            let found = ran.map(|()| outputs.iter().map(Column::read_scalars).collect::<Vec<_>>());
            assert_eq!(
                found.as_deref().map_err(ToString::to_string),
                Ok(expected),
                "{description} on {}, length {}",
                kernel.target(),
                self.n
            );
        }
    }
}

/// `load`, or if it is `masked`, zero unless the element of a new slice of `bool`s is true.
fn load_conditionally(
    writer: &mut GraphWriter,
    masked: bool,
    ty: Scalar,
    load: impl FnOnce(&mut GraphWriter) -> NodeId,
) -> NodeId {
    let condition = writer.load_column(Bool);
    if masked { writer.evaluate_if(condition, ty, load) } else { load(writer) }
}

#[test]
fn strided_loads() {
    let strides = [1, 2, 3, 4, 5, 8, 17, -1, -2, -3];
    for (ty, stride, masked) in
        TYPES.into_iter().flat_map(|ty| strides.map(|s| [(ty, s, false), (ty, s, true)])).flatten()
    {
        let (mut writer, size) = (GraphWriter::new(), i64::unsigned_abs(stride));
        let x = writer.add_param(ParamKind::Slice, Layout::scalar(ty), false);
        let result = load_conditionally(&mut writer, masked, ty, |writer| {
            let mut index = writer.with_literal(Binary::Mul, writer.i, U64, size);
            if stride < 0 {
                let len = writer.push(Node::Extent { param: 0, axis: 0 });
                let last = writer.with_literal(Binary::Sub, len, U64, 1);
                index = writer.push(Node::Binary(Binary::Sub, last, index));
            }
            writer.load(x, &[Projection::Index(index)])
        });
        writer.add_output(Layout::scalar(ty), &[result]);
        let (kernels, description) = (writer.compile(None, &[]), format!("{ty} at stride {stride}, masked {masked}"));
        for mut case in Case::all() {
            // The buffer ends with the last element that is read.
            let active = if masked { case.generate_conditions() } else { vec![1; case.n] };
            let len = active.iter().rposition(|&active| active == 1).map_or(0, |last| last * size as usize + 1);
            let (values, x) = case.generate_column(ty, len);
            let at = |i: usize| values[if stride < 0 { len - 1 - i * size as usize } else { i * size as usize }];
            let expected = (0..case.n).map(|i| if active[i] == 1 { at(i) } else { 0 }).collect();
            case.check(&description, &kernels, &[&x, &Column::from_values(Bool, &active, case.guard)], &[expected]);
        }
    }
}

/// A struct with these fields, laid out as in C.
fn build_struct_layout(types: &[Scalar]) -> Layout {
    let mut end = 0u32;
    let field = |(k, &ty): (usize, &Scalar)| {
        end = end.next_multiple_of(ty.bytes()) + ty.bytes();
        Field { name: k.to_string(), offset: end - ty.bytes(), layout: Layout::scalar(ty) }
    };
    let parts = LayoutKind::Fields(types.iter().enumerate().map(field).collect());
    let align = types.iter().map(|ty| ty.bytes()).max().unwrap();
    Layout { size: end.next_multiple_of(align), align, kind: parts }
}

#[test]
fn interleaved_fields() {
    let alike = [U8, I16, F32, F64].into_iter().flat_map(|ty| [2, 3, 4, 5, 6, 8].map(|count| vec![ty; count]));
    let mixed = [&[U8, U32][..], &[F64, F32], &[U16, U8, Bool, F32], &[I64, U8, F32, I16], &[Bool, U16, U8]];
    for types in alike.chain(mixed.map(Vec::from)) {
        let layout = build_struct_layout(&types);
        let mut splitter = GraphWriter::new();
        let rows = splitter.add_param(ParamKind::Slice, layout.clone(), false);
        for (k, &ty) in (0..).zip(&types) {
            let field = splitter.load(rows, &[Projection::Index(splitter.i), Projection::Field(k)]);
            splitter.add_output(Layout::scalar(ty), &[field]);
        }
        let mut joiner = GraphWriter::new();
        let fields: Vec<_> = types.iter().map(|&ty| joiner.load_column(ty)).collect();
        joiner.add_output(layout.clone(), &fields);
        let [splitters, joiners] = [splitter, joiner].map(|writer| writer.compile(None, &[]));
        for mut case in Case::all() {
            let n = case.n;
            let (values, columns): (Vec<_>, Vec<_>) = types.iter().map(|&ty| case.generate_column(ty, n)).unzip();
            let scalars: Vec<_> = (0..n).flat_map(|i| values.iter().map(move |column| column[i])).collect();
            let rows = Column::new(layout.clone(), n, scalars.iter().copied(), case.guard);
            case.check(&format!("loads of {types:?}"), &splitters, &[&rows], &values);
            case.check(&format!("stores of {types:?}"), &joiners, &columns.iter().collect::<Vec<_>>(), &[scalars]);
        }
    }
}

/// `table[index[i]]`, where an inactive lane's index is far out of bounds. `table` has `len` entries, or any number.
fn check_lookups(ty: Scalar, index_type: Scalar, masked: bool, len: Option<usize>) {
    let mut writer = GraphWriter::new();
    let (fixed, bytes) = Case::all().next().unwrap().generate_column(ty, len.unwrap_or(0));
    let mut table = writer.add_param(ParamKind::Slice, Layout::scalar(ty), false);
    if let Some(len) = len {
        let layout = Layout::scalar(ty).array(len as u32);
        writer.graph.tables.push(Table { name: "TABLE".into(), layout, bytes: bytes.bytes.to_vec() });
        table = Buffer::Table(0);
    }
    let index = writer.load_column(index_type);
    let index = writer.push(Node::Cast(U64, index));
    let result = load_conditionally(&mut writer, masked, ty, |writer| writer.load(table, &[Projection::Index(index)]));
    writer.add_output(Layout::scalar(ty), &[result]);
    let description = format!("{ty} by {index_type} from a table of {len:?}, masked {masked}");
    let kernels = writer.compile(None, &[]);
    for mut case in Case::all() {
        let slice_len = [1, 2, 4, 8, 16, 32, 64, 128][case.rng.usize(..8)] + case.rng.usize(..2);
        let (values, slice) = case.generate_column(ty, slice_len);
        let values = if len.is_some() { &fixed } else { &values };
        let active = if masked { case.generate_conditions() } else { vec![1; case.n] };
        let index = |&active| if active == 1 { case.rng.u64(..values.len() as u64) } else { case.rng.u64(..) };
        let indices: Vec<_> = active.iter().map(index).collect();
        let expected = (0..case.n).map(|i| if active[i] == 1 { values[indices[i] as usize] } else { 0 }).collect();
        let [indices, active] =
            [(index_type, indices), (Bool, active)].map(|(ty, values)| Column::from_values(ty, &values, case.guard));
        case.check(&description, &kernels, &[&slice, &indices, &active], &[expected]);
    }
}

#[test]
fn gathers() {
    for (ty, index_type) in TYPES.into_iter().flat_map(|ty| [U8, I32, U64].map(|index_type| (ty, index_type))) {
        [false, true].into_iter().for_each(|masked| check_lookups(ty, index_type, masked, None));
    }
}

#[test]
fn tables() {
    let mut rng = Rng::with_seed(1);
    for (ty, len) in TYPES.into_iter().flat_map(|ty| [2, 3, 8, 16, 17, 32, 64, 100, 256].map(|len| (ty, len))) {
        check_lookups(ty, [U8, U16, U32, U64][rng.usize(..4)], rng.bool(), Some(len));
    }
}

#[test]
fn local_arrays_at_varying_indices() {
    const LEN: u64 = 4;
    for ty in TYPES {
        let mut writer = GraphWriter::new();
        writer.graph.locals.push(Layout::scalar(ty).array(LEN as u32));
        let (value, bits) = (writer.load_column(ty), writer.load_column(U64));
        let [written, read] = [0, 2].map(|shift| {
            let shifted = writer.with_literal(Binary::Shr, bits, U64, shift);
            let index = writer.with_literal(Binary::Rem, shifted, U64, LEN);
            Place { buffer: Buffer::Local(0), path: [Projection::Index(index)][..].into() }
        });
        load_conditionally(&mut writer, true, ty, |writer| {
            writer.push(Node::Store(written, value));
            value
        });
        let result = writer.push(Node::Load(read));
        writer.add_output(Layout::scalar(ty), &[result]);
        let kernels = writer.compile(None, &[]);
        for mut case in Case::all() {
            let ((values, column), (bits, indices)) =
                (case.generate_column(ty, case.n), case.generate_column(U64, case.n));
            let active = case.generate_conditions();
            let hits = |i: usize| active[i] == 1 && bits[i] % LEN == (bits[i] >> 2) % LEN;
            let expected = (0..case.n).map(|i| if hits(i) { values[i] } else { 0 }).collect();
            let active = Column::from_values(Bool, &active, case.guard);
            case.check(&format!("a local of {ty}"), &kernels, &[&column, &indices, &active], &[expected]);
        }
    }
}

#[test]
fn views_with_strides() {
    for ty in TYPES {
        let mut writer = GraphWriter::new();
        let view = writer.add_param(ParamKind::View(1), Layout::scalar(ty), false);
        let result = writer.load(view, &[Projection::Index(writer.i)]);
        writer.add_output(Layout::scalar(ty), &[result]);
        let kernels = writer.compile(None, &[]);
        for (mut case, (from, to)) in Case::all().zip([(3, 1), (1, 2), (-1, 3), (2, -1), (-2, -3)].iter().cycle()) {
            let n = case.n;
            let span = |step: &isize| (n - 1) * step.unsigned_abs() + 1;
            let index_of = |step: &isize, i: usize| step.unsigned_abs() * if *step < 0 { n - 1 - i } else { i };
            let (values, input) = case.generate_column(ty, span(from));
            for kernel in &kernels {
                let (mut expected, mut output) = case.generate_column(ty, span(to));
                (0..n).for_each(|i| expected[index_of(to, i)] = values[index_of(from, i)]);
                kernel.with(&[input.arg(*from)]).run([output.out(*to)]).unwrap();
                assert_eq!(output.read_scalars(), expected, "{ty} from stride {from} to {to} on {}", kernel.target());
            }
        }
    }
}

#[test]
fn indices_of_true_lanes() {
    for (ty, lanes) in TYPES.into_iter().flat_map(|ty| [None, Some(2), Some(64)].map(|lanes| (ty, lanes))) {
        let mut writer = GraphWriter::new();
        let (x, zero) = (writer.load_column(ty), writer.push(Node::Const(ty, 0)));
        let result = writer.push(Node::Compare(Compare::Ne, x, zero));
        writer.add_output(Layout::scalar(Bool), &[result]);
        let kernels = writer.compile(lanes, &[]);
        for mut case in Case::all() {
            let (n, active) = (case.n, case.generate_conditions());
            let (expected, column): (Vec<_>, _) =
                ((0..n).filter(|&i| active[i] == 1).collect(), Column::from_values(ty, &active, case.guard));
            for kernel in &kernels {
                let (arguments, description) = ([column.arg(1)], format!("{ty} on {}, length {n}", kernel.target()));
                assert_eq!(kernel.with(&arguments).filter(n).unwrap(), expected, "{description}");
                assert_eq!(kernel.with(&arguments).count(n).unwrap(), expected.len(), "{description}");
                assert_eq!(kernel.with(&arguments).position(n).unwrap(), expected.first().copied(), "{description}");
            }
        }
    }
}
