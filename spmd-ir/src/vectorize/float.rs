//! Float operations that take fewer instructions where the ranges of their operands exclude NaN, a zero or saturation.

use super::context::{Context, LaneValue};
use crate::analysis::{FloatRange, ValueInfo};
use crate::legalize;
use crate::ssa::{Builder, Inst, Op, Value, Values};
use crate::types::{Binary, Compare, Scalar};

fn get_range(cx: &Context<'_>, value: Value) -> FloatRange {
    cx.version.infos.get(value.index()).unwrap_or(&cx.analysis.exact[value.index()]).get_float_range()
}

/// Emits `inst`, the float `Min` or `Max`, unless it is best left to legalization.
pub(super) fn try_emit_min_max(cx: &mut Context<'_>, inst: &Inst, info: &ValueInfo) -> Option<LaneValue> {
    let (is_min, elem) = (inst.op == Op::Binary(Binary::Min), inst.ty.elem);
    // `order(other, kept)` returns `kept` if the two are equal or unordered.
    let (order, merge_zeros, winning_zero, identity) = match is_min {
        true => (Binary::Lesser, Binary::Or, -0.0, f64::INFINITY),
        false => (Binary::Greater, Binary::And, 0.0, f64::NEG_INFINITY),
    };
    let describe = |(kept, other): (Value, Value)| {
        let (kept_range, other_range) = (get_range(cx, kept), get_range(cx, other));
        let may_tie = kept_range.contains(-winning_zero) && other_range.contains(winning_zero);
        (may_tie, kept_range.may_be_nan, other_range.may_be_nan, kept, other)
    };
    let [a, b, ..] = inst.args;
    let (may_tie, kept_may_be_nan, other_may_be_nan, kept, other) = describe((a, b)).min(describe((b, a)));
    let mut get_parts =
        |value| if info.is_uniform() { Values::inline([cx.get_uniform(value)]) } else { cx.get_vector(value, elem) };
    let (kept, other) = (get_parts(kept), get_parts(other));
    let is_general_cheap =
        cx.b.supports(&Inst::new(inst.op, cx.b.ty(kept[0]), [kept[0], other[0]])) || cx.element[b].op == Op::Const;
    if may_tie && kept_may_be_nan || (may_tie || kept_may_be_nan) && is_general_cheap {
        return None;
    }
    let emit_part = |b: &mut Builder, kept: Value, mut other: Value| {
        if may_tie && other_may_be_nan {
            let identity = b.float(b.ty(other), identity);
            other = b.binary(order, other, identity);
        }
        let result = b.binary(order, other, kept);
        if kept_may_be_nan {
            let is_number = b.compare(Compare::Eq, kept, kept);
            b.select(is_number, result, other)
        } else if may_tie {
            let [x, y] = [result, b.binary(order, kept, other)].map(|value| b.bitcast(elem.unsigned(), value));
            let bits = b.binary(merge_zeros, x, y);
            b.bitcast(elem, bits)
        } else {
            result
        }
    };
    let parts: Values = kept.iter().zip(&other).map(|(&kept, &other)| emit_part(&mut cx.b, kept, other)).collect();
    Some(if info.is_uniform() { LaneValue::Uniform(parts[0]) } else { cx.intern_parts(&parts) })
}

/// Converts the float `operand` to the integer type `to`, in lanes of `storage`, if an `i32` conversion does that.
pub(super) fn try_convert_to_integer(
    cx: &mut Context<'_>,
    operand: Value,
    to: Scalar,
    storage: Scalar,
) -> Option<Values> {
    let range = Some(get_range(cx, operand)).filter(|range| range.converts_as_i32(to))?;
    let mut parts = cx.get_vector(operand, cx.element[operand].ty.elem);
    let b = &mut *cx.b;
    let zero = b.float(b.ty(parts[0]), 0.0);
    for part in &mut parts {
        if to.is_signed() && range.lo <= -1.0 && range.may_be_nan {
            let is_number = b.compare(Compare::Eq, *part, *part);
            *part = b.select(is_number, *part, zero);
        } else if !to.is_signed() && range.lo <= -1.0 || range.may_be_nan {
            *part = b.binary(Binary::Greater, *part, zero);
        }
    }
    let parts = legalize::convert(b, &parts, Scalar::I32, true);
    Some(cx.b.convert_parts(parts, storage))
}
