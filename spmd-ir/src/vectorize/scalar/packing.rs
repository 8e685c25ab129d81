//! Superword-level parallelism: lanes along the arrays in one element's result.
//!
//! Adjacent scalars of an output form a *pack*. So do their operands, for as long as all lanes have the same operation.
//! The packs are emitted after the element's scalar code, of which dead-code elimination keeps only what they need.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::recurrences::is_arithmetic;
use crate::legalize;
use crate::request::Request;
use crate::ssa::{Address, Function, Inst, Op, Type, Value, Values};
use crate::types::{Scalar, ScalarField};
use crate::vectorize::access::{compute_output_address, get_numbers, get_results, get_stored_type, list_results};
use crate::vectorize::builder::VectorBuilder;
use crate::vectorize::context::Context;

/// A result with fewer scalars is never packed.
const MIN_SCALARS: usize = 8;
/// The size of the narrowest pack that is stored, and its minimum number of lanes.
const MIN_BYTES: u32 = 8;
const MIN_LANES: usize = 4;
/// The maximum depth of a tree of packs, which bounds the recursion.
const MAX_DEPTH: u32 = 200;

/// How the lanes of a pack are computed.
#[derive(Clone, Copy, PartialEq)]
pub enum PackKind {
    /// They are one scalar.
    Splat,
    /// They are constants.
    Constant,
    /// They are adjacent in a buffer.
    Load,
    /// They are the previous values of adjacent scalars of an output.
    Previous,
    /// By one operation on these packs.
    Operation([Option<usize>; 3]),
    /// One at a time, by scalar code.
    Insert,
}

pub struct Pack {
    pub lanes: Values,
    pub kind: PackKind,
}

/// The packs of one function, each after its operands.
#[derive(Default)]
pub struct Packing {
    packs: Vec<Pack>,
    /// The first scalar field and the pack of each store, in the order of the fields.
    stores: Vec<(usize, usize)>,
    /// For each instruction, whether scalar code still needs it. Empty if there are no packs.
    pub is_live: Vec<bool>,
    /// The estimated cycles of all packs.
    pub cycles: f32,
}

/// Builds packs, each after its operands.
pub struct Packer<'a> {
    function: &'a Function,
    fields: &'a [ScalarField],
    /// The last store to a local array. A load after it can be repeated at the end.
    last_store: Option<Value>,
    pub packs: Vec<Pack>,
    known: HashMap<Values, usize>,
}

/// Whether `fields` are adjacent numbers of one type.
pub fn are_adjacent(fields: &[ScalarField]) -> bool {
    let follows = |[a, b]: &[ScalarField; 2]| (a.output, a.ty, a.offset + a.ty.bytes()) == (b.output, b.ty, b.offset);
    fields.array_windows().all(follows) && fields[0].ty != Scalar::Bool
}

impl<'a> Packer<'a> {
    pub fn new(function: &'a Function, fields: &'a [ScalarField]) -> Self {
        let last_store = function.iter().rfind(|(_, inst)| matches!(inst.op, Op::Store { .. })).map(|(value, _)| value);
        Self { function, fields, last_store, packs: Vec::new(), known: HashMap::new() }
    }

    /// Whether `load` reads `distance` scalars after `first`.
    fn is_load_at(&self, first: &Inst, load: Value, distance: i32) -> bool {
        let (from, to, size) = (first.address(), self.function[load].address(), first.ty.bytes() as i32);
        let checks = || self.function.match_checked_index(from.index).zip(self.function.match_checked_index(to.index));
        let steps = if from.index == to.index { Some(0) } else { checks().and_then(|(from, to)| from.distance_to(to)) };
        let is_stable = matches!(first.op, Op::Load { mutable: false, .. }) || Some(load) > self.last_store;
        is_stable
            && from.base == to.base
            && steps.is_some_and(|steps| steps * i32::from(from.scale) + to.offset - from.offset == distance * size)
    }

