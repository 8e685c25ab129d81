//! Faults that users have reported against other SPMD compilers. Every input touches a guard page.
//!
//! Folding that differs from running is in `numbers` and `casts`, which try each operand at each rate.

use spmd::Dim;

use crate::check;
use crate::common::{GuardSide, Guarded, on_every_target};
use crate::inputs::{N, ints};

/// Calls `test` with `values`, repeated to several lengths, against each guard page.
fn run_with_guard_pages<T: Copy>(values: &[T], test: impl Fn(&[T], usize)) {
    for guard in GuardSide::BOTH {
        for n in [values.len(), 67] {
            test(&Guarded::new(&values.repeat(n)[..n], guard), n);
        }
    }
}

#[test]
fn idle_lanes_do_not_fault() {
    #[spmd::kernel]
    fn divide_guarded(b: &[i32], i: Dim) -> (i32, u64, i8) {
        if b[i] != 0 { (7 / b[i], 7 % b[i] as u64, i8::MIN / (2 * b[i] as i8 - 1)) } else { (0, 0, 0) }
    }

    #[spmd::kernel]
    fn divide_unguarded(b: &[i32], i: Dim) -> i32 {
        assert!(b[i] > 0);
        7 / b[i] + b[b[i] as usize - 1] + 9 / (b.len() - i) as i32
    }
    run_with_guard_pages(&[1, 0], |b, n| check!(divide_guarded(b), n));
    run_with_guard_pages(&[1], |b, n| check!(divide_unguarded(b), n));
}

#[test]
fn code_with_no_live_lane_does_not_run() {
    #[spmd::kernel]
    fn sum_until_break(x: &[i32], far: usize, i: Dim) -> i32 {
        let mut sum = 0;
        for j in 0..4 {
            if x[i] < j {
                break;
            }
            sum += x[j as usize / 3 * far];
        }
        if x[i] > 9 {
            sum += x[far] / (far - far / 2 * 2) as i32;
        }
        for _ in 9..x[i] {
            sum += x[far];
        }
        sum
    }
    run_with_guard_pages(&[0, 2, 1], |x, n| {
        check!(sum_until_break(x, n), n);
        check!(sum_until_break(x, 1 << 40), n);
    });
}

#[test]
fn exits_of_a_helper_use_its_callers_mask() {
    #[spmd::function]
    fn scan_slice(x: &[i32], from: usize) -> i32 {
        let mut sum = 0;
        for j in from - 1..x.len() {
            if x[j] % 3 == 0 {
                continue;
            }
            if x[j] > 70 {
                return -sum;
            }
            sum += x[j];
            if sum < -60 {
                break;
            }
        }
        sum
    }

    #[spmd::kernel]
    fn scan_odd_elements(x: &[i32], i: Dim) -> i32 {
        let mut result = 1;
        if i % 2 == 1 {
            result += scan_slice(x, i);
        }
        result * 2
    }
    run_with_guard_pages(&ints(1), |x, n| check!(scan_odd_elements(x), n));
}

#[test]
fn a_variable_written_under_a_mask_varies() {
    #[spmd::kernel]
    fn count(x: &[i32], i: Dim) -> [i32; 3] {
        let (mut branch, mut after_break, mut after_continue) = (0, 0, 0);
        if x[i] > 0 {
            branch += 1;
        }
        for j in 0..5 {
            if x[i] > 50 - 20 * j {
                break;
            }
            after_break += 1;
        }
        for j in 0..5 {
            if x[i] & 1 << j == 0 {
                continue;
            }
            after_continue += 1;
        }
        [branch, after_break, after_continue]
    }
    run_with_guard_pages(&ints(1), |x, n| check!(count(x), n));
}

#[test]
fn short_circuits_skip_their_right_side() {
    #[spmd::kernel]
    fn find_run_bounds(a: &[u8], i: Dim) -> (bool, bool) {
        (i == 0 || a[i - 1] != a[i], i + 1 < a.len() && a[i + 1] == a[i])
    }
    run_with_guard_pages(&[1, 1, 2], |a, n| check!(find_run_bounds(a), n));
}

