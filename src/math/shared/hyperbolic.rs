//! The hyperbolic functions and their inverses.

use super::*;

/// From here, adding 1 to a square changes nothing.
const LARGE: Float = 1.0 / Float::EPSILON;

/// The hyperbolic sine.
#[spmd::function]
pub fn sinh(x: Float) -> Float {
    let magnitude = x.abs();
    let square = x * x;
    let half = compute_half_exp(magnitude);
    spmd::select(
        magnitude < SINH_SMALL,
        (magnitude * square).mul_add(evaluate_sinh_cubic(square), magnitude),
        half - 0.25 / half,
    )
    .copysign(x)
}

/// The hyperbolic cosine.
#[spmd::function]
pub fn cosh(x: Float) -> Float {
    let half = compute_half_exp(x.abs());
    half + 0.25 / half
}

/// The hyperbolic tangent.
#[spmd::function]
pub fn tanh(x: Float) -> Float {
    const ROUNDS_TO_ONE: Float = 20.0;
    let magnitude = clamp_max(x.abs(), ROUNDS_TO_ONE);
    let square = x * x;
    let (shifted, power) = compute_unscaled_exp(magnitude + magnitude);
    let large = 1.0 - 2.0 / (apply_normal_exponent(power, shifted) + 1.0);
    spmd::select(magnitude >= TANH_SMALL, large, (magnitude * square).mul_add(evaluate_tanh_cubic(square), magnitude))
        .copysign(x)
}

/// The inverse hyperbolic sine.
#[spmd::function]
pub fn asinh(x: Float) -> Float {
    let magnitude = x.abs();
    compute_inverse_hyperbolic_ln(magnitude + x * x / (1.0 + x.mul_add(x, 1.0).sqrt()), magnitude).copysign(x)
}

/// The inverse hyperbolic cosine.
#[spmd::function]
pub fn acosh(x: Float) -> Float {
    let excess = x - 1.0;
    spmd::select(x >= 1.0, compute_inverse_hyperbolic_ln(excess + x.mul_add(x, -1.0).sqrt(), x), Float::NAN)
}

/// The inverse hyperbolic tangent.
#[spmd::function]
pub fn atanh(x: Float) -> Float {
    // 2|x| / (1 − |x|), written so that the rounded quotient is the smaller term. The clamp keeps a huge |x| from
    // cancelling to 0, where it should give NaN.
    let magnitude = clamp_max(x.abs(), 2.0);
    let twice = 2.0 * magnitude;
    (0.5 * compute_scaled_ln_1p(twice.mul_add(magnitude / (1.0 - magnitude), twice), 0.0)).copysign(x)
}

/// `eˣ / 2`, which overflows at a slightly larger `x` than `eˣ`.
#[spmd::function]
fn compute_half_exp(x: Float) -> Float {
    let (shifted, power) = compute_unscaled_exp(x);
    apply_exponent(power, shifted - 1.0)
}

/// `ln(1 + excess)`; or `ln 2x` for an `x` so large that the two agree, and `excess` may have overflowed.
#[spmd::function]
fn compute_inverse_hyperbolic_ln(excess: Float, x: Float) -> Float {
    compute_scaled_ln_1p(spmd::select(x < LARGE, excess, x - 1.0), spmd::select(x < LARGE, 0.0, 1.0))
}
