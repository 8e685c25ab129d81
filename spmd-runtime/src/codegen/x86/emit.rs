//! Writes instructions and moves, once the allocator has assigned their registers.

use super::assembler::{Assembler, SectionId};
use super::cpu::Cpu;
use super::encode::{Fields, Rm, RmKind};
use super::encodings::*;
use super::frame::{FIRST_VECTOR, RAX, RDX, RSP, hardware_number};
use super::inst::EmitKind::{self, *};
use super::inst::{FIRST, INDEX, MASK, MInst, MOp, RM, SECOND};
use super::vars::{Remat, VarDescriptor, VarTable};
use crate::codegen::regalloc::{Emitter, Label, Location, Move, Operands, Reg, RegClass, Var};

/// The emitter for one function.
pub struct X86Emitter<'a> {
    pub cpu: Cpu,
    pub assembler: &'a mut Assembler,
    pub vars: &'a mut VarTable,
}

impl Emitter for X86Emitter<'_> {
    type Op = MOp;

    #[inline]
    fn can_fold_rematerialized(&self, inst: &MInst, operand: usize) -> bool {
        let (descriptor, MOp { encoding, size, emit_kind, .. }) = (self.vars.describe(inst.uses[operand]), inst.op);
        match descriptor.remat {
            _ if emit_kind == EmitKind::Copy => true,
            // Zeroing a register is free.
            Remat::Bits(bits) => descriptor.class == RegClass::Vector && bits != 0,
            Remat::Pool(_) | Remat::Load(..) => encoding.memory_bytes(size) <= descriptor.size,
            Remat::Broadcast(.., lane) => self.cpu.avx512 && encoding.broadcast_bytes() == Some(lane),
            _ => false,
        }
    }

    #[inline]
    fn emit_inst(&mut self, inst: &MInst, operands: &mut Operands) {
        if self.assembler.is_tracing {
            self.assembler.set_location((inst.op.emit_kind != Return).then_some(inst.op.location));
        }
        let op = &inst.op;
        let (mut encoding, mut imm) = (op.encoding, op.imm);
        match op.emit_kind {
            Plain | ResultInRm => {}
            Commutes(_) | ConditionalMove | Ternary | PermutePair
                if operands.memory.0 == Var::NONE && (!inst.tied || operands.uses[FIRST] == operands.def) => {}
            Commutes(_) | ConditionalMove | MulAdd | Ternary | PermutePair => {
                (encoding, imm) = commute_operands(inst, operands);
            }
            Blend => imm = (hardware_number(std::mem::replace(&mut operands.uses[MASK], Reg::NONE)) << 4).into(),
            Gather => self.emit_constant(operands.def, RegClass::Vector, 16, 0),
            _ => return self.emit_pseudo_inst(inst, operands),
        }
        let Operands { def, uses, .. } = *operands;
        let (mut rm, broadcast) = self.resolve_rm(op, operands);
        let (mut reg, mut vvvv) = (if def == Reg::NONE { uses[FIRST] } else { def }, uses[SECOND]);
        if matches!(op.emit_kind, ResultInRm) {
            (reg, rm) = (uses[FIRST], Rm::reg(hardware_number(def)));
        } else if inst.tied && def != uses[FIRST] {
            let sum = match (encoding, rm.kind) {
                (ADD, RmKind::Register) => Some(Rm { index: rm.base, scale: 1, ..Rm::memory(uses[FIRST].0, 0) }),
                (ADD_IMM, _) => Some(Rm::memory(uses[FIRST].0, imm)),
                _ => None,
            };
            match sum {
                Some(sum) => (encoding, rm) = (LEA, sum),
                None => emit_copy(self.assembler, self.vars.describe(inst.def), def, uses[FIRST]),
            }
        }
        if encoding.digit != NO_DIGIT && def != Reg::NONE {
            if encoding.scheme == Scheme::Leg { rm = Rm::reg(def.0) } else { vvvv = def }
        }
        debug_assert!(self.cpu.ice_lake || !ICE_LAKE.contains(&op.encoding), "this CPU lacks {op:?}");
        let needs_evex = encoding.scheme == Scheme::Evex || op.size == 64 || broadcast || uses[MASK] != Reg::NONE;
        debug_assert!(self.cpu.avx512 || !needs_evex, "this CPU lacks {op:?}");
        let (reg, vvvv, mask) = (hardware_number(reg), hardware_number(vvvv), hardware_number(uses[MASK]));
        let fields = Fields { size: op.size, reg, vvvv, rm, mask, zeroing: op.zeroing, broadcast, imm };
        self.assembler.emit_inline(encoding, &fields);
        if let Some(traced) = self.assembler.trace.last_mut() {
            // A tied operand has been copied to the result's register, and a blend's mask is in the immediate.
            let required = uses[usize::from(inst.tied)..].iter().fold(def.bit(), |set, reg| set | reg.bit());
            let blend_mask = if op.emit_kind == Blend { Reg(FIRST_VECTOR + (imm >> 4) as u8) } else { Reg::NONE };
            traced.allocation = Some((required | blend_mask.bit(), uses[FIRST].bit()));
        }
    }

    fn emit_move(&mut self, Move { var, to, from }: Move) {
        let descriptor = self.vars.describe(var);
        match (to, from) {
            (Location::Reg(to), Location::Reg(from)) => emit_copy(self.assembler, descriptor, to, from),
            (Location::Reg(to), Location::Remat) => self.rematerialize(to, descriptor),
            (Location::Reg(reg), Location::Slot(offset)) | (Location::Slot(offset), Location::Reg(reg)) => {
                let (encodings, size) = match (descriptor.class, descriptor.size) {
                    (RegClass::General, _) => ([MOV, MOV_STORE], 8),
                    (RegClass::Mask, _) => ([KMOVQ, KMOVQ_STORE], 8),
                    (RegClass::Vector, size) => ([VMOVUPS, VMOVUPS_STORE], size.max(16)),
                };
                let encoding = encodings[usize::from(from == Location::Reg(reg))];
                self.assembler.emit_reg_rm(encoding, size, hardware_number(reg), Rm::memory(RSP.0, offset as i32));
            }
            _ => unreachable!("a move goes to or from a register"),
        }
    }

    fn bind_label(&mut self, label: Label, starts_innermost_loop: bool) {
        self.assembler.bind_label(label, starts_innermost_loop);
    }

    fn emit_jump(&mut self, label: Label) {
        self.assembler.emit_jump(None, label);
    }

    fn emit_branch(&mut self, op: &MOp, when: bool, label: Label) {
        match op.emit_kind {
            Branch(condition) => self.assembler.emit_jump(Some(condition.or_negated(when)), label),
            BranchOverCold(condition) => {
                let cold = Label(op.imm as u32);
                self.assembler.emit_jump(Some(condition.or_negated(!when)), cold);
                self.assembler.emit_jump(None, label);
                self.assembler.switch_to(SectionId::Cold);
                self.assembler.bind_label(cold, false);
            }
            emit_kind => unreachable!("{emit_kind:?} is not a branch"),
        }
    }
}

