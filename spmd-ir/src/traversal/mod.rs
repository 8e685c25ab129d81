//! Chooses how a call traverses its range, from the strides and extents that it really has, and rewrites the kernel to
//! suit. The result is an ordinary kernel with its lanes along its last axis, so the later passes know nothing of this.
//!
//! | file | job |
//! |---|---|
//! | `layout` | the facts about a call |
//! | `rewrite`, `collapse` | substitute those facts; permute, unroll and collapse axes |
//! | `cost` | estimates the time of a candidate |
//! | `search` | tries each innermost axis, with each way to merge it |
//! | `partial_sums` | traverses each block of several float sums one accumulator at a time |

mod collapse;
mod cost;
mod layout;
mod partial_sums;
mod rewrite;
mod search;

pub use layout::{CallLayout, MAX_CONSTANT_VIEW_EXTENT, MAX_VIEWS, Stride, ViewLayout};
pub use partial_sums::{count_accumulators, create_partial_sums, get_accumulator_type};
pub use search::choose_traversal;
use smallvec::SmallVec;

use self::layout::MAX_CONSTANT;
use crate::request::LoopNest;
use crate::ssa::{KernelBody, Op};
use crate::target::{Sink, Variant};
use crate::types::{Binary, MAX_DIMS, ParamKind};

/// A way to remove the innermost axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// It and the next axis become one, whose index is `row * row_len + column`.
    Collapse,
    /// One element computes all of it, and each output becomes an array.
    Unroll,
}

/// How the range of a call maps to that of a rewritten kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traversal {
    /// The original axes, outermost first.
    pub order: SmallVec<u8, MAX_DIMS>,
    /// What then happens to the innermost axis, repeatedly. It must be whole, and start at 0.
    pub merges: SmallVec<Merge, MAX_DIMS>,
    /// Whether the elements are not visited in row-major order.
    pub is_reordered: bool,
    /// The original axis along which the outputs are contiguous, if the code writes tiles that are to be transposed.
    pub transposed_axis: Option<u8>,
}

/// A kernel for a [`Traversal`], with the rest of its request. It may report a fault that the original does not have.
pub struct RewrittenKernel {
    /// The kernel. Its `Dim`s are named after the original axes that they stand for.
    pub body: KernelBody,
    /// The consumer of the results.
    pub sink: Sink,
    /// What the code may assume.
    pub variant: Variant,
    /// The loops to build, if the rows are too short for those of the cost model.
    pub nest: Option<LoopNest>,
}

/// The result of [`choose_traversal`].
pub struct TraversalPlan {
    /// How to map the range.
    pub traversal: Traversal,
    /// The kernel that computes the results.
    pub kernel: RewrittenKernel,
    /// A search that finds nothing and makes the checks of `kernel`, if the traversal reorders elements that may fault.
    pub checks: Option<RewrittenKernel>,
}

/// Whether `body` has several axes, and multiplies the last by a stride that is not 1 even in a row-major array.
pub fn has_transposed_access(body: &KernelBody) -> bool {
    let (function, last_axis) = (&body.function, body.signature.dims.len() as u8 - 1);
    let is_last_dim = |mut value| {
        for _ in 0..4 {
            match function[value] {
                inst if matches!(inst.op, Op::Bound | Op::Binary(Binary::Add | Binary::Sub)) => value = inst.args[0],
                inst => return inst.op == Op::Dim(last_axis),
            }
        }
        false
    };
    let is_outer_stride = |value| match function[value].op {
        Op::Stride(axis) => body.signature.params[function[value].imm as usize].kind != ParamKind::View(axis + 1),
        Op::Const => function[value].imm > MAX_CONSTANT,
        op => matches!(op, Op::Arg(_)),
    };
    let mut products = function.insts.iter().filter(|inst| inst.op == Op::Binary(Binary::Mul));
    last_axis > 0 && products.any(|inst| is_last_dim(inst.args[0]) && is_outer_stride(inst.args[1]))
}
