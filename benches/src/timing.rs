//! Times several implementations of one job side by side.

use std::time::{Duration, Instant};

/// Runs a job the given number of times.
pub type Run<'a> = Box<dyn Fn(u64) + 'a>;

/// The duration of one sample, unless a single call takes longer.
const SAMPLE_DURATION: Duration = Duration::from_micros(200);
/// A candidate that has run this long is not sampled again.
const TIME_BUDGET: Duration = Duration::from_millis(30);

/// Wraps `job` in a [`Run`].
pub fn repeat_job<'a, R>(job: impl Fn() -> R + 'a) -> Run<'a> {
    Box::new(move |call_count| (0..call_count).for_each(|_| drop(std::hint::black_box(job()))))
}

/// The time that `job` takes, and its result.
pub fn measure_time<R>(job: impl FnOnce() -> R) -> (Duration, R) {
    let start = Instant::now();
    let result = job();
    (start.elapsed(), result)
}

/// The minimum time of one candidate so far.
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    /// Nanoseconds for one call.
    pub min_time: f64,
    elapsed: Duration,
}

impl Default for Timer {
    fn default() -> Self {
        Self { min_time: f64::INFINITY, elapsed: Duration::ZERO }
    }
}

impl Timer {
    /// Takes one sample: a single call at first, then as many calls as fill [`SAMPLE_DURATION`].
    pub fn take_sample(&mut self, run: &dyn Fn(u64)) {
        let calls = (SAMPLE_DURATION.as_nanos() as f64 / self.min_time).max(1.0) as u64;
        let (elapsed, ()) = measure_time(|| run(calls));
        self.min_time = self.min_time.min(elapsed.as_nanos().max(1) as f64 / calls as f64);
        self.elapsed += elapsed;
    }
}

/// Samples the `candidates` in round-robin order, so that machine noise affects all of them equally.
pub fn sample_interleaved(candidates: &mut [(&dyn Fn(u64), Timer)], sample_count: usize) {
    for _ in 0..sample_count {
        for (run, clock) in candidates.iter_mut().filter(|(_, clock)| clock.elapsed < TIME_BUDGET) {
            clock.take_sample(run);
        }
    }
}

/// Returns the minimum nanoseconds per call of each of `runs`, over `sample_count` interleaved samples.
pub fn measure_interleaved<const N: usize>(runs: [&dyn Fn(u64); N], sample_count: usize) -> [f64; N] {
    let mut candidates = runs.map(|run| (run, Timer::default()));
    sample_interleaved(&mut candidates, sample_count);
    candidates.map(|(_, clock)| clock.min_time)
}

/// Returns the geometric mean of `values`, unless there are none.
pub fn compute_geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value.ln()));
    (count > 0.0).then(|| f64::exp(sum / count))
}

/// Returns the geometric mean of `ratios`, each capped at 4 so that a few outliers cannot dominate it.
pub fn compute_capped_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    compute_geometric_mean(ratios.into_iter().map(|ratio| ratio.min(4.0)))
}

/// Returns the `fraction` quantile of `samples`, in nanoseconds.
pub fn compute_percentile(samples: &mut [Duration], fraction: f64) -> f64 {
    let rank = ((samples.len() - 1) as f64 * fraction) as usize;
    samples.select_nth_unstable(rank).1.as_nanos() as f64
}
