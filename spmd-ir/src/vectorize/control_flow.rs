//! Walks the element's code for one loop version, and emits its branches and loops at each rate.
//!
//! A loop, and an arm that contains a scalar check, run only while some lane is active. So a scalar check that fails
//! there is a fault of that lane, and a scalar load is one that the lane makes.

use std::ops::Range;

use smallvec::SmallVec;

use super::access::{self, Loads};
use super::affine::Affine;
use super::builder::VectorBuilder;
use super::checks::{self, RangeChecks};
use super::context::{Context, LaneValue, LoopVersion, ValueMap};
use super::plan::{Plan, estimate_cost};
use super::remarks::Decision;
use super::scalar::ScalarVersion;
use super::{arithmetic, guards};
use crate::analysis::{Analysis, LaneRate};
use crate::limits::MAX_INSTS;
use crate::request::Request;
use crate::ssa::{Function, Inst, Label, Op, Type, Value, Values};
use crate::target::{SMALL_LIMIT, Variant};
use crate::types::{Binary, Compare};

/// An arm that costs this much for each register is skipped when no lane takes it.
const MIN_SKIPPED_COST: u32 = 10;

/// One arm of a varying branch.
#[derive(Clone, Copy)]
struct Arm {
    header: Value,
    /// The value of the condition in the lanes that take it.
    condition: bool,
    cost: u32,
    needs_mask: bool,
    needs_active_lane: bool,
}

/// How a lane's result of a varying loop survives the iterations that other lanes still run.
enum LiveOut {
    /// It is this loop-carried `Phi` at every exit, which is then updated only in active lanes.
    InPlace(Value),
    /// It is copied to these registers at each exit.
    Copied(Values),
}

/// Emits the element's code. It dispatches each instruction to the component for its kind.
pub(super) struct BodyEmitter<'a> {
    pub cx: Context<'a>,
    pub checks: &'a mut RangeChecks,
    pub loads: &'a mut Loads,
    pub scalar: &'a ScalarVersion,
    /// The block that an unbounded loop exits, with the element's indices, when it exceeds the iteration budget; and
    /// that budget.
    pub timeout: Option<(Label, Value)>,
}

