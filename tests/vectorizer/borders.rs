//! Indices that are affine in the interior of the range compile to contiguous loads.

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_floats};

#[spmd::kernel]
fn differs_from_previous(x: &[f32], i: Dim) -> bool {
    i == 0 || x[i - 1] != x[i]
}

#[spmd::kernel]
fn subtract_clamped(x: &[f32], i: Dim) -> f32 {
    x[i.saturating_sub(2)] - x[(i + 3).min(x.len() - 1)]
}

#[spmd::kernel]
fn sum_signed_clamp(x: &[f32], i: Dim) -> f32 {
    let mut sum = 0.0;
    for d in -2..=2 {
        sum += x[(i as i32 + d).clamp(0, x.len() as i32 - 1) as usize];
    }
    sum
}

#[spmd::kernel]
fn read_ring(x: &[f32], shift: usize, i: Dim) -> f32 {
    x[(i + shift) % x.len()]
}

#[spmd::kernel]
fn concatenate_slices(a: &[f32], b: &[f32], i: Dim) -> f32 {
    if i < a.len() { a[i] } else { b[i - a.len()] }
}

#[spmd::kernel]
fn read_reversed(x: &[f32], i: Dim) -> f32 {
    x[x.len() - 1 - i]
}

#[spmd::kernel]
fn sum_window(x: &[f32], width: usize, i: Dim) -> f32 {
    let mut sum = 0.0;
    for value in &x[i..i + width] {
        sum += value;
    }
    sum
}

#[spmd::kernel]
fn fir(#[constant] taps: &[f32], x: &[f32], i: Dim) -> f32 {
    let mut sum = 0.0;
    for j in (0..taps.len()).rev() {
        sum += taps[j] * x[i + j];
    }
    sum
}

#[spmd::kernel]
fn multiply_outer(rows: &[f32], cols: &[f32], i: Dim) -> f32 {
    rows[i / cols.len()] * cols[i % cols.len()]
}

#[spmd::kernel]
fn laplace(grid: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
    let (down, right) = ((y + 1).min(grid.nrows() - 1), (x + 1).min(grid.ncols() - 1));
    grid[[y.saturating_sub(1), x]] + grid[[down, x]] + grid[[y, x.saturating_sub(1)]] + grid[[y, right]]
}

#[spmd::kernel]
fn subtract_wrapped(x: &[f32], i: Dim) -> f32 {
    x[(i + x.len() - 1) % x.len()] - x[(i + 1) % x.len()]
}

#[spmd::kernel]
fn sum_box(x: &[f32], radius: i32, i: Dim) -> f32 {
    let mut sum = 0.0;
    for d in -radius..=radius {
        sum += x[(i as i32 + d).clamp(0, x.len() as i32 - 1) as usize];
    }
    sum
}

#[spmd::kernel]
#[allow(clippy::needless_range_loop, reason = "the counter is what is tested")]
fn sum_trailing(x: &[f32], width: usize, i: Dim) -> f32 {
    let mut sum = 0.0;
    for j in i.saturating_sub(width - 1)..=i {
        sum += x[j];
    }
    sum
}

#[spmd::kernel]
fn compute_coordinates(width: usize, i: Dim) -> [usize; 2] {
    [i / width, i % width]
}

#[test]
fn borders_match_at_every_length() {
    for n in LENGTHS {
        let (x, taps, short) = (&generate_floats(n)[..], &generate_floats(19)[..], &generate_floats(n / 3)[..]);
        assert_results!(differs_from_previous[](x), n, guarded x);
        assert_results!(subtract_clamped[](x), n, guarded x);
        assert_results!(sum_signed_clamp[](x), n, guarded x);
        assert_results!(read_ring[](x, n / 3), n, guarded x);
        assert_results!(concatenate_slices[](short, x), n + n / 3, guarded short, x);
        assert_results!(subtract_wrapped[](x), n, guarded x);
        assert_results!(sum_box[](x, 3), n, guarded x);
        assert_results!(sum_trailing[](x, 9), n, guarded x);
        for width in [1, 7, 1 << 31, 1 << 32, usize::MAX] {
            assert_results!(compute_coordinates[](width), n);
        }
        assert_results!(read_reversed[](x), n, guarded x);
        assert_results!(multiply_outer[](taps, x), 3 * n, guarded taps, x);
        let x = &generate_floats(n + 18)[..];
        assert_results!(sum_window[](x, 19), n, guarded x);
        assert_results!(fir[taps](x), n, guarded x);
    }
}

#[test]
fn clamped_stencil_matches_for_every_shape() {
    for (rows, cols) in [(1, 1), (3, 2), (2, 17), (4, 66), (3, 200)] {
        let grid = Array2::from_shape_vec((rows, cols), generate_floats(rows * cols)).unwrap();
        let expected = Array2::from_shape_fn((rows, cols), |(y, x)| laplace(grid.view(), y, x));
        on_every_target(|options| {
            assert_eq!(laplace::compile(options)?.with(grid.view()).collect((rows, cols))?, expected);
            Ok(())
        });
    }
}

#[test]
fn interior_has_no_gather() {
    assert_explanation!(differs_from_previous[], with "plain load"; without "gather");
    assert_explanation!(subtract_clamped[], with "plain load", "borders only"; without "gather");
    assert_explanation!(sum_signed_clamp[], with "plain load", "borders only"; without "gather");
    assert_explanation!(read_ring[], with "plain load"; without "gather");
    assert_explanation!(read_reversed[], with "-4 bytes apart"; without "gather");
    assert_explanation!(sum_window[], with "plain load"; without "gather", "each lane");
    assert_explanation!(fir[&[1.0, 2.0, 3.0]], with "plain load", "check before the loop"; without "in the loop");
    assert_explanation!(laplace[], with "plain load", "borders only"; without "gather");
}
