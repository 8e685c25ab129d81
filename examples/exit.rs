//! The exit code of a program that writes to a pipe.

use std::error::Error;
use std::io;
use std::process::ExitCode;

/// Prints the error in `result`, if any, and returns the exit code. A broken pipe, as `head` causes, is a success.
pub fn report_result(result: Result<(), Box<dyn Error>>) -> ExitCode {
    match result {
        Err(error)
            if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) =>
        {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
