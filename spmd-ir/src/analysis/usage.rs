//! What each value is used for.

use crate::ssa::{Function, Op};
use crate::types::Binary::{self, Add, Max, Min, Mul, Shl, Sub};

/// What one value is used for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// Whether integer arithmetic leads from it to an index.
    pub indexes: bool,
    /// Whether it leads to an index by no operation that would make a large value small, apart from clamps.
    pub is_offset: bool,
    /// Whether it is the `Rem` from which a Euclidean remainder is computed.
    pub is_euclidean: bool,
    /// Whether it has a use other than as a term of an address, of which only the low bits may matter.
    pub needs_all_bits: bool,
    /// The value that a `bool` is expected to have away from the borders.
    pub expected: Option<bool>,
    /// Whether a `usize` in a loop is expected to stay small: a difference, or the initial value of a `Phi`.
    pub small: bool,
}

/// Fills `uses`, except for the expectations.
pub(super) fn compute_usage(function: &Function, uses: &mut Vec<Usage>) {
    uses.clear();
    uses.resize(function.insts.len(), Usage::default());
    for (value, inst) in function.iter().rev() {
        let usage = uses[value.index()];
        let (indexes, needs_all_bits) = match inst.op {
            Op::Load { .. } | Op::Store { .. } => {
                inst.args[3].to_option().inspect(|stored| uses[stored.index()].needs_all_bits = true);
                continue;
            }
            Op::Bound => {
                uses[inst.args[0].index()].indexes = true;
                uses[inst.args[0].index()].is_offset = true;
                (false, true)
            }
            Op::Binary(Binary::Add | Binary::Mul | Binary::Shl) => (usage.indexes, usage.needs_all_bits),
            Op::Pass => (uses[inst.target().index()].indexes, true),
            _ => (usage.indexes && inst.ty.elem.is_int(), true),
        };
        let is_offset = usage.is_offset
            && match inst.op {
                Op::Binary(op) => matches!(op, Add | Sub | Mul | Shl | Min | Max),
                Op::Cast => {
                    function[inst.args[0]].ty.bytes() == inst.ty.bytes() && function[inst.args[0]].ty.elem.is_int()
                }
                op => op == Op::Select,
            };
        if usage.indexes
            && let Some(remainder) = function.match_euclidean_remainder(inst)
        {
            uses[remainder.index()].is_euclidean = true;
        }
        for operand in inst.operands() {
            let operand_usage = &mut uses[operand.index()];
            operand_usage.indexes |= indexes;
            operand_usage.is_offset |= is_offset;
            operand_usage.needs_all_bits |= needs_all_bits;
        }
        if inst.op == Op::Binary(Binary::Shl) {
            uses[inst.args[1].index()].needs_all_bits = true;
        }
    }
}
