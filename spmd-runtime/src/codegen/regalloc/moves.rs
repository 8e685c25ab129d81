//! Sequences the parallel moves of one edge, so that none overwrites a source that is still needed.
//!
//! Stores to spill slots come first, while every source is intact. Moves between registers follow, and loads are last.

use super::allocator::{ForwardPass, RegisterState};
use super::program::{Edge, PhiMove};
use super::{Emitter, Location, Move, Reg, Var, iter_regs};

impl<E: Emitter> ForwardPass<'_, E> {
    /// Collects the moves from the current state to the `target` at a label's `position`. Apart from those of phis,
    /// only the `changed` registers of the target differ.
    pub fn collect_edge_moves(&mut self, edge: Edge, position: u32, target: &RegisterState, changed: u64) {
        let mut to_spill = self.current.dirty & !(target.dirty & !target.phis & !changed);
        for reg in iter_regs(changed) {
            let var = target.vars[reg.index()];
            to_spill &= if target.dirty & reg.bit() != 0 { !self.find_register(var).bit() } else { !0 };
            self.add_register_move(reg, var, self.locate_var(var));
        }
        for reg in iter_regs(to_spill) {
            let var = self.current.vars[reg.index()];
            if self.vars[var].end > position && self.vars[var].start < position {
                let to = self.ensure_spill_slot(var, 0);
                self.allocator.moves.push(Move { var, to, from: Location::Reg(reg) });
            }
        }
        for &PhiMove { source, phi } in &self.phi_moves[edge.phi_moves.range()] {
            let reg = self.vars[phi].phi_reg;
            if source != Var::NONE && (reg == Reg::NONE || self.current.vars[reg.index()] != source) {
                self.add_phi_move(source, phi, position);
            }
        }
        while let Some(copy) = self.allocator.edge.stores.pop() {
            self.sequence_store(copy);
        }
        if self.allocator.edge.pending != 0 {
            self.sequence_register_moves(target.occupied);
        }
        while let Some(load) = self.allocator.edge.loads.pop() {
            self.allocator.moves.push(load);
        }
    }

    /// Records that `source` moves to a `phi` of the label at `position`.
    fn add_phi_move(&mut self, source: Var, phi: Var, position: u32) {
        let (reg, mut from) = (self.vars[phi].phi_reg, self.locate_var(source));
        let to = if reg == Reg::NONE { self.spill_location(phi) } else { Location::Reg(reg) };
        if from == to {
            return;
        } else if matches!(from, Location::Slot(_)) && self.vars[source].start == position {
            // The slot of another phi of this label is about to be overwritten.
            let temporary = self.allocate_temporary_slot(source);
            self.sequence_store(Move { var: source, to: temporary, from });
            from = temporary;
        }
        if reg == Reg::NONE {
            self.allocator.edge.stores.push(Move { var: source, to, from })
        } else {
            self.add_register_move(reg, source, from)
        }
    }

    #[inline]
    fn locate_var(&self, var: Var) -> Location {
        let reg = self.find_register(var);
        if reg == Reg::NONE { self.spill_location(var) } else { Location::Reg(reg) }
    }

    fn allocate_temporary_slot(&mut self, var: Var) -> Location {
        Location::Slot(self.allocator.slots.allocate(self.vars[var].class, self.position, self.position))
    }

    /// Records that `var` moves to `reg`.
    #[inline]
    fn add_register_move(&mut self, reg: Reg, var: Var, from: Location) {
        let edge = &mut self.allocator.edge;
        if let Location::Reg(source) = from {
            edge.sources[reg.index()] = (var, source);
            edge.pending |= reg.bit();
        } else {
            edge.loads.push(Move { var, to: Location::Reg(reg), from });
        }
    }

    /// Writes a slot, through a free or borrowed register if the source is in none.
    #[cold]
    fn sequence_store(&mut self, copy: Move) {
        if matches!(copy.from, Location::Reg(_)) {
            return self.allocator.moves.push(copy);
        }
        let all = self.class_registers(copy.var);
        let free = all & !self.current.occupied;
        let reg = self.take_cheapest(if free == 0 { all } else { free });
        let via = Location::Reg(reg);
        let halves = [Move { to: via, ..copy }, Move { from: via, ..copy }];
        if free == 0 {
            let var = self.current.vars[reg.index()];
            let temporary = self.allocate_temporary_slot(var);
            let (save, restore) = (Move { var, to: temporary, from: via }, Move { var, to: via, from: temporary });
            self.allocator.moves.extend([save, halves[0], halves[1], restore]);
        } else {
            self.allocator.moves.extend(halves);
        }
    }

    /// Sequences the moves between registers. Those in `live_in` are occupied at the label.
    fn sequence_register_moves(&mut self, live_in: u64) {
        let mut pending = std::mem::take(&mut self.allocator.edge.pending);
        while pending != 0 {
            let read = iter_regs(pending).fold(0, |read, reg| read | self.allocator.edge.sources[reg.index()].1.bit());
            let ready = pending & !read;
            for reg in iter_regs(ready) {
                let (var, source) = self.allocator.edge.sources[reg.index()];
                self.allocator.moves.push(Move { var, to: Location::Reg(reg), from: Location::Reg(source) });
            }
            pending &= !ready;
            if ready == 0 {
                // Only cycles are left. One is broken by moving a source to a temporary.
                let reg = Reg::lowest_in(pending);
                let (var, source) = self.allocator.edge.sources[reg.index()];
                let free = self.class_registers(var) & !live_in;
                let temporary =
                    if free == 0 { self.allocate_temporary_slot(var) } else { Location::Reg(self.take_cheapest(free)) };
                self.allocator.moves.push(Move { var, to: temporary, from: Location::Reg(source) });
                if let Location::Reg(spare) = temporary {
                    self.allocator.edge.sources[reg.index()].1 = spare;
                } else {
                    self.allocator.edge.loads.push(Move { var, to: Location::Reg(reg), from: temporary });
                    pending &= !reg.bit();
                }
            }
        }
    }
}
