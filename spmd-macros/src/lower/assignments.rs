//! Assignments, and the only mutable borrows that a kernel can make: `mem::swap`, `mem::replace` and an array's `swap`.

use spmd_ir::template::{Expr, ExprId, Pattern};
use spmd_ir::types::Binary;
use syn::{Expr as Syntax, ExprAssign, ExprCall, ExprMethodCall};

use super::context::Lowerer;
use super::exprs::lower_member;
use super::literals::USIZE;
use super::rewrites::{Fusion, Rewrite};
use super::scopes::ValueInfo;
use crate::parse::strip_parens;
use crate::span::SpanRange;

/// Whether `place` is a variable or a field of one, which can be evaluated twice.
pub fn is_simple_place(place: &Syntax) -> bool {
    match strip_parens(place) {
        Syntax::Field(field) => is_simple_place(&field.base),
        other => matches!(other, Syntax::Path(_)),
    }
}

/// The place in `&mut place`.
pub fn as_mutable_borrow(expr: &Syntax) -> Option<&Syntax> {
    if let Syntax::Reference(e) = strip_parens(expr) { e.mutability.map(|_| &*e.expr) } else { None }
}

fn is_rest(expr: &Syntax) -> bool {
    matches!(expr, Syntax::Range(range) if range.start.is_none() && range.end.is_none())
}

impl Lowerer<'_> {
    /// A variable, or a field or an element of one, that is written.
    pub fn lower_assigned_place(&mut self, place: &Syntax) -> ExprId {
        let (id, info) = self.with_value_info(|this| this.lower_dereferenced(place));
        match self.find_root(id) {
            Some((variable, true)) => self.assigned.push(variable),
            // The place has an error already: in the macro, in a variable that it uses, or in rustc for an unknown name.
            Some((variable, _)) if self.scopes[variable].info.is_rejected => {}
            _ if info.is_rejected || matches!(place, Syntax::Path(_)) && self.body.rewrites.contains(place) => {}
            _ => {
                let problem = "a kernel can only assign to variables, their fields and their elements";
                self.errors.add(SpanRange::of(place), problem, "use a `let` first");
            }
        }
        id
    }

    /// The left side of `=`, where an alias is not dereferenced.
    fn lower_assignment_target(&mut self, place: &Syntax) -> ExprId {
        if self.is_alias(place) { self.lower_expr(place) } else { self.lower_assigned_place(place) }
    }

    /// `place = value`, where the left side may destructure, as in `(a, b) = (b, a)`.
    pub fn lower_assign(&mut self, assign: &ExprAssign, span: SpanRange) -> ExprId {
        let value = self.lower_coerced(&assign.right);
        let parts: Vec<(&Syntax, ExprId)> = match (strip_parens(&assign.left), &self.body.template[value]) {
            (Syntax::Path(_) | Syntax::Field(_) | Syntax::Index(_) | Syntax::Unary(_), _) => {
                let place = self.lower_assignment_target(&assign.left);
                return self.push(span, Expr::Assign(place, None, value));
            }
            // Each field keeps its own rate.
            (Syntax::Tuple(places), Expr::Tuple(values))
                if places.elems.len() == values.len() && !places.elems.iter().any(is_rest) =>
            {
                places.elems.iter().zip(values.iter().copied()).collect()
            }
            (left, _) => vec![(left, value)],
        };
        let (mut statements, mut assignments) = (Vec::new(), Vec::new());
        for (left, value) in parts {
            let pattern = self.lower_assignee(left, span, &mut assignments);
            statements.push(self.push(span, Expr::Let(pattern, Some(value))));
        }
        statements.append(&mut assignments);
        self.push(span, Expr::Block(statements, None))
    }

    /// A pattern for the left side of an assignment. `assignments` move its variables to their places.
    fn lower_assignee(&mut self, left: &Syntax, span: SpanRange, assignments: &mut Vec<ExprId>) -> Pattern {
        match strip_parens(left) {
            Syntax::Infer(_) => Pattern::Wildcard,
            Syntax::Tuple(syn::ExprTuple { elems, .. })
            | Syntax::Array(syn::ExprArray { elems, .. })
            | Syntax::Call(ExprCall { args: elems, .. }) => {
                let parts = elems.iter().filter(|part| !is_rest(part));
                let mut before: Vec<_> = parts.map(|part| self.lower_assignee(part, span, assignments)).collect();
                let after = elems.iter().position(is_rest).map(|rest| before.split_off(rest));
                Pattern::Positional(before, after)
            }
            Syntax::Struct(e) => Pattern::Fields(
                e.fields
                    .iter()
                    .map(|f| (lower_member(&f.member), self.lower_assignee(&f.expr, span, assignments)))
                    .collect(),
            ),
            place => {
                let (variable, place) =
                    (self.scopes.declare(None, ValueInfo::default()), self.lower_assignment_target(place));
                let value = self.push(span, Expr::Variable(variable));
                assignments.push(self.push(span, Expr::Assign(place, None, value)));
                Pattern::Bind(variable, false)
            }
        }
    }

    /// `place += value` and the like.
    pub fn lower_compound_assign(&mut self, expr: &Syntax, place: &Syntax, op: Binary, value: &Syntax) -> Expr {
        let assignment_count = self.assigned.len();
        let (value, fusion) = self.lower_right_operand(op, value, Fusion::None);
        let is_repeatable = is_simple_place(place) && self.assigned.len() == assignment_count;
        self.add_rewrite(expr, Rewrite::CompoundAssign(op, fusion, is_repeatable));
        Expr::Assign(self.lower_assigned_place(place), Some(op), value)
    }

    /// A place that is borrowed mutably. The template evaluates it once for each access, so it must have no effects.
    fn lower_swapped_place(&mut self, place: &Syntax) -> ExprId {
        let (assignment_count, id) = (self.assigned.len(), self.lower_assigned_place(place));
        if self.assigned.len() > assignment_count + 1 {
            let problem = "a kernel cannot swap a place whose index has an assignment";
            self.errors.add(SpanRange::of(place), problem, "compute the index in a `let` first");
        }
        id
    }

    /// `mem::swap(&mut a, &mut b)` if `is_swap`, else `mem::replace(&mut a, b)`.
    pub fn lower_mem_call(&mut self, call: &ExprCall, is_swap: bool) -> Expr {
        let path = if is_swap { &["mem", "swap"] } else { &["mem", "replace"] };
        self.add_rewrite(&call.func, Rewrite::CheckFunction(path));
        let mut lower_borrow = |argument| match as_mutable_borrow(argument) {
            Some(place) => self.lower_swapped_place(place),
            None => self.reject(SpanRange::of(argument), "a kernel cannot hold a mutable borrow", "write `&mut` here"),
        };
        let place = lower_borrow(&call.args[0]);
        if is_swap {
            Expr::Swap(place, lower_borrow(&call.args[1]))
        } else {
            Expr::Replace(place, self.lower_coerced(&call.args[1]))
        }
    }

    /// `array.swap(j, k)`.
    pub fn lower_array_swap(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> Expr {
        let array = self.lower_swapped_place(&call.receiver);
        let [j, k] = [0, 1].map(|position| {
            let index = self.lower_typed(&call.args[position], Some(USIZE));
            self.push(span, Expr::Index(array, index))
        });
        self.add_rewrite(expr, Rewrite::Swap);
        Expr::Swap(j, k)
    }
}
