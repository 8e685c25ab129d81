//! Outlines the body of a loop as a function of the loop IR whose elements are the loop's iterations.
//!
//! | in the loop | in the function |
//! |---|---|
//! | a value from before the loop | a `Capture` |
//! | an induction variable | an affine function of `Dim(0)` |
//! | a reduction | an `Output` with one iteration's contribution |
//! | an input of the sequential instructions | an `Output`, after those of the reductions |
//! | an exit other than the counter's, or a change of an invariant | a `Check` |
//! | the stores to one location of a local array | one unconditional `Store`, after every load and check |
//!
//! So an iteration that bails out has changed nothing, and scalar code can repeat it.

use smallvec::SmallVec;

use super::counter::{Counter, get_next_value};
use super::recurrences::{Recurrence, Recurrences, get_identity, is_arithmetic};
use crate::ssa::{Address, Builder, Function, Inst, MemoryRegion, Op, Type, Value, Values};
use crate::types::{Binary, Compare, Scalar};

/// The maximum number of stores in a loop.
const MAX_STORES: usize = 16;
/// The maximum depth of the expression for the index of a store.
const MAX_INDEX_DEPTH: u32 = 10;

struct Outliner<'a> {
    source: &'a Function,
    header: Value,
    recurrences: &'a Recurrences,
    b: &'a mut Builder,
    /// What each instruction from the header on became.
    values: Vec<Value>,
    /// The locations that the loop stores, and what each holds at the insertion point.
    locations: SmallVec<(Address, Type), 4>,
    contents: Values,
    /// Each store of the source, with the index of its location.
    stores: SmallVec<(Value, usize), 4>,
}

/// Outlines the innermost loop at `header`. Returns `None` if it stores at an index that depends on data.
pub fn outline_loop(
    source: &Function,
    header: Value,
    counter: Counter,
    recurrences: &Recurrences,
    b: &mut Builder,
) -> Option<Function> {
    let body = source.region_body(header);
    b.start(None);
    b.location = source[header].location;
    let values = vec![Value::NONE; body.len() + 1];
    let (locations, contents, stores) = Default::default();
    let mut outliner = Outliner { source, header, recurrences, b, values, locations, contents, stores };
    outliner.define_phis(counter);
    for store in body.clone().map(Value::from_index).filter(|&value| matches!(source[value].op, Op::Store { .. })) {
        outliner.add_store(store)?;
    }
    for (value, inst) in source.iter_top_level(body).filter(|&(value, _)| value != counter.exit) {
        outliner.visit_inst(value, inst);
    }
    for phi in recurrences.iter_phis(Recurrence::Invariant).filter(|&phi| phi != counter.flag) {
        outliner.check_invariant(phi);
    }
    let contributions = recurrences.iter_reductions().map(|(phi, _)| get_next_value(source, header, phi));
    let outputs: Values =
        contributions.chain(recurrences.inputs.iter().copied()).map(|value| outliner.get_value(value)).collect();
    let Outliner { b, locations, contents, .. } = outliner;
    locations.iter().zip(contents).for_each(|(&(address, _), value)| b.store(address, Value::NONE, value));
    (0..).zip(outputs).for_each(|(k, value)| _ = b.push(Inst::new(Op::Output, Type::VOID, [value]).with_imm(k)));
    let mut function = Function::default();
    b.finish(&mut function);
    Some(function)
}

