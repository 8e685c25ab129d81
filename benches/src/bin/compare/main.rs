//! Times each kernel beside plain Rust, ISPC and C intrinsics.

mod chart;
mod measure;
mod tables;

use std::fs;

use anyhow::{Result, ensure};
use argh::FromArgs;
use spmd::{Options, Target};
use spmd_benches::suite::{SIZES, SUITE};
use spmd_benches::{peers, report};

/// Times each kernel beside plain Rust, ISPC and C intrinsics. With no filter, also redraws the chart in docs/.
#[derive(FromArgs)]
struct Arguments {
    /// only the kernels whose names contain one of these
    #[argh(positional)]
    kernels: Vec<String>,
    /// only this size: 16, 100, 4096, 65536, 16M or another square (may be repeated)
    #[argh(option, short = 'n', from_str_fn(parse_size))]
    size: Vec<usize>,
    /// only this target and its peers: avx512, avx2 or cranelift (may be repeated)
    #[argh(option, short = 't')]
    target: Vec<Target>,
    /// only with FMA `on` or `off`
    #[argh(option, from_str_fn(parse_switch))]
    fma: Option<bool>,
    /// short for `--size 4096 --fma off`
    #[argh(switch, short = 'q')]
    quick: bool,
    /// also print the time of every peer
    #[argh(switch)]
    peers: bool,
    /// print each kernel's IR, assembly and explanation, and time nothing
    #[argh(switch)]
    show: bool,
    /// build the peers, and time nothing
    #[argh(switch)]
    build: bool,
    /// also put the figures in docs/performance.md
    #[argh(switch)]
    write: bool,
}

fn parse_size(text: &str) -> Result<usize, String> {
    let (digits, unit) = text.strip_suffix(['M', 'm']).map_or((text, 1), |digits| (digits, 1 << 20));
    let n = digits.parse::<usize>().ok().and_then(|n| n.checked_mul(unit));
    n.filter(|n| (1..=1 << 24).contains(n) && n.isqrt().pow(2) == *n).ok_or("expected a square up to 16M".into())
}

fn parse_switch(text: &str) -> Result<bool, String> {
    let position = ["off", "on"].iter().position(|word| word.eq_ignore_ascii_case(text));
    position.map(|k| k == 1).ok_or("expected on or off".into())
}

fn main() -> Result<()> {
    let Arguments { kernels, mut size, mut target, mut fma, quick, peers, show, build, write } = argh::from_env();
    let is_unfiltered = kernels.is_empty() && size.is_empty() && target.is_empty() && fma.is_none() && !quick;
    ensure!(is_unfiltered || !write, "--write needs the whole run, with no filter");
    let benchmarks: Vec<_> =
        SUITE.iter().filter(|benchmark| report::matches_filter(&kernels, benchmark.name)).collect();
    ensure!(!benchmarks.is_empty(), "choose from {}", SUITE.iter().map(|b| b.name).collect::<Vec<_>>().join(", "));
    if show {
        let options = target.first().map_or_else(Options::default, |&target| Options::default().target(target));
        benchmarks.iter().for_each(|b| b.visit(16, fma == Some(true), &mut |case| case.describe(&options)));
        return Ok(());
    }
    if size.is_empty() {
        size = if quick { vec![4096] } else { SIZES.into() };
    }
    if target.is_empty() {
        target = spmd_benches::get_jit_targets();
    }
    fma = fma.or(quick.then_some(false));

    let loaded = peers::load_peers(&target)?;
    if build {
        return Ok(());
    }
    let results = measure::measure_all(&benchmarks, &size, fma, &target, &loaded);
    for &target in &target {
        println!("{}", tables::format_target_times(&results, target));
    }
    if peers {
        println!("{}", tables::format_peer_times(&results));
    }
    report::publish_section("summary", &tables::format_summary(&results), write)?;
    ensure!(results.failures.is_empty(), "some candidates failed:\n{}", results.failures.join("\n"));
    if write {
        report::write_section("kernels", &tables::format_manual_section(&results))?;
        report::write_section("machine", &tables::describe_machine())?;
    }
    if let Some(chart) = chart::render_chart(&results).filter(|_| is_unfiltered) {
        fs::write(report::get_docs_path("speed.svg"), chart)?;
    }
    Ok(())
}
