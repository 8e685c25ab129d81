//! Tracks variable values and pending jumps along the paths of the loop IR, and merges them at joins.
//!
//! The loop IR has no jumps, so a jump of the graph becomes state: control falls through the skipped code until it
//! reaches the target. Where only some paths have jumped, a `bool` flag identifies them. A variable that is dead on a
//! path holds [`Value::NONE`] there, which becomes `Undef`.

use smallvec::SmallVec;

use super::jumps::{JumpAnalysis, JumpTarget};
use super::liveness::LiveSet;
use super::values::emit_check;
use crate::graph::{Graph, VarId};
use crate::limits::{self, Budget, LimitError, MAX_NESTING};
use crate::ssa::{Builder, Label, Type, Value, Values};
use crate::types::Scalar;

/// Pending jumps, each with a flag that is true on the paths that took it. At most one flag is true.
type PendingJumps = SmallVec<(JumpTarget, Value), 2>;

/// The jump state of the paths that reach a program point.
#[derive(Clone)]
struct FlowState {
    /// Whether some path has no pending jump.
    is_reachable: bool,
    jumps: PendingJumps,
}

impl FlowState {
    fn reachable() -> Self {
        Self { is_reachable: true, jumps: PendingJumps::new() }
    }

    fn get_flag(&self, target: JumpTarget) -> Option<Value> {
        self.jumps.iter().find(|jump| jump.0 == target).map(|jump| jump.1)
    }
}

/// The state at the end of one arm of an `If`.
struct Arm {
    flow: FlowState,
    /// The variables that it assigned, sorted, with their final values.
    changes: Vec<(VarId, Value)>,
}

/// An open `If`.
struct OpenIf {
    condition: Value,
    /// The length of the undo log at its start.
    log_start: usize,
    /// Its first arm, once that has ended.
    first: Option<Arm>,
}

/// An open `Loop`.
struct OpenLoop {
    header: usize,
    label: Label,
    /// The number of `If`s that are open around it.
    if_depth: usize,
    carried: Vec<VarId>,
    /// The variables that its exits pass, followed by a flag for each of `flagged_targets`.
    results: Vec<VarId>,
    flagged_targets: SmallVec<JumpTarget, 2>,
    has_exit: bool,
}

/// The state of the paths that reach the next instruction.
pub struct PathState<'a> {
    pub builder: &'a mut Builder,
    jump_analysis: &'a JumpAnalysis,
    types: &'a [Scalar],
    vars: Vec<Value>,
    /// Each assignment with the value that it replaced, so that an arm of an `If` can be undone.
    undo_log: Vec<(VarId, Value)>,
    flow: FlowState,
    open_ifs: Vec<OpenIf>,
    loops: Vec<OpenLoop>,
    budget: Budget,
}

impl<'a> PathState<'a> {
    pub fn new(
        graph: &'a Graph,
        jump_analysis: &'a JumpAnalysis,
        builder: &'a mut Builder,
        live: &LiveSet,
        budget: Budget,
    ) -> Self {
        let first = |(var, &ty)| if live.contains(VarId(var)) { builder.constant(ty, 0) } else { Value::NONE };
        let vars = (0..).zip(&graph.vars).map(first).collect();
        let (undo_log, open_ifs, loops) = Default::default();
        Self {
            builder,
            jump_analysis,
            types: &graph.vars,
            vars,
            undo_log,
            flow: FlowState::reachable(),
            open_ifs,
            loops,
            budget,
        }
    }

    pub fn get(&mut self, var: VarId) -> Value {
        self.define_or_undef(var, self.vars[var.index()])
    }

    pub fn set(&mut self, var: VarId, value: Value) {
        self.undo_log.push((var, std::mem::replace(&mut self.vars[var.index()], value)));
    }

    /// Discards the value of `var` after its last read in node order, unless an enclosing loop reads it again.
    pub fn discard_after_last_read(&mut self, var: VarId) {
        if !self.loops.iter().any(|open| self.jump_analysis.is_live(var, JumpTarget::Start(open.header))) {
            self.set(var, Value::NONE);
        }
    }

