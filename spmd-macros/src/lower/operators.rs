//! Arithmetic, logical and comparison operators.

use std::ptr;

use spmd_ir::template::{Comparison, Expr, ExprId, TypeSource};
use spmd_ir::types::Scalar;
use spmd_ir::types::{Binary, Compare, Unary};
use syn::{BinOp, Expr as Syntax, ExprBinary, ExprUnary, UnOp};

use super::body::Lookup;
use super::context::Lowerer;
use super::literals::get_left_type_source;
use super::rewrites::{ComparisonCheck, Fusion, Rewrite, Witness};
use crate::parse::strip_parens;
use crate::span::SpanRange;

/// The operation of an arithmetic operator, and whether it assigns.
fn get_arithmetic(op: BinOp) -> Option<(Binary, bool)> {
    use BinOp::*;
    Some(match op {
        Add(_) | AddAssign(_) => (Binary::Add, matches!(op, AddAssign(_))),
        Sub(_) | SubAssign(_) => (Binary::Sub, matches!(op, SubAssign(_))),
        Mul(_) | MulAssign(_) => (Binary::Mul, matches!(op, MulAssign(_))),
        Div(_) | DivAssign(_) => (Binary::Div, matches!(op, DivAssign(_))),
        Rem(_) | RemAssign(_) => (Binary::Rem, matches!(op, RemAssign(_))),
        BitAnd(_) | BitAndAssign(_) => (Binary::And, matches!(op, BitAndAssign(_))),
        BitOr(_) | BitOrAssign(_) => (Binary::Or, matches!(op, BitOrAssign(_))),
        BitXor(_) | BitXorAssign(_) => (Binary::Xor, matches!(op, BitXorAssign(_))),
        Shl(_) | ShlAssign(_) => (Binary::Shl, matches!(op, ShlAssign(_))),
        Shr(_) | ShrAssign(_) => (Binary::Shr, matches!(op, ShrAssign(_))),
        _ => return None,
    })
}

fn get_comparison(op: BinOp) -> Option<Comparison> {
    let (predicate, is_swapped) = match op {
        BinOp::Eq(_) => (Compare::Eq, false),
        BinOp::Ne(_) => (Compare::Ne, false),
        BinOp::Lt(_) => (Compare::Lt, false),
        BinOp::Le(_) => (Compare::Le, false),
        BinOp::Gt(_) => (Compare::Lt, true),
        BinOp::Ge(_) => (Compare::Le, true),
        _ => return None,
    };
    Some(Comparison { predicate, is_swapped })
}

