//! What an item with errors becomes, so that no other error follows from them.
//!
//! The function stays as it was written. The type of the same name is an array whose length contains the errors, and
//! rustc reports nothing about any use of such a type.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Item, ItemFn};

use crate::error::{Error, Errors};
use crate::parse::{AttributeRemover, FunctionKind, check_size, parse_item};

/// The function without the attributes that only the macro knows, and the errors.
pub fn expand_rejected(mut function: ItemFn, errors: Errors) -> TokenStream {
    AttributeRemover.visit_item_fn_mut(&mut function);
    let (visibility, name, errors) = (&function.vis, &function.sig.ident, errors.into_sorted());
    let length = format_ident!("in_{}", name, span = Span::call_site());
    quote! {
        #[allow(dead_code)]
        #function
        #[allow(nonstandard_style, unused)]
        const #length: usize = { #(#errors;)* 0 };
        #[allow(non_camel_case_types, dead_code)]
        #visibility type #name = [(); #length];
    }
}

/// For a function that is too large to parse: the same, without its body.
pub fn expand_oversized(item: TokenStream, error: Error) -> TokenStream {
    let mut tokens: Vec<TokenTree> = item.into_iter().collect();
    if let Some(body) = tokens.last_mut() {
        *body = Group::new(Delimiter::Brace, quote!(loop {})).into();
    }
    let stub = quote!(#[allow(unused)] #(#tokens)*);
    match check_size(&stub).ok().and_then(|()| parse_item(stub).ok()) {
        Some(function) => expand_rejected(function, Errors(vec![error])),
        None => error.into_token_stream(),
    }
}

/// For another kind of item, or a function whose syntax causes `error`.
pub fn expand_unparsed(kind: FunctionKind, item: &TokenStream, error: syn::Error) -> TokenStream {
    let error = match syn::parse2::<Item>(item.clone()) {
        Ok(_) => {
            let problem = format!("only a function with a body can be a {kind}");
            Error::new(Span::call_site(), problem, "for a struct or an enum, use `#[derive(spmd::Value)]`")
        }
        Err(_) => Error::new(error.span(), format!("a {kind} cannot have this syntax"), error),
    };
    quote!(#error #item)
}
