//! The run-time builder.

#[path = "../common/mod.rs"]
mod common;

mod dynamic;
mod helpers;
#[cfg(unix)]
mod rows;
mod typed;
