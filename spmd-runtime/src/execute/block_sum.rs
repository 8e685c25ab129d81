//! Sums one block of numbers that compiled code has stored in a buffer.

use std::{ptr, slice};

use spmd_ir::target::sum_block;
use spmd_ir::types::Scalar;

/// Returns the state of a sum over one block.
///
/// # Safety
///
/// `address` holds `len` aligned numbers of type `ty`.
pub(super) unsafe fn sum_numbers(ty: Scalar, address: usize, len: usize) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the caller's precondition, and the CPU has the feature.
        return unsafe { avx2::sum_numbers(ty, address, len) };
    }
    // SAFETY: the caller's precondition.
    unsafe { sum_portably(ty, address, len) }
}

/// # Safety
///
/// As for [`sum_numbers`].
#[inline(always)]
unsafe fn sum_portably(ty: Scalar, address: usize, len: usize) -> u64 {
    macro_rules! sum_by_type {
        ($($scalar:ident $ty:ty),*) => {{
            let first = ptr::with_exposed_provenance::<u8>(address);
            // SAFETY: the caller's precondition.
            unsafe {
                match ty {
                    Scalar::F32 => sum_block::<f32>(slice::from_raw_parts(first.cast(), len)).to_bits(),
                    Scalar::F64 => sum_block::<f64>(slice::from_raw_parts(first.cast(), len)).to_bits(),
                    $(Scalar::$scalar => {
                        slice::from_raw_parts(first.cast::<$ty>(), len).iter().fold(0, |sum: u64, &x| sum.wrapping_add(x as u64))
                    })*
                    Scalar::Bool => unreachable!("a sum takes only numbers"),
                }
            }
        }};
    }
    sum_by_type!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
}

/// The compiler keeps the accumulators of [`sum_block`] in memory, which is several times slower than this.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::ptr;

    use spmd_ir::target::SUM_ACCUMULATOR_BYTES;
    use spmd_ir::types::Scalar;

    type Row = [__m256; SUM_ACCUMULATOR_BYTES / 32];

    /// # Safety
    ///
    /// As for [`super::sum_numbers`].
    #[target_feature(enable = "avx2")]
    pub unsafe fn sum_numbers(ty: Scalar, address: usize, len: usize) -> u64 {
        let size = len * ty.bytes() as usize;
        if !ty.is_float() || size == 0 || !size.is_multiple_of(size_of::<Row>()) {
            // SAFETY: the caller's precondition.
            return unsafe { super::sum_portably(ty, address, len) };
        }
        // SAFETY: the caller's precondition, and each index is that of a whole row.
        let read_row = |index| unsafe { ptr::with_exposed_provenance::<Row>(address).add(index).read_unaligned() };
        let rows = (0..size / size_of::<Row>()).map(read_row);
        if ty == Scalar::F32 {
            let sums = add_rows(rows, |a, b| _mm256_add_ps(a, b));
            let sums = _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps::<1>(sums));
            let sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
            f64::from(_mm_cvtss_f32(_mm_add_ss(sums, _mm_movehdup_ps(sums)))).to_bits()
        } else {
            let add = |a, b| _mm256_castpd_ps(_mm256_add_pd(_mm256_castps_pd(a), _mm256_castps_pd(b)));
            let sums = _mm256_castps_pd(add_rows(rows, add));
            let sums = _mm_add_pd(_mm256_castpd256_pd128(sums), _mm256_extractf128_pd::<1>(sums));
            _mm_cvtsd_f64(_mm_add_sd(sums, _mm_unpackhi_pd(sums, sums))).to_bits()
        }
    }

    /// Adds `rows`, of which there is at least one, and folds the sums by halves into one register.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn add_rows(mut rows: impl Iterator<Item = Row>, add: impl Fn(__m256, __m256) -> __m256) -> __m256 {
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = rows.next().expect("there is a row");
        for row in rows {
            (a, b, c, d) = (add(a, row[0]), add(b, row[1]), add(c, row[2]), add(d, row[3]));
            (e, f, g, h) = (add(e, row[4]), add(f, row[5]), add(g, row[6]), add(h, row[7]));
        }
        add(add(add(a, e), add(c, g)), add(add(b, f), add(d, h)))
    }
}
