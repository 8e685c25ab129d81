//! What becomes of each element's result. Vector code, the interpreter and parallel runs all follow this description.

use std::ops::Add;

use crate::types::{Binary, Scalar, op};

/// The consumer of each element's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sink {
    /// Writes it to [`Frame::outputs`](super::Frame::outputs).
    Store,
    /// Sums each output. Compiled code takes either integer outputs, or one float output.
    Sum,
    /// Finds the minimum of each output.
    Min,
    /// Finds the maximum of each output.
    Max,
    /// Stops at the first element, in row-major order, that has this value.
    Find(bool),
    /// Counts the true elements.
    Count,
    /// Counts the true elements, after a fault too, and appends their indices as `u64`s at the first output's `origin`.
    /// That buffer has capacity for the range and [`MAX_BLOCK`](super::MAX_BLOCK) more.
    Filter,
}

impl Sink {
    /// Every sink, in the order of [`Sink::index`].
    pub const ALL: [Self; 8] =
        [Self::Store, Self::Sum, Self::Min, Self::Max, Self::Find(false), Self::Find(true), Self::Count, Self::Filter];

    /// The index of this sink in [`Sink::ALL`].
    #[inline]
    pub const fn index(self) -> usize {
        match self {
            Self::Store => 0,
            Self::Sum => 1,
            Self::Min => 2,
            Self::Max => 3,
            Self::Find(value) => 4 + value as usize,
            Self::Count => 6,
            Self::Filter => 7,
        }
    }

    /// Whether results are written to outputs.
    #[inline]
    pub const fn stores(self) -> bool {
        matches!(self, Self::Store)
    }

    /// Whether the index of each true element is appended to a buffer.
    #[inline]
    pub const fn appends_indices(self) -> bool {
        matches!(self, Self::Filter)
    }

    /// The value at which the run stops, if this is a search.
    #[inline]
    pub const fn search_value(self) -> Option<bool> {
        if let Self::Find(value) = self { Some(value) } else { None }
    }

    /// The reduction of an output of type `element`, if this sink has one.
    #[inline]
    pub fn get_reduction(self, element: Scalar) -> Option<Reduction> {
        let (min, max) = element.value_range();
        let (op, state, identity) = match (self, element.is_float()) {
            (Self::Store | Self::Find(_), _) => return None,
            (Self::Sum, true) => (Binary::Add, Scalar::F64, Scalar::F64.round(-0.0)),
            (Self::Sum | Self::Count | Self::Filter, _) => (Binary::Add, Scalar::int(8, element.is_signed()), 0),
            (Self::Min, true) => (Binary::Min, element, element.round(f64::NAN)),
            (Self::Max, true) => (Binary::Max, element, element.round(f64::NAN)),
            (Self::Min, false) => (Binary::Min, element, element.wrap(max)),
            (Self::Max, false) => (Binary::Max, element, element.wrap(min)),
        };
        Some(Reduction { element, state, op, identity })
    }
}

/// How the values of one output are combined. Compiled code leaves the state in [`Frame::results`](super::Frame::results).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    /// The type of each element.
    pub element: Scalar,
    /// The type of the running result.
    pub state: Scalar,
    /// The commutative operation that combines two states.
    pub op: Binary,
    /// The bits of the state for no elements.
    pub identity: u64,
}

impl Reduction {
    /// Whether the result depends on the order of the operations, as that of a float sum does.
    ///
    /// The elements, in row-major order, are then cut into blocks of [`SUM_BLOCK_LEN`]. [`sum_block`] reduces each block,
    /// and the blocks' sums are combined from first to last.
    #[inline]
    pub fn is_ordered(self) -> bool {
        self.op == Binary::Add && self.element.is_float()
    }

    /// Returns the state for one element with these `bits`.
    #[inline]
    pub fn to_state(self, bits: u64) -> u64 {
        op::cast(self.element, self.state, bits)
    }

    /// Combines the states of two consecutive ranges.
    #[inline]
    pub fn combine(self, earlier: u64, later: u64) -> u64 {
        // A float sum combines a state for every block, so it bypasses the dispatch.
        if self.is_ordered() {
            return (f64::from_bits(earlier) + f64::from_bits(later)).to_bits();
        }
        self.op.eval(self.state, earlier, later)
    }

    /// Returns the bits of the final result: a float sum is rounded to the type of its elements.
    #[inline]
    pub fn to_result(self, state: u64) -> u64 {
        if self.is_ordered() { op::cast(self.state, self.element, state) } else { state }
    }
}

/// The number of elements in a block of a float sum. An `f32` is rounded at most 13 times within a block and once at the
/// end, which bounds the relative error for elements of one sign by 14 × 2⁻²⁴, below 10⁻⁶.
pub const SUM_BLOCK_LEN: usize = 512;

/// The size of all accumulators of a block together: 64 `f32`s or 32 `f64`s, which hide the latency of an addition.
pub const SUM_ACCUMULATOR_BYTES: usize = 256;

/// Sums a block of at most [`SUM_BLOCK_LEN`] floats. Element `k` is added to accumulator `k` modulo their number, and
/// then the upper half of the accumulators is added to the lower half until one is left.
///
/// It is always inlined, so that it is vectorized with the caller's target features.
#[inline(always)]
pub fn sum_block<T: Copy + Add<Output = T> + From<f32> + Into<f64>>(block: &[T]) -> f64 {
    let mut accumulators = [T::from(-0.0); SUM_ACCUMULATOR_BYTES / size_of::<f32>()];
    let mut sums = &mut accumulators[..SUM_ACCUMULATOR_BYTES / size_of::<T>()];
    let add_to = |sums: &mut [T], addends: &[T]| sums.iter_mut().zip(addends).for_each(|(sum, &x)| *sum = *sum + x);
    let mut rows = block.chunks_exact(sums.len());
    rows.by_ref().for_each(|row| add_to(sums, row));
    add_to(sums, rows.remainder());
    while sums.len() > 1 {
        let (lower, upper) = sums.split_at_mut(sums.len() / 2);
        add_to(lower, upper);
        sums = lower;
    }
    sums[0].into()
}
