//! Iterator chains with closures.
//!
//! A chain is a source with random access, which a counted loop traverses, and then stages. Each stage is statements in
//! the body of that loop, which pass an item on to the next stage, drop it, or exit. That is the order in which
//! `Iterator::next` runs the closures.

use spmd_ir::template::{Expr, ExprId, IteratorExpr, Label, Member, Pattern, SlotId};
use spmd_ir::types::{Binary, Compare};
use syn::{Expr as Syntax, ExprMethodCall};

use super::closures::ClosureArgument;
use super::iterators::{has_closure_adapter, is_iterator};
use super::literals::USIZE;
use super::nodes::NodeBuilder;
use super::rewrites::Rewrite;
use crate::hints;
use crate::parse::strip_parens;

/// An iterator whose operands have been evaluated.
pub struct Chain {
    source: IteratorExpr,
    stages: Vec<Stage>,
    /// Whether an item may be a reference, or contain one.
    pub may_borrow: bool,
}

/// An adapter. Each `ExprId` reads a variable with its state.
enum Stage {
    Map(ClosureArgument),
    Filter(ClosureArgument),
    FilterMap(ClosureArgument),
    TakeWhile(ClosureArgument),
    /// The predicate, and whether it has held for every item.
    SkipWhile(ClosureArgument, ExprId),
    /// The slot that tells whether the copies are references.
    Copied(SlotId),
    /// The number of items so far.
    Enumerate(ExprId),
    /// The number of items left to skip.
    Skip(ExprId),
    /// The number of items left to take.
    Take(ExprId),
    /// The step, and the number of items to skip before the next.
    StepBy(ExprId, ExprId),
    /// The other source, and the index of its next item.
    Zip(IteratorExpr, ExprId),
    /// Stages that map the second field of a pair.
    MapSecond(Vec<Stage>),
}

impl Stage {
    /// Whether it passes on one item for each, independently of the others.
    fn is_map(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Copied(_))
    }
}

/// Builds the statements that consume an item.
pub type Sink<'s> = &'s mut dyn FnMut(&mut NodeBuilder, ExprId) -> ExprId;

impl Chain {
    /// `self.enumerate()`.
    pub fn enumerate(mut self, nodes: &mut NodeBuilder) -> Self {
        if self.stages.is_empty() {
            self.source = IteratorExpr::Enumerate(Box::new(self.source));
        } else {
            self.stages.push(Stage::Enumerate(nodes.define_counter()));
        }
        self
    }
}

impl NodeBuilder<'_, '_> {
    /// Evaluates the operands of the iterator `expr`.
    pub fn lower_chain(&mut self, expr: &Syntax) -> Chain {
        if let Syntax::MethodCall(call) = strip_parens(expr)
            && has_closure_adapter(expr)
        {
            let chain = self.lower_chain(&call.receiver);
            return self.lower_stage(chain, strip_parens(expr), call);
        }
        let (mut source, info) = self.lowerer.with_value_info(|this| this.lower_iterator(expr));
        self.evaluate_operands(&mut source);
        Chain { source, stages: Vec::new(), may_borrow: info.may_borrow }
    }

    /// Evaluates and checks the operands of `iterator` now, because later operands of the chain precede its loop.
    fn evaluate_operands(&mut self, iterator: &mut IteratorExpr) {
        use IteratorExpr::*;
        match iterator {
            Range(range) => range.start.iter_mut().chain(&mut range.end).for_each(|id| *id = self.evaluate_once(*id)),
            Elements(base) => *base = self.evaluate_once(*base),
            Subslices(_, base, size) => {
                *base = self.evaluate_once(*base);
                *size = self.evaluate_nonzero(*size, "size must be non-zero");
            }
            Rev(inner) | Enumerate(inner) | Copied(inner, _) => self.evaluate_operands(inner),
            Zip(a, b) => [a, b].into_iter().for_each(|inner| self.evaluate_operands(inner)),
            StepBy(inner, step) => {
                self.evaluate_operands(inner);
                *step = self.evaluate_nonzero(*step, "step must be non-zero");
            }
            Skip(inner, count) | Take(inner, count) => {
                self.evaluate_operands(inner);
                *count = self.evaluate_once(*count);
            }
        }
    }

