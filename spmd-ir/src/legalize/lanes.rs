//! What all rules share: moves between lanes, promotion to wider lanes, stack temporaries and legality queries.

use crate::ssa::{Address, Builder, Inst, MemoryRegion, Op, Type, Value};
use crate::types::{Binary, Compare, Scalar, Unary};

/// The size of the blocks within which every machine shuffles and inserts cheaply.
pub const BLOCK_BYTES: u32 = 16;

/// The number of lanes of `value`.
pub(super) fn count_lanes(b: &Builder, value: Value) -> u32 {
    b.ty(value).lanes.into()
}

/// `ty` with another number of lanes.
pub(super) fn with_lanes(ty: Type, lanes: u32) -> Type {
    Type { lanes: lanes as u8, ..ty }
}

/// The `index`th run of lanes of `x` that fills `ty`, each converted to it.
pub(super) fn widen(b: &mut Builder, ty: Type, x: Value, index: u32) -> Value {
    b.push(Inst::new(Op::Widen, ty, [x]).with_imm(index.into()))
}

/// The lanes of `x`, then of `y` if present, each converted to `elem`.
pub(super) fn narrow(b: &mut Builder, elem: Scalar, x: Value, y: Value) -> Value {
    let count = count_lanes(b, x) << u32::from(y != Value::NONE);
    b.push(Inst::new(Op::Narrow, with_lanes(b.ty(x).with_elem(elem), count), [x, y]))
}

/// Concatenates `build_chunk(b, k)` for each run of `size` lanes of `ty`, where `k` is the run's first lane.
pub(super) fn concat_chunks(
    b: &mut Builder,
    ty: Type,
    size: u32,
    mut build_chunk: impl FnMut(&mut Builder, u32) -> Value,
) -> Value {
    let mut pending = [Value::NONE; 7];
    let count = u32::from(ty.lanes) / size;
    for index in 0..count {
        let mut value = build_chunk(b, index * size);
        let level = index.trailing_ones() as usize;
        for &earlier in &pending[..level] {
            value = narrow(b, ty.elem, earlier, value);
        }
        pending[level] = value;
    }
    pending[count.ilog2() as usize]
}

/// The vector of type `ty` whose lane `k` is the scalar `lane(b, k)`.
pub fn from_lanes(b: &mut Builder, ty: Type, mut lane: impl FnMut(&mut Builder, u32) -> Value) -> Value {
    let size = (BLOCK_BYTES / ty.elem.bytes()).min(ty.lanes.into());
    concat_chunks(b, ty, size, |b, first| {
        let value = lane(b, first);
        (1..size).fold(b.splat(with_lanes(ty, size), value), |block, k| {
            let value = lane(b, first + k);
            b.insert(block, value, k)
        })
    })
}

/// Lane `k` of the vector `x`. Adjacent lanes share the extraction of their block.
pub(super) fn extract_lane(b: &mut Builder, x: Value, k: u32) -> Value {
    let ty = b.ty(x);
    let size = BLOCK_BYTES / ty.elem.bytes();
    if ty.is_scalar() {
        x
    } else if ty.bytes() <= BLOCK_BYTES || matches!(b[x].op, Op::Splat | Op::Data) {
        b.extract(x, k)
    } else {
        let block = widen(b, with_lanes(ty, size), x, k / size);
        b.extract(block, k % size)
    }
}

/// `op` of `x` and `y`, lane by lane.
pub(super) fn scalarize_binary(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    from_lanes(b, b.ty(x), |b, k| {
        let (x, y) = (extract_lane(b, x, k), extract_lane(b, y, k));
        b.binary(op, x, y)
    })
}

/// The scalar that is in every lane of `x`, if that is known.
pub(super) fn as_uniform(b: &mut Builder, x: Value) -> Option<Value> {
    matches!(b[x].op, Op::Const | Op::Splat).then(|| extract_lane(b, x, 0))
}

/// The scalar `x` in every lane of `ty`, which may be a scalar too.
pub(super) fn splat_if_vector(b: &mut Builder, ty: Type, x: Value) -> Value {
    if ty.is_scalar() { x } else { b.splat(ty, x) }
}

/// `x` as unsigned integers.
pub(super) fn as_unsigned(b: &mut Builder, x: Value) -> Value {
    b.bitcast(b.ty(x).elem.unsigned(), x)
}

/// `x` as signed integers.
pub(super) fn as_signed(b: &mut Builder, x: Value) -> Value {
    b.bitcast(b.ty(x).elem.signed(), x)
}

/// Whether the top bit of each lane of `x` is set.
pub(super) fn is_negative(b: &mut Builder, x: Value) -> Value {
    let x = as_signed(b, x);
    b.compare_imm(Compare::Lt, x, 0)
}

/// `x` where `condition` is true, else zero.
pub(super) fn select_or_zero(b: &mut Builder, condition: Value, x: Value) -> Value {
    let zero = b.constant(b.ty(x), 0);
    b.select(condition, x, zero)
}

/// Integers of type `ty` with every bit set where `condition` is true, else zero.
pub(super) fn mask_to_ones(b: &mut Builder, ty: Type, condition: Value) -> Value {
    let ones = b.constant(ty, u64::MAX);
    select_or_zero(b, condition, ones)
}

