//! `SPMD_DEBUG`, which shows each compile of an unmodified program.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::{env, mem, process};

use once_cell::race::OnceBox;

use crate::codegen::Code;
use crate::sync::ProcessLocal;
use crate::text::escape_control_chars;

/// The words of `SPMD_DEBUG`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct DebugFlags {
    /// Print the graph, and the IR after each pass.
    pub ir: bool,
    /// Print the assembly.
    pub asm: bool,
    /// Print what `explain` returns.
    pub explain: bool,
    /// Print the time of each stage.
    pub time: bool,
    /// Name the code for `perf report`.
    pub perf: bool,
}

impl DebugFlags {
    /// Returns the flags, unless none is set.
    #[inline]
    pub fn from_env() -> Option<Self> {
        static FLAGS: OnceBox<DebugFlags> = OnceBox::new();
        let parse = || Self::parse(&env::var_os("SPMD_DEBUG").unwrap_or_default().to_string_lossy());
        Some(*FLAGS.get_or_init(|| Box::new(parse()))).filter(|&flags| flags != Self::default())
    }

    fn parse(text: &str) -> Self {
        let mut flags = Self::default();
        for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
            match word {
                "" | "0" => {}
                "ir" => flags.ir = true,
                "asm" => flags.asm = true,
                "explain" => flags.explain = true,
                "time" => flags.time = true,
                "perf" => flags.perf = true,
                "all" | "1" => flags = Self { ir: true, asm: true, explain: true, time: true, ..flags },
                _ => print_line(format!(
                    "SPMD_DEBUG: unknown word `{word}`: choose from ir, asm, explain, time, all, perf"
                )),
            }
        }
        flags
    }
}

/// Writes `line` to standard error in one call. A closed stream is no reason to fail a compile.
pub(super) fn print_line(line: String) {
    // A duplicate descriptor avoids the lock in `Stderr`, which a child process may have inherited in the locked state.
    #[cfg(unix)]
    let stream = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(fs::File::from);
    #[cfg(not(unix))]
    let stream = io::Result::Ok(io::stderr());
    _ = stream.and_then(|mut stream| stream.write_all((line + "\n").as_bytes()));
}

/// Lists `code` as `symbol` in the file where `perf` looks for generated code.
///
/// That file has no timestamps, so the code is never freed: its address would get a second name.
pub(super) fn append_to_perf_map(code: &mut Code, symbol: &str) {
    static IS_CREATED: ProcessLocal<Mutex<bool>> = ProcessLocal::new();
    code.leak();
    let path = format!("/tmp/perf-{}.map", process::id());
    let mut is_created = IS_CREATED.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
    if !mem::replace(&mut *is_created, true) {
        // An earlier process with the same ID may have left its symbols.
        _ = fs::remove_file(&path);
    }
    let line = format!("{:x} {:x} {}\n", code.entry() as usize, code.size(), escape_control_chars(symbol));
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
    if let Err(error) =
        options.create(true).append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes()))
    {
        print_line(format!("SPMD_DEBUG: cannot write {path}: {error}"));
    }
}
