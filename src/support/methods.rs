//! The classes of types that have each built-in method. On any other type, its name is that of a user's method.

use ndarray::{ArrayView, ArrayView1, ArrayView2};

use super::operators::{Float, Integer, Number, Signed, Unsigned};
use super::witness::Witness;

/// A type in `Class`.
pub trait Member<Class> {}

/// Declares each class, and its members.
macro_rules! classes {
    ($($Class:ident: $([$($generics:tt)*] $ty:ty),+;)*) => {$(
        pub struct $Class;
        $(impl<$($generics)*> Member<$Class> for $ty {})+
    )*};
}

classes! {
    Numbers: [T: Number] T;
    Floats: [T: Float] T;
    Integers: [T: Integer] T;
    SignedNumbers: [T: Signed] T;
    SignedIntegers: [T: Signed + Integer] T;
    UnsignedIntegers: [T: Unsigned] T;
    Bytes: [] u8, [T: Member<Bytes>] &T;
    Arrays: [T, const N: usize] [T; N], [T: Member<Arrays>] &T;
    Slices: [T, const N: usize] [T; N], [T] [T], [T: Member<Slices> + ?Sized] &T, [T, const N: usize] &mut [T; N];
    MutableSlices: [T, const N: usize] [T; N], [T] [T], [T, const N: usize] &mut [T; N];
    Lines: [T, const N: usize] [T; N], [T] [T], [T] ArrayView1<'_, T>, [T: Member<Lines> + ?Sized] &T, [T, const N: usize] &mut [T; N];
    Sequences: [T, const N: usize] [T; N], [T] [T], [T, D] ArrayView<'_, T, D>, [T: Member<Sequences> + ?Sized] &T, [T, const N: usize] &mut [T; N];
    Views: [T, D] ArrayView<'_, T, D>, [T: Member<Views>] &T;
    Matrices: [T] ArrayView2<'_, T>, [T: Member<Matrices>] &T;
}

/// A type in `Class`, whose method returns an `R`. Where the call is an error itself, rustc skips this bound.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method on a `{Self}`",
    label = "not a method that kernels have for this type",
    note = "kernels have the methods of numbers, arrays, slices and views, and iterate over one axis at a time",
    note = "write any other method as a `#[spmd::function]`, and call that"
)]
pub trait HasMethod<Class, R> {}

#[diagnostic::do_not_recommend]
impl<R, Class, T: Member<Class> + ?Sized> HasMethod<Class, R> for T {}

/// Returns the `result` of a method, once rustc has verified that the receiver's type `T` is in `Class`.
#[inline(always)]
pub fn require_method<Class, T: HasMethod<Class, R> + ?Sized, R>(_: Class, _: Witness<T>, result: R) -> R {
    result
}

/// A float, or a reference to one: a receiver whose `min`, `max` and `clamp` are not those of `Ord`.
pub trait FloatReceiver {}

impl FloatReceiver for f32 {}
impl FloatReceiver for f64 {}
impl<T: FloatReceiver> FloatReceiver for &T {}
