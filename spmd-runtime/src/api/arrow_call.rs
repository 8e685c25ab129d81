//! A call on Arrow arrays, from its arguments to its ending.

use std::marker::PhantomData;

use arrow_array::RecordBatch;
use ndarray::ArrayView2;
use spmd_ir::types::{MAX_OUTPUTS, ParamKind};

use super::compiled::Compiled;
use super::dynamic_kernel::DynCompiled;
use super::number::{Number as DynNumber, Sums};
use crate::abi::dynamic::Arg;
use crate::abi::{Number, Param, Summable};
use crate::arrow::rows::Rows;
use crate::arrow::{Argument, Arguments, Arrays, Dynamic, Test};
use crate::compile::Kernel;
use crate::compile::cache::{ConstantArgs, TypedGuard, acquire_handle};
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};

/// A kernel that returns `R`, with its arguments, of which some are Arrow arrays.
///
/// Each ending does what its namesake on [`Call`](crate::Call) does, over the rows that are not null.
#[must_use = "a call does nothing until it ends in `collect`, `sum` or another ending"]
pub struct ArrowCall<'a, R = Dynamic> {
    rows: Result<Rows<'a>, Error>,
    result: PhantomData<fn(R) -> R>,
}

impl<'a, R> ArrowCall<'a, R> {
    /// What `name::with_arrow` calls.
    #[doc(hidden)]
    pub fn cached<K: Kernel<Output = R>>(
        constants: ConstantArgs<'_, K>,
        arguments: impl Arguments<'a, K::Params>,
    ) -> Self {
        Self::from_typed(acquire_handle::<K>(&constants), arguments)
    }

    fn from_typed<K: Kernel<Output = R>>(
        handle: Result<TypedGuard<'a, K>, Error>,
        arguments: impl Arguments<'a, K::Params>,
    ) -> Self {
        let (plain, arrays) = arguments.split_array();
        Self { rows: handle.and_then(|handle| Rows::from_typed(handle, plain, arrays)), result: PhantomData }
    }

    /// Parallelizes the call over the current `rayon` pool.
    pub fn par(mut self) -> Self {
        self.rows.iter_mut().for_each(|rows| rows.parallel = true);
        self
    }

    /// Permits columns that differ in their time unit or their decimal scale. The kernel sees only their integers.
    pub fn allow_mixed_units(mut self) -> Self {
        self.rows.iter_mut().for_each(|rows| rows.allows_mixed_units = true);
        self
    }

    /// The results as an array, or a tuple of arrays. A dynamic kernel gives an `ArrayRef` for each output.
    pub fn collect(self) -> Result<R::Arrays, Error>
    where
        R: Arrays,
    {
        Ok(R::take_arrays(&mut self.rows?.collect_columns()?.into_iter()))
    }
}

impl<R: Summable> ArrowCall<'_, R> {
    /// The sum. It has the bits of a sum over slices in which each null row gives −0.0.
    pub fn sum(self) -> Result<R::Sum, Error> {
        Ok(R::from_states(&run_reduction(&mut self.rows?, Ending::Sum)?))
    }
}

impl<R: Number> ArrowCall<'_, R> {
    /// The minimum result, or `None` if no row is valid.
    pub fn min(self) -> Result<Option<R>, Error> {
        Ok(reduce_to_extremum(self.rows?, Ending::Min)?.and_then(DynNumber::get))
    }

    /// The maximum result, or `None` if no row is valid.
    pub fn max(self) -> Result<Option<R>, Error> {
        Ok(reduce_to_extremum(self.rows?, Ending::Max)?.and_then(DynNumber::get))
    }
}

impl ArrowCall<'_, Dynamic> {
    /// The sum of each output.
    pub fn sum(self) -> Result<Sums, Error> {
        reduce_to_numbers(&mut self.rows?, Ending::Sum)
    }

    /// The minimum result, or `None` if no row is valid.
    pub fn min(self) -> Result<Option<DynNumber>, Error> {
        reduce_to_extremum(self.rows?, Ending::Min)
    }

    /// The maximum result, or `None` if no row is valid.
    pub fn max(self) -> Result<Option<DynNumber>, Error> {
        reduce_to_extremum(self.rows?, Ending::Max)
    }
}

fn run_reduction(rows: &mut Rows<'_>, ending: Ending) -> Result<[u64; MAX_OUTPUTS], Error> {
    rows.run_ending(ending, |job, row_count| job.reduce_outputs(ending, &[0], &[row_count]))
}

