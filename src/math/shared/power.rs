//! Powers and roots.

use super::*;

/// `xʸ`, with the special cases of C's `pow`.
#[spmd::function]
pub fn powf(x: Float, y: Float) -> Float {
    let (exponent, significand) = split_exponent(x.abs());
    let logarithm = compute_extended_ln(exponent, significand);
    let high = two_product(y, logarithm.hi);
    let (shifted, power) =
        compute_unscaled_exp_of_double_word(DoubleWord { hi: high.hi, lo: y.mul_add(logarithm.lo, high.lo) });
    let mut result = apply_normal_exponent(power, shifted);
    if x.is_sign_negative() || !is_normal_exponent(shifted) {
        // The logarithm of 0 or infinity has turned into NaN.
        result = apply_extreme_exponent(power, spmd::select(exponent.is_finite(), shifted, y * exponent));
        let is_integer = y.trunc() == y;
        let is_odd = is_integer && (0.5 * y).trunc() != 0.5 * y;
        let is_one = y == 0.0 || x == 1.0 || x == -1.0 && is_integer;
        let is_complex = !is_integer && x < 0.0 && x > Float::NEG_INFINITY;
        let magnitude = spmd::select(is_one, 1.0, spmd::select(is_complex, Float::NAN, result));
        result = spmd::select(is_odd, magnitude.copysign(x), magnitude);
    }
    result
}

/// `xⁿ`.
#[spmd::function]
pub fn powi(x: Float, n: i32) -> Float {
    // Plain products are accurate enough up to the fourth power.
    match n {
        -1 => 1.0 / x,
        0 => 1.0,
        1 => x,
        2 => x * x,
        3 => x * x * x,
        4 => (x * x) * (x * x),
        _ => compute_power_by_squaring(x, n),
    }
}

/// The cube root.
#[spmd::function]
pub fn cbrt(x: Float) -> Float {
    // |x| = 2³ⁿ a, where a = 2ᵏ m and k is −1, 0 or 1.
    let (exponent, significand) = split_exponent(x.abs());
    let shifted = exponent.mul_add(1.0 / 3.0, ROUND);
    let k = (shifted - ROUND).mul_add(-3.0, exponent);
    let a = apply_normal_exponent(significand, k + ROUND);
    let inverse_square =
        evaluate_cbrt_seed(significand) * spmd::select(k == 0.0, 1.0, spmd::select(k < 0.0, CBRT_4, 1.0 / CBRT_4));
    let estimate = a * inverse_square;
    let root = (estimate * estimate).mul_add(-estimate, a).mul_add(inverse_square * (1.0 / 3.0), estimate);
    spmd::select(exponent.is_finite(), apply_normal_exponent(root, shifted).copysign(x), x)
}

/// `√(x² + y²)`, with no intermediate overflow or underflow.
#[spmd::function]
pub fn hypot(x: Float, y: Float) -> Float {
    const LARGE: Float = compute_power_of_two(BIAS as i32 / 2 - FRACTION_BITS as i32);
    const FACTOR: Float = compute_power_of_two(BIAS as i32 * 3 / 4);
    // Ordering the two makes the result symmetric. A NaN in either reaches one of them.
    let (larger, smaller) = (clamp_min(x.abs(), y.abs()), clamp_max(y.abs(), x.abs()));
    let mut length = compute_unscaled_hypot(larger, smaller);
    let is_in_range = length > 1.0 / LARGE && length < Float::INFINITY;
    if !is_in_range {
        let factor = spmd::select(larger < 1.0, FACTOR, 1.0 / FACTOR);
        let rescaled = compute_unscaled_hypot(larger * factor, smaller * factor) / factor;
        length = spmd::select(x.is_infinite() || y.is_infinite(), Float::INFINITY, rescaled);
    }
    length
}

#[spmd::function]
fn compute_unscaled_hypot(larger: Float, smaller: Float) -> Float {
    larger.mul_add(larger, smaller * smaller).sqrt()
}
