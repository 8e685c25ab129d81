//! Loads and stores with a constant stride: full registers and shuffles, unless the stride is large.

use std::ops::Range;

use super::cast::convert;
use super::gather::{gather, scatter};
use super::lanes::{as_unsigned, concat_chunks, count_lanes, fold_index_into_base, is_negative, load, mask_to_ones};
use super::masked::has_masked_load;
use super::parts::{count_total_lanes, extract_subvector, part_type, resize_mask};
use super::shuffle::{count_segment_lanes, deinterleave, interleave};
use crate::ssa::{Address, Builder, Op, Type, Value, Values};
use crate::types::Binary;
use crate::types::Scalar::{self, I32, I64, U8};

/// The widest stride, in bytes, at which whole registers are moved.
const MAX_STRIDE: u64 = 128;
/// A row with more lanes than a segment costs more than a load for each lane, unless it has at most this many.
const MAX_SHORT_ROW_LANES: u32 = 8;

/// Loads lane `k` of `lanes` from `address + k * stride`.
///
/// `element` is the byte range that may be read around an active lane's address; it contains at least the value itself.
/// Without a mask, everything from the first element to the last may be read. Fields of one struct share their loads.
#[expect(clippy::too_many_arguments, reason = "they are the independent facts about one access")]
pub fn load_strided(
    b: &mut Builder,
    address: Address,
    stride: i64,
    elem: Scalar,
    lanes: u32,
    mask: &[Value],
    mutable: bool,
    element: Range<i32>,
) -> Values {
    let (ty, size) = (part_type(b, elem, lanes), elem.bytes());
    let (count, mask) = (u32::from(ty.lanes), resize_mask(b, mask, size));
    let part_mask = |k: u32| mask.get(k as usize).copied().unwrap_or(Value::NONE);
    if stride == size.into() {
        return (0..lanes / count)
            .map(|k| load(b, ty, address.offset_by((k * ty.bytes()) as i32), part_mask(k), mutable))
            .collect();
    }
    let segment = if mask.is_empty() { count_segment_lanes(b, ty) } else { count };
    // Legalized masked loads are too slow to be profitable for few lanes.
    let is_cheap = mask.is_empty() || count > 8 || has_masked_load(b, ty, address, mask[0]);
    let max_width = segment.max(MAX_SHORT_ROW_LANES.min(2 * segment));
    let Some(width) = compute_row_width(stride, size).filter(|&width| width <= max_width && is_cheap) else {
        let (address, offsets) = build_lane_offsets(b, address, stride, lanes);
        return gather(b, address, &offsets, elem, &mask, mutable);
    };
    // A row starts with the lanes of the element that come before this one, unless the element is wider than a row.
    let before = (element.start.unsigned_abs() / size).min(width - 1);
    let readable = (before + element.end as u32 / size).min(width);
    let part = |k| {
        let lowest = if stride > 0 { k * count } else { (k + 1) * count - 1 };
        let address = address.offset_by(lowest as i32 * stride as i32 - (before * size) as i32);
        let mask = to_memory_order(b, stride, part_mask(k));
        let end = (segment - 1) * width + readable;
        let register = |register: u32| {
            let first = (register * segment).min(end - segment);
            if mask != Value::NONE {
                let mask = build_row_mask(b, mask, first, width, readable);
                return load(b, ty, address.offset_by((first * size) as i32), mask, mutable);
            }
            // Fields of every type load bytes, so that they share the loads.
            let bytes = concat_chunks(b, Type::vector(U8, ty.bytes()), segment * size, |b, byte| {
                let address = address.offset_by((byte * width + first * size) as i32);
                load(b, Type::vector(U8, segment * size), address, Value::NONE, mutable)
            });
            b.bitcast(elem, bytes)
        };
        let rows: Values = (0..width).map(register).collect();
        let values = deinterleave(b, segment, &rows, before, end);
        to_memory_order(b, stride, values)
    };
    (0..lanes / count).map(part).collect()
}

