//! Schedules that unroll an outer axis around a loop of the kernel.

use spmd::ndarray::{Array2, ArrayView2, s};
use spmd::{Dim, ErrorKind, Schedule};

use crate::common::on_every_target;
use crate::generate_floats;

#[spmd::kernel]
fn multiply_matrices(a: ArrayView2<f32>, b: ArrayView2<f32>, i: Dim, j: Dim) -> f32 {
    let mut sum = i as f32;
    for k in 0..a.ncols() {
        sum += a[[i, k]] * b[[k, j]];
    }
    sum
}

const SCHEDULE: &str = "split(i, io, ii, 4).split(j, jo, ji, 8).split(jo, joo, joi, 2).reorder(io, joo, ii, joi, ji)\
                        .vectorize(ji).unroll(joi, 2).unroll(ii, 4)";

#[test]
fn unrolled_rows_share_one_loop() {
    let numbers = generate_floats(40 * 40);
    let matrix = ArrayView2::from_shape((40, 40), &numbers).unwrap();
    on_every_target(|options| {
        let kernel = multiply_matrices::compile(&options.clone().schedule(SCHEDULE.parse::<Schedule>()?))?;
        for shape in [(3, 16), (8, 32), (11, 39)] {
            let mut product = Array2::zeros(shape);
            kernel.with(matrix, matrix).run(product.view_mut())?;
            assert_eq!(product, Array2::from_shape_fn(shape, |(i, j)| multiply_matrices(matrix, matrix, i, j)));
        }
        let error = kernel.with(matrix.slice(s![..6, ..]), matrix).run(Array2::zeros((8, 32)).view_mut()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::IndexOutOfBounds);
        // The body of some innermost loop multiplies 4 rows by at least 2 registers.
        let ir = kernel.ir().to_string();
        let count_products =
            |body: &str| body.lines().filter(|line| line.contains(": f32x") && line.contains("= mul ")).count();
        assert!(!ir.contains("f32x") || ir.split("loop {").any(|body| count_products(body) >= 8), "{ir}");
        Ok(())
    });
}
