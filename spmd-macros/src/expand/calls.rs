//! The static that lists a function's callees, whose evaluation checks each call.
//!
//! A helper is a function and a type of the same name. An import of its path finds both. For any other function, the
//! import leaves a placeholder type from an outer block visible.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use spmd_ir::template::rates::{Rate, RateAnalysis};
use syn::{Path, PathArguments};

use super::generics::DefinitionSignature;
use super::lookups::expand_in_scopes;
use super::tokens::expand_rate;
use crate::lower::{Body, Call, Lookup};
use crate::parse::{Function, is_upper_case};
use crate::runtime::{Runtime, compute_hash, is_extern_crate};
use crate::span::SpanRange;
use crate::validate::format_rate_notes;

pub fn expand_call_table(runtime: &Runtime, function: &Function, body: &Body, rates: &RateAnalysis) -> TokenStream {
    let (span, count, name) = (Span::mixed_site(), body.call_count as usize, &body.template.name);
    let private = runtime.private(span);
    let assignments = expand_in_scopes(&body.lookups, &|lookup| {
        let Lookup::Call(call @ Call { index, path, .. }) = lookup else { return TokenStream::new() };
        let (index, root) = (*index as usize, runtime.root(span));
        let value = match call.callee {
            Some(_) => expand_checked_call(runtime, function, body, rates, call),
            None => quote!(#private::Call::to::<#root::math::methods::#path>()),
        };
        quote_spanned!(span=> calls[#index] = #value;)
    });
    // Only the debug form of a span distinguishes two expansions of one `macro_rules!`.
    let line = SpanRange::from(&function.source.sig.ident).get_line_column().0 as u64;
    let (id, crate_id) = (
        line << 44 | compute_hash((name, format!("{span:?}"))) >> 20,
        compute_hash(std::env::var_os("CARGO_CRATE_NAME")),
    );
    quote_spanned! {span=>
        #[allow(unused)]
        static __SPMD_CALLS: #private::Calls = #private::Calls {
            name: #name,
            crate_id: #crate_id,
            id: #id,
            calls: &{
                let mut calls = [#private::Call::NONE; #count];
                #assignments
                calls
            },
        };
    }
}

/// The callee of `call`, and the checks that it is a helper, does not recurse, and accepts the arguments' rates.
fn expand_checked_call(
    runtime: &Runtime,
    function: &Function,
    body: &Body,
    rates: &RateAnalysis,
    call: &Call,
) -> TokenStream {
    let (span, (path, generics)) = (SpanRange::from(&call.path), split_generics(&call.path));
    let (private, text) = (runtime.private(span.last), path.to_token_stream().to_string().replace(' ', ""));
    let turbofish = DefinitionSignature::new(function).expand_turbofish();
    let check =
        runtime.expand_call("check_call", span, quote!(&__SPMD_CALL, #text, &__SPMD_CALLS, &__spmd_define #turbofish));
    let argument_checks = call.arguments.iter().enumerate().filter_map(|(index, &argument)| {
        let info = Some(rates.get_rate(argument)).filter(|info| info.rate > Rate::Constant)?;
        let (notes, rate) = (format_rate_notes(function, body, rates, info), expand_rate(runtime, info.rate));
        let help = "help: pass a value of that rate, or remove the parameter's attribute";
        let message = format!(", but this argument is {}{notes}\n{help}", info.rate.name());
        Some(runtime.expand_call(
            "check_argument",
            body.get_span(argument),
            quote!(&__SPMD_CALL, #index, #rate, #message),
        ))
    });
    let name = Ident::new("ThisFunction", span.last);
    let statements = quote! {
        const __SPMD_CALL: #private::Call = #private::Call::to::<#name #generics>();
        const THIS_CALL: () = { #check; #(#argument_checks;)* };
        __SPMD_CALL
    };
    import_callee(runtime, &path, statements)
}

/// For a call of a function named `min` or `max`, a statement that verifies that it is a helper, or that of `std`.
pub fn expand_extremum_check(runtime: &Runtime, call: &Call) -> Option<TokenStream> {
    let (witness, (path, _)) = (call.callee?, split_generics(&call.path));
    let (function, span) = (find_extremum(&path)?, witness.span.last);
    let private = runtime.private(span);
    let statements = quote_spanned! {span=>
        use #private::AnyHelper as _;
        ThisFunction::verify(#witness, #path, ::core::cmp::#function::<::core::primitive::u8>);
    };
    Some(import_callee(runtime, &path, statements))
}

fn find_extremum(path: &Path) -> Option<&Ident> {
    path.segments.last().map(|last| &last.ident).filter(|&name| name == "min" || name == "max")
}

/// `path` without its generic arguments, and those if they belong to a tuple struct.
fn split_generics(path: &Path) -> (Path, Option<PathArguments>) {
    let mut path = path.clone();
    let generics =
        path.segments.last_mut().map(|last| (std::mem::take(&mut last.arguments), is_upper_case(&last.ident)));
    (path, generics.and_then(|(generics, is_struct)| is_struct.then_some(generics)))
}

/// A block of `statements`, in which `ThisFunction` is the type of the helper at `path`, or a placeholder.
fn import_callee(runtime: &Runtime, path: &Path, statements: TokenStream) -> TokenStream {
    let span = SpanRange::from(path).last;
    let (private, name) = (runtime.private(span), Ident::new("ThisFunction", span));
    let placeholder = find_extremum(path).map_or("NotHelper", |name| if name == "min" { "Min" } else { "Max" });
    let placeholder = Ident::new(placeholder, span);
    match path.get_ident() {
        // An import of that name would be ambiguous, or find the crate. So this takes the module's type of that name,
        // unless a block declares the helper.
        Some(ident) if let Some(alias) = get_helper_alias(ident) => quote!({
            use #private::{#placeholder as #ident, any_function as #alias};
            {
                use self::*;
                type #name = #ident;
                { use #alias as #name; #statements }
            }
        }),
        ident => {
            // The body reports a misspelt name, with a suggestion. It imports a longer path too.
            let fallback = ident
                .filter(|_| find_extremum(path).is_none())
                .map(|ident| quote!(use #private::any_function as #ident;));
            quote!({
                use #private::#placeholder as #name;
                #fallback
                { use #path as #name; #statements }
            })
        }
    }
}

/// The second name of a helper's type, if `name` is also that of a crate.
pub fn get_helper_alias(name: &Ident) -> Option<Ident> {
    is_extern_crate(name).then(|| format_ident!("__spmd_helper_{name}", span = Span::call_site()))
}
