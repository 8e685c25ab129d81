//! A call of a macro kernel, from its arguments to its ending.

use spmd_ir::types::MAX_OUTPUTS;

use crate::abi::outputs::Outputs;
use crate::abi::{Number, OneDim, Params, Predicate, Shape, Summable};
use crate::compile::cache::{ConstantArgs, TypedGuard, acquire_handle};
use crate::compile::{Kernel, NoPrevious};
use crate::ending::Ending;
use crate::error::Error;
use crate::execute::bind::{Collect, TypedJob};
use crate::execute::workload::Workload;
use crate::schedule::{Tuner, Tuning};

/// Where a call gets its handle.
pub trait HandleSource<K> {
    /// Returns the handle, for the duration of a call.
    fn acquire_handle(&self) -> Result<TypedGuard<'_, K>, Error>;
}

/// The constants of a call whose handle comes from the cache.
pub struct Cached<'a, K: Kernel>(ConstantArgs<'a, K>);

impl<K: Kernel> HandleSource<K> for Cached<'_, K> {
    #[inline(always)]
    fn acquire_handle(&self) -> Result<TypedGuard<'_, K>, Error> {
        acquire_handle::<K>(&self.0)
    }
}

/// Declares `$job`, a [`TypedJob`] for `$call`, with its guard and its argument block in the current stack frame.
macro_rules! let_job {
    ($job:ident = $call:ident) => {
        let (guard, mut block) = ($call.source.acquire_handle()?, K::Params::reserve_block());
        let $job = TypedJob::new(&guard, &$call.arguments, block.as_mut().as_flattened_mut(), $call.parallel);
    };
}

/// A kernel with its arguments, from `name::with` or [`Compiled::with`](crate::Compiled).
///
/// Nothing runs until one of the endings is called. Each gives, bit for bit, what calling the function in a loop gives,
/// and an [`Error`] where that loop would panic. A `shape` is `n`, `[rows, cols]` or `(rows, cols)`, and so on.
#[must_use = "a call does nothing until it ends in `run`, `collect`, `sum` or another ending"]
pub struct Call<'a, K: Kernel, S = Cached<'a, K>> {
    source: S,
    arguments: <K::Params as Params>::At<'a>,
    origin: K::Dims,
    parallel: bool,
}

impl<'a, K: Kernel> Call<'a, K> {
    /// What `name::with` calls.
    #[doc(hidden)]
    #[inline(always)]
    pub fn cached(constants: ConstantArgs<'a, K>, arguments: <K::Params as Params>::At<'a>) -> Self {
        Self::new(Cached(constants), arguments)
    }
}

impl<'a, K: Kernel, S: HandleSource<K>> Call<'a, K, S> {
    #[inline(always)]
    pub(crate) fn new(source: S, arguments: <K::Params as Params>::At<'a>) -> Self {
        Self { source, arguments, origin: K::Dims::default(), parallel: false }
    }

    /// Parallelizes the call over the current `rayon` pool, unless it is too short to gain from that. Results, and the
    /// fault that is reported, are the same as on one thread.
    #[inline(always)]
    pub fn par(self) -> Self {
        Self { parallel: true, ..self }
    }

    /// Starts the `Dim`s at `origin` instead of 0. An output's first element is the one at `origin`. Errors,
    /// `position` and `filter` give positions as the `Dim`s see them.
    #[inline(always)]
    pub fn at(self, origin: impl Shape<K::Dims>) -> Self {
        Self { origin: origin.into_dims(), ..self }
    }

    /// Fills `out`, whose shape is the range: a `&mut` to a slice, a `Vec`, an array or an `ndarray` array, or a
    /// mutable view. A kernel that returns a tuple takes a tuple of them.
    ///
    /// After a fault, every element before it is written and none after. Under `par`, or a schedule that reorders the
    /// loops, each holds either its result or what it held before.
    #[inline(always)]
    pub fn run(self, mut out: impl Outputs<K::Output, K::Dims>) -> Result<(), Error> {
        let_job!(job = self);
        job.run(self.origin, out.as_views())
    }

    /// The results in a new `Vec`, or for several `Dim`s in an `ndarray` array; a tuple of them for a tuple.
    #[inline]
    pub fn collect(self, shape: impl Shape<K::Dims>) -> Result<<K::Output as Collect<K::Dims>>::Collected, Error>
    where
        K::Output: Collect<K::Dims>,
        K::Mode: NoPrevious,
    {
        let_job!(job = self);
        job.collect(self.origin, shape.into_dims())
    }

    /// The sum of the results; a tuple of sums for a tuple. Integers sum in `i64` or `u64`, and wrap there.
    ///
    /// Floats are added in an order that depends only on each element's row-major index, so no target, schedule, shape
    /// or thread count changes a bit of the sum. The manual's page on calls defines the order.
    #[inline(always)]
    pub fn sum<T>(self, shape: impl Shape<K::Dims>) -> Result<T, Error>
    where
        K::Output: Summable<Sum = T>,
        K::Mode: NoPrevious,
    {
        Ok(K::Output::from_states(&self.run_reduction(Ending::Sum, K::Output::OUTPUT_COUNT, shape.into_dims())?))
    }

