//! The inverse trigonometric functions. Each result is a multiple of π/2 plus a reduced angle.

use super::*;

/// The arcsine.
#[spmd::function]
pub fn asin(x: Float) -> Float {
    let (is_small, angle) = compute_reduced_asin(x.abs());
    add_quarter_turns(spmd::select(is_small, 0.0, 1.0), spmd::select(is_small, 1.0, -2.0), angle).copysign(x)
}

/// The arccosine.
#[spmd::function]
pub fn acos(x: Float) -> Float {
    let (is_small, angle) = compute_reduced_asin(x.abs());
    let turns = spmd::select(is_small, 1.0, 1.0 - multiply_by_sign(1.0, x));
    add_quarter_turns(turns, multiply_by_sign(spmd::select(is_small, -1.0, 2.0), x), angle)
}

/// The arctangent.
#[spmd::function]
pub fn atan(x: Float) -> Float {
    let is_reciprocal = x.abs() > 1.0;
    let angle = compute_reduced_atan(spmd::select(is_reciprocal, 1.0 / x.abs(), x.abs()));
    add_quarter_turns(spmd::select(is_reciprocal, 1.0, 0.0), spmd::select(is_reciprocal, -1.0, 1.0), angle).copysign(x)
}

/// The angle of the point `(x, y)`.
#[spmd::function]
pub fn atan2(y: Float, x: Float) -> Float {
    let (abs_x, abs_y) = (x.abs(), y.abs());
    let is_reciprocal = abs_y > abs_x;
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let ratio_if_equal = spmd::select(abs_x == 0.0, 0.0, 1.0);
    let angle = compute_reduced_atan(spmd::select(
        abs_y == abs_x,
        ratio_if_equal,
        clamp_max(abs_y, abs_x) / clamp_min(abs_x, abs_y),
    ));
    let x_sign = multiply_by_sign(1.0, x);
    add_quarter_turns(
        spmd::select(is_reciprocal, 1.0, 1.0 - x_sign),
        spmd::select(is_reciprocal, -x_sign, x_sign),
        angle,
    )
    .copysign(y)
}

/// Whether `x ≤ 1/2`; then `asin x` if it is, and half of `acos x` if not.
#[spmd::function]
fn compute_reduced_asin(x: Float) -> (bool, DoubleWord) {
    let is_small = x <= 0.5;
    let square = spmd::select(is_small, x * x, x.mul_add(-0.5, 0.5));
    let sine = spmd::select(is_small, x, square.sqrt());
    (is_small, DoubleWord { hi: sine, lo: sine * square * evaluate_asin_cubic(square) })
}

/// `atan x`, for `0 ≤ x ≤ 1`.
#[spmd::function]
fn compute_reduced_atan(x: Float) -> DoubleWord {
    let square = x * x;
    DoubleWord { hi: x, lo: x * square * evaluate_atan_cubic(square) }
}

/// `turns * π/2 + factor * angle`.
#[spmd::function]
fn add_quarter_turns(turns: Float, factor: Float, angle: DoubleWord) -> Float {
    turns.mul_add(FRAC_PI_2_HI, factor.mul_add(angle.hi, factor.mul_add(angle.lo, turns * FRAC_PI_2_LO)))
}
