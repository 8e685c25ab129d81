//! Binds arguments and outputs to a kernel, which makes running it safe.
//!
//! A macro kernel's graph has been checked against its Rust types, so the types prove the rest. The arguments and
//! outputs of a dynamic kernel are checked against its signature on each call.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{fmt, ptr, slice};

use ndarray::{Dimension, IntoDimension};
use smallvec::SmallVec;
use spmd_ir::target::Variant;
use spmd_ir::types::{MAX_DIMS, MAX_OUTPUTS, ParamKind};

use super::job::Job;
use crate::abi::dynamic::{Arg, ErasedArray, Out};
use crate::abi::outputs::{RawOutput, Views};
use crate::abi::params::{ArgumentWriter, Word, build_constant_block, count_constant_bytes};
use crate::abi::strides::count_elements;
use crate::abi::{Dims, Params, Value, Whole};
use crate::compile::cache::TypedGuard;
use crate::compile::definition::Definition;
use crate::compile::handle::Handle;
use crate::compile::{Kernel, NoPrevious};
use crate::ending::Ending;
use crate::error::{Error, ErrorKind, allocate_vec};

/// A job of the macro kernel `K`.
pub(crate) struct TypedJob<'a, K>(Job<'a>, PhantomData<fn(K) -> K>);

impl<'a, K: Kernel> TypedJob<'a, K> {
    /// Writes `arguments` to `block`.
    #[inline(always)]
    pub fn new(
        guard: &'a TypedGuard<'_, K>,
        arguments: &'a <K::Params as Params>::At<'_>,
        block: &'a mut [Word],
        parallel: bool,
    ) -> Self {
        let mut writer = ArgumentWriter::new(block);
        K::Params::write_arguments(arguments, &mut writer);
        let variant = writer.variant;
        // SAFETY: the handle is of `K`, whose signature was checked against the types of `arguments`.
        Self(unsafe { Job::new(guard.handle(), block, K::Dims::RANK, variant, parallel) }, PhantomData)
    }

    #[inline(always)]
    pub fn into_job(self) -> Job<'a> {
        self.0
    }

    /// Fills `views`.
    #[inline(always)]
    pub fn run(self, origin: K::Dims, views: impl Views<K::Output, K::Dims>) -> Result<(), Error> {
        // SAFETY: the views have the kernel's types and rank, and stay borrowed mutably.
        unsafe { self.0.store_outputs(Ending::Run, origin.as_ref(), views.into_raw().as_ref()) }
    }

    /// Returns the results in new arrays.
    #[inline(always)]
    pub fn collect(self, origin: K::Dims, shape: K::Dims) -> Result<<K::Output as Collect<K::Dims>>::Collected, Error>
    where
        K::Output: Collect<K::Dims>,
        K::Mode: NoPrevious,
    {
        // SAFETY: the outputs are new, and have the kernel's types and rank. The job writes them all, or fails.
        unsafe { K::Output::collect(shape, |outputs| self.0.store_outputs(Ending::Collect, origin.as_ref(), outputs)) }
    }

    /// Returns the job, with scratch outputs that are laid out as `views` are.
    pub fn bind_scratch(
        self,
        views: impl Views<K::Output, K::Dims> + 'a,
    ) -> Result<(Job<'a>, ScratchOutputs<'a>), Error> {
        let scratch = ScratchOutputs::new(self.0.handle().definition(), views.into_raw().as_ref(), true)?;
        Ok((self.0, scratch))
    }
}

/// A kernel's result, as `collect` gathers it over the axes `D`.
///
/// # Safety
///
/// `collect` passes one output of each type in `Self`, with the given shape, which nothing else uses.
pub unsafe trait Collect<D: Dims> {
    /// A `Vec` or an `ndarray` array for each output.
    type Collected;

    /// Allocates the outputs, and has `fill` write them.
    ///
    /// # Safety
    ///
    /// Unless it fails, `fill` writes every element.
    unsafe fn collect(shape: D, fill: impl FnOnce(&[RawOutput]) -> Result<(), Error>)
    -> Result<Self::Collected, Error>;
}

// SAFETY: it delegates to the tuple.
unsafe impl<T: Whole, D: Dims> Collect<D> for T {
    type Collected = D::Array<T>;

