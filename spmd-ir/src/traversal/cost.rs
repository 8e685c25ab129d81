//! Estimates the time of a traversal, in cycles for each vector of eight elements.

use crate::analysis::{Analysis, LaneRate};
use crate::optimize;
use crate::request::Request;
use crate::ssa::{Builder, Function, KernelBody, MemoryRegion, Op};

/// A load or store with a scalar access for each lane.
pub(super) const GATHER_COST: f32 = 8.0;
/// A store into a tile, and the transposition of that tile.
pub(super) const TRANSPOSED_STORE_COST: f32 = 4.0;
/// A store of one field of an interleaved output.
pub(super) const INTERLEAVED_STORE_COST: f32 = 2.0;
/// The start of an inner loop, times the elements in a vector.
const ROW_COST: f32 = 100.0;
/// The cost of the scalar code for the borders of a row, relative to that of a vector.
pub(super) const BORDER_FACTOR: f32 = 24.0;
const OPERATION_COST: f32 = 0.4;
/// The assumed trip count of a loop of the kernel.
const TRIP_COUNT: f32 = 16.0;
const VECTOR_LEN: f32 = 8.0;

/// Specializes and analyzes candidate functions of one kernel.
pub(super) struct Estimator<'a> {
    request: Request<'a>,
    /// A copy of the kernel, whose function is that of the last candidate.
    pub body: KernelBody,
    /// Whether the function that was last estimated has a load whose lanes are a large or unknown stride apart.
    pub has_strided_gather: bool,
    element: Function,
    analysis: Analysis,
    builder: Builder,
    workspace: optimize::Workspace,
}

impl<'a> Estimator<'a> {
    pub fn new(request: Request<'a>) -> Self {
        let (element, analysis, builder, workspace) = Default::default();
        Self { request, body: request.body.clone(), has_strided_gather: false, element, analysis, builder, workspace }
    }

    /// Returns `function` after specialization and dead code elimination.
    pub fn specialize(&mut self, function: &Function, axis: u8) -> &Function {
        self.body.function.clone_from(function);
        let request = Request { body: &self.body, ..self.request };
        let Self { element, analysis, builder, workspace, .. } = self;
        optimize::specialize(&request, builder, (analysis, axis), workspace, element);
        element
    }

    /// Whether scalar code takes the borders of the function that was last estimated.
    pub fn has_scalar_borders(&self) -> bool {
        self.analysis.has_clamped_index
    }

    /// Returns the cost of the loads and operations of `function`, with lanes along `axis`.
    pub fn estimate_body(&mut self, function: &Function, axis: u8) -> f32 {
        self.specialize(function, axis);
        self.analysis.run(&self.element, axis, true);
        self.has_strided_gather = false;
        let (infos, mut cost) = (self.analysis.interior(), 0.0);
        // What only the borders use is not counted.
        let mut is_live = vec![false; infos.len()];
        for (value, inst) in self.element.iter().rev() {
            let info = &infos[value.index()];
            if !(is_live[value.index()] || inst.op.has_effect() || inst.op.is_control()) {
                continue;
            } else if let Some(input) = info.same_as.to_option() {
                is_live[input.index()] = true;
                continue;
            }
            inst.operands().for_each(|operand| is_live[operand.index()] = true);
            let own_cost = match inst.op {
                _ if info.rate != LaneRate::Varying || inst.op.is_control() => continue,
                Op::Load { scale, .. } if self.element[inst.args[0]].op != Op::Address(MemoryRegion::Stack) => {
                    match infos.get(inst.args[1].index()).map(|index| index.rate) {
                        Some(LaneRate::Affine(Some(stride))) => {
                            let distance = (stride.unsigned_abs() * u32::from(scale)) as f32 / inst.ty.bytes() as f32;
                            self.has_strided_gather |= distance > GATHER_COST;
                            (0.4 + 0.6 * distance).min(GATHER_COST - 1.0)
                        }
                        Some(LaneRate::Affine(None)) => {
                            self.has_strided_gather = true;
                            GATHER_COST
                        }
                        _ => GATHER_COST,
                    }
                }
                _ => OPERATION_COST,
            };
            cost += own_cost * if info.in_loop { TRIP_COUNT } else { 1.0 };
        }
        cost
    }
}

/// Adds to the `cost` of a vector that of idle lanes and of starting each inner loop, if its `extent` is short.
pub(super) fn add_row_overhead(cost: f32, extent: Option<u64>) -> f32 {
    extent.map_or(cost, |extent| cost * (VECTOR_LEN / extent as f32).max(1.0) + ROW_COST / extent as f32)
}
