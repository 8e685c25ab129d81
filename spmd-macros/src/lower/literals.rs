//! Literals, and how each gets its type: from its suffix, from the other operand, or from rustc through a witness.

use std::ptr;

use spmd_ir::template::{Expr, ExprId, Literal, TypeSource};
use spmd_ir::types::Scalar;
use syn::{Expr as Syntax, ExprBlock, ExprConst, Lit, Stmt, UnOp};

use super::body::Lookup;
use super::context::Lowerer;
use crate::parse::find_primitive;
use crate::span::SpanRange;

/// The type of an index, a length or a count.
pub const USIZE: TypeSource = TypeSource::Explicit(Scalar::U64);

/// The value of a literal, and the type in its suffix. It includes signs, parentheses and braces, as in `-(1)`.
pub fn evaluate_literal(expr: &Syntax) -> Option<(Literal, Option<Scalar>)> {
    match expr {
        Syntax::Lit(e) => evaluate_token(&e.lit),
        Syntax::Paren(e) => evaluate_literal(&e.expr),
        Syntax::Block(ExprBlock { block, .. }) | Syntax::Const(ExprConst { block, .. }) => {
            if let [Stmt::Expr(tail, None)] = &block.stmts[..] { evaluate_literal(tail) } else { None }
        }
        Syntax::Unary(e) => {
            let (value, ty) = evaluate_literal(&e.expr)?;
            let value = match (e.op, value) {
                (UnOp::Neg(_), Literal::Integer(bits)) => Literal::Integer(bits.wrapping_neg()),
                (UnOp::Neg(_), Literal::Float(single, double)) => Literal::Float(-single, -double),
                (UnOp::Not(_), Literal::Integer(bits)) => Literal::Integer(!bits),
                _ => return None,
            };
            Some((value, ty))
        }
        _ => None,
    }
}

fn evaluate_token(token: &Lit) -> Option<(Literal, Option<Scalar>)> {
    let ty = if token.suffix().is_empty() { None } else { Some(find_primitive(token.suffix())?) };
    let parse_float = |digits: &str| Some((Literal::Float(digits.parse().ok()?, digits.parse().ok()?), ty));
    match token {
        Lit::Bool(token) => Some((Literal::Integer(token.value.into()), Some(Scalar::Bool))),
        Lit::Byte(token) => Some((Literal::Integer(token.value().into()), Some(Scalar::U8))),
        Lit::Float(token) => parse_float(token.base10_digits()),
        Lit::Int(token) if ty.is_some_and(Scalar::is_float) => parse_float(token.base10_digits()),
        Lit::Int(token) => {
            let value = token.base10_parse::<i128>().ok().filter(|value| value.unsigned_abs() <= u64::MAX.into())?;
            Some((Literal::Integer(value as u64), ty))
        }
        _ => None,
    }
}

/// The type source of a literal whose other operand is `right`. Of two unsuffixed literals, the left gets a witness.
pub fn get_left_type_source(right: &Syntax) -> Option<TypeSource> {
    (!matches!(evaluate_literal(right), Some((_, None)))).then_some(TypeSource::Operand)
}

/// The expressions from `operand` to the unsuffixed literal that takes the target type of a cast of `operand`.
pub fn find_cast_literal(operand: &Syntax) -> Option<Vec<*const Syntax>> {
    let mut path = match operand {
        _ if let Some((_, suffix)) = evaluate_literal(operand) => suffix.is_none().then(Vec::new)?,
        Syntax::Paren(e) => find_cast_literal(&e.expr)?,
        Syntax::Unary(e) if !matches!(e.op, UnOp::Deref(_)) => find_cast_literal(&e.expr)?,
        Syntax::Block(e) if let Some(Stmt::Expr(tail, None)) = e.block.stmts.last() => find_cast_literal(tail)?,
        _ => return None,
    };
    path.push(operand);
    Some(path)
}

impl Lowerer<'_> {
    /// Any expression, where an unsuffixed literal has `type_source`.
    pub fn lower_typed(&mut self, expr: &Syntax, type_source: Option<TypeSource>) -> ExprId {
        let Some((value, suffix)) = evaluate_literal(expr) else { return self.lower_non_literal(expr) };
        let known = suffix.map(TypeSource::Explicit).or(type_source).or(self.cast_hints.remove(&ptr::from_ref(expr)));
        let type_source = known.unwrap_or_else(|| TypeSource::Slot(self.infer_type(expr, Lookup::Type)));
        self.push(SpanRange::of(expr), Expr::Literal(value, type_source))
    }

    /// Two operands of one type.
    pub fn lower_pair(&mut self, a: &Syntax, b: &Syntax) -> (ExprId, ExprId) {
        (self.lower_typed(a, get_left_type_source(b)), self.lower_typed(b, Some(TypeSource::Operand)))
    }

    /// A literal that is not a number of up to 64 bits.
    pub fn lower_other_literal(&mut self, token: &Lit, span: SpanRange) -> ExprId {
        let (description, help) = match token {
            Lit::ByteStr(_) => return self.lower_constant(token, span),
            Lit::Char(_) => ("a `char`", "write a byte, such as `b'a'`"),
            Lit::Str(_) | Lit::CStr(_) => ("a string", "write bytes, such as `b\"abc\"`"),
            _ => ("this number", "kernels have integers of up to 64 bits, `f32` and `f64`"),
        };
        self.reject(span, format!("a kernel cannot hold {description}"), help)
    }
}
