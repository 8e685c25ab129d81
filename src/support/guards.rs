//! Functions that return their argument, and whose bounds verify that its type is one that the template assumes.

use super::operators::Number;
use crate::Value;

/// A `T`, or a reference to one.
#[diagnostic::on_unimplemented(message = "this needs a number or a `bool`, not `{Self}`", label = "not a value")]
pub trait Operand<T> {
    fn load(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Operand<T> for T {
    #[inline(always)]
    fn load(self) -> T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Operand<T> for &T {
    #[inline(always)]
    fn load(self) -> T {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Operand<T> for &&T {
    #[inline(always)]
    fn load(self) -> T {
        **self
    }
}

/// An operand that may be a reference, as in `for tap in taps`.
#[inline(always)]
pub fn load<T>([operand]: [impl Operand<T>; 1]) -> T {
    operand.load()
}

/// A number or a `bool`.
#[diagnostic::on_unimplemented(
    message = "in a kernel, `as`, `from` and `into` convert only numbers and `bool`, not `{Self}`",
    label = "not a primitive",
    note = "convert from an enum with `as`, and anything else in a `#[spmd::function]`"
)]
pub trait Primitive: Value {}

#[diagnostic::do_not_recommend]
impl<T: Number> Primitive for T {}

#[diagnostic::do_not_recommend]
impl Primitive for bool {}

/// Either side of a conversion.
#[inline(always)]
pub fn require_primitive<T: Primitive>(value: T) -> T {
    value
}

/// Holds for `()` if `R` is a reference. For a bound on `R` itself, rustc would suggest `*&`.
#[diagnostic::on_unimplemented(
    message = "in a kernel, `*` takes only a reference, not a `{R}`",
    label = "not a reference",
    note = "remove the `*`, or name the field that it stands for"
)]
pub trait Dereferences<R> {
    type Same;

    fn identity(reference: R) -> Self::Same;
}

macro_rules! references {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T: ?Sized> Dereferences<$ty> for () {
            type Same = $ty;

            #[inline(always)]
            fn identity(reference: $ty) -> $ty {
                reference
            }
        }
    )*};
}

references!(&'a T, &'a mut T);

/// The operand of `*`.
#[inline(always)]
pub fn require_reference<R>(reference: R) -> <() as Dereferences<R>>::Same
where
    (): Dereferences<R>,
{
    <()>::identity(reference)
}

// Nothing implements the traits below. A mistake that may be a misspelling fails one of them, and only if rustc itself
// has nothing to say: its error, with its suggestion, is then the only one.

/// See [`reject_method`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method",
    label = "not a method that kernels have",
    note = "kernels have the numeric methods of `std`; write any other as a `#[spmd::function]`, and call that"
)]
pub trait FromKernelMethod {
    type Any;

    fn into_any(self) -> Self::Any;
}

/// Rejects the result of a method that the macro does not know.
pub fn reject_method<T: FromKernelMethod>(result: T) -> T::Any {
    result.into_any()
}

/// See [`reject_name`].
#[diagnostic::on_unimplemented(
    message = "this is not a variable of the kernel",
    label = "neither a variable nor a constant in upper case",
    note = "write a constant in upper case, or with a path such as `self::name`; a function can only be called or passed"
)]
pub trait FromKernelVariable {
    type Any;

    fn into_any(self) -> Self::Any;
}

/// Rejects the value of a name in lower case that is no variable.
pub fn reject_name<T: FromKernelVariable>(value: T) -> T::Any {
    value.into_any()
}
