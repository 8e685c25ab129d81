//! Variables that hold references, and patterns that bind them.

use spmd::Dim;

const X: [i32; 6] = [3, 1, 4, 1, 5, 9];
const Y: [i32; 4] = [20, 70, 10, 80];

#[derive(Clone, Copy, spmd::Value)]
struct Filter {
    gain: i32,
    taps: [i32; 20],
}

fn build_filters() -> [Filter; 2] {
    [1, 2].map(|gain| Filter { gain, taps: std::array::from_fn(|k| 100 * gain + k as i32) })
}

#[test]
fn loop_repoints_a_slice_variable() {
    #[spmd::kernel]
    fn alternate(x: &[i32], y: &[i32], i: Dim) -> i32 {
        let (mut current, mut other, mut sum) = (x, y, 0);
        for k in 0..i % 7 {
            sum = 3 * sum + current[k % current.len()];
            (current, other) = (other, current);
        }
        sum
    }
    // Each rebuild of the loop extends one more points-to set.
    #[spmd::kernel]
    fn shift_through_nested_loops(x: &[i32], y: &[i32], i: Dim) -> i32 {
        let (mut a, mut b, mut c, mut sum) = (x, x, x, 0);
        for outer in 0..i % 5 {
            let mut inner = a;
            while sum % 4 != 3 {
                sum += inner[0] + 1;
                inner = &X[1..];
                if sum > 500 {
                    break;
                }
            }
            sum += a[1];
            a = b;
            b = c;
            c = if outer % 2 == 0 { &y[1..] } else { &Y };
        }
        sum
    }
    assert_matches_plain!(alternate(&X, &Y), 40);
    assert_matches_plain!(shift_through_nested_loops(&X, &Y), 40);
}

#[test]
fn loop_points_a_slice_variable_at_its_own_arrays() {
    #[spmd::kernel]
    fn point_at_locals(x: &[i32], i: Dim) -> i32 {
        let (mut slice, mut sum, mut count) = (x, 0, 0);
        let mut buffer;
        let result = 'search: {
            loop {
                sum += slice[1] + slice.len() as i32;
                let scratch = [sum; 30];
                if count == i % 6 {
                    break 'search scratch;
                }
                buffer = [sum + 1; 30];
                slice = if count % 2 == 0 { &scratch } else { x };
                sum += slice[count];
                slice = &buffer;
                count += 1;
            }
        };
        result[i % 30]
    }
    assert_matches_plain!(point_at_locals(&X), 40);
}

#[test]
fn variable_initialized_in_one_loop_is_repointed_in_another() {
    #[spmd::kernel]
    fn initialize_in_loop(x: &[i32], y: &[i32], i: Dim) -> i32 {
        let (mut slice, mut sum);
        sum = i as i32;
        loop {
            slice = x;
            sum += slice[0];
            if sum > 9 {
                break;
            }
        }
        for k in 0..3 {
            sum += slice[k];
            slice = y;
        }
        sum
    }
    assert_matches_plain!(initialize_in_loop(&X, &Y), 20);
}

#[test]
fn slice_outlives_the_reference_that_it_was_taken_through() {
    #[spmd::kernel]
    fn reassign_reference(filters: &[Filter], i: Dim) -> i32 {
        let mut filter = &filters[0];
        let taps = &filter.taps[i..];
        filter = &filters[1];
        taps[0] * filter.gain + filter.taps[i]
    }
    assert_matches_plain!(reassign_reference(&build_filters()), 20);
}

#[test]
fn array_references_and_slices_share_a_variable() {
    #[spmd::kernel]
    fn bind_by_reference(filters: &[Filter], x: &[i32], i: Dim) -> i32 {
        let Filter { taps, gain } = &filters[i % 2];
        let slice: &[i32] = if i % 3 == 0 { taps } else { x };
        slice[i % 6] * gain
    }
    #[spmd::kernel]
    fn iterate_over_slices(x: &[i32], i: Dim) -> i32 {
        let mut sum = 0;
        let slices: [&[i32]; 3] = [&X, &Y, x];
        for &slice in &slices {
            sum += slice[i % slice.len()];
        }
        sum
    }
    assert_matches_plain!(bind_by_reference(&build_filters(), &X), 20);
    assert_matches_plain!(iterate_over_slices(&X[2..]), 20);
}

