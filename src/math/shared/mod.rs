//! The algorithms for both float types. This module is compiled twice, and its parent defines `Float`.

mod double_word;
mod exponential;
mod gaussian;
mod hyperbolic;
mod inverse_trig;
mod logarithm;
mod power;
mod trig;

pub use self::double_word::*;
pub use self::exponential::*;
pub use self::gaussian::*;
pub use self::hyperbolic::*;
pub use self::inverse_trig::*;
pub use self::logarithm::*;
pub use self::power::*;
pub use self::trig::*;
use super::coefficients::*;
use super::{
    Bits, Float, SignedBits, compute_extended_ln, compute_ln_from_parts, compute_ln_remainder,
    compute_power_by_squaring, split_normal,
};

/// The width of the fraction field.
pub const FRACTION_BITS: u32 = Float::MANTISSA_DIGITS - 1;
/// The fraction field.
pub const FRACTION_MASK: Bits = (1 << FRACTION_BITS) - 1;
/// The exponent bias.
pub const BIAS: Bits = Float::MAX_EXP as Bits - 1;
/// The bits of √½.
pub const SQRT_HALF_BITS: Bits = (std::f64::consts::FRAC_1_SQRT_2 as Float).to_bits();
/// The number nearest to ln 2.
pub const LN_2: Float = LN_2_HI + LN_2_LO;
/// Adding this rounds a small number to an integer, and leaves that integer in the low bits of the sum.
pub const ROUND: Float = 1.5 / Float::EPSILON;

const SIGN: Bits = 1 << (Bits::BITS - 1);

/// `2ⁿ`, where that is a normal number.
const fn compute_power_of_two(n: i32) -> Float {
    Float::from_bits(((BIAS as i32 + n) as Bits) << FRACTION_BITS)
}

/// `x`, negated if the sign bit of `sign` is set.
#[spmd::function]
fn multiply_by_sign(x: Float, sign: Float) -> Float {
    Float::from_bits(x.to_bits() ^ sign.to_bits() & SIGN)
}

/// The minimum of `x` and `limit`, or `x` if either is NaN.
#[spmd::function]
fn clamp_max(x: Float, limit: Float) -> Float {
    if limit < x { limit } else { x }
}

/// The maximum of `x` and `limit`, or `x` if either is NaN.
#[spmd::function]
fn clamp_min(x: Float, limit: Float) -> Float {
    if limit > x { limit } else { x }
}
