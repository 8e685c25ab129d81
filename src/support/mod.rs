//! The items that generated code uses.

#![allow(missing_docs, reason = "most of it is named after the operator that it stands for")]

mod calls;
mod comparisons;
mod deref;
mod guards;
mod iterators;
mod methods;
mod operators;
mod options;
mod overload;
mod sequences;
mod signatures;
mod slots;
mod witness;

pub use spmd_ir::graph::{Graph, GraphError};
pub use spmd_ir::link::{Callee, Function, Slot};
pub use spmd_ir::template::rates::Rate;
pub use spmd_ir::types::{Layout, LayoutKind, Scalar};
pub use spmd_runtime::abi::{Borrowed, Lent, Param, Results};
pub use spmd_runtime::abi::{Whole, field_of, layout_of, to_bytes};
pub use spmd_runtime::compile::{InPlace, Pure, Statics};
pub use spmd_runtime::lazy::LazyRef;

pub use self::calls::*;
pub use self::comparisons::*;
pub use self::deref::*;
pub use self::guards::*;
pub use self::iterators::*;
pub use self::methods::*;
pub use self::operators::*;
pub use self::options::*;
pub use self::overload::*;
pub use self::sequences::*;
pub use self::signatures::*;
pub use self::slots::*;
pub use self::witness::*;

/// Expands to its input if the `arrow` feature is on, which the procedural macros cannot see.
#[cfg(feature = "arrow")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_arrow {
    ($($items:tt)*) => { $($items)* };
}

#[cfg(not(feature = "arrow"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_arrow {
    ($($items:tt)*) => {};
}

pub use __if_arrow as if_arrow;
