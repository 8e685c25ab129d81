//! Chooses between Cranelift's register allocators.
//!
//! The backtracking allocator keeps a range for each live value in each block, so it can take minutes and gigabytes.
//! The single-pass allocator is linear, but never reuses a spill slot, so its frame grows with the function.

use spmd_ir::ssa::{Function, Inst, Op};

/// The maximum number of live ranges for the backtracking allocator.
const MAX_RANGES: usize = 1 << 23;
/// The maximum number of instructions for the backtracking allocator.
const MAX_INSTS: usize = 1 << 19;
/// A value that is live across this many instructions costs as much as one that is live across a branch.
const INSTS_PER_BLOCK: usize = 256;

fn is_branch(inst: &Inst) -> bool {
    matches!(inst.op, Op::If | Op::Exit)
}

/// Whether the backtracking allocator is fast on `function`, whatever its live ranges.
pub(super) fn is_small(function: &Function) -> bool {
    function.insts.iter().filter(|inst| is_branch(inst)).count().max(128) * function.insts.len() <= MAX_RANGES
}

/// Whether the backtracking allocator takes no more than seconds on `function`.
pub(super) fn is_tractable(function: &Function) -> bool {
    if function.insts.len() > MAX_INSTS {
        return false;
    }
    let (mut last_uses, mut open_loops) = (Vec::from_iter(0..function.insts.len()), Vec::new());
    let (mut blocks_before, mut blocks) = (Vec::new(), 0);
    for (value, inst) in function.iter() {
        open_loops.extend((inst.op == Op::Loop).then(|| function.region_body(value)));
        for operand in inst.operands() {
            // A value that a loop uses and does not define is live to the end of the loop.
            let enclosing_loop = open_loops.iter().find(|body| operand.index() < body.start);
            last_uses[operand.index()] = enclosing_loop.map_or(value.index(), |body| body.end);
        }
        open_loops.pop_if(|_| inst.op == Op::EndLoop);
        blocks_before.push(blocks);
        blocks += usize::from(is_branch(inst) || value.index().is_multiple_of(INSTS_PER_BLOCK));
    }
    let ranges = last_uses.iter().zip(&blocks_before).map(|(&last_use, first)| blocks_before[last_use] - first);
    ranges.sum::<usize>() <= MAX_RANGES
}
