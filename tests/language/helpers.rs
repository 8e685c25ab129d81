//! `#[spmd::function]`: what helpers take and return, and how they are named.

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2};

use crate::check;
use crate::inputs::{N, doubles, floats, ints};

mod geometry {
    #[derive(Clone, Copy, Debug, spmd::Value)]
    pub struct Vector {
        pub x: f32,
        pub y: f32,
    }

    const FLOOR: f32 = 1e-3;

    #[spmd::function]
    fn dot(a: &Vector, b: &Vector) -> f32 {
        a.x * b.x + a.y * b.y
    }

    /// Uses a private helper and a private constant.
    #[spmd::function]
    pub fn unit(v: Vector) -> (Vector, f32) {
        let length = dot(&v, &v).sqrt().max(FLOOR);
        (Vector { x: v.x / length, y: v.y / length }, length)
    }

    pub mod plane {
        #[spmd::function]
        pub(crate) fn unit() -> f32 {
            super::FLOOR * 1e3
        }
    }
}

#[test]
fn across_modules_and_under_other_names() {
    use geometry::plane::*;
    use geometry::{Vector as V, unit as normalise};

    #[spmd::kernel]
    fn compute_direction(x: &[f32], y: &[f32], i: Dim) -> (V, f32) {
        let (v, length) = normalise(V { x: x[i], y: y[i] });
        (self::geometry::unit(v).0, length + unit() + crate::helpers::geometry::plane::unit())
    }
    let (x, y) = (floats(1), floats(2));
    check!(compute_direction(&x, &y), N);
}

#[test]
fn across_crates() {
    use spmd::math::{self, norm_cdf as phi};
    use spmd::random::{normal_f32, normal_f64, philox4x32, uniform_f32, uniform_f64};

    #[spmd::kernel]
    fn draw_random(x: &[f64], seed: u64, i: Dim) -> ([f64; 5], [f32; 4], [u32; 4], u64) {
        let (index, single) = (i as u64, x[i] as f32);
        let u = uniform_f64(seed, index, 0);
        (
            [phi(x[i]), math::erf(x[i]), math::erfc(x[i]), math::norm_inv_cdf(u), normal_f64(seed, index, 1)],
            [phi(single), spmd::math::erf(single), uniform_f32(seed, index, 2), normal_f32(7, index, 3)],
            philox4x32([i as u32, 0, 1, 2], [3, 4]),
            math::mul_hi(x[i].to_bits(), seed) + math::mul_hi(i as u32, 0xDEAD_BEEF) as u64,
        )
    }
    let x = doubles(1);
    check!(draw_random(&x, 0x1234_5678_9ABC), N);
}

#[test]
fn a_helper_may_have_the_name_of_a_method_or_a_variable() {
    #[spmd::function]
    fn exp(x: f32) -> f32 {
        1.0 + x
    }

    #[spmd::function]
    fn max(a: f32, b: f32, c: f32) -> f32 {
        a + b * c
    }

    #[spmd::kernel]
    fn call_shadowed(x: &[f32], i: Dim) -> f32 {
        let exp = exp(x[i]);
        max(exp, exp.abs(), 2.0)
    }
    let x = floats(1);
    check!(call_shadowed(&x), N);
}

#[test]
fn select_under_another_name() {
    use spmd::select as pick;

    #[spmd::kernel]
    fn relu(x: &[f32], i: Dim) -> f32 {
        pick(x[i] > 0.0, x[i], 0.0)
    }
    let x = floats(1);
    check!(relu(&x), N);
}

#[test]
fn slices_and_views_pass_through() {
    #[spmd::function]
    fn get_window(x: &[f32], at: usize) -> &[f32] {
        &x[at..at + 3]
    }

    #[spmd::function]
    fn get_pixel(image: ArrayView2<f32>, y: usize, x: usize) -> f32 {
        image[[y.min(image.nrows() - 1), x % image.ncols()]]
    }

    #[spmd::function]
    fn get_corner(image: &ArrayView2<'_, f32>) -> f32 {
        get_pixel(*image, 99, 0)
    }

    #[spmd::kernel]
    fn blend_pixels(x: &[f32], image: ArrayView2<f32>, i: Dim) -> f32 {
        get_window(get_window(x, i), 0)[2] * get_pixel(image, i / 9, i) + get_corner(&image)
    }
    let x = floats(1);
    let image = Array2::from_shape_vec((7, 43), floats(2)).unwrap();
    check!(blend_pixels(&x, image.view()), N - 3);
}

#[test]
fn a_helper_changes_only_its_own_copy() {
    #[spmd::function]
    fn drain_copy(mut cells: [i32; 3], mut n: i32) -> i32 {
        while n > 0 {
            cells[n as usize % 3] += n;
            n /= 2;
        }
        cells[0] - cells[1]
    }

    #[spmd::kernel]
    fn drain_twice(x: &[i32], i: Dim) -> i32 {
        let (cells, n) = ([1, 2, x[i]], x[i]);
        drain_copy(cells, drain_copy(cells, n)) + drain_copy(cells, 5) + cells[0] + n
    }
    let x = ints(1);
    check!(drain_twice(&x), N);
}

#[test]
fn a_helper_may_return_nothing() {
    #[spmd::function]
    fn validate(x: i32) {
        if x < 0 {
            return;
        }
        assert!(x <= 100);
    }

    #[spmd::kernel]
    fn load_validated(x: &[i32], i: Dim) -> i32 {
        validate(x[i]);
        x[i]
    }
    let x = ints(1);
    check!(load_validated(&x), N);
}

#[test]
fn a_helper_can_have_the_name_of_an_attribute_or_a_macro() {
    #[spmd::function]
    fn path(x: usize) -> usize {
        x + 1
    }

    #[spmd::function]
    fn line(x: usize) -> usize {
        x * 3
    }

    #[spmd::kernel]
    fn call_both(i: Dim) -> usize {
        line(path(i))
    }
    check!(call_both(), i in 9; 3 * i + 3);
}
