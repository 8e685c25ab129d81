//! A float sum in the order of [`sum_block`](crate::target::sum_block), with the accumulators in registers.
//!
//! The elements of an iteration are added to the first accumulators, which then rotate by as many lanes. After whole
//! registers that costs nothing, and folding by halves gives the same bits from any rotation. An iteration in which a
//! block ends splits its lanes between that block and the next, so the loops need not start on a block boundary.
//!
//! The state is `[total, remaining, cursor, accumulators..]`: the bits of the `f64` sum of the finished blocks, which
//! thus take no vector register; the number of elements that the current block still takes; and the address for its
//! sum, or 0.

use std::mem::offset_of;

use crate::legalize;
use crate::ssa::{Address, Builder, Inst, Op, Type, Value, Values, repeat_value};
use crate::target::{Frame, SUM_ACCUMULATOR_BYTES, SUM_BLOCK_LEN};
use crate::types::{Binary, Compare, Scalar};
use crate::vectorize::context::Context;

/// The number of scalars that precede the accumulators in the state.
const SCALAR_COUNT: usize = 3;

fn create_accumulators(b: &mut Builder, ty: Type) -> Values {
    repeat_value(b.constant(ty, ty.elem.sign_bit()), SUM_ACCUMULATOR_BYTES / ty.bytes() as usize)
}

fn join_state<const N: usize>(scalars: [Value; SCALAR_COUNT], registers: [&[Value]; N]) -> Values {
    scalars.into_iter().chain(registers.into_iter().flatten().copied()).collect()
}

fn split_state(state: &[Value]) -> ([Value; SCALAR_COUNT], &[Value]) {
    let (scalars, accumulators) = state.split_first_chunk().expect("the state starts with its scalars");
    (*scalars, accumulators)
}

pub(super) fn create_state(cx: &mut Context<'_>, ty: Type) -> Values {
    let (cursor, b) = (cx.read_frame(offset_of!(Frame, block_sums)), &mut cx.b);
    let scalars = [b.u64(Scalar::F64.sign_bit()), b.constant(Scalar::I64, SUM_BLOCK_LEN as u64), cursor];
    join_state(scalars, [&create_accumulators(b, ty)])
}

/// Returns `state` after the current iteration, whose elements are the first lanes of `addends`.
pub(super) fn add_elements(cx: &mut Context<'_>, state: &[Value], addends: &[Value]) -> Values {
    let (([total, remaining, cursor], accumulators), ty) = (split_state(state), cx.b.ty(addends[0]));
    let count = cx.b.cast(Scalar::I64, cx.version.count);
    let (next_remaining, zero) = (cx.b.sub(remaining, count), cx.b.constant(Scalar::I64, 0));
    // The branch leaves the additions after it, so that its usual arm is empty and moves no register.
    let continue_block = |_: &mut Context<'_>| join_state([total, next_remaining, cursor], [accumulators, addends]);
    let end_block = |cx: &mut Context<'_>| {
        let b = &mut *cx.b;
        b.stop_hoisting();
        let boundary = b.cast(ty.elem, remaining);
        let (boundary, identity) = (b.splat(ty, boundary), b.constant(ty, ty.elem.sign_bit()));
        let (mut finished, mut after) = (Values::from(accumulators), Values::new());
        for (part, &addend) in (0..).zip(addends) {
            let lane_indices = b.vector(ty, |k| ty.elem.round((part * u32::from(ty.lanes) + k).into()));
            let is_before = b.compare(Compare::Lt, lane_indices, boundary);
            let before = b.select(is_before, addend, identity);
            finished = add_rotating(b, finished, &[before]);
            after.push(b.select(is_before, identity, addend));
        }
        let (total, cursor) = finish_block(cx, total, cursor, &finished);
        let remaining = cx.b.binary_imm(Binary::Add, next_remaining, SUM_BLOCK_LEN as u64);
        join_state([total, remaining, cursor], [&create_accumulators(&mut cx.b, ty), &after])
    };
    let has_capacity = cx.b.compare(Compare::Lt, zero, next_remaining);
    let merged = cx.emit_if(has_capacity, continue_block, end_block);
    let (scalars, registers) = split_state(&merged);
    let (accumulators, addends) = registers.split_at(accumulators.len());
    let accumulators = add_rotating(&mut cx.b, accumulators.into(), addends);

    let rotation = u64::from(ty.lanes) * addends.len() as u64;
    // After the last iteration of a call, any rotation is correct.
    let is_single_loop = cx.plan.is_single_loop;
    let count = cx.version.max_count.to_option().filter(|_| is_single_loop).unwrap_or(cx.version.count);
    let is_partial = cx.b.compare_imm(Compare::Ne, count, rotation);
    let undo_excess = |cx: &mut Context<'_>| {
        let full_count = cx.b.u64(rotation);
        let excess = cx.b.sub(full_count, count);
        rotate_right(&mut cx.b, accumulators.clone(), excess, rotation)
    };
    join_state(scalars, [&cx.emit_if(is_partial, undo_excess, |_| accumulators.clone())])
}