#[test]
fn by_value_binding_from_a_slice_is_a_copy() {
    #[spmd::kernel]
    fn copy_row(i: Dim) -> usize {
        let rows = [[i; 20], [1; 20]];
        let [first, _] = rows[..] else { return 0 };
        let mut copy = first;
        copy[0] = 50;
        copy[0] + rows[0][0]
    }
    assert_matches_plain!(copy_row(), 20);
}

#[test]
fn slice_constant_is_a_pattern() {
    const SHORT: &[i32] = &[1];
    const LONG: &[i32] = &[1, 5, 9];
    #[spmd::kernel]
    fn classify(x: &[i32], i: Dim) -> i32 {
        match &x[i % 6..(i % 6 + i / 6).min(6)] {
            SHORT => 1,
            LONG => 2,
            _ => 0,
        }
    }
    assert_matches_plain!(classify(&X), 30);
}

fn build_rows() -> [[i32; 20]; 3] {
    [0, 20, 40].map(|start| std::array::from_fn(|k| start + k as i32))
}

#[test]
fn slice_pattern_binds_references() {
    #[spmd::kernel]
    fn reassign_binding(x: &[[i32; 20]], i: Dim) -> i32 {
        let [first, .., last] = x else { return -1 };
        let mut row = first;
        let tail = &row[1..];
        row = last;
        tail[i] * 1000 + row[i]
    }
    #[spmd::kernel]
    fn join_with_slice(x: &[[i32; 20]], y: &[i32], i: Dim) -> i32 {
        let slice: &[i32] = if let [first, ..] = x { first } else { y };
        slice[i]
    }
    #[spmd::kernel]
    fn keep_nested_binding(filters: &[Filter], i: Dim) -> i32 {
        let (mut previous, mut sum) = (&filters[0].taps, 0);
        for k in 0..3 {
            match &filters[k..] {
                [Filter { taps, gain }, ..] if taps[0] > 0 => {
                    sum = 7 * sum + previous[i] * gain;
                    previous = taps;
                }
                _ => sum += 1,
            }
        }
        sum
    }
    let rows = build_rows();
    for len in [0, 1, 3] {
        assert_matches_plain!(reassign_binding(&rows[..len]), 19);
        assert_matches_plain!(join_with_slice(&rows[..len], &X), 6);
    }
    assert_matches_plain!(keep_nested_binding(&build_filters()), 20);
}

#[test]
fn dereferenced_slice_binds_copies() {
    #[spmd::kernel]
    fn overwrite_source(i: Dim) -> usize {
        let mut rows = [[i; 20], [1; 20], [2; 20]];
        let slice = &rows[i % 2..];
        let (&[a, ..], [.., b]) = (slice, slice) else { return 0 };
        let b = *b;
        let [c, ..] = *slice else { return 0 };
        let [d, ..] = rows[1..] else { return 0 };
        rows = [[9; 20]; 3];
        a[i] + 10 * b[i] + 100 * c[i] + 1000 * d[i] + rows[0][0]
    }
    assert_matches_plain!(overwrite_source(), 20);
}

#[test]
fn dereference_removes_one_reference() {
    #[spmd::function]
    fn reassign<'a>(mut row: &'a [i32; 20], other: &'a [i32; 20], index: usize) -> i32 {
        let tail = &row[1..];
        row = other;
        tail[index] * 100 + row[index]
    }
    #[spmd::function]
    fn reassign_referent(&row: &&[i32; 20], other: &[i32; 20], index: usize) -> i32 {
        reassign(row, other, index)
    }
    #[spmd::kernel]
    fn dereference_rows(x: &[[i32; 20]], i: Dim) -> [i32; 8] {
        let (rows, mut sums) = ([&x[0], &x[1]], [0; 8]);
        for reference in &rows {
            let row = *reference;
            sums[0] += reassign(row, &x[2], i) + reassign_referent(reference, &x[2], i);
        }
        for &row in &rows {
            sums[1] += reassign(row, &x[2], i);
        }
        for row in rows.iter().copied() {
            sums[2] += reassign(row, &x[2], i);
        }
        for row in rows.iter().filter(|&&row| row[0] > 0).copied() {
            sums[3] += reassign(row, &x[2], i);
        }
        sums[4] = reassign(rows.get(i % 3).copied().unwrap_or(&x[0]), &x[2], i);
        sums[5] = rows.iter().map(|&row| reassign(row, &x[2], i)).sum();
        // Each `row` has its own type.
        if let Some(&row) = rows.last()
            && let &row = row
        {
            let mut copy = row;
            copy[i] += 1;
            sums[6] = copy[i] + row[i];
        }
        sums[7] = i32::from(matches!(rows.first(), Some(&row) if reassign(row, &x[2], i) > 500));
        sums
    }
    assert_matches_plain!(dereference_rows(&build_rows()), 19);
}

