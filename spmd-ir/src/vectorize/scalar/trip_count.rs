//! Estimates of trip counts, at compile time and before the loop over the elements. Only speed depends on them.

use super::counter::Counter;
use super::recurrences::is_arithmetic;
use crate::ssa::{Function, Inst, Op, Value};
use crate::vectorize::access::read_descriptor;
use crate::vectorize::context::Context;

/// The maximum depth of an expression that is evaluated before the loop over the elements.
const MAX_DEPTH: u32 = 6;

/// What the trip count of a loop depends on, from the most predictable to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TripCount {
    /// Nothing.
    Constant(u64),
    /// The arguments and the element's index.
    Arguments,
    /// A value that an enclosing loop carries.
    Nested,
    /// Data, or an exit that no counter bounds.
    Data,
}

fn classify_value(function: &Function, value: Value, depth: u32) -> TripCount {
    let inst = &function[value];
    match inst.op {
        Op::Const | Op::Arg(_) | Op::Extent(_) | Op::Stride(_) | Op::Dim(_) => TripCount::Arguments,
        Op::Phi if function.find_phi_marker(value).1 == Op::Loop => TripCount::Nested,
        op if depth > 0 && (op == Op::Bound || is_arithmetic(op)) => inst
            .operands()
            .map(|operand| classify_value(function, operand, depth - 1))
            .fold(TripCount::Arguments, Ord::max),
        _ => TripCount::Data,
    }
}

/// Evaluates `value`, which depends only on the arguments, for the element just past the current range.
fn emit_value(cx: &mut Context<'_>, function: &Function, value: Value) -> Value {
    let Some(inst) = function.insts.get(value.index()) else { return Value::NONE };
    match inst.op {
        Op::Dim(axis) => cx.ranges[usize::from(axis)].1,
        Op::Extent(_) | Op::Stride(_) => read_descriptor(cx, inst),
        Op::Bound => emit_value(cx, function, inst.args[0]),
        _ => {
            let args = inst.args.map(|arg| emit_value(cx, function, arg));
            cx.b.push(Inst { args, ..*inst })
        }
    }
}

impl Counter {
    pub fn classify_trip_count(self, function: &Function) -> TripCount {
        let ([initial, bound], ty) =
            ([self.initial, self.bound].map(|value| function[value]), function[self.phi].ty.elem);
        if initial.op == Op::Const && bound.op == Op::Const {
            return TripCount::Constant(
                ((ty.to_int(bound.imm) - ty.to_int(initial.imm)) / i128::from(self.step)).max(0) as u64,
            );
        }
        classify_value(function, self.initial, MAX_DEPTH).max(classify_value(function, self.bound, MAX_DEPTH))
    }

    /// Estimates a trip count of the kind [`TripCount::Arguments`], outside the code of `function`.
    pub fn emit_estimate(self, cx: &mut Context<'_>, function: &Function) -> Value {
        let [initial, bound] = [self.initial, self.bound].map(|value| emit_value(cx, function, value));
        self.emit_trip_count(&mut cx.b, initial, bound)
    }
}
