//! Times what surrounds a kernel's loop: compiling, calling, stopping early and starting threads.

mod calls;
mod compile_time;
mod views;

use anyhow::{Context, Result, ensure};
use argh::FromArgs;
use spmd::Target;
use spmd_benches::report;

/// Measures something on a target, and returns its tables.
type Section = fn(Target) -> Result<String>;

const SECTIONS: [(&str, Section); 8] = [
    ("compile", compile_time::measure_compile_stages),
    ("growth", compile_time::measure_compile_scaling),
    ("break-even", compile_time::measure_break_even),
    ("calls", calls::measure_call_overhead),
    ("position", calls::measure_position),
    ("par", calls::measure_par),
    ("views", views::measure_views),
    ("tiling", views::measure_tiling),
];

/// The sections that docs/performance.md does not show.
const PRINT_ONLY: [&str; 2] = ["position", "views"];

/// Times compiling, calling, `position` and `par` on the default target, which SPMD_TARGET sets.
#[derive(FromArgs)]
struct Arguments {
    /// only these sections: compile, growth, break-even, calls, position, par, views or tiling
    #[argh(positional)]
    sections: Vec<String>,
    /// also put the figures in docs/performance.md
    #[argh(switch)]
    write: bool,
    /// print the nanoseconds that this process takes to compile its first kernel
    #[argh(switch)]
    first: bool,
}

fn main() -> Result<()> {
    let Arguments { sections, write, first } = argh::from_env();
    if first {
        println!("{}", compile_time::measure_first_compile()?.as_nanos());
        return Ok(());
    }
    let selected: Vec<_> = SECTIONS.into_iter().filter(|(name, _)| report::matches_filter(&sections, name)).collect();
    ensure!(!selected.is_empty(), "choose from {}", SECTIONS.map(|(name, _)| name).join(", "));
    let target = spmd_benches::get_default_target()?;
    for (name, section) in selected {
        report::publish_section(name, &section(target).context(name)?, write && !PRINT_ONLY.contains(&name))?;
    }
    Ok(())
}