impl BodyEmitter<'_> {
    /// Calls `emit` with an emitter of its own for `element`, which adds to the same function.
    pub fn with_element<T>(
        &mut self,
        element: &Function,
        analysis: &Analysis,
        plan: Plan,
        emit: impl FnOnce(&mut BodyEmitter<'_>) -> T,
    ) -> T {
        let (mut map, mut checks, mut loads, scalar): (ValueMap, _, _, _) = Default::default();
        map.reset(element.insts.len());
        let outer = &mut self.cx;
        let cx = Context {
            request: &Request { variant: Variant { streaming: false, ..outer.request.variant }, ..*outer.request },
            element,
            analysis,
            plan,
            b: VectorBuilder { builder: outer.b.builder, lanes: plan.main_lanes },
            version: LoopVersion::new_scalar(Value::NONE, (Label::NONE, Values::new())),
            mask: Values::new(),
            map: &mut map,
            remarks: outer.remarks,
            ..*outer
        };
        emit(&mut BodyEmitter { cx, checks: &mut checks, loads: &mut loads, scalar: &scalar, timeout: None })
    }

    /// Emits the instructions that can be hoisted to the level of the current version. Returns the index, at most
    /// `end`, up to which their checks hold.
    pub fn emit_preheader(&mut self, mut end: Value) -> Value {
        let (element, level) = (self.cx.element, self.cx.version.level);
        self.cx.mask.clear();
        self.loads.reset();
        let mut next = 0;
        while let Some(inst) = element.insts.get(next) {
            let value = Value::from_index(next);
            let info = self.cx.info(value);
            next += 1;
            if info.hoist != level {
                continue;
            } else if inst.op == Op::Phi && info.same_as != Value::NONE {
                self.cx.set(value, self.cx.get(info.same_as));
            }
            next = element.find_region_end(value).index() + 1;
            if element.insts[value.index()..next].iter().any(|inst| inst.op == Op::Loop) {
                // The loop need not terminate if the first element faults before it.
                end = self.checks.shorten_range(&mut self.cx, end);
                let is_empty = self.cx.b.compare(Compare::Le, end, self.cx.version.start);
                self.cx.bail_if(is_empty);
            }
            self.emit_inst(value, inst);
        }
        self.checks.shorten_range(&mut self.cx, end)
    }

    /// Emits every instruction that no preheader has emitted.
    pub fn emit_element(&mut self) {
        self.cx.mask.clone_from(&self.cx.version.tail);
        self.loads.reset();
        self.emit_region(0..self.cx.element.insts.len());
    }

    fn emit_region(&mut self, range: Range<usize>) {
        for (value, inst) in self.cx.element.iter_top_level(range) {
            self.emit_inst(value, inst);
        }
    }

    #[inline]
    fn emit_inst(&mut self, value: Value, inst: &Inst) {
        let (info, cx) = (self.cx.info(value), &mut self.cx);
        if info.hoist > cx.version.level
            || info.is_bypassed
            || matches!(inst.op, Op::Pass | Op::Phi | Op::Output | Op::Capture)
        {
            return;
        }
        cx.b.location = inst.location;
        let result = match inst.op {
            Op::If if cx.info(inst.args[0]).is_uniform() => return self.emit_uniform_branch(value),
            Op::If => return self.emit_varying_branch(value),
            Op::Loop if info.is_uniform() => return self.emit_uniform_loop(value),
            Op::Loop => return self.emit_varying_loop(value),
            // The kernel will be rejected, so the rest of it only has to take little time and memory.
            Op::Check | Op::Store { .. } if cx.b.inst_count() > MAX_INSTS => return,
            _ if cx.b.inst_count() > MAX_INSTS && info.rate == LaneRate::Varying => {
                LaneValue::Uniform(cx.b.undef(inst.ty))
            }
            Op::Check => return checks::emit_assertion(cx, inst.args[0]),
            Op::Store { .. } => return access::store_local(cx, inst),
            Op::Bound => {
                let is_checked = self.loads.take_check(cx, value);
                self.checks.emit_bound(cx, inst, info, is_checked)
            }
            Op::Load { .. } | Op::Previous if let Some(parts) = self.scalar.flattening.try_emit_load(cx, value) => {
                parts
            }
            Op::Load { .. } if self.loads.take_emitted(value) => return,
            Op::Load { .. } => self.loads.emit_load(cx, self.checks, value),
            Op::Previous => access::load_previous(cx, inst.imm as usize),
            Op::Dim(axis) if usize::from(axis) != cx.axis => LaneValue::Uniform(cx.ranges[usize::from(axis)].0),
            Op::Dim(_) if cx.version.infos.is_empty() => LaneValue::Uniform(cx.version.start),
            Op::Dim(_) => LaneValue::Affine(Affine { offset: cx.b.u64(0), constant: 0, stride: cx.b.u64(1) }),
            Op::Base | Op::Extent(_) | Op::Stride(_) => LaneValue::Uniform(access::read_descriptor(cx, inst)),
            _ if info.assumed
                && let Some(result) = guards::emit_guard(cx, self.checks, inst, info) =>
            {
                result
            }
            _ => arithmetic::emit_operation(cx, value, inst, info),
        };
        cx.set(value, result);
    }

    /// Returns the registers that the `Pass`es before `marker` pass to `phis`.
    fn get_arguments(&mut self, marker: Value, phis: impl ExactSizeIterator<Item = Value>) -> Values {
        let mut arguments = Values::new();
        for (value, phi) in self.cx.element.passed_values(marker, phis.len()).zip(phis) {
            self.cx.append_argument(value, phi, &mut arguments);
        }
        arguments
    }

    /// Emits the arm at `header`, and returns the registers that it passes to `phis`.
    fn emit_arm(&mut self, header: Value, phis: impl ExactSizeIterator<Item = Value>) -> Values {
        self.emit_region(self.cx.element.region_body(header));
        self.get_arguments(self.cx.element[header].target(), phis)
    }

    fn emit_uniform_branch(&mut self, then_header: Value) {
        let element = self.cx.element;
        let (condition, else_header) = (element[then_header].args[0], element[then_header].target());
        let phis = element.phis(element[else_header].target());
        if let Some(known) = self.cx.info(condition).known {
            let header = if known { then_header } else { else_header };
            self.emit_region(element.region_body(header));
            for (value, phi) in element.passed_values(element[header].target(), phis.len()).zip(phis) {
                if self.cx.info(phi).same_as == value {
                    self.cx.set(phi, self.cx.get(value));
                } else {
                    let mut registers = Values::new();
                    self.cx.append_argument(value, phi, &mut registers);
                    self.cx.define_phis([phi], &registers);
                }
            }
            return;
        }
        self.cx.record_remark(Decision::UniformBranch);
        let condition = self.cx.get_uniform(condition);
        self.cx.b.begin_if(condition);
        let then_values = self.emit_arm(then_header, phis.clone());
        self.cx.b.begin_else();
        let else_values = self.emit_arm(else_header, phis.clone());
        let results = self.cx.b.end_if(&then_values, &else_values);
        self.cx.define_phis(phis, &results);
    }

    /// Emits the cheaper arm, then the other, which blends the results if it runs at all.
    fn emit_varying_branch(&mut self, then_header: Value) {
        let element = self.cx.element;
        let else_header = element[then_header].target();
        let phis = element.phis(element[else_header].target());
        let condition = self.cx.get_condition(element[then_header].args[0]);
        let arms = order_arms(&self.cx, then_header, else_header);
        self.cx.record_remark(if arms[1].needs_active_lane { Decision::SkippedArm } else { Decision::Blend });
        let outer_mask = self.cx.mask.clone();
        let mut results: Option<Values> = None;
        for arm in arms {
            let cx = &mut self.cx;
            cx.b.location = element[then_header].location;
            if arm.needs_mask {
                cx.mask = cx.b.restrict_mask(&outer_mask, &condition, arm.condition);
            }
            if arm.needs_active_lane {
                let is_taken = cx.b.any_lane(&cx.mask);
                cx.b.begin_if(is_taken);
            }
            let (mut values, cx) = (self.emit_arm(arm.header, phis.clone()), &mut self.cx);
            if let Some(others) = &results {
                values = merge_arms(cx, &condition, arm.condition, &values, others);
            }
            if arm.needs_active_lane {
                let b = &mut *cx.b;
                b.begin_else();
                let skipped = results.unwrap_or_else(|| values.iter().map(|&value| b.undef(b.ty(value))).collect());
                values = b.end_if(&values, &skipped);
            }
            results = Some(values);
            cx.mask.clone_from(&outer_mask);
        }
        self.cx.define_phis(phis, &results.unwrap_or_default());
    }

    /// Starts the loop at `header`, and defines its `Phi`s.
    fn begin_loop(&mut self, header: Value) -> Label {
        let (phis, cx) = (self.cx.element.phis(header), &mut self.cx);
        for (initial, phi) in cx.element.passed_values(header, phis.len()).zip(phis.clone()) {
            if cx.info(phi).assumed {
                let (limit, initial) = (cx.b.u64(SMALL_LIMIT), cx.get_uniform(initial));
                let is_large = cx.b.compare(Compare::Lt, limit, initial);
                cx.bail_if(is_large);
            }
        }
        let mut carried = self.get_arguments(header, phis.clone());
        let label = self.cx.b.begin_loop();
        carried.iter_mut().for_each(|value| *value = self.cx.b.add_loop_phi(label, *value));
        self.cx.define_phis(phis, &carried);
        label
    }

    /// Ends the loop at `header` with the `next` values of its `Phi`s, and defines its results. An unbounded loop also
    /// counts down the iteration budget.
    fn end_loop(&mut self, header: Value, label: Label, mut next: Values) {
        let cx = &mut self.cx;
        if let Some((timeout, budget)) = self.timeout.filter(|_| cx.analysis.is_unbounded(header)) {
            let remaining = cx.b.add_loop_phi(label, budget);
            let remaining = cx.b.binary_imm(Binary::Sub, remaining, 1);
            let (is_exhausted, indices) = (cx.b.compare_imm(Compare::Eq, remaining, 0), cx.get_element_indices());
            cx.b.exit(timeout, is_exhausted, &indices);
            next.push(remaining);
        }
        let results = cx.b.end_loop(&next);
        cx.define_phis(cx.element.phis(cx.element[header].target()), &results);
    }

    fn emit_uniform_loop(&mut self, header: Value) {
        self.cx.record_remark(Decision::UniformLoop);
        let (element, end) = (self.cx.element, self.cx.element[header].target());
        let (label, scalar) = (self.begin_loop(header), self.scalar);
        let vector_loop = scalar.get_vector_loop(header).filter(|_| self.cx.version.infos.is_empty());
        let added_values = vector_loop.map(|vector_loop| vector_loop.emit(self, label));
        for (value, inst) in element.iter_top_level(element.region_body(header)) {
            if inst.op == Op::Exit {
                let (results, condition) =
                    (self.get_arguments(value, element.phis(end)), self.cx.get_uniform(inst.args[0]));
                self.cx.b.exit(label, condition, &results);
                self.cx.record_exit(condition);
            } else {
                self.emit_inst(value, inst);
            }
        }
        let mut next = self.get_arguments(end, element.phis(header));
        next.extend(added_values.unwrap_or_default());
        self.end_loop(header, label, next);
    }

    /// Emits a loop that runs until no lane is active.
    fn emit_varying_loop(&mut self, header: Value) {
        let cx = &mut self.cx;
        cx.record_remark(Decision::VaryingLoop);
        let (element, end) = (cx.element, cx.element[header].target());
        let outer_mask = cx.mask.clone();
        let (mask_type, mask_part_count) = cx.b.get_parts(cx.info(header).storage);
        let mut active = cx.b.resize_mask(&outer_mask, mask_type.elem.bytes());
        active.resize(mask_part_count, cx.b.constant(mask_type.condition(), 1));
        let create_undefined = |phi: Value| {
            let ty = cx.b.get_parts(cx.info(phi).storage).0;
            cx.b.undef(if element[phi].ty == Type::BOOL { ty.condition() } else { ty })
        };
        let undefined: Values = element.phis(end).map(create_undefined).collect();
        let (label, cx) = (self.begin_loop(header), &mut self.cx);
        cx.mask = active.iter().map(|&part| cx.b.add_loop_phi(label, part)).collect();
        let create_live_out = |(k, phi): (usize, Value)| match find_in_place_phi(cx, header, k) {
            Some(carried) => LiveOut::InPlace(carried),
            None => {
                let part_count = cx.b.get_parts(cx.info(phi).storage).1;
                LiveOut::Copied((0..part_count).map(|_| cx.b.add_loop_phi(label, undefined[k])).collect())
            }
        };
        let mut live_outs: SmallVec<_, 4> = element.phis(end).enumerate().map(create_live_out).collect();
        for (value, inst) in element.iter_top_level(element.region_body(header)) {
            match inst.op {
                Op::Exit => emit_varying_exit(&mut self.cx, label, value, &mut live_outs),
                _ => self.emit_inst(value, inst),
            }
        }
        let (cx, mut next) = (&mut self.cx, Values::new());
        for (value, phi) in element.passed_values(end, element.phis(header).len()).zip(element.phis(header)) {
            if live_outs.iter().any(|live_out| matches!(live_out, LiveOut::InPlace(carried) if *carried == phi)) {
                let storage = cx.info(phi).storage;
                let (new, old) = (cx.get_stored(value, storage), cx.get_stored(phi, storage));
                next.extend(cx.b.blend(&cx.mask, &new, &old));
            } else {
                cx.append_argument(value, phi, &mut next);
            }
        }
        next.extend(cx.b.resize_mask(&cx.mask, mask_type.elem.bytes()));
        for live_out in live_outs {
            if let LiveOut::Copied(parts) = live_out {
                next.extend(parts);
            }
        }
        self.end_loop(header, label, next);
        self.cx.mask = outer_mask;
    }
}

