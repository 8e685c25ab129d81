//! Times the math functions beside SLEEF's and ISPC's, at the same vector width.

mod functions;
mod sleef;

use std::cell::RefCell;

use anyhow::{Result, ensure};
use argh::FromArgs;
use functions::{FUNCTIONS, Function, Map, Version};
use libloading::Library;
use sleef::Sleef;
use spmd::{Options, Schedule, Target};
use spmd_benches::report::{format_number, format_ratio, format_table, matches_filter};
use spmd_benches::timing::{Timer, repeat_job, sample_interleaved};
use spmd_benches::{data, peers};

/// The number of elements. All three arrays fit the L1 cache.
const N: usize = 1024;
/// SLEEF's accurate classes, of which a function has one. `u10` is 1.0 ULP.
const ACCURATE: [&str; 3] = ["u10", "u15", "u05"];
const COLUMNS: [&str; 6] = ["ns", "SLEEF 1", "SLEEF 3.5", "ISPC", "plain, ns", "std, ns"];

/// Times the math functions beside SLEEF's and ISPC's, at the same vector width.
#[derive(FromArgs)]
struct Arguments {
    /// only the functions whose names contain one of these
    #[argh(positional)]
    functions: Vec<String>,
    /// only this target (may be repeated)
    #[argh(option, short = 't')]
    target: Vec<Target>,
    /// a schedule for every kernel, in its text form
    #[argh(option)]
    schedule: Option<Schedule>,
    /// print each kernel's assembly, and time nothing
    #[argh(switch)]
    show: bool,
}

fn main() -> Result<()> {
    let arguments: Arguments = argh::from_env();
    let sleef = Sleef::load().inspect_err(|error| eprintln!("{error}")).ok();
    let targets = if arguments.target.is_empty() { spmd_benches::get_jit_targets() } else { arguments.target };
    let selected = || FUNCTIONS.iter().filter(|function| matches_filter(&arguments.functions, function.name));
    for target in targets {
        let ispc = peers::load_ispc_math(target).inspect_err(|error| eprintln!("{error}")).ok();
        let options = arguments.schedule.iter().cloned().fold(Options::default().target(target), Options::schedule);
        let comparison = Comparison { sleef: sleef.as_ref(), ispc, target, options, show: arguments.show };
        let single =
            selected().map(|f| comparison.measure_function(f, &f.single, |x| x as f32)).collect::<Result<Vec<_>>>()?;
        let double =
            selected().map(|f| comparison.measure_function(f, &f.double, |x| x)).collect::<Result<Vec<_>>>()?;
        for (ty, rows) in [("f32", single), ("f64", double)].into_iter().filter(|_| !arguments.show) {
            println!("{}", format_table([&*format!("{target}, {ty}")].into_iter().chain(COLUMNS), rows));
        }
    }
    Ok(())
}

struct Comparison<'a> {
    sleef: Option<&'a Sleef>,
    ispc: Option<&'a Library>,
    target: Target,
    options: Options,
    show: bool,
}

impl Comparison<'_> {
    /// Returns a row of the table. A peer's column holds its time divided by ours.
    fn measure_function<T: Copy + Into<f64>>(
        &self,
        f: &Function,
        version: &Version<T>,
        round: fn(f64) -> T,
    ) -> Result<Vec<String>> {
        let (ours, assembly) = (version.compile)(&self.options)?;
        if self.show {
            println!("; {} of {}\n{assembly}", f.name, std::any::type_name::<T>());
            return Ok(Vec::new());
        }
        let sleef = |class| self.sleef?.find_function(f.peer, class, self.target);
        let has_std = !["", "erf", "erfc"].contains(&f.peer);
        let maps: [Option<Map<T>>; 6] = [
            Some(ours),
            ACCURATE.into_iter().find_map(sleef),
            sleef("u35"),
            self.find_ispc_function(f.peer),
            Some(Box::new(version.plain)),
            has_std.then(|| Box::new(version.unmarked) as _),
        ];

        // One buffer, so that all three arrays start on a cache line for every candidate.
        let mut buffer: Vec<T> = data::generate_f64s(3 * N + 64, f.range.clone()).into_iter().map(round).collect();
        let start = buffer.as_ptr().align_offset(64);
        let [x, y, out] = buffer[start..].get_disjoint_mut([0..N, N..2 * N, 2 * N..3 * N])?;
        let (x, y, out) = (&*x, &*y, &RefCell::new(out));
        let results = |map: &Map<T>| {
            map(x, y, &mut out.borrow_mut());
            out.borrow().iter().map(|&value| value.into()).collect::<Vec<f64>>()
        };
        let results: Vec<_> = maps.iter().flatten().map(results).collect();
        // ISPC's functions lose digits near their zeros and poles.
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 + 1e-2 * a.abs();
        ensure!(results.iter().all(|other| results[0].iter().zip(other).all(is_near)), "{} differs", f.name);

        let runs: Vec<_> =
            maps.iter().flatten().map(|map| repeat_job(move || map(x, y, &mut out.borrow_mut()))).collect();
        let mut candidates: Vec<_> = runs.iter().map(|run| (&**run, Timer::default())).collect();
        sample_interleaved(&mut candidates, 30);
        let mut times = candidates.iter().map(|(_, timer)| timer.min_time / N as f64);
        let [ours, peers @ .., plain, std] = maps.each_ref().map(|map| map.as_ref().and_then(|_| times.next()));
        let ratios = peers.map(|time| format_ratio(time.zip(ours).map(|(time, ours)| time / ours)));
        Ok([&[f.name.to_owned(), format_number(ours)], &ratios[..], &[format_number(plain), format_number(std)]]
            .concat())
    }

    fn find_ispc_function<T: 'static>(&self, function: &str) -> Option<Map<'_, T>> {
        type Loop<T> = unsafe extern "C" fn(*const T, *const T, *mut T, i32);
        // SAFETY: every function of math.ispc has this type.
        let map = *unsafe { self.ispc?.get::<Loop<T>>(format!("{function}{}", size_of::<T>()).as_bytes()) }.ok()?;
        // SAFETY: the three slices of a `Map` have one length.
        Some(Box::new(move |x, y, out| unsafe { map(x.as_ptr(), y.as_ptr(), out.as_mut_ptr(), out.len() as i32) }))
    }
}
