//! Indices with signed offsets, divisions and remainders compile to plain loads and shuffles.

use spmd::{Dim, ErrorKind};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_floats, generate_integers};

fn generate_bytes(n: usize) -> Vec<u8> {
    generate_integers(n).map(|bits| bits as u8).collect()
}

#[spmd::kernel]
fn rotate_signed(x: &[f32], shift: isize, i: Dim) -> f32 {
    x[(i as isize + shift).rem_euclid(x.len() as isize) as usize]
}

#[spmd::kernel]
fn sum_cyclic_window(x: &[f32], radius: i32, i: Dim) -> f32 {
    let mut sum = 0.0;
    for d in -radius..radius + 1 {
        sum += x[(i as i32 + d).rem_euclid(x.len() as i32) as usize];
    }
    sum
}

#[spmd::kernel]
fn rotate_by_two_remainders(x: &[f32], shift: i32, i: Dim) -> f32 {
    let n = x.len() as i32;
    x[(((i as i32 + shift) % n + n) % n) as usize]
}

#[spmd::kernel]
fn shift_saturating(x: &[f32], shift: isize, i: Dim) -> f32 {
    x[i.saturating_add_signed(shift).min(x.len() - 1)]
}

#[test]
fn signed_offsets_are_plain_loads() {
    for n in LENGTHS {
        let x = generate_floats(n);
        for shift in [-3000, -1, 0, 70] {
            assert_results!(rotate_signed[](&x, shift), n, guarded x);
            assert_results!(rotate_by_two_remainders[](&x, shift as i32), n, guarded x);
            assert_results!(shift_saturating[](&x, shift), n, guarded x);
        }
        assert_results!(sum_cyclic_window[](&x, 3), n, guarded x);
    }
    assert_explanation!(rotate_signed[], with "plain load"; without "gather", "each lane");
    assert_explanation!(sum_cyclic_window[], with "plain load"; without "gather", "each lane");
    assert_explanation!(rotate_by_two_remainders[], with "plain load"; without "gather", "each lane");
    assert_explanation!(shift_saturating[], with "plain load"; without "gather", "each lane");
}

#[spmd::kernel]
fn blend_channel(row: &[u8], width: usize, i: Dim) -> u8 {
    let left = ((i / 3) as isize - 2).clamp(0, width as isize - 1) as usize;
    row[left * 3 + i % 3] ^ row[(i / 3 + 1).min(width - 1) * 3 + i % 3]
}

#[test]
fn a_quotient_and_its_remainder_cancel() {
    for width in LENGTHS {
        let row = generate_bytes(3 * width);
        assert_results!(blend_channel[](&row, width), 3 * width, guarded row);
    }
    assert_explanation!(blend_channel[], with "plain load"; without "gather", "each lane");
}

#[spmd::kernel]
fn upsample(x: &[u8], row: usize, i: Dim) -> u8 {
    x[row + i / 2]
}

#[spmd::kernel]
fn test_bit(bitmap: &[u8], offset: usize, i: Dim) -> bool {
    bitmap[(i + (offset & 63)) / 8] >> ((i + offset) % 8) & 1 == 1
}

#[spmd::kernel]
fn compute_butterfly(#[constant] span: usize, x: &[(f32, f32)], twiddles: &[f32], i: Dim) -> f32 {
    let j = i / (2 * span) * span + i % span;
    let (a, product) = (&x[j], twiddles[i % span] * x[j + x.len() / 2].1 + x[i ^ span].1);
    if i / span % 2 == 0 { a.0 + product } else { a.1 - product }
}

#[test]
fn periodic_indices_are_constant_shuffles() {
    for n in LENGTHS {
        let (x, bitmap) = (generate_bytes(5 + n.div_ceil(2)), generate_bytes((n + 3).div_ceil(8)));
        assert_results!(upsample[](&x, 5), n, guarded x);
        assert_results!(test_bit[](&bitmap, 3), n, guarded bitmap);
    }
    let x: Vec<_> = generate_floats(1024).as_chunks().0.iter().map(|&[a, b]| (a, b)).collect();
    for span in [1, 2, 4, 8, 16, 64, 256] {
        let twiddles = generate_floats(span);
        assert_results!(compute_butterfly[span](&x, &twiddles), 512, guarded x, twiddles);
    }
    assert_explanation!(upsample[], with "periodic index"; without "gather", "each lane");
    assert_explanation!(test_bit[], with "periodic index"; without "gather", "each lane");
    assert_explanation!(compute_butterfly[4], with "periodic index"; without "gather", "each lane");
}

