//! Runs batches of one call on one thread, in compiled code or in the interpreter.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use spmd_ir::target::{Frame, MAX_BLOCK, MAX_LANES, SUM_BLOCK_LEN, Sink, Status};
use spmd_ir::traversal::{count_accumulators, get_accumulator_type};
use spmd_ir::types::MAX_OUTPUTS;

use super::Stop;
use super::block_sum::sum_numbers;
use super::interpret::interpret_box;
use super::partition::Bounds;
use super::traversal::{BoxTraversal, Progress};
use crate::codegen::Entry;
use crate::compile::handle::Handle;
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};
use crate::platform::FloatMode;
use crate::reuse::with_workspace;

/// The maximum length of a batch whose indices or block sums go to a buffer.
const MAX_BUFFERED_BATCH_LEN: usize = 8192;
/// The factor by which each timeout increases the iteration budget.
const BUDGET_GROWTH: u64 = 16;

/// The extent along the lanes that the buffer of a float sum should hold, if they do not run along the last axis.
const REORDERED_SUM_EXTENT: u64 = 64;
const MAX_SUM_BUFFER_BYTES: usize = 1 << 20;

thread_local! {
    /// The buffer of a reordered float sum, if that on the stack is too small.
    #[expect(clippy::box_collection, reason = "a workspace is boxed")]
    static SUM_BUFFER: Cell<Option<Box<Vec<u64>>>> = const { Cell::new(None) };
}

/// Receives the reduction states of consecutive ranges: for each range, one state for each output.
pub(super) type EmitStates<'a> = &'a mut dyn FnMut(&[u64]) -> Result<(), Error>;

/// The code and the frame of a call. Each thread has a clone.
pub(crate) struct Runner<'a> {
    pub(super) handle: &'a Handle,
    pub(super) ending: Ending,
    /// The range of the whole call.
    pub(super) bounds: Bounds,
    /// Set when another thread has stopped at an earlier element.
    pub(super) is_cancelled: Option<&'a AtomicBool>,
    /// The code that each box tries first, if the call's layout has any.
    pub(super) traversal: Option<BoxTraversal<'a>>,
    /// The code that computes the accumulators of whole blocks, if the call has several float sums.
    pub(super) partial_sums: Option<Entry>,
    /// The ending's own sink, or else `Store` for a float sum that goes through a buffer.
    sink: Sink,
    /// The code, or `None` for the interpreter.
    entry: Option<Entry>,
    arguments: usize,
    frame: Frame,
}

impl<'a> Runner<'a> {
    /// Creates a runner for the range in `frame`.
    ///
    /// # Safety
    ///
    /// The kernel supports `ending`. `entry` is its code for `sink`, and covers the range, the argument block at
    /// `arguments` and the frame's outputs. Clones run disjoint batches. A float sum with its own sink is run either as
    /// one batch, or in batches that start at a block of a range with one row.
    #[inline]
    pub(super) unsafe fn new(
        handle: &'a Handle,
        ending: Ending,
        (sink, entry): (Sink, Option<Entry>),
        arguments: usize,
        frame: &Frame,
    ) -> Self {
        let bounds = Bounds { rank: handle.definition().rank(), start: frame.start, end: frame.end };
        Self {
            handle,
            ending,
            bounds,
            is_cancelled: None,
            traversal: None,
            partial_sums: None,
            sink,
            entry,
            arguments,
            frame: *frame,
        }
    }

    /// Returns a runner for one chunk of a parallel call.
    pub(super) fn clone_for_chunk<'c>(&'c self, is_cancelled: &'c AtomicBool) -> Runner<'c> {
        let frame = Frame { iteration_budget: self.handle.profile.iteration_budget(), ..self.frame };
        Runner { is_cancelled: Some(is_cancelled), frame, ..*self }
    }

    /// # Safety
    ///
    /// `block` is an argument block for the batches that follow, which the code's variant covers.
    #[cfg(feature = "arrow")]
    pub unsafe fn set_arguments(&mut self, block: &[crate::abi::params::Word]) {
        self.arguments = block.as_ptr().expose_provenance();
    }

    /// # Safety
    ///
    /// With this `origin`, the output at `index` is valid for the batches that follow.
    #[cfg(feature = "arrow")]
    pub unsafe fn set_output_origin(&mut self, index: usize, origin: usize) {
        self.frame.outputs[index].origin = origin as u64;
    }

    /// Whether the result depends on the order of the operations, so that a batch must start at a block of the sum.
    pub(super) fn is_ordered(&self) -> bool {
        self.handle.definition().is_ordered(self.ending)
    }

