//! Results that are copies of large local arrays. A loop transposes each from the lanes' layout to the elements'.

use std::ops::Range;

use super::address::compute_pointer;
use super::output::compute_output_index;
use crate::legalize::{self, BLOCK_BYTES};
use crate::ssa::{Address, Function, MemoryRegion, Op, Value};
use crate::types::{Binary, Compare, ScalarField};
use crate::vectorize::context::Context;

/// The minimum size of a copy. An output this large is stored one field at a time, which leaves the other bytes alone.
const MIN_BYTES: u32 = 256;

/// Returns the first range of `fields` whose `results` are adjacent scalars of a local array, as they are after the last
/// store. Its length is a multiple of the lanes of a register.
pub fn find_array_copy(
    function: &Function,
    fields: &[ScalarField],
    results: &[Value],
    vector_bytes: u32,
) -> Option<Range<usize>> {
    (fields.len() as u32 >= MIN_BYTES / 8).then_some(())?;
    let last_store = function.iter().rfind(|(_, inst)| matches!(inst.op, Op::Store { .. }))?.0;
    // The array, and the distance from the output, are the same for all fields of a copy.
    let get_source = |field: usize| {
        let (load, ScalarField { output, offset, ty }) = (&function[results[field]], fields[field]);
        let is_local = matches!(load.op, Op::Load { mutable: true, .. }) && load.args[1] == Value::NONE;
        (is_local && results[field] > last_store)
            .then(|| (output, ty, load.args[0], load.imm.wrapping_sub(offset.into())))
    };
    let mut start = 0;
    while let Some(first) = fields.get(start) {
        let (source, size) = (get_source(start), first.ty.bytes());
        let follows =
            |&k: &usize| get_source(k) == source && fields[k].offset == first.offset + (k - start) as u32 * size;
        let count = (start..fields.len()).take_while(|k| source.is_some() && follows(k)).count();
        let whole_count = count - count % (vector_bytes / size) as usize;
        if whole_count as u32 * size >= MIN_BYTES {
            return Some(start..start + whole_count);
        }
        start += count.max(1);
    }
    None
}

/// Whether there are enough lanes for [`emit_array_copy`] to transpose scalars of `field`'s type.
pub(super) fn can_transpose(cx: &Context<'_>, field: ScalarField) -> bool {
    cx.b.lanes * field.ty.bytes() >= BLOCK_BYTES
}

/// Stores `count` scalars from `field` on, of which the first is the result of the local `load`.
pub(super) fn emit_array_copy(cx: &mut Context<'_>, field: ScalarField, load: Value, count: usize) {
    let (load, elem, lanes) = (cx.element[load], field.ty, cx.b.lanes);
    let (origin, index) = compute_output_index(cx, field.output.into());
    let (size, lane_count, b) = (elem.bytes(), cx.version.count, &mut cx.b);
    let first = index.index_address(b, origin.offset_by(field.offset as i32), cx.version.start);
    let (first, element_bytes) =
        (compute_pointer(b, first), b.binary_imm(Binary::Mul, index.stride, origin.scale.into()));
    let array = b.address(MemoryRegion::Stack, 0);
    let array = b.binary_imm(Binary::Add, array, (cx.element[load.args[0]].imm + load.imm) * u64::from(lanes));
    let (row_bytes, vector_bytes) = (b.u64((lanes * size).into()), b.vector_bytes());

    // The outer loop takes a block of lanes at a time, so that it writes few rows at once.
    let (zero, outer) = (b.u64(0), b.begin_loop());
    let lane = b.add_loop_phi(outer, zero);
    let [source, destination] = [(array, b.u64(size.into())), (first, element_bytes)].map(|(base, stride)| {
        let offset = b.mul(lane, stride);
        b.add(base, offset)
    });
    let (active_count, inner) = (b.sub(lane_count, lane), b.begin_loop());
    let offset = b.add_loop_phi(inner, zero);
    let source_offset = b.binary_imm(Binary::Mul, offset, lanes.into());
    let source = Address::from_base(b.add(source, source_offset));
    for (k, row) in (0..).zip(legalize::load_strided_blocks(b, source, row_bytes, elem, vector_bytes / size)) {
        let distance = b.binary_imm(Binary::Mul, element_bytes, k);
        let address = Address { index: offset, ..Address::from_base(b.add(destination, distance)) };
        let is_conditional = k > 0 && !cx.version.tail.is_empty();
        if is_conditional {
            let is_active = b.compare_imm(Compare::NotLe, active_count, k);
            b.begin_if(is_active);
        }
        b.store(address, Value::NONE, row);
        if is_conditional {
            b.end_if(&[], &[]);
        }
    }
    let next_offset = b.binary_imm(Binary::Add, offset, vector_bytes.into());
    let is_done = b.compare_imm(Compare::Eq, next_offset, count as u64 * u64::from(size));
    b.exit(inner, is_done, &[]);
    b.end_loop(&[next_offset]);
    let next_lane = b.binary_imm(Binary::Add, lane, (BLOCK_BYTES / size).into());
    let is_done = b.compare(Compare::Le, lane_count, next_lane);
    b.exit(outer, is_done, &[]);
    b.end_loop(&[next_lane]);
}
