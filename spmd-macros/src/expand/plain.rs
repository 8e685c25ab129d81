//! The body of the plain function: a post-order walk that applies the rewrites, and adds the checks of projections.

use std::ptr;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Arm, Attribute, Block, Expr, ExprIndex, FieldValue, Item, Member, Pat, Stmt, UnOp};

use super::bindings::{WitnessBindings, find_last_pattern};
use super::common_type::{add_operand_checks, bind_common_type};
use super::rewrites::apply_rewrite;
use super::tokens::{bind_value, create_variable, wrap_dead_code, wrap_spanned};
use crate::lower::{Rewrite, Rewrites};
use crate::parse::{AttributeRemover, Function, as_macro_call, get_member_name, is_computed, strip_parens};
use crate::runtime::{Runtime, compute_hash};
use crate::span::SpanRange;

/// Rewrites the body of `function`, whose nodes are the keys of `rewrites`.
pub fn rewrite_body(runtime: &Runtime, rewrites: Rewrites, function: &mut Function) {
    let mut rewriter = Rewriter { runtime, rewrites };
    let bindings = rewriter.take_bindings(function.params.iter_mut().map(|param| &mut param.pattern));
    rewriter.visit_block_mut(&mut function.block);
    bindings.insert_into(&mut function.block, 0);
}

