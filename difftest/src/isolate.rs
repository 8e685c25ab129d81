//! Runs checks in a child process, so that a signal or a hang in compiled code is reported as a failure.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitStatus;
use std::ptr;

/// The CPU time limit of one check.
const CPU_TIMEOUT_SECONDS: libc::time_t = if cfg!(debug_assertions) { 60 } else { 5 };
/// The wall-clock limit of one check, which detects a deadlock.
const WALL_TIMEOUT_SECONDS: libc::time_t = 300;
/// The child writes this before each check. All its other output is the error message.
const PROGRESS_MARKER: char = '\0';

/// Runs `check` in a child process, and returns its error, its panic message, or the signal that terminated it.
pub fn run_isolated(check: impl Fn() -> Result<(), String>) -> Result<(), String> {
    run_each_isolated(1, |_| check()).map_err(|(_, message)| message)
}

/// Runs `check` on each of `0..count` in one child process, and returns the first index that fails, with its message.
pub fn run_each_isolated(count: u64, check: impl Fn(u64) -> Result<(), String>) -> Result<(), (u64, String)> {
    let (mut reader, writer) = io::pipe().expect("a pipe");
    // SAFETY: the child only computes, and ends with `_exit`. The C library keeps its allocator usable after `fork`,
    // and kernels run only in children, so no other thread holds a lock that they need.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "{}", io::Error::last_os_error());
    if child == 0 {
        // SAFETY: the pointer is to a live value.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        let panics = writer.try_clone().expect("a second writer");
        panic::set_hook(Box::new(move |info| _ = writeln!(&panics, "{info}")));
        let run_with_timeout = |index| {
            restart_timers();
            write!(&writer, "{PROGRESS_MARKER}").expect("the pipe is open");
            check(index)
        };
        let result = panic::catch_unwind(AssertUnwindSafe(|| (0..count).try_for_each(run_with_timeout)));
        let failed = result.unwrap_or(Err(String::new())).map_err(|message| write!(&writer, "{message}")).is_err();
        // SAFETY: it ends the process, and runs none of the parent's handlers.
        unsafe { libc::_exit(failed.into()) }
    }
    drop(writer);
    let (mut text, mut status) = (String::new(), 0);
    reader.read_to_string(&mut text).expect("the child's text");
    // SAFETY: `status` is a live integer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child, "{}", io::Error::last_os_error());
    let (status, message) = (ExitStatus::from_raw(status), text.trim_start_matches(PROGRESS_MARKER));
    let index = (text.len() - message.len()).saturating_sub(1) as u64;
    match status.signal() {
        _ if status.success() => Ok(()),
        Some(libc::SIGPROF) => Err((index, format!("timeout after {CPU_TIMEOUT_SECONDS} s of CPU time"))),
        Some(libc::SIGALRM) => Err((index, format!("timeout after {WALL_TIMEOUT_SECONDS} s"))),
        Some(_) => Err((index, format!("{message}{status}"))),
        None => Err((index, message.into())),
    }
}

/// Restarts the timers that terminate this process after a timeout.
fn restart_timers() {
    for (timer, seconds) in [(libc::ITIMER_PROF, CPU_TIMEOUT_SECONDS), (libc::ITIMER_REAL, WALL_TIMEOUT_SECONDS)] {
        let [it_interval, it_value] = [0, seconds].map(|tv_sec| libc::timeval { tv_sec, tv_usec: 0 });
        // SAFETY: the first pointer is to a live value, and the second may be null.
        unsafe { libc::setitimer(timer, &libc::itimerval { it_interval, it_value }, ptr::null_mut()) };
    }
}
