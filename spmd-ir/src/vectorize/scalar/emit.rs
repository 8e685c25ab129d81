//! Emits the vector code of a loop, at the top of its scalar version:
//!
//! ```text
//! loop
//!   if the countdown has expired:
//!     preheaders and dependence tests, which may shorten the range
//!     the main loop, then the remainder loop, until too few iterations remain or one bails out
//!   one scalar iteration, which is exact
//! ```

use super::VectorLoop;
use super::accumulate::State;
use super::recurrences::Recurrence;
use crate::analysis::Hoist;
use crate::ssa::{Inst, Label, MemoryRegion, Op, Value, Values};
use crate::target::SMALL_LIMIT;
use crate::types::{Binary, Compare};
use crate::vectorize::context::{LaneValue, LoopVersion};
use crate::vectorize::control_flow::BodyEmitter;
use crate::vectorize::remarks::{Decision, Remark};

impl VectorLoop {
    /// Emits the vector code inside the scalar loop `label`, whose `Phi`s it redefines. Returns the next values of the
    /// `Phi`s that it adds to that loop.
    pub fn emit(&self, body: &mut BodyEmitter<'_>, label: Label) -> Values {
        let (source, cx) = (body.cx.element, &mut body.cx);
        cx.remarks.push(Remark { location: cx.b.location, decision: Decision::InnerLanes(self.plan.main_lanes) });
        let [countdown, delay] = [0, 1].map(|initial| {
            let initial = cx.b.u64(initial);
            cx.b.add_loop_phi(label, initial)
        });
        let mut skipped: Values = source.phis(self.header).map(|phi| cx.get_uniform(phi)).collect();
        skipped.extend([countdown, delay]);
        let is_expired = cx.b.compare_imm(Compare::Eq, countdown, 0);
        cx.b.begin_if(is_expired);
        cx.b.stop_hoisting();
        let (mut advanced, iteration_count) = self.emit_attempt(body);
        // Attempts that make no progress back off exponentially.
        let b = &mut body.cx.b;
        let (doubled, lanes) = (b.add(delay, delay), b.u64(self.plan.remainder_lanes.into()));
        let has_failed = b.compare_imm(Compare::Eq, iteration_count, 0);
        advanced.extend([b.select(has_failed, doubled, lanes); 2]);
        let results = b.end_if(&advanced, &skipped);
        let (phis, [countdown, delay]) = results.split_last_chunk().expect("two values were added");
        body.cx.define_phis(source.phis(self.header), phis);
        Values::inline([body.cx.b.binary_imm(Binary::Sub, *countdown, 1), *delay])
    }

    /// Runs as many iterations in vectors as it can. Returns the loop's `Phi`s after them, and their number.
    fn emit_attempt(&self, body: &mut BodyEmitter<'_>) -> (Values, Value) {
        let (source, cx, counter) = (body.cx.element, &mut body.cx, self.counter);
        let state = State { source, plan: self };
        let (current, bound) = (cx.get_uniform(counter.phi), cx.get_uniform(counter.bound));
        let start = if counter.is_index(source) { current } else { cx.b.u64(0) };
        let mut cursor = Values::inline([start]);
        cursor.extend(state.iter_phis().map(|phi| cx.get_uniform(phi)));

        let block = cx.b.begin_block();
        let trip_count = counter.emit_trip_count(&mut cx.b, current, bound);
        let is_short = cx.b.compare_imm(Compare::Lt, trip_count, self.plan.remainder_lanes.into());
        cx.b.exit(block, is_short, &cursor);
        if let Some(flag) = counter.flag.to_option() {
            let flag = cx.get_uniform(flag);
            let is_finished = cx.b.not(flag);
            cx.b.exit(block, is_finished, &cursor);
        }
        // The accumulator of a float reduction cannot tell an infinity from no number at all.
        for (k, _) in state.iter_float_reductions() {
            let is_nan = cx.b.compare(Compare::Ne, cursor[1 + k], cursor[1 + k]);
            cx.b.exit(block, is_nan, &cursor);
        }
        // Only the scalar loop counts down the iteration budget, so vector code must stay within it.
        if let Some((_, budget)) = body.timeout.filter(|_| cx.analysis.is_unbounded(self.header)) {
            let max_count = cx.b.binary_imm(Binary::Sub, budget, 1);
            let exceeds_budget = cx.b.compare(Compare::Lt, max_count, trip_count);
            cx.b.exit(block, exceeds_budget, &cursor);
        }
        let end = if counter.is_index(source) { bound } else { trip_count };
        let end = cx.b.binary_imm(Binary::Min, end, SMALL_LIMIT);
        if counter.is_index(source) {
            let is_large = cx.b.compare(Compare::Le, end, start);
            cx.b.exit(block, is_large, &cursor);
        }
        cursor = self.emit_versions(body, block, cursor, end);

        let cx = &mut body.cx;
        cursor = cx.b.end_block(&cursor);
        let iteration_count = cx.b.sub(cursor[0], start);
        let advance = |&(phi, kind): &(Value, Recurrence)| match kind {
            _ if phi == counter.phi && counter.is_index(source) => cursor[0],
            Recurrence::Induction(op, step) => {
                let (initial, step) = (cx.get_uniform(phi), cx.get_uniform(step));
                let count = cx.b.cast(source[phi].ty.elem, iteration_count);
                let distance = cx.b.mul(count, step);
                cx.b.binary(op, initial, distance)
            }
            Recurrence::Invariant => cx.get_uniform(phi),
            _ => cursor[1 + state.iter_phis().position(|other| other == phi).expect("it is in the state")],
        };
        (self.recurrences.phis.iter().map(advance).collect(), iteration_count)
    }

