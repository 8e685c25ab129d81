//! The cost of views and of `collect`, and the gain from a tiled schedule.

use std::time::Duration;

use anyhow::{Result, ensure};
use spmd::ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use spmd::{Dim, Options, Target, Tuner};
use spmd_benches::case::Buffer;
use spmd_benches::data::generate_f32s;
use spmd_benches::report::{format_number, format_ratio, format_size, format_table};
use spmd_benches::timing::{measure_interleaved, repeat_job};

#[spmd::kernel]
fn axpy_slices(x: &[f32], y: &[f32], i: Dim) -> f32 {
    2.0 * x[i] + y[i]
}

#[spmd::kernel]
fn axpy_views1(x: ArrayView1<f32>, y: ArrayView1<f32>, i: Dim) -> f32 {
    2.0 * x[i] + y[i]
}

#[spmd::kernel]
fn axpy_views2(x: ArrayView2<f32>, y: ArrayView2<f32>, row: Dim, col: Dim) -> f32 {
    2.0 * x[[row, col]] + y[[row, col]]
}

pub fn measure_views(_: Target) -> Result<String> {
    let row = |side: usize| {
        let n = side * side;
        let [x, y] = [(); 2].map(|()| Array1::from(generate_f32s(n, 0.0..1.0)));
        let [xs, ys] = [&x, &y].map(|array| array.as_slice().expect("it is dense"));
        let [xp, yp] = [&x, &y].map(|array| array.view().into_shape_with_order((side, side)).expect("it is square"));
        let (xl, yl, out) = (x.view(), y.view(), &Buffer::new(Array2::zeros((side, side))));
        let flat = |job: &dyn Fn(&mut [f32]), out: &mut Array2<f32>| job(out.as_slice_mut().expect("it is dense"));
        let times = measure_interleaved(
            [
                &out.create_run(|out| flat(&|out| axpy_slices::with(xs, ys).run(out).unwrap(), out)),
                &out.create_run(|out| flat(&|out| axpy_views1::with(xl, yl).run(out).unwrap(), out)),
                &out.create_run(|out| axpy_views2::with(xp, yp).run(out).unwrap()),
                &repeat_job(|| axpy_slices::with(xs, ys).collect(n)),
            ],
            60,
        );
        [format_size(n)].into_iter().chain(times.map(format_number)).collect()
    };
    let header = ["n", "slices, ns", "`ArrayView1`", "square `ArrayView2`", "`collect`, and freeing it"];
    Ok(format_table(header, [4, 10, 64, 256, 1024].map(row)))
}

#[spmd::kernel]
fn transpose(a: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
    a[[x, y]]
}

pub fn measure_tiling(_: Target) -> Result<String> {
    let row = |side: usize| {
        let a = Array2::from_shape_vec((side, side), generate_f32s(side * side, 0.0..1.0))?;
        let tuning = transpose::with(a.view()).tune(&mut a.clone(), Tuner::new(Duration::from_secs(2)))?;
        let tuned = transpose::compile(&Options::default().schedule(tuning.best.schedule.clone()))?;
        ensure!(tuned.with(a.view()).collect([side, side])? == a.t(), "the transposition is wrong");
        let out = &Buffer::new(a.clone());
        let times = measure_interleaved(
            [
                &out.create_run(|out| out.assign(&a.t())),
                &out.create_run(|out| transpose::with(a.view()).run(out).unwrap()),
                &out.create_run(|out| tuned.with(a.view()).run(out).unwrap()),
            ],
            20,
        );
        let figures = times.map(|time| format_number(time / a.len() as f64));
        eprintln!("The tuner's schedule for {side} × {side}: {}", tuning.best.schedule);
        Ok([format!("{side} × {side}")].into_iter().chain(figures).chain([format_ratio(times[1] / times[2])]).collect())
    };
    let header = ["f32 matrix", "`ndarray`, ns/element", "default", "tuned", "speedup"];
    Ok(format_table(header, [1000, 1024, 2048].into_iter().map(row).collect::<Result<Vec<_>>>()?))
}
