//! Calls to functions with `#[spmd::function]`.

use std::marker::PhantomData;

use spmd_ir::link::Callee;

use crate::support::{Helper, Takes};
use spmd_ir::template::rates;

use super::{Builder, Expr, Operand, Rate};

/// The helper `H`, ready to be called in the kernel that a [`Builder`] is building.
#[derive(Debug)]
pub struct HelperCall<'k, H> {
    builder: &'k Builder,
    helper: PhantomData<H>,
}

impl Builder {
    /// `H`, a function with `#[spmd::function]`: `k.helper::<cnd>().call((x,))`.
    pub fn helper<H: Helper>(&self) -> HelperCall<'_, H> {
        HelperCall { builder: self, helper: PhantomData }
    }
}

impl<'k, H> HelperCall<'k, H> {
    /// Calls the helper with a tuple of `arguments`. An argument that violates `#[uniform]` or `#[constant]` is a build
    /// error.
    #[track_caller]
    pub fn call<P, T, A: Operand<P>>(&self, arguments: A) -> Expr<'k, T, A::Rate>
    where
        H: Takes<P, T>,
    {
        const { assert_rate_constraints(H::CALLEE, A::FIELD_RATES, A::Rate::RATE) };
        let k = self.builder;
        k.wrap_expr(k.dynamic.inline(H::CALLEE, arguments.build(k)))
    }
}

/// Panics unless the arguments satisfy the rate constraints of `callee`. They have the `argument_rates` or, if that is
/// empty, the `common_rate`.
const fn assert_rate_constraints(callee: Callee, argument_rates: &[rates::Rate], common_rate: rates::Rate) {
    let Callee::Helper(function) = callee else { return };
    let mut constraints = function.demands;
    while let [(index, max_rate, message), rest @ ..] = constraints {
        let rate = if argument_rates.is_empty() { common_rate } else { argument_rates[*index] };
        assert!(rate as u8 <= *max_rate as u8, "{}", *message);
        constraints = rest;
    }
}
