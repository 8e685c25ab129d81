//! What earlier calls have measured: whether a call gains from threads, and how long the kernel's loops run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::definition::Definition;

pub(crate) const PICOSECONDS_PER_MICROSECOND: u64 = 1_000_000;
/// Work that takes fewer picoseconds than this gains nothing from waking other threads.
pub(crate) const MIN_PARALLEL_TIME: u64 = 40 * PICOSECONDS_PER_MICROSECOND;
/// A call of a kernel without loops is serial, with no timing, if it runs at most this many operations.
const MAX_SERIAL_OPERATIONS: usize = 1 << 16;

/// A loop that runs this often takes milliseconds, which hides the cost of a timeout.
const INITIAL_ITERATION_BUDGET: u64 = 1 << 20;

/// The measurements of one handle.
pub(crate) struct Profile {
    iteration_budget: AtomicU64,
    element_time: AtomicU64,
    /// The maximum element count that may stay serial on the evidence of an earlier call's timing.
    max_estimated_len: u64,
    /// The maximum element count that stays serial with no timing.
    max_serial_len: u64,
}

impl Profile {
    pub fn new(definition: &Definition) -> Self {
        // With a loop, the next call's elements may take any time.
        let (max_estimated_len, max_serial_len) = if definition.has_loops {
            (128, 1)
        } else {
            (1 << 20, MAX_SERIAL_OPERATIONS / definition.graph.nodes.len().max(1))
        };
        Self {
            iteration_budget: INITIAL_ITERATION_BUDGET.into(),
            element_time: AtomicU64::new(0),
            max_estimated_len,
            max_serial_len: max_serial_len as u64,
        }
    }

    /// The iteration budget with which a call starts.
    #[inline]
    pub fn iteration_budget(&self) -> u64 {
        self.iteration_budget.load(Relaxed)
    }

    /// Records that elements which ended needed `budget`, so that later calls do not time out on such elements.
    pub fn record_iteration_budget(&self, budget: u64) {
        self.iteration_budget.fetch_max(budget, Relaxed);
    }

    /// The picoseconds that an element takes, or 0 before the first timing.
    #[inline]
    pub fn element_time(&self) -> u64 {
        self.element_time.load(Relaxed)
    }

    /// Whether `len` elements are known to be too little work to parallelize.
    #[inline]
    pub fn is_too_short_for_threads(&self, len: u64) -> bool {
        let estimate_time = || self.element_time().saturating_mul(len);
        len <= self.max_serial_len || len <= self.max_estimated_len && (1..MIN_PARALLEL_TIME).contains(&estimate_time())
    }

    /// Records that `len` elements took `time`. A change of under 25% is dropped, to spare other threads' caches.
    pub fn record_time(&self, time: Duration, len: u64) {
        let (old, new) = (self.element_time(), compute_element_time(time, len));
        if old.abs_diff(new) > old / 4 {
            self.element_time.store(new, Relaxed);
        }
    }
}

/// Divides `time` by `len`, in picoseconds.
pub(crate) fn compute_element_time(time: Duration, len: u64) -> u64 {
    ((time.as_nanos() as u64).saturating_mul(1000) / len).max(1)
}