    /// Returns the pack of `lanes`, while the fields from `field` on are not yet stored. `bool`s cannot be inserted.
    pub fn add_pack(&mut self, lanes: Values, field: usize, depth: u32) -> Option<usize> {
        if let Some(&known) = self.known.get(&lanes) {
            return Some(known);
        }
        let (function, first) = (self.function, &self.function[lanes[0]]);
        let get_signature =
            |inst: &Inst| (inst.op, inst.ty, function.insts.get(inst.args[0].index()).map(|operand| operand.ty));
        let is_isomorphic = lanes.iter().all(|&lane| get_signature(&function[lane]) == get_signature(first));
        let is_previous = || {
            let start = first.imm as usize;
            (first.imm..).zip(&lanes).all(|(field, &lane)| function[lane].imm == field)
                && start >= field
                && are_adjacent(&self.fields[start..][..lanes.len()])
        };
        let kind = match first.op {
            _ if lanes.iter().all(|&lane| lane == lanes[0]) => PackKind::Splat,
            _ if !is_isomorphic => PackKind::Insert,
            Op::Const if first.ty != Type::BOOL => PackKind::Constant,
            Op::Load { .. } if (0..).zip(&lanes).all(|(k, &lane)| self.is_load_at(first, lane, k)) => PackKind::Load,
            Op::Previous if is_previous() => PackKind::Previous,
            op if is_arithmetic(op) && depth < MAX_DEPTH => {
                let mut add_operand = |k: usize| match first.args[k].to_option() {
                    Some(_) => self
                        .add_pack(lanes.iter().map(|&lane| function[lane].args[k]).collect(), field, depth + 1)
                        .map(Some),
                    None => Some(None),
                };
                let mut add_operands = || Some([add_operand(0)?, add_operand(1)?, add_operand(2)?]);
                add_operands().map_or(PackKind::Insert, PackKind::Operation)
            }
            _ => PackKind::Insert,
        };
        (kind != PackKind::Insert || first.ty != Type::BOOL).then_some(())?;
        self.known.insert(lanes.clone(), self.packs.len());
        self.packs.push(Pack { lanes, kind });
        Some(self.packs.len() - 1)
    }
}

impl Packing {
    /// Packs the results of `function`, if the sink stores them, in the width that needs the fewest cycles.
    pub fn new(request: &Request<'_>, function: &Function) -> Self {
        let (fields, vector_bytes) = (&request.body.scalar_fields, request.machine.vector_bytes());
        let mut best = Self::default();
        let mut bytes = if fields.len() >= MIN_SCALARS && request.sink.stores() { vector_bytes } else { 0 };
        while bytes >= 16 {
            let packing = Self::with_width(function, fields, bytes, vector_bytes);
            let has_inserts = packing.packs.iter().any(|pack| pack.kind == PackKind::Insert);
            if best.is_empty() || packing.estimate_total() < best.estimate_total() {
                best = packing;
            }
            bytes = if has_inserts { bytes / 2 } else { 0 };
        }
        // Scalar code stores each result faster than it inserts it.
        if best.packs.iter().all(|pack| pack.kind == PackKind::Insert) { Self::default() } else { best }
    }

    /// Packs up to `max_bytes` of the results at once.
    fn with_width(function: &Function, fields: &[ScalarField], max_bytes: u32, vector_bytes: u32) -> Self {
        let mut packer = Packer::new(function, fields);
        let (results, mut is_live) = (list_results(function, fields.len()), vec![false; function.insts.len()]);
        let (mut field, mut cycles, mut stores) = (0, 0.0, Vec::new());
        while let Some(first) = fields.get(field) {
            let widths = (0..).map(|halvings| max_bytes >> halvings).take_while(|&bytes| bytes >= MIN_BYTES);
            let mut counts = widths
                .map(|bytes| (bytes / first.ty.bytes()) as usize)
                .filter(|&count| count >= MIN_LANES.min(16 / first.ty.bytes() as usize));
            let count = counts.find(|&count| fields.get(field..field + count).is_some_and(are_adjacent)).unwrap_or(1);
            match (count > 1).then(|| packer.add_pack(results[field..][..count].into(), field, 0)).flatten() {
                Some(pack) => stores.push((field, pack)),
                None => is_live[results[field].index()] = true,
            }
            (field, cycles) = (field + count, cycles + 1.0);
        }
        for Pack { lanes, kind, .. } in &packer.packs {
            let first = &function[lanes[0]];
            let needed = match kind {
                PackKind::Splat | PackKind::Insert => &lanes[..],
                PackKind::Load => &first.args[..2],
                _ => &[],
            };
            needed.iter().filter_map(|value| value.to_option()).for_each(|value| is_live[value.index()] = true);
            let registers = (first.ty.bytes() * lanes.len() as u32).div_ceil(vector_bytes) as f32;
            cycles += if *kind == PackKind::Insert { lanes.len() as f32 } else { 0.5 * registers };
        }
        for (value, inst) in function.iter().rev() {
            is_live[value.index()] |= inst.op != Op::Output && (inst.op.has_effect() || inst.op.is_control());
            if is_live[value.index()] {
                inst.operands().for_each(|operand| is_live[operand.index()] = true);
            }
        }
        Self { packs: packer.packs, stores, is_live, cycles }
    }

    /// Estimates the cycles of the packs and of the scalar code that remains, as if that had no loops.
    fn estimate_total(&self) -> f32 {
        self.cycles + 0.3 * self.is_live.iter().filter(|&&is_live| is_live).count() as f32
    }

    /// Whether the packs replace at least half of the scalar instructions.
    pub fn covers_half(&self) -> bool {
        2 * self.is_live.iter().filter(|&&is_live| is_live).count() < self.is_live.len()
    }

