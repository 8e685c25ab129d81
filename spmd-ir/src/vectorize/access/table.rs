//! Loads from tables that are short enough to permute their entries out of registers.

use super::address::read_descriptor;
use super::gather::gather_group;
use super::group::LoadGroup;
use crate::legalize::{self, look_up_in_registers, max_lookup_entries, max_permute_entries};
use crate::ssa::{Address, Builder, Inst, MemoryRegion, Op, Type, Value, Values};
use crate::types::{Binary, Compare, ParamKind, Scalar};
use crate::vectorize::context::Context;
use crate::vectorize::remarks::Decision;

/// A buffer, viewed as a table of numbers of the loaded type.
#[derive(Clone, Copy)]
pub(super) struct Table {
    address: Address,
    len: Value,
    /// The number of entries that the range of the indices covers, whatever the length.
    reachable_count: u64,
    /// Whether a whole register can be loaded past its end.
    is_padded: bool,
}

impl Table {
    /// Returns the table that `group` reads from, if it may be worth holding in registers.
    pub fn try_new(cx: &mut Context<'_>, group: &LoadGroup) -> Option<Self> {
        let (elem, size, mut reachable_count) = (group.elem, i128::from(group.elem.bytes()), 1);
        for &(load, _) in &group.loads {
            let Address { index, scale, offset, .. } = cx.element[load].address();
            let (range, scale, offset) = (cx.info(index).range, i128::from(scale), i128::from(offset));
            if scale < size || offset % size != 0 {
                return None;
            }
            let count =
                u64::try_from((i128::from(range.hi) * scale + offset) / size + 1).ok().filter(|_| range.lo >= 0);
            reachable_count = count.unwrap_or(u64::MAX).max(reachable_count);
        }
        let (base, capacity) = (cx.element[cx.element[group.loads[0].0].args[0]], max_lookup_entries(&cx.b, elem));
        let has_fixed_size = matches!(base.op, Op::Address(_))
            || base.op == Op::Base && cx.request.body.signature.params[base.imm as usize].is_indirect();
        let (len, is_padded) = match base.op {
            _ if capacity == 0 => return None,
            _ if has_fixed_size && reachable_count <= get_max_scan_len(cx, elem).max(capacity.into()) => {
                (cx.b.u64(reachable_count), base.op == Op::Address(MemoryRegion::Tables))
            }
            Op::Base => {
                let param = &cx.request.body.signature.params[base.imm as usize];
                // A slice of long elements is rarely short enough.
                let is_long = param.layout.size >= 2 * cx.b.vector_bytes() && reachable_count > capacity.into();
                if param.kind != ParamKind::Slice || !param.layout.size.is_multiple_of(elem.bytes()) || is_long {
                    return None;
                }
                let extent = read_descriptor(cx, &Inst { op: Op::Extent(0), ..base });
                (cx.b.binary_imm(Binary::Mul, extent, (param.layout.size / elem.bytes()).into()), false)
            }
            _ => return None,
        };
        Some(Self { address: Address::from_base(group.address.base), len, reachable_count, is_padded })
    }

    pub fn has_constant_len(&self, b: &Builder) -> bool {
        b.as_constant(self.len).is_some()
    }

    /// Whether registers can hold all reachable entries of type `elem`.
    pub fn fits_registers(&self, b: &Builder, elem: Scalar) -> bool {
        self.reachable_count <= max_lookup_entries(b, elem).into()
    }

