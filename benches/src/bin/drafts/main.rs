//! Times first drafts: kernels from twenty fields, written as a new user would and never tuned.
//!
//! Each is compared with the fastest of its plain function in a loop and of idiomatic safe Rust for the same job.

#![allow(clippy::needless_range_loop, reason = "a first draft indexes")]

mod bytes;
mod geometry;
mod grids;
mod science;

use spmd_benches::baseline::Comparison;

/// The number of elements, unless a case says otherwise.
const N: usize = 16_384;

fn main() -> anyhow::Result<()> {
    let mut comparison = Comparison::from_env();
    for run_case in [bytes::CASES, geometry::CASES, grids::CASES, science::CASES].concat() {
        run_case(&mut comparison);
    }
    comparison.print_report(usize::MAX)
}
