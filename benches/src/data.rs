//! Random inputs, in ordinary `Vec`s. [`fastrand::seed`] makes them repeat.

use std::iter;
use std::ops::Range;

use spmd::ndarray::Array2;

/// `n` draws.
pub fn generate_vec<T>(n: usize, draw: impl FnMut() -> T) -> Vec<T> {
    iter::repeat_with(draw).take(n).collect()
}

/// A square of draws.
pub fn generate_square<T>(side: usize, draw: impl FnMut() -> T) -> Array2<T> {
    Array2::from_shape_simple_fn((side, side), draw)
}

/// A uniform draw from `range`.
pub fn generate_f32(range: Range<f32>) -> f32 {
    range.start + fastrand::f32() * (range.end - range.start)
}

/// `n` uniform draws from `range`.
pub fn generate_f32s(n: usize, range: Range<f32>) -> Vec<f32> {
    generate_vec(n, || generate_f32(range.clone()))
}

/// `n` uniform draws from `range`.
pub fn generate_f64s(n: usize, range: Range<f64>) -> Vec<f64> {
    generate_vec(n, || range.start + fastrand::f64() * (range.end - range.start))
}

/// `n` random bytes.
pub fn generate_bytes(n: usize) -> Vec<u8> {
    let mut bytes = vec![0; n];
    fastrand::fill(&mut bytes);
    bytes
}
