//! A thread's floating-point mode never reaches the code that other threads run, and `par` follows the caller's.

use std::arch::asm;
use std::hint::black_box;

use spmd::Dim;

use crate::common::on_every_target;
use crate::run_in_every_pool;

/// Runs `body` while this thread flushes subnormal inputs and results to zero.
fn run_with_flush_to_zero<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: neither value has a reserved bit set.
    let set_flush = |is_enabled: bool| unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("ldmxcsr [{}]", in(reg) &if is_enabled { 0x9fc0u32 } else { 0x1f80 });
        #[cfg(target_arch = "aarch64")]
        asm!("msr fpcr, {}", in(reg) u64::from(is_enabled) << 24);
    };
    set_flush(true);
    let result = black_box(black_box(body)());
    let is_still_flushing = black_box(black_box(f32::MIN_POSITIVE) * 0.5).to_bits() == 0;
    set_flush(false);
    assert!(is_still_flushing, "the call has changed its thread's mode");
    result
}

#[test]
fn constants_are_linked_and_folded_in_the_default_mode() {
    #[spmd::kernel]
    fn add_subnormals(#[constant] factor: f32, x: &[f32], i: Dim) -> (f32, f32) {
        (x[i] + factor * factor, x[i] + f32::MIN_POSITIVE * 0.5)
    }
    let expected = add_subnormals(1e-20, &[0.0], 0);
    assert!(expected.0.is_subnormal() && expected.1.is_subnormal());
    run_with_flush_to_zero(|| add_subnormals::with(1e-20, &[0.0]).collect(1)).unwrap();
    assert_eq!(add_subnormals::with(1e-20, &[0.0]).collect(1), Ok((vec![expected.0], vec![expected.1])));
    on_every_target(|options| {
        let kernel = run_with_flush_to_zero(|| add_subnormals::compile(options, 1e-20))?;
        assert_eq!(kernel.with(&[0.0]).collect(1)?, (vec![expected.0], vec![expected.1]));
        Ok(())
    });
}

#[test]
fn helper_threads_adopt_the_callers_mode_only_during_the_call() {
    #[spmd::kernel]
    fn halve(x: &[f32], i: Dim) -> f32 {
        x[i] * 0.5
    }
    let x = vec![f32::MIN_POSITIVE; 1 << 20];
    let count_nonzero = || halve::with(&x).par().collect(x.len()).unwrap().iter().filter(|y| y.to_bits() != 0).count();
    run_in_every_pool(|| {
        for _ in 0..3 {
            assert_eq!((run_with_flush_to_zero(count_nonzero), count_nonzero()), (0, x.len()));
        }
        let halves = rayon::broadcast(|_| black_box(f32::MIN_POSITIVE) * 0.5);
        assert!(halves.iter().all(|half| half.to_bits() != 0));
    });
}

#[test]
fn remainder_is_exact_in_any_mode() {
    #[spmd::kernel]
    fn compute_remainder(x: &[f32], y: &[f32], i: Dim) -> f32 {
        x[i] % y[i]
    }
    let (x, y) = ([1.0, 3e-38, 1e-40, 7.5, 1e30], [3e-41, 2e-38, 3e-42, 2.0, 1.3e-38]);
    let expected = Vec::from_iter((0..5).map(|i| compute_remainder(&x, &y, i)));
    on_every_target(|options| {
        let kernel = compute_remainder::compile(options)?;
        assert_eq!(run_with_flush_to_zero(|| kernel.with(&x, &y).collect(5))?, expected);
        Ok(())
    });
}

#[test]
fn the_builder_folds_in_the_default_mode() {
    let build = || {
        let builder = spmd::builder::Builder::new("halve_constant");
        builder.dim("i");
        builder.finish::<f32>(builder.literal(f32::MIN_POSITIVE) * 0.5f32)
    };
    let kernel = run_with_flush_to_zero(build).unwrap().compile(&Default::default(), &[]).unwrap();
    assert_eq!(kernel.with(&[]).collect(1), Ok(vec![f32::MIN_POSITIVE * 0.5]));
}
