//! Logarithms. Each writes its argument as `2ᵉ (1 + f)` with a small `f`.

use super::*;

/// The natural logarithm.
#[spmd::function]
pub fn ln(x: Float) -> Float {
    compute_ln_from_parts(split_exponent(x))
}

/// The logarithm to base 2.
#[spmd::function]
pub fn log2(x: Float) -> Float {
    let (exponent, significand) = split_exponent(x);
    change_base(
        exponent,
        DoubleWord { hi: 1.0, lo: 0.0 },
        compute_reduced_ln_1p(significand - 1.0),
        DoubleWord { hi: LOG2_E_HI, lo: LOG2_E_LO },
    )
}

/// The logarithm to base 10.
#[spmd::function]
pub fn log10(x: Float) -> Float {
    let (exponent, significand) = split_exponent(x);
    change_base(
        exponent,
        DoubleWord { hi: LOG10_2_HI, lo: LOG10_2_LO },
        compute_reduced_ln_1p(significand - 1.0),
        DoubleWord { hi: LOG10_E_HI, lo: LOG10_E_LO },
    )
}

/// The logarithm to any base.
#[spmd::function]
pub fn log(x: Float, base: Float) -> Float {
    log2(x) / log2(base)
}

/// `ln(1 + x)`.
#[spmd::function]
pub fn ln_1p(x: Float) -> Float {
    compute_scaled_ln_1p(x, 0.0).copysign(x)
}

/// `ln(2ⁿ (1 + x))`.
#[spmd::function]
pub fn compute_scaled_ln_1p(x: Float, n: Float) -> Float {
    let sum = fast_two_sum(1.0, x);
    let (exponent, significand) = split_exponent(sum.hi);
    let is_small = exponent == 0.0;
    let mut logarithm = compute_reduced_ln_1p(spmd::select(is_small, x, significand - 1.0));
    logarithm.lo += spmd::select(is_small, 0.0, sum.lo / sum.hi);
    change_base(exponent + n, DoubleWord { hi: LN_2_HI, lo: LN_2_LO }, logarithm, DoubleWord { hi: 1.0, lo: 0.0 })
}

/// `(e, m)`, where `x = 2ᵉ m` and `√½ ≤ m < √2`. If the logarithm of `x` is not finite, then `e` is that logarithm.
#[spmd::function]
pub fn split_exponent(x: Float) -> (Float, Float) {
    let (mut exponent, mut significand) = split_normal(x);
    if is_special(x) {
        let (scaled_exponent, scaled_significand) = split_normal(x * (1.0 / Float::EPSILON));
        let special = spmd::select(x == 0.0, Float::NEG_INFINITY, spmd::select(x > 0.0, x, Float::NAN));
        exponent = spmd::select(x > 0.0 && x < 1.0, scaled_exponent - FRACTION_BITS as Float, special);
        significand = scaled_significand;
    }
    (exponent, significand)
}

/// Whether `x` is anything but positive and normal.
#[spmd::function]
fn is_special(x: Float) -> bool {
    const MIN_NORMAL_BITS: Bits = Float::MIN_POSITIVE.to_bits();
    // The sum carries infinity and NaN into the sign bit.
    (x.to_bits().wrapping_add(MIN_NORMAL_BITS) as SignedBits) < (2 * MIN_NORMAL_BITS) as SignedBits
}

/// `ln(1 + f)`, where `1 + f` is a significand from [`split_exponent`].
#[spmd::function]
fn compute_reduced_ln_1p(f: Float) -> DoubleWord {
    let head = mul_add_double_word(0.5 * f, -f, f);
    DoubleWord { hi: head.hi, lo: head.lo + compute_ln_remainder(f) }
}

/// `exponent * log_2 + natural * log_e`, given the logarithms of 2 and e to the target base.
#[spmd::function]
fn change_base(exponent: Float, log_2: DoubleWord, natural: DoubleWord, log_e: DoubleWord) -> Float {
    let head = mul_add_double_word(natural.hi, log_e.hi, exponent * log_2.hi);
    let tail = add_cross_terms(natural, log_e, exponent.mul_add(log_2.lo, head.lo));
    spmd::select(exponent.is_finite(), head.hi + tail, exponent)
}
