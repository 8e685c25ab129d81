//! Indices, offsets and positions that do not fit 32 bits.

use std::{ptr, slice};

use spmd::ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, ShapeBuilder, arr1};
use spmd::{Dim, ErrorKind};

use crate::common::on_every_target;

/// Zeros that take no memory until they are written, and are never freed.
fn map_sparse<T>(len: usize) -> &'static mut [T] {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE);
    // SAFETY: the mapping is new, and the tests ask only for numbers, which may be zero.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), len * size_of::<T>(), access, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        slice::from_raw_parts_mut(start.cast(), len)
    }
}

/// Positions at which an index, or an offset in bytes, stops fitting an `i32` or a `u32`.
const BOUNDARIES: [usize; 6] = [1 << 27, 1 << 28, 1 << 29, 1 << 30, 1 << 31, 1 << 32];

macro_rules! define_large_offset_tests {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            #[spmd::kernel]
            fn gather(x: &[$ty], indices_64: &[usize], indices_32: &[u32], i: Dim) -> ($ty, $ty) {
                (x[indices_64[i]], x[indices_32[i] as usize])
            }

            #[spmd::kernel]
            fn read_affine(x: &[$ty], start: usize, stride: usize, i: Dim) -> ($ty, $ty) {
                (x[start + i], x[i * stride])
            }

            #[spmd::kernel]
            fn add_previous(x: &[$ty], i: Dim) -> $ty {
                x[i] + x[i - 1]
            }

            let x = map_sparse::<$ty>((1 << 32) + 50);
            let indices = Vec::from_iter(BOUNDARIES.iter().flat_map(|boundary| boundary - 20..boundary + 20));
            indices.iter().enumerate().for_each(|(k, &index)| x[index] = (1 + k % 101) as $ty);
            on_every_target(|options| {
                let (gather_kernel, affine_kernel) = (gather::compile(options)?, read_affine::compile(options)?);
                let pair_kernel = add_previous::compile(options)?;
                // Each length is just over one boundary, because the length selects the variant.
                for boundary in BOUNDARIES {
                    let x = &x[..boundary + 50];
                    let indices_64 = Vec::from_iter(indices.iter().map(|&index| index.min(boundary + 19)));
                    let indices_32 = Vec::from_iter(indices_64.iter().map(|&index| index as u32));
                    let expected = (0..indices_64.len()).map(|i| gather(x, &indices_64, &indices_32, i)).collect();
                    assert_eq!(gather_kernel.with(x, &indices_64, &indices_32).collect(indices_64.len())?, expected);
                    let expected = (0..65).map(|i| read_affine(x, boundary - 30, boundary / 64, i)).collect();
                    assert_eq!(affine_kernel.with(x, boundary - 30, boundary / 64).collect(65)?, expected);
                    let expected = Vec::from_iter((boundary - 50..boundary + 50).map(|i| add_previous(x, i)));
                    assert_eq!(pair_kernel.with(x).at(boundary - 50).collect(100)?, expected);
                }
                // An index is checked in all 64 bits.
                let error = gather_kernel.with(&x[..100], &[0, 1 << 32], &[0, 0]).collect(2).unwrap_err();
                assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[1][..])));
                Ok(())
            });
        }
    )*};
}

define_large_offset_tests! {
    u8_offsets_exceed_32_bits: u8,
    f32_offsets_exceed_32_bits: f32,
    u64_offsets_exceed_32_bits: u64
}

#[test]
fn strides_span_more_than_32_bits() {
    #[spmd::kernel]
    fn sum_columns(x: ArrayView2<u32>, i: Dim) -> u32 {
        x[[i, 1]] + x[[x.nrows() - 1 - i, 0]]
    }

    let (input, output) = (map_sparse::<u32>(1 << 33), map_sparse::<u32>(1 << 33));
    for stride in [1 << 22, 1 << 24, 1 << 26, 200_000_000] {
        (0..40).for_each(|row| input[row * stride..][..2].copy_from_slice(&[row as u32, 100 * row as u32]));
        let x = ArrayView2::from_shape((40, 2).strides((stride, 1)), input).unwrap();
        on_every_target(|options| {
            let mut out = ArrayViewMut1::from_shape([40].strides([stride]), output).unwrap();
            out.fill(0);
            sum_columns::compile(options)?.with(x).run(&mut out)?;
            assert_eq!(out.to_vec(), Vec::from_iter((0..40).map(|i| sum_columns(x, i))));
            Ok(())
        });
    }
}

#[test]
fn broadcast_and_zero_sized_buffers_exceed_32_bits() {
    #[spmd::kernel]
    fn combine_lengths(same: ArrayView1<u8>, empty: &[[u8; 0]], index: &[usize], i: Dim) -> usize {
        let _ = empty[index[i]];
        same[index[i]] as usize + index[i].min(same.len() / 2) + index[i] % (empty.len() / 3)
    }

    let (one, empty) = (arr1(&[7]), &[[]; 1 << 41]);
    let index = Vec::from_iter((0..40).map(|k| (1 << k) + 1));
    on_every_target(|options| {
        let same = one.broadcast(1 << 40).unwrap();
        let expected = Vec::from_iter((0..40).map(|i| combine_lengths(same, empty, &index, i)));
        assert_eq!(combine_lengths::compile(options)?.with(same, empty, &index).collect(40)?, expected);
        Ok(())
    });
}
