//! Masked loads and stores, for machines that lack them. No byte of an inactive lane is accessed.

use super::lanes::{
    count_lanes, fold_index_into_base, index_address, load, mask_to_ones, select_or_zero, spill_value, supports,
};
use crate::ssa::{Address, Builder, Inst, Op, Type, Value};
use crate::types::Scalar::U32;
use crate::types::{Binary, Compare, Unary};

/// Up to this many lanes get a branch each. More share a loop, and go through the stack.
const MAX_BRANCHING_LANES: u32 = 4;

/// Legalizes `FirstLanes`.
pub(super) fn legalize_first_lanes(b: &mut Builder, inst: Inst) -> Value {
    let ty = Type::vector(inst.ty.elem.signed(), inst.ty.lanes.into());
    let (indices, count) = (b.vector(ty, |k| inst.imm + u64::from(k)), b.cast(ty.elem, inst.args[0]));
    let count = b.splat(ty, count);
    b.compare(Compare::Lt, indices, count)
}

/// Whether the machine has masked loads of type `ty`, for which `mask` is a mask.
pub(super) fn has_masked_load(b: &Builder, ty: Type, address: Address, mask: Value) -> bool {
    supports(b, Op::Load { scale: 1, mutable: false }, ty, [address.base, Value::NONE, mask])
}

/// Legalizes a masked or streaming `Load` or `Store`.
pub(super) fn legalize_access(b: &mut Builder, inst: Inst) -> Value {
    let (address, [.., mask, stored]) = (inst.address(), inst.args);
    let mutable = inst.op == Op::Load { scale: address.scale, mutable: true };
    if mask == Value::NONE {
        b.store(address, mask, stored);
        return b.undef(Type::VOID);
    }
    let access =
        MaskedAccess { ty: stored.to_option().map_or(inst.ty, |stored| b.ty(stored)), address, stored, mutable };
    let bits = b.mask_bits(mask);
    let is_full = b.compare_imm(Compare::Eq, bits, u64::MAX >> (64 - access.ty.lanes));
    b.begin_if(is_full);
    let full = access.emit_vector(b, access.ty, Value::NONE);
    b.begin_else();
    b.stop_hoisting();
    let partial = if count_lanes(b, mask) <= MAX_BRANCHING_LANES {
        access.emit_branches(b, bits)
    } else {
        access.emit_loop(b, mask)
    };
    access.end_if(b, full, partial)
}

/// A load, or a store if `stored` is present.
struct MaskedAccess {
    ty: Type,
    address: Address,
    stored: Value,
    mutable: bool,
}

impl MaskedAccess {
    /// Emits the access as one instruction of type `ty`.
    fn emit_vector(&self, b: &mut Builder, ty: Type, mask: Value) -> Value {
        let Some(stored) = self.stored.to_option() else { return load(b, ty, self.address, mask, self.mutable) };
        let stored = b.reinterpret(ty, stored);
        b.store(self.address, mask, stored);
        stored
    }

    /// Ends an `If`, and returns the value that the taken arm loaded.
    fn end_if(&self, b: &mut Builder, then: Value, otherwise: Value) -> Value {
        if self.stored == Value::NONE {
            return b.end_if(&[then], &[otherwise])[0];
        }
        b.end_if(&[], &[]);
        b.undef(Type::VOID)
    }

    fn emit_branches(&self, b: &mut Builder, bits: Value) -> Value {
        let elem = self.ty.elem;
        (0..self.ty.lanes.into()).fold(b.constant(self.ty, 0), |loaded, k| {
            let address = self.address.offset_by((k * elem.bytes()) as i32);
            begin_if_bit(b, bits, k);
            let next = if let Some(stored) = self.stored.to_option() {
                let value = b.extract(stored, k);
                b.store(address, Value::NONE, value);
                loaded
            } else {
                let value = load(b, elem.into(), address, Value::NONE, self.mutable);
                b.insert(loaded, value, k)
            };
            self.end_if(b, next, loaded)
        })
    }

    /// Moves full 32-bit words with a masked access if the machine has one, and the remaining lanes one at a time.
    fn emit_loop(&self, b: &mut Builder, mut mask: Value) -> Value {
        let (ty, elem) = (self.ty, self.ty.elem);
        let (integers, words) = (ty.with_elem(elem.unsigned()), Type::vector(U32, ty.bytes() / 4));
        let active = mask_to_ones(b, integers, mask);
        let active = b.bitcast(U32, active);
        let is_full_word = b.compare_imm(Compare::Eq, active, u64::MAX);
        let mut loaded = b.constant(ty, 0);
        if elem.bytes() < 4 && has_masked_load(b, words, self.address, is_full_word) {
            loaded = self.emit_vector(b, words, is_full_word);
            let done = select_or_zero(b, is_full_word, active);
            let rest = b.xor(active, done);
            let rest = b.bitcast(elem.signed(), rest);
            mask = b.compare_imm(Compare::Lt, rest, 0);
        }
        let (bits, memory) = (b.mask_bits(mask), fold_index_into_base(b, self.address));
        let is_load = self.stored == Value::NONE;
        let buffer = if is_load { spill_value(b, loaded) } else { spill_value(b, self.stored) };
        let (from, to) = if is_load { (memory, buffer) } else { (buffer, memory) };
        for_each_bit(b, bits, |b, k| {
            let value = b.load_mutable(elem, index_address(from, k, elem), Value::NONE);
            b.store(index_address(to, k, elem), Value::NONE, value);
        });
        if is_load { b.load_mutable(ty, buffer, Value::NONE) } else { buffer.base }
    }
}

/// Starts an `If` on bit `k` of the `u64` `bits`.
fn begin_if_bit(b: &mut Builder, bits: Value, k: u32) {
    let bit = b.binary_imm(Binary::And, bits, 1 << k);
    let is_set = b.compare_imm(Compare::Ne, bit, 0);
    b.begin_if(is_set);
}

/// Builds a loop that runs `body` for the index of each set bit of the `u64` `bits`, in ascending order.
pub(super) fn for_each_bit(b: &mut Builder, bits: Value, body: impl FnOnce(&mut Builder, Value)) {
    let label = b.begin_loop();
    let remaining = b.add_loop_phi(label, bits);
    let is_done = b.compare_imm(Compare::Eq, remaining, 0);
    b.exit(label, is_done, &[]);
    let index = b.unary(Unary::TrailingZeros, remaining);
    body(b, index);
    let decremented = b.binary_imm(Binary::Sub, remaining, 1);
    let next = b.and(remaining, decremented);
    b.end_loop(&[next]);
}
