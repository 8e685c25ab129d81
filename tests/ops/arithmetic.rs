//! Every op and cast, on every type that has it.

use fastrand::Rng;
use spmd_ir::types::op::{self, Binary, Compare, Unary};
use spmd_ir::types::{MAX_OUTPUTS, Scalar};

use crate::operation::Operand::{self, *};
use crate::operation::{Op, Operation, Row};
use crate::values::{generate_random, list_edge_values};

/// `op` on each type that it `accepts`.
fn list_for_types(op: Op, accepts: impl Fn(Scalar) -> bool) -> impl Iterator<Item = Operation> {
    Scalar::ALL.into_iter().filter(move |&ty| accepts(ty)).map(move |ty| Operation { op, ty })
}

fn list_binary_operations(ops: &[Binary]) -> impl Iterator<Item = Operation> {
    ops.iter().flat_map(|&op| list_for_types(Op::Binary(op), move |ty| op.accepts(ty)))
}

fn check_all(operations: impl Iterator<Item = Operation>) {
    let mut rng = Rng::with_seed(1);
    for operation in operations {
        check_at_run_time(operation, &mut rng);
        check_known_operands(operation, &mut rng);
    }
}

/// Each mix of varying and uniform operands, and operands whose range is known.
fn check_at_run_time(operation: Operation, rng: &mut Rng) {
    let (ty, arity) = (operation.ty, operation.operand_types().len());
    let mix = |bits: usize| (0..arity).map(|index| if bits >> index & 1 == 1 { Uniform } else { Varying }).collect();
    let mut forms: Vec<Vec<Operand>> = (0..1 << arity).map(mix).collect();
    let varying = vec![vec![Varying; arity]];
    let (few, mut many) = (operation.generate_rows(7, rng), operation.generate_rows(300, rng));
    let compiled = operation.compile(&forms, None);
    // Only these are legalized in a way that depends on a uniform operand.
    let is_legalized =
        matches!(operation.op, Op::Binary(op) if op.is_shift() || matches!(op, Binary::Div | Binary::Rem));
    let uniforms = few.iter().step_by(if is_legalized { 1 } else { 5 });
    assert!(uniforms.map(|&uniform| compiled.check(&few, uniform)).sum::<usize>() > 0);
    if arity == 2 {
        many.extend(few.iter().flat_map(|first| few.iter().map(|second| [first[0], second[1], 0])));
    }
    let uniform = few[few.len() - 1].map(|bits| bits | 1);

    // A vector that fills part of a register has instructions of its own.
    for (lanes, rows) in [(2, &many[..200]), (1 << rng.u32(2..=6), &many)] {
        assert!(operation.compile(&forms[..arity], Some(lanes)).check(rows, uniform) > 0);
    }
    if ty.is_int() && arity < 3 {
        let bits = u64::from(ty.bits());
        forms = [1, bits / 4 + 1, bits / 2, bits - 7].map(|count| vec![Shifted(count); arity]).into();
        let dense = (0..200).map(|_| [(); 3].map(|()| rng.u64(..) & ty.all_ones()));
        many = few.iter().copied().chain(dense).chain([[ty.all_ones(); 3]]).collect();
        assert!(operation.compile(&forms, None).check(&many, Row::default()) > 0);
    }
    if matches!(operation.op, Op::MulAdd) {
        many.extend((0..3000).map(|_| generate_cancelling_operands(ty, rng)));
        operation.compile(&varying, None).check(&many, Row::default());
    }
}

/// Operands of `MulAdd` whose result depends on the bits that a rounded product loses.
fn generate_cancelling_operands(ty: Scalar, rng: &mut Rng) -> Row {
    let [a, b] = [(); 2].map(|()| generate_random(ty, rng));
    let product = Binary::Mul.eval(ty, a, b);
    let addend = (product ^ ty.sign_bit()).wrapping_add_signed(rng.i64(-2..=2)) & ty.all_ones();
    [a, b, if rng.bool() { addend } else { Binary::Mul.eval(ty, addend, ty.round(0.5f64.powi(rng.i32(1..110)))) }]
}

