//! Labels and their incoming edges: determines the register state at joins and loop headers.

use std::cmp::Reverse;

use super::allocator::{ForwardPass, LoopState, RegisterState, SplitEdge};
use super::program::{Edge, LabelInfo, PhiMove, VarInfo};
use super::{Emitter, Label, Location, Reg, RegClass, Var, iter_regs};

/// The registers that a loop leaves free to reload the invariants that have no register.
const RELOAD_REGISTERS: [i32; RegClass::COUNT] = [2, 1, 1];

/// The maximum number of an edge's moves that are emitted before its branch.
const MAX_HOISTED_MOVES: usize = 2;

impl<E: Emitter> ForwardPass<'_, E> {
    /// Continues at `label`, with the register state of its incoming edges.
    #[inline(never)]
    pub fn enter_label(&mut self, label: Label) {
        let LabelInfo { state_index, loop_end, has_inner_loop, .. } = self.labels[label.0 as usize];
        self.emitter.bind_label(label, loop_end != 0 && !has_inner_loop);
        let Some(state_index) = state_index else { return };
        self.current = self.label_states[state_index as usize];
        let RegisterState { occupied, phis, .. } = self.current;
        for reg in iter_regs(occupied) {
            self.vars[self.current.vars[reg.index()]].reg = reg;
        }
        for reg in iter_regs(phis) {
            if self.vars[self.current.vars[reg.index()]].end <= self.position {
                self.current.unassign(reg);
            }
        }
        if loop_end != 0 {
            let loop_state = LoopState {
                span: (self.position, loop_end),
                is_innermost: !has_inner_loop,
                carried: phis,
                invariant: occupied & !phis,
            };
            self.allocator.outer_loops.push(std::mem::replace(&mut self.loop_state, loop_state));
        }
    }

    #[inline(never)]
    pub fn visit_jump(&mut self, edge: Edge) {
        let first_move = self.resolve_edge(edge);
        self.emit_moves(first_move);
        self.emitter.emit_jump(edge.label);
    }

    /// Takes an edge if the condition of `op` holds.
    #[inline(never)]
    pub fn visit_branch(&mut self, edge: Edge, op: &E::Op) {
        let (is_back_edge, is_hot) = (self.position == self.loop_state.span.1, self.loop_state.is_innermost);
        let moves = self.resolve_edge(edge)..self.allocator.moves.len();
        // A move to a free register does not affect the fall-through path, and is cheaper than splitting the edge.
        let is_harmless = |to: Location| matches!(to, Location::Reg(reg) if self.current.occupied & reg.bit() == 0);
        let max_moves = if is_hot && !is_back_edge { 0 } else { MAX_HOISTED_MOVES };
        if moves.len() <= max_moves && self.allocator.moves[moves.clone()].iter().all(|copy| is_harmless(copy.to)) {
            self.emit_moves(moves.start);
            self.emitter.emit_branch(op, true, edge.label);
        } else {
            let extra = self.next_label;
            self.next_label.0 += 1;
            self.emitter.emit_branch(op, !is_back_edge, extra);
            if is_back_edge {
                self.emit_moves(moves.start);
                self.emitter.emit_jump(edge.label);
                self.emitter.bind_label(extra, false);
            } else {
                self.allocator.split_edges.push(SplitEdge { start: extra, moves, end: edge.label });
            }
        }
        for &PhiMove { source, .. } in &self.phi_moves[edge.phi_moves.range()] {
            if source != Var::NONE && self.vars[source].end <= self.position {
                self.current.release(self.find_register(source).bit());
            }
        }
    }

    #[inline]
    fn emit_moves(&mut self, first: usize) {
        self.allocator.moves[first..].iter().for_each(|&copy| self.emitter.emit_move(copy));
        self.allocator.moves.truncate(first);
    }

    /// Appends the moves of an edge to the move list, and returns the index of the first.
    fn resolve_edge(&mut self, edge: Edge) -> usize {
        let LabelInfo { state_index, position, loop_end, .. } = self.labels[edge.label.0 as usize];
        // The label states are moved out temporarily, so that one of them can be borrowed.
        let mut label_states = std::mem::take(&mut self.label_states);
        let first_move = self.allocator.moves.len();
        if let Some(number) = state_index {
            let target = &label_states[number as usize];
            let differs = |reg: &Reg| target.vars[reg.index()] != self.current.vars[reg.index()];
            let changed =
                iter_regs(target.occupied & !target.phis).filter(differs).fold(0, |set, reg| set | 1 << reg.index());
            self.collect_edge_moves(edge, position, target, changed);
        } else {
            self.labels[edge.label.0 as usize].state_index = Some(label_states.len() as u32);
            let target = label_states.push_mut(self.current);
            let loaded = self.initialize_label_state(edge, target);
            self.collect_edge_moves(edge, position, target, loaded);
        }
        self.label_states = label_states;
        if self.position == loop_end {
            self.loop_state = self.allocator.outer_loops.pop().unwrap_or_default();
        }
        first_move
    }

    /// Turns a copy of the current state into that of a label, and returns the registers that get new invariants.
    ///
    /// A rematerializable variable stays only in a loop that uses it, so that no other edge has to restore it.
    #[inline]
    fn initialize_label_state(&mut self, edge: Edge, target: &mut RegisterState) -> u64 {
        let LabelInfo { position, loop_end, .. } = self.labels[edge.label.0 as usize];
        let pinned = if loop_end == 0 && position < self.loop_state.span.1 { self.loop_state.invariant } else { 0 };
        target.phis = 0;
        for reg in iter_regs(target.occupied) {
            let VarInfo { end, is_remat, .. } = self.vars[target.vars[reg.index()]];
            if end <= position || is_remat && pinned >> reg.index() & 1 == 0 {
                target.unassign(reg);
            }
        }
        if loop_end == 0 {
            self.assign_phis(edge, 0, target);
            return 0;
        }
        let info = self.labels[edge.label.0 as usize].clone();
        self.choose_invariants(&info, target);
        self.assign_phis(edge, loop_end, target);
        self.assign_invariants(&info, target)
    }

    /// Distributes the registers that a loop's own variables leave: to its invariants by weight, then to variables that
    /// are only live through it. Only the invariants that must be loaded keep their weight.
    fn choose_invariants(&mut self, info: &LabelInfo, target: &mut RegisterState) {
        let mut capacity: [i32; RegClass::COUNT] =
            std::array::from_fn(|class| self.registers.classes[class].count_ones() as i32 - info.pressure[class]);
        let invariants = &mut self.allocator.liveness.invariants[info.invariants.range()];
        let mut demand = [0; RegClass::COUNT];
        invariants.iter().for_each(|invariant| demand[self.vars[invariant.var].class as usize] += 1);
        if (0..RegClass::COUNT).any(|class| demand[class] > capacity[class]) {
            invariants.sort_unstable_by_key(|invariant| (Reverse(invariant.weight), invariant.var.0));
            (0..RegClass::COUNT).for_each(|class| {
                capacity[class] -= if demand[class] > capacity[class] { RELOAD_REGISTERS[class] } else { 0 }
            });
        }
        let mut admit = |class: RegClass| {
            capacity[class as usize] -= 1;
            capacity[class as usize] >= 0
        };
        let mut kept = 0;
        for invariant in invariants {
            let VarInfo { reg, class, is_remat, .. } = self.vars[invariant.var];
            let is_held = self.current.vars[reg.index()] == invariant.var;
            let admitted = (is_held || invariant.weight != 0 && !info.has_inner_loop) && admit(class);
            if admitted && is_held {
                kept |= reg.bit();
                target.assign(reg, invariant.var, !is_remat && self.current.dirty & reg.bit() != 0);
            }
            invariant.weight = u32::from(admitted && !is_held);
        }
        for reg in iter_regs(target.occupied & !kept) {
            if !admit(self.vars[target.vars[reg.index()]].class) {
                target.unassign(reg);
            }
        }
    }

    /// Pins every assigned register for the whole loop, and returns the registers of the invariants to load.
    fn assign_invariants(&mut self, info: &LabelInfo, target: &mut RegisterState) -> u64 {
        let held = target.occupied;
        for index in info.invariants.range() {
            let invariant = self.allocator.liveness.invariants[index];
            if invariant.weight != 0
                && let free @ 1.. = self.class_registers(invariant.var) & !target.occupied
            {
                target.assign(self.take_cheapest(free), invariant.var, false);
            }
        }
        for reg in iter_regs(target.occupied & !target.phis) {
            let variable = &mut self.vars[target.vars[reg.index()]];
            variable.end = variable.end.max(info.loop_end + 1);
        }
        target.occupied & !held
    }

    /// Assigns each phi its source's register if that is free, else another, else a spill slot that lasts `until`.
    #[inline]
    fn assign_phis(&mut self, edge: Edge, until: u32, target: &mut RegisterState) {
        let phi_moves = &self.phi_moves[edge.phi_moves.range()];
        let assign = |this: &mut Self, target: &mut RegisterState, phi: Var, reg: Reg| {
            target.assign(reg, phi, true);
            target.phis |= reg.bit();
            this.vars[phi].phi_reg = reg;
        };
        let mut are_assigned = true;
        for &PhiMove { source, phi } in phi_moves {
            let reg = if source == Var::NONE { Reg::NONE } else { self.find_register(source) };
            if reg.bit() & !target.occupied != 0 { assign(self, target, phi, reg) } else { are_assigned = false }
        }
        for &PhiMove { phi, .. } in phi_moves.iter().filter(|_| !are_assigned) {
            if self.vars[phi].phi_reg != Reg::NONE {
                continue;
            }
            let (all, hinted) = (self.class_registers(phi), self.resolve_hint(self.vars[phi].hint));
            let reg = match all & !target.occupied {
                0 => iter_regs(all & !target.dirty).next(),
                free if free & hinted.bit() != 0 => Some(hinted),
                // One that is free now can be filled before a branch.
                free if let unused @ 1.. = free & !self.current.occupied & !self.unsaved => {
                    Some(self.take_cheapest(unused))
                }
                free => Some(self.take_cheapest(free)),
            };
            match reg {
                Some(reg) => assign(self, target, phi, reg),
                None => _ = self.ensure_spill_slot(phi, until),
            }
        }
    }
}