/// Describes the arms of a varying branch, the cheaper one first. The longer arm is scanned only until it is known to
/// be the more expensive, so that a deep nest of branches does not take quadratic time.
fn order_arms(cx: &Context<'_>, then_header: Value, else_header: Value) -> [Arm; 2] {
    let mut headers = [then_header, else_header];
    headers.sort_by_key(|&header| cx.element.region_body(header).len());
    let shorter = describe_arm(cx, headers[0], headers[0] == then_header, u32::MAX);
    let longer = describe_arm(cx, headers[1], headers[1] == then_header, shorter.cost.max(MIN_SKIPPED_COST));
    let mut arms = [shorter, longer];
    arms.sort_by_key(|arm| (arm.needs_active_lane, arm.cost, arm.header));
    arms
}

/// Describes the arm at `header`. It stops counting once the cost exceeds `max_cost`.
fn describe_arm(cx: &Context<'_>, header: Value, condition: bool, max_cost: u32) -> Arm {
    let mut arm = Arm { header, condition, cost: 0, needs_mask: false, needs_active_lane: false };
    let level = cx.version.level;
    for value in cx.element.region_body(header).map(Value::from_index).filter(|&value| cx.info(value).hoist <= level) {
        let (inst, info) = (&cx.element[value], cx.info(value));
        let is_check = matches!(inst.op, Op::Bound | Op::Check);
        let is_scalar_check = is_check && inst.operands().all(|operand| cx.info(operand).is_uniform());
        let is_gather = inst.op.scale().is_some() && cx.info(inst.args[1]).rate == LaneRate::Varying;
        arm.cost += estimate_cost(inst, info) + if is_gather { MIN_SKIPPED_COST } else { 0 };
        arm.needs_mask |= is_check || info.assumed || inst.op.scale().is_some();
        arm.needs_active_lane |= is_scalar_check || inst.op == Op::Loop;
        if arm.cost > max_cost {
            break;
        }
    }
    arm.needs_active_lane |= arm.cost >= MIN_SKIPPED_COST;
    arm.needs_mask |= arm.needs_active_lane;
    arm
}

