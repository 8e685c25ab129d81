//! Runs a box in the code that is specialized on the call's layout.
//!
//! That code never has the last word on a fault or a timeout. It returns what is left of the box, which the row-major
//! code then runs, so that the error and the outputs are those of a sequential loop.

use std::mem::MaybeUninit;
use std::ptr;

use spmd_ir::target::{Frame, Output, SMALL_LIMIT, Sink, Status};
use spmd_ir::traversal::{CallLayout, MAX_CONSTANT_VIEW_EXTENT, MAX_VIEWS, Merge, Stride, ViewLayout};
use spmd_ir::types::{MAX_DIMS, MAX_OUTPUTS};

use super::partition::Bounds;
use super::transpose::transpose_tile;
use crate::codegen::Code;
use crate::compile::definition::Definition;
use crate::compile::traversals::TraversalCode;
use crate::ending::Ending;

/// A call with fewer elements does not repay the search for its code, unless they have loops.
pub(super) const MIN_TRAVERSAL_LEN: usize = 256;
const MIN_TRAVERSAL_LEN_WITH_LOOPS: u64 = 16;
/// Dense rows with fewer elements gain from another traversal.
const SHORT_ROW_LEN: usize = 32;
/// A box with fewer elements along the lanes, which a chunk may leave, runs in row-major order.
const MIN_REORDERED_EXTENT: u64 = 4;
/// The maximum length of the rows of a float sum that is reordered.
const MAX_BUFFERED_ROW_LEN: u64 = 8192;
/// The size of the buffer for tiles, which leaves half of an L1 cache to the inputs.
const TILE_BYTES: usize = 16 << 10;
/// The number of elements of a tile that are contiguous in the outputs.
const TILE_WIDTH: u64 = 64;

/// Iterates over the extents and the strides of each view.
///
/// # Safety
///
/// `arguments` is the address of an argument block of `definition`, which outlives the iterator.
unsafe fn iter_views(definition: &Definition, arguments: usize) -> impl Iterator<Item = (&[u64], &[i64])> {
    definition.views.iter().map(move |&(offset, rank)| {
        let extents = ptr::with_exposed_provenance::<u64>(arguments + offset as usize);
        // SAFETY: the caller's precondition. The strides of a view follow its extents.
        unsafe {
            (&*ptr::slice_from_raw_parts(extents, rank), &*ptr::slice_from_raw_parts(extents.add(rank).cast(), rank))
        }
    })
}

/// Whether a call whose arrays all have a last stride of 1, and whose range has rows of `row_len`, may gain from
/// another traversal.
///
/// # Safety
///
/// `arguments` is the address of an argument block of `definition`.
#[inline(never)]
pub(super) unsafe fn may_gain_from_traversal(definition: &Definition, arguments: usize, row_len: usize) -> bool {
    // SAFETY: the caller's precondition.
    let mut views = unsafe { iter_views(definition, arguments) };
    definition.rank() > 1 && row_len < SHORT_ROW_LEN
        || definition.has_transposed_access
        || views.any(|(extents, _)| matches!(extents, [_, .., ..=MAX_CONSTANT_VIEW_EXTENT]))
}

/// Describes a call over `bounds` that runs code for `sink`, unless it is too short to specialize.
///
/// # Safety
///
/// `arguments` is the address of an argument block of `definition`.
pub(super) unsafe fn describe_layout(
    definition: &Definition,
    (ending, sink): (Ending, Sink),
    arguments: usize,
    (bounds, outputs): (&Bounds, &[Output]),
    can_allocate: bool,
) -> Option<CallLayout> {
    use Ending::*;
    let min_len = if definition.has_loops { MIN_TRAVERSAL_LEN_WITH_LOOPS } else { MIN_TRAVERSAL_LEN as u64 };
    (bounds.len() >= min_len && definition.views.len() <= MAX_VIEWS).then_some(())?;
    let (mut layout, rank) = (CallLayout::default(), bounds.rank);
    let shape: [u64; MAX_DIMS] = std::array::from_fn(|axis| bounds.extent(axis));
    layout.set_range(&bounds.start, &shape[..rank]);
    let classify = |strides: &[i64]| {
        std::array::from_fn(|axis| {
            strides.get(axis).map_or(Stride::Unknown, |&stride| Stride::classify(stride, &shape[..rank]))
        })
    };
    // SAFETY: the caller's precondition.
    for (extents, strides) in unsafe { iter_views(definition, arguments) } {
        let get_extent = |axis| extents.get(axis).filter(|&&extent| extent <= MAX_CONSTANT_VIEW_EXTENT);
        let extents = std::array::from_fn(|axis| get_extent(axis).map(|&extent| extent as u8));
        layout.views.push(ViewLayout { extents, strides: classify(strides) });
    }
    for output in &outputs[..if sink.stores() { definition.signature().outputs.len() } else { 0 }] {
        let strides =
            if ending.has_outputs() { output.strides } else { bounds.list_row_major_strides().map(u64::cast_signed) };
        layout.outputs.push(classify(&strides[..rank]));
    }
    layout.can_reorder = match ending {
        Run | Collect | Min | Max | Any | All | Count => true,
        // A float sum can be reordered only within its buffer, which must hold many rows. That may be on the heap.
        Sum => {
            !definition.is_ordered(ending) || sink.stores() && can_allocate && shape[rank - 1] <= MAX_BUFFERED_ROW_LEN
        }
        _ => false,
    };
    Some(layout)
}

