//! Distributes the chunks of a call over threads.
//!
//! The caller starts alone, and recruits helpers once the remainder looks long enough to pay for them. Each thread then
//! claims the next unclaimed chunk, which balances uneven elements. Results are combined in the order of the chunks, so
//! neither a sum nor the first fault depends on which thread ran what.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Stop;
use super::partition::Partition;
use super::pool::run_with_helpers;
use crate::compile::profile::{MIN_PARALLEL_TIME, PICOSECONDS_PER_MICROSECOND, Profile, compute_element_time};
use crate::error::Error;

/// The result of a chunk up to its stop, if it has one.
pub(super) type ChunkResult<T> = (T, Result<(), Stop>);

/// Chooses the length of a chunk when `thread_count` threads share `len` elements: short enough to balance the load
/// and to end a search soon, and long enough to amortise its start.
pub(super) fn choose_chunk_len(profile: &Profile, len: u64, thread_count: u64) -> u64 {
    let len_per_thread = len / thread_count;
    let amortising_len = (4 * PICOSECONDS_PER_MICROSECOND).checked_div(profile.element_time()).unwrap_or(0);
    amortising_len.clamp(len_per_thread / 64, len_per_thread / 4).clamp(16, 1 << 18).next_power_of_two()
}

/// Calls `run_chunk` on each chunk, and passes the results to `combine` in order, up to the first stop. The flag tells
/// `run_chunk` that an earlier chunk has stopped. The caller works alone for at least `serial_time`.
pub(super) fn run_chunks<T: Send>(
    partition: &Partition,
    profile: &Profile,
    (thread_count, serial_time): (u64, Duration),
    run_chunk: impl Fn(Range<u64>, &AtomicBool) -> ChunkResult<T> + Sync,
    mut combine: impl FnMut(ChunkResult<T>) -> Result<(), Stop> + Send,
) -> Result<(), Stop> {
    let (start_time, is_cancelled) = (Instant::now(), AtomicBool::new(false));
    let (mut now, mut element_time) = (start_time, profile.element_time());
    if partition.head_len > 0 {
        combine(run_chunk(0..partition.head_len, &is_cancelled))?;
    }
    for index in 0..partition.chunk_count {
        let (chunk, helper_count) = (partition.get_chunk(index), thread_count.min(partition.chunk_count - index) - 1);
        let remaining_time = element_time.saturating_mul(partition.element_count - chunk.start);
        if helper_count > 0 && now - start_time >= serial_time && remaining_time >= MIN_PARALLEL_TIME {
            let next_index = AtomicU64::new(index);
            let queue =
                Mutex::new(ReorderQueue { next_index: index, results: VecDeque::new(), combine, outcome: Ok(()) });
            // Returns the time that this thread worked, and the number of elements that it finished.
            let claim_chunks = || {
                let (start_time, mut finished_count) = (Instant::now(), 0);
                while let index = next_index.fetch_add(1, Relaxed)
                    && index < partition.chunk_count
                {
                    let chunk = partition.get_chunk(index);
                    let result = run_chunk(chunk.clone(), &is_cancelled);
                    let has_stopped = result.1.is_err();
                    finished_count += if has_stopped { 0 } else { chunk.end - chunk.start };
                    if queue.lock().expect("`combine` does not panic").insert_result(index, result) {
                        is_cancelled.store(true, Relaxed);
                    }
                    if has_stopped || is_cancelled.load(Relaxed) {
                        // Every earlier chunk is claimed, and no later one matters.
                        next_index.store(partition.chunk_count, Relaxed);
                    }
                }
                (start_time.elapsed(), finished_count)
            };
            let (time, finished_count) = run_with_helpers(helper_count as usize, &|| _ = claim_chunks(), claim_chunks);
            if chunk.start + finished_count > 0 {
                profile.record_time(now - start_time + time, chunk.start + finished_count);
            }
            let queue = queue.into_inner().expect("`combine` does not panic");
            assert!(
                queue.outcome.is_err() || queue.next_index == partition.chunk_count,
                "a helper thread has panicked"
            );
            return queue.outcome;
        }
        combine(run_chunk(chunk.clone(), &is_cancelled))?;
        let chunk_start_time = std::mem::replace(&mut now, Instant::now());
        element_time = compute_element_time(now - chunk_start_time, (chunk.end - chunk.start).max(1));
    }
    profile.record_time(now - start_time, partition.element_count);
    Ok(())
}

/// Restores the order of the chunks' results.
struct ReorderQueue<T, F> {
    /// The index of the chunk to combine next.
    next_index: u64,
    /// The results from `next_index` on, or `None` for a chunk that is still running.
    results: VecDeque<Option<ChunkResult<T>>>,
    combine: F,
    outcome: Result<(), Stop>,
}

impl<T, F: FnMut(ChunkResult<T>) -> Result<(), Stop>> ReorderQueue<T, F> {
    /// Adds the result of the chunk at `index`, and combines those that are due. Returns whether the call has stopped.
    fn insert_result(&mut self, index: u64, result: ChunkResult<T>) -> bool {
        if self.outcome.is_ok() {
            self.outcome = self.try_insert_result((index - self.next_index) as usize, result);
        }
        self.outcome.is_err()
    }

    fn try_insert_result(&mut self, offset: usize, result: ChunkResult<T>) -> Result<(), Stop> {
        let additional = (offset + 1).saturating_sub(self.results.len());
        self.results.try_reserve(additional).map_err(|_| Error::out_of_memory("the results of finished chunks"))?;
        self.results.extend((0..additional).map(|_| None));
        self.results[offset] = Some(result);
        while let Some(Some(result)) = self.results.pop_front_if(|result| result.is_some()) {
            self.next_index += 1;
            (self.combine)(result)?;
        }
        Ok(())
    }
}
