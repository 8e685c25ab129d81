//! Counter-based random numbers. A draw depends only on its arguments, so a simulation gives the same bits on every
//! target and with any number of threads, and any one path can be replayed alone.
//!
//! `seed` names the experiment, `index` the element, and `draw` counts the numbers that the element has used.
//! Different arguments give independent numbers. A normal number is made from the uniform one with the same
//! arguments, so give each use a `draw` of its own. The generator is not cryptographically secure.
//!
//! Count `draw` up from 0: a kernel then gets four `f32`s, or two `f64`s, from each run of the generator.
//!
//! ```
//! use spmd::{Dim, random::uniform_f32};
//!
//! #[spmd::kernel]
//! fn hits_circle(seed: u64, i: Dim) -> bool {
//!     let (x, y) = (uniform_f32(seed, i as u64, 0), uniform_f32(seed, i as u64, 1));
//!     x * x + y * y < 1.0
//! }
//!
//! let hits = hits_circle::with(7).count(100_000)?;
//! assert!((hits as f64 / 25_000.0 - std::f64::consts::PI).abs() < 0.02);
//! # Ok::<(), spmd::Error>(())
//! ```

use crate::math::{mul_hi, norm_inv_cdf};
use crate::support::{Callee, Helper};

/// The Philox4x32-10 generator of Salmon, Moraes, Dror and Shaw: 128 random bits for each counter and key.
#[spmd::function]
pub fn philox4x32(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_INCREMENTS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
    let mut words = counter;
    for round in 0..10u32 {
        words = [
            mul_hi(words[2], MULTIPLIERS[1]) ^ words[1] ^ key[0].wrapping_add(KEY_INCREMENTS[0].wrapping_mul(round)),
            words[2].wrapping_mul(MULTIPLIERS[1]),
            mul_hi(words[0], MULTIPLIERS[0]) ^ words[3] ^ key[1].wrapping_add(KEY_INCREMENTS[1].wrapping_mul(round)),
            words[0].wrapping_mul(MULTIPLIERS[0]),
        ];
    }
    words
}

/// A uniform number between 0 and 1, and never either: an odd multiple of 2⁻²⁴.
#[spmd::function]
pub fn uniform_f32(seed: u64, index: u64, draw: u64) -> f32 {
    let fraction = get_cached_block(seed, index, draw / 4)[(draw % 4) as usize] >> 9;
    f32::from_bits(1f32.to_bits() | fraction) - (1.0 - f32::EPSILON / 2.0)
}

/// A uniform number between 0 and 1, and never either: an odd multiple of 2⁻⁵³.
#[spmd::function]
pub fn uniform_f64(seed: u64, index: u64, draw: u64) -> f64 {
    /// The first block index that `uniform_f32` never uses.
    const FIRST_F64_BLOCK: u64 = 1 << 62;
    let words = get_cached_block(seed, index, FIRST_F64_BLOCK + draw / 2);
    let (high, low) = spmd::select(draw & 1 == 0, (words[0], words[1]), (words[2], words[3]));
    let fraction = (high as u64) << 20 | (low >> 12) as u64;
    f64::from_bits(1f64.to_bits() | fraction) - (1.0 - f64::EPSILON / 2.0)
}

/// A standard normal number: `norm_inv_cdf` of [`uniform_f32()`], and so within ±5.3.
#[spmd::function]
pub fn normal_f32(seed: u64, index: u64, draw: u64) -> f32 {
    norm_inv_cdf(uniform_f32(seed, index, draw))
}

/// A standard normal number: `norm_inv_cdf` of [`uniform_f64()`], and so within ±8.3.
#[spmd::function]
pub fn normal_f64(seed: u64, index: u64, draw: u64) -> f64 {
    norm_inv_cdf(uniform_f64(seed, index, draw))
}

/// Returns one Philox block. Each argument is split into two words, the low one first.
#[spmd::function]
fn generate_block(seed: u64, index: u64, block_index: u64) -> [u32; 4] {
    let counter = [index as u32, (index >> 32) as u32, block_index as u32, (block_index >> 32) as u32];
    philox4x32(counter, [seed as u32, (seed >> 32) as u32])
}

/// [`generate_block()`], which a kernel's loop computes once for all the draws that share it.
#[inline]
fn get_cached_block(seed: u64, index: u64, block_index: u64) -> [u32; 4] {
    generate_block(seed, index, block_index)
}

#[expect(non_camel_case_types, reason = "a helper shares its name with a type")]
struct get_cached_block {}

impl Helper for get_cached_block {
    const CALLEE: Callee = Callee::Remembered(&generate_block::CALLEE);
}
