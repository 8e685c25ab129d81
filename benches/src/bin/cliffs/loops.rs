//! The baselines' loops. Each follows the memory order of its views: one loop over slices where they are contiguous,
//! one for each line where only their lines are, and `ndarray`'s `Zip` otherwise.

use std::iter::zip;

use spmd::ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, Zip};
use spmd_benches::host::run_native;

/// Shorter rows do not repay the setup of a vector loop.
const MIN_ROW_LENGTH: usize = 8;

/// Whether `view` is best traversed column by column.
fn is_column_major<T>(view: &ArrayView2<T>) -> bool {
    !view.is_standard_layout() && view.stride_of(Axis(0)) == 1
}

fn has_long_contiguous_rows<T>(view: &ArrayView2<T>) -> bool {
    view.ncols() >= MIN_ROW_LENGTH && view.stride_of(Axis(1)) == 1
}

/// Stores `map(a, b)` in `out`, element by element. `b` may be broadcast along either axis.
#[inline]
pub fn map_into<T: Copy>(
    mut out: ArrayViewMut2<T>,
    [mut a, mut b]: [ArrayView2<T>; 2],
    map: impl Fn(T, T) -> T + Copy,
) {
    if is_column_major(&a) && is_column_major(&out.view()) {
        (out, a, b) = (out.reversed_axes(), a.reversed_axes(), b.reversed_axes());
    }
    if let (Some(out), Some(a), Some(b)) = (out.as_slice_mut(), a.to_slice(), b.to_slice()) {
        return run_native(out, |out| zip(out, zip(a, b)).for_each(|(out, (&a, &b))| *out = map(a, b)));
    }
    if !(has_long_contiguous_rows(&a) && has_long_contiguous_rows(&out.view())) || b.stride_of(Axis(1)) > 1 {
        return Zip::from(out).and(a).and(b).for_each(|out, &a, &b| *out = map(a, b));
    }
    for (out, (a, b)) in zip(out.outer_iter_mut(), zip(a.outer_iter(), b.outer_iter())) {
        let (out, a) = (out.into_slice().expect("it has stride 1"), a.to_slice().expect("it has stride 1"));
        match (b.to_slice(), b.stride_of(Axis(0)), b[0]) {
            (Some(b), ..) => run_native(out, |out| zip(out, zip(a, b)).for_each(|(out, (&a, &b))| *out = map(a, b))),
            (None, 0, b) => run_native(out, |out| zip(out, a).for_each(|(out, &a)| *out = map(a, b))),
            _ => unreachable!("`b` has the layout of `a`, or is broadcast"),
        }
    }
}

/// Returns `map(a, b)`, element by element, in row-major order, as `collect` does.
#[inline]
pub fn map_collect<T: Copy + Default>([a, b]: [ArrayView2<T>; 2], map: impl Fn(T, T) -> T + Copy) -> Array2<T> {
    let mut values = Vec::with_capacity(a.len());
    let mut append =
        |a: &[T], b: &[T]| run_native(&mut values, |values| values.extend(zip(a, b).map(|(&a, &b)| map(a, b))));
    if let (Some(a), Some(b)) = (a.to_slice(), b.to_slice()) {
        append(a, b);
    } else if has_long_contiguous_rows(&a) && has_long_contiguous_rows(&b) {
        zip(iterate_rows(a), iterate_rows(b)).for_each(|(a, b)| append(a, b));
    } else {
        let mut out = Array2::default(a.dim());
        map_into(out.view_mut(), [a, b], map);
        return out;
    }
    Array2::from_shape_vec(a.dim(), values).expect("it has the inputs' length")
}

/// Folds the pairs of elements of two views, in memory order.
#[inline]
pub fn fold_pairs<T: Copy, S>([a, b]: [ArrayView2<T>; 2], initial: S, fold: impl Fn(S, T, T) -> S + Copy) -> S {
    let have_same_order = is_column_major(&a) == is_column_major(&b);
    let fold_slices = |state, (a, b): (&[T], &[T])| {
        run_native(&mut (), |()| zip(a, b).fold(state, |state, (&a, &b)| fold(state, a, b)))
    };
    if let (Some(a), Some(b)) = (a.to_slice_memory_order(), b.to_slice_memory_order())
        && have_same_order
    {
        fold_slices(initial, (a, b))
    } else if has_long_contiguous_rows(&a) && has_long_contiguous_rows(&b) {
        zip(iterate_rows(a), iterate_rows(b)).fold(initial, fold_slices)
    } else {
        Zip::from(a).and(b).fold(initial, |state, &a, &b| fold(state, a, b))
    }
}

/// Folds each row of `view` into its element of `out`, from left to right.
#[inline]
pub fn fold_rows<T: Copy, S: Copy + Default>(out: &mut [S], view: ArrayView2<T>, fold: impl Fn(S, T) -> S + Copy) {
    let fold_row = |row: &[T]| row.iter().fold(S::default(), |state, &value| fold(state, value));
    run_native(out, |out| {
        if let Some(values) = view.to_slice() {
            zip(out, values.chunks_exact(view.ncols())).for_each(|(out, row)| *out = fold_row(row));
        } else if has_long_contiguous_rows(&view) {
            zip(out, iterate_rows(view)).for_each(|(out, row)| *out = fold_row(row));
        } else {
            zip(out, view.outer_iter())
                .for_each(|(out, row)| *out = row.fold(S::default(), |s, &value| fold(s, value)));
        }
    });
}

/// Computes what [`fold_rows`] does, one column at a time.
#[inline]
pub fn fold_rows_by_column<T: Copy, S: Copy + Default>(out: &mut [S], view: ArrayView2<T>, fold: impl Fn(S, T) -> S) {
    out.fill(S::default());
    run_native(out, |out| {
        for column in view.columns() {
            match column.to_slice() {
                Some(column) => zip(&mut *out, column).for_each(|(out, &value)| *out = fold(*out, value)),
                None => Zip::from(&mut *out).and(column).for_each(|out, &value| *out = fold(*out, value)),
            }
        }
    });
}

/// Returns the rows of `view`, which must have stride 1.
fn iterate_rows<'a, T>(view: ArrayView2<'a, T>) -> impl Iterator<Item = &'a [T]> {
    view.into_outer_iter().map(|row| row.to_slice().expect("it has stride 1"))
}
