//! The typed layer: a wrapper of the dynamic layer, whose type checks rustc has already made.

mod aggregates;
mod control;
mod expr;
mod helper;
mod kinds;
mod methods;
mod operand;
mod rate;

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::panic::Location;

use spmd_runtime::abi::{self, Param, Results};

pub use self::control::{Loop, Var};
pub use self::expr::Expr;
pub use self::helper::HelperCall;
pub use self::kinds::{Bits, Float, Indexed, Integer, Negate, Numeric, Primitive, Signed, Unsigned};
pub use self::operand::Operand;
pub use self::rate::{AtMost, Constant, Join, Rate, Uniform, Varying};
use super::{DynBuilder, DynExpr};
use crate::dynamic::DynKernel;
use crate::{Error, Value};

/// Builds a kernel from [`Expr`]s, whose element types and rates rustc checks.
///
/// What types cannot show, such as a value of another kernel or one that outlives its branch, is an error from
/// [`Builder::finish`] that names the line.
#[derive(Debug)]
pub struct Builder {
    dynamic: DynBuilder,
    /// The first error.
    error: OnceCell<Error>,
}

impl Builder {
    /// Starts a kernel. Errors and profiles show its `name`.
    pub fn new(name: &str) -> Self {
        Self { dynamic: DynBuilder::new(name), error: OnceCell::new() }
    }

    /// The element's position along the next axis. A kernel has one to four, outermost first.
    #[track_caller]
    pub fn dim(&self, name: &str) -> Expr<'_, usize, Varying> {
        self.wrap_expr(self.dynamic.dim(name))
    }

    /// The next parameter that each call passes, such as `f32`, `&[f32]` or `ArrayView2<f32>`.
    #[track_caller]
    pub fn param<P: Param>(&self, name: &str) -> Expr<'_, P, Uniform> {
        self.wrap_expr(self.dynamic.param(name, P::KIND, P::element_layout()))
    }

    /// The next parameter that `compile` takes and compiles in, as with `#[constant]`: a value or a slice.
    #[track_caller]
    pub fn constant<P: abi::Constant>(&self, name: &str) -> Expr<'_, P, Constant> {
        self.wrap_expr(self.dynamic.constant(name, P::KIND, P::element_layout()))
    }

    /// The value of the next output before the run, as with `#[previous]`. The first call is for the first output.
    #[track_caller]
    pub fn previous<T: Value>(&self) -> Expr<'_, T, Varying> {
        self.wrap_expr(self.dynamic.previous(T::layout()))
    }

    /// `value`, compiled in. A number or a `bool` is also an [`Operand`].
    #[track_caller]
    pub fn literal<T: Value>(&self, value: T) -> Expr<'_, T, Constant> {
        self.wrap_expr(self.dynamic.literal(value))
    }

    /// A slice of `values`, compiled in.
    #[track_caller]
    pub fn table<T: Value>(&self, values: &[T]) -> Expr<'_, &'static [T], Constant> {
        self.wrap_expr(self.dynamic.table(values))
    }

    /// `operand` as one expression, such as a tuple or an array of expressions.
    #[track_caller]
    pub fn value<T, A: Operand<T>>(&self, operand: A) -> Expr<'_, T, A::Rate> {
        self.wrap_expr(Ok(operand.build(self)))
    }

    /// Faults with `message` unless `condition` is true.
    #[track_caller]
    pub fn assert(&self, condition: impl Operand<bool>, message: &str) {
        self.record_error(self.dynamic.assert(condition.build(self), message));
    }

    /// The kernel that computes `result`. A tuple goes to as many outputs.
    #[track_caller]
    pub fn finish<T: Results>(&self, result: impl Operand<T>) -> Result<DynKernel, Error> {
        let result = result.build(self);
        match self.error.get() {
            Some(error) => Err(error.clone()),
            None => self.dynamic.finish_as(&[result], T::output_layouts()),
        }
    }

    /// The underlying dynamic builder of the same kernel. [`Expr::erase`] and [`Builder::typed`] convert between the
    /// two.
    pub fn dynamic(&self) -> &DynBuilder {
        &self.dynamic
    }

    /// `value` as an expression, if it is a `T`.
    #[track_caller]
    pub fn typed<T: Param>(&self, value: DynExpr) -> Result<Expr<'_, T, Varying>, Error> {
        self.dynamic.check_type(value, T::KIND, &T::element_layout())?;
        Ok(self.wrap_expr(Ok(value)))
    }

    /// Records the error of an operation for [`Builder::finish`].
    #[track_caller]
    fn record_error<T>(&self, result: Result<T, Error>) -> Option<T> {
        let caller = Location::caller();
        let locate =
            |error: Error| Error::new(error.kind(), format_args!("{error} ({}:{})", caller.file(), caller.line()));
        result.map_err(|error| self.error.get_or_init(|| locate(error))).ok()
    }

    /// Wraps the result of an operation, which is a `T` of the rate `R` unless the operation failed.
    #[track_caller]
    fn wrap_expr<T, R>(&self, result: Result<DynExpr, Error>) -> Expr<'_, T, R> {
        Expr { builder: self, value: self.record_error(result).unwrap_or(DynExpr::NONE), marker: PhantomData }
    }
}
