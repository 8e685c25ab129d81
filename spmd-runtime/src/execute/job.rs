//! The endings of a call, written once for all front ends.
//!
//! They are inlined into the caller, so that a dense serial call fills in a few words of a frame and jumps to its
//! code. Every other call goes to the [`driver`].

use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

use spmd_ir::target::{Frame, SMALL_LIMIT, SUM_BLOCK_LEN, Sink, Status, Variant};
use spmd_ir::types::{MAX_DIMS, MAX_OUTPUTS};

use super::driver::{self, Stage};
use super::into_position;
use super::partition::Bounds;
use super::pool::count_threads;
use super::runner::Runner;
use super::traversal::{BoxTraversal, MIN_TRAVERSAL_LEN, describe_layout, may_gain_from_traversal};
use crate::abi::outputs::RawOutput;
use crate::abi::params::Word;
use crate::abi::strides::{count_elements, is_row_major, is_strided, widen_variant};
use crate::codegen::Entry;
use crate::compile::CodeKey;
use crate::compile::handle::Handle;
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};
use crate::platform::FloatMode;

/// Outputs of more than this many bytes would only evict other data from the cache.
const STREAMING_BYTES: usize = 16 << 20;
/// A float sum over shorter rows is faster through a buffer.
const MIN_FUSED_ROW_LEN: usize = 64;

/// Shorter sums do not repay a compile of the code for partial sums.
const MIN_PARTIAL_SUMS_LEN: u64 = 2 * SUM_BLOCK_LEN as u64;

/// A kernel with its arguments.
pub(crate) struct Job<'a> {
    handle: &'a Handle,
    /// The address of the argument block.
    arguments: usize,
    /// The number of `Dim`s, which is a constant in a typed call.
    rank: usize,
    variant: Variant,
    parallel: bool,
    stage: Option<&'a dyn Stage>,
    block: PhantomData<&'a mut [Word]>,
}

/// A frame in which only the fields that a call needs are initialised.
type PartialFrame = MaybeUninit<Frame>;

impl<'a> Job<'a> {
    /// # Safety
    ///
    /// `block` is an argument block of the kernel, and all that it points to is valid for `'a`. `variant` covers it,
    /// and `rank` is the kernel's.
    #[inline(always)]
    pub unsafe fn new(
        handle: &'a Handle,
        block: &'a mut [Word],
        rank: usize,
        variant: Variant,
        parallel: bool,
    ) -> Self {
        Self {
            handle,
            arguments: block.as_mut_ptr().expose_provenance(),
            rank,
            variant,
            parallel,
            stage: None,
            block: PhantomData,
        }
    }

    #[cfg(feature = "arrow")]
    pub fn with_stage(self, stage: &'a dyn Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    /// Returns the same call with the code of `handle`.
    pub fn with_handle<'j>(&'j mut self, handle: &'j Handle) -> Job<'j> {
        assert!(ptr::eq(handle.definition(), self.handle.definition()), "the handle is of the same kernel");
        Job { handle, ..*self }
    }

    pub fn handle(&self) -> &'a Handle {
        self.handle
    }

