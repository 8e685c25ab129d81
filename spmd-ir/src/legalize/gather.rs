//! Gathers and scatters: loads and stores with a separate address for each lane.

use smallvec::SmallVec;

use super::lanes::{
    BLOCK_BYTES, allocate_stack, concat_chunks, count_lanes, extract_lane, fold_index_into_base, from_lanes,
    index_address, load, narrow, select_or_zero, spill_value, widen, with_lanes,
};
use super::masked::for_each_bit;
use super::parts::{count_total_lanes, extract_subvector, part_type, resize_mask};
use super::shuffle::interleave;
use crate::ssa::{Address, Builder, Inst, Op, Type, Value, Values};
use crate::types::{Binary, Compare, Scalar, Unary};

/// Loads lane `k` from `address + indices[k] * address.scale`. The indices are `i32`s or `i64`s.
pub fn gather(
    b: &mut Builder,
    address: Address,
    indices: &[Value],
    elem: Scalar,
    mask: &[Value],
    mutable: bool,
) -> Values {
    let total = count_total_lanes(b, indices);
    let (ty, mask) = (part_type(b, elem, total), resize_mask(b, mask, elem.bytes()));
    let (size, op) = (count_lanes(b, indices[0]).min(ty.lanes.into()), Op::Gather { scale: address.scale, mutable });
    let part = |first| {
        concat_chunks(b, ty, size, |b, k| {
            let [index, mask] = [indices, &mask].map(|parts| extract_subvector(b, parts, first + k, size));
            b.access(op, with_lanes(ty, size), Address { index, ..address }, mask, Value::NONE)
        })
    };
    (0..total).step_by(ty.lanes.into()).map(part).collect()
}

/// Loads a 16-byte block for each lane, from the addresses of [`gather`], and returns the parts of each of its `elem`s
/// in turn. There are at least as many lanes as a block has `elem`s. Inactive lanes are undefined.
pub fn gather_blocks(b: &mut Builder, address: Address, indices: &[Value], elem: Scalar, mask: &[Value]) -> Values {
    let (total, size) = (count_total_lanes(b, indices), count_lanes(b, indices[0]));
    let mask = resize_mask(b, mask, b.ty(indices[0]).elem.bytes());
    let sources: SmallVec<_, 8> = (0..indices.len())
        .map(|k| {
            let address = Address { index: indices[k], ..address };
            let address = mask.get(k).map_or(address, |&mask| redirect_inactive_lanes(b, address, mask));
            (address, LaneReader::new(b, address.index))
        })
        .collect();
    load_transposed(b, elem, total, |b, lane| {
        let (address, indices) = sources[(lane / size) as usize];
        let index = indices.read_lane(b, lane % size);
        with_signed_index(b, address, index)
    })
}

/// As [`gather_blocks`], from the addresses of [`load_strided_scalars`]. `address` has no index.
pub fn load_strided_blocks(b: &mut Builder, address: Address, stride: Value, elem: Scalar, lanes: u32) -> Values {
    load_transposed(b, elem, lanes, |b, lane| {
        let [far, near] = [lane & !3, lane & 3].map(|count| b.binary_imm(Binary::Mul, stride, count.into()));
        Address { base: b.add(address.base, far), index: near, ..address }
    })
}

/// Loads the block at the `address` of each of `total` lanes, and returns the parts of each of its `elem`s.
fn load_transposed(
    b: &mut Builder,
    elem: Scalar,
    total: u32,
    address: impl Fn(&mut Builder, u32) -> Address,
) -> Values {
    let (ty, width) = (part_type(b, elem, total), BLOCK_BYTES / elem.bytes());
    let parts = total / u32::from(ty.lanes);
    let mut columns = crate::ssa::repeat_value(Value::NONE, (width * parts) as usize);
    for part in 0..parts {
        // Each block of a register takes the row of one of that block's lanes, so that no shuffle leaves a block.
        let register = |row| {
            concat_chunks(b, ty, width, |b, block| {
                let address = address(b, part * u32::from(ty.lanes) + block + row);
                load(b, with_lanes(ty, width), address, Value::NONE, false)
            })
        };
        let registers: Values = (0..width).map(register).collect();
        for (column, values) in (0..).zip(interleave(b, width, &registers)) {
            columns[(column * parts + part) as usize] = values;
        }
    }
    columns
}

