//! Lowers places to bounds-checked addresses, and lays out the tables and the locals.

use smallvec::SmallVec;

use crate::graph::{Access, Buffer, Graph, Place};
use crate::ssa::{Address, Builder, Inst, LocalArray, MemoryRegion, Op, Type, Value};
use crate::types::{Binary, Compare, Layout, LayoutKind, ParamKind, Scalar};

/// The alignment of each table, and the padding after the last, so that a whole vector can be read from any of them.
pub const TABLE_ALIGN: usize = 64;
/// A local with more scalars than this stays in memory, whatever its indices.
const MAX_PROMOTABLE_SCALARS: usize = 128;

/// Returns `index`, and faults unless it is below `len`.
pub fn check_bounds(builder: &mut Builder, index: Value, len: Value) -> Value {
    builder.push(Inst::new(Op::Bound, Type::U64, [index, len]))
}

/// An offset from the start of a buffer: a constant, plus indices with their strides, in bytes.
#[derive(Clone, Default)]
struct Offset {
    bytes: u32,
    terms: SmallVec<(Value, u32), 4>,
}

impl Offset {
    /// Adds the offset of an array element, with a bounds check.
    fn add_subscript(&mut self, builder: &mut Builder, index: Value, len: u32, stride: u32) {
        let len = builder.u64(len.into());
        let index = check_bounds(builder, index, len);
        match builder.as_constant(index) {
            Some(index) => self.bytes += index as u32 * stride,
            None => self.terms.push((index, stride)),
        }
    }

    fn to_address(&self, builder: &mut Builder, base: Value) -> Address {
        let scale = 1 << self.terms.iter().fold(8, |bits, term| bits | term.1).trailing_zeros();
        let mut index = Value::NONE;
        for &(term, stride) in &self.terms {
            let term = builder.binary_imm(Binary::Mul, term, (stride / scale).into());
            index = index.to_option().map_or(term, |sum| builder.add(sum, term));
        }
        let scale = if self.terms.is_empty() { 1 } else { scale as u8 };
        Address { base, index, scale, offset: self.bytes as i32 }
    }
}

/// The offsets of a graph's tables and locals.
pub struct MemoryMap<'a> {
    graph: &'a Graph,
    table_offsets: Vec<u32>,
    local_offsets: Vec<u32>,
}

impl<'a> MemoryMap<'a> {
    /// Reserves the locals and zeroes those that are `uninitialized`. Also returns the contents of the table memory.
    pub fn new(graph: &'a Graph, builder: &mut Builder, uninitialized: &[(usize, u16)]) -> (Self, Vec<u8>) {
        let (mut tables, mut table_offsets) = (Vec::new(), Vec::new());
        for table in &graph.tables {
            table_offsets.push(tables.len() as u32);
            tables.extend_from_slice(&table.bytes);
            tables.resize(tables.len().next_multiple_of(TABLE_ALIGN), 0);
        }
        if !graph.tables.is_empty() {
            tables.resize(tables.len() + TABLE_ALIGN, 0);
        }
        let (local_offsets, size) = graph.compute_local_offsets();
        builder.reserve_stack(size, 8);
        for &(local, location) in uninitialized {
            builder.location = location;
            let base = builder.address(MemoryRegion::Stack, local_offsets[local]);
            zero_memory(builder, base, &graph.locals[local], Offset::default());
        }
        (Self { graph, table_offsets, local_offsets }, tables)
    }

    /// Reads `place`. `values` holds the value of each node.
    pub fn load(&self, builder: &mut Builder, place: &Place, values: &[Value]) -> Value {
        let access = self.graph.resolve_place(place).expect("the graph is verified");
        let (base, offset_terms) = self.compute_offset(builder, &access, values);
        let ty = access.ty.storage_type();
        let value = match builder[base] {
            Inst { op: Op::Address(area @ (MemoryRegion::Arguments | MemoryRegion::Constants)), imm, .. }
                if offset_terms.terms.is_empty() =>
            {
                builder.arg(ty, area, imm as u32 + offset_terms.bytes)
            }
            _ => {
                let address = offset_terms.to_address(builder, base);
                let load = if matches!(place.buffer, Buffer::Local(_)) { Builder::load_mutable } else { Builder::load };
                load(builder, ty, address, Value::NONE)
            }
        };
        if access.ty == Scalar::Bool { builder.compare_imm(Compare::Ne, value, 0) } else { value }
    }

