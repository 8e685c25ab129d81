//! Loads at an index that has a [`LanePattern`]: plain loads and constant shuffles.

use std::ops::Range;

use super::address::find_loaded_element;
use crate::legalize;
use crate::ssa::{Address, Builder, Inst, Type, Value, Values};
use crate::vectorize::context::Context;
use crate::vectorize::pattern::LanePattern;
use crate::vectorize::remarks::Decision;

/// The maximum number of loads for one register of the result.
const MAX_LOADS: usize = 4;
/// The maximum distance in bytes of a lane from the base of its pattern.
const MAX_DISTANCE: i64 = 1 << 24;

/// Returns the parts of `load`, which has the base and offset of `address`, unless they take too many loads.
pub(super) fn try_load(cx: &mut Context<'_>, load: &Inst, address: Address, pattern: &LanePattern) -> Option<Values> {
    let (ty, size, scale) = (cx.b.get_parts(load.ty.elem).0, load.ty.bytes() as i32, i32::from(address.scale));
    let (lo, hi) = pattern.get_span();
    if scale < size || hi.max(-lo) * i64::from(scale) > MAX_DISTANCE {
        return None;
    }
    // From here on, positions count entries of the loaded type. All between the first element and the last may be read.
    let to_position = |offset: i64| offset as i32 * (scale / size);
    let element = find_loaded_element(cx, load).map_or(0..size, |(_, bytes)| bytes);
    let fields = element.start / size..element.end / size;
    let readable = to_position(lo) + fields.start..to_position(hi) + fields.end;
    let address = Address { index: pattern.base, ..address };
    let mut parts = Values::new();
    for offsets in pattern.offsets.chunks(ty.lanes.into()) {
        let positions: Vec<i32> = offsets.iter().map(|&offset| to_position(offset)).collect();
        let (first, stride) = (address.offset_by(positions[0] * size), positions[1] - positions[0]);
        parts.push(if stride != 0 && positions.array_windows().all(|[a, b]| b - a == stride) {
            let (stride, element) = (i64::from(stride * size), if stride == 1 { 0..size } else { element.clone() });
            legalize::load_strided(&mut cx.b, first, stride, ty.elem, ty.lanes.into(), &[], false, element)[0]
        } else {
            load_shuffled(&mut cx.b, ty, address, &positions, &fields, &readable)?
        });
    }
    cx.record_remark(Decision::PeriodicLoad);
    Some(parts)
}

/// Loads the entry at each of `positions`. The entries at `fields` from one belong to the same element, so that the
/// loads for all its fields are the same.
fn load_shuffled(
    b: &mut Builder,
    ty: Type,
    address: Address,
    positions: &[i32],
    fields: &Range<i32>,
    readable: &Range<i32>,
) -> Option<Value> {
    let (lanes, size) = (u32::from(ty.lanes), ty.elem.bytes() as i32);
    let span = (positions.iter().max()? - positions.iter().min()?) as usize + fields.len();
    let width = span.next_power_of_two().min(1 << readable.len().ilog2()).min(lanes as usize) as i32;
    let (mut is_loaded, mut result) = (vec![false; positions.len()], Value::NONE);
    for _ in 0..=MAX_LOADS {
        let missing = positions.iter().zip(&is_loaded).filter(|(_, is_loaded)| !**is_loaded);
        let Some(first) = missing.map(|(&position, _)| position).min() else { return Some(result) };
        let start = (first + fields.start.max(1 - width)).min(readable.end - width);
        let source = address.offset_by(start * size);
        let loaded = if width == 1 {
            let entry = b.load(ty.elem, source, Value::NONE);
            b.splat(ty, entry)
        } else {
            let entries = b.load(Type::vector(ty.elem, width as u32), source, Value::NONE);
            b.reinterpret(ty, entries)
        };
        let find_entry = |lane: u32| u32::try_from(positions[lane as usize] - start).ok().filter(|&k| k < width as u32);
        result = match result.to_option() {
            None if width == 1 => loaded,
            None => b.shuffle(loaded, Value::NONE, |lane| find_entry(lane).unwrap_or(0)),
            Some(earlier) => b.shuffle(earlier, loaded, |lane| find_entry(lane).map_or(lane, |entry| lanes + entry)),
        };
        (0..).zip(&mut is_loaded).for_each(|(lane, is_loaded)| *is_loaded |= find_entry(lane).is_some());
    }
    None
}
