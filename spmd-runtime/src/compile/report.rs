//! Formats the result of a compile as text.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{Display, Write};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use spmd_ir::pipeline::Pipeline;
use spmd_ir::traversal::Merge;
use spmd_ir::vectorize::Decision;

use super::debug::{DebugFlags, append_to_perf_map, print_line};
use super::pipeline::{CodeKey, Compilation};
use crate::codegen::Code;
use crate::error::Error;
use crate::schedule::Schedule;
use crate::text::escape_control_chars;

/// Runs `compile`, and prints what `flags` select. The times exclude the printing.
#[cold]
pub(super) fn trace_compile(
    compile: Compilation<'_>,
    pipeline: &mut Pipeline,
    flags: DebugFlags,
) -> Result<io::Result<Code>, Error> {
    let (graph, title) = (&compile.instance.definition.graph, format_title(compile));
    let print_stage = |stage: &str, text: &dyn Display| print_line(format!("=== {title}: {stage}\n{text}"));
    if flags.ir {
        print_stage("graph", graph);
    }
    let (mut times, mut stage_start) = (Vec::with_capacity(8), Instant::now());
    compile.run_passes(pipeline, &mut |pass, function| {
        let (time, stage) = (stage_start.elapsed(), format!("{pass:?}").to_lowercase());
        if flags.ir {
            print_stage(
                &format!("after {stage}"),
                &function.display(&compile.create_request().body.signature, &graph.locations),
            );
        }
        times.push((time, stage));
        stage_start = Instant::now();
    })?;
    let mut code = compile.emit_code(pipeline);
    times.push((stage_start.elapsed(), "back end".into()));
    if flags.asm {
        print_stage("assembly", &format_assembly(compile, pipeline));
    }
    if flags.explain {
        print_stage("explanation", &format_explanation(compile, pipeline));
    }
    if flags.time {
        let stages: String = times.iter().map(|(time, stage)| format!(", {stage} {time:.1?}")).collect();
        print_line(format!("=== {title}: {:.1?}{stages}", times.iter().map(|(time, _)| time).sum::<Duration>()));
    }
    if let (true, Ok(code)) = (flags.perf, &mut code) {
        append_to_perf_map(code, &format!("spmd::{title}"));
    }
    Ok(code)
}

/// Formats the kernel's name with the ending, target and variant of `compile`.
fn format_title(compile: Compilation<'_>) -> String {
    let Compilation { instance, target, key: CodeKey { ending, variant, sink }, rewritten, .. } = compile;
    let is_strided = variant.strided_params != 0 || variant.strided_outputs != 0;
    let labels = [
        (is_strided, ", strided"),
        (variant.large, ", large"),
        (variant.streaming, ", streaming"),
        (compile.traversal.is_some(), ", for one layout"),
        (compile.traversal.is_none() && rewritten.is_some(), ", partial sums"),
        (rewritten.is_some_and(|kernel| kernel.sink != sink), ", checks only"),
    ];
    let labels: String = labels.into_iter().filter_map(|(applies, label)| applies.then_some(label)).collect();
    format!("{} ({ending}, {target}{labels})", escape_control_chars(&instance.definition.graph.name))
}

/// Formats the assembly, with a comment wherever the source line changes.
pub(super) fn format_assembly(compile: Compilation<'_>, pipeline: &Pipeline) -> String {
    let definition = &compile.instance.definition;
    let (mut text, mut current, mut files) = (String::new(), None, HashMap::new());
    for (location, line) in compile.backend.disassemble(&pipeline.vector, compile.data_addresses()) {
        let location = location.and_then(|location| definition.graph.locations.get(usize::from(location)));
        if let Some(location) = location.filter(|&location| current.replace(location) != Some(location)) {
            let lines = files
                .entry(&location.file)
                .or_insert_with(|| definition.is_from_macro.then(|| read_source_lines(&location.file)).flatten());
            _ = match lines.as_ref().and_then(|lines| lines.get(location.line.checked_sub(1)? as usize)) {
                Some(quote) => writeln!(text, "; {location}: {quote}"),
                None => writeln!(text, "; {location}"),
            };
        }
        _ = writeln!(text, "{line}");
    }
    text
}

/// Reads the lines of `file`, if it exists. The path is relative to the workspace root, which is an ancestor of the
/// working directory of a program that Cargo starts.
fn read_source_lines(file: &str) -> Option<Vec<String>> {
    let text =
        env::current_dir().ok()?.ancestors().find_map(|directory| fs::read_to_string(directory.join(file)).ok())?;
    Some(text.lines().map(|line| escape_control_chars(line.replace('\t', " ").trim())).collect())
}

