//! Bounds checks and assertions.
//!
//! A condition on an affine value holds for a contiguous range of elements. In a preheader it shortens the range that
//! the loop covers; inside the loop it costs one or two scalar comparisons for all lanes.

use super::affine::Affine;
use super::context::{Context, LaneValue};
use super::pattern::LanePattern;
use super::remarks::Decision;
use crate::analysis::{Hoist, Interval, LaneRate, ValueInfo};
use crate::ssa::{Inst, Op, Value, repeat_value};
use crate::types::{Binary, Compare, Scalar};

/// The maximum of [`RangeCondition::extra`].
const MAX_EXTRA: u64 = 1 << 24;

/// The condition that `value`, and the `extra` integers after it, are below `limit` as `u64`s.
#[derive(Clone, Copy, Debug)]
struct RangeCondition {
    /// Its stride is a constant.
    value: Affine,
    extra: u64,
    limit: Value,
}

impl RangeCondition {
    /// Whether this constrains `value` plus a constant, with the same `limit`.
    fn is_about(&self, value: Affine, limit: Value) -> bool {
        (self.value.offset, self.value.stride, self.limit) == (value.offset, value.stride, limit)
    }
}

/// The conditions on affine values that the preheaders of one inner loop test.
#[derive(Default)]
pub(super) struct RangeChecks {
    /// The conditions that the current preheader has collected and not yet tested.
    pending: Vec<RangeCondition>,
    /// The tested conditions, each with its preheader's level.
    tested: Vec<(RangeCondition, Hoist)>,
    /// The origin for which lane patterns require iterations to be aligned.
    aligned_origin: Option<Value>,
}

/// Emits an assertion of `condition`.
pub(super) fn emit_assertion(cx: &mut Context<'_>, condition: Value) {
    match cx.get(condition) {
        LaneValue::Uniform(holds) if cx.b.as_constant(holds) == Some(1) => {}
        LaneValue::Uniform(holds) => cx.require(holds),
        _ => {
            let holds = cx.get_condition(condition);
            cx.require_lanes(&holds);
        }
    }
}

/// Bails out unless the scalars `a` and `b` stand in the relation `op`.
fn require_order(cx: &mut Context<'_>, a: Value, op: Compare, b: Value) {
    let holds = cx.b.compare(op, a, b);
    cx.require(holds);
}

/// Whether values of type `elem` take several registers, and one instruction computes the maximum of two.
fn can_check_maximum(cx: &mut Context<'_>, elem: Scalar) -> bool {
    let (ty, part_count) = cx.b.get_parts(elem);
    let max = Inst::new(Op::Binary(Binary::Max), ty, [cx.b.undef(ty); 2]);
    part_count > 1 && cx.version.tail.is_empty() && cx.b.supports(&max)
}

impl RangeChecks {
    /// Starts an inner loop.
    pub fn reset(&mut self) {
        self.pending.clear();
        self.tested.clear();
        self.aligned_origin = None;
    }

    /// As [`LanePattern::require`].
    pub fn require_pattern(&mut self, cx: &mut Context<'_>, index: Value) -> Option<LanePattern> {
        LanePattern::require(cx, &mut self.aligned_origin, index)
    }

    /// Emits the `Bound` `inst`. `is_checked` says that an earlier gather has already made its check.
    pub fn emit_bound(&mut self, cx: &mut Context<'_>, inst: &Inst, info: &ValueInfo, is_checked: bool) -> LaneValue {
        let ([index, len, ..], elem, is_exact) = (inst.args, info.operand_type, cx.version.is_exact);
        match info.rate {
            LaneRate::Uniform => require_order(cx, cx.get_uniform(index), Compare::Lt, cx.get_uniform(len)),
            // This checks every element, and not only those that reach the instruction.
            LaneRate::Affine(Some(_)) if !is_exact || cx.is_convergent() => {
                let value = cx.get_affine(index);
                self.require_below(cx, value, cx.get_uniform(len), cx.info(index).range);
            }
            LaneRate::Affine(None) if !is_exact && cx.mask.is_empty() => {
                // With a stride too short to wrap, every lane lies between the first and the last.
                let (index, len) = (cx.get_affine(index), cx.get_uniform(len));
                let (stride, limit) = (cx.b.binary_imm(Binary::Add, index.stride, 1 << 32), cx.b.u64(1 << 33));
                require_order(cx, stride, Compare::Lt, limit);
                for end in index.evaluate_ends(&mut cx.b, cx.version.start) {
                    require_order(cx, end, Compare::Lt, len);
                }
            }
            _ if is_checked || info.known.is_some() => {}
            _ if cx.info(len).is_uniform()
                && cx.info(len).range.lo >= 0
                && cx.is_convergent()
                && let Some(pattern) = self.require_pattern(cx, index) =>
            {
                let ((lo, hi), range) = (pattern.get_span(), cx.info(index).range);
                for offset in [hi].into_iter().chain((range.lo < 0 || range.hi >= 1 << 62).then_some(lo)) {
                    let end = cx.b.binary_imm(Binary::Add, pattern.base, offset as u64);
                    require_order(cx, end, Compare::Lt, cx.get_uniform(len));
                }
            }
            _ if !is_exact && cx.info(len).is_uniform() && can_check_maximum(cx, elem) => {
                // The maximum over all registers is shared by every buffer that has this index.
                cx.record_remark(Decision::LaneCheck);
                let (indices, len) = (cx.get_vector(index, elem), cx.get_vector(len, elem)[0]);
                let ty = cx.b.ty(len);
                let zeros = repeat_value(cx.b.constant(ty, 0), indices.len());
                let active = cx.b.blend(&cx.mask, &indices, &zeros);
                let max_index = cx.b.combine_parts(Binary::Max, &active);
                let outside = cx.b.compare(Compare::Le, len, max_index);
                let fails = cx.b.any(outside);
                cx.bail_if(fails);
            }
            _ => {
                let (index, len) = (cx.get_vector(index, elem), cx.get_vector(len, elem));
                let inside = cx.b.map_parts(Op::Compare(Compare::Lt), [&index, &len]);
                cx.require_lanes(&inside);
            }
        }
        if info.rate != LaneRate::Varying {
            return cx.get(index);
        }
        let parts = cx.get_vector(index, info.storage);
        cx.intern_parts(&parts)
    }

