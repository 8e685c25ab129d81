//! Dependences through local arrays between the iterations of an outlined loop.
//!
//! A vector iteration makes all its loads before its stores. That is wrong only if an access follows a store to the same
//! location within one vector iteration.

use smallvec::SmallVec;

use crate::analysis::{Hoist, LaneRate, ValueInfo};
use crate::ssa::{Function, Inst, Op, Type, Value};
use crate::types::{Binary, Compare};
use crate::vectorize::context::Context;

/// The maximum depth of the expression for an index that is compared at compile time.
const MAX_INDEX_DEPTH: u32 = 8;
/// The maximum number of dependences that are tested at run time.
const MAX_TESTS: usize = 8;

/// A store and another access to its array, whose distance is known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    store: Value,
    other: Value,
    /// The bytes by which the store advances in each iteration. `other` advances alike, or not at all.
    stride: i64,
}

/// A sum of values with coefficients, and a constant. It wraps.
#[derive(Default)]
struct LinearForm {
    terms: SmallVec<(Value, i64), 8>,
    constant: i64,
}

impl LinearForm {
    /// Adds the address of `access`, relative to its array, times `sign`.
    fn add_address(&mut self, body: &Function, access: Value, sign: i64) {
        let address = body[access].address();
        self.constant = self.constant.wrapping_add(sign * i64::from(address.offset));
        if let Some(index) = address.index.to_option() {
            self.add_term(body, index, sign * i64::from(address.scale), MAX_INDEX_DEPTH);
        }
    }

    fn add_term(&mut self, body: &Function, value: Value, factor: i64, depth: u32) {
        let (inst, [a, b, ..]) = (body[value], body[value].args);
        let constant = || (body[b].op == Op::Const).then_some(body[b].imm as i64);
        match inst.op {
            Op::Const => self.constant = self.constant.wrapping_add(factor.wrapping_mul(inst.imm as i64)),
            Op::Bound if depth > 0 => self.add_term(body, a, factor, depth - 1),
            Op::Binary(op @ (Binary::Add | Binary::Sub)) if depth > 0 => {
                self.add_term(body, a, factor, depth - 1);
                self.add_term(body, b, if op == Binary::Add { factor } else { factor.wrapping_neg() }, depth - 1);
            }
            Op::Binary(op @ (Binary::Mul | Binary::Shl))
                if depth > 0
                    && let Some(constant) = constant() =>
            {
                self.add_term(body, a, op.eval(Type::U64.elem, factor as u64, constant as u64) as i64, depth - 1);
            }
            _ => match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            },
        }
    }
}

/// Returns the bytes by which `access` advances in each iteration, if that is constant and a preheader computes its index.
fn get_stride(body: &Function, infos: &[ValueInfo], access: Value) -> Option<i64> {
    let address = body[access].address();
    // A branch that is hoisted as a unit keeps its values to itself, and skips an arm that cannot be taken.
    let hides_index = |(header, _): (Value, &Inst)| {
        (header.index() + 1..body.find_region_end(header).index()).contains(&address.index.index())
            && infos[header.index()].hoist != Hoist::No
    };
    match infos.get(address.index.index()).map(|info| (info.rate, info.hoist)) {
        Some(_) if body.iter().any(hides_index) => None,
        Some((_, Hoist::No)) => None,
        None | Some((LaneRate::Uniform, _)) => Some(0),
        Some((LaneRate::Affine(stride), _)) => Some(i64::from(stride?) * i64::from(address.scale)),
        Some((LaneRate::Varying, _)) => None,
    }
}

/// Returns the dependences of `body` to test at run time, or `None` if `lanes` iterations cannot run at once.
pub fn find_dependences(body: &Function, infos: &[ValueInfo], lanes: u32) -> Option<Vec<Dependence>> {
    let accesses =
        || body.iter().filter(|(_, inst)| matches!(inst.op, Op::Store { .. } | Op::Load { mutable: true, .. }));
    let mut dependences = Vec::new();
    for (store, inst) in accesses().filter(|(_, inst)| inst.ty == Type::VOID) {
        let stride = get_stride(body, infos, store).filter(|&stride| stride != 0)?;
        let is_conflict = |&(other, access): &(Value, &Inst)| {
            // The outliner has forwarded the store to every later load of its own location.
            let is_own_load = access.address() == inst.address() && access.ty == body[inst.args[3]].ty;
            other != store && access.args[0] == inst.args[0] && !is_own_load
        };
        for (other, _) in accesses().filter(is_conflict) {
            get_stride(body, infos, other).filter(|&own| own == 0 || own == stride)?;
            let mut distance = LinearForm::default();
            distance.add_address(body, store, stride.signum());
            distance.add_address(body, other, -stride.signum());
            if distance.terms.iter().any(|term| term.1 != 0) {
                dependences.push(Dependence { store, other, stride });
            } else if distance.constant % stride == 0
                && (0..stride.abs() * i64::from(lanes)).contains(&distance.constant)
            {
                return None;
            }
        }
    }
    (dependences.len() <= MAX_TESTS).then_some(dependences)
}

impl Dependence {
    /// Bails out unless the iterations from the current version's start up to `limit` can run in vectors.
    pub fn emit_test(self, cx: &mut Context<'_>, limit: Value) {
        let (start, other_index) = (cx.version.start, cx.element[self.other].args[1]);
        let [store, other] = [self.store, self.other].map(|access| {
            let address = cx.element[access].address();
            let index = match address.index.to_option() {
                Some(index) => cx.get_affine(index).evaluate_at(&mut cx.b, start),
                None => cx.b.u64(0),
            };
            let bytes = cx.b.binary_imm(Binary::Mul, index, address.scale.into());
            cx.b.binary_imm(Binary::Add, bytes, i64::from(address.offset) as u64)
        });
        // A uniform load is hoisted, so no iteration may store there.
        let (from, to, count) = match cx.info(other_index).is_uniform() {
            true => (store, other, cx.b.sub(limit, start)),
            false => (other, store, cx.b.u64(cx.plan.main_lanes.into())),
        };
        let distance = if self.stride > 0 { cx.b.sub(to, from) } else { cx.b.sub(from, to) };
        let span = cx.b.binary_imm(Binary::Mul, count, self.stride.unsigned_abs());
        let overlaps = cx.b.compare(Compare::Lt, distance, span);
        cx.bail_if(overlaps);
    }
}
