//! Results that contain arrays.

use spmd::Dim;

use crate::common::{GuardSide, Guarded, on_every_target};
use crate::{generate_floats, generate_integers};

type Matrix = [[f32; 8]; 8];

#[spmd::kernel]
fn multiply_matrices(a: &[Matrix], b: &[Matrix], i: Dim) -> Matrix {
    let mut product = [[0.0; 8]; 8];
    for row in 0..8 {
        for column in 0..8 {
            product[row][column] = (a[i][row][column] * b[i][row][0]).max(b[i][7 - row][column]) + column as f32;
        }
    }
    product
}

/// The last scalars fill no register.
#[spmd::kernel]
fn blend_bytes(rows: &[[u8; 43]], i: Dim) -> [u8; 43] {
    let mut blended = [0; 43];
    for k in 0..43 {
        let (a, b) = (rows[i][k] as u32, rows[i + 1][k] as u32);
        blended[k] = if a < b { ((3 * a + b) / 5) as u8 } else { (a - b) as u8 };
    }
    blended
}

#[test]
fn adjacent_scalars_of_a_result_share_vectors() {
    for guard in GuardSide::BOTH {
        let numbers = Guarded::new(&generate_floats(64 * 11), guard);
        let matrices = numbers.as_chunks::<8>().0.as_chunks::<8>().0;
        assert_matches_plain!(multiply_matrices(matrices, &matrices[1..]), [1, 10]);
        let bytes = Guarded::new(&generate_integers(43 * 41).map(|bits| bits as u8).collect::<Vec<_>>(), guard);
        assert_matches_plain!(blend_bytes(bytes.as_chunks().0), [1, 40]);
    }
    assert_explains!(multiply_matrices, "lanes along the result", true);
}

#[spmd::kernel]
fn rotate_halves(#[previous] old: [i32; 64], i: Dim) -> [i32; 64] {
    let mut new = [0; 64];
    for k in 0..64 {
        new[k] = old[(k + 32) % 64].wrapping_add(i as i32);
    }
    new
}

#[test]
fn previous_values_are_read_before_they_are_overwritten() {
    let initial: Vec<[i32; 64]> = (0..11).map(|i| std::array::from_fn(|k| i * 100 + k as i32)).collect();
    let expected: Vec<_> = (0..11).map(|i| rotate_halves(initial[i], i)).collect();
    on_every_target(|options| {
        let mut actual = initial.clone();
        rotate_halves::compile(options)?.with().run(&mut actual)?;
        assert_eq!(actual, expected);
        Ok(())
    });
}

#[spmd::kernel]
fn filter_channel(frames: &[f32], channel_count: usize, i: Dim) -> [f32; 1021] {
    let (mut state, mut filtered) = (0.0, [0.0; 1021]);
    for t in 0..1021 {
        state = 0.5 * state + frames[t * channel_count + i];
        filtered[t] = state;
    }
    filtered
}

#[test]
fn large_results_are_copied_by_a_loop() {
    let frames = generate_floats(1021 * 21);
    assert_matches_plain!(filter_channel(&frames, 21), [1, 3, 7, 8, 14, 21]);
    on_every_target(|options| {
        let line_count = filter_channel::compile(options)?.asm().lines().count();
        assert!(line_count < 3000, "{line_count} lines of assembly");
        Ok(())
    });
}

#[spmd::kernel]
fn blur_pixel(pixels: &[[u8; 3]], i: Dim) -> [u8; 3] {
    let (left, center, right) = (pixels[i.saturating_sub(1)], pixels[i], pixels[(i + 1).min(pixels.len() - 1)]);
    let mut blurred = [0; 3];
    for c in 0..3 {
        blurred[c] = ((left[c] as u32 + 2 * center[c] as u32 + right[c] as u32) / 4) as u8;
    }
    blurred
}

#[spmd::kernel]
fn advance_position(velocities: &[[f32; 3]], step: f32, #[previous] old: [f32; 3], i: Dim) -> [f32; 3] {
    [old[0] + step * velocities[i][0], old[1] + step * velocities[i][1], old[2] + step * velocities[i][2]]
}

#[test]
fn uniform_channels_are_not_deinterleaved() {
    for guard in GuardSide::BOTH {
        let bytes = Guarded::new(&generate_integers(3 * 300).map(|bits| bits as u8).collect::<Vec<_>>(), guard);
        assert_matches_plain!(blur_pixel(bytes.as_chunks().0), [1, 65, 300]);
    }
    let numbers = generate_floats(3 * 101);
    let (velocities, initial) = (numbers.as_chunks().0, &numbers[1..].as_chunks().0[..100]);
    let expected: Vec<_> = (0..100).map(|i| advance_position(velocities, 0.5, initial[i], i)).collect();
    on_every_target(|options| {
        let mut actual = initial.to_vec();
        advance_position::compile(options)?.with(velocities, 0.5).run(&mut actual)?;
        assert_eq!(actual, expected);
        Ok(())
    });
    assert_explains!(blur_pixel, "bytes apart", false);
    assert_explains!(advance_position, "bytes apart", false);
}
