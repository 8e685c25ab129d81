//! Slices and sub-slices, under each kind of index.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, below, floats, ints, random};

macro_rules! of_each_size {
    ($($name:ident: $T:ty),*) => {$(
        #[test]
        fn $name() {
            #[spmd::kernel]
            fn access(x: &[$T], picks: &[u32], stride: usize, i: Dim) -> [$T; 12] {
                let last = x.len() - 1;
                [
                    x[i], x[i + 3], x[last - i], x[2 * i + 1], x[3 * i], x[i * stride], x[i / 2], x[i % 7], x[stride],
                    x[picks[i] as usize], x[i.saturating_sub(2)], x[(i * 5).min(last)],
                ]
            }
            let (x, picks) = (random(1, |word| (word >> 9) as $T), below(N as u32, 2));
            for stride in [0, 1, 3] {
                check!(access(&x, &picks, stride), N / 3);
            }
        }
    )*};
}

of_each_size!(bytes: u8, halves: i16, words: f32, doubles: u64);

#[test]
fn pixels_are_indexed_by_channel() {
    #[spmd::kernel]
    fn recolour(image: &[[u8; 3]], i: Dim) -> ([u8; 4], u8) {
        let [r, g, b] = image[i];
        let grey = (77 * r as u16 + 150 * g as u16 + 29 * b as u16) >> 8;
        ([b, g, r, 255], grey as u8 ^ image[r as usize][i % 3])
    }
    let image = random(1, |word| [word as u8, (word >> 8) as u8, (word >> 16) as u8]);
    check!(recolour(&image), N);
}

#[test]
fn every_form_of_range() {
    #[spmd::kernel]
    #[allow(clippy::redundant_slicing)]
    fn sum_subslices(x: &[i32], n: usize, i: Dim) -> ([i32; 6], [usize; 3], bool) {
        let window = &x[i..i + n];
        let (head, tail, all) = (&x[..=i], &x[i..], &x[..]);
        let inner = &window[1..][..n - 1];
        let values = [window[n - 1], head[head.len() - 1], tail[1], all[i], x[i..=i + 1][1], x[..n][i % n]];
        (values, [inner.len(), head.len(), x[x.len()..].len()], inner.is_empty())
    }
    let x = ints(1);
    for n in [1, 4] {
        check!(sum_subslices(&x, n), N - 4);
    }
}

#[test]
fn a_slice_shrinks_in_a_loop() {
    #[spmd::kernel]
    fn search(sorted: &[i32], keys: &[i32], i: Dim) -> i32 {
        let mut rest = sorted;
        while rest.len() > 1 {
            let half = rest.len() / 2;
            rest = if rest[half] <= keys[i] { &rest[half..] } else { &rest[..half] };
        }
        rest[0]
    }
    let (mut sorted, keys) = (ints(1)[..50].to_vec(), ints(2));
    sorted.sort();
    check!(search(&sorted, &keys), N);
}

#[test]
fn borders_are_clamped() {
    #[spmd::kernel]
    fn smooth(x: &[f32], i: Dim) -> [f32; 4] {
        let n = x.len();
        let left = if i > 0 { x[i - 1] } else { 0.0 };
        let right = if i + 1 < n { x[i + 1] } else { x[i] };
        let before = i.wrapping_sub(2);
        [left + right, x[(i + 1) % n], x[(i + n - 1) % n], if before < n { x[before] } else { -1.0 }]
    }
    let x = floats(1);
    for n in [1, 2, 16, 17, N] {
        check!(smooth(&x[..n]), n);
    }
}

#[test]
fn constant_slices_are_indexed_at_any_rate() {
    #[spmd::kernel]
    fn look_up(#[constant] table: &[f32], picks: &[u32], k: usize, i: Dim) -> [f32; 3] {
        #[constant]
        let n = table.len();
        [table[n - 1], table[k], table[picks[i] as usize % n]]
    }
    let (table, picks) = (floats(1), below(1000, 2));
    for n in [1, 4, 8, 16, 17, 32, 64, N] {
        check!(look_up[&table[..n]](&picks, n / 2), N);
    }
}

#[test]
fn arguments_coerce_as_in_a_plain_call() -> Result<(), spmd::Error> {
    #[spmd::kernel]
    fn add(a: &[i32], b: &[i32; 3], i: Dim) -> i32 {
        a[i] + b[i]
    }
    let (vec, array, boxed) = (vec![1, 2, 3], [10, 20, 30], Box::<[i32]>::from([4, 5, 6]));
    assert_eq!(add::with(&vec, &array).collect(3)?, [11, 22, 33]);
    assert_eq!(add::with(&array, &array).collect(3)?, [20, 40, 60]);
    assert_eq!(add::with(&boxed, &array).collect(3)?, [14, 25, 36]);
    Ok(())
}