/// Stores the `fields` of lane `k`, each at its offset from `address + k * stride`.
///
/// The bytes of an active lane's `stride` that no field covers may be overwritten. `stream` requires an aligned address
/// and no mask, and bypasses the cache where full registers are stored.
pub fn store_fields(
    b: &mut Builder,
    address: Address,
    stride: i64,
    fields: &[(u32, &[Value])],
    mask: &[Value],
    stream: bool,
) {
    let size_of = |b: &Builder, parts: &[Value]| b.ty(parts[0]).elem.bytes();
    let Some(size) = fields.iter().map(|(_, parts)| size_of(b, parts)).max() else { return };
    if let &[(0, parts)] = fields
        && stride == size.into()
    {
        let (mask, bytes) = (resize_mask(b, mask, size), b.ty(parts[0]).bytes() as i32);
        let op = Op::Store { scale: address.scale, stream: stream && bytes >= 16 };
        for (k, &part) in parts.iter().enumerate() {
            let mask = mask.get(k).copied().unwrap_or(Value::NONE);
            b.access(op, Type::VOID, address.offset_by(k as i32 * bytes), mask, part);
        }
        return;
    }
    let total = count_total_lanes(b, fields[0].1);
    let is_aligned = fields.iter().all(|&(offset, parts)| offset.is_multiple_of(size_of(b, parts)));
    let Some(width) = compute_row_width(stride, size).filter(|&width| is_aligned && width as usize <= 4 * fields.len())
    else {
        let (address, offsets) = build_lane_offsets(b, address, stride, total);
        return fields
            .iter()
            .for_each(|&(offset, parts)| scatter(b, address.offset_by(offset as i32), &offsets, parts, mask));
    };
    let (columns, mask) = (pack_fields(b, fields, size, width), resize_mask(b, mask, size));
    let ty = part_type(b, Scalar::int(size, false), total);
    let count = u32::from(ty.lanes);
    let segment = if mask.is_empty() && width > 1 { count_segment_lanes(b, ty) } else { count };
    let stream = stream && stride > 0 && segment * size >= 16;
    for k in 0..total / count {
        let lowest = if stride > 0 { k * count } else { (k + 1) * count - 1 };
        let address = address.offset_by(lowest as i32 * stride as i32);
        let mask = to_memory_order(b, stride, mask.get(k as usize).copied().unwrap_or(Value::NONE));
        let part = &columns[(k * width) as usize..][..width as usize];
        let part: Values = part.iter().map(|&values| to_memory_order(b, stride, values)).collect();
        let rows = interleave(b, segment, &part);
        for start in (0..count).step_by(segment as usize) {
            for (register, &values) in (0..).zip(&rows).filter(|(_, values)| values.to_option().is_some()) {
                let mask =
                    mask.to_option().map_or(mask, |mask| build_row_mask(b, mask, register * segment, width, width));
                let address = address.offset_by(((start * width + register * segment) * size) as i32);
                let values = extract_subvector(b, &[values], start, segment);
                b.access(Op::Store { scale: address.scale, stream }, Type::VOID, address, mask, values);
            }
        }
    }
}

/// The `width` columns of `size` bytes that `fields` make up, for one part after another. Padding is absent.
fn pack_fields(b: &mut Builder, fields: &[(u32, &[Value])], size: u32, width: u32) -> Values {
    let elem = Scalar::int(size, false);
    let total = count_total_lanes(b, fields[0].1);
    let parts = total / u32::from(part_type(b, elem, total).lanes);
    let mut columns = crate::ssa::repeat_value(Value::NONE, (parts * width) as usize);
    for &(offset, parts) in fields {
        let bits: Values = parts.iter().map(|&part| as_unsigned(b, part)).collect();
        for (k, part) in (0..).zip(convert(b, &bits, elem, true)) {
            let shifted = b.binary_imm(Binary::Shl, part, (offset % size * 8).into());
            let column = &mut columns[(k * width + offset / size) as usize];
            *column = column.to_option().map_or(shifted, |others| b.or(others, shifted));
        }
    }
    columns
}

/// `stride` in lanes of `size` bytes, if it is a multiple of `size` and at most [`MAX_STRIDE`].
fn compute_row_width(stride: i64, size: u32) -> Option<u32> {
    let bytes = stride.unsigned_abs();
    ((1..=MAX_STRIDE).contains(&bytes) && bytes.is_multiple_of(size.into())).then(|| bytes as u32 / size)
}

/// An address and indices that put lane `k` of `lanes` at `address + k * stride`.
fn build_lane_offsets(b: &mut Builder, address: Address, stride: i64, lanes: u32) -> (Address, Values) {
    let is_small = stride.unsigned_abs() < u64::from((1 << 31) / lanes);
    let ty = part_type(b, if is_small { I32 } else { I64 }, lanes);
    let part = |first: u32| b.vector(ty, |k| stride.wrapping_mul((first + k).into()) as u64);
    let offsets = (0..lanes).step_by(ty.lanes.into()).map(part).collect();
    (fold_index_into_base(b, address), offsets)
}

/// The vector or mask `x`, reversed if `stride` is negative. It may be absent.
fn to_memory_order(b: &mut Builder, stride: i64, x: Value) -> Value {
    if stride > 0 || x == Value::NONE {
        return x;
    }
    let last = count_lanes(b, x) - 1;
    if b.ty(x).is_mask() {
        let active = shuffle_mask(b, x, |k| last - k);
        return is_negative(b, active);
    }
    b.shuffle(x, Value::NONE, |k| last - k)
}

/// Integers with every bit set in each lane `k` for which lane `select_lane(k)` of `mask` is true.
fn shuffle_mask(b: &mut Builder, mask: Value, select_lane: impl Fn(u32) -> u32) -> Value {
    let active = mask_to_ones(b, Type::vector(b.ty(mask).elem, count_lanes(b, mask)), mask);
    b.shuffle(active, Value::NONE, select_lane)
}

/// The mask for the register that starts at lane `first` of rows of `width` lanes, given each row's `mask`. Only the
/// first `used` lanes of a row are active.
fn build_row_mask(b: &mut Builder, mask: Value, first: u32, width: u32, used: u32) -> Value {
    if width == 1 {
        return mask;
    }
    let mut active = shuffle_mask(b, mask, |k| (first + k) / width);
    if used < width {
        let is_used = b.vector(b.ty(active), |k| if (first + k) % width < used { u64::MAX } else { 0 });
        active = b.and(active, is_used);
    }
    is_negative(b, active)
}
