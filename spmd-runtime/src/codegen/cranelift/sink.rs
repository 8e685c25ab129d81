//! Sinks instructions to their user.
//!
//! The vector IR does each operation for all interleaved registers before the next, and Cranelift keeps that order. A
//! load, and a little arithmetic on loads alone, is better deferred to its user: it occupies no register meanwhile, and
//! Cranelift folds a load only into the next instruction.

use spmd_ir::ssa::{Function, Op};

/// The longest deferred dependency chain. Out-of-order execution overlaps chains this short.
const MAX_CHAIN: u8 = 3;

/// For each instruction, whether it is translated just before its only user.
pub(super) fn find_deferred(function: &Function) -> Vec<bool> {
    // For each instruction, the start of its basic block and its use count. A use in another block counts twice, and so
    // does a use of a load that an intervening store might change.
    let (mut starts, mut uses) = (Vec::with_capacity(function.insts.len()), vec![0_u8; function.insts.len()]);
    let (mut start, mut last_store) = (0, 0);
    for (value, inst) in function.iter() {
        for operand in inst.operands() {
            let is_mutable = matches!(function[operand].op, Op::Load { mutable: true, .. });
            let (at, from) = (operand.index(), if is_mutable { start.max(last_store) } else { start });
            uses[at] = uses[at].saturating_add(if at >= from { 1 } else { 2 });
        }
        if inst.op.has_effect() {
            last_store = value.index();
        }
        if inst.op.is_control() && !matches!(inst.op, Op::Pass | Op::Phi) {
            start = value.index();
        }
        starts.push(start);
    }
    // For each instruction, the length of the deferred chain that ends with it, or zero.
    let mut chains = vec![0; function.insts.len()];
    for (value, inst) in function.iter().filter(|(value, inst)| uses[value.index()] == 1 && inst.ty.is_vector()) {
        let at = value.index();
        chains[at] = match inst.op {
            Op::Load { mutable: false, .. } => 1,
            // Its user must not be deferred too, which might move the load past a store.
            Op::Load { mutable: true, .. } => MAX_CHAIN,
            Op::Unary(_) | Op::Binary(_) | Op::MulAdd | Op::Cast | Op::Bitcast => {
                // Any other operand that is computed here would stay live for longer.
                let local = || inst.operands().filter(|arg| arg.index() >= starts[at]).map(|arg| chains[arg.index()]);
                let can_defer = local().all(|chain| (1..MAX_CHAIN).contains(&chain));
                local().max().filter(|_| can_defer).map_or(0, |longest| longest + 1)
            }
            _ => 0,
        };
    }
    chains.into_iter().map(|chain| chain > 0).collect()
}
