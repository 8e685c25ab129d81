//! A forward dataflow analysis over structured control flow. It sweeps the function until every loop has converged.

use std::ops::Range;

use super::info::{LaneRate, ValueInfo};
use super::interval::Interval;
use super::usage::Usage;
use crate::ssa::{Function, Op, Value};
use crate::target::SMALL_LIMIT;
use crate::types::{Binary, Compare, Scalar, Unary};

/// After this many sweeps, loop-carried values are widened to the full range. After twice as many they also become
/// varying, except for induction variables. That bounds the time.
const MAX_SWEEPS: u32 = 8;

/// What the analysis may assume.
#[derive(Clone, Copy)]
pub(super) struct Assumptions {
    /// The vectorized axis.
    pub axis: u8,
    /// Whether element indices, extents and offsets fit 32 bits.
    pub small: bool,
    /// Whether to assume that the element is away from the borders.
    pub interior: bool,
}

/// What the conditions and checks that dominate an instruction imply.
#[derive(Default)]
pub(super) struct Scope {
    /// Values whose range has been narrowed, each with its previous range.
    narrowed: Vec<(Value, Interval)>,
    /// Pairs of integers of which the first is at most the second.
    ordered: Vec<(Value, Value)>,
}

pub(super) struct Solver<'a> {
    pub function: &'a Function,
    pub uses: &'a [Usage],
    pub infos: &'a mut [ValueInfo],
    pub assumptions: Assumptions,
    scope: &'a mut Scope,
    sweep: u32,
    converged: bool,
    pub in_loop: bool,
}

/// The indices that fit 32-bit lanes.
const SMALL: Interval = Interval { lo: 0, hi: SMALL_LIMIT as i64 };

/// Marks a `Phi` that no defined value has reached yet.
const EMPTY: Interval = Interval { lo: i64::MAX, hi: i64::MIN };

impl<'a> Solver<'a> {
    pub fn solve(
        function: &'a Function,
        uses: &'a [Usage],
        infos: &'a mut Vec<ValueInfo>,
        scope: &'a mut Scope,
        assumptions: Assumptions,
    ) {
        infos.clear();
        infos.resize(function.insts.len(), ValueInfo { range: EMPTY, ..ValueInfo::UNIFORM });
        let mut flow = Self { function, uses, infos, assumptions, scope, sweep: 0, converged: false, in_loop: false };
        while !std::mem::replace(&mut flow.converged, true) {
            flow.with_scope(|flow| flow.visit_region(0..function.insts.len()));
            flow.sweep += 1;
        }
    }

    /// Returns what is known about `value` at the current instruction.
    #[inline]
    pub fn get_info(&self, value: Value) -> ValueInfo {
        let fact = self.infos[value.index()];
        if fact.range == EMPTY { ValueInfo { range: Interval::of(self.function[value].ty.elem), ..fact } } else { fact }
    }

    /// Whether a dominating condition implies `a <= b`, or `a` is `b` shifted right.
    pub fn is_ordered(&self, a: Value, b: Value) -> bool {
        let shrinks = matches!(self.function[a].op, Op::Binary(Binary::Shr))
            && self.function[a].args[0] == b
            && self.get_info(b).range.lo >= 0;
        shrinks || self.scope.ordered.iter().rev().take(8).any(|&pair| pair == (a, b))
    }

