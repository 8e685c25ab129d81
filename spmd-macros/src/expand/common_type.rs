//! Without an expected type, rustc coerces the arms of an `if` or a `match`, the elements of an array and the values
//! of `break` to a common type. This verifies that no such coercion calls a user's `Deref`.

use std::ptr;

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Lifetime, Stmt};

use super::tokens::{bind_value, create_variable, wrap_dead_code, wrap_spanned};
use crate::lower::{Rewrite, Rewrites};
use crate::runtime::Runtime;
use crate::span::SpanRange;

/// The name of the witness of the common type.
const WITNESS: &str = "common_type";

/// Adds a check to each arm, element or `break` value of `expr` that needs one, and returns whether any does.
pub fn add_operand_checks(rewrites: &mut Rewrites, expr: &Expr) -> bool {
    let mut operands = Vec::new();
    match expr {
        Expr::If(syn::ExprIf { else_branch: Some(_), .. })
        | Expr::Match(_)
        | Expr::Loop(_)
        | Expr::Block(syn::ExprBlock { label: Some(_), .. }) => collect_results(expr, false, &mut operands),
        Expr::Array(e) => e.elems.iter().for_each(|element| collect_results(element, false, &mut operands)),
        _ => {}
    }
    // The check that a `break` value already has covers only an expected type.
    operands.retain(|&(operand, is_break_value)| {
        rewrites.unchecked_references.remove(&ptr::from_ref(operand))
            || is_break_value && matches!(rewrites.get_last(operand), Some(Rewrite::CheckCoercion { .. }))
    });
    operands.iter().for_each(|(operand, _)| rewrites.add(operand, Rewrite::CheckCommonType));
    !operands.is_empty()
}

/// Appends the innermost expressions whose value `expr` may have, each with whether it is in the value of a `break`.
fn collect_results<'e>(expr: &'e Expr, is_break_value: bool, results: &mut Vec<(&'e Expr, bool)>) {
    let mut collect_tail = |block: &'e Block| {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last() {
            collect_results(tail, is_break_value, results);
        }
    };
    match expr {
        Expr::Paren(e) => collect_results(&e.expr, is_break_value, results),
        Expr::Block(e) => {
            collect_tail(&e.block);
            if let Some(label) = &e.label {
                BreakCollector { label: Some(&label.name), is_innermost: false, results }.visit_block(&e.block);
            }
        }
        Expr::Loop(e) => {
            let label = e.label.as_ref().map(|label| &label.name);
            BreakCollector { label, is_innermost: true, results }.visit_block(&e.body);
        }
        Expr::If(e) => {
            collect_tail(&e.then_branch);
            e.else_branch.iter().for_each(|(_, branch)| collect_results(branch, is_break_value, results));
        }
        Expr::Match(e) => e.arms.iter().for_each(|arm| collect_results(&arm.body, is_break_value, results)),
        Expr::While(_) | Expr::ForLoop(_) | Expr::Break(_) | Expr::Return(_) => {}
        _ => results.push((expr, is_break_value)),
    }
}

/// Collects the values of the `break`s that exit one loop or labeled block.
struct BreakCollector<'r, 'e> {
    label: Option<&'e Lifetime>,
    /// Whether a `break` without a label exits it.
    is_innermost: bool,
    results: &'r mut Vec<(&'e Expr, bool)>,
}

impl<'e> Visit<'e> for BreakCollector<'_, 'e> {
    fn visit_expr(&mut self, expr: &'e Expr) {
        let (label, is_innermost) = (self.label, self.is_innermost);
        let is_own = |name: &Lifetime| label.is_some_and(|label| label.ident == name.ident);
        match expr {
            Expr::Break(syn::ExprBreak { label, expr: Some(value), .. })
                if label.as_ref().map_or(is_innermost, is_own) =>
            {
                collect_results(value, true, self.results);
            }
            Expr::Loop(syn::ExprLoop { label, .. }) | Expr::Block(syn::ExprBlock { label, .. }) => {
                self.is_innermost &= matches!(expr, Expr::Block(_));
                self.label = self.label.filter(|_| !label.as_ref().is_some_and(|label| is_own(&label.name)));
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
        (self.label, self.is_innermost) = (label, is_innermost);
    }
}

/// `expr`, in the scope of the witness of the common type of its operands.
pub fn bind_common_type(runtime: &Runtime, expr: &Expr, span: SpanRange) -> TokenStream {
    let (witness, private) = (create_variable(WITNESS, span), runtime.private(span.first));
    let mut value = quote_spanned!(witness.span()=> #private::create_none(#witness).unwrap());
    if let Expr::Array(_) = expr {
        value = quote_spanned!(witness.span()=> ::core::array::from_fn(|_| #value));
    }
    quote_spanned!(witness.span()=> {
        let #witness = ::core::marker::PhantomData;
        if false { #[allow(unreachable_code)] { loop {}; #value } } else { #expr }
    })
}

/// `operand`, with the check of its coercion to the common type.
pub fn expand_operand_check(runtime: &Runtime, operand: &Expr, span: SpanRange) -> TokenStream {
    let (witness, value) = (create_variable(WITNESS, span), create_variable("value", span));
    let private = runtime.private(span.first);
    let expand_check = |probed: &dyn quote::ToTokens| {
        let target = quote_spanned!(span.first=> #private::create_none(#witness).unwrap());
        wrap_dead_code(quote_spanned!(span.first=> _ = #private::TypeProbe(#probed).require_coercion(#target);), span)
    };
    // A borrow must still extend the lifetime of a temporary.
    if let Expr::Reference(_) = operand {
        let check = expand_check(operand);
        return quote_spanned!(value.span()=> { #check #operand });
    }
    let check = expand_check(&value);
    wrap_spanned(bind_value(&value, operand, quote_spanned!(value.span()=> { #check #value })), span)
}
