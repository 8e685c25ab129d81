//! Loads at unrelated addresses.

use super::address::has_gather;
use super::group::{LoadGroup, choose_column_size};
use crate::legalize::{self, BLOCK_BYTES};
use crate::ssa::{Value, Values, repeat_value};
use crate::types::{Binary, Scalar};
use crate::vectorize::context::Context;

/// Returns the parts of each load of `group`, one load after another, from one gather.
pub(super) fn gather_group(cx: &mut Context<'_>, group: &LoadGroup) -> Values {
    let (indices, mask) = (cx.get_vector(group.index, cx.index_type()), cx.mask.clone());
    let is_native = |mask| has_gather(cx, group.elem, indices[0], mask);
    let starts_before_buffer = group.address.offset + group.word.start < 0;
    if mask.is_empty()
        || is_native(Value::NONE)
        || is_native(mask[0]) && !cx.version.tail.is_empty()
        || starts_before_buffer
    {
        return gather_words(cx, group, &indices, &mask);
    }
    // Each lane gets an unmasked scalar load. If one is active, the buffer has a first element for the others to read.
    let index_type = cx.b.ty(indices[0]);
    let (any_active, zero) = (cx.b.any_lane(&mask), cx.b.constant(index_type, 0));
    let mut undefined = Values::new();
    for &(load, _) in &group.loads {
        let (ty, part_count) = cx.b.get_parts(cx.element[load].ty.elem);
        undefined.extend(repeat_value(cx.b.undef(ty), part_count));
    }
    let gather_unmasked = |cx: &mut Context<'_>| {
        let indices = cx.b.blend(&mask, &indices, &repeat_value(zero, indices.len()));
        gather_words(cx, group, &indices, &[])
    };
    cx.emit_if(any_active, gather_unmasked, |_| undefined)
}

/// Gathers the word or block of `group` at `indices`, and extracts each load from it.
fn gather_words(cx: &mut Context<'_>, group: &LoadGroup, indices: &[Value], mask: &[Value]) -> Values {
    let (LoadGroup { loads, word, .. }, elem, b) = (group, group.elem, &mut cx.b);
    if loads.len() == 1 {
        return legalize::gather(b, group.address, indices, elem, mask, false);
    }
    let (address, is_block) = (group.address.offset_by(word.start), word.len() == BLOCK_BYTES as usize);
    let size = if is_block { choose_column_size(cx.element, loads) } else { word.len() as i32 };
    let column = if size == elem.bytes() as i32 { elem } else { Scalar::int(size as u32, false) };
    let columns = if is_block {
        legalize::gather_blocks(b, address, indices, column, mask)
    } else {
        legalize::gather(b, address, indices, column, mask, false)
    };
    let (part_count, mut parts) = (b.get_parts(column).1, Values::new());
    for &(load, distance) in loads {
        let (elem, offset) = (cx.element[load].ty.elem, distance - word.start);
        let shift_part = |&part: &Value| {
            let bits = b.bitcast(column.unsigned(), part);
            b.binary_imm(Binary::Shr, bits, 8 * (offset % size) as u64)
        };
        let shifted = columns[(offset / size) as usize * part_count..][..part_count].iter().map(shift_part).collect();
        let bits = b.convert_parts(shifted, elem.unsigned());
        parts.extend(bits.into_iter().map(|part| b.bitcast(elem, part)));
    }
    parts
}
