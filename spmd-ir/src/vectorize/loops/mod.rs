//! The loops over the elements: the outer loops, and the ways in which a call ends.
//!
//! Every loop carries a *cursor*: the next index, followed by the state of the reductions.

mod align;
mod exit;
mod inner;
mod jam;

use std::mem::offset_of;

pub(crate) use self::jam::JammedVersion;

use self::exit::{emit_return, store_stop};
use self::inner::{InnerLoop, add_loop_phis, create_cursor, exit_if};
use super::control_flow::BodyEmitter;
use super::reductions;
use crate::limits::MAX_INSTS;
use crate::request::{LoopNest, Tile};
use crate::ssa::{Inst, Label, Op, Type, Values};
use crate::target::{Frame, Status};
use crate::types::{Compare, Scalar};

/// Emits the whole function, with the loops of `nest`.
pub(super) fn emit_function(body: &mut BodyEmitter<'_>, nest: &LoopNest, jammed: Option<&JammedVersion>) {
    let cx = &mut body.cx;
    for axis in 0..cx.request.body.signature.dims.len() {
        let [start, end] =
            [offset_of!(Frame, start), offset_of!(Frame, end)].map(|field| cx.read_frame(field + 8 * axis));
        cx.ranges[axis] = (start, end);
    }
    let state = reductions::create_state(cx);
    let can_time_out = cx.analysis.has_unbounded_loop() && nest.is_row_major();
    let status = if nest.outer.is_empty() && cx.request.sink.search_value().is_none() && !can_time_out {
        // The call can end only after the inner loop.
        const { assert!(Status::Done as u32 == 0 && Status::Fault as u32 == 1) };
        let (cursor, has_fault) = InnerLoop { body, call: Label::NONE }.emit(&state);
        reductions::store_results(&mut body.cx, &cursor[1..]);
        store_stop(&mut body.cx, &cursor[..1]);
        body.cx.b.cast(Scalar::U32, has_fault)
    } else {
        let call = cx.b.begin_block();
        if can_time_out {
            let budget = cx.read_frame(offset_of!(Frame, iteration_budget));
            body.timeout = Some((cx.b.begin_block(), budget));
        }
        let (state, cx) = (emit_outer_loops(body, call, (&nest.outer, jammed), state), &mut body.cx);
        reductions::store_results(cx, &state);
        let mut status = Status::Done;
        if can_time_out {
            emit_return(cx, call, Status::Done);
            let undefined = cx.ranges.map(|_| cx.b.undef(Scalar::U64));
            let indices = cx.b.end_block(&undefined[..cx.request.body.signature.dims.len()]);
            store_stop(cx, &indices);
            status = Status::Timeout;
        }
        let status = cx.b.constant(Scalar::U32, status as u64);
        cx.b.end_block(&[status])[0]
    };
    if align::streams_output(&body.cx) {
        body.cx.b.push(Inst::new(Op::Fence, Type::VOID, []));
    }
    body.cx.b.push(Inst::new(Op::Return, Type::VOID, [status]));
}

/// Emits `tiles` around the inner loop, and returns the state of the reductions after them. A fault exits `call`.
fn emit_outer_loops(
    body: &mut BodyEmitter<'_>,
    call: Label,
    (tiles, jammed): (&[Tile], Option<&JammedVersion>),
    state: Values,
) -> Values {
    let Some((tile, inner_tiles)) = tiles.split_first() else {
        let ((cursor, has_fault), cx) = (InnerLoop { body, call }.emit(&state), &mut body.cx);
        cx.b.begin_if(has_fault);
        if cx.request.sink.appends_indices() {
            reductions::store_results(cx, &cursor[1..]);
        }
        exit::emit_stop(cx, call, Status::Fault, cursor[0]);
        cx.b.end_if(&[], &[]);
        return cursor[1..].into();
    };
    if let Some(jammed) = jammed.filter(|_| inner_tiles.is_empty()) {
        emit_jammed_loop(body, call, *tile, jammed);
        return state;
    }
    let axis = usize::from(tile.axis);
    let (start, end) = body.cx.ranges[axis];
    let label = body.cx.b.begin_loop();
    let mut cursor = add_loop_phis(&mut body.cx.b, label, &create_cursor(start, &state));
    for _ in 0..tile.unroll.max(1) {
        let b = &mut body.cx.b;
        let size = b.u64(tile.size);
        let remaining = if tile.size == 1 { size } else { b.sub(end, cursor[0]) };
        let size = b.min(remaining, size);
        let next = b.add(cursor[0], size);
        body.cx.ranges[axis] = (cursor[0], next);
        cursor = create_cursor(next, &emit_outer_loops(body, call, (inner_tiles, jammed), cursor[1..].into()));
        exit_if(&mut body.cx.b, label, (next, Compare::Eq, end), &cursor[1..]);
        if body.cx.b.inst_count() > MAX_INSTS {
            break;
        }
    }
    body.cx.ranges[axis] = (start, end);
    body.cx.b.end_loop(&cursor)
}

/// Emits the loop of `tile` in steps of its unroll factor. What the `jammed` version leaves runs one row at a time.
fn emit_jammed_loop(body: &mut BodyEmitter<'_>, call: Label, tile: Tile, jammed: &JammedVersion) {
    let (ranges, axis, b) = (body.cx.ranges, usize::from(tile.axis), &mut body.cx.b);
    let ((first_row, end_row), (start, end)) = (ranges[axis], ranges[body.cx.axis]);
    let label = b.begin_loop();
    let (row, factor) = (b.add_loop_phi(label, first_row), b.u64(tile.unroll.into()));
    let remaining = b.sub(end_row, row);
    let (row_count, is_full) = (b.min(remaining, factor), b.compare(Compare::Le, factor, remaining));
    let next_row = b.add(row, row_count);
    body.cx.ranges[axis] = (row, next_row);
    body.cx.b.begin_if(is_full);
    let (stop, b) = (jammed.emit(body), &mut body.cx.b);
    let stop = b.end_if(&[stop], &[start])[0];
    let is_incomplete = b.compare(Compare::Ne, stop, end);
    b.begin_if(is_incomplete);
    b.stop_hoisting();
    body.cx.ranges[body.cx.axis].0 = stop;
    emit_outer_loops(body, call, (&[Tile { unroll: 1, ..tile }], None), Values::new());
    body.cx.b.end_if(&[], &[]);
    exit_if(&mut body.cx.b, label, (next_row, Compare::Eq, end_row), &[]);
    body.cx.b.end_loop(&[next_row]);
    body.cx.ranges = ranges;
}
