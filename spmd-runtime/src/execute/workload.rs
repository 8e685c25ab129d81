//! The call that the tuner repeats. It writes only to memory of its own.

use std::time::{Duration, Instant};

use spmd_ir::pipeline::LoopNest;

use super::bind::ScratchOutputs;
use super::job::Job;
use crate::compile::Inspection;
use crate::compile::handle::Handle;
use crate::ending::Ending;
use crate::error::Error;
use crate::schedule::{Benchmark, Schedule};

/// Short calls are repeated for this long, so that the cost of reading the clock is negligible.
const MIN_SAMPLE_TIME: Duration = Duration::from_micros(50);

/// A call that can be repeated with any handle of its kernel.
pub(crate) struct Workload<'a> {
    job: Job<'a>,
    ending: Ending,
    origin: &'a [usize],
    shape: Vec<usize>,
    /// The outputs, if the ending has any.
    outputs: Option<ScratchOutputs<'a>>,
    indices: Vec<usize>,
}

impl<'a> Workload<'a> {
    /// A `run` into `outputs`.
    pub fn from_outputs(job: Job<'a>, origin: &'a [usize], outputs: ScratchOutputs<'a>) -> Self {
        Self {
            job,
            ending: Ending::Run,
            origin,
            shape: outputs.shape().into(),
            outputs: Some(outputs),
            indices: Vec::new(),
        }
    }

    /// A call with `ending` over `shape`.
    pub fn from_shape(job: Job<'a>, origin: &'a [usize], ending: Ending, shape: &[usize]) -> Result<Self, Error> {
        let outputs = ending.has_outputs().then(|| ScratchOutputs::from_shape(job.handle().definition(), shape));
        Ok(Self { job, ending, origin, shape: shape.into(), outputs: outputs.transpose()?, indices: Vec::new() })
    }
}

impl Benchmark for Workload<'_> {
    type Candidate = Handle;

    fn dim_names(&self) -> &[String] {
        &self.job.handle().definition().signature().dims
    }

    fn reorderable_shape(&self) -> Option<&[usize]> {
        self.ending.has_outputs().then_some(&self.shape)
    }

    fn create_candidate(&self, schedule: &Schedule) -> Result<Handle, Error> {
        self.job.handle().derive_handle(self.job.handle().instance.definition.clone(), schedule)
    }

    fn find_nest(&self, handle: &Handle) -> Result<Option<LoopNest>, Error> {
        Ok(Inspection::new(handle, self.ending)?.nest().cloned())
    }

    fn take_sample(&mut self, handle: &Handle, expected_time: Duration) -> Result<(Duration, u32), Error> {
        let Self { ending, origin, ref shape, .. } = *self;
        let repetitions =
            if handle.definition().is_in_place { 1.0 } else { MIN_SAMPLE_TIME.div_duration_f64(expected_time) };
        let (call_count, mut start_time) = ((repetitions as u32).max(1), Instant::now());
        for _ in 0..call_count {
            let job = self.job.with_handle(handle);
            match &mut self.outputs {
                Some(outputs) => outputs.run_job(job, ending, origin, || start_time = Instant::now()),
                None if ending.sink().search_value().is_some() => job.find_position(ending, origin, shape).map(drop),
                None if ending.sink().appends_indices() => job.filter_indices(origin[0], shape[0], &mut self.indices),
                None => job.reduce_outputs(ending, origin, shape).map(drop),
            }?;
        }
        Ok(((start_time.elapsed() / call_count).max(Duration::from_nanos(1)), call_count))
    }
}
