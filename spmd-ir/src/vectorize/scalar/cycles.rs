//! Estimates the cycles of a loop version, to compare scalar code with vector code over the elements.

use std::ops::Range;

use smallvec::SmallVec;

use super::VectorLoop;
use super::counter::{Counter, match_induction};
use super::trip_count::TripCount;
use crate::analysis::{CheckedIndex, Hoist, LaneRate, ValueInfo};
use crate::ssa::{Function, Inst, KernelBody, MemoryRegion, Op, Value};
use crate::types::{Binary, ScalarField, Unary};
use crate::vectorize::access::{find_array_copy, list_results};
use crate::vectorize::plan::{CACHED_FRAME, estimate_cost};

/// The classes of trip counts that are told apart at run time: the minimum of each, and a typical member.
pub const TRIP_COUNT_CLASSES: [(u64, f32); 4] = [(0, 6.0), (16, 24.0), (48, 80.0), (192, 384.0)];

/// The assumed trip counts of loops of the kinds [`TripCount::Nested`] and [`TripCount::Data`].
const NESTED_TRIP_COUNT: f32 = 96.0;
const DATA_TRIP_COUNT: f32 = 24.0;

/// The cycles that a scalar instruction and an instruction on one register take, at the CPU's full throughput.
const SCALAR_CYCLES: f32 = 0.3;
const VECTOR_CYCLES: f32 = 0.4;
/// The cycles of the mispredicted exit of a loop whose trip count depends on data.
const MISPREDICTION_CYCLES: f32 = 12.0;
/// A table with at most this many entries is held in registers.
const MAX_REGISTER_TABLE: u64 = 16;

/// An estimate for each of [`TRIP_COUNT_CLASSES`].
pub type Cycles = [f32; TRIP_COUNT_CLASSES.len()];

/// One loop version.
#[derive(Clone, Copy)]
pub struct CycleModel<'a> {
    pub function: &'a Function,
    /// Empty in scalar code.
    pub infos: &'a [ValueInfo],
    pub lanes: u32,
    pub vector_bytes: u32,
    /// Whether accesses are masked, which makes a gather of each that is not contiguous.
    pub is_masked: bool,
    /// The loops that have lanes of their own.
    pub vector_loops: &'a [VectorLoop],
    /// For each instruction, whether it is emitted. Empty if all are.
    pub is_live: &'a [bool],
}

/// The cycles after which the result of `inst` is ready.
fn estimate_latency(inst: &Inst) -> f32 {
    match inst.op {
        Op::Pass | Op::Phi | Op::Bound => 0.0,
        Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => 12.0,
        Op::Load { .. } | Op::MulAdd => 5.0,
        Op::Binary(Binary::Min | Binary::Max) if inst.ty.elem.is_float() => 5.0,
        Op::Binary(Binary::Lesser | Binary::Greater) => 1.0,
        Op::Binary(op) if op == Binary::Mul || inst.ty.elem.is_float() => 3.0,
        _ => 1.0,
    }
}

/// The cycles of the longest chain in the loop at `header` from one of `sources` to a loop-carried value.
pub fn estimate_recurrence(function: &Function, header: Value, sources: impl Iterator<Item = Value>) -> f32 {
    let body = function.region_body(header);
    let mut ready: SmallVec<f32, 64> = body.clone().map(|_| f32::NEG_INFINITY).collect();
    sources.for_each(|phi| ready[phi.index() - body.start] = 0.0);
    let mut recurrence = 0.0_f32;
    for (k, inst) in function.insts[body.clone()].iter().enumerate() {
        let times = inst.operands().filter_map(|operand| ready.get(operand.index().wrapping_sub(body.start)));
        ready[k] = times.fold(ready[k], |latest, &time| latest.max(time)) + estimate_latency(inst);
        match inst.target().index().wrapping_sub(body.start) {
            _ if inst.op != Op::Pass => {}
            phi if phi < k => recurrence = recurrence.max(ready[k]),
            phi if phi < body.len() => ready[phi] = ready[phi].max(ready[k]),
            _ => {}
        }
    }
    recurrence
}

