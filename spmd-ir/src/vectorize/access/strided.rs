//! Loads from parameters and tables at affine indices.

use std::ops::Range;

use super::address::{find_loaded_element, has_gather, split_address};
use crate::analysis::Hoist;
use crate::legalize;
use crate::ssa::{Address, Builder, Inst, Op, Type, Value, Values};
use crate::types::{Binary, Scalar};
use crate::vectorize::checks::RangeChecks;
use crate::vectorize::context::{Context, LaneValue};
use crate::vectorize::remarks::Decision;

const CACHE_LINE_BYTES: i32 = 64;
/// How many bytes ahead of a load a long input is prefetched.
const PREFETCH_DISTANCE: i32 = 2048;

/// The loads with a constant stride in the current loop version.
#[derive(Default)]
pub(super) struct StridedLoads {
    /// The address, type and registers of each unmasked contiguous load.
    contiguous: Vec<(Address, Scalar, LaneValue)>,
    /// The loads that have a prefetch.
    prefetched: Vec<Address>,
}

/// Whether `a` and `b` differ only in their offsets, and by less than `bytes`.
fn is_near(a: Address, b: Address, bytes: i32) -> bool {
    Address { offset: b.offset, ..a } == b && (a.offset - b.offset).abs() < bytes
}

impl StridedLoads {
    pub fn reset(&mut self) {
        self.contiguous.clear();
        self.prefetched.clear();
    }

    /// Emits the load `value`, which has the base and offset of `address`, and an index with this `stride`.
    pub fn emit_load(
        &mut self,
        cx: &mut Context<'_>,
        checks: &RangeChecks,
        value: Value,
        address: Address,
        stride: i32,
    ) -> Values {
        let (load, in_loop, lanes) = (&cx.element[value], cx.info(value).in_loop, cx.b.lanes);
        let (elem, stride) = (load.ty.elem, i64::from(stride) * i64::from(address.scale));
        let is_contiguous = stride == elem.bytes().into();
        cx.record_remark(if is_contiguous { Decision::PlainLoad } else { Decision::StridedLoad(stride) });
        let address = cx.get_affine(load.args[1]).index_address(&mut cx.b, address, cx.version.start);
        if cx.request.variant.streaming && lanes == cx.plan.main_lanes && !in_loop {
            self.emit_prefetch(cx, address, stride);
        }
        let mask = if cx.version.is_exact { &cx.mask } else { &cx.version.tail }.clone();
        let readable = if is_contiguous { 0..stride as i32 } else { find_readable_bytes(cx, checks, load) };
        let emit = |b: &mut Builder| legalize::load_strided(b, address, stride, elem, lanes, &mask, false, readable);
        if !mask.is_empty() {
            emit(&mut cx.b)
        } else if in_loop && !cx.version.is_exact && cx.info(load.args[1]).hoist != Hoist::No {
            // A preheader has checked the index, so the load can be hoisted out of the kernel's own loops.
            let depths = [address.base, address.index].map(|value| cx.b.depth_of(value));
            cx.b.with_depth(depths.into_iter().fold(cx.version.outer_depth + 1, usize::max), emit)
        } else if is_contiguous {
            self.load_contiguous(cx, address, elem)
        } else {
            emit(&mut cx.b)
        }
    }

