//! Where a call of a macro kernel finds its handle.
//!
//! For `with`, a kernel without constants has one permanent handle. For the others, each thread keeps its most recent
//! handles, in front of a bounded cache that all threads share. A hit writes nothing that another thread reads.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hasher, RandomState};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{OptionsBuilder, Weighter};

use super::definition::Definition;
use super::handle::Handle;
use super::instance::Instance;
use super::kernel::Kernel;
use super::target::Target;
use crate::abi::params::{build_constant_block, check_constant_size};
use crate::abi::{Constants, Params};
use crate::ending::Ending;
use crate::error::Error;
use crate::schedule::Schedule;
use crate::sync::ProcessLocal;

/// The total weight of the shared cache. A handle weighs 1, plus 1 for each [`BYTES_PER_WEIGHT`] of its constants.
const CAPACITY: u64 = 1024;
const BYTES_PER_WEIGHT: usize = 64 << 10;
/// The number of handles that a thread keeps.
const SLOT_COUNT: usize = 128;

/// The constants of a call of `K`.
pub(crate) type ConstantArgs<'a, K> = <<K as Kernel>::Constants as Params>::At<'a>;

thread_local! {
    /// It has no destructor, which saves a check on each access. [`ClearSlotsOnDrop`] empties it.
    static SLOTS: ManuallyDrop<[Cell<Option<Arc<Handle>>>; SLOT_COUNT]> =
        const { ManuallyDrop::new([const { Cell::new(None) }; SLOT_COUNT]) };
    static SLOT_DESTRUCTOR: ClearSlotsOnDrop = const { ClearSlotsOnDrop };
}

/// Frees a thread's handles when it exits. Each miss registers it before it fills a slot.
struct ClearSlotsOnDrop;

impl Drop for ClearSlotsOnDrop {
    fn drop(&mut self) {
        SLOTS.with(|slots| slots.iter().for_each(|slot| drop(slot.take())));
    }
}

#[derive(Clone)]
struct ConstantSizeWeighter;

impl Weighter<u64, Arc<Handle>> for ConstantSizeWeighter {
    fn weight(&self, _: &u64, handle: &Arc<Handle>) -> u64 {
        // The cache would reject a heavier one, which would then be compiled for every call.
        (1 + (handle.instance.constants.len() / BYTES_PER_WEIGHT) as u64).min(CAPACITY / 4)
    }
}

/// A handle of `K`. Only this file creates one, or a [`TypedGuard`], so calls can rely on the kernel's types.
pub(crate) struct TypedHandle<K>(Arc<Handle>, PhantomData<fn(K) -> K>);

impl<K: Kernel> TypedHandle<K> {
    /// Creates a handle, and compiles it for `run`.
    pub fn compile(
        constants: &ConstantArgs<'_, K>,
        target: Option<Target>,
        schedule: &Schedule,
    ) -> Result<Self, Error> {
        let handle = Arc::new(create_handle::<K>(constants, target, schedule)?);
        handle.compile_default(Ending::Run)?;
        Ok(Self(handle, PhantomData))
    }

    #[inline(always)]
    pub fn as_guard(&self) -> TypedGuard<'_, K> {
        TypedGuard(HandleGuard::Borrowed(&self.0), PhantomData)
    }
}

impl<K> Clone for TypedHandle<K> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), PhantomData)
    }
}

impl<K> Deref for TypedHandle<K> {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
}

/// Keeps a handle of `K` alive during a call.
pub struct TypedGuard<'a, K>(HandleGuard<'a>, PhantomData<fn(K) -> K>);

impl<'a, K> TypedGuard<'a, K> {
    #[inline(always)]
    pub(crate) fn handle(&self) -> &Handle {
        &self.0
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn into_untyped(self) -> HandleGuard<'a> {
        self.0
    }
}

/// Keeps a handle alive during a call.
pub(crate) enum HandleGuard<'a> {
    /// A handle that outlives the call.
    Borrowed(&'a Handle),
    /// A handle that is removed from its slot during the call, so that a nested call cannot free its code. The drop
    /// returns it to the slot with this index, if there is one.
    Taken(ManuallyDrop<Option<Arc<Handle>>>, usize),
}

impl Deref for HandleGuard<'_> {
    type Target = Handle;

    #[inline(always)]
    fn deref(&self) -> &Handle {
        match self {
            Self::Borrowed(handle) => handle,
            Self::Taken(handle, _) => handle.as_deref().expect("only the drop takes it"),
        }
    }
}

/// This is kept small, so that it is inlined, and is optimised away for a borrowed handle.
impl Drop for HandleGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Self::Taken(handle, slot) = self {
            return_to_slot(handle.take(), *slot);
        }
    }
}

#[inline]
fn return_to_slot(handle: Option<Arc<Handle>>, slot: usize) {
    let evicted = SLOTS.with(|slots| if slot < SLOT_COUNT { slots[slot].replace(handle) } else { handle });
    evicted.into_iter().for_each(drop_out_of_line);
}

#[cold]
#[inline(never)]
fn drop_out_of_line(handle: Arc<Handle>) {
    drop(handle);
}