    /// Returns the parts of each load of `group`, by the fastest method that the table's length allows.
    pub fn load(self, cx: &mut Context<'_>, group: &LoadGroup) -> Values {
        let (elem, len) = (group.elem, self.len);
        let (capacity, step) = (max_lookup_entries(&cx.b, elem), max_permute_entries(&cx.b, elem));
        let ty = cx.b.get_parts(elem).0;
        let mask = cx.b.constant(ty.condition(), 0);
        let has_masked_load = supports_masked_load(&cx.b, ty, self.address, mask);
        if self.fits_registers(&cx.b, elem) {
            cx.record_remark(Decision::Lookup);
            let count = self.reachable_count as u32;
            if has_masked_load || self.has_constant_len(&cx.b) {
                return self.permute(cx, group, count, cx.version.outer_depth);
            }
            // Without masked loads, only a slice that has all reachable entries can be loaded.
            let full = Self { len: cx.b.u64(count.into()), ..self };
            let is_full = cx.b.compare(Compare::Le, full.len, len);
            return cx.emit_if(
                is_full,
                |cx| full.permute(cx, group, count, cx.b.depth()),
                |cx| gather_group(cx, group),
            );
        }
        let max_permute_len = if has_masked_load { capacity.min(2 * cx.b.vector_bytes() / elem.bytes()) } else { 0 };
        let max_scan_len = get_max_scan_len(cx, elem);
        cx.record_remark(match max_scan_len.max(max_permute_len.into()) {
            0 => Decision::Gather,
            _ if self.has_constant_len(&cx.b) => Decision::Lookup,
            entry_count => Decision::LookupOrGather(entry_count as u32),
        });
        let b = &mut cx.b;
        let permutes =
            if has_masked_load { b.compare_imm(Compare::Le, len, max_permute_len.into()) } else { b.bool(false) };
        let excess = b.binary_imm(Binary::Sub, len, u64::from(step) + 1);
        let scans = b.compare_imm(Compare::Lt, excess, max_scan_len.saturating_sub(step.into()));
        cx.emit_if(
            permutes,
            |cx| self.permute(cx, group, max_permute_len, cx.version.outer_depth),
            |cx| cx.emit_if(scans, |cx| self.scan(cx, group, step), |cx| gather_group(cx, group)),
        )
    }

    /// Reads from the first `count` entries, or as many as the table has. They are loaded no further out than `depth`.
    fn permute(self, cx: &mut Context<'_>, group: &LoadGroup, count: u32, depth: usize) -> Values {
        let try_permute = |cx: &mut Context<'_>| {
            let (elem, b) = (group.elem, &mut cx.b);
            let lanes = (b.vector_bytes() / elem.bytes()).min(count.next_power_of_two());
            let lanes = lanes.max(b.get_parts(elem).0.lanes.into());
            let (ty, depth) =
                (Type::vector(elem, lanes), depth.max(b.depth_of(self.address.base)).max(b.depth_of(self.len)));
            let mut registers = Values::new();
            for first in (0..count.next_power_of_two()).step_by(lanes as usize) {
                let address = self.address.offset_by((first * elem.bytes()) as i32);
                let available = b.binary_imm(Binary::SaturatingSub, self.len, first.into());
                let available = b.binary_imm(Binary::Min, available, lanes.into());
                registers.push(match b.as_constant(available) {
                    _ if first >= count => b.undef(ty),
                    Some(available) if self.is_padded || available == lanes.into() => {
                        b.with_depth(depth, |b| b.load(ty, address, Value::NONE))
                    }
                    Some(available) if elem.bytes() < 4 => b.with_depth(depth, |b| {
                        (0..available as u32).fold(b.constant(ty, 0), |register, lane| {
                            let entry = b.load(elem, address.offset_by((lane * elem.bytes()) as i32), Value::NONE);
                            b.insert(register, entry, lane)
                        })
                    }),
                    _ => {
                        let mask = b.push(Inst::new(Op::FirstLanes, ty.condition(), [available]));
                        let depth = depth.max(b.depth_of(mask));
                        supports_masked_load(b, ty, address, mask)
                            .then(|| b.with_depth(depth, |b| b.load(ty, address, mask)))?
                    }
                });
            }
            let entries = compute_entry_indices(cx, group);
            look_up_entries(&mut cx.b, &registers, &entries)
        };
        try_permute(cx).unwrap_or_else(|| gather_group(cx, group))
    }

    /// Reads from a table of more than `step` entries, in chunks of that many from the last to the first. Each chunk
    /// replaces the result in the lanes whose entry is not after it.
    fn scan(self, cx: &mut Context<'_>, group: &LoadGroup, step: u32) -> Values {
        let (elem, entries, b) = (group.elem, compute_entry_indices(cx, group), &mut *cx.b);
        let (ty, index_type) = (Type::vector(elem, step.min(b.vector_bytes() / elem.bytes())), b.ty(entries[0]));
        let look_up_chunk = |b: &mut Builder, index: Value, entries: &[Value]| {
            let address = Address { index, scale: elem.bytes() as u8, ..self.address };
            let offsets = (0..step * elem.bytes()).step_by(ty.bytes() as usize);
            let registers: Values = offsets.map(|k| b.load(ty, address.offset_by(k as i32), Value::NONE)).collect();
            look_up_entries(b, &registers, entries).expect("the machine has a variable permute")
        };
        let splat_index = |b: &mut Builder, index: Value| {
            let index = b.cast(index_type.elem, index);
            b.splat(index_type, index)
        };
        let last_start = b.binary_imm(Binary::Sub, self.len, step.into());
        let shift = splat_index(b, last_start);
        let shifted: Values = entries.iter().map(|&part| b.sub(part, shift)).collect();
        let mut results = look_up_chunk(b, last_start, &shifted);
        let end = b.binary_imm(Binary::Sub, self.len, 1);
        let end = b.binary_imm(Binary::And, end, !u64::from(step - 1));

        let label = b.begin_loop();
        let end = b.add_loop_phi(label, end);
        results.iter_mut().for_each(|part| *part = b.add_loop_phi(label, *part));
        let (start, limit) = (b.binary_imm(Binary::Sub, end, step.into()), splat_index(b, end));
        for ((result, candidate), &entry) in results.iter_mut().zip(look_up_chunk(b, start, &entries)).zip(&entries) {
            let is_inside = b.compare(Compare::Lt, entry, limit);
            *result = b.select(is_inside, candidate, *result);
        }
        let is_done = b.compare_imm(Compare::Eq, start, 0);
        b.exit(label, is_done, &results);
        results.insert(0, start);
        b.end_loop(&results)
    }
}

