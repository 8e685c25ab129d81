//! The error function and the normal distribution.

use super::*;

/// The error function.
#[spmd::function]
pub fn erf(x: Float) -> Float {
    let magnitude = clamp_max(x.abs(), ERF_LARGE);
    let (shifted, power) = compute_unscaled_exp2(evaluate_erf_exponent(magnitude));
    let large = (1.0 - apply_normal_exponent(power, shifted)).copysign(x);
    spmd::select(magnitude >= ERF_SMALL, large, x.mul_add(evaluate_erf_linear(x * x), x))
}

/// `1 - erf(x)`.
#[spmd::function]
pub fn erfc(x: Float) -> Float {
    let magnitude = clamp_max(x.abs(), ERFC_ZERO);
    let divisor = magnitude.mul_add(evaluate_erfc_slope((magnitude - ERFC_PIVOT) / (magnitude + ERFC_PIVOT)), 1.0);
    let tail = divide_gaussian(magnitude, magnitude, divisor);
    spmd::select(x < 0.0, 2.0 - tail, tail)
}

/// The standard normal distribution function.
#[spmd::function]
pub fn norm_cdf(x: Float) -> Float {
    let magnitude = clamp_max(x.abs(), NORM_ZERO);
    let divisor = magnitude.mul_add(evaluate_norm_slope((magnitude - NORM_PIVOT) / (magnitude + NORM_PIVOT)), 2.0);
    let tail = divide_gaussian(magnitude, 0.5 * magnitude, divisor);
    spmd::select(x > 0.0, 1.0 - tail, tail)
}

/// The inverse of [`norm_cdf`].
#[spmd::function]
pub fn norm_inv_cdf(p: Float) -> Float {
    let tail_product = 4.0 * p.mul_add(-p, p);
    let w = -compute_ln_from_parts(split_normal(tail_product));
    let slope = w.mul_add(evaluate_quantile_center(w), SQRT_TAU);
    // `p - 0.5` would round.
    let mut quantile = p.mul_add(slope, -0.5 * slope);
    let is_central = tail_product >= QUANTILE_TAIL;
    if !is_central {
        let w = -ln(tail_product);
        let root = w.sqrt();
        let magnitude = root.mul_add(evaluate_quantile_tail(1.0 / root.sqrt()), root);
        quantile = spmd::select(w < Float::INFINITY, magnitude, w).copysign(p - 0.5);
    }
    quantile
}

/// `exp(-a b) / divisor`. The product is not rounded, and the result may be subnormal.
#[spmd::function]
fn divide_gaussian(a: Float, b: Float, divisor: Float) -> Float {
    // The division is scaled by `2^EXPONENT_OFFSET`, so that its operands are normal.
    const EXPONENT_OFFSET: i32 = 64;
    const OFFSET_ROUND: Float = ROUND + EXPONENT_OFFSET as Float;
    const INVERSE_SCALE: Float = compute_power_of_two(-EXPONENT_OFFSET);
    let shifted = (a * b).mul_add(-LOG2_E_HI, OFFSET_ROUND);
    let n = shifted - OFFSET_ROUND;
    let power = compute_reduced_exp(n.mul_add(-LN_2_LO, a.mul_add(-b, n * -LN_2_HI)));
    apply_normal_exponent(power, shifted) / divisor * INVERSE_SCALE
}