struct Rewriter<'a> {
    runtime: &'a Runtime,
    rewrites: Rewrites,
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (rewrites, span) = (self.rewrites.take(expr), SpanRange::of(expr));
        let has_operand_checks = add_operand_checks(&mut self.rewrites, expr);
        let mut checks = match (&mut *expr, rewrites.first()) {
            (Expr::Field(_) | Expr::Index(_), _) => self.visit_place(expr, Vec::new()),
            (Expr::Reference(e), _) => self.visit_place(&mut e.expr, Vec::new()),
            (Expr::Assign(syn::ExprAssign { left, right, .. }), _)
            | (Expr::Binary(syn::ExprBinary { left, right, .. }), Some(Rewrite::CompoundAssign(..))) => {
                self.visit_expr_mut(right);
                self.visit_assignee(left)
            }
            (Expr::MethodCall(e), Some(Rewrite::SequenceMethod(..) | Rewrite::MutableSliceMethod | Rewrite::Swap)) => {
                e.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                self.visit_place(&mut e.receiver, Vec::new())
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                TokenStream::new()
            }
        };
        if has_operand_checks {
            *expr = Expr::Verbatim(bind_common_type(self.runtime, expr, span));
        }
        // A coercion must stay outermost, to see the expected type.
        for rewrite in rewrites {
            if matches!(rewrite, Rewrite::CheckCoercion { .. }) {
                prepend_checks(std::mem::take(&mut checks), expr, span);
            }
            *expr = Expr::Verbatim(apply_rewrite(self.runtime, rewrite, expr, span));
        }
        prepend_checks(checks, expr, span);
    }

    fn visit_field_value_mut(&mut self, field: &mut FieldValue) {
        visit_mut::visit_field_value_mut(self, field);
        if matches!(field.expr, Expr::Verbatim(_)) {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut Arm) {
        let bindings = self.take_bindings([&mut arm.pat]);
        visit_mut::visit_arm_mut(self, arm);
        bindings.prepend_to_value(&mut arm.body);
        arm.comma.get_or_insert_default();
    }

    fn visit_pat_guard_mut(&mut self, pattern: &mut syn::PatGuard) {
        let bindings = self.take_bindings([&mut *pattern.pat]);
        visit_mut::visit_pat_guard_mut(self, pattern);
        bindings.prepend_to_condition(&mut pattern.guard);
    }

    fn visit_expr_binary_mut(&mut self, e: &mut syn::ExprBinary) {
        let bindings = self.take_let_bindings(&mut e.left);
        visit_mut::visit_expr_binary_mut(self, e);
        bindings.prepend_to_condition(&mut e.right);
    }

    /// Only the `let` that stands for `matches!` has bindings left.
    fn visit_expr_let_mut(&mut self, e: &mut syn::ExprLet) {
        let bindings = self.take_bindings([&mut *e.pat]);
        visit_mut::visit_expr_let_mut(self, e);
        bindings.append_to_guard(&mut e.pat);
    }

    fn visit_expr_if_mut(&mut self, e: &mut syn::ExprIf) {
        let bindings = self.take_let_bindings(&mut e.cond);
        visit_mut::visit_expr_if_mut(self, e);
        bindings.insert_into(&mut e.then_branch, 0);
    }

    fn visit_expr_while_mut(&mut self, e: &mut syn::ExprWhile) {
        let bindings = self.take_let_bindings(&mut e.cond);
        visit_mut::visit_expr_while_mut(self, e);
        bindings.insert_into(&mut e.body, 0);
    }

    fn visit_expr_for_loop_mut(&mut self, e: &mut syn::ExprForLoop) {
        let bindings = self.take_bindings([&mut *e.pat]);
        visit_mut::visit_expr_for_loop_mut(self, e);
        bindings.insert_into(&mut e.body, 0);
    }

    fn visit_expr_closure_mut(&mut self, e: &mut syn::ExprClosure) {
        let bindings = self.take_bindings(&mut e.inputs);
        visit_mut::visit_expr_closure_mut(self, e);
        bindings.prepend_to_value(&mut e.body);
    }

    /// An insertion changes the addresses of statements, so all are visited first.
    fn visit_block_mut(&mut self, block: &mut Block) {
        let mut insertions = Vec::new();
        for statement in &mut block.stmts {
            let pattern = if let Stmt::Local(local) = statement { Some(&mut local.pat) } else { None };
            insertions.push(self.take_bindings(pattern));
            self.visit_stmt_mut(statement);
        }
        insertions.into_iter().enumerate().rev().for_each(|(index, bindings)| bindings.insert_into(block, index + 1));
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        AttributeRemover.visit_attributes_mut(attributes);
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

impl Rewriter<'_> {
    fn take_bindings<'p>(&mut self, patterns: impl IntoIterator<Item = &'p mut Pat>) -> WitnessBindings {
        WitnessBindings::take(self.runtime, &mut self.rewrites, patterns)
    }

    /// The bindings of the `let` that `condition` ends in, if any.
    fn take_let_bindings(&mut self, condition: &mut Expr) -> WitnessBindings {
        self.take_bindings(find_last_pattern(condition))
    }

    /// Visits the left side of an assignment, and returns the checks for the enclosing expression.
    fn visit_assignee(&mut self, left: &mut Expr) -> TokenStream {
        match left {
            Expr::Paren(e) => self.visit_assignee(&mut e.expr),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. })
            | Expr::Call(syn::ExprCall { args: elems, .. }) => {
                elems.iter_mut().map(|e| self.visit_assignee(e)).collect()
            }
            Expr::Struct(e) => e.fields.iter_mut().map(|field| self.visit_assignee(&mut field.expr)).collect(),
            Expr::Path(_) => TokenStream::new(),
            _ => self.visit_place(left, Vec::new()),
        }
    }

    /// Visits an expression that must remain a place. `fields` are the projections of it to check, outermost first.
    ///
    /// The checks go into the nearest index, or the value at the root. If the root is a path, they are returned.
    fn visit_place(&mut self, expr: &mut Expr, mut fields: Vec<Member>) -> TokenStream {
        let needs_check = self.rewrites.projections.contains(&ptr::from_ref(expr)) || !fields.is_empty();
        let is_rewritten = self.rewrites.contains(expr);
        let is_mutable_reference = self.rewrites.mutable_references.contains(&ptr::from_ref(expr));
        match expr {
            Expr::Paren(e) => return self.visit_place(&mut e.expr, fields),
            Expr::Field(e) => {
                fields.extend(needs_check.then(|| e.member.clone()));
                return self.visit_place(&mut e.base, fields);
            }
            Expr::Path(_) if is_mutable_reference => return self.expand_field_checks(quote!((*#expr)), &fields),
            Expr::Path(_) if !is_rewritten => return self.expand_field_checks(expr.to_token_stream(), &fields),
            Expr::Index(e) => self.visit_index(e, needs_check, &fields),
            Expr::Unary(e) if matches!(e.op, UnOp::Deref(_)) => self.visit_root(&mut e.expr, quote!(*), &fields),
            _ => self.visit_root(expr, quote!(), &fields),
        }
        TokenStream::new()
    }

    /// Visits a value that is the root of a place, after `operator`.
    fn visit_root(&mut self, root: &mut Expr, operator: TokenStream, fields: &[Member]) {
        let span = SpanRange::of(root);
        self.visit_expr_mut(root);
        if !fields.is_empty() {
            let value = create_variable("value", span);
            let checks = wrap_dead_code(self.expand_field_checks(quote!((#operator #value)), fields), span);
            *root = Expr::Verbatim(wrap_spanned(bind_value(&value, &root, quote!({ #checks #value })), span));
        }
    }

    fn visit_index(&mut self, e: &mut ExprIndex, needs_check: bool, fields: &[Member]) {
        let [base_span, index_span] = [&*e.expr, &*e.index].map(SpanRange::of);
        let (base, is_range) =
            (needs_check.then(|| copy_for_type(&e.expr)), matches!(strip_parens(&e.index), Expr::Range(_)));
        let mut checks = self.visit_place(&mut e.expr, Vec::new());
        self.visit_expr_mut(&mut e.index);
        let Some(base) = base else { return };
        let (index, value) = (create_variable("index", index_span), strip_parens(&e.index));
        let subscript = if is_range { quote!(..) } else { quote!(#index) };
        let element = quote_spanned!(e.bracket_token.span.join()=> #base[#subscript]);
        let check = self.runtime.expand_call(
            "require_indexable",
            base_span,
            quote_spanned!(base_span.first=> &#base, &#element),
        );
        checks.extend([quote!(#check;), self.expand_field_checks(element, fields)]);
        let checks = wrap_dead_code(checks, index_span);
        *e.index = Expr::Verbatim(quote_spanned!(index.span()=> { let #index = #value; #checks #index }));
    }

    /// Statements that verify that none of the `fields` of `base` is found through a user's `Deref`.
    fn expand_field_checks(&self, mut base: TokenStream, fields: &[Member]) -> TokenStream {
        let expand_check = |member: &Member| {
            let (span, hash) = (SpanRange::from(member).first, compute_hash(get_member_name(member)));
            let (private, field) = (self.runtime.private(span), quote_spanned!(span=> #base.#member));
            let base = std::mem::replace(&mut base, field.clone());
            quote_spanned!(span=> #private::require_field::<#hash, _, _>(#private::TypeProbe(#base).get_derived(), #field);)
        };
        fields.iter().rev().map(expand_check).collect()
    }
}

/// Makes `checks` a part of `expr`.
fn prepend_checks(checks: TokenStream, expr: &mut Expr, span: SpanRange) {
    if !checks.is_empty() {
        let checks = wrap_dead_code(checks, span);
        *expr = Expr::Verbatim(wrap_spanned(quote_spanned!(span.to_generated().first=> ({ #checks }, #expr).1), span));
    }
}

/// An expression with the type of `place`, which has not been rewritten, for code that never runs.
fn copy_for_type(place: &Expr) -> Expr {
    struct Simplifier;

    impl VisitMut for Simplifier {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::Index(e) if is_computed(&e.index) => *e.index = syn::parse_quote!(0),
                Expr::Call(e) if as_macro_call(e).is_some() => *expr = (*e.func).clone(),
                _ => {}
            }
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    let mut copy = place.clone();
    Simplifier.visit_expr_mut(&mut copy);
    AttributeRemover.visit_expr_mut(&mut copy);
    copy
}
