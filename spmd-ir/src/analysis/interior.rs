//! Chooses what to assume about an element that is away from the borders.
//!
//! A wrong choice costs speed and never correctness, since the code tests every assumption.

use super::info::{Guard, LaneRate, ValueInfo};
use super::interval::Interval;
use super::quotients::LinearForm;
use super::solver::Solver;
use super::transfer::MAX_STRIDE;
use super::usage::Usage;
use crate::ssa::{Function, Inst, Op, Value};
use crate::target::SMALL_LIMIT;
use crate::types::{Binary, Compare, Scalar, Unary};

/// Sets [`Usage::expected`] and [`Usage::small`], and returns whether there may be anything to assume.
pub(super) fn choose_assumptions(function: &Function, infos: &[ValueInfo], uses: &mut [Usage]) -> bool {
    let rate = |value: Value| infos[value.index()].rate;
    let is_affine = |value: Value| matches!(rate(value), LaneRate::Affine(_));
    let has_search = mark_search_indices(function, infos, uses);
    let candidate = |(value, inst): (Value, &Inst)| match inst.op {
        Op::Cast if function[inst.args[0]].ty.elem.is_float() => narrows_float(inst, uses[value.index()]),
        Op::Binary(_) if uses[value.index()].is_offset && infos[value.index()].lane_bytes() == 8 => true,
        Op::Compare(_) | Op::Unary(_) | Op::Binary(_) | Op::Cast => {
            (uses[value.index()].indexes || inst.ty.elem == Scalar::Bool)
                && inst.operands().any(|operand| matches!(rate(operand), LaneRate::Affine(Some(_))))
        }
        _ => false,
    };
    if !has_search && !function.iter().any(|(value, inst)| rate(value) == LaneRate::Varying && candidate((value, inst)))
    {
        return false;
    }
    let loads = |header: Value| {
        let arm = function.region_body(header);
        arm.filter(|&k| matches!(function.insts[k].op, Op::Load { .. }) && !infos[k].is_uniform()).count()
    };
    for (value, inst) in function.iter().rev() {
        let [a, b, c, _] = inst.args;
        let usage = uses[value.index()];
        let mut expect = |condition: Value, holds: Option<bool>| {
            let expected = &mut uses[condition.index()].expected;
            *expected = expected.or(holds);
        };
        let larger = |x: usize, y: usize| (x != y).then_some(x > y);
        match (inst.op, usage.expected) {
            (Op::Check, _) => expect(a, Some(true)),
            (Op::If, _) => expect(a, larger(loads(value), loads(inst.target()))),
            // The interior selects the index that is affine, or else not uniform, or else was compared.
            (Op::Select, _) if usage.indexes => {
                let score = |arm: Value| {
                    let rank = usize::from(rate(arm) != LaneRate::Uniform) + usize::from(is_affine(arm));
                    2 * rank + usize::from(function[a].args.contains(&arm))
                };
                expect(a, larger(score(b), score(c)));
            }
            (Op::Unary(Unary::Not), Some(holds)) => expect(a, Some(!holds)),
            (Op::Binary(Binary::And), Some(true)) | (Op::Binary(Binary::Or), Some(false)) => {
                expect(a, usage.expected);
                expect(b, usage.expected);
            }
            // The overflow of a sum with a signed offset is `(sum < x) ^ (offset < 0)`.
            (Op::Binary(Binary::Xor), Some(_))
                if matches!(function[a].op, Op::Compare(_))
                    && function[a].operands().all(|operand| matches!(rate(operand), LaneRate::Affine(Some(_)))) =>
            {
                expect(a, usage.expected)
            }
            (Op::Binary(Binary::AndNot), Some(true)) => {
                expect(a, Some(true));
                expect(b, Some(false));
            }
            _ => {}
        }
    }
    true
}

/// Marks the values that keep the indices of a search, such as `low + (high - low) / 2`, in 64-bit lanes. Returns
/// whether there are any.
fn mark_search_indices(function: &Function, infos: &[ValueInfo], uses: &mut [Usage]) -> bool {
    let mut found = false;
    for ((value, inst), info) in function.iter().zip(infos).filter(|(_, info)| info.in_loop || info.is_uniform()) {
        let marked = match inst.op {
            Op::Binary(Binary::Sub) if info.in_loop => value,
            Op::Pass if inst.target() > value && infos[inst.args[0].index()].is_uniform() => inst.target(),
            _ => continue,
        };
        let (info, usage) = (&infos[marked.index()], &mut uses[marked.index()]);
        // The mask of a `bool` can have such lanes too.
        let is_wide = info.storage == Scalar::U64 && function[marked].ty.elem == Scalar::U64;
        usage.small = usage.indexes && info.rate == LaneRate::Varying && is_wide && info.in_loop;
        found |= usage.small;
    }
    found
}

/// Whether `inst`, a cast from a float, makes a 64-bit index that is expected to fit 32 bits.
fn narrows_float(inst: &Inst, usage: Usage) -> bool {
    usage.indexes && inst.ty.elem.is_int() && inst.ty.elem.bytes() == 8
}

