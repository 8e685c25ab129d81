//! The machine code that has been compiled for one instance.

use std::cell::Cell;
use std::io;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::race::OnceNonZeroUsize;
use spmd_ir::pipeline::Pipeline;
use spmd_ir::target::Variant;

use super::debug::DebugFlags;
use super::instance::Instance;
use super::pipeline::{CodeKey, Compilation};
use super::report::trace_compile;
use super::target::{Target, TargetChoice, warn_of_fallback};
use crate::codegen::{Code, Entry};
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};
use crate::reuse::with_workspace;
use crate::sync::AppendList;

/// Past this many variants, a call that needs another gets the general one.
const MAX_VARIANTS: usize = 32;

thread_local! {
    static PIPELINE: Cell<Option<Box<Pipeline>>> = const { Cell::new(None) };
}

/// Runs the passes and the back end, in this thread's workspace.
pub(super) fn compile_code(compile: Compilation<'_>) -> Result<io::Result<Code>, Error> {
    with_workspace(&PIPELINE, |pipeline| match DebugFlags::from_env() {
        None => compile.run_passes(pipeline, &mut |_, _| {}).map(|()| compile.emit_code(pipeline)),
        Some(flags) => trace_compile(compile, pipeline, flags),
    })
}

/// The code of one [`Instance`], which every method must be given. Calls add to it, and no method takes a lock.
pub(crate) struct VariantTable {
    /// For each ending that the kernel supports, the entry point of the default variant, once it is compiled. It stays
    /// unset if a call must do more than jump to the code.
    direct_entries: [OnceNonZeroUsize; Ending::ALL.len()],
    variants: AppendList<(CodeKey, Code)>,
    pub(super) choice: TargetChoice,
    /// Whether the system has denied executable memory to a target that was not explicit.
    has_fallen_back: AtomicBool,
}

impl VariantTable {
    pub(super) fn new(choice: TargetChoice) -> Self {
        Self { direct_entries: Default::default(), variants: AppendList::new(), choice, has_fallen_back: false.into() }
    }

    /// What runs the kernel.
    pub fn target(&self) -> Target {
        if self.has_fallen_back.load(Ordering::Relaxed) { Target::Interpreter } else { self.choice.target }
    }

    pub fn count_variants(&self) -> usize {
        self.variants.iter().count()
    }

    /// Whether the code for `key` has its general variant, as after `prepare`, so that such calls compile no more.
    pub(super) fn is_complete(&self, key: CodeKey) -> bool {
        self.find_entry(CodeKey { variant: Variant::GENERAL, ..key }).is_some()
    }

    /// The address of the [`Entry`] that a call in the default variant may jump to.
    #[inline]
    pub fn direct_entry(&self, ending: Ending) -> Option<NonZeroUsize> {
        self.direct_entries[ending as usize].get()
    }

    /// Returns code that covers `key`, or `None` if the interpreter runs the kernel.
    pub(super) fn select_entry(&self, instance: &Instance, key: CodeKey) -> Result<Option<Entry>, Error> {
        // An ending that has the general variant, as after `prepare`, compiles no more.
        let general = CodeKey { variant: Variant::GENERAL, ..key };
        if let Some(entry) = self.find_entry(key).or_else(|| self.find_entry(general)) {
            return Ok(Some(entry));
        }
        self.get_or_compile(instance, if self.count_variants() < MAX_VARIANTS { key } else { general })
    }

    /// Returns the code for exactly `key`, or `None` if the interpreter runs the kernel.
    pub(super) fn get_or_compile(&self, instance: &Instance, key: CodeKey) -> Result<Option<Entry>, Error> {
        if let Some(entry) = self.find_entry(key) {
            return Ok(Some(entry));
        }
        let target = self.target();
        let Some(backend) = target.backend() else { return Ok(None) };
        let compile = Compilation::new(instance, target, backend, key);
        let error = match compile_code(compile)? {
            Ok(code) => return Ok(Some(self.publish_code(compile, code))),
            Err(error) => error,
        };
        let (kind, message) = match error.kind() {
            io::ErrorKind::PermissionDenied if !self.choice.is_explicit => {
                warn_of_fallback(format_args!("the system denies executable memory: {error}"));
                self.has_fallen_back.store(true, Ordering::Relaxed);
                return Ok(None);
            }
            io::ErrorKind::PermissionDenied => {
                (ErrorKind::Target, format!("the target {target} needs executable memory: {error}"))
            }
            io::ErrorKind::OutOfMemory => (ErrorKind::Memory, format!("no memory for its code: {error}")),
            io::ErrorKind::QuotaExceeded => (ErrorKind::Limit, error.to_string()),
            _ => (ErrorKind::Target, format!("the target {target} cannot compile it: {error}")),
        };
        Err(instance.definition.create_error(kind, message))
    }

    fn find_entry(&self, key: CodeKey) -> Option<Entry> {
        self.variants.iter().find(|(other, _)| *other == key).map(|(_, code)| code.entry())
    }

    /// Stores `code`, unless another thread has just compiled the same variant.
    fn publish_code(&self, Compilation { instance, key, .. }: Compilation<'_>, code: Code) -> Entry {
        let definition = &instance.definition;
        let entry = self.variants.find_or_append(|(other, _)| *other == key, (key, code)).1.entry();
        if key.variant == Variant::default() && !instance.is_parallel() && !definition.needs_default_float_mode {
            let same_code = Ending::ALL.iter().filter(|&&ending| CodeKey { ending, sink: ending.sink(), ..key } == key);
            for &ending in same_code.filter(|&&other| definition.find_unmet_requirement(other).is_none()) {
                _ = self.direct_entries[ending as usize]
                    .set(NonZeroUsize::new(entry as usize).expect("it is a function"));
            }
        }
        entry
    }
}
