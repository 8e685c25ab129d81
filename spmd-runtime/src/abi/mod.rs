//! How Rust's values, parameters and outputs lie in memory. [`spmd_ir::types::Signature`] describes the same blocks for the
//! compiler.

pub(crate) mod dynamic;
#[allow(unsafe_code)]
mod option;
pub(crate) mod outputs;
#[allow(unsafe_code)]
pub(crate) mod params;
mod results;
mod shape;
pub(crate) mod strides;
#[allow(unsafe_code)]
mod value;

pub use params::{Borrowed, Constant, Constants, Lend, Lent, Param, Params};
pub use results::{Number, Predicate, Results, Summable};
pub use shape::{Dims, OneDim, Shape};
pub(crate) use value::saturate_to_u32;
pub use value::{Value, Whole, field_of, layout_of, to_bytes};
