//! `MulAdd` with one rounding, for machines that cannot fuse.
//!
//! The exact result is kept as a sum of floats. Its small terms are rounded to odd, after which a second rounding
//! goes the way that a single one would: Boldo and Melquiond, "Emulation of a FMA and correctly-rounded sums".

use super::cast::{convert, power_of_two};
use super::float::bitwise_imm;
use super::lanes::{as_signed, as_unsigned, select_or_zero};
use crate::ssa::{Builder, Value, Values};
use crate::types::Binary::*;
use crate::types::Scalar::{F32, F64};
use crate::types::{Compare, Unary};

/// Legalizes `x * y + z`.
pub(super) fn legalize_mul_add(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    if b.ty(x).elem == F64 {
        return mul_add_f64(b, x, y, z);
    } else if b.ty(x).is_scalar() {
        let operands = [x, y, z].map(|operand| b.cast(F64, operand));
        let result = mul_add_f32(b, operands);
        return b.cast(F32, result);
    }
    let wide = [x, y, z].map(|operand| convert(b, &[operand], F64, false));
    let results: Values = (0..wide[0].len()).map(|k| mul_add_f32(b, wide.each_ref().map(|parts| parts[k]))).collect();
    convert(b, &results, F32, false)[0]
}

/// For `f32`s that were extended to `f64`, so that their product is exact.
fn mul_add_f32(b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let product = b.mul(x, y);
    add_round_to_odd(b, product, z)
}

/// The rounded sum of `x` and `y`, and its error.
fn two_sum(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let sum = b.add(x, y);
    let from_y = b.sub(sum, x);
    let from_x = b.sub(sum, from_y);
    let (x_error, y_error) = (b.sub(x, from_x), b.sub(y, from_y));
    (sum, b.add(x_error, y_error))
}

/// `x + y`, rounded towards zero, and with its last bit set if that was inexact.
fn add_round_to_odd(b: &mut Builder, x: Value, y: Value) -> Value {
    let (sum, error) = two_sum(b, x, y);
    let (magnitude, zero) = (b.unary(Unary::Abs, error), b.float(b.ty(x), 0.0));
    let (is_inexact, bits, error) =
        (b.compare(Compare::Lt, zero, magnitude), as_unsigned(b, sum), as_unsigned(b, error));
    let signs = b.xor(bits, error);
    let overshot = b.binary_imm(Shr, signs, 63);
    let truncated = b.sub(bits, overshot);
    let odd = b.binary_imm(Or, truncated, 1);
    let odd = b.bitcast(F64, odd);
    b.select(is_inexact, odd, sum)
}

/// The rounded product of `x` and `y`, and its error, from halves whose products are exact.
fn two_product(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let product = b.mul(x, y);
    let [xs, ys] = [x, y].map(|factor| {
        let scaled = b.binary_imm(Mul, factor, (power_of_two(27) + 1.0).to_bits());
        let excess = b.sub(scaled, factor);
        let high = b.sub(scaled, excess);
        [high, b.sub(factor, high)]
    });
    let error = (0..4).fold(b.unary(Unary::Neg, product), |error, k| {
        let term = b.mul(xs[k / 2], ys[k % 2]);
        b.add(error, term)
    });
    (product, error)
}

/// Splits the finite, nonzero `x` into a significand of magnitude 1 to 2 and an exponent, both as floats.
fn decompose(b: &mut Builder, x: Value) -> (Value, Value) {
    let ty = b.ty(x);
    let (magnitude, min_normal) = (b.unary(Unary::Abs, x), b.float(ty, f64::MIN_POSITIVE));
    let (is_subnormal, scaled) = (b.compare(Compare::Lt, magnitude, min_normal), scale_by_power_of_two(b, x, 64));
    let (normal, exponent_bias) = (b.select(is_subnormal, scaled, x), b.float(ty, 64.0));
    let (significand, exponent_bias) =
        (bitwise_imm(b, And, normal, !f64::INFINITY.to_bits()), select_or_zero(b, is_subnormal, exponent_bias));
    let magnitude = b.unary(Unary::Abs, normal);
    let field = bitwise_imm(b, Shr, magnitude, 52);
    let field = bitwise_imm(b, Or, field, power_of_two(52).to_bits());
    let exponent = b.binary_imm(Sub, field, (power_of_two(52) + 1023.0).to_bits());
    (bitwise_imm(b, Or, significand, 1f64.to_bits()), b.sub(exponent, exponent_bias))
}

