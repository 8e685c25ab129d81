//! Checks of the types in a kernel's signature.

use spmd_runtime::abi::{Constant, Param};

use crate::Value;

/// The type of the `#[previous]` parameters of a kernel that returns `Output`.
#[diagnostic::on_unimplemented(
    message = "`#[previous]` receives the previous output, which is a `{Output}`, not a `{Self}`",
    label = "not the kernel's result type",
    note = "for a tuple, take either one `#[previous]` tuple or one parameter for each output"
)]
pub trait Previous<Output> {}

#[diagnostic::do_not_recommend]
impl<T> Previous<T> for T {}

/// Checks the type of the `#[previous]` parameters.
pub const fn require_previous<P: Previous<Output>, Output>() {}

/// Checks the type of a parameter.
pub const fn require_param<P: Param>() {}

/// Checks the type of a `#[constant]` parameter.
pub const fn require_constant_param<P: Constant>() {}

/// Checks the type of a slice's elements.
pub const fn require_value<T: Value>() {}

/// `T`, unless the constant `OK` has an error. rustc then reports nothing more about any use of this type.
pub type Checked<T, const OK: bool> = <CheckResult<OK> as Identity<T>>::Type;

pub struct CheckResult<const OK: bool>;

pub trait Identity<T> {
    type Type;
}

impl<T, const OK: bool> Identity<T> for CheckResult<OK> {
    type Type = T;
}
