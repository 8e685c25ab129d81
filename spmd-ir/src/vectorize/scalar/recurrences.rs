//! Classifies the values that a loop carries from one iteration to the next.

use smallvec::SmallVec;

use super::counter::{Counter, get_next_value, is_carried, match_induction};
use crate::ssa::{Function, Inst, Op, Value};
use crate::types::{Binary, Scalar};

/// The maximum number of instructions that run once for each lane.
const MAX_SEQUENTIAL_INSTS: usize = 24;

/// How vector code computes a loop-carried `Phi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    /// In closed form: each iteration applies this `Add` or `Sub` with this loop-invariant step.
    Induction(Binary, Value),
    /// In any order, by this associative and commutative operation.
    Reduction(Binary),
    /// As a constant. It changes rarely, as a running minimum and its index do, and an iteration that changes it bails
    /// out to scalar code.
    Invariant,
    /// One lane after another, from operands that are computed in vectors, as a float sum is.
    Sequential,
}

/// The loop-carried values of one loop.
pub struct Recurrences {
    /// Each `Phi` with its kind.
    pub phis: SmallVec<(Value, Recurrence), 4>,
    /// The instructions that depend on a [`Recurrence::Sequential`], in order.
    pub sequence: Vec<Value>,
    /// The operands of `sequence`, and the next values of its `Phi`s, that do not depend on one.
    pub inputs: Vec<Value>,
}

/// Returns the bits of the identity element of the reduction `op` on `ty`.
pub fn get_identity(op: Binary, ty: Scalar) -> u64 {
    match op {
        _ if ty.is_float() => ty.round(f64::NAN),
        Binary::Mul => 1,
        Binary::And => ty.all_ones(),
        Binary::Min => ty.wrap(ty.value_range().1),
        Binary::Max => ty.wrap(ty.value_range().0),
        _ => 0,
    }
}

impl Recurrences {
    /// Classifies the `Phi`s of the innermost loop at `header`. Returns `None` if an address, a store, a check or a
    /// branch depends on a sequential one.
    pub fn classify(function: &Function, header: Value, counter: Counter) -> Option<Self> {
        let classify_phi = |phi: Value| match () {
            () if let Some((op, step)) = match_induction(function, header, phi) => Recurrence::Induction(op, step),
            () if let Some(op) = match_reduction(function, header, phi) => Recurrence::Reduction(op),
            () if phi == counter.flag || is_running_extremum(function, header, phi) => Recurrence::Invariant,
            () => Recurrence::Sequential,
        };
        let phis: SmallVec<_, 4> = function.phis(header).map(|phi| (phi, classify_phi(phi))).collect();
        let sequential = || phis.iter().filter(|(_, kind)| *kind == Recurrence::Sequential).map(|&(phi, _)| phi);
        let (mut dependent, mut inputs): (Vec<_>, _) = (sequential().collect(), Vec::new());
        let (phi_count, end) = (dependent.len(), function[header].target());
        for value in function.region_body(header).map(Value::from_index) {
            let inst = &function[value];
            let ends_chain =
                inst.op == Op::Pass && (inst.target() > end || dependent[..phi_count].contains(&inst.target()));
            if ends_chain || !inst.operands().any(|operand| dependent.contains(&operand)) {
                continue;
            } else if !is_arithmetic(inst.op) || dependent.len() > MAX_SEQUENTIAL_INSTS {
                return None;
            }
            dependent.push(value);
        }
        // An instruction in a branch passes its result to a `Phi` of that branch, so all of these are unconditional.
        let sequence = dependent[phi_count..].to_vec();
        let next_values = sequential().map(|phi| get_next_value(function, header, phi));
        for operand in sequence.iter().flat_map(|&value| function[value].operands()).chain(next_values) {
            if !dependent.contains(&operand) && !inputs.contains(&operand) {
                inputs.push(operand);
            }
        }
        Some(Self { phis, sequence, inputs })
    }

    /// Each reduction's `Phi` and operation.
    pub fn iter_reductions(&self) -> impl Iterator<Item = (Value, Binary)> {
        self.phis
            .iter()
            .filter_map(|&(phi, kind)| if let Recurrence::Reduction(op) = kind { Some((phi, op)) } else { None })
    }

    /// The `Phi`s of this `kind`.
    pub fn iter_phis(&self, kind: Recurrence) -> impl Iterator<Item = Value> {
        self.phis.iter().filter(move |(_, own)| *own == kind).map(|&(phi, _)| phi)
    }
}

/// Whether `op` computes a value from its operands alone.
pub fn is_arithmetic(op: Op) -> bool {
    matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::MulAdd | Op::Cast | Op::Bitcast)
}

/// Returns the operation by which the loop at `header` reduces into `phi`, if nothing else reads the partial results.
fn match_reduction(function: &Function, header: Value, phi: Value) -> Option<Binary> {
    use Binary::*;
    let (end, is_float) = (function[header].target(), function[phi].ty.elem.is_float());
    let (mut partials, mut passed): (SmallVec<_, 8>, SmallVec<_, 8>) = (SmallVec::inline([phi]), SmallVec::new());
    let mut reduction = None;
    for value in function.region_body(header).map(Value::from_index) {
        let inst = &function[value];
        let uses = inst.args.map(|operand| partials.contains(&operand));
        match (inst.op, uses) {
            (Op::Phi, _) => match passed.iter().filter(|&&target| target == value).count() {
                0 => continue,
                2 => {}
                _ => return None,
            },
            (_, [false, false, false, false]) => continue,
            (Op::Pass, _) if inst.target() > end || inst.target() == phi => continue,
            (Op::Pass, _) if inst.target() > value => {
                passed.push(inst.target());
                continue;
            }
            (Op::Select, [false, true, true, _]) => {}
            (Op::Binary(op), [left, right, ..]) if left != right => {
                let op = if op == Sub && left { Add } else { op };
                let is_associative = matches!(op, Min | Max) || !is_float && matches!(op, Add | Mul | And | Or | Xor);
                (is_associative && *reduction.get_or_insert(op) == op).then_some(())?;
            }
            _ => return None,
        }
        partials.push(value);
    }
    reduction.filter(|_| partials.contains(&get_next_value(function, header, phi)))
}

/// Whether `phi` changes only where a value exceeds a loop-carried one, which is rare in unordered data.
fn is_running_extremum(function: &Function, header: Value, phi: Value) -> bool {
    use Binary::*;
    let next = get_next_value(function, header, phi);
    let is_extremum = |value: Value| {
        let next = || function[get_next_value(function, header, value)];
        let is_choice = |next: Inst| matches!(next.op, Op::Select | Op::Binary(Min | Max | Lesser | Greater));
        is_carried(function, header, value) && is_choice(next()) && next().args.contains(&value)
    };
    let condition = || function[function[next].args[0]];
    next == phi || is_extremum(phi) && (function[next].op != Op::Select || condition().operands().any(is_extremum))
}
