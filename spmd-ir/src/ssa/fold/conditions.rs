//! Rules for comparisons and selections.

use crate::ssa::{Builder, Inst, Op, Type, Value};
use crate::types::{Binary, Compare, Scalar};

impl Builder {
    pub(super) fn fold_compare(&mut self, op: Compare, inst: &mut Inst) -> Option<Value> {
        use Compare::*;
        let (ty, operand) = (inst.ty, self.ty(inst.args[0]));
        let (op, mut a, mut b) = canonicalize_compare(op, operand, inst.args[0], inst.args[1]);
        let lane = operand.lane();
        if matches!(op, Eq | Ne) && self.as_constant(a).is_some() {
            (a, b) = (b, a);
        }
        (inst.op, inst.args[0], inst.args[1]) = (Op::Compare(op), a, b);
        let min = if lane.is_signed() { lane.sign_bit() } else { 0 };
        let (min, max) = (Some(min), Some(min ^ lane.all_ones()));
        let known = match (self.as_constant(a), self.as_constant(b)) {
            (Some(x), Some(y)) => op.eval(lane, x, y),
            _ if lane.is_float() => return None,
            _ if a == b => matches!(op, Eq | Le),
            (x, y) if op == Lt && (x == max || y == min) => false,
            (x, y) if op == Le && (x == min || y == max) => true,
            _ if lane == Scalar::Bool => {
                let value = match op {
                    Eq | Ne => self.xor(a, b),
                    Lt => self.and_not(b, a),
                    _ => self.and_not(a, b),
                };
                return Some(if matches!(op, Eq | Le) { self.not(value) } else { value });
            }
            (_, Some(bits))
                if matches!(op, Eq | Ne)
                    && let Some(test) = self.fold_bit_test(op, a, bits) =>
            {
                return Some(test);
            }
            (_, Some(0)) if op == Ne && self[a].op == Op::Cast && self.ty(self[a].args[0]) == ty => {
                return Some(self[a].args[0]);
            }
            _ => return None,
        };
        Some(self.constant(ty, known.into()))
    }

    /// Turns an (in)equality of `a` and the constant `bits` into a test of masked bits against zero.
    fn fold_bit_test(&mut self, op: Compare, a: Value, bits: u64) -> Option<Value> {
        if let Some((x, divisor)) =
            self.match_binary_imm(Binary::Rem, a).filter(|&(_, n)| bits == 0 && n.is_power_of_two())
        {
            let low = self.binary_imm(Binary::And, x, divisor - 1);
            return Some(self.compare_imm(op, low, 0));
        }
        if let Some((shifted, tested)) = self.match_binary_imm(Binary::And, a).filter(|_| bits == 0)
            && let Some((x, count)) = self.match_binary_imm(Binary::Shr, shifted)
            && tested <= self.ty(a).elem.all_ones() >> count
        {
            let masked = self.binary_imm(Binary::And, x, tested << count);
            return Some(self.compare_imm(op, masked, 0));
        }
        // For vectors, this would undo the legalization of `Ne`.
        let is_scalar = self.ty(a).is_scalar();
        self.match_binary_imm(Binary::And, a).filter(|&(_, bit)| is_scalar && bit == bits && bit.is_power_of_two())?;
        Some(self.compare_imm(op.negate(), a, 0))
    }

    /// One comparison for `above & below`, if they bound an integer between two constants.
    pub(super) fn fold_range_check(&mut self, above: Value, below: Value) -> Option<Value> {
        let order = |test: Value| match self[test] {
            Inst { op: Op::Compare(op @ (Compare::Lt | Compare::Le)), args: [a, b, ..], .. } => {
                Some((a, i128::from(op == Compare::Lt), b))
            }
            _ => None,
        };
        let ((low, low_gap, x), (y, high_gap, high)) = (order(above)?, order(below)?);
        let elem = Some(self.ty(x).elem).filter(|elem| x == y && elem.is_int())?;
        let (low, high) =
            (elem.to_int(self.as_constant(low)?) + low_gap, elem.to_int(self.as_constant(high)?) - high_gap);
        let (signed, count) = (elem.signed(), high - low + 1);
        (1..=elem.all_ones().into()).contains(&count).then(|| {
            // The range is shifted to start at the minimum signed integer, since signed `Lt` is legal on every machine.
            let (x, min) = (self.bitcast(signed, x), signed.value_range().0);
            let moved = self.binary_imm(Binary::Add, x, signed.wrap(min - low));
            self.compare_imm(Compare::Lt, moved, signed.wrap(min + count))
        })
    }

    pub(super) fn fold_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.as_constant(condition) {
            return Some(if bits == 1 { a } else { b });
        } else if a == b || self[b].op == Op::Undef {
            return Some(a);
        } else if self[a].op == Op::Undef {
            return Some(b);
        } else if let Some(opposite) = self.match_not(condition) {
            return Some(self.select(opposite, b, a));
        }
        let repeats = |value: Value| self[value].op == Op::Select && self[value].args[0] == condition;
        if repeats(a) {
            return Some(self.select(condition, self[a].args[1], b));
        } else if repeats(b) {
            return Some(self.select(condition, a, self[b].args[2]));
        } else if self.ty(condition) == ty {
            return self.fold_logic(condition, a, b);
        }
        let Inst { op: Op::Compare(compare), args: [x, y, ..], .. } = self[condition] else { return None };
        let op = match (compare, ty.elem.is_float()) {
            (Compare::Lt, true) if (x, y) == (a, b) => Binary::Lesser,
            (Compare::Lt, true) if (x, y) == (b, a) => Binary::Greater,
            (Compare::Lt | Compare::Le, false) if (x, y) == (a, b) => Binary::Min,
            (Compare::Lt | Compare::Le, false) if (x, y) == (b, a) => Binary::Max,
            _ => return None,
        };
        self.push_if_supported(Op::Binary(op), ty, [a, b])
    }

    /// Folds a selection among `bool`s or masks that is one logical operation.
    fn fold_logic(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        Some(match (self.as_constant(a), self.as_constant(b)) {
            (Some(1), _) => self.or(condition, b),
            (_, Some(0)) => self.and(condition, a),
            _ if self.are_opposite(a, b) => self.xor(condition, b),
            _ if a == condition => self.or(condition, b),
            _ if b == condition => self.and(condition, a),
            _ if self.are_opposite(condition, a) => self.and(a, b),
            _ if self.are_opposite(condition, b) => self.or(a, b),
            (Some(_), _) => {
                let opposite = self.not(condition);
                self.and(opposite, b)
            }
            (_, Some(_)) => {
                let opposite = self.not(condition);
                self.or(opposite, a)
            }
            _ => return None,
        })
    }

    /// Whether one of two `bool`s or masks is syntactically the negation of the other.
    fn are_opposite(&self, a: Value, b: Value) -> bool {
        if let (Op::Compare(first), Op::Compare(second), [x, y, ..]) = (self[a].op, self[b].op, self[a].args) {
            return canonicalize_compare(first.negate(), self.ty(x), x, y)
                == (second, self[b].args[0], self[b].args[1]);
        }
        self.match_not(a) == Some(b) || self.match_not(b) == Some(a)
    }
}

/// Writes a negated comparison of integers as a plain one.
pub(super) fn canonicalize_compare(op: Compare, ty: Type, a: Value, b: Value) -> (Compare, Value, Value) {
    match op {
        Compare::NotLt if !ty.lane().is_float() => (Compare::Le, b, a),
        Compare::NotLe if !ty.lane().is_float() => (Compare::Lt, b, a),
        _ => (op, a, b),
    }
}
