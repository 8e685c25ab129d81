//! Runs a test in a child process, with limits on memory, CPU time and stack size.

use std::process::Command;
use std::{env, thread};

use crate::common::get_emulator_command;

/// Set in the process that runs the test's body.
const CHILD_VARIABLE: &str = "SPMD_TEST_CAPPED";
/// The address space limit, in bytes.
const ADDRESS_SPACE_LIMIT: u64 = 2 << 30;
/// The CPU time limit, in seconds.
const CPU_TIME_LIMIT: u64 = 120;
/// The stack of the body, in bytes: a quarter of what Rust gives a thread.
const STACK_SIZE: usize = 512 << 10;

/// Runs the calling test in a child process, where it calls `body`. Exceeding a limit or overflowing the stack fails
/// the test.
pub fn run_with_limits(body: impl FnOnce() + Send) {
    if env::var_os(CHILD_VARIABLE).is_some() {
        for (resource, limit) in
            [(libc::RLIMIT_AS, ADDRESS_SPACE_LIMIT), (libc::RLIMIT_CPU, CPU_TIME_LIMIT), (libc::RLIMIT_CORE, 0)]
        {
            // SAFETY: the pointer is to a live value.
            assert_eq!(unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) }, 0);
        }
        return thread::scope(|scope| {
            drop(thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, body).unwrap())
        });
    }
    let output = Command::new("env")
        .args(get_emulator_command().split_whitespace())
        .arg(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .env(CHILD_VARIABLE, "")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}{stderr}", output.status);
}
