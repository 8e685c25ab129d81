//! `#[previous]` and `(fma)`.

use spmd::Dim;
use spmd::ndarray::{Array2, s};

use crate::check;
use crate::common::on_every_target;
use crate::inputs::{N, doubles, floats, ints};

#[test]
fn an_update_in_place() {
    #[spmd::kernel]
    fn axpy(a: f32, x: &[f32], #[previous] y: f32, i: Dim) -> f32 {
        if x[i] < 0.0 { y } else { a * x[i] + y }
    }
    let (x, before) = (floats(1), floats(2));
    let expected: Vec<f32> = (0..N).map(|i| axpy(0.3, &x, before[i], i)).collect();
    on_every_target(|options| {
        let mut y = before.clone();
        axpy::compile(options)?.with(0.3, &x).run(&mut y)?;
        assert_eq!(y, expected);
        Ok(())
    });
}

#[test]
fn a_struct_in_place() {
    #[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
    struct Particle {
        position: [f64; 2],
        bounces: u8,
    }

    #[spmd::kernel]
    fn step(#[previous] mut p: Particle, dt: f64, i: Dim) -> Particle {
        p.position[i % 2] -= dt;
        if p.position[0] < 0.0 {
            p.bounces += 1;
        }
        p
    }
    let before: Vec<_> = doubles(1).into_iter().map(|x| Particle { position: [x, -x], bounces: 3 }).collect();
    let expected: Vec<_> = (0..N).map(|i| step(before[i], 0.5, i)).collect();
    on_every_target(|options| {
        let mut particles = before.clone();
        step::compile(options)?.with(0.5).run(&mut particles)?;
        assert_eq!(particles, expected);
        Ok(())
    });
}

#[test]
fn several_outputs_in_place() {
    #[spmd::kernel]
    fn as_one(#[previous] (count, mean): (i32, f32), x: &[f32], i: Dim) -> (i32, f32) {
        (count + 1, mean + (x[i] - mean) / (count as f32 + 0.5))
    }

    #[spmd::kernel]
    fn one_each(#[previous] count: i32, #[previous] mean: f32, x: &[f32], i: Dim) -> (i32, f32) {
        (count + 1, mean + (x[i] - mean) / (count as f32 + 0.5))
    }
    let (x, counts, means) = (floats(1), ints(2), floats(3));
    let expected: (Vec<_>, Vec<_>) = (0..N).map(|i| as_one((counts[i], means[i]), &x, i)).unzip();
    on_every_target(|options| {
        let [mut first, mut second] = [0; 2].map(|_| (counts.clone(), means.clone()));
        as_one::compile(options)?.with(&x).run((&mut first.0, &mut first.1))?;
        one_each::compile(options)?.with(&x).run((&mut second.0, &mut second.1))?;
        assert_eq!([&first, &second], [&expected; 2]);
        Ok(())
    });
}

#[test]
fn a_strided_view_in_place() {
    #[spmd::kernel]
    fn increment_element(#[previous] old: i32, y: Dim, x: Dim) -> i32 {
        old * 2 + (y * 100 + x) as i32
    }
    let before = Array2::from_shape_vec((7, 43), ints(1)).unwrap();
    let mut expected = before.clone();
    expected
        .slice_mut(s![1..;2, ..;-2])
        .indexed_iter_mut()
        .for_each(|((y, x), old)| *old = increment_element(*old, y, x));
    on_every_target(|options| {
        let mut grid = before.clone();
        increment_element::compile(options)?.with().run(grid.slice_mut(s![1..;2, ..;-2]))?;
        assert_eq!(grid, expected);
        Ok(())
    });
}

#[test]
fn fma_fuses_each_written_product() {
    #[spmd::kernel(fma)]
    fn multiply_add_fused(x: &[f32], i: Dim) -> [f32; 10] {
        let (a, b, c, d) = (x[i], x[i + 1], x[i + 2], &x[i + 3]);
        let (mut up, mut down, product) = (c, c, a * b);
        up += a * b;
        down -= a * d;
        [
            a * b + c,
            c + a * b,
            a * b - c,
            c - (a * b),
            a * b + c * d,
            a * b * c + d,
            up,
            down,
            product + c,
            2.1 * a + 1.0,
        ]
    }

    fn expected([a, b, c, d]: [f32; 4]) -> [f32; 10] {
        let (sum, less) = (a.mul_add(b, c), (-a).mul_add(b, c));
        let (two, three) = (a.mul_add(b, c * d), (a * b).mul_add(c, d));
        [sum, sum, a.mul_add(b, -c), less, two, three, sum, (-a).mul_add(d, c), a * b + c, a.mul_add(2.1, 1.0)]
    }
    let x = floats(1);
    check!(multiply_add_fused(&x), i in N - 3; expected(x[i..i + 4].try_into().unwrap()));
    check!(multiply_add_fused(&x), N - 3);
}

#[test]
fn fma_does_not_affect_integers_or_other_functions() {
    #[spmd::function]
    fn multiply_add_unfused(a: f64, b: f64) -> f64 {
        a * b + a
    }

    #[spmd::function(fma)]
    fn multiply_add_fused(a: f64, b: f64) -> f64 {
        a * b + a
    }

    #[spmd::kernel(fma)]
    fn call_both(x: &[f64], i: Dim) -> (f64, f64, usize) {
        let mut sums = [0.0; 2];
        for j in 0..2 {
            sums[j * 2 - j] += x[i * 2 + j] * 0.1;
        }
        (multiply_add_unfused(x[i], sums[0]), multiply_add_fused(x[i], sums[1]), i * 3 + 1)
    }
    let x = doubles(1);
    check!(call_both(&x), N / 2);
    check!(call_both(&x), i in N / 2; (x[i] * (x[2 * i] * 0.1) + x[i], x[i].mul_add(x[2 * i + 1] * 0.1, x[i]), i * 3 + 1));
}
