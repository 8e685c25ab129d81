//! The types of a signature, as generated items name them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Lifetime, ReturnType, Type, TypePath, TypeReference, TypeTuple};

use crate::parse::{Function, find_primitive};
use crate::runtime::Runtime;
use crate::span::SpanRange;

/// The name of the function's type, with a span that lints skip.
pub fn get_type_ident(function: &Function) -> Ident {
    let mut name = function.source.sig.ident.clone();
    name.set_span(Span::call_site().located_at(name.span()));
    name
}

/// The tuple of the `types` of some parameters. An error about it points at the parameter list.
pub fn create_tuple(function: &Function, types: impl Iterator<Item = Type>) -> Type {
    let mut elems: Punctuated<Type, _> = types.collect();
    if elems.len() == 1 {
        elems.push_punct(Default::default());
    }
    Type::Tuple(TypeTuple { attrs: Vec::new(), paren_token: function.source.sig.paren_token, elems })
}

/// The result type, with the lifetime `'static`.
pub fn expand_result_type(runtime: &Runtime, function: &Function) -> TokenStream {
    match &function.source.sig.output {
        ReturnType::Type(_, ty) => substitute_lifetimes(runtime, "'static", (**ty).clone()),
        ReturnType::Default => quote!(()),
    }
}

/// `ty` with `lifetime` for every lifetime in it, even an elided one, as in `ArrayView2<f32>`.
pub fn substitute_lifetimes(runtime: &Runtime, lifetime: &str, mut ty: Type) -> TokenStream {
    struct Substitution {
        lifetime: Lifetime,
        /// Whether a path may have an elided lifetime.
        has_path: bool,
    }

    impl VisitMut for Substitution {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = self.lifetime.clone();
        }

        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            reference.lifetime = Some(self.lifetime.clone());
            self.visit_type_mut(&mut reference.elem);
        }

        fn visit_type_path_mut(&mut self, path: &mut TypePath) {
            self.has_path |= path.path.get_ident().is_none_or(|name| find_primitive(&name.to_string()).is_none());
            visit_mut::visit_type_path_mut(self, path);
        }
    }

    let span = SpanRange::from(&ty);
    let mut substitution = Substitution { lifetime: Lifetime::new(lifetime, Span::call_site()), has_path: false };
    substitution.visit_type_mut(&mut ty);
    let (lifetime, private, end) = (substitution.lifetime, runtime.private(span.first), quote_spanned!(span.last=> >));
    if substitution.has_path {
        quote_spanned!(span.first=> #private::Lent<#lifetime, fn(&()) -> #ty #end)
    } else {
        ty.into_token_stream()
    }
}
