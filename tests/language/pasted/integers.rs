//! Hashes, calendars and text.

use spmd::Dim;

use super::{bytes, words};
use crate::check;

#[test]
fn murmur_hash() {
    #[spmd::kernel]
    fn kernel(data: &[u8], seed: u32, i: Dim) -> u32 {
        const C1: u32 = 0xcc9e_2d51;
        const C2: u32 = 0x1b87_3593;
        let key = &data[i..i + i % 11];
        let mut h = seed;
        for c in key.chunks_exact(4) {
            let mut k = u32::from_le_bytes([c[0], c[1], c[2], c[3]]);
            k = k.wrapping_mul(C1).rotate_left(15).wrapping_mul(C2);
            h = (h ^ k).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
        }
        let tail = &key[key.len() & !3..];
        let k1 = match *tail {
            [a] => a as u32,
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c] => u32::from_le_bytes([a, b, c, 0]),
            _ => 0,
        };
        h ^= k1.wrapping_mul(C1).rotate_left(15).wrapping_mul(C2);
        h ^= key.len() as u32;
        h ^= h >> 16;
        h
    }
    check!(kernel(&bytes(200), 7), 100);
}

#[test]
fn chacha_rounds() {
    #[spmd::function]
    fn quarter(mut s: [u32; 16], [a, b, c, d]: [usize; 4]) -> [u32; 16] {
        s[a] = s[a].wrapping_add(s[b]);
        s[d] = (s[d] ^ s[a]).rotate_left(16);
        s[c] = s[c].wrapping_add(s[d]);
        s[b] = (s[b] ^ s[c]).rotate_left(12);
        s
    }
    static LANES: [[usize; 4]; 4] = [[0, 4, 8, 12], [1, 5, 9, 13], [0, 5, 10, 15], [3, 4, 9, 14]];

    #[spmd::kernel]
    fn kernel(key: &[u32; 8], i: Dim) -> [u32; 16] {
        let mut s = [0x6170_7865; 16];
        for (j, &w) in key.iter().enumerate() {
            s[4 + j] = w;
        }
        s[12] = i as _;
        for _ in 0..10 {
            for &lane in &LANES {
                s = quarter(s, lane);
            }
        }
        s
    }
    check!(kernel(&[1, 2, 3, 4, 5, 6, 7, 8]), 50);
}

#[test]
fn sha_schedule() {
    #[spmd::kernel]
    fn kernel(m: &[u32], i: Dim) -> u32 {
        let mut w = [0u32; 64];
        for t in 0..16 {
            w[t] = m[i + t].swap_bytes()
        }
        for t in 16..w.len() {
            let s0 = w[t - 15].rotate_right(7) ^ w[t - 15] >> 3;
            w[t] = w[t - 16].wrapping_add(s0).wrapping_add(w[t - 7]);
        }
        let [mut a, mut b, .., mut h] = w;
        for x in w {
            (a, b, h) = (h.wrapping_add(x), a, (a & b) ^ (!a & h));
        }
        a ^ b ^ h
    }
    check!(kernel(&words(200)), 50);
}

#[test]
fn modular_inverse() {
    #[spmd::kernel]
    fn kernel(#[constant] m: u64, x: &[u32], i: Dim) -> u64 {
        let (mut b, mut e, mut r) = (x[i] as u64 % m, m - 2, 1);
        while e > 0 {
            if e & 1 == 1 {
                r = r * b % m
            }
            b = b.pow(2) % m;
            e >>= 1
        }
        r
    }
    check!(kernel[998_244_353](&words(100)), 100);
}

#[test]
fn binary_gcd() {
    #[spmd::kernel]
    fn kernel(x: &[u32], i: Dim) -> u32 {
        let (mut a, mut b) = (x[i], x[i + 1]);
        if a == 0 || b == 0 {
            return a | b;
        }
        let s = (a | b).trailing_zeros();
        a >>= a.trailing_zeros();
        loop {
            b >>= b.trailing_zeros();
            if a > b {
                std::mem::swap(&mut a, &mut b);
            }
            b -= a;
            if b == 0 {
                break a << s;
            }
        }
    }
    check!(kernel(&words(200)), 100);
}

#[test]
fn morton_code() {
    #[spmd::kernel]
    fn kernel(y: Dim, x: Dim) -> u64 {
        #[spmd::function]
        fn spread(v: u32) -> u64 {
            let mut v = v as u64;
            for (s, m) in [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff), (1, 0x5555_5555_5555_5555u64)] {
                v = (v | v << s) & m;
            }
            v
        }
        spread(x as u32) | spread(y as u32) << 1 | (u64::BITS as u64) << 50
    }
    check!(kernel(), y in 4, x in 30);
}