    /// The maximum length of a batch, in a call that is cut into chunks or not.
    pub(super) fn max_batch_len(&self, is_chunked: bool) -> u64 {
        if self.sink.appends_indices() || is_chunked && self.is_ordered() && !self.sink.stores() {
            MAX_BUFFERED_BATCH_LEN as u64
        } else {
            u64::MAX
        }
    }

    /// Runs the flat indices `batch`. A filter appends to `indices`, and a reduction passes its states to `emit`.
    pub(super) fn run_batch(
        &mut self,
        batch: Range<u64>,
        indices: &mut Vec<usize>,
        emit: EmitStates<'_>,
    ) -> Result<(), Stop> {
        self.check_cancellation()?;
        let (bounds, len) = (self.bounds, (batch.end - batch.start) as usize);
        if self.sink != self.ending.sink() {
            return self.sum_through_buffer(batch, emit);
        } else if self.is_ordered() && len as u64 != bounds.len() {
            let mut block_sums = [0; MAX_BUFFERED_BATCH_LEN / SUM_BLOCK_LEN + 1];
            let block_sums = &mut block_sums[..=len / SUM_BLOCK_LEN];
            self.frame.block_sums = block_sums.as_mut_ptr().expose_provenance() as u64;
            bounds.iter_boxes(batch).try_for_each(|bounds| self.run_box(bounds))?;
            return Ok(emit(block_sums)?);
        }
        let has_states = !self.sink.stores() && self.sink.search_value().is_none();
        bounds.iter_boxes(batch).try_for_each(|bounds| {
            if self.sink.appends_indices() {
                indices
                    .try_reserve(len + MAX_BLOCK)
                    .map_err(|_| Error::out_of_memory(format_args!("more than {} indices", indices.len())))?;
                self.frame.outputs[0].origin = indices.spare_capacity_mut().as_mut_ptr().expose_provenance() as u64;
                let outcome = self.run_box(bounds);
                // SAFETY: that many indices have been written, also before a stop.
                unsafe { indices.set_len(indices.len() + self.frame.results[0] as usize) };
                return outcome;
            }
            self.run_box(bounds)?;
            if has_states {
                emit(&self.frame.results[..self.handle.definition().signature().outputs.len()])?;
            }
            Ok(())
        })
    }