    /// Fills `outputs`, for `Run` or `Collect`.
    ///
    /// # Safety
    ///
    /// There is an output of the right type and rank for each result, and nothing else uses their elements. For `Run`,
    /// they are initialised if the kernel reads them.
    #[inline(always)]
    pub unsafe fn store_outputs(
        mut self,
        ending: Ending,
        origin: &[usize],
        outputs: &[RawOutput],
    ) -> Result<(), Error> {
        assert!(ending.has_outputs());
        let (rank, shape) = (origin.len(), outputs[0].extents);
        let (mut frame, mut element_bytes, mut are_row_major) = (PartialFrame::uninit(), 0, rank > 1);
        for (index, &RawOutput { mut address, element_size, extents, mut strides }) in outputs.iter().enumerate() {
            if index > 0 && extents[..rank] != shape[..rank] {
                return Err(reject_shapes(self.handle, shape, extents));
            }
            widen_variant(&mut self.variant, element_size, &extents[..rank], &strides[..rank], |variant| {
                variant.strided_outputs |= 1 << index
            });
            if !is_strided(&extents[..rank], &strides[..rank]) {
                strides[rank - 1] = 1;
            }
            are_row_major = are_row_major && is_row_major(&extents[..rank], &strides[..rank]);
            for axis in 0..rank {
                address =
                    address.wrapping_sub(origin[axis].wrapping_mul(strides[axis] as usize).wrapping_mul(element_size));
                // SAFETY: this writes a field of the frame, and reads none.
                unsafe { (*frame.as_mut_ptr()).outputs[index].strides[axis] = strides[axis] as i64 };
            }
            // SAFETY: likewise.
            unsafe { (*frame.as_mut_ptr()).outputs[index].origin = address as u64 };
            element_bytes += element_size;
        }
        // The pages of a new allocation are in the cache when they are first written, so `collect` gains nothing.
        if ending == Ending::Run && count_elements(&shape[..rank]) > STREAMING_BYTES / element_bytes.max(1) {
            std::hint::cold_path();
            self.variant.streaming = self.variant.strided_outputs == 0;
        }
        // SAFETY: the outputs are in the frame, and cover the range.
        unsafe { self.run_range(ending, origin, &shape[..rank], are_row_major, &mut frame) }.map(drop)
    }

    /// Returns the state of each output's reduction, for `Sum`, `Min`, `Max` or `Count`.
    pub fn reduce_outputs(
        self,
        ending: Ending,
        origin: &[usize],
        shape: &[usize],
    ) -> Result<[u64; MAX_OUTPUTS], Error> {
        let output_count = self.handle.definition().signature().outputs.len();
        self.reduce_first_outputs(ending, output_count, origin, shape)
    }

    /// Like [`Job::reduce_outputs`], for a caller that knows `count` at compile time.
    #[inline(always)]
    pub fn reduce_first_outputs(
        self,
        ending: Ending,
        count: usize,
        origin: &[usize],
        shape: &[usize],
    ) -> Result<[u64; MAX_OUTPUTS], Error> {
        assert!(!ending.has_outputs() && !ending.sink().appends_indices() && count <= MAX_OUTPUTS);
        let mut frame = PartialFrame::uninit();
        // SAFETY: these endings have no outputs, and only results that have been cleared are read.
        unsafe {
            (*frame.as_mut_ptr()).block_sums = 0;
            (0..count).for_each(|index| (*frame.as_mut_ptr()).results[index] = 0);
            self.run_range(ending, origin, shape, true, &mut frame)?;
            Ok(std::array::from_fn(|index| if index < count { (*frame.as_ptr()).results[index] } else { 0 }))
        }
    }

    /// Returns the position on the first axis at which a search stops. With several axes, only its presence matters.
    #[inline(always)]
    pub fn find_position(self, ending: Ending, origin: &[usize], shape: &[usize]) -> Result<Option<usize>, Error> {
        assert!(ending.sink().search_value().is_some());
        // SAFETY: a search has no outputs.
        unsafe { self.run_range(ending, origin, shape, true, &mut PartialFrame::uninit()) }
    }

    /// Replaces the contents of `indices` with the position of each true element.
    pub fn filter_indices(self, origin: usize, len: usize, indices: &mut Vec<usize>) -> Result<(), Error> {
        let mut frame = Frame::default();
        (frame.start[0], frame.end[0]) = (origin as u64, origin.wrapping_add(len) as u64);
        // SAFETY: the runner provides the buffer.
        unsafe { self.run_in_driver(Ending::Filter, &mut frame, indices) }.map(drop)
    }

