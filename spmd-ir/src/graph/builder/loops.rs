//! Counted loops. Each tests its counter at the top, which is the form that the later passes recognize.

use super::emitter::{Emitter, TypedNode, TypedVar};
use crate::graph::NodeId;
use crate::types::{Binary, Compare};

/// An open loop over a range of integers, which [`Emitter::end_counted_loop`] closes.
#[derive(Debug)]
#[must_use]
pub struct CountedLoop {
    /// The loop's header, which `break` targets.
    pub header: NodeId,
    /// The integer of the current iteration.
    pub counter: TypedNode,
    variable: TypedVar,
    /// The operation with 1 that advances `counter`, unless the loop's header has already applied it.
    step: Option<Binary>,
    /// For an inclusive range, its last integer and a flag for the exit test, because the counter may wrap.
    inclusive_bound: Option<(TypedNode, TypedVar)>,
}

impl Emitter {
    /// Opens a loop over `start..end`, in descending order if `is_reversed`.
    pub fn begin_counted_loop(&mut self, start: TypedNode, end: TypedNode, is_reversed: bool) -> CountedLoop {
        let variable = self.define_variable(if is_reversed { end } else { start });
        let header = self.begin_loop();
        let current = self.get(variable);
        let (low, high) = if is_reversed { (start, current) } else { (current, end) };
        let has_next = self.compare(Compare::Lt, low, high);
        self.break_unless(has_next, header);
        let (counter, step) =
            if is_reversed { (self.binary_imm(Binary::Sub, current, 1), None) } else { (current, Some(Binary::Add)) };
        CountedLoop { header, counter, variable, step, inclusive_bound: None }
    }

    /// Opens a loop over `start..=end`, in descending order if `is_reversed`.
    pub fn begin_inclusive_loop(&mut self, start: TypedNode, end: TypedNode, is_reversed: bool) -> CountedLoop {
        let (first, last, step) = if is_reversed { (end, start, Binary::Sub) } else { (start, end, Binary::Add) };
        let is_nonempty = self.compare(Compare::Le, start, end);
        let (variable, flag) = (self.define_variable(first), self.define_variable(is_nonempty));
        let header = self.begin_loop();
        let (counter, has_next) = (self.get(variable), self.get(flag));
        self.break_unless(has_next, header);
        CountedLoop { header, counter, variable, step: Some(step), inclusive_bound: Some((last, flag)) }
    }

    /// Advances the counter of the innermost loop, and closes it.
    pub fn end_counted_loop(&mut self, CountedLoop { counter, variable, step, inclusive_bound, .. }: CountedLoop) {
        let next = step.map_or(counter, |step| self.binary_imm(step, counter, 1));
        self.set(variable, next);
        if let Some((last, flag)) = inclusive_bound {
            let has_next = self.compare(Compare::Ne, counter, last);
            self.set(flag, has_next);
        }
        self.end_loop();
    }
}
