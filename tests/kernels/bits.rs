//! Random inputs yield the plain function's bits on every target.

use std::fmt::Debug;

use proptest::collection::vec;
use proptest::num::f32::ANY;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use spmd::{Error, Options};

use crate::common::list_targets;
use spmd_examples::quickstart::kernels::{Metric, group_mean, measure, newton, risk, scale};

/// Lengths exceed two iterations of the widest interleaved loop.
const LENGTHS: std::ops::Range<usize> = 0..300;
const GROUPS: usize = 40;

/// The bits of a float. All NaNs are alike, because the sign and payload of a computed one are unspecified.
fn to_canonical_bits(value: f32) -> Option<u32> {
    (!value.is_nan()).then(|| value.to_bits())
}

/// Asserts that `collect` returns the `n` results of `plain` on every target, compared by `key`.
fn assert_matches_plain<T, K: Debug + PartialEq>(
    n: usize,
    key: fn(T) -> K,
    plain: impl Fn(usize) -> T,
    collect: impl Fn(&Options) -> Result<Vec<T>, Error>,
) -> Result<(), TestCaseError> {
    let expected: Vec<K> = (0..n).map(plain).map(key).collect();
    for target in list_targets() {
        let actual: Vec<K> = collect(&Options::default().target(target))?.into_iter().map(key).collect();
        prop_assert_eq!(&actual, &expected, "on {}", target);
    }
    Ok(())
}

/// Ordinary floats, mixed with subnormals, zeros, infinities and NaN.
fn generate_float() -> impl Strategy<Value = f32> + Clone {
    prop_oneof![3 => -1e3f32..1e3, 1 => ANY]
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn scale_agrees(x in vec(generate_float(), LENGTHS), s in generate_float()) {
        assert_matches_plain(x.len(), to_canonical_bits, |i| scale(&x, s, i), |options| scale::compile(options)?.with(&x, s).collect(x.len()))?;
    }

    #[test]
    fn measure_agrees(pairs in vec((generate_float(), generate_float()), LENGTHS), euclidean: bool) {
        let metric = if euclidean { Metric::Euclidean } else { Metric::Manhattan };
        let (samples, targets): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        assert_matches_plain(samples.len(), to_canonical_bits, |i| measure(metric, &samples, &targets, i), |options| {
            measure::compile(options, metric)?.with(&samples, &targets).collect(samples.len())
        })?;
    }

    // The loop ends for positive numbers whose squares stay finite, and at once for NaN.
    #[test]
    fn newton_agrees(x in vec(prop_oneof![9 => (-40f32..40.0).prop_map(f32::exp2), 1 => Just(f32::NAN)], LENGTHS)) {
        assert_matches_plain(x.len(), to_canonical_bits, |i| newton(&x, i), |options| newton::compile(options)?.with(&x).collect(x.len()))?;
    }

    // A negative group would be far out of bounds, if an idle lane read the tables.
    #[test]
    fn group_mean_agrees(
        rows in vec(prop_oneof![4 => 0..GROUPS as i32, 1 => i32::MIN..0], LENGTHS),
        totals in vec(generate_float(), 1..=GROUPS),
        counts in vec(generate_float(), GROUPS),
    ) {
        let group: Vec<i32> = rows.into_iter().map(|g| g.min(totals.len() as i32 - 1)).collect();
        assert_matches_plain(group.len(), to_canonical_bits, |i| group_mean(&group, &totals, &counts, i), |options| {
            group_mean::compile(options)?.with(&group, &totals, &counts).collect(group.len())
        })?;
    }

    #[test]
    fn risk_agrees(
        orders in vec((prop_oneof![9 => 92f32..108.0, 1 => ANY], -1000..1000, 0..GROUPS as u32), LENGTHS),
        last in vec(98f32..102.0, GROUPS),
        held in vec(-1000..1000, GROUPS),
    ) {
        let (price, quantity, symbol): (Vec<_>, Vec<_>, Vec<_>) = orders.into_iter().collect();
        assert_matches_plain(price.len(), |passes| passes, |i| risk(&price, &quantity, &symbol, &last, &held, 8e4, 1200, i), |options| {
            risk::compile(options)?.with(&price, &quantity, &symbol, &last, &held, 8e4, 1200).collect(price.len())
        })?;
    }
}
