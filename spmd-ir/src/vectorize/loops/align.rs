//! Peels elements off a long inner loop, so that the main loop's first output, or else an input, is aligned.

use crate::analysis::{Hoist, LaneRate};
use crate::ssa::{Address, Inst, Label, Op, Value, Values};
use crate::types::{Binary, Compare, Unary};
use crate::vectorize::access::{compute_output_address, compute_pointer, is_dense_output};
use crate::vectorize::context::Context;

/// The minimum number of iterations of the main loop for which alignment pays.
const MIN_ALIGNED_ITERATIONS: u64 = 8;

/// Whether computing an element twice is harmless: the sink stores it, and the kernel reads no output.
pub(super) fn is_idempotent(cx: &Context<'_>) -> bool {
    cx.request.sink.stores() && !cx.element.insts.iter().any(|inst| inst.op == Op::Previous)
}

/// Whether the main loop writes the first output with non-temporal stores.
pub(super) fn streams_output(cx: &Context<'_>) -> bool {
    cx.request.variant.streaming && aligns_output(cx) && is_idempotent(cx)
}

/// Whether an iteration of the main loop covers whole registers of elements of `size` bytes.
fn fills_registers(cx: &Context<'_>, size: u32) -> bool {
    (cx.plan.main_lanes * size).is_multiple_of(cx.b.vector_bytes())
}

fn aligns_output(cx: &Context<'_>) -> bool {
    let size = cx.request.body.signature.outputs[0].size;
    let is_alignable = fills_registers(cx, size) && size.is_power_of_two() && size <= 16;
    cx.plan.align && cx.request.sink.stores() && is_dense_output(cx, 0, cx.axis) && is_alignable
}

/// Returns the first contiguous load whose address is known before the loop, if aligning it pays.
fn find_alignable_load(cx: &Context<'_>) -> Option<Inst> {
    let is_alignable = |inst: &&Inst| {
        let size = inst.ty.bytes();
        inst.op == Op::Load { scale: size as u8, mutable: false }
            && fills_registers(cx, size)
            && (cx.analysis.exact.get(inst.args[1].index()))
                .is_some_and(|index| index.rate == LaneRate::Affine(Some(1)) && index.hoist == Hoist::Unconditional)
    };
    cx.element.insts.iter().filter(|_| cx.plan.align).find(is_alignable).copied()
}

/// Exits `block` if the loop up to `limit` is long and not aligned. It passes `results`, of which the last, a maximum
/// element count, is replaced by the distance to alignment.
pub(super) fn exit_if_unaligned(cx: &mut Context<'_>, block: Label, results: &[Value], limit: Value) {
    let (address, size) = if aligns_output(cx) {
        (compute_output_address(cx, 0).0, cx.request.body.signature.outputs[0].size)
    } else if let Some(load) = find_alignable_load(cx) {
        let address = Address { base: cx.get_uniform(load.args[0]), ..load.address() };
        (cx.get_affine(load.args[1]).index_address(&mut cx.b, address, cx.version.start), load.ty.bytes())
    } else {
        return;
    };
    let (streams, vector_bytes, b) = (streams_output(cx), cx.b.vector_bytes(), &mut cx.b);
    let min_count = if streams { 0 } else { MIN_ALIGNED_ITERATIONS * u64::from(cx.plan.main_lanes) };
    let (count, min_count) = (b.sub(limit, cx.version.start), b.u64(min_count));
    let is_long = b.compare(Compare::Le, min_count, count);
    b.begin_if(is_long);
    let pointer = compute_pointer(b, address);
    let bytes = b.unary(Unary::Neg, pointer);
    let bytes = b.binary_imm(Binary::And, bytes, u64::from(vector_bytes) - 1);
    // Non-temporal stores require alignment, so an output whose elements straddle it never reaches the main loop.
    let bytes = b.binary_imm(Binary::Add, bytes, if streams { u64::from(size) - 1 } else { 0 });
    let distance = b.binary_imm(Binary::Div, bytes, size.into());
    let (mut results, last) = (Values::from(results), results.len() - 1);
    results[last] =
        if vector_bytes <= size * cx.plan.remainder_lanes { distance } else { b.min(distance, results[last]) };
    let is_unaligned = b.compare_imm(Compare::Ne, distance, 0);
    b.exit(block, is_unaligned, &results);
    b.end_if(&[], &[]);
}
