//! Scalar replacement of local arrays: while a kernel is specialized, each scalar of such an array is an SSA value.
//!
//! Unrolling makes most indices constant. A dynamic index becomes a chain of selects, which beats a gather but loses to
//! the plain load that a uniform index would be. So the first attempt replaces every array, and those that would be
//! faster in memory stay there in the next attempt.

use std::ops::Range;

use smallvec::SmallVec;

use crate::limits::MAX_MERGES;
use crate::ssa::{Builder, Inst, KernelBody, LocalArray, MemoryRegion, Op, Value, Values};
use crate::types::{Binary, Compare};

/// The maximum number of scalars that a dynamic index selects among.
const MAX_CHOICES: usize = 16;
/// The maximum number of replaced scalars, over all arrays.
const MAX_SLOTS: usize = 1024;
/// In this attempt, every array stays in memory.
const MAX_ATTEMPTS: usize = 4;
/// The instructions of a gather or a scatter.
const GATHER_COST: f32 = 64.0;
/// The trip count that every loop is assumed to have.
const ASSUMED_TRIP_COUNT: f32 = 8.0;

/// Indices of replaced scalars.
pub(super) type Slots = SmallVec<usize, 16>;

/// Where a local array is stored.
#[derive(Clone, Copy)]
enum Storage {
    /// In the slots from this one on.
    Slots(usize),
    /// At this offset of the stack.
    Stack(u32),
}

/// What is known about a local.
#[derive(Clone, Copy)]
struct LocalState {
    storage: Storage,
    /// The instructions that replacement has saved in this attempt. Once negative at the end of one, it stays negative.
    saving: f32,
}

/// An access to slots at a dynamic index.
struct DynamicAccess {
    local: usize,
    /// The index, in the source.
    index: Value,
    choices: usize,
    /// Its estimated execution count.
    weight: f32,
}

/// The local arrays of a kernel, and their contents at the insertion point.
#[derive(Default)]
pub(super) struct ScalarReplacement {
    locals: Vec<LocalState>,
    slots: Vec<Value>,
    /// The index of each store to a replaced array, and the slots that it may assign.
    stores: Vec<(usize, Range<usize>)>,
    dynamic_accesses: Vec<DynamicAccess>,
    attempt_count: usize,
    /// The number of values that this attempt has passed across the edges of regions.
    merges: usize,
    /// The number of loops that are open.
    pub loop_depth: i32,
}

/// The local that starts at the stack `address` of the source.
fn find_local(body: &KernelBody, rewrite_address: &Inst) -> Option<usize> {
    let is_before = |local: &LocalArray| u64::from(local.offset) <= rewrite_address.imm;
    (rewrite_address.op == Op::Address(MemoryRegion::Stack)).then(|| body.locals.partition_point(is_before) - 1)
}

/// The local that an instruction of the source loads or stores.
fn find_accessed_local(body: &KernelBody, inst: &Inst) -> Option<usize> {
    inst.op.scale().and_then(|_| find_local(body, &body.function[inst.args[0]]))
}

/// Returns the index of the scalar at `offset`.
fn find_field(local: &LocalArray, offset: u64) -> Option<usize> {
    local.scalar_fields.binary_search_by_key(&offset, |field| field.0.into()).ok()
}

impl ScalarReplacement {
    /// Starts a compile.
    pub fn reset(&mut self) {
        self.locals.clear();
        self.attempt_count = 0;
    }

    /// Starts an attempt, in which each local has slots unless that has proved slower.
    pub fn start_attempt(&mut self, body: &KernelBody, b: &mut Builder) {
        self.locals.resize(body.locals.len(), LocalState { storage: Storage::Slots(0), saving: 0.0 });
        self.slots.clear();
        self.stores.clear();
        self.dynamic_accesses.clear();
        (self.attempt_count, self.merges) = (self.attempt_count + 1, 0);
        for (state, local) in self.locals.iter_mut().zip(&body.locals) {
            let first = self.slots.len();
            let fits = !local.scalar_fields.is_empty() && first + local.scalar_fields.len() <= MAX_SLOTS;
            if fits && state.saving >= 0.0 && self.attempt_count < MAX_ATTEMPTS {
                self.slots.extend(local.scalar_fields.iter().map(|field| b.undef(field.1)));
                *state = LocalState { storage: Storage::Slots(first), saving: 0.0 };
            } else {
                state.storage = Storage::Stack(b.reserve_stack(local.size.next_multiple_of(8), 8));
            }
        }
        for (at, inst) in body.function.iter().take_while(|_| !self.slots.is_empty()) {
            if let (Op::Store { .. }, Some((local, first))) = (inst.op, self.find_replaced_local(body, inst)) {
                let only = find_field(&body.locals[local], inst.imm).filter(|_| inst.args[1] == Value::NONE);
                let fields = only.map_or(0..body.locals[local].scalar_fields.len(), |field| field..field + 1);
                self.stores.push((at.index(), first + fields.start..first + fields.end));
            }
        }
    }

    /// Whether [`ScalarReplacement::finish_attempt`] needs the rates of indices.
    pub fn has_dynamic_accesses(&self) -> bool {
        !self.dynamic_accesses.is_empty()
    }

    /// Ends an attempt, and returns whether its code is final. `is_uniform` returns the rate of a value of the source.
    pub fn finish_attempt(&mut self, is_uniform: impl Fn(Value) -> bool) -> bool {
        for &DynamicAccess { local, index, choices, weight } in &self.dynamic_accesses {
            let saving = if is_uniform(index) { 1.0 - choices as f32 } else { GATHER_COST - 2.0 * choices as f32 };
            self.locals[local].saving += weight * saving;
        }
        if self.merges > MAX_MERGES {
            self.attempt_count = MAX_ATTEMPTS;
            return false;
        }
        self.locals.iter().all(|state| state.saving >= 0.0 || matches!(state.storage, Storage::Stack(_)))
    }

