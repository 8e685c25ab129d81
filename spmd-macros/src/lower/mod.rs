//! From a [`Function`] to a [`Body`]: its template, what rustc must look up, and the rewrites of the plain function.
//!
//! Lowering only reads the syntax tree, and generates no code. It reports each expression that a kernel cannot use.

mod assignments;
mod body;
mod calls;
mod chains;
mod closures;
mod consumers;
mod context;
mod control;
mod exprs;
mod iterators;
mod literals;
mod macros;
mod methods;
mod mutation;
mod names;
mod nodes;
mod operators;
mod options;
mod patterns;
mod rewrites;
mod scopes;
mod slices;

use spmd_ir::template::Parameter;
use syn::ext::IdentExt;

pub use self::body::{Body, Call, Lookup};
pub use self::consumers::is_search;
use self::context::Lowerer;
pub use self::rewrites::{ComparisonCheck, Fusion, MethodImpl, Rewrite, Rewrites, Witness};
use crate::error::Errors;
use crate::parse::Function;

pub fn lower_function(function: &Function, errors: &mut Errors) -> Body {
    let (mut lowerer, signature) = (Lowerer::new(function, errors), &function.source.sig);
    for param in &function.params {
        let pattern = lowerer.lower_param(param);
        lowerer.body.template.params.push(Parameter { name: param.name.clone(), role: param.role, pattern });
    }
    lowerer.lower_function_body(&function.block);
    lowerer.reject_mutable_sources();

    let Lowerer { mut body, scopes, user_references, .. } = lowerer;
    body.rewrites.unchecked_references = user_references;
    body.template.name = signature.ident.unraw().to_string();
    body.template.variable_count = scopes.variable_count();

    body.variable_names = scopes.into_names();
    body
}