    fn define_or_undef(&mut self, var: VarId, value: Value) -> Value {
        value.to_option().unwrap_or_else(|| self.builder.undef(self.types[var.index()]))
    }

    /// Returns `value`, or [`Value::NONE`] if `var` is dead on all paths of `flow`.
    fn discard_if_dead(&self, var: VarId, value: Value, flow: &FlowState) -> Value {
        let live = flow.is_reachable || flow.jumps.iter().any(|&(target, _)| self.jump_analysis.is_live(var, target));
        if live { value } else { Value::NONE }
    }

    /// Whether some path has no pending jump.
    pub fn is_reachable(&self) -> bool {
        self.flow.is_reachable
    }

    /// The number of open `If`s.
    pub fn if_depth(&self) -> usize {
        self.open_ifs.len()
    }

    /// Makes all paths jump to `target`.
    pub fn jump(&mut self, target: JumpTarget) {
        self.flow.is_reachable = false;
        self.flow.jumps.push((target, self.builder.bool(true)));
    }

    /// Resolves the pending jumps to `target`, and closes the `If`s at depth `outer` or more that contain them.
    pub fn resolve_jumps(&mut self, target: JumpTarget, outer: usize) -> Result<(), LimitError> {
        let has_jump = |branch: &OpenIf| branch.first.as_ref().is_some_and(|arm| arm.flow.get_flag(target).is_some());
        if let Some(index) = self.open_ifs[outer..].iter().position(has_jump) {
            self.end_ifs(outer + index)?;
        }
        self.flow.is_reachable |= self.flow.get_flag(target).is_some();
        self.flow.jumps.retain(|jump| jump.0 != target);
        Ok(())
    }

    /// Ensures that only paths without a pending jump execute the next instruction.
    pub fn guard_pending_jumps(&mut self) -> Result<(), LimitError> {
        self.emit_pending_exits()?;
        if self.flow.jumps.is_empty() {
            return Ok(());
        }
        let jumps = std::mem::take(&mut self.flow.jumps);
        let (condition, jumped) = self.merge_jump_flags(jumps);
        self.begin_if(condition)?;
        self.flow = jumped;
        self.begin_else();
        Ok(())
    }

    /// Returns the condition under which one of `jumps` was taken, and the state under that condition.
    fn merge_jump_flags(&mut self, mut jumps: PendingJumps) -> (Value, FlowState) {
        let condition = jumps[1..].iter().fold(jumps[0].1, |any, jump| self.builder.or(any, jump.1));
        if let [(_, only)] = &mut jumps[..] {
            *only = self.builder.bool(true);
        }
        (condition, FlowState { is_reachable: false, jumps })
    }

    pub fn begin_if(&mut self, condition: Value) -> Result<(), LimitError> {
        self.builder.begin_if(condition);
        self.open_ifs.push(OpenIf { condition, log_start: self.undo_log.len(), first: None });
        self.check_nesting()
    }

    fn check_nesting(&self) -> Result<(), LimitError> {
        limits::check("the nesting of branches, loops and early exits", self.builder.depth(), MAX_NESTING)
    }

    /// Undoes the current arm of the innermost `If`, and returns its effects.
    fn end_arm(&mut self) -> Arm {
        let log_start = self.open_ifs.last().expect("an `If` is open").log_start;
        let mut changes: Vec<_> =
            self.undo_log[log_start..].iter().map(|&(var, _)| (var, self.vars[var.index()])).collect();
        changes.sort_unstable();
        changes.dedup();
        self.undo_log.drain(log_start..).rev().for_each(|(var, old)| self.vars[var.index()] = old);
        Arm { flow: std::mem::replace(&mut self.flow, FlowState::reachable()), changes }
    }

    pub fn begin_else(&mut self) {
        let first = self.end_arm();
        self.open_ifs.last_mut().expect("an `If` is open").first = Some(first);
        self.builder.begin_else();
    }

