//! Closures, and helpers' names in place of them.
//!
//! The linker inlines each call, so it must know the callee. A closure can therefore only be bound by a `let`, called,
//! or passed as an argument.

use std::collections::BTreeSet;
use std::mem;

use spmd_ir::template::{CaptureMode, Closure, Expr, ExprId, Pattern, Variable};
use syn::{Expr as Syntax, ExprClosure, ExprPath, Local, Pat, Path, Type};

use super::body::{Call, Lookup};
use super::context::Lowerer;
use super::nodes::NodeBuilder;
use super::rewrites::Rewrite;
use super::scopes::ValueInfo;
use crate::parse::{find_primitive, get_type_name, is_upper_case, strip_parens};
use crate::span::SpanRange;

/// The closure that a method of `std` receives.
#[derive(Clone, Copy)]
pub struct ClosureArgument {
    /// The expression that creates it.
    value: ExprId,
    /// The expression that reads the variable that holds it.
    variable: ExprId,
    /// The statement that defines that variable.
    definition: ExprId,
    /// The number of assignments that had been lowered when it was created.
    assignment_count: usize,
}

impl Lowerer<'_> {
    /// The variable that `expr` names, if it holds a closure.
    fn find_closure_variable(&self, expr: &Syntax) -> Option<Variable> {
        self.find_variable(expr).filter(|variable| self.closure_writes.contains_key(&variable.0))
    }

    /// Whether `expr` is a closure, a variable that holds one, or a reference to either.
    pub fn is_closure(&self, expr: &Syntax) -> bool {
        match strip_parens(expr) {
            Syntax::Closure(_) => true,
            Syntax::Reference(e) => self.is_closure(&e.expr),
            other => self.find_closure_variable(other).is_some(),
        }
    }

    /// Whether the argument `expr` names a function. A longer path in lower case may be a constant, except in `math`.
    fn is_function_name(&self, expr: &Syntax) -> bool {
        match strip_parens(expr) {
            Syntax::Reference(e) => self.is_function_name(&e.expr),
            Syntax::Path(ExprPath { path, qself: None, .. }) => match path.get_ident() {
                Some(name) => self.is_unknown_name(name),
                None => {
                    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
                    names.next().is_some_and(|name| !is_upper_case(name)) && names.any(|name| name == "math")
                }
            },
            _ => false,
        }
    }

    /// An argument of a helper or a closure.
    pub fn lower_argument(&mut self, expr: &Syntax) -> ExprId {
        if self.is_closure(expr) || self.is_function_name(expr) {
            self.lower_callable(expr, true)
        } else {
            self.lower_coerced(expr)
        }
    }

    /// A closure or a function. `may_borrow` tells whether a parameter without a type may be a reference.
    pub fn lower_callable(&mut self, expr: &Syntax, may_borrow: bool) -> ExprId {
        let (expr, span) = (strip_parens(expr), SpanRange::of(expr));
        match expr {
            Syntax::Closure(closure) => self.lower_closure(closure, may_borrow, span),
            Syntax::Reference(e) => {
                let place = self.lower_callable(&e.expr, may_borrow);
                self.push(span, Expr::BorrowClosure(place))
            }
            Syntax::Path(ExprPath { path, qself: None, .. }) => match path
                .get_ident()
                .and_then(|name| self.resolve_variable(name))
            {
                Some(variable) if let Some(writes) = self.closure_writes.get(&variable.0) => {
                    self.assigned.extend(writes);
                    self.reference_count += 1;
                    self.push(span, Expr::Variable(variable))
                }
                Some(variable) if self.scopes[variable].info.is_rejected => self.push_unit(span),
                Some(_) => {
                    self.reject(span, "a kernel cannot call this variable", "bind a closure to it: `let f = |x| ..;`")
                }
                None => {
                    let index = self.resolve_helper(expr, path, Vec::new());
                    self.push(span, Expr::Function(index))
                }
            },
            _ => self.reject(
                span,
                "a kernel cannot compute which function to call",
                "write a closure, or a helper's name",
            ),
        }
    }

    /// Has rustc resolve `path`, which is `expr` or the function that it calls. Returns its index among the callees.
    pub fn resolve_helper(&mut self, expr: &Syntax, path: &Path, arguments: Vec<ExprId>) -> u32 {
        let witness = self.create_witness(SpanRange::from(path));
        match expr {
            Syntax::Call(call) if call.args.iter().any(|argument| self.is_closure(argument)) => {
                self.add_rewrite(expr, Rewrite::BindCalleeInCall(witness));
            }
            Syntax::Call(call) => self.add_rewrite(&call.func, Rewrite::BindCallee(witness)),
            _ => self.add_rewrite(expr, Rewrite::BindCallee(witness)),
        }
        let (_, call) = self.create_call(path.clone(), arguments);
        let index = call.index;
        self.add_slot(Lookup::Call(Call { callee: Some(witness), ..call }));
        index
    }

    fn lower_closure(&mut self, closure: &ExprClosure, may_borrow: bool, span: SpanRange) -> ExprId {
        if let Some(keyword) = &closure.asyncness {
            return self.reject(keyword, "a kernel cannot use `async`", "remove `async`");
        }
        let (first_variable, first_expr) = (self.scopes.variable_count(), self.body.template.exprs.len());
        let (assignment_count, outer_targets) = (self.assigned.len(), mem::take(&mut self.targets));
        let (params, body) = self.with_scope(|this| {
            let params = closure.inputs.iter().map(|param| {
                let may_borrow = match param {
                    Pat::Type(typed) => !is_primitive(&typed.ty),
                    _ => may_borrow,
                };
                this.lower_pattern(param, ValueInfo { may_borrow, ..ValueInfo::default() }, false)
            });
            (params.collect(), this.with_return_target(|this| this.lower_coerced(&closure.body)))
        });
        self.targets = outer_targets;

        let variables = self.body.template.exprs[first_expr..].iter().filter_map(|expr| match *expr {
            Expr::Variable(Variable(index)) if index < first_variable => Some(index),
            _ => None,
        });
        let captures = variables.collect::<BTreeSet<_>>().into_iter().map(Variable).map(|variable| {
            let mode = match (closure.capture.is_some(), self.assigned[assignment_count..].contains(&variable)) {
                (false, false) => CaptureMode::Borrow,
                (false, true) => CaptureMode::BorrowMut,
                (true, false) => CaptureMode::Move,
                (true, true) => CaptureMode::MoveMut,
            };
            (variable, mode)
        });
        let closure = Closure { params, body, captures: captures.collect() };
        // The template would copy the array, where Rust moves the reference to its element.
        if closure
            .captures
            .iter()
            .any(|&(variable, mode)| mode == CaptureMode::Move && self.aliases.contains_key(&variable.0))
        {
            return self.reject(span, "a kernel cannot move a mutable borrow into a closure", "remove `move`");
        }
        self.push(span, Expr::Closure(Box::new(closure)))
    }

    /// `let name = value`, where `value` is a closure.
    pub fn lower_closure_binding(&mut self, local: &Local, value: &Syntax) -> Expr {
        let assignment_count = self.assigned.len();
        let value = self.lower_callable(value, false);
        let pattern = self.lower_pattern(&local.pat, ValueInfo::default(), false);
        let mut writes = self.assigned[assignment_count..].to_vec();
        writes.sort_unstable_by_key(|variable| variable.0);
        writes.dedup();
        match pattern {
            Pattern::Bind(variable, _) => {
                let has_state = !writes.is_empty();
                writes.extend(has_state.then_some(variable));
                self.closure_writes.insert(variable.0, writes);
            }
            Pattern::Wildcard => {}
            _ => self.errors.add(&local.pat, "a kernel cannot match a closure with this pattern", "write a name"),
        }
        Expr::Let(pattern, Some(value))
    }

    /// A call of the closure `callee`.
    pub fn lower_invocation<'s>(&mut self, callee: &Syntax, arguments: impl Iterator<Item = &'s Syntax>) -> Expr {
        let callee = self.lower_callable(callee, false);
        Expr::Invoke(callee, arguments.map(|argument| self.lower_argument(argument)).collect())
    }
}

