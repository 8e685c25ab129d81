//! Divergent control flow, and loop-invariant code motion.

use spmd::{Dim, ErrorKind};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_floats, generate_integers};

#[spmd::kernel]
fn collatz(seeds: &[u32], limit: u32, i: Dim) -> (u32, u64) {
    let (mut n, mut steps) = (seeds[i] as u64 + 1, 0);
    while n != 1 {
        if steps == limit {
            return (0, n);
        }
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    (steps, n)
}

#[spmd::kernel]
fn normalize_value(weights: &[f32], x: &[f32], i: Dim) -> f32 {
    let mut total = 0.0;
    for weight in weights {
        total += weight;
    }
    x[i] / total
}

#[spmd::kernel]
fn read_if_negative(x: &[f32], spare: &[f32], i: Dim) -> f32 {
    if x[i] < 0.0 { spare[3] + spare[i] } else { x[i] }
}

#[spmd::kernel]
fn count_until_wrap(x: &[f32], step: u32, i: Dim) -> f32 {
    let (value, mut count) = (x[i], 1u32);
    while count != 0 {
        count = count.wrapping_add(step);
    }
    value + count as f32
}

#[test]
fn lanes_leave_a_loop_by_different_exits() {
    for n in LENGTHS {
        let seeds: Vec<_> = generate_integers(n).map(|seed| seed % 1000).collect();
        let expected: (Vec<_>, Vec<_>) = (0..n).map(|i| collatz(&seeds, 60, i)).unzip();
        on_every_target(|options| {
            assert_eq!(collatz::compile(options)?.with(&seeds, 60).collect(n)?, expected);
            Ok(())
        });
    }
}

#[test]
fn uniform_loop_is_hoisted() {
    let (weights, x) = (&generate_floats(37)[..], &generate_floats(100)[..]);
    assert_results!(normalize_value[](weights, x), 100, guarded weights, x);
    assert_explanation!(normalize_value[], with "uniform loop", "before the loop"; without "in the loop");
}

#[test]
fn unreached_check_does_not_fail() {
    for n in LENGTHS {
        let (x, spare) = (&generate_floats(n)[..], &[0.0f32; 0][..]);
        assert_results!(read_if_negative[](x, spare), n, guarded x, spare);
    }
}

#[test]
fn fault_precedes_hoisted_infinite_loop() {
    on_every_target(|options| {
        let error = count_until_wrap::compile(options)?.with(&[], 0).collect(5).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[0][..])));
        Ok(())
    });
}
