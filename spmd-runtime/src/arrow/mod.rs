//! Arrow arrays as the arguments and results of a kernel with one `Dim`.

pub(crate) mod adapter;
mod bits;
mod column;
mod rewrite;
#[allow(unsafe_code)]
pub(crate) mod rows;
mod types;

pub use arrow_array as array;
pub use arrow_buffer as buffer;
pub use types::{Argument, Arguments, Arrays, Dynamic, Test};