    /// The local that an instruction of the source accesses, and its first slot, if it has slots.
    fn find_replaced_local(&self, body: &KernelBody, inst: &Inst) -> Option<(usize, usize)> {
        let local = find_accessed_local(body, inst)?;
        if let Storage::Slots(first) = self.locals[local].storage { Some((local, first)) } else { None }
    }

    /// Whether an instruction of the source is an access to slots.
    pub fn is_replaced(&self, body: &KernelBody, inst: &Inst) -> bool {
        !self.slots.is_empty() && self.find_replaced_local(body, inst).is_some()
    }

    /// What a stack `address` of the source becomes.
    pub fn rewrite_address(&self, body: &KernelBody, b: &mut Builder, rewrite_address: &Inst) -> Option<Value> {
        Some(match self.locals[find_local(body, rewrite_address)?].storage {
            Storage::Slots(_) => Value::NONE,
            Storage::Stack(offset) => b.address(MemoryRegion::Stack, offset),
        })
    }

    /// Loads or stores slots, if that is what `source` does. `inst` is the same with its new operands.
    pub fn rewrite_access(&mut self, body: &KernelBody, b: &mut Builder, source: &Inst, inst: &Inst) -> Option<Value> {
        let (local, first) = self.find_replaced_local(body, source)?;
        let (array, stored, weight) = (&body.locals[local], inst.args[3], ASSUMED_TRIP_COUNT.powi(self.loop_depth));
        let slots = &mut self.slots[first..][..array.scalar_fields.len()];
        let (index, offset, stride) = decompose_index(b, inst);
        if let (Value::NONE, Some(field)) = (index, find_field(array, offset)) {
            self.locals[local].saving += weight;
            slots[field] = stored.to_option().unwrap_or(slots[field]);
            return Some(slots[field]);
        }

        let ty = stored.to_option().map_or(inst.ty, |stored| b.ty(stored));
        let bound = index.to_option().filter(|&index| b[index].op == Op::Bound);
        let len = bound.and_then(|index| b.as_constant(b[index].args[1])).unwrap_or(array.size.into());
        let choices = array.scalar_fields.iter().enumerate().filter_map(|(field, &(at, elem))| {
            let distance = u64::from(at).checked_sub(offset).filter(|_| elem == ty.elem)?;
            (distance.is_multiple_of(stride) && distance / stride < len).then_some((field, distance / stride))
        });
        let choices: SmallVec<_, { MAX_CHOICES + 1 }> = choices.take(MAX_CHOICES + 1).collect();
        if index == Value::NONE || !(1..=MAX_CHOICES).contains(&choices.len()) {
            self.locals[local].saving = f32::NEG_INFINITY;
            return Some(b.undef(ty));
        }
        self.dynamic_accesses.push(DynamicAccess { local, index: source.args[1], choices: choices.len(), weight });
        let mut selected = slots[choices[0].0];
        for &(field, position) in &choices {
            let chosen = b.compare_imm(Compare::Eq, index, position);
            match stored.to_option() {
                Some(stored) => slots[field] = b.select(chosen, stored, slots[field]),
                None => selected = b.select(chosen, slots[field], selected),
            }
        }
        Some(selected)
    }

    /// Returns the slots that the source instructions in `range` may assign, which will cross `edges` edges of a
    /// region.
    ///
    /// If that exceeds the limit on merges, it returns none and the attempt fails.
    pub fn find_assigned_slots(&mut self, range: Range<usize>, edges: impl FnOnce() -> usize) -> Slots {
        let [from, to] = [range.start, range.end].map(|at| self.stores.partition_point(|store| store.0 < at));
        if from == to || self.merges > MAX_MERGES {
            return Slots::new();
        }
        let mut is_set = [false; MAX_SLOTS];
        self.stores[from..to].iter().for_each(|store| is_set[store.1.clone()].fill(true));
        let slots: Slots = (0..self.slots.len()).filter(|&slot| is_set[slot]).collect();
        self.merges += to - from + slots.len() * edges();
        if self.merges > MAX_MERGES { Slots::new() } else { slots }
    }

    /// Returns `values`, followed by the contents of `slots`.
    pub fn append_slots(&self, mut values: Values, slots: &[usize]) -> Values {
        values.extend(slots.iter().map(|&slot| self.slots[slot]));
        values
    }

    /// Assigns the last of `values` to `slots`, and returns the others.
    pub fn assign_slots<'v>(&mut self, values: &'v [Value], slots: &[usize]) -> &'v [Value] {
        let (others, slot_values) = values.split_at(values.len() - slots.len());
        slots.iter().zip(slot_values).for_each(|(&slot, &value)| self.slots[slot] = value);
        others
    }
}

/// The index of an access without its constant terms and factors, the offset that it adds to, and its stride in bytes.
fn decompose_index(b: &Builder, inst: &Inst) -> (Value, u64, u64) {
    let (mut index, mut offset, mut stride) = (inst.args[1], inst.imm, u64::from(inst.address().scale));
    loop {
        let constant = b.as_constant(index).map(|bits| (Value::NONE, bits));
        if let Some((rest, term)) = constant.or_else(|| b.match_binary_imm(Binary::Add, index)) {
            (index, offset) = (rest, offset + term * stride);
        } else if let Some((rest, factor)) = b.match_binary_imm(Binary::Mul, index) {
            (index, stride) = (rest, stride * factor);
        } else if let Some((rest, count)) = b.match_binary_imm(Binary::Shl, index) {
            (index, stride) = (rest, stride << count);
        } else {
            return (index, offset, stride);
        }
    }
}
