//! Regions, as labels and edges.

use spmd_ir::ssa::{Inst, Op, Value};

use super::Selector;
use crate::codegen::regalloc::{InstKind, Label, Var};
use crate::codegen::x86::inst::{EmitKind, FIRST, MInst, make_pseudo};

/// How the two arms of an `If` are laid out.
#[derive(Clone, Copy, PartialEq)]
enum IfLayout {
    Both,
    /// One arm only passes values, which the branch's edge does for it.
    ThenOnly,
    ElseOnly,
    /// As `ThenOnly`, and that arm is straight-line code that ends with an unconditional `Exit`.
    ColdThen,
}

impl Selector<'_> {
    pub(super) fn select_control(&mut self, marker: Value, inst: &Inst) {
        match inst.op {
            Op::EndIf | Op::EndBlock | Op::EndLoop => {
                // The next label is the header of a loop, or the else arm of an `If`.
                let end = self.program.add_label();
                let start = if inst.op == Op::EndBlock { end } else { self.program.add_label() };
                self.infos[inst.target().index()].var = Var(end.0);
                match inst.op {
                    Op::EndLoop => self.select_back_edge(marker, start),
                    Op::EndIf
                        if matches!(self.choose_if_layout(inst.target()), IfLayout::ThenOnly | IfLayout::ColdThen) => {}
                    _ => self.push_jump(marker, end),
                }
                self.bind_label(end);
            }
            Op::Loop => {
                let start = Label(self.end_label(marker).0 + 1);
                self.push_jump(marker, start);
                self.bind_label(start);
            }
            Op::Exit if self.is_unconditional_exit(inst) => self.push_jump(marker, self.end_label(inst.target())),
            Op::Exit => self.push_branch(inst.args[0], true, marker, self.end_label(inst.target())),
            Op::If => self.select_if(marker, inst),
            Op::Else => {
                let first = self.inst(inst.target()).target();
                let (end, layout) = (self.end_label(first), self.choose_if_layout(first));
                if layout == IfLayout::ColdThen {
                    self.push(make_pseudo(EmitKind::EndCold));
                } else if layout != IfLayout::ElseOnly && !self.ends_with_jump(marker) {
                    self.push_jump(marker, end);
                }
                if layout == IfLayout::Both {
                    self.bind_label(Label(end.0 + 1));
                }
            }
            _ => {}
        }
    }

    pub(super) fn select_return(&mut self, status: Value) {
        let status = self.use_var(status);
        self.push(make_pseudo(EmitKind::Return).with(FIRST, status));
    }

    /// The label after the region that `header` starts.
    fn end_label(&self, header: Value) -> Label {
        Label(self.infos[header.index()].var.0)
    }

    /// The instruction before the `Pass`es of `marker`.
    fn before_passes(&self, marker: Value) -> Value {
        let before = &self.insts[..marker.index()];
        before.iter().rposition(|inst| inst.op != Op::Pass).map_or(Value::NONE, Value::from_index)
    }

    /// Whether an unconditional `Exit` directly precedes `marker` and its `Pass`es.
    fn ends_with_jump(&self, marker: Value) -> bool {
        self.is_unconditional_exit(self.inst(self.before_passes(marker)))
    }

    fn is_unconditional_exit(&self, inst: &Inst) -> bool {
        inst.op == Op::Exit && self.as_constant(inst.args[0]) == Some(1)
    }

    fn choose_if_layout(&self, first: Value) -> IfLayout {
        let second = self.inst(first).target();
        if self.before_passes(self.inst(second).target()) != second {
            return if self.before_passes(second) == first { IfLayout::ElseOnly } else { IfLayout::Both };
        }
        let inside = &self.insts[first.index() + 1..self.before_passes(second).index().max(first.index() + 1)];
        let is_straight = || inside.iter().all(|inst| inst.op == Op::Pass || !inst.op.is_control());
        if self.ends_with_jump(second) && is_straight() { IfLayout::ColdThen } else { IfLayout::ThenOnly }
    }

    fn select_if(&mut self, first: Value, inst: &Inst) {
        let (condition, second, end) = (inst.args[0], inst.target(), self.end_label(first));
        let (last, spare) = (self.inst(second).target(), Label(end.0 + 1));
        match self.choose_if_layout(first) {
            IfLayout::Both => self.push_branch(condition, false, first, spare),
            IfLayout::ThenOnly => self.push_branch(condition, false, last, end),
            IfLayout::ElseOnly => self.push_branch(condition, true, second, end),
            IfLayout::ColdThen => {
                let emit_kind = EmitKind::BranchOverCold(self.select_condition(condition).negated());
                let kind = InstKind::Branch(self.add_edge(last, end));
                self.push(MInst { kind, ..make_pseudo(emit_kind).imm(spare.0 as i32) });
            }
        }
    }

    /// Ends a loop. If it ends with an `Exit`, the back edge is the conditional one.
    fn select_back_edge(&mut self, marker: Value, start: Label) {
        let last = self.before_passes(marker);
        let exit = self.inst(last);
        if exit.op == Op::Exit && self.as_constant(exit.args[0]).is_none() {
            self.infos[last.index()].needed = false;
            self.location = exit.location;
            self.push_branch(exit.args[0], false, marker, start);
            self.push_jump(last, self.end_label(exit.target()));
        } else {
            self.push_jump(marker, start);
        }
    }

    /// Adds an edge to `label` with the `Pass`es of `marker`.
    fn add_edge(&mut self, marker: Value, label: Label) -> u32 {
        let first = self.before_passes(marker).0.wrapping_add(1) as usize;
        for pass in &self.insts[first..marker.index()] {
            let source = if self.inst(pass.args[0]).is_arbitrary() { Var::NONE } else { self.use_var(pass.args[0]) };
            let phi = self.use_var(pass.target());
            self.program.add_phi_move(source, phi);
        }
        self.program.add_edge(label)
    }

    fn bind_label(&mut self, label: Label) {
        self.push(MInst { kind: InstKind::Label(label), ..make_pseudo(EmitKind::Plain) });
    }

    fn push_jump(&mut self, marker: Value, label: Label) {
        let kind = InstKind::Jump(self.add_edge(marker, label));
        self.push(MInst { kind, ..make_pseudo(EmitKind::Plain) });
    }

    /// Goes to `label` with the `Pass`es of `marker`, if `condition` is `when`.
    fn push_branch(&mut self, condition: Value, when: bool, marker: Value, label: Label) {
        let emit_kind = EmitKind::Branch(self.select_condition(condition).or_negated(when));
        let kind = InstKind::Branch(self.add_edge(marker, label));
        self.push(MInst { kind, ..make_pseudo(emit_kind) });
    }
}
