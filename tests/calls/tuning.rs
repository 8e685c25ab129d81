//! The tuner. What it picks depends on the clock, so these tests check only what holds for any timing.

use std::time::Duration;

use spmd::ndarray::{Array2, ArrayView2, s};
use spmd::{Dim, Ending, ErrorKind, Target, Tuner};

use crate::common::on_every_target;

#[spmd::kernel]
fn add_transposed(image: ArrayView2<u32>, #[previous] held: u32, y: Dim, x: Dim) -> u32 {
    held + 1000 / image[[x, y]]
}

#[spmd::kernel]
fn is_positive(x: &[f32], i: Dim) -> bool {
    x[i] > 0.0
}

/// More than a search of these kernels takes.
const UNLIMITED_BUDGET: Duration = Duration::from_secs(600);

#[test]
fn tuner_reports_progress_and_does_not_write_the_output() {
    let image = Array2::from_shape_fn((20, 5), |(y, x)| (y + 3 * x + 1) as u32);
    on_every_target(|options| {
        let (kernel, mut out, mut reports) = (add_transposed::compile(options)?, Array2::ones((5, 20)), Vec::new());
        let tuner = Tuner::new(UNLIMITED_BUDGET).on_progress(|progress| reports.push((progress.done, progress.total)));
        let tuning = kernel.with(image.view()).tune(&mut out, tuner)?;
        assert_eq!(out, Array2::<u32>::ones((5, 20)));

        let total = tuning.trials.len();
        assert_eq!(reports, Vec::from_iter((1..=total).map(|done| (done, total))));
        assert_eq!(total > 10, kernel.target() != Target::Interpreter);
        assert_eq!(tuning.default.schedule, kernel.schedule());
        assert!(tuning.best.time <= tuning.default.time && tuning.speedup() >= 1.0);
        assert!(tuning.trials.contains(&tuning.best) && tuning.trials.is_sorted_by_key(|trial| trial.time));

        let best = add_transposed::compile(&options.clone().schedule(tuning.best.schedule.to_string().parse()?))?;
        best.with(image.view()).run(&mut out)?;
        assert_eq!(out, image.t().map(|pixel| 1 + 1000 / pixel));
        Ok(())
    });
}

#[test]
fn no_budget_gives_the_default() {
    let (image, mut out) = (Array2::ones((9, 9)), Array2::zeros((9, 9)));
    let call = add_transposed::with(image.view());
    let tuning = call.tune(out.slice_mut(s![..;-1, ..;-2]), Tuner::new(Duration::ZERO)).unwrap();
    assert_eq!((&tuning.best, tuning.trials.len(), out.sum()), (&tuning.default, 1, 0));
}

#[test]
fn tuner_times_every_supported_ending() {
    let x = [1.0; 100];
    for ending in [Ending::Collect, Ending::Count, Ending::All, Ending::Filter] {
        let tuning = is_positive::with(&x).tune_ending(ending, 100, Tuner::new(Duration::from_millis(20))).unwrap();
        assert!(tuning.best.calls > 0 && tuning.best.time <= tuning.default.time);
    }
    let error = is_positive::with(&x).tune_ending(Ending::Sum, 100, Tuner::new(UNLIMITED_BUDGET)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
}

#[test]
fn a_fault_ends_the_search() {
    let (image, mut out) = (Array2::eye(3), Array2::zeros((3, 3)));
    let error = add_transposed::with(image.view()).tune(&mut out, Tuner::new(UNLIMITED_BUDGET)).unwrap_err();
    assert_eq!((error.kind(), error.element(), out.sum()), (ErrorKind::DivisionByZero, Some(&[0, 1][..]), 0));
}
