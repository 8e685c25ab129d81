//! Times each construct of the language beside the plain function.

mod arrays;
mod control;
mod endings;
mod memory;
mod operators;

use anyhow::{Context, Result, ensure};
use argh::FromArgs;
use spmd::{Options, Target};
use spmd_benches::case::{Case, Tolerance, Visit};
use spmd_benches::report::{self, format_number, format_ratio, format_table};
use spmd_benches::timing::{compute_capped_mean, measure_interleaved};

/// The number of elements.
const N: usize = 4096;

/// A name, and a function that passes its case to a visitor.
type Construct = (&'static str, fn(Visit<'_>));

/// Times each construct of the language beside the plain function, at 4096 elements.
#[derive(FromArgs)]
struct Arguments {
    /// only the constructs whose names contain one of these
    #[argh(positional)]
    constructs: Vec<String>,
    /// only this target (may be repeated)
    #[argh(option, short = 't')]
    target: Vec<Target>,
    /// print each kernel's IR, assembly and explanation, and time nothing
    #[argh(switch)]
    show: bool,
    /// also put the figures in docs/performance.md
    #[argh(switch)]
    write: bool,
}

/// Declares kernels and a table of their cases. `(i; x: &[f32] = input)` lists the `Dim` and the parameters.
#[macro_export]
macro_rules! constructs {
    ($table:ident: $($name:ident($i:ident; $($param:ident: $type:ty = $input:expr),*) -> $result:ty $body:block)*) => {
        $(#[spmd::kernel]
        fn $name($($param: $type,)* $i: spmd::Dim) -> $result $body)*

        pub const $table: &[$crate::Construct] = &[$((stringify!($name), |visit| match ($($input,)*) {
            ($($param,)*) => {
                $(let $param: $type = $param;)*
                spmd_benches::case!(visit, $name[]($($param),*).run($crate::N))
            }
        })),*];
    };
}

/// The same, for kernels whose parameters are one element each of a slice of [`Sample`]s.
#[macro_export]
macro_rules! elementwise {
    ($table:ident: $($name:ident($($param:ident: $type:ty),*) -> $result:ty { $($body:tt)* })*) => {
        $crate::constructs! { $table: $($name(i; $($param: &[$type] = &$crate::generate_samples::<$type>($crate::N)),*) -> $result {
            $(let $param = $param[i];)*
            $($body)*
        })* }
    };
}

/// A type of input.
trait Sample {
    /// A float within ±1000, or an integer of any magnitude that is safe to divide by.
    fn generate() -> Self;
}

macro_rules! samples {
    ($($integer:ident)*; $($float:ident)*) => {
        $(impl Sample for $integer {
            fn generate() -> Self {
                let value = fastrand::$integer(..) >> fastrand::u32(..Self::BITS);
                if value == 0 || value == !0 { 7 } else { value }
            }
        })*
        $(impl Sample for $float {
            fn generate() -> Self {
                fastrand::$float() * 2e3 - 1e3
            }
        })*
    };
}

samples!(i8 i16 i32 i64 u8 u16 u32 u64; f32 f64);

fn generate_samples<T: Sample>(n: usize) -> Vec<T> {
    spmd_benches::data::generate_vec(n, T::generate)
}

/// Nanoseconds per element of the plain function and of the target.
fn measure_case(case: &Case<'_>, target: Target) -> Result<[f64; 2]> {
    let handle = (case.compile)(&Options::default().target(target))?;
    case.output.clear();
    (case.plain)(1);
    case.output.save_as_expected();
    case.verify(&handle.run, Tolerance::Exact)?;
    Ok(measure_interleaved([&case.plain, &handle.run], 12).map(|time| time / N as f64))
}

/// Returns the summary of the named `speedups` of `target`, unless there are none.
fn format_summary_row(target: Target, speedups: &[(&str, f64)]) -> Option<Vec<String>> {
    let (name, lowest) = speedups.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let mean = format_ratio(compute_capped_mean(speedups.iter().map(|&(_, speedup)| speedup)));
    let slow_count = speedups.iter().filter(|&&(_, speedup)| speedup < 0.9).count();
    Some(vec![target.to_string(), mean, format!("{slow_count} of {}", speedups.len()), format!("{lowest:.2} ({name})")])
}

fn main() -> Result<()> {
    let Arguments { constructs, mut target, show, write } = argh::from_env();
    ensure!(!write || constructs.is_empty() && target.is_empty(), "--write needs the whole run, with no filter");
    if target.is_empty() {
        target = spmd_benches::get_jit_targets();
    }
    let first = *target.first().context("no target compiles on this CPU")?;
    let all = [operators::ALL, control::ALL, arrays::ALL, memory::ALL, endings::ALL].concat();
    let (mut rows, mut speedups_by_target, mut failures) = (Vec::new(), vec![Vec::new(); target.len()], Vec::new());
    for (name, case) in all.into_iter().filter(|(name, _)| report::matches_filter(&constructs, name)) {
        fastrand::seed(1);
        case(&mut |case| {
            if show {
                return case.describe(&Options::default().target(first));
            }
            let times = target.iter().map(|&target| {
                let times = spmd_benches::catch_panic(|| measure_case(case, target));
                times.map_err(|error| failures.push(format!("{name}, {target}: {error}"))).ok()
            });
            let times: Vec<_> = times.collect();
            let speedups = times.iter().map(|times| times.map(|[plain, spmd_time]| plain / spmd_time));
            let mut cells =
                vec![name.to_owned(), format_number(times[0].map(|t| t[0])), format_number(times[0].map(|t| t[1]))];
            cells.extend(speedups.clone().map(format_ratio));
            for (list, speedup) in speedups_by_target.iter_mut().zip(speedups) {
                list.extend(speedup.map(|speedup| (name, speedup)));
            }
            rows.push(cells);
        });
    }
    if !rows.is_empty() {
        let header = ["construct", "plain, ns"].map(String::from).into_iter().chain([format!("{first}, ns")]);
        println!("{}", format_table(header.chain(target.iter().map(|target| format!("plain ÷ {target}"))), rows));
        let rows = target
            .iter()
            .zip(&speedups_by_target)
            .filter_map(|(&target, speedups)| format_summary_row(target, speedups));
        let summary = format_table(["target", "mean speedup", "below 0.9", "lowest speedup"], rows);
        report::publish_section("constructs", &summary, write)?;
    }
    ensure!(failures.is_empty(), "some constructs failed:\n{}", failures.join("\n"));
    Ok(())
}
