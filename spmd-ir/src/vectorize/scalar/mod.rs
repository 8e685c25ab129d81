//! The scalar version: code for one element at a time, whose own counted loops and arrays get the lanes.
//!
//! | component | job |
//! |---|---|
//! | `counter`, `recurrences`, `dependences` | decide whether the iterations of a loop can run at once |
//! | `outline` | makes a function of the loop's body, which the rest of the vectorizer treats like a kernel |
//! | `emit`, `accumulate` | emit the vector loops around that function |
//! | `packing` | puts lanes along the arrays in the result |
//! | `flatten` | does so in the vector versions too, where the arrays are small and uniform |
//! | `cycles`, `trip_count` | decide which elements take this version |

mod accumulate;
mod counter;
mod cycles;
mod dependences;
mod emit;
mod flatten;
mod outline;
mod packing;
mod recurrences;
mod trip_count;

use self::counter::Counter;
use self::cycles::{CycleModel, TRIP_COUNT_CLASSES, estimate_recurrence};
use self::dependences::{Dependence, find_dependences};
use self::flatten::Flattening;
use self::outline::outline_loop;
use self::packing::Packing;
use self::recurrences::{Recurrence, Recurrences};
use self::trip_count::TripCount;
use super::context::Context;
use super::plan::{Plan, Planner};
use super::remarks::{Decision, Remark};
use crate::analysis::{Analysis, Hoist, ValueInfo};
use crate::request::{LoopNest, Request};
use crate::ssa::{Builder, Function, Op, Value};
use crate::target::Sink;
use crate::types::{Binary, Compare};

/// The maximum numbers of vector loops, and of instructions and `Phi`s in each. They bound the compile time.
const MAX_VECTOR_LOOPS: usize = 32;
const MAX_BODY_INSTS: usize = 1024;
const MAX_PHIS: usize = 32;
/// The maximum lanes of a vector loop, and of one with instructions that run once for each lane.
const MAX_LOOP_LANES: u32 = 64;
const MAX_SEQUENTIAL_LANES: u32 = 16;
/// The cycles of the preheaders and the final reductions of a vector loop, and of the changes of a running extremum.
const ENTRY_CYCLES: f32 = 20.0;
const EXTREMUM_CYCLES: f32 = 200.0;

/// An alternative has to be estimated at this share of the cycles to be chosen: less if it is mostly scalar code.
const VECTOR_MARGIN: f32 = 0.8;
const SCALAR_MARGIN: f32 = 0.6;

/// The cycles of one iteration of the loop over the elements, apart from the element's code.
const LOOP_CYCLES: f32 = 1.0;

/// In [`ScalarVersion::max_counts`], every element.
const ALL: u64 = u64::MAX;

/// An innermost loop of the kernel that has lanes along its iterations.
pub(super) struct VectorLoop {
    header: Value,
    counter: Counter,
    recurrences: Recurrences,
    /// The outlined body.
    body: Function,
    analysis: Analysis,
    plan: Plan,
    dependences: Vec<Dependence>,
    /// The estimated cycles for each iteration of the source.
    iteration_cycles: f32,
    /// The estimated cycles for each entry into the loop.
    entry_cycles: f32,
}

/// The plan of the scalar version, with the memory that it reuses from one compile to the next.
#[derive(Default)]
pub(crate) struct ScalarVersion {
    /// The loop IR without the unrolling of long loops, and its analysis. They are current if `is_rolled`.
    pub rolled: (Function, Analysis),
    /// Whether the scalar version runs `rolled`, in place of the code of the vector versions.
    pub is_rolled: bool,
    loops: Vec<VectorLoop>,
    pub(super) packing: Packing,
    /// The alternative to packing for small arrays, which applies to the vector versions.
    pub(super) flattening: Flattening,
    /// For each of [`TRIP_COUNT_CLASSES`], the maximum number of remaining elements that scalar code computes faster.
    max_counts: [u64; TRIP_COUNT_CLASSES.len()],
    /// The counter whose trip count selects among `max_counts`.
    selector: Option<Counter>,
    /// The source location of the loop that the choice is reported at.
    location: u16,
}

