//! The kinds of element types, which decide the operators and methods of an expression.

use ndarray::{ArrayView1, ArrayView2, ArrayView3, ArrayView4};
use spmd_ir::types::Scalar;

use super::rate::Sealed;
use crate::Value;

/// `bool` or a number.
pub trait Primitive: Value + Sealed {
    /// The same type at run time.
    const SCALAR: Scalar;
}

/// An integer or a float.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number")]
pub trait Numeric: Primitive {}

/// A signed integer or a float.
#[diagnostic::on_unimplemented(message = "`{Self}` has no sign")]
pub trait Negate: Numeric {}

/// An integer or `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an integer nor `bool`")]
pub trait Bits: Primitive {}

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a float")]
pub trait Float: Negate {
    /// The unsigned integer of the same size.
    type Bits: Unsigned;
}

/// An integer.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer")]
pub trait Integer: Numeric + Bits {
    /// The signed integer of the same size.
    type Signed: Signed;
    /// The unsigned integer of the same size.
    type Unsigned: Unsigned;
}

/// A signed integer.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a signed integer")]
pub trait Signed: Integer + Negate {}

/// An unsigned integer.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an unsigned integer")]
pub trait Unsigned: Integer {}

macro_rules! kinds {
    ($($ty:ty = $scalar:ident: $($kind:ident)*;)*) => {$(
        impl Sealed for $ty {}

        impl Primitive for $ty {
            const SCALAR: Scalar = Scalar::$scalar;
        }

        $(impl $kind for $ty {})*
    )*};
}

kinds! {
    bool = Bool: Bits;
    f32 = F32: Numeric Negate;
    f64 = F64: Numeric Negate;
}

impl Float for f32 {
    type Bits = u32;
}

impl Float for f64 {
    type Bits = u64;
}

macro_rules! integers {
    ($($signed:ty = $signed_scalar:ident, $unsigned:ty = $unsigned_scalar:ident;)*) => {$(
        kinds! {
            $signed = $signed_scalar: Numeric Bits Negate Signed;
            $unsigned = $unsigned_scalar: Numeric Bits Unsigned;
        }

        impl Integer for $signed {
            type Signed = $signed;
            type Unsigned = $unsigned;
        }

        impl Integer for $unsigned {
            type Signed = $signed;
            type Unsigned = $unsigned;
        }
    )*};
}

integers! {
    i8 = I8, u8 = U8;
    i16 = I16, u16 = U16;
    i32 = I32, u32 = U32;
    i64 = I64, u64 = U64;
    isize = I64, usize = U64;
}

/// A slice, an array or a view.
#[diagnostic::on_unimplemented(message = "`{Self}` has no elements")]
pub trait Indexed {
    /// `usize`, or a tuple with one for each axis of a view.
    type Index;
    /// The type of each element.
    type Element;
}

macro_rules! indexed {
    ($([$($generics:tt)*] $base:ty => $index:ty;)*) => {$(
        impl<T: Value, $($generics)*> Indexed for $base {
            type Index = $index;
            type Element = T;
        }
    )*};
}

indexed! {
    [] &[T] => usize;
    [const N: usize] [T; N] => usize;
    [] ArrayView1<'_, T> => usize;
    [] ArrayView2<'_, T> => (usize, usize);
    [] ArrayView3<'_, T> => (usize, usize, usize);
    [] ArrayView4<'_, T> => (usize, usize, usize, usize);
}
