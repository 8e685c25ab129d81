//! The intermediate representations, interpreter and passes of the `spmd` compiler. Nothing here knows an instruction set.
//!
//! ```text
//! Graph ──construct──▶ KernelBody ──specialize──▶ loop IR ──vectorize──▶ vector IR ──▶ a back end
//!   │   (once per process)          (each compile: `pipeline`)
//!   └──▶ interpreter
//! ```
//!
//! This crate is a part of `spmd`, which is the one to depend on.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod graph;
pub mod legalize;
pub mod limits;
pub mod link;
mod optimize;
pub mod pipeline;
mod request;
pub mod ssa;
pub mod target;
pub mod template;
pub mod text;
pub mod traversal;
pub mod types;
pub mod vectorize;