impl Lowerer<'_> {
    /// A number or a `bool`, which may be behind a reference.
    pub fn lower_operand(&mut self, expr: &Syntax, type_source: Option<TypeSource>) -> ExprId {
        let expr = strip_parens(expr);
        let (id, info) =
            self.with_owned_result(|this| this.with_value_info(|this| this.lower_typed(expr, type_source)));
        if info.may_borrow {
            self.add_rewrite(expr, Rewrite::Load);
        }
        id
    }

    /// Marks `expr`, which is lowered to `id`, as an operand that follows another.
    pub fn mark_later_operand(&mut self, expr: &Syntax, id: ExprId) {
        if matches!(self.body.template[id], Expr::Literal(..) | Expr::Constant(_)) {
            self.add_rewrite(strip_parens(expr), Rewrite::Braces);
        }
    }

    /// The factors of `operand`, if it is a product that is fused into `op`.
    fn as_fused_product<'e>(&self, op: Binary, operand: &'e Syntax) -> Option<[&'e Syntax; 2]> {
        let Syntax::Binary(ExprBinary { left, op: BinOp::Mul(_), right, .. }) = strip_parens(operand) else {
            return None;
        };
        (self.function.has_fma && matches!(op, Binary::Add | Binary::Sub)).then_some([left, right])
    }

    fn lower_product(&mut self, product: &Syntax, [left, right]: [&Syntax; 2]) -> ExprId {
        let a = self.lower_operand(left, get_left_type_source(right));
        let b = self.lower_operand(right, Some(TypeSource::Operand));
        self.add_rewrite(strip_parens(product), Rewrite::Factors);
        self.push(SpanRange::of(product), Expr::Product(a, b))
    }

    /// The right operand of `op`, which is fused if it is a product and `fusion` is [`Fusion::None`].
    pub fn lower_right_operand(&mut self, op: Binary, expr: &Syntax, fusion: Fusion) -> (ExprId, Fusion) {
        if let (Fusion::None, Some(factors)) = (fusion, self.as_fused_product(op, expr)) {
            return (self.lower_product(expr, factors), Fusion::Right);
        }
        let type_source = if op.is_shift() { TypeSource::Explicit(Scalar::U32) } else { TypeSource::Operand };
        let id = self.lower_operand(expr, Some(type_source));
        self.mark_later_operand(expr, id);
        (id, fusion)
    }

    pub fn lower_unary(&mut self, expr: &Syntax, unary: &ExprUnary, span: SpanRange) -> ExprId {
        if matches!(unary.op, UnOp::Deref(_))
            && let Some(place) = self.lower_alias(&unary.expr)
        {
            return place;
        }
        let node = match unary.op {
            UnOp::Neg(_) => Expr::Unary(Unary::Neg, self.lower_operand(&unary.expr, None)),
            UnOp::Not(_) => Expr::Unary(Unary::Not, self.lower_operand(&unary.expr, None)),
            _ => {
                let reference = self.lower_guarded(&unary.expr, "require_reference");
                let slot = self.infer_reference(&unary.expr, Rewrite::BindReference);
                return self.push(span, Expr::Deref(reference, slot));
            }
        };
        if !self.cast_hints.contains_key(&ptr::from_ref(expr)) {
            self.add_rewrite(expr, Rewrite::Unary);
        }
        self.push(span, node)
    }

    pub fn lower_binary(&mut self, expr: &Syntax, binary: &ExprBinary, span: SpanRange) -> ExprId {
        let ExprBinary { left, op, right, .. } = binary;
        let node = match (get_arithmetic(*op), op) {
            (Some((op, false)), _) => {
                let (a, fusion) = match self.as_fused_product(op, left) {
                    Some(factors) => (self.lower_product(left, factors), Fusion::Left),
                    None => {
                        (self.lower_operand(left, get_left_type_source(right).filter(|_| !op.is_shift())), Fusion::None)
                    }
                };
                let (b, fusion) = self.lower_right_operand(op, right, fusion);
                self.add_rewrite(expr, Rewrite::Binary(op, fusion));
                Expr::Binary(op, a, b)
            }
            (Some((op, true)), _) => self.lower_compound_assign(expr, left, op, right),
            _ if let Some(comparison) = get_comparison(*op) => {
                let (id, check) = self.lower_comparison(comparison, [left, right], span);
                check.into_iter().for_each(|check| self.add_rewrite(expr, Rewrite::Compare(check)));
                return id;
            }
            (_, BinOp::And(_)) => Expr::And(self.lower_expr(left), self.lower_expr(right)),
            (_, BinOp::Or(_)) => Expr::Or(self.lower_expr(left), self.lower_expr(right)),
            _ => return self.reject(op, "a kernel cannot use this operator", "compute it outside the kernel"),
        };
        self.push(span, node)
    }

    /// A comparison, and what rustc must verify unless both operands are numbers.
    pub fn lower_comparison(
        &mut self,
        comparison: Comparison,
        [left, right]: [&Syntax; 2],
        span: SpanRange,
    ) -> (ExprId, Option<ComparisonCheck>) {
        use Expr::*;
        let (a, b) = self.lower_pair(strip_parens(left), strip_parens(right));
        // A sub-slice is unsized, so the plain function compares references.
        if [a, b].iter().any(|&id| matches!(self.body.template[id], Subslice(..))) {
            [left, right].into_iter().for_each(|operand| self.add_rewrite(strip_parens(operand), Rewrite::Borrow));
        }
        let operands = [a, b].map(|id| &self.body.template[id]);
        let check = match operands
            .map(|e| matches!(e, Literal(..) | Unary(..) | Binary(..) | Convert(..) | Method(..) | Size(..)))
        {
            [true, true] => None,
            [false, false] if matches!(comparison.predicate, self::Compare::Eq | self::Compare::Ne) => {
                let witness = self.create_witness(span);
                self.body.lookups.push(Lookup::Equality(witness));
                Some(ComparisonCheck::Equality(witness))
            }
            [false, false] => Some(ComparisonCheck::Order(self.create_order_witness(span))),
            _ => Some(ComparisonCheck::SameType),
        };
        if check.is_some() {
            self.mark_later_operand(right, b);
        }
        (self.push(span, Compare(comparison, a, b)), check)
    }

    /// The witness of a type that must have the derived order.
    pub fn create_order_witness(&mut self, span: SpanRange) -> Witness {
        let witness = self.create_witness(span);
        self.add_slot(Lookup::Order(witness));
        witness
    }
}
