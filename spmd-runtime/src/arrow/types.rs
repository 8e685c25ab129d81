//! The mapping between Rust types and Arrow arrays.

use std::any::TypeId;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, PrimitiveArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use ndarray::{ArrayView, Dim, Dimension};
use spmd_ir::types::Scalar;

use crate::abi::{Borrowed, Param, Params, Value};

/// The result of a kernel whose types are known only at run time.
pub enum Dynamic {}

/// What `with_arrow` takes for a parameter of type `P`: what `with` does, and for a slice also a `&` to an array.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument for a parameter of type `{P}`",
    note = "for a slice, pass a `&` to an Arrow array of that type, to an `ArrayRef`, or to a slice"
)]
pub trait Argument<'a, P: Param> {
    /// The argument as `with` takes it. An array comes beside an empty slice.
    #[doc(hidden)]
    fn split_array(self) -> (P::At<'a>, Option<&'a dyn Array>);
}

macro_rules! impl_argument {
    ($([$($generics:tt)*] $ty:ty => $param:ty, |$it:ident| $split:expr;)*) => {$(
        impl<'a, $($generics)*> Argument<'a, $param> for $ty {
            fn split_array(self) -> (<$param as Param>::At<'a>, Option<&'a dyn Array>) {
                let $it = self;
                $split
            }
        }
    )*};
}

impl_argument! {
    [T: Value] T => T, |value| (value, None);
    [P: Param] &'a P::At<'a> => Borrowed<P>, |value| (value, None);
    [T: Value] &'a [T] => &'static [T], |slice| (slice, None);
    [T: Value] &'a Vec<T> => &'static [T], |slice| (slice, None);
    [T: Value, const N: usize] &'a [T; N] => &'static [T], |slice| (slice, None);
    [T: Value + ArrowNativeType] &'a ScalarBuffer<T> => &'static [T], |slice| (slice, None);
    [A: ArrowPrimitiveType<Native: Value>] &'a PrimitiveArray<A> => &'static [A::Native], |array| (&[], Some(array));
    [] &'a BooleanArray => &'static [bool], |array| (&[], Some(array));
    [T: Value] &'a ArrayRef => &'static [T], |array| (&[], Some(array.as_ref()));
    [T: Value] &'a (dyn Array + 'a) => &'static [T], |array| (&[], Some(array));
}

impl<'a, T: Value, const N: usize> Argument<'a, ArrayView<'static, T, Dim<[usize; N]>>>
    for ArrayView<'a, T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
{
    fn split_array(self) -> (Self, Option<&'a dyn Array>) {
        (self, None)
    }
}

/// A tuple with an [`Argument`] for each of the parameters `P`.
pub trait Arguments<'a, P: Params> {
    /// The arguments as `with` takes them, and for each its array.
    #[doc(hidden)]
    fn split_array(self) -> (P::At<'a>, impl IntoIterator<Item = Option<&'a dyn Array>>);
}

macro_rules! impl_arguments {
    ($($T:ident $A:ident $k:tt)*) => {
        #[allow(non_camel_case_types, non_snake_case)]
        impl<'a, $($T: Param, $A: Argument<'a, $T>),*> Arguments<'a, ($($T,)*)> for ($($A,)*) {
            fn split_array(self) -> (($($T::At<'a>,)*), impl IntoIterator<Item = Option<&'a dyn Array>>) {
                $(let $A = self.$k.split_array();)*
                (($($A.0,)*), [$($A.1),*])
            }
        }
    };
}

impl_arguments!();
for_tuples!(impl_arguments up to 32);

/// The values and the validity of one output.
#[doc(hidden)]
pub struct OutputColumn {
    pub(super) ty: Scalar,
    pub(super) values: Buffer,
    pub(super) len: usize,
    pub(super) nulls: Option<NullBuffer>,
}

/// A kernel's result that Arrow can hold: a number, a `bool`, or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "Arrow's primitive and boolean arrays cannot hold a `{Self}`",
    note = "return a number, a `bool` or a tuple of them"
)]
pub trait Arrays {
    /// The array, such as `Float64Array` for `f64`, or a tuple of arrays.
    type Arrays;

    /// Takes an output for each array.
    #[doc(hidden)]
    fn take_arrays(outputs: &mut impl Iterator<Item = OutputColumn>) -> Self::Arrays;
}

const OUTPUT_COUNT_INVARIANT: &str = "the kernel has an output for each result";

impl Arrays for bool {
    type Arrays = BooleanArray;

    fn take_arrays(outputs: &mut impl Iterator<Item = OutputColumn>) -> BooleanArray {
        let OutputColumn { values, len, nulls, .. } = outputs.next().expect(OUTPUT_COUNT_INVARIANT);
        BooleanArray::new(BooleanBuffer::new(values, 0, len), nulls)
    }
}

macro_rules! impl_arrays {
    ($($scalar:ident: $arrow:ty = $($ty:ty),+;)*) => {
        $($(impl Arrays for $ty {
            type Arrays = PrimitiveArray<$arrow>;

            fn take_arrays(outputs: &mut impl Iterator<Item = OutputColumn>) -> Self::Arrays {
                let OutputColumn { values, nulls, .. } = outputs.next().expect(OUTPUT_COUNT_INVARIANT);
                PrimitiveArray::new(values.into(), nulls)
            }
        })+)*

        impl Arrays for Dynamic {
            type Arrays = Vec<ArrayRef>;

            fn take_arrays(outputs: &mut impl Iterator<Item = OutputColumn>) -> Vec<ArrayRef> {
                let array = |output: OutputColumn| -> ArrayRef {
                    match (output.ty, &mut [output].into_iter()) {
                        (Scalar::Bool, output) => Arc::new(bool::take_arrays(output)),
                        $((Scalar::$scalar, output) => Arc::new(<$arrow as ArrowPrimitiveType>::Native::take_arrays(output)),)*
                    }
                };
                outputs.map(array).collect()
            }
        }

        /// Returns the kernel type that corresponds to Arrow's `native` type.
        pub(super) fn find_scalar_type(native: TypeId) -> Option<Scalar> {
            let pairs = [$((TypeId::of::<<$arrow as ArrowPrimitiveType>::Native>(), Scalar::$scalar)),*];
            pairs.into_iter().find_map(|(id, ty)| (id == native).then_some(ty))
        }
    };
}

impl_arrays! {
    F32: Float32Type = f32;
    F64: Float64Type = f64;
    I8: Int8Type = i8;
    I16: Int16Type = i16;
    I32: Int32Type = i32;
    I64: Int64Type = i64, isize;
    U8: UInt8Type = u8;
    U16: UInt16Type = u16;
    U32: UInt32Type = u32;
    U64: UInt64Type = u64, usize;
}

macro_rules! impl_tuple_arrays {
    ($($T:ident $name:ident $k:tt)+) => {
        impl<$($T: Arrays + Value),+> Arrays for ($($T,)+) {
            type Arrays = ($($T::Arrays,)+);

            fn take_arrays(outputs: &mut impl Iterator<Item = OutputColumn>) -> Self::Arrays {
                ($($T::take_arrays(outputs),)+)
            }
        }
    };
}

for_tuples!(impl_tuple_arrays up to 8);

/// A result that may be `bool`.
#[diagnostic::on_unimplemented(
    message = "this ending needs a kernel that returns `bool`, not `{Self}`",
    note = "return a comparison from the kernel, such as `x[i] > limit`"
)]
pub trait Test {}

impl Test for bool {}

impl Test for Dynamic {}
