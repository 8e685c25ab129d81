//! Compiles five kernels for this CPU, checks each against its plain function, and times both.
//!
//! `cargo run --release --example quickstart`

use std::hint::black_box;
use std::time::Instant;

use spmd::{Compiled, Error, Kernel, Options};
use spmd_examples::quickstart::kernels::{Metric, group_mean, measure, newton, risk, scale};

const N: usize = 4096;

fn main() -> Result<(), Error> {
    let options = Options::default();
    let x = generate_column(N, |draw| 1.0 + draw as f32 / 10.0);
    let y = generate_column(N, |draw| (draw % 100) as f32);
    println!("{:<12}{:<12}{:>10}{:>12}{:>12}{:>10}", "kernel", "target", "compile", "plain", "spmd", "speedup");

    // The shortest way: compiled on first use, and cached.
    let mut out = vec![0.0; N];
    scale::with(&x, 2.0).run(&mut out)?;
    assert_eq!(out[7], scale(&x, 2.0, 7));

    // A hot path keeps a handle to the compiled code instead.
    benchmark_kernel("scale", || scale::compile(&options), |k, out| k.with(&x, 2.0).run(out), |i| scale(&x, 2.0, i))?;
    benchmark_kernel(
        "measure",
        || measure::compile(&options, Metric::Manhattan),
        |kernel, out| kernel.with(&x, &y).run(out),
        |i| measure(Metric::Manhattan, &x, &y, i),
    )?;
    benchmark_kernel(
        "newton",
        || newton::compile(&options),
        |kernel, out| kernel.with(&x).run(out),
        |i| newton(&x, i),
    )?;

    let (group, totals, counts) = (generate_column(N, |draw| draw as i32 % 16), &y[..16], &x[..16]);
    benchmark_kernel(
        "group_mean",
        || group_mean::compile(&options),
        |kernel, out| kernel.with(&group, totals, counts).run(out),
        |i| group_mean(&group, totals, counts, i),
    )?;

    let (price, quantity) =
        (generate_column(N, |draw| 94.0 + (draw % 13) as f32), generate_column(N, |draw| draw as i32 - 500));
    let (symbol, last, held) =
        (generate_column(N, |draw| draw % 64), [100.0; 64], generate_column(64, |draw| draw as i32));
    benchmark_kernel(
        "risk",
        || risk::compile(&options),
        |kernel, out| kernel.with(&price, &quantity, &symbol, &last, &held, 4e4, 1000).run(out),
        |i| risk(&price, &quantity, &symbol, &last, &held, 4e4, 1000, i),
    )?;

    println!("\nEach gave the same {N} results as its plain function.");
    Ok(())
}

/// Checks a kernel against its plain function, and prints the times of both.
fn benchmark_kernel<K: Kernel, T: Clone + Default + PartialEq>(
    name: &str,
    compile: impl Fn() -> Result<Compiled<K>, Error>,
    run: impl Fn(&Compiled<K>, &mut [T]) -> Result<(), Error>,
    plain: impl Fn(usize) -> T,
) -> Result<(), Error> {
    let (mut expected, mut actual) = (vec![T::default(); N], vec![T::default(); N]);
    let (compile_time, kernel) = measure_min_time(compile)?;
    let (spmd_time, ()) = measure_min_time(|| run(&kernel, &mut actual))?;
    let (plain_time, ()) = measure_min_time(|| {
        black_box(&mut expected).iter_mut().enumerate().for_each(|(i, slot)| *slot = plain(i));
        Ok(())
    })?;
    assert!(actual == expected, "{name} differs from its plain function");
    let (target, speedup) = (kernel.target(), plain_time / spmd_time);
    println!("{name:<12}{target:<12}{compile_time:>7.1} µs{plain_time:>9.2} µs{spmd_time:>9.2} µs{speedup:>9.1}×");
    Ok(())
}

/// Returns the minimum time of 100 calls of `job` in microseconds, and its result.
fn measure_min_time<R>(mut job: impl FnMut() -> Result<R, Error>) -> Result<(f64, R), Error> {
    let (mut best, mut result) = (f64::INFINITY, job()?);
    for _ in 0..100 {
        let start = Instant::now();
        let next = job()?;
        best = best.min(start.elapsed().as_secs_f64() * 1e6);
        result = next;
    }
    Ok((best, result))
}

/// `n` values, each made from a random number below 1000.
fn generate_column<T>(n: usize, value: impl Fn(u32) -> T) -> Vec<T> {
    (0..n).map(|_| value(fastrand::u32(..1000))).collect()
}
