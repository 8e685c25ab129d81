//! A kernel with its constants, and the state that its calls share.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use spmd_ir::target::{Sink, Variant};
use spmd_ir::traversal::CallLayout;

use super::definition::Definition;
use super::instance::Instance;
use super::pipeline::CodeKey;
use super::profile::Profile;
use super::target::{Target, TargetChoice};
use super::traversals::{TraversalCode, TraversalTable};
use super::variants::VariantTable;
use crate::abi::params::build_constant_block;
use crate::codegen::{Code, Entry};
use crate::ending::Ending;
use crate::error::Error;
use crate::schedule::Schedule;
use crate::sync::AppendList;

/// What a call runs.
pub struct Handle {
    pub(crate) variants: VariantTable,
    pub(crate) instance: Instance,
    pub(crate) profile: Profile,
    traversals: TraversalTable,
    extensions: AppendList<Box<dyn Any + Send + Sync>>,
}

impl Handle {
    /// Creates a handle with no code yet. `None` selects the default target.
    pub(crate) fn new(instance: Instance, target: Option<Target>) -> Result<Self, Error> {
        Ok(Self::from_choice(instance, TargetChoice::new(target)?))
    }

    fn from_choice(instance: Instance, choice: TargetChoice) -> Self {
        let profile = Profile::new(&instance.definition);
        Self {
            variants: VariantTable::new(choice),
            instance,
            profile,
            traversals: TraversalTable::new(),
            extensions: AppendList::new(),
        }
    }

    /// Creates a handle with the same constants and target. `definition` must have the same constant parameters.
    pub(crate) fn derive_handle(&self, definition: Arc<Definition>, schedule: &Schedule) -> Result<Self, Error> {
        let constants = &self.instance.constants;
        let constants = build_constant_block(constants.len(), |copy_run| copy_run(0, constants))?;
        Ok(Self::from_choice(Instance::new(definition, constants, schedule)?, self.variants.choice))
    }

    #[inline(always)]
    pub(crate) fn definition(&self) -> &Definition {
        &self.instance.definition
    }

    /// Returns code that covers `key`, whose ending is checked, or `None` if the interpreter runs the kernel.
    pub(crate) fn select_entry(&self, key: CodeKey) -> Result<Option<Entry>, Error> {
        self.variants.select_entry(&self.instance, key)
    }

    /// Whether calls that run the code for `key` must neither compile nor allocate.
    pub(crate) fn is_prepared(&self, key: CodeKey) -> bool {
        self.variants.is_complete(key)
    }

    /// Returns the code that is specialized on `layout`, if it beats the code for `key`.
    pub(crate) fn select_traversal(&self, key: CodeKey, layout: &CallLayout) -> Option<&TraversalCode> {
        self.traversals.select_code((&self.instance, &self.variants), key, layout)
    }

    /// Returns the code that keeps several float sums in registers, if it beats the code for `key`, which stores them.
    pub(crate) fn select_partial_sums(&self, key: CodeKey) -> Option<Entry> {
        (!key.variant.large && self.instance.schedule.is_none()).then_some(())?;
        self.traversals.select_partial_sums((&self.instance, &self.variants), key).map(Code::entry)
    }

    /// Compiles what a dense call with `ending` needs.
    pub(crate) fn compile_default(&self, ending: Ending) -> Result<(), Error> {
        self.definition().check_ending(ending)?;
        self.select_entry(CodeKey { ending, sink: self.definition().select_sink(ending), variant: Variant::default() })
            .map(drop)
    }

    /// Compiles all that calls with `ending` can need.
    pub(crate) fn prepare_ending(&self, ending: Ending) -> Result<(), Error> {
        let definition = self.definition();
        definition.check_ending(ending)?;
        let streaming = ending.has_outputs() && !definition.is_in_place;
        if definition.select_sink(ending) != ending.sink() {
            self.select_partial_sums(CodeKey { ending, sink: Sink::Store, variant: Variant::default() });
        }
        // A float sum over several rows may go through a buffer.
        let buffered_sink = (definition.rank() > 1 && definition.is_ordered(ending)).then_some(Sink::Store);
        for sink in buffered_sink.into_iter().chain([definition.select_sink(ending)]) {
            for variant in [Variant::default(), Variant { streaming, ..Variant::default() }, Variant::GENERAL] {
                self.variants.get_or_compile(&self.instance, CodeKey { ending, sink, variant })?;
            }
        }
        Ok(())
    }

    /// Returns the state of type `T` that a front end keeps for as long as the handle lives.
    #[cfg_attr(not(feature = "arrow"), expect(dead_code))]
    pub(crate) fn get_extension<T: Any + Send + Sync>(&self, create: impl FnOnce() -> T) -> &T {
        let existing = self.extensions.iter().find(|extension| extension.is::<T>());
        let extension =
            existing.unwrap_or_else(|| self.extensions.find_or_append(|other| other.is::<T>(), Box::new(create())));
        extension.downcast_ref().expect("it has this type")
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("kernel", &self.definition().graph.name)
            .field("target", &self.variants.target())
            .field("variants", &self.variants.count_variants())
            .finish()
    }
}
