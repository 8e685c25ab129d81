//! The calls, code cache and back ends of `spmd`.
//!
//! This crate is a part of `spmd`, which is the one to depend on. Each directory imports only those below it:
//!
//! | directory | job |
//! |---|---|
//! | [`api`] | the typed, dynamic and Arrow front ends |
//! | `arrow` | null handling and bitmaps, as a stage of the chunk driver |
//! | `execute` | entering code; the chunk driver, threads and fault replay |
//! | [`compile`] | verified kernels, their compiled variants, the cache and inspection |
//! | [`schedule`], [`abi`], [`codegen`] | loop arrangement; Rust's types in memory; machine code |

// The exceptions are marked where their modules are declared.
#![deny(unsafe_code)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("spmd needs a 64-bit little-endian CPU");

#[macro_use]
mod tuples;

pub mod abi;
pub mod api;
#[cfg(feature = "arrow")]
pub mod arrow;
pub mod codegen;
pub mod compile;
mod ending;
mod error;
mod execute;
#[allow(unsafe_code)]
pub mod fma;
#[allow(unsafe_code)]
pub mod lazy;
#[allow(unsafe_code)]
mod platform;
mod reuse;
pub mod schedule;
mod sync;
mod text;

pub use api::{Call, Compiled, Options};
pub use ending::Ending;
pub use error::{Error, ErrorKind};
pub use platform::FloatMode;
