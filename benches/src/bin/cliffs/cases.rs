//! The kernel forms and their endings, instantiated for each element type.

use std::hint::black_box;

use spmd::Dim;
use spmd::ndarray::{Array1, Array2, ArrayView2, s};
use spmd_benches::baseline::Comparison;
use spmd_benches::case::Tolerance::Exact;

use crate::layout::Layout;
use crate::loops::{fold_pairs, fold_rows, fold_rows_by_column, map_collect, map_into};

/// Runs all cases of one element type for one layout and shape.
type RunCases = fn(&mut Comparison, Layout, (usize, usize));

/// Runs each elementwise form with the endings `run`, `collect`, `sum` and `max`. `$map` is what `$call` computes.
macro_rules! run_endings {
    ($comparison:ident, $name:ident, $layout:ident, $inputs:ident, $add:path; $($form:literal: $call:expr, $map:expr;)*) => {$(
        let (map, shape) = ($map, $inputs[0].dim());
        $comparison.run_case(
            &$name(concat!($form, "/run")),
            ($layout.create_output::<T>(shape), Exact),
            &|out| $call.run(out),
            &[&|out| map_into(out.view_mut(), $inputs, map)],
        );
        $comparison.run_case(
            &$name(concat!($form, "/collect")),
            (Array2::<T>::default((0, 0)), Exact),
            &|out| $call.collect(shape).map(|values| *out = values),
            &[&|out| *out = map_collect($inputs, map)],
        );
        $comparison.run_case(
            &$name(concat!($form, "/sum")),
            (None::<Sum>, Exact),
            &|out| $call.sum(shape).map(|sum| *out = Some(sum)),
            &[&|out| *out = Some(fold_pairs($inputs, 0 as Sum, |sum, a, b| $add(sum, map(a, b) as Sum)))],
        );
        $comparison.run_case(
            &$name(concat!($form, "/max")),
            (None::<T>, Exact),
            &|out| $call.max(shape).map(|max| *out = max),
            &[&|out| *out = Some(fold_pairs($inputs, T::MIN, |max, a, b| max.max(map(a, b))))],
        );
    )*};
}

