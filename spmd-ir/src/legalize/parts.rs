//! Values that span several registers: their types, changes of lane size, and reductions.

use super::lanes::{concat_chunks, count_lanes, narrow, widen, with_lanes};
use crate::ssa::{Builder, Type, Value, Values};
use crate::types::{Binary, Scalar};

/// The type of each part of a value with `lanes` numbers of type `elem`.
#[inline]
pub fn part_type(b: &Builder, elem: Scalar, lanes: u32) -> Type {
    Type::vector(elem, lanes.min(b.vector_bytes() >> elem.bytes().trailing_zeros()))
}

/// The number of lanes in all of `parts`.
pub(super) fn count_total_lanes(b: &Builder, parts: &[Value]) -> u32 {
    parts.len() as u32 * count_lanes(b, parts[0])
}

/// The mask `parts` as one that selects lanes of `lane_bytes` bytes.
#[inline]
pub fn resize_mask(b: &mut Builder, parts: &[Value], lane_bytes: u32) -> Values {
    if parts.is_empty() { Values::new() } else { resize_parts(b, parts, Scalar::int(lane_bytes, false)) }
}

/// `parts` as the parts of type `to`, by `Widen` or `Narrow`.
pub(super) fn resize_parts(b: &mut Builder, parts: &[Value], to: Scalar) -> Values {
    let from = b.ty(parts[0]);
    if to == from.elem {
        return parts.into();
    } else if to.bytes() == from.elem.bytes() {
        return parts.iter().map(|&part| b.bitcast(to, part)).collect();
    } else if to.bytes() > from.elem.bytes() {
        let size = part_type(b, to, from.lanes.into()).lanes;
        let (ty, chunk_count) = (Type { elem: to, lanes: size, ..from }, u32::from(from.lanes / size));
        return (0..parts.len() as u32 * chunk_count)
            .map(|k| widen(b, ty, parts[(k / chunk_count) as usize], k % chunk_count))
            .collect();
    } else if let &[only] = parts {
        return Values::inline([narrow(b, to, only, Value::NONE)]);
    }
    let half = from.elem.bytes() / 2;
    let step = if half == to.bytes() { to } else { Scalar::int(half, to.is_signed()) };
    let halved: Values = parts.chunks(2).map(|pair| narrow(b, step, pair[0], pair[1])).collect();
    resize_parts(b, &halved, to)
}

/// One register with `count` lanes of `parts`, from `first` on, which is a multiple of `count`. Absent without parts.
pub(super) fn extract_subvector(b: &mut Builder, parts: &[Value], first: u32, count: u32) -> Value {
    let Some(&part) = parts.first() else { return Value::NONE };
    let (ty, size) = (with_lanes(b.ty(part), count), count_lanes(b, part));
    if count < size {
        return widen(b, ty, parts[(first / size) as usize], first % size / count);
    }
    concat_chunks(b, ty, size, |_, k| parts[((first + k) / size) as usize])
}

/// Combines the lower half of the lanes of `parts` with the upper half by `op`, until one scalar is left.
pub fn reduce_lanes(b: &mut Builder, op: Binary, parts: &[Value]) -> Value {
    let half = count_total_lanes(b, parts) / 2;
    if parts.len() > 1 {
        let (lower, upper) = parts.split_at(parts.len() / 2);
        let combined: Values = lower.iter().zip(upper).map(|(&x, &y)| b.binary(op, x, y)).collect();
        return reduce_lanes(b, op, &combined);
    }
    let [x, y] = [0, half]
        .map(|first| if half == 1 { b.extract(parts[0], first) } else { extract_subvector(b, parts, first, half) });
    let combined = b.binary(op, x, y);
    if half == 1 { combined } else { reduce_lanes(b, op, &[combined]) }
}