    pub fn is_empty(&self) -> bool {
        self.packs.is_empty()
    }

    /// The maximum number of lanes of a pack.
    pub fn count_lanes(&self) -> u32 {
        self.packs.iter().map(|pack| pack.lanes.len() as u32).max().unwrap_or(1)
    }

    /// Computes and stores the results of the element whose scalar code has just been emitted.
    pub fn store_outputs(&self, cx: &mut Context<'_>) {
        let fields = &cx.request.body.scalar_fields;
        let outputs: SmallVec<_, 4> =
            (0..cx.request.body.signature.outputs.len()).map(|output| compute_output_address(cx, output).0).collect();
        let get_address =
            |field: usize| outputs[usize::from(fields[field].output)].offset_by(fields[field].offset as i32);
        let (mut registers, mut is_stored) = (Vec::<Values>::new(), vec![false; fields.len()]);
        for &(field, stored) in &self.stores {
            for pack in self.packs.get(registers.len()..=stored).unwrap_or_default() {
                cx.b.lanes = pack.lanes.len() as u32;
                registers.push(emit_pack(cx, pack, &registers, get_address));
            }
            cx.b.store(get_address(field), Value::NONE, registers[stored][0]);
            is_stored[field..][..self.packs[stored].lanes.len()].fill(true);
        }
        cx.b.lanes = 1;
        for (field, result) in get_results(cx).into_iter().enumerate().filter(|&(field, _)| !is_stored[field]) {
            let value = get_numbers(cx, result, get_stored_type(fields[field].ty))[0];
            cx.b.store(get_address(field), Value::NONE, value);
        }
    }
}

/// Returns the parts of `pack`. `registers` has those of the earlier packs, and `get_address` locates a scalar field.
fn emit_pack(
    cx: &mut Context<'_>,
    pack: &Pack,
    registers: &[Values],
    get_address: impl Fn(usize) -> Address,
) -> Values {
    let (element, first) = (cx.element, &cx.element[pack.lanes[0]]);
    let elem = first.ty.elem;
    cx.b.location = first.location;
    let (ty, part_count) = cx.b.get_parts(get_stored_type(elem));
    let load_parts = |cx: &mut Context<'_>, address: Address, mutable: bool| {
        let op = Op::Load { scale: address.scale, mutable };
        let load_part = |k| cx.b.access(op, ty, address.offset_by(k * ty.bytes() as i32), Value::NONE, Value::NONE);
        (0..part_count as i32).map(load_part).collect()
    };
    match pack.kind {
        PackKind::Splat if elem == Scalar::Bool => cx.get_mask(pack.lanes[0], 4),
        PackKind::Splat => cx.get_vector(pack.lanes[0], elem),
        PackKind::Constant => cx.b.constant_parts(elem, |lane| element[pack.lanes[lane as usize]].imm),
        PackKind::Load => {
            let (mut address, base) = (first.address(), element[first.args[0]]);
            let is_local = matches!(first.op, Op::Load { mutable: true, .. });
            address.base = if is_local { cx.b.push(base) } else { cx.get_uniform(address.base) };
            address.index = cx.get_uniform(address.index);
            load_parts(cx, address, is_local)
        }
        PackKind::Previous => load_parts(cx, get_address(first.imm as usize), true),
        PackKind::Insert => {
            let build_part = |lanes: &[Value]| {
                let scalars: Values = lanes.iter().map(|&lane| cx.get_uniform(lane)).collect();
                legalize::from_lanes(&mut cx.b, ty, |_, lane| scalars[lane as usize])
            };
            pack.lanes.chunks(ty.lanes.into()).map(build_part).collect()
        }
        PackKind::Operation(operands) => {
            let ([x, y, z], b) =
                (operands.map(|operand| operand.map_or(&[][..], |operand| &registers[operand])), &mut cx.b);
            let resize_like = |b: &mut VectorBuilder<'_>, parts: &[Value], model: &[Value]| {
                let lane_bytes = b.ty(model[0]).elem.bytes();
                if elem == Scalar::Bool { b.resize_mask(parts, lane_bytes) } else { parts.into() }
            };
            match first.op {
                Op::Cast => legalize::convert(b, x, elem, false),
                Op::Bitcast => x.iter().map(|&part| b.bitcast(elem, part)).collect(),
                Op::Unary(_) => b.map_parts(first.op, [x]),
                Op::Compare(_) => b.map_parts(first.op, [x, y]),
                Op::MulAdd => b.map_parts(first.op, [x, y, z]),
                Op::Select => {
                    let y = resize_like(b, y, z);
                    b.blend(x, &y, z)
                }
                _ => {
                    let x = resize_like(b, x, y);
                    b.map_parts(first.op, [&x, y])
                }
            }
        }
    }
}
