//! Recruits threads of the current `rayon` pool for a call, without depending on them.
//!
//! A `rayon` scope waits for each task that it spawns to start, which takes arbitrarily long in a busy pool. Here a
//! helper task belongs to the calling thread, not to one call. When it starts, it joins that thread's current call, if
//! there is one. A call therefore waits only for helpers that are working on it, and pending tasks do not accumulate.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{hint, ptr};

use once_cell::race::OnceBox;

use crate::platform::{FloatMode, get_fork_generation};
use crate::reuse::with_workspace;

/// How long a caller spins for its helpers' last chunks before it sleeps.
const SPIN_TIMEOUT: Duration = Duration::from_micros(50);

type Work<'a> = &'a (dyn Fn() + Sync);

/// What a calling thread shares with its helpers.
struct Team {
    /// The address of the current call's [`Work`], or null between calls.
    work: AtomicPtr<()>,
    /// The number of helpers that are spawned and have not started.
    pending_count: AtomicUsize,
    /// The number of helpers that may be using `work`.
    active_count: AtomicUsize,
    caller: Thread,
    fork_generation: usize,
}

impl Default for Team {
    fn default() -> Self {
        let (work, pending_count, active_count) = Default::default();
        Self { work, pending_count, active_count, caller: thread::current(), fork_generation: get_fork_generation() }
    }
}

thread_local! {
    #[expect(clippy::redundant_allocation, reason = "a workspace is boxed")]
    static TEAM: Cell<Option<Box<Arc<Team>>>> = const { Cell::new(None) };
}

/// Returns the size of the current pool, or 1 if the pool is inherited through `fork` and so has no threads.
pub(super) fn count_threads() -> usize {
    static GLOBAL_POOL_GENERATION: OnceBox<usize> = OnceBox::new();
    let pool_generation = match rayon::current_thread_index() {
        None => *GLOBAL_POOL_GENERATION.get_or_init(|| get_fork_generation().into()),
        Some(_) => with_workspace(&TEAM, |team| team.fork_generation),
    };
    if pool_generation == get_fork_generation() { rayon::current_num_threads() } else { 1 }
}

/// Calls `own_work`, while up to `helper_count` threads of the pool each call `helper_work` in this thread's float
/// mode. Returns when `own_work` and the helpers that have joined are finished.
pub(super) fn run_with_helpers<T>(helper_count: usize, helper_work: Work<'_>, own_work: impl FnOnce() -> T) -> T {
    let mode = FloatMode::get_current();
    let work: Work<'_> = &|| mode.run_scoped(helper_work);
    with_workspace(&TEAM, |team| {
        team.work.store((&raw const work).cast_mut().cast(), SeqCst);
        let _guard = JoinOnDrop(team);
        for _ in team.pending_count.load(SeqCst)..helper_count {
            team.pending_count.fetch_add(1, SeqCst);
            let team = Arc::clone(team);
            rayon::spawn(move || run_helper(&team));
        }
        own_work()
    })
}

fn run_helper(team: &Team) {
    team.pending_count.fetch_sub(1, SeqCst);
    team.active_count.fetch_add(1, SeqCst);
    let _guard = LeaveOnDrop(team);
    // SAFETY: the caller clears the pointer and then waits for `active_count` to be 0, before the work goes out of
    // scope. This thread has incremented the count and then read the pointer, and all four accesses are in one order.
    if let Some(work) = unsafe { team.work.load(SeqCst).cast::<Work<'_>>().as_ref() } {
        work();
    }
}

/// Ends a helper's use of the work.
struct LeaveOnDrop<'a>(&'a Team);

impl Drop for LeaveOnDrop<'_> {
    fn drop(&mut self) {
        if self.0.active_count.fetch_sub(1, SeqCst) == 1 {
            self.0.caller.unpark();
        }
    }
}

/// Withdraws the work, and waits for the helpers that are using it.
struct JoinOnDrop<'a>(&'a Team);

impl Drop for JoinOnDrop<'_> {
    fn drop(&mut self) {
        self.0.work.store(ptr::null_mut(), SeqCst);
        let start_time = Instant::now();
        while self.0.active_count.load(SeqCst) > 0 {
            if start_time.elapsed() < SPIN_TIMEOUT { hint::spin_loop() } else { thread::park() }
        }
    }
}