    /// The minimum result, or `None` for an empty range. It is NaN only if every result is, and −0.0 is below 0.0.
    #[inline(always)]
    pub fn min(self, shape: impl Shape<K::Dims>) -> Result<Option<K::Output>, Error>
    where
        K::Output: Number,
        K::Mode: NoPrevious,
    {
        self.reduce_to_extremum(Ending::Min, shape.into_dims())
    }

    /// The maximum result, by the rules of [`Call::min`].
    #[inline(always)]
    pub fn max(self, shape: impl Shape<K::Dims>) -> Result<Option<K::Output>, Error>
    where
        K::Output: Number,
        K::Mode: NoPrevious,
    {
        self.reduce_to_extremum(Ending::Max, shape.into_dims())
    }

    /// The number of true results.
    #[inline(always)]
    pub fn count(self, shape: impl Shape<K::Dims>) -> Result<usize, Error>
    where
        K::Output: Predicate,
        K::Mode: NoPrevious,
    {
        Ok(self.run_reduction(Ending::Count, 1, shape.into_dims())?[0] as usize)
    }

    /// Whether some result is true. It stops at the first, so a later element's fault is not an error.
    #[inline(always)]
    pub fn any(self, shape: impl Shape<K::Dims>) -> Result<bool, Error>
    where
        K::Output: Predicate,
        K::Mode: NoPrevious,
    {
        Ok(self.run_search(Ending::Any, shape.into_dims())?.is_some())
    }

    /// Whether every result is true. It stops at the first that is not, so a later element's fault is not an error.
    #[inline(always)]
    pub fn all(self, shape: impl Shape<K::Dims>) -> Result<bool, Error>
    where
        K::Output: Predicate,
        K::Mode: NoPrevious,
    {
        Ok(self.run_search(Ending::All, shape.into_dims())?.is_none())
    }

    /// The position of the first true result. It stops there, so a later element's fault is not an error.
    #[inline(always)]
    pub fn position(self, n: impl Shape<K::Dims>) -> Result<Option<usize>, Error>
    where
        K::Output: Predicate,
        K::Dims: OneDim,
        K::Mode: NoPrevious,
    {
        self.run_search(Ending::Position, n.into_dims())
    }

    /// The positions of the true results, in order.
    #[inline]
    pub fn filter(self, n: impl Shape<K::Dims>) -> Result<Vec<usize>, Error>
    where
        K::Output: Predicate,
        K::Dims: OneDim,
        K::Mode: NoPrevious,
    {
        let mut indices = Vec::new();
        self.filter_into(n, &mut indices)?;
        Ok(indices)
    }

    /// Like [`Call::filter`], but replaces the contents of `indices`, and so reuses its memory.
    #[inline]
    pub fn filter_into(self, n: impl Shape<K::Dims>, indices: &mut Vec<usize>) -> Result<(), Error>
    where
        K::Output: Predicate,
        K::Dims: OneDim,
        K::Mode: NoPrevious,
    {
        let_job!(job = self);
        job.into_job().filter_indices(self.origin.as_ref()[0], n.into_dims().as_ref()[0], indices)
    }

    /// Searches for the schedule under which `run(out)` is fastest with these arguments, on this target.
    ///
    /// It writes to memory of its own, laid out as `out` is, so `out` stays as it was.
    pub fn tune(self, mut out: impl Outputs<K::Output, K::Dims>, tuner: Tuner<'_>) -> Result<Tuning, Error> {
        let_job!(job = self);
        let (job, outputs) = job.bind_scratch(out.as_views())?;
        tuner.search_schedules(Workload::from_outputs(job, self.origin.as_ref(), outputs))
    }

    /// Like [`Call::tune`], for an ending that takes a shape.
    pub fn tune_ending(self, ending: Ending, shape: impl Shape<K::Dims>, tuner: Tuner<'_>) -> Result<Tuning, Error> {
        let_job!(job = self);
        tuner.search_schedules(Workload::from_shape(
            job.into_job(),
            self.origin.as_ref(),
            ending,
            shape.into_dims().as_ref(),
        )?)
    }

    #[inline(always)]
    fn reduce_to_extremum<T: Number>(&self, ending: Ending, shape: K::Dims) -> Result<Option<T>, Error> {
        let bits = self.run_reduction(ending, 1, shape)?[0];
        Ok((!shape.as_ref().contains(&0)).then(|| T::from_low_bits(bits)))
    }

    #[inline(always)]
    fn run_reduction(&self, ending: Ending, output_count: usize, shape: K::Dims) -> Result<[u64; MAX_OUTPUTS], Error> {
        let_job!(job = self);
        job.into_job().reduce_first_outputs(ending, output_count, self.origin.as_ref(), shape.as_ref())
    }

    #[inline(always)]
    fn run_search(&self, ending: Ending, shape: K::Dims) -> Result<Option<usize>, Error> {
        let_job!(job = self);
        job.into_job().find_position(ending, self.origin.as_ref(), shape.as_ref())
    }
}
