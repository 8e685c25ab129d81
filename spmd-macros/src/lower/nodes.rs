//! Shorthands for the statements that a method of `std` is expanded to.

use spmd_ir::template::{Comparison, Expr, ExprId, Literal, Pattern, TypeSource, Variable};
use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::context::Lowerer;
use super::literals::USIZE;
use super::scopes::ValueInfo;
use crate::span::SpanRange;

/// Appends expressions at one source location.
pub struct NodeBuilder<'l, 'a> {
    pub lowerer: &'l mut Lowerer<'a>,
    pub span: SpanRange,
    /// The statements that precede the result.
    pub statements: Vec<ExprId>,
}

impl<'l, 'a> NodeBuilder<'l, 'a> {
    pub fn new(lowerer: &'l mut Lowerer<'a>, span: SpanRange) -> Self {
        Self { lowerer, span, statements: Vec::new() }
    }

    /// The block of the statements, with the value `result`.
    pub fn finish(self, result: ExprId) -> ExprId {
        self.lowerer.push(self.span, Expr::Block(self.statements, Some(result)))
    }

    /// The block of the statements that `build` adds, with its result.
    pub fn push_block(&mut self, build: impl FnOnce(&mut NodeBuilder<'_, 'a>) -> ExprId) -> ExprId {
        let mut inner = NodeBuilder::new(self.lowerer, self.span);
        let result = build(&mut inner);
        inner.finish(result)
    }

    pub fn push(&mut self, expr: Expr) -> ExprId {
        self.lowerer.push(self.span, expr)
    }

    pub fn add_statement(&mut self, statement: Expr) {
        let id = self.push(statement);
        self.statements.push(id);
    }

    /// A new variable, and the expression that reads it.
    pub fn declare_variable(&mut self) -> (Variable, ExprId) {
        let variable = self.lowerer.scopes.declare(None, ValueInfo::default());
        (variable, self.push(Expr::Variable(variable)))
    }

    /// Adds `let variable = value`, and returns the expression that reads the variable.
    pub fn define_variable(&mut self, value: ExprId, is_mutable: bool) -> ExprId {
        let (variable, read) = self.declare_variable();
        self.add_statement(Expr::Let(Pattern::Bind(variable, is_mutable), Some(value)));
        read
    }

    /// Evaluates `value` now, and returns an expression that can be repeated. A literal may take its type from its use.
    pub fn evaluate_once(&mut self, value: ExprId) -> ExprId {
        if let Expr::Literal(..) = self.lowerer.body.template[value] {
            value
        } else {
            self.define_variable(value, false)
        }
    }

    /// Adds a mutable `usize` variable that starts at 0.
    pub fn define_counter(&mut self) -> ExprId {
        let zero = self.push_usize(0);
        self.define_variable(zero, true)
    }

    /// `counter op= 1`.
    pub fn push_step(&mut self, counter: ExprId, op: Binary) -> ExprId {
        let one = self.push_usize(1);
        self.push(Expr::Assign(counter, Some(op), one))
    }

    /// Returns the value of `counter`, and then increments it.
    pub fn post_increment(&mut self, counter: ExprId) -> ExprId {
        let (value, increment) = (self.define_variable(counter, false), self.push_step(counter, Binary::Add));
        self.statements.push(increment);
        value
    }

    pub fn push_usize(&mut self, value: u64) -> ExprId {
        self.push(Expr::Literal(Literal::Integer(value), USIZE))
    }

    pub fn push_bool(&mut self, value: bool) -> ExprId {
        self.push(Expr::Literal(Literal::Integer(value.into()), TypeSource::Explicit(Scalar::Bool)))
    }

    pub fn push_unit(&mut self) -> ExprId {
        self.lowerer.push_unit(self.span)
    }

    pub fn push_not(&mut self, condition: ExprId) -> ExprId {
        self.push(Expr::Unary(Unary::Not, condition))
    }

    pub fn push_compare(&mut self, predicate: Compare, a: ExprId, b: ExprId) -> ExprId {
        self.push(Expr::Compare(Comparison { predicate, is_swapped: false }, a, b))
    }

    /// A comparison of the integer `value` with 0.
    pub fn push_zero_test(&mut self, predicate: Compare, value: ExprId) -> ExprId {
        let zero = self.push(Expr::Literal(Literal::Integer(0), TypeSource::Operand));
        self.push_compare(predicate, value, zero)
    }

    pub fn push_if(&mut self, condition: ExprId, then_arm: ExprId, else_arm: Option<ExprId>) -> ExprId {
        self.push(Expr::If(vec![(condition, then_arm)], else_arm))
    }

    /// `Some(payload)`, or `None` without one.
    pub fn push_option(&mut self, payload: Option<ExprId>) -> ExprId {
        let is_some = self.push_bool(payload.is_some());
        self.push(Expr::Option(is_some, payload))
    }

    /// `if condition { Some(payload) } else { None }`.
    pub fn push_then(&mut self, condition: ExprId, payload: ExprId) -> ExprId {
        let (some, none) = (self.push_option(Some(payload)), self.push_option(None));
        self.push_if(condition, some, Some(none))
    }

    /// The condition `let Some(payload) = option`, and the expression that reads `payload`.
    pub fn push_some_test(&mut self, option: ExprId) -> (ExprId, ExprId) {
        let (variable, payload) = self.declare_variable();
        (self.push(Expr::Matches(option, Pattern::Option(Some(Box::new(Pattern::Bind(variable, false)))))), payload)
    }
}