impl VectorLoop {
    /// Whether no iteration may run twice, so that those that do not fill a vector are left to scalar code.
    fn has_remainder(&self) -> bool {
        self.recurrences.iter_phis(Recurrence::Sequential).next().is_some()
            || self.body.insts.iter().any(|inst| matches!(inst.op, Op::Store { .. }))
    }

    fn try_new(
        request: &Request<'_>,
        scalar: CycleModel<'_>,
        header: Value,
        planner: &mut Planner,
        b: &mut Builder,
    ) -> Option<Self> {
        let source = scalar.function;
        (source.region_body(header).len() <= MAX_BODY_INSTS && source.phis(header).len() <= MAX_PHIS).then_some(())?;
        let counter = Counter::find(source, header)?;
        let recurrences = Recurrences::classify(source, header, counter)?;
        let (body, mut analysis) = (outline_loop(source, header, counter, &recurrences, b)?, Analysis::default());
        analysis.run(&body, 0, !request.variant.large);

        let request = Request { sink: Sink::Count, ..*request };
        let Plan { mut main_lanes, remainder_lanes, mask_bytes, .. } =
            planner.run(&request, &body, &analysis, &mut LoopNest::row_major(1));
        let is_sequential = recurrences.iter_phis(Recurrence::Sequential).next().is_some();
        main_lanes =
            main_lanes.min(if is_sequential { MAX_SEQUENTIAL_LANES } else { MAX_LOOP_LANES.min(4 * remainder_lanes) });
        if let TripCount::Constant(count) = counter.classify_trip_count(source) {
            main_lanes = main_lanes.min(1 << count.max(1).ilog2().min(16));
        }
        // The remainder loop has one register of the narrowest accumulator, so that both loops can share the accumulators.
        let lane_bytes =
            recurrences.iter_reductions().map(|(phi, _)| source[phi].ty.bytes()).fold(mask_bytes.max(4), u32::min);
        let remainder_lanes = if is_sequential { main_lanes } else { main_lanes.min(scalar.vector_bytes / lane_bytes) };
        let plan = Plan { main_lanes, remainder_lanes, mask_bytes, has_scalar_loop: true, ..Plan::default() };
        let dependences = find_dependences(&body, analysis.interior(), main_lanes).filter(|_| main_lanes >= 4)?;

        let vector = CycleModel { function: &body, infos: analysis.interior(), lanes: main_lanes, ..scalar };
        let sequence_cycles = 0.4 * (recurrences.sequence.len() + recurrences.inputs.len()) as f32;
        let latency = estimate_recurrence(source, header, recurrences.iter_phis(Recurrence::Sequential));
        let overhead = 1.0 + recurrences.phis.len() as f32;
        let iteration_cycles =
            ((vector.estimate_function()[0] + overhead) / main_lanes as f32 + sequence_cycles).max(latency);
        let is_speculative = recurrences.iter_phis(Recurrence::Invariant).any(|phi| phi != counter.flag);
        let entry_cycles = if is_speculative { EXTREMUM_CYCLES } else { ENTRY_CYCLES };
        let is_faster = iteration_cycles
            < if is_sequential { SCALAR_MARGIN } else { VECTOR_MARGIN } * scalar.estimate_iteration(header)[0];
        is_faster.then_some(Self {
            header,
            counter,
            recurrences,
            body,
            analysis,
            plan,
            dependences,
            iteration_cycles,
            entry_cycles,
        })
    }
}

impl ScalarVersion {
    /// Packs the results of `element`, and decides whether to plan with its long loops rolled.
    pub fn pack_results(
        &mut self,
        request: &Request<'_>,
        (element, analysis): (&Function, &Analysis),
        axis: u8,
        has_unrolled_long_loop: bool,
    ) {
        self.flattening = Flattening::try_new(request, element, analysis.interior(), axis).unwrap_or_default();
        self.packing = if self.flattening.is_empty() { Packing::new(request, element) } else { Packing::default() };
        let is_packed = element.stack_size == 0 && self.packing.covers_half();
        self.is_rolled = has_unrolled_long_loop && !is_packed && self.flattening.is_empty();
    }

