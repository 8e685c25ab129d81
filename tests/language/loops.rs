//! `for`, `while` and `loop`, with their exits, at every rate.

use spmd::Dim;

use crate::branches::at_every_rate;
use crate::check;
use crate::inputs::{N, below, bytes, floats, ints};

at_every_rate! {
    fn ranges(k, x) -> [i32; 6] {
        let mut sums = [0; 6];
        for j in 0..k { sums[0] = sums[0] * 2 + j + x; }
        for j in -2..=k { sums[1] = sums[1] * 2 + j; }
        for j in (k..6).rev() { sums[2] = sums[2] * 2 + j; }
        for j in (k..20).step_by(3) { sums[3] = sums[3] * 2 + j; }
        for j in (0..=k).rev().step_by(2) { sums[4] = sums[4] * 2 + j; }
        for (n, j) in (k..9).step_by(2).rev().enumerate() { sums[5] += n as i32 * j; }
        sums
    }
}

at_every_rate! {
    fn ranges_at_the_ends_of_their_type(k, x) -> (u32, i32, u64) {
        let (mut up, mut down, mut wide) = (0, 0, 0);
        for j in (250 + k.max(0).min(5)) as u8..=u8::MAX { up += j as u32; }
        for j in (i8::MIN..=(k - 125) as i8).rev() { down += j as i32 + x; }
        for j in (u64::MAX - 9..=u64::MAX).step_by(k.unsigned_abs() as usize + 1) { wide ^= j; }
        for j in (-100..100i8).step_by(70) { down += j as i32; }
        (up, down, wide)
    }
}

at_every_rate! {
    fn an_open_range(k, x) -> i32 {
        for j in k.. {
            if j * j > x {
                return j;
            }
        }
        unreachable!()
    }
}

