//! Type witnesses, which carry the types that rustc infers out of a function's body.

use std::marker::PhantomData;

/// A zero-sized variable that is declared outside the body, so its type can be read without running the body.
pub type Witness<T> = PhantomData<T>;

/// Returns `value`, and has rustc unify its type with the witness's.
#[inline(always)]
pub fn bind_type<T>(_: Witness<T>, [value]: [T; 1]) -> T {
    value
}

/// Has rustc unify the witness's type with that of a reference to an item of `I`.
#[inline(always)]
pub fn bind_item_reference<I: IntoIterator>(_: Witness<&I::Item>, _: &I) {}

/// A witness of the type of a place.
#[inline(always)]
pub fn get_type<T: ?Sized>(_: &T) -> Witness<T> {
    PhantomData
}
