//! Reductions, recurrences and searches along each element's row.

use spmd::{Dim, ErrorKind};

use crate::common::{GuardSide, Guarded, on_every_target};
use crate::{TRIP_COUNTS, generate_floats, generate_integers};

const ROW_COUNT: usize = 35;
const ROW_COUNTS: [usize; 3] = [1, 9, ROW_COUNT];

#[spmd::kernel]
fn compute_dot(rows: &[i8], query: &[i8], i: Dim) -> i32 {
    let mut sum = 0;
    for (&a, &b) in rows[i * query.len()..][..query.len()].iter().zip(query) {
        sum += a as i32 * b as i32;
    }
    sum
}

#[spmd::kernel]
fn summarize_bytes(rows: &[i8], width: usize, i: Dim) -> [i64; 4] {
    let (mut count, mut balance, mut minimum, mut parity) = (0usize, 5i64, 100i8, false);
    for k in (0..width).rev() {
        let value = rows[i * width + k];
        if value > 20 {
            count += 1;
        }
        (balance, minimum, parity) = (balance - value as i64, minimum.min(value), parity ^ (value < 0));
    }
    [count as i64, balance, minimum as i64, parity as i64]
}

#[spmd::kernel]
fn sum_squares(rows: &[[i16; 48]], i: Dim) -> i32 {
    let mut sum = 0i32;
    for value in rows[i] {
        sum = sum.wrapping_add(value as i32 * value as i32);
    }
    sum
}

#[test]
fn integer_reductions_stay_inside_their_rows() {
    for (width, guard) in TRIP_COUNTS.into_iter().zip(GuardSide::BOTH.into_iter().cycle()) {
        let rows =
            Guarded::new(&generate_integers(ROW_COUNT * width).map(|bits| bits as i8).collect::<Vec<_>>(), guard);
        assert_matches_plain!(compute_dot(&rows, &rows[..width]), ROW_COUNTS);
        assert_matches_plain!(summarize_bytes(&rows, width), ROW_COUNTS);
    }
    assert_matches_plain!(sum_squares(&[[i16::MIN; 48], [-3; 48], [i16::MAX; 48]]), [3]);
    assert_explains!(compute_dot, "lanes along this loop", true);
    assert_explains!(compute_dot, "elements run one at a time from", true);
    assert_explains!(sum_squares, "lanes along this loop", true);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn dot_product_multiplies_pairs() {
    if let Ok(kernel) = compute_dot::compile(&spmd::Options::default().target(spmd::Target::Avx2)) {
        assert!(kernel.asm().contains("vpmaddwd"));
    }
}

#[spmd::kernel]
fn reduce_softmax(rows: &[f32], width: usize, i: Dim) -> [f32; 2] {
    let (mut maximum, mut sum) = (f32::NAN, 0.0);
    for k in 1..=width {
        maximum = maximum.max(rows[i * width + k - 1]);
    }
    for k in 0..width {
        sum += (rows[i * width + k] - maximum).exp();
    }
    [maximum, sum]
}

#[spmd::kernel]
fn find_first_maximum(rows: &[f32], width: usize, i: Dim) -> [f64; 2] {
    let (mut maximum, mut index) = (f32::MIN, usize::MAX);
    for k in 0..width {
        if rows[i * width + k] > maximum {
            (maximum, index) = (rows[i * width + k], k);
        }
    }
    [maximum as f64, index as f64]
}

#[spmd::kernel]
fn find_range(rows: &[f32], width: usize, i: Dim) -> [f64; 2] {
    let (mut minimum, mut maximum) = (f64::NAN, f64::NAN);
    for &value in &rows[i * width..][..width] {
        (minimum, maximum) = (minimum.min(-value as f64), maximum.max(value as f64));
    }
    [minimum, maximum]
}

#[test]
fn extrema_order_the_zeros_and_ignore_nans() {
    for (background, exception) in [(-0.0, 0.0), (-1.0, -0.0), (f32::NAN, f32::NEG_INFINITY), (f32::NAN, f32::NAN)] {
        let mut rows = vec![background; 3 * 250];
        (rows[0], rows[250 + 77], rows[500 + 241]) = (exception, exception, exception);
        assert_matches_plain!(find_range(&rows, 250), [3]);
        assert_matches_plain!(reduce_softmax(&rows, 250), [3]);
    }
    assert_explains!(find_range, "lanes along this loop", true);
}

#[test]
fn float_recurrences_keep_their_bits() {
    for width in TRIP_COUNTS {
        let random = generate_floats(ROW_COUNT * width);
        let special =
            generate_integers(random.len()).map(|bits| [-0.0, -1.0, f32::NAN, 0.0][bits as usize % 4]).collect();
        let ascending = (0..random.len()).map(|k| k as f32).collect();
        for rows in [random, special, ascending] {
            assert_matches_plain!(reduce_softmax(&rows, width), ROW_COUNTS);
            assert_matches_plain!(find_first_maximum(&rows, width), ROW_COUNTS);
        }
    }
    assert_explains!(reduce_softmax, "lanes along this loop", true);
    assert_explains!(find_first_maximum, "lanes along this loop", true);
}

#[spmd::kernel]
fn sum_until_terminator(rows: &[u32], width: usize, i: Dim) -> u32 {
    let mut sum = 0u32;
    for k in 0..width {
        let (value, previous) = (rows[i * width + k], if k > 0 { rows[i * width + k - 1] } else { 7 });
        if value.is_multiple_of(128) {
            break;
        }
        sum = sum.wrapping_add(value ^ previous);
    }
    sum
}

#[test]
fn exits_and_faults_come_in_order() {
    for width in TRIP_COUNTS {
        let rows: Vec<_> = generate_integers(ROW_COUNT * width).collect();
        assert_matches_plain!(sum_until_terminator(&rows, width), ROW_COUNTS);
    }
    let mut rows = vec![1; 500];
    on_every_target(|options| {
        let (kernel, mut sums) = (sum_until_terminator::compile(options)?, [0; 4]);
        rows[499] = 1;
        let error = kernel.with(&Guarded::new(&rows, GuardSide::BOTH[0]), 200).run(&mut sums).unwrap_err();
        assert_eq!((error.kind(), sums), (ErrorKind::IndexOutOfBounds, [6, 6, 0, 0]));
        rows[499] = 0;
        assert_eq!(kernel.with(&Guarded::new(&rows, GuardSide::BOTH[1]), 200).collect(3)?, [6, 6, 6]);
        Ok(())
    });
    assert_explains!(sum_until_terminator, "lanes along this loop", true);
}
