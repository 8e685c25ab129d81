//! The math functions for `f64`: the shared algorithms, and the steps that differ from those for `f32`.

#[rustfmt::skip]
mod coefficients;
#[expect(clippy::duplicate_mod, reason = "the same source serves both float types")]
#[path = "../shared/mod.rs"]
mod shared;

use coefficients::*;
pub use shared::*;

type Float = f64;
type Bits = u64;
type SignedBits = i64;

/// Splits a positive normal `x` into `(e, m)`, where `x = 2ᵉ m` and `√½ ≤ m < √2`.
#[spmd::function]
fn split_normal(x: f64) -> (f64, f64) {
    // AVX2 can neither shift an `i64` nor convert it, so the exponent keeps its bias and goes through `ROUND`.
    const TO_ONE: u64 = 1f64.to_bits() - SQRT_HALF_BITS;
    let offset = x.to_bits().wrapping_add(TO_ONE);
    let exponent = f64::from_bits(offset >> FRACTION_BITS | ROUND.to_bits()) - (ROUND + BIAS as f64);
    (exponent, f64::from_bits((offset & FRACTION_MASK) + SQRT_HALF_BITS))
}

/// `ln(1 + f) - f + f²/2 = s * t`, where `1 + f` is a significand from [`split_normal`]. Returns `(s, t)`.
///
/// The division reduces the degree of the polynomial to a quarter.
#[spmd::function]
fn factor_ln_remainder(f: f64) -> (f64, f64) {
    let s = f / (2.0 + f);
    let square = s * s;
    (s, square.mul_add(evaluate_atanh_cubic(square), 0.5 * f * f))
}

/// `ln(1 + f) - f + f²/2`.
#[spmd::function]
fn compute_ln_remainder(f: f64) -> f64 {
    let (s, t) = factor_ln_remainder(f);
    s * t
}

/// `ln(2ᵉ m)`.
#[spmd::function]
fn compute_ln_from_parts((exponent, significand): (f64, f64)) -> f64 {
    let f = significand - 1.0;
    let (s, t) = factor_ln_remainder(f);
    let tail = (0.5 * f).mul_add(-f, s.mul_add(t, exponent * LN_2_LO));
    exponent.mul_add(LN_2_HI, f + tail)
}

/// `ln(2ᵉ m)`, with enough bits for the largest exponent that `powf` can multiply it by.
#[spmd::function]
fn compute_extended_ln(exponent: f64, significand: f64) -> DoubleWord {
    // ln m = 2s + s³ (2/3 + s² p(s²)), where s = (m - 1) / (m + 1).
    let f = significand - 1.0;
    let inverse = 1.0 / (2.0 + f);
    let s = f * inverse;
    let s_error = s.mul_add(-f, f - (s + s)) * inverse;
    let square = two_product(s, s);
    let cube = two_product(square.hi, s);
    let p = evaluate_atanh_quintic(square.hi);
    let factor = mul_add_double_word(square.hi, p, TWO_THIRDS_HI);
    let series = mul_double_words(
        DoubleWord { hi: cube.hi, lo: square.lo.mul_add(s, cube.lo) },
        DoubleWord { hi: factor.hi, lo: square.lo.mul_add(p, factor.lo + TWO_THIRDS_LO) },
    );
    let linear = fast_two_sum(exponent * LN_2_HI, s + s);
    let sum = fast_two_sum(linear.hi, series.hi);
    let slope = square.hi.mul_add(square.hi.mul_add(2.0, 2.0), 2.0);
    DoubleWord { hi: sum.hi, lo: exponent.mul_add(LN_2_LO, s_error.mul_add(slope, series.lo + linear.lo + sum.lo)) }
}

/// `xⁿ` by repeated squaring of a [`DoubleWord`].
#[spmd::function]
fn compute_power_by_squaring(x: f64, n: i32) -> f64 {
    let one = DoubleWord { hi: 1.0, lo: 0.0 };
    let inverse = 1.0 / x;
    let base = if n < 0 {
        DoubleWord { hi: inverse, lo: inverse.mul_add(-x, 1.0) * inverse }
    } else {
        DoubleWord { hi: x, lo: 0.0 }
    };
    let count = n.unsigned_abs();
    // The power so far is `left * right`, so that only the last product can come near to underflow.
    let (mut left, mut right) = (one, base);
    for bit in (0..31 - (count | 1).leading_zeros()).rev() {
        left = mul_double_words(left, right);
        right = if count >> bit & 1 == 1 { mul_double_words(left, base) } else { left };
    }
    let low = add_cross_terms(left, right, 0.0);
    if low != 0.0 && low.is_finite() { left.hi.mul_add(right.hi, low) } else { left.hi * right.hi }
}