    #[inline]
    unsafe fn collect(shape: D, fill: impl FnOnce(&[RawOutput]) -> Result<(), Error>) -> Result<D::Array<T>, Error> {
        // SAFETY: the caller's precondition.
        Ok(unsafe { <(T,)>::collect(shape, fill) }?.0)
    }
}

macro_rules! impl_collect {
    ($($T:ident $name:ident $k:tt)+) => {
        // SAFETY: each output is new.
        unsafe impl<D: Dims, $($T: Value),+> Collect<D> for ($($T,)+) {
            type Collected = ($(D::Array<$T>,)+);

            #[inline]
            unsafe fn collect(shape: D, fill: impl FnOnce(&[RawOutput]) -> Result<(), Error>) -> Result<Self::Collected, Error> {
                $(let mut $name = allocate_output::<$T>(shape.as_ref())?;)+
                fill(&[$($name.1),+])?;
                // SAFETY: the caller guarantees that `fill` has written them.
                unsafe { $($name.0.set_len(count_elements(shape.as_ref()));)+ }
                Ok(($(shape.build_array($name.0),)+))
            }
        }
    };
}

for_tuples!(impl_collect up to 8);

/// Returns an empty `Vec` with the capacity for `shape` in row-major order, and the location of that capacity.
#[inline]
fn allocate_output<T>(shape: &[usize]) -> Result<(Vec<T>, RawOutput), Error> {
    let output = RawOutput::new_row_major(size_of::<T>(), shape)?;
    let mut elements = allocate_vec::<T>(count_elements(shape), "an output")?;
    let address = elements.as_mut_ptr().expose_provenance();
    Ok((elements, RawOutput { address, ..output }))
}

/// The argument block of a dynamic call, on the stack unless it is large.
pub(crate) type ArgumentBlock = SmallVec<Word, 32>;

impl<'a> Job<'a> {
    /// Checks `arguments`, and writes them to `block`.
    pub fn from_args(
        handle: &'a Handle,
        arguments: &'a [Arg<'_>],
        block: &'a mut ArgumentBlock,
        parallel: bool,
    ) -> Result<Self, Error> {
        let variant = write_argument_block(handle.definition(), arguments, block)?;
        // SAFETY: the block holds the arguments, which have the parameters' types.
        Ok(unsafe { Self::new(handle, block, handle.definition().rank(), variant, parallel) })
    }

    /// Checks `outputs`, and fills them.
    pub fn run<'o>(self, origin: &[usize], outputs: impl Iterator<Item = Out<'o>>) -> Result<(), Error> {
        let outputs = check_outputs(self.handle().definition(), outputs)?;
        // SAFETY: the outputs are checked, and stay borrowed mutably.
        unsafe { self.store_outputs(Ending::Run, origin, &outputs) }
    }

    /// Returns the results of a kernel with one output of type `T`, in row-major order.
    pub fn collect<T: Value>(self, origin: &[usize], shape: &[usize]) -> Result<Vec<T>, Error> {
        let (definition, layout) = (self.handle().definition(), T::layout());
        if !matches!(&definition.signature().outputs[..], [output] if *output == layout) {
            return Err(reject_argument(definition, format_args!("it does not have one output of type `{layout}`")));
        }
        assert_eq!(shape.len(), definition.rank(), "`shape` has an extent for each `Dim`");
        let (mut elements, output) = allocate_output(shape)?;
        // SAFETY: the output is new, and has the kernel's type and rank. The job writes all of it, or fails.
        unsafe {
            self.store_outputs(Ending::Collect, origin, &[output]).map(|()| elements.set_len(count_elements(shape)))
        }?;
        Ok(elements)
    }
}

#[cold]
fn reject_argument(definition: &Definition, message: fmt::Arguments<'_>) -> Error {
    definition.create_error(ErrorKind::Argument, message)
}

