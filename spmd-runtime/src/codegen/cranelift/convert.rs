//! Changes of type and of lane size.

use std::cmp::Ordering;
use std::mem;

use cranelift_codegen::ir::types::{F64X2, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};
use spmd_ir::ssa::{self, Inst, Op};
use spmd_ir::types::{Binary, Scalar};

use super::legality::VECTOR_BYTES;
use super::translate::{Translator, register_type, vector_type};

const HALF_BYTES: u32 = VECTOR_BYTES / 2;

/// What is known about lanes that are narrowed.
#[derive(Clone, Copy, PartialEq)]
enum LaneRange {
    Any,
    /// The upper half of each is zero.
    LowHalf,
    Masks,
}

impl Translator<'_> {
    pub(super) fn translate_cast(&mut self, inst: &Inst) -> Value {
        let (from, x) = (self.function[inst.args[0]].ty, self.use_value(inst.args[0]));
        let (to, ty) = (inst.ty.elem, register_type(inst.ty));
        let is_unchecked = inst.op == Op::CastInRange && from.is_vector() && !self.features.neon;
        let ins = self.ins();
        match (from.elem.is_float(), to.is_float(), from.elem.bytes().cmp(&to.bytes())) {
            _ if from.is_mask() => ins.ineg(x),
            (true, false, _) if is_unchecked => ins.x86_cvtt2dq(ty, x),
            (true, false, _) if to.is_signed() => ins.fcvt_to_sint_sat(ty, x),
            (true, false, _) => ins.fcvt_to_uint_sat(ty, x),
            (false, true, _) if from.elem.is_signed() => ins.fcvt_from_sint(ty, x),
            (false, true, _) => ins.fcvt_from_uint(ty, x),
            (_, _, Ordering::Equal) => x,
            (true, _, Ordering::Less) => ins.fpromote(ty, x),
            (true, _, Ordering::Greater) => ins.fdemote(ty, x),
            (_, _, Ordering::Less) if from.elem.is_signed() => ins.sextend(ty, x),
            (_, _, Ordering::Less) => ins.uextend(ty, x),
            (_, _, Ordering::Greater) => ins.ireduce(ty, x),
        }
    }

    /// The lower or the upper half of the integers `x`, in lanes twice as wide.
    pub(super) fn extend_half(&mut self, signed: bool, upper: bool, x: Value) -> Value {
        match (signed, upper) {
            (true, false) => self.ins().swiden_low(x),
            (true, true) => self.ins().swiden_high(x),
            (false, false) => self.ins().uwiden_low(x),
            (false, true) => self.ins().uwiden_high(x),
        }
    }

    pub(super) fn translate_widen(&mut self, inst: &Inst) -> Value {
        let (from, to, mut x) = (self.function[inst.args[0]].ty.elem, inst.ty.elem, self.use_value(inst.args[0]));
        let mut offset = inst.imm as u32 * u32::from(inst.ty.lanes) * from.bytes();
        if to == Scalar::F64 && from != to {
            let x = self.shift_bytes_down(x, offset);
            if from.is_float() {
                return self.ins().fvpromote_low(x);
            }
            let wide = self.extend_half(from.is_signed(), false, x);
            let ins = self.ins();
            return if from.is_signed() { ins.fcvt_from_sint(F64X2, wide) } else { ins.fcvt_from_uint(F64X2, wide) };
        }
        for size in (from.bytes().ilog2()..to.bytes().ilog2()).map(|log| 1 << log) {
            let half = offset / HALF_BYTES;
            x = if inst.ty.is_mask() {
                self.shuffle(size, x, x, |k| (half * HALF_BYTES / size) + k / 2 + k % 2 * (VECTOR_BYTES / size))
            } else {
                self.extend_half(from.is_signed(), half == 1, x)
            };
            offset = offset % HALF_BYTES * 2;
        }
        let x = self.shift_bytes_down(x, offset);
        self.bitcast(vector_type(to), x)
    }

    /// A vector that starts with the aligned run of bytes at `offset` of `x`.
    fn shift_bytes_down(&mut self, mut x: Value, offset: u32) -> Value {
        let ty = self.type_of(x);
        if offset >= HALF_BYTES {
            x = self.shuffle(HALF_BYTES, x, x, |_| 1);
        }
        if !offset.is_multiple_of(HALF_BYTES) {
            let halves = self.bitcast(I64X2, x);
            x = self.ins().ushr_imm_u(halves, i64::from(offset % HALF_BYTES * 8));
        }
        self.bitcast(ty, x)
    }

    pub(super) fn translate_narrow(&mut self, inst: &Inst) -> Value {
        let (from, to) = (self.function[inst.args[0]].ty, inst.ty.elem);
        let (mut x, mut y) =
            (self.use_value(inst.args[0]), inst.args[1].to_option().map(|second| self.use_value(second)));
        let (mut size, mut filled) = (from.elem.bytes(), from.bytes());
        if from.elem == Scalar::F64 && to != from.elem {
            (x, y) = (self.narrow_doubles(to, x), y.map(|y| self.narrow_doubles(to, y)));
            (size, filled) = (size / 2, filled / 2);
        }
        if let Some(second) = y.take_if(|_| filled < VECTOR_BYTES) {
            x = self.shuffle(filled, x, second, |k| k / 2 + k % 2 * (VECTOR_BYTES / filled));
        }
        let mut fits_low_half = inst.operands().all(|operand| self.has_zero_upper_half(operand));
        while size > to.bytes() {
            if y.is_none() && self.features.ssse3 {
                x = self.shuffle(to.bytes(), x, x, |k| k * size % VECTOR_BYTES / to.bytes());
                break;
            }
            size /= 2;
            let range = if inst.ty.is_mask() {
                LaneRange::Masks
            } else if mem::take(&mut fits_low_half) {
                LaneRange::LowHalf
            } else {
                LaneRange::Any
            };
            x = self.pack(size, range, x, y.take().unwrap_or(x));
        }
        self.bitcast(vector_type(to), x)
    }

    /// Whether `value` has been shifted right so far that the upper half of each lane is zero.
    fn has_zero_upper_half(&self, value: ssa::Value) -> bool {
        let Inst { op, ty, args: [_, count, ..], .. } = self.function[value];
        let is_at_least_half = |count: &Inst| count.op == Op::Const && 2 * count.imm >= ty.elem.bits().into();
        op == Op::Binary(Binary::Shr) && !ty.elem.is_signed() && is_at_least_half(&self.function[count])
    }

    /// The two `f64`s of `x` as the first lanes of the 32-bit type `to`.
    fn narrow_doubles(&mut self, to: Scalar, x: Value) -> Value {
        if to.is_float() {
            return self.ins().fvdemote(x);
        } else if self.features.neon {
            let wide = self.ins().fcvt_to_sint_sat(I64X2, x);
            return self.pack(to.bytes(), LaneRange::Any, wide, wide);
        }
        // Cranelift selects one instruction for this sequence.
        let (wide, zero) = (self.ins().x86_cvtt2dq(I64X2, x), self.constant(I64X2, 0));
        self.ins().snarrow(wide, zero)
    }

    /// The low halves, of `size` bytes, of the lanes of `x` and then of `y`.
    fn pack(&mut self, size: u32, range: LaneRange, x: Value, y: Value) -> Value {
        if self.features.neon || size == 4 {
            return self.shuffle(size, x, y, |k| 2 * k);
        }
        // x86 saturates, so each lane is first brought into range.
        let ty = vector_type(Scalar::int(2 * size, false));
        let is_unsigned = range != LaneRange::Masks && (size == 1 || self.features.sse41);
        let [x, y] = [x, y].map(|operand| {
            let operand = self.bitcast(ty, operand);
            if range == LaneRange::Masks || range == LaneRange::LowHalf && is_unsigned {
                operand
            } else if is_unsigned {
                let low = self.constant(ty, Scalar::int(size, false).all_ones());
                self.ins().band(operand, low)
            } else {
                let shifted = self.ins().ishl_imm_u(operand, 16);
                self.ins().sshr_imm_u(shifted, 16)
            }
        });
        if is_unsigned { self.ins().unarrow(x, y) } else { self.ins().snarrow(x, y) }
    }
}
