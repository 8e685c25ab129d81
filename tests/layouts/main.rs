//! Calls that choose their own traversal, from short axes and from strides, against the plain function.

mod choices;
#[path = "../common/mod.rs"]
mod common;

use common::list_targets;
use spmd::ndarray::{Array, Array2, Array3, ArrayView2, ArrayView3, Dimension, ShapeBuilder, s};
use spmd::{Compiled, Dim, ErrorKind, Options, Target};

/// Shapes with short, long and unit axes, around the sizes of a vector and of a tile.
const SHAPES: [(usize, usize); 10] =
    [(300, 1), (1, 300), (211, 3), (3, 211), (70, 8), (40, 12), (17, 33), (70, 70), (130, 67), (273, 16)];

fn create_options(target: Target) -> Options {
    Options::default().target(target)
}

/// Returns numbers from 1 to 100 in C or F order.
fn generate_array<T: From<u8>, D: Dimension>(shape: impl ShapeBuilder<Dim = D>, is_fortran: bool) -> Array<T, D> {
    let mut rng = fastrand::Rng::with_seed(7);
    Array::from_shape_simple_fn(shape.set_f(is_fortran), || rng.u8(1..=100).into())
}

/// Calls `check` with each shape, and each combination of C and F order for an input and an output.
fn for_each_layout<T: From<u8>>(check: impl Fn(ArrayView2<T>, Array2<T>)) {
    for shape in SHAPES {
        for [input, output] in [[false, false], [false, true], [true, false], [true, true]] {
            check(generate_array(shape, input).view(), generate_array(shape, output));
        }
    }
}

macro_rules! test_elementwise {
    ($($name:ident: $T:ty),*) => {$(
        #[test]
        fn $name() {
            #[spmd::kernel]
            fn add_neighbours(a: ArrayView2<$T>, y: Dim, x: Dim) -> $T {
                a[[y, x]] + a[[y.saturating_sub(1), x]]
            }

            for options in list_targets().into_iter().map(create_options) {
                for_each_layout::<$T>(|a, mut out| {
                    let kernel = add_neighbours::compile(&options).unwrap();
                    let expected = Array2::from_shape_fn(a.dim(), |(y, x)| add_neighbours(a, y, x));
                    kernel.with(a).run(&mut out).unwrap();
                    assert_eq!(out, expected);
                    assert_eq!(kernel.with(a).par().collect(a.dim()).unwrap(), expected);
                    let max = expected.iter().copied().reduce(<$T>::max);
                    assert_eq!(kernel.with(a).max(a.dim()).unwrap(), max);
                });
            }
        }
    )*};
}

test_elementwise!(u8_matches_in_every_layout: u8, u16_matches_in_every_layout: u16, f32_matches_in_every_layout: f32);
test_elementwise!(f64_matches_in_every_layout: f64);

#[test]
fn float_sum_does_not_depend_on_the_layout() {
    #[spmd::kernel]
    fn invert(a: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
        1.0 / a[[y, x]]
    }

    #[spmd::kernel]
    fn invert_flat(a: &[f32], i: Dim) -> f32 {
        1.0 / a[i]
    }

    for options in list_targets().into_iter().map(create_options) {
        let kernel = invert::compile(&options).unwrap();
        for_each_layout::<f32>(|a, _| {
            let expected = invert_flat::with(&Vec::from_iter(a.iter().copied())).sum(a.len()).unwrap();
            assert_eq!(kernel.with(a).sum(a.dim()).unwrap().to_bits(), expected.to_bits());
            assert_eq!(kernel.with(a).par().sum(a.dim()).unwrap().to_bits(), expected.to_bits());
        });
    }
}

#[test]
fn several_sums_have_the_bits_of_single_sums() {
    #[spmd::kernel]
    fn compute_terms(divisors: &[i32], i: Dim) -> (f32, i16, f32, u64) {
        let quotient = 1000 / divisors[i];
        (1.0 / quotient as f32, -quotient as i16, if i % 3 == 0 { 0.1 * i as f32 } else { 0.7 }, i as u64)
    }

    #[spmd::kernel]
    fn compute_moments(x: &[f32], i: Dim) -> (f64, f64) {
        (x[i] as f64 / 3.0, x[i] as f64 * 0.1)
    }

    #[spmd::kernel]
    fn read_f32(x: &[f32], i: Dim) -> f32 {
        x[i]
    }

    #[spmd::kernel]
    fn read_f64(x: &[f64], i: Dim) -> f64 {
        x[i]
    }

    for options in list_targets().into_iter().map(create_options) {
        let (terms, moments) = (compute_terms::compile(&options).unwrap(), compute_moments::compile(&options).unwrap());
        for (origin, len) in [(0, 1024), (5, 1535), (700, 20_001)] {
            let mut divisors = generate_array::<i32, _>(origin + len, false).to_vec();
            let (a, b, c, d): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
                (origin..origin + len).map(|i| compute_terms(&divisors, i)).collect();
            let [a_sum, c_sum] = [&a, &c].map(|x| read_f32::with(x).sum(len).unwrap());
            let expected = (a_sum, b.into_iter().map(i64::from).sum(), c_sum, d.into_iter().sum());
            assert_eq!(terms.with(&divisors).at(origin).sum(len), Ok(expected));
            assert_eq!(terms.with(&divisors).at(origin).par().sum(len), Ok(expected));

            let expected: (Vec<_>, Vec<_>) = (0..len).map(|i| compute_moments(&a, i)).collect();
            let expected = [expected.0, expected.1].map(|x| read_f64::with(&x).sum(len).unwrap());
            assert_eq!(moments.with(&a).sum(len), Ok(expected.into()));

            (divisors[origin + 575], divisors[origin + 576]) = (0, 0);
            assert_eq!(terms.with(&divisors).at(origin).sum(len).unwrap_err().element(), Some(&[origin + 575][..]));
        }
    }
}