impl X86Emitter<'_> {
    /// Writes an instruction that is not a single encoding with its operands.
    #[inline(never)]
    fn emit_pseudo_inst(&mut self, inst: &MInst, operands: &Operands) {
        const SFENCE: [u8; 3] = [0x0F, 0xAE, 0xF8];
        const CDQ: u8 = 0x99;
        let (op, Operands { def, uses, memory }) = (&inst.op, *operands);
        match op.emit_kind {
            EmitKind::Copy if uses[RM] == Reg::MEMORY => {
                self.emit_move(Move { var: memory.0, to: Location::Reg(def), from: memory.1 })
            }
            EmitKind::Copy => emit_copy(self.assembler, self.vars.describe(inst.def), def, uses[RM]),
            CopyIf(condition) => {
                let descriptor = self.vars.describe(inst.def);
                emit_copy(self.assembler, descriptor, def, uses[FIRST]);
                self.assembler
                    .emit_conditionally(condition, |assembler| emit_copy(assembler, descriptor, def, uses[RM]));
            }
            Accumulator(result) => {
                self.assembler.emit_reg_rm(MOV, op.size, RAX.0, Rm::reg(uses[FIRST].0));
                match (op.encoding, op.size) {
                    (DIV, _) => self.assembler.emit_reg_rm(XOR, 4, RDX.0, Rm::reg(RDX.0)),
                    (IDIV, 4) => self.assembler.emit_bytes([CDQ]),
                    (IDIV, _) => self.assembler.emit_bytes([0x48, CDQ]),
                    _ => {}
                }
                let rm = self.resolve_rm(op, operands).0;
                self.assembler.emit_reg_rm(op.encoding, op.size, 0, rm);
                emit_copy(self.assembler, self.vars.describe(inst.def), def, result);
            }
            EndCold => self.assembler.switch_to(SectionId::Hot),
            Fence => self.assembler.emit_bytes(SFENCE),
            Return => emit_copy(self.assembler, self.vars.describe(inst.uses[FIRST]), RAX, uses[FIRST]),
            emit_kind => unreachable!("{emit_kind:?} is written elsewhere"),
        }
    }

    /// The operand in `rm`, and whether it is an embedded broadcast.
    #[inline]
    fn resolve_rm(&mut self, op: &MOp, Operands { uses, memory, .. }: &Operands) -> (Rm, bool) {
        if op.scale != 0 {
            let base = if uses[RM] == Reg::NONE { op.base } else { uses[RM] };
            let scale = if uses[INDEX] == Reg::NONE { 0 } else { op.scale };
            (Rm { index: hardware_number(uses[INDEX]), scale, ..Rm::memory(base.0, op.offset) }, op.broadcast)
        } else if uses[RM] == Reg::MEMORY {
            self.resolve_memory_operand(op, *memory)
        } else {
            (Rm::reg(hardware_number(uses[RM])), false)
        }
    }

    fn resolve_memory_operand(&mut self, op: &MOp, (var, location): (Var, Location)) -> (Rm, bool) {
        match (location, self.vars.describe(var).remat) {
            (Location::Slot(offset), _) => (Rm::memory(RSP.0, offset as i32), false),
            (_, Remat::Load(base, offset)) => (Rm::memory(base.0, offset), false),
            (_, Remat::Broadcast(base, offset, _)) => (Rm::memory(base.0, offset), true),
            (_, Remat::Pool(offset)) => (Rm::pool(offset), false),
            (_, Remat::Bits(word)) => {
                let repeats = |lane: u8| word.rotate_left(8 * u32::from(lane)) == word;
                let broadcast = self.cpu.avx512 && op.encoding.broadcast_bytes().is_some_and(repeats);
                let size = if broadcast { 8 } else { op.encoding.memory_bytes(op.size) };
                (Rm::pool(self.vars.pool.intern_repeated(word, size)), broadcast)
            }
            (_, remat) => unreachable!("{remat:?} is not in memory"),
        }
    }

    fn rematerialize(&mut self, to: Reg, VarDescriptor { remat, class, size }: VarDescriptor) {
        let ((encoding, size), rm) = match remat {
            Remat::None | Remat::Undefined => return,
            Remat::Bits(bits) => return self.emit_constant(to, class, size, bits),
            Remat::Pool(offset) => (select_load(class, size), Rm::pool(offset)),
            Remat::Load(base, offset) => (select_load(class, size), Rm::memory(base.0, offset)),
            Remat::Broadcast(base, offset, lane) => {
                ((select_broadcast(lane), size.max(16)), Rm::memory(base.0, offset))
            }
            Remat::Address(base, offset) => ((LEA, 8), Rm::memory(base.0, offset)),
        };
        self.assembler.emit_reg_rm(encoding, size, hardware_number(to), rm);
    }

    /// Fills a register with `bits`, and preserves the flags.
    fn emit_constant(&mut self, to: Reg, class: RegClass, size: u8, bits: u64) {
        const MOVE: u8 = 0xB8;
        let (reg, size) = (hardware_number(to), size.max(16));
        let with_itself = |size, source| Fields { vvvv: source, ..Fields::new(size, reg, Rm::reg(source)) };
        match (class, bits) {
            (RegClass::General, ..=0xFFFF_FFFF) => {
                if reg >= 8 {
                    self.assembler.emit_bytes([0x41]);
                }
                self.assembler.emit_bytes([MOVE | reg & 7]);
                self.assembler.emit_bytes((bits as u32).to_le_bytes());
            }
            (RegClass::General, 0xFFFF_FFFF_8000_0000..) => {
                self.assembler.emit_rm_imm(MOV_IMM, 8, Rm::reg(reg), bits as i32)
            }
            (RegClass::General, _) => {
                self.assembler.emit_bytes([0x48 | reg >> 3, MOVE | reg & 7]);
                self.assembler.emit_bytes(bits.to_le_bytes());
            }
            (RegClass::Mask, 0) => self.assembler.emit(KXORW, &with_itself(32, 0)),
            (RegClass::Mask, u64::MAX) => self.assembler.emit(KXNORQ, &with_itself(32, 0)),
            (RegClass::Vector, 0) => self.assembler.emit(VPXORD, &with_itself(16, reg)),
            (RegClass::Vector, u64::MAX) if !self.cpu.avx512 => self.assembler.emit(VPCMPEQD, &with_itself(size, reg)),
            _ => {
                let (encoding, size) = if class == RegClass::Mask { (KMOVQ, 8) } else { (VPBROADCASTQ, size) };
                self.assembler.emit_reg_rm(encoding, size, reg, Rm::pool(self.vars.pool.intern_repeated(bits, 8)));
            }
        }
    }
}