/// Formats the loop nest, the code size and the spill count, and then the decisions for each source line.
pub(super) fn format_explanation(compile: Compilation<'_>, pipeline: &Pipeline) -> String {
    let (graph, nest) = (&compile.instance.definition.graph, &pipeline.nest);
    let mut text = format!("{}: {} lanes, unrolled {} times", format_title(compile), nest.lanes, nest.unroll);
    let code = compile.emit_code(pipeline).ok();
    if let Some(code) = &code {
        _ = write!(text, ", {} bytes of code", code.size());
    }
    _ = match code.and_then(|code| code.spill_count()) {
        None => writeln!(text),
        Some(0) => writeln!(text, ", no spills"),
        Some(spills) if nest.unroll == 1 => writeln!(text, ", {spills} spills"),
        Some(spills) => writeln!(text, ", {spills} spills\n    hint: `tune` shows whether other unrolling is faster"),
    };
    if compile.key.ending.has_outputs() && compile.instance.is_reordering_ignored {
        text += "the kernel has an unbounded loop, so it keeps row-major order in place of the schedule's\n";
    }
    let dims = &compile.create_request().body.signature.dims;
    _ = writeln!(text, "schedule: {}", escape_control_chars(&Schedule::from_nest(nest, dims).to_string()));
    if graph.signature.dims.len() > 1 {
        _ = writeln!(text, "{}", escape_control_chars(&describe_traversal(compile, &dims[usize::from(nest.axis)])));
    }

    let get_sort_key = |location: u16| {
        graph.locations.get(usize::from(location)).map(|get_sort_key| (&get_sort_key.file, get_sort_key.line, location))
    };
    let notes: BTreeSet<_> =
        pipeline.remarks().iter().flat_map(|note| Some((get_sort_key(note.location)?, note.decision))).collect();
    let mut hinted = BTreeSet::new();
    for line in Vec::from_iter(notes).chunk_by(|a, b| a.0 == b.0) {
        let ((.., location), _) = line[0];
        let described: Vec<_> = line.iter().map(|&(_, decision)| describe_decision(decision)).collect();
        _ = writeln!(text, "{}: {}", graph.locations[usize::from(location)], described.join("; "));
        for hint in line.iter().flat_map(|&(_, decision)| get_hint(decision)).filter(|&hint| hinted.insert(hint)) {
            _ = writeln!(text, "    hint: {hint}");
        }
    }
    text
}

/// Says that the lanes run along `lane_axis`, and how the other axes are traversed.
fn describe_traversal(compile: Compilation<'_>, lane_axis: &str) -> String {
    let mut text = format!("lanes along `{lane_axis}`");
    let Some(traversal) = compile.traversal else {
        let can_adapt = compile.instance.schedule.is_none();
        return text + if can_adapt { " for long contiguous rows; other layouts choose their own axis" } else { "" };
    };
    let get_name = |axis: u8| &compile.instance.definition.signature().dims[usize::from(axis)];
    for (merge, &axis) in traversal.merges.iter().zip(traversal.order.iter().rev()) {
        let verb = if *merge == Merge::Unroll { "unrolled" } else { "collapsed" };
        _ = write!(text, "; `{}` is {verb}", get_name(axis));
    }
    if let Some(axis) = traversal.transposed_axis {
        _ = write!(text, "; tiles are transposed to run along `{}`", get_name(axis));
    }
    text
}

fn describe_decision(decision: Decision) -> String {
    let text = match decision {
        Decision::StridedLoad(bytes) => return format!("load and shuffle of elements {bytes} bytes apart"),
        Decision::LookupOrGather(len) => return format!("shuffle in registers up to {len} elements, else gather"),
        Decision::InnerLanes(lanes) => {
            return format!("{lanes} lanes along this loop where elements run one at a time");
        }
        Decision::ResultLanes(lanes) => {
            return format!("{lanes} lanes along the result where elements run one at a time");
        }
        Decision::ScalarElements(0) => "elements run one at a time",
        Decision::ScalarElements(count) => return format!("elements run one at a time from {count} iterations on"),
        Decision::ScalarRemainder(count) => return format!("a remainder of up to {count} elements runs one at a time"),
        Decision::LimitedLanes(bytes) => return format!("local arrays of {bytes} bytes for each lane limit the lanes"),
        Decision::HoistedLoad => "broadcast before the loop",
        Decision::Broadcast => "broadcast in the loop",
        Decision::PlainLoad => "plain load",
        Decision::Lookup => "shuffle of a table in registers",
        Decision::Window => "load and shuffle where the indices lie close, else gather",
        Decision::PeriodicLoad => "load and constant shuffle for a periodic index",
        Decision::BlockedLoad => "load of a block of each lane's row, transposed",
        Decision::Gather => "gather",
        Decision::Local => "local array, with one index for all lanes",
        Decision::LocalGather => "local array, with an index for each lane",
        Decision::HoistedCheck => "check before the loop",
        Decision::ScalarCheck => "scalar check in the loop",
        Decision::LaneCheck => "check of each lane in the loop",
        Decision::Border => "test at the borders only",
        Decision::UniformBranch => "uniform branch",
        Decision::Blend => "both sides run and are blended",
        Decision::SkippedArm => "side skipped when no lane takes it",
        Decision::UniformLoop => "uniform loop",
        Decision::VaryingLoop => "loop until the last lane leaves",
        Decision::VaryingDivision => "integer division in each lane",
        Decision::WideIndex => "index in 64-bit lanes",
    };
    text.into()
}

/// Returns a small change to the source that often makes the construct faster.
fn get_hint(decision: Decision) -> Option<&'static str> {
    Some(match decision {
        Decision::Gather => {
            "an index that is the last `Dim` plus an offset is a plain load; a short `#[constant]` table stays in registers"
        }
        Decision::StridedLoad(_) => "a slice for each field makes these plain loads",
        Decision::LocalGather => "a loop over the whole array, with an `if` on its counter, indexes all lanes alike",
        Decision::LaneCheck => "an index that is masked or clamped to a constant length needs no check",
        Decision::VaryingDivision => "a divisor that is uniform or `#[constant]` becomes a multiplication",
        Decision::WideIndex => "work out the index in `u32` and cast it last, to fit twice the lanes in a register",
        Decision::VaryingLoop => "a vector costs as much as its slowest lane, so order the input by its trip count",
        _ => return None,
    })
}
