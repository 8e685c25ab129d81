//! Definite-initialization analysis: finds the locals that must be zeroed, so that no element reads stale stack memory.
//!
//! A local needs no zeroing if stores cover each of its scalars from one region that dominates all loads. The indices
//! of those stores must be constants, or the counters of loops that count from zero with no other exit.

use smallvec::SmallVec;

use crate::graph::Graph;
use crate::ssa::{Function, Inst, MemoryRegion, Op, Value};
use crate::types::{Binary, Compare, Layout};

/// The effect on a local of the stores visited so far.
struct InitializationState {
    /// For each byte offset, whether the scalar that starts there has been stored.
    is_stored: Vec<bool>,
    /// The number of scalars that have not been stored.
    missing_count: usize,
    /// The header and the depth of the region that contains the stores.
    store_region: Option<(Value, usize)>,
    /// The instruction after which all stores have executed.
    initialized_at: Value,
    /// The source location of a load that may precede the stores.
    uninitialized_load: Option<u16>,
}

/// An index into an array of `len` elements that are `stride` bytes apart.
struct IndexTerm {
    index: Value,
    len: u64,
    stride: u64,
}

/// An open region.
struct Region {
    header: Value,
    /// For a loop that counts from zero, its counter and its trip count.
    counter: Option<(Value, u64)>,
}

/// Returns each local that `function` may read before storing it, with the source location of that read.
pub fn find_uninitialized_locals(graph: &Graph, function: &Function) -> Vec<(usize, u16)> {
    let create_state = |layout: &Layout| {
        let mut missing_count = 0;
        layout.for_each_scalar(0, &mut |_, _| missing_count += 1);
        InitializationState {
            is_stored: vec![false; layout.size as usize],
            missing_count,
            store_region: None,
            initialized_at: Value(0),
            uninitialized_load: None,
        }
    };
    let (mut locals, (offsets, _)) =
        (graph.locals.iter().map(create_state).collect::<Vec<_>>(), graph.compute_local_offsets());
    let mut open = vec![Region { header: Value::NONE, counter: None }];
    for (at, inst) in function.iter().take_while(|_| !offsets.is_empty()) {
        if matches!(inst.op, Op::Else | Op::EndIf | Op::EndLoop) {
            open.pop();
        }
        if matches!(inst.op, Op::If | Op::Else | Op::Loop) {
            open.push(Region {
                header: at,
                counter: (inst.op == Op::Loop).then(|| match_counted_loop(function, at)).flatten(),
            });
        }
        if inst.op.scale().is_none() || function[inst.args[0]].op != Op::Address(MemoryRegion::Stack) {
            continue;
        }
        let local = &mut locals[offsets.partition_point(|&start| u64::from(start) <= function[inst.args[0]].imm) - 1];
        if matches!(inst.op, Op::Store { .. }) {
            local.record_store(function, inst, &open);
        } else {
            let is_in_store_region = local
                .store_region
                .is_some_and(|(store_region, depth)| open.get(depth).is_some_and(|open| open.header == store_region));
            if local.missing_count > 0 || at < local.initialized_at || !is_in_store_region {
                local.uninitialized_load.get_or_insert(inst.location);
            }
        }
    }
    locals.iter().enumerate().filter_map(|(local, state)| Some((local, state.uninitialized_load?))).collect()
}

impl InitializationState {
    /// Records the scalars that `store` initializes, if its index pattern is recognized.
    fn record_store(&mut self, function: &Function, store: &Inst, open: &[Region]) -> Option<()> {
        let (address, mut terms) = (store.address(), SmallVec::new());
        address
            .index
            .to_option()
            .map_or(Some(()), |index| split_index(function, index, address.scale.into(), &mut terms))?;
        // Each index is the counter of one of the innermost regions.
        let depth = open.len().checked_sub(terms.len() + 1).filter(|_| self.missing_count > 0)?;
        let axes = open[depth + 1..].iter().map(|region| {
            let (counter, trip_count) = region.counter?;
            terms
                .iter()
                .find(|term| term.index == counter && trip_count <= term.len)
                .map(|term| (trip_count, term.stride))
        });
        let axes: SmallVec<_, 4> = axes.collect::<Option<_>>()?;
        let store_region = (open[depth].header, depth);
        (*self.store_region.get_or_insert(store_region) == store_region).then_some(())?;
        self.initialized_at =
            open.get(depth + 1).map_or(self.initialized_at, |outermost| function[outermost.header].target());
        self.mark_stored(address.offset as u64, &axes)
    }

    /// Marks the scalars at `offset` plus each multiple of a stride below its count. It stops at a scalar that is
    /// already marked, which bounds the total work.
    fn mark_stored(&mut self, offset: u64, axes: &[(u64, u64)]) -> Option<()> {
        if let [(count, stride), inner @ ..] = axes {
            return (*count > 0).then(|| (0..*count).try_for_each(|k| self.mark_stored(offset + k * stride, inner)))?;
        }
        *self.is_stored.get_mut(offset as usize).filter(|is_stored| !**is_stored)? = true;
        self.missing_count -= 1;
        Some(())
    }
}

/// Decomposes `index * stride` into a sum of terms.
fn split_index(function: &Function, index: Value, stride: u64, terms: &mut SmallVec<IndexTerm, 4>) -> Option<()> {
    let Inst { op, args: [a, b, ..], .. } = function[index];
    match op {
        Op::Bound => terms.push(IndexTerm { index: a, len: get_constant(function, b)?, stride }),
        Op::Binary(Binary::Add) => {
            [a, b].into_iter().try_for_each(|part| split_index(function, part, stride, terms))?
        }
        Op::Binary(Binary::Mul) => split_index(function, a, stride * get_constant(function, b)?, terms)?,
        Op::Binary(Binary::Shl) => split_index(function, a, stride << get_constant(function, b)?, terms)?,
        _ => return None,
    }
    Some(())
}

fn get_constant(function: &Function, value: Value) -> Option<u64> {
    (function[value].op == Op::Const).then_some(function[value].imm)
}

/// Returns the counter and the trip count of the loop at `header`, if its first and only exit tests a counter that
/// increments from zero.
fn match_counted_loop(function: &Function, header: Value) -> Option<(Value, u64)> {
    let (before, end) = (&function.insts[..header.index()], function[header].target().index());
    let body = &function.insts[header.index()..end];
    let mut effects = body.iter().filter(|inst| inst.op.has_effect() || inst.op == Op::Exit);
    let is_exit = |inst: &Inst| inst.op == Op::Exit && inst.target() == header;
    let test = function[effects.next().filter(|inst| is_exit(inst))?.args[0]];
    let Inst { op: Op::Compare(Compare::Le), args: [trip_count, counter, ..], .. } = test else { return None };
    let find_incoming_value = |insts: &[Inst]| {
        let mut passes = insts.iter().rev().take_while(|inst| inst.op == Op::Pass);
        passes.find(|pass| pass.target() == counter).map(|pass| pass.args[0])
    };
    let (first, next) = (find_incoming_value(before)?, function[find_incoming_value(body)?]);
    let is_increment =
        next.op == Op::Binary(Binary::Add) && next.args[0] == counter && get_constant(function, next.args[1])? == 1;
    (is_increment && get_constant(function, first)? == 0 && !effects.any(is_exit))
        .then_some((counter, get_constant(function, trip_count)?))
}