/// Whether some index is affine only in the `interior`, and differs for just a few elements. A remainder counts only
/// where it wraps a stencil around: with several axes, or beside another remainder.
pub(super) fn has_clamped_index(
    function: &Function,
    exact: &[ValueInfo],
    interior: &[ValueInfo],
    uses: &[Usage],
    is_multidimensional: bool,
) -> bool {
    let shifted = |inst: &Inst| inst.op == Op::Binary(Binary::Rem) && !matches!(function[inst.args[0]].op, Op::Dim(_));
    let wraps = function.insts.iter().zip(interior).filter(|(inst, info)| info.assumed && shifted(inst)).count();
    function.insts.iter().zip(interior).zip(exact).zip(uses).any(|(((inst, info), exact), usage)| {
        let decided = info.same_as != Value::NONE
            || info.assumed && (inst.op != Op::Binary(Binary::Rem) || wraps + usize::from(is_multidimensional) > 1);
        usage.indexes && decided && matches!(info.rate, LaneRate::Affine(_)) && exact.rate == LaneRate::Varying
    })
}

/// Whether some index depends on the low bits of an affine value.
pub(super) fn has_periodic_index(function: &Function, infos: &[ValueInfo], uses: &[Usage]) -> bool {
    function.insts.iter().zip(infos).zip(uses).any(|((inst, info), usage)| {
        usage.indexes
            && matches!(inst.op, Op::Binary(Binary::Shr | Binary::And | Binary::Or | Binary::Xor))
            && inst.ty.bytes() == 8
            && !info.is_bypassed
            && matches!(infos[inst.args[0].index()].rate, LaneRate::Affine(Some(_)))
            && function[inst.args[1]].op == Op::Const
    })
}

/// Returns the range that [`Guard::SmallTerm`] requires of `term`, an operand of `inst`. It is negative only if the
/// source has a signed type there.
pub(crate) fn get_small_range(function: &Function, inst: &Inst, term: Value) -> Interval {
    let is_sum = matches!(inst.op, Op::Binary(Binary::Add | Binary::Sub));
    let is_cast_from_signed = function[term].op == Op::Cast && function[function[term].args[0]].ty.elem.is_signed();
    let is_signed = inst.ty.elem.is_signed() || is_sum && is_cast_from_signed;
    Interval { lo: if is_signed { -(SMALL_LIMIT as i64) } else { 0 }, hi: SMALL_LIMIT as i64 - 1 }
}

