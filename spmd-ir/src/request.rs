//! The inputs of one compile.

use smallvec::SmallVec;

use crate::ssa::KernelBody;
use crate::target::{Machine, Sink, Variant};

/// All that one compile depends on.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The kernel.
    pub body: &'a KernelBody,
    /// The constant block.
    pub constants: &'a [u8],
    /// The consumer of the results.
    pub sink: Sink,
    /// What the code may assume.
    pub variant: Variant,
    /// The loops to build. Without them, the cost model chooses.
    pub nest: Option<&'a LoopNest>,
    /// The machine to build for.
    pub machine: &'static dyn Machine,
}

/// The loops over the elements. A schedule resolves to this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoopNest {
    /// The outer loops, outermost first. For every axis but the vectorized one, the innermost has a tile size of 1.
    pub outer: SmallVec<Tile, 4>,
    /// The vectorized axis. The inner loop covers the subrange of it that the outer loops select.
    pub axis: u8,
    /// The number of elements in a vector: a power of two from 2 to 64, or 0 to let the cost model choose.
    pub lanes: u32,
    /// The number of vectors that one iteration of the main loop interleaves, or 0 to let the cost model choose.
    pub unroll: u32,
}

impl LoopNest {
    /// One loop for each of `rank` axes, in order, with the last one vectorized by the cost model.
    pub fn row_major(rank: usize) -> Self {
        let axis = rank as u8 - 1;
        Self { outer: (0..axis).map(|axis| Tile { axis, size: 1, unroll: 1 }).collect(), axis, lanes: 0, unroll: 0 }
    }

    /// Whether the loops visit the elements in row-major order.
    pub fn is_row_major(&self) -> bool {
        self.outer.iter().map(|tile| tile.axis).chain([self.axis]).is_sorted()
    }
}

/// A loop that splits the current subrange of an axis into tiles, the last of which may be short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The axis.
    pub axis: u8,
    /// The length of a tile.
    pub size: u64,
    /// The number of copies of the body in one iteration.
    pub unroll: u32,
}