    /// Runs a range, and returns what a search found. If the kernel cannot observe it, the axes of dense arrays are
    /// merged into the last one, which gives the vectorised loop the whole range.
    ///
    /// # Safety
    ///
    /// `frame` has the outputs of `ending`, and `are_outputs_row_major` is true of each.
    #[inline(always)]
    unsafe fn run_range(
        self,
        ending: Ending,
        origin: &[usize],
        shape: &[usize],
        are_outputs_row_major: bool,
        frame: &mut PartialFrame,
    ) -> Result<Option<usize>, Error> {
        let Self { handle, arguments, rank, .. } = self;
        assert!(origin.len() == rank && shape.len() == rank, "`origin` and `shape` have a number for each `Dim`");
        // SAFETY: each offset is that of a view with `rank` axes in the block, which this job has borrowed mutably.
        let get_extents_and_strides = |offset: u32| unsafe {
            let extents = ptr::with_exposed_provenance_mut::<usize>(arguments + offset as usize + 8);
            (slice::from_raw_parts_mut(extents, rank), slice::from_raw_parts(extents.add(rank).cast::<isize>(), rank))
        };
        let len = count_elements(shape);
        let can_merge = rank > 1 && are_outputs_row_major && origin.iter().all(|&start| start == 0) && len < usize::MAX;
        let views = can_merge.then(|| handle.definition().pointwise_views.as_deref()).flatten().filter(|views| {
            let mut views = views.iter().copied().map(get_extents_and_strides);
            handle.instance.schedule.is_none()
                && views.all(|(extents, strides)| extents.iter().eq(shape) && is_row_major(extents, strides))
        });
        let set_extents = |extents: &[usize]| {
            views.into_iter().flatten().for_each(|&offset| get_extents_and_strides(offset).0.copy_from_slice(extents))
        };
        let extents: [usize; MAX_DIMS] = std::array::from_fn(|axis| match views {
            None => shape[axis.min(rank - 1)],
            Some(_) => {
                if axis + 1 < rank {
                    1
                } else {
                    len
                }
            }
        });
        set_extents(&extents[..rank]);
        // SAFETY: the caller's precondition. A merged array has the elements that it had.
        let outcome = unsafe { self.launch(ending, origin, &extents[..rank], frame) };
        set_extents(shape);
        if views.is_some() { outcome.map_err(|error| error.unflatten_element(shape)) } else { outcome }
    }

    /// Jumps to the code if the call is in the default variant, and otherwise calls the driver.
    ///
    /// # Safety
    ///
    /// `frame` has the outputs of `ending`.
    #[inline(always)]
    unsafe fn launch(
        self,
        ending: Ending,
        origin: &[usize],
        shape: &[usize],
        frame: &mut PartialFrame,
    ) -> Result<Option<usize>, Error> {
        const MAX_INDEX: usize = SMALL_LIMIT as usize / 2;
        let Self { handle, arguments, rank, variant, parallel, stage, block } = self;
        let (fields, len) = (frame.as_mut_ptr(), count_elements(shape));
        for (axis, (&start, &extent)) in origin.iter().zip(shape).enumerate() {
            // SAFETY: this writes fields of the frame, and reads none.
            unsafe { ((*fields).start[axis], (*fields).end[axis]) = (start as u64, start.wrapping_add(extent) as u64) };
        }
        let is_direct = variant == Variant::default()
            && stage.is_none()
            && (1..=MAX_INDEX).contains(&len)
            && origin.iter().all(|&start| start < MAX_INDEX)
            && (!parallel || handle.profile.is_too_short_for_threads(len as u64))
            && !(ending == Ending::Sum && rank > 1 && len > SUM_BLOCK_LEN && shape[rank - 1] < MIN_FUSED_ROW_LEN)
            && !(len >= MIN_TRAVERSAL_LEN
                && (rank > 1 || !handle.definition().views.is_empty())
                // SAFETY: the block is of this kernel.
                && unsafe { may_gain_from_traversal(handle.definition(), arguments, shape[rank - 1]) });
        // Each slow path builds a job of its own, so that the direct path need not store one in memory.
        let Some(entry) = is_direct.then(|| handle.variants.direct_entry(ending)).flatten() else {
            std::hint::cold_path();
            // SAFETY: the caller's precondition, and the range is in the frame.
            return unsafe {
                Self { handle, arguments, rank, variant, parallel, stage, block }.launch_in_driver(ending, frame)
            };
        };
        // SAFETY: the table holds only entry points, for endings that the kernel supports. This one is for the default
        // variant, and the frame has all that it reads. Unless the code is done, it has set `stop`.
        unsafe {
            let entry = mem::transmute::<usize, Entry>(entry.get());
            (*fields).iteration_budget = handle.profile.iteration_budget();
            match entry(ptr::with_exposed_provenance(arguments), fields) {
                Status::Done => Ok(None),
                Status::Found if ending.sink().search_value().is_some() => Ok(Some((*fields).stop[0] as usize)),
                status => finish_direct_call(handle, ending, arguments, status, frame),
            }
        }
    }

