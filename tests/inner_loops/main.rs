//! Kernels whose elements run one at a time, with lanes along their own loops or arrays.

#![cfg(unix)]
#![allow(clippy::needless_range_loop, reason = "the kernels cover each form of loop")]

#[path = "../common/mod.rs"]
mod common;

/// Asserts that `kernel` gives the results of its plain function, for each element count and on every target.
macro_rules! assert_matches_plain {
    ($kernel:ident($($argument:expr),*), $counts:expr) => {
        crate::common::on_every_target(|options| {
            let kernel = $kernel::compile(options)?;
            for count in $counts {
                let expected: Vec<_> = (0..count).map(|i| $kernel($($argument,)* i)).collect();
                let actual = kernel.with($($argument),*).collect(count)?;
                // The text tells the zeros apart, and equates NaNs.
                assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{} of {count}", stringify!($kernel));
            }
            Ok(())
        })
    };
}

/// Asserts whether the explanation of `kernel` contains `text`, on every target that compiles.
macro_rules! assert_explains {
    ($kernel:ident, $text:literal, $expected:literal) => {
        crate::common::on_every_target(|options| {
            let explanation = $kernel::compile(options)?.explain().to_string();
            assert!(explanation.contains($text) == $expected || !explanation.contains("schedule:"), "{explanation}");
            Ok(())
        })
    };
}

mod array_results;
mod jamming;
mod local_arrays;
mod reductions;

/// Trip counts on each side of each number of lanes.
const TRIP_COUNTS: [usize; 12] = [0, 1, 7, 8, 15, 16, 17, 33, 64, 127, 200, 259];

fn generate_integers(count: usize) -> impl Iterator<Item = u32> {
    (1..=count as u64).map(|k| (k.wrapping_mul(k + 77).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32)
}

fn generate_floats(count: usize) -> Vec<f32> {
    generate_integers(count).map(|bits| bits as i32 as f32 / 1e9).collect()
}
