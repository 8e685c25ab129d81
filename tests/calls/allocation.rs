//! A warm call allocates nothing. Each compile allocates, so this also shows when nothing is compiled.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use spmd::dynamic::{Arg, DynKernel};
use spmd::ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};
use spmd::{Dim, Ending, Error, Target};

use crate::common::on_every_target;

thread_local! {
    /// The number of this thread's allocations, and the bytes that it has allocated less those that it has freed.
    static HEAP_USAGE: Cell<(usize, isize)> = const { Cell::new((0, 0)) };
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_USAGE.set((HEAP_USAGE.get().0 + 1, HEAP_USAGE.get().1.wrapping_add(layout.size() as isize)));
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP_USAGE.set((HEAP_USAGE.get().0, HEAP_USAGE.get().1.wrapping_sub(layout.size() as isize)));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The number of allocations that `work` makes on this thread.
pub fn count_allocations(work: impl FnOnce() -> Result<(), Error>) -> usize {
    let before = HEAP_USAGE.get().0;
    work().unwrap();
    HEAP_USAGE.get().0 - before
}

/// The bytes that this thread has allocated and not freed.
pub fn get_live_bytes() -> isize {
    HEAP_USAGE.get().1
}

#[spmd::kernel]
fn apply_weight(#[constant] weights: &[f32], x: ArrayView1<f32>, i: Dim) -> f32 {
    x[i] * weights[0]
}

#[spmd::kernel]
fn is_large(x: &[f32], i: Dim) -> bool {
    x[i] > 1.0
}

#[spmd::kernel]
fn read_pixel_and_row(image: ArrayView2<f32>, y: Dim, x: Dim) -> (f32, usize) {
    (image[[y, x]], y)
}

/// Ends calls of the three kernels in each way that returns no collection, and checks their second run.
macro_rules! assert_warm_calls_allocate_nothing {
    ($weigh:expr, $large:expr, $pair:expr) => {
        for n in [0, 16, 5000] {
            let (x, image) = (Array1::from_elem(n, 2.0), Array2::ones((3, n)));
            let (slice, mut out, mut indices) = (x.as_slice().unwrap(), vec![0.0; n], Vec::new());
            let mut outputs = (Array2::zeros((3, n)), Array2::zeros((3, n)));
            let mut run_calls = || {
                $weigh(x.view()).run(&mut out)?;
                $weigh(x.slice(s![..;-1])).run(&mut out)?;
                $weigh(x.view()).sum(n)?;
                $weigh(x.view()).min(n)?;
                $weigh(x.view()).max(n)?;
                $large(slice).any(n)?;
                $large(slice).all(n)?;
                $large(slice).count(n)?;
                $large(slice).position(n)?;
                $large(slice).filter_into(n, &mut indices)?;
                $pair(image.view()).sum([3, n])?;
                $pair(image.view()).run(&mut outputs)
            };
            run_calls().unwrap();
            assert_eq!(count_allocations(run_calls), 0, "n = {n}");
        }
    };
}

#[test]
fn warm_handle_calls_do_not_allocate() {
    on_every_target(|options| {
        let (a, b, c) = (
            apply_weight::compile(options, &[2.0])?,
            is_large::compile(options)?,
            read_pixel_and_row::compile(options)?,
        );
        assert_warm_calls_allocate_nothing!(|x| a.with(x), |x| b.with(x), |x| c.with(x));
        Ok(())
    });
}

#[test]
fn warm_cached_calls_do_not_allocate() {
    assert_warm_calls_allocate_nothing!(|x| apply_weight::with(&[2.0], x), is_large::with, read_pixel_and_row::with);
}

#[test]
fn warm_dynamic_calls_do_not_allocate() {
    on_every_target(|options| {
        let (kernel, x) = (DynKernel::of::<is_large>()?.compile(options, &[])?, [2.0f32; 100]);
        let run_calls = || {
            kernel.with(&[Arg::from(&x)]).run([&mut [false; 100]])?;
            kernel.with(&[Arg::from(&x)]).count(100).map(drop)
        };
        run_calls()?;
        assert_eq!(count_allocations(run_calls), 0);
        Ok(())
    });
}

#[test]
fn nothing_compiles_after_prepare() {
    let one = Array1::ones(1);
    let (x, huge) = (Array1::ones(5 << 20), one.broadcast(1 << 40).unwrap());
    let mut out = Array1::zeros(x.len());
    on_every_target(|options| {
        let kernel = apply_weight::compile(options, &[2.0])?;
        if kernel.target() == Target::Interpreter {
            return kernel.prepare(Ending::Run);
        }
        assert!(count_allocations(|| kernel.with(x.view()).max(10).map(drop)) > 0, "an ending compiles on first use");
        kernel.prepare(Ending::Run)?;
        kernel.prepare(Ending::Sum)?;
        let calls = || {
            kernel.with(x.view()).run(&mut out)?;
            kernel.with(x.view()).run(out.slice_mut(s![..100;3]))?;
            kernel.with(x.slice(s![..;-1])).run(&mut out)?;
            assert_eq!(kernel.with(x.view()).sum(10_000)?, 20_000.0);
            assert_eq!(kernel.with(x.slice(s![..;2])).sum(10)?, 20.0);
            assert_eq!(kernel.with(huge).at(1 << 35).sum(10)?, 20.0);
            Ok(())
        };
        assert_eq!(count_allocations(calls), 0);
        Ok(())
    });
}

#[test]
fn no_layout_compiles_after_prepare() {
    let (tall, wide) = (Array2::ones((500, 3)), Array2::ones((300, 200)));
    on_every_target(|options| {
        let kernel = read_pixel_and_row::compile(options)?;
        kernel.prepare(Ending::Run)?;
        kernel.prepare(Ending::Sum)?;
        for image in [tall.view(), wide.t()].into_iter().filter(|_| kernel.target() != Target::Interpreter) {
            let mut outputs = (Array2::zeros(image.dim()), Array2::zeros(image.dim()));
            let run_calls = || kernel.with(image).sum(image.dim()).and_then(|_| kernel.with(image).run(&mut outputs));
            assert_eq!(count_allocations(run_calls), 0);
        }
        Ok(())
    });
}
