//! Compares calls through `with` against the fastest of several baselines in safe Rust, and ranks the speedups.

use std::cell::RefCell;
use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use argh::FromArgs;

use crate::case::{Output, Tolerance, compare_elements};
use crate::report::{format_number, format_ratio, format_table};
use crate::timing::{Timer, compute_capped_mean, repeat_job, sample_interleaved};

/// Times kernels beside safe Rust on the default target, which SPMD_TARGET sets, and prints the lowest speedups.
#[derive(FromArgs)]
struct Arguments {
    /// only the cases whose names contain all of these; `a,b` means either
    #[argh(positional)]
    filters: Vec<String>,
    /// the number of cases to print
    #[argh(option)]
    worst: Option<usize>,
    /// the number of timing samples of each implementation
    #[argh(option, default = "5")]
    samples: usize,
    /// check that the results agree, and time nothing
    #[argh(switch)]
    check: bool,
}

/// A safe Rust implementation of a job, which writes an output `O`.
pub type Baseline<'a, O> = &'a dyn Fn(&mut O);

/// The nanoseconds per call of one case.
struct Timing {
    name: String,
    baseline: f64,
    spmd: f64,
}

impl Timing {
    fn get_speedup(&self) -> f64 {
        self.baseline / self.spmd
    }
}

/// The command line of a benchmark, and its results so far.
pub struct Comparison {
    arguments: Arguments,
    case_count: usize,
    timings: Vec<Timing>,
    failures: Vec<String>,
}

impl Comparison {
    /// Parses the command line, and seeds the random inputs.
    pub fn from_env() -> Self {
        fastrand::seed(1);
        Self { arguments: argh::from_env(), case_count: 0, timings: Vec::new(), failures: Vec::new() }
    }

    /// Checks that `spmd` and all `baselines` turn `output` into the same result, then times them on one buffer.
    pub fn run_case<O: Output + Clone>(
        &mut self,
        name: &str,
        (output, tolerance): (O, Tolerance),
        spmd: &dyn Fn(&mut O) -> Result<(), spmd::Error>,
        baselines: &[Baseline<'_, O>],
    ) {
        let is_match = |filter: &String| filter.split(',').any(|part| name.contains(part));
        if !self.arguments.filters.iter().all(is_match) {
            return;
        }
        self.case_count += 1;
        let verified = crate::catch_panic(|| {
            let mut actual = output.clone();
            spmd(&mut actual)?;
            let actual = actual.into_elements();
            baselines.iter().enumerate().try_for_each(|(index, baseline)| {
                let mut expected = output.clone();
                baseline(&mut expected);
                compare_elements(&actual, &expected.into_elements(), tolerance)
                    .with_context(|| format!("against baseline {index}"))
            })
        });
        if let Err(error) = verified {
            return self.failures.push(format!("{name}: {error:#}"));
        }
        if self.arguments.check {
            return;
        }
        let output = &RefCell::new(output);
        let spmd: Baseline<'_, O> = &|output| spmd(output).expect("the call was verified");
        let runs = [spmd].into_iter().chain(baselines.iter().copied());
        let runs: Vec<_> = runs.map(|job| repeat_job(move || job(black_box(&mut output.borrow_mut())))).collect();
        let mut candidates: Vec<_> = runs.iter().map(|run| (&**run, Timer::default())).collect();
        sample_interleaved(&mut candidates, self.arguments.samples);
        let baseline = candidates[1..].iter().map(|(_, timer)| timer.min_time).fold(f64::INFINITY, f64::min);
        self.timings.push(Timing { name: name.to_owned(), baseline, spmd: candidates[0].1.min_time });
    }

    /// Prints the lowest speedups, `default_count` of them unless the command line has `--worst`, and the mean of all.
    pub fn print_report(mut self, default_count: usize) -> Result<()> {
        ensure!(self.case_count > 0, "no case matches the filters {:?}", self.arguments.filters);
        self.timings.sort_by(|a, b| a.get_speedup().total_cmp(&b.get_speedup()));
        if let Some(mean) = compute_capped_mean(self.timings.iter().map(Timing::get_speedup)) {
            let rows = self.timings.iter().take(self.arguments.worst.unwrap_or(default_count)).map(|timing| {
                let [baseline, spmd] = [timing.baseline, timing.spmd].map(|time| format_number(time / 1e3));
                vec![timing.name.clone(), baseline, spmd, format_ratio(timing.get_speedup())]
            });
            println!("{}", format_table(["case", "safe Rust, µs", "spmd, µs", "speedup"], rows));
            let slow_count = self.timings.partition_point(|timing| timing.get_speedup() < 0.9);
            let target = crate::get_default_target()?;
            println!("On {target}, the geometric mean, with each speedup capped at 4, is {mean:.2}.");
            println!("{slow_count} of {} speedups are below 0.9.", self.timings.len());
        }
        ensure!(self.failures.is_empty(), "{} cases failed:\n{}", self.failures.len(), self.failures.join("\n"));
        println!("The results agree in all {} cases.", self.case_count);
        Ok(())
    }
}
