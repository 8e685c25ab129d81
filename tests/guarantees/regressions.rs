//! Regression tests for miscompilations that `difftest`, or a run on another CPU, found.

use spmd::ndarray::{ArrayView2, array};
use spmd::{Dim, Schedule};

use crate::common::on_every_target;

#[test]
fn inactive_first_lane_may_have_any_index() {
    #[spmd::kernel]
    fn read_third_element(x: ArrayView2<f64>, step: usize, i: Dim) -> f64 {
        let k = i.wrapping_sub(2);
        if k < 1 { x[[k.wrapping_mul(step), 0]] } else { 0.0 }
    }

    on_every_target(|options| {
        for step in [1 << 31, 0x6e4b_9f2d_19aa_72c0] {
            let results = read_third_element::compile(options)?.with(array![[5.0, 6.0]].view(), step).collect(4)?;
            assert_eq!(results, [0.0, 0.0, 5.0, 0.0]);
        }
        Ok(())
    });
}

#[test]
fn remainder_restarts_where_dividend_wraps() {
    #[spmd::kernel]
    fn read_rotated(x: &[usize], i: Dim) -> usize {
        x[(i as i32 as usize).wrapping_sub(1) % x.len()]
    }

    let x = Vec::from_iter(0..1000);
    let expected = Vec::from_iter((0..600).map(|i| read_rotated(&x, i)));
    on_every_target(|options| {
        read_rotated::compile(options)?.with(&x).collect(600).map(|results| assert_eq!(results, expected))
    });
}

#[test]
fn unassigned_bool_result_is_valid() {
    #[spmd::kernel]
    fn return_in_empty_loop(#[constant] trip_count: i32, x: &[u8], i: Dim) -> (bool, u32) {
        let _ = x[i.max(1)];
        for _ in 0..1 {
            for _ in 0..trip_count {
                if trip_count > -1 {
                    return (true, 0);
                }
            }
        }
        (true, 0)
    }

    on_every_target(|options| {
        let (flags, _) = return_in_empty_loop::compile(options, 0)?.with(&[0; 300]).collect(300)?;
        // SAFETY: a `bool` is one initialised byte.
        assert_eq!(unsafe { std::slice::from_raw_parts(flags.as_ptr().cast::<u8>(), 300) }, [1; 300]);
        Ok(())
    });
}

#[test]
fn spilled_pointer_is_reloaded_for_folded_load() {
    #[spmd::kernel]
    fn mark_and_compare(x: &[[usize; 3]], i: Dim) -> bool {
        let mut seen = [0; 33];
        let k = (i + 1) % 300;
        for _ in 0..2 {
            seen[x[k][2]] = 1;
        }
        x[k + 1][1] >= seen[0]
    }

    let x = Vec::from_iter((0..202).map(|k| [0, k % 3, k % 7]));
    let expected = Vec::from_iter((0..200).map(|i| mark_and_compare(&x, i)));
    let schedule = Schedule::new().split("i", "io", "ii", 8).vectorize("ii").unroll("io", 4);
    on_every_target(|options| {
        assert_eq!(
            mark_and_compare::compile(&options.clone().schedule(schedule.clone()))?.with(&x).collect(200)?,
            expected
        );
        Ok(())
    });
}

#[test]
fn loop_carried_bool_is_not_a_search_index() {
    #[spmd::kernel]
    fn select_by_flag(x: &[u64], trip_count: usize, i: Dim) -> u64 {
        let mut large = trip_count > 100;
        for k in 0..trip_count {
            large = x[i] > k as u64;
        }
        x[large as usize]
    }

    let x = Vec::from_iter((0..300).map(|k| k % 11));
    let expected = Vec::from_iter((0..300).map(|i| select_by_flag(&x, 6, i)));
    on_every_target(|options| {
        assert_eq!(select_by_flag::compile(options)?.with(&x, 6).collect(300)?, expected);
        Ok(())
    });
}

#[test]
fn array_argument_is_read_at_its_own_offset() {
    #[spmd::kernel]
    fn look_up_byte(x: &[u8], table: [u8; 64], i: Dim) -> u8 {
        table[x[i] as usize % 64]
    }

    let (x, table) = (Vec::from_iter(0..=255), std::array::from_fn(|k| 3 * k as u8));
    let expected = Vec::from_iter((0..256).map(|i| look_up_byte(&x, table, i)));
    on_every_target(|options| {
        assert_eq!(look_up_byte::compile(options)?.with(&x, table).collect(256)?, expected);
        Ok(())
    });
}

/// Without AVX, a comparison that reads memory faults unless that is aligned. `.ci/emulate` runs this on such CPUs.
#[test]
fn unaligned_floats_are_compared() {
    #[spmd::kernel]
    fn compare_floats(x: &[f32], y: &[f64], i: Dim) -> bool {
        (x[i] > 1.0) & (y[i] >= 2.0)
    }
    let (x, y) = ([1.5; 104], Vec::from_iter((0..104).map(|k| f64::from(k % 4))));
    on_every_target(|options| {
        let kernel = compare_floats::compile(options)?;
        (0..4).try_for_each(|skip| kernel.with(&x[skip..], &y[skip..]).count(100).map(|count| assert_eq!(count, 50)))
    });
}

#[test]
fn signed_sum_zero_extends_unsigned_lanes() {
    #[spmd::kernel]
    fn widen_value(x: &[u32], i: Dim) -> i64 {
        x[i] as i64
    }
    let x = [u32::MAX; 100];
    on_every_target(|options| {
        widen_value::compile(options)?.with(&x).sum(100).map(|sum| assert_eq!(sum, 100 * 0xffff_ffff))
    });
}
