//! Paths, which name variables and constants.

use proc_macro2::Ident;
use quote::ToTokens;
use spmd_ir::template::{Expr, ExprId, Variable};
use syn::Expr as Syntax;

use super::body::Lookup;
use super::context::Lowerer;
use super::rewrites::Rewrite;
use super::scopes::ValueInfo;
use crate::hints;
use crate::parse::{is_computed, is_upper_case, strip_parens};
use crate::span::SpanRange;

fn as_ident(expr: &Syntax) -> Option<&Ident> {
    if let Syntax::Path(e) = strip_parens(expr) { e.path.get_ident().filter(|_| e.qself.is_none()) } else { None }
}

impl Lowerer<'_> {
    /// What is known of `expr`, if it is a variable.
    pub fn get_variable_info(&self, expr: &Syntax) -> ValueInfo {
        self.find_variable(expr).map(|variable| self.scopes[variable].info).unwrap_or_default()
    }

    /// The variable that `expr` names.
    pub fn find_variable(&self, expr: &Syntax) -> Option<Variable> {
        self.scopes.resolve(as_ident(expr)?, 0)
    }

    /// Whether `expr` names an item of `iter_mut`.
    pub fn is_alias(&self, expr: &Syntax) -> bool {
        self.find_variable(expr).is_some_and(|variable| self.aliases.contains_key(&variable.0))
    }

    /// Whether `ident` is in lower case, and neither a variable nor a constant that the body declares.
    pub fn is_unknown_name(&self, ident: &Ident) -> bool {
        let is_item = self.scopes.item_scopes.iter().any(|scope| scope.names.contains(ident));
        !is_upper_case(ident) && !is_item && self.scopes.resolve(ident, 0).is_none()
    }

    /// Whether the syntax shows that the outermost type of `expr`, behind any references, is built in.
    pub fn is_builtin(&self, expr: &Syntax) -> bool {
        match strip_parens(expr) {
            Syntax::Array(_) | Syntax::Repeat(_) | Syntax::Tuple(_) => true,
            Syntax::Index(e) => matches!(strip_parens(&e.index), Syntax::Range(_)),
            Syntax::Reference(e) => self.is_builtin(&e.expr),
            other => is_computed(other) || self.get_variable_info(other).is_builtin,
        }
    }

    /// A variable or a constant.
    pub fn lower_path(&mut self, expr: &Syntax, span: SpanRange) -> ExprId {
        match as_ident(expr) {
            _ if self.is_alias(expr) => {
                self.reject(span, "a kernel cannot hold a mutable borrow", "dereference it with `*`")
            }
            _ if self.is_closure(expr) => self.reject(span, hints::CLOSURE.0, hints::CLOSURE.1),
            Some(ident) if let Some(variable) = self.resolve_variable(ident) => {
                self.reference_count += usize::from(self.scopes[variable].info.may_borrow);
                self.push(span, Expr::Variable(variable))
            }
            _ if matches!(expr, Syntax::Path(e) if self.resolve_option_variant(&e.path, "None")) => {
                self.lower_option(None, span)
            }
            // It may be a misspelt variable, for which only the body gets rustc's suggestion.
            Some(ident) if self.is_unknown_name(ident) => {
                self.add_rewrite(expr, Rewrite::Guard("reject_name"));
                self.push_unit(span)
            }
            _ => self.lower_constant(expr, span),
        }
    }

    /// An expression that has the same type and value outside the body.
    pub fn lower_constant(&mut self, value: &impl ToTokens, span: SpanRange) -> ExprId {
        let slot = self.add_slot(Lookup::Constant(value.to_token_stream(), span, None));
        self.push(span, Expr::Constant(slot))
    }

    /// The variable that `ident` refers to. rustc verifies the choice wherever it is not certain.
    pub fn resolve_variable(&mut self, ident: &Ident) -> Option<Variable> {
        let (scopes, variable) = (&self.scopes, self.scopes.resolve(ident, 0)?);
        if scopes.item_scopes.iter().any(|scope| scope.has_imports && variable.0 < scope.first_variable) {
            self.body.lookups.push(Lookup::Variable(ident.clone()));
        }
        // Two variables of one name can both be visible, if one comes from a `macro_rules!`.
        let candidates = scopes.get_candidates(ident);
        if candidates.last() != Some(&variable) || !scopes.has_hygiene_of(variable, ident) {
            let choices =
                candidates.iter().filter_map(|&other| Some((scopes[other].ident.clone()?, other == variable)));
            self.body.lookups.push(Lookup::Hygiene(ident.clone(), choices.collect()));
        }
        Some(variable)
    }
}
