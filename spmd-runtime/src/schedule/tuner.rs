//! Finds a kernel's best schedule by timing candidates on the caller's own arguments.

use std::fmt;
use std::time::{Duration, Instant};

use spmd_ir::pipeline::LoopNest;

use super::Schedule;
use super::candidates::generate_candidates;
use crate::error::{Error, ErrorKind};

/// The fraction of the budget in which new candidates start. The remainder is for retiming the best ones.
const SEARCH_FRACTION: f64 = 0.75;
/// The number of candidates that are retimed against the default.
const RETIMED_COUNT: usize = 3;
/// The maximum number of samples of each retimed candidate.
const MAX_RETIMING_SAMPLES: usize = 30;
/// A candidate wins only below this fraction of the default's time. A smaller gain may be noise.
const MAX_WINNING_RATIO: f64 = 0.98;

/// A call that can be timed under any schedule.
pub(crate) trait Benchmark {
    /// The kernel under one schedule.
    type Candidate;

    fn dim_names(&self) -> &[String];

    /// The shape, if the call may reorder its elements.
    fn reorderable_shape(&self) -> Option<&[usize]>;

    fn create_candidate(&self, schedule: &Schedule) -> Result<Self::Candidate, Error>;

    /// Returns the loops that are built for `candidate`, unless the interpreter runs it.
    fn find_nest(&self, candidate: &Self::Candidate) -> Result<Option<LoopNest>, Error>;

    /// Returns the mean time of some calls of `candidate`, and their number, which depends on `expected_time`.
    fn take_sample(&mut self, candidate: &Self::Candidate, expected_time: Duration) -> Result<(Duration, u32), Error>;
}

/// How long [`Call::tune`](crate::Call::tune) may search, and its progress callback.
#[must_use]
pub struct Tuner<'a> {
    budget: Duration,
    report: Box<dyn FnMut(Progress<'_>) + 'a>,
}

/// A schedule, and how long a call took with it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trial {
    /// The schedule.
    pub schedule: Schedule,
    /// The minimum time of one call.
    pub time: Duration,
    /// The number of calls that were timed.
    pub calls: u64,
}

/// The progress of a search.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The schedule that has just been timed.
    pub trial: &'a Trial,
    /// The number of schedules timed so far.
    pub done: usize,
    /// The number that will be timed if the budget lasts.
    pub total: usize,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// The fastest schedule. It is the default, unless another was clearly faster.
    pub best: Trial,
    /// The cost model's schedule.
    pub default: Trial,
    /// Every schedule that was timed, the fastest first.
    pub trials: Vec<Trial>,
}

/// A candidate with its timing so far.
struct TimedCandidate<B: Benchmark> {
    candidate: B::Candidate,
    trial: Trial,
    /// The time that one more sample takes.
    sample_time: Duration,
}

impl<B: Benchmark> TimedCandidate<B> {
    fn new(candidate: B::Candidate, schedule: Schedule) -> Self {
        Self { candidate, trial: Trial { schedule, time: Duration::MAX, calls: 0 }, sample_time: Duration::ZERO }
    }

    /// Takes one sample, and up to `max_count` for as long as `can_afford` accepts the time of another.
    fn take_samples(
        &mut self,
        benchmark: &mut B,
        max_count: usize,
        can_afford: impl Fn(Duration) -> bool,
    ) -> Result<(), Error> {
        for _ in 0..max_count {
            let start_time = Instant::now();
            let (time, calls) = benchmark.take_sample(&self.candidate, self.trial.time)?;
            (self.trial.time, self.trial.calls) = (self.trial.time.min(time), self.trial.calls + u64::from(calls));
            self.sample_time = start_time.elapsed();
            if !can_afford(self.sample_time) {
                break;
            }
        }
        Ok(())
    }
}

impl<'a> Tuner<'a> {
    /// A search that takes about `budget` at most. It times the default once in any case, and cuts no call short.
    pub fn new(budget: Duration) -> Self {
        Self { budget, report: Box::new(|_| {}) }
    }

    /// Calls `report` after each schedule has been timed.
    pub fn on_progress(self, report: impl FnMut(Progress<'_>) + 'a) -> Self {
        Self { report: Box::new(report), ..self }
    }

    /// Times each candidate briefly. Then the best few and the default are retimed alternately, so that drift affects
    /// them equally.
    pub(crate) fn search_schedules(mut self, mut benchmark: impl Benchmark) -> Result<Tuning, Error> {
        let (start_time, budget) = (Instant::now(), self.budget);
        let fits_budget = |time: Duration| start_time.elapsed() + time <= budget;
        let fits_search =
            |time: Duration| (start_time.elapsed() + time).as_secs_f64() <= budget.as_secs_f64() * SEARCH_FRACTION;

        let unscheduled = benchmark.create_candidate(&Schedule::new())?;
        let (nest, dims) = (benchmark.find_nest(&unscheduled)?, benchmark.dim_names());
        let nests = nest.iter().flat_map(|nest| generate_candidates(nest, benchmark.reorderable_shape()));
        let schedules: Vec<_> = nests.map(|nest| Schedule::from_nest(&nest, dims)).collect();
        let total = 1 + schedules.len();

        let mut default =
            TimedCandidate::new(unscheduled, nest.map_or_else(Schedule::new, |nest| Schedule::from_nest(&nest, dims)));
        default.take_samples(&mut benchmark, 4, fits_search)?;
        (self.report)(Progress { trial: &default.trial, done: 1, total });
        let mut others = Vec::new();
        for schedule in schedules.into_iter().take_while(|_| fits_search(2 * default.sample_time)) {
            let mut timed = TimedCandidate::new(benchmark.create_candidate(&schedule)?, schedule);
            match timed.take_samples(&mut benchmark, 3, fits_search) {
                Err(error) if error.kind() == ErrorKind::Schedule => continue,
                outcome => outcome?,
            }
            (self.report)(Progress { trial: &timed.trial, done: others.len() + 2, total });
            others.push(timed);
        }

        others.sort_by_key(|timed| timed.trial.time);
        let mut retimed: Vec<_> = others.iter_mut().take(RETIMED_COUNT).chain([&mut default]).collect();
        for _ in 0..MAX_RETIMING_SAMPLES {
            if retimed.len() > 1 && fits_budget(retimed.iter().map(|timed| timed.sample_time).sum()) {
                retimed.iter_mut().try_for_each(|timed| timed.take_samples(&mut benchmark, 1, fits_budget))?;
            }
        }

        let default = default.trial;
        let mut trials: Vec<_> = others.into_iter().map(|timed| timed.trial).chain([default.clone()]).collect();
        trials.sort_by_key(|trial| trial.time);
        let best = if trials[0].time < default.time.mul_f64(MAX_WINNING_RATIO) { &trials[0] } else { &default }.clone();
        Ok(Tuning { best, default, trials })
    }
}

impl Tuning {
    /// How many times as fast as the default the best schedule was. It is at least 1.
    pub fn speedup(&self) -> f64 {
        self.default.time.div_duration_f64(self.best.time)
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>10.2?}  {}", self.time, self.schedule)
    }
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>3}/{} {}", self.done, self.total, self.trial)
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "default {}\nbest    {}", self.default, self.best)?;
        write!(f, "{:.2} times as fast, out of {} schedules", self.speedup(), self.trials.len())
    }
}