    /// Finds the vector loops of `function`. Returns the loop that matters most, and whether it is one of them.
    fn find_vector_loops(
        loops: &mut Vec<VectorLoop>,
        request: &Request<'_>,
        (scalar, infos): (CycleModel<'_>, &[ValueInfo]),
        (planner, b): (&mut Planner, &mut Builder),
    ) -> Option<(bool, Value)> {
        let (mut innermost, mut hottest, mut depth) = (None, None, 0);
        loops.clear();
        for (value, inst) in scalar.function.iter().filter(|(_, inst)| matches!(inst.op, Op::Loop | Op::EndLoop)) {
            depth += if inst.op == Op::Loop { 1 } else { -1 };
            if inst.op == Op::Loop {
                innermost = Some(value);
            } else if let Some(header) = innermost.take() {
                let vector_loop = (loops.len() < MAX_VECTOR_LOOPS)
                    .then(|| VectorLoop::try_new(request, scalar, header, planner, b))
                    .flatten();
                if infos[header.index()].hoist == Hoist::No {
                    hottest = hottest.max(Some((depth, vector_loop.is_some(), value.0 - header.0, header)));
                }
                loops.extend(vector_loop);
            }
        }
        hottest.map(|(_, is_vector, _, header)| (is_vector, header))
    }

    /// Chooses the elements that take the scalar version. `plan` and `nest` are those of the vector versions of `element`,
    /// which lose their lanes if scalar code is always faster.
    pub fn plan(
        &mut self,
        request: &Request<'_>,
        (element, analysis): (&Function, &Analysis),
        (plan, nest): (&mut Plan, &mut LoopNest),
        (planner, b): (&mut Planner, &mut Builder),
    ) {
        let (function, infos) =
            if self.is_rolled { (&self.rolled.0, &self.rolled.1.exact) } else { (element, &analysis.exact) };
        let vector_bytes = request.machine.vector_bytes();
        let scalar = CycleModel {
            function,
            infos: &[],
            lanes: 1,
            vector_bytes,
            is_masked: false,
            vector_loops: &[],
            is_live: &[],
        };
        let hottest = Self::find_vector_loops(&mut self.loops, request, (scalar, infos), (planner, b));
        self.max_counts = [0; _];
        if self.is_rolled && self.loops.is_empty() {
            self.is_rolled = false;
            return self.plan(request, (element, analysis), (plan, nest), (planner, b));
        } else if self.is_rolled {
            self.packing = Packing::new(request, function);
        } else if hottest.is_none() && self.packing.is_empty() {
            return self.loops.clear();
        }
        let has_lanes = hottest.is_some_and(|(is_vector, _)| is_vector) || !self.packing.is_empty();
        self.location = hottest
            .map_or(function.insts.last(), |(_, header)| Some(&function[header]))
            .map_or(0, |inst| inst.location);
        self.selector = hottest
            .and_then(|(_, header)| Counter::find(function, header))
            .filter(|counter| counter.classify_trip_count(function) == TripCount::Arguments);

        let estimate = |model: CycleModel<'_>| {
            let output_cycles = match () {
                () if !model.is_live.is_empty() => self.packing.cycles,
                () if request.sink.stores() => model.estimate_outputs(request.body),
                () => 1.0,
            };
            model.estimate_function().map(|cycles| cycles + output_cycles + LOOP_CYCLES)
        };
        let scalar_cycles =
            estimate(CycleModel { vector_loops: &self.loops, is_live: &self.packing.is_live, ..scalar });
        let main = CycleModel { function: element, infos: analysis.interior(), lanes: plan.main_lanes, ..scalar };
        let remainder =
            CycleModel { infos: &analysis.exact, lanes: plan.remainder_lanes, is_masked: plan.masked, ..main };
        let (main_cycles, remainder_cycles) = (estimate(main), estimate(remainder));
        let is_scheduled = request.nest.is_some_and(|nest| nest.lanes != 0);
        let margin = if has_lanes { VECTOR_MARGIN } else { SCALAR_MARGIN };
        self.max_counts = std::array::from_fn(|class| {
            // Without a selector, the trip counts are assumed to be fairly long.
            let class = if self.selector.is_some() { class } else { 2 };
            let count_elements = |cycles: f32| (margin * cycles / scalar_cycles[class]) as u32;
            match count_elements(remainder_cycles[class]) {
                _ if plan.main_lanes == 1 || count_elements(main_cycles[class]) >= plan.main_lanes && !is_scheduled => {
                    ALL
                }
                count if count >= plan.remainder_lanes && !is_scheduled => u64::from(plan.main_lanes) - 1,
                count => count.min(plan.remainder_lanes - 1).into(),
            }
        });
        if self.is_exclusive() {
            *plan =
                Plan { main_lanes: 1, remainder_lanes: 1, masked: false, has_scalar_loop: true, align: false, ..*plan };
            (nest.lanes, nest.unroll) = (1, 1);
        } else if !self.is_chosen() {
            self.loops.clear();
            (self.is_rolled, self.packing) = Default::default();
        }
    }

