use spmd::random::{normal_f32, normal_f64, philox4x32, uniform_f32, uniform_f64};
use spmd::{Dim, Options};

use crate::common::{list_targets, on_every_target};

#[spmd::kernel]
fn compute_blocks(counters: &[[u32; 4]], keys: &[[u32; 2]], i: Dim) -> (u32, u32, u32, u32) {
    let words = philox4x32(counters[i], keys[i]);
    (words[0], words[1], words[2], words[3])
}

#[spmd::kernel]
fn draw_each_kind(seed: u64, first: u64, draw: u64, i: Dim) -> (f32, f64, f32, f64) {
    let index = first + i as u64;
    (
        uniform_f32(seed, index, draw),
        uniform_f64(seed, index, draw),
        normal_f32(seed, index, draw),
        normal_f64(seed, index, draw),
    )
}

/// The four kinds of number for `COUNT` indices from `first`.
fn generate_columns(seed: u64, first: u64, draw: u64) -> [Vec<f64>; 4] {
    let (a, b, c, d) = draw_each_kind::with(seed, first, draw).collect(COUNT).unwrap();
    [a.into_iter().map(f64::from).collect(), b, c.into_iter().map(f64::from).collect(), d]
}

const COUNT: usize = 200_000;

/// Checks that the mean of `values` is within four standard errors of `mean`.
fn assert_mean(values: impl Iterator<Item = f64>, mean: f64, variance: f64) {
    let measured = values.sum::<f64>() / COUNT as f64;
    assert!((measured - mean).abs() < 4.0 * (variance / COUNT as f64).sqrt(), "{measured} is far from {mean}");
}

/// The vectors are those published with Random123.
#[test]
fn philox_matches_known_answer_vectors() {
    let counters = [[0; 4], [u32::MAX; 4], [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]];
    let keys = [[0; 2], [u32::MAX; 2], [0xa4093822, 0x299f31d0]];
    let expected = [
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ];
    assert_eq!([0, 1, 2].map(|i| philox4x32(counters[i], keys[i])), expected);
    for target in list_targets() {
        let kernel = compute_blocks::compile(&Options::default().target(target)).unwrap();
        let (a, b, c, d) = kernel.with(&counters, &keys).collect(3).unwrap();
        assert_eq!([0, 1, 2].map(|i| [a[i], b[i], c[i], d[i]]), expected, "{target:?}");
    }
}

#[test]
fn uniform_uses_leading_bits_of_philox_words() {
    let (seed, index, number) = (0x299f31d0_a4093822, 0x85a308d3_243f6a88, 0x03707344_13198a2e);
    for (draw, word) in (4 * number..).zip([0xd16cfe, 0x94fdcc, 0x5001e4, 0x24126e]) {
        assert_eq!(uniform_f32(seed, index, draw), (word | 1) as f32 / 2f32.powi(24));
    }
    let [.., high, low] = philox4x32([1, 0, 3, 1 << 30], [2, 0]).map(u64::from);
    assert_eq!(uniform_f64(2, 1, 7), ((high << 32 | low) >> 11 | 1) as f64 / 2f64.powi(53));
}

/// Draws in loops, which reuse a Philox block across iterations where only `draw` changes.
#[spmd::kernel]
fn draw_in_loops(seeds: &[u64], steps: u64, i: Dim) -> (f32, f64, f32, f32, u64) {
    let (index, seed) = (i as u64, seeds[i % 2]);
    let (mut plain, mut mixed, mut nested, mut guarded, mut tries) = (0.0, 0.0, 0.0, 0.0, 0);
    for step in 0..steps {
        plain += normal_f32(seed, index, 2 * step) * uniform_f32(seed, index, 2 * step + 1);
        mixed += uniform_f64(seed, index, step) * f64::from(uniform_f32(seed + 1, index, steps - step));
        for inner in 0..step % 3 {
            nested += uniform_f32(seed, index + step, inner) + uniform_f32(seed + step, index, inner);
        }
        if (index + step).is_multiple_of(3) {
            guarded += uniform_f32(9, index, step + index % 5);
        }
    }
    while uniform_f32(seed, index, tries) > 0.2 {
        tries += 1;
    }
    (plain, mixed, nested, guarded, tries)
}

#[test]
fn draws_in_loops_match_plain_function() {
    on_every_target(|options| {
        let (a, b, c, d, e) = draw_in_loops::compile(options)?.with(&[3, 4], 11).collect(203)?;
        (0..203).for_each(|i| assert_eq!((a[i], b[i], c[i], d[i], e[i]), draw_in_loops(&[3, 4], 11, i)));
        Ok(())
    });
}

#[test]
fn draws_match_plain_function_on_every_target() {
    let first = u64::from(u32::MAX) - 1000;
    for target in list_targets() {
        let kernel = draw_each_kind::compile(&Options::default().target(target)).unwrap();
        let (a, b, c, d) = kernel.with(u64::MAX, first, 5).collect(5001).unwrap();
        for i in 0..a.len() {
            assert_eq!((a[i], b[i], c[i], d[i]), draw_each_kind(u64::MAX, first, 5, i), "{target:?}");
        }
    }
}

#[test]
fn moments_match_distributions() {
    let uniform_moment = |k: i32| 1.0 / f64::from(k + 1);
    let normal_moment = |k: i32| if k % 2 == 1 { 0.0 } else { (1..k).step_by(2).map(f64::from).product() };
    let columns = generate_columns(1, 0, 0);
    for (column, values) in columns.iter().enumerate() {
        let moment = |k| if column < 2 { uniform_moment(k) } else { normal_moment(k) };
        for k in 1..=4 {
            assert_mean(values.iter().map(|value| value.powi(k)), moment(k), moment(2 * k) - moment(k).powi(2));
        }
    }
    assert!(columns[..2].iter().flatten().all(|&value| 0.0 < value && value < 1.0));
}

#[test]
fn both_words_of_each_argument_decorrelate_draws() {
    let [.., base] = generate_columns(0, 0, 0);
    for step in [1, 2, 1 << 33] {
        for [.., other] in [generate_columns(step, 0, 0), generate_columns(0, step, 0), generate_columns(0, 0, step)] {
            assert_mean(base.iter().zip(other).map(|(a, b)| a * b), 0.0, 1.0);
        }
    }
}
