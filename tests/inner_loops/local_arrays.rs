//! Loops that update local arrays, with and without dependences between their iterations.

use spmd::Dim;

use crate::{TRIP_COUNTS, generate_floats};

#[spmd::kernel]
fn price_tree(spots: &[f32], step_count: usize, i: Dim) -> f32 {
    let (mut prices, mut values) = ([0.0; 4097], [0.0; 4097]);
    for j in 0..=step_count {
        prices[j] = spots[i] + 0.01 * j as f32;
    }
    for step in (1..=step_count).rev() {
        for j in 0..step {
            prices[j] *= 1.001;
            values[j] = f32::max(0.49 * values[j] + 0.5 * values[j + 1], 1.0 - prices[j]);
        }
    }
    values[0]
}

#[test]
fn loads_ahead_of_a_store_read_the_old_values() {
    let spots = generate_floats(9);
    for step_count in TRIP_COUNTS.into_iter().filter(|&count| count < 100) {
        assert_matches_plain!(price_tree(&spots, step_count), [1, 9]);
    }
    assert_explains!(price_tree, "lanes along this loop", true);
}

/// The distance between the load and the store of each loop is known only at run time.
#[spmd::kernel]
fn propagate_values(seeds: &[f32], distance: usize, i: Dim) -> f32 {
    let mut cells = [0.0; 4000];
    for j in 0..300 {
        cells[j] = seeds[i + j];
    }
    for j in 0..200 {
        cells[j + distance] += 0.5 * cells[j];
    }
    for j in (0..200).rev() {
        if seeds[j] > 0.0 {
            cells[j] -= cells[j + distance];
        }
    }
    for j in 10..100 {
        cells[j] -= 0.25 * cells[distance];
    }
    for j in 0..100 {
        (cells[2 * j], cells[2 * j + 1]) = (cells[2 * j + 1].abs().sqrt(), cells[2 * j] / 3.0);
    }
    for j in 0..200 {
        cells[j + 2] += 0.125 * cells[j];
    }
    let mut checksum = 0.0;
    for j in 0..300 {
        checksum = cells[j] - 0.99 * checksum;
    }
    checksum
}

#[test]
fn dependences_within_a_vector_run_in_order() {
    let seeds = generate_floats(320);
    for distance in [0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 64, 99, 100] {
        assert_matches_plain!(propagate_values(&seeds, distance), [1, 5]);
    }
    assert_explains!(propagate_values, "lanes along this loop", true);
}

#[spmd::kernel]
fn compute_prefix_sum(values: &[f32], count: usize, i: Dim) -> f32 {
    let mut sums = [0.0; 4000];
    for j in 0..count {
        sums[j + 1] = sums[j] + values[i + j];
    }
    sums[count / 2]
}

#[test]
fn explanation_names_what_limits_the_lanes() {
    assert_matches_plain!(compute_prefix_sum(&generate_floats(60), 40), [1, 20]);
    assert_explains!(compute_prefix_sum, "local arrays of 16000 bytes", true);
}

/// No byte equals 300, so the load is in an arm that is never emitted.
#[spmd::kernel]
fn load_in_dead_arm(flags: &[u8], offset: usize, i: Dim) -> u32 {
    let (mut bytes, mut sum) = ([1_u8; 70], 0);
    for k in 0..i & 63 {
        bytes[k + offset] = 0;
        if u32::from(flags[0]) == 300 {
            sum += u32::from(bytes[k]);
        }
    }
    sum + u32::from(bytes[10])
}

#[test]
fn an_access_in_a_dead_arm_needs_no_dependence_test() {
    assert_matches_plain!(load_in_dead_arm(&[1], 6), [1, 64]);
}