    /// Runs `visit`, and then discards what its conditions implied.
    fn with_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let checkpoint = (self.scope.narrowed.len(), self.scope.ordered.len());
        visit(self);
        for (value, range) in self.scope.narrowed.drain(checkpoint.0..).rev() {
            self.infos[value.index()].range = range;
        }
        self.scope.ordered.truncate(checkpoint.1);
    }

    fn narrow_range(&mut self, value: Value, range: Interval) {
        let old = self.infos[value.index()].range;
        if old != EMPTY && self.function[value].op != Op::Const {
            self.scope.narrowed.push((value, old));
            self.infos[value.index()].range = old.meet(range.meet(Interval::of(self.function[value].ty.elem)));
        }
    }

    /// Records that `a + gap <= b`.
    fn record_order(&mut self, a: Value, gap: i64, b: Value) {
        let ty = self.function[a].ty.elem;
        let (low, high) = (self.get_info(a).range, self.get_info(b).range);
        self.scope.ordered.push((a, b));
        if high.is_exact(ty) {
            let min = if ty.is_signed() { i64::MIN } else { 0 };
            let below = Interval { lo: min, hi: high.hi.saturating_sub(gap).max(min) };
            self.narrow_range(a, below);
            // The start of a range that ends at `a` has the same upper bound.
            if let [.., (start, end), _] = self.scope.ordered[..]
                && end == a
            {
                self.narrow_range(start, below);
            }
            if low.is_exact(ty) {
                self.narrow_range(b, Interval { lo: low.lo.saturating_add(gap), hi: i64::MAX });
            }
        }
    }

    /// Records that `condition` equals `holds`, and what that implies up to `depth` operations into it.
    fn record_condition(&mut self, condition: Value, holds: bool, depth: u32) {
        let [a, b, ..] = self.function[condition].args;
        match (self.function[condition].op, holds) {
            _ if depth == 0 => {}
            (Op::Unary(Unary::Not), _) => self.record_condition(a, !holds, depth - 1),
            (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) => {
                self.record_condition(a, holds, depth - 1);
                self.record_condition(b, holds, depth - 1);
            }
            (Op::Phi, true) if let Some(first) = self.match_logical_and(condition) => {
                self.record_condition(first, true, depth - 1)
            }
            (Op::Compare(op @ (Compare::Lt | Compare::Le)), _) if self.function[a].ty.elem.is_int() => {
                let strict = (op == Compare::Lt) == holds;
                if holds { self.record_order(a, strict.into(), b) } else { self.record_order(b, strict.into(), a) }
            }
            _ => {}
        }
    }

    /// Returns `a` if `phi` is the result of `a && b`, written as a branch.
    fn match_logical_and(&self, phi: Value) -> Option<Value> {
        let function = self.function;
        let end = Value::from_index(phi.index() - 1);
        let condition = (function[end].op == Op::EndIf).then(|| function[function[end].target()].args[0])?;
        let otherwise = function.passed_values(end, function.phis(end).len()).next()?;
        (otherwise == condition || function[otherwise].op == Op::Const && function[otherwise].imm == 0)
            .then_some(condition)
    }

    fn visit_region(&mut self, range: Range<usize>) {
        for (value, _) in self.function.iter_top_level(range) {
            self.visit_inst(value);
        }
    }

    #[inline]
    fn visit_inst(&mut self, value: Value) {
        let inst = &self.function[value];
        match inst.op {
            Op::If => self.visit_branch(value),
            Op::Loop => self.visit_loop(value),
            Op::Pass | Op::Phi => {}
            op => {
                self.infos[value.index()] = self.transfer(value, inst);
                match op {
                    Op::Bound => self.record_order(inst.args[0], 1, inst.args[1]),
                    Op::Check => self.record_condition(inst.args[0], true, 3),
                    _ => {}
                }
            }
        }
    }

    /// Returns what is known about `value`, unless it is undefined and so does not constrain a `Phi`.
    fn get_defined_info(&self, value: Value) -> Option<ValueInfo> {
        (self.function[value].op != Op::Undef).then(|| self.get_info(value))
    }

    /// Joins `input` into `phi`, whose lanes have at least `min_bytes` bytes. Returns whether the `Phi` changed.
    fn join_phi(&mut self, phi: Value, input: Option<ValueInfo>, min_bytes: u32, widen: bool) -> bool {
        let (old, ty) = (self.infos[phi.index()], self.function[phi].ty.elem);
        let Some(input) = input else { return false };
        let (rate, range) = match old.range {
            EMPTY if old.rate != LaneRate::Varying => (input.rate, input.range),
            EMPTY => (LaneRate::Varying, input.range),
            range if widen => (old.rate, range.widen(input.range, ty)),
            range => (old.rate, range.hull(input.range)),
        };
        let rate = if rate == input.rate && rate != LaneRate::Affine(None) { rate } else { LaneRate::Varying };
        let storage = choose_storage_type(ty, range, min_bytes.max(old.storage.bytes()).max(input.lane_bytes()));
        let (may_be_nan, in_loop) = (input.may_be_nan || old.may_be_nan && old.range != EMPTY, self.in_loop);
        self.infos[phi.index()] =
            ValueInfo { range, may_be_nan, rate, storage, operand_type: storage, in_loop, ..ValueInfo::UNIFORM };
        (old.rate, old.range, old.may_be_nan, old.storage) != (rate, range, may_be_nan, storage)
    }

    /// Makes `phi` varying, in lanes of at least `min_bytes` bytes.
    fn mark_varying(&mut self, phi: Value, min_bytes: u32) {
        let ValueInfo { range, storage, .. } = self.get_info(phi);
        let storage = choose_storage_type(self.function[phi].ty.elem, range, min_bytes.max(storage.bytes()));
        self.infos[phi.index()] =
            ValueInfo { range, rate: LaneRate::Varying, storage, operand_type: storage, ..self.infos[phi.index()] };
    }

    fn visit_branch(&mut self, first: Value) {
        let function = self.function;
        let (condition, second) = (function[first].args[0], function[first].target());
        let (info, end) = (self.get_info(condition), function[second].target());
        let phis = function.phis(end);
        for (header, holds) in [(first, true), (second, false)] {
            if info.known == Some(!holds) {
                continue;
            }
            self.with_scope(|flow| {
                flow.record_condition(condition, holds, 3);
                flow.visit_region(function.region_body(header));
                for (phi, input) in phis.clone().zip(function.passed_values(function[header].target(), phis.len())) {
                    flow.join_phi(phi, flow.get_defined_info(input), info.lane_bytes(), false);
                    let joined = flow.infos[phi.index()];
                    let input_info = ValueInfo { range: joined.range, ..flow.get_info(input).without_assumption() };
                    if info.known.is_some() && joined.rate == input_info.rate {
                        flow.infos[phi.index()] = ValueInfo { same_as: input, ..input_info };
                    }
                }
            });
        }
        let inputs = function.passed_values(second, phis.len()).zip(function.passed_values(end, phis.len()));
        for (phi, (a, b)) in phis.zip(inputs) {
            let one_sided = function[a].op == Op::Undef || function[b].op == Op::Undef;
            if !(info.is_uniform() || one_sided && self.infos[phi.index()].is_uniform()) {
                self.mark_varying(phi, info.lane_bytes());
            }
        }
    }

    /// Whether the loop-carried `phi` is assumed to start from a uniform value in [`SMALL`].
    fn starts_small(&self, phi: Value) -> bool {
        self.assumptions.interior && self.uses[phi.index()].small
    }

    fn visit_loop(&mut self, header: Value) {
        /// Counters are kept at least this wide, to match the masks that they are blended under.
        const MIN_COUNTER_BYTES: u32 = 4;
        let function = self.function;
        let end = function[header].target();
        let (carried, results) = (function.phis(header), function.phis(end));
        let outer = std::mem::replace(&mut self.in_loop, true);
        let passed = function.passed_values(header, carried.len()).zip(function.passed_values(end, carried.len()));
        for (phi, (first, next)) in carried.clone().zip(passed) {
            let (ty, [from, increment, ..]) = (function[phi].ty.elem, function[next].args);
            let is_counter = matches!(function[next].op, Op::Binary(Binary::Add | Binary::Sub))
                && from == phi
                && function[increment].op == Op::Const;
            let first = self.get_defined_info(first).map(|info| match () {
                () if self.sweep >= MAX_SWEEPS && !is_counter => {
                    ValueInfo { range: Interval::of(ty), may_be_nan: true, ..info }
                }
                () if self.starts_small(phi) => ValueInfo { range: info.range.meet(SMALL), ..info },
                () => info,
            });
            self.join_phi(phi, first, if ty == Scalar::Bool { 0 } else { MIN_COUNTER_BYTES }, self.sweep > 0);
            if self.sweep >= 2 * MAX_SWEEPS && !is_counter {
                self.infos[phi.index()].range = Interval::of(ty);
                self.mark_varying(phi, 8);
            }
        }
        let mut mask_bytes = 0;
        let mut next = smallvec::SmallVec::<_, 8>::new();
        self.with_scope(|flow| {
            for (value, inst) in function.iter_top_level(function.region_body(header)) {
                if inst.op != Op::Exit {
                    flow.visit_inst(value);
                    continue;
                }
                mask_bytes = mask_bytes.max(flow.get_info(inst.args[0]).lane_bytes());
                flow.with_scope(|flow| {
                    flow.record_condition(inst.args[0], true, 3);
                    for (phi, input) in results.clone().zip(function.passed_values(value, results.len())) {
                        flow.join_phi(phi, flow.get_defined_info(input), 0, false);
                    }
                });
                flow.record_condition(inst.args[0], false, 3);
            }
            next.extend(function.passed_values(end, carried.len()).map(|value| flow.get_defined_info(value)));
        });
        for (phi, info) in carried.zip(next) {
            self.converged &= !self.join_phi(phi, info, 0, true);
            self.infos[phi.index()].assumed = self.starts_small(phi);
        }
        self.in_loop = outer;
        for phi in results {
            self.infos[phi.index()].in_loop = outer;
            if mask_bytes > 0 {
                self.mark_varying(phi, mask_bytes);
            }
        }
        let rate = if mask_bytes > 0 { LaneRate::Varying } else { LaneRate::Uniform };
        self.infos[header.index()] =
            ValueInfo { rate, storage: Scalar::int(mask_bytes.max(1), false), ..ValueInfo::UNIFORM };
    }
}

/// Returns the lane type for values of `ty` in `range`: of at least `min_bytes` bytes, if `ty` has as many.
#[inline]
pub(super) fn choose_storage_type(ty: Scalar, range: Interval, min_bytes: u32) -> Scalar {
    match ty {
        Scalar::Bool => Scalar::int(min_bytes.max(1), false),
        Scalar::F32 | Scalar::F64 => ty,
        _ => range.choose_lane_type(ty, min_bytes),
    }
}
