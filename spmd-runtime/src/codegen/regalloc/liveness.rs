//! Computes each variable's live range and register hint, and each loop's register pressure and invariants.
//!
//! A variable is live from its definition to its last use in program order. If a loop uses it and does not define it,
//! it is live to the end of that loop.

use super::program::{Edge, LabelInfo, PhiMove, Span, VarInfo, for_each_operand};
use super::{Inst, InstKind, Program, RegClass, Var};

/// How much more a use counts in a nested loop.
const NESTED_WEIGHT: u32 = 4;

/// A variable that a loop uses and does not define.
#[derive(Clone, Copy, Debug)]
pub(super) struct Invariant {
    pub var: Var,
    /// The cost per iteration of not keeping it in a register.
    pub weight: u32,
    /// Its index in the list of an enclosing loop.
    outer: u32,
}

/// A loop that the backward pass is inside, or the whole function.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u16,
    has_inner_loop: bool,
    /// Where its part of [`Liveness::used`] starts.
    first_used: u32,
    /// For each class, the number of its own variables that are live, and the maximum so far.
    live: [i32; RegClass::COUNT],
    peak: [i32; RegClass::COUNT],
}

/// The analysis of one program.
#[derive(Default)]
pub(super) struct Liveness {
    /// The invariants of each loop.
    pub invariants: Vec<Invariant>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The invariants of the open loops.
    used: Vec<Invariant>,
}

impl Liveness {
    pub fn analyze<Op>(&mut self, program: &mut Program<Op>) {
        let Program { reversed, vars, edges, phi_moves, labels } = program;
        let vars = vars.as_mut_slice();
        self.invariants.clear();
        self.scope = Scope::default();
        let mut position = reversed.len() as u32;
        for inst in reversed.iter() {
            match inst.kind {
                InstKind::Plain | InstKind::Clobbering => self.visit_inst(vars, inst, position),
                InstKind::Label(label) => {
                    let info = &mut labels[label.0 as usize];
                    info.position = position;
                    phi_moves[info.phis.range()].iter().for_each(|pass| self.define(&mut vars[pass.phi], position));
                    if info.loop_end != 0 {
                        self.close_loop(vars, info);
                    }
                }
                InstKind::Jump(number) | InstKind::Branch(number) => {
                    let edge = edges[number as usize];
                    let info = &mut labels[edge.label.0 as usize];
                    let is_back_edge = info.position == 0;
                    if is_back_edge {
                        info.loop_end = position;
                        self.open_loop();
                    }
                    for &PhiMove { source, phi } in &phi_moves[edge.phi_moves.range()] {
                        let Some(variable) = vars.get_mut(source.0 as usize) else { continue };
                        if is_back_edge || variable.hint == Var::NONE {
                            variable.hint = phi;
                        }
                        self.record_use(source, variable, position, 0);
                    }
                }
            }
            position -= 1;
        }
    }

    #[inline]
    fn visit_inst<Op>(&mut self, vars: &mut [VarInfo], inst: &Inst<Op>, position: u32) {
        let (mut hint, mut class) = (Var::NONE, None);
        if let Some(result) = vars.get_mut(inst.def.0 as usize) {
            self.define(result, position);
            class = Some(result.class as usize);
            hint = if inst.tied { result.hint } else { hint };
        }
        for_each_operand(
            #[inline(always)]
            |k| {
                let Some(variable) = vars.get_mut(inst.uses[k].0 as usize) else { return };
                if variable.end == 0 && inst.reuse >> k & 1 != 0 && !variable.is_remat {
                    class = None;
                    variable.hint = std::mem::replace(&mut hint, Var::NONE);
                }
                self.record_use(inst.uses[k], variable, position, 2 - u32::from(inst.memory >> k & 1));
            },
        );
        // A result that takes no operand's register needs one beside them.
        if let Some(class) = class {
            self.scope.peak[class] = self.scope.peak[class].max(self.scope.live[class] + 1);
        }
    }

    #[inline]
    fn define(&mut self, variable: &mut VarInfo, position: u32) {
        (variable.start, variable.end) = (position, variable.end.max(position));
        let class = variable.class as usize;
        self.scope.peak[class] = self.scope.peak[class].max(self.scope.live[class]);
        self.scope.live[class] -= i32::from(variable.counted);
    }

