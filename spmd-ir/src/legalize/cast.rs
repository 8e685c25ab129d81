//! Rust's `as` between integers and floats.

use super::lanes::{
    as_unsigned, count_lanes, extract_lane, from_lanes, is_negative, narrow, select_or_zero, supports, supports_unary,
    widen,
};
use super::parts::{resize_mask, resize_parts};
use crate::ssa::range::{is_within, lacks_sign_bit};
use crate::ssa::{Builder, Inst, Op, Type, Value, Values};
use crate::types::Scalar::{self, F32, F64, I32, I64, U32, U64};
use crate::types::{Binary, Compare, Unary};

/// 1.5 × 2^52. Adding it to an integer of magnitude at most 2^51 leaves that integer in the low bits of the sum.
const BIAS: f64 = (3u64 << 51) as f64;

/// Rust's `as` from any number type to `to`, or from masks to integers.
///
/// `in_range` asserts that no float is NaN or saturates.
pub fn convert(b: &mut Builder, parts: &[Value], to: Scalar, in_range: bool) -> Values {
    let ty = b.ty(parts[0]);
    let from = ty.elem;
    let map_parts = |b: &mut Builder, op, parts: &[Value]| -> Values {
        parts.iter().map(|&x| b.push(Inst::new(op, Type::vector(to, count_lanes(b, x)), [x]))).collect()
    };
    let convert_via = |b: &mut Builder, intermediate| {
        let parts = convert(b, parts, intermediate, in_range);
        convert(b, &parts, to, in_range)
    };
    if ty.is_mask() {
        let masks = resize_mask(b, parts, to.bytes());
        map_parts(b, Op::Cast, &masks)
    } else if from.is_float() == to.is_float() {
        resize_parts(b, parts, to)
    } else if from.bytes() == to.bytes() {
        map_parts(b, if in_range && from.is_float() { Op::CastInRange } else { Op::Cast }, parts)
    } else if from.bytes() < 4 {
        convert_via(b, I32)
    } else if to.is_float() || in_range {
        if to.bytes() < 4 { convert_via(b, I32) } else { resize_parts(b, parts, to) }
    } else if to.bytes() > from.bytes() {
        convert_via(b, F64)
    } else {
        let clamped: Values = parts.iter().map(|&x| clamp_to_integer_range(b, to, x)).collect();
        convert(b, &clamped, to, true)
    }
}

/// Clamps the floats `x` to the range of the integer type `to`, whose limits they represent exactly. NaN becomes zero.
fn clamp_to_integer_range(b: &mut Builder, to: Scalar, x: Value) -> Value {
    let (min, max) = to.value_range();
    let [min, max] = [min, max].map(|limit| b.float(b.ty(x), limit as f64));
    let x = if to.is_signed() { replace_nan_with_zero(b, x) } else { x };
    let x = b.binary(Binary::Greater, x, min);
    b.binary(Binary::Lesser, x, max)
}

fn replace_nan_with_zero(b: &mut Builder, x: Value) -> Value {
    let is_number = b.compare(Compare::Eq, x, x);
    select_or_zero(b, is_number, x)
}

/// A `CastInRange` of `x`.
pub(super) fn cast_in_range(b: &mut Builder, to: Scalar, x: Value) -> Value {
    b.push(Inst::new(Op::CastInRange, b.ty(x).with_elem(to), [x]))
}

/// Legalizes a `Cast` between integers and floats.
pub(super) fn legalize_cast(b: &mut Builder, to: Scalar, x: Value) -> Value {
    if to.is_float() {
        return if b.ty(x).is_scalar() { convert_scalar_to_float(b, to, x) } else { convert_vector_to_float(b, to, x) };
    } else if to.bytes() < b.ty(x).elem.bytes() {
        let x = clamp_to_integer_range(b, to, x);
        return cast_in_range(b, to, x);
    }
    let (min, max) = to.value_range();
    let [min, too_large] = [min, max + 1].map(|limit| b.float(b.ty(x), limit as f64));
    let number = if to.is_signed() { replace_nan_with_zero(b, x) } else { x };
    let clamped = b.binary(Binary::Greater, number, min);
    let (result, saturates) = (cast_in_range(b, to, clamped), b.compare(Compare::Le, too_large, x));
    let max = b.constant(b.ty(result), max as u64);
    b.select(saturates, max, result)
}