#[test]
fn min_and_max_ignore_nan_and_order_the_zeros() {
    #[spmd::kernel]
    fn find_extremes(pairs: &[[f32; 2]], i: Dim) -> [f32; 2] {
        let [a, b] = pairs[i];
        [a.min(b), a.max(b)]
    }

    #[spmd::kernel]
    fn copy(x: &[f32], i: Dim) -> f32 {
        x[i]
    }
    let pairs = [[f32::NAN, 1.0], [1.0, f32::NAN], [0.0, -0.0], [-0.0, 0.0], [f32::NAN; 2]];
    let expected = [[1.0, 1.0], [1.0, 1.0], [-0.0, 0.0], [-0.0, 0.0], [f32::NAN; 2]];
    run_with_guard_pages(&pairs, |pairs, n| {
        check!(find_extremes(pairs), n);
        check!(find_extremes(pairs), i in n; expected[i % 5]);
    });
    for (pair, expected) in pairs.iter().zip(expected) {
        run_with_guard_pages(pair, |x, n| {
            on_every_target(|options| {
                let kernel = copy::compile(options)?;
                let reduced = [kernel.with(x).min(n)?.unwrap(), kernel.with(x).max(n)?.unwrap()];
                assert_eq!(format!("{reduced:?}"), format!("{expected:?}"));
                Ok(())
            })
        });
    }
}

#[test]
fn casts_saturate_and_round_once() {
    #[spmd::kernel]
    fn truncate(x: &[f32], i: Dim) -> (i8, u8, i16, u16, i32, u32, i64, u64) {
        let v = x[i];
        (v as i8, v as u8, v as i16, v as u16, v as i32, v as u32, v as i64, v as u64)
    }

    #[spmd::kernel]
    fn round(x: &[u64], i: Dim) -> u32 {
        (x[i] as f32).to_bits()
    }
    let edge_cases = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 2_147_483_648.0, -200.0, 510.0];
    run_with_guard_pages(&edge_cases, |x, n| check!(truncate(x), n));
    run_with_guard_pages(&[(1 << 63) + (1 << 39) + 1], |x, n| check!(round(x), i in n; 0x5F00_0001));
}

#[test]
fn shifts_wrap() {
    #[spmd::kernel]
    fn shift(by: &[u32], i: Dim) -> (u32, u8, i64) {
        (0x8000_0000u32 >> by[i], 0x80u8 >> by[i], i64::MIN >> by[i])
    }
    run_with_guard_pages(&[0, 4, 7, 8, 31, 32, 63, 64], |by, n| {
        check!(shift(by), i in n; (0x8000_0000u32.wrapping_shr(by[i]), 0x80u8.wrapping_shr(by[i]), i64::MIN.wrapping_shr(by[i])));
    });
}

#[test]
fn products_are_not_fused_silently() {
    #[spmd::kernel]
    fn multiply_add_unfused(a: &[f32], c: f32, i: Dim) -> f32 {
        a[i] * a[i] + c
    }

    #[spmd::kernel(fma)]
    fn multiply_add_fused(a: &[f32], c: f32, i: Dim) -> f32 {
        a[i] * a[i] + c
    }
    let c = -(1.0 + 1.0 / 2048.0);
    run_with_guard_pages(&[1.0 + 1.0 / 4096.0], |a, n| {
        check!(multiply_add_unfused(a, c), i in n; 0.0);
        check!(multiply_add_fused(a, c), i in n; 1.0f32 / (1 << 24) as f32);
    });
}

#[test]
fn a_constant_start_does_not_freeze_a_variable() {
    #[spmd::kernel]
    fn halve(x: &[i32], rounds: u32, i: Dim) -> [i32; 3] {
        let (mut always, mut uniform, mut varying) = (256 / 2, 256 / 2, 256 / 2);
        let mut sum = 0;
        while always > 0 {
            sum += always & x[i];
            always /= 2;
        }
        for _ in 0..rounds {
            uniform /= 2;
        }
        while varying > x[i].abs() {
            varying /= 2;
        }
        [sum, uniform, varying]
    }
    run_with_guard_pages(&ints(1)[..N / 9], |x, n| check!(halve(x, 3), n));
}
