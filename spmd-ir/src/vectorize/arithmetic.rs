//! Operations on numbers and `bool`s, at each rate.

use super::affine::Affine;
use super::context::{Context, LaneValue};
use super::float;
use super::remarks::Decision;
use crate::analysis::{Interval, LaneRate, ValueInfo};
use crate::legalize;
use crate::ssa::{Inst, MemoryRegion, Op, Type, Value, Values, repeat_value};
use crate::target::SMALL_LIMIT;
use crate::types::{Binary, Compare, Scalar, Unary};

/// Emits the pure instruction `inst`, which defines `value`.
pub(super) fn emit_operation(cx: &mut Context<'_>, value: Value, inst: &Inst, info: &ValueInfo) -> LaneValue {
    if let Some(operand) = info.same_as.to_option() {
        return cx.get(operand);
    } else if let Some(known) = info.known {
        return LaneValue::Uniform(cx.b.bool(known));
    } else if inst.ty.elem.is_float()
        && matches!(inst.op, Op::Binary(Binary::Min | Binary::Max))
        && let Some(result) = float::try_emit_min_max(cx, inst, info)
    {
        return result;
    }
    match info.rate {
        LaneRate::Uniform => LaneValue::Uniform(emit_uniform(cx, inst)),
        LaneRate::Affine(_) => LaneValue::Affine(emit_affine(cx, inst)),
        LaneRate::Varying => {
            let is_wide = info.operand_type.is_int() && info.operand_type.bytes() == 8;
            if is_wide && cx.analysis.uses[value.index()].indexes {
                cx.record_remark(Decision::WideIndex);
            }
            emit_varying(cx, inst, info)
        }
    }
}

fn emit_uniform(cx: &mut Context<'_>, inst: &Inst) -> Value {
    match inst.op {
        Op::Binary(Binary::Sub) if !cx.info(inst.args[0]).is_uniform() => {
            let difference = emit_affine(cx, inst).evaluate_origin(&mut cx.b);
            cx.b.cast(inst.ty.elem, difference)
        }
        // The layout of local arrays depends on the lane count, so each access computes its own address.
        Op::Address(MemoryRegion::Stack) => Value::NONE,
        Op::Const => cx.b.constant(inst.ty, inst.imm),
        _ => {
            let args = inst.args.map(|arg| cx.get_uniform(arg));
            cx.b.push(Inst { args, ..*inst })
        }
    }
}

/// Emits `inst`, whose operands and result are affine or uniform.
fn emit_affine(cx: &mut Context<'_>, inst: &Inst) -> Affine {
    let [a, b, c, _] = inst.args;
    if inst.op == Op::Select {
        let (condition, x, y) = (cx.get_uniform(a), cx.get_affine(b), cx.get_affine(c));
        let origins = (x.evaluate_origin(&mut cx.b), y.evaluate_origin(&mut cx.b));
        return Affine { offset: cx.b.select(condition, origins.0, origins.1), constant: 0, stride: x.stride };
    }
    let x = cx.get_affine(a);
    let (scaled, factor) = match inst.op {
        Op::Cast => return x,
        Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::SaturatingSub)) => {
            let y = cx.get_affine(b);
            return x.combine_with(&mut cx.b, if op == Binary::Add { op } else { Binary::Sub }, y);
        }
        Op::Binary(Binary::Mul) => {
            let y = cx.get_affine(b);
            let (scaled, factor) = if matches!(cx.get(a), LaneValue::Uniform(_)) { (y, x) } else { (x, y) };
            (scaled, factor.evaluate_origin(&mut cx.b))
        }
        Op::Binary(Binary::Shl) => (x, cx.b.u64(1 << cx.element[b].imm)),
        Op::Unary(Unary::Neg) => (x, cx.b.u64(u64::MAX)),
        op => unreachable!("{op:?} is not affine"),
    };
    scaled.scale_by(&mut cx.b, factor)
}

