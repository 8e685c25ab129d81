//! Calls, endings, errors and schedules, through the public API.

mod allocation;
#[cfg(feature = "arrow")]
mod arrow;
mod cache;
#[path = "../common/mod.rs"]
mod common;
mod contract;
mod endings;
mod environment;
mod faults;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod float_mode;
mod inspection;
mod outputs;
mod schedules;
#[cfg(target_os = "linux")]
mod sizes;
mod sums;
mod termination;
mod threads;
mod tuning;

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `check` in pools of one, two and five threads.
fn run_in_every_pool(check: impl Fn() + Sync) {
    static POOLS: LazyLock<[ThreadPool; 3]> =
        LazyLock::new(|| [1, 2, 5].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));
    POOLS.iter().for_each(|pool| pool.install(&check));
}

/// Lengths around the ends of vectors, of unrolled loops and of the blocks of a sum.
const LENGTHS: [usize; 16] = [0, 1, 2, 7, 15, 16, 17, 63, 64, 65, 100, 257, 1000, 4096, 4097, 9001];

/// Numbers in `-1000..1000` with no pattern.
fn generate_integers(n: usize) -> Vec<i32> {
    (0..n as u64)
        .map(|k| ((k + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_pow(3) >> 40) as i32 % 2000 - 1000)
        .collect()
}

/// Generates numbers of many magnitudes, whose sum depends on their order.
fn generate_floats(n: usize) -> Vec<f32> {
    generate_integers(n).into_iter().map(|k| (k * k * k) as f32 / 7.0).collect()
}