pub fn is_primitive(ty: &Type) -> bool {
    get_type_name(ty).is_some_and(|name| find_primitive(&name).is_some())
}

impl NodeBuilder<'_, '_> {
    /// Evaluates the argument `expr` of a method of `std`. `may_borrow` tells whether it may receive references.
    pub fn lower_closure_argument(&mut self, expr: &Syntax, may_borrow: bool) -> ClosureArgument {
        let value = self.lowerer.lower_callable(expr, may_borrow);
        let variable = self.define_variable(value, true);
        let (definition, assignment_count) = (self.statements[self.statements.len() - 1], self.lowerer.assigned.len());
        ClosureArgument { value, variable, definition, assignment_count }
    }

    /// The only call of `closure` in the template, once all code that runs between its creation and the call is lowered.
    ///
    /// The body replaces the call if the captures cannot differ from the variables, which keeps its rates exact.
    pub fn push_invocation(&mut self, closure: ClosureArgument, arguments: &[ExprId]) -> ExprId {
        let Lowerer { body, assigned, .. } = &mut *self.lowerer;
        let is_current = |&(variable, mode): &(Variable, CaptureMode)| {
            mode != CaptureMode::MoveMut && !assigned[closure.assignment_count..].contains(&variable)
        };
        match &body.template[closure.value] {
            Expr::Closure(inner) if inner.captures.iter().all(is_current) => {
                let Closure { params, body: result, .. } = (**inner).clone();
                body.template.exprs[closure.definition.0 as usize] = Expr::Tuple(Vec::new());
                self.push_block(|block| {
                    params
                        .into_iter()
                        .zip(arguments)
                        .for_each(|(param, &a)| block.add_statement(Expr::Let(param, Some(a))));
                    result
                })
            }
            _ => self.push(Expr::Invoke(closure.variable, arguments.to_vec())),
        }
    }

    /// A call of `closure` with a reference to `argument`.
    pub fn push_predicate(&mut self, closure: ClosureArgument, argument: ExprId) -> ExprId {
        let reference = self.push(Expr::Borrow(argument));
        self.push_invocation(closure, &[reference])
    }
}