/// Checks `arguments` against the parameters of the constant block, or else of the argument block.
fn check_arguments(definition: &Definition, constant: bool, arguments: &[Arg<'_>]) -> Result<(), Error> {
    let (count, noun) = (definition.iter_params(constant).count(), if constant { "constants" } else { "arguments" });
    if count != arguments.len() {
        return Err(reject_argument(
            definition,
            format_args!("the number of {noun} is {count}, not {}", arguments.len()),
        ));
    }
    let mut pairs = definition.iter_params(constant).zip(arguments);
    pairs.find(|((_, param), argument)| !argument.array.is_compatible_with(param)).map_or(
        Ok(()),
        |((_, param), argument)| {
            let expected = param.kind.type_name(&param.layout);
            Err(reject_argument(definition, format_args!("`{}` is {expected}, not {}", param.name, argument.array)))
        },
    )
}

/// Checks `outputs` against the kernel's, and returns their locations.
fn check_outputs<'o>(
    definition: &Definition,
    mut outputs: impl Iterator<Item = Out<'o>>,
) -> Result<SmallVec<RawOutput, MAX_OUTPUTS>, Error> {
    let (layouts, rank, mut raw_outputs) = (&definition.signature().outputs, definition.rank(), SmallVec::new());
    for (index, (expected, output)) in layouts.iter().zip(outputs.by_ref()).enumerate() {
        let actual @ ErasedArray { layout, address, extents, strides } = &output.array;
        if layout != expected || extents.len() != rank {
            let expected = if rank == 1 { ParamKind::Slice } else { ParamKind::View(rank as u8) }.type_name(expected);
            return Err(reject_argument(definition, format_args!("output {index} is {expected}, not {actual}")));
        }
        raw_outputs.push(RawOutput::new(*address, layout.size as usize, extents, strides));
    }
    if raw_outputs.len() < layouts.len() || outputs.next().is_some() {
        return Err(reject_argument(definition, format_args!("the number of outputs must be {}", layouts.len())));
    }
    Ok(raw_outputs)
}

/// Checks `arguments`, writes them to `block`, and returns what code may assume about them.
pub(crate) fn write_argument_block(
    definition: &Definition,
    arguments: &[Arg<'_>],
    block: &mut ArgumentBlock,
) -> Result<Variant, Error> {
    check_arguments(definition, false, arguments)?;
    block.resize(definition.argument_words, Word::uninit());
    let mut writer = ArgumentWriter::new(block);
    for ((_, param), argument) in definition.iter_params(false).zip(arguments) {
        let (ErasedArray { extents, strides, .. }, address, size) =
            (&argument.array, argument.address(), param.layout.size as usize);
        match param.kind {
            // SAFETY: the argument owns or borrows a value of this size.
            ParamKind::Value => writer.push_value(unsafe { borrow_bytes::<MaybeUninit<u8>>(address, size) }),
            ParamKind::Slice => writer.push_slice(address, size, extents[0]),
            ParamKind::View(_) => writer.push_view(address, size, extents, strides),
        }
    }
    Ok(writer.variant)
}

/// Checks `constants`, and builds their block.
pub(crate) fn bind_constants(definition: &Definition, constants: &[Arg<'_>]) -> Result<Box<[u8]>, Error> {
    check_arguments(definition, true, constants)?;
    let params = definition.iter_params(true).map(|(_, param)| param);
    let mut end = params.clone().map(|param| param.size_in_block().next_multiple_of(8)).sum::<usize>();
    // Each constant's parameter, the offset of its elements, and their number.
    let placements = params.zip(constants).map(|(param, constant)| {
        let [len] = constant.array.extents[..] else { return (param, param.offset as usize, 1) };
        let start = end;
        end = end.saturating_add(count_constant_bytes(param.layout.size as usize, len).next_multiple_of(8));
        (param, start, len)
    });
    let placements: SmallVec<_, 8> = placements.collect();
    let block = build_constant_block(end, |copy_run| {
        for ((param, start, len), constant) in placements.into_iter().zip(constants) {
            if param.kind == ParamKind::Slice {
                copy_run(param.offset as usize, [start, len].map(usize::to_le_bytes).as_flattened());
            }
            for element_offset in (0..len * param.layout.size as usize).step_by(param.layout.size.max(1) as usize) {
                param.layout.for_each_scalar(0, &mut |offset, scalar| {
                    let offset = element_offset + offset as usize;
                    // SAFETY: the elements are contiguous and borrowed, and a scalar is not padding.
                    copy_run(start + offset, unsafe {
                        borrow_bytes(constant.address() + offset, scalar.size as usize)
                    });
                });
            }
        }
    });
    block.map_err(|error| error.in_kernel(&definition.graph.name))
}

/// # Safety
///
/// `address` holds `len` valid values of the byte type `B`, which nothing writes during `'a`.
unsafe fn borrow_bytes<'a, B>(address: usize, len: usize) -> &'a [B] {
    // SAFETY: the caller's precondition.
    unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), len) }
}

