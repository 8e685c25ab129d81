//! Measures the work and the register pressure of a kernel.

use super::cost::estimate_cost;
use crate::analysis::{Hoist, LaneRate, ValueInfo};
use crate::ssa::{Function, Inst, MemoryRegion, Op, Type, Value};

/// What the vector code for one lane consists of.
#[derive(Default)]
pub(super) struct Profile {
    /// The cost of the operations on lanes of 1, 2, 4 and 8 bytes.
    pub cost: [u32; 4],
    /// The maximum number of bytes that are live in vector registers at once.
    pub live_bytes: u32,
    /// The maximum number of masks that are live at once.
    pub live_masks: u32,
    /// The size of the widest lanes that a mask selects.
    pub widest_mask: u32,
    /// The size of the narrowest element that is read or written under a mask.
    pub narrowest_access: u32,
    pub has_loop: bool,
    pub gather_count: u32,
    /// The number of loads with a constant stride.
    pub load_count: u32,
}

pub(super) fn compute_profile(
    function: &Function,
    infos: &[ValueInfo],
    live: &mut Vec<bool>,
    mask_registers: bool,
) -> Profile {
    let mut profile = Profile { narrowest_access: 8, ..Profile::default() };
    live.clear();
    live.resize(infos.len(), false);
    let (mut bytes, mut masks) = (0, 0);
    let weight = |value: Value| {
        let (inst, info) = (&function[value], &infos[value.index()]);
        match info.rate {
            _ if info.is_bypassed => (0, 0),
            LaneRate::Varying if mask_registers && inst.ty.elem.bits() == 1 => (0, 1),
            LaneRate::Varying => (info.storage.bytes(), 0),
            _ => (0, 0),
        }
    };
    let (mut later_check, mut later_gather, mut shared_sum) = (None, None, Value::NONE);
    for ((value, inst), info) in function.iter().zip(infos).rev() {
        // Neighbouring indices are computed and checked about once.
        let mut is_shared = value == shared_sum;
        if let Some(check) =
            function.match_checked_index(value).filter(|check| check.bound == value && info.rate == LaneRate::Varying)
        {
            is_shared = later_check.replace(check).is_some_and(|later| check.distance_to(later).is_some());
            shared_sum = if is_shared { inst.args[0] } else { Value::NONE };
        }
        // A `bool` result of a loop is live from the start of the loop.
        let mut release = |value: Value| {
            if std::mem::take(&mut live[value.index()]) {
                (bytes, masks) = (bytes - weight(value).0, masks - weight(value).1);
            }
        };
        let is_flag = || inst.ty == Type::BOOL && function.find_phi_marker(value).1 == Op::EndLoop;
        match inst.op {
            Op::Phi if is_flag() => {}
            Op::Loop => function.phis(inst.target()).for_each(release),
            _ => release(value),
        }
        let mut read = |operand: Value| {
            if let Some(is_live @ false) = live.get_mut(operand.index()) {
                (*is_live, bytes, masks) = (true, bytes + weight(operand).0, masks + weight(operand).1);
            }
        };
        inst.args.into_iter().for_each(&mut read);
        match inst.op {
            // A loop-invariant operand stays live to the end of the loop.
            Op::EndLoop => {
                let body = function.region_body(inst.target());
                let is_invariant = |value: &Value| {
                    let Inst { op, args: [_, index, ..], .. } = function[*value];
                    let is_hoisted = || infos.get(index.index()).is_some_and(|index| index.hoist != Hoist::No);
                    value.index() < body.start || matches!(op, Op::Load { mutable: false, .. }) && is_hoisted()
                };
                function.insts[body.clone()].iter().flat_map(Inst::operands).filter(is_invariant).for_each(read);
            }
            // So does the condition of a branch, for the blends.
            Op::EndIf => read(function[inst.target()].args[0]),
            _ => {}
        }
        profile.live_bytes = profile.live_bytes.max(bytes);
        profile.live_masks = profile.live_masks.max(masks);
        if inst.ty == Type::BOOL && info.rate == LaneRate::Varying {
            profile.widest_mask = profile.widest_mask.max(info.storage.bytes());
        }
        profile.cost[info.storage.bytes().ilog2() as usize] += if is_shared { 0 } else { estimate_cost(inst, info) };
        profile.has_loop |= inst.op == Op::Loop && info.hoist == Hoist::No;
        if matches!(inst.op, Op::Load { .. })
            && !info.is_uniform()
            && function[inst.args[0]].op != Op::Address(MemoryRegion::Stack)
        {
            match infos.get(inst.args[1].index()).map(|index| index.rate) {
                Some(LaneRate::Affine(Some(_))) => {
                    profile.load_count += 1;
                    profile.narrowest_access = profile.narrowest_access.min(inst.ty.bytes());
                }
                // Fields of one element, and neighbouring elements, share a gather.
                _ => {
                    let [base, index, ..] = inst.args;
                    let is_near = |later: Value| {
                        let checks = function.match_checked_index(index).zip(function.match_checked_index(later));
                        later == index || checks.is_some_and(|(own, later)| own.distance_to(later).is_some())
                    };
                    let shares =
                        later_gather.replace((base, index)).is_some_and(|later| later.0 == base && is_near(later.1));
                    profile.gather_count += u32::from(!shares);
                }
            }
        }
    }
    profile
}