fn emit_varying(cx: &mut Context<'_>, inst: &Inst, info: &ValueInfo) -> LaneValue {
    let (Inst { op, args: [a, b, c, _], .. }, elem) = (*inst, info.operand_type);
    let parts = match op {
        Op::Cast => emit_cast(cx, inst, info),
        Op::Bitcast => {
            let mut parts = cx.get_vector(a, cx.element[a].ty.elem);
            parts.iter_mut().for_each(|part| *part = cx.b.bitcast(inst.ty.elem, *part));
            parts
        }
        Op::Select | Op::MulAdd => return cx.map_operands(op, [a, b, c], elem, Context::get_stored),
        Op::Unary(Unary::Abs) if elem.is_int() && !elem.is_signed() => cx.get_vector(a, elem),
        Op::Unary(_) => return cx.map_operands(op, [a], elem, Context::get_stored),
        Op::Binary(Binary::Div | Binary::Rem | Binary::Shr)
            if elem.bytes() < 8
                && let LaneValue::Affine(dividend) = cx.get(a)
                && let Some(narrow) = cx.element.choose_remainder_type(inst, &get_dividend_info(cx, a, elem))
                && let Some(division) = cx.element.match_constant_division(inst) =>
        {
            divide_affine(cx, dividend, division, narrow, elem)
        }
        Op::Binary(shift) if shift.is_shift() && cx.info(b).is_uniform() => {
            let (parts, count) = (cx.get_vector(a, elem), cx.get_uniform(b));
            let (count, ty, mut previous) = (cx.b.cast(elem, count), cx.b.ty(parts[0]), Value::NONE);
            let shift_part = |&part| {
                previous = cx.b.push_like(previous, op, ty, [part, count]);
                previous
            };
            parts.iter().map(shift_part).collect()
        }
        Op::Binary(Binary::Div | Binary::Rem) if elem.is_int() && cx.info(b).is_uniform() => {
            let (a, b) = (cx.get_vector(a, elem), cx.get_saturated(b, elem));
            cx.b.map_parts(op, [&a, &b])
        }
        _ => {
            if matches!(op, Op::Binary(Binary::Div | Binary::Rem)) && elem.is_int() {
                cx.record_remark(Decision::VaryingDivision);
            }
            let compares = elem.is_int() && matches!(op, Op::Compare(_) | Op::Binary(Binary::Min));
            return cx.map_operands(
                op,
                [a, b],
                elem,
                if compares { Context::get_saturated } else { Context::get_stored },
            );
        }
    };
    cx.intern_parts(&parts)
}

/// Returns what is known about `dividend` at a division in lanes of `elem`. If those are narrower than its own, the
/// analysis has found that it is not negative there, possibly from the conditions that lead there.
fn get_dividend_info(cx: &Context<'_>, dividend: Value, elem: Scalar) -> ValueInfo {
    let info = *cx.info(dividend);
    if elem.bytes() < info.storage.bytes() {
        ValueInfo { range: Interval { lo: 0, hi: 1 << 61 }, ..info }
    } else {
        info
    }
}

/// Returns the quotient or the remainder, as `op` says, of `dividend` in lanes of `elem`. Scalar code divides the first
/// lane, so that the vector holds only the distances from a multiple of `divisor`, in `narrow` lanes.
fn divide_affine(
    cx: &mut Context<'_>,
    dividend: Affine,
    (op, divisor): (Binary, u64),
    narrow: Scalar,
    elem: Scalar,
) -> Values {
    // An inactive first lane may be negative, by less than this many divisors.
    let (bias, b) = (SMALL_LIMIT.div_ceil(divisor), &mut cx.b);
    let first = dividend.evaluate_at(b, cx.version.start);
    let first = b.binary_imm(Binary::Add, first, bias * divisor);
    let [quotient, remainder] = [Binary::Div, Binary::Rem].map(|op| b.binary_imm(op, first, divisor));
    let zero = b.u64(0);
    let distances = Affine { offset: remainder, constant: 0, ..dividend }.evaluate_lanes(b, zero, narrow);
    let results = distances.iter().map(|&part| b.binary_imm(op, part, divisor)).collect();
    let results = b.convert_parts(results, elem);
    if op == Binary::Rem {
        return results;
    }
    let quotient = b.binary_imm(Binary::Sub, quotient, bias);
    let quotient = b.cast(elem, quotient);
    let quotients = b.splat_parts(quotient);
    b.map_parts(Op::Binary(Binary::Add), [&results, &quotients])
}

