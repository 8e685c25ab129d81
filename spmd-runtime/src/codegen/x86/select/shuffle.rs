//! Selects the cheapest instructions for a constant shuffle mask, and permutations by a vector.

use spmd_ir::ssa::{Inst, Op, Type, Value};

use super::masks::choose_masked_blend;
use super::{BLOCK, Selector, choose_by_lane, vector_size};
use crate::codegen::regalloc::{RegClass, Var};
use crate::codegen::x86::emit::select_broadcast;
use crate::codegen::x86::encodings::*;
use crate::codegen::x86::inst::{EmitKind, FIRST, MInst, SECOND, make_copy, make_inst};

/// The index of an undefined lane. As an index of `vpshufb`, it yields zero.
const UNDEF: u8 = u8::MAX;

/// For each lane of a full register, its index in the concatenation of two sources.
#[derive(Clone, Copy)]
pub(super) struct ShuffleMask {
    indices: [u8; 64],
    /// The size of a lane, and their number.
    lane: u8,
    count: u8,
}

impl ShuffleMask {
    /// The mask for vectors of type `ty`, of which the second has its lanes numbered after those of the first.
    pub fn new(ty: Type, index: impl Fn(u8) -> u8) -> Self {
        let lane = ty.elem.bytes() as u8;
        let count = vector_size(ty) / lane;
        let padded = |index: u8| if index < ty.lanes || ty.bytes() >= 16 { index } else { index - ty.lanes + count };
        Self::from_fn(lane, count, |k| if k < ty.lanes { padded(index(k)) } else { UNDEF })
    }

    fn from_fn(lane: u8, count: u8, index: impl Fn(u8) -> u8) -> Self {
        let mut indices = [UNDEF; 64];
        indices.iter_mut().zip(0..count).for_each(|(slot, k)| *slot = index(k));
        Self { indices, lane, count }
    }

    fn size(&self) -> u8 {
        self.lane * self.count
    }

    fn get(&self, k: u8) -> u8 {
        self.indices[usize::from(k % 64)]
    }

    /// The defined lanes, each with its source index.
    fn iter(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..self.count).map(|k| (k, self.get(k))).filter(|&(_, index)| index != UNDEF)
    }

    /// Whether `holds` for each defined lane and its source index. With no branch and a fixed length, this vectorises.
    fn all(&self, holds: impl Fn(u8, u8) -> bool) -> bool {
        (0..64).fold(true, |all, k| all & ((self.get(k) == UNDEF) | holds(k, self.get(k))))
    }

    fn matches(&self, expected: impl Fn(u8) -> u8) -> bool {
        self.iter().all(|(k, index)| index == expected(k))
    }

    fn map(&self, change: impl Fn(u8, u8) -> u8) -> Self {
        let index = |k: u8| if self.get(k) == UNDEF { UNDEF } else { change(k, self.get(k)) };
        Self { indices: std::array::from_fn(|k| index(k as u8)), ..*self }
    }

    /// The same shuffle in the widest possible lanes, up to a block.
    fn widen_lanes(self) -> Self {
        let pair = |k: u8| if self.get(2 * k) == UNDEF { self.get(2 * k + 1) } else { self.get(2 * k) };
        if self.lane == BLOCK || !self.matches(|k| pair(k / 2) & !1 | k & 1) {
            return self;
        }
        Self::from_fn(2 * self.lane, self.count / 2, |k| if pair(k) == UNDEF { UNDEF } else { pair(k) / 2 })
            .widen_lanes()
    }

    /// The same shuffle in lanes of at most `lane` bytes.
    fn narrow_lanes(&self, lane: u8) -> Self {
        let Some(shift @ 1..) = self.lane.ilog2().checked_sub(lane.ilog2()) else { return *self };
        let sub_index = |k: u8, index: u8| if index == UNDEF { UNDEF } else { index << shift | k & ((1 << shift) - 1) };
        Self::from_fn(lane, self.count << shift, |k| sub_index(k, self.get(k >> shift)))
    }

    fn stays_in_blocks(&self) -> bool {
        let per_block = BLOCK / self.lane;
        self.all(|k, index| (k ^ index) & (self.count - 1) < per_block)
    }

    /// The shuffle within one block, if every block has the same.
    fn as_repeated_block(&self) -> Option<Self> {
        let count = self.stays_in_blocks().then_some(BLOCK / self.lane)?;
        let mut block = Self::from_fn(self.lane, count, |_| UNDEF);
        for (k, index) in self.iter() {
            let block_index = index & (count - 1) | if index < self.count { 0 } else { count };
            let earlier = std::mem::replace(&mut block.indices[usize::from(k & (count - 1))], block_index);
            if earlier != UNDEF && earlier != block_index {
                return None;
            }
        }
        Some(block)
    }

    /// The first index, if the indices are consecutive.
    fn as_window_start(&self) -> Option<u8> {
        let start = self.iter().next().and_then(|(k, index)| index.checked_sub(k))?;
        self.matches(|k| start + k).then_some(start)
    }

    /// Four indices, as two bits each.
    fn pack_immediate(&self) -> u8 {
        self.iter().fold(0, |all, (k, index)| all | (index % 4) << (2 * k))
    }

    /// A bit for each lane that comes from the second source.
    fn second_source_bits(&self) -> u64 {
        self.iter().fold(0, |all, (k, index)| all | u64::from(index >= self.count) << k)
    }
}

