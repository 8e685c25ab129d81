//! The typed values that a formula's nodes are translated to.

use std::ops::RangeInclusive;

use spmd::builder::DynExpr;

/// Every integer up to this magnitude is exactly representable as an `f64`.
const MAX_EXACT_INTEGER: i128 = 1 << f64::MANTISSA_DIGITS;

/// The type of a [`Value`].
#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    /// An `i64` within this range.
    Integer(RangeInclusive<i128>),
    Float,
}

/// The value of a node.
#[derive(Clone)]
pub struct Value {
    pub expr: DynExpr,
    pub ty: Type,
    /// Whether it is not null. `None` if it never is.
    pub validity: Option<DynExpr>,
}

impl Value {
    /// Returns the bounds of an integer, or of a condition, which counts as 1 or 0.
    pub fn get_bounds(&self) -> Option<[i128; 2]> {
        match &self.ty {
            Type::Bool => Some([0, 1]),
            Type::Integer(range) => Some([*range.start(), *range.end()]),
            Type::Float => None,
        }
    }

    /// Returns the integer that it is in every row, if there is one.
    pub fn get_constant(&self) -> Option<i128> {
        self.get_bounds().filter(|[min, max]| min == max && self.validity.is_none()).map(|[min, _]| min)
    }

    /// Whether it is an integer that an `f64` may round.
    pub fn is_large_integer(&self) -> bool {
        self.get_bounds().is_some_and(|bounds| bounds.iter().any(|bound| bound.abs() > MAX_EXACT_INTEGER))
    }
}

/// Returns the integer type that contains all of `bounds`, if an `i64` does.
pub fn find_integer_type(bounds: &[i128]) -> Option<Type> {
    let (min, max) = (*bounds.iter().min()?, *bounds.iter().max()?);
    (i64::try_from(min).is_ok() && i64::try_from(max).is_ok()).then_some(Type::Integer(min..=max))
}

/// Returns the numeric type that contains the values of both `x` and `y`.
pub fn find_common_type(x: &Value, y: &Value) -> Type {
    let bounds = x.get_bounds().zip(y.get_bounds());
    bounds.and_then(|(x, y)| find_integer_type([x, y].as_flattened())).unwrap_or(Type::Float)
}

/// Returns `integer_type` if there is one, and else `Type::Float`, unless that would round one of `operands`.
pub fn choose_result_type(integer_type: Option<Type>, operands: &[&Value]) -> Result<Type, &'static str> {
    if integer_type.is_none() && operands.iter().any(|operand| operand.is_large_integer()) {
        return Err(
            "this may overflow or divide by zero in 64-bit integers, and a float would round its operand: to compute in \
             floats, divide the operand by 1",
        );
    }
    Ok(integer_type.unwrap_or(Type::Float))
}
