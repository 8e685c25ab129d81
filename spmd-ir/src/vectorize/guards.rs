//! Tests the assumptions of the interior analysis, such as that a clamp changes nothing. A failed test bails out.

use super::affine::Affine;
use super::checks::RangeChecks;
use super::context::{Context, LaneValue};
use super::remarks::Decision;
use crate::analysis::{Clamp, Guard, Hoist, Interval, LaneRate, LinearForm, ValueInfo, get_small_range};
use crate::ssa::{Inst, Op, Value, Values};
use crate::target::SMALL_LIMIT;
use crate::types::{Binary, Compare, Scalar, Unary};

/// A magnitude below which sums, and products with a constant divisor, do not wrap.
const MAX_MAGNITUDE: i64 = 1 << 40;

struct GuardEmitter<'c, 'a> {
    cx: &'c mut Context<'a>,
    checks: &'c mut RangeChecks,
}

/// Tests the assumption behind `info`, and returns the result of `inst` unless that follows from `info`.
pub(super) fn emit_guard(
    cx: &mut Context<'_>,
    checks: &mut RangeChecks,
    inst: &Inst,
    info: &ValueInfo,
) -> Option<LaneValue> {
    let [a, b, ..] = inst.args;
    if cx.element[a].ty.elem.is_float() {
        // The conversion tests its own operand.
        return None;
    } else if info.guard == Guard::SmallProduct {
        require_small_product(cx, inst);
        return None;
    } else if info.guard == Guard::SmallTerm {
        let term = if cx.info(a).rate == LaneRate::Varying { b } else { a };
        let range = get_small_range(cx.element, inst, term);
        GuardEmitter { cx, checks }.require_range(term, range);
        return None;
    } else if inst.op == Op::Binary(Binary::Sub) && info.guard == Guard::Border {
        let (a, b) = (cx.get_vector(a, info.operand_type), cx.get_vector(b, info.operand_type));
        let is_ordered = cx.b.map_parts(Op::Compare(Compare::Le), [&b, &a]);
        cx.require_lanes(&is_ordered);
        return None;
    }
    cx.record_remark(Decision::Border);
    let records_remarks = std::mem::take(&mut cx.version.records_remarks);
    let result = GuardEmitter { cx, checks }.require_interior(inst, info);
    cx.version.records_remarks = records_remarks;
    result
}

/// Requires that `inst`, a `Mul` or a `Shl` with one uniform operand, is at most [`SMALL_LIMIT`] in every lane.
fn require_small_product(cx: &mut Context<'_>, inst: &Inst) {
    let [a, b, ..] = inst.args;
    let (varying, uniform) = if cx.info(a).is_uniform() { (b, a) } else { (a, b) };
    let (parts, uniform, b) = (cx.get_vector(varying, Scalar::U32), cx.get_uniform(uniform), &mut cx.b);
    let (limit, uniform) = (b.u64(SMALL_LIMIT), b.cast(Scalar::U64, uniform));
    let max_factor = if inst.op == Op::Binary(Binary::Shl) {
        b.binary(Binary::Shr, limit, uniform)
    } else {
        let divisor = b.binary_imm(Binary::Max, uniform, 1);
        b.binary(Binary::Div, limit, divisor)
    };
    let max_factor = b.cast(Scalar::U32, max_factor);
    let max_factors = b.splat_parts(max_factor);
    let is_small = b.map_parts(Op::Compare(Compare::Le), [&parts, &max_factors]);
    cx.require_lanes(&is_small);
}

