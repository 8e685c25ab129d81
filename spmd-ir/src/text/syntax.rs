//! The rules that the printer and the parser share: mnemonics, literals and their implied types.

use crate::graph::format_mnemonic;
use crate::ssa::{Function, Inst, Op, Type};
use crate::types::{Binary, Compare, Scalar, Unary};

/// The ops that are written as a mnemonic and a list of operands, or as a memory access.
pub(super) fn list_regular_ops() -> impl Iterator<Item = Op> {
    use Op::{Any, Bitcast, Bound, Cast, CastInRange, Check, Compress, Extract, Fence, FirstLanes, Insert, MaskBits};
    use Op::{MulAdd, Narrow, Permute, PermuteBytes, Phi, Previous, Return, Select, Shuffle, Splat, Widen};
    let scale = 1;
    let accesses = [false, true].into_iter().flat_map(move |flag| {
        [Op::Load { scale, mutable: flag }, Op::Gather { scale, mutable: flag }, Op::Store { scale, stream: flag }]
    });
    (Unary::ALL.map(Op::Unary).into_iter().chain(Binary::ALL.map(Op::Binary)).chain(Compare::ALL.map(Op::Compare)))
        .chain([Select, MulAdd, Cast, CastInRange, Bitcast, Phi, Previous, Bound, Check, Fence, Return, Splat, Extract])
        .chain([Insert, Widen, Narrow, Shuffle, Permute, PermuteBytes, Compress, Any, MaskBits, FirstLanes])
        .chain([Op::Capture, Op::DotPairs])
        .chain(accesses.chain([Op::Scatter { scale }, Op::Prefetch { scale }]))
}

/// The name of `op`, with its flag if it is a memory access.
pub(super) fn format_op(op: Op) -> String {
    match op {
        Op::Unary(op) => format_mnemonic(op),
        Op::Binary(op) => format_mnemonic(op),
        Op::Compare(op) => format_mnemonic(op),
        Op::Store { stream: true, .. } => "stream".into(),
        Op::Load { mutable: true, .. } | Op::Gather { mutable: true, .. } => format_mnemonic(op) + " mut",
        _ => format_mnemonic(op),
    }
}

/// `op` with the scale `new`, if it is a memory access.
pub(super) fn with_scale(mut op: Op, new: u8) -> Op {
    use Op::*;
    if let Load { scale, .. } | Store { scale, .. } | Gather { scale, .. } | Scatter { scale } | Prefetch { scale } =
        &mut op
    {
        *scale = new;
    }
    op
}

/// Whether the immediate of `op` is written after its operands.
pub(super) fn has_trailing_imm(op: Op) -> bool {
    matches!(op, Op::Previous | Op::Capture | Op::Extract | Op::Insert | Op::Widen | Op::FirstLanes)
}

/// Whether `inst` is written at its uses, and has no line of its own.
pub(super) fn is_literal(inst: &Inst) -> bool {
    matches!(inst.op, Op::Const | Op::Undef)
}

/// The type of a literal that is operand `index` of `op`, unless it states another.
///
/// `context` is the type of the other operand for a comparison, of the `Phi` for a `Pass`, and otherwise of the result.
pub(super) fn infer_literal_type(op: Op, index: usize, context: Type) -> Type {
    match op {
        Op::If | Op::Exit | Op::Check => Type::BOOL,
        Op::Return => Scalar::U32.into(),
        Op::FirstLanes => Type::U64,
        Op::DotPairs => Type::vector(Scalar::I16, 2 * u32::from(context.lanes)),
        Op::Splat => context.lane().into(),
        Op::Insert if index == 1 => context.elem.into(),
        Op::Binary(op) if op.is_shift() && index == 1 => context.elem.into(),
        _ if op.scale().is_some() => {
            if index < 2 {
                Type::U64
            } else {
                Type::VOID
            }
        }
        _ => context,
    }
}

/// `bits` as Rust prints the value, or in hexadecimal for a NaN with a sign or a payload.
pub(super) fn format_number(ty: Scalar, bits: u64) -> String {
    let text = ty.display_value(bits).to_string();
    if parse_number(ty, &text) == Some(bits) { text } else { format!("{bits:#x}") }
}

/// The bits of the value `text` of type `ty`. Hexadecimal digits are the bits themselves.
pub(super) fn parse_number(ty: Scalar, text: &str) -> Option<u64> {
    let (min, max) = ty.value_range();
    match (text.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.all_ones()),
        (_, Scalar::Bool) => text.parse::<bool>().ok().map(u64::from),
        (_, Scalar::F32) => text.parse().ok().map(|value| f32::to_bits(value).into()),
        (_, Scalar::F64) => text.parse().ok().map(f64::to_bits),
        _ => text.parse().ok().filter(|value| (min..=max).contains(value)).map(|value| ty.wrap(value)),
    }
}

/// The type of the elements in the data of a `Data` or a `Shuffle`, which has one for each lane.
pub(super) fn get_data_type(inst: &Inst) -> Scalar {
    if inst.op == Op::Data { inst.ty.elem } else { Scalar::U8 }
}

/// The bytes that a `Data` or a `Shuffle` points to; none if they are out of range.
pub(super) fn get_data<'a>(function: &'a Function, inst: &Inst) -> &'a [u8] {
    let len = inst.ty.with_elem(get_data_type(inst)).bytes() as usize;
    function.data.get(inst.imm as usize..).and_then(|data| data.get(..len)).unwrap_or_default()
}
