//! The registers, and the frame of the System V convention.
//!
//! ```text
//!          return address
//!          callee-saved registers that the code uses
//!          padding, up to a multiple of 64            ┐
//!          the stack pointer from before the padding  │ only if the code
//!          spill slots                                │ needs memory
//! rsp ──▶  the function's own stack area              ┘
//! ```

use super::assembler::{Assembler, SectionId};
use super::cpu::Cpu;
use super::encode::Rm;
use super::encodings::{AND_IMM, MOV, MOV_IMM, SUB_IMM, TEST};
use super::inst::Condition;
use crate::codegen::regalloc::{FrameUsage, Reg, RegisterFile, iter_regs};

pub const RAX: Reg = Reg(0);
pub const RDX: Reg = Reg(2);
pub const RSP: Reg = Reg(4);
/// Holds the address of the call's frame throughout.
pub const RSI: Reg = Reg(6);
/// Holds the address of the argument block throughout.
pub const RDI: Reg = Reg(7);

/// General registers come first, then masks, then vectors.
pub const FIRST_MASK: u8 = 16;
pub const FIRST_VECTOR: u8 = 32;

const ALIGNMENT: u32 = 64;

/// The smallest guard below a stack.
const GUARD_PAGE_BYTES: u32 = 4096;

/// The CPU's own number for `reg`; 0 if it is absent.
#[inline]
pub fn hardware_number(reg: Reg) -> u8 {
    const NUMBERS: [u8; 256] = {
        let (mut numbers, mut reg) = ([0; 256], 0);
        while reg < 64 {
            numbers[reg as usize] = if reg < FIRST_VECTOR { reg % FIRST_MASK } else { reg - FIRST_VECTOR };
            reg += 1;
        }
        numbers
    };
    NUMBERS[usize::from(reg.0)]
}

pub fn build_register_file(cpu: Cpu) -> RegisterFile {
    let general = 0xFFFF & !(RSP.bit() | RSI.bit() | RDI.bit());
    let (vectors, size) = if cpu.avx512 { (0xFFFF_FFFF, 64) } else { (0xFFFF, 32) };
    RegisterFile {
        // `k0` cannot be a write mask.
        classes: [general, vectors << FIRST_VECTOR, 0xFE << FIRST_MASK],
        slot_sizes: [8, size, 8],
        // rbx, rbp, and r12 to r15.
        callee_saved: 0xF028,
        clobbered: RAX.bit() | RDX.bit(),
    }
}

/// The distance from the stack pointer to its saved value.
fn saved_rsp_offset(usage: &FrameUsage) -> u32 {
    (usage.frame_size + 8).next_multiple_of(ALIGNMENT) - 8
}

/// Writes `push` or `pop`.
fn emit_stack_op(assembler: &mut Assembler, opcode: u8, reg: Reg) {
    if reg.0 < 8 { assembler.emit_bytes([opcode | reg.0]) } else { assembler.emit_bytes([0x41, opcode | reg.0 & 7]) }
}

/// Writes the prologue. It touches every page of a large frame, from the top down.
pub fn emit_prologue(assembler: &mut Assembler, usage: &FrameUsage) {
    const PUSH: u8 = 0x50;
    assembler.switch_to(SectionId::Prologue);
    iter_regs(usage.saved).for_each(|reg| emit_stack_op(assembler, PUSH, reg));
    if usage.frame_size == 0 {
        return;
    }
    let (rax, rsp, depth) = (Rm::reg(RAX.0), Rm::reg(RSP.0), saved_rsp_offset(usage));
    assembler.emit_reg_rm(MOV, 8, RAX.0, rsp);
    assembler.emit_rm_imm(AND_IMM, 8, rsp, -(ALIGNMENT as i32));
    emit_stack_op(assembler, PUSH, RAX);
    if depth >= GUARD_PAGE_BYTES {
        assembler.emit_rm_imm(MOV_IMM, 4, rax, (depth / GUARD_PAGE_BYTES) as i32);
        assembler.bind_label(usage.next_label, false);
        assembler.emit_rm_imm(SUB_IMM, 8, rsp, GUARD_PAGE_BYTES as i32);
        assembler.emit_reg_rm(TEST, 4, RAX.0, Rm::memory(RSP.0, 0));
        assembler.emit_rm_imm(SUB_IMM, 4, rax, 1);
        assembler.emit_jump(Some(Condition::NOT_EQUAL), usage.next_label);
    }
    assembler.emit_rm_imm(SUB_IMM, 8, rsp, (depth % GUARD_PAGE_BYTES) as i32);
}

pub fn emit_epilogue(assembler: &mut Assembler, usage: &FrameUsage) {
    const POP: u8 = 0x58;
    const VZEROUPPER: [u8; 3] = [0xC5, 0xF8, 0x77];
    const RET: [u8; 1] = [0xC3];
    if usage.frame_size != 0 {
        assembler.emit_reg_rm(MOV, 8, RSP.0, Rm::memory(RSP.0, saved_rsp_offset(usage) as i32));
    }
    // Reversing the bits of the set reverses the order.
    iter_regs(usage.saved.reverse_bits()).for_each(|mirrored| emit_stack_op(assembler, POP, Reg(63 - mirrored.0)));
    if assembler.dirties_upper_halves {
        assembler.emit_bytes(VZEROUPPER);
    }
    assembler.emit_bytes(RET);
}
