//! The order of evaluation, where an operand, an index, a guard or a condition has an effect.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, ints};

#[test]
fn a_guard_runs_for_each_alternative_that_matches() {
    #[spmd::kernel]
    fn count_guards(x: &[i32], i: Dim) -> (i32, i32) {
        let (mut in_match, mut in_macro) = (0, 0);
        match (x[i] % 4, x[i] % 2) {
            (3, _) | (_, 1 | -1)
                if {
                    in_match += 1;
                    false
                } => {}
            _ => {}
        }
        let _ = matches!(x[i], 0.. | ..=50 if { in_macro += 1; false });
        (in_match, in_macro)
    }
    check!(count_guards(&[3]), i in 1; (2, 2));
    check!(count_guards(&ints(1)), N);
}

#[test]
fn an_arm_sees_what_a_guard_assigns_to_the_scrutinee() {
    #[spmd::kernel]
    fn reassign(x: &[i32], i: Dim) -> i32 {
        let mut value = x[i];
        match value {
            _ if {
                value += 1;
                false
            } =>
            {
                0
            }
            last => last,
        }
    }
    let x = ints(1);
    check!(reassign(&x), i in N; x[i] + 1);
}

#[test]
fn a_guard_can_have_a_let_chain() {
    #[spmd::kernel]
    fn add_next(x: &[i32], i: Dim) -> i32 {
        match x[i] {
            first @ 0..=70
                if first > 0
                    && let second @ 0..=90 = x[i + 1]
                    && let third @ ..0 = x[i + 2] =>
            {
                first + second + third
            }
            _ => 0,
        }
    }
    check!(add_next(&ints(1)), N - 2);
}

#[test]
fn a_while_condition_can_continue() {
    #[spmd::kernel]
    fn count_steps(i: Dim) -> (usize, usize) {
        let (mut step_count, mut body_count) = (0, 0);
        'steps: while {
            step_count += 1;
            if step_count == 2 {
                continue 'steps;
            }
            step_count < i
        } {
            if step_count == 4 {
                continue;
            }
            body_count += 1;
        }
        (step_count, body_count)
    }
    check!(count_steps(), N);
}

#[test]
#[allow(unused_braces, unused_parens, clippy::unnecessary_cast)]
fn a_literal_at_the_end_of_a_block_takes_the_type_of_its_cast() {
    #[spmd::kernel]
    fn cast_literals(i: Dim) -> (u64, i64, u64, f32, u64) {
        let mut count = i;
        let large = ({
            count += 1;
            3_000_000_000
        }) as u64;
        let negated = -{
            count += 1;
            3_000_000_000
        } as i64;
        let float = ({
            count += 1;
            7
        }) as f32;
        (large, negated, const { 5_000_000_000 } as u64, float, count as u64)
    }
    check!(cast_literals(), i in 2; (3_000_000_000u64, -3_000_000_000i64, 5_000_000_000u64, 7.0, i + 3));
}
