//! Loads and stores, and loads as operands of other instructions.

use spmd_ir::ssa::{Inst, MemoryRegion, Op, Type, Value};

use super::{Selector, ValueInfo, choose_by_lane, vector_size};
use crate::codegen::regalloc::{RegClass, Var};
use crate::codegen::x86::emit;
use crate::codegen::x86::encodings::*;
use crate::codegen::x86::inst::{EmitKind, FIRST, MASK, MInst, MemoryOperand, RM, SECOND, make_copy, make_inst};
use crate::codegen::x86::vars::Remat;

impl<'a> Selector<'a> {
    /// The memory operand of the access `inst`.
    pub(super) fn select_address(&mut self, inst: &Inst) -> MemoryOperand {
        let address = inst.address();
        let (base, index) =
            (self.use_var(address.base), address.index.to_option().map_or(Var::NONE, |index| self.use_var(index)));
        let memory = MemoryOperand { index, scale: address.scale, ..MemoryOperand::from_base(base, address.offset) };
        match self.vars.describe(base).remat {
            Remat::Address(fixed, start) if let Some(offset) = start.checked_add(address.offset) => {
                MemoryOperand { base: Var::NONE, fixed, offset, ..memory }
            }
            _ => memory,
        }
    }

    /// The unmasked load that defines `value`, if it can be sunk to this instruction and has at least `bytes` bytes.
    #[inline]
    pub(super) fn match_sinkable_load(&self, value: Value, bytes: u32) -> Option<&'a Inst> {
        let source = self.source(value);
        let inst = self.inst(source);
        let Op::Load { mutable, .. } = inst.op else { return None };
        let is_intact = !mutable || source.0 >= self.current.last_store;
        self.match_sinkable(source).filter(|_| is_intact && inst.args[2] == Value::NONE && inst.ty.bytes() >= bytes)
    }

    /// As [`Selector::match_sinkable_load`], if nothing else uses the load, or if it is so distant that repeating it is
    /// cheaper than keeping it live.
    #[inline]
    pub(super) fn match_sole_load(&self, value: Value, bytes: u32) -> Option<&'a Inst> {
        let source = self.source(value);
        let ValueInfo { uses, needed, .. } = self.infos[source.index()];
        let reload_distance = if self.cpu.avx512 { 128 } else { 48 };
        self.match_sinkable_load(value, bytes)
            .filter(|_| uses == 1 || !needed && source.0 + reload_distance < self.current.source.0)
    }

    /// The address of the `load` that replaces one use of `value`.
    fn fold_load(&mut self, value: Value, load: &Inst, broadcast: bool) -> MemoryOperand {
        let source = self.source(value);
        let uses = &mut self.infos[source.index()].uses;
        *uses = (*uses - 1).max(1);
        MemoryOperand { broadcast, ..self.select_address(load) }
    }

    /// The load that `minst` can fold for `value`, and whether it is an embedded broadcast.
    #[inline(always)]
    fn match_foldable_load(&self, minst: &MInst, value: Value) -> Option<(&'a Inst, bool)> {
        if self.infos[value.index()].may_fold {
            self.match_load_for_encoding(minst.op.encoding, minst.op.size, value)
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn can_fold(&self, minst: &MInst, value: Value) -> bool {
        self.match_foldable_load(minst, value).is_some()
    }

    fn match_load_for_encoding(&self, encoding: Encoding, size: u8, value: Value) -> Option<(&'a Inst, bool)> {
        let source = self.source(value);
        match self.inst(source).op {
            Op::Load { .. } if self.cpu.reads_past_operand(encoding) => None,
            Op::Load { .. } => Some((self.match_sole_load(value, encoding.memory_bytes(size).into())?, false)),
            Op::Splat if self.cpu.avx512 => {
                let (splat, lane) = (self.match_sole_use(source)?, encoding.broadcast_bytes()?.into());
                Some((self.match_sole_load(splat.args[0], lane).filter(|_| splat.ty.elem.bytes() == lane)?, true))
            }
            _ => None,
        }
    }

    /// Puts `value` in the `rm` of `minst`, as a memory operand if its load can be folded.
    #[inline(always)]
    pub(super) fn fold_rm(&mut self, minst: MInst, value: Value) -> MInst {
        match self.match_foldable_load(&minst, value) {
            Some((load, broadcast)) => minst.with_memory(self.fold_load(value, load, broadcast)),
            None => minst.rm(self.use_var(value)),
        }
    }

    /// An argument from a memory region that has no base register.
    pub(super) fn select_absolute_argument(&mut self, inst: &Inst, region: MemoryRegion) -> MInst {
        let base = self.constant(RegClass::General, 8, self.region_address(region));
        let (encoding, size) = emit::select_load(self.cpu.class(inst.ty), inst.ty.bytes() as u8);
        make_inst(encoding, size).with_memory(MemoryOperand::from_base(base, inst.imm as i32))
    }

    pub(super) fn select_load(&mut self, inst: &Inst) -> MInst {
        let (ty, memory) = (inst.ty, self.select_address(inst));
        let Some(mask) = inst.args[2].to_option() else {
            let (encoding, size) = emit::select_load(self.cpu.class(ty), ty.bytes() as u8);
            return make_inst(encoding, size).with_memory(memory);
        };
        let mask = self.clear_excess_lanes(mask, ty.bytes());
        if self.cpu.avx512 {
            make_inst(choose_masked_move(ty), vector_size(ty)).with_memory(memory).zeroing(mask)
        } else {
            make_inst(VPMASKMOVD, vector_size(ty)).with(SECOND, mask).with_memory(memory)
        }
    }

    pub(super) fn select_store(&mut self, inst: &Inst, stream: bool) {
        let ([.., mask, value], memory) = (inst.args, self.select_address(inst));
        let (ty, bytes) = (self.ty(value), self.ty(value).bytes() as u8);
        let store = if let Some(mask) = mask.to_option() {
            let mask = self.clear_excess_lanes(mask, ty.bytes());
            if self.cpu.avx512 {
                let encodings = [VMOVDQU8_STORE, VMOVDQU16_STORE, VMOVDQU32_STORE, VMOVDQU64_STORE];
                make_inst(choose_by_lane(ty.elem.bytes(), encodings), vector_size(ty)).masked(mask)
            } else {
                make_inst(VPMASKMOVD_STORE, vector_size(ty)).with(SECOND, mask)
            }
        } else if self.cpu.class(ty) == RegClass::General {
            if let Some(imm) = self.as_immediate(value).filter(|_| bytes >= 4) {
                return self.push(make_inst(MOV_IMM, bytes).with_memory(memory).imm(imm));
            }
            make_inst(if bytes == 1 { MOV_STORE_BYTE } else { MOV_STORE }, bytes)
        } else {
            let encoding = match bytes {
                2 => VPEXTRW,
                4 => VMOVSS_STORE,
                8 => VMOVSD_STORE,
                _ if stream => VMOVNTPS,
                _ => VMOVUPS_STORE,
            };
            make_inst(encoding, vector_size(ty))
        };
        let value = self.use_var(value);
        self.push(store.with(FIRST, value).with_memory(memory));
    }

    pub(super) fn select_prefetch(&mut self, inst: &Inst) {
        let memory = self.select_address(inst);
        self.push(make_inst(PREFETCHT0, 1).with_memory(memory));
    }

    pub(super) fn select_gather(&mut self, inst: &Inst) -> MInst {
        let gather = self.select_vsib_access(inst, inst.ty, [[VPGATHERDD, VPGATHERDQ], [VPGATHERQD, VPGATHERQQ]]);
        // The result, the indices and the mask need three different registers.
        MInst { reuse: 0, ..gather.with_kind(EmitKind::Gather) }
    }

    pub(super) fn select_scatter(&mut self, inst: &Inst) {
        let (ty, value) = (self.ty(inst.args[3]), self.use_var(inst.args[3]));
        let scatter = self.select_vsib_access(inst, ty, [[VPSCATTERDD, VPSCATTERDQ], [VPSCATTERQD, VPSCATTERQQ]]);
        self.push(scatter.with(FIRST, value));
    }

    /// A gather or a scatter of type `ty`, with a copy of the mask to destroy. `encodings` is indexed by index size,
    /// then lane size.
    fn select_vsib_access(&mut self, inst: &Inst, ty: Type, encodings: [[Encoding; 2]; 2]) -> MInst {
        let [_, indices, mask, _] = inst.args;
        let (index, class) = (self.ty(indices), self.cpu.class(ty.condition()));
        let (encoding, bytes) =
            (encodings[index.elem.bytes() as usize / 8][ty.elem.bytes() as usize / 8], ty.bytes().max(index.bytes()));
        let mask = match mask.to_option() {
            Some(mask) => self.clear_excess_lanes(mask, bytes),
            None if bytes < 16 => self.make_lane_mask(ty.condition()),
            None => self.constant(class, vector_size(ty), u64::MAX),
        };
        let mask = self.define_temporary(class, vector_size(ty), make_copy(mask));
        make_inst(encoding, bytes.max(16) as u8)
            .with_memory(self.select_address(inst))
            .with(if self.cpu.avx512 { MASK } else { SECOND }, mask)
    }

    /// `mask` for an access of `bytes` bytes, with false in the lanes that a register has beyond those.
    fn clear_excess_lanes(&mut self, mask: Value, bytes: u32) -> Var {
        let (ty, var) = (self.ty(mask), self.use_var(mask));
        if bytes >= 16 {
            return var;
        }
        let lane_mask = self.make_lane_mask(ty);
        let and = if self.cpu.avx512 {
            make_inst(KANDW, 32).with(RM, lane_mask)
        } else {
            make_inst(VPANDD, 16).rm(lane_mask)
        };
        self.define_temporary(self.cpu.class(ty), 16, and.with(SECOND, var))
    }
}

/// The move of vectors of type `ty` that takes a write mask.
pub(super) fn choose_masked_move(ty: Type) -> Encoding {
    choose_by_lane(ty.elem.bytes(), [VMOVDQU8, VMOVDQU16, VMOVDQU32, VMOVDQU64])
}
