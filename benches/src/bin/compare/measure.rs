//! Verifies every candidate's output against the plain function's, then times the candidates.

use std::hint::black_box;

use anyhow::Result;
use spmd::{Options, Target};
use spmd_benches::case::{Case, Tolerance};
use spmd_benches::peers::{Peer, PeerKind};
use spmd_benches::report;
use spmd_benches::suite::Benchmark;
use spmd_benches::timing::{Run, Timer, compute_geometric_mean, sample_interleaved};

/// Up to this size `spmd` is called through a handle, and above it through `with`.
const HANDLE_SIZE: usize = 100;
/// The number of samples of each candidate on each copy of the inputs.
const SAMPLE_COUNT: usize = 7;

/// An implementation of a kernel.
#[derive(Clone, Copy)]
pub enum Candidate<'a> {
    Plain,
    Spmd(Target),
    Peer(&'a Peer),
}

impl Candidate<'_> {
    pub fn name(self) -> String {
        match self {
            Self::Plain => "plain Rust".to_owned(),
            Self::Spmd(target) => format!("spmd {target}"),
            Self::Peer(peer) => peer.name.clone(),
        }
    }
}

/// The results of a run.
pub struct Results<'a> {
    pub candidates: Vec<Candidate<'a>>,
    pub targets: &'a [Target],
    pub rows: Vec<Row<'a>>,
    /// The candidates that failed or returned a wrong output, with the reason.
    pub failures: Vec<String>,
}

/// One kernel at one size.
pub struct Row<'a> {
    pub benchmark: &'a Benchmark,
    pub fma: bool,
    pub n: usize,
    /// Nanoseconds per element, for each candidate whose output was correct.
    pub times: Vec<(Candidate<'a>, Option<f64>)>,
}

impl<'a> Row<'a> {
    pub fn get_plain_time(&self) -> Option<f64> {
        self.times.iter().find(|(candidate, _)| matches!(candidate, Candidate::Plain))?.1
    }

    pub fn get_spmd_time(&self, target: Target) -> Option<f64> {
        self.times.iter().find(|(candidate, _)| matches!(candidate, Candidate::Spmd(t) if *t == target))?.1
    }

    /// Returns the fastest peer of `target` that is of one of these `kinds`, and its time.
    pub fn find_fastest_peer(&self, target: Target, kinds: &[PeerKind]) -> Option<(&'a Peer, f64)> {
        let peers = self.times.iter().filter_map(|&(candidate, time)| match candidate {
            Candidate::Peer(peer) if peer.spmd_target == target && kinds.contains(&peer.kind) => Some((peer, time?)),
            _ => None,
        });
        peers.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Returns the speedup of `target` over that peer.
    pub fn get_speedup(&self, target: Target, kinds: &[PeerKind]) -> Option<f64> {
        Some(self.find_fastest_peer(target, kinds)?.1 / self.get_spmd_time(target)?)
    }

    /// Whether the row belongs to the figures for this mode. A kernel with nothing to fuse belongs to both.
    pub fn applies_to_fma_mode(&self, fma: bool) -> bool {
        self.fma == fma || !self.benchmark.has_fusable_product
    }
}

/// Measures each benchmark at each size, with FMA as `only_fma` says or else both ways.
pub fn measure_all<'a>(
    benchmarks: &[&'a Benchmark],
    sizes: &[usize],
    only_fma: Option<bool>,
    targets: &'a [Target],
    peers: &'a [Peer],
) -> Results<'a> {
    let mut candidates = vec![Candidate::Plain];
    candidates.extend(targets.iter().copied().map(Candidate::Spmd).chain(peers.iter().map(Candidate::Peer)));
    let mut results = Results { candidates, targets, rows: Vec::new(), failures: Vec::new() };
    for &n in sizes {
        eprintln!("Timing n = {}", report::format_size(n));
        for &benchmark in benchmarks {
            let modes = if benchmark.has_fusable_product {
                only_fma.map_or(vec![false, true], |fma| vec![fma])
            } else {
                vec![false]
            };
            modes.into_iter().for_each(|fma| results.measure_row(Row { benchmark, fma, n, times: Vec::new() }));
        }
    }
    results
}

impl<'a> Results<'a> {
    /// Times depend on where the buffers lie in a cache line, so all but the largest size is timed on four copies
    /// of its inputs. A small allocation between them moves the next copy.
    fn measure_row(&mut self, mut row: Row<'a>) {
        let mut samples = vec![Vec::new(); self.candidates.len()];
        let mut spacers = Vec::new();
        for copy in 0..if row.n < 1 << 20 { 4 } else { 1 } {
            row.benchmark.visit(row.n, row.fma, &mut |case| {
                let mut runs = Vec::new();
                for (k, &candidate) in self.candidates.iter().enumerate() {
                    match verify_candidate(candidate, case, &row) {
                        Ok(run) => runs.extend(run.map(|run| (k, run))),
                        Err(error) if copy == 0 || !samples[k].is_empty() => {
                            let (name, fma) = (row.benchmark.name, row.fma);
                            self.failures.push(format!(
                                "{name}, n = {}, FMA {fma}, {}: {error}",
                                row.n,
                                candidate.name()
                            ));
                            samples[k].clear();
                        }
                        Err(_) => {}
                    }
                }
                let mut timers: Vec<_> = runs.iter().map(|(_, (run, timer))| (&**run, *timer)).collect();
                sample_interleaved(&mut timers, SAMPLE_COUNT);
                for ((k, _), (_, timer)) in runs.iter().zip(timers) {
                    samples[*k].push(timer.min_time / row.n as f64);
                }
            });
            spacers.push(black_box(Vec::<u8>::with_capacity(4 * row.n.next_multiple_of(64).min(1 << 16))));
        }
        row.times = self.candidates.iter().copied().zip(samples.into_iter().map(compute_geometric_mean)).collect();
        self.rows.push(row);
    }
}

/// Runs `candidate` once and verifies its output. The plain function, which runs first, sets the expected output.
/// Returns `None` for a peer that lacks the kernel.
fn verify_candidate<'c>(
    candidate: Candidate<'_>,
    case: &'c Case<'_>,
    row: &Row<'_>,
) -> Result<Option<(Run<'c>, Timer)>> {
    spmd_benches::catch_panic(|| {
        let Benchmark { tolerance, peer_tolerance, .. } = *row.benchmark;
        let (run, tolerance): (Run<'c>, _) = match candidate {
            Candidate::Plain => (Box::new(&case.plain), None),
            Candidate::Spmd(target) if row.n > HANDLE_SIZE && target == spmd_benches::get_default_target()? => {
                (Box::new(&case.with), Some(tolerance))
            }
            Candidate::Spmd(target) => ((case.compile)(&Options::default().target(target))?.run, Some(tolerance)),
            Candidate::Peer(peer) => {
                let Some(symbol) = peer.find_symbol(case.kernel, row.fma) else { return Ok(None) };
                ((case.peer)(symbol), Some(if row.fma { Tolerance::Rounding } else { peer_tolerance }))
            }
        };
        case.output.clear();
        let mut timer = Timer::default();
        timer.take_sample(&run);
        match tolerance {
            Some(tolerance) => case.output.check(tolerance)?,
            None => case.output.save_as_expected(),
        }
        Ok(Some((run, timer)))
    })
}
