//! What the passes know about a back end, and the interface between compiled code and the runtime.

mod abi;
mod machine;
mod sink;

pub use abi::*;
pub use machine::Machine;
pub use sink::*;
