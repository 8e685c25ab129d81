//! The inner loop, along the vectorized axis, and its versions.
//!
//! ```text
//! preheader: the checks that every element makes, which may shorten the range
//! loop
//!   if an iteration of the main loop fits:
//!     preheader: the tests of the interior assumptions
//!     the main loop, unmasked, until too few elements remain or a check is in doubt
//!   one iteration of the remainder loop, masked and exact
//! if the loop has ended early, an element faults
//! ```
//!
//! Where the remainder loop would be slow at the borders, or the machine lacks masks, both vector versions work under
//! the interior assumptions, and scalar code takes one element whenever they stop. It also takes the elements for which
//! the [scalar version](crate::vectorize::ScalarVersion) is faster.

use super::align::{exit_if_unaligned, is_idempotent, streams_output};
use super::exit::emit_search;
use crate::analysis::Hoist;
use crate::ssa::{Builder, Label, Op, Value, Values};
use crate::types::{Binary, Compare};
use crate::vectorize::context::LoopVersion;
use crate::vectorize::control_flow::BodyEmitter;
use crate::vectorize::{access, reductions};

pub(super) fn create_cursor(index: Value, state: &[Value]) -> Values {
    let mut cursor = Values::inline([index]);
    state.iter().for_each(|&value| cursor.push(value));
    cursor
}

pub(super) fn add_loop_phis(b: &mut Builder, label: Label, initial: &[Value]) -> Values {
    let mut phis = Values::from(initial);
    phis.iter_mut().for_each(|value| *value = b.add_loop_phi(label, *value));
    phis
}

/// Exits `label` with `results` if `x op y`.
pub(super) fn exit_if(b: &mut Builder, label: Label, (x, op, y): (Value, Compare, Value), results: &[Value]) {
    let condition = b.compare(op, x, y);
    b.exit(label, condition, results);
}

/// Exits `label` with `cursor` if fewer than `lanes` elements lie between it and `limit`, which is not before it.
fn exit_if_short(b: &mut Builder, label: Label, lanes: u32, cursor: &[Value], limit: Value) {
    let (remaining, lanes) = (b.sub(limit, cursor[0]), b.u64(lanes.into()));
    exit_if(b, label, (remaining, Compare::Lt, lanes), cursor);
}

pub(super) struct InnerLoop<'b, 'a> {
    pub body: &'b mut BodyEmitter<'a>,
    /// The block that a search exits.
    pub call: Label,
}

