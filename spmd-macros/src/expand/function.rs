//! The plain function, with the description that the linker reads nested inside it.

use std::mem;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use spmd_ir::template::rates::RateAnalysis;
use syn::visit_mut::VisitMut;
use syn::{AttrStyle, Attribute, ItemFn, Meta, Pat, Signature};

use super::calls::{expand_call_table, expand_extremum_check, get_helper_alias};
use super::generics::DefinitionSignature;
use super::kernel::expand_kernel_type;
use super::lookups::{expand_in_scopes, expand_lookup};
use super::plain::rewrite_body;
use super::tokens::expand_rate;
use super::types::{create_tuple, expand_result_type, get_type_ident, substitute_lifetimes};
use crate::lower::{Body, Lookup};
use crate::parse::{AttributeRemover, CfgVariants, Function, FunctionKind, Param};
use crate::runtime::Runtime;

/// Both variants of a function, each with the attribute again.
pub fn expand_cfg_variants(kind: FunctionKind, options: &TokenStream, variants: CfgVariants) -> TokenStream {
    let (CfgVariants { condition, enabled, disabled }, root) = (variants, Runtime::find().root(Span::call_site()));
    let attribute = if kind == FunctionKind::Kernel { quote!(#root::kernel) } else { quote!(#root::function) };
    quote! {
        #[cfg(#condition)] #[#attribute(#options)] #enabled
        #[cfg(not(#condition))] #[#attribute(#options)] #disabled
    }
}

pub fn expand_function(mut function: Function, mut body: Body, rates: &RateAnalysis) -> TokenStream {
    let (runtime, span) = (&Runtime::find(), Span::mixed_site());
    rewrite_body(runtime, mem::take(&mut body.rewrites), &mut function);
    AttributeRemover.visit_item_fn_mut(&mut function.source);
    function.params.iter_mut().for_each(|param| AttributeRemover.visit_attributes_mut(&mut param.attributes));

    let (function, body) = (&function, &body);
    let ItemFn { attrs, vis, sig: signature @ Signature { fn_token, ident, generics, output, .. }, block, .. } =
        &function.source;
    let (private, ty, where_clause) = (runtime.private(span), get_type_ident(function), &generics.where_clause);
    let (names, types) = (create_argument_names(&function.params), function.params.iter().map(|param| &param.ty));
    let arguments = substitute_lifetimes(runtime, "'static", create_tuple(function, types.clone().cloned()));
    let result = expand_result_type(runtime, function);
    let (definition, description) =
        (expand_definition(runtime, function, body), expand_description(runtime, function, body, rates));

    let attributes = attrs.iter().map(convert_attribute);
    let inline = (!attrs.iter().any(|attribute| attribute.path().is_ident("inline"))).then(|| quote!(#[inline]));
    let alias =
        get_helper_alias(ident).map(|alias| quote!(#[allow(dead_code, non_camel_case_types)] type #alias = #ty;));
    // A kernel may be used only through its type.
    let (allow_unused, declaration) = match function.kind {
        FunctionKind::Kernel => (quote!(#[allow(dead_code)]), expand_kernel_type(runtime, function, &names)),
        FunctionKind::Helper => (quote!(), quote!(#[doc(hidden)] #vis struct #ty {})),
    };
    // The run-time builder has no closures to pass.
    let takes = (!function.params.iter().any(|param| param.is_callable) && generics.type_params().next().is_none())
        .then(|| quote!(#[allow(clippy::type_complexity)] impl #private::Takes<#arguments, #result> for #ty {}));
    // Neither a closure nor the wrapping operators can be `const`, so such a function stays as it was written.
    let plain = if function.is_const() {
        let statements = &block.stmts;
        quote!(#signature { #definition #description #(#statements)* })
    } else {
        quote_spanned! {span=>
            #fn_token #ident #generics(#(#names: #types),*) #output #where_clause {
                #definition
                #description
                __spmd_define(::core::option::Option::None)(#(#names),*)
            }
        }
    };
    quote_spanned! {span=>
        #(#attributes)*
        #inline
        #allow_unused
        #vis #plain

        #declaration
        #alias
        #takes
    }
}

/// The function that contains the body. It fills `slots` if it receives any, and returns the body as a closure.
fn expand_definition(runtime: &Runtime, function: &Function, body: &Body) -> TokenStream {
    let (output, block, signature) = (&function.source.sig.output, &function.block, DefinitionSignature::new(function));
    let DefinitionSignature { generics, types, lifetime } = &signature;
    let (span, where_clause, witnesses) = (Span::mixed_site(), &generics.where_clause, &body.witnesses);
    let private = runtime.private(span);
    let patterns = function.params.iter().map(|Param { attributes, pattern, .. }| quote!(#(#attributes)* #pattern));
    let markers = witnesses.iter().map(|_| quote!(::core::marker::PhantomData));
    let lookups = expand_in_scopes(&body.lookups, &|lookup| {
        let extremum_check = if let Lookup::Call(call) = lookup { expand_extremum_check(runtime, call) } else { None };
        extremum_check.into_iter().chain([expand_lookup(runtime, lookup)]).collect()
    });
    // The closure takes the lifetimes of a result that borrows from the bound.
    let result = (!output.to_token_stream().to_string().contains('&')).then_some(output);
    quote_spanned! {span=>
        #[inline(always)]
        fn __spmd_define #generics(
            slots: ::core::option::Option<&mut ::std::vec::Vec<#private::Slot>>,
        ) -> impl (::core::ops::Fn(#(#types),*) #output) + #lifetime #where_clause {
            let (#(#witnesses,)*) = (#(#markers,)*);
            #[allow(unused)]
            if let ::core::option::Option::Some(slots) = slots {
                #lookups
            }
            move |#(#patterns),*| #result #block
        }
    }
}

/// The items through which the linker and callers find the template.
fn expand_description(runtime: &Runtime, function: &Function, body: &Body, rates: &RateAnalysis) -> TokenStream {
    let (span, name, ty) = (Span::mixed_site(), &function.source.sig.ident, get_type_ident(function));
    let (private, calls) = (runtime.private(span), expand_call_table(runtime, function, body, rates));
    let turbofish = DefinitionSignature::new(function).expand_turbofish();
    let template = Literal::byte_string(&body.template.to_bytes());
    let constraints = function.params.iter().enumerate().filter_map(|(index, param)| {
        let message = format!("the parameter `{}` of `{name}` must be {}", param.name, param.constraint?.name());
        let rate = expand_rate(runtime, param.constraint?);
        Some(quote!((#index, #rate, #message)))
    });
    quote_spanned! {span=>
        #calls

        // One copy serves every crate that calls the function.
        #[inline(never)]
        fn __spmd_resolve(slots: &mut ::std::vec::Vec<#private::Slot>) -> ::std::vec::Vec<#private::Callee> {
            _ = __spmd_define #turbofish(::core::option::Option::Some(slots));
            __SPMD_CALLS.collect_callees()
        }

        #[allow(non_local_definitions)]
        #[diagnostic::do_not_recommend]
        impl #private::Helper for #ty {
            const CALLEE: #private::Callee = #private::Callee::Helper(&#private::Function {
                template: #template,
                resolve: __spmd_resolve,
                demands: &[#(#constraints),*],
            });
            const CALLS: ::core::option::Option<#private::LazyRef<#private::Calls>> =
                ::core::option::Option::Some(#private::LazyRef::new(&__SPMD_CALLS));
        }
    }
}

/// A user's attribute, as an outer one. A rewrite may hide from a lint what `#[expect]` requires.
fn convert_attribute(attribute: &Attribute) -> TokenStream {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("expect") => {
            let lints = &list.tokens;
            quote!(#[allow(#lints)])
        }
        _ => Attribute { style: AttrStyle::Outer, ..attribute.clone() }.into_token_stream(),
    }
}

/// A distinct name for each parameter, which is its own where it has one.
fn create_argument_names(params: &[Param]) -> Vec<Ident> {
    let mut names: Vec<Ident> = Vec::new();
    for (index, param) in params.iter().enumerate() {
        let mut name = match &param.pattern {
            Pat::Ident(pattern) if !names.contains(&pattern.ident) => pattern.ident.clone(),
            _ => Ident::new(&format!("__arg{index}"), Span::call_site()),
        };
        name.set_span(Span::mixed_site().located_at(name.span()));
        names.push(name);
    }
    names
}
