//! The math functions for `f32`: the shared algorithms, and the steps that differ from those for `f64`.

#[rustfmt::skip]
mod coefficients;
#[path = "../shared/mod.rs"]
mod shared;

use coefficients::*;
pub use shared::*;

type Float = f32;
type Bits = u32;
type SignedBits = i32;

/// Splits a positive normal `x` into `(e, m)`, where `x = 2ᵉ m` and `√½ ≤ m < √2`.
#[spmd::function]
fn split_normal(x: f32) -> (f32, f32) {
    let offset = x.to_bits().wrapping_sub(SQRT_HALF_BITS);
    ((offset as i32 >> FRACTION_BITS) as f32, f32::from_bits((offset & FRACTION_MASK) + SQRT_HALF_BITS))
}

/// `ln(1 + f) - f + f²/2`, where `1 + f` is a significand from [`split_normal`].
#[spmd::function]
fn compute_ln_remainder(f: f32) -> f32 {
    f * f * f * evaluate_ln_cubic(f)
}

/// `ln(2ᵉ m)`.
#[spmd::function]
fn compute_ln_from_parts((exponent, significand): (f32, f32)) -> f32 {
    let f = significand - 1.0;
    // ln 2 lies so near to an `f32` that it needs no low part.
    exponent.mul_add(LN_2, (f * f).mul_add(f.mul_add(evaluate_ln_cubic(f), -0.5), f))
}

/// `ln(2ᵉ m)`, with enough bits for the largest exponent that `powf` can multiply it by.
#[spmd::function]
fn compute_extended_ln(exponent: f32, significand: f32) -> DoubleWord {
    // m = c (1 + r), where `c` comes from a table that fits a register. `r` and `coarse` are exact.
    let entry = ((significand.to_bits() - SQRT_HALF_BITS) >> (FRACTION_BITS - 4) & 15) as usize;
    let r = significand.mul_add(LN_INVERSES[entry], -1.0);
    let coarse = exponent.mul_add(LN_2_HI, LN_TABLE_HI[entry]);
    let rest = (r * r * r).mul_add(evaluate_ln_near_cubic(r), exponent.mul_add(LN_2_LO, LN_TABLE_LO[entry]));
    let half = -0.5 * r;
    let hi = coarse + half.mul_add(r, r + rest);
    DoubleWord { hi, lo: half.mul_add(r, coarse - hi + r) + rest }
}

/// `xⁿ` by repeated squaring, whose errors stay in the extra bits of an `f64`.
#[spmd::function]
fn compute_power_by_squaring(x: f32, n: i32) -> f32 {
    let count = n.unsigned_abs();
    let mut power = 1.0f64;
    for bit in (0..32 - count.leading_zeros()).rev() {
        power *= if count >> bit & 1 == 1 { power * x as f64 } else { power };
    }
    (if n < 0 { 1.0 / power } else { power }) as f32
}