/// The encoding that reads exactly `bytes` bytes into a register of `class`, and its operand size.
#[inline]
pub fn select_load(class: RegClass, bytes: u8) -> (Encoding, u8) {
    match (class, bytes) {
        (RegClass::General, 1) => (MOVZX_BYTE, 4),
        (RegClass::General, 2) => (MOVZX_WORD, 4),
        (RegClass::General, _) => (MOV, bytes),
        (_, 2) => (VPBROADCASTW, 16),
        (_, 4) => (VMOVSS, 16),
        (_, 8) => (VMOVSD, 16),
        _ => (VMOVUPS, bytes),
    }
}

/// The encoding that broadcasts a lane of `bytes` bytes, from memory or from another vector.
#[inline]
pub fn select_broadcast(bytes: u8) -> Encoding {
    [VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ][bytes.trailing_zeros() as usize]
}

#[inline]
fn emit_copy(assembler: &mut Assembler, descriptor: VarDescriptor, to: Reg, from: Reg) {
    if to != from {
        let (encoding, size) = match descriptor.class {
            RegClass::General => (MOV, descriptor.size.max(4)),
            RegClass::Vector => (VMOVAPS, descriptor.size.max(16)),
            RegClass::Mask => (KMOVQ, 8),
        };
        assembler.emit_reg_rm(encoding, size, hardware_number(to), Rm::reg(hardware_number(from)));
    }
}

