//! Variables, branches and loops.
//!
//! One rule preserves uniformity: assigning a uniform variable or exiting a uniform loop requires `&mut`, and varying
//! control flow is built by a `Fn` closure, which has no `&mut` access to its captures.

use std::marker::PhantomData;
use std::ops::Range;

use super::expr::Join3;
use super::{AtMost, Builder, Expr, Integer, Join, Operand, Rate, Uniform, Varying};
use crate::builder::{DynLoop, DynVar};
use crate::{Error, Value};

/// A variable that holds values of type `T` and at most the rate `R`, which is [`Uniform`] or [`Varying`].
#[derive(Debug)]
pub struct Var<'k, T, R> {
    builder: &'k Builder,
    var: DynVar,
    marker: PhantomData<fn() -> (T, R)>,
}

/// A loop whose body is being built. All elements exit a [`Uniform`] loop together; each exits a [`Varying`] loop in
/// its own iteration.
#[derive(Debug)]
pub struct Loop<'k, R> {
    builder: &'k Builder,
    target: DynLoop,
    marker: PhantomData<R>,
}

impl<'k, T, R: Rate> Var<'k, T, R> {
    /// Its current value.
    #[track_caller]
    pub fn get(&self) -> Expr<'k, T, R> {
        self.builder.wrap_expr(self.builder.dynamic.get(self.var))
    }
}

impl<'k, T, const N: usize, R: Rate> Var<'k, [T; N], R> {
    /// The current value of the element at `index`.
    #[track_caller]
    pub fn get_at<I: Operand<usize>>(&self, index: I) -> Expr<'k, T, Join<R, I::Rate>> {
        self.builder.wrap_expr(self.builder.dynamic.get_at(self.var, index.build(self.builder)))
    }
}

/// Declares the methods that change a variable or leave a loop of one rate, with the receiver that the rate needs.
macro_rules! effects {
    ($rate:ident, $self:ident: $receiver:ty) => {
        impl<T> Var<'_, T, $rate> {
            /// Assigns `value`.
            #[track_caller]
            pub fn set($self: $receiver, value: impl Operand<T, Rate: AtMost<$rate>>) {
                let k = $self.builder;
                k.record_error(k.dynamic.set($self.var, value.build(k)));
            }
        }

        impl<T, const N: usize> Var<'_, [T; N], $rate> {
            /// Assigns `value` to the element at `index`.
            #[track_caller]
            pub fn set_at(
                $self: $receiver,
                index: impl Operand<usize, Rate: AtMost<$rate>>,
                value: impl Operand<T, Rate: AtMost<$rate>>,
            ) {
                let k = $self.builder;
                k.record_error(k.dynamic.set_at($self.var, index.build(k), value.build(k)));
            }
        }

        impl Loop<'_, $rate> {
            /// `if condition { break }`, out of this loop and all loops inside it.
            #[track_caller]
            pub fn break_if($self: $receiver, condition: impl Operand<bool, Rate: AtMost<$rate>>) {
                let k = $self.builder;
                k.record_error(k.dynamic.break_if($self.target, condition.build(k)));
            }

            /// `if condition { continue }`, with the next round of this loop.
            #[track_caller]
            pub fn continue_if($self: $receiver, condition: impl Operand<bool, Rate: AtMost<$rate>>) {
                let k = $self.builder;
                k.record_error(k.dynamic.continue_if($self.target, condition.build(k)));
            }
        }
    };
}

effects!(Uniform, self: &mut Self);
effects!(Varying, self: &Self);