fn reduce_to_numbers(rows: &mut Rows<'_>, ending: Ending) -> Result<Sums, Error> {
    run_reduction(rows, ending).map(|states| Sums::from_states(rows.definition(), ending, states))
}

fn reduce_to_extremum(mut rows: Rows<'_>, ending: Ending) -> Result<Option<DynNumber>, Error> {
    reduce_to_numbers(&mut rows, ending).map(|numbers| rows.has_valid_row().then(|| numbers[0]))
}

fn run_search(mut rows: Rows<'_>, ending: Ending) -> Result<Option<usize>, Error> {
    rows.run_ending(ending, |job, row_count| job.find_position(ending, &[0], &[row_count]))
}

impl<R: Test> ArrowCall<'_, R> {
    /// The number of true results.
    pub fn count(self) -> Result<usize, Error> {
        Ok(run_reduction(&mut self.rows?, Ending::Count)?[0] as usize)
    }

    /// Whether some result is true.
    pub fn any(self) -> Result<bool, Error> {
        Ok(self.position()?.is_some())
    }

    /// Whether no result is false.
    pub fn all(self) -> Result<bool, Error> {
        Ok(run_search(self.rows?, Ending::All)?.is_none())
    }

    /// The first row whose result is true.
    pub fn position(self) -> Result<Option<usize>, Error> {
        run_search(self.rows?, Ending::Position)
    }

    /// The rows whose results are true, in order. For Arrow's own `filter`, use the mask that `collect` gives.
    pub fn filter(self) -> Result<Vec<usize>, Error> {
        let mut indices = Vec::new();
        self.rows?.run_ending(Ending::Filter, |job, row_count| job.filter_indices(0, row_count, &mut indices))?;
        Ok(indices)
    }
}

macro_rules! impl_with_arrow {
    ($($T:ident $name:ident $k:tt)+) => {
        impl<K: Kernel<Params = ($($T,)+)>, $($T: Param),+> Compiled<K, ($($T,)+)> {
            /// Like `with`, but a slice parameter also takes a `&` to an Arrow array. See `spmd::arrow`.
            #[allow(clippy::too_many_arguments, reason = "they are the kernel's")]
            pub fn with_arrow<'a>(&'a self, $($name: impl Argument<'a, $T>),+) -> ArrowCall<'a, K::Output> {
                ArrowCall::from_typed(Ok(self.handle.as_guard()), ($($name,)+))
            }
        }
    };
}

for_tuples!(impl_with_arrow up to 32);

impl DynCompiled {
    /// Starts a call in which each slice parameter takes the column of `batch` that has its name, if there is one.
    /// `others` has an argument for each remaining parameter that is not constant, in order.
    pub fn with_batch<'a>(&'a self, batch: &'a RecordBatch, others: &[Arg<'a>]) -> ArrowCall<'a> {
        ArrowCall { rows: self.bind_batch(batch, others), result: PhantomData }
    }

    fn bind_batch<'a>(&'a self, batch: &'a RecordBatch, others: &[Arg<'a>]) -> Result<Rows<'a>, Error> {
        let (mut others, mut arguments, mut arrays) = (others.iter().cloned(), Vec::new(), Vec::new());
        let names = || batch.schema_ref().fields().iter().map(|field| field.name());
        let reject = |message: String| self.handle.definition().create_error(ErrorKind::Argument, message);
        for (_, spmd_ir::types::Param { name, kind, layout, .. }) in self.handle.definition().iter_params(false) {
            let mut matches = names()
                .enumerate()
                .filter(|(_, other)| *other == name && *kind == ParamKind::Slice)
                .map(|(index, _)| index);
            let column = matches.next();
            arguments.push(match (column, matches.next()) {
                (Some(first), Some(second)) => {
                    return Err(reject(format!("columns {first} and {second} are both named `{name}`")));
                }
                (Some(_), None) => {
                    let empty = ArrayView2::from_shape((0, layout.size as usize), &[]).expect("it has no elements");
                    Arg::bytes(layout.clone(), empty)?
                }
                (None, _) => others.next().ok_or_else(|| {
                    reject(format!(
                        "`{name}` has no argument and no column; the columns are {:?}",
                        Vec::from_iter(names())
                    ))
                })?,
            });
            arrays.push(column.map(|index| batch.column(index).as_ref()));
        }
        arguments.extend(others);
        Rows::from_args(&self.handle, arguments, arrays)
    }
}
