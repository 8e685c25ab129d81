//! Checks that no implicit dereference calls a user's `Deref`, which the template does not describe.

use std::ops::Deref;

use ndarray::ArrayView;

/// A struct or an enum with `#[derive(spmd::Value)]`, or a reference to one.
pub trait Derived {
    /// The type behind all references.
    type Root;
}

#[diagnostic::do_not_recommend]
impl<T: Derived> Derived for &T {
    type Root = T::Root;
}

/// A [`Derived`] type with a field of type `Field`, whose name has the hash `NAME`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot reach this field through the `Deref` of `{Self}`",
    label = "not a field of `{Self}` itself",
    note = "name the field that `Deref` returns"
)]
pub trait HasField<const NAME: u64, Field> {}

#[diagnostic::do_not_recommend]
impl<T: HasField<NAME, Field>, const NAME: u64, Field> HasField<NAME, Field> for &T {}

#[diagnostic::do_not_recommend]
impl<const NAME: u64, Field> HasField<NAME, Field> for Unchecked {}

/// Takes the base and the result of a field expression.
pub fn require_field<const NAME: u64, T: HasField<NAME, Field>, Field>(_: T, _: Field) {}

/// A [`Derived`] type that differs from `Target` only in its references.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot coerce a `{Self}` to a `{Target}` through its `Deref`",
    label = "this calls `deref`",
    note = "borrow the field that `Deref` returns"
)]
pub trait CoercesTo<Target> {}

#[diagnostic::do_not_recommend]
impl<T: Derived, Target: Derived<Root = T::Root>> CoercesTo<Target> for T {}

/// An array, a slice or a view, or a reference to one.
pub trait Sequence {
    /// The type behind all references.
    type Root: ?Sized;
}

impl<T> Sequence for [T] {
    type Root = Self;
}

impl<T, const N: usize> Sequence for [T; N] {
    type Root = Self;
}

impl<T, D> Sequence for ArrayView<'_, T, D> {
    type Root = Self;
}

impl<S: Sequence + ?Sized> Sequence for &S {
    type Root = S::Root;
}

/// Has methods for some types `T`. For any other, method lookup continues to those of [`Unchecked`].
pub struct TypeProbe<T>(pub T);

impl<T: Derived> TypeProbe<T> {
    pub fn get_derived(self) -> T {
        self.0
    }

    /// Returns the probed value, which rustc coerces to the expected type of the call.
    #[inline(always)]
    pub fn require_coercion<Target>(self, value: Target) -> Target
    where
        T: CoercesTo<Target>,
    {
        value
    }
}

impl<S: Sequence> TypeProbe<S> {
    pub fn get_root<'a>(self) -> &'a S::Root {
        unreachable!("only the type of the call is used")
    }
}

impl<T> Deref for TypeProbe<T> {
    type Target = Unchecked;

    #[inline(always)]
    fn deref(&self) -> &Unchecked {
        &Unchecked
    }
}

/// The methods of [`TypeProbe`] for a type that needs no check, or that gets its error elsewhere.
pub struct Unchecked;

impl Unchecked {
    pub fn get_derived(&self) -> Self {
        Self
    }

    #[inline(always)]
    pub fn require_coercion<Target>(&self, value: Target) -> Target {
        value
    }

    pub fn get_root(&self) -> &'static () {
        &()
    }
}
