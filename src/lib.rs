//! Write a Rust function for one element, and run it as SIMD code compiled at run time.
//!
//! ```
//! #[spmd::kernel]
//! fn scale(x: &[f32], s: f32, i: spmd::Dim) -> f32 {
//!     x[i] * s
//! }
//!
//! assert_eq!(scale::with(&[1.0, 2.0], 10.0).collect(2)?, [10.0, 20.0]);
//! assert_eq!(scale(&[1.0, 2.0], 10.0, 1), 20.0); // still a plain function, with the same bits
//! # Ok::<(), spmd::Error>(())
//! ```
//!
//! Start at [`kernel`]. [`Call`] has the ways to run one, and [`Compiled`] holds its code. The manual, with a tutorial
//! and the language, is in the package's `docs` directory.

#![deny(unsafe_code)]

// Generated code names this crate, here too.
extern crate self as spmd;

pub mod builder;
mod choice;
mod support;

pub mod math;
pub mod random;

pub use ndarray;
pub use spmd_macros::{Value, function, kernel};
pub use spmd_runtime::abi::{Shape, Value};
pub use spmd_runtime::api::Outputs;
pub use spmd_runtime::compile::{Inspection, Kernel, Target};
pub use spmd_runtime::schedule::{Progress, Schedule, Trial, Tuner, Tuning};
pub use spmd_runtime::{Call, Compiled, Ending, Error, ErrorKind, Options};

pub use self::choice::select;

/// The position of the element being computed, along one axis.
pub type Dim = usize;

/// Arrow arrays as the arguments and results of a kernel with one `Dim`.
///
/// `name::with_arrow` is `name::with`, but takes a primitive or boolean array wherever the kernel takes a slice. The
/// arrays have one length, which is the range. A row is null if it is null in any of them, or if it reads a null from
/// another row. A null row never faults, is null in the output, and is left out of reductions and searches.
#[cfg(feature = "arrow")]
pub mod arrow {
    pub use spmd_runtime::api::ArrowCall;
    pub use spmd_runtime::arrow::{Argument, Arguments, Arrays, Dynamic, Test};
    #[doc(no_inline)]
    pub use spmd_runtime::arrow::{array, buffer};
}

/// Kernels whose graph and types are known only at run time: built there, or loaded from bytes.
pub mod dynamic {
    pub use spmd_ir::graph::Graph;
    pub use spmd_ir::types::{Field, Layout, LayoutKind, Param, ParamKind, Scalar, Signature};
    pub use spmd_runtime::api::{Arg, DynCall, DynCompiled, DynKernel, Number, Out, Sums};
}

/// What generated code uses. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::support::*;
}

#[cfg(doctest)]
#[doc = include_str!("../docs/builder.md")]
struct BuilderDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/language.md")]
struct LanguageDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct TutorialDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/calls.md")]
struct CallsDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/schedules.md")]
struct SchedulesDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/profiling.md")]
struct ProfilingDocs;

#[cfg(all(doctest, feature = "arrow"))]
#[doc = include_str!("../docs/arrow.md")]
struct ArrowDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/math.md")]
struct MathDocs;

#[cfg(doctest)]
#[doc = include_str!("../docs/architecture.md")]
struct ArchitectureDocs;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
