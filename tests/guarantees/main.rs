//! What `docs/guarantees.md` promises about memory, limits and saved kernels.

#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../../spmd-ir/tests/graph/writer.rs"]
#[allow(dead_code, reason = "the tests of `spmd-ir` use the rest")]
mod writer;

mod buffers;
mod executable;
mod large_offsets;
mod leaks;
mod limits;
mod memory_usage;
mod regressions;
mod saving;
mod stack;
mod subprocess;
