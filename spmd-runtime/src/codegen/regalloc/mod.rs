//! Register allocation for structured code, independent of the instruction set.
//!
//! A back end describes its instructions as a [`Program`]. A backward pass computes live ranges and each loop's
//! register pressure (`liveness`). A forward pass assigns registers (`allocator`) and calls the [`Emitter`].
//!
//! A live variable is in a register, in a spill slot, or both; one that the emitter can rematerialize needs no slot.
//! The first edge to a label fixes the register state there (`labels`), and each later edge moves values to match
//! (`moves`).

mod allocator;
mod emitter;
mod labels;
mod liveness;
mod moves;
mod program;
mod registers;
mod slots;

pub use allocator::Allocator;
pub use emitter::{Emitter, FrameUsage, Location, Move, Operands};
pub use program::{Inst, InstKind, Label, MAX_OPERANDS, Program, Var};
pub use registers::{Reg, RegClass, RegisterFile, iter_regs};