/// Returns a copy of `a` with zeros at two positions, of which the first in row-major order is the last in column-major
/// order if there are several rows and columns, and that first position.
fn insert_zeros(a: ArrayView2<i32>) -> (Array2<i32>, [usize; 2]) {
    let (mut a, (rows, columns)) = (a.to_owned(), a.dim());
    let first = [rows / 2, columns - 1];
    a[first] = 0;
    a[[rows - 1, if rows > 1 { 0 } else { columns - 1 }]] = 0;
    (a, first)
}

#[test]
fn fault_is_the_first_in_row_major_order() {
    #[spmd::kernel]
    fn divide(a: ArrayView2<i32>, y: Dim, x: Dim) -> i32 {
        1000 / a[[y, x]]
    }

    #[spmd::kernel]
    fn add_quotient(a: ArrayView2<i32>, #[previous] sum: i32, y: Dim, x: Dim) -> i32 {
        sum + 1000 / a[[y, x]]
    }

    for options in list_targets().into_iter().map(create_options) {
        for_each_layout::<i32>(|a, initial| {
            let (kernel, in_place) = (divide::compile(&options).unwrap(), add_quotient::compile(&options).unwrap());
            let (a, first) = insert_zeros(a);
            let (a, mut out, mut sums) = (a.view(), initial.clone(), initial.clone());
            for error in [
                kernel.with(a).run(&mut out).unwrap_err(),
                in_place.with(a).run(&mut sums).unwrap_err(),
                kernel.with(a).collect(a.dim()).unwrap_err(),
                kernel.with(a).sum(a.dim()).unwrap_err(),
                kernel.with(a).par().min(a.dim()).unwrap_err(),
            ] {
                assert_eq!((error.kind(), error.element()), (ErrorKind::DivisionByZero, Some(&first[..])));
            }
            for ((y, x), &old) in initial.indexed_iter() {
                let expected = if [y, x] < first { (divide(a, y, x), add_quotient(a, old, y, x)) } else { (old, old) };
                assert_eq!((out[[y, x]], sums[[y, x]]), expected, "at {y}, {x} of {:?}", a.dim());
            }
        });
    }
}

#[test]
fn search_reports_a_fault_only_before_the_match() {
    #[spmd::kernel]
    fn is_negative(a: ArrayView2<i32>, y: Dim, x: Dim) -> bool {
        1000 / a[[y, x]] < 0
    }

    for options in list_targets().into_iter().map(create_options) {
        let kernel = is_negative::compile(&options).unwrap();
        let (mut a, early, late) = (generate_array::<i32, _>((100, 80), true), [1, 79], [90, 0]);
        (a[early], a[late]) = (0, -1);
        assert_eq!(kernel.with(a.view()).any(a.dim()).unwrap_err().element(), Some(&early[..]));
        (a[early], a[late]) = (-1, 0);
        assert_eq!(kernel.with(a.view()).any(a.dim()), Ok(true));
    }
}

#[test]
fn unbounded_loop_after_a_fault_does_not_run() {
    #[spmd::kernel]
    fn count_steps(a: ArrayView2<u32>, y: Dim, x: Dim) -> u32 {
        let (mut value, mut step_count) = (a[[y, x]], 0);
        assert!(value != 1000);
        while value != 1 {
            value = if value % 2 == 0 { value / 2 } else { 3 * value + 1 };
            step_count += 1;
        }
        step_count
    }

    for options in list_targets().into_iter().map(create_options) {
        for (shape, is_fortran) in [((100, 80), true), ((200, 3), false)] {
            let mut a = generate_array::<u32, _>(shape, is_fortran);
            (a[[0, 2]], a[[1, 0]]) = (1000, 0);
            let error = count_steps::compile(&options).unwrap().with(a.view()).max(shape).unwrap_err();
            assert_eq!(error.element(), Some(&[0, 2][..]));
        }
    }
}