/// Returns the maximum number of entries for which a scan beats a gather: a step costs about four lanes of a gather.
fn get_max_scan_len(cx: &Context<'_>, elem: Scalar) -> u64 {
    let lanes = cx.b.vector_bytes() / elem.bytes();
    let is_main_loop = cx.b.lanes >= cx.plan.main_lanes && cx.version.tail.is_empty();
    let step_count = if is_main_loop && lanes >= 8 { (lanes / 4).clamp(3, 8) } else { 0 };
    u64::from(step_count * max_permute_entries(&cx.b, elem)).min(elem.all_ones())
}

fn supports_masked_load(b: &Builder, ty: Type, address: Address, mask: Value) -> bool {
    b.supports(&Inst::new(Op::Load { scale: 1, mutable: false }, ty, [address.base, Value::NONE, mask]))
}

/// Returns the index of the entry that each load of `group` reads, in unsigned lanes as wide as the entries.
fn compute_entry_indices(cx: &mut Context<'_>, group: &LoadGroup) -> Values {
    let (address, size) = (group.address, group.elem.bytes() as i32);
    let indices = cx.get_vector(group.index, cx.info(group.index).storage);
    let indices = legalize::convert(&mut cx.b, &indices, group.elem.unsigned(), true);
    let mut entries = Values::new();
    for &(_, distance) in &group.loads {
        for &index in &indices {
            let first = cx.b.binary_imm(Binary::Mul, index, (i32::from(address.scale) / size) as u64);
            entries.push(cx.b.binary_imm(Binary::Add, first, ((address.offset + distance) / size) as u64));
        }
    }
    entries
}

/// Returns the entries of `registers` at each part of `entries`, if the machine has a variable permute.
fn look_up_entries(b: &mut Builder, registers: &[Value], entries: &[Value]) -> Option<Values> {
    entries.iter().map(|&part| Some(look_up_in_registers(b, registers, &[part])?[0])).collect()
}