/// Returns the registers `own` where `condition` equals `expected`, and `others` elsewhere. Of two scalars, one is
/// undefined.
fn merge_arms(cx: &mut Context<'_>, condition: &[Value], expected: bool, own: &[Value], others: &[Value]) -> Values {
    let (then_values, else_values) = if expected { (own, others) } else { (others, own) };
    let mut merged = Values::new();
    while let Some(&first) = own.get(merged.len()) {
        let (start, ty) = (merged.len(), cx.b.ty(first));
        if ty.is_scalar() {
            merged.push(if cx.b[first].op == Op::Undef { others[start] } else { first });
        } else {
            let range = start..start + cx.b.get_parts(ty.elem).1;
            merged.extend(cx.b.blend(condition, &then_values[range.clone()], &else_values[range]));
        }
    }
    merged
}

/// Returns the varying loop-carried `Phi` of the loop at `header` that every exit passes as its result `k`, if any.
fn find_in_place_phi(cx: &Context<'_>, header: Value, k: usize) -> Option<Value> {
    let element = cx.element;
    let result_count = element.phis(element[header].target()).len();
    let exits = element.iter_top_level(element.region_body(header)).filter(|(_, inst)| inst.op == Op::Exit);
    let mut passed = exits.filter_map(|(exit, _)| element.passed_values(exit, result_count).nth(k));
    let phi = passed.next()?;
    let is_carried = (header.index() + 1..=header.index() + element.phis(header).len()).contains(&phi.index());
    (is_carried && cx.info(phi).rate == LaneRate::Varying && passed.all(|other| other == phi)).then_some(phi)
}