    /// Emits the outlined body in a context of its own, from `cursor` towards `end`, and returns the cursor where it stops.
    fn emit_versions(&self, outer: &mut BodyEmitter<'_>, block: Label, cursor: Values, end: Value) -> Values {
        // The remarks of a line describe one version, which is the vector version over the elements if there is one.
        let (source, records_remarks, cx) = (outer.cx.element, outer.scalar.is_exclusive(), &mut outer.cx);
        let capture = |(value, inst): (Value, &Inst)| match source[inst.target()] {
            array if array.op == Op::Address(MemoryRegion::Stack) => {
                (value, cx.b.address(MemoryRegion::Stack, array.imm as u32))
            }
            _ => (value, cx.get_uniform(inst.target())),
        };
        let captures: Vec<_> = self.body.iter().filter(|(_, inst)| inst.op == Op::Capture).map(capture).collect();
        outer.with_element(&self.body, &self.analysis, self.plan, |body| {
            body.cx.axis = 0;
            captures.into_iter().for_each(|(value, scalar)| body.cx.set(value, LaneValue::Uniform(scalar)));
            self.emit_loops(body, State { source, plan: self }, (block, cursor), end, records_remarks)
        })
    }

    /// As [`VectorLoop::emit_versions`], with the emitter for the outlined body. A preheader that bails out exits `block`.
    fn emit_loops(
        &self,
        body: &mut BodyEmitter<'_>,
        state: State<'_>,
        (block, cursor): (Label, Values),
        end: Value,
        records_remarks: bool,
    ) -> Values {
        let analysis = body.cx.analysis;
        let mut limit = end;
        for (level, infos) in [(Hoist::Unconditional, &analysis.exact[..]), (Hoist::Speculative, analysis.interior())] {
            let version = LoopVersion::new_interior(&body.cx, block, &cursor);
            body.cx.version = LoopVersion { infos, level, records_remarks, ..version };
            limit = body.emit_preheader(limit);
        }
        let is_empty = body.cx.b.compare(Compare::Le, limit, cursor[0]);
        body.cx.bail_if(is_empty);
        self.dependences.iter().for_each(|dependence| dependence.emit_test(&mut body.cx, limit));
        let initial = cursor;
        let mut cursor = state.create_registers(&mut body.cx, &initial[1..]);
        cursor.insert(0, initial[0]);
        // Reductions can ignore the lanes that an iteration repeats, so they leave no remainder to scalar code.
        let overlap_start = if self.has_remainder() { Value::NONE } else { initial[0] };
        if self.plan.main_lanes > self.plan.remainder_lanes {
            cursor = emit_loop(body, state, &cursor, (limit, Value::NONE), records_remarks);
        }
        body.cx.b.lanes = self.plan.remainder_lanes;
        cursor = emit_loop(body, state, &cursor, (limit, overlap_start), records_remarks);
        let mut results = state.reduce_registers(&mut body.cx.b, &initial[1..], &cursor[1..]);
        results.insert(0, cursor[0]);
        results
    }
}

/// Emits a loop of full vector iterations from `initial` up to `limit`, and returns the cursor where it stops.
///
/// If `overlap_start` is present, the last iteration ends at `limit`, and may repeat iterations from that index on.
fn emit_loop(
    body: &mut BodyEmitter<'_>,
    state: State<'_>,
    initial: &[Value],
    (limit, overlap_start): (Value, Value),
    records_remarks: bool,
) -> Values {
    let cx = &mut body.cx;
    let (lanes, block, overlaps) = (u64::from(cx.b.lanes), cx.b.begin_block(), overlap_start != Value::NONE);
    cx.b.stop_hoisting();
    let (remaining, count) = (cx.b.sub(limit, if overlaps { overlap_start } else { initial[0] }), cx.b.u64(lanes));
    let is_short = cx.b.compare(Compare::Lt, remaining, count);
    cx.b.exit(block, is_short, initial);
    if overlaps {
        let is_done = cx.b.compare(Compare::Eq, initial[0], limit);
        cx.b.exit(block, is_done, initial);
    }
    let (mut cursor, last_start) = (Values::from(initial), cx.b.sub(limit, count));
    let (outer_depth, label) = (cx.b.depth(), cx.b.begin_loop());
    cursor.iter_mut().for_each(|value| *value = cx.b.add_loop_phi(label, *value));
    let start = if overlaps { cx.b.min(cursor[0], last_start) } else { cursor[0] };
    cx.version =
        LoopVersion { start, count, outer_depth, records_remarks, ..LoopVersion::new_interior(cx, label, &cursor) };
    body.emit_element();

    let cx = &mut body.cx;
    let repeated_count = if overlaps { cx.b.sub(cursor[0], start) } else { Value::NONE };
    let mut next = state.update_registers(cx, &cursor[1..], repeated_count);
    next.insert(0, cx.b.add(start, count));
    let is_last = if overlaps {
        cx.b.compare(Compare::Eq, next[0], limit)
    } else {
        cx.b.compare(Compare::Lt, last_start, next[0])
    };
    cx.b.exit(label, is_last, &next);
    let results = cx.b.end_loop(&next);
    cx.b.end_block(&results)
}
