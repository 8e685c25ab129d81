//! Checks a function, so that a fault is reported by the pass that introduces it.
//!
//! The invariants:
//! - Markers nest and point to one another. An `Exit` names an open loop or block.
//! - An operand is an earlier value of a region that is still open.
//! - `Phi`s directly follow a `Loop` or the end of a region. The `Pass`es directly before each marker that leads
//!   there assign each of those `Phi`s once, with a value of its type, and no other `Pass` exists.
//! - Each instruction has the operands and types that [`Op`] describes.
//! - The function holds only what its [`Level`] allows, and ends as that level requires.

use super::{Function, Inst, Op, Value, typing};

/// Which of the two forms a function is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The loop IR, for one element.
    Loop,
    /// The vector IR, for a subrange of elements.
    Vector,
}

/// An instruction that breaks a rule of the IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("instruction {} {problem}", at.0)]
pub struct InvalidInst {
    /// The instruction.
    pub at: Value,
    /// What is wrong with it.
    pub problem: &'static str,
}

impl Function {
    /// Checks that the function is well-formed and well-typed at `level`.
    pub fn verify(&self, level: Level) -> Result<(), InvalidInst> {
        let mut verifier = Verifier { function: self, level, depths: Vec::new(), open: Vec::new() };
        for (at, inst) in self.iter() {
            verifier.check_inst(at, inst).map_err(|problem| InvalidInst { at, problem })?;
        }
        let returns = self.insts.last().is_some_and(|inst| inst.op == Op::Return);
        match verifier.open.last() {
            Some(&at) => Err(InvalidInst { at, problem: "opens a region that never ends" }),
            None if level == Level::Vector && !returns => {
                Err(InvalidInst { at: Value::from_index(self.insts.len()), problem: "should be a return" })
            }
            None => Ok(()),
        }
    }
}

/// Success, or what is wrong with the current instruction.
type CheckResult = Result<(), &'static str>;

fn require(condition: bool, problem: &'static str) -> CheckResult {
    if condition { Ok(()) } else { Err(problem) }
}

struct Verifier<'a> {
    function: &'a Function,
    level: Level,
    /// For each instruction so far, the number of regions that were open after it.
    depths: Vec<usize>,
    /// The markers that began the open regions, outermost first.
    open: Vec<Value>,
}

impl Verifier<'_> {
    fn op(&self, index: usize) -> Option<Op> {
        self.function.insts.get(index).map(|inst| inst.op)
    }

    fn check_inst(&mut self, at: Value, inst: &Inst) -> CheckResult {
        require(inst.operands().all(|operand| self.is_in_scope(operand)), "uses a value that is not in scope")?;
        require(typing::is_well_typed(self.function, inst), "has the wrong operands or type")?;
        self.check_level(at, inst)?;
        self.check_control(at, inst)?;
        self.depths.push(self.open.len());
        Ok(())
    }

    fn is_in_scope(&self, value: Value) -> bool {
        // A region that is open at the value's depth is the value's own if it began before the value.
        let depth = self.depths.get(value.index());
        depth.is_some_and(|&depth| depth == 0 || self.open.get(depth - 1).is_some_and(|&header| header < value))
    }

    fn check_level(&self, at: Value, inst: &Inst) -> CheckResult {
        use Op::*;
        let next = self.op(at.index() + 1);
        if self.level == Level::Vector {
            let loop_only =
                matches!(inst.op, Dim(_) | Base | Extent(_) | Stride(_) | Previous | Capture | Output | Bound | Check);
            require(!loop_only, "belongs to the loop IR")?;
            return require(inst.op != Return || next.is_none(), "is not last");
        }
        let vector_only = matches!(inst.op, Block | Prefetch { .. } | Fence | Return);
        require(!vector_only && inst.ty.lanes <= 1, "belongs to the vector IR")?;
        require(inst.op != Exit || self.open.last() == Some(&inst.target()), "is not directly in its loop")?;
        require(inst.op != Output || matches!(next, None | Some(Output)), "is not last")
    }

    fn check_control(&mut self, at: Value, inst: &Inst) -> CheckResult {
        use Op::*;
        let target = inst.target();
        match inst.op {
            If | Block => self.open.push(at),
            Loop => {
                self.open.push(at);
                self.check_passes(at, at)?;
            }
            Else => {
                self.close_region(at, If)?;
                self.open.push(at);
                self.check_passes(at, target)?;
            }
            EndIf => {
                let middle = self.close_region(at, Else)?;
                let first = self.function.insts.get(target.index());
                require(first.is_some_and(|first| first.op == If && first.target() == middle), "names another `If`")?;
                self.check_passes(at, at)?;
            }
            EndLoop | EndBlock => {
                let header = self.close_region(at, if inst.op == EndLoop { Loop } else { Block })?;
                require(header == target, "names another region")?;
                self.check_passes(at, if inst.op == EndLoop { header } else { at })?;
            }
            Exit => {
                let is_open =
                    self.open.binary_search(&target).is_ok() && matches!(self.function[target].op, Loop | Block);
                require(is_open, "names no open loop or block")?;
                self.check_passes(at, self.function[target].target())?;
            }
            Pass => {
                let next = self.op(at.index() + 1);
                let precedes_marker = matches!(next, Some(Pass | Loop | Else | EndIf | EndLoop | EndBlock | Exit));
                require(precedes_marker, "does not precede a marker")?;
            }
            Phi => {
                let previous = self.op(at.index().wrapping_sub(1));
                require(matches!(previous, Some(Phi | Loop | EndIf | EndLoop | EndBlock)), "does not follow a marker")?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Closes the innermost region, whose header must be an `expected` marker, and returns that header.
    fn close_region(&mut self, at: Value, expected: Op) -> Result<Value, &'static str> {
        let fits = |&header: &Value| self.function[header].op == expected && self.function[header].target() == at;
        self.open.pop().filter(fits).ok_or("does not match the marker that opens its region")
    }

    /// Checks that the `Pass`es before the marker `from` assign exactly the `Phi`s after the marker `to`.
    fn check_passes(&self, from: Value, to: Value) -> CheckResult {
        let passes = self.function.insts[..from.index()].iter().rev().take_while(|inst| inst.op == Op::Pass);
        let mut assigned: Vec<_> = passes.map(|pass| (pass.target(), self.function[pass.args[0]].ty)).collect();
        assigned.sort_unstable_by_key(|&(phi, _)| phi);
        let after = self.function.insts.get(to.index() + 1..).unwrap_or_default();
        let phis = after.iter().take_while(|inst| inst.op == Op::Phi).zip(to.index() + 1..);
        let phis = phis.map(|(phi, at)| (Value::from_index(at), phi.ty));
        require(phis.eq(assigned), "follows passes that do not match its phis")
    }
}
