//! `Option`: its variants, `?`, its methods, and the methods of `bool` and the integers that return one.

use spmd_ir::graph::builder::Method;
use spmd_ir::template::{Conversion, Expr, ExprId, Literal, Pattern, TypeSource};
use spmd_ir::types::Compare;
use syn::{Expr as Syntax, ExprLit, ExprMethodCall, Lit, Path, PathArguments};

use super::body::Lookup;
use super::context::Lowerer;
use super::nodes::NodeBuilder;
use super::rewrites::{MethodImpl, Rewrite};
use crate::parse::strip_parens;
use crate::span::SpanRange;

/// The methods of `Option` that take `self`, with their number of arguments.
#[rustfmt::skip]
const OPTION_METHODS: [(&str, usize); 19] = [
    ("unwrap", 0), ("expect", 1), ("unwrap_or", 1), ("unwrap_or_else", 1), ("unwrap_or_default", 0),
    ("is_some_and", 1), ("is_none_or", 1), ("map_or", 2), ("map_or_else", 2), ("and_then", 1), ("filter", 1),
    ("and", 1), ("or", 1), ("or_else", 1), ("xor", 1), ("zip", 1), ("flatten", 0), ("copied", 0), ("cloned", 0),
];

impl Lowerer<'_> {
    /// Whether `path` is written as the `variant` of `Option`. If so, rustc verifies that it is.
    pub fn resolve_option_variant(&mut self, path: &Path, variant: &str) -> bool {
        let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
        let is_variant =
            names.next().is_some_and(|name| name == variant) && names.next().is_none_or(|ty| ty == "Option");
        if is_variant {
            let mut path = path.clone();
            path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
            self.body.lookups.push(Lookup::OptionVariant(path, variant == "Some"));
        }
        is_variant
    }

    /// `Some(payload)`, or `None` without one.
    pub fn lower_option(&mut self, payload: Option<&Syntax>, span: SpanRange) -> ExprId {
        let payload = payload.map(|payload| self.lower_coerced(payload));
        NodeBuilder::new(self, span).push_option(payload)
    }

    /// `option?`.
    pub fn lower_try(&mut self, option: &Syntax, span: SpanRange) -> ExprId {
        let (option, label) = (self.lower_guarded(option, "require_option"), self.get_return_label());
        let mut nodes = NodeBuilder::new(self, span);
        let ((is_some, payload), none) = (nodes.push_some_test(option), nodes.push_option(None));
        let (is_none, exit) = (nodes.push_not(is_some), nodes.push(Expr::Break(label, Some(none))));
        nodes.add_statement(Expr::If(vec![(is_none, exit)], None));
        nodes.finish(payload)
    }

    /// An expression whose type the runtime's function `guard` verifies.
    pub fn lower_guarded(&mut self, expr: &Syntax, guard: &'static str) -> ExprId {
        let id = self.lower_expr(expr);
        self.add_rewrite(expr, Rewrite::Guard(guard));
        id
    }

    /// A method `call` that has or returns an `Option`, or an array's `map`, if its name is that of one.
    pub fn lower_option_method(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> Option<ExprId> {
        let (name, arguments) = (call.method.to_string(), call.args.iter().collect::<Vec<_>>());
        let mut nodes = NodeBuilder::new(self, span);
        let result = match (&*name, &arguments[..]) {
            ("map", [function]) => {
                let base = nodes.lowerer.lower_guarded(&call.receiver, "require_mappable");
                nodes.lowerer.add_rewrite(&call.receiver, Rewrite::CheckReferent(call.method.clone()));
                let function = nodes.lowerer.lower_callable(function, true);
                nodes.push(Expr::Map(base, function))
            }
            ("is_some" | "is_none", []) => {
                let option =
                    nodes.lowerer.with_owned_result(|this| this.lower_guarded(&call.receiver, "require_option"));
                nodes.lowerer.add_rewrite(&call.receiver, Rewrite::CheckReceiver(call.method.clone(), 0));
                let payload = (name == "is_some").then(|| Box::new(Pattern::Wildcard));
                nodes.push(Expr::Matches(option, Pattern::Option(payload)))
            }
            ("then" | "then_some", [argument]) => {
                let condition = nodes.lowerer.lower_guarded(&call.receiver, "require_bool");
                if name == "then_some" {
                    let payload = nodes.lowerer.lower_coerced(argument);
                    nodes.push(Expr::Option(condition, Some(payload)))
                } else {
                    let condition = nodes.evaluate_once(condition);
                    let payload = nodes.lower_thunk(argument);
                    nodes.push_then(condition, payload)
                }
            }
            _ if OPTION_METHODS.contains(&(&name, arguments.len())) => nodes.lower_combinator(expr, call, &arguments),
            _ => nodes.lower_checked(expr, call, name.strip_prefix("checked_")?)?,
        };
        Some(nodes.finish(result))
    }
}

impl NodeBuilder<'_, '_> {
    /// Evaluates `function`, and returns a call of it with no arguments.
    fn lower_thunk(&mut self, function: &Syntax) -> ExprId {
        let function = self.lower_closure_argument(function, false);
        self.push_invocation(function, &[])
    }

    fn lower_eager(&mut self, argument: &Syntax) -> ExprId {
        let value = self.lowerer.lower_coerced(argument);
        self.evaluate_once(value)
    }

