//! Scalar Rust from several fields, in the many styles that people paste in.

#![allow(clippy::style, clippy::complexity, clippy::suspicious, reason = "the styles are what is tested")]

mod geometry;
mod integers;
mod signals;

/// Numbers from −4 to 6.
fn singles(n: usize) -> Vec<f32> {
    (0..n).map(|i| ((i * 7919 % 1000) as f32 - 400.0) / 100.0).collect()
}

fn doubles(n: usize) -> Vec<f64> {
    singles(n).into_iter().map(f64::from).collect()
}

/// Integers of many magnitudes.
fn words(n: usize) -> Vec<u32> {
    (0..n as u32).map(|i| i.wrapping_mul(2_654_435_761) >> (i % 23)).collect()
}

fn bytes(n: usize) -> Vec<u8> {
    words(n).into_iter().map(|word| word as u8).collect()
}