impl Selector<'_> {
    pub(super) fn select_permutation(&mut self, inst: &Inst) -> MInst {
        let (ty, [x, y, indices, _]) = (inst.ty, inst.args);
        let (size, lane) = (vector_size(ty), ty.elem.bytes());
        match inst.op {
            Op::Shuffle => {
                let mask = ShuffleMask::new(ty, |k| self.data[inst.imm as usize + usize::from(k)]);
                let sources = [x, y.to_option().unwrap_or(x)].map(|source| self.use_var(source));
                self.select_shuffle(sources, mask)
            }
            Op::PermuteBytes => self.fold_sources(make_inst(VPSHUFB, size), x, y),
            Op::Compress => {
                let encoding = choose_by_lane(lane, [VPCOMPRESSB, VPCOMPRESSW, VPCOMPRESSD, VPCOMPRESSQ]);
                make_inst(encoding, size).with_result_in_rm(self.use_var(x)).zeroing(self.use_var(y))
            }
            _ if y == Value::NONE && (lane, size) == (4, BLOCK) => {
                self.fold_sources(make_inst(VPERMILPS, size), x, indices)
            }
            _ => {
                let sources = [x, y.to_option().unwrap_or(x)].map(|source| self.use_var(source));
                make_permute(lane as u8, size, sources, self.use_var(indices))
            }
        }
    }

    pub(super) fn select_shuffle(&mut self, [x, y]: [Var; 2], mask: ShuffleMask) -> MInst {
        let count = mask.count;
        let only_first = mask.all(|_, index| index < count);
        if x == y || only_first || mask.all(|_, index| index >= count) {
            let mask = mask.map(|_, index| index & (count - 1)).widen_lanes();
            return self.select_unary_shuffle(if only_first { x } else { y }, mask);
        }
        let mask = mask.widen_lanes();
        let (count, size) = (mask.count, mask.size());
        if mask.all(|k, index| index & (count - 1) == k) {
            return self.select_blend(x, y, &mask);
        }
        let swapped = || self.match_immediate_shuffle(&mask.map(|_, index| index ^ count), y, x);
        if let Some(single) = self.match_immediate_shuffle(&mask, x, y).or_else(swapped) {
            return single;
        } else if self.cpu.avx512 && (mask.lane > 1 || self.cpu.ice_lake) {
            let mask = mask.narrow_lanes(4);
            return make_permute(mask.lane, size, [x, y], self.make_index_vector(&mask));
        } else if self.cpu.avx512 && !mask.stays_in_blocks() {
            return self.shuffle_bytes_by_words([x, y], &mask);
        }
        let zeroes_rest = mask.lane < 4 && mask.stays_in_blocks();
        let [x, y] = [(x, false), (y, true)].map(|(source, is_second)| {
            let partial = mask.map(|_, index| if (index >= count) == is_second { index & (count - 1) } else { UNDEF });
            let shuffled = if zeroes_rest {
                self.shuffle_within_blocks(source, &partial)
            } else {
                self.select_unary_shuffle(source, partial.widen_lanes())
            };
            self.define_temporary(RegClass::Vector, size, shuffled)
        });
        if zeroes_rest {
            return make_inst(VPORD, size).sources(x, y).commuting(0);
        }
        self.select_blend(x, y, &mask)
    }

    /// An instruction for `mask` on `x` and `y` that needs no constant, if there is one.
    fn match_immediate_shuffle(&self, mask: &ShuffleMask, x: Var, y: Var) -> Option<MInst> {
        let size = mask.size();
        let forwards = |minst: MInst| Some(minst.sources(x, y));
        if let Some(block) = mask.as_repeated_block() {
            let (count, words) = (block.count, block.narrow_lanes(4));
            let lows = [VPUNPCKLBW, VPUNPCKLWD, VPUNPCKLDQ, VPUNPCKLQDQ];
            for (encodings, first) in [(lows, 0), ([VPUNPCKHBW, VPUNPCKHWD, VPUNPCKHDQ, VPUNPCKHQDQ], count / 2)] {
                if block.matches(|k| first + k / 2 + k % 2 * count) {
                    return forwards(make_inst(choose_by_lane(block.lane.into(), encodings), size));
                }
            }
            if words.lane == 4 && words.iter().all(|(k, index)| k / 2 == index / 4) {
                return forwards(make_inst(VSHUFPS, size).imm(words.pack_immediate()));
            } else if let Some(start) = block.as_window_start() {
                return Some(make_inst(VPALIGNR, size).imm(start * block.lane).sources(y, x));
            }
        }
        if !self.cpu.avx512 {
            let halves = mask.iter().fold(0, |all, (k, index)| all | index << (4 * (k % 2)));
            return forwards(make_inst(VPERM2F128, size).imm(halves)).filter(|_| mask.lane == BLOCK);
        }
        let start = mask.as_window_start().filter(|_| mask.lane >= 4)?;
        Some(make_inst(VALIGND, size).imm(start * (mask.lane / 4)).sources(y, x))
    }

    /// Takes each lane from the same lane of `x` or `y`.
    fn select_blend(&mut self, x: Var, y: Var, mask: &ShuffleMask) -> MInst {
        let (size, mask) = (mask.size(), mask.narrow_lanes(4));
        let blend = if self.cpu.avx512 {
            let from_second = self.constant(RegClass::Mask, 8, mask.second_source_bits());
            make_inst(choose_masked_blend(mask.lane.into()), size).masked(from_second)
        } else if mask.lane == 4 {
            make_inst(VPBLENDD, size).imm(mask.second_source_bits() as u8)
        } else {
            let from_second = mask.narrow_lanes(1).second_source_bits();
            let selector = self.pool_constant(size, |k| (from_second >> k & 1) as u8 * u8::MAX);
            make_inst(VPBLENDVB, size).with_kind(EmitKind::Blend).masked(selector)
        };
        blend.sources(x, y)
    }

    /// Shuffles one source by `mask`, whose lanes have been [widened](ShuffleMask::widen_lanes).
    fn select_unary_shuffle(&mut self, x: Var, mask: ShuffleMask) -> MInst {
        let size = mask.size();
        if mask.matches(|k| k) {
            make_copy(x)
        } else if mask.lane >= 4
            && let Some(block) = mask.as_repeated_block()
        {
            make_inst(VPSHUFD, size).rm(x).imm(block.narrow_lanes(4).pack_immediate())
        } else if mask.lane <= 8 && mask.matches(|_| 0) {
            make_inst(select_broadcast(mask.lane), size).rm(x)
        } else if mask.stays_in_blocks() {
            self.shuffle_within_blocks(x, &mask)
        } else if mask.lane >= 8 && size == 32 {
            make_inst(VPERMQ_IMM, size).rm(x).imm(mask.narrow_lanes(8).pack_immediate())
        } else if mask.lane >= 4 || self.cpu.avx512 && (mask.lane == 2 || self.cpu.ice_lake) {
            let mask = mask.narrow_lanes(4);
            make_permute(mask.lane, size, [x, x], self.make_index_vector(&mask))
        } else if self.cpu.avx512 {
            self.shuffle_bytes_by_words([x, x], &mask)
        } else {
            // With the swapped blocks as a second source, every index stays in its block.
            let (swapped, half) = (make_inst(VPERMQ_IMM, size).rm(x).imm(0b01_00_11_10), mask.count / 2);
            let mask = mask.map(|k, index| if (k ^ index) < half { index } else { index ^ half | mask.count });
            let swapped = self.define_vector(swapped);
            self.select_shuffle([x, swapped], mask)
        }
    }

    /// Shuffles by a mask that stays in its blocks. Undefined lanes become zero.
    fn shuffle_within_blocks(&mut self, x: Var, mask: &ShuffleMask) -> MInst {
        let bytes = mask.narrow_lanes(1).map(|_, index| index % BLOCK);
        make_inst(VPSHUFB, mask.size()).sources(x, self.make_index_vector(&bytes))
    }

    /// Shuffles bytes with AVX-512 but without VBMI: the even and the odd bytes are each moved inside their words.
    fn shuffle_bytes_by_words(&mut self, sources: [Var; 2], mask: &ShuffleMask) -> MInst {
        let [even, odd] = [0, 1].map(|parity| {
            let words = ShuffleMask::from_fn(2, mask.count / 2, |k| mask.get(2 * k + parity) / 2);
            let words = make_permute(2, mask.size(), sources, self.make_index_vector(&words));
            let words = self.define_vector(words);
            let partial = mask.map(|k, index| if k % 2 == parity { k & !1 | index & 1 } else { UNDEF });
            let bytes = self.shuffle_within_blocks(words, &partial);
            self.define_vector(bytes)
        });
        make_inst(VPORD, mask.size()).sources(even, odd).commuting(0)
    }

    /// The indices of `mask` as a constant vector.
    fn make_index_vector(&mut self, mask: &ShuffleMask) -> Var {
        let mut bytes = [0; 64];
        (0..mask.count).for_each(|k| bytes[usize::from(k * mask.lane % 64)] = mask.get(k));
        self.pool_constant(mask.size(), |k| bytes[usize::from(k % 64)])
    }
}

/// Selects lanes of `lane` bytes from two sources, which may be the same, by the vector `indices`.
fn make_permute(lane: u8, size: u8, [x, y]: [Var; 2], indices: Var) -> MInst {
    if x == y && (lane < 4 || size > BLOCK) {
        return make_inst(choose_by_lane(lane.into(), [VPERMB, VPERMW, VPERMD, VPERMQ]), size).sources(indices, x);
    }
    let encoding = choose_by_lane(lane.into(), [VPERMT2B, VPERMT2W, VPERMT2D, VPERMT2Q]);
    let permutation = make_inst(encoding, size).with_kind(EmitKind::PermutePair).tied_to(x).sources(indices, y);
    MInst { reuse: 1 << FIRST | 1 << SECOND, ..permutation }
}
