//! Scalar Rust as people write it, pasted in.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, bytes, doubles, floats, ints};

#[test]
fn references_and_derefs() {
    #[spmd::kernel]
    #[allow(clippy::op_ref, clippy::toplevel_ref_arg, clippy::needless_borrow)]
    fn read_through_references(x: &[f32], n: &[i32], i: Dim) -> (f32, i32) {
        let (mut best, mut count) = (&x[i], 0);
        let mut sum = 0.0;
        for v in &x[..6] {
            if v > best || *v < -3.0 {
                best = v;
            }
            sum += v.abs() + -v * 2.0 + v.max(0.5) + v.mul_add(*v, 1.0) + (1.0 - v) / v;
        }
        for k in n[..4].iter() {
            count += k.pow(2) + (k & 3) + (k << 1) + !k + (*k).max(n[i]) + i32::from(k == &n[1]);
        }
        let ref twice = &sum;
        (**twice + best + &x[0] * &x[1], count)
    }
    let (x, n) = (floats(1), ints(2));
    check!(read_through_references(&x, &n), N);
}

#[test]
fn variables_can_be_shadowed() {
    #[spmd::kernel]
    fn shadow_variables(x: &[f64], i: Dim) -> (f64, usize) {
        let x = x[i];
        let x = x * x;
        let y = {
            let x = x as i32;
            let i = x + 1;
            i * 2
        };
        let mut x = x + y as f64;
        for i in 0..i % 3 {
            let i = i as f64;
            x += i;
        }
        (x, i)
    }
    let x = doubles(1);
    check!(shadow_variables(&x), N);
}

#[test]
fn functions_of_std() {
    use std::cmp::{self, max};

    #[spmd::kernel]
    fn find_extremes(x: &[i32], f: &[f32], i: Dim) -> (i32, f32) {
        let (mut a, mut b) = (x[i], x[i / 2]);
        if a > b {
            (a, b) = (b, a);
        }
        (cmp::min(a, 7) + max(b, -7) + std::cmp::max(a, b), f32::max(f[i], 0.25) + f32::sqrt(2.0) + 2f32.powi(3))
    }
    let (x, f) = (ints(1), floats(2));
    check!(find_extremes(&x, &f), N);
}

#[test]
fn a_hash_and_a_generator() {
    #[spmd::kernel]
    fn compute_digest(data: &[u8], i: Dim) -> (u64, f32, u32) {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for &byte in data[i..].iter().take(5) {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
        let mut state = hash as u32 | 1;
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        let word = u32::from_le_bytes([data[i], 1, 2, (state >> 24) as u8]);
        (hash, f32::from_bits(0x3F80_0000 | (state >> 9)) - 1.0, word)
    }
    let data = bytes(1);
    check!(compute_digest(&data), N);
}

#[test]
fn a_number_is_parsed() {
    #[spmd::kernel]
    fn parse(fields: &[[u8; 6]], i: Dim) -> (i32, bool) {
        let field = &fields[i];
        let negative = field[0] == b'-';
        let mut value = 0;
        for &c in &field[negative as usize..] {
            match c {
                b'0'..=b'9' => value = value * 10 + (c - b'0') as i32,
                b'_' => continue,
                b' ' => break,
                _ => return (0, false),
            }
        }
        (if negative { -value } else { value }, true)
    }
    let fields = [*b"123456", *b"-42   ", *b"1_000 ", *b"12x   ", *b"      "].repeat(9);
    check!(parse(&fields), fields.len());
}

#[test]
fn binary_search_and_interpolation() {
    #[spmd::kernel]
    fn interpolate(knots: &[f64], values: &[f64], at: &[f64], i: Dim) -> f64 {
        assert_eq!(knots.len(), values.len());
        let t = at[i];
        if knots.is_empty() || !(knots[0]..knots[knots.len() - 1]).contains(&t) {
            return f64::NAN;
        }
        let (mut lo, mut hi) = (0, knots.len() - 1);
        while hi - lo > 1 {
            let mid = lo + (hi - lo) / 2;
            if knots[mid] <= t { lo = mid } else { hi = mid }
        }
        let w = (t - knots[lo]) / (knots[hi] - knots[lo]);
        values[lo] * (1. - w) + values[hi] * w
    }
    let (mut knots, values, at) = (doubles(1)[..20].to_vec(), doubles(2), doubles(3));
    knots.sort_by(f64::total_cmp);
    check!(interpolate(&knots, &values[..20], &at), N);
    check!(interpolate(&[], &[], &at), N);
}

#[test]
fn edit_distance() {
    const WIDTH: usize = 6;

    #[spmd::kernel]
    fn compute_distance(text: &[u8], word: &[u8; WIDTH], i: Dim) -> u8 {
        let mut row = [0; WIDTH + 1];
        for j in 0..row.len() {
            row[j] = j as u8;
        }
        for (k, a) in text[i..][..WIDTH].iter().enumerate() {
            let mut diagonal = row[0];
            row[0] = k as u8 + 1;
            for j in 1..=WIDTH {
                let substitution = diagonal + (*a != word[j - 1]) as u8;
                diagonal = row[j];
                row[j] = substitution.min(row[j] + 1).min(row[j - 1] + 1);
            }
        }
        row[WIDTH]
    }
    let text: Vec<u8> = bytes(1).iter().map(|&byte| b"ACGT"[byte as usize % 4]).collect();
    check!(compute_distance(&text, b"GATTAC"), N - WIDTH);
}

#[test]
fn a_date_from_a_day_number() {
    #[spmd::kernel]
    fn convert_to_date(days: &[i32], i: Dim) -> (i32, u8, i32) {
        let (mut year, mut day) = (2000, days[i].abs() * 23);
        let leap = loop {
            let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
            let length = 365 + leap as i32;
            if day < length {
                break leap;
            }
            day -= length;
            year += 1;
        };
        let mut month = 1;
        for length in [31, if leap { 29 } else { 28 }, 31, 30, 31, 30, 31, 31, 30, 31, 30] {
            if day < length {
                break;
            }
            day -= length;
            month += 1;
        }
        (year, month, day + 1)
    }
    let days = ints(1);
    check!(convert_to_date(&days), N);
}
