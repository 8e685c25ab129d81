//! What compiled code may assume about an array, given its extents and strides.

use std::hint::{black_box, cold_path};

use spmd_ir::target::{SMALL_LIMIT, Variant};

/// Generalises `variant` to cover an array with elements of `element_size` bytes. Calls `mark_strided` if its last
/// axis is strided.
///
/// A small dense array costs two branches that are not taken, which is less than computing the flags.
#[inline(always)]
pub(crate) fn widen_variant(
    variant: &mut Variant,
    element_size: usize,
    extents: &[usize],
    strides: &[isize],
    mark_strided: impl FnOnce(&mut Variant),
) {
    if strides.last() != Some(&1) || is_large(element_size, extents, strides) {
        cold_path();
        // This keeps the branch from being turned back into arithmetic.
        variant.large |= black_box(is_large(element_size, extents, strides));
        if is_strided(extents, strides) {
            mark_strided(variant);
        }
    }
}

/// Whether an array with elements of `element_size` bytes is too large for code with 32-bit indices.
#[inline(always)]
pub(crate) fn is_large(element_size: usize, extents: &[usize], strides: &[isize]) -> bool {
    // A stride of 0 counts as 1, so that the sum also bounds each extent. It can wrap only if a factor is large.
    let (mut span, mut factors) = (0usize, 0);
    for (&extent, stride) in extents.iter().zip(strides) {
        let stride = stride.unsigned_abs().max(1);
        (span, factors) = (span.wrapping_add(extent.wrapping_mul(stride)), factors | extent | stride);
    }
    factors >= SMALL_LIMIT as usize || span >= 2 * SMALL_LIMIT as usize / element_size.max(2)
}

/// Whether the last axis has several elements and a stride other than 1.
#[inline]
pub(crate) fn is_strided(extents: &[usize], strides: &[isize]) -> bool {
    matches!((extents.last(), strides.last()), (Some(2..), Some(&stride)) if stride != 1)
}

/// Whether the elements are contiguous, in row-major order.
#[inline(always)]
pub(crate) fn is_row_major(extents: &[usize], strides: &[isize]) -> bool {
    let mut span = 1usize;
    extents.iter().rev().zip(strides.iter().rev()).all(|(&extent, &stride)| {
        let expected = span;
        span = span.wrapping_mul(extent);
        stride as usize == expected
    })
}

/// Returns the number of elements in `shape`, or `usize::MAX` if there are more.
#[inline(always)]
pub(crate) fn count_elements(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}
