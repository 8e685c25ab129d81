//! The interface between the runtime and a back end.

use std::io;

use spmd_ir::limits;
use spmd_ir::ssa::Function;
use spmd_ir::target::{Frame, Machine, Status};

use super::memory::ExecutableMemory;

/// The entry point of compiled code. On x86-64 it follows the System V convention under every operating system.
#[cfg(target_arch = "x86_64")]
pub type Entry = unsafe extern "sysv64" fn(arguments: *const u8, frame: *mut Frame) -> Status;
/// The entry point of compiled code.
#[cfg(not(target_arch = "x86_64"))]
pub type Entry = unsafe extern "C" fn(arguments: *const u8, frame: *mut Frame) -> Status;

/// The addresses that are compiled into the code. The caller keeps both alive for as long as the code runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct DataAddresses {
    /// The constant block.
    pub constants: usize,
    /// The kernel's tables.
    pub tables: usize,
}

/// Turns vector IR into machine code.
pub trait Backend: Machine {
    /// Compiles `function`, which was built for this machine.
    ///
    /// # Errors
    /// `QuotaExceeded` if the function exceeds a size limit, `PermissionDenied` if the system forbids executable
    /// memory, `OutOfMemory` if it has none left, and any other kind for an internal error.
    fn compile(&self, function: &Function, addresses: DataAddresses) -> io::Result<Code>;

    /// The assembly of what [`Backend::compile`] emits, line by line, each with its source location if it has one.
    fn disassemble(&self, function: &Function, addresses: DataAddresses) -> Vec<(Option<u16>, String)>;
}

/// Fails with `PermissionDenied` if the system forbids this process to make memory executable.
pub fn check_executable_memory() -> io::Result<()> {
    ExecutableMemory::new(&[0]).map(drop)
}

/// Fails, with a [`LimitError`](limits::LimitError) inside, if a stack frame of `size` bytes exceeds the limit.
pub(super) fn check_frame_size(size: u32) -> io::Result<()> {
    let quantity = "the size in bytes of the stack frame, which holds the local arrays and the spilled values,";
    let result = limits::check(quantity, size as usize, limits::MAX_FRAME_BYTES);
    result.map_err(|error| io::Error::new(io::ErrorKind::QuotaExceeded, error))
}

/// Machine code in executable memory, which is freed on drop.
pub struct Code {
    memory: ExecutableMemory,
    size: usize,
    spill_count: Option<usize>,
}

impl Code {
    /// Publishes `image`, whose first `size` bytes are a function with the signature of [`Entry`].
    pub(super) fn publish(image: &[u8], size: usize, spill_count: Option<usize>) -> io::Result<Self> {
        Ok(Self { memory: ExecutableMemory::new(image)?, size, spill_count })
    }

    /// The entry point.
    pub fn entry(&self) -> Entry {
        // SAFETY: the address is not null, and a back end has put a function with this signature there.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr()) }
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of values that were spilled to the stack, if the back end reports it.
    pub fn spill_count(&self) -> Option<usize> {
        self.spill_count
    }

    /// Keeps the memory from being freed, so that no other code ever has this address.
    pub fn leak(&mut self) {
        self.memory.leak();
    }
}
