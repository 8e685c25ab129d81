//! Loops in which each element reads its own row of a matrix, which compile to blocked transposed loads.

use spmd::ndarray::{ArrayView2, s};
use spmd::{Dim, ErrorKind};

use crate::common::{GuardSide, Guarded, on_every_target};
use crate::{generate_floats, generate_integers};

/// Row lengths on each side of a block of each type.
const WIDTHS: [usize; 8] = [1, 3, 4, 7, 15, 16, 17, 40];
const ROWS: usize = 128;

#[spmd::kernel]
fn sum_weighted(rows: &[f32], weights: &[f32], i: Dim) -> f32 {
    let mut sum = 0.0;
    for (value, weight) in rows[i * weights.len()..].iter().zip(weights) {
        sum += value * weight;
    }
    sum
}

#[spmd::kernel]
fn sum_rows_reversed(rows: &[f64], width: usize, i: Dim) -> f64 {
    let mut sum = 0.0;
    for k in 0..width {
        sum = 0.5 * sum + rows[(ROWS - 1 - i) * width + k];
    }
    sum
}

/// Skips columns, and reads each row `passes` times.
#[spmd::kernel]
fn compute_checksum(rows: ArrayView2<u8>, width: usize, passes: usize, i: Dim) -> u32 {
    let mut sum = 0u32;
    for pass in 0..passes {
        for k in pass..width {
            if k % 5 != 2 {
                sum = sum.wrapping_mul(31).wrapping_add(rows[[i, k]] as u32);
            }
        }
    }
    sum
}

#[test]
fn rows_are_read_inside_their_bounds() {
    for width in WIDTHS {
        let (rows, weights) = (&generate_floats(ROWS * width)[..], &generate_floats(width)[..]);
        assert_results!(sum_weighted[](rows, weights), ROWS, guarded rows);
        let rows = &rows.iter().map(|&value| f64::from(value)).collect::<Vec<_>>()[..];
        assert_results!(sum_rows_reversed[](rows, width), ROWS, guarded rows);
        for guard in GuardSide::BOTH {
            let bytes = Guarded::new(&generate_integers(ROWS * width).map(|v| v as u8).collect::<Vec<_>>(), guard);
            let rows = ArrayView2::from_shape((ROWS, width), &bytes[..]).unwrap();
            assert_results!(compute_checksum[](rows, width, 2), ROWS);
            assert_results!(compute_checksum[](rows.slice(s![..;-1, ..]), width, 2), ROWS);
        }
    }
    assert_explanation!(sum_rows_reversed[], with "transposed");
}

/// The column index ascends in the outer loop and descends in the inner one.
#[spmd::kernel]
fn convolve_row(rows: ArrayView2<u8>, taps: &[u32], i: Dim) -> u32 {
    let mut sum = 0;
    for j in 0..rows.ncols() + 1 - taps.len() {
        for k in 0..taps.len() {
            sum += taps[k] * rows[[i, j + (taps.len() - 1 - k)]] as u32;
        }
    }
    sum
}

#[test]
fn descending_indices_read_the_correct_columns() {
    for width in &WIDTHS[1..] {
        let bytes = Vec::from_iter(generate_integers(ROWS * width).map(|bits| bits as u8));
        let rows = ArrayView2::from_shape((ROWS, *width), &bytes).unwrap();
        assert_results!(convolve_row[](rows, &[1, 300]), ROWS);
    }
}

#[test]
fn read_past_row_end_is_a_fault() {
    let bytes = Guarded::new(&[1; ROWS * 20], GuardSide::After);
    let rows = ArrayView2::from_shape((ROWS, 20), &bytes[..]).unwrap();
    on_every_target(|options| {
        let error = compute_checksum::compile(options)?.with(rows, 21, 1).collect(ROWS).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[0][..])));
        Ok(())
    });
}
