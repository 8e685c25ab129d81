//! Moving a local array allocates no second one, and copying it keeps the two apart.

use spmd::{Dim, ErrorKind, Options};

/// Three arrays of this many `f64`s fit the limit on local arrays, and four do not.
const LEN: usize = 10_001;

#[derive(Clone, Copy, spmd::Value)]
struct Grids {
    old: [f64; LEN],
    new: [f64; LEN],
}

#[spmd::function]
fn build_grid(value: f64) -> [f64; LEN] {
    let mut grid = [value; LEN];
    grid[7] += 1.0;
    grid
}

#[spmd::function]
fn increment_element(mut grid: [f64; LEN], index: usize) -> [f64; LEN] {
    grid[index] += 1.0;
    grid
}

#[spmd::function]
fn read_grids(grids: &Grids, index: usize) -> f64 {
    grids.old[index] - grids.new[index + 1]
}

#[test]
fn destructuring_moves_arrays() {
    #[spmd::kernel]
    fn destructure_tuple(i: Dim) -> f64 {
        let (mut a, (mut b, [mut c])) = ([1.0; LEN], ([2.0; LEN], [[3.0; 20]]));
        (a[i], b[i + 1], c[i]) = (4.0, 5.0, 6.0);
        a[1] + b[1] * c[1]
    }
    #[spmd::kernel]
    fn destructure_struct(i: Dim) -> f64 {
        let Grids { mut old, mut new } = Grids { old: [1.0; LEN], new: [2.0; LEN] };
        (old[i], new[i + 1]) = (4.0, 5.0);
        old[1] + new[1]
    }
    #[spmd::kernel]
    fn initialize_late(i: Dim) -> f64 {
        let (mut a, mut b);
        (a, b) = ([1.0; LEN], [2.0; LEN]);
        (a[i], b[i + 1]) = (4.0, 5.0);
        a[1] + b[1]
    }
    assert_matches_plain!(destructure_tuple(), 3);
    assert_matches_plain!(destructure_struct(), 3);
    assert_matches_plain!(initialize_late(), 3);
}

#[test]
fn arguments_results_and_borrows_do_not_copy_arrays() {
    #[spmd::kernel]
    fn pass_through_helpers(i: Dim) -> f64 {
        let mut grids = Grids { old: increment_element(build_grid(i as f64), i), new: build_grid(0.5) };
        grids.new[i] = 9.0;
        read_grids(&grids, 1) + read_grids(&grids, 7)
    }
    assert_matches_plain!(pass_through_helpers(), 3);
}

#[test]
fn live_source_is_copied() {
    #[spmd::kernel]
    fn copy_arrays(i: Dim) -> usize {
        let source = [i; 20];
        let (mut a, mut b) = (source, source);
        (a[i], b[i]) = (100, 200);
        let mut sum = a[1] + b[2];
        // `b` has no later use in the source text, but the next iteration reads it.
        for k in 0..3 {
            let mut copy = b;
            copy[k] += 1000;
            sum += copy[0];
        }
        sum
    }
    #[spmd::kernel]
    fn overwrite_conditionally(i: Dim) -> usize {
        let (mut array, mut sum);
        let mut latest: &[usize] = &[7];
        sum = 0;
        for k in 0..4 {
            let candidate = [k + 1; 20];
            if (i + k) % 3 == 0 {
                array = candidate;
                latest = &array;
            }
            sum = 10 * sum + latest[0];
        }
        sum
    }
    assert_matches_plain!(copy_arrays(), 20);
    assert_matches_plain!(overwrite_conditionally(), 20);
}

#[test]
fn limit_error_names_the_size_and_the_line() {
    #[spmd::kernel]
    fn exceed_limit(i: Dim) -> f64 {
        let (mut a, mut b) = ([0.0; 2 * LEN], [0.0; 2 * LEN]);
        (a[i], b[i]) = (1.0, 2.0);
        a[0] + b[0]
    }
    let error = exceed_limit::compile(&Options::default()).unwrap_err();
    let expected = "the total size in bytes of the local arrays is 320032, which exceeds the limit of 262144";
    assert_eq!(error.to_string(), format!("{expected}, at {}:{}", file!(), line!() - 6));
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn element_of_a_subslice_is_assignable() {
    #[spmd::kernel]
    fn assign_through_subslice(i: Dim) -> [usize; 4] {
        let mut array = [0; 4];
        array[1..][i % 3] = i;
        array[..][0] += 5;
        array
    }
    assert_matches_plain!(assign_through_subslice(), 20);
}
