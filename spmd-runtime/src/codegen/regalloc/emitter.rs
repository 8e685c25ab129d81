//! The interface through which the allocator emits code.

use super::{Inst, Label, MAX_OPERANDS, Reg, Var};

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In a register.
    Reg(Reg),
    /// At an offset of the stack frame.
    Slot(u32),
    /// Nowhere: the emitter rematerializes it.
    Remat,
}

/// A copy of a variable, to or from a register.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// What is copied.
    pub var: Var,
    /// A register or a slot.
    pub to: Location,
    /// Where it is now.
    pub from: Location,
}

/// The registers that are assigned to an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    /// For the result.
    pub def: Reg,
    /// For each operand. At most one is [`Reg::MEMORY`].
    pub uses: [Reg; MAX_OPERANDS],
    /// The variable of that operand, and its location.
    pub memory: (Var, Location),
}

/// What a function needs from its frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameUsage {
    /// The callee-saved registers that it writes.
    pub saved: u64,
    /// Where the last stack slot ends.
    pub frame_size: u32,
    /// The number of variables that have a spill slot.
    pub spill_count: usize,
    /// The first label that is still free.
    pub next_label: Label,
}

/// Writes machine code for a [`Program`](super::Program).
pub trait Emitter {
    /// What the emitter needs to know about an instruction.
    type Op;

    /// Whether `inst` can take the rematerializable variable at `operand` as a memory operand.
    fn can_fold_rematerialized(&self, inst: &Inst<Self::Op>, operand: usize) -> bool;

    /// Writes an instruction.
    fn emit_inst(&mut self, inst: &Inst<Self::Op>, operands: &mut Operands);

    /// Writes a move that preserves the condition flags.
    fn emit_move(&mut self, copy: Move);

    /// Binds `label` to the current position. It may be numbered past the labels of the program.
    fn bind_label(&mut self, label: Label, starts_innermost_loop: bool);

    /// Writes a jump.
    fn emit_jump(&mut self, label: Label);

    /// Writes a jump that is taken if the condition of the branch `op` is `when`.
    fn emit_branch(&mut self, op: &Self::Op, when: bool, label: Label);
}
