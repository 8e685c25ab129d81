//! The code that the macros generate. It is built under strict lints, and `tests/ui` has the errors.

#![forbid(unsafe_code)]
#![warn(clippy::pedantic, missing_debug_implementations, unused_qualifications, unused_results)]

mod constructs;
mod fragments;
mod limits;
mod lints;

use std::fmt::Debug;

use spmd::{Options, Target};

fn get_interpreter_options() -> Options {
    Options::default().target(Target::Interpreter)
}

/// Checks that a kernel with no constants gives what its plain function gives, for `0..$n`.
macro_rules! agrees {
    ($kernel:ident($($argument:expr),*), $n:expr) => {{
        let compiled = $kernel::compile(&crate::get_interpreter_options()).unwrap();
        crate::assert_matches_plain(&compiled.with($($argument),*).collect($n).unwrap(), |i| $kernel($($argument,)* i));
    }};
}
use agrees;

/// Compares `Debug` text, which distinguishes signed zeros and treats all NaNs as equal.
#[track_caller]
fn assert_matches_plain<T: Debug>(results: &[T], plain: impl Fn(usize) -> T) {
    assert_eq!(format!("{results:?}"), format!("{:?}", (0..results.len()).map(plain).collect::<Vec<_>>()));
}
