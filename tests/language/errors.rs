//! Faults: each is found where the plain function panics, and its text says why and where.

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2};

use crate::common::on_every_target;
use crate::inputs::{N, ints};
use crate::{check, faults};

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} should mention {parts:?}");
}

/// `N` ones, with `value` at element 77.
fn create_ones_with(value: i32) -> Vec<i32> {
    (0..N).map(|i| if i == 77 { value } else { 1 }).collect()
}

#[test]
fn the_text_has_the_cause_the_element_and_the_line() {
    const LINE: u32 = line!();
    #[spmd::function]
    fn load_element(x: &[i32], at: i32) -> i32 {
        let position = at as usize;
        x[position]
    }

    #[spmd::kernel]
    fn compute_ratio(x: &[i32], picks: &[i32], i: Dim) -> i32 {
        let value = load_element(x, picks[i]);
        value / picks[i]
    }
    let format_location = |line_offset: u32| format!("{}:{}", file!(), LINE + line_offset);
    let message = faults!(compute_ratio(&[5, 6, 7], &create_ones_with(9)), N => IndexOutOfBounds);
    assert_mentions(&message, &["the length is 3", "the index is 9", "element 77", &format_location(4)]);
    let message = faults!(compute_ratio(&[5, 6, 7], &create_ones_with(0)), N => DivisionByZero);
    assert_mentions(&message, &["division by zero", "element 77", &format_location(10)]);
}

/// Tests of expressions in `v` that are fine where it is 1, and fault for another value.
macro_rules! causes {
    ($($name:ident: $bad:expr => $kind:ident $text:literal, |$x:ident, $v:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            #[spmd::function]
            #[allow(unused_variables)]
            fn body($x: &[i32], $v: i32) -> i32 {
                $body
            }

            #[spmd::kernel]
            fn varying(x: &[i32], v: &[i32], i: Dim) -> i32 {
                body(x, v[i])
            }

            #[spmd::kernel]
            fn uniform(x: &[i32], v: i32, from: usize, i: Dim) -> i32 {
                if i >= from { body(x, v) } else { 0 }
            }

            #[spmd::kernel]
            fn constant(#[constant] x: &[i32], #[constant] v: i32, from: usize, i: Dim) -> i32 {
                if i >= from { body(x, v) } else { 0 }
            }
            let (x, v) = ([5, 6, 7], create_ones_with($bad));
            check!(varying(&x, &v), 77);
            check!(uniform(&x, $bad, N), N);
            check!(constant[&x, $bad](N), N);
            assert_mentions(&faults!(varying(&x, &v), N => $kind), &[$text]);
            assert_mentions(&faults!(uniform(&x, $bad, 40), N => $kind), &[$text]);
            assert_mentions(&faults!(constant[&x, $bad](40), N => $kind), &[$text]);
        }
    )*};
}

const TABLE: [i32; 4] = [1, 2, 3, 4];

