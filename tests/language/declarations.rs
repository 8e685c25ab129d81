//! Where a kernel can be declared, and which attributes it can have.

use spmd::{Dim, kernel};

use crate::check;
use crate::inputs::{N, floats, ints};

/// A doc comment.
#[inline]
#[kernel]
#[must_use]
#[cfg(test)]
#[allow(clippy::let_and_return)]
pub(crate) fn decorated<'a>(x: &'a [f32], #[allow(unused_variables)] spare: &'a [f32], i: Dim) -> f32 {
    #[allow(unused_mut)]
    let mut doubled = x[i] * 2.0;
    doubled
}

#[test]
fn other_attributes_and_lifetimes() {
    let x = floats(1);
    check!(decorated(&x, &[]), N);
}

#[test]
fn a_kernel_is_still_a_function() {
    let function: fn(&[f32], &[f32], usize) -> f32 = decorated;
    assert_eq!(function(&[1.0, 4.0], &[], 1), 8.0);
}

#[test]
fn a_kernel_under_another_name() {
    use self::decorated as double;
    let x = floats(1);
    check!(double(&x, &x), N);
    let _: spmd::Compiled<double> = decorated::compile(&spmd::Options::default()).unwrap();
}

#[test]
fn generated_by_macro_rules() {
    macro_rules! binary {
        ($visibility:vis $name:ident: $T:ty, $operator:tt, $scale:expr, $offset:literal) => {
            #[spmd::kernel]
            $visibility fn $name(a: &[$T], b: &[$T], i: Dim) -> $T {
                (a[i] $operator b[i]) * $scale + $offset as $T
            }
        };
    }
    binary!(pub add: f32, +, 1.0 + 2.0, 1);
    binary!(xor: i32, ^, 5 - 3, -7);
    let (x, n) = (floats(1), ints(2));
    check!(add(&x, &x[1..]), i in N - 1; (x[i] + x[i + 1]) * 3.0 + 1.0);
    check!(xor(&n, &n[1..]), i in N - 1; (n[i] ^ n[i + 1]) * 2 - 7);
}

#[test]
fn macro_variables_are_hygienic() {
    macro_rules! with_temporary {
        ($name:ident, |$value:ident| $body:expr) => {
            #[spmd::kernel]
            fn $name(x: &[i32], i: Dim) -> i32 {
                let $value = x[i];
                let t = 1000;
                $body + t
            }
        };
    }
    with_temporary!(clash, |t| t * 2);
    let x = ints(1);
    check!(clash(&x), i in N; x[i] * 2 + 1000);
}

#[test]
fn in_methods_and_generic_functions() {
    struct Filter(f32);

    impl Filter {
        fn apply<X: AsRef<[f32]>>(&self, x: X) -> Vec<f32> {
            #[spmd::kernel]
            fn apply_gain(x: &[f32], by: f32, i: spmd::Dim) -> f32 {
                x[i] * by
            }
            apply_gain::with(x.as_ref(), self.0).collect(x.as_ref().len()).unwrap()
        }
    }
    assert_eq!(Filter(2.0).apply([1.0, 3.0]), [2.0, 6.0]);
}

#[test]
fn parameters_may_have_any_name() {
    #[spmd::kernel]
    fn r#loop(options: &[i32], r#type: i32, with: i32, body: i32, kernel: i32, größe: Dim) -> i32 {
        let (slot, t0, out) = (options[größe], r#type, with);
        slot + t0 * out - body * kernel
    }
    let x = ints(1);
    check!(r#loop(&x, 2, 3, 4, 5), N);
}

#[test]
fn aliases_for_parameters_and_results() {
    type Samples<'a> = &'a [f32];
    type Both = (f32, bool);

    #[spmd::kernel]
    fn split_value(x: Samples<'_>, i: Dim) -> Both {
        (x[i].abs(), x[i] < 0.0)
    }
    let x = floats(1);
    check!(split_value(&x), N);
}

#[test]
fn items_inside_a_kernel() {
    #[spmd::kernel]
    fn call_inner_items(x: &[f32], i: Dim) -> f32 {
        use std::f32::consts::PI;
        type Real = f32;

        #[spmd::function]
        fn square(x: Real) -> Real {
            x * x
        }

        let area: Real = PI * square(x[i]);
        area + LATE
    }
    const LATE: f32 = 0.5;
    let x = floats(1);
    check!(call_inner_items(&x), N);
}

/// Generated code relies on no name that a user may have taken.
mod hostile {
    #![allow(dead_code)]

    struct Result;
    struct Option;
    struct Vec;
    struct String;
    struct Ok;
    struct Some;
    mod core {}
    mod std {}

    #[derive(Clone, Copy, spmd::Value)]
    pub struct Value(pub u8);

    #[spmd::function]
    fn get(value: Value) -> u8 {
        value.0
    }

    #[spmd::kernel]
    pub fn offset(#[constant] by: Value, i: spmd::Dim) -> usize {
        i + get(by) as usize
    }
}

#[test]
fn beside_names_that_shadow_the_prelude() {
    check!(hostile::offset[hostile::Value(3)](), N);
}

#[test]
fn many_parameters() {
    #[spmd::kernel]
    #[allow(clippy::too_many_arguments)]
    fn sum_many_params(
        a: u8,
        b: f64,
        c: i16,
        d: bool,
        e: &[i32],
        f: f32,
        g: u64,
        h: &[f32],
        j: i8,
        k: &[i32],
        i: Dim,
    ) -> f64 {
        let ints = a as i64 + c as i64 + d as i64 + e[i] as i64 + g as i64 + j as i64 + k[i] as i64;
        ints as f64 * b + (f * h[i]) as f64
    }
    let (x, n) = (floats(1), ints(2));
    check!(sum_many_params(200, 0.5, -300, true, &n, 1.5, 1 << 40, &x, -3, &n[1..]), N - 1);
}