/// Moves the memory operand to `rm`, and the operand that the result overwrites to the front. Returns the encoding and
/// the immediate for that order.
fn commute_operands(inst: &MInst, Operands { def, uses, .. }: &mut Operands) -> (Encoding, i32) {
    let mut op = inst.op;
    let mut addend = op.imm as usize;
    let mut swap = |uses: &mut [Reg], low: usize, high: usize| {
        uses.swap(low, high);
        match op.emit_kind {
            Commutes(flips) => op.imm ^= i32::from(flips),
            ConditionalMove => op.encoding.opcode ^= 1,
            Ternary => op.imm = swap_inputs(op.imm as u8, low, high).into(),
            PermutePair => op.encoding = op.encoding.to_overwrite_indices(),
            _ if addend == low || addend == high => addend = low + high - addend,
            _ => {}
        }
    };
    if let Some(in_memory) = [FIRST, SECOND].into_iter().find(|&slot| uses[slot] == Reg::MEMORY) {
        swap(uses, in_memory, RM);
    }
    if inst.tied
        && let Some(dying @ (SECOND | RM)) = uses.iter().position(|reg| reg == def)
    {
        swap(uses, FIRST, dying);
    }
    if op.emit_kind == MulAdd {
        op.encoding = op.encoding.with_addend(addend);
    }
    (op.encoding, op.imm)
}

/// The equivalent truth table when the inputs `low` and `high` are swapped.
fn swap_inputs(table: u8, low: usize, high: usize) -> u8 {
    // Each pair of entries that differ only by the swap is this far apart, and the lower ones are these.
    let (distance, lower) = match (low, high) {
        (FIRST, SECOND) => (2, 0x0C),
        (FIRST, _) => (3, 0x0A),
        _ => (1, 0x22),
    };
    let differ = (table ^ table >> distance) & lower;
    table ^ differ ^ differ << distance
}
