//! The methods that end an iterator chain, each expanded to its loop.
//!
//! The receiver is an iterator of `std` or `ndarray`, so a user's method that takes `self` is ambiguous with these.

use spmd_ir::template::{Conversion, Expr, ExprId, Literal, TypeSource};
use spmd_ir::types::{Binary, Compare, Scalar};
use syn::{Expr as Syntax, ExprMethodCall};

use super::body::Lookup;
use super::chains::Chain;
use super::context::Lowerer;
use super::nodes::NodeBuilder;
use super::rewrites::Rewrite;
use crate::hints;
use crate::span::SpanRange;

/// Whether the method `name` of an iterator consumes it.
pub fn is_consumer(name: &str) -> bool {
    is_search(name) || ["for_each", "sum", "product", "fold", "reduce", "count", "min", "max"].contains(&name)
}

/// Whether the method `name` may stop early. It then takes `&mut self`.
pub fn is_search(name: &str) -> bool {
    ["any", "all", "position", "find", "find_map"].contains(&name)
}

impl Lowerer<'_> {
    /// A method `call` on an iterator, outside the head of a `for` loop.
    pub fn lower_consumer(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> ExprId {
        let (name, reference_count) = (call.method.to_string(), self.reference_count);
        if !is_consumer(&name) {
            let (problem, help) = hints::describe_iterator_method(&name);
            return self.reject(&call.method, problem, help);
        }
        let mut nodes = NodeBuilder::new(self, span);
        let chain = nodes.lower_chain(&call.receiver);
        let result = match (&*name, &call.args.iter().collect::<Vec<_>>()[..]) {
            ("for_each", [function]) => {
                let function = nodes.lower_closure_argument(function, chain.may_borrow);
                let label = nodes.lowerer.create_label();
                let node = nodes.build_loop(chain, label, &mut |body, item| body.push_invocation(function, &[item]));
                nodes.push(node)
            }
            ("count", []) => {
                let (zero, one) = (nodes.push_usize(0), nodes.push_usize(1));
                nodes.push_fold(chain, zero, |body, count, _| body.push(Expr::Binary(Binary::Add, count, one)))
            }
            ("sum" | "product", []) => {
                let (op, identity) = if name == "sum" { (Binary::Add, -0.0) } else { (Binary::Mul, 1.0) };
                nodes.lowerer.add_rewrite(expr, Rewrite::Accumulate);
                let ty = TypeSource::Slot(nodes.lowerer.infer_type(expr, Lookup::Type));
                let identity = Literal::Float(identity, identity.into());
                let identity = nodes.push(Expr::Literal(identity, TypeSource::Explicit(Scalar::F64)));
                let identity = nodes.push(Expr::Convert(Conversion::Cast, ty, identity));
                nodes.push_fold(chain, identity, |body, total, item| body.push(Expr::Binary(op, total, item)))
            }
            ("fold", [initial, function]) => {
                let initial = nodes.lowerer.lower_expr(initial);
                let initial = nodes.evaluate_once(initial);
                let function = nodes.lower_closure_argument(function, nodes.lowerer.reference_count > reference_count);
                nodes.push_fold(chain, initial, |body, state, item| body.push_invocation(function, &[state, item]))
            }
            ("reduce", [function]) => {
                let function = nodes.lower_closure_argument(function, chain.may_borrow);
                nodes.push_reduce(chain, |body, state, item| body.push_invocation(function, &[state, item]))
            }
            // Of equal items, `min` returns the first and `max` the last.
            ("min" | "max", []) => {
                let witness = nodes.lowerer.create_order_witness(span);
                nodes.lowerer.add_rewrite(expr, Rewrite::CheckOrder(witness));
                nodes.push_reduce(chain, |body, best, item| {
                    let is_less = body.push_compare(Compare::Lt, item, best);
                    let [if_less, otherwise] = if name == "min" { [item, best] } else { [best, item] };
                    body.push_if(is_less, if_less, Some(otherwise))
                })
            }
            (_, [function]) if is_search(&name) => {
                nodes.lowerer.add_rewrite(&call.receiver, Rewrite::CheckReceiver(call.method.clone(), 0));
                nodes.lower_search(chain, &name, function)
            }
            // rustc reports the number of arguments.
            _ => nodes.push_unit(),
        };
        if ["sum", "product", "count", "any", "all", "position"].contains(&&*name) {
            nodes.lowerer.reference_count = reference_count;
        }
        nodes.finish(result)
    }
}

impl NodeBuilder<'_, '_> {
    /// The state after the loop that assigns it `combine(state, item)` for each item.
    fn push_fold(
        &mut self,
        chain: Chain,
        initial: ExprId,
        combine: impl Fn(&mut NodeBuilder, ExprId, ExprId) -> ExprId,
    ) -> ExprId {
        let (state, label) = (self.define_variable(initial, true), self.lowerer.create_label());
        let node = self.build_loop(chain, label, &mut |body, item| {
            let next = combine(body, state, item);
            body.push(Expr::Assign(state, None, next))
        });
        self.add_statement(node);
        state
    }

    /// The same as an `Option`, with the first item as the initial state.
    fn push_reduce(&mut self, chain: Chain, combine: impl Fn(&mut NodeBuilder, ExprId, ExprId) -> ExprId) -> ExprId {
        let none = self.push_option(None);
        self.push_fold(chain, none, |body, state, item| {
            let (is_some, previous) = body.push_some_test(state);
            let combined = combine(body, previous, item);
            let next = body.push_if(is_some, combined, Some(item));
            body.push_option(Some(next))
        })
    }

    /// The search method `name`, with its closure `function`.
    fn lower_search(&mut self, mut chain: Chain, name: &str, function: &Syntax) -> ExprId {
        let function = self.lower_closure_argument(function, chain.may_borrow || name == "find");
        if name == "position" {
            chain = chain.enumerate(self);
        }
        let if_exhausted =
            if let "any" | "all" = name { self.push_bool(name == "all") } else { self.push_option(None) };
        let (result, label) = (self.define_variable(if_exhausted, true), self.lowerer.create_label());
        let node = self.build_loop(chain, label, &mut |body, item| {
            let (is_found, value) = match name {
                "any" => (body.push_invocation(function, &[item]), body.push_bool(true)),
                "all" => {
                    let holds = body.push_invocation(function, &[item]);
                    (body.push_not(holds), body.push_bool(false))
                }
                "position" => {
                    let [index, item] = body.split_pair(item);
                    (body.push_invocation(function, &[item]), body.push_option(Some(index)))
                }
                "find" => (body.push_predicate(function, item), body.push_option(Some(item))),
                _ => {
                    let option = body.push_invocation(function, &[item]);
                    let (is_some, payload) = body.push_some_test(option);
                    (is_some, body.push_option(Some(payload)))
                }
            };
            let (assignment, exit) =
                (body.push(Expr::Assign(result, None, value)), body.push(Expr::Break(label, None)));
            let found = body.push(Expr::Block(vec![assignment], Some(exit)));
            body.push_if(is_found, found, None)
        });
        self.add_statement(node);
        result
    }
}
