//! `if`, `match`, `&&`, `||`, `return` and labelled blocks, at every rate.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, below, floats, ints};

/// Checks a function of a selector and a value, with the selector constant, uniform and varying.
macro_rules! at_every_rate {
    ($(#[$attribute:meta])* fn $name:ident($k:ident, $x:ident) -> $Result:ty $body:block) => {
        #[test]
        fn $name() {
            #[spmd::function]
            $(#[$attribute])*
            fn body($k: i32, $x: i32) -> $Result $body

            #[spmd::kernel]
            fn constant(#[constant] k: i32, x: &[i32], i: spmd::Dim) -> $Result {
                body(k, x[i])
            }

            #[spmd::kernel]
            fn uniform(x: &[i32], k: spmd::Dim, i: spmd::Dim) -> $Result {
                body(k as i32 - 1, x[i])
            }

            #[spmd::kernel]
            fn varying(k: &[u32], x: &[i32], i: spmd::Dim) -> $Result {
                body(k[i] as i32 - 1, x[i])
            }

            let (k, x) = ($crate::inputs::below(10, 1), $crate::inputs::ints(2));
            for k in [0, 1, 5] {
                check!(constant[k](&x), 70);
            }
            check!(uniform(&x), k in 10, i in 70);
            check!(varying(&k, &x), x.len());
        }
    };
}
pub(crate) use at_every_rate;

at_every_rate! {
    fn a_chain_of_else_ifs(k, x) -> i32 {
        if k < 0 { x } else if k == 0 { -x } else if k < x { x / k } else { k }
    }
}

at_every_rate! {
    fn assignments_in_nested_branches(k, x) -> (i32, f64, bool) {
        let (mut a, mut b, mut seen) = (1, 0.5, false);
        if k > 0 {
            a += x;
            if x % 2 == 0 {
                b *= a as f64;
                if k == 5 {
                    seen = true;
                }
            } else {
                a = k;
            }
        } else if x > 0 {
            seen = !seen;
        }
        (a, b, seen)
    }
}

at_every_rate! {
    fn early_returns(k, x) -> i32 {
        if k == 0 {
            return 0;
        }
        let q = x / k;
        if q > 3 {
            if k == 1 {
                return q;
            }
            let rest = if x > 90 { return -1 } else { x % k };
            return rest + 1000;
        }
        match q {
            0 => return 7,
            1 => {}
            _ => return q * 2,
        }
        x
    }
}

at_every_rate! {
    fn short_circuits_guard_faults(k, x) -> [bool; 3] {
        [k != 0 && x / k > 2, k == 0 || x % k == 0, !(x == 0 || k == 0) && (100 / x > k || 100 / k < x)]
    }
}

at_every_rate! {
    #[allow(clippy::blocks_in_conditions)]
    fn short_circuits_skip_effects(k, x) -> (i32, bool) {
        let mut steps = 0;
        let both = k > 0 && { steps += 1; x > 0 } || { steps += 10; k == 0 };
        (steps, both)
    }
}

at_every_rate! {
    fn match_with_ranges_alternatives_and_guards(k, x) -> i32 {
        match k {
            i32::MIN..0 => -1,
            0 | 2 | 4 if x > 0 => x,
            0 => 10,
            n @ (1 | 6..=7) => n * x,
            n if n > x => n - x,
            8.. => 8,
            _ => 99,
        }
    }
}

at_every_rate! {
    fn labelled_blocks(k, x) -> i32 {
        let mut steps = 0;
        let found = 'search: {
            if k == 0 {
                break 'search -1;
            }
            steps += 1;
            'inner: {
                if x < 0 {
                    break 'inner;
                }
                if x % k == 0 {
                    break 'search x / k;
                }
                steps += 10;
            }
            steps += 100;
            0
        };
        found * 1000 + steps
    }
}

at_every_rate! {
    #[allow(clippy::needless_late_init)]
    fn late_initialisation(k, x) -> (i32, f32) {
        let sign;
        let size: f32;
        if k > x {
            sign = 1;
            size = 0.5;
        } else {
            sign = -1;
            size = match k { 1 => 2.0, _ => x as f32 };
        }
        (sign, size)
    }
}

at_every_rate! {
    fn branches_give_aggregates(k, x) -> (i32, [i32; 2]) {
        let (low, high) = if k < x { (k, x) } else { (x, k) };
        let pair = match k { 0 => [low, high], 1 => [high; 2], _ => [0, low] };
        spmd::select(k == 5, (low, [1, 2]), (high, pair))
    }
}

#[test]
fn a_branch_chooses_a_slice() {
    #[spmd::kernel]
    fn select_slice(a: &[f32], b: &[f32], first: bool, picks: &[u32], i: Dim) -> (f32, f32) {
        let uniform = if first { a } else { b };
        let varying = if picks[i] == 0 { a } else { &b[1..] };
        (uniform[i], varying[i / 2] + varying.len() as f32)
    }
    let (a, b, picks) = (floats(1), floats(2), below(2, 3));
    check!(select_slice(&a, &b, true, &picks), N);
    check!(select_slice(&a, &b, false, &picks), N);
}

#[test]
fn operands_are_evaluated_from_left_to_right() {
    #[spmd::kernel]
    fn evaluate_operands(x: &[i32], i: Dim) -> (i32, [i32; 3]) {
        let mut a = x[i];
        let sum = a + {
            a *= 2;
            a
        };
        let mut cells = [0; 3];
        let mut k = 0;
        cells[k] = {
            k += 1;
            sum
        };
        a += {
            a = 5;
            1
        };
        (a, cells)
    }
    let x = ints(1);
    check!(evaluate_operands(&x), N);
}
