//! Address arithmetic that several kinds of access share.

use std::ops::Range;

use crate::ssa::{Address, Builder, Inst, MemoryRegion, Op, Value, Values};
use crate::types::{Binary, Scalar};
use crate::vectorize::affine::Affine;
use crate::vectorize::context::Context;

/// Reads the address, an extent or a stride of a slice or view, as `inst` says, from the argument block.
pub fn read_descriptor(cx: &mut Context<'_>, inst: &Inst) -> Value {
    let param = &cx.request.body.signature.params[inst.imm as usize];
    let offset = match inst.op {
        Op::Extent(axis) => param.extent_offset(axis.into()),
        Op::Stride(axis) => param.stride_offset(axis.into()),
        _ => param.offset,
    };
    cx.b.arg(inst.ty.elem, MemoryRegion::Arguments, offset)
}

/// Adds the scaled index of `address` to its base.
pub(super) fn fold_index(b: &mut Builder, address: Address) -> Address {
    let bytes = b.binary_imm(Binary::Mul, address.index, address.scale.into());
    Address { base: b.add(address.base, bytes), index: Value::NONE, ..address }
}

/// Computes `address` as one `u64`.
pub fn compute_pointer(b: &mut Builder, address: Address) -> Value {
    let address = fold_index(b, address);
    b.binary_imm(Binary::Add, address.base, i64::from(address.offset) as u64)
}

/// Returns `address`, with the affine `index`, as the first lane's address and each lane's index relative to that.
pub(super) fn split_address(cx: &mut Context<'_>, address: Address, index: Affine) -> (Address, Values) {
    let (first, index_type) = (index.index_address(&mut cx.b, address, cx.version.start), cx.index_type());
    (fold_index(&mut cx.b, first), cx.b.emit_ramp(index.stride, index_type))
}

/// Whether the machine gathers `elem`s at `indices` with one instruction, under `mask` if that is present.
pub(super) fn has_gather(cx: &Context<'_>, elem: Scalar, indices: Value, mask: Value) -> bool {
    let op = Op::Gather { scale: 1, mutable: false };
    cx.b.supports(&Inst::new(op, cx.b.get_parts(elem).0, [cx.version.start, indices, mask]))
}

/// Returns the `Bound` that selects the element of a slice or view that `load` reads from, and the byte range of that
/// element relative to the load's address.
pub(super) fn find_loaded_element(cx: &Context<'_>, load: &Inst) -> Option<(Value, Range<i32>)> {
    let Address { base, index, scale, offset } = load.address();
    let base = Some(cx.element[base]).filter(|base| base.op == Op::Base)?;
    // The offset is that of a field if the index is one checked index times the element's size.
    let size = cx.request.body.signature.params[base.imm as usize].layout.size;
    let (checked, factor) = cx.element.match_scaled_index(index)?;
    let len = cx.element[checked].args[1];
    let is_element = matches!(cx.element[len].op, Op::Extent(_)) && factor * u64::from(scale) == size.into();
    is_element.then(|| offset.rem_euclid(size as i32)).map(|field| (checked, -field..size as i32 - field))
}
