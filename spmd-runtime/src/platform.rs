//! The state of the thread and of the process that `std` does not expose.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The control bits of a thread's floating-point unit: the rounding direction, and whether subnormals are flushed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(u64);

impl FloatMode {
    /// IEEE 754's default, which Rust assumes.
    pub const DEFAULT: Self = Self(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 });

    /// Reads the mode of the calling thread.
    pub fn get_current() -> Self {
        let mut bits = 0u64;
        // SAFETY: the instruction writes only `bits`.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mrs {}, fpcr", inout(reg) bits, options(nostack, preserves_flags));
        }
        // The low six bits of MXCSR are status flags.
        Self(if cfg!(target_arch = "x86_64") { bits & !0x3f } else { bits })
    }

    /// Calls `body` in this mode, and then restores the thread's own.
    #[inline(never)]
    pub fn run_scoped<T>(self, body: impl FnOnce() -> T) -> T {
        struct RestoreOnDrop(FloatMode);
        impl Drop for RestoreOnDrop {
            fn drop(&mut self) {
                self.0.set_current();
            }
        }
        let previous = Self::get_current();
        let _guard = (previous != self).then(|| {
            self.set_current();
            RestoreOnDrop(previous)
        });
        // The optimiser must not move the arithmetic of `body` across a change of mode.
        std::hint::black_box(std::hint::black_box(body)())
    }

    fn set_current(self) {
        // SAFETY: the bits are the default, or were read from the same register of a thread in this process.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("msr fpcr, {}", in(reg) self.0, options(nostack));
        }
    }
}

/// Returns a number that is constant within a process, and greater in each child that it forks from now on.
pub(crate) fn get_fork_generation() -> usize {
    static GENERATION: AtomicUsize = AtomicUsize::new(0);
    #[cfg(unix)]
    {
        static IS_REGISTERED: once_cell::race::OnceBool = once_cell::race::OnceBool::new();
        extern "C" fn increment_generation() {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the handler is async-signal-safe. Threads that race may each register it, which is harmless.
        IS_REGISTERED.get_or_init(|| unsafe { libc::pthread_atfork(None, None, Some(increment_generation)) } == 0);
    }
    GENERATION.load(Ordering::Relaxed)
}