/// Returns the bits of the `f64` sum of all elements.
pub(super) fn finish_sum(cx: &mut Context<'_>, state: &[Value]) -> Value {
    let ([total, _, cursor], accumulators) = split_state(state);
    finish_block(cx, total, cursor, accumulators).0
}

/// Folds `accumulators`, and returns `total` and `cursor` after their block.
fn finish_block(cx: &mut Context<'_>, total: Value, cursor: Value, accumulators: &[Value]) -> (Value, Value) {
    let sum = legalize::reduce_lanes(&mut cx.b, Binary::Add, accumulators);
    let sum = cx.b.cast(Scalar::F64, sum);
    let store_sum = |cx: &mut Context<'_>| {
        cx.b.store(Address::from_base(cursor), Value::NONE, sum);
        Values::inline([cx.b.binary_imm(Binary::Add, cursor, 8)])
    };
    let has_buffer = cx.b.compare_imm(Compare::Ne, cursor, 0);
    let cursor = cx.emit_if(has_buffer, store_sum, |_| Values::inline([cursor]))[0];
    let total = cx.b.bitcast(Scalar::F64, total);
    let total = cx.b.add(total, sum);
    (cx.b.bitcast(Scalar::U64, total), cursor)
}

/// Adds each of `addends` to the first of `accumulators`, which then rotate left by one register.
fn add_rotating(b: &mut Builder, mut accumulators: Values, addends: &[Value]) -> Values {
    for &addend in addends {
        accumulators[0] = b.add(accumulators[0], addend);
        accumulators.rotate_left(1);
    }
    accumulators
}

/// Rotates `registers` right by `distance` lanes, which is below `limit`, a power of two.
///
/// It stays in registers: a load that straddles two stores would wait for all earlier work to retire.
fn rotate_right(b: &mut Builder, mut registers: Values, distance: Value, limit: u64) -> Values {
    let (ty, register_count) = (b.ty(registers[0]), registers.len() as u64);
    let lanes = u64::from(ty.lanes);
    for shift in (0..(limit / lanes).min(register_count).ilog2()).map(|bit| 1 << bit) {
        let bit = b.binary_imm(Binary::And, distance, shift * lanes);
        let is_set = b.compare_imm(Compare::Ne, bit, 0);
        let (is_set, mut shifted) = (b.splat(ty.condition(), is_set), registers.clone());
        shifted.rotate_right(shift as usize);
        registers
            .iter_mut()
            .zip(shifted)
            .for_each(|(register, shifted)| *register = b.select(is_set, shifted, *register));
    }
    let (lane_shift, mut lower) = (b.binary_imm(Binary::And, distance, lanes - 1), registers.clone());
    lower.rotate_right(1);
    let pairs = lower.into_iter().zip(registers);
    if let Some(lane_shift) = b.as_constant(lane_shift) {
        return pairs.map(|(low, high)| b.shuffle(low, high, |k| k + (lanes - lane_shift) as u32)).collect();
    }
    let index_type = ty.with_elem(ty.elem.unsigned());
    let (upper, lane_shift) = (b.vector(index_type, |k| lanes + u64::from(k)), b.cast(index_type.elem, lane_shift));
    let lane_shift = b.splat(index_type, lane_shift);
    let indices = b.sub(upper, lane_shift);
    pairs.map(|(low, high)| b.push(Inst::new(Op::Permute, ty, [low, high, indices]))).collect()
}