    /// One of [`OPTION_METHODS`]. The receiver is an `Option` by value, so no trait's method precedes it.
    fn lower_combinator(&mut self, expr: &Syntax, call: &ExprMethodCall, arguments: &[&Syntax]) -> ExprId {
        let (option, info) = self.lowerer.with_value_info(|this| this.lower_guarded(&call.receiver, "require_option"));
        let option = self.evaluate_once(option);
        let ((is_some, payload), none) = (self.push_some_test(option), self.push_option(None));
        let apply = |nodes: &mut Self, function| {
            let function = nodes.lower_closure_argument(function, info.may_borrow);
            nodes.push_invocation(function, &[payload])
        };
        let (if_none, if_some) = match (&*call.method.to_string(), arguments) {
            ("unwrap" | "expect", _) => {
                let message = match arguments.first().map(|message| strip_parens(message)) {
                    None => "called `Option::unwrap()` on a `None` value".into(),
                    Some(Syntax::Lit(ExprLit { lit: Lit::Str(text), .. })) => text.value(),
                    Some(other) => {
                        return self.lowerer.reject(
                            other,
                            "a kernel cannot hold a string",
                            "write the message as a literal",
                        );
                    }
                };
                self.add_statement(Expr::Assert(is_some, message.into()));
                return payload;
            }
            ("unwrap_or", [default]) => (self.lower_eager(default), payload),
            ("unwrap_or_else", [function]) => (self.lower_thunk(function), payload),
            ("unwrap_or_default", _) => {
                let ty = TypeSource::Slot(self.lowerer.infer_type(expr, Lookup::Default));
                let zero = self.push(Expr::Literal(Literal::Integer(0), TypeSource::Operand));
                (self.push(Expr::Convert(Conversion::Cast, ty, zero)), payload)
            }
            (name @ ("is_some_and" | "is_none_or"), [predicate]) => {
                (self.push_bool(name == "is_none_or"), apply(self, predicate))
            }
            ("map_or", [default, function]) => (self.lower_eager(default), apply(self, function)),
            ("map_or_else", [default, function]) => (self.lower_thunk(default), apply(self, function)),
            ("and_then", [function]) => (none, apply(self, function)),
            ("filter", [predicate]) => {
                let predicate = self.lower_closure_argument(predicate, true);
                let is_kept = self.push_predicate(predicate, payload);
                (none, self.push(Expr::Option(is_kept, Some(payload))))
            }
            ("and", [other]) => (none, self.lower_eager(other)),
            ("or", [other]) => (self.lower_eager(other), option),
            ("or_else", [function]) => (self.lower_thunk(function), option),
            ("xor", [other]) => {
                let other = self.lower_eager(other);
                let is_alone = self.push(Expr::Matches(other, Pattern::Option(None)));
                (other, self.push(Expr::Option(is_alone, Some(payload))))
            }
            ("zip", [other]) => {
                let other = self.lower_eager(other);
                let (has_second, second) = self.push_some_test(other);
                let pair = self.push(Expr::Tuple(vec![payload, second]));
                (none, self.push_then(has_second, pair))
            }
            ("flatten", _) => (none, payload),
            _ => {
                self.lowerer.add_rewrite(expr, Rewrite::Guard("require_copy"));
                let slot = self.lowerer.infer_reference(expr, Rewrite::BindItemReference);
                let referent = self.push(Expr::Deref(payload, slot));
                (none, self.push_option(Some(referent)))
            }
        };
        self.push_if(is_some, if_some, Some(if_none))
    }

    /// The integer method `checked_{operation}`, if there is one.
    fn lower_checked(&mut self, expr: &Syntax, call: &ExprMethodCall, operation: &str) -> Option<ExprId> {
        let is_partial = ["ilog2", "ilog10", "isqrt"].contains(&operation);
        let method =
            Method::from_name(&if is_partial { operation.into() } else { format!("overflowing_{operation}") })?;
        let operands: Vec<&Syntax> = [&*call.receiver].into_iter().chain(&call.args).collect();
        let implementation = MethodImpl::Std("Integers");
        let operands = self
            .lowerer
            .with_owned_result(|this| this.lower_numeric_operands(expr, &call.method, &operands, implementation, None));
        let operands: Vec<ExprId> = operands.into_iter().map(|operand| self.evaluate_once(operand)).collect();
        let (last, result) = (operands[operands.len() - 1], self.push(Expr::Method(method, operands)));
        if is_partial {
            let is_invalid = self.push_zero_test(if operation == "isqrt" { Compare::Lt } else { Compare::Le }, last);
            let is_valid = self.push_not(is_invalid);
            return Some(self.push_then(is_valid, result));
        }
        let option = self.push_block(|block| {
            let pair = block.evaluate_once(result);
            let [value, has_overflowed] = block.split_pair(pair);
            let is_exact = block.push_not(has_overflowed);
            block.push(Expr::Option(is_exact, Some(value)))
        });
        if !operation.starts_with("div") && !operation.starts_with("rem") {
            return Some(option);
        }
        let (is_nonzero, none) = (self.push_zero_test(Compare::Ne, last), self.push_option(None));
        Some(self.push_if(is_nonzero, option, Some(none)))
    }
}
