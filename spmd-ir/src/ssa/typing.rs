//! The operands and types that each [`Op`] allows.

use super::{Function, Inst, MemoryRegion, Op, Type, TypeKind, Value};
use crate::types::Scalar;
use crate::types::op::{self, Compare};

/// Whether `inst` has the operands, type and immediate that its op requires. Its operands are in `function`.
pub(super) fn is_well_typed(function: &Function, inst: &Inst) -> bool {
    use Op::*;
    const NONE: Type = Type::VOID;
    if !is_valid_type(inst.ty) || inst.operands().any(|operand| function[operand].ty == NONE) {
        return false;
    }
    let operands @ [a, b, c, d] = inst.args.map(|arg| if arg == Value::NONE { NONE } else { function[arg].ty });
    let (ty, imm, lanes) = (inst.ty, inst.imm, u64::from(inst.ty.lanes));
    let takes = |types: &[Type]| operands.starts_with(types) && operands[types.len()..].iter().all(|&ty| ty == NONE);
    let data = |len: u32| function.data.get(imm as usize..).and_then(|data| data.get(..len as usize));
    let one_or_two = |ty: Type| a == ty && (b == ty || b == NONE) && d == NONE;
    match inst.op {
        Else | EndIf | Loop | EndLoop | Block | EndBlock | Fence => ty == NONE && takes(&[]),
        If | Exit | Check => ty == NONE && takes(&[Type::BOOL]),
        Pass | Output => ty == NONE && a != NONE && takes(&[a]),
        Return => ty == NONE && takes(&[Scalar::U32.into()]),
        Store { stream: true, .. } if c != NONE => false,
        Store { .. } | Scatter { .. } => ty == NONE && is_valid_access(inst, operands, d),
        Prefetch { .. } => ty == NONE && takes(&[a, b]) && is_valid_access(inst, operands, Type::U64),
        _ if ty == NONE => false,

        Const => takes(&[]) && imm <= ty.lane().all_ones(),
        Undef | Phi | Previous | Capture => takes(&[]),
        Arg(region) => takes(&[]) && ty.is_scalar() && is_number(ty) && region != MemoryRegion::Stack,
        Address(MemoryRegion::Stack) if imm > function.stack_size.into() => false,
        Address(_) | Dim(_) | Base | Extent(_) | Stride(_) => takes(&[]) && ty == Type::U64,
        Bound => ty == Type::U64 && takes(&[ty, ty]),
        Load { .. } | Gather { .. } => d == NONE && is_valid_access(inst, operands, ty),

        Unary(op) => op.accepts(ty.lane()) && takes(&[ty]),
        Binary(op) => op.accepts(ty.lane()) && (takes(&[ty, ty]) || op.is_shift() && takes(&[ty, ty.elem.into()])),
        Compare(op) => takes(&[a, a]) && ty == a.condition() && can_compare(op, a),
        Select => takes(&[Type::BOOL, ty, ty]) || takes(&[ty.condition(), ty, ty]),
        MulAdd => ty.lane().is_float() && takes(&[ty, ty, ty]),
        Cast => takes(&[a]) && can_cast(a, ty),
        CastInRange => takes(&[a]) && can_cast(a, ty) && a.lane().is_float() && ty.lane().is_int(),
        Bitcast => {
            takes(&[a])
                && is_number(a)
                && is_number(ty)
                && a.kind == ty.kind
                && (a.is_vector() || a.bytes() == ty.bytes())
        }

        Data => ty.is_vector() && takes(&[]) && data(ty.bytes()).is_some(),
        Splat => !ty.is_scalar() && takes(&[ty.lane().into()]),
        Extract => a.is_vector() && takes(&[a]) && ty == a.elem.into() && imm < a.lanes.into(),
        Insert => ty.is_vector() && takes(&[ty, ty.elem.into()]) && imm < lanes,
        Widen => takes(&[a]) && can_resize(a, ty) && imm < u64::from(a.lanes) / lanes,
        Narrow => one_or_two(a) && c == NONE && can_resize(ty, a) && lanes == u64::from(a.lanes + b.lanes),
        Shuffle => {
            let are_in_range = |indices: &[u8]| indices.iter().all(|&index| index < a.lanes + b.lanes);
            ty.is_vector() && one_or_two(ty) && c == NONE && data(ty.lanes.into()).is_some_and(are_in_range)
        }
        Permute => ty.is_vector() && one_or_two(ty) && c == ty.with_elem(ty.elem.unsigned()),
        Compress => ty.is_vector() && takes(&[ty, ty.condition()]),
        Any => a.is_mask() && takes(&[a]) && ty == Type::BOOL,
        MaskBits => a.is_mask() && takes(&[a]) && ty == Type::U64,
        PermuteBytes => ty.is_vector() && ty.elem == Scalar::U8 && lanes >= 16 && takes(&[ty, ty]),
        DotPairs => {
            a.is_vector()
                && a.elem == Scalar::I16
                && takes(&[a, a])
                && ty == Type::vector(Scalar::I32, u32::from(a.lanes) / 2)
        }
        FirstLanes => ty.is_mask() && takes(&[Type::U64]) && imm <= 64 - lanes,
    }
}

fn is_valid_type(ty: Type) -> bool {
    let fits = ty.lanes >= 2 && ty.lanes.is_power_of_two() && ty.bytes() <= 64;
    match ty.kind {
        TypeKind::Void => ty == Type::VOID,
        TypeKind::Scalar => ty.lanes == 1,
        TypeKind::Vector => fits && ty.elem != Scalar::Bool,
        TypeKind::Mask => fits && ty.elem == ty.elem.unsigned(),
    }
}

/// Whether `ty` is a number or a vector.
fn is_number(ty: Type) -> bool {
    ty.lane() != Scalar::Bool
}

fn can_compare(op: Compare, ty: Type) -> bool {
    is_number(ty) && (ty.elem.is_float() || !matches!(op, Compare::NotLt | Compare::NotLe))
}

fn can_cast(from: Type, to: Type) -> bool {
    let keeps_lanes = from.lanes == to.lanes && (to.is_scalar() || from.bytes() == to.bytes());
    keeps_lanes && op::can_cast(from.lane(), to.lane())
}

/// Whether `Widen` and `Narrow` convert between the lanes of these types.
fn can_resize(narrow: Type, wide: Type) -> bool {
    let (from, to) = (narrow.elem, wide.elem);
    let converts = from.is_float() == to.is_float() || (from.bytes(), to.bytes()) == (4, 8);
    narrow.lanes >= 2 && narrow.kind == wide.kind && from.bytes() <= to.bytes() && converts
}

/// Whether the address and the mask of a memory access are valid for a value of type `ty`.
fn is_valid_access(inst: &Inst, [base, index, mask, _]: [Type; 4], ty: Type) -> bool {
    let index_fits = match inst.op {
        Op::Gather { .. } | Op::Scatter { .. } => {
            index.is_vector() && index.lanes == ty.lanes && matches!(index.elem, Scalar::I32 | Scalar::I64)
        }
        _ => index == Type::VOID || index == Type::U64,
    };
    is_number(ty)
        && base == Type::U64
        && index_fits
        && (mask == Type::VOID || ty.is_vector() && mask == ty.condition())
        && matches!(inst.op.scale(), Some(1 | 2 | 4 | 8))
        && i32::try_from(inst.imm as i64).is_ok()
}
