//! Converts between Arrow's bitmaps and the `bool`s that kernels read and write.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

use crate::error::{Error, allocate_vec};

/// The eight `bool`s of each byte.
static UNPACKED_BYTES: [[bool; 8]; 256] = {
    let (mut table, mut index) = ([[false; 8]; 256], 0);
    while index < 256 * 8 {
        table[index / 8][index % 8] = (index / 8) >> (index % 8) & 1 != 0;
        index += 1;
    }
    table
};

/// Returns space for the `bool`s of `len` rows, padded to whole words of a bitmap.
pub(super) fn reserve_bools(bools: &mut Vec<bool>, len: usize) -> &mut [bool] {
    let padded = len.next_multiple_of(64);
    if bools.len() < padded {
        bools.resize(padded, false);
    }
    &mut bools[..padded]
}

/// Fills `bools`, which came from [`reserve_bools`], with the bits of `rows` and then with `false`.
pub(super) fn unpack_bitmap(bitmap: &BooleanBuffer, rows: Range<usize>, bools: &mut [bool]) {
    let words = bitmap.inner().bit_chunks(bitmap.offset() + rows.start, rows.len());
    let unpack_word = |word: u64, destination: &mut [bool; 64]| {
        for (byte, eight) in word.to_le_bytes().into_iter().zip(destination.as_chunks_mut().0) {
            *eight = UNPACKED_BYTES[usize::from(byte)];
        }
    };
    let (full_words, remainder) = bools.as_chunks_mut().0.split_at_mut(words.chunk_len());
    words.iter().zip(full_words).for_each(|(word, destination)| unpack_word(word, destination));
    remainder.iter_mut().for_each(|destination| unpack_word(words.remainder_bits(), destination));
}

/// A bitmap in which threads fill disjoint words.
pub(super) struct SharedBitmap(Vec<AtomicU64>);

impl SharedBitmap {
    pub fn new(len: usize) -> Result<Self, Error> {
        let mut words = allocate_vec(len.div_ceil(64), "a bitmap")?;
        words.resize_with(len.div_ceil(64), AtomicU64::default);
        Ok(Self(words))
    }

    /// Stores `bools`, which came from [`reserve_bools`], from `first_row` on, which is a multiple of 64.
    pub fn pack_bools(&self, first_row: usize, bools: &[bool]) {
        for (word, bools) in self.0[first_row / 64..].iter().zip(bools.as_chunks::<64>().0) {
            // Overlaid with shifts, each group of eight `bool`s is a column of an 8 × 8 bit matrix. Three swaps transpose it.
            let groups = bools.as_chunks().0.iter().map(|group| u64::from_le_bytes(group.map(u8::from)));
            let matrix = groups.rfold(0, |matrix, group| matrix << 1 | group);
            let swaps = [(7, 0x00AA_00AA_00AA_00AA), (14, 0x0000_CCCC_0000_CCCC), (28, 0x0000_0000_F0F0_F0F0)];
            let transposed = swaps.into_iter().fold(matrix, |matrix, (distance, mask)| {
                let difference = (matrix ^ matrix >> distance) & mask;
                matrix ^ difference ^ difference << distance
            });
            word.store(transposed, Ordering::Relaxed);
        }
    }

    pub fn into_buffer(self) -> Buffer {
        // `collect` reuses the allocation.
        Buffer::from_vec(self.0.into_iter().map(AtomicU64::into_inner).collect())
    }
}

/// Returns the rows that are valid in all of `validities`. Unlike `NullBuffer::union_many`, it survives a failed allocation.
pub(super) fn intersect_validities<'a>(
    validities: impl Iterator<Item = &'a NullBuffer>,
) -> Result<Option<NullBuffer>, Error> {
    let mut validities = validities.peekable();
    let Some(first) = validities.next() else { return Ok(None) };
    if validities.peek().is_none() {
        return Ok(Some(first.clone()));
    }
    let mut words = allocate_vec(first.len().div_ceil(64), "a bitmap")?;
    words.resize(first.len().div_ceil(64), u64::MAX);
    for validity in validities.chain([first]) {
        words.iter_mut().zip(validity.inner().bit_chunks().iter_padded()).for_each(|(word, other)| *word &= other);
    }
    Ok(Some(BooleanBuffer::new(Buffer::from_vec(words), 0, first.len()).into()))
}
