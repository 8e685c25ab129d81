//! Loads in a loop in which each lane advances by one entry from its own start, as over strings or sparse rows.
//!
//! One gather reads the next 16 bytes of every lane, and transposes them into a buffer on the stack, where the next
//! iterations find their columns. Near the end of the slice, it reads one entry into the last column.

use super::gather::gather_group;
use super::group::LoadGroup;
use crate::analysis::LaneRate;
use crate::legalize::{self, BLOCK_BYTES};
use crate::ssa::{Address, Function, Inst, MemoryRegion, Op, Type, Value, Values};
use crate::types::{Binary, Compare, Scalar};
use crate::vectorize::context::Context;
use crate::vectorize::remarks::Decision;

/// The size of the lanes in which blocks are transposed if there are too few for narrower ones.
const WORD_BYTES: u32 = 4;
/// No buffer is added to a stack frame that has this many bytes.
const MAX_FRAME_BYTES: u32 = 16 << 10;
/// The maximum distance in instructions of a load from the start of its loop.
const MAX_DISTANCE: usize = 512;

/// Returns the loop that increments `index` by one, if it is a counter plus values from before that loop.
fn find_counting_loop(element: &Function, index: Value, depth: u32) -> Option<Value> {
    let Inst { op, args: [a, b, ..], .. } = element[index];
    let find_in = |term: Value| find_counting_loop(element, term, depth.checked_sub(1)?);
    match op {
        Op::Binary(Binary::Add) => find_in(a.max(b)).filter(|&header| a.min(b) < header),
        Op::Bound => find_in(a),
        Op::Phi if let (header, Op::Loop) = element.find_phi_marker(index) => {
            (element.get_induction_step(header, index) == Some(1)).then_some(header)
        }
        _ => None,
    }
}

/// Whether `value` is a load that [`emit_load`] can emit. Its `Bound` directly precedes it, and is checked there too.
pub(super) fn is_ragged_load(cx: &Context<'_>, value: Value) -> bool {
    let element = cx.element;
    let Some(&Inst { op: Op::Load { scale, .. }, args: [base, bound, ..], ty, imm: 0, .. }) =
        element.insts.get(value.index())
    else {
        return false;
    };
    let runs_each_iteration = |header: Value| {
        value.index() - header.index() <= MAX_DISTANCE
            && element.iter_top_level(element.region_body(header)).take(MAX_DISTANCE).any(|inst| inst.0 == value)
    };
    cx.info(value).in_loop
        && bound.index() + 1 == value.index()
        && (element[base].op, element[bound].op) == (Op::Base, Op::Bound)
        && matches!(element[element[bound].args[1]].op, Op::Extent(_))
        && cx.info(bound).rate == LaneRate::Varying
        && u32::from(scale) == ty.bytes()
        && ty.bytes() <= WORD_BYTES
        && cx.b.lanes * WORD_BYTES >= BLOCK_BYTES
        && cx.b.stack_size() < MAX_FRAME_BYTES
        && find_counting_loop(element, bound, 4).is_some_and(runs_each_iteration)
}

/// Returns the parts of the load `value`, which has the base of `address`.
pub(super) fn emit_load(cx: &mut Context<'_>, value: Value, address: Address) -> Values {
    cx.record_remark(Decision::BlockedLoad);
    let (elem, bound, b) = (cx.element[value].ty.elem, cx.element[value].args[1], &mut cx.b);
    let ((ty, part_count), size, lanes) = (b.get_parts(elem), elem.bytes(), b.lanes);
    let stack = Address::from_base(b.address(MemoryRegion::Stack, 0));
    let buffer = stack.offset_by(b.reserve_stack(BLOCK_BYTES * lanes, ty.bytes()) as i32);
    // The offset in the buffer of the next column.
    let (cursor, end) = (stack.offset_by(b.reserve_stack(8, 8) as i32), b.u64((BLOCK_BYTES * lanes).into()));
    let preheader_depth = b.loop_depth() - 1;
    b.with_depth(preheader_depth, |b| b.store(cursor, Value::NONE, end));
    let offset = b.load_mutable(Type::U64, cursor, Value::NONE);
    let is_empty = b.compare(Compare::Eq, offset, end);

    let fill_buffer = |cx: &mut Context<'_>, parts: &[Value]| {
        let start = BLOCK_BYTES * lanes - parts.len() as u32 * ty.bytes();
        for (offset, &part) in (start..).step_by(ty.bytes() as usize).zip(parts) {
            cx.b.store(buffer.offset_by(offset as i32), Value::NONE, part);
        }
        Values::inline([cx.b.u64(start.into())])
    };
    let load_block = |cx: &mut Context<'_>| {
        let columns = gather_columns(cx, address, bound, elem);
        fill_buffer(cx, &columns)
    };
    let load_entry = |cx: &mut Context<'_>| {
        let is_inside = compare_with_length(cx, bound, 1);
        cx.require_lanes(&is_inside);
        let group = LoadGroup::new_single(cx, value, address);
        let column = gather_group(cx, &group);
        fill_buffer(cx, &column)
    };
    let refill = |cx: &mut Context<'_>| {
        let has_block = compare_with_length(cx, bound, BLOCK_BYTES / size);
        let lacks_block = cx.b.restrict_mask(&cx.mask, &has_block, false);
        let is_near_end = cx.b.any_lane(&lacks_block);
        cx.emit_if(is_near_end, load_entry, load_block)
    };
    let (offset, b) = (cx.emit_if(is_empty, refill, |_| Values::inline([offset]))[0], &mut cx.b);
    let next = b.binary_imm(Binary::Add, offset, (size * lanes).into());
    b.store(cursor, Value::NONE, next);
    let column = Address { index: offset, ..buffer };
    (0..part_count as u32).map(|k| b.load_mutable(ty, column.offset_by((k * ty.bytes()) as i32), Value::NONE)).collect()
}

/// Returns the mask of the lanes in which `count` entries from the index of `bound` on are below its length.
fn compare_with_length(cx: &mut Context<'_>, bound: Value, count: u32) -> Values {
    let ([index, len, ..], elem) = (cx.element[bound].args, cx.info(bound).operand_type);
    let (indices, len) = (cx.get_vector(index, elem), cx.get_uniform(len));
    let limit = cx.b.binary_imm(Binary::SaturatingSub, len, u64::from(count) - 1);
    let limit = cx.b.cast(elem, limit);
    let limits = cx.b.splat_parts(limit);
    cx.b.map_parts(Op::Compare(Compare::Lt), [&indices, &limits])
}

/// Gathers a block at the index of `bound`, and returns the parts of each of its `elem`s in turn.
fn gather_columns(cx: &mut Context<'_>, address: Address, bound: Value, elem: Scalar) -> Values {
    let indices = cx.get_vector(bound, cx.index_type());
    if cx.b.lanes * elem.bytes() >= BLOCK_BYTES {
        return legalize::gather_blocks(&mut cx.b, address, &indices, elem, &cx.mask);
    }
    let (words, b) = (legalize::gather_blocks(&mut cx.b, address, &indices, Scalar::U32, &cx.mask), &mut cx.b);
    let mut columns = Values::new();
    for word in words.chunks(b.get_parts(Scalar::U32).1) {
        for shift in (0..32).step_by(elem.bits() as usize) {
            let shifted = word.iter().map(|&part| b.binary_imm(Binary::Shr, part, shift)).collect();
            columns.extend(b.convert_parts(shifted, elem));
        }
    }
    columns
}
