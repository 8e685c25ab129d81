//! The cost of one instruction.

use crate::analysis::{LaneRate, ValueInfo};
use crate::ssa::{Inst, Op, Value};
use crate::types::{Binary, Unary};

/// Estimates how many simple vector instructions `inst` costs for each register.
pub fn estimate_cost(inst: &Inst, info: &ValueInfo) -> u32 {
    match inst.op {
        _ if info.rate != LaneRate::Varying || info.same_as != Value::NONE || info.is_bypassed => 0,
        Op::Binary(Binary::Div) | Op::Unary(Unary::Sqrt) if inst.ty.elem.is_float() => 6,
        Op::Binary(Binary::Div | Binary::Rem) => 10,
        Op::Pass | Op::Loop | Op::Bitcast => 0,
        _ => 1,
    }
}
