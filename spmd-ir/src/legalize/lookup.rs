//! Lookups in tables that are kept in registers.

use super::cast::convert;
use super::gather::gather;
use super::lanes::{BLOCK_BYTES, allocate_stack, count_lanes, supports, with_lanes};
use super::parts::{count_total_lanes, extract_subvector};
use crate::ssa::{Address, Builder, Inst, Op, Type, Value, Values};
use crate::types::Scalar::{self, I32, I64, U8, U32};
use crate::types::{Binary, Compare};

/// The maximum number of registers for one table.
const MAX_REGISTERS: u32 = 8;

/// The instruction that selects a table entry for each lane.
#[derive(Clone, Copy, PartialEq)]
enum PermuteKind {
    /// A `Permute` of two registers.
    Pair,
    /// A `Permute` of one register.
    Single,
    /// A `Permute` of the 32-bit halves of 64-bit entries.
    Halves,
    /// A `PermuteBytes`.
    Block,
}

impl PermuteKind {
    /// The kind that indexes the most entries of type `ty`.
    fn select_best(b: &Builder, ty: Type) -> Option<Self> {
        let permutes = |ty, second| supports(b, Op::Permute, ty, [Value(0), second, Value(0)]);
        Some(match () {
            () if permutes(ty, Value(0)) => Self::Pair,
            () if permutes(ty, Value::NONE) => Self::Single,
            () if ty.elem.bytes() == 8 && permutes(Type::vector(U32, ty.bytes() / 4), Value::NONE) => Self::Halves,
            () if supports(b, Op::PermuteBytes, Type::vector(U8, ty.bytes()), [Value(0); 2]) => Self::Block,
            () => return None,
        })
    }

    /// The number of entries that one instruction indexes.
    fn count_entries(self, ty: Type) -> u32 {
        match self {
            Self::Pair => 2 * u32::from(ty.lanes),
            Self::Single | Self::Halves => ty.lanes.into(),
            Self::Block => BLOCK_BYTES / ty.elem.bytes(),
        }
    }

    /// Entry `first + index % count` of `table` for each lane of `index`, which fills whole blocks.
    fn look_up(self, b: &mut Builder, table: &[Value], first: u32, count: u32, index: Value) -> Value {
        let ty = b.ty(index).with_elem(b.ty(table[0]).elem);
        if count > self.count_entries(ty) {
            let half = count / 2;
            let [lower, upper] = [first, first + half].map(|first| self.look_up(b, table, first, half, index));
            let bit = b.binary_imm(Binary::And, index, half.into());
            let is_lower = b.compare_imm(Compare::Eq, bit, 0);
            return b.select(is_lower, lower, upper);
        }
        let size = count.min(ty.lanes.into());
        let entries = extract_subvector(b, table, first, size);
        let entries = b.reinterpret(ty, entries);
        if self == Self::Pair || self == Self::Single {
            let second = if count > size { extract_subvector(b, table, first + size, size) } else { Value::NONE };
            return b.push(Inst::new(Op::Permute, ty, [entries, second, index]));
        }
        let entries_read = if self == Self::Halves {
            let (entries, index) = (b.bitcast(U32, entries), subdivide_indices(b, U32, index));
            b.push(Inst::new(Op::Permute, b.ty(entries), [entries, Value::NONE, index]))
        } else {
            let (bytes, index) = (b.bitcast(U8, entries), b.binary_imm(Binary::And, index, (count - 1).into()));
            let (repeated, index) =
                (b.shuffle(bytes, Value::NONE, |k| k % BLOCK_BYTES), subdivide_indices(b, U8, index));
            b.push(Inst::new(Op::PermuteBytes, b.ty(bytes), [repeated, index]))
        };
        b.bitcast(ty.elem, entries_read)
    }
}

/// The indices of the `sub_elem`s that make up the entries at `index`.
fn subdivide_indices(b: &mut Builder, sub_elem: Scalar, index: Value) -> Value {
    let count = b.ty(index).elem.bytes() / sub_elem.bytes();
    if count == 1 {
        return index;
    }
    let first = b.binary_imm(Binary::Mul, index, count.into());
    let first = b.bitcast(sub_elem, first);
    let (first, offsets) =
        (b.shuffle(first, Value::NONE, |k| k - k % count), b.vector(b.ty(first), |k| (k % count).into()));
    b.or(first, offsets)
}

/// The maximum number of entries of type `elem` for which [`look_up_in_registers`] is faster than a gather.
pub fn max_lookup_entries(b: &Builder, elem: Scalar) -> u32 {
    let ty = Type::vector(elem, b.vector_bytes() / elem.bytes());
    let Some(kind) = PermuteKind::select_best(b, ty) else { return 0 };
    // A permute and its select cost about as much as two lanes of a gather.
    let lanes = u32::from(ty.lanes);
    (kind.count_entries(ty) * lanes / 2).min(MAX_REGISTERS * lanes).min(1 << elem.bits().min(16))
}

/// The maximum number of entries of type `elem` for which [`look_up_in_registers`] is a single instruction.
pub fn max_permute_entries(b: &Builder, elem: Scalar) -> u32 {
    let ty = Type::vector(elem, b.vector_bytes() / elem.bytes());
    PermuteKind::select_best(b, ty).map_or(0, |kind| kind.count_entries(ty))
}

/// The entries of `table` at `indices` modulo the entry count, if the machine has a variable permute.
pub fn look_up_in_registers(b: &mut Builder, table: &[Value], indices: &[Value]) -> Option<Values> {
    let (elem, count) = (b.ty(table[0]).elem, count_total_lanes(b, table));
    if u64::from(count - 1) > elem.all_ones() {
        return None;
    }
    convert(b, indices, elem.unsigned(), true).into_iter().map(|index| look_up_part(b, table, index)).collect()
}

/// The entries of `table` at `index`, which is unsigned, as wide as they are, and in range.
fn look_up_part(b: &mut Builder, table: &[Value], index: Value) -> Option<Value> {
    let (table_ty, count) = (b.ty(table[0]), count_total_lanes(b, table));
    let lanes = count_lanes(b, index).max(table_ty.lanes.into()).max(BLOCK_BYTES / table_ty.elem.bytes());
    let ty = with_lanes(table_ty, lanes);
    let kind = PermuteKind::select_best(b, ty)?;
    let padded = b.reinterpret(ty.with_elem(table_ty.elem.unsigned()), index);
    let entries_read = kind.look_up(b, table, 0, count, padded);
    Some(b.reinterpret(with_lanes(table_ty, count_lanes(b, index)), entries_read))
}

/// Legalizes a `Permute`.
pub(super) fn legalize_permute(b: &mut Builder, inst: Inst) -> Value {
    let (ty, [x, y, index, _]) = (inst.ty, inst.args);
    let table = &[x, y][..1 + usize::from(y != Value::NONE)];
    let index = b.binary_imm(Binary::And, index, (count_total_lanes(b, table) - 1).into());
    look_up_part(b, table, index).unwrap_or_else(|| {
        let buffer = allocate_stack(b, 2 * ty.bytes());
        for (k, &part) in (0..).zip(table) {
            b.store(buffer.offset_by(k * ty.bytes() as i32), Value::NONE, part);
        }
        let indices = convert(b, &[index], if ty.elem.bytes() == 8 { I64 } else { I32 }, true);
        gather(b, Address { scale: ty.elem.bytes() as u8, ..buffer }, &indices, ty.elem, &[], true)[0]
    })
}
