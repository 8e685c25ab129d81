//! Code is freed, and its size does not grow with a constant trip count.

use std::thread;

use spmd::{Dim, Target};

use crate::common::on_every_target;
use crate::memory_usage::{MemoryUsage, assert_bounded_growth};
use crate::subprocess::run_with_limits;

/// The number of kernels that each test compiles. A debug build is too slow for more.
const KERNEL_COUNT: u32 = if cfg!(debug_assertions) { 4000 } else { 100_000 };

#[spmd::kernel]
fn xor_position(#[constant] mask: u32, i: Dim) -> u32 {
    i as u32 ^ mask
}

#[test]
fn dropping_a_handle_frees_its_code() {
    run_with_limits(|| {
        on_every_target(|options| {
            let slow = xor_position::compile(options, 0)?.target() == Target::Cranelift;
            // Freed pages stay executable until their chunk is used again.
            let max_growth = MemoryUsage { heap: 1024, executable: 256 << 10, mappings: 0 };
            assert_bounded_growth(if slow { KERNEL_COUNT / 10 } else { KERNEL_COUNT }, max_growth, |mask| {
                assert_eq!(xor_position::compile(options, mask).unwrap().with().collect(2).unwrap(), [mask, mask ^ 1]);
            });
            Ok(())
        });
    });
}

#[test]
fn cache_size_is_bounded() {
    let call = |mask| assert_eq!(xor_position::with(mask).collect(2).unwrap(), [mask, mask ^ 1]);
    run_with_limits(|| {
        assert_bounded_growth(KERNEL_COUNT, MemoryUsage { heap: 128 << 10, executable: 512 << 10, mappings: 256 }, call)
    });
}

#[test]
fn evicted_code_stays_valid_while_running() {
    const ELEMENT_COUNT: u32 = 1 << 22;
    run_with_limits(|| {
        thread::scope(|scope| {
            let evictor =
                scope.spawn(|| (0..3000).for_each(|mask| assert_eq!(xor_position::with(mask).max(1), Ok(Some(mask)))));
            // Each of these is used once, so it is among the first to be evicted.
            for mask in (1..1000).map(|k| k * ELEMENT_COUNT).take_while(|_| !evictor.is_finished()) {
                assert_eq!(xor_position::with(mask).max(ELEMENT_COUNT as usize), Ok(Some(mask + ELEMENT_COUNT - 1)));
            }
        });
    });
}

#[spmd::kernel]
fn apply_fir(#[constant] taps: &[f32], x: &[f32], i: Dim) -> f32 {
    let mut sum = 0.0;
    for (k, tap) in taps.iter().enumerate() {
        sum += tap * x[i + k];
    }
    sum
}

#[test]
fn code_size_is_bounded_in_constant_tap_count() {
    let x = Vec::from_iter((0..4200).map(|k| (k % 13) as f32 - 5.5));
    on_every_target(|options| {
        let mut sizes = Vec::new();
        for count in [64, 512, 4096] {
            let taps = Vec::from_iter((0..count).map(|k| 1.0 / (k + 3) as f32));
            let kernel = apply_fir::compile(options, &taps)?;
            assert_eq!(kernel.with(&x).collect(100)?, Vec::from_iter((0..100).map(|i| apply_fir(&taps, &x, i))));
            sizes.push(kernel.ir().lines().count());
        }
        assert!(sizes[1] <= 8 * sizes[0] && sizes[2] <= sizes[1], "{sizes:?}");
        Ok(())
    });
}
