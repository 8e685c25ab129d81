//! The short forms of `min`, `max` and `as`, for operands whose ranges are known, keep every special case.

use spmd::Dim;

const EDGES: [f32; 12] =
    [f32::NEG_INFINITY, -3e9, -1.5, -0.5, -0.0, 0.0, 0.5, 254.9, 256.0, 3e9, f32::INFINITY, f32::NAN];

/// The bits of `value`, with one representation for every NaN.
#[spmd::function]
fn to_canonical_bits(value: f32) -> u32 {
    if value.is_nan() { u32::MAX } else { value.to_bits() }
}

#[spmd::kernel]
fn select_extremes(pairs: &[(f32, f32)], i: Dim) -> [u32; 6] {
    let (a, b) = pairs[i];
    let number = a.max(-7.0);
    [
        to_canonical_bits(a.abs().max(b)),
        to_canonical_bits(b.min(a * a)),
        to_canonical_bits(number.max(b)),
        to_canonical_bits(b.min(number)),
        to_canonical_bits(number.min(b.min(9.0))),
        to_canonical_bits(number.abs().max(b)),
    ]
}

#[test]
fn min_and_max_ignore_nan_and_order_zeros() {
    let pairs: Vec<_> = EDGES.iter().flat_map(|&a| EDGES.map(|b| (a, b))).collect();
    // The reference is explicit, since `std` leaves the order of the zeros open.
    let max = |a: f32, b: f32| if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_lt() { b } else { a };
    let min = |a: f32, b: f32| -max(-a, -b);
    let compute_expected = |&(a, b): &(f32, f32)| {
        let n = max(a, -7.0);
        [max(a.abs(), b), min(b, a * a), max(n, b), min(b, n), min(n, min(b, 9.0)), max(n.abs(), b)]
            .map(to_canonical_bits)
    };
    let expected: Vec<_> = pairs.iter().map(compute_expected).collect();
    crate::common::on_every_target(|options| {
        assert_eq!(select_extremes::compile(options)?.with(&pairs).collect(pairs.len())?, expected);
        Ok(())
    });
}

#[spmd::kernel]
fn convert_clamped(table: &[i64; 256], x: &[f32], i: Dim) -> [i64; 3] {
    let entry = table[x[i].clamp(0.0, 255.0).floor() as usize];
    [x[i].min(255.5) as u8 as i64, x[i].clamp(-9.0, 1e9) as i32 as i64, entry + (x[i].clamp(-1.0, 1.0) * 0.5) as i64]
}

#[test]
fn a_clamped_float_is_an_index_that_needs_no_check() {
    let (table, x) = (std::array::from_fn(|k| 3 * k as i64 + 1), EDGES.repeat(11));
    assert_results!(convert_clamped[](&table, &x), x.len());
    assert_explanation!(convert_clamped[]; without "check of each lane");
}
