//! Accesses to local arrays, which lie on the stack with the lanes of each scalar side by side. In the outlined body of
//! a loop, the array is a `Capture` that all lanes share.

use super::address::compute_pointer;
use crate::analysis::LaneRate;
use crate::legalize;
use crate::ssa::{Address, Inst, MemoryRegion, Op, Value, Values};
use crate::types::{Binary, Scalar};
use crate::vectorize::context::{Context, LaneValue};
use crate::vectorize::remarks::Decision;

/// Returns the first lane's address for the access `inst`, and each lane's byte offset from there if the index varies.
fn compute_address(cx: &mut Context<'_>, inst: &Inst, elem: Scalar) -> (Address, Values) {
    let Address { base, index, scale, offset } = inst.address();
    let start = (cx.element[base].imm as i32 + offset) * cx.b.lanes as i32;
    let address = Address::from_base(cx.b.address(MemoryRegion::Stack, 0)).offset_by(start);
    let stride = u64::from(u32::from(scale) * cx.b.lanes);
    if cx.info(index).is_uniform() {
        cx.record_remark(Decision::Local);
        let index = cx.get_uniform(index).to_option();
        let index = index.map_or(Value::NONE, |index| cx.b.binary_imm(Binary::Mul, index, stride));
        return (Address { index, ..address }, Values::new());
    }
    cx.record_remark(Decision::LocalGather);
    let mut offsets = cx.get_vector(index, Scalar::I32);
    offsets.iter_mut().for_each(|part| *part = cx.b.binary_imm(Binary::Mul, *part, stride));
    let size = cx.b.u64(elem.bytes().into());
    let ramp = cx.b.emit_ramp(size, Scalar::I32);
    (address, cx.b.map_parts(Op::Binary(Binary::Add), [&offsets, &ramp]))
}

fn load_all_lanes(cx: &mut Context<'_>, address: Address, elem: Scalar) -> Values {
    let (ty, count) = cx.b.get_parts(elem);
    (0..count as i32).map(|k| cx.b.load_mutable(ty, address.offset_by(k * ty.bytes() as i32), Value::NONE)).collect()
}

pub(super) fn load_local(cx: &mut Context<'_>, inst: &Inst) -> LaneValue {
    if cx.element[inst.args[0]].op == Op::Capture {
        return load_shared(cx, inst);
    }
    let elem = inst.ty.elem;
    let parts = match compute_address(cx, inst, elem) {
        (address, _) if cx.b.lanes == 1 => return LaneValue::Uniform(cx.b.load_mutable(elem, address, Value::NONE)),
        (address, offsets) if offsets.is_empty() => load_all_lanes(cx, address, elem),
        (address, offsets) => legalize::gather(&mut cx.b, address, &offsets, elem, &cx.mask, true),
    };
    cx.intern_parts(&parts)
}

pub fn store_local(cx: &mut Context<'_>, inst: &Inst) {
    if cx.element[inst.args[0]].op == Op::Capture {
        return store_shared(cx, inst);
    }
    let (value, elem) = (inst.args[3], cx.element[inst.args[3]].ty.elem);
    let (address, offsets) = compute_address(cx, inst, elem);
    if cx.b.lanes == 1 {
        let scalar = cx.get_uniform(value);
        return cx.b.store(address, Value::NONE, scalar);
    }
    let mut parts = cx.get_vector(value, elem);
    if !offsets.is_empty() {
        return legalize::scatter(&mut cx.b, address, &offsets, &parts, &cx.mask);
    }
    // Lanes without an element may be overwritten. A blend preserves the other inactive ones, and unlike a masked store
    // it allows store-to-load forwarding.
    if !cx.is_convergent() {
        let old = load_all_lanes(cx, address, elem);
        parts = cx.b.blend(&cx.mask, &parts, &old);
    }
    let part_bytes = cx.b.ty(parts[0]).bytes() as i32;
    for (k, part) in (0..).zip(parts) {
        cx.b.store(address.offset_by(k * part_bytes), Value::NONE, part);
    }
}

/// Returns the first lane's address for the access `inst` to a shared array, and the bytes from one lane to the next,
/// if the index has a constant stride.
fn match_shared_stride(cx: &mut Context<'_>, inst: &Inst) -> Option<(Address, i64)> {
    let address = Address { base: cx.get_uniform(inst.args[0]), ..inst.address() };
    let LaneRate::Affine(Some(stride)) = cx.info(address.index).rate else { return None };
    let first = cx.get_affine(address.index).index_address(&mut cx.b, address, cx.version.start);
    Some((first, i64::from(stride) * i64::from(address.scale)))
}

fn load_shared(cx: &mut Context<'_>, inst: &Inst) -> LaneValue {
    let (address, elem) = (Address { base: cx.get_uniform(inst.args[0]), ..inst.address() }, inst.ty.elem);
    let parts = if let Some((first, stride)) = match_shared_stride(cx, inst) {
        let lanes = cx.b.lanes;
        legalize::load_strided(&mut cx.b, first, stride, elem, lanes, &[], true, 0..elem.bytes() as i32)
    } else if cx.info(address.index).is_uniform() {
        let address = Address { index: cx.get_uniform(address.index), ..address };
        return LaneValue::Uniform(cx.b.load_mutable(elem, address, Value::NONE));
    } else {
        let indices = cx.get_vector(address.index, Scalar::I32);
        legalize::gather(&mut cx.b, address, &indices, elem, &cx.mask, true)
    };
    cx.intern_parts(&parts)
}

fn store_shared(cx: &mut Context<'_>, inst: &Inst) {
    let (first, stride) = match_shared_stride(cx, inst).expect("the dependence test requires a constant stride");
    let (parts, b) = (cx.get_vector(inst.args[3], cx.element[inst.args[3]].ty.elem), &mut cx.b);
    let ty = b.ty(parts[0]);
    if stride.unsigned_abs() != ty.elem.bytes().into() {
        let (first, stride) = (Address::from_base(compute_pointer(b, first)), b.u64(stride as u64));
        return legalize::store_strided_scalars(b, first, stride, &parts);
    }
    let (count, stride) = (i32::from(ty.lanes), stride as i32);
    for (k, mut part) in (0..).zip(parts) {
        let mut lowest = k * count;
        if stride < 0 {
            (part, lowest) = (b.shuffle(part, Value::NONE, |lane| count as u32 - 1 - lane), lowest + count - 1);
        }
        b.store(first.offset_by(lowest * stride), Value::NONE, part);
    }
}
