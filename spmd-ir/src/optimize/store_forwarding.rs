//! Store-to-load forwarding across iterations: finds the loads of a local array that read what the previous iteration
//! stored, as in `row[j + 1] = f(row[j])`. The loop then carries that value in a register.

use smallvec::SmallVec;

use crate::ssa::{Address, Builder, Function, Inst, Op, Value};
use crate::types::Binary;

/// A loop with more stores than this is skipped.
const MAX_STORES: usize = 8;

/// A load, in the source, of what the previous iteration has stored.
pub(super) struct ForwardedLoad {
    pub load: Value,
    /// What each iteration stores.
    pub stored: Value,
    /// The index is this induction variable plus `constant`, and is checked against `len`.
    pub counter: Value,
    constant: i32,
    len: u64,
}

impl ForwardedLoad {
    /// Emits the load of the first iteration, from the array at `base`, if the counter starts at `first`. An index out
    /// of bounds reads the last element, and the iteration faults before it uses that.
    pub fn emit_initial_value(&self, b: &mut Builder, load: &Inst, base: Value, emit_initial_value: Value) -> Value {
        let index = b.binary_imm(Binary::Add, emit_initial_value, self.constant as u64);
        let index = b.binary_imm(Binary::Min, index, self.len - 1);
        b.load_mutable(load.ty, Address { base, index, ..load.address() }, Value::NONE)
    }
}

/// Returns the loads of the loop at `header` that can be forwarded.
pub(super) fn find_forwarded_loads(source: &Function, header: Value) -> SmallVec<ForwardedLoad, 2> {
    let body = source.region_body(header);
    let is_store = |inst: &&Inst| matches!(inst.op, Op::Store { .. });
    let stores: SmallVec<_, { MAX_STORES + 1 }> =
        source.insts[body.clone()].iter().filter(is_store).take(MAX_STORES + 1).collect();
    if !(1..=MAX_STORES).contains(&stores.len()) {
        return SmallVec::new();
    }
    let unconditional_stores: SmallVec<_, MAX_STORES> =
        source.iter_top_level(body.clone()).filter(|(_, inst)| is_store(inst)).collect();
    let match_load = |(at, load): (Value, &Inst)| {
        let is_same_array = |store: &Inst| source[store.args[0]].imm == source[load.args[0]].imm;
        let &(stored_at, store) = unconditional_stores.iter().find(|(_, store)| is_same_array(store))?;
        let read = source.match_checked_index(load.args[1]).filter(|read| read.bound == load.args[1])?;
        let distance = read.distance_to(source.match_checked_index(store.args[1])?)?;
        let constant = |value: Value| (source[value].op == Op::Const).then_some(source[value].imm);
        let follows = source.get_induction_step(header, read.root) == Some(distance as u64)
            && (load.op.scale(), load.imm, load.ty) == (store.op.scale(), store.imm, source[store.args[3]].ty)
            && at < stored_at
            && stores.iter().filter(|store| is_same_array(store)).count() == 1;
        let len = constant(read.len).filter(|&len| follows && len > 0)?;
        Some(ForwardedLoad { load: at, stored: store.args[3], counter: read.root, constant: read.constant, len })
    };
    let loads = source.iter_top_level(body).filter(|(_, inst)| matches!(inst.op, Op::Load { mutable: true, .. }));
    loads.filter_map(match_load).take(MAX_STORES).collect()
}
