//! The front ends: calls of macro kernels, of kernels that are built at run time, and on Arrow arrays.

#[cfg(feature = "arrow")]
mod arrow_call;
mod call;
mod compiled;
mod dynamic_call;
mod dynamic_kernel;
mod number;
mod options;

#[cfg(feature = "arrow")]
pub use arrow_call::ArrowCall;
pub use call::Call;
pub use compiled::Compiled;
pub use dynamic_call::DynCall;
pub use dynamic_kernel::{DynCompiled, DynKernel};
pub use number::{Number, Sums};
pub use options::Options;

pub use crate::abi::dynamic::{Arg, Out};
pub use crate::abi::outputs::Outputs;
