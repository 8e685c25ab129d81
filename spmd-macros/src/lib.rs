//! The attribute and derive macros of `spmd`.
//!
//! ```text
//! tokens ──parse──▶ Function ──validate──▶ ──lower──▶ Body ──check rates──▶ ──expand──▶ tokens
//!            └─────────── any error ──┴──────────┴──────────────────┴──▶ fallback
//! ```
//!
//! | stage | job |
//! |---|---|
//! | `parse` | checks the size limits, resolves `#[cfg]` and `macro_rules!` fragments, and builds the syntax tree |
//! | `validate` | checks the signature, the placement of attributes and, after lowering, the rate constraints |
//! | `lower` | reads the tree, and records the template, the lookups for rustc and the rewrites of the plain function |
//! | `expand` | generates all code: the plain function, the lookups and the kernel's type |
//!
//! The macro sees no types. Where it infers a meaning from a name, it generates code in which rustc verifies it.
//!
//! This crate is a part of `spmd`, which is the one to depend on.

#![forbid(unsafe_code)]

mod derive;
mod error;
mod expand;
mod hints;
mod lower;
mod parse;
mod runtime;
mod span;
mod validate;

use proc_macro::TokenStream;

use self::error::Errors;
use self::expand::fallback;
use self::parse::{Function, FunctionKind};

/// Makes a function for one element a kernel, which runs over a range as SIMD code.
///
/// The function stays callable. A type of the same name gets `with`, which starts a call, and `compile`, which returns
/// a handle. The parameters are values, slices and `ndarray` views, and one to four `Dim`s.
///
/// | attribute | on | meaning |
/// |---|---|---|
/// | `#[constant]` | a parameter | its value is compiled in |
/// | `#[previous]` | a parameter | it receives the previous value of the output element |
/// | `#[uniform]`, `#[constant]` | a `let`, `if`, `match` or loop | any higher rate is a compile error |
///
/// `#[spmd::kernel(fma)]` fuses each product that is written as an operand of `+`, `-`, `+=` or `-=`.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand_attribute(FunctionKind::Kernel, options.into(), item.into()).into()
}

/// Makes a function a helper, which kernels, other helpers and plain Rust can call.
///
/// Its body is in the language of kernels. `#[uniform]` or `#[constant]` on a parameter requires that rate of every
/// argument in a kernel. `#[spmd::function(fma)]` fuses products as `#[spmd::kernel(fma)]` does.
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    expand_attribute(FunctionKind::Helper, options.into(), item.into()).into()
}

/// Lets kernels take, hold and return a `Copy` struct or a fieldless enum.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    derive::expand_value(&syn::parse_macro_input!(item)).into()
}

fn expand_attribute(
    kind: FunctionKind,
    options: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> proc_macro2::TokenStream {
    if let Err(error) = parse::check_size(&item) {
        return fallback::expand_oversized(item, error);
    }
    let mut source = match parse::parse_item(item.clone()) {
        Ok(source) => source,
        Err(error) => return fallback::expand_unparsed(kind, &item, error),
    };
    if let Some(variants) = parse::split_on_cfg(&mut source) {
        return expand::expand_cfg_variants(kind, &options, variants);
    }
    let mut errors = Errors::default();
    let function = Function::parse(kind, options, source, &mut errors);
    validate::check_function(&function, &mut errors);
    let body = lower::lower_function(&function, &mut errors);
    match errors.is_empty().then(|| validate::check_rates(&function, &body, &mut errors)) {
        Some(rates) if errors.is_empty() => expand::expand_function(function, body, &rates),
        _ => fallback::expand_rejected(function.source, errors),
    }
}
