//! A run ends wherever the plain loop ends: an endless element after a match or a fault does not matter.

use spmd::ndarray::{Array2, ArrayView2};
use spmd::{Dim, ErrorKind, Schedule, Target};

use crate::common::on_every_target;
use crate::run_in_every_pool;

/// It never returns for 0.
#[spmd::function]
fn count_collatz_steps(mut n: u64) -> u32 {
    let mut step_count = 0u32;
    while n != 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        step_count = step_count.wrapping_add(1);
    }
    step_count
}

#[spmd::kernel]
fn is_long(start: &[u64], i: Dim) -> bool {
    count_collatz_steps(start[i]) > 100
}

/// It faults for 1, after its loop.
#[spmd::kernel]
fn is_short(start: &[u64], i: Dim) -> bool {
    100 / count_collatz_steps(start[i]) > 1
}

#[spmd::kernel]
fn divide_by_steps(start: ArrayView2<u64>, #[previous] total: u32, y: Dim, x: Dim) -> u32 {
    total + 100 / count_collatz_steps(start[[y, x]])
}

/// Builds `len` inputs that end quickly before `index`, have `value` there, and never end after it.
fn build_inputs(len: usize, index: usize, value: u64) -> Vec<u64> {
    (0..len).map(|k| if k < index { 4 } else { value * u64::from(k == index) }).collect()
}

#[test]
fn a_search_and_a_filter_end_before_an_endless_element() {
    on_every_target(|options| {
        for (len, index) in [(3, 0), (100, 70)] {
            assert_eq!(is_long::compile(options)?.with(&build_inputs(len, index, 27)).position(len)?, Some(index));
            let (kernel, inputs, mut indices) = (is_short::compile(options)?, build_inputs(len, index, 1), Vec::new());
            let error = kernel.with(&inputs).filter_into(len, &mut indices).unwrap_err();
            assert_eq!((error.element(), indices), (Some(&[index][..]), Vec::from_iter(0..index)));
            assert_eq!(kernel.with(&inputs).count(len), Err(error));
        }
        Ok(())
    });
}

#[test]
fn a_fault_is_reported_before_an_endless_element_under_any_schedule() {
    let start = Array2::from_shape_vec((4, 20), build_inputs(80, 25, 1)).unwrap();
    on_every_target(|options| {
        for schedule in [Schedule::new(), Schedule::new().reorder(["x", "y"]), Schedule::new().tile("y", "x", 4, 4)] {
            let (kernel, mut out) =
                (divide_by_steps::compile(&options.clone().schedule(schedule))?, Array2::ones((4, 20)));
            let error = kernel.with(start.view()).run(&mut out).unwrap_err();
            assert_eq!((error.kind(), error.element()), (ErrorKind::DivisionByZero, Some(&[1, 5][..])));
            assert_eq!(out.into_raw_vec_and_offset().0, [[51; 25].as_slice(), &[1; 55]].concat());
        }
        Ok(())
    });
}

/// Compiled code contains neither loop: one has no exit, and the result of the other is unused.
#[spmd::kernel]
#[allow(clippy::empty_loop)]
fn fault_after_removed_loop(has_exit: bool, y: Dim, x: Dim) -> usize {
    if y > 0 && !has_exit {
        loop {}
    }
    count_collatz_steps(u64::from(y == 0));
    100 / (usize::from(y == 0) * x.abs_diff(9))
}

#[test]
fn a_reordering_schedule_does_not_replay_a_later_endless_element() {
    on_every_target(|options| {
        let kernel = fault_after_removed_loop::compile(&options.clone().schedule(Schedule::new().reorder(["x", "y"])))?;
        for has_exit in [false, true] {
            let error = kernel.with(has_exit).run(&mut Array2::zeros((4, 20))).unwrap_err();
            assert_eq!((error.kind(), error.element()), (ErrorKind::DivisionByZero, Some(&[0, 9][..])));
        }
        Ok(())
    });
}

#[test]
fn threads_abandon_endless_elements_after_an_earlier_stop() {
    let (len, index) = (60_000, 20_001);
    run_in_every_pool(|| {
        on_every_target(|options| {
            assert_eq!(
                is_long::compile(options)?.with(&build_inputs(len, index, 27)).par().position(len)?,
                Some(index)
            );
            let error = is_short::compile(options)?.with(&build_inputs(len, index, 1)).par().collect(len).unwrap_err();
            assert_eq!(error.element(), Some(&[index][..]));
            Ok(())
        });
    });
}

#[test]
fn elements_that_exceed_the_iteration_budget_are_computed_once() {
    #[spmd::function]
    fn count_until(target: u32) -> u32 {
        let (mut state, mut step_count) = (0u32, 0);
        while state != target.wrapping_mul(7) {
            (state, step_count) = (state.wrapping_add(7), step_count + 1);
        }
        step_count
    }
    #[spmd::kernel]
    fn accumulate(targets: ArrayView2<u32>, #[previous] total: u32, y: Dim, x: Dim) -> u32 {
        total + count_until(targets[[y, x]]) + x as u32
    }
    #[spmd::kernel]
    fn count_as_float(targets: &[u32], i: Dim) -> f64 {
        count_until(targets[i]) as f64
    }
    let targets = Array2::from_shape_fn((3, 70), |(y, x)| if (y, x) == (1, 40) { 1_500_000 } else { x as u32 });
    on_every_target(|options| {
        let (kernel, mut out) = (accumulate::compile(options)?, Array2::ones((3, 70)));
        if kernel.target() != Target::Interpreter {
            kernel.with(targets.view()).run(&mut out)?;
            assert_eq!(out, Array2::from_shape_fn((3, 70), |(y, x)| 1 + targets[[y, x]] + x as u32));
            assert_eq!(
                count_as_float::compile(options)?.with(targets.as_slice().unwrap()).sum(210)?,
                f64::from(targets.sum())
            );
        }
        Ok(())
    });
}