/// The bytes of the vector `x` as lanes of type `elem`, padded to at least two of them.
pub(super) fn reinterpret_lanes(b: &mut Builder, elem: Scalar, x: Value) -> Value {
    b.reinterpret(Type::vector(elem, (b.ty(x).bytes() / elem.bytes()).max(2)), x)
}

/// The integer type twice as wide as `elem`.
pub(super) fn double_width(elem: Scalar) -> Scalar {
    Scalar::int(2 * elem.bytes(), elem.is_signed())
}

/// The even and the odd lanes of the integers `x`, each extended over its pair.
pub(super) fn extend_even_and_odd(b: &mut Builder, x: Value) -> [Value; 2] {
    let elem = b.ty(x).elem;
    let (pairs, bits) = (reinterpret_lanes(b, double_width(elem), x), elem.bits().into());
    if let Some(scalar) = as_uniform(b, x) {
        let scalar = b.cast(double_width(elem), scalar);
        return [b.splat(b.ty(pairs), scalar); 2];
    }
    let even = if elem.is_signed() {
        let shifted = b.binary_imm(Binary::Shl, pairs, bits);
        b.binary_imm(Binary::Shr, shifted, bits)
    } else {
        b.binary_imm(Binary::And, pairs, elem.all_ones())
    };
    [even, b.binary_imm(Binary::Shr, pairs, bits)]
}

/// The vector of type `ty` with the low half of each lane of `low` and the high half of each lane of `high`.
pub(super) fn merge_halves(b: &mut Builder, ty: Type, low: Value, high: Value) -> Value {
    let merged = if ty.elem.bytes() == 1 {
        let (low, high) = (b.binary_imm(Binary::And, low, 0xff), b.binary_imm(Binary::And, high, 0xff00));
        b.or(low, high)
    } else {
        let (low, high) = (b.bitcast(ty.elem, low), b.bitcast(ty.elem, high));
        let count = count_lanes(b, low);
        b.shuffle(low, high, |k| k + k % 2 * count)
    };
    b.reinterpret(ty, merged)
}

/// The low half of `op` of the integers `x` and `y`, extended to twice their size, or to 32 bits if they are scalars.
pub(super) fn promote_binary(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    if ty.is_scalar() {
        let [x, y] = [x, y].map(|operand| b.cast(Scalar::int(4, ty.elem.is_signed()), operand));
        let result = b.binary(op, x, y);
        return b.cast(ty.elem, result);
    }
    let (x, y) = (extend_even_and_odd(b, x), extend_even_and_odd(b, y));
    let [even, odd] = [0, 1].map(|k| b.binary(op, x[k], y[k]));
    let odd = b.binary_imm(Binary::Shl, odd, ty.elem.bits().into());
    merge_halves(b, ty, even, odd)
}

/// Reserves `bytes` bytes of stack, and returns their address.
pub(super) fn allocate_stack(b: &mut Builder, bytes: u32) -> Address {
    let offset = b.reserve_stack(bytes, bytes.next_power_of_two().min(b.vector_bytes()));
    Address::from_base(b.address(MemoryRegion::Stack, 0)).offset_by(offset as i32)
}

/// Stores `x` on the stack, and returns its address.
pub(super) fn spill_value(b: &mut Builder, x: Value) -> Address {
    let address = allocate_stack(b, b.ty(x).bytes());
    b.store(address, Value::NONE, x);
    address
}

/// The same address, without an index.
pub(super) fn fold_index_into_base(b: &mut Builder, address: Address) -> Address {
    let Some(index) = address.index.to_option() else { return Address { scale: 1, ..address } };
    let scaled = b.binary_imm(Binary::Mul, index, address.scale.into());
    Address::from_base(b.add(address.base, scaled)).offset_by(address.offset)
}

/// The address of the `index`th value of type `elem` from `address`, which has no index.
pub(super) fn index_address(address: Address, index: Value, elem: Scalar) -> Address {
    Address { index, scale: elem.bytes() as u8, ..address }
}

/// Reads memory, which stores can change if it is `mutable`. `mask` may be absent.
pub(super) fn load(b: &mut Builder, ty: Type, address: Address, mask: Value, mutable: bool) -> Value {
    b.access(Op::Load { scale: address.scale, mutable }, ty, address, mask, Value::NONE)
}

/// Whether the machine has `op` on `operands`, with a result of type `ty`.
pub(super) fn supports<const N: usize>(b: &Builder, op: Op, ty: Type, operands: [Value; N]) -> bool {
    b.supports(&Inst::new(op, ty, operands))
}

/// Whether the machine has `op` on `x` and `y`.
pub(super) fn supports_binary(b: &Builder, op: Binary, x: Value, y: Value) -> bool {
    supports(b, Op::Binary(op), b.ty(x), [x, y])
}

/// Whether the machine has `op` on `x`.
pub(super) fn supports_unary(b: &Builder, op: Unary, x: Value) -> bool {
    supports(b, Op::Unary(op), b.ty(x), [x])
}
