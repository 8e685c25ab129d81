//! Builds the C and ISPC kernels of `peers/` as shared libraries, and loads them.
//!
//! A library is kept beside the executable, under a hash of its command and sources, so it is built once.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs, mem};

use anyhow::{Context, Result, ensure};
use libloading::Library;
use rayon::prelude::*;
use spmd::Target;

/// ISPC's widths for each instruction set. The first is its default there, unless ISPC itself says otherwise.
const ISPC_WIDTHS: [(Target, [&str; 4]); 2] = [
    (Target::Avx512, ["avx512skx-i32x16", "avx512skx-i32x8", "avx512skx-i16x32", "avx512skx-i8x64"]),
    (Target::Avx2, ["avx2-i32x8", "avx2-i32x16", "avx2-i16x16", "avx2-i8x32"]),
];

/// Without `-fno-tree-ter`, gcc puts interleaved chains back one after another.
const C_FLAGS: &str = "-O2 -shared -fPIC -ffp-contract=off -fno-strict-aliasing -fno-tree-ter -falign-loops=64";

/// What a peer is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerKind {
    /// C intrinsics.
    C,
    /// ISPC, for the target that it chooses by itself on a CPU with this instruction set.
    IspcDefault,
    /// ISPC, at another width.
    Ispc,
}

/// One build of the peers' kernels.
pub struct Peer {
    /// ISPC's target, or the width of C's vectors.
    pub name: String,
    /// What it is written in.
    pub kind: PeerKind,
    /// The target of `spmd` that has the same vectors.
    pub spmd_target: Target,
    /// Without and with fused multiply-adds.
    libraries: [&'static Library; 2],
}

/// A function of a peer.
#[derive(Clone, Copy)]
pub struct Symbol(*const ());

impl Symbol {
    /// The function, as an `F`.
    ///
    /// # Safety
    ///
    /// `F` is a function pointer of the right type.
    #[inline]
    pub unsafe fn cast<F>(self) -> F {
        // SAFETY: the caller's promise.
        unsafe { mem::transmute_copy(&self.0) }
    }
}

impl Peer {
    /// The peer's version of a kernel, if it has one.
    pub fn find_symbol(&self, kernel: &str, fma: bool) -> Option<Symbol> {
        // SAFETY: only the address is taken.
        let symbol = unsafe { self.libraries[usize::from(fma)].get::<*const ()>(kernel.as_bytes()) };
        symbol.ok().map(|address| Symbol(*address))
    }
}

/// Builds and loads the peers of `targets` that can run on this machine. Reports skipped peers on standard error.
pub fn load_peers(targets: &[Target]) -> Result<Vec<Peer>> {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) || !Target::Avx2.is_available() {
        eprintln!("C and ISPC are skipped: they need Linux on an x86-64 CPU with AVX2");
        return Ok(Vec::new());
    }
    if !Target::Avx512.is_available() {
        eprintln!("The AVX-512 peers are skipped: they need a CPU such as Zen 4, Skylake-X or a later one");
    }
    if run_command(&mut create_command("CC", "gcc"), "--version").is_err() {
        eprintln!("C and ISPC are skipped: install gcc (`apt install gcc`), or set CC to it");
        return Ok(Vec::new());
    }
    let c = [(Target::Avx512, "C 512"), (Target::Avx2, "C 256"), (Target::Cranelift, "C 128")];
    let mut configurations: Vec<_> = c.map(|(spmd_target, name)| (name.to_owned(), PeerKind::C, spmd_target)).into();
    match get_default_ispc_target() {
        Ok(default) => configurations.extend(ISPC_WIDTHS.iter().flat_map(|(spmd_target, widths)| {
            let first = if default.starts_with(&spmd_target.to_string()) { &default } else { widths[0] };
            let others = widths.iter().filter(move |&&width| width != first);
            let others = others.map(|&width| (width.to_owned(), PeerKind::Ispc, *spmd_target));
            [(first.to_owned(), PeerKind::IspcDefault, *spmd_target)].into_iter().chain(others)
        })),
        Err(_) => eprintln!(
            "ISPC is skipped: install it (`micromamba install -c conda-forge ispc`, or from https://ispc.github.io), \
             then put it on PATH or set ISPC to it"
        ),
    }
    configurations.retain(|(_, _, spmd_target)| targets.contains(spmd_target) && spmd_target.is_available());
    (configurations.into_par_iter())
        .map(|(name, kind, spmd_target)| {
            let build = |fma| {
                if kind == PeerKind::C { build_c(spmd_target, fma) } else { build_ispc("kernels.ispc", &name, fma) }
            };
            Ok(Peer { libraries: [build(false)?, build(true)?], name, kind, spmd_target })
        })
        .collect()
}

