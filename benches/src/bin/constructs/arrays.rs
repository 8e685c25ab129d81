//! Short local arrays, in loops that are unrolled and in loops that are not.

#![allow(clippy::needless_range_loop, reason = "indexing is what is timed")]

use spmd_benches::data::generate_vec;

use crate::{N, generate_samples};

#[spmd::function]
fn multiply_matrices(a: [[f32; 3]; 3], b: [[f32; 3]; 3]) -> [[f32; 3]; 3] {
    let mut c = [[0.0; 3]; 3];
    for row in 0..3 {
        for col in 0..3 {
            for k in 0..3 {
                c[row][col] += a[row][k] * b[k][col];
            }
        }
    }
    c
}

crate::constructs! { ALL:
    short_array_rolled_tree(i; x: &[f32] = &generate_samples(N), steps: usize = 15) -> f32 {
        let mut row = [0.0; 16];
        for k in 0..=steps {
            row[k] = x[i] + k as f32;
        }
        for level in (1..=steps).rev() {
            for k in 0..level {
                row[k] = 0.4 * row[k] + 0.6 * row[k + 1];
            }
        }
        row[0]
    }
    short_array_rolled_ring(i; x: &[f64] = &generate_samples(N)) -> f64 {
        let (mut ring, mut sum) = ([x[i]; 8], 0.0);
        for k in 0..1000 {
            ring[k % 8] = 0.5 * (ring[(k + 3) % 8] + x[k]);
            sum += ring[(k + 5) % 8];
        }
        sum
    }
    short_array_rolled_read(i; x: &[u8] = &generate_samples(N + 8), order: &[u8] = &generate_vec(32, || fastrand::u8(..8))) -> u8 {
        let bytes = [x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4], x[i + 5], x[i + 6], x[i + 7]];
        let mut hash = 0u8;
        for &k in order {
            hash = hash.wrapping_add(hash) ^ bytes[k as usize];
        }
        hash
    }
    short_array_rolled_four(i; x: &[f32] = &generate_samples(N + 32), len: usize = 32) -> f32 {
        let mut sums = [0.0; 4];
        for k in 0..len {
            sums[k % 4] += x[i + k];
        }
        sums[0] * sums[1] - sums[2] * sums[3]
    }
    short_array_rolled_histogram(i; x: &[u32] = &generate_samples(N + 16), len: usize = 16) -> u32 {
        let mut counts = [0u32; 8];
        for k in 0..len {
            counts[x[i + k] as usize % 8] += 1;
        }
        let mut max_count = 0;
        for count in counts {
            max_count = max_count.max(count);
        }
        max_count
    }
    short_array_shift_register(i; x: &[f32] = &generate_samples(N + 32), len: usize = 32) -> f32 {
        let mut delays = [0.0; 6];
        for step in 0..len {
            for k in (1..6).rev() {
                delays[k] = delays[k - 1];
            }
            delays[0] = x[i + step] - 0.5 * delays[5];
        }
        delays[0]
    }
    short_array_matrices(i; x: &[f32] = &generate_samples(N + 2)) -> f32 {
        let (a, b, c) = (x[i], x[i + 1], x[i + 2]);
        let m = [[a, b, c], [c, 1.0, a], [b, a, 2.0]];
        let cube = multiply_matrices(multiply_matrices(m, m), m);
        cube[0][0] + cube[1][1] + cube[2][2]
    }
    short_array_sorted(i; x: &[i32] = &generate_samples(N + 4)) -> i32 {
        let mut window = [x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4]];
        for end in (1..5).rev() {
            for k in 0..end {
                if window[k] > window[k + 1] {
                    (window[k], window[k + 1]) = (window[k + 1], window[k]);
                }
            }
        }
        window[2]
    }
    short_array_philox(i; key: u32 = 7) -> u32 {
        let words = spmd::random::philox4x32([i as u32, 0, 0, 0], [key, 1]);
        words[0] ^ words[1] ^ words[2] ^ words[3]
    }
    short_array_of_literals(i; months: &[u8] = &generate_vec(N, || fastrand::u8(..12))) -> u32 {
        let days = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        days[months[i] as usize]
    }
}