#[test]
fn dereference_after_a_coercion_is_a_copy() {
    #[spmd::kernel]
    fn copy_coerced(x: &[[i32; 20]], i: Dim) -> i32 {
        let mut source = x[1];
        let nested = &&source;
        let coerced: &[i32; 20] = nested;
        let (mut a, b) = (*coerced, **nested);
        source[i] = 1;
        a[i] += 2;
        a[i] * 10000 + b[i] * 100 + source[i]
    }
    assert_matches_plain!(copy_coerced(&build_rows()), 20);
}

#[test]
fn slices_of_different_known_lengths_are_unequal() {
    use spmd::ndarray::{Array1, Array2, ArrayView1, ArrayView2};
    const SHORT: &[i32] = &[3, 1];
    const LONG: &[i32] = &[3, 1, 4];
    #[spmd::kernel]
    fn compare_lengths(x: ArrayView2<i32>, y: ArrayView1<i32>, i: Dim) -> [bool; 6] {
        let pair = [3, i as i32];
        let selected = if i == 0 { SHORT } else { LONG };
        [
            x.shape() == y.shape(),
            y.shape() != x.shape(),
            SHORT == LONG,
            pair[..] != X[..],
            pair[..] == SHORT[..],
            selected == LONG,
        ]
    }
    let (x, y) = (Array2::zeros((2, 2)), Array1::zeros(2));
    assert_matches_plain!(compare_lengths(x.view(), y.view()), 3);
}

#[test]
fn ref_binding_borrows_the_scrutinee() {
    #[spmd::kernel]
    fn keep_previous(filters: &[Filter], i: Dim) -> i32 {
        let mut local = [filters[0], filters[1]];
        local[0].taps[i] = 5;
        let (mut a, mut b, mut sum) = (&local[1].taps, &local[1].taps, 0);
        for k in [0, 1] {
            let Filter { ref taps, gain } = local[k];
            let matched = match local[k] {
                Filter { gain: 0, .. } => b,
                Filter { ref taps, .. } => taps,
            };
            sum = 7 * sum + gain * a[i] + 3 * b[i];
            (a, b) = (taps, matched);
        }
        sum
    }
    assert_matches_plain!(keep_previous(&build_filters()), 20);
}

#[test]
fn arms_and_aliases_of_reference_types_compile() {
    type FilterRef<'a> = &'a Filter;
    #[spmd::function]
    fn get_gain(filter: &Filter) -> i32 {
        filter.gain
    }
    #[spmd::function]
    fn forward(filter: FilterRef, filters: &[Filter]) -> i32 {
        get_gain(filter) * filters[0].gain + filter.gain
    }
    #[spmd::kernel]
    fn join_references(filters: &[Filter], i: Dim) -> i32 {
        let first = &filters[0];
        let nested = &first;
        let selected = if i == 0 {
            first
        } else if i == 1 {
            nested
        } else {
            &Filter { gain: i as i32, ..filters[1] }
        };
        let pair = [selected, nested];
        let gain = match i {
            0 => pair[1].gain,
            _ => forward(pair[i % 2], filters),
        };
        gain + selected.taps[i]
    }
    assert_matches_plain!(join_references(&build_filters()), 5);
}

#[spmd::kernel]
fn sum_found_row(rows: &[[i32; 20]], fallback: &[i32], i: Dim) -> i32 {
    let mut k = 0;
    let row: &[i32] = 'search: {
        if i == 0 {
            break 'search fallback;
        }
        loop {
            if k == i {
                break &rows[k];
            }
            k += 1;
        }
    };
    let other = loop {
        if k == 0 {
            break &rows[1];
        }
        k -= 1;
    };
    row[1] + other[row.len() - 1]
}

#[test]
fn break_values_coerce_to_their_common_type() {
    let rows: Vec<[i32; 20]> = (0..3).map(|y| std::array::from_fn(|x| 20 * y + x as i32)).collect();
    let expected: Vec<_> = (0..3).map(|i| sum_found_row(&rows, &[7, 8], i)).collect();
    assert_eq!(sum_found_row::with(&rows, &[7, 8]).collect(3).unwrap(), expected);
}
