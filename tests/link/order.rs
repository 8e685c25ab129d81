//! Evaluation order, and iterators at the limits of their counters.

use std::mem;

use spmd::{Dim, ErrorKind};

#[test]
#[expect(unused_assignments, reason = "the first value is overwritten by the index")]
fn references_are_followed_after_the_indices() {
    #[spmd::kernel]
    fn advance_in_index(x: &[i32], i: Dim) -> i32 {
        let mut rest = x;
        rest[{
            rest = &x[1..];
            i
        }]
    }
    #[spmd::kernel]
    fn switch_in_inner_index(grids: &[[[i32; 2]; 2]], i: Dim) -> i32 {
        let mut grid = &grids[0];
        grid[i % 2][{
            grid = &grids[1];
            i / 2
        }]
    }
    assert_matches_plain!(advance_in_index(&[10, 20, 30]), 2);
    assert_matches_plain!(switch_in_inner_index(&[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]), 4);
}

#[test]
fn mutable_borrow_is_checked_before_the_next_argument() {
    #[spmd::kernel]
    fn replace_out_of_bounds(zero: usize, i: Dim) -> usize {
        let mut array = [0; 20];
        mem::replace(&mut array[i + 20], 1 / zero) + array[0]
    }
    #[spmd::kernel]
    fn swap_out_of_bounds(zero: usize, i: Dim) -> usize {
        let (mut a, mut b) = ([0; 20], [1; 20]);
        mem::swap(&mut a[i + 20], &mut b[1 / zero]);
        a[0]
    }
    assert_eq!(replace_out_of_bounds::with(0).sum(1).unwrap_err().kind(), ErrorKind::IndexOutOfBounds);
    assert_eq!(swap_out_of_bounds::with(0).sum(1).unwrap_err().kind(), ErrorKind::IndexOutOfBounds);
}

#[test]
fn bindings_outlive_a_nested_let_chain() {
    #[spmd::kernel]
    fn add_neighbors(x: &[i32], i: Dim) -> i32 {
        match x[i] {
            a @ 0..=7
                if a > 0
                    && let b @ 0..=9 = x[i + 1]
                    && let c @ 1.. = x[i + 2] / b =>
            {
                a + 10 * b + 100 * c
            }
            _ => 0,
        }
    }
    assert_matches_plain!(add_neighbors(&[1, 2, 8, 30, 3, 40]), 5);
}

/// The plain function wraps in a release build and panics in a debug build, so the expected values are literals.
#[test]
fn unbounded_range_never_ends() {
    #[spmd::kernel]
    fn step_past_the_maximum(count: usize, _i: Dim) -> (u32, u64) {
        let (mut trip_count, mut last) = (0, 0);
        for value in (1u64..).skip(usize::MAX).skip(3).step_by(1 << 62).take(count) {
            (trip_count, last) = (trip_count + 1, value);
        }
        (trip_count, last)
    }
    crate::common::on_every_target(|options| {
        let actual = step_past_the_maximum::compile(options)?.with(6).collect(1)?;
        assert_eq!(actual, (vec![6], vec![(1 << 62) + 3]));
        Ok(())
    });
}

#[test]
fn full_inclusive_range_has_all_of_its_items() {
    #[spmd::kernel]
    fn count_last_items(end: u64, i: Dim) -> u32 {
        let mut trip_count = 0;
        for _ in (0..=end).skip(usize::MAX - i) {
            trip_count += 1;
        }
        trip_count
    }
    assert_matches_plain!(count_last_items(u64::MAX), 5);
    assert_matches_plain!(count_last_items(u64::MAX - 2), 5);
}
