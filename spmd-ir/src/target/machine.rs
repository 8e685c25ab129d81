//! What the passes know about a back end.

use crate::ssa::{Builder, Inst, Legalizer};

/// The vector unit that code is being built for. [`crate::legalize`] implements the supertrait.
pub trait Machine: Legalizer {
    /// The size of the widest vector: 16, 32 or 64.
    fn vector_bytes(&self) -> u32;

    /// The number of vector registers.
    fn vector_registers(&self) -> u32;

    /// Whether masks have registers of their own, with one bit for each lane.
    fn has_mask_registers(&self) -> bool;

    /// Whether the back end translates `inst` directly. If not, legalization rewrites it into simpler instructions.
    /// `builder` defines the operands. It is never called for control flow, `Const`, `Undef`, `Arg` or `Address`.
    fn supports(&self, inst: &Inst, builder: &Builder) -> bool;
}
