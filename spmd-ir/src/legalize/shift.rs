//! Shifts and rotations.

use super::cast::cast_in_range;
use super::lanes::{
    as_unsigned, is_negative, mask_to_ones, promote_binary, reinterpret_lanes, splat_if_vector, supports_binary,
};
use crate::ssa::range::lacks_sign_bit;
use crate::ssa::{Builder, Value};
use crate::types::Binary::{self, *};
use crate::types::Scalar::{F32, I32, U8, U16, U32};
use crate::types::Unary;

/// Legalizes a shift or a rotation.
pub(super) fn legalize_shift(b: &mut Builder, op: Binary, x: Value, count: Value) -> Value {
    let ty = b.ty(x);
    let is_varying = b.ty(count).is_vector();
    if op == RotateLeft {
        return legalize_rotate(b, x, count);
    } else if op == Shl && b.as_constant(count) == Some(1) {
        return b.add(x, x);
    }
    let count = b.binary_imm(And, count, (ty.elem.bits() - 1).into());
    if ty.is_scalar() || is_varying && ty.elem.bytes() < 4 && has_wider_shift(b, x) {
        promote_binary(b, op, x, count)
    } else if op == Shr && ty.elem.is_signed() {
        shift_right_arithmetic(b, x, count)
    } else if !is_varying {
        shift_bytes(b, op, x, count)
    } else if ty.lanes == 2 {
        let [first, second] = [0, 1].map(|k| {
            let count = b.extract(count, k);
            b.binary(op, x, count)
        });
        b.shuffle(first, second, |k| 3 * k)
    } else if op == Shl && ty.elem.bytes() == 4 {
        shift_by_multiplication(b, x, count)
    } else {
        shift_by_count_bits(b, op, x, count)
    }
}

/// Whether the machine has variable shifts in lanes twice as wide as those of `x`.
fn has_wider_shift(b: &mut Builder, x: Value) -> bool {
    let pairs = reinterpret_lanes(b, if b.ty(x).elem.bytes() == 1 { U16 } else { U32 }, x);
    supports_binary(b, Shl, pairs, pairs)
}

fn legalize_rotate(b: &mut Builder, x: Value, count: Value) -> Value {
    let ty = b.ty(x);
    if let Some(bits) = b.as_constant(count).filter(|bits| ty.is_vector() && bits.is_multiple_of(8)) {
        let (bytes, size) = (b.bitcast(U8, x), ty.elem.bytes());
        let rotated = b.shuffle(bytes, Value::NONE, |k| k / size * size + (k + size - bits as u32 / 8) % size);
        return b.bitcast(ty.elem, rotated);
    }
    let (x, count) = (as_unsigned(b, x), as_unsigned(b, count));
    let complement = b.unary(Unary::Neg, count);
    let (high, low) = (b.binary(Shl, x, count), b.binary(Shr, x, complement));
    let rotated = b.or(high, low);
    b.bitcast(ty.elem, rotated)
}

/// Shifts logically, and then sign-extends from the shifted sign bit.
fn shift_right_arithmetic(b: &mut Builder, x: Value, count: Value) -> Value {
    let ty = b.ty(x);
    if b.as_constant(count) == Some((ty.elem.bits() - 1).into()) {
        let is_negative = is_negative(b, x);
        return mask_to_ones(b, ty, is_negative);
    }
    let (bits, count) = (as_unsigned(b, x), as_unsigned(b, count));
    let mut shifted = b.binary(Shr, bits, count);
    if !lacks_sign_bit(b, x) {
        let sign = shift_constant(b, Shr, bits, ty.elem.sign_bit(), count);
        let flipped = b.xor(shifted, sign);
        shifted = b.sub(flipped, sign);
    }
    b.bitcast(ty.elem, shifted)
}

/// `bits` shifted by `count`, with the type of `model`.
fn shift_constant(b: &mut Builder, op: Binary, model: Value, bits: u64, count: Value) -> Value {
    let constant = b.constant(b.ty(count), bits);
    let shifted = b.binary(op, constant, count);
    if b.ty(count).is_scalar() { splat_if_vector(b, b.ty(model), shifted) } else { shifted }
}

/// Shifts pairs of bytes by a scalar, and clears the bits that crossed between them.
fn shift_bytes(b: &mut Builder, op: Binary, x: Value, count: Value) -> Value {
    let (pairs, wide_count) = (reinterpret_lanes(b, U16, x), b.cast(U16, count));
    let shifted = b.binary(op, pairs, wide_count);
    let (shifted, kept_bits) = (b.reinterpret(b.ty(x), shifted), shift_constant(b, op, x, 0xff, count));
    b.and(shifted, kept_bits)
}

/// Shifts 32-bit lanes left by a product. Each count becomes the exponent of a float, which is negative so that 2^31 fits.
fn shift_by_multiplication(b: &mut Builder, x: Value, count: Value) -> Value {
    let exponent = b.binary_imm(Shl, count, (f32::MANTISSA_DIGITS - 1).into());
    let power = b.binary_imm(Add, exponent, F32.round(-1.0));
    let power = b.bitcast(F32, power);
    let power = cast_in_range(b, I32, power);
    let (power, negated) = (b.bitcast(b.ty(x).elem, power), b.unary(Unary::Neg, x));
    b.mul(negated, power)
}

/// Shifts by each power of two in the lanes whose count has that bit.
fn shift_by_count_bits(b: &mut Builder, op: Binary, mut x: Value, count: Value) -> Value {
    let bits = b.ty(x).elem.bits();
    let mut count_bits = b.binary_imm(Shl, count, (bits - bits.ilog2()).into());
    for step in (0..bits.ilog2()).rev() {
        let (has_bit, shifted) = (is_negative(b, count_bits), b.binary_imm(op, x, 1 << step));
        (x, count_bits) = (b.select(has_bit, shifted, x), b.add(count_bits, count_bits));
    }
    x
}
