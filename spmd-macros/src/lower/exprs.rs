//! The dispatch on the kind of an expression; aggregates, projections, casts and coercions.

use std::ptr;

use quote::ToTokens;
use spmd_ir::template::{Conversion, Expr, ExprId, Literal, Member, Range, TypeSource};
use spmd_ir::types::Scalar;
use syn::{Expr as Syntax, ExprCast, ExprIndex, ExprRange, Lit, RangeLimits, Stmt, Type};

use super::body::Lookup;
use super::context::Lowerer;
use super::literals::{USIZE, evaluate_literal, find_cast_literal};
use super::rewrites::Rewrite;
use crate::hints;
use crate::parse::{as_macro_call, get_member_name, strip_parens};
use crate::span::SpanRange;

pub fn lower_member(member: &syn::Member) -> Member {
    match member {
        syn::Member::Named(_) => Member::Name(get_member_name(member).into()),
        syn::Member::Unnamed(index) => Member::Index(index.index),
    }
}

impl Lowerer<'_> {
    pub fn lower_expr(&mut self, expr: &Syntax) -> ExprId {
        self.lower_typed(expr, None)
    }

    pub fn lower_non_literal(&mut self, expr: &Syntax) -> ExprId {
        let (span, reference_count) = (SpanRange::of(expr), self.reference_count);
        let id = match expr {
            Syntax::Paren(e) => self.lower_expr(&e.expr),
            Syntax::Lit(e) => self.lower_other_literal(&e.lit, span),
            Syntax::Path(_) => self.lower_path(expr, span),
            Syntax::Unary(e) => self.lower_unary(expr, e, span),
            Syntax::Binary(e) => self.with_owned_result(|this| this.lower_binary(expr, e, span)),
            Syntax::Assign(e) => self.with_owned_result(|this| this.lower_assign(e, span)),
            Syntax::Cast(e) => self.with_owned_result(|this| this.lower_cast(expr, e, span)),
            Syntax::Call(e) if let Some((kind, invocation)) = as_macro_call(e) => {
                self.with_owned_result(|this| this.lower_macro(expr, kind, invocation, &e.args, span))
            }
            Syntax::Call(e) => self.lower_call(expr, e, span),
            Syntax::MethodCall(e) => self.lower_method_call(expr, e, span),
            Syntax::Try(e) => self.lower_try(&e.expr, span),
            Syntax::Macro(e) => {
                let name = e.mac.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
                let (problem, help) = hints::describe_macro(&name);
                self.reject(span, problem, help)
            }
            Syntax::Block(e) => self.lower_labeled_block(e),
            Syntax::If(e) => self.lower_if(e, span),
            Syntax::Match(e) => self.lower_match(e, span),
            Syntax::Loop(e) => self.lower_loop(e, span),
            Syntax::While(e) => self.lower_while(e, span),
            Syntax::ForLoop(e) => self.lower_for(e, span),
            Syntax::Break(e) => self.lower_jump(self.find_target(e.label.as_ref()), false, e.expr.as_deref(), span),
            Syntax::Continue(e) => self.lower_jump(self.find_target(e.label.as_ref()), true, None, span),
            Syntax::Return(e) => self.lower_jump(Some(0), true, e.expr.as_deref(), span),
            _ => self.lower_aggregate(expr, span),
        };
        // A struct has no references in its fields.
        let is_named_field = matches!(expr, Syntax::Field(e) if matches!(e.member, syn::Member::Named(_)));
        if self.reference_count > reference_count && !is_named_field && !self.is_builtin(expr) {
            self.user_references.insert(expr);
        }
        id
    }

    fn lower_aggregate(&mut self, expr: &Syntax, span: SpanRange) -> ExprId {
        let node = match expr {
            Syntax::Const(_) => {
                let witness = self.bind_witness(expr);
                Expr::Constant(self.add_slot(Lookup::Constant(expr.to_token_stream(), span, Some(witness))))
            }
            Syntax::Tuple(e) => Expr::Tuple(e.elems.iter().map(|field| self.lower_expr(field)).collect()),
            Syntax::Array(e) if e.elems.is_empty() => {
                Expr::Repeat(self.push_unit(span), self.infer_type(expr, Lookup::Type))
            }
            Syntax::Array(e) => {
                let elements = e.elems.iter().enumerate();
                Expr::Array(
                    elements.map(|(k, e)| self.lower_typed(e, (k > 0).then_some(TypeSource::Operand))).collect(),
                )
            }
            Syntax::Repeat(e) => Expr::Repeat(self.lower_expr(&e.expr), self.infer_type(expr, Lookup::Type)),
            // `Name {}` may be a variant.
            Syntax::Struct(e) if e.fields.is_empty() && e.rest.is_none() => return self.lower_constant(expr, span),
            Syntax::Struct(e) => {
                let fields = e.fields.iter().map(|f| (lower_member(&f.member), self.lower_expr(&f.expr))).collect();
                let base = e.rest.as_ref().map(|base| self.lower_expr(base));
                Expr::Struct(self.infer_type(expr, Lookup::Type), fields, base)
            }
            Syntax::Field(e) => Expr::Field(self.lower_base(expr, &e.base), lower_member(&e.member)),
            Syntax::Index(e) => self.lower_index(expr, e),
            Syntax::Reference(e) if e.mutability.is_none() => {
                self.reference_count += 1;
                Expr::Borrow(self.lower_expr(&e.expr))
            }
            _ => {
                let (problem, help) = hints::describe_expr(expr);
                return self.reject(span, problem, help);
            }
        };
        self.push(span, node)
    }

    /// The `base` of a field or index `projection`.
    fn lower_base(&mut self, projection: &Syntax, base: &Syntax) -> ExprId {
        if !self.is_builtin(base) {
            self.body.rewrites.projections.insert(projection);
        }
        self.lower_dereferenced(base)
    }

    fn lower_index(&mut self, expr: &Syntax, e: &ExprIndex) -> Expr {
        let (base, index) = (self.lower_base(expr, &e.expr), strip_parens(&e.index));
        let assignment_count = self.assigned.len();
        let node = self.with_owned_result(|this| match index {
            Syntax::Range(range) => Expr::Subslice(base, this.lower_range(range, Some(USIZE))),
            _ => Expr::Index(base, this.lower_typed(index, Some(USIZE))),
        });
        if matches!(node, Expr::Index(..)) && !self.is_builtin(index) {
            self.add_rewrite(index, Rewrite::Guard("require_index"));
        }
        // Rust reads the operand of `*` after the index, but its guard reads it before.
        if self
            .find_root(base)
            .is_some_and(|(root, is_direct)| !is_direct && self.assigned[assignment_count..].contains(&root))
        {
            let problem = "an index in a kernel cannot assign the reference that is indexed";
            self.errors.add(SpanRange::of(index), problem, "compute the index in a `let` first");
        }
        node
    }

    /// A range, whose literal bounds have `type_source` or else the type of the other bound.
    pub fn lower_range(&mut self, range: &ExprRange, type_source: Option<TypeSource>) -> Range {
        let (start, end) = match (range.start.as_deref(), range.end.as_deref(), type_source) {
            (Some(start), Some(end), None) => {
                let (start, end) = self.lower_pair(start, end);
                (Some(start), Some(end))
            }
            (start, end, _) => [start, end].map(|bound| Some(self.lower_typed(bound?, type_source))).into(),
        };
        Range { start, end, is_inclusive: matches!(range.limits, RangeLimits::Closed(_)) }
    }

    fn lower_cast(&mut self, expr: &Syntax, cast: &ExprCast, span: SpanRange) -> ExprId {
        let operand = strip_parens(&cast.expr);
        if let Some(help) = hints::get_type_help(&cast.ty) {
            return self.reject(&cast.ty, "a kernel cannot hold this type", help);
        }
        if let Type::Reference(_) = *cast.ty {
            let id = self.lower_expr(operand);
            if self.user_references.contains(&ptr::from_ref(operand)) {
                self.errors.add(span, "a kernel cannot cast this reference", "give a `let` the type instead");
            }
            return id;
        }
        let target = TypeSource::Slot(self.infer_type(expr, Lookup::Primitive));
        // A witness or a rewritten operator would keep the literal from taking the target type.
        self.cast_hints.extend(find_cast_literal(operand).into_iter().flatten().map(|node| (node, target)));
        let id = if let Syntax::Lit(syn::ExprLit { lit: Lit::Char(character), .. }) = operand {
            self.push(
                span,
                Expr::Literal(Literal::Integer(character.value().into()), TypeSource::Explicit(Scalar::U32)),
            )
        } else {
            self.lower_expr(operand)
        };
        // After the rewrite of `%`, lints cannot see that `(x % 256) as u8` is lossless.
        if evaluate_literal(operand).is_none() && !matches!(operand, Syntax::Path(_) | Syntax::Index(_)) {
            self.add_rewrite(&cast.expr, Rewrite::Parentheses);
        }
        self.push(span, Expr::Convert(Conversion::Cast, target, id))
    }

    /// An expression at a coercion site.
    pub fn lower_coerced(&mut self, expr: &Syntax) -> ExprId {
        let id = self.lower_expr(expr);
        self.check_coercion(expr, false);
        id
    }

    /// Has rustc verify the coercion of each subexpression that receives the expected type of the lowered `expr`.
    pub fn check_coercion(&mut self, expr: &Syntax, is_extending: bool) {
        match expr {
            Syntax::Paren(e) => self.check_coercion(&e.expr, is_extending),
            Syntax::Block(e) => self.check_tail_coercion(&e.block, is_extending),
            Syntax::If(e) => {
                self.check_tail_coercion(&e.then_branch, is_extending);
                e.else_branch.iter().for_each(|(_, branch)| self.check_coercion(branch, is_extending));
            }
            Syntax::Match(e) => e.arms.iter().for_each(|arm| self.check_coercion(&arm.body, is_extending)),
            Syntax::Tuple(syn::ExprTuple { elems, .. }) | Syntax::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().for_each(|element| self.check_coercion(element, is_extending));
            }
            // The value of a jump is a coercion site of its own.
            Syntax::Loop(_) | Syntax::While(_) | Syntax::ForLoop(_) | Syntax::Break(_) | Syntax::Return(_) => {}
            _ if self.user_references.remove(&ptr::from_ref(expr)) => {
                self.add_rewrite(expr, Rewrite::CheckCoercion { is_extending })
            }
            _ => {}
        }
    }

    pub fn check_tail_coercion(&mut self, block: &syn::Block, is_extending: bool) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last() {
            self.check_coercion(tail, is_extending);
        }
    }
}