impl<'a> InnerLoop<'_, 'a> {
    /// Emits the loop, and returns the cursor where it ends, and whether that is at a fault.
    pub fn emit(&mut self, state: &[Value]) -> (Values, Value) {
        let (plan, (start, end)) = (self.body.cx.plan, self.body.cx.ranges[self.body.cx.axis]);
        let mut cursor = create_cursor(start, state);
        if plan.has_scalar_loop || self.body.scalar.is_chosen() {
            let split = self.body.scalar.emit_split(&mut self.body.cx, start, end);
            let label = self.b().begin_loop();
            cursor = add_loop_phis(self.b(), label, &cursor);
            if plan.remainder_lanes > 1 {
                let block = self.b().begin_block();
                if split != end {
                    self.b().stop_hoisting();
                    exit_if(self.b(), block, (split, Compare::Le, cursor[0]), &cursor);
                }
                cursor = self.emit_vector_versions(cursor, split);
                cursor = self.b().end_block(&cursor);
                exit_if(self.b(), label, (cursor[0], Compare::Eq, end), &cursor);
            }
            let vector_code = self.body.scalar.enter(&mut self.body.cx);
            let next = self.emit_iteration(1, LoopVersion::new_scalar(cursor[0], (label, cursor.clone())), &cursor);
            (self.body.cx.element, self.body.cx.analysis) = vector_code;
            exit_if(self.b(), label, (next[0], Compare::Eq, end), &next);
            cursor = self.b().end_loop(&next);
        } else {
            cursor = self.emit_vector_versions(cursor, end);
        }
        let has_fault = self.b().compare(Compare::Ne, cursor[0], end);
        (cursor, has_fault)
    }

    fn b(&mut self) -> &mut Builder {
        &mut self.body.cx.b
    }

    /// Returns a version for the interior that starts at `cursor`, and bails out by exiting `bail` with it.
    fn create_version(&self, bail: Label, cursor: &[Value]) -> LoopVersion<'a> {
        LoopVersion::new_interior(&self.body.cx, bail, cursor)
    }

    /// Emits what can be hoisted to `level`, and returns the index, at most `end`, up to which its checks hold.
    fn emit_preheader(&mut self, level: Hoist, bail: Label, cursor: &[Value], end: Value) -> Value {
        let (version, cx) = (self.create_version(bail, cursor), &mut self.body.cx);
        let infos = if level == Hoist::Unconditional { &cx.analysis.exact } else { version.infos };
        (cx.version, cx.b.lanes) = (LoopVersion { infos, level, records_remarks: true, ..version }, cx.plan.main_lanes);
        self.body.emit_preheader(end)
    }

    /// Emits the vector versions from `cursor` towards `end`, and returns the cursor where they stop.
    pub fn emit_vector_versions(&mut self, mut cursor: Values, end: Value) -> Values {
        let (plan, block) = (self.body.cx.plan, self.b().begin_block());
        self.body.checks.reset();
        let mut limit = self.emit_preheader(Hoist::Unconditional, block, &cursor, end);
        if plan.has_scalar_loop {
            limit = self.emit_preheader(Hoist::Speculative, block, &cursor, limit);
        }
        if limit != end {
            exit_if(self.b(), block, (limit, Compare::Le, cursor[0]), &cursor);
        }
        if plan.masked {
            cursor = self.emit_masked_loop(&cursor, limit);
        } else {
            let lane_counts = [plan.main_lanes, plan.remainder_lanes];
            for &lanes in &lane_counts[usize::from(plan.main_lanes == plan.remainder_lanes)..] {
                let version = self.b().begin_block();
                self.b().stop_hoisting();
                exit_if_short(self.b(), version, lanes, &cursor, limit);
                cursor = self.emit_unmasked_loop(lanes, &cursor, limit);
                cursor = self.b().end_block(&cursor);
            }
        }
        self.b().end_block(&cursor)
    }

    /// Alternates between the main loop and one masked iteration, up to `limit`.
    fn emit_masked_loop(&mut self, initial: &[Value], limit: Value) -> Values {
        let (plan, b) = (self.body.cx.plan, self.b());
        let label = b.begin_loop();
        b.stop_hoisting();
        let mut cursor = add_loop_phis(b, label, initial);
        // The block also yields the maximum number of elements for the masked iteration.
        let (mut max_count, block) = (b.u64(plan.remainder_lanes.into()), b.begin_block());
        cursor.push(max_count);
        exit_if_short(b, block, plan.main_lanes, &cursor, limit);
        self.body.cx.version = self.create_version(block, &cursor);
        exit_if_unaligned(&mut self.body.cx, block, &cursor, limit);
        let main_limit =
            if plan.has_scalar_loop { limit } else { self.emit_preheader(Hoist::Speculative, block, &cursor, limit) };
        if main_limit != limit {
            exit_if(self.b(), block, (main_limit, Compare::Le, cursor[0]), &cursor);
            exit_if_short(self.b(), block, plan.main_lanes, &cursor, main_limit);
        }
        let (mut cursor, b) = (self.emit_main_loop(&cursor[..initial.len()], main_limit), self.b());
        exit_if(b, label, (cursor[0], Compare::Eq, limit), &cursor);
        cursor.push(max_count);
        cursor = b.end_block(&cursor);
        max_count = cursor.pop().expect("it was pushed");

        let remaining = b.sub(limit, cursor[0]);
        let mut version = LoopVersion { count: b.min(remaining, max_count), ..self.create_version(label, &cursor) };
        if !plan.has_scalar_loop {
            let infos = &self.body.cx.analysis.exact;
            version = LoopVersion { infos, level: Hoist::Speculative, is_exact: true, max_count, ..version };
        }
        let next = if plan.has_scalar_loop && self.body.cx.version.can_bail {
            self.emit_shrinking_iteration(version, &cursor)
        } else {
            let next = self.emit_iteration(plan.remainder_lanes, version, &cursor);
            if self.is_iteration_empty() { create_cursor(limit, &[]) } else { next }
        };
        exit_if(self.b(), label, (next[0], Compare::Eq, limit), &next);
        self.b().end_loop(&next)
    }

    /// Emits a masked iteration that retries with half the elements before it bails out, and so converges on a border.
    fn emit_shrinking_iteration(&mut self, version: LoopVersion<'a>, cursor: &[Value]) -> Values {
        let (lanes, bail, b) = (self.body.cx.plan.remainder_lanes, version.bail.0, self.b());
        let label = b.begin_loop();
        b.stop_hoisting();
        let (count, attempt) = (b.add_loop_phi(label, version.count), b.begin_block());
        let version = LoopVersion { count, bail: (attempt, Values::new()), ..version };
        let (next, b) = (self.emit_iteration(lanes, version, cursor), self.b());
        let always = b.bool(true);
        b.exit(label, always, &next);
        b.end_block(&[]);
        let (half, one) = (b.binary_imm(Binary::Shr, count, 1), b.u64(1));
        exit_if(b, bail, (half, Compare::Le, one), cursor);
        b.end_loop(&[half])
    }

    /// Emits the main loop. Where masked iterations would be slower for the remainder, its last iteration overlaps the
    /// one before and ends at `limit`.
    fn emit_main_loop(&mut self, initial: &[Value], limit: Value) -> Values {
        let cx = &self.body.cx;
        let (lanes, min_remainder) = (cx.plan.main_lanes, cx.plan.min_overlap_remainder);
        if min_remainder >= lanes || !is_idempotent(cx) || streams_output(cx) {
            return self.emit_unmasked_loop(lanes, initial, limit);
        }
        let label = self.b().begin_loop();
        let start = self.b().add_loop_phi(label, initial[0]);
        let stop = self.emit_unmasked_loop(lanes, &[start], limit)[0];
        let (can_bail, b) = (self.body.cx.version.can_bail, self.b());
        let remaining = b.sub(limit, stop);
        let (excess, span) =
            (b.binary_imm(Binary::Sub, remaining, min_remainder.into()), b.u64((lanes - min_remainder).into()));
        // An overlapping iteration that bails out must leave the cursor after all that is written.
        let written = can_bail.then(|| b.add_loop_phi(label, initial[0])).map(|written| b.max(written, stop));
        exit_if(b, label, (span, Compare::Le, excess), &[written.unwrap_or(stop)]);
        let last_start = b.binary_imm(Binary::Sub, limit, lanes.into());
        b.end_loop(&create_cursor(last_start, written.as_slice()))
    }

    /// Emits a loop of full iterations of `lanes` elements, of which at least one lies between `initial` and `limit`.
    fn emit_unmasked_loop(&mut self, lanes: u32, initial: &[Value], limit: Value) -> Values {
        let (plan, b) = (self.body.cx.plan, self.b());
        let (outer_depth, last_start) = (b.depth(), b.binary_imm(Binary::Sub, limit, lanes.into()));
        let label = b.begin_loop();
        let cursor = add_loop_phis(b, label, initial);
        let version = LoopVersion {
            outer_depth,
            records_remarks: lanes == plan.main_lanes,
            ..self.create_version(label, &cursor)
        };
        let mut next = self.emit_iteration(lanes, version, &cursor);
        if self.is_iteration_empty() {
            next[0] = limit;
        }
        // The last iteration overlaps the one before, and does not leave the remainder to scalar code.
        if !plan.masked && lanes == plan.remainder_lanes && is_idempotent(&self.body.cx) {
            exit_if(self.b(), label, (next[0], Compare::Eq, limit), &next);
            next[0] = self.b().min(next[0], last_start);
        } else {
            exit_if(self.b(), label, (last_start, Compare::Lt, next[0]), &next);
        }
        self.b().end_loop(&next)
    }

    /// Whether the last iteration has no effect, so that all up to the limit can be skipped: it belongs to a search that
    /// never matches, and the preheaders have made all its checks.
    fn is_iteration_empty(&self) -> bool {
        let cx = &self.body.cx;
        let never_matches = |expected: bool| {
            let result = cx.element[access::get_results(cx)[0]];
            result.op == Op::Const && result.imm != u64::from(expected)
        };
        cx.request.sink.search_value().is_some_and(never_matches)
            && !cx.version.can_bail
            && cx.element.insts.iter().all(|inst| inst.op != Op::Loop)
    }

    /// Emits the element's code and the sink for `version`, and returns the cursor after them.
    fn emit_iteration(&mut self, lanes: u32, version: LoopVersion<'a>, cursor: &[Value]) -> Values {
        let cx = &mut self.body.cx;
        (cx.version, cx.b.lanes) = (version, lanes);
        if let Some(count) = cx.version.count.to_option() {
            cx.version.tail = cx.b.emit_first_lanes(count, cx.plan.mask_bytes);
        } else {
            cx.version.count = cx.b.u64(lanes.into());
        }
        self.body.emit_element();
        let (cx, mut state) = (&mut self.body.cx, Values::new());
        cx.b.location = cx.element.insts.last().map_or(0, |output| output.location);
        if lanes == 1 && !self.body.scalar.packing.is_empty() {
            self.body.scalar.packing.store_outputs(cx);
        } else if self.body.scalar.flattening.is_active(cx) {
            self.body.scalar.flattening.store_outputs(cx, streams_output(cx));
        } else if cx.request.sink.stores() {
            access::store_outputs(cx, streams_output(cx) && cx.version.tail.is_empty());
        } else if let Some(expected) = cx.request.sink.search_value() {
            emit_search(cx, self.call, expected);
        } else {
            state = reductions::update_state(cx, &cursor[1..]);
        }
        create_cursor(cx.b.add(cursor[0], cx.version.count), &state)
    }
}
