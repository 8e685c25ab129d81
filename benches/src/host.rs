//! Plain Rust, built for the CPU that built this package, as `-C target-cpu=native` would.

use spmd::ndarray::Array2;

/// Runs `work`, which is inlined into a function that may use the host's vectors.
#[inline]
pub fn run_native<O: ?Sized, R>(out: &mut O, work: impl FnOnce(&mut O) -> R) -> R {
    #[cfg_attr(host = "avx2", target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt"))]
    #[cfg_attr(host = "avx512", target_feature(enable = "avx512bw,avx512cd,avx512dq,avx512vl,avx512bitalg"))]
    #[cfg_attr(host = "avx512", target_feature(enable = "avx512vbmi,avx512vbmi2,avx512vpopcntdq"))]
    #[inline(never)]
    unsafe fn run<O: ?Sized, R>(out: &mut O, work: impl FnOnce(&mut O) -> R) -> R {
        work(out)
    }
    // SAFETY: the build script found these features on this CPU.
    unsafe { run(out, work) }
}

/// Calls `element` in a loop over `out`.
#[inline]
pub fn fill_slice<T>(out: &mut [T], element: impl Fn(usize) -> T) {
    run_native(out, move |out| {
        for (i, slot) in out.iter_mut().enumerate() {
            *slot = element(i);
        }
    });
}

/// Stores `map` of each of `inputs` in `out`.
#[inline]
pub fn map_slice<T, U>(out: &mut [U], inputs: &[T], map: impl Fn(&T) -> U) {
    run_native(out, move |out| out.iter_mut().zip(inputs).for_each(|(out, input)| *out = map(input)));
}

/// Calls `element` in two loops over `out`.
#[inline]
pub fn fill_grid<T>(out: &mut Array2<T>, element: impl Fn(usize, usize) -> T) {
    let cols = out.ncols();
    run_native(out.as_slice_mut().expect("the grid is dense"), move |out| {
        for (y, row) in out.chunks_exact_mut(cols).enumerate() {
            for (x, slot) in row.iter_mut().enumerate() {
                *slot = element(y, x);
            }
        }
    });
}