impl Solver<'_> {
    /// Refines `info`, which describes `inst` by its `operands`, if an assumption allows.
    pub fn apply_assumption(&self, value: Value, inst: &Inst, operands: &[ValueInfo; 3], info: &mut ValueInfo) {
        use Binary::*;
        let (usage, [a, b, _]) = (self.uses[value.index()], operands);
        if info.rate != LaneRate::Varying {
            if inst.op == Op::Binary(Xor)
                && info.is_uniform()
                && a.assumed
                && a.known.is_none()
                && usage.expected.is_some()
            {
                (info.known, info.assumed, info.guard) = (usage.expected, true, Guard::Expected);
            }
            return;
        }
        let is_affine = |info: &ValueInfo| matches!(info.rate, LaneRate::Affine(Some(_)));
        let is_invariant = |info: &ValueInfo| info.is_uniform() && !info.in_loop;
        let (affine, affine_info) = if is_affine(a) { (inst.args[0], a) } else { (inst.args[1], b) };
        let is_border_test = is_affine(a) && is_invariant(b) || is_affine(b) && is_invariant(a);
        let operand = self.function[inst.args[0]].ty.elem;
        // A signed division tests for it.
        let is_type_minimum = operand.is_signed() && b.range.hi == Interval::of(operand).lo;
        match inst.op {
            Op::Compare(op @ (Compare::Eq | Compare::Ne))
                if is_border_test && (!affine_info.in_loop || is_type_minimum) =>
            {
                info.known = Some(op == Compare::Ne);
            }
            Op::Compare(Compare::Lt | Compare::Le) if is_border_test && usage.expected.is_some() => {
                info.known = usage.expected
            }
            Op::Compare(_) if is_affine(a) && a.rate == b.rate && (usage.expected.is_some() || self.in_loop) => {
                info.rate = LaneRate::Uniform
            }
            _ if !usage.indexes => return,
            Op::Binary(Sub)
                if usage.small
                    && info.range.lo < 0
                    && [a, b].iter().all(|x| x.range.lo >= 0 && x.range.fits(Scalar::I32) && x.lane_bytes() <= 4) =>
            {
                (info.range.lo, info.range.hi) = (0, a.range.hi);
                (info.operand_type, info.storage) = (Scalar::I32, Scalar::I32);
            }
            Op::Binary(Min | Max) if is_border_test => {
                (info.rate, info.storage, info.same_as) = (affine_info.rate, affine_info.storage, affine);
            }
            Op::Unary(Unary::Abs) if is_affine(a) => {
                (info.rate, info.storage, info.same_as) = (a.rate, a.storage, affine)
            }
            Op::Binary(SaturatingSub) if is_affine(a) && is_invariant(b) && !operand.is_signed() => info.rate = a.rate,
            Op::Binary(op @ (Div | Rem))
                if !(usage.is_euclidean && a.range.lo < 0) && self.has_piecewise_constant_quotient(inst) =>
            {
                info.rate = if op == Rem { a.rate } else { LaneRate::Uniform };
            }
            Op::Select
                if let Some(remainder) = self.function.match_euclidean_remainder(inst)
                    && self.has_piecewise_constant_quotient(&self.function[remainder]) =>
            {
                (info.rate, info.guard) = (LaneRate::Affine(Some(1)), Guard::EuclideanRemainder);
                (info.range, info.storage) = (Interval { lo: 0, ..Interval::of(inst.ty.elem) }, inst.ty.elem);
            }
            Op::Binary(Add | Sub)
                if a.rate == b.rate
                    && let Some(form) = LinearForm::parse(self.function, self.infos, inst)
                    && let Some(stride @ 1..=MAX_STRIDE) = form.compute_stride(self.infos) =>
            {
                (info.rate, info.guard) = (LaneRate::Affine(Some(stride as i32)), Guard::CancelledQuotient);
                // The range of an operand may depend on a guard that is now bypassed.
                (info.range, info.storage) = (Interval::FULL, inst.ty.elem);
            }
            Op::Binary(_)
                if usage.is_offset
                    && let Some(narrow) = self.narrow_offset(value, inst, operands, info) =>
            {
                *info = narrow
            }
            Op::Cast if is_affine(a) && inst.ty.elem.is_int() && inst.ty.elem.bytes() == 8 => info.rate = a.rate,
            Op::Cast if operand.is_float() && narrows_float(inst, usage) && info.storage.bytes() == 8 => {
                let limit = SMALL_LIMIT as i64;
                info.range = Interval { lo: if inst.ty.elem.is_signed() { -limit } else { 0 }, hi: limit };
                info.storage = Scalar::I32;
            }
            _ => return,
        }
        info.assumed = true;
    }

    /// Returns `info` with 32-bit lanes, if `inst`, a part of an index, needs no more for the values that indices have.
    fn narrow_offset(
        &self,
        value: Value,
        inst: &Inst,
        operands: &[ValueInfo; 3],
        info: &ValueInfo,
    ) -> Option<ValueInfo> {
        let other_index = usize::from(operands[0].rate == LaneRate::Varying);
        let (varying, other) = (&operands[1 - other_index], &operands[other_index]);
        if !self.assumptions.small
            || info.lane_bytes() < 8
            || varying.rate != LaneRate::Varying
            || varying.lane_bytes() == 8
            || !matches!(other.rate, LaneRate::Uniform | LaneRate::Affine(Some(_)))
        {
            return None;
        }
        let mut narrow = *info;
        match inst.op {
            Op::Binary(op @ (Binary::Mul | Binary::Shl))
                if other.is_uniform()
                    && !other.in_loop
                    && other.range.hi > 0
                    && (op == Binary::Mul || self.function[inst.args[1]].op == Op::Const && other.range.hi < 30)
                    && (varying.range.lo >= 0 || inst.ty.elem == Scalar::U64) =>
            {
                narrow.range = Interval { lo: 0, hi: SMALL_LIMIT as i64 };
                (narrow.operand_type, narrow.storage, narrow.guard) = (Scalar::I32, Scalar::I32, Guard::SmallProduct);
            }
            Op::Binary(Binary::Add | Binary::Sub | Binary::Min | Binary::Max) if other.range.lo < other.range.hi => {
                let mut operands = *operands;
                operands[other_index].range =
                    other.range.meet(get_small_range(self.function, inst, inst.args[other_index]));
                self.transfer_arithmetic(value, inst, &operands, &mut narrow);
                narrow.guard = Guard::SmallTerm;
            }
            _ => {}
        }
        (narrow.lane_bytes() < 8).then_some(narrow)
    }

    /// Whether the quotient in `division`, a `Div` or a `Rem`, may be constant over many consecutive elements.
    fn has_piecewise_constant_quotient(&self, division: &Inst) -> bool {
        /// The minimum constant divisor for which a loop for each quotient pays.
        const MIN_DIVISOR: i64 = 256;
        let [a, b] = [0, 1].map(|k| self.get_info(division.args[k]));
        let is_long = !b.range.is_exact(division.ty.elem) || b.range.hi >= MIN_DIVISOR;
        // In a loop of the kernel, the guard is repeated for each tap. That pays where a stencil wraps around.
        let is_wrapping = division.ty.elem.is_signed() || matches!(self.function[division.args[1]].op, Op::Extent(_));
        let is_profitable = !self.in_loop || division.op == Op::Binary(Binary::Rem) && is_wrapping && !b.in_loop;
        a.rate == LaneRate::Affine(Some(1)) && b.is_uniform() && is_long && is_profitable
    }
}
