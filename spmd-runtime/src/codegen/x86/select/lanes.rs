//! Moves between scalars and lanes, and changes of lane size.

use spmd_ir::ssa::{Inst, Op, Type, Value};
use spmd_ir::types::Scalar;

use super::shuffle::ShuffleMask;
use super::{BLOCK, Selector, choose_by_lane, vector_size};
use crate::codegen::regalloc::{RegClass, Var};
use crate::codegen::x86::emit::{select_broadcast, select_load};
use crate::codegen::x86::encodings::*;
use crate::codegen::x86::inst::{MInst, MemoryOperand, RM, make_copy, make_inst};

/// The order of quadwords that undoes an instruction which packs two sources block by block.
const UNPACK_BLOCKS: u8 = 0b11_01_10_00;

/// The one of `choices` between two lane sizes: 1 and 2, 4 or 8; 2 and 4 or 8; 4 and 8.
fn choose_by_sizes(narrow: u32, wide: u32, choices: [Encoding; 6]) -> Encoding {
    choices[choose_by_lane(narrow, [0, 2, 3, 3]) + wide.ilog2() as usize - 1]
}

impl Selector<'_> {
    pub(super) fn select_lane_op(&mut self, inst: &Inst) -> MInst {
        let (ty, [x, y, ..]) = (inst.ty, inst.args);
        match inst.op {
            Op::Splat => self.select_splat(ty, x),
            Op::Extract => self.select_extract(x, inst.imm as u8),
            Op::Insert => self.select_insert(x, y, inst.imm as u8),
            Op::Widen => self.select_widen(ty, x, inst.imm as u8),
            _ => self.select_narrow(ty, x, y),
        }
    }

    fn select_splat(&mut self, ty: Type, x: Value) -> MInst {
        let lane = ty.elem.bytes();
        if ty.elem.is_float() || self.match_sole_load(x, lane).is_some() {
            return self.fold_rm(make_inst(select_broadcast(lane as u8), vector_size(ty)), x);
        }
        let x = self.use_var(x);
        self.broadcast_integer(x, lane, vector_size(ty))
    }

    /// The integer `x` in every lane of `lane` bytes, over `size` bytes.
    pub(super) fn broadcast_integer(&mut self, x: Var, lane: u32, size: u8) -> MInst {
        if self.cpu.avx512 {
            let encodings = [VPBROADCASTB_FROM, VPBROADCASTW_FROM, VPBROADCASTD_FROM, VPBROADCASTQ_FROM];
            return make_inst(choose_by_lane(lane, encodings), size).with(RM, x);
        }
        let low = self.define_vector(make_inst(VMOVD_FROM, lane.max(4) as u8).rm(x));
        make_inst(select_broadcast(lane as u8), size).rm(low)
    }

    /// A vector that starts with `bytes` bytes from `offset` of `x`, which has `size`. `bytes` divides `offset`.
    pub(super) fn extract_bytes(&mut self, mut x: Var, size: u8, offset: u8, bytes: u8) -> Var {
        if offset >= BLOCK {
            let (encoding, chunk_bytes) =
                if bytes > BLOCK { (VEXTRACTF64X4, 2 * BLOCK) } else { (VEXTRACTF128, BLOCK) };
            let block = make_inst(encoding, size).with_result_in_rm(x).imm(offset / chunk_bytes);
            x = self.define_temporary(RegClass::Vector, chunk_bytes, block);
        }
        if offset.is_multiple_of(BLOCK) {
            x
        } else {
            self.define_vector(make_inst(VPSRLDQ, BLOCK).with(RM, x).imm(offset % BLOCK))
        }
    }

    /// The address of `bytes` bytes from `offset` of `x`, if `x` is a load that can be folded.
    fn fold_partial_load(&mut self, x: Value, offset: u8, bytes: u8) -> Option<MemoryOperand> {
        let load = self.match_sinkable_load(x, u32::from(offset) + u32::from(bytes))?;
        let address = self.select_address(load);
        Some(MemoryOperand { offset: address.offset.checked_add(offset.into())?, ..address })
    }

    fn select_extract(&mut self, x: Value, index: u8) -> MInst {
        let ty = self.ty(x);
        let lane = ty.elem.bytes() as u8;
        let (offset, x) = (index * lane, self.use_var(x));
        if ty.elem.is_float() {
            return make_copy(self.extract_bytes(x, vector_size(ty), offset, lane));
        }
        let block = self.extract_bytes(x, vector_size(ty), offset / BLOCK * BLOCK, BLOCK);
        let extraction = match offset % BLOCK / lane {
            0 => make_inst(VMOVD_TO, lane.max(4)),
            index => make_inst(choose_by_lane(lane.into(), [VPEXTRB, VPEXTRW, VPEXTRD, VPEXTRQ]), BLOCK).imm(index),
        };
        extraction.with_result_in_rm(block)
    }

    fn select_insert(&mut self, x: Value, scalar: Value, index: u8) -> MInst {
        let ty = self.ty(x);
        let lane = ty.elem.bytes();
        if vector_size(ty) > BLOCK {
            let splat = self.select_splat(ty, scalar);
            let (splat, x) = (self.define_vector(splat), self.use_var(x));
            let mask = ShuffleMask::new(ty, |k| if k == index { ty.lanes + k } else { k });
            return self.select_shuffle([x, splat], mask);
        }
        let is_loaded = self.match_sole_load(scalar, lane).is_some();
        match ty.elem {
            _ if lane == 4 && (is_loaded || ty.elem.is_float()) => {
                self.fold_sources(make_inst(VINSERTPS, BLOCK).imm(index << 4), x, scalar)
            }
            Scalar::F64 if !is_loaded => {
                let sources = [self.use_var(x), self.use_var(scalar)];
                self.select_shuffle(sources, ShuffleMask::new(ty, |k| if k == index { ty.lanes } else { k }))
            }
            _ => {
                let encoding = choose_by_lane(lane, [VPINSRB, VPINSRW, VPINSRD, VPINSRQ]);
                self.fold_sources(make_inst(encoding, BLOCK).imm(index), x, scalar)
            }
        }
    }

    fn select_widen(&mut self, ty: Type, x: Value, index: u8) -> MInst {
        let from = self.ty(x);
        let (narrow, wide) = (from.elem.bytes(), ty.elem.bytes());
        let bytes = narrow as u8 * ty.lanes;
        let encoding = if narrow == wide {
            select_load(RegClass::Vector, bytes).0
        } else if let Some(encoding) = self.cpu.encode_conversion(from.elem, ty.elem) {
            encoding
        } else if from.elem.is_signed() || from.is_mask() {
            choose_by_sizes(narrow, wide, [VPMOVSXBW, VPMOVSXBD, VPMOVSXBQ, VPMOVSXWD, VPMOVSXWQ, VPMOVSXDQ])
        } else {
            choose_by_sizes(narrow, wide, [VPMOVZXBW, VPMOVZXBD, VPMOVZXBQ, VPMOVZXWD, VPMOVZXWQ, VPMOVZXDQ])
        };
        if !self.cpu.reads_past_operand(encoding)
            && let Some(memory) = self.fold_partial_load(x, index * bytes, encoding.memory_bytes(vector_size(ty)))
        {
            return make_inst(encoding, vector_size(ty)).with_memory(memory);
        }
        let x = self.use_var(x);
        let part = self.extract_bytes(x, vector_size(from), index * bytes, bytes);
        if narrow == wide { make_copy(part) } else { make_inst(encoding, vector_size(ty)).rm(part) }
    }

    /// The first `bytes` bytes of `low`, and then those of `high`.
    fn concat_halves(low: Var, high: Var, bytes: u8) -> MInst {
        let joined = match bytes {
            32 => make_inst(VINSERTF64X4, 64).imm(1),
            16 => make_inst(VINSERTF128, 32).imm(1),
            _ => make_inst(choose_by_lane(bytes.into(), [VPUNPCKLBW, VPUNPCKLWD, VPUNPCKLDQ, VPUNPCKLQDQ]), BLOCK),
        };
        joined.sources(low, high)
    }

    fn select_narrow(&mut self, ty: Type, x: Value, y: Value) -> MInst {
        let from = self.ty(x);
        let (wide, narrow, size) = (from.elem.bytes(), ty.elem.bytes(), vector_size(from));
        let conversion = self.cpu.encode_conversion(from.elem, ty.elem);
        let narrow_operand = |this: &mut Self, x: Value| match conversion {
            Some(encoding) => this.fold_rm(make_inst(encoding, size), x),
            None => {
                let encoding = choose_by_sizes(narrow, wide, [VPMOVWB, VPMOVDB, VPMOVQB, VPMOVDW, VPMOVQW, VPMOVQD]);
                make_inst(encoding, size).with_result_in_rm(this.use_var(x))
            }
        };
        if narrow == wide {
            let joined = Self::concat_halves(self.use_var(x), Var::NONE, from.bytes() as u8);
            return self.fold_rm(joined, y);
        } else if conversion.is_none() && !self.cpu.avx512 {
            let (x, y) = (self.use_var(x), y.to_option().map(|y| self.use_var(y)));
            return self.pack_lanes(from, narrow, x, y);
        } else if y == Value::NONE {
            return narrow_operand(self, x);
        } else if conversion.is_none() && from.bytes() >= 16 && (narrow > 1 || self.cpu.ice_lake) {
            let narrow_type = Type::vector(ty.elem, from.bytes() / narrow);
            let (sources, ratio) = ([self.use_var(x), self.use_var(y)], (wide / narrow) as u8);
            return self.select_shuffle(sources, ShuffleMask::new(narrow_type, |k| k % ty.lanes * ratio));
        }
        let [low, high] = [x, y].map(|operand| {
            let part = narrow_operand(self, operand);
            self.define_vector(part)
        });
        Self::concat_halves(low, high, ty.bytes() as u8 / 2)
    }

    /// Under AVX2, the low `narrow` bytes of each lane of `x`, and of `y` if present, which have type `ty`.
    fn pack_lanes(&mut self, ty: Type, narrow: u32, x: Var, y: Option<Var>) -> MInst {
        let (size, wide) = (vector_size(ty), ty.elem.bytes());
        let Some(y) = y else {
            if size > BLOCK {
                let high = self.extract_bytes(x, size, BLOCK, BLOCK);
                return self.pack_lanes(Type { lanes: ty.lanes / 2, ..ty }, narrow, x, Some(high));
            }
            let narrow_type = Type::vector(Scalar::int(narrow, false), u32::from(BLOCK) / narrow);
            let mask = ShuffleMask::new(narrow_type, |k| k % ty.lanes * (wide / narrow) as u8);
            return self.select_shuffle([x, x], mask);
        };
        let both = Type { lanes: 2 * ty.lanes, ..ty };
        if ty.bytes() < BLOCK.into() {
            let joined = self.define_vector(Self::concat_halves(x, y, ty.bytes() as u8));
            return self.pack_lanes(both, narrow, joined, None);
        }
        let mut packed = if wide == 8 {
            make_inst(VSHUFPS, size).sources(x, y).imm(0b10_00_10_00)
        } else if ty.is_mask() {
            make_inst(if wide == 4 { VPACKSSDW } else { VPACKSSWB }, size).sources(x, y)
        } else {
            let halves = self.splat_constant(ty, ty.elem.all_ones() >> (4 * wide));
            let [x, y] = [x, y].map(|lanes| self.define_vector(make_inst(VPANDD, size).sources(lanes, halves)));
            make_inst(if wide == 4 { VPACKUSDW } else { VPACKUSWB }, size).sources(x, y)
        };
        if size > BLOCK {
            packed = make_inst(VPERMQ_IMM, size).rm(self.define_vector(packed)).imm(UNPACK_BLOCKS);
        }
        if wide == 2 * narrow {
            return packed;
        }
        let packed = self.define_vector(packed);
        self.pack_lanes(both.with_elem(Scalar::int(wide / 2, false)), narrow, packed, None)
    }
}