impl CycleModel<'_> {
    fn get_info(&self, value: Value) -> &ValueInfo {
        self.infos.get(value.index()).unwrap_or(&ValueInfo::UNIFORM)
    }

    /// Estimates all lanes of the whole function.
    pub fn estimate_function(&self) -> Cycles {
        self.estimate_region(0..self.function.insts.len())
    }

    /// Estimates the stores of the results, without packing.
    pub fn estimate_outputs(&self, body: &KernelBody) -> f32 {
        let (fields, lanes) = (&body.scalar_fields, self.lanes as f32);
        let results = list_results(self.function, fields.len());
        let copy = find_array_copy(self.function, fields, &results, self.vector_bytes).unwrap_or_default();
        let estimate_field = |(k, field): (usize, &ScalarField)| {
            let registers = (field.ty.bytes() * self.lanes).div_ceil(self.vector_bytes) as f32;
            match body.signature.outputs[usize::from(field.output)].size {
                _ if self.lanes == 1 => 1.0,
                _ if copy.contains(&k) => 2.0 * registers,
                size @ ..=128 => registers * (1.0 + (size / field.ty.bytes()).ilog2() as f32),
                _ => 1.5 * lanes,
            }
        };
        fields.iter().enumerate().map(estimate_field).sum()
    }

    fn estimate_region(&self, range: Range<usize>) -> Cycles {
        let mut total = Cycles::default();
        for (value, inst) in self.function.iter_top_level(range) {
            let cycles = match inst.op {
                _ if self.get_info(value).hoist != Hoist::No => continue,
                _ if self.is_live.get(value.index()) == Some(&false) => continue,
                Op::Loop => self.estimate_loop(value),
                Op::If => {
                    let [a, b] = [value, inst.target()].map(|arm| self.estimate_region(self.function.region_body(arm)));
                    let share = if self.get_info(inst.args[0]).is_uniform() { 0.5 } else { 1.0 };
                    std::array::from_fn(|k| 2.0 + share * (a[k] + b[k]))
                }
                _ => [self.estimate_inst(value, inst); _],
            };
            total = std::array::from_fn(|k| total[k] + cycles[k]);
        }
        total
    }

    /// Estimates one iteration of the loop at `header`.
    pub fn estimate_iteration(&self, header: Value) -> Cycles {
        let (function, body) = (self.function, self.function.region_body(header));
        let is_innermost = function.insts[body.clone()].iter().all(|inst| inst.op != Op::Loop);
        let sources = function.phis(header).filter(|&phi| match_induction(function, header, phi).is_none());
        let recurrence = if is_innermost { estimate_recurrence(function, header, sources) } else { 0.0 };
        let is_masked = self.is_masked || !self.get_info(header).is_uniform();
        Self { is_masked, ..*self }.estimate_region(body).map(|cycles| cycles.max(recurrence))
    }

    fn estimate_loop(&self, header: Value) -> Cycles {
        let kind = Counter::find(self.function, header)
            .map_or(TripCount::Data, |counter| counter.classify_trip_count(self.function));
        let (iteration, vector_loop) =
            (self.estimate_iteration(header), self.vector_loops.iter().find(|own| own.header == header));
        // A varying loop waits for its slowest lane.
        let divergence = if self.get_info(header).is_uniform() { 1.0 } else { 1.3 };
        std::array::from_fn(|k| {
            let trip_count = match kind {
                TripCount::Constant(count) => count as f32,
                TripCount::Arguments => TRIP_COUNT_CLASSES[k].1,
                TripCount::Nested => NESTED_TRIP_COUNT,
                TripCount::Data => DATA_TRIP_COUNT,
            };
            let exit_cycles = if kind == TripCount::Data { MISPREDICTION_CYCLES } else { 0.0 };
            let Some(own) = vector_loop.filter(|own| trip_count >= own.plan.remainder_lanes as f32) else {
                return exit_cycles + trip_count * iteration[k] * divergence;
            };
            let remainder = match (kind, own.plan.remainder_lanes as f32) {
                _ if !own.has_remainder() => 0.0,
                (TripCount::Constant(_), lanes) => trip_count % lanes,
                (_, lanes) => lanes / 2.0,
            };
            exit_cycles + own.entry_cycles + (trip_count - remainder) * own.iteration_cycles + remainder * iteration[k]
        })
    }

    fn estimate_inst(&self, value: Value, inst: &Inst) -> f32 {
        let (info, is_float) = (self.get_info(value), inst.ty.elem.is_float());
        let registers = (info.storage.bytes() * self.lanes).div_ceil(self.vector_bytes) as f32;
        let (registers, unit) =
            if info.rate == LaneRate::Varying { (registers, VECTOR_CYCLES) } else { (1.0, SCALAR_CYCLES) };
        match inst.op {
            Op::Pass | Op::Phi | Op::Const | Op::Undef | Op::Output => 0.0,
            _ if inst.args[0] == Value::NONE => 0.0,
            Op::Load { .. } | Op::Store { .. } if info.rate == LaneRate::Varying => self.estimate_access(inst),
            Op::Load { .. } | Op::Exit | Op::Bound | Op::Check => registers * unit * 1.4,
            Op::Store { .. } => 1.0,
            Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => registers * 4.0,
            Op::Binary(Binary::Min | Binary::Max) if is_float => registers * unit * 4.0,
            _ if info.rate == LaneRate::Varying => registers * unit * estimate_cost(inst, info) as f32,
            _ => unit,
        }
    }

    fn estimate_access(&self, inst: &Inst) -> f32 {
        let (address, stored) = (inst.address(), inst.args[3].to_option());
        let size = stored.map_or(inst.ty, |stored| self.function[stored].ty).bytes();
        let (lanes, registers) = (self.lanes as f32, (size * self.lanes).div_ceil(self.vector_bytes) as f32);
        let contiguous = registers * if stored.is_some() { 1.0 } else { 0.5 };
        let gather = lanes * if self.is_masked { 2.5 } else { 1.0 };
        let is_small = |index: CheckedIndex| {
            self.function[index.len].op == Op::Const && self.function[index.len].imm <= MAX_REGISTER_TABLE
        };
        match self.get_info(address.index).rate {
            LaneRate::Uniform if self.function.stack_size * self.lanes > CACHED_FRAME => 2.0 * contiguous,
            LaneRate::Uniform => contiguous,
            _ if self.function[address.base].op == Op::Address(MemoryRegion::Stack) => gather,
            LaneRate::Affine(Some(stride))
                if stored.is_none() || stride.unsigned_abs() * u32::from(address.scale) == size =>
            {
                let width = stride.unsigned_abs() * u32::from(address.scale) / size;
                (contiguous * width as f32).min(0.6 * gather)
            }
            LaneRate::Varying if self.function.match_checked_index(address.index).is_some_and(is_small) => {
                2.0 * contiguous
            }
            LaneRate::Affine(_) if stored.is_none() && !self.is_masked => 0.6 * gather,
            _ => gather,
        }
    }
}
