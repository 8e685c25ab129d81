//! Finds the loops that need an iteration budget.
//!
//! A sequential run ends at a fault or a match, and never starts the later elements. Other lanes and threads do start
//! them, so they must be able to stop. A loop needs no budget if it has a bounded induction variable, or if every
//! element runs it alike: it then terminates for all elements or for none.

use super::info::ValueInfo;
use crate::ssa::{Function, Op, Value};
use crate::target::SMALL_LIMIT;

/// After this many sweeps without convergence, every value is assumed to depend on the element.
const MAX_SWEEPS: usize = 6;

#[derive(Default)]
pub(super) struct Termination {
    /// The headers of the loops that need a budget, in ascending order.
    pub unbounded_loops: Vec<Value>,
    /// For each instruction, whether it depends on the element. A loop does if its trip count does.
    is_dependent: Vec<bool>,
    /// For each open region, whether reaching it depends on the element.
    regions: Vec<bool>,
}

impl Termination {
    pub fn run(&mut self, function: &Function, infos: &[ValueInfo]) {
        let headers = function.iter().filter(|(_, inst)| inst.op == Op::Loop).map(|(header, _)| header);
        self.unbounded_loops.clear();
        self.unbounded_loops.extend(headers.filter(|&header| !has_bounded_counter(function, infos, header)));
        if self.unbounded_loops.is_empty() {
            return;
        }
        self.is_dependent.clear();
        self.is_dependent.resize(function.insts.len(), false);
        if (0..MAX_SWEEPS).any(|_| !self.propagate_dependences(function)) {
            self.unbounded_loops.retain(|header| self.is_dependent[header.index()]);
        }
    }

    /// Sweeps `function` once, and returns whether anything changed.
    fn propagate_dependences(&mut self, function: &Function) -> bool {
        let mut has_changed = false;
        for (value, inst) in function.iter() {
            let by_control = self.regions.last() == Some(&true);
            let by_data = inst.operands().any(|operand| self.is_dependent[operand.index()]);
            let (target, is_dependent) = match inst.op {
                Op::If | Op::Loop => {
                    self.regions.push(by_control || by_data || self.is_dependent[value.index()]);
                    (value, by_control)
                }
                Op::EndIf | Op::EndLoop => (value, self.regions.pop() == Some(true)),
                Op::Pass | Op::Exit => (inst.target(), by_control || by_data),
                Op::Dim(_) | Op::Previous | Op::Load { mutable: true, .. } => (value, true),
                _ => (value, by_data),
            };
            has_changed |= is_dependent && !std::mem::replace(&mut self.is_dependent[target.index()], true);
        }
        has_changed
    }
}

/// Whether the loop at `header` has an induction variable whose range spans at most [`SMALL_LIMIT`] and cannot wrap.
fn has_bounded_counter(function: &Function, infos: &[ValueInfo], header: Value) -> bool {
    function.phis(header).any(|phi| {
        let (ty, range) = (function[phi].ty.elem, infos[phi.index()].range);
        let is_bounded = ty.is_int() && range.hi.abs_diff(range.lo) <= SMALL_LIMIT.min(ty.all_ones() / 4) + 1;
        is_bounded && function.get_induction_step(header, phi).is_some_and(|step| step != 0)
    })
}
