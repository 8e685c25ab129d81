//! Blocked transposed loads, for a loop in which each lane advances along its own row, as in `matrix[[i, k]]` over `k`.
//!
//! A 16-byte block of each lane's row is loaded at once, and the blocks are transposed into a buffer on the stack, where
//! the next iterations find their columns. The buffer's *tag* is the address of the first lane's block. It is 0, which
//! no address matches, unless every column of the buffer is valid.

use super::address::compute_pointer;
use crate::analysis::{CheckedIndex, LaneRate};
use crate::legalize::{self, BLOCK_BYTES};
use crate::ssa::{Address, Function, Inst, MemoryRegion, Op, Type, Value, Values};
use crate::types::{Binary, Compare, Scalar};
use crate::vectorize::affine::Affine;
use crate::vectorize::context::Context;
use crate::vectorize::remarks::Decision;

/// No buffer is added to a stack frame that has this many bytes.
const MAX_FRAME_BYTES: u32 = 16 << 10;

pub(super) struct BlockedLoad {
    elem: Scalar,
    index: Affine,
    /// The bounds check of the column.
    check: CheckedIndex,
}

/// Whether `index` is a sum with a term, at most `depth` operations down, that a loop increments by one.
fn has_unit_step(element: &Function, index: Value, depth: u32) -> bool {
    let [a, b, ..] = element[index].args;
    match element[index].op {
        _ if depth == 0 => false,
        Op::Binary(Binary::Add) => has_unit_step(element, b, depth - 1) || has_unit_step(element, a, depth - 1),
        Op::Bound | Op::Cast => has_unit_step(element, a, depth - 1),
        Op::Phi if let (header, Op::Loop) = element.find_phi_marker(index) => {
            element.get_induction_step(header, index) == Some(1)
        }
        _ => false,
    }
}

impl BlockedLoad {
    /// Recognizes `load`, which is in a loop and has an affine index, if it advances along rows.
    pub fn try_new(cx: &mut Context<'_>, load: &Inst) -> Option<Self> {
        let (Address { index, scale, .. }, size) = (load.address(), load.ty.bytes());
        let LaneRate::Affine(stride) = cx.info(index).rate else { return None };
        let is_eligible = cx.mask.is_empty()
            && !cx.version.is_exact
            && u32::from(scale) == size
            && cx.b.lanes * size >= BLOCK_BYTES
            && stride.is_none_or(|stride| stride.unsigned_abs() * size >= BLOCK_BYTES)
            && cx.b.reserve_stack(0, 1) < MAX_FRAME_BYTES;
        let check = cx
            .element
            .match_checked_index(index)
            .filter(|check| is_eligible && has_unit_step(cx.element, check.bound, 5))?;
        let is_checked = cx.info(check.bound).is_uniform() || check.bound == index;
        let index = cx.get_affine(index);
        (is_checked && cx.b.depth_of(index.stride) < cx.b.loop_depth()).then_some(Self {
            elem: load.ty.elem,
            index,
            check,
        })
    }

    /// Returns the parts of the load, which has the base and offset of `address`.
    pub fn emit(self, cx: &mut Context<'_>, address: Address) -> Values {
        cx.record_remark(Decision::BlockedLoad);
        let (elem, size, b) = (self.elem, self.elem.bytes(), &mut cx.b);
        let ((ty, part_count), lanes, preheader_depth) = (b.get_parts(elem), b.lanes, b.loop_depth() - 1);
        let get_part = |address: Address, k: usize| address.offset_by(k as i32 * ty.bytes() as i32);
        let stack = Address::from_base(b.address(MemoryRegion::Stack, 0));
        let buffer = stack.offset_by(b.reserve_stack(BLOCK_BYTES * lanes, ty.bytes()) as i32);
        let (tag, zero) = (stack.offset_by(b.reserve_stack(8, 8) as i32), b.u64(0));
        b.with_depth(preheader_depth, |b| b.store(tag, Value::NONE, zero));

        let first = self.index.index_address(b, address, cx.version.start);
        let first = compute_pointer(b, first);
        let stride = b.binary_imm(Binary::Mul, self.index.stride, size.into());
        let cached = b.load_mutable(Type::U64, tag, Value::NONE);
        let offset = b.sub(first, cached);
        let misses = b.compare_imm(Compare::NotLt, offset, BLOCK_BYTES.into());
        let fill_buffer = |cx: &mut Context<'_>, columns: &[Value], new_tag: Value, offset: Value| {
            columns.iter().enumerate().for_each(|(k, &part)| cx.b.store(get_part(buffer, k), Value::NONE, part));
            cx.b.store(tag, Value::NONE, new_tag);
            Values::inline([offset])
        };
        let refill = |cx: &mut Context<'_>| {
            let (lead, fits_row) = self.position_block(cx);
            let load_block = |cx: &mut Context<'_>| {
                let offset = cx.b.binary_imm(Binary::Mul, lead, size.into());
                let start = cx.b.sub(first, offset);
                let columns = legalize::load_strided_blocks(&mut cx.b, Address::from_base(start), stride, elem, lanes);
                fill_buffer(cx, &columns, start, offset)
            };
            let load_column = |cx: &mut Context<'_>| {
                let column = legalize::load_strided_scalars(&mut cx.b, Address::from_base(first), stride, elem, lanes);
                fill_buffer(cx, &column, zero, zero)
            };
            cx.emit_if(fits_row, load_block, load_column)
        };
        let offset = cx.emit_if(misses, refill, |_| Values::inline([offset]))[0];
        let column = Address { index: cx.b.binary_imm(Binary::Mul, offset, lanes.into()), ..buffer };
        (0..part_count).map(|k| cx.b.load_mutable(ty, get_part(column, k), Value::NONE)).collect()
    }

    /// Returns how many entries before the index a block has to start to end inside the row, and whether it then starts
    /// inside the row too.
    fn position_block(&self, cx: &mut Context<'_>) -> (Value, Value) {
        let (min_index, max_index) = if cx.info(self.check.bound).is_uniform() {
            (cx.get_uniform(self.check.bound), cx.get_uniform(self.check.bound))
        } else {
            let [first, last] = self.index.evaluate_ends(&mut cx.b, cx.version.start);
            (cx.b.min(first, last), cx.b.max(first, last))
        };
        let (len, b) = (cx.get_uniform(self.check.len), &mut cx.b);
        let (remaining, block_len) = (b.sub(len, max_index), b.u64((BLOCK_BYTES / self.elem.bytes()).into()));
        let lead = b.binary(Binary::SaturatingSub, block_len, remaining);
        (lead, b.compare(Compare::Le, lead, min_index))
    }
}
