//! The order of a float sum as `docs/calls.md` states it. This shares no code with the runtime.

use spmd_ir::types::Scalar;

/// The number of elements in a block.
const BLOCK_LEN: usize = 512;

/// Sums `values`, the bits of floats of type `ty` in row-major order, and returns the bits of the sum.
pub fn sum_floats(ty: Scalar, values: &[u64]) -> u64 {
    let accumulator_count = if ty == Scalar::F32 { 64 } else { 32 };
    // The `f64` sum of two `f32`s rounds to their `f32` sum.
    let add = |a: f64, b: f64| ty.to_float(ty.round(a + b));
    let sum_block = |block: &[u64]| {
        let sum_accumulator =
            |first| block.iter().skip(first).step_by(accumulator_count).map(|&bits| ty.to_float(bits)).fold(-0.0, add);
        let mut sums = Vec::from_iter((0..accumulator_count).map(sum_accumulator));
        while sums.len() > 1 {
            let upper = sums.split_off(sums.len() / 2);
            sums = sums.into_iter().zip(upper).map(|(lower, upper)| add(lower, upper)).collect();
        }
        sums[0]
    };
    ty.round(values.chunks(BLOCK_LEN).map(sum_block).fold(-0.0, |total, sum| total + sum))
}