    /// Closes `If`s until `outer` remain open.
    pub fn end_ifs(&mut self, outer: usize) -> Result<(), LimitError> {
        while self.open_ifs.len() > outer {
            let second = self.end_arm();
            let Some(OpenIf { condition, first: Some(first), .. }) = self.open_ifs.pop() else {
                unreachable!("an `If` ends in its second arm")
            };
            self.merge_arms(condition, [first, second])?;
        }
        Ok(())
    }

    fn merge_arms(&mut self, condition: Value, arms: [Arm; 2]) -> Result<(), LimitError> {
        // A variable that died in the arms needs no merge, here or in an enclosing `If`.
        let changes = arms.iter().flat_map(|arm| &arm.changes);
        let mut vars: Vec<_> = changes.filter(|change| change.1 != Value::NONE).map(|change| change.0).collect();
        vars.sort_unstable();
        vars.dedup();
        let mut jumps = arms[0].flow.jumps.clone();
        jumps.extend(arms[1].flow.jumps.iter().copied().filter(|jump| arms[0].flow.get_flag(jump.0).is_none()));
        self.budget.consume((vars.len() + jumps.len()) * jumps.len().max(1))?;
        let [thens, elses] = arms.each_ref().map(|arm| {
            let mut values = Values::new();
            for &var in &vars {
                let change = arm.changes.binary_search_by_key(&var, |change| change.0);
                let value = change.map_or(self.vars[var.index()], |index| arm.changes[index].1);
                values.push(self.define_or_undef(var, self.discard_if_dead(var, value, &arm.flow)));
            }
            values
                .extend(jumps.iter().map(|jump| arm.flow.get_flag(jump.0).unwrap_or_else(|| self.builder.bool(false))));
            values
        });
        let merged = self.end_if(condition, &thens, &elses);
        vars.iter().zip(&merged).for_each(|(&var, &value)| self.set(var, value));
        jumps.iter_mut().zip(&merged[vars.len()..]).for_each(|(jump, &flag)| jump.1 = flag);
        self.flow = FlowState { is_reachable: arms.iter().any(|arm| arm.flow.is_reachable), jumps };
        Ok(())
    }

    /// Closes the builder's `If`. A merge of two `bool`s that are defined outside it becomes a `select`, not a `Phi`.
    fn end_if(&mut self, condition: Value, thens: &[Value], elses: &[Value]) -> Values {
        let builder = &mut *self.builder;
        let mut merged = builder.end_if(thens, elses);
        for ((merged, &a), &b) in merged.iter_mut().zip(thens).zip(elses) {
            if builder.ty(a) == Type::BOOL && builder.is_in_scope(a) && builder.is_in_scope(b) {
                *merged = builder.select(condition, a, b);
            }
        }
        merged
    }

    pub fn begin_loop(&mut self, header: usize) -> Result<(), LimitError> {
        let label = self.builder.begin_loop();
        let label_info = self.jump_analysis.label(header);
        self.budget.consume(label_info.assigned.len() * label_info.exit_targets.len())?;
        let (mut carried, mut results) = (Vec::new(), Vec::new());
        for assigned in &label_info.assigned {
            let var = assigned.var;
            if !assigned.live_at_start {
                self.set(var, Value::NONE);
            } else if assigned.is_loop_carried {
                let first = self.get(var);
                let phi = self.builder.add_loop_phi(label, first);
                self.set(var, phi);
                carried.push(var);
            }
            results.extend(
                label_info.exit_targets.iter().any(|&target| self.jump_analysis.is_live(var, target)).then_some(var),
            );
        }
        let flagged_targets =
            label_info.exit_targets.iter().copied().filter(|&target| target != JumpTarget::After(header)).collect();
        let if_depth = self.open_ifs.len();
        self.loops.push(OpenLoop { header, label, if_depth, carried, results, flagged_targets, has_exit: false });
        self.check_nesting()
    }

    /// The header of the innermost loop, if exactly `inside` `If`s are open in it.
    fn find_enclosing_loop(&self, inside: usize) -> Option<usize> {
        self.loops.last().filter(|open| open.if_depth + inside == self.open_ifs.len()).map(|open| open.header)
    }

