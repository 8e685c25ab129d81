//! Every operator and method of every number type, against `std`, with operands of every rate.

#![allow(clippy::eq_op, clippy::identity_op, clippy::erasing_op, clippy::modulo_one, reason = "folding is under test")]

use spmd::Dim;

use crate::check;
use crate::inputs::Edges;

/// A test of expressions in `a` and `b`, which are converted to `$Wide`. Each is its own oracle, outside any kernel,
/// unless `=> oracle` follows it.
macro_rules! table {
    ($name:ident: $T:ty as $Wide:ty, |$a:ident, $b:ident| $($value:expr $(=> $oracle:expr)?,)+) => {
        #[test]
        fn $name() {
            type Row = [$Wide; [$(stringify!($value)),+].len()];

            #[spmd::function]
            fn row($a: $T, $b: $T) -> Row {
                [$($value as $Wide),+]
            }

            fn oracle($a: $T, $b: $T) -> Row {
                [$(table!(@last $value $(, $oracle)?) as $Wide),+]
            }

            #[spmd::kernel]
            fn varying(a: &[$T], b: &[$T], i: Dim) -> Row {
                row(a[i], b[i])
            }

            #[spmd::kernel]
            fn uniform(a: &[$T], b: &[$T], y: Dim, x: Dim) -> (Row, Row, Row) {
                (row(a[x], b[y]), row(a[y], b[x]), row(a[y], b[b.len() - 1 - y]))
            }

            #[spmd::kernel]
            fn constant(#[constant] a: $T, #[constant] b: $T, x: &[$T], i: Dim) -> (Row, Row, Row) {
                (row(x[i], b), row(a, x[i]), row(a, b))
            }

            let (edges, (a, b)) = (<$T>::edges(), <$T>::pairs());
            let n = edges.len();
            check!(varying(&a, &b), i in a.len(); oracle(a[i], b[i]));
            check!(uniform(&edges, &edges), y in n, x in n; {
                (oracle(edges[x], edges[y]), oracle(edges[y], edges[x]), oracle(edges[y], edges[n - 1 - y]))
            });
            for (&a, &b) in edges[1..4].iter().zip(&edges) {
                check!(constant[a, b](&edges), i in n; (oracle(edges[i], b), oracle(a, edges[i]), oracle(a, b)));
            }
        }
    };
    (@last $value:expr) => { $value };
    (@last $value:expr, $oracle:expr) => { $oracle };
}

macro_rules! integer {
    ($T:ident, $($extra:tt)*) => {
        mod $T {
            use super::*;

            /// Whether `a / b` has a result.
            #[spmd::function]
            fn divides(a: $T, b: $T) -> bool {
                b != 0 && !($T::MIN != 0 && a == $T::MIN && b == !0)
            }

            table! { operators: $T as i64, |a, b|
                a + b => a.wrapping_add(b),
                a - b => a.wrapping_sub(b),
                a * b => a.wrapping_mul(b),
                a << b => a.wrapping_shl(b as u32),
                a >> b => a.wrapping_shr(b as u32),
                a >> (b as u8) => a.wrapping_shr(b as u32),
                if divides(a, b) { a / b } else { 0 },
                if divides(a, b) { a % b } else { 0 },
                a & b, a | b, a ^ b, !a,
                a == b, a != b, a < b, a <= b, a > b, a >= b,
                (b..=100).contains(&a), (3..b).contains(&a), (b..).contains(&a), (..b).contains(&a),
            }

            table! { literals: $T as i64, |a, b|
                a / 1, a / 2, a / 3, a / 7, a / 64, a / 100, a / $T::MAX, a % 1, a % 8, a % 10,
                a * 0, a * 9 => a.wrapping_mul(9), 0 - a => a.wrapping_neg(), a ^ a, b - b,
                a << 0, a << 3, a >> 1, a >> ($T::BITS - 1), 1 << (b & 3), a & 0x7F, 5 < a,
            }

            table! { arithmetic: $T as i64, |a, b|
                a.min(b), a.max(b), a.clamp(b.min(9), 9), a.abs_diff(b), a.midpoint(b), $T::max(a, 3),
                a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.wrapping_pow(b as u32 & 7),
                a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.pow(2) => a.wrapping_pow(2),
                a.overflowing_add(b).0, a.overflowing_add(b).1, a.overflowing_sub(b).1,
                a.overflowing_mul(b).0, a.overflowing_mul(b).1, a.overflowing_neg().1,
                if b != 0 { a.wrapping_div(b) } else { 0 },
                if b != 0 { a.wrapping_rem(b) } else { 0 },
                if divides(a, b) { a.div_euclid(b) } else { 0 },
                if divides(a, b) { a.rem_euclid(b) } else { 0 },
            }

            table! { bits: $T as i64, |a, b|
                a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(),
                a.trailing_ones(), a.rotate_left(b as u32), a.rotate_right(b as u32), a.rotate_left(5),
                a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a.overflowing_shl(b as u32).1,
                a.swap_bytes(), a.reverse_bits(), a.to_le_bytes()[0], $T::from_be_bytes(a.to_le_bytes()),
                if a > 0 { a.ilog2() } else { 0 },
                if a > 0 { a.ilog10() } else { 0 },
                if a > 0 { a.isqrt() } else { 0 },
            }

            table! { of_its_sign: $T as i64, $($extra)* }
        }
    };
}

