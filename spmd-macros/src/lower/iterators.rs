//! Iterators with random access: the sources of chains, and their adapters up to the first closure.

use spmd_ir::template::{Expr, IteratorExpr, SubsliceKind};
use syn::{Expr as Syntax, ExprMethodCall};

use super::assignments::as_mutable_borrow;
use super::consumers::is_consumer;
use super::context::Lowerer;
use super::literals::USIZE;
use super::rewrites::Rewrite;
use crate::hints;
use crate::parse::strip_parens;
use crate::span::SpanRange;

/// Whether `expr` is written as an iterator: a range or a method such as `iter`, and any adapters.
pub fn is_iterator(expr: &Syntax) -> bool {
    match strip_parens(expr) {
        Syntax::Range(_) => true,
        Syntax::MethodCall(call) => match &*call.method.to_string() {
            "iter" | "iter_mut" | "into_iter" | "windows" | "chunks" | "chunks_exact" => true,
            name => !is_consumer(name) && name != "contains" && is_iterator(&call.receiver),
        },
        _ => false,
    }
}

/// Whether `expr` is an iterator with an adapter that takes a closure.
pub fn has_closure_adapter(expr: &Syntax) -> bool {
    let Syntax::MethodCall(call) = strip_parens(expr) else { return false };
    is_iterator(&call.receiver)
        && match &*call.method.to_string() {
            "map" | "filter" | "filter_map" | "take_while" | "skip_while" => true,
            "zip" if call.args.iter().any(has_closure_adapter) => true,
            name => !is_consumer(name) && has_closure_adapter(&call.receiver),
        }
}

impl Lowerer<'_> {
    pub fn lower_iterator(&mut self, expr: &Syntax) -> IteratorExpr {
        match strip_parens(expr) {
            Syntax::Range(range) => IteratorExpr::Range(self.with_owned_result(|this| this.lower_range(range, None))),
            expr @ Syntax::MethodCall(call) if is_iterator(expr) => self.lower_adapter(expr, call),
            source if let Some(array) = as_mutable_borrow(source) => {
                self.add_rewrite(source, Rewrite::Guard("require_mutable_slice"));
                self.lower_mutable_iterator(array, SpanRange::of(source))
            }
            source => {
                self.reference_count += 1;
                let id = self.lower_expr(source);
                if !self.is_builtin(source) {
                    self.add_rewrite(source, Rewrite::Guard("require_iterable"));
                }
                IteratorExpr::Elements(id)
            }
        }
    }

    fn lower_adapter(&mut self, expr: &Syntax, call: &ExprMethodCall) -> IteratorExpr {
        let (name, receiver) = (call.method.to_string(), strip_parens(&call.receiver));
        // An iterator's own method precedes any other.
        let lower_inner = |this: &mut Self| Box::new(this.lower_iterator(receiver));
        let borrow_receiver = |this: &mut Self, class| {
            this.reference_count += 1;
            let source = this.lower_sequence_receiver(expr, call, class);
            this.push(SpanRange::of(receiver), Expr::Borrow(source))
        };
        let lower_subslices = |this: &mut Self, kind, class, size| {
            IteratorExpr::Subslices(kind, borrow_receiver(this, class), this.lower_typed(size, Some(USIZE)))
        };
        match (&*name, &call.args.iter().collect::<Vec<_>>()[..]) {
            ("into_iter", []) => self.lower_iterator(receiver),
            ("iter", []) => IteratorExpr::Elements(borrow_receiver(self, "Lines")),
            ("iter_mut", []) => {
                self.add_rewrite(expr, Rewrite::MutableSliceMethod);
                self.lower_mutable_iterator(receiver, SpanRange::of(expr))
            }
            ("windows", [size]) => lower_subslices(self, SubsliceKind::Windows, "Lines", size),
            ("chunks", [size]) => lower_subslices(self, SubsliceKind::Chunks, "Slices", size),
            ("chunks_exact", [size]) => lower_subslices(self, SubsliceKind::ChunksExact, "Slices", size),
            ("rev", []) => IteratorExpr::Rev(lower_inner(self)),
            ("enumerate", []) => IteratorExpr::Enumerate(lower_inner(self)),
            ("copied" | "cloned", []) => {
                IteratorExpr::Copied(lower_inner(self), self.infer_reference(expr, Rewrite::BindItemReference))
            }
            ("zip", [other]) => IteratorExpr::Zip(lower_inner(self), Box::new(self.lower_iterator(other))),
            ("step_by", [count]) => IteratorExpr::StepBy(lower_inner(self), self.lower_typed(count, Some(USIZE))),
            ("skip", [count]) => IteratorExpr::Skip(lower_inner(self), self.lower_typed(count, Some(USIZE))),
            ("take", [count]) => IteratorExpr::Take(lower_inner(self), self.lower_typed(count, Some(USIZE))),
            _ => {
                let problem = format!("an iterator in a kernel cannot use `{name}`");
                IteratorExpr::Elements(self.reject(&call.method, problem, hints::get_adapter_help(&name)))
            }
        }
    }
}
