//! The graph's verifier, interpreter, printer and byte format, and its translation to the loop IR.

mod bytes;
mod interpret;
mod ssa;
mod structurize;
mod verify;
mod writer;
