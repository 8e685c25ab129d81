//! The code of each [`Rewrite`], except those of methods.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use spmd_ir::types::Binary;
use syn::{Expr, ExprBinary, ExprCall, ExprLet, Macro, UnOp};

use super::common_type::expand_operand_check;
use super::methods::{
    expand_accumulation, expand_contains, expand_mutable_method, expand_numeric_method, expand_probes,
    expand_sequence_method, require_class,
};
use super::tokens::{bind_value, create_variable, wrap_array, wrap_dead_code, wrap_spanned};
use crate::lower::{ComparisonCheck, Fusion, Rewrite};
use crate::parse::{StdMacro, as_macro_call, strip_parens};
use crate::runtime::Runtime;
use crate::span::SpanRange;

/// The replacement of `expr`, which is written at `span`.
pub fn apply_rewrite(runtime: &Runtime, rewrite: Rewrite, expr: &Expr, span: SpanRange) -> TokenStream {
    let (expr, generated) = (strip_parens(expr), span.to_generated().first);
    let call = |function: &str, arguments: TokenStream| runtime.expand_call(function, span, arguments);
    let (value, private) = (create_variable("value", span), runtime.private(span.first));
    match (rewrite, expr) {
        (Rewrite::BindType(witness), _) => call("bind_type", quote_spanned!(generated=> #witness, [#expr])),
        (Rewrite::BindReference(witness), _) => {
            let binding = wrap_dead_code(quote!(_ = #private::bind_type(#witness, [#value]);), span);
            wrap_spanned(bind_value(&value, expr, quote!({ #binding #value })), span)
        }
        (Rewrite::BindItemReference(witness), _) => {
            let binding = wrap_dead_code(quote!(#private::bind_item_reference(#witness, &#value);), span);
            wrap_spanned(bind_value(&value, expr, quote!({ #binding #value })), span)
        }
        (Rewrite::BindCallee(witness), _) => {
            // In dead code, the witness gets none of the lifetimes in the type.
            let binding = wrap_dead_code(quote!(_ = #private::bind_type(#witness, [#value]);), span);
            wrap_spanned(bind_value(&value, import_function(expr), quote!({ #binding #value })), span)
        }
        (Rewrite::BindCalleeInCall(witness), Expr::Call(ExprCall { func, args, .. })) => {
            // A copy of the function would lose the link between its type parameters and their `Fn` bounds.
            let binding = wrap_dead_code(quote!(_ = #private::bind_type(#witness, [*#value]);), span);
            wrap_spanned(quote_spanned!(generated=> match #func { ref #value => { #binding (*#value)(#args) } }), span)
        }
        (Rewrite::Guard(function), _) => call(function, quote!(#expr)),
        (Rewrite::Load, _) => call("load", quote_spanned!(generated=> [#expr])),
        (Rewrite::CheckCoercion { is_extending: true }, Expr::Reference(_)) => {
            let check = quote_spanned!(span.first=> #private::TypeProbe(#expr).require_coercion(#expr));
            quote_spanned!(generated=> (if false { #[allow(unreachable_code)] { loop {}; #check } } else { #expr }))
        }
        (Rewrite::CheckCoercion { .. }, _) => {
            let check = quote_spanned!(span.first=> #private::TypeProbe(#value).require_coercion(#value));
            let checked = bind_value(&value, expr, check);
            quote_spanned!(generated=> (#checked))
        }
        (Rewrite::CheckCommonType, _) => expand_operand_check(runtime, expr, span),
        (Rewrite::CheckReceiver(method, argument_count), _) => {
            let probes =
                expand_probes(runtime, &method, &value, &[quote!(#value)], &vec![quote!(loop {}); argument_count]);
            let probes = wrap_dead_code(probes, span);
            wrap_spanned(bind_value(&value, expr, quote!({ #probes #value })), span)
        }
        (Rewrite::CheckReferent(method), _) => {
            let probes = expand_probes(runtime, &method, &value, &[quote!(#value)], &[]);
            let probes = wrap_dead_code(quote!(let #value = #private::borrow_root(&#value); #probes), span);
            wrap_spanned(bind_value(&value, expr, quote!({ #probes #value })), span)
        }
        (Rewrite::CheckOrder(witness), _) => call("require_ordered_item", quote!(#witness, #expr)),
        (Rewrite::Accumulate, Expr::MethodCall(e)) => expand_accumulation(runtime, e, span),
        (Rewrite::CheckFunction(path), _) => {
            let path = path.iter().map(|segment| Ident::new(segment, generated));
            call("require_same_function", quote!(#expr, ::core #(::#path)*))
        }
        (Rewrite::CheckConstructor(ty, class), _) => {
            require_class(runtime, class, quote!(::core::marker::PhantomData::<#ty>), expr, span)
        }
        (Rewrite::CheckEquality(witness), _) => call("require_comparable_item", quote!(#witness, #expr)),
        (Rewrite::Borrow, _) => quote_spanned!(generated=> &(#expr)),
        (Rewrite::MutableSliceMethod, Expr::MethodCall(e)) => expand_mutable_method(runtime, e, span),
        (Rewrite::Braces, _) => quote_spanned!(generated=> { #expr }),
        (Rewrite::Parentheses, _) => quote_spanned!(generated=> (#expr)),
        (Rewrite::Unary, Expr::Unary(e)) => {
            call(if matches!(e.op, UnOp::Neg(_)) { "neg" } else { "not" }, strip_parens(&e.expr).to_token_stream())
        }
        (Rewrite::Factors, Expr::Binary(e)) => join_operands(&e.left, &e.right),
        (Rewrite::Binary(op, fusion), Expr::Binary(e)) => {
            expand_operator(runtime, op, fusion, join_operands(&e.left, &e.right), span)
        }
        (Rewrite::CompoundAssign(op, fusion, is_repeatable), Expr::Binary(e)) => {
            expand_compound_assign(e, is_repeatable, fusion, |operands| {
                expand_operator(runtime, op, fusion, operands, span)
            })
        }
        (Rewrite::Compare(check), Expr::Binary(ExprBinary { left, op, right, .. })) => {
            expand_comparison(runtime, check, [left, right], span, |left, right| quote!(#left #op #right))
        }
        (Rewrite::Contains(witness), Expr::MethodCall(e)) => expand_contains(runtime, witness, e, span),
        (Rewrite::NumericMethod(implementation, ty), _) => {
            expand_numeric_method(runtime, implementation, ty, expr, span)
        }
        (Rewrite::SequenceMethod(class, may_be_overridden), Expr::MethodCall(e)) => {
            expand_sequence_method(runtime, class, may_be_overridden, e, span)
        }
        (Rewrite::Swap, Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. })) => {
            let probes = expand_probes(runtime, method, &value, &[quote!((*#value))], &[quote!(0), quote!(0)]);
            let probes = wrap_dead_code(quote!(let #value = &#receiver; #probes), span);
            let swap = call("swap", quote_spanned!(span.first=> [#args], &mut #receiver));
            quote_spanned!(generated=> { #probes #swap })
        }
        (Rewrite::Macro(check), Expr::Call(e)) if let Some((kind, invocation)) = as_macro_call(e) => {
            expand_macro(runtime, kind, invocation, check, e, span)
        }
        _ => unreachable!("lowering adds a rewrite only to the kind of expression that it applies to"),
    }
}

fn join_operands(left: &Expr, right: &Expr) -> TokenStream {
    let [left, right] = [left, right].map(strip_parens);
    quote!(#left, #right)
}

/// `function`, through an import if it has a longer path. A wrong path is then the same error as in its lookup.
fn import_function(function: &Expr) -> TokenStream {
    let Expr::Path(syn::ExprPath { path, .. }) = function else { return quote!(#function) };
    let (mut path, span) = (path.clone(), SpanRange::from(path).to_generated().first);
    let Some(last) = path.segments.iter_mut().skip(1).last() else { return quote!(#function) };
    let (name, arguments) = (Ident::new("ThisFunction", last.ident.span()), std::mem::take(&mut last.arguments));
    quote_spanned!(span=> { use #path as #name; #name #arguments })
}

/// The call that computes `op` on `operands`, which are three if a product is fused.
fn expand_operator(
    runtime: &Runtime,
    op: Binary,
    fusion: Fusion,
    operands: TokenStream,
    span: SpanRange,
) -> TokenStream {
    let name = format!("{op:?}").to_lowercase();
    let name = match fusion {
        Fusion::None => name,
        Fusion::Left => format!("product_{name}"),
        Fusion::Right => format!("{name}_product"),
    };
    let call = runtime.expand_call(&name, span, if op.is_shift() { operands } else { wrap_array(operands, span) });
    // As for an operator, no expected type reaches the operands, and a suggestion puts the whole in parentheses.
    let reference = quote_spanned!(span.last=> (&#call,).0);
    quote_spanned!(span.first=> *#reference)
}

fn expand_compound_assign(
    ExprBinary { left: place, right, .. }: &ExprBinary,
    is_repeatable: bool,
    fusion: Fusion,
    expand_operator: impl Fn(TokenStream) -> TokenStream,
) -> TokenStream {
    let (place_span, value) = (SpanRange::of(place), strip_parens(right));
    if is_repeatable {
        let result = expand_operator(join_operands(place, value));
        return quote_spanned!(place_span.first=> #place = #result);
    }
    // As with Rust's own operator, the value is evaluated first, and the place once.
    let names = ["first", "second"].map(|name| create_variable(name, SpanRange::of(value)));
    let (names, span) = (&names[..=usize::from(fusion == Fusion::Right)], place_span.to_generated().first);
    let result = expand_operator(quote_spanned!(span=> *place, #(#names),*));
    quote_spanned!(span=> {
        let (#(#names,)*) = (#value,);
        let place = &mut #place;
        *place = #result;
    })
}

/// The comparison that `expand_test` generates, on operands of one type, which rules out a `PartialEq<Other>`.
fn expand_comparison(
    runtime: &Runtime,
    check: ComparisonCheck,
    [left, right]: [&Expr; 2],
    span: SpanRange,
    expand_test: impl FnOnce(&Ident, &Ident) -> TokenStream,
) -> TokenStream {
    let operands = wrap_array(join_operands(left, right), span);
    let operands = match check {
        ComparisonCheck::SameType => operands,
        ComparisonCheck::Equality(witness) => {
            runtime.expand_call("require_comparable", span, quote!(#witness, #operands))
        }
        ComparisonCheck::Order(witness) => runtime.expand_call("require_ordered", span, quote!(#witness, #operands)),
    };
    let (left, right) = (create_variable("left", span), create_variable("right", span.last.into()));
    let test = expand_test(&left, &right);
    // The lint can no longer see that an operand is 0.
    quote_spanned!(left.span()=> (match #operands { #[allow(clippy::float_cmp)] [#left, #right] => #test }))
}

fn expand_macro(
    runtime: &Runtime,
    kind: StdMacro,
    invocation: &Macro,
    check: Option<ComparisonCheck>,
    call: &ExprCall,
    span: SpanRange,
) -> TokenStream {
    let mut name = invocation.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let tokens = match (kind, &call.args.iter().collect::<Vec<_>>()[..], check) {
        (StdMacro::Assert(_), [condition, Expr::Verbatim(message)], _) if message.is_empty() => {
            // Rust's own message would show the rewritten condition.
            let message = format!("assertion failed: {}", invocation.tokens).replace('{', "{{").replace('}', "}}");
            quote!(#condition, #message)
        }
        (StdMacro::Assert(_), [left, right, message], Some(check)) => {
            // The operands are checked together, so the assertion moves inside one that holds.
            let inner = format_ident!("{}", name.trim_start_matches("debug_"), span = span.first);
            name.truncate(name.len() - "_eq".len());
            let expand_test = |left: &Ident, right: &Ident| quote_spanned!(span.first=> { ::core::#inner!(#left, #right, #message); true });
            expand_comparison(runtime, check, [left, right], span, expand_test)
        }
        (StdMacro::Assert(_), ..) => call.args.to_token_stream(),
        (StdMacro::Matches, [Expr::Let(ExprLet { pat, expr, .. })], _) => quote!(#expr, #pat),
        _ => return call.func.to_token_stream(),
    };
    let name = Ident::new(&name, span.first);
    Macro { path: syn::parse_quote_spanned!(span.first=> ::core::#name), tokens, ..invocation.clone() }
        .into_token_stream()
}