    /// Bails out unless `value < limit` for every element of the iteration. In active lanes, `value` lies in `range`.
    pub fn require_below(&mut self, cx: &mut Context<'_>, value: Affine, limit: Value, range: Interval) {
        if cx.is_in_preheader() {
            cx.record_remark(Decision::HoistedCheck);
            return self.defer_condition(value, limit);
        }
        let stride = cx.b.as_constant(value.stride).expect("the stride is constant") as i64;
        let first = value.evaluate_at(&mut cx.b, cx.version.start);
        let last_lane = cx.b.binary_imm(Binary::Sub, cx.version.count, 1);
        let span = cx.b.binary_imm(Binary::Mul, last_lane, stride.unsigned_abs());
        // `range` describes only active lanes, so it excludes wrapping only if all are active.
        if stride > 0 && range.lo >= 0 && range.hi < 1 << 62 && cx.is_convergent() {
            let last = cx.b.add(first, span);
            return require_order(cx, last, Compare::Lt, limit);
        }
        require_order(cx, first, Compare::Lt, limit);
        if stride > 0 {
            let remaining = cx.b.sub(limit, first);
            require_order(cx, span, Compare::Lt, remaining);
        } else {
            require_order(cx, span, Compare::Le, first);
        }
    }

    /// Adds `value < limit` to the pending conditions, merged with one that differs only by a constant.
    fn defer_condition(&mut self, value: Affine, limit: Value) {
        for old in self.pending.iter_mut().rev().take(16).filter(|old| old.is_about(value, limit)) {
            let (start, new) = (i128::from(old.value.constant), i128::from(value.constant));
            let (lo, hi) = (start.min(new), (start + i128::from(old.extra)).max(new));
            if hi - lo <= MAX_EXTRA.into() {
                (old.value.constant, old.extra) = (lo as i64, (hi - lo) as u64);
                return;
            }
        }
        self.pending.push(RangeCondition { value, extra: 0, limit });
    }

    /// Returns the first index before `end` at which a pending condition is false, which may lie before the start of
    /// the loop, or bails out if one is false at the start.
    pub fn shorten_range(&mut self, cx: &mut Context<'_>, mut end: Value) -> Value {
        let start = cx.version.start;
        let (total_count, mut min_count) = (cx.b.sub(end, start), None);
        for condition @ RangeCondition { value, extra, limit } in self.pending.drain(..) {
            self.tested.push((condition, cx.version.level));
            let stride = cx.b.as_constant(value.stride).expect("the stride is constant") as i64;
            let cannot_wrap = (0..MAX_EXTRA as i64).contains(&value.constant) && !cx.request.variant.large
                || value.constant == 0 && extra == 0;
            if stride == 1 && cx.b.as_constant(value.offset) == Some(0) && cannot_wrap {
                let limit = cx.b.binary_imm(Binary::SaturatingSub, limit, value.constant as u64 + extra);
                end = cx.b.min(end, limit);
                continue;
            }
            let first = value.evaluate_at(&mut cx.b, start);
            let limit = cx.b.binary_imm(Binary::SaturatingSub, limit, extra);
            let outside = cx.b.compare(Compare::Le, limit, first);
            cx.bail_if(outside);
            let distance = if stride < 0 {
                first
            } else {
                let remaining = cx.b.sub(limit, first);
                cx.b.binary_imm(Binary::Sub, remaining, 1)
            };
            let step_count = cx.b.binary_imm(Binary::Div, distance, stride.unsigned_abs());
            let count = cx.b.binary_imm(Binary::Add, step_count, 1);
            min_count = Some(cx.b.min(min_count.unwrap_or(total_count), count));
        }
        let Some(count) = min_count else { return end };
        let limit = cx.b.add(start, count);
        cx.b.min(end, limit)
    }

    /// Returns how many integers before and after `index` a preheader outside `level` has found to be below `len`.
    pub fn get_margins(&self, index: Affine, len: Value, level: Hoist) -> (u64, u64) {
        let compute_margins = |(condition, tested_level): &(RangeCondition, Hoist)| {
            let before = index.constant.wrapping_sub(condition.value.constant) as u64;
            let covers = condition.is_about(index, len) && *tested_level > level && before <= condition.extra;
            covers.then(|| (before, condition.extra - before))
        };
        self.tested.iter().take(16).find_map(compute_margins).unwrap_or((0, 0))
    }
}
