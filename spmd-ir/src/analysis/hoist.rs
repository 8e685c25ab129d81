//! Finds the values, checks and whole regions that can be hoisted out of the loop over the elements.

use std::ops::Range;

use super::info::{Hoist, LaneRate, ValueInfo};
use super::quotients::list_inputs;
use crate::ssa::{Function, Inst, Op, Value};

/// Sets [`ValueInfo::hoist`].
pub(super) fn mark_hoistable(function: &Function, infos: &mut [ValueInfo]) {
    Hoister { function, infos, may_fault: false }.visit_region(0..function.insts.len(), Hoist::Unconditional);
}

struct Hoister<'a> {
    function: &'a Function,
    infos: &'a mut [ValueInfo],
    /// Whether an earlier check stays in the loop.
    may_fault: bool,
}

/// Whether `op` can fault, or is safe only after a check.
fn is_guarded(op: Op) -> bool {
    matches!(op, Op::Bound | Op::Check | Op::Load { .. })
}

impl Hoister<'_> {
    fn get_level(&self, value: Value) -> Hoist {
        self.infos[value.index()].hoist
    }

    /// Marks the instructions in `range`, whose checks can be hoisted to `limit` at most.
    fn visit_region(&mut self, range: Range<usize>, limit: Hoist) {
        let function = self.function;
        for (value, inst) in function.iter_top_level(range) {
            match inst.op {
                Op::If | Op::Loop if self.hoist_region(value, limit) => {}
                Op::If => self.visit_branch(value, limit),
                Op::Loop => self.visit_region(function.region_body(value), limit.min(Hoist::Speculative)),
                Op::Pass | Op::Phi | Op::Exit | Op::Output => {}
                op => {
                    let level = self.compute_level(value, inst, limit);
                    self.infos[value.index()].hoist = level;
                    self.may_fault |= matches!(op, Op::Bound | Op::Check) && level != Hoist::Unconditional;
                }
            }
        }
    }

    fn compute_level(&self, value: Value, inst: &Inst, limit: Hoist) -> Hoist {
        let info = &self.infos[value.index()];
        if info.rate == LaneRate::Varying || inst.op == Op::Bound && info.rate == LaneRate::Affine(None) {
            return Hoist::No;
        }
        let level = match (info.assumed, is_guarded(inst.op)) {
            (true, _) => limit.min(Hoist::Speculative),
            (_, true) => limit,
            _ => Hoist::Unconditional,
        };
        if info.guard.bypasses_operands() {
            let inputs = list_inputs(self.function, self.infos, value);
            return inputs.iter().map(|&input| self.get_level(input)).fold(level, Hoist::min);
        }
        // A result that is known despite a varying operand depends on an assumption, or on ranges that do.
        let decided = info.known.is_some() || info.same_as != Value::NONE;
        let operands = inst.operands().map(|operand| match self.get_level(operand) {
            Hoist::No if decided && !info.assumed && operand != info.same_as => Hoist::Speculative,
            level => level,
        });
        operands.fold(level, Hoist::min)
    }

    fn visit_branch(&mut self, first: Value, limit: Hoist) {
        let function = self.function;
        let (condition, second) = (self.infos[function[first].args[0].index()], function[first].target());
        // Behind a uniform branch, a check may fail for a whole call without any fault.
        let inner = if condition.is_uniform() && condition.known.is_none() && !condition.in_loop {
            Hoist::No
        } else {
            limit.min(Hoist::Speculative)
        };
        for (header, holds) in [(first, true), (second, false)] {
            if condition.known != Some(!holds) {
                self.visit_region(function.region_body(header), inner);
            }
        }
        for phi in function.phis(function[second].target()) {
            if let Some(input) = self.infos[phi.index()].same_as.to_option() {
                self.infos[phi.index()].hoist = self.get_level(input).min(Hoist::Speculative);
            }
        }
    }

    /// Hoists the branch or loop at `first` as a unit, if all of it is uniform and uses only hoisted values.
    fn hoist_region(&mut self, first: Value, limit: Hoist) -> bool {
        let last = self.function.find_region_end(first);
        let carried = if self.function[first].op == Op::Loop { self.function.phis(first).len() } else { 0 };
        let range = first.index() - carried..last.index() + 1 + self.function.phis(last).len();
        let mut level = Hoist::Unconditional;
        for (inst, info) in self.function.insts[range.clone()].iter().zip(&self.infos[range.clone()]) {
            let outside = inst.operands().filter(|operand| operand.index() < range.start);
            level = outside.map(|operand| self.get_level(operand)).fold(level, Hoist::min);
            if is_guarded(inst.op) {
                level = level.min(limit);
            }
            if level == Hoist::No || !info.is_uniform() || info.assumed {
                return false;
            }
        }
        // A loop that no element reaches need not terminate.
        let has_loop = self.function.insts[range.clone()].iter().any(|inst| inst.op == Op::Loop);
        if has_loop && (self.may_fault || level.min(limit) != Hoist::Unconditional) {
            return false;
        }
        self.may_fault |= level != Hoist::Unconditional;
        self.infos[range].iter_mut().for_each(|info| info.hoist = level);
        true
    }
}
