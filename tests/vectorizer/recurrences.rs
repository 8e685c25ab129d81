//! Loop-carried dependences, in registers and in local arrays.

use spmd::{Dim, ErrorKind};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_integers};

/// An edit distance whose row is thirteen values, each of which grows from the one before.
#[spmd::kernel]
fn compute_edit_distance(query: &[u8], words: &[[u8; 12]], i: Dim) -> u32 {
    let mut row = [0u32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
    for (k, &letter) in query.iter().enumerate() {
        let mut diagonal = row[0];
        row[0] = k as u32 + 1;
        for j in 0..12 {
            let best = (diagonal + u32::from(words[i][j] != letter)).min(row[j] + 1).min(row[j + 1] + 1);
            (diagonal, row[j + 1]) = (row[j + 1], best);
        }
    }
    row[12]
}

/// A delay line: the rate analysis needs one iteration for each stage.
#[spmd::kernel]
fn apply_delay_line(taps: &[u32], x: &[u32], i: Dim) -> u32 {
    let mut line = [0u32; 24];
    for tap in taps {
        for j in (1..24).rev() {
            line[j] = line[j - 1] + 1;
        }
        line[0] = x[i] ^ tap;
    }
    line[23]
}

/// Ascending and descending sweeps, with uniform or varying bounds, and with conditional stores.
#[spmd::kernel]
#[expect(clippy::needless_range_loop, reason = "a kernel has no `iter_mut`")]
fn sweep_row(#[constant] variation: usize, x: &[u32], from: usize, to: usize, i: Dim) -> u32 {
    let mut row = [0u32; 40];
    for j in 0..40 {
        row[j] = x[i] >> (j % 9);
    }
    let (from, to) = (from + i % variation, to - x[i] as usize % variation);
    for j in from..to {
        row[j + 1] = row[j] * 3 + row[j + 1];
    }
    for j in from + 1..=to {
        row[j] ^= row[j - 1] >> 1;
    }
    let mut j = to;
    while j > from {
        row[j - 1] += row[j] >> 2;
        j -= 1;
    }
    for j in from..to {
        if row[j] % 3 != 0 {
            row[j + 1] += row[j];
        }
    }
    for j in from..to {
        row[j + 1] += row[j];
        row[x[i] as usize % 40] += 1;
    }
    let mut hash = 0;
    for value in row {
        hash = hash * 31 + value;
    }
    hash
}

#[test]
fn counter_stays_uniform_when_analysis_converges_slowly() {
    let (x, taps): (&[_], &[_]) =
        (&generate_integers(100).collect::<Vec<_>>(), &generate_integers(30).collect::<Vec<_>>());
    let words: Vec<[u8; 12]> =
        x.iter().map(|bits| std::array::from_fn(|k| b'a' + (bits >> (2 * k)) as u8 % 4)).collect();
    let (query, words) = (&b"abcadbbca"[..], &words[..]);
    assert_results!(compute_edit_distance[](query, words), 100, guarded query, words);
    assert_results!(apply_delay_line[](taps, x), 100, guarded taps, x);
    assert_explanation!(compute_edit_distance[], with "uniform loop"; without "last lane", "gather");
    assert_explanation!(apply_delay_line[], with "uniform loop"; without "last lane", "gather");
}

#[test]
fn iteration_reads_previous_iterations_store() {
    for n in &LENGTHS[..6] {
        let x = &generate_integers(*n).collect::<Vec<_>>()[..];
        for (from, to) in [(0, 39), (3, 20), (7, 7), (1000, 9)] {
            assert_results!(sweep_row[1](x, from, to), *n, guarded x);
            assert_results!(sweep_row[5](x, from, to), *n, guarded x);
        }
    }
}

#[test]
fn out_of_bounds_first_iteration_faults() {
    on_every_target(|options| {
        for from in [39, 40, 1 << 40] {
            let error = sweep_row::compile(options, 1)?.with(&[7; 20], from, from + 2).collect(20).unwrap_err();
            assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[0][..])));
        }
        Ok(())
    });
}
