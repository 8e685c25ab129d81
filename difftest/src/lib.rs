//! Runs random kernels on every target, and compares each bit and each error with the interpreter.
//!
//! ```text
//!                  ┌─▶ graph ─┬─▶ interpreter ─────────────▶ expected
//! seed ─▶ Case ────┤          ├─▶ compiled code, directly ─▶ compared with it
//!        ▲    │    │          └─▶ a call, as users make it ▶ compared with it
//!        └────┘    └─▶ Rust source: a test against the plain function, which covers the macro too
//!        shrink
//! ```
//!
//! One kernel in 32 is saved, has some bytes mutated, and is loaded again before it runs.
//!
//! The binary runs cases until a timeout: `cargo run --release -p spmd-difftest -- --help`.

#![cfg(unix)]

mod buffer;
mod call;
mod call_buffers;
mod calling_convention;
mod campaign;
mod case;
mod direct;
mod expected;
mod generate;
mod graph;
mod guarded;
mod isolate;
mod kernel;
mod mutated;
mod schedule;
mod shrink;
mod source;
mod sum;
mod values;

pub use campaign::{Campaign, Failure};
pub use case::Case;
pub use direct::Mutation;
pub use source::{check_source_mode, run_tests};
