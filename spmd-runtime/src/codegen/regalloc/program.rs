//! Machine instructions on variables, each of which is defined once.

use std::ops::{Index, IndexMut, Range};

use super::{Reg, RegClass};

/// The maximum number of operands of an instruction.
pub const MAX_OPERANDS: usize = 5;

/// Calls `visit` with the number of each operand. A loop would be left rolled, at twice the cost.
#[inline(always)]
pub(super) fn for_each_operand(mut visit: impl FnMut(usize)) {
    const { assert!(MAX_OPERANDS == 5) };
    visit(0);
    visit(1);
    visit(2);
    visit(3);
    visit(4);
}

/// A value that needs a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var(pub u32);

impl Var {
    /// An absent result or operand.
    pub const NONE: Self = Self(u32::MAX);
}

/// A jump target. Control reaches it only by an edge, and a loop has one back edge to its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

/// An instruction's effect on control flow and registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstKind {
    /// It only defines its result.
    Plain,
    /// It also overwrites the [clobbered](super::Registers::clobbered) registers, which no operand is put in.
    Clobbering,
    /// It binds a label.
    Label(Label),
    /// It takes the [edge](Program::add_edge) with this index.
    Jump(u32),
    /// It takes that edge on a condition, which needs no register.
    Branch(u32),
}

/// One instruction, or a fixed sequence of them.
#[derive(Clone, Copy, Debug)]
pub struct Inst<Op> {
    /// The emitter's description.
    pub op: Op,
    /// The allocator's description.
    pub kind: InstKind,
    /// Its result.
    pub def: Var,
    /// Its operands.
    pub uses: [Var; MAX_OPERANDS],
    /// A bit for each operand whose register the result may take.
    pub reuse: u8,
    /// Whether it costs a copy if the result takes none of those.
    pub tied: bool,
    /// A bit for each operand that can be a memory operand. At most one is.
    pub memory: u8,
}

/// A transfer of control.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub label: Label,
    pub phi_moves: Span,
}

/// Assigns `source`, or an undefined value if it is absent, to a variable that a label defines.
#[derive(Clone, Copy, Debug)]
pub(super) struct PhiMove {
    pub source: Var,
    pub phi: Var,
}

/// All that is known about a variable.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct VarInfo {
    pub class: RegClass,
    /// Whether the emitter can rematerialize it anywhere. Then no instruction defines it.
    pub is_remat: bool,
    /// The number of loops around its definition.
    pub depth: u16,
    /// Whether the backward pass counts it as live.
    pub counted: bool,
    /// The register that it was last in.
    pub reg: Reg,
    /// For a phi, its register at its label.
    pub phi_reg: Reg,
    /// The position of its definition, counted from 1; 0 if it has none.
    pub start: u32,
    /// The last position that needs it.
    pub end: u32,
    /// The phi whose register would save it a move.
    pub hint: Var,
    /// The offset of its stack slot, or [`NO_SLOT`].
    pub slot: u32,
    /// Its latest index in the list of the open loops' invariants.
    pub invariant_index: u32,
}

pub(super) const NO_SLOT: u32 = u32::MAX;

impl Index<Var> for [VarInfo] {
    type Output = VarInfo;

    #[inline]
    fn index(&self, var: Var) -> &VarInfo {
        &self[var.0 as usize]
    }
}

impl IndexMut<Var> for [VarInfo] {
    #[inline]
    fn index_mut(&mut self, var: Var) -> &mut VarInfo {
        &mut self[var.0 as usize]
    }
}

/// What is known about a label.
#[derive(Clone, Debug, Default)]
pub(super) struct LabelInfo {
    /// The moves of one incoming edge, which name its phis.
    pub phis: Span,
    pub position: u32,
    /// The position of its back edge; 0 if it is not a loop header.
    pub loop_end: u32,
    pub has_inner_loop: bool,
    /// For each class, the peak number of registers for the loop's own variables and its inner loops.
    pub pressure: [i32; RegClass::COUNT],
    /// The loop's part of the list of invariants.
    pub invariants: Span,
    /// Once an edge has reached the label, the index of its register state.
    pub state_index: Option<u32>,
}

/// A part of a list.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A function for the allocator. Its memory is reused from one function to the next.
pub struct Program<Op> {
    /// The instructions, last first, which is the order that they are selected and analysed in.
    pub reversed: Vec<Inst<Op>>,
    pub(super) vars: Vec<VarInfo>,
    pub(super) edges: Vec<Edge>,
    pub(super) phi_moves: Vec<PhiMove>,
    pub(super) labels: Vec<LabelInfo>,
}

impl<Op> Default for Program<Op> {
    fn default() -> Self {
        Self { reversed: Vec::new(), vars: Vec::new(), edges: Vec::new(), phi_moves: Vec::new(), labels: Vec::new() }
    }
}

impl<Op> Program<Op> {
    /// Empties the program.
    pub fn clear(&mut self) {
        self.reversed.clear();
        self.vars.clear();
        self.edges.clear();
        self.phi_moves.clear();
        self.labels.clear();
    }

    /// Adds a variable that is defined inside `depth` loops. Without a depth, it is rematerialized at its uses.
    #[inline]
    pub fn add_var(&mut self, class: RegClass, depth: Option<u16>) -> Var {
        let (reg, phi_reg, hint, slot, invariant_index) = (Reg::NONE, Reg::NONE, Var::NONE, NO_SLOT, u32::MAX);
        let (is_remat, depth, counted, start, end) = (depth.is_none(), depth.unwrap_or(0), false, 0, 0);
        let info = VarInfo { class, is_remat, depth, counted, reg, phi_reg, start, end, hint, slot, invariant_index };
        self.vars.push(info);
        Var(self.vars.len() as u32 - 1)
    }

    /// Adds a label.
    #[inline]
    pub fn add_label(&mut self) -> Label {
        self.labels.push(LabelInfo::default());
        Label(self.labels.len() as u32 - 1)
    }

    /// Makes the next edge assign `source`, or an undefined value if it is absent, to a `phi` of its label.
    #[inline]
    pub fn add_phi_move(&mut self, source: Var, phi: Var) {
        self.phi_moves.push(PhiMove { source, phi });
    }

    /// Adds an edge to `label` with the phi moves that were added since the last one, and returns its index.
    #[inline]
    pub fn add_edge(&mut self, label: Label) -> u32 {
        let phi_moves =
            Span { start: self.edges.last().map_or(0, |edge| edge.phi_moves.end), end: self.phi_moves.len() as u32 };
        self.labels[label.0 as usize].phis = phi_moves;
        self.edges.push(Edge { label, phi_moves });
        self.edges.len() as u32 - 1
    }
}
