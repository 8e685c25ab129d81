//! Simplifies an instruction as it is built.
//!
//! Every rule has three invariants:
//! - The result has the same bits for all operands, except for the sign and payload of a NaN.
//! - It creates no more instructions than it removes.
//! - It creates a different op only if the machine supports that op, so that it never undoes legalization.
//!
//! In canonical form a constant operand is second, an integer constant is added and never subtracted, and a uniform
//! shift count is a scalar.

mod arithmetic;
mod casts;
mod conditions;

use super::{Builder, Inst, Op, Type, Value};
use crate::types::op::{self, Binary, Unary};

impl Builder {
    /// Returns a value that equals `inst`, or else canonicalizes `inst` in place.
    #[inline(always)]
    pub(super) fn fold(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, c, _] = inst.args;
        let ty = inst.ty;
        match inst.op {
            Op::Unary(op) => self.fold_unary(op, ty, a),
            Op::Binary(op) => self.fold_binary(op, inst),
            Op::Compare(op) => self.fold_compare(op, inst),
            Op::Select => self.fold_select(ty, a, b, c),
            Op::MulAdd => {
                let bits = op::mul_add(ty.elem, self.as_constant(a)?, self.as_constant(b)?, self.as_constant(c)?);
                Some(self.constant(ty, bits))
            }
            Op::Cast | Op::CastInRange => self.fold_cast(ty, a),
            Op::Bitcast => self.fold_bitcast(ty, a),
            Op::Widen | Op::Narrow if self.ty(a) == ty => Some(a),
            Op::Widen | Op::Narrow if b == Value::NONE || a == b => {
                let bits = self.as_constant(a)?;
                Some(self.constant(ty, if ty.is_mask() { bits } else { op::cast(self.ty(a).elem, ty.elem, bits) }))
            }
            Op::Splat if self[a].op == Op::Undef => Some(self.undef(ty)),
            Op::Extract if self[a].op == Op::Splat => Some(self[a].args[0]),
            Op::Extract if self[a].op == Op::Data => {
                let offset = self[a].imm + inst.imm * u64::from(ty.bytes());
                Some(self.constant(ty, ty.elem.read(&self.data[offset as usize..])?))
            }
            Op::Splat | Op::Extract | Op::Any => self.as_constant(a).map(|bits| self.constant(ty, bits)),
            Op::Shuffle => {
                let lane_indices = &self.data[inst.imm as usize..][..ty.lanes.into()];
                let is_identity = lane_indices[0].is_multiple_of(ty.lanes)
                    && lane_indices.windows(2).all(|pair| pair[0] + 1 == pair[1]);
                is_identity.then_some(if lane_indices[0] == 0 { a } else { b })
            }
            Op::Bound => (self.as_constant(a)? < self.as_constant(b)?).then_some(a),
            Op::Check => (self.as_constant(a)? == 1).then_some(a),
            op if op.scale().is_some() => {
                self.fold_access(inst);
                None
            }
            _ => None,
        }
    }

    /// Adds a different instruction, if the machine supports it.
    fn push_if_supported<const N: usize>(&mut self, op: Op, ty: Type, operands: [Value; N]) -> Option<Value> {
        let inst = Inst::new(op, ty, operands);
        self.supports(&inst).then(|| self.push(inst))
    }

    /// The operand of `value`, if it is a `Not`.
    fn match_not(&self, value: Value) -> Option<Value> {
        (self[value].op == Op::Unary(Unary::Not)).then(|| self[value].args[0])
    }

    /// The first operand of `value` and the bits of its second, if it is `op` with a constant.
    #[inline]
    pub fn match_binary_imm(&self, op: Binary, value: Value) -> Option<(Value, u64)> {
        let inst = self.get(value).filter(|inst| inst.op == Op::Binary(op))?;
        Some((inst.args[0], self.as_constant(inst.args[1])?))
    }

    /// Drops a mask that is always true, and moves a small constant part of the index into the offset.
    #[inline]
    fn fold_access(&mut self, inst: &mut Inst) {
        /// Leaves headroom in an `i32` for the offsets that later passes add.
        const MAX_OFFSET: u64 = 1 << 28;
        if self.as_constant(inst.args[2]) == Some(1) {
            inst.args[2] = Value::NONE;
        }
        let address = inst.address();
        let Some(index) = address.index.to_option().filter(|&index| self.ty(index).is_scalar()) else { return };
        let constant_index = self.as_constant(index).map(|bits| (Value::NONE, bits));
        if let Some((rest, constant)) = constant_index.or_else(|| self.match_binary_imm(Binary::Add, index)) {
            let offset = inst.imm.wrapping_add(constant.wrapping_mul(address.scale.into()));
            if (offset as i64).unsigned_abs() < MAX_OFFSET {
                (inst.args[1], inst.imm) = (rest, offset);
            }
        }
    }
}
