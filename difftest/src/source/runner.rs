//! Builds Rust source against `spmd` with rustc, and runs its tests.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::{env, fs, io};

use serde_json::{Deserializer, Value};

/// The CPU time limit of each child process, in seconds.
const CPU_TIME_LIMIT: u64 = 600;
/// The data size limit of each child process, in bytes.
const DATA_SIZE_LIMIT: u64 = 4 << 30;

/// Builds and runs the tests in `text`. After a failure the source file is kept, and the error gives its path.
pub fn run_tests(name: &str, text: &str) -> io::Result<()> {
    let executable = env::temp_dir().join(format!("spmd_{name}_{}", process::id()));
    let source = executable.with_extension("rs");
    fs::write(&source, text)?;

    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    // The reference is a release build, in which integers wrap.
    rustc.args(["--edition=2024", "--test", "-Coverflow-checks=off", "-o"]).arg(&executable).arg(&source);
    rustc.args(build_library()?).env("CARGO_MANIFEST_DIR", env!("CARGO_MANIFEST_DIR"));
    run_with_limits(&mut rustc)?;
    let result = run_with_limits(Command::new(&executable).arg("--quiet").env("RUST_BACKTRACE", "0"));
    fs::remove_file(executable)?;
    result.map_err(|error| io::Error::other(format!("{error}, in {}", source.display())))?;
    fs::remove_file(source)
}

/// Builds `spmd` with cargo, and returns the rustc arguments that link it.
///
/// The paths come from cargo's JSON messages, because the layout of its build directory is unspecified. Cranelift is
/// left out: it would be compiled again for this feature selection, and the macro's output does not depend on it.
fn build_library() -> io::Result<Vec<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--package=spmd", "--no-default-features", "--message-format=json"]);
    let messages = run_with_limits(cargo.current_dir(env!("CARGO_MANIFEST_DIR")))?;
    let mut arguments = Vec::new();
    for message in Deserializer::from_str(&messages).into_iter::<Value>() {
        let message = message?;
        for path in message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            arguments.extend(Path::new(path).parent().map(|parent| format!("-Ldependency={}", parent.display())));
            arguments.extend((message["target"]["name"] == "spmd").then(|| format!("--extern=spmd={path}")));
        }
    }
    Ok(arguments)
}

/// Runs `command` with limits on CPU time and memory, and returns its standard output.
fn run_with_limits(command: &mut Command) -> io::Result<String> {
    let set_limits = || {
        for (resource, limit) in [(libc::RLIMIT_CPU, CPU_TIME_LIMIT), (libc::RLIMIT_DATA, DATA_SIZE_LIMIT)] {
            // SAFETY: the pointer is to a live value.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) };
        }
        Ok(())
    };
    // SAFETY: `set_limits` only makes system calls.
    let output = unsafe { command.pre_exec(set_limits) }.output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    if !output.status.success() {
        let program = command.get_program().display();
        return Err(io::Error::other(format!("{stdout}{stderr}{program} failed with {}", output.status)));
    }
    Ok(stdout.into())
}