impl GuardEmitter<'_, '_> {
    /// As [`emit_guard`], for an assumption about an affine operand.
    fn require_interior(&mut self, inst: &Inst, info: &ValueInfo) -> Option<LaneValue> {
        let [a, b, ..] = inst.args;
        let ty = self.cx.element[a].ty.elem;
        let nonnegative = Interval { lo: 0, hi: Interval::of(ty).hi };
        match (inst.op, info.known) {
            (_, Some(expected)) if info.guard == Guard::Expected => {
                let actual = Inst { args: inst.args.map(|arg| self.cx.get_uniform(arg)), ..*inst };
                let actual = self.cx.b.push(actual);
                let differs = self.cx.b.binary_imm(Binary::Xor, actual, expected.into());
                self.cx.bail_if(differs);
            }
            _ if info.guard == Guard::CancelledQuotient => return Some(LaneValue::Affine(self.cancel_quotient(inst))),
            _ if info.guard == Guard::EuclideanRemainder => {
                return Some(self.require_constant_quotient(&self.cx.element[inst.args[2]], info));
            }
            (Op::Compare(op), None) => {
                let (x, y) = (self.require_range(a, nonnegative), self.require_range(b, nonnegative));
                let b = &mut self.cx.b;
                let difference = x.combine_with(b, Binary::Sub, y).evaluate_origin(b);
                let difference = b.cast(Scalar::I64, difference);
                return Some(LaneValue::Uniform(b.compare_imm(op, difference, 0)));
            }
            (Op::Compare(Compare::Eq | Compare::Ne), _) => {
                let (value, edge) = if self.cx.info(b).is_uniform() { (a, b) } else { (b, a) };
                let value = if ty.bytes() < 8 {
                    self.require_range(value, Interval::of(ty))
                } else {
                    self.cx.get_affine(value)
                };
                let (edge, b) = (self.get_edge(edge), &mut self.cx.b);
                let (lo, span) = (Affine { constant: 1, ..Affine::from_offset(b, edge) }, b.u64(u64::MAX));
                self.require_within(value, lo, span);
            }
            (Op::Compare(op), Some(expected)) => self.require_comparison(op, a, b, expected),
            (Op::Binary(op @ (Binary::Min | Binary::Max)), _) => {
                let other = if info.same_as == a { b } else { a };
                let (low, high) = if op == Binary::Min { (info.same_as, other) } else { (other, info.same_as) };
                self.require_comparison(Compare::Le, low, high, true);
            }
            (Op::Binary(Binary::SaturatingSub), _) => self.require_comparison(Compare::Le, b, a, true),
            (Op::Binary(_), _) => return Some(self.require_constant_quotient(inst, info)),
            (Op::Unary(Unary::Abs), _) => _ = self.require_range(a, nonnegative),
            _ => _ = self.require_range(a, Interval::of(ty)),
        }
        None
    }

    /// Returns the uniform `edge` as a `u64`.
    fn get_edge(&mut self, edge: Value) -> Value {
        let edge = self.cx.get_uniform(edge);
        self.cx.b.cast(Scalar::U64, edge)
    }

    /// Requires `lo <= value < lo + span`, with wrapping arithmetic.
    fn require_within(&mut self, value: Affine, lo: Affine, span: Value) {
        let distance = value.combine_with(&mut self.cx.b, Binary::Sub, lo);
        if self.cx.b.as_constant(distance.stride) == Some(0) {
            let distance = distance.evaluate_origin(&mut self.cx.b);
            let is_outside = self.cx.b.compare(Compare::Le, span, distance);
            return self.cx.bail_if(is_outside);
        }
        self.checks.require_below(self.cx, distance, span, Interval::FULL);
    }

    /// Requires that the affine or uniform `value` lies in `range`, which is not all of `u64`, and returns it.
    fn require_range(&mut self, value: Value, range: Interval) -> Affine {
        let value = self.cx.get_affine(value);
        self.require_affine_range(value, range)
    }

    fn require_affine_range(&mut self, value: Affine, range: Interval) -> Affine {
        let b = &mut self.cx.b;
        let (lo, span) = (Affine::from_constant(b, range.lo as u64), b.u64(range.hi.abs_diff(range.lo) + 1));
        self.require_within(value, lo, span);
        value
    }

    /// Requires that `a op b` equals `expected`, for one affine and one uniform operand. `op` is `Lt` or `Le`.
    fn require_comparison(&mut self, op: Compare, a: Value, b: Value, expected: bool) {
        let (value, edge, includes_edge, is_below) = if self.cx.info(b).is_uniform() {
            (a, b, op == Compare::Le, expected)
        } else {
            (b, a, op == Compare::Lt, !expected)
        };
        let (min, max) = self.cx.element[value].ty.elem.value_range();
        let (value, edge, b) = (self.cx.get_affine(value), self.get_edge(edge), &mut self.cx.b);
        // The first integer of the upper side.
        let split = b.binary_imm(Binary::Add, edge, includes_edge.into());
        let (lo, span) = if is_below {
            (Affine::from_constant(b, min as u64), b.binary_imm(Binary::Sub, split, min as u64))
        } else {
            let max = b.u64(max as u64);
            let lo = match b.as_constant(split) {
                Some(bits) => Affine::from_constant(b, bits),
                None => Affine::from_offset(b, split),
            };
            (lo, b.sub(max, edge))
        };
        self.require_within(value, lo, span);
    }