    fn check_cancellation(&self) -> Result<(), Stop> {
        if self.is_cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// Runs one box, and leaves its states in the frame.
    fn run_box(&mut self, bounds: Bounds) -> Result<(), Stop> {
        let Some(traversal) = &self.traversal else { return self.run_in_row_major_order(bounds) };
        // SAFETY: the preconditions of `Runner::new`, and the traversal is selected for this call.
        match unsafe { traversal.run(self.arguments, bounds, &mut self.frame) } {
            Progress::Finished(status) => self.finish_box(bounds, status),
            Progress::Stopped(count) => {
                bounds.iter_boxes(count..bounds.len()).try_for_each(|bounds| self.run_in_row_major_order(bounds))
            }
        }
    }

    fn run_in_row_major_order(&mut self, bounds: Bounds) -> Result<(), Stop> {
        let status = self.enter_code(bounds)?;
        self.finish_box(bounds, status)
    }

    /// Calls the code once.
    #[inline]
    fn enter_code(&mut self, bounds: Bounds) -> Result<Status, Stop> {
        let Some(entry) = self.entry else {
            self.frame.results = self.handle.definition().list_identities(self.sink);
            return self.interpret(bounds).map(|()| Status::Done);
        };
        // Word by word: a wider load of words that were just stored would stall until the previous box has finished.
        for axis in 0..bounds.rank {
            (self.frame.start[axis], self.frame.end[axis]) = (bounds.start[axis], bounds.end[axis]);
        }
        // SAFETY: the code covers the call, and the box is a part of it that is not empty.
        Ok(unsafe { entry(ptr::with_exposed_provenance(self.arguments), &mut self.frame) })
    }

    fn interpret(&mut self, bounds: Bounds) -> Result<(), Stop> {
        let check =
            self.is_cancelled.map(|flag| || if flag.load(Ordering::Relaxed) { Err(Stop::Cancelled) } else { Ok(()) });
        let check = check.as_ref().map(|check| check as _);
        // SAFETY: the preconditions of `Runner::new`.
        unsafe { interpret_box(&self.handle.instance, self.arguments, self.sink, (bounds, &mut self.frame), check) }
    }

    /// Acts on the `status` that the code has just returned for `bounds`.
    #[inline]
    pub(super) fn finish_box(&mut self, bounds: Bounds, status: Status) -> Result<(), Stop> {
        match status {
            Status::Done => Ok(()),
            Status::Found => Err(Stop::Found(self.frame.stop[0] as usize)),
            Status::Fault => Err(self.replay_fault(bounds)),
            Status::Timeout => self.resume_after_timeout(bounds),
        }
    }

    /// The states that the last box has left.
    pub(super) fn states(&self) -> [u64; MAX_OUTPUTS] {
        self.frame.results
    }

    /// Interprets the iteration in which the code met a fault, to write the elements before it and to find its cause.
    #[cold]
    fn replay_fault(&mut self, bounds: Bounds) -> Stop {
        let (definition, stop) = (self.handle.definition(), self.frame.stop);
        let axis = self.handle.instance.nest(self.ending).map_or(bounds.rank - 1, |nest| nest.axis.into());
        self.interpret(bounds.slice_row(stop, axis, MAX_BLOCK)).err().unwrap_or_else(|| {
            let message =
                format!("its code faults near element {:?}, and the interpreter does not", &stop[..bounds.rank]);
            // Constants are folded in the default mode, so in another mode the two can disagree.
            assert_ne!(
                FloatMode::get_current(),
                FloatMode::DEFAULT,
                "a bug in spmd: kernel `{}`: {message}",
                definition.graph.name
            );
            definition
                .create_error(ErrorKind::Target, message + ": this thread's floating-point mode is not the default")
                .into()
        })
    }

    /// Completes `bounds` after some element has exceeded the iteration budget.
    ///
    /// That element may never end, and an earlier one in its vector may fault or match. So the elements of that
    /// iteration run one at a time, up to the slow one, and then vector code continues with a larger budget.
    #[cold]
    fn resume_after_timeout(&mut self, mut bounds: Bounds) -> Result<(), Stop> {
        let (axis, mut remainder) = (bounds.rank - 1, 0..bounds.len());
        let is_resumable = self.sink.stores() || self.sink.search_value().is_some();
        loop {
            self.frame.results[0] = 0;
            self.check_cancellation()?;
            for position in bounds.slice_row(self.frame.stop, axis, MAX_LANES).iter_positions() {
                let element = bounds.slice_row(position, axis, 1);
                let status = self.enter_code(element)?;
                remainder.start =
                    if is_resumable { bounds.to_flat_index(position) + u64::from(status == Status::Done) } else { 0 };
                if status == Status::Timeout {
                    break;
                } else if status == Status::Fault && self.sink.appends_indices() {
                    // The indices before the fault are part of the result. No later element may run.
                    (bounds.end[axis], remainder.end) = (position[axis] + 1, bounds.to_flat_index(position) + 1);
                    break;
                }
                self.finish_box(element, status)?;
            }
            self.frame.iteration_budget = self.frame.iteration_budget.saturating_mul(BUDGET_GROWTH);
            // A reduction has lost its states, and starts the box again.
            let has_timed_out = 'boxes: {
                for bounds in bounds.iter_boxes(remainder.clone()) {
                    match self.enter_code(bounds)? {
                        Status::Timeout => break 'boxes true,
                        status => self.finish_box(bounds, status)?,
                    }
                }
                false
            };
            if !has_timed_out {
                self.handle.profile.record_iteration_budget(self.frame.iteration_budget);
                return Ok(());
            }
        }
    }

