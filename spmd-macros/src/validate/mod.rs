//! The checks that generate no code: the signature, the placement of attributes, and the rate constraints.

mod attributes;
mod rates;
mod signature;

pub use self::rates::{check_rates, format_rate_notes};
use crate::error::Errors;
use crate::parse::Function;

/// Checks all that needs no template. Lowering reports the unsupported expressions.
pub fn check_function(function: &Function, errors: &mut Errors) {
    signature::check_signature(function, errors);
    attributes::check_attributes(function, errors);
}
