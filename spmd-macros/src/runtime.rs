//! Paths into the `spmd` crate, and the other crates in scope.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::{env, fs};

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};

use crate::span::SpanRange;

/// The `spmd` crate, by the name that the user's crate has for it.
pub struct Runtime(String);

impl Runtime {
    /// `spmd` itself, its tests and its doctests all use its own name.
    pub fn find() -> Self {
        Self(if let Ok(FoundCrate::Name(name)) = crate_name("spmd") { name } else { "spmd".into() })
    }

    /// The path of the crate.
    pub fn root(&self, span: Span) -> TokenStream {
        let name = Ident::new(&self.0, span);
        quote_spanned!(span=> ::#name)
    }

    /// The path of the module that only generated code uses.
    pub fn private(&self, span: Span) -> TokenStream {
        let name = Ident::new(&self.0, span);
        quote_spanned!(span=> ::#name::__private)
    }

    /// A call to `function` in that module, which rustc reports at `span`.
    pub fn expand_call(&self, function: &str, span: SpanRange, arguments: impl ToTokens) -> TokenStream {
        let (mut call, function) = (self.private(span.first), Ident::new(function, span.first));
        call.extend([quote_spanned!(span.first=> ::#function), quote_spanned!(span.last=> (#arguments))]);
        call
    }
}

/// Whether `name` is a crate in the extern prelude. Only rustc's `--extern` arguments list them all.
pub fn is_extern_crate(name: &Ident) -> bool {
    let expand_file = |argument: String| match argument.strip_prefix('@') {
        Some(path) => fs::read_to_string(path).unwrap_or_default().lines().map(Into::into).collect(),
        None => vec![argument],
    };
    let arguments: Vec<String> = env::args_os().flat_map(|a| expand_file(a.to_string_lossy().into())).collect();
    let mut crates = arguments.array_windows().filter_map(|[previous, argument]| {
        if previous == "--extern" { Some(&**argument) } else { argument.strip_prefix("--extern=") }
    });
    name == "core" || name == "std" || crates.any(|spec| spec.split('=').next().is_some_and(|other| name == other))
}

/// A hash that is the same in every run of one compiler.
pub fn compute_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