/// Loads the functions of ISPC's standard library, at its default width for the vectors of `spmd_target`.
pub fn load_ispc_math(spmd_target: Target) -> Result<&'static Library> {
    let widths = ISPC_WIDTHS.iter().find(|(target, _)| *target == spmd_target && spmd_target.is_available());
    let (_, [width, ..]) = widths.with_context(|| format!("ISPC is not compared with the target {spmd_target}"))?;
    build_ispc("math.ispc", width, true).context("ISPC is skipped: put it on PATH, or set ISPC to it")
}

/// Returns the first line of each installed compiler's `--version` output.
pub fn get_compiler_versions() -> Vec<String> {
    let outputs = [create_command("ISPC", "ispc"), create_command("CC", "gcc"), create_command("RUSTC", "rustc")];
    let outputs = outputs.into_iter().filter_map(|mut tool| run_command(&mut tool, "--version").ok());
    outputs.filter_map(|text| Some(text.lines().next()?.split(" (build").next()?.to_owned())).collect()
}

/// Returns ISPC's default target on this CPU, which it names in a warning before it rejects an empty program.
fn get_default_ispc_target() -> Result<String> {
    let warning = String::from_utf8(create_command("ISPC", "ispc").arg("-").output()?.stderr)?;
    Ok(warning.split('"').nth(1).unwrap_or_default().to_owned())
}

fn build_c(spmd_target: Target, fma: bool) -> Result<&'static Library> {
    let (width, arch) = match spmd_target {
        Target::Avx512 => (64, "native"),
        Target::Avx2 => (32, "x86-64-v3"),
        _ => (16, "x86-64-v3"),
    };
    let flags = format!("{C_FLAGS} -mtune=native -march={arch} -DWIDTH={width} -DFUSED={} kernels.c", u8::from(fma));
    load_or_build(&flags, &["kernels.c", "simd.h"], |library| {
        run_command(create_command("CC", "gcc").arg("-o").arg(library), &flags)
    })
}

fn build_ispc(source: &str, target: &str, fma: bool) -> Result<&'static Library> {
    let flags = format!("-O3 --pic --woff --target={target} {source} {}", if fma { "" } else { "--opt=disable-fma" });
    load_or_build(&flags, &[source], |library| {
        let object = library.with_added_extension("o");
        run_command(create_command("ISPC", "ispc").arg("-o").arg(&object), &flags)?;
        let linked = run_command(create_command("CC", "gcc").arg(&object).arg("-o").arg(library), "-shared");
        fs::remove_file(object)?;
        linked
    })
}

/// Loads the library that `build` makes of `sources` with `flags`. It stays loaded, so no [`Symbol`] dangles.
fn load_or_build(
    flags: &str,
    sources: &[&str],
    build: impl FnOnce(&Path) -> Result<String>,
) -> Result<&'static Library> {
    let mut hasher = DefaultHasher::new();
    flags.hash(&mut hasher);
    for source in sources {
        fs::read(get_source_directory().join(source))?.hash(&mut hasher);
    }
    let cache = env::current_exe()?.with_file_name("peers");
    let path = cache.join(format!("{:016x}.so", hasher.finish()));
    if !path.exists() {
        eprintln!("Building {flags}");
        fs::create_dir_all(cache)?;
        let temporary_path = path.with_extension(process::id().to_string());
        build(&temporary_path)?;
        fs::rename(temporary_path, &path)?;
    }
    // SAFETY: the library holds only the peers' kernels, and runs nothing when it is loaded.
    Ok(Box::leak(Box::new(unsafe { Library::new(path) }?)))
}

fn get_source_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers")
}

/// The program that `variable` names, or else `program` from `PATH`.
fn create_command(variable: &str, program: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| OsString::from(program)))
}

/// Runs `command` in the peers' source directory, and returns its standard output and standard error.
fn run_command(command: &mut Command, flags: &str) -> Result<String> {
    let output = command.args(flags.split_whitespace()).current_dir(get_source_directory()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{text}");
    Ok(text)
}