    fn evaluate_nonzero(&mut self, value: ExprId, message: &str) -> ExprId {
        let value = self.evaluate_once(value);
        let is_nonzero = self.push_zero_test(Compare::Ne, value);
        self.add_statement(Expr::Assert(is_nonzero, message.into()));
        value
    }

    /// Applies the adapter `call` to `chain`.
    fn lower_stage(&mut self, mut chain: Chain, expr: &Syntax, call: &ExprMethodCall) -> Chain {
        let (name, reference_count) = (call.method.to_string(), self.lowerer.reference_count);
        let stage = match (&*name, &call.args.iter().collect::<Vec<_>>()[..]) {
            ("into_iter", []) => return chain,
            ("enumerate", []) => return chain.enumerate(self),
            ("copied" | "cloned", []) => Stage::Copied(self.lowerer.infer_reference(expr, Rewrite::BindItemReference)),
            ("map", [function]) => Stage::Map(self.lower_closure_argument(function, chain.may_borrow)),
            ("filter_map", [function]) => Stage::FilterMap(self.lower_closure_argument(function, chain.may_borrow)),
            ("filter", [predicate]) => Stage::Filter(self.lower_closure_argument(predicate, true)),
            ("take_while", [predicate]) => Stage::TakeWhile(self.lower_closure_argument(predicate, true)),
            ("skip_while", [predicate]) => {
                let is_skipping = self.push_bool(true);
                Stage::SkipWhile(self.lower_closure_argument(predicate, true), self.define_variable(is_skipping, true))
            }
            ("skip" | "take" | "step_by", [count]) => {
                self.require_sequential(&call.receiver);
                let count = self.lowerer.lower_typed(count, Some(USIZE));
                match &*name {
                    "skip" => Stage::Skip(self.define_variable(count, true)),
                    "take" => Stage::Take(self.define_variable(count, true)),
                    _ => Stage::StepBy(self.evaluate_nonzero(count, "step must be non-zero"), self.define_counter()),
                }
            }
            ("zip", [other]) => {
                [&*call.receiver, other].into_iter().for_each(|operand| self.require_sequential(operand));
                let Chain { source, stages, .. } = self.lower_chain(other);
                if !stages.iter().all(Stage::is_map) {
                    let problem = "in a kernel, only `map` and `copied` can follow a closure in the argument of `zip`";
                    self.lowerer.errors.add(&call.method, problem, "swap the two iterators");
                }
                if chain.stages.is_empty() {
                    chain.source = IteratorExpr::Zip(Box::new(chain.source), Box::new(source));
                } else {
                    chain.stages.push(Stage::Zip(source, self.define_counter()));
                }
                Stage::MapSecond(stages)
            }
            ("rev", []) => {
                if !chain.stages.iter().all(|s| s.is_map() || matches!(s, Stage::Filter(_) | Stage::FilterMap(_))) {
                    let problem = "a kernel cannot reverse an iterator that counts its items after a closure";
                    self.lowerer.errors.add(&call.method, problem, "move the closure after `rev`");
                }
                return Chain { source: IteratorExpr::Rev(Box::new(chain.source)), ..chain };
            }
            _ => {
                let problem = format!("an iterator in a kernel cannot use `{name}`");
                self.lowerer.errors.add(&call.method, problem, hints::get_adapter_help(&name));
                return chain;
            }
        };
        chain.may_borrow |= self.lowerer.reference_count > reference_count;
        chain.stages.push(stage);
        chain
    }

    /// Disables the specializations of `std` for `iterator`, which leave unspecified for which items its closures run.
    fn require_sequential(&mut self, iterator: &Syntax) {
        if is_iterator(iterator) && has_closure_adapter(iterator) {
            self.lowerer.add_rewrite(iterator, Rewrite::Guard("iterate_sequentially"));
        }
    }

