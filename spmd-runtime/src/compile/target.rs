//! The ways to run a kernel, and the choice among them.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fmt};

use once_cell::race::OnceBox;

use super::debug::{DebugFlags, print_line};
use crate::codegen::{self, Backend};
use crate::error::{Error, ErrorKind};
use crate::text::is_blank;

/// What runs a kernel. Every target gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// The reference interpreter, which runs anywhere and generates no code.
    Interpreter,
    /// Code from Cranelift, with 128-bit vectors. It needs the `cranelift` feature.
    Cranelift,
    /// Code with 256-bit vectors, for x86-64 CPUs with AVX2.
    Avx2,
    /// Code with 512-bit vectors, for x86-64 CPUs with AVX-512.
    Avx512,
}

impl Target {
    /// Every target, from the slowest to the fastest.
    pub const ALL: [Self; 4] = [Self::Interpreter, Self::Cranelift, Self::Avx2, Self::Avx512];

    /// The targets that this process can run, from the slowest to the fastest.
    pub fn available() -> Vec<Self> {
        Self::ALL.into_iter().filter(|target| target.is_available()).collect()
    }

    /// Whether this process can run the target: the CPU supports it, and the system allows executable memory.
    pub fn is_available(self) -> bool {
        // A process can lose that permission at any time, so the result is not cached.
        let is_denied = |error: std::io::Error| error.kind() == std::io::ErrorKind::PermissionDenied;
        self == Self::Interpreter
            || self.backend().is_some() && !codegen::check_executable_memory().is_err_and(is_denied)
    }

    /// The back end, if the target has one for this CPU.
    #[doc(hidden)]
    pub fn backend(self) -> Option<&'static dyn Backend> {
        match self {
            #[cfg(all(feature = "cranelift", any(target_arch = "x86_64", target_arch = "aarch64")))]
            Self::Cranelift => codegen::cranelift::detect_host(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => codegen::x86::detect_avx2(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => codegen::x86::detect_avx512(),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        ["interpreter", "cranelift", "avx2", "avx512"][self as usize]
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads a target's name in any letter case, so `avx512` and `AVX-512` are the same.
impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.replace(|c| is_blank(c) || "-_\"'".contains(c), "");
        Self::ALL.into_iter().find(|target| name.eq_ignore_ascii_case(target.name())).ok_or_else(|| {
            Error::new(ErrorKind::Target, format!("unknown target {text:?}: choose from {}", join_names(&Self::ALL)))
        })
    }
}

fn join_names(targets: &[Target]) -> String {
    targets.iter().map(|target| target.name()).collect::<Vec<_>>().join(", ")
}

/// A target that this CPU supports.
#[derive(Clone, Copy)]
pub(crate) struct TargetChoice {
    pub target: Target,
    /// Whether the user named it, so that no other may replace it.
    pub is_explicit: bool,
}

impl TargetChoice {
    /// Chooses `requested`, or else the target in `SPMD_TARGET`, or else the fastest.
    pub fn new(requested: Option<Target>) -> Result<Self, Error> {
        static DEFAULT: OnceBox<Result<TargetChoice, Error>> = OnceBox::new();
        requested.map_or_else(|| DEFAULT.get_or_init(|| Box::new(Self::from_env())).clone(), Self::from_request)
    }

    fn from_env() -> Result<Self, Error> {
        let text = env::var_os("SPMD_TARGET").unwrap_or_default();
        match text.to_string_lossy().trim_matches(is_blank) {
            "" => {
                let fastest = Target::ALL.into_iter().rfind(|target| target.backend().is_some());
                if fastest.is_none() {
                    warn_of_fallback("this build has no code generator for this CPU");
                }
                Ok(Self { target: fastest.unwrap_or(Target::Interpreter), is_explicit: false })
            }
            name => (name.parse().and_then(Self::from_request))
                .map_err(|error| Error::new(ErrorKind::Target, format_args!("SPMD_TARGET: {error}"))),
        }
    }

    fn from_request(target: Target) -> Result<Self, Error> {
        if target == Target::Interpreter || target.backend().is_some() {
            return Ok(Self { target, is_explicit: true });
        }
        let reason = match target {
            Target::Cranelift if !cfg!(feature = "cranelift") => "needs the `cranelift` feature",
            _ => "does not run on this CPU",
        };
        let message = format!("the target {target} {reason}: choose from {}", join_names(&Target::available()));
        Err(Error::new(ErrorKind::Target, message))
    }
}

/// Reports, once in a process, that the default target is the interpreter because of `cause`.
pub(super) fn warn_of_fallback(cause: impl fmt::Display) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !HAS_WARNED.swap(true, Ordering::Relaxed) {
        let message = format!("kernels run in the interpreter, which is far slower than compiled code: {cause}");
        log::warn!(target: "spmd", "{message}");
        if DebugFlags::from_env().is_some() {
            print_line(format!("SPMD_DEBUG: {message}"));
        }
    }
}
