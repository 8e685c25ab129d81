//! Checks where `#[uniform]`, `#[constant]`, `#[previous]` and `#[cfg]` are placed.

use proc_macro2::TokenTree;
use spmd_ir::template::Role;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprForLoop, ExprIf, ExprLoop, ExprMatch, ExprWhile, Item, Local, Meta, MetaList};

use crate::error::Errors;
use crate::parse::{AttributeKind, Function, FunctionKind, find_attributes};

pub fn check_attributes(function: &Function, errors: &mut Errors) {
    let mut checker = AttributeChecker { errors, allowed: &[] };
    for param in &function.params {
        checker.allow_constraint(&param.attributes);
        let (problem, help) = match (param.role, function.kind) {
            (Role::Dim, _) => ("a `Dim` is varying, and takes no attribute", "remove it, or write `usize`"),
            (Role::Previous, FunctionKind::Helper) => {
                ("a helper has no output to read", "mark a parameter of the kernel, and pass it on")
            }
            _ => continue,
        };
        if let Some((_, attribute)) = find_attributes(&param.attributes).next() {
            checker.errors.add(attribute, problem, help);
        }
    }
    checker.visit_block(&function.block);
}

struct AttributeChecker<'a> {
    errors: &'a mut Errors,
    /// The attributes of the last node that can have a rate constraint.
    allowed: &'a [Attribute],
}

impl<'a> AttributeChecker<'a> {
    /// Checks that `attributes` has at most one of the macro's attributes, with no arguments.
    fn allow_constraint(&mut self, attributes: &'a [Attribute]) {
        self.allowed = attributes;
        for (index, (_, attribute)) in find_attributes(attributes).enumerate() {
            if index > 0 {
                self.errors.add(attribute, "only one of these attributes is allowed here", "remove this one");
            } else if !matches!(attribute.meta, Meta::Path(_)) {
                self.errors.add(attribute, "this attribute takes no arguments", "write its name alone");
            }
        }
    }
}

/// Whether `attribute` may remove the syntax that it is on.
fn is_conditional(attribute: &Attribute) -> bool {
    let Meta::List(MetaList { path, tokens, .. }) = &attribute.meta else { return false };
    let is_cfg = |token| matches!(token, TokenTree::Ident(ident) if ident == "cfg" || ident == "cfg_attr");
    path.is_ident("cfg") || path.is_ident("cfg_attr") && tokens.clone().into_iter().any(is_cfg)
}

impl<'a> Visit<'a> for AttributeChecker<'a> {
    fn visit_attribute(&mut self, attribute: &'a Attribute) {
        let (problem, help) = match AttributeKind::from_attribute(attribute) {
            Some(AttributeKind::Previous) => ("`#[previous]` is not allowed here", "it marks a parameter of a kernel"),
            Some(_) if self.allowed.element_offset(attribute).is_none() => {
                ("a rate constraint is not allowed here", "mark a `let`, an `if`, a `match`, a loop or a parameter")
            }
            None if is_conditional(attribute) => {
                ("a kernel cannot have `#[cfg]` here", "put it on a statement, or write `if cfg!(..)`")
            }
            _ => return,
        };
        self.errors.add(attribute, problem, help);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::If(ExprIf { attrs, .. })
        | Expr::Match(ExprMatch { attrs, .. })
        | Expr::ForLoop(ExprForLoop { attrs, .. })
        | Expr::While(ExprWhile { attrs, .. })
        | Expr::Loop(ExprLoop { attrs, .. }) = expr
        {
            self.allow_constraint(attrs);
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &'a Local) {
        self.allow_constraint(&local.attrs);
        visit::visit_local(self, local);
    }

    fn visit_item(&mut self, _: &'a Item) {}
}