fn convert_scalar_to_float(b: &mut Builder, to: Scalar, x: Value) -> Value {
    let wide = b.cast(I64, x);
    if b.ty(x).elem != U64 || lacks_sign_bit(b, x) {
        return b.cast(to, wide);
    }
    // Halving keeps the lowest bit, so that the number still rounds the same way.
    let (half, odd) = (b.binary_imm(Binary::Shr, x, 1), b.binary_imm(Binary::And, x, 1));
    let half = b.or(half, odd);
    let (is_large, half) = (is_negative(b, x), b.cast(I64, half));
    let small = b.select(is_large, half, wide);
    let small = b.cast(to, small);
    let twice = b.add(small, small);
    b.select(is_large, twice, small)
}

/// Converts the upper and the lower half of each integer exactly, so that only their sum rounds.
fn convert_vector_to_float(b: &mut Builder, to: Scalar, x: Value) -> Value {
    let (ty, from) = (b.ty(x).with_elem(to), b.ty(x).elem);
    let to_f32 = |b: &mut Builder, x| {
        let x = b.bitcast(I32, x);
        b.cast(F32, x)
    };
    if to == F32 && lacks_sign_bit(b, x) {
        return to_f32(b, x);
    } else if to == F32 {
        let (high, low) = (b.binary_imm(Binary::Shr, x, 16), b.binary_imm(Binary::And, x, 0xffff));
        let (high, low, weight) = (to_f32(b, high), to_f32(b, low), b.float(ty, 65536.0));
        let high = b.mul(high, weight);
        return b.add(high, low);
    } else if is_within(b, x, (-1 << 51, 1 << 51)) {
        let biased = b.binary_imm(Binary::Add, x, BIAS.to_bits());
        let biased = b.bitcast(F64, biased);
        return b.binary_imm(Binary::Sub, biased, BIAS.to_bits());
    }
    // Each half becomes the low bits of a float whose ULP is the weight of that half.
    let (low_bias, high_bias) = (power_of_two(52), power_of_two(84) + if from == I64 { power_of_two(63) } else { 0.0 });
    let x = as_unsigned(b, x);
    let halves =
        [(b.binary_imm(Binary::And, x, U32.all_ones()), low_bias), (b.binary_imm(Binary::Shr, x, 32), high_bias)];
    let [low, high] = halves.map(|(half, bias)| {
        let biased = b.binary_imm(Binary::Xor, half, bias.to_bits());
        b.bitcast(F64, biased)
    });
    let high = b.binary_imm(Binary::Sub, high, (high_bias + low_bias).to_bits());
    b.add(high, low)
}

/// 2 to the power `exponent`, which is a normal number.
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Legalizes a `CastInRange`.
pub(super) fn legalize_cast_in_range(b: &mut Builder, to: Scalar, x: Value) -> Value {
    let ty = b.ty(x);
    if ty.is_scalar() && to.bytes() < 8 {
        let wide = cast_in_range(b, I64, x);
        return b.cast(to, wide);
    } else if to == I64 && ty.lanes == 2 && !supports_unary(b, Unary::Trunc, x) {
        return from_lanes(b, ty.with_elem(to), |b, k| {
            let x = extract_lane(b, x, k);
            cast_in_range(b, to, x)
        });
    } else if ty.is_scalar() || to == U32 {
        let half = b.float(ty, to.sign_bit() as f64);
        let is_large = b.compare(Compare::Le, half, x);
        let excess = select_or_zero(b, is_large, half);
        let small = b.sub(x, excess);
        let small = cast_in_range(b, to.signed(), small);
        let (small, top) = (b.bitcast(to, small), b.constant(ty.with_elem(to), to.sign_bit()));
        let top = select_or_zero(b, is_large, top);
        return b.or(small, top);
    }
    // The first bias rounds to a multiple of 2^32, and the second converts the remainder.
    let (truncated, high_bias) = (b.unary(Unary::Trunc, x), (BIAS * power_of_two(32)).to_bits());
    let high = b.binary_imm(Binary::Add, truncated, high_bias);
    let rounded = b.binary_imm(Binary::Sub, high, high_bias);
    let low_part = b.sub(truncated, rounded);
    let (high, low) = (b.bitcast(to, high), convert_small_integer(b, to, low_part));
    let high = b.binary_imm(Binary::Shl, high, 32);
    b.add(high, low)
}

