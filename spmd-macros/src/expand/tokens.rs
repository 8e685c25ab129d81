//! Small pieces of generated code. Their spans decide where rustc reports an error, and which lints apply.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use spmd_ir::template::rates::Rate;

use crate::lower::Witness;
use crate::runtime::Runtime;
use crate::span::SpanRange;

impl ToTokens for Witness {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        create_variable(&format!("witness{}", self.index), self.span).to_tokens(tokens);
    }
}

/// A variable that the user cannot name, located at `span`.
pub fn create_variable(name: &str, span: SpanRange) -> Ident {
    Ident::new(name, span.to_generated().first)
}

/// `value`, with the whole of `span` as its span. rustc passes no expected type into it.
pub fn wrap_spanned(value: impl ToTokens, span: SpanRange) -> TokenStream {
    let mut tokens = quote_spanned!(span.first=> (#value,));
    tokens.extend(quote_spanned!(span.last=> .0));
    tokens
}

/// An array of `operands`, which has rustc unify their types. A mismatch is an error on the operand alone.
pub fn wrap_array(operands: impl ToTokens, span: SpanRange) -> TokenStream {
    wrap_spanned(quote_spanned!(span.to_generated().first=> [#operands]), span)
}

/// `body`, in which `variable` is `value`. Unlike after a `let`, the temporaries of `value` outlive the result.
pub fn bind_value(variable: &Ident, value: impl ToTokens, body: impl ToTokens) -> TokenStream {
    quote_spanned!(variable.span()=> match (#value,) { (#variable,) => #body })
}

/// A statement in which rustc checks `statements`, and which does nothing.
///
/// Borrow checking skips what follows the `loop`, so they conflict with no borrow, and constrain no lifetime.
pub fn wrap_dead_code(statements: impl ToTokens, span: SpanRange) -> TokenStream {
    quote_spanned! {span.to_generated().first=>
        #[allow(unused, unconditional_panic,  unstable_name_collisions, clippy::all, clippy::pedantic)]
        if false { loop {}; #statements }
    }
}

pub fn expand_rate(runtime: &Runtime, rate: Rate) -> TokenStream {
    let (private, variant) = (runtime.private(Span::call_site()), Ident::new(&format!("{rate:?}"), Span::call_site()));
    quote::quote!(#private::Rate::#variant)
}
