//! Each form that the macro rewrites or desugars, in the graph and in the plain function.

use spmd::ndarray::{ArrayView2, array};
use spmd::{Dim, ErrorKind, select};

use crate::{agrees, get_interpreter_options};

const FLOATS: [f32; 8] = [0.0, -0.0, 1.5, -2.25, f32::NAN, 1e30, 7.0, 0.1];
const INTS: [i32; 8] = [0, 1, -1, i32::MIN, i32::MAX, 37, -100, 4];

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
enum Side {
    Buy = 1,
    Sell = -1,
    Hold = 0,
}

#[derive(Clone, Copy, Debug, spmd::Value)]
struct Order {
    side: Side,
    price: f32,
    lots: [u8; 3],
}

#[derive(Clone, Copy, Debug, spmd::Value)]
struct Pair(i32, f32);

#[test]
fn arithmetic_wraps_in_every_build() {
    #[spmd::kernel]
    fn wrap_arithmetic(x: &[i32], i: Dim) -> [i32; 9] {
        let (v, mut sum, mut table) = (x[i], 1, [i32::MAX; 2]);
        sum += v;
        table[i % 2] *= v;
        [v + 1, 1 - v, v * v, -v, v << v, v >> 33, v.abs() ^ v.pow(3), sum, table[0] + table[1]]
    }
    agrees!(wrap_arithmetic(&INTS), 8);
    assert_eq!(wrap_arithmetic(&INTS, 4)[..2], [i32::MIN, 2 + i32::MIN]);
}

#[test]
fn literals_take_the_type_that_rustc_gives() {
    type Wide = u64;
    #[spmd::kernel]
    #[allow(clippy::unnecessary_cast, clippy::cast_lossless, clippy::char_lit_as_u8, unused_braces)]
    fn cast_literals(i: Dim) -> [u64; 6] {
        let late = 200;
        let byte: u8 = late + 100;
        [0xFFFF_FFFF as Wide, !0 as u64, { 0xFFFF_FFFF } as u64, byte.into(), u64::from('a' as u8), 1 << (i + 40)]
    }
    agrees!(cast_literals(), 2);
    assert_eq!(cast_literals(0), [0xFFFF_FFFF, u64::MAX, 0xFFFF_FFFF, 44, 97, 1 << 40]);
}

#[test]
fn floats_are_fixed_where_rust_leaves_them_open() {
    #[spmd::kernel(fma)]
    fn compute_fused(x: &[f32], i: Dim) -> [f32; 7] {
        let (a, c) = (1.0 + 1.0 / 4096.0, -(1.0 + 1.0 / 2048.0));
        let mut sums = [c; 2];
        sums[0] += a * a;
        sums[1] -= -a * a;
        [a * a + c, c + a * a, a * a - -c, sums[0], sums[1], x[i].min(-x[i]), f32::max(-x[i], x[i])]
    }
    agrees!(compute_fused(&FLOATS), 8);
    assert_eq!(
        compute_fused(&FLOATS, 0).map(f32::to_bits),
        [0x3380_0000; 5].into_iter().chain([1 << 31, 0]).collect::<Vec<_>>()[..]
    );
}

#[test]
fn jumps_and_loops() {
    #[spmd::function]
    fn count_collatz_steps(mut n: i32) -> i32 {
        let mut steps = 0;
        while n > 1 {
            steps += 1;
            if n % 2 == 0 {
                n /= 2;
                continue;
            }
            if steps > 50 {
                return -1;
            }
            n = 3 * n + 1;
        }
        steps
    }
    #[spmd::kernel]
    fn run_jumps(x: &[i32], i: Dim) -> i32 {
        let mut total = 'found: {
            for (k, v) in x.iter().enumerate().rev() {
                if k < i && *v > 0 {
                    break 'found v + 1;
                }
            }
            count_collatz_steps(x[i])
        };
        'outer: for a in (1..=9).step_by(2) {
            for (b, c) in x[i..].iter().zip(x) {
                if b == c {
                    continue 'outer;
                }
                total += a * b - c.signum();
            }
        }
        loop {
            total /= 2;
            if (-9..=9).contains(&total) {
                break total;
            }
        }
    }
    agrees!(run_jumps(&INTS), 8);
}