    /// Whether every element takes the scalar version.
    pub fn is_exclusive(&self) -> bool {
        self.max_counts == [ALL; _]
    }

    /// Whether any element takes the scalar version because that is faster.
    pub fn is_chosen(&self) -> bool {
        self.max_counts != [0; _]
    }

    /// Switches `cx` to the code of the scalar version, and returns the code and the analysis that it had.
    pub(super) fn enter<'a>(&'a self, cx: &mut Context<'a>) -> (&'a Function, &'a Analysis) {
        let previous = (cx.element, cx.analysis);
        if self.is_rolled {
            (cx.element, cx.analysis) = (&self.rolled.0, &self.rolled.1);
        }
        previous
    }

    /// Returns the vector loop for the loop at `header`, if it has one.
    pub(super) fn get_vector_loop(&self, header: Value) -> Option<&VectorLoop> {
        self.loops.iter().find(|own| own.header == header)
    }

    /// Describes which elements take the scalar version, if any do.
    pub(super) fn describe_choice(&self) -> impl Iterator<Item = Remark> {
        let first_exclusive = self.max_counts.iter().position(|&count| count == ALL);
        let exclusive = first_exclusive.map(|class| Decision::ScalarElements(TRIP_COUNT_CLASSES[class].0));
        let remainder = self.max_counts.into_iter().filter(|&count| count != ALL && count != 0).max();
        let decisions = exclusive.into_iter().chain(remainder.map(Decision::ScalarRemainder));
        let packing = (!self.packing.is_empty()).then(|| Decision::ResultLanes(self.packing.count_lanes()));
        decisions.chain(packing).map(|decision| Remark { location: self.location, decision })
    }

    /// Returns the index in `start..=end` from which on the elements take the scalar version.
    pub(super) fn emit_split(&self, cx: &mut Context<'_>, start: Value, end: Value) -> Value {
        if !self.is_chosen() {
            return end;
        }
        let function = if self.is_rolled { &self.rolled.0 } else { cx.element };
        let mut max_count = cx.b.u64(self.max_counts[0]);
        if let Some(counter) = self.selector {
            let trip_count = counter.emit_estimate(cx, function);
            for (class, counts) in (1..).zip(self.max_counts.windows(2)).filter(|(_, counts)| counts[0] != counts[1]) {
                let is_shorter = cx.b.compare_imm(Compare::Lt, trip_count, TRIP_COUNT_CLASSES[class].0);
                let count = cx.b.u64(counts[1]);
                max_count = cx.b.select(is_shorter, max_count, count);
            }
        }
        // The candidates are what the remainder loop leaves, what the main loop leaves, and all elements.
        let (total, mut scalar_count) = (cx.b.sub(end, start), cx.b.u64(0));
        let masks = [cx.plan.remainder_lanes, cx.plan.main_lanes].map(|lanes| u64::from(lanes) - 1);
        for (k, mask) in masks.into_iter().chain([ALL]).enumerate() {
            if k == 0 || self.max_counts.iter().any(|&count| count >= mask) {
                let count = cx.b.binary_imm(Binary::And, total, mask);
                let is_faster = cx.b.compare(Compare::Le, count, max_count);
                scalar_count = cx.b.select(is_faster, count, scalar_count);
            }
        }
        cx.b.sub(end, scalar_count)
    }
}
