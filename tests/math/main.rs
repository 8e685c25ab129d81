//! The math functions and random numbers: their errors, their special values, and the same bits on every target.

mod accuracy;
mod catalog;
#[path = "../common/mod.rs"]
mod common;
mod fast_paths;
mod random;
mod ulp;
