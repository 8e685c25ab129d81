//! A name means what rustc resolves it to. Those that a kernel cannot follow are errors, in `tests/ui`.

#![allow(non_camel_case_types, non_upper_case_globals, reason = "the names collide on purpose")]

use spmd::ndarray::{ArrayView1, array};
use spmd::{Dim, ErrorKind};

use crate::check;
use crate::inputs::{N, floats, ints};

#[test]
fn an_alias_can_have_a_name_like_a_primitive() {
    type fsize = f32;
    type u16 = i8;
    #[spmd::kernel]
    fn convert_values(x: &[i32], i: Dim) -> (i64, i32, i32) {
        ((x[i] as fsize) as i64, x[i] as u16 as i32, u16::from_le_bytes([200]).into())
    }
    check!(convert_values(&[16_777_217]), i in 1; (16_777_216, 1, -56));
    check!(convert_values(&[255]), i in 1; (255, -1, -56));
}

#[test]
fn an_item_in_a_block_shadows_a_variable() {
    #[spmd::kernel]
    fn shadow_variables(limit: i32, step: i32, _i: Dim) -> [i32; 4] {
        let inner = {
            const limit: i32 = 7;
            use std::cmp::max;
            max(limit, step)
        };
        let outer = step;
        {
            static step: i32 = 9;
            [inner, outer, step, limit - limit]
        }
    }
    check!(shadow_variables(5, 1), i in 1; [7, 1, 9, 0]);
}

#[test]
fn a_helper_can_have_the_path_of_a_function_of_std() {
    mod cmp {
        #[spmd::function]
        pub fn min(a: f32, b: f32) -> f32 {
            a - b
        }
    }
    #[spmd::kernel]
    fn subtract(x: &[f32], i: Dim) -> f32 {
        cmp::min(x[i], 1.0)
    }
    let x = floats(1);
    check!(subtract(&x), i in N; x[i] - 1.0);
}

/// `libm` and `rayon` are dependencies of this test.
#[spmd::function]
fn libm(x: i32) -> i32 {
    x / 2
}

#[test]
fn a_helper_can_have_the_name_of_a_dependency() {
    #[spmd::function]
    fn rayon(x: i32) -> i32 {
        libm(x) + 1
    }

    #[spmd::kernel]
    fn call_both(x: &[i32], i: Dim) -> i32 {
        rayon(x[i]) * libm(x[i])
    }
    let x = ints(1);
    check!(call_both(&x), i in N; (x[i] / 2 + 1) * (x[i] / 2));
}

#[test]
fn a_function_that_shadows_a_helper_is_not_replaced_by_it() {
    mod shadowed {
        #[allow(unused_imports)]
        use spmd::math::*;

        fn erf(x: f32) -> f32 {
            x
        }

        #[spmd::kernel]
        pub fn call(x: &[f32], i: spmd::Dim) -> f32 {
            erf(x[i])
        }
    }
    let error = shadowed::call::with(&[1.0]).collect(1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidKernel);
    assert!(error.to_string().contains("shadowed::erf` is not a `#[spmd::function]`"), "{error}");
}

#[test]
fn an_inherent_method_precedes_a_trait_in_scope() {
    #[expect(dead_code)]
    trait Extension: Sized {
        fn sqrt(self) -> f32 {
            -1.0
        }

        fn len(&self) -> usize {
            99
        }
    }
    impl Extension for f32 {}
    impl Extension for ArrayView1<'_, f32> {}

    #[spmd::kernel]
    fn sum_roots(x: &[f32], view: ArrayView1<f32>, i: Dim) -> f32 {
        let mut sum = x[i].sqrt();
        for value in &x[..view.len()] {
            sum += value.sqrt().max(*value) + value.min(2.0);
        }
        sum
    }
    check!(sum_roots(&[4.0, 9.0], array![0.0].view()), i in 2; [8.0, 9.0][i]);
}

#[test]
fn a_type_with_deref_has_its_own_fields() {
    #[derive(Clone, Copy, spmd::Value)]
    struct Meters(f32);
    impl std::ops::Deref for Meters {
        type Target = f32;
        fn deref(&self) -> &f32 {
            &self.0
        }
    }

    #[spmd::function]
    fn double_length(length: &Meters) -> f32 {
        length.0 * 2.0
    }

    #[spmd::kernel]
    fn sum_lengths(lengths: &[Meters], i: Dim) -> f32 {
        double_length(&&lengths[i]) + lengths[i].0
    }
    check!(sum_lengths(&[Meters(1.5)]), i in 1; 4.5);
}

#[test]
fn variants_are_not_taken_for_variables_or_structs() {
    #[derive(Clone, Copy, PartialEq, spmd::Value)]
    enum Side {
        Buy,
        Sell,
    }
    use Side::{Buy, Sell};

    #[spmd::kernel]
    fn is_buy(sides: &[Side], i: Dim) -> (bool, bool) {
        let (Buy | Sell) = sides[i];
        (sides[i] == Buy, sides[i] == Side::Buy {})
    }
    check!(is_buy(&[Buy, Sell]), i in 2; (i == 0, i == 0));
}

#[test]
fn a_const_block_takes_its_type_from_the_body() {
    #[spmd::kernel]
    fn scale(x: &[f32], i: Dim) -> (f32, u64) {
        (x[i] * const { 0.1 + 0.2 }, const { 1 << 40 })
    }
    check!(scale(&floats(1)), N);
}

#[test]
fn an_alias_of_a_tuple_is_a_tuple_of_outputs() -> Result<(), spmd::Error> {
    type Outputs = (f32,);
    #[spmd::kernel]
    fn increment(#[previous] previous: Outputs, _i: Dim) -> Outputs {
        (previous.0 + 1.0,)
    }
    let mut output = [1.0];
    increment::with().run((&mut output,))?;
    assert_eq!(output, [2.0]);
    Ok(())
}