    /// Loads consecutive elements without a mask.
    fn load_contiguous(&mut self, cx: &mut Context<'_>, address: Address, elem: Scalar) -> Values {
        let (ty, count) = cx.b.get_parts(elem);
        let size = ty.bytes() as i32;
        let overlapping = self.contiguous.iter().rev().take(8).find_map(|&(other, other_elem, parts)| {
            let LaneValue::Vector(start, len) = parts else { return None };
            let parts =
                (other_elem == elem && is_near(other, address, size)).then(|| cx.get_interned_parts(start, len))?;
            cx.b.is_in_scope(parts[0]).then_some((address.offset - other.offset, parts))
        });
        let Some((distance, loaded)) = overlapping else {
            let parts: Values =
                (0..count as i32).map(|k| cx.b.load(ty, address.offset_by(k * size), Value::NONE)).collect();
            self.contiguous.push((address, elem, cx.intern_parts(&parts)));
            return parts;
        };
        // Nearly every register would straddle two cache lines, so it is shifted out of two that are already loaded.
        let (part_shift, byte_shift) = (distance.div_euclid(size), distance.rem_euclid(size) as u32);
        let shifts = cx.plan.shifts_registers && elem.bytes() >= 4 && byte_shift.is_multiple_of(elem.bytes());
        let load_part = |k: usize| match k.checked_add_signed(part_shift as isize) {
            Some(low) if shifts && low + 1 < count => {
                cx.b.shuffle(loaded[low], loaded[low + 1], |lane| lane + byte_shift / elem.bytes())
            }
            // A mutable load is not value-numbered: loading again is cheaper than a long live range.
            _ => cx.b.load_mutable(ty, address.offset_by(k as i32 * size), Value::NONE),
        };
        (0..count).map(load_part).collect()
    }

    /// Prefetches what a load at `address`, whose lanes are `stride` bytes apart, reads in a later iteration.
    fn emit_prefetch(&mut self, cx: &mut Context<'_>, address: Address, stride: i64) {
        let span = stride.abs() as i32 * cx.b.lanes as i32;
        let is_covered = |&other: &Address| is_near(other, address, span.max(CACHE_LINE_BYTES));
        if stride.abs() > CACHE_LINE_BYTES.into() || self.prefetched.iter().rev().take(8).any(is_covered) {
            return;
        }
        self.prefetched.push(address);
        for line in (0..span).step_by(CACHE_LINE_BYTES as usize) {
            let ahead = address.offset_by(stride.signum() as i32 * (PREFETCH_DISTANCE + line));
            cx.b.access(Op::Prefetch { scale: address.scale }, Type::VOID, ahead, Value::NONE, Value::NONE);
        }
    }
}

/// Returns the bytes, relative to the address of `load`, that belong to the same element or to checked neighbours.
fn find_readable_bytes(cx: &mut Context<'_>, checks: &RangeChecks, load: &Inst) -> Range<i32> {
    let Some((checked, element)) = find_loaded_element(cx, load) else { return 0..load.ty.bytes() as i32 };
    let (index, len, size) =
        (cx.get_affine(checked), cx.get_uniform(cx.element[checked].args[1]), element.len() as i32);
    let (before, after) =
        if size <= CACHE_LINE_BYTES { checks.get_margins(index, len, cx.version.level) } else { (0, 0) };
    let [before, after] = [before, after].map(|count| count.min(CACHE_LINE_BYTES as u64) as i32 * size);
    element.start - before..element.end + after
}

/// Emits `load`, which has the base and offset of `address`, and an affine index whose stride is not a constant.
pub(super) fn load_with_dynamic_stride(cx: &mut Context<'_>, load: &Inst, address: Address) -> Values {
    let (elem, index, lanes) = (load.ty.elem, load.args[1], cx.b.lanes);
    cx.record_remark(Decision::Gather);
    if !cx.is_convergent() {
        // If the first lane is inactive, its index is arbitrary, and the others may be too far from it for 32 bits.
        let indices = cx.get_vector(index, cx.index_type());
        return legalize::gather(&mut cx.b, address, &indices, elem, &cx.mask, false);
    }
    let index = cx.get_affine(index);
    let (address, ramp) = split_address(cx, address, index);
    if cx.mask.is_empty() && !has_gather(cx, elem, ramp[0], Value::NONE) {
        let stride = cx.b.binary_imm(Binary::Mul, index.stride, address.scale.into());
        legalize::load_strided_scalars(&mut cx.b, address, stride, elem, lanes)
    } else {
        legalize::gather(&mut cx.b, address, &ramp, elem, &cx.mask, false)
    }
}