/// Returns the handle of `K` for `constants`.
#[inline(always)]
pub(crate) fn acquire_handle<K: Kernel>(constants: &ConstantArgs<'_, K>) -> Result<TypedGuard<'static, K>, Error> {
    let statics = K::statics();
    if K::Constants::COUNT == 0 {
        let handle = statics.handle.get().map_or_else(|| spill_small(constants, create_permanent_handle::<K>), Ok)?;
        return Ok(TypedGuard(HandleGuard::Borrowed(handle), PhantomData));
    }
    let definition = statics.get_definition()?;
    let slot = hash_to_slot::<K>(definition, constants);
    let (handle, slot) = match SLOTS.with(|slots| slots[slot].take()) {
        Some(handle) if is_match::<K>(&handle, definition, constants) => (handle, slot),
        evicted => {
            evicted.into_iter().for_each(drop_out_of_line);
            let handle = spill_small(constants, |constants| look_up_shared::<K>(definition, constants))?;
            let slot = if can_keep_in_slot(&handle) { slot } else { SLOT_COUNT };
            (handle, slot)
        }
    };
    Ok(TypedGuard(HandleGuard::Taken(ManuallyDrop::new(Some(handle)), slot), PhantomData))
}

/// Calls `cold_path` with a copy of `value` if it is small, so that the hot path can keep the original in registers.
#[inline(always)]
fn spill_small<T: Copy, R>(value: &T, cold_path: impl FnOnce(&T) -> R) -> R {
    if const { size_of::<T>() <= 128 } { cold_path(&{ *value }) } else { cold_path(value) }
}

/// Whether this thread may keep `handle`: it is small, and the thread is not exiting.
#[cold]
fn can_keep_in_slot(handle: &Handle) -> bool {
    handle.instance.constants.len() < BYTES_PER_WEIGHT && SLOT_DESTRUCTOR.try_with(|_| ()).is_ok()
}

fn create_handle<K: Kernel>(
    constants: &ConstantArgs<'_, K>,
    target: Option<Target>,
    schedule: &Schedule,
) -> Result<Handle, Error> {
    let (definition, size) = (K::statics().get_definition()?, K::Constants::visit_constants(constants, |_, _| {}));
    let block = build_constant_block(size, |copy_run| _ = K::Constants::visit_constants(constants, copy_run));
    let block = block.map_err(|error| error.in_kernel(&definition.graph.name))?;
    Handle::new(Instance::new(Arc::clone(definition), block, schedule)?, target)
}

#[cold]
fn create_permanent_handle<K: Kernel>(constants: &ConstantArgs<'_, K>) -> Result<&'static Handle, Error> {
    K::statics().handle.get_or_try_init(|| create_handle::<K>(constants, None, &Schedule::new()).map(Box::new))
}

/// Hashes the kernel, and the first and last word of each constant.
#[inline(always)]
fn hash_to_slot<K: Kernel>(definition: &Arc<Definition>, constants: &ConstantArgs<'_, K>) -> usize {
    let mut hash = Arc::as_ptr(definition).addr() as u64;
    K::Constants::visit_constants(constants, |_, run| {
        let word = match (run.first_chunk(), run.last_chunk()) {
            (Some(&first), Some(&last)) => u64::from_le_bytes(first) ^ u64::from_le_bytes(last).rotate_left(29),
            _ => run.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        hash = hash.rotate_left(13).wrapping_add(word);
    });
    ((hash ^ hash >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_COUNT.ilog2())) as usize
}

/// Whether `handle` has this definition, and the bits of `constants`.
#[inline(always)]
fn is_match<K: Kernel>(handle: &Handle, definition: &Arc<Definition>, constants: &ConstantArgs<'_, K>) -> bool {
    let (block, mut is_equal) = (&handle.instance.constants, true);
    if !Arc::ptr_eq(&handle.instance.definition, definition) {
        return false;
    }
    K::Constants::visit_constants(
        constants,
        #[inline(always)]
        |offset, run| {
            is_equal &= block.get(offset..offset + run.len()).is_some_and(|stored| are_bytes_equal(stored, run))
        },
    );
    is_equal
}

/// Compares slices of the same length. A short one takes two overlapping loads, which cost less than a call.
#[inline(always)]
fn are_bytes_equal(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn are_ends_equal<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    match b.len() {
        8..=16 => are_ends_equal::<8>(a, b),
        17..=32 => are_ends_equal::<16>(a, b),
        33..=64 => are_ends_equal::<32>(a, b),
        _ => a == b,
    }
}

/// The key is a hash of the kernel and its constants, so a hit is still compared in full.
type SharedCache = Cache<u64, Arc<Handle>, ConstantSizeWeighter, RandomState>;

fn get_shared_cache() -> &'static SharedCache {
    static CACHE: ProcessLocal<SharedCache> = ProcessLocal::new();
    CACHE.get_or_init(|| {
        let options = OptionsBuilder::new().shards(1).estimated_items_capacity(64).weight_capacity(CAPACITY).build();
        let options = options.expect("the options are complete");
        Cache::with_options(options, ConstantSizeWeighter, RandomState::new(), DefaultLifecycle::default())
    })
}

#[cold]
fn look_up_shared<K: Kernel>(
    definition: &Arc<Definition>,
    constants: &ConstantArgs<'_, K>,
) -> Result<Arc<Handle>, Error> {
    let size = K::Constants::visit_constants(constants, |_, _| {});
    check_constant_size(size).map_err(|error| error.in_kernel(&definition.graph.name))?;
    let mut hasher = DefaultHasher::new();
    hasher.write_usize(Arc::as_ptr(definition).addr());
    K::Constants::visit_constants(constants, |_, run| hasher.write(run));
    let (cache, key) = (get_shared_cache(), hasher.finish());
    if let Some(handle) = cache.get(&key).filter(|handle| is_match::<K>(handle, definition, constants)) {
        return Ok(handle);
    }
    let handle = Arc::new(create_handle::<K>(constants, None, &Schedule::new())?);
    cache.insert(key, Arc::clone(&handle));
    Ok(handle)
}
