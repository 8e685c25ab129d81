//! Helpers that the test binaries share. Each takes them with `#[path = "../common/mod.rs"] mod common;`.

#![allow(dead_code, unused_imports, reason = "no binary uses them all")]

#[cfg(unix)]
mod guarded;

use std::env;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

#[cfg(unix)]
pub use guarded::{GuardSide, Guarded};
use spmd::{Error, Options, Target};

/// The command that cargo runs the tests under, if any. It has to start a second process too.
pub fn get_emulator_command() -> String {
    env::var(format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", env::consts::ARCH.to_uppercase())).unwrap_or_default()
}

/// The targets that this CPU runs. The first call names the others, where the test harness does not hide it.
pub fn list_targets() -> Vec<Target> {
    static REPORT: Once = Once::new();
    REPORT.call_once(|| {
        for target in Target::ALL.into_iter().filter(|target| !target.is_available()) {
            _ = writeln!(io::stderr(), "note: the target {target} is not available here, and is not tested");
        }
    });
    Target::available()
}

/// Runs `check` with options for each target that this CPU runs. A failure names the target.
#[track_caller]
pub fn on_every_target(mut check: impl FnMut(&Options) -> Result<(), Error>) {
    for target in list_targets() {
        match panic::catch_unwind(AssertUnwindSafe(|| check(&Options::default().target(target)))) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => panic!("on the target {target}: {error:?}"),
            Err(_) => panic!("the check above failed on the target {target}"),
        }
    }
}
