//! The endings of a dynamic kernel.

use ndarray::{Dimension, IntoDimension};
use smallvec::SmallVec;
use spmd_ir::types::MAX_DIMS;

use super::number::{Number, Sums};
use crate::abi::Value;
use crate::abi::dynamic::{Arg, Out};
use crate::compile::handle::Handle;
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};
use crate::execute::bind::{ArgumentBlock, ScratchOutputs};
use crate::execute::job::Job;
use crate::execute::workload::Workload;
use crate::schedule::{Tuner, Tuning};

type Dims = SmallVec<usize, MAX_DIMS>;

fn to_dims(shape: impl IntoDimension) -> Dims {
    shape.into_dimension().slice().into()
}

/// A dynamic kernel with its arguments. Each method does what its namesake on [`Call`](crate::Call) does.
///
/// A shape or an origin is `n`, an array, a tuple or a slice, with one number for each `Dim`.
#[derive(Clone)]
#[must_use = "a call does nothing until it ends in `run`, `collect`, `sum` or another ending"]
pub struct DynCall<'a> {
    handle: &'a Handle,
    arguments: &'a [Arg<'a>],
    origin: Dims,
    parallel: bool,
}

impl<'a> DynCall<'a> {
    pub(crate) fn new(handle: &'a Handle, arguments: &'a [Arg<'a>]) -> Self {
        Self {
            handle,
            arguments,
            origin: std::iter::repeat_n(0, handle.definition().rank()).collect(),
            parallel: false,
        }
    }

    /// Parallelizes the call over the current `rayon` pool.
    pub fn par(self) -> Self {
        Self { parallel: true, ..self }
    }

    /// Starts the `Dim`s at `origin` instead of 0.
    pub fn at(self, origin: impl IntoDimension) -> Self {
        Self { origin: to_dims(origin), ..self }
    }

    /// Fills an output for each result: `run([&mut out])`, or `run([Out::from(&mut a), Out::from(&mut b)])`.
    pub fn run<'o>(self, outputs: impl IntoIterator<Item: Into<Out<'o>>>) -> Result<(), Error> {
        self.bind_job(Ending::Run, &self.origin, &mut ArgumentBlock::new())?
            .run(&self.origin, outputs.into_iter().map(Into::into))
    }

    /// Searches for the schedule under which `run(outputs)` is fastest. The outputs stay as they were.
    pub fn tune<'o>(self, outputs: impl IntoIterator<Item: Into<Out<'o>>>, tuner: Tuner<'_>) -> Result<Tuning, Error> {
        let block = &mut ArgumentBlock::new();
        let job = self.bind_job(Ending::Run, &self.origin, block)?;
        let outputs = ScratchOutputs::from_outs(self.handle.definition(), outputs.into_iter().map(Into::into))?;
        tuner.search_schedules(Workload::from_outputs(job, &self.origin, outputs))
    }

    /// Like [`DynCall::tune`], for an ending that takes a shape.
    pub fn tune_ending(self, ending: Ending, shape: impl IntoDimension, tuner: Tuner<'_>) -> Result<Tuning, Error> {
        let (shape, block) = (to_dims(shape), &mut ArgumentBlock::new());
        tuner.search_schedules(Workload::from_shape(
            self.bind_job(ending, &shape, block)?,
            &self.origin,
            ending,
            &shape,
        )?)
    }

    /// The results of a kernel with one output of type `T`, in row-major order.
    pub fn collect<T: Value>(self, shape: impl IntoDimension) -> Result<Vec<T>, Error> {
        let shape = to_dims(shape);
        self.bind_job(Ending::Collect, &shape, &mut ArgumentBlock::new())?.collect(&self.origin, &shape)
    }

    /// The sum of each output.
    pub fn sum(self, shape: impl IntoDimension) -> Result<Sums, Error> {
        self.run_reduction(Ending::Sum, &to_dims(shape))
    }

    /// The minimum result, or `None` for an empty range.
    pub fn min(self, shape: impl IntoDimension) -> Result<Option<Number>, Error> {
        self.reduce_to_extremum(Ending::Min, &to_dims(shape))
    }

    /// The maximum result, or `None` for an empty range.
    pub fn max(self, shape: impl IntoDimension) -> Result<Option<Number>, Error> {
        self.reduce_to_extremum(Ending::Max, &to_dims(shape))
    }

    /// The number of true results.
    pub fn count(self, shape: impl IntoDimension) -> Result<usize, Error> {
        Ok(self.run_reduction(Ending::Count, &to_dims(shape))?[0].bits() as usize)
    }

    /// Whether some result is true.
    pub fn any(self, shape: impl IntoDimension) -> Result<bool, Error> {
        Ok(self.run_search(Ending::Any, &to_dims(shape))?.is_some())
    }

    /// Whether every result is true.
    pub fn all(self, shape: impl IntoDimension) -> Result<bool, Error> {
        Ok(self.run_search(Ending::All, &to_dims(shape))?.is_none())
    }

    /// The position of the first true result.
    pub fn position(self, n: usize) -> Result<Option<usize>, Error> {
        self.run_search(Ending::Position, &[n])
    }

    /// The positions of the true results, in order.
    pub fn filter(self, n: usize) -> Result<Vec<usize>, Error> {
        let mut indices = Vec::new();
        self.filter_into(n, &mut indices).map(|()| indices)
    }

    /// Like [`DynCall::filter`], but replaces the contents of `indices`.
    pub fn filter_into(self, n: usize, indices: &mut Vec<usize>) -> Result<(), Error> {
        self.bind_job(Ending::Filter, &[n], &mut ArgumentBlock::new())?.filter_indices(self.origin[0], n, indices)
    }

    fn reduce_to_extremum(&self, ending: Ending, shape: &[usize]) -> Result<Option<Number>, Error> {
        self.run_reduction(ending, shape).map(|numbers| (!shape.contains(&0)).then(|| numbers[0]))
    }

    fn run_reduction(&self, ending: Ending, shape: &[usize]) -> Result<Sums, Error> {
        let states =
            self.bind_job(ending, shape, &mut ArgumentBlock::new())?.reduce_outputs(ending, &self.origin, shape)?;
        Ok(Sums::from_states(self.handle.definition(), ending, states))
    }

    fn run_search(&self, ending: Ending, shape: &[usize]) -> Result<Option<usize>, Error> {
        self.bind_job(ending, shape, &mut ArgumentBlock::new())?.find_position(ending, &self.origin, shape)
    }

    /// Checks the ending, the ranks of `shape` and of the origin, and the arguments.
    fn bind_job<'j>(&'j self, ending: Ending, shape: &[usize], block: &'j mut ArgumentBlock) -> Result<Job<'j>, Error> {
        let (definition, rank) = (self.handle.definition(), self.handle.definition().rank());
        definition.check_ending(ending)?;
        if let Some(dims) = [shape, &self.origin].into_iter().find(|dims| dims.len() != rank) {
            return Err(definition
                .create_error(ErrorKind::Shape, format_args!("{dims:?} is not one number for each of {rank} `Dim`s")));
        }
        Job::from_args(self.handle, self.arguments, block, self.parallel)
    }
}