/// Deactivates the lanes that take `exit`. Results are copied in every active lane, which is cheaper than in the
/// exiting ones alone, and equivalent: the others copy again at a later exit.
fn emit_varying_exit(cx: &mut Context<'_>, label: Label, exit: Value, live_outs: &mut [LiveOut]) {
    let (element, inst) = (cx.element, &cx.element[exit]);
    cx.b.location = inst.location;
    let (condition, phis) = (inst.args[0], element.phis(element[inst.target()].target()));
    let uniform_condition = cx.info(condition).is_uniform().then(|| cx.get_uniform(condition));
    if let Some(condition) = uniform_condition {
        cx.b.begin_if(condition);
    }
    let mut results = Values::new();
    for ((value, phi), live_out) in element.passed_values(exit, phis.len()).zip(phis).zip(live_outs) {
        let mut parts = cx.get_stored(value, cx.info(phi).storage);
        if let LiveOut::Copied(copy) = live_out {
            parts = cx.b.blend(&cx.mask, &parts, copy);
            if uniform_condition.is_none() {
                copy.clone_from(&parts);
            }
        }
        results.extend(parts);
    }
    if let Some(condition) = uniform_condition {
        let always = cx.b.bool(true);
        cx.b.exit(label, always, &results);
        cx.b.end_if(&[], &[]);
        cx.record_exit(condition);
    } else {
        let exiting = cx.get_condition(condition);
        cx.mask = cx.b.restrict_mask(&cx.mask, &exiting, false);
        let any_active = cx.b.any_lane(&cx.mask);
        let none_active = cx.b.not(any_active);
        cx.b.exit(label, none_active, &results);
    }
}