impl Outliner<'_> {
    fn capture(&mut self, value: Value) -> Value {
        self.b.push(Inst::new(Op::Capture, self.source[value].ty, []).with_imm(value.0.into()))
    }

    /// Returns what `value` became. Leaves and extensions from before the loop are copied, which keeps their ranges.
    fn get_value(&mut self, value: Value) -> Value {
        let Some(inst) = self.source.insts.get(value.index()) else { return Value::NONE };
        match inst.op {
            _ if value > self.header => self.values[value.index() - self.header.index()],
            // One instruction stands for each local array.
            Op::Address(MemoryRegion::Stack) => {
                let first = self.source.iter().find(|(_, other)| (other.op, other.imm) == (inst.op, inst.imm));
                self.capture(first.map_or(value, |(first, _)| first))
            }
            Op::Const | Op::Undef | Op::Arg(_) | Op::Address(_) | Op::Base | Op::Extent(_) | Op::Stride(_) => {
                self.b.push(*inst)
            }
            Op::Cast if inst.ty.elem.is_int() && self.source[inst.args[0]].ty.elem.bits() < inst.ty.elem.bits() => {
                let operand = self.capture(inst.args[0]);
                self.b.cast(inst.ty.elem, operand)
            }
            _ => self.capture(value),
        }
    }

    fn set_value(&mut self, value: Value, result: Value) {
        self.values[value.index() - self.header.index()] = result;
    }

    fn define_phis(&mut self, counter: Counter) {
        let index = self.b.push(Inst::new(Op::Dim(0), Type::U64, []));
        let is_index = counter.is_index(self.source);
        let start = if is_index { self.capture(counter.phi) } else { self.b.u64(0) };
        let iteration = self.b.sub(index, start);
        for &(phi, kind) in &self.recurrences.phis {
            let ty = self.source[phi].ty.elem;
            let result = match kind {
                _ if phi == counter.phi && is_index => index,
                Recurrence::Induction(op, step) => {
                    let (initial, step, iteration) =
                        (self.capture(phi), self.get_value(step), self.b.cast(ty, iteration));
                    let distance = self.b.mul(iteration, step);
                    self.b.binary(op, initial, distance)
                }
                Recurrence::Reduction(op) => self.b.constant(ty, get_identity(op, ty)),
                Recurrence::Invariant => self.capture(phi),
                Recurrence::Sequential => Value::NONE,
            };
            self.set_value(phi, result);
        }
    }

    /// Computes and checks `index` at the start of the iteration, if it depends only on induction variables.
    fn hoist_index(&mut self, index: Value, depth: u32) -> Option<Value> {
        let Some(inst) = self.source.insts.get(index.index()).filter(|_| index > self.header) else {
            return Some(self.get_value(index));
        };
        let is_induction =
            |&(phi, kind): &(Value, Recurrence)| phi == index && matches!(kind, Recurrence::Induction(..));
        if self.recurrences.phis.iter().any(is_induction) {
            return Some(self.get_value(index));
        }
        let depth = depth.checked_sub(1).filter(|_| inst.op == Op::Bound || is_arithmetic(inst.op))?;
        let mut args = inst.args;
        for arg in &mut args {
            *arg = self.hoist_index(*arg, depth)?;
        }
        Some(self.b.push(Inst { args, ..*inst }))
    }

    fn find_location(&self, address: Address, ty: Type) -> Option<usize> {
        self.locations.iter().position(|&location| location == (address, ty))
    }

    fn add_store(&mut self, value: Value) -> Option<()> {
        let store = &self.source[value];
        self.b.location = store.location;
        let (base, index) = (self.get_value(store.args[0]), self.hoist_index(store.args[1], MAX_INDEX_DEPTH)?);
        let (address, ty) = (Address { base, index, ..store.address() }, self.source[store.args[3]].ty);
        let position = self.find_location(address, ty).unwrap_or(self.locations.len());
        if position == self.locations.len() {
            self.locations.push((address, ty));
            self.contents.push(self.b.load_mutable(ty, address, Value::NONE));
        }
        self.stores.push((value, position));
        (self.stores.len() <= MAX_STORES).then_some(())
    }

    fn visit_inst(&mut self, value: Value, inst: &Inst) {
        if matches!(inst.op, Op::Pass | Op::Phi) || self.recurrences.sequence.contains(&value) {
            return;
        }
        self.b.location = inst.location;
        let copy = Inst { args: inst.args.map(|arg| self.get_value(arg)), ..*inst };
        let result = match inst.op {
            Op::If => return self.visit_branch(value, copy.args[0]),
            Op::Exit => return self.check_condition(copy.args[0], false),
            Op::Store { .. } => {
                let &(_, position) = self.stores.iter().find(|store| store.0 == value).expect("it has a location");
                self.contents[position] = copy.args[3];
                return;
            }
            Op::Load { mutable: true, .. } if let Some(position) = self.find_location(copy.address(), inst.ty) => {
                self.contents[position]
            }
            // The identity of a float reduction is a NaN, which the builder does not fold.
            Op::Binary(Binary::Min | Binary::Max) if let Some(other) = self.match_nan_operand(&copy) => other,
            _ => self.b.push(copy),
        };
        self.set_value(value, result);
    }

    /// Returns the other operand of `inst`, if one is a constant NaN.
    fn match_nan_operand(&self, inst: &Inst) -> Option<Value> {
        let ([a, b, ..], ty) = (inst.args, inst.ty.elem);
        let is_nan = |value| ty.is_float() && self.b.as_constant(value).is_some_and(|bits| ty.to_float(bits).is_nan());
        if is_nan(a) { Some(b) } else { is_nan(b).then_some(a) }
    }

    fn visit_branch(&mut self, first: Value, condition: Value) {
        let (source, before) = (self.source, self.contents.clone());
        let second = source[first].target();
        let phis = source.phis(source[second].target());
        let visit_arm = |this: &mut Self, header: Value| {
            this.contents.clone_from(&before);
            source.iter_top_level(source.region_body(header)).for_each(|(value, inst)| this.visit_inst(value, inst));
            let passed = source.passed_values(source[header].target(), phis.len());
            let mut results: Values = passed.map(|value| this.get_value(value)).collect();
            results.extend(&this.contents);
            results
        };
        self.b.begin_if(condition);
        let then_values = visit_arm(self, first);
        self.b.begin_else();
        let else_values = visit_arm(self, second);
        let results = self.b.end_if(&then_values, &else_values);
        self.contents = results[phis.len()..].into();
        phis.zip(results).for_each(|(phi, result)| self.set_value(phi, result));
    }

    fn check_condition(&mut self, condition: Value, expected: bool) {
        let holds = if expected { condition } else { self.b.not(condition) };
        self.b.push(Inst::new(Op::Check, Type::VOID, [holds]));
    }

    /// Checks that the iteration leaves the bits of `phi` as they are.
    fn check_invariant(&mut self, phi: Value) {
        let (old, new) = (self.get_value(phi), self.get_value(get_next_value(self.source, self.header, phi)));
        let (condition, expected) = match self.b[new] {
            Inst { op: Op::Select, args: [condition, a, b, _], .. } if a == old || b == old => (condition, a == old),
            Inst { op: Op::Binary(Binary::Lesser), args: [a, b, ..], .. } if b == old => {
                (self.b.compare(Compare::Lt, a, b), false)
            }
            Inst { op: Op::Binary(Binary::Greater), args: [a, b, ..], .. } if b == old => {
                (self.b.compare(Compare::Lt, b, a), false)
            }
            Inst { ty, .. } => {
                let bits = Scalar::int(ty.bytes(), false);
                let [old, new] =
                    [old, new].map(|value| if ty.elem.is_float() { self.b.bitcast(bits, value) } else { value });
                (self.b.compare(Compare::Eq, old, new), true)
            }
        };
        self.check_condition(condition, expected);
    }
}
