//! The command-line interface of the random tester.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io};

use spmd::Target;
use spmd_difftest::{Campaign, Case, check_source_mode};

const USAGE: &str = "\
Runs random kernels on every target, and prints a shrunk test for each that disagrees with the interpreter.

  --seed N       the first seed [default: a random one]
  --cases N      stop after N cases
  --seconds N    stop after N seconds [default: 60]
  --failures N   stop after N failures [default: 1]
  --shrink N     shrink each failure for at most N seconds [default: 60]
  --target NAME  run every case on this target, and on no other unless that is named too
  --show         also print the IRs and the assembly of each failure
  --source       source mode: build the cases with rustc, and compare every target with the plain function
  --corpus DIR   run nothing, but write the cases' bytes and schedules as inputs for fuzz/ [default: 100 cases]
";

/// The number of cases that share a process.
const BATCH_SIZE: u64 = 500;
/// The number of cases that share a run of rustc.
const SOURCE_BATCH_SIZE: u64 = 100;

fn main() -> ExitCode {
    run_command().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(2)
    })
}

fn run_command() -> Result<ExitCode, Box<dyn Error>> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        print!("{USAGE}");
        return Ok(ExitCode::SUCCESS);
    }
    let first_seed = args.opt_value_from_str("--seed")?.unwrap_or_else(|| fastrand::u64(..1 << 40));
    let (source_mode, show) = (args.contains("--source"), args.contains("--show"));
    let corpus: Option<PathBuf> = args.opt_value_from_str("--corpus")?;
    let default_count = if corpus.is_some() { 100 } else { u64::MAX };
    let end = first_seed.saturating_add(args.opt_value_from_str("--cases")?.unwrap_or(default_count));
    let timeout = Duration::from_secs(args.opt_value_from_str("--seconds")?.unwrap_or(60));
    let shrink_timeout = Duration::from_secs(args.opt_value_from_str("--shrink")?.unwrap_or(60));
    let max_failures = args.opt_value_from_str("--failures")?.unwrap_or(1);
    let mut campaign = Campaign::default();
    if source_mode {
        campaign.targets.iter_mut().for_each(|(_, interval)| *interval = 1);
    }
    let named: Vec<Target> = args.values_from_str("--target")?;
    if !named.is_empty() {
        campaign.targets = named.into_iter().map(|target| (target, 1)).collect();
    }
    if let Some(unknown) = args.finish().first() {
        return Err(format!("unknown argument {unknown:?}\n\n{USAGE}").into());
    }
    if let Some(corpus) = corpus {
        (first_seed..end).try_for_each(|seed| write_fuzz_inputs(&Case::generate_unmutated(seed), &corpus))?;
        return Ok(ExitCode::SUCCESS);
    }

    let (start, mut next, mut failures) = (Instant::now(), first_seed, 0);
    while next < end && failures < max_failures && start.elapsed() < timeout {
        let seeds = next..end.min(next.saturating_add(if source_mode { SOURCE_BATCH_SIZE } else { BATCH_SIZE }));
        next = seeds.end;
        if source_mode {
            check_source_mode(seeds)?;
        } else if let Err(failure) = campaign.run_seeds(seeds) {
            println!("{}\nshrinking for at most {shrink_timeout:?}", failure.format_summary());
            let shrunk = campaign.shrink_failure(&failure, shrink_timeout);
            println!("{shrunk}{}", if show { shrunk.format_listing() } else { String::new() });
            (next, failures) = (failure.case.seed + 1, failures + 1);
        }
    }
    let targets = campaign.targets.iter().map(|(target, interval)| format!("{target} 1/{interval}"));
    let (clean, targets) = (next - first_seed - failures, targets.collect::<Vec<_>>().join(", "));
    println!("seeds {first_seed}..{next}: {clean} clean, {failures} failed, in {:.0?} ({targets})", start.elapsed());
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Writes one input for each fuzz target into its subdirectory of `corpus`.
fn write_fuzz_inputs(case: &Case, corpus: &Path) -> io::Result<()> {
    for (target, input) in [("load", case.to_payload()), ("text", case.schedule.join(".").into())] {
        fs::create_dir_all(corpus.join(target))?;
        fs::write(corpus.join(target).join(case.seed.to_string()), input)?;
    }
    Ok(())
}
