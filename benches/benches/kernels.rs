//! Criterion benchmarks of the five quickstart kernels: plain Rust, each target and C, at each size.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use spmd::{Options, Target};
use spmd_benches::peers::{self, PeerKind};
use spmd_benches::suite::{Benchmark, QUICKSTART, SIZES};
use spmd_benches::timing::{Run, measure_time};

/// The interpreter takes minutes over more elements than this.
const INTERPRETER_LIMIT: usize = 65536;

fn benchmark_kernels(criterion: &mut Criterion) {
    let targets = Target::available();
    let peers = peers::load_peers(&targets).expect("the peers build");
    for benchmark in QUICKSTART.map(Benchmark::find_by_name) {
        let mut group = criterion.benchmark_group(benchmark.name);
        group.sampling_mode(SamplingMode::Flat);
        for n in SIZES {
            group.throughput(Throughput::Elements(n as u64));
            benchmark.visit(n, false, &mut |case| {
                let mut runs: Vec<(String, Run<'_>)> = vec![("plain".to_owned(), Box::new(&case.plain))];
                for &target in targets.iter().filter(|&&t| t != Target::Interpreter || n <= INTERPRETER_LIMIT) {
                    let handle = (case.compile)(&Options::default().target(target)).expect("the kernel compiles");
                    runs.push((target.to_string(), handle.run));
                }
                let c = peers.iter().filter(|peer| peer.kind == PeerKind::C);
                runs.extend(c.filter_map(|c| Some((c.name.clone(), (case.peer)(c.find_symbol(case.kernel, false)?)))));

                (case.plain)(1);
                case.output.save_as_expected();
                for (name, run) in runs {
                    case.verify(&run, benchmark.tolerance).unwrap_or_else(|error| panic!("{name}: {error}"));
                    group.bench_function(BenchmarkId::new(name, n), |b| {
                        b.iter_custom(|calls| measure_time(|| run(calls)).0)
                    });
                }
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(300));
    targets = benchmark_kernels
}
criterion_main!(benches);
