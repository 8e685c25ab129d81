//! The kernel language: each construct gives the plain function's bits, on every target.

#![allow(clippy::needless_range_loop, clippy::type_complexity, reason = "kernels are written as people write them")]

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod branches;
mod casts;
mod comparisons;
mod conditional;
mod constants;
mod declarations;
mod errors;
mod harness;
mod helpers;
mod idioms;
mod inputs;
mod loops;
mod names;
mod numbers;
mod order;

mod pasted;
mod patterns;
mod rates;
mod references;
mod short_arrays;
mod slices;
mod structs;
#[cfg(unix)]
mod traps;
mod updates;
mod views;
