//! Guards for the receivers of the methods that take or return an `Option`.

use spmd_ir::link::Slot;

use super::operators::Number;
use super::slots::fill_type;
use super::witness::Witness;
use crate::Value;

/// An `Option`, by value.
#[diagnostic::on_unimplemented(
    message = "a kernel can only do this with an `Option`, not with a `{Self}`",
    label = "not an `Option`",
    note = "dereference an `&Option` with `*`; write a method of any other type as a `#[spmd::function]`"
)]
pub trait IsOption {}

#[diagnostic::do_not_recommend]
impl<T> IsOption for Option<T> {}

#[inline(always)]
pub fn require_option<T: IsOption>(option: T) -> T {
    option
}

/// The receiver of `then` or `then_some`.
#[inline(always)]
pub fn require_bool(condition: bool) -> bool {
    condition
}

/// The result of `copied` or `cloned`, for a type whose `Clone` is a copy.
#[inline(always)]
pub fn require_copy<T: Copy>(value: T) -> T {
    value
}

/// An array or an `Option`, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call `map` on a `{Self}`",
    label = "not an array or an `Option`",
    note = "an iterator chain is one expression, from a range or `iter()` to its `for`, `sum`, `fold` or the like"
)]
pub trait Mappable {
    /// The type behind all references.
    type Root;
}

#[diagnostic::do_not_recommend]
impl<T> Mappable for Option<T> {
    type Root = Self;
}

#[diagnostic::do_not_recommend]
impl<T, const N: usize> Mappable for [T; N] {
    type Root = Self;
}

#[diagnostic::do_not_recommend]
impl<T: Mappable> Mappable for &T {
    type Root = T::Root;
}

#[inline(always)]
pub fn require_mappable<T: Mappable>(receiver: T) -> T {
    receiver
}

/// A reference to the array or the `Option` behind `receiver`.
pub fn borrow_root<T: Mappable>(_receiver: &T) -> &T::Root {
    unreachable!("only the type of the call is used")
}

/// A type whose `Default` is zero.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use the `Default` of `{Self}`",
    label = "not a number or a `bool`",
    note = "pass the value to `unwrap_or`"
)]
pub trait DefaultsToZero: Value {}

#[diagnostic::do_not_recommend]
impl<T: Number> DefaultsToZero for T {}

#[diagnostic::do_not_recommend]
impl DefaultsToZero for bool {}

/// Fills the next slot with the witness's type, whose default value is used.
pub fn fill_default<T: DefaultsToZero>(slots: &mut Vec<Slot>, witness: [Witness<T>; 1]) {
    fill_type(slots, witness);
}