/// Expands to the [`RunCases`] of the element type `$T`. `$Sum` is the type of its sums, which `$add` may reorder.
macro_rules! define_cases {
    ($T:ty, $Sum:ty, $add:path) => {{
        type T = $T;
        type Sum = $Sum;

        #[spmd::kernel]
        fn multiply_add(a: ArrayView2<T>, b: ArrayView2<T>, y: Dim, x: Dim) -> T {
            a[[y, x]] * b[[y, x]] + a[[y, x]]
        }

        #[spmd::kernel]
        fn choose_branch(a: ArrayView2<T>, b: ArrayView2<T>, y: Dim, x: Dim) -> T {
            if a[[y, x]] > b[[y, x]] { a[[y, x]] - b[[y, x]] } else { a[[y, x]] * b[[y, x]] }
        }

        #[spmd::kernel]
        fn look_up(table: &[T; 256], a: ArrayView2<T>, y: Dim, x: Dim) -> T {
            table[a[[y, x]] as usize]
        }

        #[spmd::kernel]
        fn exceeds_limit(a: ArrayView2<T>, b: ArrayView2<T>, limit: T, y: Dim, x: Dim) -> bool {
            a[[y, x]] + b[[y, x]] > limit
        }

        #[spmd::kernel]
        fn add_neighbour(a: ArrayView2<T>, y: Dim, x: Dim) -> T {
            a[[y, x]] + a[[y, (x + 1).min(a.ncols() - 1)]]
        }

        #[spmd::kernel]
        fn scale_columns(a: ArrayView2<T>, factors: &[T], y: Dim, x: Dim) -> T {
            a[[y, x]] * factors[x]
        }

        #[spmd::kernel]
        fn sum_row(a: ArrayView2<T>, y: Dim) -> Sum {
            let mut sum = 0 as Sum;
            for x in 0..a.ncols() {
                sum += a[[y, x]] as Sum;
            }
            sum
        }

        #[spmd::kernel]
        fn find_row_max(a: ArrayView2<T>, y: Dim) -> T {
            let mut max = 0 as T;
            for x in 0..a.ncols() {
                max = max.max(a[[y, x]]);
            }
            max
        }

        |comparison: &mut Comparison, layout: Layout, shape @ (rows, columns): (usize, usize)| {
            let name = |case: &str| format!("{case}/{}/{}/{rows}x{columns}", stringify!($T), layout.name());
            let inputs: [Array2<T>; 2] = [0, 1].map(|index| layout.generate_input(index, shape));
            let inputs @ [a, b] = inputs.each_ref().map(|input| input.view());
            let create_output = || (layout.create_output::<T>(shape), Exact);
            let table = &black_box(std::array::from_fn::<T, 256, _>(|_| fastrand::u8(..8).into()));

            run_endings!(comparison, name, layout, inputs, $add;
                "arithmetic": multiply_add::with(a, b), |a: T, b: T| a * b + a;
                "branch": choose_branch::with(a, b), |a: T, b: T| if a > b { a - b } else { a * b };
                "lookup": look_up::with(table, a), |a: T, _: T| table[a as usize];
            );

            let [median, maximum] = black_box([7 as T, 14 as T]);
            comparison.run_case(
                &name("predicate/count"),
                (None::<usize>, Exact),
                &|out| exceeds_limit::with(a, b, median).count(shape).map(|count| *out = Some(count)),
                &[&|out| *out = Some(fold_pairs(inputs, 0, |count, a, b| count + u32::from(a + b > median)) as usize)],
            );
            // No element exceeds the limit, so the baseline loses nothing by having no early exit.
            comparison.run_case(
                &name("predicate/any"),
                (None::<bool>, Exact),
                &|out| exceeds_limit::with(a, b, maximum).any(shape).map(|any| *out = Some(any)),
                &[&|out| *out = Some(fold_pairs(inputs, false, |any, a, b| any | (a + b > maximum)))],
            );

            comparison.run_case(&name("stencil/run"), create_output(), &|out| add_neighbour::with(a).run(out), &[
                &|out| {
                    let (interior, right, border) = (s![.., ..-1], s![.., 1..], s![.., -1..]);
                    map_into(out.slice_mut(interior), [a.slice(interior), a.slice(right)], |a, b| a + b);
                    map_into(out.slice_mut(border), [a.slice(border); 2], |a, b| a + b);
                },
            ]);
            let factors = Array1::from(b.row(0).to_vec());
            let (factors, broadcast) = (factors.as_slice().expect("it is dense"), factors.broadcast(shape));
            let broadcast = broadcast.expect("it has a factor for each column");
            comparison.run_case(
                &name("broadcast/run"),
                create_output(),
                &|out| scale_columns::with(a, factors).run(out),
                &[&|out| map_into(out.view_mut(), [a, broadcast], |a, factor| a * factor)],
            );

            // The kernel specifies the order of this sum, so the baselines keep it.
            let add = |sum: Sum, value: T| sum + value as Sum;
            comparison.run_case(
                &name("row_sum/run"),
                (vec![0 as Sum; rows], Exact),
                &|out| sum_row::with(a).run(out),
                &[&|out| fold_rows(out, a, add), &|out| fold_rows_by_column(out, a, add)],
            );
            comparison.run_case(
                &name("row_max/run"),
                (vec![0 as T; rows], Exact),
                &|out| find_row_max::with(a).run(out),
                &[&|out| fold_rows(out, a, T::max), &|out| fold_rows_by_column(out, a, T::max)],
            );
        }
    }};
}

pub const BY_ELEMENT_TYPE: [RunCases; 4] = [
    define_cases!(u8, u64, u64::wrapping_add),
    define_cases!(i32, i64, i64::wrapping_add),
    define_cases!(f32, f32, f32::algebraic_add),
    define_cases!(f64, f64, f64::algebraic_add),
];
