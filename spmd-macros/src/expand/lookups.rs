//! The code of each [`Lookup`]. It is outside the body, so it repeats the items of each block that it looks into.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Path;

use crate::lower::{Call, Lookup};
use crate::parse::StdMacro;
use crate::runtime::Runtime;
use crate::span::SpanRange;

/// The statements that `expand` generates for each lookup, inside the blocks that enclose it.
pub fn expand_in_scopes(lookups: &[Lookup], expand: &impl Fn(&Lookup) -> TokenStream) -> TokenStream {
    let statements = lookups.iter().map(|lookup| match lookup {
        Lookup::Scope(items, inner) => {
            let inner = expand_in_scopes(inner, expand);
            if inner.is_empty() { inner } else { quote!({ #items #inner }) }
        }
        _ => expand(lookup),
    });
    statements.collect()
}

/// The statement that fills the slot of `lookup`, or that verifies it.
pub fn expand_lookup(runtime: &Runtime, lookup: &Lookup) -> TokenStream {
    let fill = |function: &str, span: SpanRange, arguments: TokenStream| {
        let slots = Ident::new("slots", Span::mixed_site());
        let call = runtime.expand_call(function, span, quote!(#slots, #arguments));
        quote!(#call;)
    };
    match lookup {
        Lookup::Type(witness) => fill("fill_type", witness.span, quote_spanned!(witness.span.first=> [#witness])),
        Lookup::Primitive(witness) => {
            fill("fill_primitive", witness.span, quote_spanned!(witness.span.first=> [#witness]))
        }
        Lookup::Default(witness) => fill("fill_default", witness.span, quote_spanned!(witness.span.first=> [#witness])),
        Lookup::IsReference(witness) => fill("fill_is_reference", witness.span, quote!(#witness)),
        Lookup::Order(witness) => fill("check_order", witness.span, quote!(#witness)),
        Lookup::Constant(value, span, witness) => {
            let name = span.last.source_text().filter(|text| text.len() <= 64).unwrap_or_default();
            let value = witness
                .map_or(value.clone(), |witness| runtime.expand_call("bind_type", *span, quote!(#witness, [#value])));
            fill("fill_constant", *span, quote_spanned!(span.first=> #name, &#value))
        }
        Lookup::Call(Call { index, callee: Some(witness), .. }) => {
            let index = *index as usize;
            fill("check_callee", witness.span, quote!(#witness, &__SPMD_CALLS.calls[#index]))
        }
        Lookup::Equality(witness) => {
            // A constant can be a pattern only if its `PartialEq` is derived.
            let span = witness.span;
            let (root, scrutinee) = (runtime.root(span.first), runtime.expand_call("create_none", span, witness));
            let mut pattern = quote_spanned!(span.first=> <_ as #root::Value>::);
            pattern.extend(quote_spanned!(span.last=> COMPARED));
            quote!(let (::core::option::Option::Some(#pattern) | _) = #scrutinee;)
        }
        Lookup::Variable(ident) => quote!({ let #ident @ () = (); }),
        Lookup::Hygiene(ident, candidates) => {
            let bindings = candidates.iter().map(|(candidate, is_chosen)| quote!(let #candidate = #is_chosen;));
            let message = format!("two variables are named `{ident}`, and one comes from a macro\nhelp: rename one");
            let assertion = quote_spanned!(ident.span()=> ::core::assert!(#ident, #message));
            quote!(const _: () = { #(#bindings)* #assertion };)
        }
        Lookup::Irrefutable(pattern) => quote!(_ = |#pattern| ();),
        Lookup::AssociatedFunction(function, self_type) => {
            let (name, span) = (function.path.segments.last(), SpanRange::from(function));
            let self_type =
                self_type.as_ref().map_or(quote!(::core::primitive::u8 as ::core::cmp::Ord), |ty| quote!(#ty));
            let check = runtime.expand_call(
                "require_same_function",
                span,
                quote_spanned!(span.first=> #function, <#self_type>::#name),
            );
            quote!(_ = #check;)
        }
        Lookup::OptionVariant(path, is_some) => {
            let option = quote!(::core::option::Option);
            let fields = if *is_some { quote!(0: _) } else { quote!() };
            let (other, span) = (if *is_some { quote!(None) } else { quote!(Some(_)) }, SpanRange::from(path).last);
            let pattern = quote_spanned!(span=> #path { #fields } | #option::#other);
            quote!(let (#pattern) = #option::Some(());)
        }
        Lookup::Macro(path, kind) => expand_macro_check(path, *kind),
        Lookup::Call(_) | Lookup::Scope(..) => TokenStream::new(),
    }
}

/// A statement that fails to compile unless `path` is the macro of `std` that it is named after.
fn expand_macro_check(path: &Path, kind: StdMacro) -> TokenStream {
    let mut path = path.clone();
    path.segments
        .iter_mut()
        .for_each(|segment| segment.ident.set_span(SpanRange::from(&segment.ident).to_generated().first));
    let name = &path.segments[path.segments.len() - 1].ident;
    let arguments = match kind {
        // The template and the plain function both use whatever macro this is.
        StdMacro::Cfg => return TokenStream::new(),
        // `std` and `core` have different macros, and any that diverges has their meaning.
        StdMacro::Panic => return quote_spanned!(name.span()=> _ = || -> ::core::convert::Infallible { #path!() };),
        StdMacro::Assert(1) => quote!(true),
        StdMacro::Assert(_) | StdMacro::Matches => quote!((), ()),
    };
    // A macro from a glob import is ambiguous with a different one in an outer scope.
    let (alias, import) = match path.get_ident() {
        Some(_) => (name.clone(), None),
        None => (Ident::new("this_macro", name.span()), Some(quote_spanned!(name.span()=> use #path as this_macro;))),
    };
    quote_spanned!(name.span()=> _ = || {
        mod std_macros { pub(super) use ::core::#name as #alias; }
        #import
        { use std_macros::*; #alias!(#arguments); }
    };)
}
