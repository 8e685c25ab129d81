//! The methods that write the elements of a local array: `iter_mut`, `fill` and `copy_from_slice`.
//!
//! `iter_mut` is a loop over the indices. The variable that Rust binds to a `&mut` holds the index instead, and is an
//! alias: each `*variable`, field or element of it is lowered to the array's element at that index.

use spmd_ir::template::{Expr, ExprId, IteratorExpr, Pattern, Range, SizeQuery};
use spmd_ir::types::Compare;
use syn::{Expr as Syntax, ExprMethodCall};

use super::context::Lowerer;
use super::nodes::NodeBuilder;
use super::rewrites::Rewrite;
use crate::parse::strip_parens;
use crate::span::SpanRange;

/// An array that an iterator borrows mutably.
pub struct MutableSource {
    /// The end of the range of its indices.
    end: ExprId,
    array: ExprId,
    span: SpanRange,
}

impl Lowerer<'_> {
    /// `array.iter_mut()` or `&mut array`, as the range of its indices.
    pub fn lower_mutable_iterator(&mut self, array: &Syntax, span: SpanRange) -> IteratorExpr {
        let mut nodes = NodeBuilder::new(self, span);
        let (start, (array, len)) = (nodes.push_usize(0), nodes.lower_mutable_slice(array));
        let end = nodes.finish(len);
        self.mutable_sources.push(MutableSource { end, array, span });
        IteratorExpr::Range(Range { start: Some(start), end: Some(end), is_inclusive: false })
    }

    /// Makes an alias of each variable of `pattern` that receives an item of a mutable source of `iterator`.
    pub fn bind_aliases(&mut self, iterator: &IteratorExpr, pattern: &Pattern) {
        use IteratorExpr::*;
        match (iterator, pattern) {
            (Range(range), Pattern::Bind(..) | Pattern::Wildcard) => {
                if let Some(source) = self.mutable_sources.extract_if(.., |source| range.end == Some(source.end)).next()
                    && let Pattern::Bind(variable, _) = pattern
                {
                    self.aliases.insert(variable.0, source.array);
                }
            }
            (Rev(inner) | StepBy(inner, _) | Skip(inner, _) | Take(inner, _), _) => self.bind_aliases(inner, pattern),
            (Enumerate(inner), Pattern::Positional(pair, None)) if let [_, item] = &pair[..] => {
                self.bind_aliases(inner, item)
            }
            (Zip(a, b), Pattern::Positional(pair, None)) if let [first, second] = &pair[..] => {
                self.bind_aliases(a, first);
                self.bind_aliases(b, second);
            }
            _ => {}
        }
    }

    /// Reports each mutable source whose items no alias has received.
    pub fn reject_mutable_sources(&mut self) {
        for MutableSource { span, .. } in self.mutable_sources.drain(..) {
            let problem =
                "in a kernel, each item of `iter_mut` must go to a variable of a `for` loop, through no closure";
            self.errors.add(span, problem, "write `for value in array.iter_mut() { *value = ..; }`");
        }
    }

    /// The element that `expr` refers to, if it is an alias.
    pub fn lower_alias(&mut self, expr: &Syntax) -> Option<ExprId> {
        let (variable, span) = (self.find_variable(expr)?, SpanRange::of(expr));
        let array = self.copy_place(*self.aliases.get(&variable.0)?, span);
        let index = self.push(span, Expr::Variable(variable));
        self.body.rewrites.mutable_references.insert(strip_parens(expr));
        Some(self.push(span, Expr::Index(array, index)))
    }

    /// `expr`, or the element that it refers to if it is an alias, which Rust dereferences implicitly.
    pub fn lower_dereferenced(&mut self, expr: &Syntax) -> ExprId {
        self.lower_alias(expr).unwrap_or_else(|| self.lower_expr(expr))
    }

    /// New expressions for `place`, so that an enclosing closure captures its variables.
    fn copy_place(&mut self, place: ExprId, span: SpanRange) -> ExprId {
        let mut copy = self.body.template[place].clone();
        for operand in list_place_operands(&mut copy) {
            *operand = self.copy_place(*operand, span);
        }
        self.push(span, copy)
    }

    /// `array.fill(value)` or `array.copy_from_slice(source)`.
    pub fn lower_slice_update(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> ExprId {
        self.add_rewrite(expr, Rewrite::MutableSliceMethod);
        let mut nodes = NodeBuilder::new(self, span);
        let (array, len) = nodes.lower_mutable_slice(&call.receiver);
        let argument = nodes.lowerer.lower_coerced(&call.args[0]);
        let (mut value, (variable, index)) = (nodes.evaluate_once(argument), nodes.declare_variable());
        if call.method != "fill" {
            let source_len = nodes.push(Expr::Size(SizeQuery::Len, value));
            let is_equal = nodes.push_compare(Compare::Eq, source_len, len);
            nodes.add_statement(Expr::Assert(
                is_equal,
                "copy_from_slice: the source and the destination differ in length".into(),
            ));
            value = nodes.push(Expr::Index(value, index));
        }
        let (start, element) = (nodes.push_usize(0), nodes.push(Expr::Index(array, index)));
        let (body, label) = (nodes.push(Expr::Assign(element, None, value)), nodes.lowerer.create_label());
        let indices = IteratorExpr::Range(Range { start: Some(start), end: Some(len), is_inclusive: false });
        let result = nodes.push(Expr::For(label, Pattern::Bind(variable, false), Box::new(indices), body));
        nodes.finish(result)
    }
}

/// The base of a projection, and then its index or its bounds.
fn list_place_operands(place: &mut Expr) -> Vec<&mut ExprId> {
    match place {
        Expr::Field(base, _) => vec![base],
        Expr::Index(base, index) => vec![base, index],
        Expr::Subslice(base, range) => [base].into_iter().chain(&mut range.start).chain(&mut range.end).collect(),
        _ => Vec::new(),
    }
}

impl NodeBuilder<'_, '_> {
    /// Evaluates and checks the array or sub-slice `place`. Returns an expression that denotes it again, and its length.
    fn lower_mutable_slice(&mut self, place: &Syntax) -> (ExprId, ExprId) {
        let place = self.lowerer.lower_assigned_place(place);
        let place = self.evaluate_indices(place);
        let len = self.push(Expr::Size(SizeQuery::Len, place));
        (place, self.evaluate_once(len))
    }

    fn evaluate_indices(&mut self, place: ExprId) -> ExprId {
        let mut copy = self.lowerer.body.template[place].clone();
        for (position, operand) in list_place_operands(&mut copy).into_iter().enumerate() {
            *operand = if position == 0 { self.evaluate_indices(*operand) } else { self.evaluate_once(*operand) };
        }
        self.push(copy)
    }
}
