//! Criterion benchmarks of compile time: in total, by stage and by kernel size.

use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use spmd::Options;
use spmd_benches::get_jit_targets;
use spmd_benches::stages::{KERNELS, Stages, generate_synthetic_graph};
use spmd_benches::suite::Benchmark;

fn benchmark_stages(criterion: &mut Criterion) {
    for ((name, kernel), target) in KERNELS.into_iter().flat_map(|k| get_jit_targets().into_iter().map(move |t| (k, t)))
    {
        let mut group = criterion.benchmark_group(format!("compile/{name}/{target}"));
        let (kernel, options) = (kernel().unwrap(), Options::default().target(target));
        let graph = kernel.graph();
        let mut stages = Stages::new(graph, target).unwrap();
        stages.lower(drop).unwrap();
        group.bench_function("once per process", |b| b.iter(|| Stages::new(graph, target).unwrap()));
        group.bench_function("lower", |b| b.iter(|| stages.lower(drop).unwrap()));
        group.bench_function("emit", |b| b.iter_batched(|| (), |()| stages.emit().unwrap(), BatchSize::PerIteration));
        Benchmark::find_by_name(name).with_case(16, |case| {
            let compile = |()| (case.compile)(&options).unwrap();
            group.bench_function("whole", |b| b.iter_batched(|| (), compile, BatchSize::PerIteration));
        });
    }
}

fn benchmark_sizes(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("growth");
    for ops in [10, 100, 1000, 10_000] {
        let mut stages = Stages::new(&generate_synthetic_graph(ops).unwrap(), get_jit_targets()[0]).unwrap();
        group.throughput(Throughput::Elements(ops as u64));
        group.bench_function(BenchmarkId::from_parameter(ops), |b| {
            b.iter(|| stages.compile().unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(500));
    targets = benchmark_stages, benchmark_sizes
}
criterion_main!(benches);