/// How far [`BoxTraversal::run`] has come.
pub(super) enum Progress {
    /// The box is done, or a search has found an element that no fault precedes.
    Finished(Status),
    /// This many elements at the start of the box are stored. No other result is valid.
    Stopped(u64),
}

/// A call's specialized code, with the frame in which it runs.
#[derive(Clone, Copy)]
pub(super) struct BoxTraversal<'a> {
    code: &'a TraversalCode,
    definition: &'a Definition,
    ending: Ending,
    sink: Sink,
    /// The range of the whole call.
    call_bounds: Bounds,
}

impl<'a> BoxTraversal<'a> {
    pub fn new(
        code: &'a TraversalCode,
        definition: &'a Definition,
        (ending, sink): (Ending, Sink),
        call_bounds: Bounds,
    ) -> Self {
        Self { code, definition, ending, sink, call_bounds }
    }

    /// The original axis along which the lanes run, if the traversal reorders the elements.
    fn reordered_axis(&self) -> Option<usize> {
        let traversal = &self.code.traversal;
        traversal.is_reordered.then(|| traversal.order[traversal.order.len() - 1 - traversal.merges.len()].into())
    }

    /// The number of consecutive elements that give the traversal `extent` elements along its lanes, if it reorders.
    pub fn compute_batch_len(&self, extent: u64) -> Option<u64> {
        let len = self.call_bounds.list_row_major_strides()[self.reordered_axis()?].saturating_mul(extent);
        Some(len.min(self.call_bounds.len()))
    }

    /// Runs `bounds`, with the outputs in `call_frame`, and leaves its results and its stop there.
    ///
    /// # Safety
    ///
    /// The code is for the layout of the call, and the row-major code could be called with `arguments` and
    /// `call_frame` for `bounds`.
    pub unsafe fn run(&self, arguments: usize, bounds: Bounds, call_frame: &mut Frame) -> Progress {
        let mut frame = Frame {
            iteration_budget: call_frame.iteration_budget,
            block_sums: call_frame.block_sums,
            ..Frame::default()
        };
        let Some((inner_bounds, unroll_factor)) = self.map_frame(bounds, call_frame, &mut frame) else {
            return Progress::Stopped(0);
        };
        let enter = |code: &Code, frame: &mut Frame| {
            // SAFETY: the frame has the range and the outputs of the rewritten kernel, for a part of `bounds`.
            unsafe { code.entry()(ptr::with_exposed_provenance(arguments), frame) }
        };
        let TraversalCode { traversal, results, checks } = self.code;
        let passes_checks =
            |frame: &mut Frame| checks.as_ref().is_none_or(|checks| enter(checks, frame) == Status::Done);
        if self.ending == Ending::Run && !passes_checks(&mut frame) {
            return Progress::Stopped(0);
        }
        let status = match traversal.order.iter().position(|&axis| Some(axis) == traversal.transposed_axis) {
            // SAFETY: the outputs in the frame cover its range, and are contiguous along `axis`.
            Some(axis) => unsafe { self.run_tiles(inner_bounds, axis, &mut frame, |frame| enter(results, frame)) },
            None => enter(results, &mut frame),
        };
        (call_frame.results, call_frame.stop[0]) = (frame.results, frame.stop[0]);
        match status {
            Status::Done => Progress::Finished(status),
            Status::Found if passes_checks(&mut frame) => Progress::Finished(status),
            _ if self.sink.stores() && !traversal.is_reordered => {
                Progress::Stopped(inner_bounds.to_flat_index(frame.stop) * unroll_factor)
            }
            _ => Progress::Stopped(0),
        }
    }

