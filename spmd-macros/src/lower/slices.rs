//! The methods of slices and arrays that are expanded to indexing and loops.

use spmd_ir::template::{Expr, ExprId, IteratorExpr, Pattern, Range, SizeQuery};
use spmd_ir::types::{Binary, Compare};
use syn::{Expr as Syntax, ExprMethodCall};

use super::body::Lookup;
use super::context::Lowerer;
use super::literals::USIZE;
use super::nodes::NodeBuilder;
use super::rewrites::Rewrite;
use crate::parse::strip_parens;
use crate::span::SpanRange;

impl Lowerer<'_> {
    /// A method `call` on a slice or an array, if its name is that of one.
    pub fn lower_slice_method(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> Option<ExprId> {
        let (name, arguments) = (call.method.to_string(), call.args.iter().map(strip_parens).collect::<Vec<_>>());
        if let ("fill" | "copy_from_slice", [_]) = (&*name, &arguments[..]) {
            return Some(self.with_owned_result(|this| this.lower_slice_update(expr, call, span)));
        }
        if name == "contains" && matches!(strip_parens(&call.receiver), Syntax::Range(_)) {
            return None;
        }
        let (("first" | "last" | "split_first" | "split_last", 0)
        | ("get" | "split_at" | "contains" | "starts_with" | "ends_with", 1)) = (&*name, arguments.len())
        else {
            return None;
        };
        self.reference_count += 1;
        let receiver = self.lower_sequence_receiver(expr, call, "Slices");
        let mut nodes = NodeBuilder::new(self, span);
        let slice = nodes.push(Expr::Borrow(receiver));
        let slice = nodes.evaluate_once(slice);
        let len = nodes.push(Expr::Size(SizeQuery::Len, slice));
        let result = match (&*name, &arguments[..]) {
            ("get", [Syntax::Range(range)]) => {
                let mut range = nodes.lowerer.lower_range(range, Some(USIZE));
                range.start.iter_mut().chain(&mut range.end).for_each(|bound| *bound = nodes.evaluate_once(*bound));
                nodes.push_get_range(slice, len, range)
            }
            ("get", [index]) => {
                let id = nodes.lowerer.lower_typed(index, Some(USIZE));
                nodes.lowerer.add_rewrite(index, Rewrite::Guard("require_index"));
                let index = nodes.evaluate_once(id);
                let (is_in_bounds, element) =
                    (nodes.push_compare(Compare::Lt, index, len), nodes.push_element(slice, index));
                nodes.push_then(is_in_bounds, element)
            }
            ("contains" | "starts_with" | "ends_with", [argument]) => {
                let (needle, witness) = (nodes.lowerer.lower_expr(argument), nodes.lowerer.create_witness(span));
                nodes.lowerer.body.lookups.push(Lookup::Equality(witness));
                nodes.lowerer.add_rewrite(argument, Rewrite::CheckEquality(witness));
                let needle = nodes.evaluate_once(needle);
                match &*name {
                    "contains" => nodes.push_contains(slice, needle),
                    _ => nodes.push_affix_test(slice, len, needle, name == "starts_with"),
                }
            }
            ("split_at", [middle]) => {
                let middle = nodes.lowerer.lower_typed(middle, Some(USIZE));
                let middle = nodes.evaluate_once(middle);
                let is_in_bounds = nodes.push_compare(Compare::Le, middle, len);
                nodes.add_statement(Expr::Assert(is_in_bounds, "mid > len".into()));
                let halves = vec![
                    nodes.push_subslice(slice, None, Some(middle)),
                    nodes.push_subslice(slice, Some(middle), None),
                ];
                nodes.push(Expr::Tuple(halves))
            }
            _ => {
                let (is_nonempty, one) = (nodes.push_zero_test(Compare::Ne, len), nodes.push_usize(1));
                let (index, rest) = if name.ends_with("first") {
                    (nodes.push_usize(0), nodes.push_subslice(slice, Some(one), None))
                } else {
                    let last = nodes.push(Expr::Binary(Binary::Sub, len, one));
                    (last, nodes.push_subslice(slice, None, Some(last)))
                };
                let element = nodes.push_element(slice, index);
                let payload =
                    if name.starts_with("split") { nodes.push(Expr::Tuple(vec![element, rest])) } else { element };
                nodes.push_then(is_nonempty, payload)
            }
        };
        Some(nodes.finish(result))
    }
}

impl NodeBuilder<'_, '_> {
    /// `&slice[index]`.
    fn push_element(&mut self, slice: ExprId, index: ExprId) -> ExprId {
        let element = self.push(Expr::Index(slice, index));
        self.push(Expr::Borrow(element))
    }

    /// `&slice[start..end]`.
    fn push_subslice(&mut self, slice: ExprId, start: Option<ExprId>, end: Option<ExprId>) -> ExprId {
        let subslice = self.push(Expr::Subslice(slice, Range { start, end, is_inclusive: false }));
        self.push(Expr::Borrow(subslice))
    }

    /// `slice.contains(item)`.
    fn push_contains(&mut self, slice: ExprId, item: ExprId) -> ExprId {
        let (initial, label, (variable, element)) =
            (self.push_bool(false), self.lowerer.create_label(), self.declare_variable());
        let (is_found, is_equal) = (self.define_variable(initial, true), self.push_compare(Compare::Eq, element, item));
        let (assignment, exit) =
            (self.push(Expr::Assign(is_found, None, is_equal)), self.push(Expr::Break(label, None)));
        let exit = self.push_if(is_found, exit, None);
        let body = self.push(Expr::Block(vec![assignment, exit], None));
        self.add_statement(Expr::For(
            label,
            Pattern::Bind(variable, false),
            Box::new(IteratorExpr::Elements(slice)),
            body,
        ));
        is_found
    }

    /// `slice.starts_with(affix)` if `is_prefix`, else `slice.ends_with(affix)`.
    fn push_affix_test(&mut self, slice: ExprId, len: ExprId, affix: ExprId, is_prefix: bool) -> ExprId {
        let affix_len = self.push(Expr::Size(SizeQuery::Len, affix));
        let start = if is_prefix { self.push_usize(0) } else { self.push(Expr::Binary(Binary::Sub, len, affix_len)) };
        let part = self.push_subslice(slice, Some(start), is_prefix.then_some(affix_len));
        let (fits, is_equal) =
            (self.push_compare(Compare::Le, affix_len, len), self.push_compare(Compare::Eq, part, affix));
        self.push(Expr::And(fits, is_equal))
    }

    /// `slice.get(range)`.
    fn push_get_range(&mut self, slice: ExprId, len: ExprId, range: Range) -> ExprId {
        let (start, mut end) = (range.start.unwrap_or_else(|| self.push_usize(0)), range.end.unwrap_or(len));
        let is_in_bounds = self.push_compare(if range.is_inclusive { Compare::Lt } else { Compare::Le }, end, len);
        if range.is_inclusive {
            let one = self.push_usize(1);
            end = self.push(Expr::Binary(Binary::Add, end, one));
        }
        let is_ordered = self.push_compare(Compare::Le, start, end);
        let is_valid = self.push(Expr::Binary(Binary::And, is_in_bounds, is_ordered));
        let subslice = self.push_subslice(slice, Some(start), Some(end));
        self.push_then(is_valid, subslice)
    }
}
