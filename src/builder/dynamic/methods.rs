//! Methods of the number types, and calls to helpers.

use spmd_ir::graph::builder::Method;
use spmd_ir::link::{Callee, link_call};
use spmd_ir::types::{Layout, ParamKind, Scalar};
use spmd_runtime::abi::Params;

use super::state::invalid_kernel;
use super::{DynBuilder, DynExpr, types};
use crate::Error;
use crate::support::{Helper, Takes};

/// The helper for the float method `name`, and its number of arguments.
fn find_math_helper(name: &str) -> Option<(Callee, usize)> {
    use crate::math::methods::*;
    use crate::math::{erf, erfc, norm_cdf, norm_inv_cdf};
    macro_rules! helpers {
        ($($count:literal: $($helper:ident)*;)*) => {
            match name {
                $($(stringify!($helper) => Some((<$helper as Helper>::CALLEE, $count)),)*)*
                _ => None,
            }
        };
    }
    helpers! {
        1: exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos sin_cos tan asin acos atan sinh cosh tanh asinh acosh atanh
            erf erfc norm_cdf norm_inv_cdf;
        2: log powf powi hypot atan2;
    }
}

/// The type of the further arguments of the method `name` of `receiver`.
fn get_argument_type(name: &str, receiver: Scalar) -> Scalar {
    match name.rsplit('_').next() {
        Some("pow" | "shl" | "shr" | "left" | "right") => Scalar::U32,
        Some("powi") => Scalar::I32,
        Some("signed") => receiver.signed(),
        Some("unsigned") => receiver.unsigned(),
        _ => receiver,
    }
}

impl DynBuilder {
    /// The method of a number type with this `name`, such as `sqrt`, `min`, `exp` or `wrapping_add`, or the function
    /// of [`spmd::math`](crate::math). The receiver is the first of the `arguments`.
    #[track_caller]
    pub fn method(&self, name: &str, arguments: &[DynExpr]) -> Result<DynExpr, Error> {
        self.define(|state| {
            let math = find_math_helper(name);
            let method = if math.is_none() { Method::from_name(name) } else { None };
            if math.is_none() && method.is_none() {
                return Err(invalid_kernel(format_args!("there is no function `{name}`")));
            }
            let types = arguments.iter().map(|&argument| Ok(state.get_scalar(argument)?.ty));
            let (types, values) = (types.collect::<Result<Vec<_>, Error>>()?, state.get_all(arguments)?);
            let type_error = || {
                let names: Vec<_> = types.iter().map(|ty| ty.name()).collect();
                invalid_kernel(format_args!("`{name}` cannot take `({})`", names.join(", ")))
            };
            let (&receiver, others) = types.split_first().ok_or_else(type_error)?;
            if others.iter().any(|&ty| ty != get_argument_type(name, receiver)) {
                return Err(type_error());
            }
            if let Some((callee, count)) = math
                && receiver.is_float()
                && count == types.len()
            {
                return Ok(link_call(&mut state.builder, &mut state.library, callee, values)?);
            }
            method.and_then(|method| method.emit(&mut state.builder.emit, &values)).ok_or_else(type_error)
        })
    }

    /// Calls `H`, a function with `#[spmd::function]`: `b.call::<cnd, _, _>(&[x])`. `P` and `R` are the tuple that it
    /// takes and what it returns.
    #[track_caller]
    pub fn call<H: Takes<P, R>, P: Params, R>(&self, arguments: &[DynExpr]) -> Result<DynExpr, Error> {
        let params = P::describe();
        if params.len() != arguments.len() {
            let name = std::any::type_name::<H>();
            return Err(invalid_kernel(format_args!(
                "the number of arguments of `{name}` is {}, not {}",
                params.len(),
                arguments.len()
            )));
        }
        for (param, &argument) in params.iter().zip(arguments) {
            self.check_type(argument, param.kind, &param.layout)?;
        }
        self.inline(H::CALLEE, self.tuple(arguments)?)
    }

    /// Calls `callee` with a tuple of `arguments`, which have the types of its parameters.
    #[track_caller]
    pub(in crate::builder) fn inline(&self, callee: Callee, arguments: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| {
            let arguments = state.builder.read_fields(&state.get(arguments)?.clone())?;
            let result = link_call(&mut state.builder, &mut state.library, callee, arguments)?;
            // In this layer, a reference to anything but an array is its referent.
            let is_value = matches!(result.classify(), Some((ParamKind::Value, _)));
            Ok(if is_value { state.builder.read(result.dereference())? } else { result })
        })
    }

    /// Fails unless `value` is of this `kind`, with elements of this type.
    pub(in crate::builder) fn check_type(
        &self,
        value: DynExpr,
        kind: ParamKind,
        element: &Layout,
    ) -> Result<(), Error> {
        let state = self.0.borrow();
        let value = state.get(value)?;
        if value
            .classify()
            .is_some_and(|own| own.0.rank() == kind.rank() && types::is_equivalent(&own.1, &element.into()))
        {
            return Ok(());
        }
        Err(invalid_kernel(format_args!("expected {}, not {}", kind.type_name(element), value.type_name())))
    }
}