/// Loads lane `k` of `lanes` from `address + k * stride`, one by one. `stride` is a number of bytes in a `u64`.
pub fn load_strided_scalars(b: &mut Builder, address: Address, stride: Value, elem: Scalar, lanes: u32) -> Values {
    let (ty, mut next) = (part_type(b, elem, lanes), iter_addresses(b, address, stride));
    let mut lane = |b: &mut Builder, _| {
        let address = next(b);
        b.load(elem, address, Value::NONE)
    };
    (0..lanes / u32::from(ty.lanes)).map(|_| from_lanes(b, ty, &mut lane)).collect()
}

/// Stores each lane of `values` where [`load_strided_scalars`] would load it.
pub fn store_strided_scalars(b: &mut Builder, address: Address, stride: Value, values: &[Value]) {
    let mut next = iter_addresses(b, address, stride);
    for &part in values {
        for k in 0..count_lanes(b, part) {
            let (address, value) = (next(b), extract_lane(b, part, k));
            b.store(address, Value::NONE, value);
        }
    }
}

/// Yields `address + k * stride` for successive `k`, with one addition for every four addresses.
fn iter_addresses(b: &mut Builder, address: Address, stride: Value) -> impl FnMut(&mut Builder) -> Address + use<> {
    let mut address = fold_index_into_base(b, address);
    let [twice, thrice, step] = [2, 3, 4].map(|count| b.binary_imm(Binary::Mul, stride, count));
    let mut next = 0;
    move |b| {
        if next == 4 {
            (next, address.base) = (0, b.add(address.base, step));
        }
        next += 1;
        Address { index: [Value::NONE, stride, twice, thrice][next - 1], ..address }
    }
}

/// Stores lane `k` of `values` where [`gather`] would load it. No two active lanes have the same address.
pub fn scatter(b: &mut Builder, address: Address, indices: &[Value], values: &[Value], mask: &[Value]) {
    let (size, mask) =
        (count_lanes(b, indices[0]).min(count_lanes(b, values[0])), resize_mask(b, mask, b.ty(values[0]).elem.bytes()));
    for first in (0..count_total_lanes(b, indices)).step_by(size as usize) {
        let [index, mask, value] = [indices, &mask, values].map(|parts| extract_subvector(b, parts, first, size));
        b.access(Op::Scatter { scale: address.scale }, Type::VOID, Address { index, ..address }, mask, value);
    }
}

/// A vector whose lanes are read one at a time.
#[derive(Clone, Copy)]
enum LaneReader {
    InRegister(Value),
    /// Its type, its address, and whether stores can change it.
    InMemory(Scalar, Address, bool),
}

impl LaneReader {
    /// A load is cheaper than an `Extract`, once a few of them share the store.
    fn new(b: &mut Builder, x: Value) -> Self {
        let (ty, source) = (b.ty(x), if b[x].op == Op::Bitcast { b[b[x].args[0]] } else { b[x] });
        match source.op {
            Op::Load { mutable: false, .. } if source.args[2] == Value::NONE && source.ty.bytes() >= ty.bytes() => {
                Self::InMemory(ty.elem, source.address(), false)
            }
            Op::Const | Op::Data | Op::Splat => Self::InRegister(x),
            _ if ty.lanes <= 4 => Self::InRegister(x),
            _ => Self::InMemory(ty.elem, spill_value(b, x), true),
        }
    }

    /// Lanes `k` and `k + 1`, which share a load or an `Extract` if they can.
    fn read_pair(self, b: &mut Builder, k: u32) -> [Value; 2] {
        let pairs = match self {
            Self::InMemory(Scalar::I32, address, mutable) => Self::InMemory(Scalar::I64, address, mutable),
            Self::InRegister(x)
                if b.ty(x) == Type::vector(Scalar::I32, 4) && !matches!(b[x].op, Op::Data | Op::Splat) =>
            {
                Self::InRegister(b.bitcast(Scalar::I64, x))
            }
            _ => return [k, k + 1].map(|k| self.read_lane(b, k)),
        };
        let both = pairs.read_lane(b, k / 2);
        [b.cast(Scalar::I32, both), b.binary_imm(Binary::Shr, both, 32)]
    }