#[test]
fn structs_enums_and_patterns() {
    use Side::Hold;
    #[spmd::kernel]
    fn settle(orders: &[Order], i: Dim) -> Pair {
        const FEES: &[f32] = &[0.5, 0.25, 0.125];
        let Order { side, lots: [first, .., last], .. } = orders[i];
        let order = Order { price: orders[i].price * 2.0, ..orders[0] };
        let (mut low, mut high) = (i32::from(first), i32::from(last));
        (low, high) = (high, low);
        let fee = match (side, low) {
            (Hold, _) => 0.0,
            (Side::Buy, 0..=3 | 9) => FEES[i],
            (_, n) if n > high => select(side == Side::Sell, order.price, 1.0),
            _ => -1.0,
        };
        let Pair(count, _) = Pair(side as i32 * low, fee);
        Pair(count + i32::from(matches!(last, 1 | 2)), fee)
    }
    let order = |side, last| Order { side, price: 3.0, lots: [1, 2, last] };
    let orders = [order(Side::Buy, 2), order(Side::Sell, 7), order(Hold, 1), order(Side::Buy, 8), order(Side::Sell, 0)];
    agrees!(settle(&orders), 5);
}

#[test]
fn views_constants_and_previous_values() -> Result<(), spmd::Error> {
    #[spmd::function]
    fn dot(#[constant] taps: &[f32], image: ArrayView2<f32>, y: usize, x: usize) -> f32 {
        let mut sum = 0.0;
        for (k, tap) in taps.iter().enumerate() {
            sum += tap * image[[y, (x + k).min(image.ncols() - 1)]];
        }
        sum
    }
    #[spmd::kernel]
    fn blur(image: ArrayView2<f32>, #[constant] taps: &[f32], #[previous] old: f32, y: Dim, x: Dim) -> f32 {
        old + dot(taps, image, y, x)
    }
    let (image, mut out) = (array![[1.0, 2.0], [3.0, 4.0]], array![[0.5, 0.5], [0.0, 0.0]]);
    blur::compile(&get_interpreter_options(), &[1.0, 10.0])?.with(image.view()).run(&mut out)?;
    assert_eq!(out, array![[21.5, 22.5], [43.0, 44.0]]);
    Ok(())
}

#[test]
fn a_fault_names_its_line() -> Result<(), spmd::Error> {
    #[spmd::kernel]
    fn load_checked(x: &[i32], i: Dim) -> i32 {
        assert!(x[i] + 1 > 0);
        x[i]
    }
    let error = load_checked::compile(&get_interpreter_options())?.with(&INTS).sum(8).unwrap_err();
    assert_ne!(error.kind(), ErrorKind::InvalidKernel);
    let text = error.to_string();
    assert!(text.contains("x[i] + 1 > 0") && text.contains(&format!("{}:{}", file!(), line!() - 6)), "{text}");
    Ok(())
}

#[test]
fn macros_keep_their_hygiene_and_their_grouping() {
    macro_rules! stamp {
        ($name:ident, $t:ident, $sum:expr, $ty:ty) => {
            #[spmd::kernel]
            fn $name(x: &[$ty], i: Dim) -> $ty {
                let $t = x[i];
                let t = 100;
                [t; $sum * 2][3] + $t * $sum
            }
        };
    }
    stamp!(stamped, t, 1 + 1, u8);
    let x = [1, 2];
    agrees!(stamped(&x), 2);
    assert_eq!(stamped(&x, 1), 104);
}

#[test]
fn items_inside_a_body_keep_their_scope() {
    const K: i32 = 1;
    #[spmd::kernel]
    #[allow(clippy::items_after_statements)]
    fn use_scoped_items(x: &[i32], i: Dim) -> [i32; 3] {
        let outer = K;
        let inner = {
            use std::cmp;
            const K: i32 = 2;
            #[spmd::function]
            fn double_value(v: i32) -> i32 {
                K * v
            }
            cmp::max(double_value(x[i]), K)
        };
        [outer, inner, const { K + 2 }]
    }
    agrees!(use_scoped_items(&INTS), 8);
}

#[test]
fn an_enum_compares_only_with_derived_operators() {
    #[derive(Clone, Copy, PartialEq, spmd::Value)]
    enum Urgency {
        High,
        Low,
    }
    impl PartialOrd for Urgency {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            (*other as u8).partial_cmp(&(*self as u8))
        }
    }
    #[spmd::kernel]
    fn is_equal(x: &[Urgency], i: Dim) -> bool {
        x[i] == Urgency::High
    }
    #[spmd::kernel]
    fn is_below(x: &[Urgency], i: Dim) -> bool {
        x[i] < Urgency::High
    }
    let x = [Urgency::High, Urgency::Low];
    agrees!(is_equal(&x), 2);
    let error = is_below::with(&x).count(2).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidKernel);
    assert!(error.to_string().contains("`PartialOrd` of"), "{error}");
}
