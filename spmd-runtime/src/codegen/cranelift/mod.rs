//! The Cranelift back end, with 128-bit vectors, for x86-64 from SSE2 on and for AArch64.
//!
//! Every vector is a whole Cranelift vector, of which a narrower one uses the low lanes. A mask is a vector of
//! integers with all bits set or none, and a `bool` is a byte that is 0 or 1. The code calls nothing: whatever
//! Cranelift would hand to a library is left to [`spmd_ir::legalize`].

mod arithmetic;
mod convert;
mod disassemble;
mod lanes;
mod legality;
mod memory;
mod regalloc_choice;
mod sink;
mod translate;

use std::cell::Cell;
use std::io;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, CompiledCode, Context};
use once_cell::race::OnceBox;
use spmd_ir::ssa::{Builder, Function, Inst};
use spmd_ir::target::Machine;

use super::backend::{Backend, Code, DataAddresses, check_frame_size};
use crate::reuse::with_workspace;
use legality::{Features, VECTOR_BYTES};
use translate::translate_function;

/// The back end for this CPU, if Cranelift has one.
pub fn detect_host() -> Option<&'static dyn Backend> {
    static HOST: OnceBox<Option<Cranelift>> = OnceBox::new();
    Some(HOST.get_or_init(|| Box::new(Cranelift::new(&[]))).as_ref()?)
}

/// The back ends for a CPU with no more than SSE4.2, and for one with no more than SSE2.
#[cfg(target_arch = "x86_64")]
pub fn list_pre_avx_backends() -> [&'static dyn Backend; 2] {
    const SINCE_AVX: &str = "avx avx2 fma avx_vnni bmi1 bmi2 lzcnt avx512f avx512dq avx512vbmi avx512bitalg avx512vnni";
    static BACKENDS: OnceBox<[Cranelift; 2]> = OnceBox::new();
    let create = |since_sse2: &str| {
        let disabled = Vec::from_iter(SINCE_AVX.split(' ').chain(since_sse2.split_whitespace()));
        Cranelift::new(&disabled).expect("Cranelift compiles for x86-64")
    };
    let [sse42, sse2] = BACKENDS.get_or_init(|| Box::new(["", "sse3 ssse3 sse41 sse42 popcnt"].map(create)));
    [sse42, sse2]
}

struct Cranelift {
    /// The compiler with each of the register allocators that [`regalloc_choice`] chooses from.
    backtracking: OwnedTargetIsa,
    single_pass: OwnedTargetIsa,
    features: Features,
}

struct Workspace(Context);

impl Default for Workspace {
    fn default() -> Self {
        Self(Context::new())
    }
}

/// Cranelift's compiler for this CPU, without the `disabled` features.
fn build_host_isa(allocator: &str, disabled: &[&str]) -> Option<OwnedTargetIsa> {
    let mut flags = settings::builder();
    for (name, value) in [
        // The builder has optimised already. Cranelift's optimiser would put interleaved chains one after another.
        ("opt_level", "none"),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let mut cpu = cranelift_native::builder().ok()?;
    // What Cranelift takes from AVX-512, `vpmullq` and `vpermi2b`, is slower than what it replaces.
    for feature in disabled.iter().chain(cfg!(target_arch = "x86_64").then_some(&"avx512vl")) {
        cpu.set(&format!("has_{feature}"), "false").expect("Cranelift has this setting");
    }
    cpu.finish(settings::Flags::new(flags)).ok()
}

/// `error` with its cause, and with the kind that [`Backend::compile`] documents.
fn convert_error(error: CodegenError, function: &Function) -> io::Error {
    let (kind, cause) = match error {
        CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => {
            (io::ErrorKind::QuotaExceeded, error.to_string())
        }
        // Only `Debug` lists the verifier's errors.
        _ => (io::ErrorKind::Other, format!("{error:?}")),
    };
    io::Error::new(kind, format!("Cranelift cannot compile these {} instructions: {cause}", function.insts.len()))
}

impl Cranelift {
    fn new(disabled: &[&str]) -> Option<Self> {
        let [backtracking, single_pass] = ["backtracking", "single_pass"].map(|name| build_host_isa(name, disabled));
        Some(Self {
            features: Features::from_isa(backtracking.as_deref()?),
            backtracking: backtracking?,
            single_pass: single_pass?,
        })
    }

    /// Compiles `function`, and passes the result to `consume`.
    fn with_code<R>(&self, function: &Function, data: DataAddresses, consume: fn(&CompiledCode) -> R) -> io::Result<R> {
        thread_local!(static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
        with_workspace(&WORKSPACE, |Workspace(context)| {
            let mut compile = |isa: &OwnedTargetIsa| {
                context.clear();
                translate_function(function, data, self.features, isa.default_call_conv(), &mut context.func);
                let code = context.compile(&**isa, &mut ControlPlane::default());
                let code = code.map_err(|error| convert_error(error.inner, function))?;
                assert!(code.buffer.relocs().is_empty(), "compiled code calls nothing");
                check_frame_size(code.buffer.frame_layout().expect("a function has a frame").frame_to_fp_offset)
            };
            if regalloc_choice::is_small(function) {
                compile(&self.backtracking)?;
            } else if let Err(error) = compile(&self.single_pass) {
                if regalloc_choice::is_tractable(function) { compile(&self.backtracking) } else { Err(error) }?;
            }
            Ok(consume(context.compiled_code().expect("it has compiled")))
        })
    }
}

impl Machine for Cranelift {
    fn vector_bytes(&self) -> u32 {
        VECTOR_BYTES
    }

    fn vector_registers(&self) -> u32 {
        if self.features.neon { 32 } else { 16 }
    }

    fn has_mask_registers(&self) -> bool {
        false
    }

    fn supports(&self, inst: &Inst, builder: &Builder) -> bool {
        self.features.can_translate(inst, builder)
    }
}

impl Backend for Cranelift {
    fn compile(&self, function: &Function, addresses: DataAddresses) -> io::Result<Code> {
        self.with_code(function, addresses, |code| Code::publish(code.code_buffer(), code.code_buffer().len(), None))?
    }

    fn disassemble(&self, function: &Function, addresses: DataAddresses) -> Vec<(Option<u16>, String)> {
        let lines = self.with_code(function, addresses, disassemble::disassemble_code);
        lines.unwrap_or_else(|error| vec![(None, format!("; {error}"))])
    }
}