/// Outputs for the tuner to overwrite, with the strides and the page offsets of the caller's.
pub(crate) struct ScratchOutputs<'a> {
    definition: &'a Definition,
    /// The caller's outputs, if it has any. They are only read.
    originals: Vec<RawOutput>,
    outputs: Vec<RawOutput>,
    _allocations: Vec<Vec<u8>>,
}

impl<'a> ScratchOutputs<'a> {
    /// Checks `outputs`, and allocates scratch outputs that are laid out as they are.
    pub fn from_outs<'o: 'a>(
        definition: &'a Definition,
        outputs: impl Iterator<Item = Out<'o>>,
    ) -> Result<Self, Error> {
        Self::new(definition, &check_outputs(definition, outputs)?, true)
    }

    /// Allocates outputs of `shape` in row-major order, for a kernel that does not read them.
    pub fn from_shape(definition: &'a Definition, shape: &[usize]) -> Result<Self, Error> {
        definition.check_ending(Ending::Collect)?;
        assert_eq!(shape.len(), definition.rank(), "`shape` has an extent for each `Dim`");
        let outputs =
            definition.signature().outputs.iter().map(|layout| RawOutput::new_row_major(layout.size as usize, shape));
        Self::new(definition, &outputs.collect::<Result<Vec<_>, _>>()?, false)
    }

    /// `models` have the kernel's types and rank. If `are_readable`, they stay borrowed for `'a`.
    fn new(definition: &'a Definition, models: &[RawOutput], are_readable: bool) -> Result<Self, Error> {
        const PAGE_SIZE: usize = 4096;
        let (mut outputs, mut allocations) = (Vec::new(), Vec::new());
        for model in models {
            let spans = (0..MAX_DIMS).map(|axis| {
                model.extents[axis].saturating_sub(1) as isize * model.strides[axis] * model.element_size as isize
            });
            let bytes_before_first: usize = spans.clone().map(|span| span.min(0).unsigned_abs()).sum();
            let size = spans.map(isize::unsigned_abs).sum::<usize>() + model.element_size + PAGE_SIZE;
            let first =
                allocations.push_mut(allocate_vec::<u8>(size, "a scratch output")?).as_mut_ptr().expose_provenance()
                    + bytes_before_first;
            outputs.push(RawOutput { address: first + model.address.wrapping_sub(first) % PAGE_SIZE, ..*model });
        }
        let originals = if are_readable { models.into() } else { Vec::new() };
        Ok(Self { definition, originals, outputs, _allocations: allocations })
    }

    pub fn shape(&self) -> &[usize] {
        &self.outputs[0].extents[..self.definition.rank()]
    }

    /// Fills the outputs with `job`. If the kernel reads them, they are first reset to the originals, and `on_start`
    /// is called after that.
    pub fn run_job(
        &mut self,
        job: Job<'_>,
        ending: Ending,
        origin: &[usize],
        on_start: impl FnOnce(),
    ) -> Result<(), Error> {
        assert!(ptr::eq(job.handle().definition(), self.definition), "the job is of the same kernel");
        if self.definition.is_in_place {
            self.originals.iter().zip(&self.outputs).for_each(|(source, target)| {
                for index in ndarray::indices(source.extents).into_iter().map(IntoDimension::into_dimension) {
                    let steps =
                        index.slice().iter().zip(source.strides).map(|(&position, stride)| position as isize * stride);
                    let offset = steps.sum::<isize>() * source.element_size as isize;
                    let locate = |output: &RawOutput| {
                        ptr::with_exposed_provenance_mut::<u8>(output.address.wrapping_add_signed(offset))
                    };
                    // SAFETY: both are the element at `index`, one in the caller's output and one in the scratch output.
                    unsafe { locate(target).copy_from_nonoverlapping(locate(source), source.element_size) };
                }
            });
            on_start();
        }
        // SAFETY: the outputs have the kernel's types and rank, are owned, and are initialised if the kernel reads them.
        unsafe { job.store_outputs(ending, origin, &self.outputs) }
    }
}