#[test]
fn civil_date() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, spmd::Value)]
    struct Date {
        year: i32,
        month: u8,
        day: u8,
    }
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, spmd::Value)]
    #[repr(u8)]
    enum Weekday {
        Mon = 1,
        Tue,
        Wed,
        Thu,
        Fri,
        Sat,
        Sun,
    }
    impl Weekday {
        const ALL: [Self; 7] = [Self::Mon, Self::Tue, Self::Wed, Self::Thu, Self::Fri, Self::Sat, Self::Sun];
    }
    impl Date {
        const EPOCH: Date = Date { year: 1970, month: 1, day: 1 };
    }
    #[spmd::function]
    const fn is_leap(y: i32) -> bool {
        y % 4 == 0 && (y % 100 != 0 || y % 400 == 0)
    }

    #[spmd::kernel]
    fn kernel(i: Dim) -> (Date, bool, u8) {
        use Weekday::*;
        let days = i as i64 * 97 - 3000;
        let z = days + 719_468;
        let era = z.div_euclid(146_097);
        let doe = z.rem_euclid(146_097) as u32;
        let yoe = (doe - doe / 1460 + doe / 36524 - doe / 146_096) / 365;
        let doy = doe - (365 * yoe + yoe / 4 - yoe / 100);
        let mp = (5 * doy + 2) / 153;
        let month = if mp < 10 { mp + 3 } else { mp - 9 } as u8;
        let date = Date {
            year: (yoe as i64 + era * 400 + i64::from(month <= 2)) as i32,
            month,
            day: (doy - (153 * mp + 2) / 5 + 1) as u8,
        };
        let wd = Weekday::ALL[(days + 3).rem_euclid(7) as usize];
        let len = match date {
            Date { month: 2, year, .. } if is_leap(year) => 29,
            Date { month: 2, .. } => 28,
            Date { month: 4 | 6 | 9 | 11, .. } => 30,
            Date::EPOCH => 0,
            _ => 31,
        };
        (date, matches!(wd, Sat | Sun) || wd <= Tue || (Wed..=Thu).contains(&wd), len)
    }
    check!(kernel(), 100);
}

#[test]
fn luhn_and_hex() {
    #[spmd::kernel]
    fn kernel(t: &[u8], i: Dim) -> (bool, [u8; 2], u8) {
        const HEX: &[u8; 16] = b"0123456789abcdef";
        let mut sum = 0u32;
        for (j, d) in t[i..][..9].iter().rev().enumerate() {
            let mut d = u32::from(d % 10);
            if j & 1 != 0 {
                d *= 2;
                d -= 9 * (d > 9) as u32
            }
            sum += d
        }
        let c = t[i];
        (
            sum % 10 == 0,
            [HEX[usize::from(c >> 4)], b"0123456789ABCDEF"[(c & 15) as usize]],
            match c {
                x @ (b'a'..=b'z' | b'A'..=b'Z') => x ^ 32,
                ..b' ' => b'?',
                128.. => 0,
                o => o,
            },
        )
    }
    check!(kernel(&bytes(200)), 100);
}

#[test]
fn utf8_lead() {
    #[spmd::kernel]
    fn kernel(t: &[u8], i: Dim) -> u32 {
        match &t[i..] {
            [a @ 0..=0x7f, ..] => *a as u32,
            [a @ 0xc0..=0xdf, b, ..] => (*a as u32 & 31) << 6 | (b & 63) as u32,
            [_, ..] => 1,
            [] => 'x' as u32,
        }
    }
    check!(kernel(&bytes(100)), 101);
}

#[test]
fn edit_distance() {
    #[spmd::kernel]
    fn kernel(words: &[[u8; 6]], q: &[u8], i: Dim) -> usize {
        let mut row = [0; 7];
        for j in 0..row.len() {
            row[j] = j
        }
        for (a, ca) in q.iter().enumerate() {
            let mut diag = std::mem::replace(&mut row[0], a + 1);
            for (b, cb) in words[i].iter().enumerate() {
                let up = row[b + 1];
                row[b + 1] = if ca == cb { diag } else { 1 + diag.min(up).min(row[b]) };
                diag = up;
            }
        }
        row[row.len() - 1]
    }
    check!(kernel(&[*b"kitten", *b"sitter", *b"bottle"], b"sitting"), 3);
}
