//! What kernels return, and which endings each kind of result has.

use spmd_ir::types::Layout;

use super::value::{Value, Whole};

/// What a kernel returns: one value for one output, or a tuple of up to eight for as many outputs.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot return a `{Self}`",
    label = "not a kernel's result",
    note = "a kernel returns a `spmd::Value`, or a tuple of up to eight for as many outputs"
)]
pub trait Results: 'static {
    /// Whether it is a tuple of outputs, even of one.
    const IS_TUPLE: bool = false;

    /// The element type of each output.
    fn output_layouts() -> Vec<Layout>;
}

#[diagnostic::do_not_recommend]
impl<T: Whole> Results for T {
    fn output_layouts() -> Vec<Layout> {
        vec![T::layout()]
    }
}

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "this ending needs a kernel that returns a number, not `{Self}`",
    label = "the kernel returns `{Self}`",
    note = "`min` and `max` take one number, and `sum` also a tuple of numbers; for `bool`, use `count`, `any` or `all`"
)]
pub trait Number: Whole {
    /// The type of a sum of such numbers.
    type Total: Number;

    /// The number that has the low bits of `bits`.
    fn from_low_bits(bits: u64) -> Self;

    /// Converts the state of a sum, which has 64 bits for every type.
    fn finish_sum(state: u64) -> Self::Total;
}

macro_rules! impl_number {
    ($($($ty:ty),* => $total:ty, |$bits:ident| $convert:expr, $finish:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl Number for $ty {
            type Total = $total;

            #[inline(always)]
            fn from_low_bits($bits: u64) -> Self {
                $convert
            }

            #[inline(always)]
            fn finish_sum($bits: u64) -> $total {
                $finish
            }
        }

        #[diagnostic::do_not_recommend]
        impl Summable for $ty {
            type Sum = $total;
            const OUTPUT_COUNT: usize = 1;

            #[inline(always)]
            fn from_states(states: &[u64]) -> $total {
                Self::finish_sum(states[0])
            }
        }
    )*)*};
}

impl_number! {
    f32 => f32, |bits| f32::from_bits(bits as u32), f64::from_bits(bits) as f32;
    f64 => f64, |bits| f64::from_bits(bits), f64::from_bits(bits);
    i8, i16, i32, i64, isize => i64, |bits| bits as Self, bits.cast_signed();
    u8, u16, u32, u64, usize => u64, |bits| bits as Self, bits;
}

/// A number, or a tuple of numbers.
#[diagnostic::on_unimplemented(
    message = "`sum` needs a kernel that returns a number or a tuple of numbers, not `{Self}`",
    label = "the kernel returns `{Self}`",
    note = "to count the true elements of a `bool` kernel, use `count`"
)]
pub trait Summable: Results {
    /// The type of the sum.
    type Sum;
    /// The number of outputs.
    const OUTPUT_COUNT: usize;

    /// Converts the state of each output's sum.
    fn from_states(states: &[u64]) -> Self::Sum;
}

/// `bool`.
#[diagnostic::on_unimplemented(
    message = "this ending needs a kernel that returns `bool`, not `{Self}`",
    label = "the kernel returns `{Self}`",
    note = "return a comparison from the kernel, such as `x[i] > limit`"
)]
pub trait Predicate {}

#[diagnostic::do_not_recommend]
impl Predicate for bool {}

macro_rules! impl_tuple {
    ($($T:ident $name:ident $k:tt)+) => {
        #[diagnostic::do_not_recommend]
        impl<$($T: Value),+> Results for ($($T,)+) {
            const IS_TUPLE: bool = true;

            fn output_layouts() -> Vec<Layout> {
                vec![$($T::layout()),+]
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($T: Number),+> Summable for ($($T,)+) {
            type Sum = ($($T::Total,)+);
            const OUTPUT_COUNT: usize = [$($k),+].len();

            #[inline(always)]
            fn from_states(states: &[u64]) -> Self::Sum {
                ($($T::finish_sum(states[$k]),)+)
            }
        }
    };
}

for_tuples!(impl_tuple up to 8);
