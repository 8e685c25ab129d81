//! The forward pass, and register choice within a basic block.

use std::ops::Range;

use super::liveness::{Liveness, NextUses};
use super::program::{Edge, LabelInfo, NO_SLOT, PhiMove, VarInfo, for_each_operand};
use super::slots::SpillSlots;
use super::{
    Emitter, FrameUsage, Inst, InstKind, Label, Location, MAX_OPERANDS, Move, Operands, Program, Reg, RegClass,
    RegisterFile, Var, iter_regs,
};

/// The contents of the registers at one program point.
#[derive(Clone, Copy)]
pub(super) struct RegisterState {
    /// A register that is not occupied names no variable that is still needed.
    pub vars: [Var; 64],
    pub occupied: u64,
    /// The registers whose variables are not also in their spill slots.
    pub dirty: u64,
    /// At a label, the registers of its phis.
    pub phis: u64,
}

impl Default for RegisterState {
    fn default() -> Self {
        Self { vars: [Var::NONE; 64], occupied: 0, dirty: 0, phis: 0 }
    }
}

impl RegisterState {
    #[inline]
    pub fn assign(&mut self, reg: Reg, var: Var, dirty: bool) {
        self.vars[reg.index()] = var;
        self.occupied |= 1 << reg.index();
        self.dirty |= u64::from(dirty) << reg.index();
    }

    #[inline]
    pub fn release(&mut self, regs: u64) {
        self.occupied &= !regs;
        self.dirty &= !regs;
    }

    /// Releases a register whose variable may be needed again.
    #[inline]
    pub fn unassign(&mut self, reg: Reg) {
        self.vars[reg.index()] = Var::NONE;
        self.release(1 << reg.index());
    }
}

/// The registers that a loop header expects to be filled at each iteration.
#[derive(Clone, Copy, Default)]
pub(super) struct LoopState {
    /// The positions of the loop's header and of its back edge.
    pub span: (u32, u32),
    pub is_innermost: bool,
    pub carried: u64,
    pub invariant: u64,
}

/// The moves of a critical edge, which are emitted out of line between the branch and its label.
pub(super) struct SplitEdge {
    pub start: Label,
    pub moves: Range<usize>,
    pub end: Label,
}

/// The moves of an edge that are not yet sequenced.
pub(super) struct EdgeMoves {
    pub stores: Vec<Move>,
    /// For each register in `pending`, the variable that it is to hold and the register that has it now.
    pub sources: [(Var, Reg); 64],
    pub pending: u64,
    pub loads: Vec<Move>,
}

impl Default for EdgeMoves {
    fn default() -> Self {
        Self { stores: Vec::new(), sources: [(Var::NONE, Reg::NONE); 64], pending: 0, loads: Vec::new() }
    }
}

/// The allocator's memory, which is reused from one function to the next.
#[derive(Default)]
pub struct Allocator {
    pub(super) liveness: Liveness,
    next_uses: NextUses,
    pub(super) slots: SpillSlots,
    pub(super) outer_loops: Vec<LoopState>,
    pub(super) moves: Vec<Move>,
    pub(super) split_edges: Vec<SplitEdge>,
    pub(super) edge: EdgeMoves,
    label_states: Vec<RegisterState>,
}

impl Allocator {
    /// Emits `program`, with stack slots after the frame's first `reserved` bytes.
    pub fn allocate_and_emit<E: Emitter>(
        &mut self,
        program: &mut Program<E::Op>,
        registers: RegisterFile,
        reserved: u32,
        emitter: &mut E,
    ) -> FrameUsage {
        self.liveness.analyze(program);
        self.next_uses.clear();
        self.slots.reset(registers.slot_sizes, reserved);
        self.moves.clear();
        self.split_edges.clear();
        let Program { reversed, vars, edges, phi_moves, labels } = program;
        let mut pass = ForwardPass {
            label_states: std::mem::take(&mut self.label_states),
            next_label: Label(labels.len() as u32),
            allocator: self,
            reversed,
            vars,
            edges,
            phi_moves,
            labels,
            registers,
            emitter,
            current: RegisterState::default(),
            loop_state: LoopState::default(),
            unsaved: registers.callee_saved,
            position: 0,
            spill_count: 0,
        };
        pass.label_states.clear();
        reversed.iter().rev().for_each(|inst| pass.visit_inst(inst));
        let ForwardPass { label_states, unsaved, spill_count, next_label, .. } = pass;
        self.label_states = label_states;
        FrameUsage {
            saved: registers.callee_saved & !unsaved,
            spill_count,
            frame_size: self.slots.frame_size,
            next_label,
        }
    }

    /// Emits the edges that the last [`Allocator::allocate_and_emit`] split.
    pub fn emit_split_edges(&self, emitter: &mut impl Emitter) {
        for split_edge in &self.split_edges {
            emitter.bind_label(split_edge.start, false);
            self.moves[split_edge.moves.clone()].iter().for_each(|&copy| emitter.emit_move(copy));
            emitter.emit_jump(split_edge.end);
        }
    }
}

