//! Writes each operation of the graph as a Rust programmer would.

use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::Syntax;
use super::types::{format_scalar_literal, get_scalar_name};
use crate::kernel::{Expr, ExprKind};

/// The operator for `op` on `ty`, if it is written with one.
pub fn get_operator(op: Binary, ty: Scalar, syntax: Syntax) -> Option<&'static str> {
    let wraps = ty.is_float() || syntax == Syntax::Varied;
    Some(match op {
        Binary::Add if wraps => "+",
        Binary::Sub if wraps => "-",
        Binary::Mul if wraps => "*",
        Binary::Shl if wraps => "<<",
        Binary::Shr if wraps => ">>",
        Binary::Div => "/",
        Binary::Rem => "%",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        _ => return None,
    })
}

/// A literal or an operation whose operands are written as `v`.
pub fn format_operation(expr: &Expr, operands: &[String], syntax: Syntax) -> String {
    let (ty, name) = (expr.ty, get_scalar_name(expr.ty));
    let is = |arg: usize, bits| ty == Scalar::Bool && expr.args[arg].kind == ExprKind::Const(bits);
    match (&expr.kind, operands) {
        (&ExprKind::Const(bits), []) => format_scalar_literal(ty, bits),
        (&ExprKind::Unary(op), [a]) => format_unary(op, ty, a),
        (&ExprKind::Binary(op), [a, b]) => match get_operator(op, ty, syntax) {
            Some(operator) => format!("({a} {operator} {b})"),
            None => format_binary(op, ty, a, b),
        },
        (ExprKind::Compare(op), [a, b]) => match op {
            Compare::Eq => format!("({a} == {b})"),
            Compare::Ne => format!("({a} != {b})"),
            Compare::Lt => format!("({a} < {b})"),
            Compare::Le => format!("({a} <= {b})"),
            Compare::NotLt => format!("(!({a} < {b}))"),
            Compare::NotLe => format!("(!({b} >= {a}))"),
        },
        (ExprKind::Select, [c, a, b]) => format!("spmd::select({c}, {a}, {b})"),
        (ExprKind::If, [c, a, _]) if is(2, 0) => format!("({c} && {a})"),
        (ExprKind::If, [c, _, b]) if is(1, 1) => format!("({c} || {b})"),
        (ExprKind::If, [c, a, b]) => format!("(if {c} {{ {a} }} else {{ {b} }})"),
        (ExprKind::MulAdd, [a, b, c]) => format!("{a}.mul_add({b}, {c})"),
        (ExprKind::Bitcast, [a]) if ty.is_float() => format!("{ty}::from_bits({a} as {})", ty.unsigned()),
        (ExprKind::Bitcast, [a]) if expr.args[0].ty.is_float() => format!("({a}.to_bits() as {name})"),
        (ExprKind::Cast | ExprKind::Bitcast, [a]) => format!("({a} as {name})"),
        _ => unreachable!("{expr:?} is no operation"),
    }
}

fn format_unary(op: Unary, ty: Scalar, a: &str) -> String {
    let count = |method| format!("({a}.{method}() as {})", get_scalar_name(ty));
    let method = match op {
        Unary::Neg if ty.is_float() => return format!("(-{a})"),
        Unary::Not => return format!("(!{a})"),
        Unary::CountOnes => return count("count_ones"),
        Unary::LeadingZeros => return count("leading_zeros"),
        Unary::TrailingZeros => return count("trailing_zeros"),
        Unary::Neg => "wrapping_neg",
        Unary::Abs if ty.is_float() => "abs",
        Unary::Abs => "wrapping_abs",
        Unary::Sqrt => "sqrt",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::RoundEven => "round_ties_even",
        Unary::SwapBytes => "swap_bytes",
        Unary::ReverseBits => "reverse_bits",
    };
    format!("{a}.{method}()")
}

fn format_binary(op: Binary, ty: Scalar, a: &str, b: &str) -> String {
    let (name, half) = (get_scalar_name(ty), Scalar::int(4, ty.is_signed()));
    let pick = |test| format!("({{ let (a, b) = ({a}, {b}); if a {test} b {{ a }} else {{ b }} }})");
    let method = match op {
        Binary::Shl => return format!("{a}.wrapping_shl({b} as u32)"),
        Binary::Shr => return format!("{a}.wrapping_shr({b} as u32)"),
        Binary::RotateLeft => return format!("{a}.rotate_left({b} as u32)"),
        Binary::MulHi => return format!("(spmd::math::mul_hi({a} as {ty}, {b} as {ty}) as {name})"),
        Binary::MulWide => return format!("({a} as {half} as {name} * ({b} as {half} as {name}))"),
        Binary::AndNot => return format!("({a} & !{b})"),
        Binary::Lesser => return pick('<'),
        Binary::Greater => return pick('>'),
        Binary::Add => "wrapping_add",
        Binary::Sub => "wrapping_sub",
        Binary::Mul => "wrapping_mul",
        Binary::Min => "min",
        Binary::Max => "max",
        Binary::SaturatingAdd => "saturating_add",
        Binary::SaturatingSub => "saturating_sub",
        Binary::CopySign => "copysign",
        Binary::Div | Binary::Rem | Binary::And | Binary::Or | Binary::Xor => unreachable!("{op:?} has an operator"),
    };
    format!("{a}.{method}({b})")
}
