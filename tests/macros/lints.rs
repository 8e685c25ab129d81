//! Functions that raise no lint as plain Rust, and so must raise none with the attribute.

#![deny(unused, nonstandard_style, unreachable_pub, missing_copy_implementations, single_use_lifetimes)]
#![forbid(clippy::unwrap_used, clippy::panic)]
#![warn(clippy::nursery)]
#![allow(clippy::missing_const_for_fn, clippy::suboptimal_flops, reason = "these are about the plain Rust")]

use spmd::Dim;

use crate::agrees;

#[derive(Clone, Copy, Debug, PartialEq, Eq, spmd::Value)]
enum Mode {
    Low,
    High,
}

#[spmd::function]
fn low_byte(word: u32, (shift, mode): (u32, Mode)) -> u8 {
    if mode == Mode::High {
        return (word >> 24) as u8;
    }
    ((word >> shift) % 256) as u8
}

#[spmd::function]
#[must_use]
fn get_tail(x: &[u32], from: usize) -> &[u32] {
    &x[from..]
}

/// It has documentation, and other attributes.
#[spmd::kernel]
#[inline(never)]
#[expect(clippy::cast_precision_loss, reason = "the position is small")]
fn compute_level(words: &[u32], _unused: f32, i: Dim) -> (u8, f32) {
    const STEP: f32 = 0.5;
    let (low, high) = (words[i], words[0]);
    let mut total = [0; 2];
    for word in get_tail(words, i) {
        total[i % 2] += word;
    }
    let mode = if words.is_empty() || low < high { Mode::Low } else { Mode::High };
    let level = match (low + high) * 2 {
        0 => return (0, 0.0),
        other if other > total[0] => -STEP,
        _ => (i as f32).exp() - 1.0,
    };
    assert!(level != 0.0 || i == 0, "no level");
    (low_byte(total[1] - low, (3, mode)), (level + 1.0).sqrt())
}

#[derive(Clone, Copy, PartialEq, Eq, spmd::Value)]
struct Cell {
    mode: Mode,
    corners: [u8; 4],
}

#[spmd::function]
const fn double_value(value: u8) -> u8 {
    const FACTOR: u8 = 2;
    value.wrapping_mul(FACTOR)
}

#[spmd::kernel]
fn swap_corners(cells: &[Cell], first: &Cell, at: (usize, usize), i: Dim) -> u8 {
    let (mut cell, mut last) = (cells[i], 0);
    #[cfg(test)]
    std::mem::swap(&mut cell.corners[at.0], &mut last);
    cell.corners.swap(0, at.1);
    assert_eq!(cell.mode, first.mode);
    for corner in &cell.corners[1..] {
        last ^= Ord::min(*corner, 9);
    }
    if cell == *first { last } else { self::double_value(cell.corners[at.1]) }
}

macro_rules! with_result {
    ($name:ident, $result:ident => $body:block) => {
        #[spmd::kernel]
        fn $name(words: &[u32], i: Dim) -> f32 {
            let $result = compute_level(words, 0.0, i);
            $body
        }
    };
}

with_result!(level, result => { result.1 });

#[test]
fn lint_free_kernels_run() {
    agrees!(level(&[9, 700, 3]), 3);
    let cells = [[0, 0, 0, 0], [1, 20, 3, 4]].map(|corners| Cell { mode: Mode::Low, corners });
    agrees!(swap_corners(&cells, &cells[0], (1, 2)), 2);
}
