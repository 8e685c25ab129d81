//! Deinterleaves rows of equal lanes into columns, and interleaves columns into rows.
//!
//! Rows are in memory order, in as many registers as a row has lanes. Shuffles stay within **segments**: runs of lanes,
//! each with its own rows. A segment is a whole register if the machine shuffles across blocks cheaply, and otherwise a
//! block.

use super::lanes::{BLOCK_BYTES, count_lanes, supports};
use crate::ssa::{Builder, Op, Type, Value, Values};

/// Whether one instruction selects any lanes of two registers of type `ty`.
fn has_full_shuffle(b: &Builder, ty: Type) -> bool {
    supports(b, Op::Permute, ty, [Value(0); 3])
}

/// The number of lanes in a segment of registers of type `ty`.
pub(super) fn count_segment_lanes(b: &Builder, ty: Type) -> u32 {
    if has_full_shuffle(b, ty) { ty.lanes.into() } else { (BLOCK_BYTES / ty.elem.bytes()).min(ty.lanes.into()) }
}

/// The same shuffle in each segment of `segment` lanes. `locate` returns whether the source is `y`, and its lane.
fn shuffle_segments(b: &mut Builder, segment: u32, x: Value, y: Value, locate: impl Fn(u32) -> (bool, u32)) -> Value {
    let count = count_lanes(b, x);
    b.shuffle(x, y, |k| {
        let (second, lane) = locate(k & (segment - 1));
        u32::from(second) * count + (k & !(segment - 1)) + lane
    })
}

/// In each segment, lane `k` is lane `source_lane(k).1` of `sources[source_lane(k).0]`, or undefined for `None`.
fn merge_sources(
    b: &mut Builder,
    segment: u32,
    sources: &[Value],
    source_lane: impl Fn(u32) -> Option<(u32, u32)>,
) -> Option<Value> {
    // For each result lane, its source register and source lane. An undefined lane keeps its own index.
    let (mut from, mut lane_indices) = ([Value::NONE; 64], std::array::from_fn::<_, 64, _>(|k| k as u8));
    // For each source lane, the register that it is read from, and whether any lane is read from two registers.
    let (mut owners, mut collide) = ([Value::NONE; 64], false);
    let (mut used, mut latest) = (Values::new(), Value::NONE);
    for k in 0..segment.min(64) {
        let Some((source, lane)) = source_lane(k) else { continue };
        let source = sources[source as usize];
        (from[k as usize], lane_indices[k as usize]) = (source, lane as u8);
        let owner = std::mem::replace(&mut owners[lane as usize], source);
        collide |= owner != Value::NONE && owner != source;
        if std::mem::replace(&mut latest, source) != source && !used.contains(&source) {
            used.push(source);
        }
    }
    let source_of = |k: u32| (from[k as usize % 64], u32::from(lane_indices[k as usize % 64]));
    let (&first, rest) = used.split_first()?;
    let last_step = |b: &mut Builder, x, y| {
        shuffle_segments(b, segment, x, y, |k| (y != Value::NONE && source_of(k).0 == y, source_of(k).1))
    };
    if rest.len() > 1 && collide || rest.len() == 1 {
        // One shuffle combines the first two sources, and each further one is merged into the result.
        let pair = last_step(b, first, rest[0]);
        return Some(rest[1..].iter().fold(pair, |placed, &next| {
            shuffle_segments(b, segment, placed, next, |k| match source_of(k) {
                (source, lane) if source == next => (true, lane),
                _ => (false, k),
            })
        }));
    }
    // Blends are cheaper than shuffles, and leave every lane where it was.
    let (blended, last) = match rest.split_last() {
        Some((&last, others)) if has_full_shuffle(b, b.ty(first)) => (others, last),
        _ => (rest, Value::NONE),
    };
    let blend = |all, &next| shuffle_segments(b, segment, all, next, |k| (owners[k as usize] == next, k));
    let all = blended.iter().fold(first, blend);
    Some(last_step(b, all, last))
}

/// Lane `column` of each row of `rows`, whose lanes are numbered across registers.
///
/// Only the first `end` lanes are needed. A register that would extend past them was loaded from a lower address, to
/// end with them. Steps that halve a row are shared by all its columns.
pub(super) fn deinterleave(b: &mut Builder, segment: u32, rows: &[Value], column: u32, end: u32) -> Value {
    let width = rows.len() as u32;
    let locate = |position: u32| {
        let register = position >> segment.ilog2();
        (position < end).then(|| (register, position - (register * segment).min(end - segment)))
    };
    let extract_strided =
        |b: &mut Builder, first, step| merge_sources(b, segment, rows, |k| locate(first + k * step)).unwrap_or(rows[0]);
    if width % 2 == 1 || width == 2 || width > segment {
        return extract_strided(b, column, width);
    }
    let halved: Values = (0..width / 2).map(|k| extract_strided(b, 2 * k * segment + column % 2, 2)).collect();
    deinterleave(b, segment, &halved, column / 2, width / 2 * segment)
}

/// The rows of `columns`. Absent columns are undefined, and registers of the result that hold only those are absent.
pub(super) fn interleave(b: &mut Builder, segment: u32, columns: &[Value]) -> Values {
    let width = columns.len() as u32;
    let present = |columns: &[Value], source: u32| columns[source as usize].to_option().map(|_| source);
    if width == 1 {
        return columns.into();
    } else if width % 2 == 1 {
        let register = |register| {
            let source_lane =
                |k| Some((present(columns, (register * segment + k) % width)?, (register * segment + k) / width));
            merge_sources(b, segment, columns, source_lane).unwrap_or(Value::NONE)
        };
        return (0..width).map(register).collect();
    }
    let [even, odd] = [0, 1].map(|first| {
        let half: Values = columns.iter().copied().skip(first).step_by(2).collect();
        interleave(b, segment, &half)
    });
    let register = |register: u32| {
        let pair = [even[register as usize / 2], odd[register as usize / 2]];
        // Next to an absent column, a lane is doubled.
        let pair = [0, 1].map(|k| pair[k].to_option().unwrap_or(pair[1 - k]));
        let source_lane = |k| Some((present(&pair, k % 2)?, (register % 2 * segment + k) / 2));
        merge_sources(b, segment, &pair, source_lane).unwrap_or(Value::NONE)
    };
    (0..width).map(register).collect()
}