    /// Stores the results of `batch` in a buffer, a few blocks at a time, and emits the sums of each block.
    #[inline(never)]
    fn sum_through_buffer(&mut self, mut batch: Range<u64>, emit: EmitStates<'_>) -> Result<(), Stop> {
        #[repr(align(64))]
        struct Buffer(#[expect(dead_code, reason = "it is accessed by address")] [u64; MAX_OUTPUTS * SUM_BLOCK_LEN]);
        let mut buffer = MaybeUninit::<Buffer>::uninit();
        if let Some(entry) = self.partial_sums {
            // SAFETY: the buffer has that size, and the code is selected for this call.
            unsafe { self.sum_whole_blocks(entry, &mut batch, buffer.as_mut_ptr().expose_provenance(), emit) }?;
        }
        let fields = &self.handle.definition().body.scalar_fields;
        // Half of the buffer, if that holds a block, leaves the rest of the L1 cache to the inputs.
        let block_bytes = SUM_BLOCK_LEN * fields.iter().map(|field| field.ty.bytes() as usize).sum::<usize>();
        let capacity = SUM_BLOCK_LEN * (size_of::<Buffer>() / 2 / block_bytes).max(1);
        let reordered_len = self.traversal.and_then(|traversal| traversal.compute_batch_len(REORDERED_SUM_EXTENT));
        let Some(len) = reordered_len.filter(|&len| len > capacity as u64) else {
            // SAFETY: the buffer holds `capacity` elements.
            return unsafe { self.sum_in_buffer(batch, (buffer.as_mut_ptr().expose_provenance(), capacity), emit) };
        };
        let block_count = (len as usize).div_ceil(SUM_BLOCK_LEN).min(MAX_SUM_BUFFER_BYTES / block_bytes);
        with_workspace(&SUM_BUFFER, |words| {
            words
                .try_reserve(block_count * block_bytes / 8)
                .map_err(|_| Error::out_of_memory("the buffer of a sum"))?;
            // SAFETY: the capacity of the empty `words` holds `block_count` blocks.
            unsafe {
                self.sum_in_buffer(batch, (words.as_mut_ptr().expose_provenance(), block_count * SUM_BLOCK_LEN), emit)
            }
        })
    }

    /// Emits the sums of the whole blocks at the start of `batch`, and removes them from it. It stops before a fault.
    ///
    /// # Safety
    ///
    /// `entry` is the code for the call's partial sums. `buffer` is valid for [`SUM_BLOCK_LEN`] words for each output.
    unsafe fn sum_whole_blocks(
        &self,
        entry: Entry,
        batch: &mut Range<u64>,
        buffer: usize,
        emit: EmitStates<'_>,
    ) -> Result<(), Stop> {
        let fields = &self.handle.definition().body.scalar_fields;
        let width = count_accumulators(fields).expect("the kernel has partial sums");
        let outputs =
            fields.iter().map(|field| get_accumulator_type(field.ty)).zip((buffer..).step_by(8 * SUM_BLOCK_LEN));
        let mut frame = Frame::default();
        while let block_count @ 1.. = ((batch.end - batch.start) as usize / SUM_BLOCK_LEN).min(SUM_BLOCK_LEN / width) {
            let first = self.bounds.start[0] + batch.start;
            (frame.start[1], frame.end[0], frame.end[1]) = (first, block_count as u64, first + width as u64);
            for (output, (ty, address)) in frame.outputs.iter_mut().zip(outputs.clone()) {
                output.origin = (address as u64).wrapping_sub(first * u64::from(ty.bytes()));
                (output.strides[0], output.strides[1]) = (width as i64, 1);
            }
            // SAFETY: the blocks are a part of the call, and the buffer holds their accumulators.
            if unsafe { entry(ptr::with_exposed_provenance(self.arguments), &mut frame) } != Status::Done {
                break;
            }
            let mut states = [0; MAX_OUTPUTS];
            for block in 0..block_count {
                for (state, (ty, address)) in states.iter_mut().zip(outputs.clone()) {
                    // SAFETY: the code has written these accumulators.
                    *state = unsafe { sum_numbers(ty, address + block * width * ty.bytes() as usize, width) };
                }
                emit(&states[..fields.len()])?;
            }
            batch.start += (block_count * SUM_BLOCK_LEN) as u64;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `buffer` is aligned to 8, and is valid for `capacity` elements of each output, which is a number of whole blocks.
    unsafe fn sum_in_buffer(
        &mut self,
        batch: Range<u64>,
        (buffer, capacity): (usize, usize),
        emit: EmitStates<'_>,
    ) -> Result<(), Stop> {
        let (bounds, fields) = (self.bounds, &self.handle.definition().body.scalar_fields);
        let strides = bounds.list_row_major_strides();
        let origin_offset =
            (0..bounds.rank).fold(0u64, |sum, axis| sum.wrapping_add(bounds.start[axis].wrapping_mul(strides[axis])));
        let (mut addresses, mut end) = ([0; MAX_OUTPUTS], buffer);
        for ((address, output), field) in addresses.iter_mut().zip(&mut self.frame.outputs).zip(fields) {
            (*address, output.strides) = (end, strides.map(u64::cast_signed));
            end += capacity * field.ty.bytes() as usize;
        }
        for start in batch.clone().step_by(capacity) {
            let len = (batch.end - start).min(capacity as u64);
            for ((&address, output), field) in addresses.iter().zip(&mut self.frame.outputs).zip(fields) {
                output.origin = (address as u64)
                    .wrapping_sub(origin_offset.wrapping_add(start).wrapping_mul(field.ty.bytes().into()));
            }
            bounds.iter_boxes(start..start + len).try_for_each(|bounds| self.run_box(bounds))?;
            for offset in (0..len as usize).step_by(SUM_BLOCK_LEN) {
                let mut states = [0; MAX_OUTPUTS];
                for ((state, address), field) in states.iter_mut().zip(addresses).zip(fields) {
                    let (address, len) =
                        (address + offset * field.ty.bytes() as usize, SUM_BLOCK_LEN.min(len as usize - offset));
                    // SAFETY: the boxes have written these elements of the output.
                    *state = unsafe { sum_numbers(field.ty, address, len) };
                }
                emit(&states[..fields.len()])?;
            }
        }
        Ok(())
    }
}