    /// The loop that passes each item of `chain` to `sink`, and that `label` exits.
    pub fn build_loop(&mut self, chain: Chain, label: Label, sink: Sink) -> Expr {
        let (variable, item) = self.declare_variable();
        let body = self.push_block(|body| {
            // `take` ends before it pulls another item through the earlier stages.
            for stage in &chain.stages {
                if let Stage::Take(remaining) = *stage {
                    let has_next = body.push_zero_test(Compare::Ne, remaining);
                    body.add_exit_unless(has_next, label);
                }
            }
            body.push_stages(&chain.stages, item, label, sink)
        });
        Expr::For(label, Pattern::Bind(variable, false), Box::new(chain.source), body)
    }

    fn add_exit_unless(&mut self, condition: ExprId, label: Label) {
        let (is_done, exit) = (self.push_not(condition), self.push(Expr::Break(label, None)));
        self.add_statement(Expr::If(vec![(is_done, exit)], None));
    }

    /// The two fields of `pair`.
    pub fn split_pair(&mut self, pair: ExprId) -> [ExprId; 2] {
        [0, 1].map(|index| self.push(Expr::Field(pair, Member::Index(index))))
    }

    /// Passes `item` through `stages` to `sink`.
    fn push_stages(&mut self, stages: &[Stage], item: ExprId, label: Label, sink: Sink) -> ExprId {
        let Some((stage, rest)) = stages.split_first() else { return sink(self, item) };
        let mut push_rest =
            |nodes: &mut Self, item| nodes.push_block(|block| block.push_stages(rest, item, label, sink));
        let next = match *stage {
            Stage::Map(function) => self.push_invocation(function, &[item]),
            Stage::Copied(slot) => self.push(Expr::Deref(item, slot)),
            Stage::Filter(predicate) => {
                let (is_kept, rest) = (self.push_predicate(predicate, item), push_rest(self, item));
                return self.push_if(is_kept, rest, None);
            }
            Stage::FilterMap(function) => {
                let option = self.push_invocation(function, &[item]);
                let (is_some, payload) = self.push_some_test(option);
                let rest = push_rest(self, payload);
                return self.push_if(is_some, rest, None);
            }
            Stage::TakeWhile(predicate) => {
                let is_kept = self.push_predicate(predicate, item);
                self.add_exit_unless(is_kept, label);
                item
            }
            Stage::SkipWhile(predicate, is_skipping) => {
                let is_skipped = self.push_predicate(predicate, item);
                let still_skips = self.push(Expr::And(is_skipping, is_skipped));
                self.add_statement(Expr::Assign(is_skipping, None, still_skips));
                let (is_kept, rest) = (self.push_not(is_skipping), push_rest(self, item));
                return self.push_if(is_kept, rest, None);
            }
            Stage::Enumerate(counter) => {
                let index = self.post_increment(counter);
                self.push(Expr::Tuple(vec![index, item]))
            }
            Stage::Take(remaining) => {
                let decrement = self.push_step(remaining, Binary::Sub);
                self.statements.push(decrement);
                item
            }
            Stage::Skip(remaining) | Stage::StepBy(_, remaining) => {
                let is_kept = self.push_zero_test(Compare::Eq, remaining);
                let (mut kept, decrement) = (push_rest(self, item), self.push_step(remaining, Binary::Sub));
                if let Stage::StepBy(step, _) = *stage {
                    let restart = self.push(Expr::Assign(remaining, None, step));
                    kept = self.push(Expr::Block(vec![restart, decrement], Some(kept)));
                }
                return self.push_if(is_kept, kept, Some(decrement));
            }
            Stage::Zip(ref other, counter) => {
                let (index, count) = (self.post_increment(counter), self.push(Expr::Count(Box::new(other.clone()))));
                let has_next = self.push_compare(Compare::Lt, index, count);
                self.add_exit_unless(has_next, label);
                let second = self.push(Expr::Nth(Box::new(other.clone()), index));
                self.push(Expr::Tuple(vec![item, second]))
            }
            Stage::MapSecond(ref stages) => {
                let [first, second] = self.split_pair(item);
                let second = self.push_block(|block| block.push_stages(stages, second, label, &mut |_, item| item));
                self.push(Expr::Tuple(vec![first, second]))
            }
        };
        let next = if next == item { item } else { self.define_variable(next, false) };
        push_rest(self, next)
    }
}
