//! Operations on each lane.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8X16, I16X8, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};
use spmd_ir::ssa::{Inst, Op, Type};
use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::translate::{Translator, vector_type};

impl Translator<'_> {
    pub(super) fn translate_unary(&mut self, op: Unary, ty: Type, x: Value) -> Value {
        let ins = self.ins();
        match op {
            Unary::Neg if ty.elem.is_float() => ins.fneg(x),
            Unary::Abs if ty.elem.is_float() => ins.fabs(x),
            Unary::Not if ty == Type::BOOL => ins.icmp_imm_u(IntCC::Equal, x, 0),
            Unary::SwapBytes if ty.elem.bytes() == 1 => x,
            Unary::Neg => ins.ineg(x),
            Unary::Abs => ins.iabs(x),
            Unary::Not => ins.bnot(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Trunc => ins.trunc(x),
            Unary::RoundEven => ins.nearest(x),
            Unary::CountOnes => ins.popcnt(x),
            Unary::LeadingZeros => ins.clz(x),
            Unary::TrailingZeros => ins.ctz(x),
            Unary::SwapBytes => ins.bswap(x),
            Unary::ReverseBits => ins.bitrev(x),
        }
    }

    pub(super) fn translate_binary(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Value {
        use Binary::*;
        if ty.elem.is_float() {
            return self.translate_float_binary(op, x, y);
        }
        let (signed, ins) = (ty.elem.is_signed(), self.ins());
        match (op, signed) {
            (Add, _) => ins.iadd(x, y),
            (Sub, _) => ins.isub(x, y),
            (Mul, _) => ins.imul(x, y),
            (And, _) => ins.band(x, y),
            (Or, _) => ins.bor(x, y),
            (Xor, _) => ins.bxor(x, y),
            (AndNot, _) => ins.band_not(x, y),
            (Shl, _) => ins.ishl(x, y),
            (Shr, true) => ins.sshr(x, y),
            (Shr, false) => ins.ushr(x, y),
            (RotateLeft, _) => ins.rotl(x, y),
            (Min, true) => ins.smin(x, y),
            (Min, false) => ins.umin(x, y),
            (Max, true) => ins.smax(x, y),
            (Max, false) => ins.umax(x, y),
            (SaturatingAdd, true) => ins.sadd_sat(x, y),
            (SaturatingAdd, false) => ins.uadd_sat(x, y),
            (SaturatingSub, true) => ins.ssub_sat(x, y),
            (SaturatingSub, false) => ins.usub_sat(x, y),
            (MulHi, true) if ty.is_scalar() => ins.smulhi(x, y),
            (MulHi, false) if ty.is_scalar() => ins.umulhi(x, y),
            (MulHi, _) => self.translate_mul_hi(ty.elem, x, y),
            (MulWide, _) => {
                let [x, y] = [x, y].map(|factor| self.shuffle(4, factor, factor, |k| k % 2 * 2));
                let [x, y] = [x, y].map(|factor| self.bitcast(I32X4, factor));
                self.multiply_widening(signed, false, x, y)
            }
            (Div | Rem, _) => self.translate_division(op, ty.elem, x, y),
            (CopySign | Lesser | Greater, _) => unreachable!("{op:?} is not defined on {ty}"),
        }
    }

    fn translate_float_binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let ins = self.ins();
        let is_first = match op {
            Binary::Add => return ins.fadd(x, y),
            Binary::Sub => return ins.fsub(x, y),
            Binary::Mul => return ins.fmul(x, y),
            Binary::Div => return ins.fdiv(x, y),
            Binary::CopySign => return ins.fcopysign(x, y),
            Binary::Lesser => ins.fcmp(FloatCC::LessThan, x, y),
            Binary::Greater => ins.fcmp(FloatCC::LessThan, y, x),
            _ => unreachable!("{op:?} on floats is legalized"),
        };
        // On x86, Cranelift selects one instruction for either pattern.
        if !self.type_of(x).is_vector() {
            return self.ins().select(is_first, x, y);
        }
        let is_first = self.bitcast(self.type_of(x), is_first);
        self.ins().bitselect(is_first, x, y)
    }

    /// The products of the lower or the upper half of the lanes, in lanes twice as wide.
    fn multiply_widening(&mut self, signed: bool, upper: bool, x: Value, y: Value) -> Value {
        let [x, y] = [x, y].map(|factor| self.extend_half(signed, upper, factor));
        self.ins().imul(x, y)
    }

    fn translate_mul_hi(&mut self, elem: Scalar, x: Value, y: Value) -> Value {
        let [lower, upper] = [false, true].map(|upper| self.multiply_widening(elem.is_signed(), upper, x, y));
        let high = self.shuffle(elem.bytes(), lower, upper, |k| 2 * k + 1);
        self.bitcast(vector_type(elem), high)
    }

    /// Cranelift's division traps where Rust's panics, so those cases divide by one.
    fn translate_division(&mut self, op: Binary, elem: Scalar, x: Value, y: Value) -> Value {
        let mut traps = self.ins().icmp_imm_u(IntCC::Equal, y, 0);
        if elem.is_signed() && op == Binary::Div {
            let is_min = self.ins().icmp_imm_s(IntCC::Equal, x, elem.value_range().0 as i64);
            let negates = self.ins().icmp_imm_s(IntCC::Equal, y, -1);
            let overflows = self.ins().band(is_min, negates);
            traps = self.ins().bor(traps, overflows);
        }
        let one = self.constant(self.type_of(y), 1);
        let y = self.ins().select(traps, one, y);
        match (op, elem.is_signed()) {
            (Binary::Div, true) => self.ins().sdiv(x, y),
            (Binary::Div, false) => self.ins().udiv(x, y),
            (_, true) => self.ins().srem(x, y),
            (_, false) => self.ins().urem(x, y),
        }
    }

    pub(super) fn translate_compare(&mut self, op: Compare, elem: Scalar, x: Value, y: Value) -> Value {
        if !elem.is_float() {
            let code = match op {
                Compare::Eq => IntCC::Equal,
                Compare::Ne => IntCC::NotEqual,
                Compare::Lt => IntCC::SignedLessThan,
                Compare::Le => IntCC::SignedLessThanOrEqual,
                Compare::NotLt | Compare::NotLe => unreachable!("only floats are compared by {op:?}"),
            };
            return self.ins().icmp(if elem.is_signed() { code } else { code.unsigned() }, x, y);
        }
        let code = match op {
            Compare::Eq => FloatCC::Equal,
            Compare::Ne => FloatCC::NotEqual,
            Compare::Lt => FloatCC::LessThan,
            Compare::Le => FloatCC::LessThanOrEqual,
            // NEON has no comparison that is true for NaN.
            Compare::NotLt | Compare::NotLe if self.features.neon => {
                let opposite = self.translate_compare(op.negate(), elem, x, y);
                let is_vector = self.type_of(x).is_vector();
                return if is_vector {
                    self.ins().bnot(opposite)
                } else {
                    self.translate_unary(Unary::Not, Type::BOOL, opposite)
                };
            }
            Compare::NotLt => FloatCC::UnorderedOrGreaterThanOrEqual,
            Compare::NotLe => FloatCC::UnorderedOrGreaterThan,
        };
        self.ins().fcmp(code, x, y)
    }

    pub(super) fn translate_select(&mut self, inst: &Inst) -> Value {
        let operands @ [condition, x, y] = [0, 1, 2].map(|k| self.use_value(inst.args[k]));
        let (ty, mask) = (self.type_of(x), self.type_of(condition));
        if !mask.is_vector() {
            return self.ins().select(condition, x, y);
        }
        let [x_bits, y_bits] = [1, 2].map(|k| {
            let operand = &self.function[inst.args[k]];
            (operand.op == Op::Const && operand.ty.is_vector()).then_some(operand.imm)
        });
        // x86 has no blend of 16-bit lanes.
        let lanes = if mask == I16X8 { I8X16 } else { mask };
        let [condition, x, y] = operands.map(|operand| self.bitcast(lanes, operand));
        let ones = Some(inst.ty.elem.all_ones());
        let selected = match (x_bits, y_bits) {
            (_, Some(0)) if x_bits == ones => condition,
            (_, Some(0)) => self.ins().band(x, condition),
            (Some(0), _) => self.ins().band_not(y, condition),
            _ if x_bits == ones => self.ins().bor(y, condition),
            _ if self.features.sse41 && !self.features.neon => self.ins().blendv(condition, x, y),
            _ => self.ins().bitselect(condition, x, y),
        };
        self.bitcast(ty, selected)
    }
}
