//! The cost model: how many lanes each version of the inner loop gets, and how the versions hand over.

mod cost;
mod critical_path;
mod profile;

pub(super) use cost::estimate_cost;

use self::critical_path::{CriticalPath, ReadyTime, find_critical_path};
use self::profile::compute_profile;
use crate::analysis::{Analysis, LaneRate};
use crate::limits::MAX_LOCAL_BYTES;
use crate::request::{LoopNest, Request, Tile};
use crate::ssa::Function;
use crate::target::{MAX_BLOCK, MAX_LANES, SUM_ACCUMULATOR_BYTES};

/// The maximum number of bytes that the local arrays of all lanes take.
const MAX_FRAME: u32 = MAX_LOCAL_BYTES as u32;
/// Local arrays get fewer lanes rather than grow past this, which a first-level cache holds.
pub(super) const CACHED_FRAME: u32 = 32 << 10;
/// The maximum number of operations on registers that interleaving may grow a loop to. Two long chains may take more.
const MAX_LOOP_COST: u32 = 1600;

/// The instructions of a gather, with a load for each lane.
const GATHER_COST: u32 = 80;
/// The cycles of a chain that is worth interleaving at the price of spills.
const LONG_CHAIN: u32 = 100;

/// The registers' worth of values that may live on the stack, so that gathers overlap with other work.
const MAX_SPILLED_REGISTERS: u32 = 8;

/// The masks that can be live at once where they have registers, of which one is often brief.
const MASK_REGISTERS: u32 = 8;

/// How the inner loop is built.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plan {
    /// The lanes of the main loop.
    pub main_lanes: u32,
    /// The lanes of the remainder loop, which takes what is too short for the main loop; 1 if there is no vector code.
    pub remainder_lanes: u32,
    /// Whether the remainder loop masks its accesses, and so can take any number of elements.
    pub masked: bool,
    /// The size of the lanes that most masks select.
    pub mask_bytes: u32,
    /// Whether scalar code takes the borders and finds faults. If not, the remainder loop does.
    pub has_scalar_loop: bool,
    /// Whether memory bounds the speed, so that aligned accesses pay.
    pub align: bool,
    /// Whether loads bound the speed, so that it pays to shift a register out of two of its neighbours.
    pub shifts_registers: bool,
    /// The minimum remainder for which an overlapping iteration of the main loop beats the remainder loop.
    pub min_overlap_remainder: u32,
    /// Whether the inner loop is the only loop over the elements.
    pub is_single_loop: bool,
    /// Whether there would be more lanes but for the size of the local arrays.
    pub is_limited_by_locals: bool,
    /// The outer loop whose unrolled iterations the element's code computes at once, if any.
    pub jammed_tile: Option<Tile>,
}

/// The cost model, with the memory that it reuses from one compile to the next.
#[derive(Default)]
pub(crate) struct Planner {
    live: Vec<bool>,
    ready: Vec<ReadyTime>,
}

/// How many vectors of `lanes` lanes keep a CPU busy whose registers have `vector_bytes` bytes. More than that are slower:
/// operations of one kind bunch up and leave the units for others idle, and a varying loop waits for the slowest of more lanes.
fn choose_interleave_count(path: CriticalPath, lanes: u32, vector_bytes: u32) -> u32 {
    /// A CPU overlaps this many cycles of one iteration with the next by itself.
    const OVERLAPPED: u32 = 32;
    let operations = (path.work * lanes).div_ceil(vector_bytes).max(1);
    let per_cycle = if vector_bytes == 64 { 2 } else { 3 };
    let exposed = path.latency.saturating_sub(OVERLAPPED).max(path.recurrence);
    let hiding = 3 * exposed * per_cycle / (2 * operations);
    // An iteration also has to outweigh its scalar work, and a varying loop the misprediction at its end.
    match path.exit_rate {
        None if path.latency > LONG_CHAIN => hiding.max(4),
        None => hiding.max(24u32.div_ceil(operations).min(4)),
        Some(LaneRate::Uniform) => hiding.max(32u32.div_ceil(operations)),
        Some(_) => hiding.max(64u32.div_ceil(operations)).min(4),
    }
}

