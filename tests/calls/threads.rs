//! A call never waits for a thread that is not working on it: in a busy pool, or after `fork`.

use std::sync::Barrier;

use spmd::Dim;

#[spmd::kernel]
fn add_offset(#[constant] offset: u64, i: Dim) -> u64 {
    i as u64 + offset
}

/// Runs a call that is long enough to recruit threads, and returns whether its result is right.
fn run_parallel_sum() -> bool {
    const LEN: u64 = 1 << 21;
    add_offset::with(0).par().sum(LEN as usize) == Ok(LEN * (LEN - 1) / 2)
}

#[test]
fn par_returns_while_every_thread_of_the_pool_is_blocked() {
    crate::environment::run_in_child_process(&[], || {
        let barrier = std::sync::Arc::new(Barrier::new(rayon::current_num_threads() + 1));
        let shared = barrier.clone();
        rayon::spawn_broadcast(move |_| (0..2).for_each(|_| _ = shared.wait()));
        barrier.wait();
        assert!(run_parallel_sum());
        barrier.wait();
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_forked_child_compiles_and_runs_in_parallel_whatever_other_threads_held() {
    use std::sync::atomic::{AtomicBool, Ordering};
    crate::environment::run_in_child_process(&[], || {
        let cycle_constants = || (1..900).all(|offset| add_offset::with(offset).sum(1) == Ok(offset));
        assert!(run_parallel_sum() && cycle_constants());
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    assert!(cycle_constants())
                }
            });
            let fork_and_wait = |offset| {
                let mut status = -1;
                // SAFETY: the child exits without unwinding, and the alarm ends it if it hangs.
                unsafe {
                    if libc::fork() == 0 {
                        libc::alarm(20);
                        libc::_exit(i32::from(!(add_offset::with(offset).sum(1) == Ok(offset) && run_parallel_sum())));
                    }
                    libc::wait(&mut status);
                }
                status
            };
            let failure = (1000..1100).map(fork_and_wait).find(|&status| status != 0);
            is_done.store(true, Ordering::Relaxed);
            assert_eq!(failure, None);
        });
    });
}
