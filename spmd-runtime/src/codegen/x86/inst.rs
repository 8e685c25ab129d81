//! A machine instruction before register allocation, and the methods that build one.

use super::encodings::{self, Encoding, Scheme};
use crate::codegen::regalloc::{self, InstKind, MAX_OPERANDS, Reg, Var};

/// An instruction on variables.
pub type MInst = regalloc::Inst<MOp>;

/// The operand that the result overwrites or merges with. Without a result, the one in ModRM's `reg` field.
pub const FIRST: usize = 0;
/// The operand in the `vvvv` field.
pub const SECOND: usize = 1;
/// The operand in ModRM's `rm` field, or the base of its address.
pub const RM: usize = 2;
/// The index of the address.
pub const INDEX: usize = 3;
/// The write mask, or the selector of a blend.
pub const MASK: usize = 4;

/// A test of the flags, by its number in opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const ORDERED: Self = Self(11);
    pub const LESS: Self = Self(12);
    pub const GREATER_OR_EQUAL: Self = Self(13);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub const fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// This condition if `holds`, else its opposite.
    pub const fn or_negated(self, holds: bool) -> Self {
        if holds { self } else { self.negated() }
    }
}

/// How an instruction is written once its registers are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmitKind {
    /// Each operand goes to its own field.
    Plain,
    /// As `Plain`, and the two sources may be swapped, which flips these bits of the immediate.
    Commutes(u8),
    /// A conditional move, whose sources may be swapped if its condition is negated.
    ConditionalMove,
    /// The result goes to `rm`, and the first operand to `reg`.
    ResultInRm,
    /// The operand whose index is in `imm`, plus the product of the other two. They may be in any order.
    MulAdd,
    /// The truth table in the immediate, of three operands that may be in any order.
    Ternary,
    /// A permutation of the first and third operands by the second, which may be swapped with the first.
    PermutePair,
    /// The mask operand is named in the immediate.
    Blend,
    /// The result starts as zero. The mask is destroyed.
    Gather,
    /// The result is the operand in `rm`.
    Copy,
    /// The result is the operand in `rm` on a condition, else the first.
    CopyIf(Condition),
    /// The first operand goes through `rax`, and the result comes from this register.
    Accumulator(Reg),
    /// A jump on a condition.
    Branch(Condition),
    /// A `Branch` that is nearly always taken. What follows is in the cold section, up to `EndCold`.
    BranchOverCold(Condition),
    EndCold,
    Fence,
    /// The first operand goes to `rax`.
    Return,
}

/// What the emitter needs to know about an instruction.
#[derive(Clone, Copy, Debug)]
pub struct MOp {
    pub encoding: Encoding,
    pub emit_kind: EmitKind,
    /// The size of the widest operand.
    pub size: u8,
    /// What the index is multiplied by, or 0 if `rm` is no address.
    pub scale: u8,
    /// The base of the address, if no variable is.
    pub base: Reg,
    pub zeroing: bool,
    pub broadcast: bool,
    pub location: u16,
    pub offset: i32,
    pub imm: i32,
}

/// An address, whose base is a variable or a register that never changes.
#[derive(Clone, Copy, Debug)]
pub struct MemoryOperand {
    pub base: Var,
    pub fixed: Reg,
    pub index: Var,
    pub scale: u8,
    pub offset: i32,
    /// Whether it is an embedded broadcast.
    pub broadcast: bool,
}

impl MemoryOperand {
    #[inline]
    pub fn from_base(base: Var, offset: i32) -> Self {
        Self { base, fixed: Reg::NONE, index: Var::NONE, scale: 1, offset, broadcast: false }
    }
}

/// Starts an instruction whose widest operand has `size` bytes.
#[inline]
pub fn make_inst(encoding: Encoding, size: u8) -> MInst {
    let (emit_kind, base) = (EmitKind::Plain, Reg::NONE);
    let op = MOp {
        encoding,
        emit_kind,
        size,
        scale: 0,
        base,
        zeroing: false,
        broadcast: false,
        location: 0,
        offset: 0,
        imm: 0,
    };
    MInst {
        op,
        kind: InstKind::Plain,
        def: Var::NONE,
        uses: [Var::NONE; MAX_OPERANDS],
        reuse: !0,
        tied: false,
        memory: 0,
    }
}

/// Starts a pseudo-instruction, which `emit_kind` describes completely.
#[inline]
pub fn make_pseudo(emit_kind: EmitKind) -> MInst {
    make_inst(encodings::MOV, 8).with_kind(emit_kind)
}

/// A copy of `var`, which costs nothing if that dies.
#[inline]
pub fn make_copy(var: Var) -> MInst {
    MInst { tied: true, ..make_pseudo(EmitKind::Copy).rm(var) }
}

impl MInst {
    #[inline]
    pub fn with_kind(mut self, emit_kind: EmitKind) -> Self {
        self.op.emit_kind = emit_kind;
        self
    }

    #[inline]
    pub fn imm(mut self, imm: impl Into<i32>) -> Self {
        self.op.imm = imm.into();
        self
    }

    #[inline]
    pub fn with(mut self, slot: usize, var: Var) -> Self {
        self.uses[slot] = var;
        self
    }

    /// Ties the result to `var`: it starts as a copy.
    #[inline]
    pub fn tied_to(self, var: Var) -> Self {
        Self { tied: true, reuse: 1 << FIRST, ..self.with(FIRST, var) }
    }

    /// Puts `var` in `rm`, where it may be read from memory.
    #[inline]
    pub fn rm(self, var: Var) -> Self {
        Self { memory: self.memory | 1 << RM, ..self.with(RM, var) }
    }

    #[inline]
    pub fn with_memory(mut self, memory: MemoryOperand) -> Self {
        let op = &mut self.op;
        (op.base, op.scale, op.offset, op.broadcast) = (memory.fixed, memory.scale, memory.offset, memory.broadcast);
        // The address takes the one memory operand, so its own parts must be in registers.
        Self { memory: 0, ..self.with(RM, memory.base).with(INDEX, memory.index) }
    }

    /// Puts `second` in `vvvv`, and `rm` in `rm`, where it may be read from memory.
    #[inline]
    pub fn sources(self, second: Var, rm: Var) -> Self {
        self.with(SECOND, second).rm(rm)
    }

    /// Puts `source` in `reg`, and the result in `rm`.
    #[inline]
    pub fn with_result_in_rm(self, source: Var) -> Self {
        self.with_kind(EmitKind::ResultInRm).with(FIRST, source)
    }

    /// Sets the write mask, or the selector of a blend.
    #[inline]
    pub fn masked(self, mask: Var) -> Self {
        self.with(MASK, mask)
    }

    /// Writes only the lanes of `mask`, and zero in the others.
    #[inline]
    pub fn zeroing(mut self, mask: Var) -> Self {
        self.op.zeroing = true;
        self.with(MASK, mask)
    }

    /// Allows the two sources, which are already set, to be swapped. That flips `flips` in the immediate.
    #[inline]
    pub fn commuting(self, flips: u8) -> Self {
        let other = if self.op.encoding.scheme == Scheme::Leg { FIRST } else { SECOND };
        self.any_order(EmitKind::Commutes(flips), 1 << other)
    }

    /// Allows the operands in `slots` to be swapped with each other, and with the one in `rm` unless that is an
    /// address.
    #[inline]
    pub fn any_order(mut self, emit_kind: EmitKind, mut slots: u8) -> Self {
        if self.op.scale == 0 {
            slots |= 1 << RM;
            self.memory = slots;
        }
        self.reuse |= slots;
        self.with_kind(emit_kind)
    }
}