fn emit_cast(cx: &mut Context<'_>, inst: &Inst, info: &ValueInfo) -> Values {
    let operand = inst.args[0];
    let from = cx.element[operand].ty;
    if from == Type::BOOL {
        let mask = cx.get_mask(operand, info.storage.bytes());
        return legalize::convert(&mut cx.b, &mask, info.storage, true);
    } else if info.assumed {
        return emit_small_index(cx, operand, info);
    } else if from.elem.is_float()
        && inst.ty.elem.is_int()
        && let Some(parts) = float::try_convert_to_integer(cx, operand, inst.ty.elem, info.storage)
    {
        return parts;
    } else if let Some(parts) = try_convert_affine(cx, operand, inst.ty.elem) {
        return parts;
    }
    // An affine value is evaluated in the result's type, unless it could wrap in its own narrower one.
    let is_affine = matches!(cx.get(operand), LaneValue::Affine(_));
    let is_direct = is_affine && info.storage.is_int() && info.storage.bytes() <= from.bytes();
    let parts = cx.get_vector(operand, if is_direct { info.storage } else { info.operand_type });
    cx.b.convert_parts(parts, info.storage)
}

/// Converts `value` to the float `elem` with one scalar conversion, if its stride is constant and every lane is exact.
fn try_convert_affine(cx: &mut Context<'_>, value: Value, elem: Scalar) -> Option<Values> {
    let LaneValue::Affine(affine) = cx.get(value) else { return None };
    let ValueInfo { rate: LaneRate::Affine(Some(stride)), range, .. } = *cx.info(value) else { return None };
    // A narrower integer could wrap between an inactive lane and an active one.
    let from = cx.element[value].ty.elem;
    if elem != Scalar::F64 || from.bytes() < 8 || !range.is_exact(from) || !range.fits(Scalar::I32) {
        return None;
    }
    let first = affine.evaluate_at(&mut cx.b, cx.version.start);
    let first = cx.b.cast(Scalar::I64, first);
    let first = cx.b.cast(elem, first);
    let ramp = cx.b.constant_parts(elem, |k| elem.round(f64::from(k) * f64::from(stride)));
    let first = cx.b.splat_parts(first);
    Some(cx.b.map_parts(Op::Binary(Binary::Add), [&first, &ramp]))
}

/// Converts the float `operand` to a 64-bit integer that is assumed to fit `i32` lanes, and tests that assumption.
fn emit_small_index(cx: &mut Context<'_>, operand: Value, info: &ValueInfo) -> Values {
    let mut parts = cx.get_vector(operand, cx.element[operand].ty.elem);
    let (ty, count) = (cx.b.ty(parts[0]), parts.len());
    let magnitudes = if info.range.lo == 0 {
        // A negative number or a NaN converts to 0.
        let zero = repeat_value(cx.b.float(ty, 0.0), count);
        parts = cx.b.map_parts(Op::Binary(Binary::Greater), [&parts, &zero]);
        parts.clone()
    } else {
        cx.b.map_parts(Op::Unary(Unary::Abs), [&parts])
    };
    let limit = repeat_value(cx.b.float(ty, info.range.hi as f64), count);
    let is_small = cx.b.map_parts(Op::Compare(Compare::Lt), [&magnitudes, &limit]);
    cx.require_lanes(&is_small);
    legalize::convert(&mut cx.b, &parts, Scalar::I32, true)
}