    /// Fills in the range and the outputs of `frame`, if the code can run `bounds`. Returns that range, and the number
    /// of original elements in each of its elements.
    fn map_frame(&self, bounds: Bounds, call_frame: &Frame, frame: &mut Frame) -> Option<(Bounds, u64)> {
        let (traversal, mut rank, mut unroll_factor) = (&self.code.traversal, bounds.rank, 1);
        let get_axis = |index: usize| usize::from(traversal.order[index]);
        let is_whole = |axis: usize| bounds.extent(axis) == self.call_bounds.extent(axis);
        let is_thin = |axis: usize| !is_whole(axis) && bounds.extent(axis) < MIN_REORDERED_EXTENT;
        (!self.reordered_axis().is_some_and(is_thin)).then_some(())?;
        for index in 0..rank {
            (frame.start[index], frame.end[index]) = (bounds.start[get_axis(index)], bounds.end[get_axis(index)]);
        }
        for &merge in &traversal.merges {
            rank -= 1;
            is_whole(get_axis(rank)).then_some(())?;
            frame.row_len = frame.end[rank];
            if merge == Merge::Unroll {
                unroll_factor *= frame.row_len;
            } else {
                frame.end[rank - 1] =
                    frame.end[rank - 1].checked_mul(frame.row_len).filter(|&end| end < SMALL_LIMIT)?;
                frame.start[rank - 1] *= frame.row_len;
            }
        }
        let output_count = if self.sink.stores() { self.definition.signature().outputs.len() } else { 1 };
        for (output, source) in frame.outputs.iter_mut().zip(&call_frame.outputs[..output_count]) {
            output.origin = source.origin;
            output.strides[rank - 1] = source.strides[get_axis(bounds.rank - 1)];
            for index in 0..rank - 1 {
                let stride = source.strides[get_axis(index)];
                output.strides[index] = if unroll_factor == 1 { stride } else { stride / unroll_factor as i64 };
                (output.strides[index] * unroll_factor as i64 == stride).then_some(())?;
            }
        }
        Some((Bounds { rank, start: frame.start, end: frame.end }, unroll_factor))
    }

    /// Computes `bounds` one tile at a time in a buffer, with `enter`, and transposes each tile into the outputs.
    ///
    /// # Safety
    ///
    /// The outputs in `frame` cover `bounds`, and have a stride of 1 along `axis`, which is not the last. If `enter`
    /// returns `Done`, it has initialized the range and the outputs that it is passed.
    #[inline(never)]
    unsafe fn run_tiles(
        &self,
        bounds: Bounds,
        axis: usize,
        frame: &mut Frame,
        enter: impl Fn(&mut Frame) -> Status,
    ) -> Status {
        #[repr(align(64))]
        struct Buffer(#[expect(dead_code, reason = "it is accessed by address")] [u8; TILE_BYTES]);
        let (mut buffer, targets, last) = (MaybeUninit::<Buffer>::uninit(), frame.outputs, bounds.rank - 1);
        let sizes = self.definition.signature().outputs.iter().map(|output| u64::from(output.size));
        let capacity = 1 << (TILE_BYTES as u64 / sizes.clone().sum::<u64>()).ilog2();
        let width = TILE_WIDTH.min(capacity / 64).max(16);
        let (height, mut tiles) = (capacity / width, [0; MAX_OUTPUTS]);
        let mut address = buffer.as_mut_ptr().expose_provenance() as u64;
        for (tile, size) in tiles.iter_mut().zip(sizes.clone()) {
            (*tile, address) = (address, address + capacity * size);
        }
        let mut grid = bounds;
        for (axis, len) in [(axis, width), (last, height)] {
            (grid.start[axis], grid.end[axis]) = (0, bounds.extent(axis).div_ceil(len));
        }
        for position in grid.iter_positions() {
            (frame.start, frame.end) = (position, position.map(|index| index.wrapping_add(1)));
            for (axis, len) in [(axis, width), (last, height)] {
                frame.start[axis] = bounds.start[axis] + position[axis] * len;
                frame.end[axis] = bounds.end[axis].min(frame.start[axis] + len);
            }
            for ((output, tile), size) in frame.outputs.iter_mut().zip(tiles).zip(sizes.clone()) {
                output.origin = tile.wrapping_sub((frame.start[axis] * height + frame.start[last]) * size);
                output.strides = [0; _];
                (output.strides[axis], output.strides[last]) = (height as i64, 1);
            }
            let status = enter(frame);
            if status != Status::Done {
                return status;
            }
            let shape = [axis, last].map(|axis| (frame.end[axis] - frame.start[axis]) as usize);
            for ((target, tile), size) in targets.iter().zip(tiles).zip(sizes.clone()) {
                let offset: i64 = (0..=last).map(|axis| frame.start[axis] as i64 * target.strides[axis]).sum();
                let first = target.origin.wrapping_add((offset as u64).wrapping_mul(size));
                let source = (ptr::with_exposed_provenance(tile as usize), height as isize);
                let target = (ptr::with_exposed_provenance_mut(first as usize), target.strides[last] as isize);
                // SAFETY: the code has written `shape` in the tile, and the output has those elements.
                unsafe { transpose_tile(size as usize, shape, source, target) };
            }
        }
        Status::Done
    }
}
