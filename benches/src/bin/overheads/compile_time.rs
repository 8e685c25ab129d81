//! Compile times, and the number of elements that amortises a compile.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use spmd::{Options, Target};
use spmd_benches::kernels::{Metric, measure};
use spmd_benches::report::{format_number, format_table};
use spmd_benches::stages::{KERNELS, Stages, generate_synthetic_graph};
use spmd_benches::suite::Benchmark;
use spmd_benches::timing::{compute_percentile, measure_interleaved, measure_time};

/// Returns the median microseconds of `job`, over at least 20 ms and five calls. Dropping its result is not timed.
fn measure_median<R>(mut job: impl FnMut() -> Result<R>) -> Result<f64> {
    let (mut samples, mut total) = (Vec::new(), Duration::ZERO);
    while samples.len() < 5 || total < Duration::from_millis(20) {
        let (elapsed, result) = measure_time(&mut job);
        result?;
        samples.push(elapsed);
        total += elapsed;
    }
    Ok(compute_percentile(&mut samples, 0.5) / 1e3)
}

/// The microseconds of `kernel::compile`, without and with freeing the code.
fn measure_compile_time(benchmark: &Benchmark, target: Target) -> Result<[f64; 2]> {
    let options = Options::default().target(target);
    benchmark.with_case(16, |case| {
        let compile = || Ok((case.compile)(&options)?);
        Ok([measure_median(compile)?, measure_median(|| compile().map(drop))?])
    })
}

/// The median microseconds of each pass, then of the back end.
fn measure_stages(stages: &mut Stages) -> Result<[f64; 4]> {
    let mut samples = [const { Vec::new() }; 4];
    for _ in 0..200 {
        let mut last = Instant::now();
        let mut record_stage = |stage: usize| {
            samples[stage].push(last.elapsed());
            last = Instant::now();
        };
        stages.lower(|pass| record_stage(pass as usize))?;
        let _code = stages.emit()?;
        record_stage(3);
    }
    Ok(samples.map(|mut samples| compute_percentile(&mut samples, 0.5) / 1e3))
}

/// The time of the first compile, if nothing in the process has used `spmd` yet.
pub fn measure_first_compile() -> Result<Duration> {
    let (elapsed, kernel) = measure_time(|| measure::compile(&Options::default(), Metric::Euclidean));
    Ok(kernel.map(|_| elapsed)?)
}

pub fn measure_compile_stages(target: Target) -> Result<String> {
    let mut rows = Vec::new();
    for (name, kernel) in KERNELS {
        let kernel = kernel()?;
        for target in [target, Target::Cranelift] {
            let mut stages = Stages::new(kernel.graph(), target)?;
            let [total, with_drop] = measure_compile_time(Benchmark::find_by_name(name), target)?;
            let once = measure_median(|| Stages::new(kernel.graph(), target))?;
            let figures =
                [once].into_iter().chain(measure_stages(&mut stages)?).chain([total, with_drop]).map(format_number);
            rows.push([name.to_owned(), target.to_string()].into_iter().chain(figures).collect());
        }
    }
    let in_new_process = |_| {
        let printed = Command::new(env::current_exe()?).arg("--first").output()?.stdout;
        Ok(Duration::from_nanos(String::from_utf8(printed)?.trim().parse()?))
    };
    let first = compute_percentile(&mut (0..21).map(in_new_process).collect::<Result<Vec<_>>>()?, 0.5) / 1e3;
    let header = ["kernel", "target", "once", "specialise", "analyse", "vectorise", "emit", "`compile`", "and drop"];
    Ok(format!("{}\nAs the first kernel of a process, `measure` takes {first:.0} µs.", format_table(header, rows)))
}

pub fn measure_compile_scaling(target: Target) -> Result<String> {
    let row = |ops: usize| {
        let graph = generate_synthetic_graph(ops)?;
        // A new thread has no workspace to reuse, so all that a compile needs is counted.
        let cold = || {
            allocation_counter::measure(|| drop(Stages::new(&graph, target).and_then(|mut s| s.compile()))).bytes_max
        };
        let memory = thread::scope(|scope| scope.spawn(cold).join()).expect("the compile returns");
        let mut stages = Stages::new(&graph, target)?;
        let (once, lower) = (measure_median(|| Stages::new(&graph, target))?, measure_median(|| stages.lower(drop))?);
        let (emit, code) = (measure_median(|| stages.emit())?, stages.emit()?.size());
        let per_op =
            [1e3 * once, 1e3 * lower, 1e3 * emit, memory as f64, code as f64].map(|x| format_number(x / ops as f64));
        Ok([ops.to_string(), format_number(lower + emit)].into_iter().chain(per_op).collect())
    };
    let header = ["ops", "compile, µs", "once, ns/op", "lower, ns/op", "emit, ns/op", "heap, B/op", "code, B/op"];
    Ok(format_table(header, [10, 100, 1000, 10_000].into_iter().map(row).collect::<Result<Vec<_>>>()?))
}

pub fn measure_break_even(target: Target) -> Result<String> {
    const LONG: usize = 65536;
    let options = Options::default().target(target);
    let row = |benchmark: &Benchmark| {
        let first_call = benchmark
            .with_case(16, |case| measure_median(|| Ok((case.compile)(&options).map(|handle| (handle.run)(1))?)))?;
        let [plain, spmd] = benchmark.with_case(LONG, |case| measure_interleaved([&case.plain, &case.with], 7));
        let saved = (plain - spmd) / LONG as f64;
        let n = if saved > 0.0 { format_number(1e3 * first_call / saved) } else { "never".to_owned() };
        Ok(vec![benchmark.name.to_owned(), format_number(first_call), format_number(saved), n])
    };
    let header = ["kernel", "compile, call and drop, µs", "saved, ns/element", "break-even n"];
    let names = ["scale", "newton", "black_scholes", "mandelbrot", "fir", "dot", "risk", "sobel"];
    Ok(format_table(header, names.into_iter().map(Benchmark::find_by_name).map(row).collect::<Result<Vec<_>>>()?))
}