#[test]
fn a_periodic_index_faults_at_its_first_element_out_of_bounds() {
    let x = generate_bytes(100);
    on_every_target(|options| {
        let mut out = vec![0; 400];
        let error = upsample::compile(options)?.with(&x, 5).run(&mut out).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[190][..])));
        assert!((0..190).all(|i| out[i] == upsample(&x, 5, i)));
        Ok(())
    });
}

#[spmd::kernel]
fn resample(x: &[f32], weights: &[f32], i: Dim) -> f32 {
    x[i * 147 / 160] * weights[i * 147 % 160]
}

#[spmd::kernel]
fn look_up_flat(grid: &[f32], width: usize, start: usize, cells: &[(u8, u8)], i: Dim) -> f32 {
    grid[(cells[i].0 as usize).wrapping_mul(width).wrapping_add(start).wrapping_add(cells[i].1 as usize)]
}

#[spmd::kernel]
fn scale_channels(gray: &[u8], gains: &[u16; 3], i: Dim) -> u16 {
    gray[i / 3] as u16 * gains[i % 3] + gray[i / 3 + 1] as u16
}

#[test]
fn small_divisors_index_windows_and_short_tables() {
    for n in LENGTHS {
        let gray = generate_bytes(n + 1);
        assert_results!(scale_channels[](&gray, &[3, 50, 200]), 3 * n, guarded gray);
    }
}

#[test]
fn indices_that_could_need_64_bits_use_32() {
    let (x, weights) = (generate_floats(2100), generate_floats(160));
    assert_results!(resample[](&x, &weights), 2100, guarded x, weights);
    let cells: Vec<_> = generate_integers(300).map(|bits| (1 + bits as u8 % 20, (bits >> 8) as u8 % 50)).collect();
    assert_results!(look_up_flat[](&x, 50, 7, &cells), 300, guarded x);
    // These exceed the assumed ranges, and wrap to valid indices.
    assert_results!(look_up_flat[](&x, 50usize.wrapping_neg(), 1000, &cells), 300, guarded x);
    let cells = vec![(1, 3); 300];
    assert_results!(look_up_flat[](&x, 1 << 40, (1usize << 40).wrapping_neg(), &cells), 300, guarded x);
    assert_explanation!(resample[]; without "64-bit");
    assert_explanation!(look_up_flat[]; without "64-bit");
}

#[spmd::kernel]
fn hash_string(offsets: &[u32], text: &[u8], i: Dim) -> u32 {
    let mut hash = 0x811c_9dc5u32;
    for &byte in &text[offsets[i] as usize..offsets[i + 1] as usize] {
        hash = (hash ^ byte as u32).wrapping_mul(0x0100_0193);
    }
    hash
}

#[spmd::kernel]
#[allow(clippy::needless_range_loop)]
fn sum_sparse_row(offsets: &[u32], values: &[f32], i: Dim) -> f32 {
    let mut sum = 0.0;
    for k in offsets[i] as usize..offsets[i + 1] as usize {
        sum += values[k];
    }
    sum
}

#[test]
fn ragged_rows_are_gathered_in_blocks() {
    for n in LENGTHS {
        let mut offsets = vec![0];
        generate_integers(n).for_each(|bits| offsets.push(offsets[offsets.len() - 1] + bits % 44));
        let (text, values) = (generate_bytes(offsets[n] as usize), generate_floats(offsets[n] as usize));
        assert_results!(hash_string[](&offsets, &text), n, guarded text);
        assert_results!(sum_sparse_row[](&offsets, &values), n, guarded values);
    }
    let (offsets, values): (Vec<u32>, _) = ((0..=100).map(|row| 9 * row).collect(), generate_floats(500));
    on_every_target(|options| {
        let error = sum_sparse_row::compile(options)?.with(&offsets, &values).collect(100).unwrap_err();
        assert_eq!(error.element(), Some(&[55][..]));
        Ok(())
    });
}