impl Planner {
    /// Plans the inner loop of `function`, and fills in the lanes and the unroll factor that `nest` leaves open.
    pub fn run(
        &mut self,
        request: &Request<'_>,
        function: &Function,
        analysis: &Analysis,
        nest: &mut LoopNest,
    ) -> Plan {
        let machine = request.machine;
        let (vector_bytes, registers) = (machine.vector_bytes(), machine.vector_registers());
        let mut profile = compute_profile(function, analysis.interior(), &mut self.live, machine.has_mask_registers());
        for field in &request.body.scalar_fields {
            if request.sink.stores() {
                profile.cost[field.ty.bytes().ilog2() as usize] += 1;
                profile.narrowest_access = profile.narrowest_access.min(field.ty.bytes());
            }
        }
        // A vector is a register of the lanes that most of the work is in, and has at least the lanes of an `f32` one.
        let work = |size: usize| profile.cost[size] << size;
        let total: u32 = (0..4).map(work).sum();
        let lane_bytes = (0..2).find(|&size| 2 * (0..=size).map(work).sum::<u32>() > total).map_or(4, |size| 1 << size);
        let lanes_within = |budget: u32| 1 << (budget / function.stack_size.max(1)).max(1).ilog2();
        let mask_bytes = if 2 * work(3) > total { 8 } else { lane_bytes };
        let path = find_critical_path(function, analysis.interior(), &mut self.ready);
        let masks = profile.live_masks + u32::from(path.exit_rate == Some(LaneRate::Varying));
        let widest_mask = mask_bytes.min(profile.widest_mask.max(lane_bytes));
        let has_mask_pressure = widest_mask == 8 && 2 * masks > MASK_REGISTERS && path.latency <= LONG_CHAIN;
        let preferred =
            if nest.lanes == 0 { vector_bytes / if has_mask_pressure { 8 } else { lane_bytes } } else { nest.lanes };
        let remainder_lanes = preferred.min(MAX_BLOCK as u32).min(lanes_within(MAX_FRAME));

        // Interleaving hides latency until registers run out.
        let cost = (total * remainder_lanes).div_ceil(vector_bytes).max(1);
        let live = (profile.live_bytes * remainder_lanes).div_ceil(vector_bytes).max(1);
        let masks = masks * (widest_mask * remainder_lanes).div_ceil(vector_bytes);
        // In a long chain, a few spills where the most values are live cost less than the waiting.
        let register_budget = match () {
            () if path.latency > LONG_CHAIN => 48.max(2 * registers),
            () if profile.gather_count > 0 && path.exit_rate != Some(LaneRate::Varying) => {
                registers + MAX_SPILLED_REGISTERS
            }
            () => registers,
        };
        let max_cost =
            |unroll: u32| if unroll == 2 && path.latency > LONG_CHAIN { 4 * MAX_LOOP_COST } else { MAX_LOOP_COST };
        let fits = |unroll: u32| {
            unroll * live <= register_budget
                && (unroll * masks <= MASK_REGISTERS || path.latency > LONG_CHAIN)
                && unroll * (cost + GATHER_COST * profile.gather_count) <= max_cost(unroll)
                && unroll * remainder_lanes <= lanes_within(CACHED_FRAME)
        };
        let shifts_registers =
            vector_bytes == 64 && profile.load_count > 2 && profile.cost.iter().sum::<u32>() <= 4 * profile.load_count;
        // A cheap float sum fills all its accumulators in each iteration, so that none has to move.
        let reduction = request.body.scalar_fields.first().and_then(|field| request.sink.get_reduction(field.ty));
        let float_sum = reduction.filter(|reduction| cost <= 8 && reduction.is_ordered());
        let rotates = float_sum.is_some();
        // Work in narrower lanes leaves a part of each register idle.
        let is_sparse = lane_bytes == 4 && 4 * (profile.cost[0] + profile.cost[1]) > profile.cost.iter().sum();
        let min_unroll = match () {
            () if let Some(sum) = float_sum => {
                (SUM_ACCUMULATOR_BYTES as u32 / sum.element.bytes()).div_ceil(remainder_lanes)
            }
            () if shifts_registers => 4,
            () => 1 + u32::from(profile.gather_count > 0 || is_sparse),
        };
        let mut preferred = choose_interleave_count(path, remainder_lanes, vector_bytes).max(min_unroll);
        if (!nest.outer.is_empty() || profile.has_loop && remainder_lanes <= 16) && !rotates {
            // Rows are often short, and their borders shorten them further. So is a range whose elements each loop.
            let lanes = if profile.has_loop || path.latency > LONG_CHAIN { 64 } else { 32 };
            preferred = preferred.min(lanes / remainder_lanes);
        }
        let chosen = [8, 4, 2].into_iter().find(|&unroll| unroll < 2 * preferred && fits(unroll)).unwrap_or(1);
        // A sum's accumulators take 16 of the narrowest registers, and a shorter iteration would have to move them all.
        let chosen = if rotates && min_unroll > 8 && profile.gather_count == 0 { min_unroll } else { chosen };
        let unroll = if nest.unroll == 0 { chosen } else { 1 << nest.unroll.ilog2() };
        let main_lanes = remainder_lanes.saturating_mul(unroll).min(MAX_LANES as u32).min(lanes_within(MAX_FRAME));
        (nest.lanes, nest.unroll) = (remainder_lanes, main_lanes / remainder_lanes);

        let masked = remainder_lanes > 1
            && (machine.has_mask_registers() || vector_bytes >= 32 && profile.narrowest_access >= 4);
        let align =
            masked && !profile.has_loop && profile.gather_count == 0 && (cost <= 16 || request.variant.streaming);
        let min_overlap_remainder =
            if profile.has_loop { remainder_lanes } else { remainder_lanes.max(main_lanes / 2) } + 1;
        Plan {
            main_lanes,
            remainder_lanes,
            masked,
            mask_bytes,
            has_scalar_loop: !masked || analysis.has_clamped_index,
            align,
            shifts_registers,
            min_overlap_remainder,
            is_single_loop: nest.outer.is_empty(),
            jammed_tile: None,
            is_limited_by_locals: main_lanes >= lanes_within(CACHED_FRAME),
        }
    }
}