    #[inline(always)]
    fn record_use(&mut self, var: Var, variable: &mut VarInfo, position: u32, weight: u32) {
        variable.end = variable.end.max(position);
        if variable.depth < self.scope.depth {
            self.record_invariant_use(var, &mut variable.invariant_index, weight);
        } else if !variable.counted && variable.depth == self.scope.depth {
            variable.counted = true;
            self.scope.live[variable.class as usize] += 1;
        }
    }

    /// Adds to what the innermost open loop uses.
    #[inline]
    fn record_invariant_use(&mut self, var: Var, index: &mut u32, weight: u32) {
        match self.used.get_mut(*index as usize) {
            Some(invariant) if *index >= self.scope.first_used => {
                invariant.weight = invariant.weight.saturating_add(weight)
            }
            _ => {
                let outer = std::mem::replace(index, self.used.len() as u32);
                self.used.push(Invariant { var, weight, outer });
            }
        }
    }

    fn open_loop(&mut self) {
        let inner = Scope { depth: self.scope.depth + 1, first_used: self.used.len() as u32, ..Scope::default() };
        self.outer_scopes.push(Scope { has_inner_loop: true, ..self.scope });
        self.scope = inner;
    }

    /// Records a loop's pressure and invariants. A rematerializable variable is an invariant of innermost loops only.
    fn close_loop(&mut self, vars: &mut [VarInfo], info: &mut LabelInfo) {
        let Scope { has_inner_loop, first_used, mut peak, .. } = self.scope;
        (info.has_inner_loop, info.pressure) = (has_inner_loop, peak);
        self.scope = self.outer_scopes.pop().expect("the loop was opened");
        let start = self.invariants.len() as u32;
        for invariant in self.used.drain(first_used as usize..) {
            let variable = &mut vars[invariant.var];
            variable.invariant_index = invariant.outer;
            if !(variable.is_remat && has_inner_loop) {
                peak[variable.class as usize] += i32::from(variable.is_remat);
                self.invariants.push(invariant);
            }
        }
        info.invariants = Span { start, end: self.invariants.len() as u32 };
        for index in info.invariants.range() {
            let Invariant { var, weight, .. } = self.invariants[index];
            if !vars[var].is_remat {
                self.record_use(var, &mut vars[var], info.loop_end, weight.saturating_mul(NESTED_WEIGHT));
            }
        }
        for (class, inner) in peak.into_iter().enumerate() {
            self.scope.peak[class] = self.scope.peak[class].max(self.scope.live[class] + inner);
        }
    }
}

/// The uses of each variable, in order. They are listed only if registers run out.
#[derive(Default)]
pub(super) struct NextUses {
    /// For each variable, its first link that is not before the current position.
    heads: Vec<u32>,
    /// The position of a use, and the next link.
    links: Vec<(u32, u32)>,
}

impl NextUses {
    pub fn clear(&mut self) {
        self.heads.clear();
    }

    pub fn build_once<Op>(&mut self, reversed: &[Inst<Op>], edges: &[Edge], phi_moves: &[PhiMove], vars: usize) {
        if !self.heads.is_empty() {
            return;
        }
        self.heads.resize(vars, u32::MAX);
        self.links.clear();
        for (inst, position) in reversed.iter().zip((1..reversed.len() as u32 + 1).rev()) {
            let mut link = |var: Var| {
                if let Some(head) = self.heads.get_mut(var.0 as usize) {
                    let next = std::mem::replace(head, self.links.len() as u32);
                    self.links.push((position, next));
                }
            };
            inst.uses.into_iter().for_each(&mut link);
            if let InstKind::Jump(edge) | InstKind::Branch(edge) = inst.kind {
                phi_moves[edges[edge as usize].phi_moves.range()].iter().for_each(|pass| link(pass.source));
            }
        }
    }

    /// The first use of `var` from `position` on. `position` never decreases between calls.
    #[inline]
    pub fn find_next_use(&mut self, var: Var, position: u32) -> Option<u32> {
        let head = &mut self.heads[var.0 as usize];
        loop {
            let &(at, next) = self.links.get(*head as usize)?;
            if at >= position {
                return Some(at);
            }
            *head = next;
        }
    }
}
