//! `const` items, tables and `#[constant]` parameters.

use std::f64::consts::{self, PI};

use spmd::Dim;

use crate::check;
use crate::inputs::{N, bytes, doubles, floats, random};

mod units {
    pub const SCALE: f64 = 1.0 / 3.0;
    pub const LIMITS: (f64, [f64; 2]) = (0.5, [-1.0, 1.0]);

    pub struct Day;

    impl Day {
        pub const HOURS: u32 = 24;
    }

    pub trait Width {
        const WIDTH: usize;
    }

    impl Width for Day {
        const WIDTH: usize = 7;
    }
}

#[test]
fn constants_from_anywhere() {
    use units::{Day, SCALE as THIRD, Width};

    #[spmd::kernel]
    fn combine_constants(x: &[f64], i: Dim) -> (f64, usize, u32) {
        const LOCAL: f64 = 2.0 * PI;
        let angle = x[i] * LOCAL + consts::FRAC_1_SQRT_2 - core::f64::consts::E * THIRD;
        let bounded = angle.clamp(units::LIMITS.1[0], crate::constants::units::LIMITS.0);
        (bounded, i % <Day as Width>::WIDTH + const { N * size_of::<f64>() }, Day::HOURS + u16::MAX as u32 + i64::BITS)
    }
    let x = doubles(1);
    check!(combine_constants(&x), N);
}

const CRC: [u32; 256] = {
    let mut table = [0; 256];
    let mut k = 0;
    while k < 256 * 8 {
        let crc = if k % 8 == 0 { k as u32 / 8 } else { table[k / 8] };
        table[k / 8] = (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
        k += 1;
    }
    table
};

#[test]
fn a_computed_table() {
    #[spmd::kernel]
    fn compute_crc(data: &[u8], i: Dim) -> u32 {
        let mut crc = !0;
        for byte in &data[i..i + 9] {
            crc = CRC[((crc ^ *byte as u32) & 0xFF) as usize] ^ (crc >> 8);
        }
        !crc
    }
    let data = bytes(1);
    check!(compute_crc(&data), N - 9);
    assert_eq!(compute_crc::with(b"123456789").collect(1), Ok(vec![0xCBF4_3926]));
}

#[test]
fn tables_of_every_kind() {
    #[derive(Clone, Copy, spmd::Value)]
    struct Band {
        from: f32,
        rate: f32,
    }

    const BANDS: [Band; 3] =
        [Band { from: 0.0, rate: 0.1 }, Band { from: 1.0, rate: 0.2 }, Band { from: 2.5, rate: 0.4 }];
    const PRIMES: &[u16] = &[2, 3, 5, 7, 11];
    const HEX: &[u8; 16] = b"0123456789abcdef";
    const STENCIL: [[i8; 3]; 2] = [[-1, 0, 1], [-2, 0, 2]];
    static POWERS: [f64; 4] = [1.0, 1e1, 1e2, 1e3];

    #[spmd::kernel]
    fn look_up(x: &[f32], i: Dim) -> (f32, u16, [u8; 2], i8, f64) {
        let mut rate = BANDS[i % BANDS.len()].from;
        for band in &BANDS {
            if x[i] >= band.from {
                rate += band.rate;
            }
        }
        let mut product = PRIMES[i % 5];
        for prime in &PRIMES[..2] {
            product *= prime;
        }
        (rate, product, [HEX[i & 15], b"ACGT"[i & 3]], STENCIL[i % 2][i % 3], POWERS[i % 4])
    }
    let x = floats(1);
    check!(look_up(&x), N);
}

#[test]
fn a_copy_of_a_table_can_change() {
    const START: [u32; 4] = [1, 2, 3, 4];

    #[spmd::kernel]
    fn increment_copy(i: Dim) -> [u32; 2] {
        let mut state = START;
        state[i % 4] += 10;
        [state[i % 3], START[i % 3]]
    }
    check!(increment_copy(), N);
}

#[test]
fn constants_of_every_kind_in_any_position() -> Result<(), spmd::Error> {
    #[derive(Clone, Copy, spmd::Value)]
    enum Mode {
        Add,
        Scale,
    }

    #[spmd::kernel]
    fn apply_mode(x: &[f32], #[constant] steps: &[(Mode, f32)], i: Dim, #[constant] negate: bool, last: f32) -> f32 {
        let mut value = x[i];
        for &(mode, amount) in steps {
            #[constant]
            match mode {
                Mode::Add => value += amount,
                Mode::Scale => value *= amount,
            }
        }
        if negate { -value } else { value + last }
    }
    let x = floats(1);
    let steps = random(2, |word| (if word & 1 == 0 { Mode::Add } else { Mode::Scale }, (word >> 62) as f32 + 0.5));
    for (steps, negate) in [(&steps[..0], true), (&steps[..5], false), (&steps[1..6], false)] {
        check!(apply_mode[steps, negate](&x, 2.0), i in N; apply_mode(&x, steps, i, negate, 2.0));
        assert_eq!(apply_mode::with(&x, steps, negate, 2.0).collect(N)?[9], apply_mode(&x, steps, 9, negate, 2.0));
    }
    Ok(())
}

#[test]
fn a_constant_array_by_reference() {
    #[spmd::kernel]
    fn translate_byte(#[constant] table: &[[u8; 2]; 3], i: Dim) -> [u8; 2] {
        let [first, ..] = *table;
        [table[i % 3][1], first[0]]
    }
    check!(translate_byte[&[[1, 2], [3, 4], [5, 6]]](), N);
}

#[test]
fn the_cache_distinguishes_signed_zeros() -> Result<(), spmd::Error> {
    #[spmd::kernel]
    fn compute_inverse(#[constant] x: f32, _i: Dim) -> f32 {
        1.0 / x
    }
    assert_eq!(compute_inverse::with(0.0).collect(1)?, [f32::INFINITY]);
    assert_eq!(compute_inverse::with(-0.0).collect(1)?, [f32::NEG_INFINITY]);
    Ok(())
}
