//! Rebuilds a kernel's loop IR with its constants in place. Branches on them vanish, loops that they bound are
//! unrolled, and short pure branches become selects.

use std::ops::Range;

use super::scalar_replacement::ScalarReplacement;
use super::store_forwarding::{ForwardedLoad, find_forwarded_loads};
use crate::analysis::{Analysis, TripCounter};
use crate::request::Request;
use crate::ssa::{Builder, Function, Inst, MemoryRegion, Op, Value, Values};
use crate::target::Variant;
use crate::types::{Binary, Compare, Param, Scalar, Unary};

/// The maximum number of instructions in all copies of one unrolled loop, before folding.
const UNROLL_BUDGET: usize = 1200;
/// How far unrolling may grow a whole kernel, in instructions.
const GROWTH_BUDGET: usize = 4 * UNROLL_BUDGET;
/// The maximum number of instructions in the two arms of a branch that becomes selects.
const SHORT_BRANCH: usize = 4;

/// The minimum trip count of a loop that is long enough for lanes of its own.
const LONG_LOOP: usize = 16;

/// Which loops are unrolled.
#[derive(Clone, Copy, Default)]
pub(crate) struct Unrolling {
    /// Whether loops of [`LONG_LOOP`] iterations or more stay rolled.
    keeps_long_loops: bool,
    /// Whether the pass has unrolled such a loop.
    pub has_unrolled_long_loop: bool,
}

impl Unrolling {
    pub const FULL: Self = Self { keeps_long_loops: false, has_unrolled_long_loop: false };
    pub const SHORT_LOOPS: Self = Self { keeps_long_loops: true, ..Self::FULL };
}

/// Memory that the pass reuses.
#[derive(Default)]
pub(crate) struct Workspace {
    /// What each instruction of the source became.
    values: Vec<Value>,
    trips: TripCounter,
    locals: ScalarReplacement,
    pub unrolling: Unrolling,
}

struct Specializer<'a> {
    request: &'a Request<'a>,
    source: &'a Function,
    b: &'a mut Builder,
    values: &'a mut [Value],
    trips: &'a mut TripCounter,
    locals: &'a mut ScalarReplacement,
    unrolling: &'a mut Unrolling,
}

/// Writes the specialized loop IR into `element`. Some local arrays need an `analysis` with `axis` vectorized.
pub(crate) fn specialize(
    request: &Request<'_>,
    b: &mut Builder,
    (analysis, axis): (&mut Analysis, u8),
    workspace: &mut Workspace,
    element: &mut Function,
) {
    let source = &request.body.function;
    workspace.values.clear();
    workspace.values.resize(source.insts.len(), Value::NONE);
    let Workspace { values, trips, locals, unrolling } = workspace;
    let mut is_analyzed = false;
    locals.reset();
    loop {
        b.start(None);
        locals.start_attempt(request.body, b);
        Specializer { request, source, b, values, trips, locals, unrolling }.visit_region(0..source.insts.len());
        if locals.has_dynamic_accesses() && !std::mem::replace(&mut is_analyzed, true) {
            analysis.run(source, axis, !request.variant.large);
        }
        if locals.finish_attempt(|index| analysis.exact[index.index()].is_uniform()) {
            break;
        }
    }
    b.finish(element);
}