/// Literals and constants, as one operand and as all of them.
fn check_known_operands(operation: Operation, rng: &mut Rng) {
    let (ty, arity) = (operation.ty, operation.operand_types().len());
    let rows = operation.generate_rows(60, rng);
    let known = |rng: &mut Rng, bits| if rng.bool() { Literal(bits) } else { Constant(bits) };
    let valid: Vec<_> = rows.iter().filter(|&&row| operation.eval(row).is_some()).collect();
    let mut forms = Vec::new();
    for (k, row) in valid.into_iter().take(MAX_OUTPUTS).enumerate() {
        let mut form: Vec<_> = row[..arity].iter().map(|&bits| known(rng, bits)).collect();
        if k >= 3 && arity > 1 {
            form[arity - 1] = Varying;
        }
        forms.push(form);
    }
    if arity == 2 {
        // The legalization of a division depends on its divisor. The other ops treat only a few values specially.
        let mut seconds = match operation.op {
            Op::Binary(Binary::Div | Binary::Rem) if ty.is_int() => list_edge_values(ty).into_iter().skip(1).collect(),
            Op::Binary(op) if op.is_shift() => {
                [0, 1, 8, 5, ty.bits() / 2, ty.bits() - 1, ty.bits()].map(u64::from).into()
            }
            _ if ty.is_float() => [0.0, -0.0, 1.0, -1.0, 4.0, f64::NAN, f64::INFINITY].map(|x| ty.round(x)).into(),
            _ => Vec::from(
                [0, 1, 2, 3, ty.sign_bit() - 1, ty.sign_bit(), ty.all_ones()].map(|bits| bits & ty.all_ones()),
            ),
        };
        seconds.push(generate_random(ty, rng) | 1);
        forms.extend(seconds.into_iter().map(|bits| vec![Varying, known(rng, bits)]));
    }
    if ty.is_int() && matches!(operation.op, Op::Binary(Binary::Div)) {
        // A dividend with a known range needs a less exact reciprocal.
        let (bits, half) = (u64::from(ty.bits()), ty.all_ones() >> (ty.bits() / 2));
        let divisors = [1, bits / 2].into_iter().flat_map(|count| [7, 10, half, half >> 1].map(|by| (count, by)));
        forms.extend(divisors.map(|(count, by)| vec![Shifted(count), Literal(by)]));
    }
    for forms in forms.chunks(MAX_OUTPUTS) {
        assert!(operation.compile(forms, None).check(&rows, Row::default()) > 0);
    }
}

#[test]
fn unary_ops() {
    check_all(Unary::ALL.into_iter().flat_map(|op| list_for_types(Op::Unary(op), move |ty| op.accepts(ty))));
}

#[test]
fn divisions() {
    check_all(list_binary_operations(&[Binary::Div, Binary::Rem]));
}

#[test]
fn shifts() {
    check_all(list_binary_operations(&Binary::ALL.into_iter().filter(|op| op.is_shift()).collect::<Vec<_>>()));
}

#[test]
fn other_binary_ops() {
    let is_other = |op: &Binary| !op.is_shift() && !matches!(op, Binary::Div | Binary::Rem);
    check_all(list_binary_operations(&Binary::ALL.into_iter().filter(is_other).collect::<Vec<_>>()));
}

#[test]
fn comparisons() {
    let is_distinct = |op, ty: Scalar| ty.is_float() || !matches!(op, Compare::NotLt | Compare::NotLe);
    check_all(Compare::ALL.into_iter().flat_map(|op| list_for_types(Op::Compare(op), move |ty| is_distinct(op, ty))));
}

#[test]
fn selects_and_fused_products() {
    check_all(list_for_types(Op::Select, |_| true).chain(list_for_types(Op::MulAdd, Scalar::is_float)));
}

#[test]
fn casts() {
    check_all(
        Scalar::ALL.into_iter().flat_map(|to| list_for_types(Op::Cast(to), move |ty| ty != to && op::can_cast(ty, to))),
    );
}

#[test]
fn bitcasts() {
    let crosses = |from: Scalar, to: Scalar| from.bytes() == to.bytes() && from.is_float() != to.is_float();
    check_all(Scalar::ALL.into_iter().flat_map(|to| list_for_types(Op::Bitcast(to), move |ty| crosses(ty, to))));
}

#[spmd::kernel]
fn high_products(a: &[i16], b: &[i16], i: spmd::Dim) -> (i16, u16, i16, u16) {
    let (x, y) = (a[i], b[i]);
    let (signed, unsigned) = (x as i32 * y as i32, x as u16 as u64 * y as u16 as u64);
    ((signed >> 16) as i16, (unsigned >> 16) as u16, (signed >> 15) as i16, ((x as i32 * y as u16 as i32) >> 16) as u16)
}

#[test]
fn high_halves_of_extended_products() {
    let rows = Operation { op: Op::Binary(Binary::Mul), ty: Scalar::I16 }.generate_rows(300, &mut Rng::with_seed(1));
    let (a, b): (Vec<_>, Vec<_>) = rows.iter().map(|row| (row[0] as i16, row[1] as i16)).unzip();
    let expected: Vec<_> = (0..a.len()).map(|i| high_products(&a, &b, i)).collect();
    crate::common::on_every_target(|options| {
        let (p, q, r, s) = high_products::compile(options)?.with(&a, &b).collect(a.len())?;
        assert_eq!((0..a.len()).map(|i| (p[i], q[i], r[i], s[i])).collect::<Vec<_>>(), expected);
        Ok(())
    });
}
