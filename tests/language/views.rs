//! Two to four `Dim`s, and `ndarray` views of any strides.

use spmd::Dim;
use spmd::ndarray::{Array, Array1, Array2, ArrayView1, ArrayView2, ArrayView3, ArrayView4, ShapeBuilder, s};

use crate::check;
use crate::common::on_every_target;
use crate::inputs::{N, floats};

fn create_grid<T>(rows: usize, cols: usize, make: fn(usize) -> T) -> Array2<T> {
    Array2::from_shape_fn((rows, cols), |(y, x)| make((y * cols + x) * 37 % 251))
}

/// Views of `image` that are plain, cropped, transposed, reversed, stepped and broadcast.
fn list_views<T>(image: &Array2<T>) -> [ArrayView2<'_, T>; 6] {
    let repeated = ArrayView2::from_shape((5, 37).strides((1, 0)), image.as_slice().unwrap()).unwrap();
    let [cropped, reversed, stepped] = [s![1..6, 2..], s![..;-1, ..;-1], s![..;3, ..;2]].map(|part| image.slice(part));
    [image.view(), cropped, image.t(), reversed, stepped, repeated]
}

#[test]
fn one_axis() {
    #[spmd::kernel]
    fn compute_difference(x: ArrayView1<f32>, i: Dim) -> f32 {
        let mut sum = x[i] - x[[x.len() - 1 - i]] + x[x.dim() / 2];
        for value in x.iter().take(3) {
            sum += value;
        }
        sum
    }
    let x = Array1::from(floats(1));
    for view in [x.view(), x.slice(s![..;-1]), x.slice(s![2..;3])] {
        check!(compute_difference(view), view.len());
    }
    let one = x.slice(s![..1]);
    check!(compute_difference(one.broadcast(N).unwrap()), N);
}

#[test]
fn a_stencil_with_clamped_borders() {
    #[spmd::kernel]
    fn blur(image: ArrayView2<u8>, y: Dim, x: Dim) -> u8 {
        let (rows, cols) = image.dim();
        let mut sum = 0;
        for dy in -1..=1 {
            for dx in -1..=1 {
                let row = (y as isize + dy).clamp(0, rows as isize - 1) as usize;
                let column = (x as i32 + dx).max(0).min(cols as i32 - 1) as usize;
                sum += image[[row, column]] as u16;
            }
        }
        (sum / 9) as u8
    }
    let image = create_grid(9, 75, |k| k as u8);
    for view in list_views(&image) {
        check!(blur(view), y in view.nrows(), x in view.ncols());
    }
}

#[test]
fn every_form_of_index_and_size() {
    #[spmd::kernel]
    fn mirror(image: ArrayView2<'_, (f32, i16)>, y: Dim, x: Dim) -> (f32, i16, usize, bool) {
        let at = [image.nrows() - 1 - y, image.ncols() - 1 - x];
        let sizes = image.shape()[0] * 1000 + image.dim().1 + image.len();
        (image[at].0 + image[(y, 0)].0, image[[0, x]].1, sizes, image.is_empty())
    }
    let image = create_grid(7, 37, |k| (k as f32, -(k as i16)));
    for view in list_views(&image) {
        check!(mirror(view), y in view.nrows(), x in view.ncols());
    }
}

#[test]
fn a_matrix_product() {
    #[spmd::kernel]
    fn multiply_matrices(a: ArrayView2<f64>, b: ArrayView2<f64>, row: Dim, column: Dim) -> f64 {
        let mut sum = 0.0;
        for k in 0..a.ncols() {
            sum += a[[row, k]] * b[[k, column]];
        }
        sum
    }
    let (a, b) = (create_grid(5, 11, |k| k as f64 / 7.0), create_grid(11, 35, |k| k as f64 - 99.5));
    check!(multiply_matrices(a.view(), b.view()), row in 5, column in 35);
    check!(multiply_matrices(b.t(), a.t()), row in 35, column in 5);
}

#[test]
fn several_dims_over_a_flat_slice() {
    #[spmd::kernel]
    fn transpose(x: &[f32], rows: usize, cols: usize, row: Dim, column: Dim) -> (f32, f32) {
        (x[row * cols + column], x[column * rows + row])
    }
    let x = floats(1);
    check!(transpose(&x, 7, 43), row in 7, column in 43);
    check!(transpose(&x, N, 1), row in N, column in 1);
}

#[test]
fn three_and_four_axes() {
    #[spmd::kernel]
    fn compute_slope(field: ArrayView3<f32>, z: Dim, y: Dim, x: Dim) -> f32 {
        let (depth, _, width) = field.dim();
        field[[(z + 1) % depth, y, x]] - if x + 1 < width { field[[z, y, x + 1]] } else { 0.0 }
    }

    #[spmd::kernel]
    fn channels_last(t: ArrayView4<i16>, n: Dim, y: Dim, x: Dim, c: Dim) -> i16 {
        t[[n, c, y, x]] + t.dim().3 as i16
    }
    let field = Array::from_shape_fn((3, 4, 21), |(z, y, x)| (z * z + y * 7 + x * x) as f32);
    check!(compute_slope(field.view()), z in 3, y in 4, x in 21);
    check!(compute_slope(field.slice(s![..;-1, .., ..]).reversed_axes()), z in 21, y in 4, x in 3);
    let tensor = Array::from_shape_fn((2, 19, 3, 4), |(n, c, y, x)| (n * 1000 + c * 20 + y * 4 + x) as i16);
    check!(channels_last(tensor.view()), n in 2, y in 3, x in 4, c in 19);
}

#[test]
fn an_interior_from_an_origin() {
    #[spmd::kernel]
    fn apply_laplacian(u: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
        u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]] - 4.0 * u[[y, x]]
    }
    let u = create_grid(6, 40, |k| k as f32);
    let inside = |y, x| (1..5).contains(&y) && (1..39).contains(&x);
    let expected =
        Array2::from_shape_fn(u.dim(), |(y, x)| if inside(y, x) { apply_laplacian(u.view(), y, x) } else { -1.0 });
    on_every_target(|options| {
        for column_major in [false, true] {
            let mut out = Array2::from_elem(u.dim().set_f(column_major), -1.0);
            apply_laplacian::compile(options)?.with(u.view()).at([1, 1]).run(out.slice_mut(s![1..5, 1..39]))?;
            assert_eq!(out, expected);
        }
        Ok(())
    });
}
