//! Determines whether a loop has a constant trip count, by evaluating its induction variables.

use smallvec::SmallVec;

use crate::ssa::{Function, Op, Value};
use crate::types::op;

/// The values of one iteration of a loop, where they are known.
#[derive(Default)]
pub(crate) struct TripCounter {
    known: Vec<Option<u64>>,
}

impl TripCounter {
    /// Whether the loop at `header` ends after at most `limit` iterations, with every exit condition constant.
    /// `constant` returns the bits of values that are defined before the loop, and the initial bits of its `Phi`s.
    pub fn ends_within(
        &mut self,
        function: &Function,
        header: Value,
        limit: usize,
        constant: impl Fn(Value) -> Option<u64>,
    ) -> bool {
        let body = function.region_body(header);
        let known = &mut self.known;
        known.clear();
        known.extend(function.phis(header).map(&constant));
        let carried = known.len();
        known.resize(body.len(), None);
        let get = |known: &[Option<u64>], value: Value| match value.index().checked_sub(body.start) {
            Some(index) => known[index],
            None => constant(value),
        };
        for _ in 0..=limit {
            for (value, inst) in function.iter_top_level(body.start + carried..body.end) {
                let arg = |k: usize| get(known, inst.args[k]);
                let operand = || function[inst.args[0]].ty.elem;
                let bits = match inst.op {
                    Op::Exit if arg(0) != Some(0) => return arg(0).is_some(),
                    Op::Unary(op) => arg(0).map(|a| op.eval(operand(), a)),
                    Op::Binary(op) => arg(0).zip(arg(1)).map(|(a, b)| op.eval(operand(), a, b)),
                    Op::Compare(op) => arg(0).zip(arg(1)).map(|(a, b)| op.eval(operand(), a, b).into()),
                    Op::Select => arg(0).and_then(|condition| arg(if condition == 1 { 1 } else { 2 })),
                    Op::Cast => arg(0).map(|a| op::cast(operand(), inst.ty.elem, a)),
                    _ => None,
                };
                known[value.index() - body.start] = bits;
            }
            let next: SmallVec<_, 8> =
                function.passed_values(Value::from_index(body.end), carried).map(|v| get(known, v)).collect();
            known[..carried].copy_from_slice(&next);
        }
        false
    }
}