impl Specializer<'_> {
    fn get_value(&self, value: Value) -> Value {
        self.values.get(value.index()).copied().unwrap_or(Value::NONE)
    }

    fn get_arguments(&self, marker: Value, count: usize) -> Values {
        self.source.passed_values(marker, count).map(|value| self.get_value(value)).collect()
    }

    fn set_phis(&mut self, marker: Value, values: &[Value]) {
        self.values[marker.index() + 1..][..values.len()].copy_from_slice(values);
    }

    fn visit_region(&mut self, range: Range<usize>) {
        for (value, inst) in self.source.iter_top_level(range) {
            self.visit_inst(value, inst);
        }
    }

    #[inline]
    fn visit_inst(&mut self, value: Value, inst: &Inst) {
        self.b.location = inst.location;
        match inst.op {
            Op::If => self.visit_branch(value),
            Op::Loop => self.visit_loop(value),
            Op::Pass | Op::Phi => {}
            _ => {
                let new = Inst { args: inst.args.map(|arg| self.get_value(arg)), ..*inst };
                self.values[value.index()] = self.substitute(inst, &new).unwrap_or_else(|| self.b.push(new));
            }
        }
    }

    /// The value of `inst`, which is `source` with its new operands, if it needs no instruction of its own.
    fn substitute(&mut self, source: &Inst, inst: &Inst) -> Option<Value> {
        let Request { body, constants, variant, .. } = self.request;
        let param = || &body.signature.params[inst.imm as usize];
        let header =
            |param: &Param, offset: u32| Scalar::U64.read(&constants[offset as usize..]).filter(|_| param.constant);
        let bits = match inst.op {
            Op::Arg(MemoryRegion::Constants) => inst.ty.elem.read(constants.get(inst.imm as usize..)?)?,
            Op::Base if param().constant => {
                return Some(self.b.address(MemoryRegion::Constants, header(param(), param().offset)? as u32));
            }
            Op::Extent(axis) if param().constant => header(param(), param().extent_offset(axis.into()))?,
            Op::Stride(axis) => {
                let dense = variant.strided_params & Variant::param_bit(inst.imm as usize) == 0;
                (dense && usize::from(axis) + 1 == param().kind.rank()).then_some(1)?
            }
            Op::Address(_) => return self.locals.rewrite_address(body, self.b, inst),
            Op::Load { mutable: true, .. } | Op::Store { .. } => {
                return self.locals.rewrite_access(body, self.b, source, inst);
            }
            Op::Load { scale, .. } => {
                let Inst { op: Op::Address(area), imm: start, .. } = self.b[inst.args[0]] else { return None };
                let index = inst.args[1].to_option().map_or(Some(0), |index| self.b.as_constant(index))?;
                let offset = start.wrapping_add(inst.imm).wrapping_add(index.wrapping_mul(scale.into())) as usize;
                match area {
                    MemoryRegion::Constants => inst.ty.elem.read(constants.get(offset..)?)?,
                    MemoryRegion::Tables => inst.ty.elem.read(body.tables.get(offset..)?)?,
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(self.b.constant(inst.ty, bits))
    }

    fn visit_branch(&mut self, first: Value) {
        let second = self.source[first].target();
        let end = self.source[second].target();
        let condition = self.get_value(self.source[first].args[0]);
        let count = self.source.phis(end).len();
        let visit_arm = |this: &mut Self, header: Value| {
            this.visit_region(this.source.region_body(header));
            this.get_arguments(this.source[header].target(), count)
        };
        let results = if let Some(bits) = self.b.as_constant(condition) {
            visit_arm(self, if bits == 1 { first } else { second })
        } else if self.is_short(first.index()..end.index(), count) {
            let (thens, elses) = (visit_arm(self, first), visit_arm(self, second));
            thens.iter().zip(elses).map(|(&a, b)| self.b.select(condition, a, b)).collect()
        } else {
            let slots = self.locals.find_assigned_slots(first.index()..end.index(), || 2);
            let before = self.locals.append_slots(Values::new(), &slots);
            let visit_arm = |this: &mut Self, header: Value| {
                this.locals.assign_slots(&before, &slots);
                let results = visit_arm(this, header);
                this.locals.append_slots(results, &slots)
            };
            self.b.begin_if(condition);
            let thens = visit_arm(self, first);
            self.b.begin_else();
            let elses = visit_arm(self, second);
            self.locals.assign_slots(&self.b.end_if(&thens, &elses), &slots).into()
        };
        self.set_phis(end, &results);
    }

    /// Whether the branch in `range`, which has `results` results, is cheaper to compute than to take.
    fn is_short(&self, range: Range<usize>, results: usize) -> bool {
        let cheap = |inst: &Inst| match inst.op {
            Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => false,
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::MulAdd | Op::Cast | Op::Bitcast => true,
            op => matches!(op, Op::Else | Op::Pass | Op::Arg(_) | Op::Dim(_) | Op::Extent(_)),
        };
        range.len() <= 2 + 2 * results + SHORT_BRANCH && self.source.insts[range][1..].iter().all(cheap)
    }

    fn visit_loop(&mut self, header: Value) {
        let (source, end) = (self.source, self.source[header].target());
        let (carried, results) = (source.phis(header).len(), source.phis(end).len());
        let state = self.get_arguments(header, carried);
        self.set_phis(header, &state);
        if self.should_unroll(header) {
            for iteration in 0.. {
                self.unrolling.has_unrolled_long_loop |= iteration == LONG_LOOP;
                for (value, inst) in source.iter_top_level(source.region_body(header)) {
                    if inst.op != Op::Exit {
                        self.visit_inst(value, inst);
                    } else if self.b.as_constant(self.get_value(inst.args[0])).expect("the trip count is constant") == 1
                    {
                        return self.set_phis(end, &self.get_arguments(value, results));
                    }
                }
                self.set_phis(header, &self.get_arguments(end, carried));
            }
        }
        let body = || source.iter_top_level(source.region_body(header));
        let exits = || body().filter(|(_, inst)| inst.op == Op::Exit).count();
        let slots = self.locals.find_assigned_slots(source.region_body(header), || 2 + exits());
        let mut forwarded =
            if self.request.body.locals.is_empty() { Default::default() } else { find_forwarded_loads(source, header) };
        forwarded.retain(|forward| !self.locals.is_replaced(self.request.body, &source[forward.load]));
        let first = |forward: &ForwardedLoad| {
            let (load, counter) = (&source[forward.load], self.get_value(forward.counter));
            let base =
                self.locals.rewrite_address(self.request.body, self.b, &source[load.args[0]]).expect("it is a local");
            self.b.location = load.location;
            forward.emit_initial_value(self.b, load, base, counter)
        };
        let mut forwarded_values: Values = forwarded.iter().map(first).collect();
        let label = self.b.begin_loop();
        let state: Values =
            self.locals.append_slots(state, &slots).iter().map(|&first| self.b.add_loop_phi(label, first)).collect();
        forwarded_values.iter_mut().for_each(|value| *value = self.b.add_loop_phi(label, *value));
        let state = self.locals.assign_slots(&state, &slots);
        self.set_phis(header, state);
        self.locals.loop_depth += 1;
        for (value, inst) in body() {
            if inst.op == Op::Exit {
                self.b.location = inst.location;
                self.b.exit(
                    label,
                    self.get_value(inst.args[0]),
                    &self.locals.append_slots(self.get_arguments(value, results), &slots),
                );
            } else if let Some(k) = forwarded.iter().position(|forward| forward.load == value) {
                self.values[value.index()] = forwarded_values[k];
            } else {
                self.visit_inst(value, inst);
            }
        }
        self.locals.loop_depth -= 1;
        let mut next = self.locals.append_slots(self.get_arguments(end, carried), &slots);
        next.extend(forwarded.iter().map(|forward| self.get_value(forward.stored)));
        let mut results = self.b.end_loop(&next);
        if results.is_empty() {
            // The loop has no exit.
            results = next[carried..][..slots.len()].iter().map(|&value| self.b.undef(self.b.ty(value))).collect();
        }
        let results = self.locals.assign_slots(&results, &slots);
        self.set_phis(end, results);
    }

    /// Whether the loop has a constant trip count, and its copies fit the budgets.
    fn should_unroll(&mut self, header: Value) -> bool {
        /// The factor by which a loop that contains another is assumed to grow, so that the inner one is unrolled
        /// first.
        const NESTED: usize = 4;
        /// The maximum factor by which folding is assumed to shrink a loop.
        const FOLDED: usize = 12;
        let body = &self.source.insts[self.source.region_body(header)];
        let budget = (self.source.insts.len() + GROWTH_BUDGET).saturating_sub(self.b.inst_count()).min(UNROLL_BUDGET);
        if body.len() > FOLDED * budget {
            return false;
        }
        // A small array that is indexed by the induction variable is a chain of comparisons and selects, which all
        // fold.
        let is_index_test =
            |inst: &Inst| inst.op == Op::Compare(Compare::Eq) && self.source[inst.args[1]].op == Op::Const;
        let survives_folding = |inst: &&Inst| {
            let selects = inst.op == Op::Select && is_index_test(&self.source[inst.args[0]]);
            !(inst.op.is_control()
                || is_index_test(inst)
                || selects
                || self.locals.is_replaced(self.request.body, inst))
        };
        let size = body.iter().filter(survives_folding).count().max(body.len().div_ceil(FOLDED)).max(1);
        let size = size * if body.iter().any(|inst| inst.op == Op::Loop) { NESTED } else { 1 };
        let (b, values) = (&*self.b, &*self.values);
        let limit = (budget / size).min(if self.unrolling.keeps_long_loops { LONG_LOOP - 1 } else { usize::MAX });
        self.trips.ends_within(self.source, header, limit, |value| b.as_constant(values[value.index()]))
    }
}
