//! Early exits from a call. `call` is the block whose result is the call's status.

use std::mem::offset_of;

use crate::ssa::{Address, Label, MemoryRegion, Value};
use crate::target::{Frame, Status};
use crate::types::{Binary, Scalar, Unary};
use crate::vectorize::context::Context;
use crate::vectorize::reductions::{get_match_bits, get_matches};

/// Stores `indices`, one for each axis, in [`Frame::stop`].
pub(super) fn store_stop(cx: &mut Context<'_>, indices: &[Value]) {
    let stop = Address::from_base(cx.b.address(MemoryRegion::Frame, 0)).offset_by(offset_of!(Frame, stop) as i32);
    (0..).zip(indices).for_each(|(axis, &index)| cx.b.store(stop.offset_by(8 * axis), Value::NONE, index));
}

pub(super) fn emit_return(cx: &mut Context<'_>, call: Label, status: Status) {
    let (always, status) = (cx.b.bool(true), cx.b.constant(Scalar::U32, status as u64));
    cx.b.exit(call, always, &[status]);
}

/// Ends the call with `status`, at `index` of the current inner loop.
pub(super) fn emit_stop(cx: &mut Context<'_>, call: Label, status: Status, index: Value) {
    let mut indices = cx.get_element_indices();
    indices[cx.axis] = index;
    store_stop(cx, &indices);
    emit_return(cx, call, status);
}

/// Ends the call at the first element of the current iteration whose result is `expected`.
pub(super) fn emit_search(cx: &mut Context<'_>, call: Label, expected: bool) {
    let mut matches = get_matches(cx, expected);
    let is_found = if cx.b.lanes == 1 { matches[0] } else { cx.b.any_lane(&matches) };
    if cx.b.as_constant(is_found) == Some(0) {
        return;
    } else if cx.b.lanes > cx.plan.remainder_lanes {
        return cx.bail_if(is_found);
    }
    cx.b.begin_if(is_found);
    for (k, part) in (0..).zip(&mut matches) {
        let (lanes, bits) = (u64::from(cx.b.ty(*part).lanes), get_match_bits(cx, *part));
        *part = cx.b.binary_imm(Binary::Shl, bits, k * lanes);
    }
    let bits = cx.b.combine_parts(Binary::Or, &matches);
    let lane = cx.b.unary(Unary::TrailingZeros, bits);
    let index = cx.b.add(cx.version.start, lane);
    emit_stop(cx, call, Status::Found, index);
    cx.b.end_if(&[], &[]);
}
