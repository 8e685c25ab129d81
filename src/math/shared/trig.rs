//! Sine, cosine and tangent. Each reduces its argument by a multiple of π, or of π/2.

use super::*;

/// The sine.
#[spmd::function]
pub fn sin(x: Float) -> Float {
    let shifted = x.mul_add(FRAC_1_PI, ROUND);
    compute_sin_with_phase(x, 0.0, shifted, shifted - ROUND)
}

/// The cosine.
#[spmd::function]
pub fn cos(x: Float) -> Float {
    let shifted = x.mul_add(FRAC_1_PI, 0.5) + ROUND;
    compute_sin_with_phase(x, 0.5, shifted, shifted - ROUND - 0.5)
}

/// The sine and the cosine.
#[spmd::function]
pub fn sin_cos(x: Float) -> (Float, Float) {
    (sin(x), cos(x))
}

/// The tangent.
#[spmd::function]
pub fn tan(x: Float) -> Float {
    let angle = x.abs();
    // Half of `ROUND` rounds to halves, so the lowest bit counts quarter turns.
    let mut shifted = angle.mul_add(FRAC_1_PI, 0.5 * ROUND);
    let multiple = shifted - 0.5 * ROUND;
    let second = two_product(multiple, -PI_2);
    let mut r = fast_two_sum(multiple.mul_add(-PI_1, angle), second.hi);
    r.lo += multiple.mul_add(-PI_3, second.lo);
    if angle >= HUGE_ANGLE {
        let (shifted_count, remainder) = reduce_huge_angle(angle, 2.0, 0.0);
        shifted = shifted_count;
        r = remainder;
    }
    let square = r.hi * r.hi;
    let tangent = fast_two_sum(r.hi, (r.hi * square).mul_add(evaluate_tan_cubic(square), r.lo.mul_add(square, r.lo)));
    let inverse = -1.0 / tangent.hi;
    let cotangent = inverse.mul_add(inverse.mul_add(tangent.lo, inverse.mul_add(tangent.hi, 1.0)), inverse);
    multiply_by_sign(spmd::select(shifted.to_bits() & 1 == 0, tangent.hi, cotangent), x)
}

/// `sin(x + π phase)`. For a moderate `x`, `shifted` is the nearest number of half turns plus `ROUND`, and `multiple`
/// is that number less `phase`.
#[spmd::function]
fn compute_sin_with_phase(x: Float, phase: Float, shifted: Float, multiple: Float) -> Float {
    let mut half_turns = shifted;
    let mut r = multiple.mul_add(-PI_3, multiple.mul_add(-PI_2, multiple.mul_add(-PI_1, x)));
    if x.abs() >= HUGE_ANGLE {
        let (shifted_count, remainder) = reduce_huge_angle(x, 1.0, phase);
        half_turns = shifted_count;
        r = remainder.hi;
    }
    let square = r * r;
    // Adding 0 makes the cube of −0 positive, and so its product with the negative polynomial keeps the sine at −0.
    let sine = r.mul_add(square, 0.0).mul_add(evaluate_sin_cubic(square), r);
    let sine = clamp_max(clamp_min(sine, -1.0), 1.0);
    Float::from_bits(sine.to_bits() ^ half_turns.to_bits() << (Bits::BITS - 1))
}

/// `(n + ROUND, r)`, where `x = (n - phase) π / divisor + r` and `|r|` is minimal: a
/// Payne–Hanek reduction. Only the parity of `n` is correct.
///
/// `x` is an integer times `2^(k HALF_TURNS_STRIDE)`, and row `k` of the table holds that power over π with the whole
/// turns left out. The loop sums the exact products, largest first, and keeps only the fraction of the sum. When
/// that cancels, it does so before any rounding.
#[spmd::function]
fn reduce_huge_angle(x: Float, divisor: Float, phase: Float) -> (Float, DoubleWord) {
    const MIN_INTEGRAL: Float = 1.0 / Float::EPSILON;
    const INDEX_MASK: Bits = HALF_TURNS.len() as Bits - 1;
    const STRIDE: Bits = HALF_TURNS_STRIDE as Bits;
    let row = ((clamp_min(x.abs(), MIN_INTEGRAL).to_bits() - MIN_INTEGRAL.to_bits()) >> FRACTION_BITS) / STRIDE;
    let integer = x * Float::from_bits((BIAS - row * STRIDE) << FRACTION_BITS) * divisor;
    let (mut shifted_count, mut fraction) = (ROUND, DoubleWord { hi: phase, lo: 0.0 });
    let mut term_index = 8 * row;
    loop {
        let partial_product = two_product(integer, HALF_TURNS[(term_index >> 1 & INDEX_MASK) as usize]);
        let term = spmd::select(term_index & 1 == 0, partial_product.hi, partial_product.lo);
        let sum = two_sum(fraction.hi, (0.5 * term).round_ties_even().mul_add(-2.0, term));
        let integer_part = sum.hi.round_ties_even();
        shifted_count += integer_part;
        fraction = fast_two_sum(sum.hi - integer_part, fraction.lo + sum.lo);
        term_index += 1;
        if term_index & 7 == 0 {
            break;
        }
    }
    let r = mul_double_words(fraction, DoubleWord { hi: PI_1 / divisor, lo: PI_2 / divisor });
    (shifted_count, fast_two_sum(r.hi, r.lo))
}
