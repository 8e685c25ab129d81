//! Rules for changes of type.

use crate::ssa::{Builder, Inst, Op, Type, Value};
use crate::types::Scalar;
use crate::types::op::{self, Binary};

impl Builder {
    pub(super) fn fold_cast(&mut self, ty: Type, a: Value) -> Option<Value> {
        let operand = self[a];
        let (from, to) = (operand.ty.lane(), ty.elem);
        if operand.ty == ty {
            return Some(a);
        } else if operand.op == Op::Const {
            return Some(self.constant(ty, op::cast(from, to, operand.imm)));
        } else if from.is_int() && to.is_int() && from.bytes() == to.bytes() && ty.is_vector() {
            return Some(self.bitcast(to, a));
        } else if let Some((product, 16)) = self.match_binary_imm(Binary::Shr, a) {
            return self.fold_high_product(ty, product);
        } else if operand.op != Op::Cast || !from.is_int() {
            return None;
        }
        // The inner of two casts from an integer is redundant if it preserves the value, or the bits that the outer
        // keeps.
        let source = operand.args[0];
        let first = self.ty(source).lane();
        let keeps_value =
            from.value_range().0 <= first.value_range().0 && first.value_range().1 <= from.value_range().1;
        let is_redundant = first.is_int() && (keeps_value || to.is_int() && to.bytes() <= from.bytes());
        if is_redundant { self.push_if_supported(Op::Cast, ty, [source]) } else { None }
    }

    /// Bits 16 to 31 of `product`, if its factors were extended from the 16-bit integer type `ty`.
    fn fold_high_product(&mut self, ty: Type, product: Value) -> Option<Value> {
        let Inst { op: Op::Binary(Binary::Mul), ty: wide, args: [x, y, ..], .. } = self[product] else { return None };
        let [x, y] = [x, y].map(|factor| self[factor]);
        let is_extended = |factor: Inst| factor.op == Op::Cast && self.ty(factor.args[0]) == ty;
        let applies = ty.elem.bytes() == 2 && wide.elem.bytes() > 2 && is_extended(x) && is_extended(y);
        if applies { self.push_if_supported(Op::Binary(Binary::MulHi), ty, [x.args[0], y.args[0]]) } else { None }
    }

    pub(super) fn fold_bitcast(&mut self, ty: Type, a: Value) -> Option<Value> {
        let operand = self[a];
        match operand.op {
            _ if operand.ty == ty => Some(a),
            Op::Const => {
                let repeat = |bits: u64, lane: Scalar| (bits & lane.all_ones()) * (u64::MAX / lane.all_ones());
                let word = repeat(operand.imm, operand.ty.elem);
                (repeat(word, ty.elem) == word).then(|| self.constant(ty, word))
            }
            Op::Bitcast => Some(self.reinterpret(ty, operand.args[0])),
            _ if ty.is_scalar() && ty.elem.is_int() && operand.ty.elem.is_int() => Some(self.cast(ty.elem, a)),
            _ => None,
        }
    }
}