/// Converts the `f64`s `x`, which are integral and of magnitude at most 2^51, to 64-bit integers.
fn convert_small_integer(b: &mut Builder, to: Scalar, x: Value) -> Value {
    let biased = add_bias(b, x);
    let biased = b.bitcast(to, biased);
    b.binary_imm(Binary::Sub, biased, BIAS.to_bits())
}

fn add_bias(b: &mut Builder, x: Value) -> Value {
    b.binary_imm(Binary::Add, x, BIAS.to_bits())
}

/// Legalizes a `Widen` between integers and floats.
pub(super) fn legalize_widen(b: &mut Builder, inst: Inst) -> Value {
    let (ty, x, index) = (inst.ty, inst.args[0], inst.imm as u32);
    if b.ty(x).elem == F32 {
        let wide = widen(b, ty.with_elem(F64), x, index);
        return cast_in_range(b, ty.elem, wide);
    }
    // With its top bit flipped, a `u32` is an `i32` that is 2^31 less.
    let shift = if lacks_sign_bit(b, x) { 0 } else { U32.sign_bit() };
    let flipped = b.binary_imm(Binary::Xor, x, shift);
    let flipped = b.bitcast(I32, flipped);
    let wide = widen(b, ty, flipped, index);
    if shift == 0 { wide } else { b.binary_imm(Binary::Add, wide, (shift as f64).to_bits()) }
}

/// Legalizes a `Narrow` between integers and floats.
pub(super) fn legalize_narrow(b: &mut Builder, inst: Inst) -> Value {
    let (to, [x, y, ..]) = (inst.ty.elem, inst.args);
    let half = b.ty(x).with_elem(to);
    let narrow_converted = |b: &mut Builder, elem, cast: fn(&mut Builder, Scalar, Value) -> Value| {
        let [x, y] = [x, y].map(|operand| operand.to_option().map_or(operand, |operand| cast(b, to, operand)));
        narrow(b, elem, x, y)
    };
    if y != Value::NONE && supports(b, Op::Narrow, half, [x]) {
        narrow_converted(b, to, |b, to, x| narrow(b, to, x, Value::NONE))
    } else if to.is_int() {
        narrow_converted(b, to, |b, _, x| {
            let truncated = b.unary(Unary::Trunc, x);
            let biased = add_bias(b, truncated);
            b.bitcast(U64, biased)
        })
    } else if inst.operands().all(|operand| is_within(b, operand, I32.value_range())) {
        let small = narrow(b, I32, x, y);
        b.cast(F32, small)
    } else {
        narrow_converted(b, F32, |b, _, x| {
            let x = round_to_odd(b, x);
            b.cast(F64, x)
        })
    }
}

/// 64-bit integers that an `f64` represents exactly, and that round to the same `f32`s as `x`.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    const DROPPED: u64 = (1 << 11) - 1;
    if is_within(b, x, (-1 << 53, 1 << 53)) {
        return x;
    }
    let dropped = b.binary_imm(Binary::And, x, DROPPED);
    let sticky = b.binary_imm(Binary::Add, dropped, DROPPED);
    let with_sticky_bit = b.or(x, sticky);
    let rounded = b.binary_imm(Binary::And, with_sticky_bit, !DROPPED);
    let offset = b.binary_imm(Binary::Add, x, if b.ty(x).elem == I64 { 1 << 52 } else { 0 });
    let excess = b.binary_imm(Binary::And, offset, u64::MAX << 53);
    let is_exact = b.compare_imm(Compare::Eq, excess, 0);
    b.select(is_exact, x, rounded)
}