at_every_rate! {
    fn while_with_a_compound_condition(k, x) -> (u32, i32) {
        let (mut n, mut steps) = (x.unsigned_abs() + 1, 0);
        while n != 1 && (steps < k * 4 || n % 2 == 0) {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        (n, steps)
    }
}

at_every_rate! {
    fn loop_with_a_value(k, x) -> (i32, f32) {
        let mut n = 0;
        let mut scale = 1.0;
        loop {
            n += 1;
            if n > k { break (n, scale); }
            scale *= 1.5;
            if n * 20 > x { break (-n, scale + 1.0); }
        }
    }
}

at_every_rate! {
    fn break_and_continue(k, x) -> (i32, i32) {
        let (mut sum, mut last) = (0, -1);
        for j in 0..12 {
            if j == k { continue; }
            last = j;
            if (x + j) % 3 == 0 { continue; }
            sum += j;
            if sum > x + k { break; }
            sum += 1;
        }
        (sum, last)
    }
}

at_every_rate! {
    fn labels_leave_nested_loops(k, x) -> i32 {
        let mut trace = 0;
        'rows: for row in 0..5 {
            let mut column = 0;
            'columns: while column < 4 {
                column += 1;
                for depth in 0..k {
                    trace += 1;
                    if depth == row { continue 'columns; }
                    if (x + depth) % 7 == 0 { continue 'rows; }
                    if trace > x + 60 { break 'rows; }
                    if depth + column == 6 { break 'columns; }
                    if trace == 33 { return -row; }
                }
                trace += 2;
            }
            trace += 3;
        }
        trace
    }
}

at_every_rate! {
    #[allow(clippy::mut_range_bound)]
    fn bounds_are_read_once_and_the_counter_is_a_copy(k, x) -> i32 {
        let mut end = k;
        for mut j in 0..end {
            j *= x;
            end += j;
        }
        end
    }
}

at_every_rate! {
    fn variables_swap_on_the_back_edge(k, x) -> (i32, i32, i32) {
        let (mut a, mut b, mut c) = (x, 1, 2);
        for _ in 0..k {
            (a, b, c) = (b, c, a);
        }
        while b != 0 {
            (a, b) = (b, a % b);
        }
        (a, b, c)
    }
}

at_every_rate! {
    fn a_loop_in_a_condition_and_in_an_arm(k, x) -> i32 {
        let mut n = x.abs();
        match k {
            0 => while n > 9 { n /= 3 },
            1 | 2 => for j in 1..=k { n += j },
            _ => {}
        }
        let digits = loop { if n < 10 { break 1 } n /= 10; if n < 10 { break 2 } };
        digits * 10 + n
    }
}

#[test]
fn loops_over_slices() {
    #[spmd::function]
    fn iterate_each_way(taps: &[f32], x: &[f32], i: usize) -> [f32; 8] {
        let mut sums = [0.0; 8];
        for c in taps {
            sums[0] = sums[0] * x[i] + c;
        }
        for &c in taps.iter().rev() {
            sums[1] = sums[1] * x[i] + c;
        }
        for (j, c) in taps.iter().enumerate() {
            sums[2] += c * x[i + j];
        }
        for (c, v) in taps.iter().zip(&x[i..]) {
            sums[3] += *c * *v - c * v;
        }
        for (j, (&c, &v)) in taps.iter().zip(x.iter().step_by(2)).enumerate().rev() {
            sums[4] = sums[4] * 0.5 + c * v + j as f32;
        }
        for (j, c) in (1..).zip(taps.iter().copied().skip(1).take(3)) {
            sums[5] += c / j as f32;
        }
        for pair in taps.windows(2) {
            sums[6] += (pair[1] - pair[0]).abs();
        }
        for chunk in taps.chunks(3) {
            sums[7] += chunk[chunk.len() - 1];
        }
        sums
    }

    #[spmd::kernel]
    fn constant(#[constant] taps: &[f32], x: &[f32], i: Dim) -> [f32; 8] {
        iterate_each_way(taps, x, i)
    }

    #[spmd::kernel]
    fn uniform(taps: &[f32], x: &[f32], i: Dim) -> [f32; 8] {
        iterate_each_way(taps, x, i)
    }

    #[spmd::kernel]
    fn varying(taps: &[f32], x: &[f32], i: Dim) -> [f32; 8] {
        iterate_each_way(&taps[i % 5..i % 5 + i % 7], x, i)
    }

    let (taps, x) = (floats(1), floats(2));
    for len in [0, 1, 7] {
        check!(constant[&taps[..len]](&x), N - 8);
        check!(uniform(&taps[..len], &x), N - 8);
    }
    check!(varying(&taps, &x), N - 8);
}

#[test]
fn loops_over_arrays() {
    #[spmd::kernel]
    fn sum_neighbours(x: &[i32], weights: [i32; 3], i: Dim) -> i32 {
        let mut sum = 0;
        for (dx, weight) in [(-1, 1), (0, 2), (1, 1)] {
            sum += weight * x[(i as isize + dx).clamp(0, x.len() as isize - 1) as usize];
        }
        let mut local = [x[i], 2, sum];
        for (value, weight) in local.into_iter().zip(weights) {
            local[2] = 0;
            sum += value * weight;
        }
        for value in &local {
            sum ^= value;
        }
        sum
    }
    let x = ints(1);
    check!(sum_neighbours(&x, [3, -1, 4]), N);
}

#[test]
fn rows_of_a_sparse_matrix() {
    #[spmd::kernel]
    fn multiply_row(starts: &[usize], columns: &[u32], values: &[f32], x: &[f32], row: Dim) -> f32 {
        let mut sum = 0.0;
        for k in starts[row]..starts[row + 1] {
            sum += values[k] * x[columns[k] as usize];
        }
        sum
    }
    let mut starts: Vec<usize> = below(N as u32, 1)[..80].iter().map(|&k| k as usize).collect();
    starts.sort();
    let (columns, values, x) = (below(N as u32, 2), floats(3), floats(4));
    check!(multiply_row(&starts, &columns, &values, &x), 79);
}

#[test]
fn narrow_and_wide_values_share_a_loop() {
    #[spmd::kernel]
    fn sum_mixed_widths(x: &[u8], i: Dim) -> (u8, i16, f64, bool) {
        let (mut byte, mut count, mut total, mut odd) = (x[i], 0, 0.0, false);
        while byte > 3 {
            total += f64::from(byte).sqrt();
            odd ^= byte & 1 == 1;
            byte -= byte / 4;
            count += 1;
        }
        (byte, count, total, odd)
    }
    let x = bytes(1);
    check!(sum_mixed_widths(&x), N);
}