    /// Returns the result of `division`, a `Div` or a `Rem`, and requires that the quotient stays that of the first lane.
    fn require_constant_quotient(&mut self, division: &Inst, info: &ValueInfo) -> LaneValue {
        let ([a, b, ..], ty) = (division.args, division.ty.elem);
        // Every type but `u64` is divided as an `i64`.
        let wide = if ty == Scalar::U64 { ty } else { Scalar::I64 };
        let dividend = match ty {
            Scalar::U64 => self.cx.get_affine(a),
            _ => self.require_range(a, Interval::of(ty).meet(Interval { lo: -MAX_MAGNITUDE, hi: MAX_MAGNITUDE })),
        };
        let (divisor, cx) = (self.get_edge(b), &mut *self.cx);
        // For a small divisor the fallback version, which divides for every element, is faster.
        let min_divisor = if cx.plan.has_scalar_loop { cx.plan.remainder_lanes } else { cx.plan.main_lanes };
        let wide_divisor = cx.b.cast(wide, divisor);
        let min_divisor = if info.hoist == Hoist::No { 1 } else { min_divisor.into() };
        let is_small = cx.b.compare_imm(Compare::Lt, wide_divisor, min_divisor);
        cx.bail_if(is_small);

        let first = dividend.evaluate_at(&mut cx.b, cx.version.start);
        let (wide_first, is_euclidean) = (cx.b.cast(wide, first), info.guard == Guard::EuclideanRemainder);
        // The usual quotients, 0 and 1, need no division.
        let (half, is_negative) =
            (cx.b.binary_imm(Binary::Shr, first, 1), cx.b.compare_imm(Compare::Lt, wide_first, 0));
        let is_below_twice = cx.b.compare(Compare::Lt, half, divisor);
        let is_usual = cx.b.and_not(is_below_twice, is_negative);
        let compare = |cx: &mut Context<'_>| {
            let is_one = cx.b.compare(Compare::Le, divisor, first);
            Values::inline([cx.b.cast(wide, is_one)])
        };
        let divide = |cx: &mut Context<'_>| {
            let b = &mut cx.b;
            // A negative dividend is first lowered, so that the quotient is rounded down.
            let rounds_down = b.binary_imm(Binary::And, is_negative, is_euclidean.into());
            let carry = b.cast(wide, rounds_down);
            let adjusted = b.add(wide_first, carry);
            let quotient = b.binary(Binary::Div, adjusted, wide_divisor);
            Values::inline([b.sub(quotient, carry)])
        };
        let (quotient, b) = (cx.emit_if(is_usual, compare, divide)[0], &mut cx.b);
        let multiple = b.mul(quotient, wide_divisor);
        let (multiple, mut max_remainder) = (b.cast(Scalar::U64, multiple), b.binary_imm(Binary::Sub, divisor, 1));
        let mut lo = multiple;
        if ty == Scalar::U64 {
            // The last range ends early, where the dividend wraps.
            let headroom = b.not(multiple);
            max_remainder = b.min(max_remainder, headroom);
        } else if !is_euclidean {
            // The range of a negative dividend ends at the multiple.
            let below = b.sub(multiple, max_remainder);
            lo = b.select(is_negative, below, multiple);
        }
        let [multiple, lo] = [multiple, lo].map(|offset| Affine::from_offset(b, offset));
        let span = b.binary_imm(Binary::Add, max_remainder, 1);
        self.require_within(dividend, lo, span);
        match division.op {
            Op::Binary(Binary::Div) => LaneValue::Uniform(self.cx.b.cast(ty, quotient)),
            _ => LaneValue::Affine(dividend.combine_with(&mut self.cx.b, Binary::Sub, multiple)),
        }
    }

    /// Returns the [`LinearForm`] of `inst`, and the sum of its terms.
    fn sum_terms(&mut self, inst: &Inst) -> (LinearForm, Affine) {
        let cx = &mut *self.cx;
        let form = LinearForm::parse(cx.element, cx.version.infos, inst).expect("the analysis has parsed it");
        let mut sum = Affine::from_constant(&mut cx.b, 0);
        for &(value, coefficient) in &form.terms {
            let (term, coefficient) = (cx.get_affine(value), cx.b.u64(coefficient as u64));
            let term = term.scale_by(&mut cx.b, coefficient);
            sum = sum.combine_with(&mut cx.b, Binary::Add, term);
        }
        (form, sum)
    }

    /// Returns `sum`, in which a quotient cancels, and requires that no clamp changes that quotient.
    fn cancel_quotient(&mut self, sum: &Inst) -> Affine {
        let (form, result) = self.sum_terms(sum);
        let (dividend, divisor) = form.division.expect("a quotient cancels");
        let small = Interval { lo: 0, hi: MAX_MAGNITUDE };
        for Clamp { op, operand, edge } in form.clamps {
            // `dividend / divisor + shift` is compared with `edge`, and so `dividend + shift * divisor` with a multiple.
            let shift = self.sum_terms(&self.cx.element[operand]).1;
            self.require_affine_range(shift, Interval { lo: -MAX_MAGNITUDE, ..small });
            let (dividend, edge) = (self.require_range(dividend, small), self.require_range(edge, small));
            let b = &mut self.cx.b;
            let divisor = b.u64(divisor);
            let [shift, edge] = [shift, edge].map(|value| value.scale_by(b, divisor));
            let shifted = dividend.combine_with(b, Binary::Add, shift);
            let (lo, span) = if op == Binary::Min {
                let last_multiple = edge.evaluate_origin(b);
                (Affine::from_constant(b, 0), b.add(last_multiple, divisor))
            } else {
                (edge, b.u64(1 << 62))
            };
            self.require_within(shifted, lo, span);
        }
        result
    }
}
