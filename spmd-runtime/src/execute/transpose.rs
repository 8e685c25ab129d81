//! Transposes a tile, in square blocks of one 16-byte register for each row.

use std::array;

/// The address of a matrix, and the distance between its rows in elements.
type Matrix<P> = (P, isize);
type Register = [u8; 16];

/// Copies `source`, which has `shape`, to its transpose `target`. `element_size` is 1, 2, 4 or 8.
///
/// # Safety
///
/// `source` is initialized, `target` is valid for exclusive writes, and the rows of each are contiguous.
pub(super) unsafe fn transpose_tile(
    element_size: usize,
    shape: [usize; 2],
    source: Matrix<*const u8>,
    target: Matrix<*mut u8>,
) {
    // SAFETY: the caller's precondition.
    unsafe {
        match element_size {
            1 => transpose_blocks::<1, 16>(shape, source, target),
            2 => transpose_blocks::<2, 8>(shape, source, target),
            4 => transpose_blocks::<4, 4>(shape, source, target),
            8 => transpose_blocks::<8, 2>(shape, source, target),
            _ => unreachable!("no traversal transposes elements of {element_size} bytes"),
        }
    }
}

/// # Safety
///
/// As for [`transpose_tile`], with elements of `SIZE` bytes, of which a register holds `LANES`.
unsafe fn transpose_blocks<const SIZE: usize, const LANES: usize>(
    [row_count, column_count]: [usize; 2],
    (source, source_stride): Matrix<*const u8>,
    (target, target_stride): Matrix<*mut u8>,
) {
    let (source, target) = (source.cast::<[u8; SIZE]>(), target.cast::<[u8; SIZE]>());
    let locate_source =
        |row: usize, column: usize| source.wrapping_offset(row as isize * source_stride + column as isize);
    let locate_target =
        |row: usize, column: usize| target.wrapping_offset(row as isize * target_stride + column as isize);
    if row_count < LANES || column_count < LANES {
        for (column, row) in (0..column_count).flat_map(|column| (0..row_count).map(move |row| (column, row))) {
            // SAFETY: the element is within the shape.
            unsafe { locate_target(column, row).write(locate_source(row, column).read()) };
        }
        return;
    }
    // The last block on each axis overlaps the one before.
    for column in (0..column_count.div_ceil(LANES)).map(|block| (block * LANES).min(column_count - LANES)) {
        let transpose_block = |row: usize| {
            // SAFETY: the block is within the shape.
            let mut rows: [Register; LANES] = array::from_fn(|k| unsafe { *locate_source(row + k, column).cast() });
            // A perfect shuffle rotates the bits of each element's flat index by one.
            for _ in 0..LANES.ilog2() {
                let previous = rows;
                for k in 0..LANES / 2 {
                    [rows[2 * k], rows[2 * k + 1]] = interleave_lanes::<SIZE>(previous[k], previous[k + LANES / 2]);
                }
            }
            // SAFETY: likewise.
            (0..LANES).for_each(|k| unsafe { *locate_target(column + k, row).cast() = rows[k] });
        };
        (0..row_count.div_ceil(LANES)).for_each(|block| transpose_block((block * LANES).min(row_count - LANES)));
    }
}

/// Alternates between the lanes of `a` and `b`, which have `SIZE` bytes.
#[inline(always)]
fn interleave_lanes<const SIZE: usize>(a: Register, b: Register) -> [Register; 2] {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::*;
            use std::mem::transmute;
            // SAFETY: every x86-64 CPU has SSE2, and all bits are valid in both types.
            unsafe {
                let [a, b] = transmute::<[Register; 2], [__m128i; 2]>([a, b]);
                transmute::<[__m128i; 2], [Register; 2]>(match SIZE {
                    1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
                    2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
                    4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
                    _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
                })
            }
        }
        _ => {
            [0, 8].map(|half| array::from_fn(|k| [a, b][k / SIZE % 2][half + k / (2 * SIZE) * SIZE + k % SIZE]))
        }
    }
}
