//! Packs the active lanes of a vector.

use super::cast::convert;
use super::lanes::{count_lanes, fold_index_into_base, index_address, spill_value, supports};
use super::masked::for_each_bit;
use super::parts::{count_total_lanes, part_type, resize_mask};
use crate::ssa::{Address, Builder, Inst, Op, Type, Value, Values};
use crate::types::Scalar::{self, U8, U64};
use crate::types::{Binary, Unary};

/// The number of mask bits that index [`SET_BIT_INDICES`].
const GROUP_LANES: u32 = 8;

/// For each byte, the indices of its set bits in ascending order. Compiled code reads this static directly.
static SET_BIT_INDICES: [[u8; GROUP_LANES as usize]; 256] = {
    let (mut table, mut entry) = ([[0; GROUP_LANES as usize]; 256], 0usize);
    while entry < 256 * 8 {
        let (byte, bit) = (entry / 8, entry % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        }
        entry += 1;
    }
    table
};

/// `count` lanes of type `elem` that start with the indices of the set bits of `bits`, which is below 256.
fn load_set_bit_indices(b: &mut Builder, bits: Value, elem: Scalar, count: u32) -> Values {
    let table = Address::from_base(b.u64(SET_BIT_INDICES.as_ptr().expose_provenance() as u64));
    let indices = b.load(Type::vector(U8, count), index_address(table, bits, U64), Value::NONE);
    convert(b, &[indices], elem, true)
}

/// Legalizes a `Compress`.
pub(super) fn legalize_compress(b: &mut Builder, x: Value, mask: Value) -> Value {
    let (ty, bits) = (b.ty(x), b.mask_bits(mask));
    if count_lanes(b, x) <= GROUP_LANES {
        let indices = load_set_bit_indices(b, bits, ty.elem.unsigned(), count_lanes(b, x))[0];
        return b.push(Inst::new(Op::Permute, ty, [x, Value::NONE, indices]));
    }
    let (buffer, ones) = (spill_value(b, x), b.u64(u64::MAX));
    for_each_bit(b, bits, |b, k| {
        let (value, later) =
            (b.load_mutable(ty.elem, index_address(buffer, k, ty.elem), Value::NONE), b.binary(Binary::Shl, ones, k));
        let earlier = b.and_not(bits, later);
        let destination = b.unary(Unary::CountOnes, earlier);
        b.store(index_address(buffer, destination, ty.elem), Value::NONE, value);
    });
    b.load_mutable(ty, buffer, Value::NONE)
}

/// Writes the `u64` `first + k` for each active lane `k` of `mask`, packed from `address` on, and returns their count.
///
/// It may write as many `u64`s as the mask has lanes.
pub fn store_active_indices(b: &mut Builder, address: Address, first: Value, mask: &[Value]) -> Value {
    let (total, address) = (count_total_lanes(b, mask), fold_index_into_base(b, address));
    let (group, ty) = (total.min(GROUP_LANES), part_type(b, U64, total));
    let (firsts, mut count) = (b.splat(ty, first), b.u64(0));
    let can_compress = u32::from(ty.lanes) == group && supports(b, Op::Compress, ty, [firsts; 2]);
    let wide_mask = if can_compress { resize_mask(b, mask, 8) } else { Values::new() };
    for start in (0..total).step_by(group as usize) {
        let (bits, indices) = if let Some(&mask) = wide_mask.get((start / group) as usize) {
            let lane_offsets = b.vector(ty, |k| (start + k).into());
            let indices = b.add(firsts, lane_offsets);
            (b.mask_bits(mask), Values::inline([b.push(Inst::new(Op::Compress, ty, [indices, mask]))]))
        } else {
            let bits = extract_mask_bits(b, mask, start, group);
            let firsts = b.binary_imm(Binary::Add, firsts, start.into());
            (bits, load_set_bit_indices(b, bits, U64, group).into_iter().map(|lanes| b.add(firsts, lanes)).collect())
        };
        for (k, part) in (0..).zip(indices) {
            b.store(index_address(address, count, U64).offset_by(k * ty.bytes() as i32), Value::NONE, part);
        }
        let active_count = b.unary(Unary::CountOnes, bits);
        count = b.add(count, active_count);
    }
    count
}

/// A `u64` with a bit for each of `count` lanes of `mask`, from `first` on.
fn extract_mask_bits(b: &mut Builder, mask: &[Value], first: u32, count: u32) -> Value {
    let size = count_lanes(b, mask[0]);
    (0..count).step_by(size as usize).fold(b.u64(0), |all, k| {
        let mut bits = b.mask_bits(mask[((first + k) / size) as usize]);
        if size > count {
            bits = b.binary_imm(Binary::Shr, bits, (first % size).into());
            bits = b.binary_imm(Binary::And, bits, (1 << count) - 1);
        }
        let bits = b.binary_imm(Binary::Shl, bits, k.into());
        b.or(all, bits)
    })
}