    /// # Safety
    ///
    /// `partial` has the range and the outputs.
    #[cold]
    unsafe fn launch_in_driver(&self, ending: Ending, partial: &mut PartialFrame) -> Result<Option<usize>, Error> {
        // SAFETY: the caller's precondition. The last statement writes a field, and reads none.
        unsafe {
            let mut frame = complete_frame(self.handle, ending, partial);
            let outcome = self.run_in_driver(ending, &mut frame, &mut Vec::new());
            (*partial.as_mut_ptr()).results = frame.results;
            outcome
        }
    }

    /// Checks the call, selects its code and its threads, and runs it. The totals go to the frame's results.
    ///
    /// # Safety
    ///
    /// `frame` has the range and the outputs.
    unsafe fn run_in_driver(
        &self,
        ending: Ending,
        frame: &mut Frame,
        indices: &mut Vec<usize>,
    ) -> Result<Option<usize>, Error> {
        let (handle, definition) = (self.handle, self.handle.definition());
        definition.check_ending(ending)?;
        let bounds = Bounds { rank: self.rank, start: frame.start, end: frame.end };
        if !bounds.is_valid() {
            let (shape, origin) =
                (Vec::from_iter((0..self.rank).map(|axis| bounds.extent(axis))), &bounds.start[..self.rank]);
            return Err(definition
                .create_error(ErrorKind::Shape, format_args!("the shape {shape:?} at {origin:?} overflows `usize`")));
        }
        indices.clear();
        (frame.results, frame.iteration_budget) =
            (definition.list_identities(ending.sink()), handle.profile.iteration_budget());
        let (len, row_len) = (bounds.len(), bounds.extent(self.rank - 1));
        if len == 0 {
            return Ok(None);
        }
        let uses_threads =
            (self.parallel || handle.instance.is_parallel()) && !handle.profile.is_too_short_for_threads(len);
        let thread_count = if uses_threads { count_threads() as u64 } else { 1 };
        let large = self.variant.large || bounds.end.iter().any(|&end| end >= SMALL_LIMIT);
        let variant = Variant { large, streaming: self.variant.streaming && !definition.is_in_place, ..self.variant };
        // Only a buffer lets a block of a float sum span several entries into the code. The interpreter needs one too.
        let splits_blocks =
            row_len < len && (thread_count > 1 || row_len < MIN_FUSED_ROW_LEN as u64 && len > SUM_BLOCK_LEN as u64);
        let select_sink = |needs_buffer: bool| {
            if needs_buffer && definition.is_ordered(ending) { Sink::Store } else { definition.select_sink(ending) }
        };
        let select_traversal = |needs_buffer| {
            let key = CodeKey { ending, sink: select_sink(needs_buffer), variant };
            Some((needs_buffer, self.select_traversal(key, bounds, frame)?))
        };
        // A traversal may make short rows long, so that a sum needs no buffer, or need one to reorder the elements.
        let unbuffered = (!splits_blocks || thread_count == 1).then(|| select_traversal(false)).flatten();
        let may_buffer = select_sink(true) != select_sink(false) || splits_blocks && thread_count > 1;
        let choice = unbuffered.or_else(|| (may_buffer && row_len < len).then(|| select_traversal(true)).flatten());
        let needs_buffer = choice.map_or(splits_blocks, |(needs_buffer, _)| needs_buffer);
        let entry = handle.select_entry(CodeKey { ending, sink: select_sink(needs_buffer), variant })?;
        let sink = select_sink(needs_buffer || entry.is_none());
        // SAFETY: the caller's precondition, and the code is selected for this call.
        let mut runner = unsafe { Runner::new(handle, ending, (sink, entry), self.arguments, frame) };
        runner.traversal = entry.and(choice).map(|(_, traversal)| traversal);
        if entry.is_some() && sink != ending.sink() && len >= MIN_PARTIAL_SUMS_LEN {
            runner.partial_sums = handle.select_partial_sums(CodeKey { ending, sink, variant });
        }
        let mut run = || driver::run_call(&mut runner, self.stage, thread_count, &mut frame.results, indices);
        into_position(if definition.needs_default_float_mode { FloatMode::DEFAULT.run_scoped(run) } else { run() })
    }

