//! Local arrays, indexed at every rate.

use spmd::Dim;

use crate::branches::at_every_rate;
use crate::check;
use crate::inputs::{N, bytes, doubles, floats, ints, random};

at_every_rate! {
    fn reads_and_writes(k, x) -> [i32; 5] {
        let mut cells = [1, x, 3, -x, 5];
        let at = k.rem_euclid(5) as usize;
        cells[at] += 10;
        if x > 0 {
            cells[4 - at] = cells[at] * 2;
        }
        cells[0] ^= cells[(at + 1) % cells.len()];
        cells
    }
}

at_every_rate! {
    fn arrays_are_copied(k, x) -> (i32, i32, i32) {
        let mut current = [x; 40];
        let at = (k + 1) as usize;
        let first = current;
        for round in 0..k {
            let mut next = current;
            next[at + 1] = current[at] + round;
            next[at] = current[at + 1] * 2;
            current = next;
        }
        (first[at], current[at], current[at + 1])
    }
}

at_every_rate! {
    fn an_array_in_a_loop_is_reinitialized(k, x) -> i32 {
        let mut sum = 0;
        for round in 0..k {
            let mut cells = [0; 33];
            cells[(x + round).rem_euclid(33) as usize] = round + 1;
            sum += cells[x.rem_euclid(33) as usize] + cells[round as usize];
        }
        sum
    }
}

#[test]
fn a_binomial_tree() {
    const STEPS: usize = 24;

    #[spmd::kernel]
    fn price_on_tree(x: &[f64], i: Dim) -> f64 {
        let mut values = [0.0; STEPS + 1];
        for j in 0..=STEPS {
            values[j] = (x[i] * j as f64 - 3.0).max(0.0);
        }
        for step in (0..STEPS).rev() {
            for j in 0..=step {
                values[j] = 0.49 * values[j] + 0.5 * values[j + 1];
            }
        }
        values[0]
    }
    let x = doubles(1);
    check!(price_on_tree(&x), N);
}

#[test]
fn a_histogram_of_bytes() {
    #[spmd::kernel]
    fn find_mode(x: &[u8], i: Dim) -> (usize, u8) {
        let mut counts = [0u8; 16];
        for &byte in &x[i..i + 20] {
            counts[byte as usize >> 4] += 1;
        }
        let mut best = 0;
        for (bin, &count) in counts.iter().enumerate() {
            if count > counts[best] {
                best = bin;
            }
        }
        (best, counts[best])
    }
    let x = bytes(1);
    check!(find_mode(&x), N - 20);
}

#[test]
fn insertion_sort() {
    #[spmd::kernel]
    fn sort_values(x: &[f32], i: Dim) -> [f32; 7] {
        let mut window = [0.0; 7];
        for j in 0..window.len() {
            let mut k = j;
            while k > 0 && window[k - 1] > x[i + j] {
                window[k] = window[k - 1];
                k -= 1;
            }
            window[k] = x[i + j];
        }
        window
    }
    let x = floats(1);
    check!(sort_values(&x), N - 7);
}

#[test]
fn nested_arrays() {
    type Matrix = [[f32; 3]; 3];

    #[spmd::function]
    fn multiply_matrices(a: &Matrix, b: Matrix) -> Matrix {
        let mut c = [[0.0; 3]; 3];
        for row in 0..3 {
            for column in 0..3 {
                for k in 0..3 {
                    c[row][column] += a[row][k] * b[k][column];
                }
            }
        }
        c
    }

    #[spmd::kernel]
    fn transform_point(each: &[Matrix], common: Matrix, i: Dim) -> (Matrix, f32) {
        let mut m = multiply_matrices(&each[i], common);
        m[i % 3] = m[2];
        m[1][i / 3 % 3] = common[i % 3][i % 2];
        let mut total = 0.0;
        for row in &m {
            for value in row {
                total += value;
            }
        }
        (m, total)
    }
    let each: Vec<Matrix> = random(1, |word| [0, 9, 18].map(|r| [0, 3, 6].map(|c| (word >> (r + c) & 7) as f32)));
    check!(transform_point(&each, each[7]), N);
}

#[test]
fn a_stack_of_tuples_and_flags() {
    #[spmd::kernel]
    fn traverse_stack(x: &[i32], i: Dim) -> (i32, bool) {
        let (mut stack, mut seen) = ([(0, 0u8); 12], [false; 8]);
        stack[0] = (x[i].abs(), 0);
        let (mut top, mut leaves) = (1, 0);
        while top > 0 {
            top -= 1;
            let (size, depth) = stack[top];
            seen[depth as usize] = true;
            if size < 8 {
                leaves += size;
                continue;
            }
            stack[top] = (size / 3, depth + 1);
            stack[top + 1].0 = size / 2;
            stack[top + 1].1 = depth + 1;
            top += 2;
        }
        (leaves, seen[i % 8])
    }
    let x = ints(1);
    check!(traverse_stack(&x), N);
}

#[test]
fn local_arrays_are_slices_too() {
    #[spmd::function]
    fn sum_slice(values: &[i32]) -> i32 {
        let mut sum = 0;
        for value in values {
            sum += value;
        }
        sum
    }

    #[spmd::kernel]
    fn sum_subslices(x: &[i32], i: Dim) -> [i32; 4] {
        let cells = [x[i], 2, x[i / 2], 4, 5];
        let empty: [i32; 0] = [];
        [sum_slice(&cells), sum_slice(&cells[1..3]), sum_slice(&cells[i % 6..]), sum_slice(&empty) + sum_slice(&[1, 2])]
    }
    let x = ints(1);
    check!(sum_subslices(&x), N);
}

#[test]
fn a_large_array() {
    #[spmd::kernel]
    fn fill_sparse(x: &[f64], i: Dim) -> f64 {
        let mut cells = [1.0; 4096];
        cells[i * 13 % 4096] = x[i];
        cells[i * 13 % 4096] + cells[13]
    }
    let x = doubles(1);
    check!(fill_sparse(&x), 40);
}

at_every_rate! {
    fn swaps_evaluate_their_operands_first(k, x) -> ([usize; 6], usize, i32) {
        let (mut links, mut at) = ([3, 0, 5, 1, 2, 4], k.rem_euclid(6) as usize);
        links.swap(links[at], x.rem_euclid(6) as usize);
        let next = links[at];
        std::mem::swap(&mut links[at], &mut at);
        let mut rows = [[x; 20], [k; 20]];
        rows.swap(next % 2, 0);
        use std::mem::replace;
        let old = replace(&mut rows[1][at], 7);
        (links, at, old - rows[0][next] + rows[1][3])
    }
}
