//! The critical path of the part of a kernel that runs most often.

use std::ops::Range;

use super::cost::estimate_cost;
use crate::analysis::{Hoist, LaneRate, ValueInfo};
use crate::ssa::{Function, Inst, Op, Value};
use crate::types::{Binary, Unary};

/// The costliest innermost loop of a kernel, or all of a kernel that has none.
#[derive(Clone, Copy, Debug)]
pub(super) struct CriticalPath {
    /// The bytes of simple vector operations that it takes for each lane.
    pub work: u32,
    /// The cycles of its longest chain.
    pub latency: u32,
    /// The cycles of its longest loop-carried chain.
    pub recurrence: u32,
    /// The rate of its exit conditions, if it is a loop.
    pub exit_rate: Option<LaneRate>,
}

/// The cycles after which a value is ready: from the start of an iteration, and from the loop-carried values.
pub(super) type ReadyTime = (u32, Option<u32>);

/// The work of loading one lane with a scalar load.
const SCALAR_LOAD_COST: u32 = 64;

/// The cycles from the store of a vector to its load.
const STORE_FORWARDING_LATENCY: u32 = 9;

/// The rate of an index, which may be absent.
fn get_index_rate(index: Value, infos: &[ValueInfo]) -> LaneRate {
    infos.get(index.index()).map_or(LaneRate::Uniform, |info| info.rate)
}

/// About how many cycles `inst` takes.
fn estimate_latency(inst: &Inst, info: &ValueInfo, infos: &[ValueInfo]) -> u32 {
    match inst.op {
        _ if estimate_cost(inst, info) == 0 => 0,
        Op::Phi | Op::Bound => 0,
        Op::Load { .. } if get_index_rate(inst.args[1], infos) == LaneRate::Varying => 12,
        Op::Load { .. } => 0,
        Op::Binary(Binary::Div | Binary::Rem) if inst.ty.elem.is_int() => {
            if get_index_rate(inst.args[1], infos) == LaneRate::Uniform { 16 } else { 32 }
        }
        Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => 13,
        Op::MulAdd | Op::Cast => 4,
        Op::Binary(Binary::MulHi) => 10,
        Op::Binary(Binary::Mul) | Op::Compare(_) => 3,
        Op::Binary(_) if inst.ty.elem.is_float() => 3,
        _ => 1,
    }
}

pub(super) fn find_critical_path(function: &Function, infos: &[ValueInfo], ready: &mut Vec<ReadyTime>) -> CriticalPath {
    let work = |range: Range<usize>| -> u32 {
        let insts = function.insts[range.clone()].iter().zip(&infos[range]);
        let each = insts.filter(|(inst, _)| inst.op != Op::Phi).map(|(inst, info)| {
            let spaced =
                matches!(inst.op, Op::Load { .. }) && get_index_rate(inst.args[1], infos) == LaneRate::Affine(None);
            if spaced { SCALAR_LOAD_COST } else { estimate_cost(inst, info) * info.storage.bytes() }
        });
        each.sum()
    };
    let (mut innermost, mut hot) = (None, None);
    for (value, inst) in function.iter().filter(|(value, _)| infos[value.index()].hoist == Hoist::No) {
        if inst.op == Op::Loop {
            innermost = Some(value);
        } else if inst.op == Op::EndLoop {
            hot = hot.max(innermost.take().map(|header| (work(function.region_body(header)), header)));
        }
    }
    let header = hot.map(|(_, header)| header);
    let range = header.map_or(0..infos.len(), |header| function.region_body(header));
    let carried = header.map_or(0, |header| function.phis(header).len());
    ready.clear();
    ready.resize(range.len(), (0, None));
    ready[..carried].fill((0, Some(0)));
    let stores =
        header.is_some() && function.insts[range.clone()].iter().any(|inst| matches!(inst.op, Op::Store { .. }));
    let (mut latency, mut recurrence) = (0, 0);
    for (k, inst) in function.insts[range.clone()].iter().enumerate().skip(carried) {
        let index_of = |value: Value| Some(value.index().wrapping_sub(range.start)).filter(|&k| k < range.len());
        let later = |a: ReadyTime, b: ReadyTime| (a.0.max(b.0), a.1.max(b.1));
        let of = |value: Value| index_of(value).map_or((0, None), |k| ready[k]);
        let (from_start, from_carried) = inst.args.into_iter().map(of).fold(ready[k], later);
        // The next iteration may load what this one stores in a local array.
        let from_carried = if stores && matches!(inst.op, Op::Load { mutable: true, .. }) {
            from_carried.max(Some(STORE_FORWARDING_LATENCY))
        } else {
            from_carried
        };
        let cycles = estimate_latency(inst, &infos[range.start + k], infos);
        ready[k] = (from_start + cycles, from_carried.map(|from_carried| from_carried + cycles));
        latency = latency.max(ready[k].0);
        match index_of(inst.target()).filter(|_| inst.op == Op::Pass) {
            Some(phi) if phi < carried => recurrence = recurrence.max(from_carried.unwrap_or(0)),
            Some(phi) => ready[phi] = later(ready[phi], ready[k]),
            None if matches!(inst.op, Op::Store { .. }) => recurrence = recurrence.max(from_carried.unwrap_or(0)),
            None => {}
        }
    }
    let work = hot.map_or_else(|| work(range), |(work, _)| work);
    CriticalPath { work, latency, recurrence, exit_rate: header.map(|header| infos[header.index()].rate) }
}
