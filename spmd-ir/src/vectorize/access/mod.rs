//! Memory accesses. A load is first classified by how its address changes from lane to lane, and then emitted by the
//! module for that kind.

mod address;
mod blocked;
mod copy;
mod gather;
mod group;
mod local;
mod output;
mod periodic;
mod ragged;
mod strided;
mod table;
mod window;

pub(super) use address::{compute_pointer, read_descriptor};
pub(super) use copy::find_array_copy;
pub(super) use local::store_local;
pub(super) use output::{
    compute_output_address, get_numbers, get_results, get_stored_type, is_dense_output, list_results, load_previous,
    read_output_field, store_outputs,
};

use self::blocked::BlockedLoad;
use self::group::LoadGroup;
use self::strided::StridedLoads;
use super::checks::RangeChecks;
use super::context::{Context, LaneValue};
use super::remarks::Decision;
use crate::analysis::{Hoist, LaneRate};
use crate::ssa::{Address, Inst, Op, Value, Values};

/// A group of more loads than this gains too little from a slice that happens to be short.
const MAX_LOOKUPS: usize = 4;

/// How the address of a load changes from lane to lane.
enum LoadKind {
    /// It reads a local array, which stores can change.
    Local,
    /// It does not change.
    Uniform,
    /// Each lane advances along its own row in a loop of the kernel.
    Blocked(BlockedLoad),
    /// It changes by this constant number of indices.
    Strided(i32),
    /// It changes by an amount that is known only at run time.
    DynamicStride,
    /// Each lane advances from its own start in a loop of the kernel.
    Ragged,
    /// It changes in any way.
    Indexed,
}

fn classify_load(cx: &mut Context<'_>, value: Value) -> LoadKind {
    let load @ Inst { args: [_, index, ..], .. } = &cx.element[value];
    match cx.info(*index).rate {
        _ if matches!(load.op, Op::Load { mutable: true, .. }) => LoadKind::Local,
        LaneRate::Uniform => LoadKind::Uniform,
        LaneRate::Affine(_)
            if cx.info(value).in_loop
                && let Some(blocked) = BlockedLoad::try_new(cx, load) =>
        {
            LoadKind::Blocked(blocked)
        }
        LaneRate::Affine(Some(stride)) => LoadKind::Strided(stride),
        LaneRate::Affine(None) => LoadKind::DynamicStride,
        LaneRate::Varying if ragged::is_ragged_load(cx, value) => LoadKind::Ragged,
        LaneRate::Varying => LoadKind::Indexed,
    }
}

/// The loads that the current loop version has emitted.
#[derive(Default)]
pub(super) struct Loads {
    strided: StridedLoads,
    /// The loads and checks that an earlier load of their group has emitted, and that the walk has yet to reach.
    emitted_early: Vec<Value>,
}

impl Loads {
    /// Starts a loop version.
    pub fn reset(&mut self) {
        self.strided.reset();
        self.emitted_early.clear();
    }

    /// Returns whether the load or check `value`, which the walk has now reached, is already emitted.
    #[inline]
    pub fn take_emitted(&mut self, value: Value) -> bool {
        let is_emitted = self.emitted_early.contains(&value);
        if is_emitted {
            self.emitted_early.retain(|&other| other != value);
        }
        is_emitted
    }

    /// Returns whether a load makes the check `bound`, which the walk has now reached.
    pub fn take_check(&mut self, cx: &Context<'_>, bound: Value) -> bool {
        let next = Value::from_index(bound.index() + 1);
        self.take_emitted(bound) || !self.emitted_early.contains(&next) && ragged::is_ragged_load(cx, next)
    }

    pub fn emit_load(&mut self, cx: &mut Context<'_>, checks: &mut RangeChecks, value: Value) -> LaneValue {
        let load = &cx.element[value];
        let address = Address { base: cx.get_uniform(load.args[0]), index: Value::NONE, ..load.address() };
        let parts = match classify_load(cx, value) {
            LoadKind::Local => return local::load_local(cx, load),
            LoadKind::Uniform => {
                let is_hoisted = cx.info(value).hoist != Hoist::No;
                cx.record_remark(if is_hoisted { Decision::HoistedLoad } else { Decision::Broadcast });
                let address = Address { index: cx.get_uniform(load.args[1]), ..address };
                return LaneValue::Uniform(cx.b.load(load.ty, address, Value::NONE));
            }
            LoadKind::Blocked(blocked) => blocked.emit(cx, address),
            LoadKind::Strided(stride) => self.strided.emit_load(cx, checks, value, address, stride),
            LoadKind::DynamicStride => strided::load_with_dynamic_stride(cx, load, address),
            LoadKind::Ragged => ragged::emit_load(cx, value, address),
            LoadKind::Indexed
                if let Some(pattern) = checks.require_pattern(cx, load.args[1])
                    && let Some(parts) = periodic::try_load(cx, load, address, &pattern) =>
            {
                parts
            }
            LoadKind::Indexed => return self.emit_group(cx, value, address),
        };
        cx.intern_parts(&parts)
    }

    /// Emits the indexed load `first`, which reads at `address`, and the later loads of its group.
    fn emit_group(&mut self, cx: &mut Context<'_>, first: Value, address: Address) -> LaneValue {
        let group = LoadGroup::collect(cx, first, address, &self.emitted_early);
        group.emit_checks(cx, &mut self.emitted_early);
        let parts = load_indexed(cx, &group);
        let mut parts = &parts[..];
        for &(load, _) in &group.loads {
            let own = parts.split_off(..cx.b.get_parts(cx.element[load].ty.elem).1).expect("each load has parts");
            let result = cx.intern_parts(own);
            cx.set(load, result);
        }
        self.emitted_early.extend(group.loads[1..].iter().map(|&(load, _)| load));
        cx.get(first)
    }
}

/// Returns the parts of each load of `group`, one load after another: from a table in registers, a window or a gather.
fn load_indexed(cx: &mut Context<'_>, group: &LoadGroup) -> Values {
    if group.has_one_type {
        let table = table::Table::try_new(cx, group);
        let table = table.filter(|table| group.loads.len() <= MAX_LOOKUPS || table.has_constant_len(&cx.b));
        let fits_registers = table.is_some_and(|table| table.fits_registers(&cx.b, group.elem));
        if !fits_registers && let Some(window) = window::Window::try_new(cx, group) {
            return window.load(cx, group);
        } else if let Some(table) = table {
            return table.load(cx, group);
        }
    }
    cx.record_remark(Decision::Gather);
    gather::gather_group(cx, group)
}
