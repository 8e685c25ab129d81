//! Binds witnesses to the types of the variables of patterns, at the start of each variable's scope.

use std::ptr;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, Pat, PatGuard, PatIdent, Stmt};

use super::tokens::wrap_dead_code;
use crate::lower::Rewrites;
use crate::runtime::Runtime;

/// The statement that binds the witnesses of some patterns, if they have any.
pub struct WitnessBindings(Option<TokenStream>);

/// The pattern of the `let` that `condition` ends in.
pub fn find_last_pattern(condition: &mut Expr) -> Option<&mut Pat> {
    match condition {
        Expr::Let(e) => Some(&mut e.pat),
        Expr::Binary(syn::ExprBinary { op: BinOp::And(_), right, .. }) => find_last_pattern(right),
        _ => None,
    }
}

struct Collector<'a> {
    runtime: &'a Runtime,
    rewrites: &'a mut Rewrites,
    statements: TokenStream,
}

impl VisitMut for Collector<'_> {
    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        if let Some(witness) = self.rewrites.bindings.remove(&ptr::from_ref(pattern)) {
            let (private, ident) = (self.runtime.private(witness.span.first), &pattern.ident);
            self.statements.extend(quote!(_ = #private::bind_type(#witness, [&#ident]);));
        }
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    /// A `let` in a guard may shadow the variables before it, so only the last pattern is left to what follows.
    fn visit_pat_guard_mut(&mut self, pattern: &mut PatGuard) {
        if let Some(last) = find_last_pattern(&mut pattern.guard) {
            self.visit_pat_mut(last);
        }
    }
}

impl WitnessBindings {
    /// Removes the witnesses of `patterns` from `rewrites`.
    pub fn take<'p>(
        runtime: &Runtime,
        rewrites: &mut Rewrites,
        patterns: impl IntoIterator<Item = &'p mut Pat>,
    ) -> Self {
        let mut collector = Collector { runtime, rewrites, statements: TokenStream::new() };
        patterns.into_iter().for_each(|pattern| collector.visit_pat_mut(pattern));
        let statements = collector.statements;
        Self((!statements.is_empty()).then(|| wrap_dead_code(statements, Span::call_site().into())))
    }

    pub fn insert_into(self, block: &mut Block, index: usize) {
        if let Some(statement) = self.0 {
            block.stmts.insert(index, Stmt::Expr(Expr::Verbatim(statement), Some(Default::default())));
        }
    }

    pub fn prepend_to_value(self, value: &mut Expr) {
        if let Some(statement) = self.0 {
            *value = Expr::Verbatim(quote_spanned!(Span::mixed_site()=> { #statement (#value) }));
        }
    }

    pub fn prepend_to_condition(self, condition: &mut Expr) {
        if let Some(statement) = self.0 {
            *condition = Expr::Verbatim(quote_spanned!(Span::mixed_site()=> { #statement true } && #condition));
        }
    }

    /// Appends to the guard of `pattern`, which gets one if it has none.
    pub fn append_to_guard(self, pattern: &mut Pat) {
        if let Some(statement) = self.0 {
            let separator = if matches!(pattern, Pat::Guard(_)) { quote!(&&) } else { quote!(if) };
            *pattern = Pat::Verbatim(quote_spanned!(Span::mixed_site()=> #pattern #separator { #statement true }));
        }
    }
}