    /// Writes `value` to `place`.
    pub fn store(&self, builder: &mut Builder, place: &Place, values: &[Value], value: Value) {
        let access = self.graph.resolve_place(place).expect("the graph is verified");
        let (base, offset_terms) = self.compute_offset(builder, &access, values);
        let address = offset_terms.to_address(builder, base);
        let value = builder.cast(access.ty.storage_type(), value);
        builder.store(address, Value::NONE, value);
    }

    /// Checks the indices of `access`, and returns the base address of its buffer and the offset from it.
    fn compute_offset(&self, builder: &mut Builder, access: &Access, values: &[Value]) -> (Value, Offset) {
        let mut offset_terms = Offset { bytes: access.offset, ..Offset::default() };
        let base = match access.buffer {
            Buffer::Table(table) => builder.address(MemoryRegion::Tables, self.table_offsets[usize::from(table)]),
            Buffer::Local(local) => builder.address(MemoryRegion::Stack, self.local_offsets[usize::from(local)]),
            Buffer::Param(number) => {
                let param = &self.graph.signature.params[usize::from(number)];
                let property =
                    |builder: &mut Builder, op| builder.push(Inst::new(op, Type::U64, []).with_imm(number.into()));
                for (axis, index) in (0..).zip(&access.axes) {
                    let extent = property(builder, Op::Extent(axis));
                    let mut index = check_bounds(builder, values[index.index()], extent);
                    if param.kind != ParamKind::Slice {
                        let stride = property(builder, Op::Stride(axis));
                        index = builder.mul(index, stride);
                    }
                    offset_terms.terms.push((index, param.layout.size));
                }
                match (param.kind, param.constant) {
                    (ParamKind::Value, false) if !param.is_indirect() => {
                        builder.address(MemoryRegion::Arguments, param.offset)
                    }
                    (ParamKind::Value, true) => builder.address(MemoryRegion::Constants, param.offset),
                    _ => property(builder, Op::Base),
                }
            }
        };
        for subscript in &access.subscripts {
            offset_terms.add_subscript(builder, values[subscript.index.index()], subscript.len, subscript.stride);
        }
        (base, offset_terms)
    }
}

/// Describes the locals of `graph`.
pub fn describe_locals(graph: &Graph) -> Vec<LocalArray> {
    let describe = |(layout, offset): (&Layout, u32)| {
        let mut scalars = Vec::new();
        layout.for_each_scalar(0, &mut |offset, scalar| {
            if let LayoutKind::Scalar(ty) | LayoutKind::Enum(ty, _) = scalar.kind {
                scalars.push((offset, ty.storage_type()));
            }
        });
        scalars.sort_unstable_by_key(|scalar| scalar.0);
        LocalArray {
            offset,
            size: layout.size,
            scalar_fields: if scalars.len() > MAX_PROMOTABLE_SCALARS { Vec::new() } else { scalars },
        }
    };
    graph.locals.iter().zip(graph.compute_local_offsets().0).map(describe).collect()
}

/// Stores zero to each scalar of the value at an offset from `base`, in the scalar's own type.
fn zero_memory(builder: &mut Builder, base: Value, layout: &Layout, mut offset_terms: Offset) {
    match &layout.kind {
        _ if layout.size == 0 => {}
        LayoutKind::Scalar(ty) | LayoutKind::Enum(ty, _) => {
            let (address, zero) = (offset_terms.to_address(builder, base), builder.constant(ty.storage_type(), 0));
            builder.store(address, Value::NONE, zero);
        }
        LayoutKind::Fields(fields) => {
            for field in fields {
                let offset_terms = Offset { bytes: offset_terms.bytes + field.offset, ..offset_terms.clone() };
                zero_memory(builder, base, &field.layout, offset_terms);
            }
        }
        LayoutKind::Array(element, len) => {
            let (first, label) = (builder.u64(0), builder.begin_loop());
            let index = builder.add_loop_phi(label, first);
            let done = builder.compare_imm(Compare::NotLt, index, (*len).into());
            builder.exit(label, done, &[]);
            offset_terms.add_subscript(builder, index, *len, element.size);
            zero_memory(builder, base, element, offset_terms);
            let next = builder.binary_imm(Binary::Add, index, 1);
            builder.end_loop(&[next]);
        }
    }
}