/// Each closure is called once, to build its part of the kernel.
impl Builder {
    /// A variable that is the same for all elements. It cannot be assigned in a varying branch or loop that it is
    /// declared outside of.
    #[track_caller]
    pub fn var_uniform<T: Value>(&self, value: impl Operand<T, Rate: AtMost<Uniform>>) -> Var<'_, T, Uniform> {
        self.declare_variable(value)
    }

    /// A variable of each element.
    #[track_caller]
    pub fn var_varying<T: Value>(&self, value: impl Operand<T>) -> Var<'_, T, Varying> {
        self.declare_variable(value)
    }

    /// A real branch: the other arm does not run. Arms without a value return `()`.
    #[track_caller]
    pub fn if_uniform<T: Value, C: Operand<bool, Rate: AtMost<Uniform>>, A: Operand<T>, B: Operand<T>>(
        &self,
        condition: C,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> Expr<'_, T, Join3<Uniform, A::Rate, B::Rate>> {
        self.build_branch(condition, then, otherwise)
    }

    /// A per-element branch. The arm that an element does not take has no effect on it, and never faults or hangs.
    #[track_caller]
    pub fn if_varying<T: Value, A: Operand<T>, B: Operand<T>>(
        &self,
        condition: impl Operand<bool>,
        then: impl Fn() -> A,
        otherwise: impl Fn() -> B,
    ) -> Expr<'_, T, Varying> {
        self.build_branch(condition, then, otherwise)
    }

    /// `loop`, which all elements exit together.
    #[track_caller]
    pub fn loop_uniform<'k>(&'k self, body: impl FnOnce(&mut Loop<'k, Uniform>)) {
        self.build_loop(|mut loop_handle| body(&mut loop_handle));
    }

    /// `loop`, which each element exits in its own iteration.
    #[track_caller]
    pub fn loop_varying<'k>(&'k self, body: impl Fn(&Loop<'k, Varying>)) {
        self.build_loop(|loop_handle| body(&loop_handle));
    }

    /// `for counter in start..end`, which all elements exit together.
    #[track_caller]
    pub fn for_uniform<'k, T: Integer>(
        &'k self,
        start: impl Operand<T, Rate: AtMost<Uniform>>,
        end: impl Operand<T, Rate: AtMost<Uniform>>,
        body: impl FnOnce(Expr<'k, T, Uniform>, &mut Loop<'k, Uniform>),
    ) {
        self.build_counted_loop(start.build(self)..end.build(self), |counter, mut loop_handle| {
            body(counter, &mut loop_handle)
        });
    }

    /// `for counter in start..end`, which each element exits in its own iteration. A counter with a uniform start stays
    /// uniform.
    #[track_caller]
    pub fn for_varying<'k, T: Integer, S: Operand<T>>(
        &'k self,
        start: S,
        end: impl Operand<T>,
        body: impl Fn(Expr<'k, T, Join<Uniform, S::Rate>>, &Loop<'k, Varying>),
    ) {
        self.build_counted_loop(start.build(self)..end.build(self), |counter, loop_handle| body(counter, &loop_handle));
    }

    #[track_caller]
    fn declare_variable<T, R>(&self, value: impl Operand<T>) -> Var<'_, T, R> {
        let var = self.record_error(self.dynamic.var(value.build(self))).unwrap_or(DynVar::NONE);
        Var { builder: self, var, marker: PhantomData }
    }

    #[track_caller]
    fn build_branch<T, R, A: Operand<T>, B: Operand<T>>(
        &self,
        condition: impl Operand<bool>,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> Expr<'_, T, R> {
        let condition = condition.build(self);
        self.wrap_expr(self.dynamic.if_else(condition, || Ok(then().build(self)), || Ok(otherwise().build(self))))
    }

    #[track_caller]
    fn build_loop<'k, R>(&'k self, body: impl FnOnce(Loop<'k, R>)) {
        self.record_error(self.dynamic.forever(|target| {
            body(Loop { builder: self, target, marker: PhantomData });
            Ok::<_, Error>(())
        }));
    }

    #[track_caller]
    fn build_counted_loop<'k, T, C, R>(
        &'k self,
        range: Range<crate::builder::DynExpr>,
        body: impl FnOnce(Expr<'k, T, C>, Loop<'k, R>),
    ) {
        self.record_error(self.dynamic.for_range(range.start, range.end, |counter, target| {
            body(self.wrap_expr(Ok(counter)), Loop { builder: self, target, marker: PhantomData });
            Ok::<_, Error>(())
        }));
    }
}

impl<'k, R: Rate> Expr<'k, bool, R> {
    /// `self && other()`. Unlike with `&`, the second operand cannot fault where the first is false.
    #[track_caller]
    pub fn and<B: Operand<bool>>(self, other: impl Fn() -> B) -> Expr<'k, bool, Join<Join<R, Uniform>, B::Rate>> {
        self.builder.build_branch(self, other, || false)
    }

    /// `self || other()`. Unlike with `|`, the second operand cannot fault where the first is true.
    #[track_caller]
    pub fn or<B: Operand<bool>>(self, other: impl Fn() -> B) -> Expr<'k, bool, Join<Join<R, Uniform>, B::Rate>> {
        self.builder.build_branch(self, || true, other)
    }
}