/// Checks `run` against `plain`, on images of several channel counts and on the first channels of wider pixels.
fn check_image_kernel<K>(
    compile: impl Fn(&Options) -> Compiled<K>,
    run: impl Fn(&Compiled<K>, ArrayView3<u8>, &mut Array3<u8>) -> Result<(), spmd::Error>,
    plain: impl Fn(ArrayView3<u8>, usize, usize, usize) -> u8,
) where
    K: spmd::Kernel,
{
    for options in list_targets().into_iter().map(create_options) {
        let kernel = compile(&options);
        for (width, channel_count, stored_count) in
            [(90, 1, 1), (90, 3, 3), (7, 3, 3), (75, 3, 4), (70, 4, 4), (20, 11, 11)]
        {
            let stored = generate_array::<u8, _>((13, width, stored_count), false);
            let image = stored.slice(s![.., .., ..channel_count]);
            let mut out = Array3::zeros(image.dim());
            run(&kernel, image, &mut out).unwrap();
            assert_eq!(out, Array3::from_shape_fn(image.dim(), |(y, x, c)| plain(image, y, x, c)));
        }
    }
}

macro_rules! test_image_kernels {
    ($($name:ident: |$image:ident, $width:ident, $y:ident, $x:ident, $c:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            #[spmd::kernel]
            fn filter($image: ArrayView3<u8>, $y: Dim, $x: Dim, $c: Dim) -> u8 {
                let $width = $image.dim().1;
                $body
            }

            let compile = |options: &Options| filter::compile(options).unwrap();
            check_image_kernel(compile, |kernel, image, out| kernel.with(image).run(out), filter);
        }
    )*};
}

test_image_kernels! {
    signed_clamp_matches: |image, width, y, x, c| {
        let mut sum = 0u16;
        for k in 0..5 {
            sum += image[[y, (x as isize + k - 2).clamp(0, width as isize - 1) as usize, c]] as u16;
        }
        (sum / 5) as u8
    };
    narrow_mirror_matches: |image, width, y, x, c| image[[y, (x as i32 - 3).abs().min(width as i32 - 1) as usize, c]];
    unsigned_clamp_matches: |image, width, y, x, c| image[[y, x.saturating_sub(2), c]] + image[[y, (x + 1).min(width - 1), c]];
    wrapped_border_matches: |image, width, y, x, c| image[[y, (x + width - 1) % width, c]];
    branch_at_border_matches: |image, width, y, x, c| {
        let left = if x == 0 { width - 1 } else { x - 1 };
        image[[y, left, c]] + if x + 1 < width { image[[y, x + 1, c]] } else { 0 }
    };
    huge_offset_matches: |image, width, y, x, c| image[[y, (x + (1 << 63) / 3 * 2).min(width - 1), c]];
    channel_weights_match: |image, width, y, x, c| image[[y, x, c]] / (c as u8 + 1) + image[[y, width - 1 - x, 0]];
}

#[test]
fn flat_index_matches_for_any_width() {
    #[spmd::kernel]
    fn read_cell(cells: &[i32], width: usize, y: Dim, x: Dim) -> i32 {
        cells[y * width + x]
    }

    let cells = Vec::from_iter(0..1000);
    for options in list_targets().into_iter().map(create_options) {
        let kernel = read_cell::compile(&options).unwrap();
        for width in [3, 4, 0] {
            let expected = Array2::from_shape_fn((200, 3), |(y, x)| read_cell(&cells, width, y + 5, x));
            assert_eq!(kernel.with(&cells, width).at([5, 0]).collect([200, 3]).unwrap(), expected);
        }
        assert_eq!(kernel.with(&cells, 3).sum([400, 3]).unwrap_err().element(), Some(&[333, 1][..]));
    }
}

#[test]
fn row_loop_matches_in_every_layout() {
    #[spmd::kernel]
    fn sum_row(a: ArrayView2<f32>, y: Dim) -> f32 {
        let mut sum = 0.0;
        for x in 0..a.ncols() {
            sum += 1.0 / a[[y, x]];
        }
        sum
    }

    for options in list_targets().into_iter().map(create_options) {
        let kernel = sum_row::compile(&options).unwrap();
        for_each_layout::<f32>(|a, _| {
            let expected = Vec::from_iter((0..a.nrows()).map(|y| sum_row(a, y)));
            assert_eq!(kernel.with(a).collect(a.nrows()).unwrap(), expected);
        });
    }
}

/// Its checks do not depend on `old`, but the stores to `bytes` keep that alive in the code for the checks alone.
#[spmd::kernel]
fn update_through_array(image: ArrayView2<u8>, #[previous] old: usize, y: Dim, x: Dim) -> usize {
    let mut bytes = [image[[y, x]]; 4];
    let first = bytes[x];
    for k in 0..image.ncols().min(2) {
        bytes[k] = (old as u8).wrapping_add(bytes[1]);
    }
    usize::from(first ^ bytes[0])
}

#[test]
fn checks_of_a_reordered_update_read_no_output() {
    let image: Array2<u8> = generate_array((75, 12), true);
    for target in list_targets() {
        let kernel = update_through_array::compile(&create_options(target)).unwrap();
        let mut buffer = Array2::from_elem((75, 14), 9);
        let error = kernel.with(image.view()).run(buffer.slice_mut(s![..;-1, ..12])).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[0, 4][..])));
        assert_eq!(buffer[[74, 3]], update_through_array(image.view(), 9, 0, 3));
        assert_eq!(buffer[[73, 0]], 9);
    }
}