/// The forward pass over one program.
pub(super) struct ForwardPass<'a, E: Emitter> {
    pub allocator: &'a mut Allocator,
    reversed: &'a [Inst<E::Op>],
    pub vars: &'a mut [VarInfo],
    pub edges: &'a [Edge],
    pub phi_moves: &'a [PhiMove],
    pub labels: &'a mut [LabelInfo],
    pub registers: RegisterFile,
    pub emitter: &'a mut E,
    pub current: RegisterState,
    /// The register state at each label that an edge has reached.
    pub label_states: Vec<RegisterState>,
    /// The innermost loop.
    pub loop_state: LoopState,
    /// The callee-saved registers that nothing has used yet.
    pub unsaved: u64,
    pub position: u32,
    pub next_label: Label,
    spill_count: usize,
}

impl<E: Emitter> ForwardPass<'_, E> {
    #[inline]
    fn visit_inst(&mut self, inst: &Inst<E::Op>) {
        self.position += 1;
        match inst.kind {
            InstKind::Plain | InstKind::Clobbering => self.allocate_inst(inst),
            InstKind::Label(label) => self.enter_label(label),
            InstKind::Jump(edge) => self.visit_jump(self.edges[edge as usize]),
            InstKind::Branch(edge) => self.visit_branch(self.edges[edge as usize], &inst.op),
        }
    }

    /// Assigns registers to the operands and the result of an instruction.
    #[inline]
    fn allocate_inst(&mut self, inst: &Inst<E::Op>) {
        let clobbered = if inst.kind == InstKind::Clobbering { self.evict_clobbered() } else { 0 };
        let mut operands =
            Operands { def: Reg::NONE, uses: [Reg::NONE; MAX_OPERANDS], memory: (Var::NONE, Location::Remat) };
        let (mut missing, mut locked, mut dying, mut reusable) = (0, clobbered, 0, 0);
        let (vars, assigned, position) = (&*self.vars, &self.current.vars, self.position);
        for_each_operand(
            #[inline(always)]
            |k| {
                let Some(&VarInfo { reg, end, .. }) = vars.get(inst.uses[k].0 as usize) else { return };
                if assigned[reg.index()] != inst.uses[k] {
                    missing |= 1 << k;
                    return;
                }
                operands.uses[k] = reg;
                locked |= 1 << reg.index();
                if end <= position {
                    dying |= 1 << reg.index();
                    reusable |= u64::from(inst.reuse >> k & 1) << reg.index();
                }
            },
        );
        if missing != 0 {
            locked = self.reload_operands(inst, missing, locked, &mut operands);
            for k in iter_regs(missing).map(Reg::index).filter(|&k| self.vars[inst.uses[k]].end <= position) {
                dying |= operands.uses[k].bit();
                reusable |= if inst.reuse >> k & 1 != 0 { operands.uses[k].bit() } else { 0 };
            }
        }
        if let Some(&result) = self.vars.get(inst.def.0 as usize) {
            operands.def = self.choose_result_register(&result, reusable, inst.tied, locked & !clobbered);
            self.current.release(dying);
            if result.end > self.position {
                self.assign(operands.def, inst.def, true);
            }
        } else {
            self.current.release(dying);
        }
        self.emitter.emit_inst(inst, &mut operands);
    }

    /// Makes one of the `missing` operands a memory operand if possible, reloads the rest, and returns the new
    /// `locked`.
    #[inline(never)]
    fn reload_operands(&mut self, inst: &Inst<E::Op>, missing: u64, mut locked: u64, operands: &mut Operands) -> u64 {
        for k in iter_regs(missing).map(Reg::index) {
            let (var, location) = (inst.uses[k], self.spill_location(inst.uses[k]));
            let stays_in_memory = inst.memory >> k & 1 != 0
                && operands.memory.0 == Var::NONE
                && (location != Location::Remat || self.emitter.can_fold_rematerialized(inst, k))
                && inst.uses.iter().filter(|&&other| other == var).count() == 1;
            if stays_in_memory {
                (operands.uses[k], operands.memory) = (Reg::MEMORY, (var, location));
            } else {
                operands.uses[k] = self.ensure_in_register(var, locked);
                locked |= operands.uses[k].bit();
            }
        }
        locked
    }

    /// Chooses among the free registers and those of operands that are `reusable`.
    #[inline]
    fn choose_result_register(&mut self, result: &VarInfo, reusable: u64, tied: bool, locked: u64) -> Reg {
        let all = self.registers.classes[result.class as usize];
        let choices = all & if tied && reusable != 0 { reusable } else { reusable | !self.current.occupied };
        if choices == 0 {
            return self.evict(all & !locked);
        }
        let hinted = self.resolve_hint(result.hint);
        if choices & hinted.bit() != 0 { hinted } else { self.take_cheapest(choices) }
    }

    /// The register of the phi `hint`, or of one that it flows into, if that is known yet.
    #[inline]
    pub fn resolve_hint(&self, mut hint: Var) -> Reg {
        const MAX_STEPS: usize = 4;
        for _ in 0..MAX_STEPS {
            match self.vars.get(hint.0 as usize) {
                Some(phi) if phi.phi_reg != Reg::NONE => return phi.phi_reg,
                Some(phi) => hint = phi.hint,
                None => break,
            }
        }
        Reg::NONE
    }

    /// Takes one of `choices`, preferably one that is not callee-saved and that the loop header does not expect.
    #[inline]
    pub fn take_cheapest(&mut self, choices: u64) -> Reg {
        let prefer_without = |set: u64, avoided: u64| if set & !avoided != 0 { set & !avoided } else { set };
        let choices = prefer_without(choices, self.loop_state.carried | self.loop_state.invariant);
        let reg = Reg::lowest_in(prefer_without(choices, self.unsaved));
        self.unsaved &= !reg.bit();
        reg
    }

    #[inline]
    pub fn find_register(&self, var: Var) -> Reg {
        let reg = self.vars[var].reg;
        if self.current.vars[reg.index()] == var { reg } else { Reg::NONE }
    }

    /// The location of a variable that is not in a register.
    #[inline]
    pub fn spill_location(&self, var: Var) -> Location {
        let variable = &self.vars[var];
        debug_assert!(variable.is_remat || variable.slot != NO_SLOT, "{var:?} is used where it is not live");
        if variable.is_remat { Location::Remat } else { Location::Slot(variable.slot) }
    }

    /// The slot of `var`, which it keeps at least until the position `until`.
    pub fn ensure_spill_slot(&mut self, var: Var, until: u32) -> Location {
        let variable = &mut self.vars[var];
        if variable.slot == NO_SLOT {
            variable.slot = self.allocator.slots.allocate(variable.class, self.position, variable.end.max(until));
            self.spill_count += 1;
        }
        Location::Slot(variable.slot)
    }

    /// All the registers that `var` could take.
    #[inline]
    pub fn class_registers(&self, var: Var) -> u64 {
        self.registers.classes[self.vars[var].class as usize]
    }

    #[inline]
    fn assign(&mut self, reg: Reg, var: Var, dirty: bool) {
        self.current.assign(reg, var, dirty);
        self.vars[var].reg = reg;
    }

    /// Brings `var` into a register that is not `locked`, unless it is in one.
    fn ensure_in_register(&mut self, var: Var, locked: u64) -> Reg {
        let mut reg = self.find_register(var);
        if reg == Reg::NONE {
            let choices = self.class_registers(var) & !locked;
            let free = choices & !self.current.occupied;
            reg = if free == 0 { self.evict(choices) } else { self.take_cheapest(free) };
            self.emitter.emit_move(Move { var, to: Location::Reg(reg), from: self.spill_location(var) });
            self.assign(reg, var, false);
        }
        reg
    }

    /// Evicts the one of `choices` with the most distant next use, weighted by the cost of a reload: constants and
    /// variables that are already spilled go first, and loop-carried ones last.
    #[inline(never)]
    fn evict(&mut self, choices: u64) -> Reg {
        self.allocator.next_uses.build_once(self.reversed, self.edges, self.phi_moves, self.vars.len());
        let LoopState { span: (head, end), carried, invariant, .. } = self.loop_state;
        let victim = iter_regs(choices).max_by_key(|reg| {
            let next = self.allocator.next_uses.find_next_use(self.current.vars[reg.index()], self.position);
            let distance =
                next.filter(|&next| end == 0 || next <= end).unwrap_or(2 * end - head).saturating_sub(self.position);
            let eviction_weight = match (self.current.dirty & reg.bit() != 0, (carried | invariant) & reg.bit() != 0) {
                (false, false) => 8,
                (false, true) => 4,
                (true, false) => 2,
                (true, true) => 1,
            };
            u64::from(distance + 1) * eviction_weight
        });
        let victim = victim.expect("a class has more registers than an instruction has operands");
        self.spill_register(victim);
        victim
    }

    fn spill_register(&mut self, reg: Reg) {
        if self.current.dirty & reg.bit() != 0 {
            let var = self.current.vars[reg.index()];
            let to = self.ensure_spill_slot(var, 0);
            self.emitter.emit_move(Move { var, to, from: Location::Reg(reg) });
        }
        self.current.unassign(reg);
    }

    /// Evicts the registers that an instruction clobbers, and returns them.
    #[cold]
    fn evict_clobbered(&mut self) -> u64 {
        let regs = self.registers.clobbered;
        for reg in iter_regs(regs & self.current.occupied) {
            let free = self.registers.classes[RegClass::General as usize] & !self.current.occupied & !regs;
            if free != 0 && self.current.dirty & reg.bit() != 0 {
                let (var, other) = (self.current.vars[reg.index()], self.take_cheapest(free));
                self.emitter.emit_move(Move { var, to: Location::Reg(other), from: Location::Reg(reg) });
                self.current.unassign(reg);
                self.assign(other, var, true);
            } else {
                self.spill_register(reg);
            }
        }
        regs
    }
}
