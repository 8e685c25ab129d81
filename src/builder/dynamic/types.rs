//! The type checks that rustc makes for a macro kernel.

use std::fmt;

use spmd_ir::graph::builder::{Value, ValueType};
use spmd_ir::types::ParamKind;

use super::state::invalid_kernel;
use crate::Error;

/// Whether two types have the same structure. Field names are ignored.
pub(super) fn is_equivalent(a: &ValueType, b: &ValueType) -> bool {
    match (a, b) {
        (ValueType::Scalar(a), ValueType::Scalar(b)) => a == b,
        (ValueType::Array(a, a_len), ValueType::Array(b, b_len)) => a_len == b_len && is_equivalent(a, b),
        (ValueType::Fields(_, a), ValueType::Fields(_, b)) => {
            a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| is_equivalent(a, b))
        }
        _ => false,
    }
}

/// The type of `value`, unless it is a slice or a view.
pub(super) fn get_value_type(value: &Value) -> Result<ValueType, Error> {
    match value.classify() {
        Some((ParamKind::Value, ty)) => Ok(ty),
        _ => {
            Err(invalid_kernel(format_args!("expected a number, a `bool` or an aggregate, not {}", value.type_name())))
        }
    }
}

/// Fails unless `a` and `b` have one type. The error says that `operation` needs `operands` of one type.
pub(super) fn expect_same_type(
    a: &Value,
    b: &Value,
    operation: impl fmt::Display,
    operands: &str,
) -> Result<(), Error> {
    if is_equivalent(&get_value_type(a)?, &get_value_type(b)?) {
        return Ok(());
    }
    let (a, b) = (a.type_name(), b.type_name());
    Err(invalid_kernel(format_args!("{operation} needs {operands} of one type, not {a} and {b}")))
}
