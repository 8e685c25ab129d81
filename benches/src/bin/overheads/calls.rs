//! The overhead of a call, beyond its loop.

use std::sync::Barrier;
use std::thread;

use anyhow::{Result, ensure};
use spmd::{Dim, Options, Target};
use spmd_benches::case::Buffer;
use spmd_benches::data::generate_f32s;
use spmd_benches::kernels::separate::black_scholes;
use spmd_benches::report::{format_number, format_ratio, format_size, format_table};
use spmd_benches::suite::Benchmark;
use spmd_benches::timing::{compute_percentile, measure_interleaved, measure_time, repeat_job};

const SHORT_LENGTH: usize = 16;

/// The 99.9th percentile of single calls, in nanoseconds, with the clock's own time in it.
fn measure_tail_latency(run: &dyn Fn(u64)) -> f64 {
    compute_percentile(&mut (0..200_000).map(|_| measure_time(|| run(1)).0).collect::<Vec<_>>(), 0.999)
}

/// Nanoseconds per `with` call on the slowest of `threads` threads that call at once.
fn measure_contended_calls(benchmark: &Benchmark, threads: usize) -> f64 {
    const CALLS: u64 = 100_000;
    let barrier = Barrier::new(threads);
    let work = || {
        benchmark.with_case(SHORT_LENGTH, |case| {
            let take_sample = |_| (barrier.wait(), measure_time(|| (case.with)(CALLS)).0).1;
            compute_percentile(&mut (0..21).map(take_sample).collect::<Vec<_>>(), 0.5) / CALLS as f64
        })
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("the calls return")).fold(0.0, f64::max)
    })
}

pub fn measure_call_overhead(target: Target) -> Result<String> {
    let mut rows = Vec::new();
    for benchmark in ["scale", "measure", "fir", "dot"].map(Benchmark::find_by_name) {
        let name = benchmark.name;
        let ([plain, handle, with], tails) = benchmark.with_case(SHORT_LENGTH, |case| {
            let handle = (case.compile)(&Options::default().target(target))?;
            let runs = [&*case.plain, &*handle.run, &*case.with];
            anyhow::Ok((measure_interleaved(runs, 100), runs.map(measure_tail_latency)))
        })?;
        let samples = (0..7).map(|_| [1, 2].map(|threads| measure_contended_calls(benchmark, threads)));
        let threads = samples.fold([f64::INFINITY; 2], |best, sample| [best[0].min(sample[0]), best[1].min(sample[1])]);
        let figures = [plain, handle, with].into_iter().chain(tails).map(format_number);
        rows.push(
            [name.to_owned()].into_iter().chain(figures).chain([format_ratio(threads[1] / threads[0])]).collect(),
        );
    }
    let header = [
        "kernel",
        "plain",
        "handle",
        "`with`",
        "plain, 99.9%",
        "handle, 99.9%",
        "`with`, 99.9%",
        "`with`, 2 threads ÷ 1",
    ];
    let (clock, times) = (format_number(measure_tail_latency(&|_| ())), format_table(header, rows));
    Ok(format!(
        "ns per call of {SHORT_LENGTH} elements. The percentiles include the clock's own {clock} ns.\n\n{times}"
    ))
}

#[spmd::kernel]
fn exceeds_limit(exposure: &[f32], limit: f32, i: Dim) -> bool {
    exposure[i].abs() > limit
}

pub fn measure_position(_: Target) -> Result<String> {
    const N: usize = 1 << 20;
    let mut exposure = generate_f32s(N, -1.0..1.0);
    let mut rows = Vec::new();
    for stop in [N - 1, 100_000, 10_000, 1000, 100, 10] {
        exposure[stop] = 2.0;
        let search = || exceeds_limit::with(&exposure, 1.5).position(N);
        ensure!(search()? == Some(stop), "`position` is wrong");
        let [time] = measure_interleaved([&repeat_job(search)], 20);
        rows.insert(0, vec![stop.to_string(), format_number(time), format_number(time / stop as f64)]);
    }
    Ok(format_table([&format!("first hit of {}", format_size(N)), "ns", "ns per element before it"], rows))
}

pub fn measure_par(_: Target) -> Result<String> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    let speedup = |n| {
        let (spot, strike, years) =
            (generate_f32s(n, 50.0..150.0), generate_f32s(n, 50.0..150.0), generate_f32s(n, 0.25..5.0));
        let call = || black_scholes::with(&spot, &strike, &years, 0.02, 0.3);
        ensure!(call().collect(n)? == call().par().collect(n)?, "`par` is wrong");
        let out = &Buffer::new(vec![0.0; n]);
        let serial = out.create_run(|out| call().run(out).unwrap());
        let parallel = out.create_run(|out| call().par().run(out).unwrap());
        let both = out.create_run(|out| {
            let (first, second) = out.split_at_mut(n / 2);
            rayon::join(|| call().run(first).unwrap(), || call().at(n / 2).run(second).unwrap());
        });
        let [serial, parallel, both] = measure_interleaved([&serial, &parallel, &both], 40);
        Ok([serial / parallel, serial / both])
    };
    let ([long, halves], [short, _]) = (pool.install(|| speedup(1 << 20))?, pool.install(|| speedup(100))?);
    Ok(format!(
        "On two threads, `par` speeds `black_scholes` up by {long:.2} at 1M elements, and by {short:.2} at 100.\n\
         Two serial calls side by side, each on half of the 1M, reach {halves:.2}.\n"
    ))
}