causes! {
    an_index: 3 => IndexOutOfBounds "the index is 3", |x, v| x[v as usize];
    a_negative_index: -1 => IndexOutOfBounds "18446744073709551615", |x, v| x[v as usize];
    an_index_past_32_bits: 2 => IndexOutOfBounds "4294967296", |x, v| x[(v as usize - 1) << 32];
    an_index_in_a_sub_slice: 2 => IndexOutOfBounds "the length is 2", |x, v| x[..2][v as usize];
    an_index_in_a_table: 4 => IndexOutOfBounds "the length is 4", |x, v| TABLE[v as usize];
    an_index_in_an_inner_array: 2 => IndexOutOfBounds "the length is 2", |x, v| [[v, 2], [3, 4]][0][v as usize];
    a_store: 2 => IndexOutOfBounds "the length is 2", |x, v| { let mut a = [0; 2]; a[v as usize] = 1; a[0] };
    an_unused_load: 3 => IndexOutOfBounds "the index is 3", |x, v| { let _unused = x[v as usize]; 0 };
    an_unused_reference: 3 => IndexOutOfBounds "the index is 3", |x, v| { let _unused = &x[v as usize]; 0 };
    a_range_past_the_end: 4 => IndexOutOfBounds "1..4", |x, v| x[1..v as usize].len() as i32;
    a_range_that_runs_backwards: 0 => IndexOutOfBounds "1..0", |x, v| x[1..v as usize].len() as i32;
    an_inclusive_range_that_wraps: -1 => IndexOutOfBounds "out of bounds", |x, v| x[..=v as usize].len() as i32;
    a_remainder: 0 => DivisionByZero "zero", |x, v| (9 % v as u8) as i32;
    an_unused_quotient: 0 => DivisionByZero "zero", |x, v| { let _ = 1 / v; 0 };
    both_sides_of_select: 0 => DivisionByZero "zero", |x, v| spmd::select(true, 1, 1 / v);
    a_euclidean_remainder: 0 => DivisionByZero "zero", |x, v| x[0].rem_euclid(v);
    a_quotient_that_overflows: -1 => DivisionOverflow "overflow", |x, v| i32::MIN / v;
    a_remainder_that_overflows: -1 => DivisionOverflow "overflow", |x, v| (i8::MIN % v as i8) as i32;
    the_first_of_two_causes: 0 => DivisionByZero "zero", |x, v| 1 / v + x[(9 - 9 * v) as usize];
    an_assertion: 0 => AssertionFailed "v > 0", |x, v| { assert!(v > 0); v };
    an_assertion_with_a_message: 0 => AssertionFailed "no size", |x, v| { assert!(v > 0, "no size: {v} of {}", x[0]); v };
    an_equality: 0 => AssertionFailed "v", |x, v| { assert_eq!(v, 1); v };
    an_inequality: 0 => AssertionFailed "empty", |x, v| { assert_ne!(v, 0, "empty"); v };
    a_panic: 0 => AssertionFailed "no way", |x, v| if v == 0 { panic!("no way") } else { v };
    an_unreachable_arm: 5 => AssertionFailed "unreachable", |x, v| match v { 0 | 1 => v, _ => unreachable!() };
    a_clamp_with_crossed_bounds: 9 => AssertionFailed "min", |x, v| x[0].clamp(v, 3);
    a_step_of_zero: 0 => AssertionFailed "step", |x, v| { let mut n = 0; for k in (0..4).step_by(v as usize) { n += k } n };
    a_late_round_of_a_loop: 3 => IndexOutOfBounds "the index is 3", |x, v| { let mut n = 0; for k in 0..=v { n += x[k as usize] } n };
}

#[test]
fn a_debug_assertion_counts_where_it_does_in_the_plain_function() {
    #[spmd::kernel]
    fn assert_in_debug(x: &[i32], i: Dim) -> i32 {
        debug_assert!(x[i] > 0, "not positive");
        debug_assert_eq!(x[i], 1);
        x[i]
    }
    let x = ints(1);
    if cfg!(debug_assertions) {
        faults!(assert_in_debug(&x), N => AssertionFailed);
    } else {
        check!(assert_in_debug(&x), N);
    }
}

#[test]
fn each_axis_of_a_view_has_its_own_bound() {
    #[spmd::kernel]
    fn load_shifted(image: ArrayView2<u8>, down: usize, right: usize, y: Dim, x: Dim) -> u8 {
        image[[y + down, x + right]]
    }
    let image = Array2::zeros((4, 40));
    let message = faults!(load_shifted(image.view(), 0, 1), y in 4, x in 40 => IndexOutOfBounds);
    assert_mentions(&message, &["the length is 40", "[0, 39]"]);
    let message = faults!(load_shifted(image.view(), 2, 0), y in 4, x in 40 => IndexOutOfBounds);
    assert_mentions(&message, &["the length is 4 ", "[2, 0]"]);
}

#[test]
fn the_first_element_wins_over_the_first_line() {
    #[spmd::kernel]
    fn divide_elements(x: &[i32], divisors: &[i32], i: Dim) -> i32 {
        x[i] / divisors[i]
    }
    faults!(divide_elements(&[1; 78], &create_ones_with(0)), N => DivisionByZero);
    faults!(divide_elements(&[1; 77], &create_ones_with(0)), N => IndexOutOfBounds);
}

#[test]
fn every_element_before_a_fault_is_written_and_none_after() {
    #[spmd::kernel]
    fn compute_inverse(x: &[i32], i: Dim) -> (u8, i32) {
        (1, 1 / x[i])
    }
    let x = create_ones_with(0);
    on_every_target(|options| {
        let (mut first, mut second) = (vec![0; N], vec![0; N]);
        assert!(compute_inverse::compile(options)?.with(&x).run((&mut first, &mut second)).is_err());
        assert!((0..N).all(|i| (first[i] == 1) == (i < 77) && (second[i] == 1) == (i < 77)));
        Ok(())
    });
}