    /// Returns the code for the layout of this call over `bounds`, if it beats the code for `key`.
    fn select_traversal(&self, key: CodeKey, bounds: Bounds, frame: &Frame) -> Option<BoxTraversal<'a>> {
        let (CodeKey { ending, sink, variant }, definition) = (key, self.handle.definition());
        (!variant.large && self.stage.is_none() && self.handle.instance.schedule.is_none()).then_some(())?;
        let (is_strided, row_len) =
            (variant.strided_params != 0 || variant.strided_outputs != 0, bounds.extent(self.rank - 1) as usize);
        // SAFETY: the block is of this kernel.
        let layout = unsafe {
            (is_strided || may_gain_from_traversal(definition, self.arguments, row_len)).then_some(())?;
            describe_layout(
                definition,
                (ending, sink),
                self.arguments,
                (&bounds, &frame.outputs),
                !self.handle.is_prepared(key),
            )?
        };
        Some(BoxTraversal::new(self.handle.select_traversal(key, &layout)?, definition, (ending, sink), bounds))
    }
}

/// Returns a frame with the range and the outputs of `partial`.
///
/// # Safety
///
/// They are initialised.
unsafe fn complete_frame(handle: &Handle, ending: Ending, partial: &PartialFrame) -> Frame {
    let (source, mut frame) = (partial.as_ptr(), Frame::default());
    let output_count = if ending.has_outputs() { handle.definition().signature().outputs.len() } else { 0 };
    for axis in 0..handle.definition().rank() {
        // SAFETY: the caller's precondition.
        unsafe {
            (frame.start[axis], frame.end[axis]) = ((*source).start[axis], (*source).end[axis]);
            for (index, output) in frame.outputs[..output_count].iter_mut().enumerate() {
                (output.origin, output.strides[axis]) =
                    ((*source).outputs[index].origin, (*source).outputs[index].strides[axis]);
            }
        }
    }
    frame
}

/// Replays a fault, or resumes after a timeout.
///
/// # Safety
///
/// The direct entry of `ending` has just returned `status` for `arguments` and `partial`.
#[cold]
unsafe fn finish_direct_call(
    handle: &Handle,
    ending: Ending,
    arguments: usize,
    status: Status,
    partial: &mut PartialFrame,
) -> Result<Option<usize>, Error> {
    let (sink, variant) = (ending.sink(), Variant::default());
    let entry = handle.select_entry(CodeKey { ending, sink, variant })?;
    // SAFETY: this is the code that ran on the frame, and it has set `stop` on each axis.
    unsafe {
        let mut frame = complete_frame(handle, ending, partial);
        (0..handle.definition().rank()).for_each(|axis| frame.stop[axis] = (*partial.as_ptr()).stop[axis]);
        frame.iteration_budget = (*partial.as_ptr()).iteration_budget;
        let mut runner = Runner::new(handle, ending, (sink, entry), arguments, &frame);
        let outcome = runner.finish_box(runner.bounds, status);
        (*partial.as_mut_ptr()).results = runner.states();
        into_position(outcome)
    }
}

#[cold]
fn reject_shapes(handle: &Handle, first: [usize; MAX_DIMS], other: [usize; MAX_DIMS]) -> Error {
    let [first, other] = [&first, &other].map(|shape| &shape[..handle.definition().rank()]);
    handle.definition().create_error(ErrorKind::Shape, format_args!("outputs differ in shape: {first:?} and {other:?}"))
}
