//! Recognizes the induction variable that bounds a loop.

use crate::ssa::{Builder, Function, Op, Value};
use crate::types::{Binary, Compare, Scalar, Unary};

/// An induction variable that moves towards a loop-invariant bound. While it is strictly before that bound, `exit` is
/// not taken.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub exit: Value,
    pub phi: Value,
    /// The value of `phi` in the first iteration.
    pub initial: Value,
    pub bound: Value,
    /// Never 0.
    pub step: i64,
    /// For an inclusive range, the loop-carried `bool` that `exit` tests, which must be true too. Otherwise absent.
    pub flag: Value,
}

/// Returns the value that the loop at `header` passes to its `phi` for the next iteration.
pub fn get_next_value(function: &Function, header: Value, phi: Value) -> Value {
    get_passed_value(function, header, function[header].target(), phi)
}

fn get_passed_value(function: &Function, header: Value, marker: Value, phi: Value) -> Value {
    let mut passed = function.passed_values(marker, function.phis(header).len());
    passed.nth(phi.index() - header.index() - 1).expect("`phi` follows `header`")
}

/// Whether `value` is a `Phi` of the loop at `header`.
pub fn is_carried(function: &Function, header: Value, value: Value) -> bool {
    value > header && value.index() <= header.index() + function.phis(header).len()
}

/// Returns `Add` or `Sub` and the loop-invariant step, if `phi` is an induction variable of the loop at `header`.
pub fn match_induction(function: &Function, header: Value, phi: Value) -> Option<(Binary, Value)> {
    let next = function[get_next_value(function, header, phi)];
    let (op, step) = match (next.op, next.args) {
        (Op::Binary(op @ (Binary::Add | Binary::Sub)), [a, step, ..]) if a == phi => (op, step),
        (Op::Binary(Binary::Add), [step, b, ..]) if b == phi => (Binary::Add, step),
        _ => return None,
    };
    (next.ty.elem.is_int() && step < header).then_some((op, step))
}

impl Counter {
    /// Returns the counter of the loop at `header`, if it has one.
    pub fn find(function: &Function, header: Value) -> Option<Self> {
        let mut exits = function.iter_top_level(function.region_body(header)).filter(|(_, inst)| inst.op == Op::Exit);
        exits.find_map(|(exit, inst)| Self::match_exit(function, header, exit, inst.args[0]))
    }

    fn match_exit(function: &Function, header: Value, exit: Value, condition: Value) -> Option<Self> {
        let (mut test, mut flag) = (function[condition], Value::NONE);
        if test.op == Op::Unary(Unary::Not) && is_carried(function, header, test.args[0]) {
            flag = test.args[0];
            test = function[get_next_value(function, header, flag)];
        }
        let is_equality = match (test.op, flag.to_option()) {
            (Op::Compare(Compare::Eq), None) | (Op::Compare(Compare::Ne), Some(_)) => true,
            (Op::Compare(Compare::Lt | Compare::Le), None) => false,
            _ => return None,
        };
        let [a, b, ..] = test.args;
        let (phi, bound, is_ascending) = if a < header { (b, a, true) } else { (a, b, false) };
        (bound < header && is_carried(function, header, phi)).then_some(())?;
        let step = function[phi].ty.elem.signed().to_int(function.get_induction_step(header, phi)?) as i64;
        let initial = get_passed_value(function, header, header, phi);
        (function[phi].ty.elem.is_int() && step != 0 && (is_equality || is_ascending == (step > 0))).then_some(Self {
            exit,
            phi,
            initial,
            bound,
            step,
            flag,
        })
    }

    /// Whether the counter is a `u64` that increments by one, and so can be the index of a vector loop.
    pub fn is_index(self, function: &Function) -> bool {
        self.step == 1 && function[self.phi].ty.elem == Scalar::U64
    }

    /// Returns, as a `u64`, a number of iterations from `current` on in which the counter is strictly before `bound`.
    pub fn emit_trip_count(self, b: &mut Builder, current: Value, bound: Value) -> Value {
        let (low, high) = if self.step > 0 { (current, bound) } else { (bound, current) };
        let high = b.max(high, low);
        let distance = b.sub(high, low);
        let distance = b.cast(b.ty(distance).elem.unsigned(), distance);
        let distance = b.cast(Scalar::U64, distance);
        b.binary_imm(Binary::Div, distance, self.step.unsigned_abs())
    }
}
