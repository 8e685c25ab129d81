//! Every operation and every form of access, on every target, against its scalar definition.

#![cfg(unix)]

mod access;
mod arithmetic;
mod code_memory;
#[path = "../common/mod.rs"]
mod common;
#[cfg(target_arch = "x86_64")]
mod encodings;
mod kernel;
mod operation;
mod pinned;
#[cfg(target_arch = "x86_64")]
mod shuffles;
mod values;