fn scale_by_power_of_two(b: &mut Builder, x: Value, exponent: i32) -> Value {
    b.binary_imm(Mul, x, power_of_two(exponent).to_bits())
}

/// Clamps the integral floats `exponent` to `-limit..=limit`, and returns that and 2 to that power.
fn compute_clamped_power(b: &mut Builder, exponent: Value, limit: f64) -> (Value, Value) {
    let lower_clamped = b.binary_imm(Greater, exponent, (-limit).to_bits());
    let clamped = b.binary_imm(Lesser, lower_clamped, limit.to_bits());
    let field = b.binary_imm(Add, clamped, (power_of_two(52) + 1023.0).to_bits());
    let field = as_signed(b, field);
    let power = b.binary_imm(Shl, field, 52);
    (clamped, b.bitcast(F64, power))
}

/// Works near 1, where nothing overflows or underflows, and scales the result back.
fn mul_add_f64(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    /// A term this many bits below another can only break a tie.
    const MAX_GAP: f64 = 200.0;
    let ty = b.ty(x);
    let [zero, infinity, max_gap, min_exponent] =
        [0.0, f64::INFINITY, MAX_GAP, -1022.0].map(|value| b.float(ty, value));
    let [(x_significand, x_exponent), (y_significand, y_exponent), (z_significand, z_exponent)] =
        [x, y, z].map(|v| decompose(b, v));
    let exponent = b.add(x_exponent, y_exponent);
    let gap = b.sub(z_exponent, exponent);
    let (has_addend, weight) = (b.compare(Compare::Ne, z, zero), compute_clamped_power(b, gap, MAX_GAP).1);
    let addend = b.mul(z_significand, weight);
    let addend = select_or_zero(b, has_addend, addend);

    let (product, product_error) = two_product(b, x_significand, y_significand);
    let (head, head_error) = two_sum(b, addend, product);
    let tail = add_round_to_odd(b, head_error, product_error);
    let (sum, sum_error) = two_sum(b, head, tail);

    // A sum that will be subnormal is biased by the smallest normal number, so that it rounds at the final bit
    // position.
    let min_normal = b.sub(min_exponent, exponent);
    let (magnitude, min_normal) = (b.unary(Unary::Abs, sum), compute_clamped_power(b, min_normal, 2.0 * MAX_GAP).1);
    let (is_subnormal, bias) = (b.compare(Compare::Lt, magnitude, min_normal), b.binary(CopySign, min_normal, sum));
    let bias = select_or_zero(b, is_subnormal, bias);
    let (biased, bias_error) = two_sum(b, bias, sum);
    let tail = add_round_to_odd(b, bias_error, sum_error);
    let rounded = b.add(biased, tail);
    let rounded = b.sub(rounded, bias);
    let rounded = b.binary(CopySign, rounded, sum);

    // The exponent is too large for one float, and only the second product can overflow.
    let (first, power) = compute_clamped_power(b, exponent, 4.0 * MAX_GAP);
    let (scaled, second) = (b.mul(rounded, power), b.sub(exponent, first));
    let power = compute_clamped_power(b, second, 4.0 * MAX_GAP).1;
    let result = b.mul(scaled, power);

    let [x_is_regular, y_is_regular, z_is_regular] = [x, y, z].map(|operand| {
        let magnitude = b.unary(Unary::Abs, operand);
        let (is_finite, is_positive) =
            (b.compare(Compare::Lt, magnitude, infinity), b.compare(Compare::Lt, zero, magnitude));
        b.and(is_finite, is_positive)
    });
    let is_near = b.compare(Compare::Lt, gap, max_gap);
    let is_near = b.and(is_near, z_is_regular);
    let dominates = b.and_not(has_addend, is_near);
    let (result, is_regular, unfused) =
        (b.select(dominates, z, result), b.and(x_is_regular, y_is_regular), b.mul(x, y));
    let unfused = b.add(unfused, z);
    b.select(is_regular, result, unfused)
}
