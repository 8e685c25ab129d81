//! The back ends, which turn vector IR into machine code in executable memory.

#[allow(unsafe_code)]
mod backend;
#[cfg(all(feature = "cranelift", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod cranelift;
#[allow(unsafe_code)]
mod memory;
#[cfg(target_arch = "x86_64")]
mod regalloc;
#[cfg(target_arch = "x86_64")]
pub mod x86;

pub use backend::{Backend, Code, DataAddresses, Entry, check_executable_memory};
