//! The kernels of the quickstart: on every target against their plain functions, and what their IR holds.

#[path = "../common/mod.rs"]
mod common;

mod bits;
mod ir;
