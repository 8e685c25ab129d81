//! Recognizes induction variables, and indices that differ by a small constant, as `t[k]` and `t[k + 1]` do.

use crate::ssa::{Function, Inst, Op, Value};
use crate::target::SMALL_LIMIT;
use crate::types::Binary;

/// The index `row + bound`, where `bound` is `root + constant`, checked against `len`. `row` may be absent.
#[derive(Clone, Copy)]
pub(crate) struct CheckedIndex {
    row: Value,
    pub bound: Value,
    pub root: Value,
    pub constant: i32,
    pub len: Value,
}

impl CheckedIndex {
    /// How much greater `other` is, if it differs only in its constant.
    pub fn distance_to(self, other: Self) -> Option<i32> {
        ((self.row, self.root, self.len) == (other.row, other.root, other.len)).then(|| other.constant - self.constant)
    }
}

impl Function {
    /// Returns the constant that each iteration of the loop at `header` adds to `value`, if that is an induction
    /// variable.
    pub(crate) fn get_induction_step(&self, header: Value, value: Value) -> Option<u64> {
        let (count, phi_index) = (self.phis(header).len(), value.index().checked_sub(header.index() + 1)?);
        let Inst { op, args: [from, step, ..], .. } =
            self[self.passed_values(self[header].target(), count).nth(phi_index)?];
        (op == Op::Binary(Binary::Add) && from == value && self[step].op == Op::Const).then(|| self[step].imm)
    }

    /// The `Bound` and the small constant whose product is `index`, if it is one.
    pub(crate) fn match_scaled_index(&self, index: Value) -> Option<(Value, u64)> {
        let Inst { op, args: [checked, factor, ..], .. } = self[index];
        let factor = self.insts.get(factor.index()).filter(|factor| factor.op == Op::Const);
        let (checked, factor) = match (op, factor) {
            (Op::Binary(Binary::Mul), Some(factor)) => (checked, factor.imm),
            (Op::Binary(Binary::Shl), Some(count)) => (checked, 1 << count.imm),
            _ => (index, 1),
        };
        (self[checked].op == Op::Bound && factor <= SMALL_LIMIT).then_some((checked, factor))
    }

    /// Decomposes `index`, if it is a `Bound` whose length is far from wrapping, or a sum whose last term is one.
    pub(crate) fn match_checked_index(&self, index: Value) -> Option<CheckedIndex> {
        let (row, bound) = match *self.insts.get(index.index())? {
            Inst { op: Op::Binary(Binary::Add), args: [row, bound, ..], .. } => (row, bound),
            _ => (Value::NONE, index),
        };
        let Inst { op: Op::Bound, args: [sum, len, ..], .. } = self[bound] else { return None };
        let Inst { op, args: [root, constant, ..], .. } = self[sum];
        let constant = (op == Op::Binary(Binary::Add)).then(|| self[constant]).filter(|c| c.op == Op::Const);
        let constant = constant.and_then(|constant| i16::try_from(constant.imm as i64).ok());
        let (root, constant) = constant.map_or((sum, 0), |constant| (root, constant.into()));
        let short = self[len].op == Op::Const && self[len].imm <= SMALL_LIMIT;
        (short || matches!(self[len].op, Op::Extent(_))).then_some(CheckedIndex { row, bound, root, constant, len })
    }
}
