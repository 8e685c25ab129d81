//! The macros of `std` that a kernel can use.

use proc_macro2::TokenStream;
use quote::quote;
use spmd_ir::template::{Comparison, Expr, ExprId};
use spmd_ir::types::Compare;
use syn::punctuated::Punctuated;
use syn::{Expr as Syntax, ExprLet, LitStr, Macro, Token};

use super::body::Lookup;
use super::context::Lowerer;
use super::rewrites::Rewrite;
use crate::parse::StdMacro;
use crate::span::SpanRange;

/// The format string that `tokens` start with. A kernel reports it unformatted.
fn find_message(tokens: &TokenStream) -> Option<String> {
    let first = tokens.clone().into_iter().next()?;
    syn::parse2::<LitStr>(first.into()).ok().map(|text| text.value())
}

impl Lowerer<'_> {
    pub fn lower_macro(
        &mut self,
        expr: &Syntax,
        kind: StdMacro,
        invocation: &Macro,
        arguments: &Punctuated<Syntax, Token![,]>,
        span: SpanRange,
    ) -> ExprId {
        let name = invocation.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        self.body.lookups.push(Lookup::Macro(invocation.path.clone(), kind));
        let mut check = None;
        let create_assert = |condition, message, source_text| {
            Expr::Assert(
                condition,
                format!("assertion failed: {}", find_message(message).unwrap_or(source_text)).into(),
            )
        };
        let node = match (kind, &arguments.iter().collect::<Vec<_>>()[..]) {
            (StdMacro::Assert(_), [condition, Syntax::Verbatim(message)]) => {
                create_assert(self.lower_expr(condition), message, invocation.tokens.to_string())
            }
            (StdMacro::Assert(_), [left, right, Syntax::Verbatim(message)]) => {
                let (predicate, operator) =
                    if name.ends_with("eq") { (Compare::Eq, "==") } else { (Compare::Ne, "!=") };
                let condition;
                (condition, check) =
                    self.lower_comparison(Comparison { predicate, is_swapped: false }, [left, right], span);
                create_assert(condition, message, format!("{} {operator} {}", quote!(#left), quote!(#right)))
            }
            (StdMacro::Matches, [Syntax::Let(test)]) => self.with_scope(|this| this.lower_matches(test, span)),
            (StdMacro::Panic, []) => {
                Expr::Panic(find_message(&invocation.tokens).unwrap_or_else(|| format!("reached `{name}!`")).into())
            }
            _ => Expr::Constant(self.add_slot(Lookup::Constant(quote!(#invocation), span, None))),
        };
        self.add_rewrite(expr, Rewrite::Macro(check));
        let id = self.push(span, node);
        if !name.starts_with("debug_") {
            return id;
        }
        let is_enabled = self.lower_constant(&quote!(::core::cfg!(debug_assertions)), span);
        self.push(span, Expr::If(vec![(is_enabled, id)], None))
    }

    fn lower_matches(&mut self, ExprLet { pat, expr, .. }: &ExprLet, span: SpanRange) -> Expr {
        let (value, info) = self.with_value_info(|this| this.lower_expr(expr));
        let case = self.lower_case(pat, info);
        if case.guard.is_empty() {
            return Expr::Matches(value, case.pattern);
        }
        let mut statements = Vec::new();
        let scrutinee = self.evaluate_scrutinee(expr, value, &case.assigned, &mut statements);
        let tests = self.lower_case_tests(scrutinee, case);
        Expr::Block(statements, tests.into_iter().reduce(|a, b| self.push(span, Expr::Or(a, b))))
    }
}
