//! Patterns, in `let`, `match`, `if let`, `matches!` and parameters.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, bytes, floats, ints, random};

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
enum Side {
    Buy,
    Sell,
    Hold,
}

#[derive(Clone, Copy, Debug, spmd::Value)]
struct Order {
    side: Side,
    size: i32,
    limits: (f32, f32),
}

fn create_orders() -> Vec<Order> {
    let side = |word| [Side::Buy, Side::Sell, Side::Hold][word as usize % 3];
    random(1, |word| Order { side: side(word), size: (word >> 8) as i32 % 5, limits: ((word >> 60) as f32, 7.5) })
}

#[test]
fn let_destructures_values() {
    #[spmd::kernel]
    fn destructure(orders: &[Order], i: Dim) -> (i32, f32, Side, usize) {
        let Order { size: mut lots, limits: (low, _), .. } = orders[i];
        let Order { side, limits, .. } = &orders[i / 2];
        let &Order { size, .. } = &orders[0];
        let [first, .., last] = [i, 1, 2, i * 2];
        let (_, (a, b), ..) = (0, (first, last), 1.0, true);
        let whole @ (x, _) = *limits;
        let _ = orders[i].size;
        lots += size;
        (lots, low + x + whole.1, *side, a + b)
    }
    let orders = create_orders();
    check!(destructure(&orders), N);
}

#[test]
fn assignment_destructures_values() {
    #[spmd::kernel]
    fn shuffle_fields(x: &[i32], i: Dim) -> (i32, i32, [i32; 3]) {
        let (mut a, mut b, mut cells) = (x[i], 1, [4, 5, 6]);
        (a, b) = (b, a + b);
        (cells[0], cells[i % 3]) = (cells[i % 3], cells[0]);
        [a, _] = [a + b, 0];
        (a, b, cells)
    }
    let x = ints(1);
    check!(shuffle_fields(&x), N);
}

#[test]
fn match_on_tuples_and_structs() {
    #[spmd::kernel]
    fn classify(orders: &[Order], i: Dim) -> (i32, f32, u8) {
        let order = orders[i];
        let signed = match (order.side, order.size > 0) {
            (Side::Buy, true) => order.size,
            (Side::Sell, true) => -order.size,
            (Side::Hold, _) | (_, false) => 0,
        };
        let limit = match order {
            Order { size: 0, .. } => 0.0,
            Order { side: Side::Buy, limits: (low, high), .. } if low < high => low,
            Order { size: n @ -3..=-1, limits, .. } => limits.1 * n as f32,
            other => other.limits.0 + 100.0,
        };
        let fizz = match [i % 3, i % 5] {
            [0, 0] => 3,
            [0, _] => 1,
            [_, 0] => 2,
            _ => 0,
        };
        (signed, limit, fizz)
    }
    let orders = create_orders();
    check!(classify(&orders), N);
}

#[test]
fn match_on_bytes_floats_and_constants() {
    const QUOTE: u8 = b'"';
    const HIGH: u8 = 0xF0;

    #[spmd::kernel]
    fn classify_byte(text: &[u8], x: &[f32], i: Dim) -> (u8, i32) {
        let class = match text[i] {
            digit @ b'0'..=b'9' => digit - b'0',
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => 10,
            QUOTE | b'\n' => 11,
            HIGH..=u8::MAX => 12,
            other => other | 0x80,
        };
        let band = match x[i].round() {
            0.0 => 0,
            -2.0..=-1.0 => -1,
            ..0.0 => -2,
            _ => 1,
        };
        (class, band)
    }
    let (text, x) = (bytes(1), floats(2));
    check!(classify_byte(&text, &x), N);
}

#[test]
fn variants_under_their_bare_names() {
    use Side::*;

    #[spmd::kernel]
    fn flip_side(orders: &[Order], i: Dim) -> Side {
        match &orders[i].side {
            Buy => Sell,
            Sell => Buy,
            &other => other,
        }
    }
    let orders = create_orders();
    check!(flip_side(&orders), N);
}

#[test]
fn if_let_let_else_and_matches() {
    #[spmd::kernel]
    fn test(orders: &[Order], i: Dim) -> (i32, bool, bool) {
        let order = &orders[i];
        let mut score = 0;
        if let Side::Buy = order.side {
            score += 1;
        } else if let (Side::Sell, n @ 1..) = (order.side, order.size) {
            score += n * 10;
        }
        if let Order { size, side: Side::Hold, .. } = *order
            && size != 0
            && let 1..=3 = 6 / size
        {
            score += 100;
        }
        while let 0..=4 = score {
            score += 2;
        }
        let Order { size: lots @ -2.., .. } = *order else { return (score, false, false) };
        (score + lots, matches!(order.side, Side::Buy | Side::Sell), matches!(order.size, n if n * n > 3))
    }
    let orders = create_orders();
    check!(test(&orders), N);
}

#[test]
fn parameters_are_patterns() {
    #[spmd::function]
    fn compute_width(Order { limits: (low, high), .. }: Order, [a, b]: [f32; 2], _: u8) -> f32 {
        (high - low) * a + b
    }

    #[spmd::kernel]
    fn scale_interval(orders: &[Order], (a, b): (f32, f32), mut bias: f32, _unused: i64, mut i: Dim) -> f32 {
        i /= 2;
        bias += i as f32;
        compute_width(orders[i], [a, b], 0) + bias
    }
    let orders = create_orders();
    check!(scale_interval(&orders, (2.0, 0.5), 1.0, 0), N);
}

crate::branches::at_every_rate! {
    fn each_alternative_of_a_pattern_binds(k, x) -> [i32; 5] {
        let pair = (k, x % 4);
        let first = match pair {
            (0, n) | (n, 0) | (n @ 2..=3, _) => n,
            _ => -9,
        };
        // The guard is evaluated again for the second alternative.
        let retried = match pair {
            (n, _) | (_, n) if n > 1 => n,
            (1, mut n) | (mut n, 1) => {
                n *= 7;
                n
            }
            _ => -9,
        };
        let nested = match [pair, (x & 1, 2)] {
            [(a, 1) | (_, a), (b, _) | (_, b)] if a == b => a + 10,
            [(0, a), _] | [_, (a, _)] => a,
        };
        let ((1, last) | (last, _)) = pair;
        let chained = if x > 0 && let (3, n) | (n, 3) = pair { n } else { last };
        [first, retried, nested, chained, matches!(pair, (n, _) | (_, n) if n == 2) as i32]
    }
}
