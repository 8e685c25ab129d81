//! Blocks, branches, loops and jumps.

use std::mem;

use quote::ToTokens;
use spmd_ir::template::{Expr, ExprId, Label, Pattern};
use spmd_ir::types::Unary;
use syn::ext::IdentExt;
use syn::{Attribute, Block, Expr as Syntax, ExprReturn, Item, Lifetime, Local, Pat, Stmt};

use super::body::Lookup;
use super::context::{JumpTarget, Lowerer};
use super::iterators::has_closure_adapter;
use super::nodes::NodeBuilder;
use super::scopes::{ItemScope, ValueInfo, is_same_hygiene};
use crate::parse::{AttributeKind, find_attributes, strip_parens};
use crate::span::SpanRange;

impl Lowerer<'_> {
    /// Runs `lower` inside a jump target. Returns its result, and the labels for `break` and for `continue`.
    fn with_target<T>(
        &mut self,
        name: Option<&syn::Label>,
        is_loop: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (T, Label, Option<Label>) {
        let (name, break_label) = (name.map(|label| label.name.clone()), self.create_label());
        self.targets.push(JumpTarget { name, is_loop, break_label, continue_label: None });
        (lower(self), break_label, self.targets.pop().and_then(|target| target.continue_label))
    }

    fn push_labeled(&mut self, label: Option<Label>, body: ExprId) -> ExprId {
        label.map_or(body, |label| self.push(self.body.get_span(body), Expr::Labeled(label, body)))
    }

    /// The body of a loop, and the label that exits the loop.
    fn lower_loop_body(&mut self, name: Option<&syn::Label>, body: &Block) -> (Label, ExprId) {
        let (body, break_label, continue_label) = self.with_target(name, true, |this| this.lower_block(body));
        (break_label, self.push_labeled(continue_label, body))
    }

    pub fn lower_function_body(&mut self, block: &Block) {
        self.with_return_target(|this| this.lower_block(block));
        self.check_tail_coercion(block, false);
    }

    /// The body of a function or a closure, which `lower` lowers.
    pub fn with_return_target(&mut self, lower: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        let (body, _, return_label) = self.with_target(None, false, lower);
        self.push_labeled(return_label, body)
    }

    /// The label that `return` exits.
    pub fn get_return_label(&mut self) -> Label {
        let new_label = self.create_label();
        *self.targets[0].continue_label.get_or_insert(new_label)
    }

    fn lower_block(&mut self, block: &Block) -> ExprId {
        let items: Vec<&Item> =
            block.stmts.iter().filter_map(|s| if let Stmt::Item(item) = s { Some(item) } else { None }).collect();
        if items.is_empty() {
            return self.with_scope(|this| this.lower_statements(block));
        }
        let mut scope =
            ItemScope { first_variable: self.scopes.variable_count(), names: Vec::new(), has_imports: false };
        for item in &items {
            match item {
                Item::Const(syn::ItemConst { ident, .. })
                | Item::Static(syn::ItemStatic { ident, .. })
                | Item::Struct(syn::ItemStruct { ident, fields: syn::Fields::Unit, .. }) => {
                    scope.names.push(ident.unraw())
                }
                Item::Use(_) => scope.has_imports = true,
                Item::Impl(_) | Item::Macro(_) | Item::ForeignMod(_) | Item::Verbatim(_) => {
                    self.errors.add(
                        SpanRange::from(item).first,
                        "a kernel cannot declare this",
                        "move it out of the function",
                    );
                }
                _ => {}
            }
        }
        self.scopes.item_scopes.push(scope);
        let outer = mem::take(&mut self.body.lookups);
        let id = self.with_scope(|this| this.lower_statements(block));
        let inner = mem::replace(&mut self.body.lookups, outer);
        self.scopes.item_scopes.pop();
        self.body.lookups.push(Lookup::Scope(items.iter().flat_map(ToTokens::to_token_stream).collect(), inner));
        id
    }

    fn lower_statements(&mut self, block: &Block) -> ExprId {
        let (mut statements, mut tail) = (Vec::new(), None);
        for (count, statement) in (1..).zip(&block.stmts) {
            let is_last = count == block.stmts.len();
            match statement {
                // A `return` at the end of the function needs no jump.
                Stmt::Expr(Syntax::Return(ExprReturn { expr: Some(value), .. }), _)
                    if is_last && std::ptr::eq(block, &*self.function.block) =>
                {
                    tail = Some(self.lower_coerced(value));
                }
                // The empty statement, `;`.
                Stmt::Expr(Syntax::Verbatim(tokens), _) if tokens.is_empty() => {}
                Stmt::Expr(expr, None) if is_last => tail = Some(self.lower_expr(expr)),
                Stmt::Expr(expr, _) => statements.push(self.with_owned_result(|this| this.lower_expr(expr))),
                Stmt::Local(local) => statements.push(self.with_owned_result(|this| this.lower_local(local))),
                // Parsing has turned each macro statement into an expression.
                Stmt::Item(_) | Stmt::Macro(_) => {}
            }
        }
        match tail {
            Some(tail) if statements.is_empty() => tail,
            _ => self.push(block.brace_token.span.join().into(), Expr::Block(statements, tail)),
        }
    }

    /// Appends `subject`, under the rate constraint that `attributes` may have.
    fn push_constrained(&mut self, attributes: &[Attribute], span: SpanRange, subject: Expr) -> ExprId {
        let subject = self.push(span, subject);
        match find_attributes(attributes).next() {
            Some((AttributeKind::RateConstraint(rate), attribute)) => {
                self.push(attribute.into(), Expr::RateConstraint(rate, subject))
            }
            _ => subject,
        }
    }

    fn lower_local(&mut self, local: &Local) -> ExprId {
        let Some(init) = &local.init else {
            let pattern = self.lower_pattern(&local.pat, ValueInfo { may_borrow: true, ..ValueInfo::default() }, false);
            return self.push_constrained(&local.attrs, local.let_token.span.into(), Expr::Let(pattern, None));
        };
        if self.is_closure(&init.expr) {
            let node = self.lower_closure_binding(local, &init.expr);
            return self.push_constrained(&local.attrs, SpanRange::of(&init.expr), node);
        }
        let (span, is_builtin) = (SpanRange::of(&init.expr), self.is_builtin(&init.expr));
        let (value, info) = self.with_value_info(|this| this.lower_expr(&init.expr));
        if let Pat::Type(_) = local.pat {
            self.check_coercion(&init.expr, true);
        }
        let else_branch = init.diverge.as_ref().map(|(_, branch)| self.lower_expr(branch));
        let pattern = self.lower_pattern(&local.pat, ValueInfo { is_builtin, ..info }, else_branch.is_some());
        let node = match else_branch {
            Some(else_branch) => {
                let matches = self.push(span, Expr::Matches(value, pattern));
                Expr::If(vec![(self.push(span, Expr::Unary(Unary::Not, matches)), else_branch)], None)
            }
            None => Expr::Let(pattern, Some(value)),
        };
        self.push_constrained(&local.attrs, span, node)
    }

    pub fn lower_labeled_block(&mut self, e: &syn::ExprBlock) -> ExprId {
        let Some(name) = &e.label else { return self.lower_block(&e.block) };
        let (body, label, _) = self.with_target(Some(name), false, |this| this.lower_block(&e.block));
        self.push(name.into(), Expr::Labeled(label, body))
    }

    /// The condition of an `if` or a `while`.
    fn lower_condition(&mut self, condition: &Syntax) -> ExprId {
        let conjuncts = self.lower_conjuncts(condition);
        self.push_conjunction(conjuncts[0], &conjuncts[1..])
    }

    pub fn lower_if(&mut self, first: &syn::ExprIf, span: SpanRange) -> ExprId {
        let (mut arms, mut branch) = (Vec::new(), first);
        let else_branch = loop {
            arms.push(
                self.with_scope(|this| (this.lower_condition(&branch.cond), this.lower_block(&branch.then_branch))),
            );
            match branch.else_branch.as_ref().map(|(_, next)| &**next) {
                Some(Syntax::If(next)) => branch = next,
                last => break last.map(|last| self.lower_non_literal(last)),
            }
        };
        self.push_constrained(&first.attrs, span, Expr::If(arms, else_branch))
    }

    /// `match`. It is exhaustive, so its last arm needs no test.
    pub fn lower_match(&mut self, e: &syn::ExprMatch, span: SpanRange) -> ExprId {
        let (value, info) = self.with_owned_result(|this| this.with_value_info(|this| this.lower_expr(&e.expr)));
        let lower_arm =
            |arm: &syn::Arm| self.with_scope(|this| (this.lower_case(&arm.pat, info), this.lower_expr(&arm.body)));
        let mut cases: Vec<_> = e.arms.iter().map(lower_arm).collect();
        let assigned: Vec<_> = cases.iter().flat_map(|(case, _)| case.assigned.iter().copied()).collect();
        let (mut statements, mut arms) = (Vec::new(), Vec::new());
        let scrutinee = self.evaluate_scrutinee(&e.expr, value, &assigned, &mut statements);
        if cases.iter().any(|(case, _)| case.pattern.borrows_place())
            && let [definition] = statements[..]
            && let Expr::Let(temporary, _) = &mut self.body.template.exprs[definition.0 as usize]
        {
            *temporary = Pattern::Place(Box::new(temporary.clone()));
        }
        let default_arm = cases.pop().map(|(case, body)| {
            let binding = self.push(self.body.get_span(scrutinee), Expr::Let(case.pattern, Some(scrutinee)));
            self.push(span, Expr::Block(vec![binding], Some(body)))
        });
        for (case, body) in cases {
            arms.extend(self.lower_case_tests(scrutinee, case).into_iter().map(|test| (test, body)));
        }
        let branches = self.push_constrained(&e.attrs, span, Expr::If(arms, default_arm));
        self.push(span, Expr::Block(statements, Some(branches)))
    }

    pub fn lower_loop(&mut self, e: &syn::ExprLoop, span: SpanRange) -> ExprId {
        let (label, body) = self.lower_loop_body(e.label.as_ref(), &e.body);
        self.push_constrained(&e.attrs, span, Expr::Loop(label, body))
    }

    /// `while`. The label of `continue` encloses the condition only if that has one, so the loop starts with its exit.
    pub fn lower_while(&mut self, e: &syn::ExprWhile, span: SpanRange) -> ExprId {
        let ((condition, condition_label, body), break_label, body_label) = self.with_scope(|this| {
            this.with_target(e.label.as_ref(), true, |this| {
                let condition = this.lower_condition(&e.cond);
                let label = this.targets.last_mut().and_then(|target| target.continue_label.take());
                (condition, label, this.lower_block(&e.body))
            })
        });
        let condition_span = SpanRange::of(&e.cond);
        let is_done = self.push(condition_span, Expr::Unary(Unary::Not, condition));
        let exit = self.push(condition_span, Expr::Break(break_label, None));
        let test = self.push(condition_span, Expr::If(vec![(is_done, exit)], None));
        let body = self.push_labeled(body_label, body);
        let iteration = self.push(span, Expr::Block(vec![test], Some(body)));
        let iteration = self.push_labeled(condition_label, iteration);
        self.push_constrained(&e.attrs, span, Expr::Loop(break_label, iteration))
    }

    pub fn lower_for(&mut self, e: &syn::ExprForLoop, span: SpanRange) -> ExprId {
        if has_closure_adapter(&e.expr) {
            return self.with_owned_result(|this| this.with_scope(|this| this.lower_chain_loop(e, span)));
        }
        let (iterator, info) = self.with_owned_result(|this| this.with_value_info(|this| this.lower_iterator(&e.expr)));
        let info = ValueInfo { is_builtin: matches!(strip_parens(&e.expr), Syntax::Range(_)), ..info };
        let node = self.with_scope(|this| {
            let pattern = this.lower_pattern(&e.pat, info, false);
            this.bind_aliases(&iterator, &pattern);
            let (label, body) = this.lower_loop_body(e.label.as_ref(), &e.body);
            Expr::For(label, pattern, Box::new(iterator), body)
        });
        self.push_constrained(&e.attrs, span, node)
    }

    /// A `for` loop over an iterator with closures.
    fn lower_chain_loop(&mut self, e: &syn::ExprForLoop, span: SpanRange) -> ExprId {
        let mut nodes = NodeBuilder::new(self, span);
        let chain = nodes.lower_chain(&e.expr);
        let info = ValueInfo { may_borrow: chain.may_borrow, ..ValueInfo::default() };
        let pattern = nodes.lowerer.lower_pattern(&e.pat, info, false);
        let (label, body) = nodes.lowerer.lower_loop_body(e.label.as_ref(), &e.body);
        let node = nodes.build_loop(chain, label, &mut |block, item| {
            block.add_statement(Expr::Let(pattern.clone(), Some(item)));
            body
        });
        let result = nodes.lowerer.push_constrained(&e.attrs, span, node);
        nodes.finish(result)
    }

    /// A jump out of the target at `index`, or only out of its body if `exits_body`, as for `continue` and `return`.
    pub fn lower_jump(
        &mut self,
        index: Option<usize>,
        exits_body: bool,
        value: Option<&Syntax>,
        span: SpanRange,
    ) -> ExprId {
        let (value, new_label) = (value.map(|value| self.lower_coerced(value)), self.create_label());
        // rustc reports a jump that has no target.
        let Some(target) = index.map(|index| &mut self.targets[index]) else { return self.push_unit(span) };
        let label = if exits_body { *target.continue_label.get_or_insert(new_label) } else { target.break_label };
        self.push(span, Expr::Break(label, value))
    }

    /// The index of the target with the label `name`, or of the innermost loop.
    pub fn find_target(&self, name: Option<&Lifetime>) -> Option<usize> {
        let Some(name) = name else { return self.targets.iter().rposition(|target| target.is_loop) };
        let find_innermost = |is_hygienic: bool| {
            let is_match = |other: &Lifetime| {
                other == name && (!is_hygienic || is_same_hygiene(other.ident.span(), name.ident.span()))
            };
            self.targets.iter().rposition(|target| target.name.as_ref().is_some_and(is_match))
        };
        find_innermost(true).or_else(|| find_innermost(false))
    }
}