macro_rules! signed {
    ($($T:ident)*) => {$(
        integer! { $T, |a, b|
            -a => a.wrapping_neg(), a.abs() => a.wrapping_abs(), a.wrapping_abs(), a.saturating_abs(),
            a.saturating_neg(), a.unsigned_abs(), a.signum(), a.is_negative(), a.is_positive(), a / -7, a % -4,
            a.saturating_add_unsigned(b.cast_unsigned()), a.rem_euclid(10), a.div_euclid(4),
        }
    )*};
}

macro_rules! unsigned {
    ($($T:ident)*) => {$(
        integer! { $T, |a, b|
            a.is_power_of_two(), (a / 2).next_power_of_two(), a.is_multiple_of(b), a.div_ceil(8),
            if b != 0 { a.div_ceil(b) } else { 0 },
            (a / 2).next_multiple_of(6), a.wrapping_add_signed(b.cast_signed()), a.saturating_add_signed(b.cast_signed()),
        }
    )*};
}

macro_rules! float {
    ($($T:ident)*) => {$(
        mod $T {
            use super::*;

            /// `min`, with −0.0 below 0.0.
            fn least(a: $T, b: $T) -> $T {
                if a == b && a.is_sign_negative() { a } else if a == b { b } else { a.min(b) }
            }

            table! { operators: $T as f64, |a, b|
                a + b, a - b, a * b, a / b, a % b, -a, a * b + a,
                a + 0.0, 0.0 - a, a * 0.0, a * 1.0, a / 3.0, a / 4.0, a - a, a % 1.0,
                (a == b) as u8, (a != b) as u8, (a < b) as u8, (a <= b) as u8, (a > b) as u8, (a >= b) as u8,
                (a != a) as u8, (0.0..=b).contains(&a) as u8, (b..2.5).contains(&a) as u8,
                if a < b { a } else { b }, if a >= b { a } else { b },
            }

            table! { methods: $T as f64, |a, b|
                a.min(b) => least(a, b), a.max(b) => -least(-a, -b), a.max(0.0) => -least(-a, -0.0),
                a.clamp(-1.0, 2.5), a.clamp(0.0, 1.0), a.abs(), a.signum(), a.sqrt(), a.recip(), $T::abs(b),
                a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(),
                a.copysign(b), a.mul_add(b, 0.1), a.to_degrees(), a.to_radians(), a.midpoint(b),
                a.rem_euclid(b), a.div_euclid(b), a.next_up(), a.next_down(),
                a.is_nan() as u8, a.is_finite() as u8, a.is_infinite() as u8, a.is_normal() as u8,
                a.is_subnormal() as u8, a.is_sign_negative() as u8, a.is_sign_positive() as u8,
                a.to_bits() >> 12, $T::from_bits(a.to_bits() ^ b.to_bits() >> 3),
                a * std::$T::consts::TAU, b.min($T::MAX), a + $T::EPSILON, $T::NEG_INFINITY,
            }
        }
    )*};
}

signed!(i8 i16 i32 i64 isize);
unsigned!(u8 u16 u32 u64 usize);
float!(f32 f64);

impl Edges for bool {
    fn edges() -> Vec<Self> {
        vec![false, false, true, true, false]
    }
}

table! { booleans: bool as u8, |a, b|
    a & b, a | b, a ^ b, !a, a && b, a || b, a == b, a != b, a <= b, a >= b, u8::from(a), spmd::select(a, b, !b),
}

#[test]
fn ascii() {
    #[spmd::kernel]
    fn classify(i: Dim) -> ([bool; 7], u8, u8) {
        let c = i as u8;
        let letters = [c.is_ascii_alphabetic(), c.is_ascii_uppercase(), c.eq_ignore_ascii_case(&b'q')];
        let [letter, upper, q] = letters;
        let classes =
            [letter, upper, q, c.is_ascii_digit(), c.is_ascii_whitespace(), c.is_ascii_punctuation(), c.is_ascii()];
        (classes, c.to_ascii_lowercase(), c.to_ascii_uppercase())
    }
    check!(classify(), 256);
}

#[test]
fn compound_assignments() {
    #[spmd::kernel]
    fn each(x: &[i32], i: Dim) -> (i32, f32, bool) {
        let mut a = x[i];
        a += 3;
        a *= 5;
        a -= x[0];
        a <<= 2;
        a ^= 0x55;
        a /= 3;
        a |= 16;
        a >>= 1u8;
        a %= 97;
        a &= !2;
        let mut f = a as f32;
        f += 0.5;
        f *= f;
        f -= 1.0;
        f /= 3.0;
        f %= 7.0;
        let mut flag = a > 0;
        flag &= f > 1.0;
        flag |= a == 4;
        flag ^= i > 9;
        (a, f, flag)
    }
    let x = crate::inputs::ints(1);
    check!(each(&x), x.len());
}

#[test]
fn transcendental_methods_share_the_plain_functions_bits() {
    macro_rules! each {
        ($($T:ident)*) => {$({
            #[spmd::kernel]
            fn every(x: &[$T], y: &[$T], i: Dim) -> [$T; 24] {
                let (a, b) = (x[i], y[i]);
                let (sin, cos) = a.sin_cos();
                [
                    a.exp(), a.exp2(), a.exp_m1(), a.ln(), a.log2(), a.log10(), a.ln_1p(), a.powf(b), a.powi(3),
                    a.powi(i as i32 % 9 - 4), a.cbrt(), a.hypot(b), a.sin(), $T::cos(a), sin, cos, a.tan(), a.asin(),
                    a.acos(), a.atan(), a.atan2(b), a.sinh(), a.cosh(), a.tanh(),
                ]
            }
            let (a, b) = $T::pairs();
            check!(every(&a, &b), a.len());
        })*};
    }
    each!(f32 f64);
}
