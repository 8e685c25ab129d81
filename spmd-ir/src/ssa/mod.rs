//! The loop IR and the vector IR: one structured SSA form, in A-normal form, at two levels.
//!
//! A [`Function`] is a flat list. Markers open and close regions, and a value is used only inside the region that
//! defines it. Values cross a region's edge through `Phi`s, which `Pass`es assign, like block arguments:
//!
//! ```text
//!   If c               Pass..  (initial values)          Block
//!     ..               Loop                                ..
//!     Pass..             Phi.. (carried)                   Pass.. (results)
//!   Else                 ..                                Exit c
//!     ..                 Pass.. (results)                  ..
//!     Pass..             Exit c                            Pass.. (results)
//!   EndIf                ..                              EndBlock
//!   Phi..                Pass.. (next values)            Phi..
//!                      EndLoop
//!                      Phi..   (results)
//! ```
//!
//! A run of `Pass`es directly precedes the marker that it belongs to, and is one parallel move. Before an
//! `Exit`, it happens only if the exit is taken.
//!
//! The **loop IR** computes one element. All its values are scalars, it has no `Block`, and an `Exit` is directly
//! in the loop that it leaves. The **vector IR** computes a range of elements, ends with `Return`, and holds only
//! instructions that its [machine](crate::target::Machine) supports.

mod builder;
mod construct;
mod finish;
mod fold;
mod function;
mod inst;
mod ops;
pub(crate) mod range;
mod regions;
mod splice;
mod types;
mod typing;
mod verify;

pub use builder::{Builder, Legalizer};
pub use function::Function;
pub use inst::{Address, Inst, MemoryRegion, Op, Value};
pub use regions::Label;
pub use types::{Type, TypeKind};
pub use verify::{InvalidInst, Level};

use crate::types::{Scalar, ScalarField, Signature};

/// A short list of values.
pub type Values = smallvec::SmallVec<Value, 8>;

/// Returns `count` copies of `value`.
#[inline]
pub fn repeat_value(value: Value, count: usize) -> Values {
    if count <= 8 { Values::inline_with_length([value; 8], count) } else { vec![value; count].into() }
}

/// A kernel in the loop IR, before specialisation: the input of every compile.
#[derive(Clone, Debug, Default)]
pub struct KernelBody {
    /// The code for one element.
    pub function: Function,
    /// The kernel's parameters and result.
    pub signature: Signature,
    /// The scalar fields of the signature's result.
    pub scalar_fields: Vec<ScalarField>,
    /// The bytes of [`MemoryRegion::Tables`].
    pub tables: Vec<u8>,
    /// The arrays in [`MemoryRegion::Stack`], in order.
    pub locals: Vec<LocalArray>,
    /// Whether a loop of the graph has been removed as dead code. The interpreter still runs it when it replays a fault.
    pub has_removed_loop: bool,
}

/// A local array of the loop IR.
#[derive(Clone, Debug)]
pub struct LocalArray {
    /// Its offset in [`MemoryRegion::Stack`].
    pub offset: u32,
    /// Its number of bytes.
    pub size: u32,
    /// The offset and the type of each scalar, in order; empty if there are too many for scalar replacement.
    pub scalar_fields: Vec<(u32, Scalar)>,
}