    fn read_lane(self, b: &mut Builder, k: u32) -> Value {
        match self {
            Self::InRegister(x) => extract_lane(b, x, k),
            Self::InMemory(elem, address, mutable) => {
                load(b, elem.into(), address.offset_by((k * elem.bytes()) as i32), Value::NONE, mutable)
            }
        }
    }
}

/// `address` with the signed scalar `index` for its index.
fn with_signed_index(b: &mut Builder, address: Address, index: Value) -> Address {
    Address { index: b.cast(Scalar::U64, index), ..address }
}

/// The mask `mask` for lanes of type `elem`.
fn resize_mask_for(b: &mut Builder, elem: Scalar, mask: Value) -> Value {
    let ty = b.ty(mask).with_elem(elem.unsigned());
    if ty.bytes() > b.ty(mask).bytes() { widen(b, ty, mask, 0) } else { narrow(b, ty.elem, mask, Value::NONE) }
}

/// Legalizes a `Gather` as a branch-free load for each lane.
pub(super) fn legalize_gather(b: &mut Builder, inst: Inst) -> Value {
    let (ty, mask) = (inst.ty, inst.args[2].to_option());
    let mutable = matches!(inst.op, Op::Gather { mutable: true, .. });
    let address = mask.map_or(inst.address(), |mask| redirect_inactive_lanes(b, inst.address(), mask));
    let indices = LaneReader::new(b, address.index);
    let mut pair = [Value::NONE; 2];
    let loaded = from_lanes(b, ty, |b, k| {
        if k % 2 == 0 {
            pair = indices.read_pair(b, k);
        }
        let address = with_signed_index(b, address, pair[k as usize % 2]);
        load(b, ty.elem.into(), address, Value::NONE, mutable)
    });
    mask.map_or(loaded, |mask| select_or_zero(b, mask, loaded))
}

/// Redirects each inactive lane to the address of an active one, or to the stack if none is active.
fn redirect_inactive_lanes(b: &mut Builder, address: Address, mask: Value) -> Address {
    let ty = b.ty(address.index);
    let index_mask = resize_mask_for(b, ty.elem, mask);
    let (bits, active_indices) = (b.mask_bits(mask), select_or_zero(b, index_mask, address.index));
    let (buffer, bits_or_last) = (spill_value(b, active_indices), b.binary_imm(Binary::Or, bits, 1 << (ty.lanes - 1)));
    let first = b.unary(Unary::TrailingZeros, bits_or_last);
    let valid_index = b.load_mutable(ty.elem, index_address(buffer, first, ty.elem), Value::NONE);
    let valid_index = b.splat(ty, valid_index);
    let (any, stack) = (b.compare_imm(Compare::Ne, bits, 0), allocate_stack(b, BLOCK_BYTES));
    let stack = b.binary_imm(Binary::Add, stack.base, (i64::from(stack.offset) - i64::from(address.offset)) as u64);
    let base = b.select(any, address.base, stack);
    Address { base, index: b.select(index_mask, address.index, valid_index), ..address }
}

/// Legalizes a `Scatter` as a store for each active lane.
pub(super) fn legalize_scatter(b: &mut Builder, inst: Inst) -> Value {
    let (address, [_, indices, mask, values]) = (inst.address(), inst.args);
    if let Some(mask) = mask.to_option() {
        let bits = b.mask_bits(mask);
        let buffers = [indices, values].map(|x| (b.ty(x).elem, spill_value(b, x)));
        for_each_bit(b, bits, |b, k| {
            let [index, value] =
                buffers.map(|(elem, buffer)| b.load_mutable(elem, index_address(buffer, k, elem), Value::NONE));
            let address = with_signed_index(b, address, index);
            b.store(address, Value::NONE, value);
        });
    } else {
        let indices = LaneReader::new(b, indices);
        for k in 0..count_lanes(b, values) {
            let (index, value) = (indices.read_lane(b, k), extract_lane(b, values, k));
            let address = with_signed_index(b, address, index);
            b.store(address, Value::NONE, value);
        }
    }
    b.undef(Type::VOID)
}
