//! The library of the benchmarks: the kernels and their inputs, the peers, a timer and the reports.
//!
//! `docs/performance.md` lists the commands and describes the method.

pub mod baseline;
pub mod case;
pub mod data;
pub mod host;
pub mod kernels;
pub mod peers;
pub mod report;
pub mod stages;
pub mod suite;
pub mod timing;

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};
use spmd::{Options, Target};

/// Returns the targets that generate machine code on this CPU, the fastest first.
pub fn get_jit_targets() -> Vec<Target> {
    Target::available().into_iter().rev().filter(|&target| target != Target::Interpreter).collect()
}

/// The target that `with` uses.
pub fn get_default_target() -> Result<Target> {
    Ok(kernels::distance::compile(&Options::default())?.target())
}

/// Converts a panic into an error, so that one failing kernel does not abort the whole benchmark.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked")))
}
