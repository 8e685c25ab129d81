//! `as` and `from`, between all primitives, and the types that rustc gives to literals.

#![allow(clippy::unnecessary_cast, reason = "every pair of types is tried")]

use spmd::Dim;

use crate::check;
use crate::inputs::{Edges, N, bytes, floats, ints};

macro_rules! from {
    ($($name:ident: $T:ty, $extra:expr;)*) => {$(
        #[test]
        fn $name() {
            type All = ((i8, i16, i32, i64, isize), (u8, u16, u32, u64, usize), f32, f64);

            #[spmd::function]
            fn all(x: $T) -> All {
                let signed = (x as i8, x as i16, x as i32, x as i64, x as isize);
                (signed, (x as u8, x as u16, x as u32, x as u64, x as usize), x as f32, x as f64)
            }

            #[spmd::kernel]
            fn varying(x: &[$T], i: Dim) -> All {
                all(x[i])
            }

            #[spmd::kernel]
            fn uniform(x: &[$T], row: Dim, _column: Dim) -> All {
                all(x[row])
            }

            #[spmd::kernel]
            fn constant(#[constant] x: &[$T], _i: Dim) -> [All; 4] {
                [all(x[0]), all(x[1]), all(x[2]), all(x[x.len() - 1])]
            }

            let x = [<$T>::edges(), $extra].concat();
            check!(varying(&x), x.len());
            check!(uniform(&x), row in x.len(), column in 2);
            check!(constant[&x](), 2);
        }
    )*};
}

/// The floats around each power of two that bounds an integer type.
macro_rules! bounds {
    ($T:ty) => {
        [7, 8, 15, 16, 31, 32, 63, 64]
            .map(|exponent| (1u128 << exponent) as $T)
            .into_iter()
            .flat_map(|x| [x.next_down(), x, x.next_up(), x - 1.0, x + 1.0])
            .flat_map(|x| [x, -x])
            .collect()
    };
}

from! {
    from_i8: i8, vec![];
    from_i16: i16, vec![-129, 256];
    from_i32: i32, vec![(1 << 24) + 1, (1 << 24) + 3, -32769];
    from_i64: i64, vec![(1 << 53) + 1, (1 << 62) + (1 << 38) + 1, -(1 << 31) - 1];
    from_isize: isize, vec![];
    from_u8: u8, vec![];
    from_u16: u16, vec![];
    from_u32: u32, vec![(1 << 31) + 129, u32::MAX - 128];
    from_u64: u64, vec![(1 << 63) + 1025, (1 << 63) + (1 << 39), 1 << 32];
    from_usize: usize, vec![];
    from_f32: f32, bounds!(f32);
    from_f64: f64, bounds!(f64);
}

#[test]
fn from_and_into() {
    #[spmd::kernel]
    fn widen_values(b: &[u8], n: &[i32], x: &[f32], i: Dim) -> (f32, f64, i64, usize, u32, f64) {
        let flag = n[i] > 0;
        let wide: f64 = x[i].into();
        let sum = i64::from(n[i]) + i64::from(b[i]) + i64::from(flag);
        (f32::from(b[i]) / 255.0, f64::from(n[i]) + f64::from(x[i]), sum, usize::from(b[i]), flag.into(), wide)
    }
    let (b, n, x) = (bytes(1), ints(2), floats(3));
    check!(widen_values(&b, &n, &x), N);
}

#[test]
fn a_literal_takes_the_type_of_its_cast() {
    #[spmd::kernel]
    #[allow(clippy::char_lit_as_u8)]
    fn cast_literals(i: Dim) -> (u64, i64, f32, f64, u8, i32, u32, f64) {
        let narrowed = 16_777_217.000_000_1 as f32;
        let letter = b'a' + 'B' as u8 % 8;
        let mask = 0xFFFF_FFFF as u64 + i as u64;
        (mask, -(3_000_000_000) as i64, narrowed, 1 as f64 / 3 as f64, letter, 2.9 as i32, !0 as u32, 0.1f32 as f64)
    }
    check!(cast_literals(), 3);
}

#[test]
fn literals_are_inferred() {
    #[spmd::kernel]
    fn infer_literals(b: &[u8], x: &[f32], i: Dim) -> (f32, f32, u64, i32, u8, i8, f64) {
        let tenth = 0.1;
        let unconstrained = 0.1;
        let mut late = 1;
        late <<= 40;
        late += b[i] as u64;
        let fallback = 1 << 30;
        let mut byte = 200;
        byte ^= b[i];
        let tiny = 1e-320;
        (x[i] * tenth, (unconstrained * 3.0) as f32, late, (fallback >> 28) as i32, byte, -128, tiny + 1_0.5e-321)
    }
    let (b, x) = (bytes(1), floats(2));
    check!(infer_literals(&b, &x), N);
}

#[test]
fn casts_to_aliases_and_inferred_types() {
    type Real = f64;
    type Count = u16;

    #[spmd::kernel]
    fn convert_to_aliases(x: &[f32], i: Dim) -> (Real, Count, i16) {
        let scaled = x[i] as Real * Real::from(3u8) + Real::EPSILON + 1 as Real;
        (Real::abs(scaled), (scaled * 1e4) as Count, i as _)
    }
    let x = floats(1);
    check!(convert_to_aliases(&x), N);
}

#[test]
fn chains_of_casts_keep_each_step() {
    #[spmd::kernel]
    fn cast_repeatedly(x: &[i64], i: Dim) -> [i64; 7] {
        let v = x[i];
        let small = v as i8;
        [
            small as u32 as i64,
            small as u8 as i64,
            v as u32 as i32 as i64,
            v as f32 as i64,
            v as u16 as f32 as i8 as i64,
            (i as i32 - 9) as u32 as i64,
            (i * 100) as u8 as i64,
        ]
    }
    let x = i64::edges();
    check!(cast_repeatedly(&x), x.len());
}
