//! Exponentials. Each writes its argument as `n ln 2 + r` with a small `r`, and scales `exp(r)` by `2ⁿ`.
//!
//! The integer `n` is represented as `shifted = n + ROUND`, a float whose low bits are `n`.

use super::*;

/// `2ⁿ x` is normal for an `x` near 1 and `|n|` below this.
const NORMAL_EXPONENT: Float = (BIAS - 2) as Float;

/// `eˣ`.
#[spmd::function]
pub fn exp(x: Float) -> Float {
    let (shifted, power) = compute_unscaled_exp(x);
    apply_exponent(power, shifted)
}

/// `2ˣ`.
#[spmd::function]
pub fn exp2(x: Float) -> Float {
    let (shifted, power) = compute_unscaled_exp2(x);
    apply_exponent(power, shifted)
}

/// `eˣ - 1`.
#[spmd::function]
pub fn exp_m1(x: Float) -> Float {
    // Where `|n|` exceeds this, the smaller of `eˣ` and 1 does not affect their difference.
    const MAX_SHIFT: Float = 64.0;
    let (shifted, power) = compute_extended_unscaled_exp(clamp_min(x, -MAX_SHIFT));
    let minus_one = apply_normal_exponent(-1.0, 2.0 * ROUND - clamp_max(shifted, ROUND + MAX_SHIFT));
    let difference = two_sum(power.hi, minus_one);
    let result = apply_exponent(difference.hi + (difference.lo + power.lo), shifted);
    result.copysign(x)
}

/// `(shifted, p)`, where `eˣ = 2ⁿ p`.
#[spmd::function]
pub fn compute_unscaled_exp(x: Float) -> (Float, Float) {
    let shifted = x.mul_add(LOG2_E_HI, ROUND);
    let n = shifted - ROUND;
    (shifted, compute_reduced_exp(n.mul_add(-LN_2_LO, n.mul_add(-LN_2_HI, x))))
}

/// `(shifted, p)`, where `2ˣ = 2ⁿ p`.
#[spmd::function]
pub fn compute_unscaled_exp2(x: Float) -> (Float, Float) {
    let shifted = x + ROUND;
    let r = x - (shifted - ROUND);
    (shifted, r.mul_add(evaluate_exp2_linear(r), 1.0))
}

/// [`compute_unscaled_exp`] of a double-word argument.
#[spmd::function]
pub fn compute_unscaled_exp_of_double_word(x: DoubleWord) -> (Float, Float) {
    const LN_2_REST: Float = LN_2_HI - LN_2 + LN_2_LO;
    let shifted = x.hi.mul_add(LOG2_E_HI, ROUND);
    let n = shifted - ROUND;
    let (high, low) = (n.mul_add(-LN_2, x.hi), n.mul_add(-LN_2_REST, x.lo));
    let (r, linear) = (high + low, fast_two_sum(1.0, high));
    (shifted, linear.hi + (r * r).mul_add(evaluate_exp_quadratic(r), linear.lo + low))
}

/// [`compute_unscaled_exp`] with a double-word result.
#[spmd::function]
fn compute_extended_unscaled_exp(x: Float) -> (Float, DoubleWord) {
    let shifted = x.mul_add(LOG2_E_HI, ROUND);
    let n = shifted - ROUND;
    let r = mul_add_double_word(n, -LN_2_LO, n.mul_add(-LN_2_HI, x));
    let head = mul_add_double_word(0.5 * r.hi, r.hi, r.hi);
    let tail = (r.hi * r.hi * r.hi).mul_add(evaluate_exp_cubic(r.hi), r.lo.mul_add(head.hi, r.lo) + head.lo);
    let sum = fast_two_sum(1.0, head.hi);
    (shifted, DoubleWord { hi: sum.hi, lo: sum.lo + tail })
}

/// `eʳ`, for `|r| ≤ (ln 2) / 2`.
#[spmd::function]
pub fn compute_reduced_exp(r: Float) -> Float {
    r.mul_add(r.mul_add(evaluate_exp_quadratic(r), 1.0), 1.0)
}

/// `2ⁿ x`, for an `x` near 1 and any `n`.
#[spmd::function]
pub fn apply_exponent(x: Float, shifted: Float) -> Float {
    let scaled = apply_normal_exponent(x, shifted);
    if is_normal_exponent(shifted) { scaled } else { apply_extreme_exponent(x, shifted) }
}

/// Whether `2ⁿ x` is normal for every `x` near 1.
#[spmd::function]
pub fn is_normal_exponent(shifted: Float) -> bool {
    (shifted - ROUND).abs() < NORMAL_EXPONENT
}

/// `2ⁿ x`, where `x` and the result are normal, or `n` is 0.
#[spmd::function]
pub fn apply_normal_exponent(x: Float, shifted: Float) -> Float {
    Float::from_bits(x.to_bits().wrapping_add(shifted.to_bits() << FRACTION_BITS))
}

/// `2ⁿ x` in two factors, each of them normal, so that only the second product rounds. A huge `|n|` ignores `x`.
#[spmd::function]
pub fn apply_extreme_exponent(x: Float, shifted: Float) -> Float {
    let n = shifted - ROUND;
    let exponents = shifted.to_bits().wrapping_add(2 * BIAS);
    let first = exponents >> 1;
    let scaled = x * Float::from_bits(first << FRACTION_BITS) * Float::from_bits((exponents - first) << FRACTION_BITS);
    spmd::select(n.abs() < 2.0 * NORMAL_EXPONENT, scaled, clamp_min(n * Float::INFINITY, 0.0))
}
