//! Cuts the range of a call into chunks for threads, and a chunk into boxes for compiled code.
//!
//! A chunk is a range of *flat indices*, which number the call's elements from 0 in row-major order.

use std::iter;
use std::ops::Range;

use spmd_ir::types::MAX_DIMS;

/// A position on each axis. Entries past the rank are unused.
pub(crate) type Position = [u64; MAX_DIMS];

/// A box: the elements from `start` up to `end` on each of `rank` axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub rank: usize,
    pub start: Position,
    pub end: Position,
}

impl Bounds {
    pub fn extent(&self, axis: usize) -> u64 {
        self.end[axis].wrapping_sub(self.start[axis])
    }

    /// Whether neither an end nor the number of elements overflows.
    pub fn is_valid(&self) -> bool {
        let len = (0..self.rank).fold(1, |len: u128, axis| len.saturating_mul(self.extent(axis).into()));
        u64::try_from(len).is_ok() && (0..self.rank).all(|axis| self.start[axis] <= self.end[axis])
    }

    /// The number of elements.
    pub fn len(&self) -> u64 {
        (0..self.rank).fold(1, |len, axis| len.wrapping_mul(self.extent(axis)))
    }

    /// Iterates over the elements of a box that is not empty, in row-major order.
    pub fn iter_positions(self) -> impl Iterator<Item = Position> {
        iter::successors(Some(self.start), move |&(mut position)| {
            let axis = (0..self.rank).rfind(|&axis| position[axis] + 1 < self.end[axis])?;
            position[axis] += 1;
            position[axis + 1..].copy_from_slice(&self.start[axis + 1..]);
            Some(position)
        })
    }

    /// Iterates over the fewest boxes that cover the flat indices `range`, in order.
    #[inline]
    pub fn iter_boxes(&self, mut range: Range<u64>) -> impl Iterator<Item = Self> {
        iter::from_fn(move || {
            // Both `index` and `remaining` count slices of `slice_len` elements, which span all the axes after `axis`.
            let (mut axis, mut slice_len, mut index) = (self.rank - 1, 1, range.start);
            let mut remaining = range.end.checked_sub(range.start).filter(|&len| len > 0)?;
            while axis > 0 && index.is_multiple_of(self.extent(axis)) && remaining >= self.extent(axis) {
                let extent = self.extent(axis);
                (axis, slice_len, index, remaining) =
                    (axis - 1, slice_len * extent, index / extent, remaining / extent);
            }
            let mut bounds = *self;
            for outer in (1..=axis).rev() {
                bounds.start[outer] += index % self.extent(outer);
                index /= self.extent(outer);
            }
            bounds.start[0] += index;
            (0..axis).for_each(|outer| bounds.end[outer] = bounds.start[outer] + 1);
            bounds.end[axis] = self.end[axis].min(bounds.start[axis].saturating_add(remaining));
            range.start += bounds.extent(axis) * slice_len;
            Some(bounds)
        })
    }

    /// Returns the elements of this box from `position` on along `axis`, at most `max_len` of them.
    pub fn slice_row(&self, position: Position, axis: usize, max_len: usize) -> Self {
        let mut end = position.map(|index| index.wrapping_add(1));
        end[axis] = self.end[axis].min(position[axis].saturating_add(max_len as u64));
        Self { rank: self.rank, start: position, end }
    }

    /// Returns the distance in flat indices between neighbours on each axis.
    pub fn list_row_major_strides(&self) -> [u64; MAX_DIMS] {
        std::array::from_fn(|axis| (axis + 1..self.rank).map(|inner| self.extent(inner)).product())
    }

    pub fn to_flat_index(self, position: Position) -> u64 {
        (0..self.rank).fold(0, |index, axis| index * self.extent(axis) + (position[axis] - self.start[axis]))
    }
}

/// Consecutive chunks that cover a range that is not empty. No chunk crosses a multiple of `period`.
pub(crate) struct Partition {
    period: u64,
    chunk_len: u64,
    chunks_per_period: u64,
    pub chunk_count: u64,
    pub element_count: u64,
    /// The number of elements at the start that belong to no chunk, because the caller runs them alone.
    pub head_len: u64,
}

impl Partition {
    /// Cuts `element_count` elements into chunks of `chunk_len`.
    pub fn new_uniform(element_count: u64, chunk_len: u64) -> Self {
        Self::new(element_count, element_count, chunk_len)
    }

    /// Cuts `bounds` into boxes of about `max_len` elements, or more where each axis may only be cut at a multiple of
    /// its `alignment`.
    pub fn new_aligned(bounds: &Bounds, max_len: u64, alignment: &[u64; MAX_DIMS]) -> Self {
        let (mut axis, mut step) = (bounds.rank - 1, max_len);
        while axis > 0 && bounds.extent(axis) <= step {
            (axis, step) = (axis - 1, step / bounds.extent(axis));
        }
        let (axis, step) = (0..axis).find(|&outer| alignment[outer] > 1).map_or((axis, step), |outer| (outer, 1));
        let slice_len = bounds.list_row_major_strides()[axis];
        let step = step.next_multiple_of(alignment[axis]).min(bounds.extent(axis));
        Self::new(bounds.len(), bounds.extent(axis) * slice_len, step * slice_len)
    }

    fn new(element_count: u64, period: u64, chunk_len: u64) -> Self {
        let chunks_per_period = period.div_ceil(chunk_len);
        Self {
            period,
            chunk_len,
            chunks_per_period,
            chunk_count: element_count / period * chunks_per_period,
            element_count,
            head_len: 0,
        }
    }

    /// Returns the flat indices of the chunk at `index`, which may be empty if there is a head.
    pub fn get_chunk(&self, index: u64) -> Range<u64> {
        let (base, offset) =
            (index / self.chunks_per_period * self.period, index % self.chunks_per_period * self.chunk_len);
        self.head_len.max(base + offset)..base + self.period.min(offset.saturating_add(self.chunk_len))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    prop_compose! {
        fn generate_bounds()(
            rank in 1..=MAX_DIMS,
            start in prop::array::uniform4(0..9u64),
            shape in prop::array::uniform4(1..7u64),
        ) -> Bounds {
            Bounds { rank, start, end: std::array::from_fn(|axis| start[axis] + shape[axis]) }
        }
    }

    proptest! {
        #[test]
        fn chunks_cover_the_range_in_order(
            bounds in generate_bounds(),
            len in 1..100u64,
            alignment in prop::array::uniform4(1..4u64),
        ) {
            for partition in [Partition::new_uniform(bounds.len(), len), Partition::new_aligned(&bounds, len, &alignment)] {
                let boxes = (0..partition.chunk_count).flat_map(|index| bounds.iter_boxes(partition.get_chunk(index)));
                prop_assert!(boxes.flat_map(Bounds::iter_positions).eq(bounds.iter_positions()));
            }
        }
    }
}
