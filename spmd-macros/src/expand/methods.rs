//! Method calls in the plain function, and the checks that each resolves to the built-in method.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Type};

use super::tokens::{bind_value, create_variable, wrap_array, wrap_dead_code, wrap_spanned};
use crate::lower::{MethodImpl, Witness, is_search};
use crate::parse::strip_parens;
use crate::runtime::Runtime;
use crate::span::SpanRange;

/// Dead code that fails to compile if a trait in scope precedes the built-in `method` on any of `receivers`, which
/// are expressions in `variable`. After the first error `variable` has the error type, so no other follows.
///
/// Method lookup tries `self`, `&self` and `&mut self` in turn. For each, a local trait adds a candidate for every
/// type. An inherent method takes precedence over it, but the method of another trait is ambiguous with it.
pub fn expand_probes(
    runtime: &Runtime,
    method: &Ident,
    variable: &Ident,
    receivers: &[TokenStream],
    arguments: &[TokenStream],
) -> TokenStream {
    let name = create_variable(&method.to_string(), method.into());
    let (span, private) = (name.span(), runtime.private(name.span()));
    // Integers have these methods from `Ord`, with which any other trait's is ambiguous already.
    let bound = ["min", "max", "clamp"].iter().any(|other| method == other).then(|| quote!(: #private::FloatReceiver));
    let (params, arguments) = (vec![quote!(_: usize); arguments.len()], quote!(#(#arguments),*));
    // A range's inherent `contains` takes `&self`, and a generic argument. `Iterator::any` takes `&mut self`.
    let self_params = [quote!(self), quote!(&self), quote!(&mut self)];
    let probe_count =
        if method == "contains" && receivers.len() == 1 { 1 } else { 3 - usize::from(is_search(&method.to_string())) };
    let probes = self_params[..probe_count].iter().map(|self_param| {
        quote_spanned!(span=> {
            trait OnlyBuiltInMethodsInKernels: ::core::marker::Sized {
                fn #name(#self_param, #(#params),*) {}
            }
            impl<T #bound> OnlyBuiltInMethodsInKernels for T {}
            #(let [(#variable, _)] = [(#variable, #receivers.#method(#arguments))];)*
            #variable
        })
    });
    quote_spanned!(span=> #(let #variable = #probes;)*)
}

/// The `result` of a method, once rustc has verified that the type of the witness `receiver` is in `class`.
pub fn require_class(
    runtime: &Runtime,
    class: &str,
    receiver: TokenStream,
    result: impl ToTokens,
    span: SpanRange,
) -> TokenStream {
    let (private, class) = (runtime.private(span.first), Ident::new(class, span.first));
    runtime.expand_call("require_method", span, quote!(#private::#class, #receiver, #result))
}

/// `receiver.method(arguments)`, where the variable `receiver` must be in `class`.
fn expand_checked_call(
    runtime: &Runtime,
    class: &str,
    receiver: &TokenStream,
    (method, arguments): (&Ident, impl ToTokens),
    span: SpanRange,
) -> TokenStream {
    let call = quote_spanned!(span.last=> #receiver.#method(#arguments));
    let private = runtime.private(span.first);
    require_class(runtime, class, quote_spanned!(span.first=> #private::get_type(&#receiver)), call, span)
}

/// `expr` is a method call, or a call such as `f32::max(a, b)` on `self_type`.
pub fn expand_numeric_method(
    runtime: &Runtime,
    implementation: MethodImpl,
    self_type: Option<Type>,
    expr: &Expr,
    span: SpanRange,
) -> TokenStream {
    let (method, operands): (_, Vec<&Expr>) = match expr {
        Expr::MethodCall(e) => (&e.method, [&*e.receiver].into_iter().chain(&e.args).map(strip_parens).collect()),
        Expr::Call(e)
            if let Expr::Path(function) = &*e.func
                && let Some(last) = function.path.segments.last() =>
        {
            (&last.ident, e.args.iter().map(strip_parens).collect())
        }
        _ => unreachable!("a numeric method is called on a receiver or by a path"),
    };
    let (receiver, arguments, receiver_span) = (operands[0], &operands[1..], SpanRange::of(operands[0]));
    let borrow = matches!(implementation, MethodImpl::Std("Bytes")).then(|| quote!(&));
    let receiver = match self_type {
        Some(ty) => quote_spanned!(receiver_span.first=> ::core::convert::identity::<#borrow #ty>(#receiver)),
        None => quote!(#receiver),
    };
    let operands = quote!(#receiver #(, #arguments)*);
    match implementation {
        MethodImpl::Math => {
            let root = runtime.root(span.first);
            let mut call = quote_spanned!(span.first=> #root::math::methods::#method);
            call.extend(quote_spanned!(span.last=> (#operands)));
            call
        }
        MethodImpl::Runtime if arguments.is_empty() || method == "pow" => {
            runtime.expand_call(&method.to_string(), span, operands)
        }
        MethodImpl::Runtime => runtime.expand_call(&method.to_string(), span, wrap_array(operands, span)),
        MethodImpl::Std(class) => {
            let variable = create_variable("receiver", receiver_span);
            let call = expand_checked_call(runtime, class, &quote!(#variable), (method, quote!(#(#arguments),*)), span);
            wrap_spanned(bind_value(&variable, receiver, call), span)
        }
    }
}

pub fn expand_sequence_method(
    runtime: &Runtime,
    class: &str,
    may_be_overridden: bool,
    ExprMethodCall { receiver, method, args, .. }: &ExprMethodCall,
    span: SpanRange,
) -> TokenStream {
    let (variable, private) = (create_variable("receiver", span), runtime.private(span.first));
    let places = [quote!(#variable), quote!(#private::TypeProbe(#variable).get_root())];
    let places = places.map(|reference| quote_spanned!(variable.span()=> (*#reference)));
    // The argument of `get` is generic.
    let (place, placeholder) = (&places[0], if method == "get" { quote!(0usize) } else { quote!(loop {}) });
    let placeholders = vec![placeholder; args.len()];
    let probes = may_be_overridden.then(|| expand_probes(runtime, method, &variable, &places, &placeholders));
    let check = expand_checked_call(runtime, class, place, (method, quote!(#(#placeholders),*)), span);
    let checks = wrap_dead_code(quote!(#probes _ = #check;), span);
    let call = quote_spanned!(span.last=> #place.#method(#args));
    wrap_spanned(bind_value(&variable, quote_spanned!(variable.span()=> &#receiver), quote!({ #checks #call })), span)
}

/// A method of an array or a slice that takes `&mut self`. The call stays as it is, and keeps its two-phase borrow.
pub fn expand_mutable_method(runtime: &Runtime, call: &ExprMethodCall, span: SpanRange) -> TokenStream {
    let (variable, ExprMethodCall { receiver, method, args, .. }) = (create_variable("receiver", span), call);
    let (place, placeholders) = (quote_spanned!(variable.span()=> (*#variable)), vec![quote!(loop {}); args.len()]);
    let probes = expand_probes(runtime, method, &variable, std::slice::from_ref(&place), &placeholders);
    let check = expand_checked_call(runtime, "MutableSlices", &place, (method, quote!(#(#placeholders),*)), span);
    let checks = wrap_dead_code(quote!(let #variable = &#receiver; #probes _ = #check;), span);
    wrap_spanned(quote_spanned!(variable.span()=> { #checks #call }), span)
}

/// An iterator's `sum` or `product`. The call in the source stays in a dead arm, where rustc resolves and checks it.
pub fn expand_accumulation(runtime: &Runtime, call: &ExprMethodCall, span: SpanRange) -> TokenStream {
    let (items, ExprMethodCall { receiver, method, turbofish, .. }) = (create_variable("items", span), call);
    let wrapping = runtime.expand_call(&method.to_string(), span, &items);
    let original = quote_spanned!(span.last=> #items.#method #turbofish());
    let branches = quote_spanned!(items.span()=> if false { #original } else { #wrapping });
    wrap_spanned(bind_value(&items, strip_parens(receiver), branches), span)
}

/// `(a..b).contains(item)`, where `witness` has the type of the item.
pub fn expand_contains(runtime: &Runtime, witness: Witness, call: &ExprMethodCall, span: SpanRange) -> TokenStream {
    let (range, item) = (create_variable("range", span), wrap_array(&call.args[0], witness.span));
    let probes = wrap_dead_code(expand_probes(runtime, &call.method, &range, &[quote!(#range)], &[quote!(0)]), span);
    let item = runtime.expand_call("require_ordered", witness.span, quote!(#witness, #item));
    let test = runtime.expand_call("contains", span, quote_spanned!(range.span()=> #range, #item[0]));
    wrap_spanned(bind_value(&range, &call.receiver, quote!({ #probes #test })), span)
}
