//! The tables of a run.

use std::fs;

use spmd::Target;
use spmd_benches::peers::{self, PeerKind};
use spmd_benches::report::{format_number, format_ratio, format_size, format_table};
use spmd_benches::timing::compute_capped_mean;

use crate::measure::{Candidate, Results, Row};

pub const ISPC_DEFAULT: &[PeerKind] = &[PeerKind::IspcDefault];
pub const ISPC_BEST: &[PeerKind] = &[PeerKind::IspcDefault, PeerKind::Ispc];
pub const C: &[PeerKind] = &[PeerKind::C];

/// The sizes that the means cover.
const MEAN_SIZES: [usize; 2] = [4096, 65536];

fn format_label(row: &Row<'_>) -> String {
    format!("{}{}", row.benchmark.name, if row.fma { " (fma)" } else { "" })
}

/// Returns the name of ISPC's default target among the peers of `target`.
pub fn find_default_ispc_name<'a>(results: &Results<'a>, target: Target) -> Option<&'a str> {
    results.candidates.iter().find_map(|candidate| match candidate {
        Candidate::Peer(peer) if peer.spmd_target == target && peer.kind == PeerKind::IspcDefault => {
            Some(&peer.name[..])
        }
        _ => None,
    })
}

/// Formats the times of `target` and its peers.
pub fn format_target_times(results: &Results<'_>, target: Target) -> String {
    let ispc = find_default_ispc_name(results, target);
    let mut header = vec!["kernel", "n", "plain", "C", "spmd", "spmd ÷ C"];
    header.extend(ispc.iter().flat_map(|_| ["ISPC", "ISPC ÷ spmd", "best ISPC", "its width", "best ÷ spmd"]));
    let rows = results.rows.iter().map(|row| {
        let time = |kinds| format_number(row.find_fastest_peer(target, kinds).map(|(_, time)| time));
        let mut cells = vec![
            format_label(row),
            format_size(row.n),
            format_number(row.get_plain_time()),
            time(C),
            format_number(row.get_spmd_time(target)),
        ];
        cells.push(format_ratio(row.get_speedup(target, C).map(f64::recip)));
        if ispc.is_some() {
            let width = row.find_fastest_peer(target, ISPC_BEST).and_then(|(peer, _)| peer.name.rsplit('-').next());
            cells.extend([time(ISPC_DEFAULT), format_ratio(row.get_speedup(target, ISPC_DEFAULT)), time(ISPC_BEST)]);
            cells.extend([width.unwrap_or("-").to_owned(), format_ratio(row.get_speedup(target, ISPC_BEST))]);
        }
        cells
    });
    let note = ispc.map_or_else(String::new, |name| format!(" ISPC is its default target, `{name}`."));
    format!("Target `{target}`, in ns per element.{note}\n\n{}", format_table(header, rows))
}

/// Formats the time of every candidate.
pub fn format_peer_times(results: &Results<'_>) -> String {
    let header = ["kernel".to_owned(), "n".to_owned()].into_iter().chain(results.candidates.iter().map(|c| c.name()));
    let cells = |row: &Row<'_>| row.times.iter().map(|&(_, time)| format_number(time)).collect::<Vec<_>>();
    format_table(
        header,
        results.rows.iter().map(|row| [vec![format_label(row), format_size(row.n)], cells(row)].concat()),
    )
}

/// Formats the mean ratios of each target, with and without FMA.
pub fn format_summary(results: &Results<'_>) -> String {
    let modes = [false, true].into_iter().filter(|&fma| results.rows.iter().any(|row| row.fma == fma));
    let rows = modes.flat_map(|fma| results.targets.iter().map(move |&target| (fma, target))).map(|(fma, target)| {
        let rows = results.rows.iter().filter(|row| row.applies_to_fma_mode(fma) && MEAN_SIZES.contains(&row.n));
        let [default, best, c] = [ISPC_DEFAULT, ISPC_BEST, C]
            .map(|kinds| rows.clone().filter_map(move |row| row.get_speedup(target, kinds)));
        let means = [compute_capped_mean(default), compute_capped_mean(best), compute_capped_mean(c.map(f64::recip))];
        let labels = [target.to_string(), if fma { "on" } else { "off" }.to_owned()];
        labels.into_iter().chain(means.map(format_ratio)).collect()
    });
    format_table(["target", "FMA", "ISPC's default", "ISPC's best width", "time ÷ C's"], rows)
}

/// Formats the manual's table: each kernel on the fastest target, at 4096 elements and without FMA.
pub fn format_manual_section(results: &Results<'_>) -> String {
    let target = results.targets[0];
    let rows = results.rows.iter().filter(|row| row.n == 4096 && !row.fma).map(|row| {
        let time = row.get_spmd_time(target);
        let over_plain = row.get_plain_time().zip(time).map(|(plain, time)| plain / time);
        let [default, best, c] = [ISPC_DEFAULT, ISPC_BEST, C].map(|kinds| row.get_speedup(target, kinds));
        let ratios = [over_plain, default, best, c.map(f64::recip)].map(format_ratio);
        [format_label(row), format_number(time)].into_iter().chain(ratios).collect()
    });
    let time = format!("{target}, ns");
    format_table(["kernel", &time, "plain Rust", "ISPC's default", "ISPC's best width", "time ÷ C's"], rows)
}

/// The CPU and the compilers.
pub fn describe_machine() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name| info.lines().find_map(|line| line.strip_prefix(name)?.trim().strip_prefix(": ")).unwrap_or("?");
    let (name, family, model, cores) = (field("model name"), field("cpu family"), field("model"), field("cpu cores"));
    let compilers: String = peers::get_compiler_versions().iter().map(|version| format!("- {version}\n")).collect();
    format!("- {name} (family {family}, model {model}), {cores} cores\n{compilers}")
}
