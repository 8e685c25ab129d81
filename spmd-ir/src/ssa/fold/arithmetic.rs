//! Rules for operations on numbers.

use super::conditions::canonicalize_compare;
use crate::ssa::range::is_within;
use crate::ssa::{Builder, Inst, Op, Type, Value};
use crate::types::{Binary, Scalar, Unary};

impl Builder {
    pub(super) fn fold_unary(&mut self, op: Unary, ty: Type, a: Value) -> Option<Value> {
        let operand = self[a];
        let [x, y, ..] = operand.args;
        match (op, operand.op) {
            (_, Op::Const) => Some(self.constant(ty, op.eval(ty.lane(), operand.imm))),
            (Unary::Not | Unary::Neg, Op::Unary(inner)) if inner == op => Some(x),
            (Unary::Abs, Op::Unary(Unary::Abs | Unary::Neg)) => Some(self.unary(op, x)),
            (Unary::Not, Op::Compare(inner)) => {
                let (compare, x, y) = canonicalize_compare(inner.negate(), self.ty(x), x, y);
                self.push_if_supported(Op::Compare(compare), ty, [x, y])
            }
            _ => None,
        }
    }

    pub(super) fn fold_binary(&mut self, op: Binary, inst: &mut Inst) -> Option<Value> {
        use Binary::*;
        let (ty, lane) = (inst.ty, inst.ty.lane());
        let [mut a, mut b, ..] = inst.args;
        if let Some(x) = self.as_constant(a) {
            if let Some(y) = self.as_constant(b) {
                return Some(self.constant(ty, op.eval(lane, x, y)));
            } else if op.is_commutative() {
                (a, b) = (b, a);
            } else if x == 0 && (op.is_shift() || op == AndNot) {
                return Some(a);
            }
        }
        if op.is_shift() && self[b].op == Op::Splat {
            b = self[b].args[0];
        }
        (inst.args[0], inst.args[1]) = (a, b);
        if op == Mul && matches!(lane, Scalar::I64 | Scalar::U64) && ty.is_vector() {
            let is_shift = self.as_constant(b).is_some_and(|bits| bits == 0 || bits.is_power_of_two());
            if !is_shift && let Some(product) = self.fold_narrow_product(a, b) {
                return Some(product);
            }
        }
        if let Some(bits) = self.as_constant(b) {
            if op.is_shift() {
                inst.args[1] = self.constant(lane, bits & u64::from(lane.bits() - 1));
            }
            return if lane.is_float() { self.fold_float_imm(op, a, bits) } else { self.fold_int_imm(op, a, b, bits) };
        }
        match op {
            And | Or | Min | Max if a == b => Some(a),
            Sub | Xor | AndNot if a == b && !lane.is_float() => Some(self.constant(ty, 0)),
            And if ty.is_mask()
                && let Some(in_range) = self.fold_range_check(a, b).or_else(|| self.fold_range_check(b, a)) =>
            {
                Some(in_range)
            }
            And => match (self.match_not(a), self.match_not(b)) {
                (_, Some(b)) => self.push_if_supported(Op::Binary(AndNot), ty, [a, b]),
                (Some(a), _) => self.push_if_supported(Op::Binary(AndNot), ty, [b, a]),
                _ => None,
            },
            AndNot => self.push_if_supported(Op::Binary(And), ty, [a, self.match_not(b)?]),
            Sub if lane.is_int() && self[a].op == Op::Binary(Add) => match self[a].args {
                [x, y, ..] | [y, x, ..] if x == b => Some(y),
                _ => None,
            },
            Sub if lane.is_int() && self[a].op == Op::Binary(Mul) && self[b].op == Op::Binary(Mul) => {
                // The length of a row: `(i + 1) * n - i * n`.
                let orders = |product: Value| [0, 1].map(|k| (self[product].args[k], self[product].args[1 - k]));
                let (width, rows) = orders(a).into_iter().find_map(|(next, width)| {
                    let (row, rows) = self.match_binary_imm(Add, next)?;
                    orders(b).contains(&(row, width)).then_some((width, rows))
                })?;
                (rows == 1).then_some(width)
            }
            _ => None,
        }
    }

    /// The 64-bit product of the vectors `a` and `b` as one `MulWide`, if both are known to fit in 32 bits.
    fn fold_narrow_product(&mut self, a: Value, b: Value) -> Option<Value> {
        let fits = |half: &Scalar| [b, a].iter().all(|&factor| is_within(self, factor, half.value_range()));
        let half = [Scalar::U32, Scalar::I32].into_iter().find(fits)?;
        let (elem, [a, b]) = (self.ty(a).elem, [a, b].map(|x| self.bitcast(Scalar::int(8, half.is_signed()), x)));
        let product = self.binary(Binary::MulWide, a, b);
        Some(self.bitcast(elem, product))
    }

    /// Folds `op` of the float `a` and a constant.
    fn fold_float_imm(&mut self, op: Binary, a: Value, bits: u64) -> Option<Value> {
        let ty = self.ty(a);
        let value = ty.elem.to_float(bits);
        match op {
            Binary::Mul | Binary::Div if value == 1.0 => Some(a),
            Binary::Add if bits == ty.elem.sign_bit() => Some(a),
            Binary::Sub if bits == 0 => Some(a),
            // The reciprocal of a power of two is exact.
            Binary::Div if value.to_bits() << 12 == 0 && (1e-30..1e30).contains(&value.abs()) => {
                let reciprocal = self.float(ty, 1.0 / value);
                Some(self.mul(a, reciprocal))
            }
            _ => None,
        }
    }

    /// Folds `op` of the integer, `bool` or mask `a` and the constant `b`, which holds `bits`.
    fn fold_int_imm(&mut self, op: Binary, a: Value, b: Value, bits: u64) -> Option<Value> {
        use Binary::*;
        let (ty, lane) = (self.ty(a), self.ty(a).lane());
        let (ones, unsigned) = (lane.all_ones(), !lane.is_signed());
        match op {
            Add | Sub | Or | Xor | AndNot | SaturatingAdd | SaturatingSub if bits == 0 => Some(a),
            Shl | Shr | RotateLeft if bits & u64::from(lane.bits() - 1) == 0 => Some(a),
            Mul | And | MulHi if bits == 0 => Some(b),
            Mul | Div if bits == 1 => Some(a),
            And if bits == ones => Some(a),
            Or if bits == ones => Some(b),
            Max if bits == 0 && unsigned => Some(a),
            Xor if bits == ones => self.push_if_supported(Op::Unary(Unary::Not), ty, [a]),
            AndNot => Some(self.binary_imm(And, a, !bits)),
            Sub => Some(self.binary_imm(Add, a, bits.wrapping_neg())),
            Rem if bits.is_power_of_two() && unsigned => Some(self.binary_imm(And, a, bits - 1)),
            Div if bits.is_power_of_two() && unsigned => Some(self.binary_imm(Shr, a, bits.trailing_zeros().into())),
            Add | Mul | And | Or | Xor if let Some((x, first)) = self.match_binary_imm(op, a) => {
                Some(self.binary_imm(op, x, op.eval(lane, first, bits)))
            }
            Mul if bits.is_power_of_two() => {
                let count = self.constant(lane, bits.trailing_zeros().into());
                self.push_if_supported(Op::Binary(Shl), ty, [a, count])
            }
            _ => None,
        }
    }
}