    /// The values that the innermost loop's `Exit` passes for the paths of `flow`.
    fn compute_exit_values(&mut self, flow: &FlowState) -> Result<Values, LimitError> {
        let mut open = self.loops.pop().expect("a loop is open");
        self.budget.consume((open.results.len() + open.flagged_targets.len()) * flow.jumps.len())?;
        let mut values = Values::new();
        for &var in &open.results {
            values.push(self.define_or_undef(var, self.discard_if_dead(var, self.vars[var.index()], flow)));
        }
        values.extend(
            open.flagged_targets
                .iter()
                .map(|&target| flow.get_flag(target).unwrap_or_else(|| self.builder.bool(false))),
        );
        open.has_exit = true;
        self.loops.push(open);
        Ok(values)
    }

    fn emit_exit(&mut self, condition: Value, results: &[Value]) {
        self.builder.exit(self.loops.last().expect("a loop is open").label, condition, results);
    }

    /// If the insertion point is directly inside a loop, emits an `Exit` for the pending jumps that leave the loop.
    fn emit_pending_exits(&mut self) -> Result<(), LimitError> {
        let Some(header) = self.find_enclosing_loop(0).filter(|_| !self.flow.jumps.is_empty()) else { return Ok(()) };
        let (leaving, staying): (PendingJumps, PendingJumps) =
            self.flow.jumps.iter().copied().partition(|jump| jump.0.exits_loop(header));
        self.flow.jumps = staying;
        if !leaving.is_empty() {
            let (condition, flow) = self.merge_jump_flags(leaving);
            let results = self.compute_exit_values(&flow)?;
            self.emit_exit(condition, &results);
        }
        Ok(())
    }

    /// If the innermost `If` is directly inside a loop that all paths of its first arm leave, converts it to an `Exit`
    /// and continues with the other paths. Returns whether it did.
    pub fn try_convert_if_to_exit(&mut self) -> Result<bool, LimitError> {
        let Some(header) = self.find_enclosing_loop(1) else { return Ok(false) };
        if self.flow.is_reachable || !self.flow.jumps.iter().all(|jump| jump.0.exits_loop(header)) {
            return Ok(false);
        }
        let thens = self.compute_exit_values(&self.flow.clone())?;
        let elses: Values = thens.iter().map(|&value| self.builder.undef(self.builder.ty(value))).collect();
        self.end_arm();
        let condition = self.open_ifs.pop().expect("an `If` is open").condition;
        let results = self.end_if(condition, &thens, &elses);
        self.emit_exit(condition, &results);
        Ok(true)
    }

    pub fn end_loop(&mut self) -> Result<(), LimitError> {
        self.end_ifs(self.loops.last().expect("a loop is open").if_depth)?;
        self.emit_pending_exits()?;
        let OpenLoop { header, carried, results, flagged_targets, has_exit, .. } =
            self.loops.pop().expect("a loop is open");
        let next: Values = carried.iter().map(|&var| self.get(var)).collect();
        let values = self.builder.end_loop(&next);
        let label_info = self.jump_analysis.label(header);
        label_info.assigned.iter().for_each(|assigned| self.set(assigned.var, Value::NONE));
        self.flow = FlowState::reachable();
        if !has_exit {
            // An infinite loop without effects is removed as dead code. The code after it must still not run.
            let never = self.builder.bool(false);
            emit_check(self.builder, never);
            return Ok(());
        }
        results.iter().zip(&values).for_each(|(&var, &value)| self.set(var, value));
        self.flow.is_reachable = label_info.exit_targets.len() > flagged_targets.len();
        self.flow.jumps = flagged_targets.into_iter().zip(values[results.len()..].iter().copied()).collect();
        if let (false, [(_, only)]) = (self.flow.is_reachable, &mut self.flow.jumps[..]) {
            *only = self.builder.bool(true);
        }
        Ok(())
    }
}
