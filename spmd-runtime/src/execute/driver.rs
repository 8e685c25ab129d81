//! The chunk driver, which runs every call that does not jump straight to its code.
//!
//! ```text
//! call ─▶ chunks ─▶ batches ─▶ boxes
//!         one thread each      one entry into the code each
//!                   what fits a buffer; a front end's `Stage` wraps each
//! ```

use std::ops::Range;
use std::time::Duration;

use smallvec::SmallVec;
use spmd_ir::target::{Reduction, SUM_BLOCK_LEN};
use spmd_ir::types::MAX_OUTPUTS;

use super::Stop;
use super::parallel::{ChunkResult, choose_chunk_len, run_chunks};
use super::partition::Partition;
use super::runner::{EmitStates, Runner};
use crate::error::Error;

/// The maximum length of a batch of a [`Stage`], so that its buffers stay in the cache.
const MAX_STAGE_BATCH_LEN: u64 = 8192;
/// The extent that a chunk should have along the lanes, if they do not run along the last axis.
const MIN_CHUNK_EXTENT: u64 = 256;
/// How long a search runs alone, so that one that ends early does not pay for waking other threads.
const SERIAL_SEARCH_TIME: Duration = Duration::from_micros(20);

/// A front end's conversion of the arguments and outputs, one batch at a time.
pub(crate) trait Stage: Sync {
    /// Prepares `runner` for the flat indices `batch`, whose start is a multiple of 64, and calls `run` with it.
    fn run_batch(
        &self,
        runner: &mut Runner<'_>,
        batch: Range<u64>,
        run: &mut dyn FnMut(&mut Runner<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop>;
}

/// What a thread has produced from one chunk.
#[derive(Default)]
struct ChunkOutput {
    states: SmallVec<u64, MAX_OUTPUTS>,
    indices: Vec<usize>,
}

/// Runs the range of `runner`, which is not empty, on up to `thread_count` threads. A reduction is combined into
/// `totals`, and a filter appends to `indices`.
pub(super) fn run_call(
    runner: &mut Runner<'_>,
    stage: Option<&dyn Stage>,
    thread_count: u64,
    totals: &mut [u64; MAX_OUTPUTS],
    indices: &mut Vec<usize>,
) -> Result<(), Stop> {
    let (handle, sink) = (runner.handle, runner.ending.sink());
    let reductions: SmallVec<_, MAX_OUTPUTS> = handle.definition().iter_reductions(sink).collect();
    if thread_count == 1 {
        let mut emit = |states: &[u64]| {
            combine_states(&reductions, totals, states);
            Ok(())
        };
        return run_chunk(runner, stage, 0..runner.bounds.len(), indices, &mut emit);
    }
    let serial_time = if sink.search_value().is_some() { SERIAL_SEARCH_TIME } else { Duration::ZERO };
    let run_on_thread = |chunk, is_cancelled: &_| {
        let (mut runner, mut output) = (runner.clone_for_chunk(is_cancelled), ChunkOutput::default());
        let mut emit = |states: &[u64]| {
            output.states.try_reserve(states.len()).map_err(|_| Error::out_of_memory("partial results"))?;
            output.states.extend(states);
            Ok(())
        };
        let outcome = run_chunk(&mut runner, stage, chunk, &mut output.indices, &mut emit);
        (output, outcome)
    };
    let combine = |(output, outcome): ChunkResult<ChunkOutput>| {
        combine_states(&reductions, totals, &output.states);
        indices
            .try_reserve(output.indices.len())
            .map_err(|_| Error::out_of_memory(format_args!("more than {} indices", indices.len())))?;
        indices.extend(output.indices);
        outcome
    };
    let partition = partition_call(runner, stage.is_some(), thread_count);
    run_chunks(&partition, &handle.profile, (thread_count, serial_time), run_on_thread, combine)
}

fn partition_call(runner: &Runner<'_>, has_stage: bool, thread_count: u64) -> Partition {
    let (instance, bounds) = (&runner.handle.instance, &runner.bounds);
    let mut chunk_len = choose_chunk_len(&runner.handle.profile, bounds.len(), thread_count);
    if let Some(min_len) = runner.traversal.and_then(|traversal| traversal.compute_batch_len(MIN_CHUNK_EXTENT)) {
        chunk_len = chunk_len.max(min_len.min(bounds.len().div_ceil(thread_count)));
    }
    let alignment = if runner.is_ordered() {
        SUM_BLOCK_LEN as u64
    } else if has_stage {
        64
    } else {
        1
    };
    let mut partition = if alignment > 1 {
        Partition::new_uniform(bounds.len(), chunk_len.next_multiple_of(alignment))
    } else {
        let schedule = instance.schedule.as_ref().filter(|_| runner.ending.has_outputs());
        Partition::new_aligned(bounds, chunk_len, schedule.map_or(&[1; _], |schedule| &schedule.chunk_alignment))
    };
    // A loop that is the same for every element cannot be cancelled, so no helper starts before one element has ended.
    if instance.definition.has_loops {
        partition.head_len = alignment.min(bounds.len());
    }
    partition
}

fn run_chunk(
    runner: &mut Runner<'_>,
    stage: Option<&dyn Stage>,
    chunk: Range<u64>,
    indices: &mut Vec<usize>,
    emit: EmitStates<'_>,
) -> Result<(), Stop> {
    let is_chunked = stage.is_some() || runner.is_cancelled.is_some();
    let batch_len = runner.max_batch_len(is_chunked).min(stage.map_or(u64::MAX, |_| MAX_STAGE_BATCH_LEN));
    let mut start = chunk.start;
    while start < chunk.end {
        let batch = start..chunk.end.min(start.saturating_add(batch_len));
        start = batch.end;
        match stage {
            Some(stage) => {
                stage.run_batch(runner, batch.clone(), &mut |runner| runner.run_batch(batch.clone(), indices, emit))
            }
            None => runner.run_batch(batch, indices, emit),
        }?;
    }
    Ok(())
}

/// Combines `states` into `totals`. For each of some consecutive ranges, `states` has one for each of `reductions`.
fn combine_states(reductions: &[Reduction], totals: &mut [u64], states: &[u64]) {
    for (index, (reduction, total)) in reductions.iter().zip(totals).enumerate() {
        *total = states
            .iter()
            .skip(index)
            .step_by(reductions.len())
            .fold(*total, |total, &state| reduction.combine(total, state));
    }
}
