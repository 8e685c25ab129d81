//! Instruction selection.
//!
//! A forward pass counts uses, and finds the values that alias another's register. A backward pass then selects each
//! instruction whose variable has been used. An instruction folds another, such as a load or a comparison, simply by
//! not using its variable.

mod control;
mod lanes;
mod legality;
mod masks;
mod memory;
mod scalar;
mod shuffle;
mod vector;

use spmd_ir::ssa::{Function, Inst, MemoryRegion, Op as Ir, Type, TypeKind, Value};

use super::cpu::Cpu;
use super::frame::{RDI, RSI, RSP};
use super::inst::{EmitKind, MInst, MOp, make_pseudo};
use super::vars::{Remat, VarDescriptor, VarTable};
use crate::codegen::DataAddresses;
use crate::codegen::regalloc::{Program, Reg, RegClass, Var};

/// The size of the blocks that most instructions keep their lanes within.
const BLOCK: u8 = 16;

/// What is known about a value.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct ValueInfo {
    /// The value whose register holds it: itself, unless it is an alias.
    source: Value,
    uses: u32,
    /// Its variable, once used. For a region header, the number of the label after the region.
    var: Var,
    /// For a scalar, its vector form as a shift count, once used.
    shift_count: Var,
    /// The index after the last start or end of a loop. Nothing sinks here from before it.
    loop_boundary: u32,
    /// The index after the last store.
    last_store: u32,
    /// The number of loops around it.
    depth: u16,
    /// Whether its own instruction must be translated.
    needed: bool,
    /// Whether its source is a `Load` or a `Splat`, which another instruction may be able to fold.
    may_fold: bool,
}

/// The memory that selection reuses.
#[derive(Default)]
pub struct SelectionWorkspace(Vec<ValueInfo>);

/// Translates `function` into `program`.
pub(super) fn select_instructions(
    cpu: Cpu,
    function: &Function,
    addresses: DataAddresses,
    SelectionWorkspace(infos): &mut SelectionWorkspace,
    program: &mut Program<MOp>,
    vars: &mut VarTable,
) {
    program.clear();
    vars.clear();
    analyze_uses(cpu, function, infos);
    let (insts, data, current) = (&function.insts[..], &function.data[..], infos[0]);
    let mut selector = Selector { cpu, insts, data, addresses, infos, program, vars, current, location: 0 };
    for (value, inst) in function.iter().rev() {
        let info = &selector.infos[value.index()];
        if info.needed || info.shift_count != Var::NONE {
            (selector.current, selector.location) = (*info, inst.location);
            selector.visit_inst(value, inst);
        }
    }
}

fn analyze_uses(cpu: Cpu, function: &Function, infos: &mut Vec<ValueInfo>) {
    let (var, shift_count, source, needed, may_fold) = (Var::NONE, Var::NONE, Value::NONE, false, false);
    let (uses, loop_boundary, last_store, depth) = (0, 0, 0, 0);
    let mut next = ValueInfo { source, uses, var, shift_count, loop_boundary, last_store, depth, needed, may_fold };
    infos.resize(function.insts.len(), next);
    let infos = &mut infos[..function.insts.len()];
    for (index, inst) in function.insts.iter().enumerate() {
        infos[index] = next;
        let info = &mut infos[index];
        (info.source, info.needed) = (Value::from_index(index), inst.ty.kind == TypeKind::Void);
        let after = index as u32 + 1;
        match inst.op {
            Ir::Pass | Ir::Undef => info.needed = false,
            Ir::Load { .. } | Ir::Splat => info.may_fold = true,
            Ir::Loop => (next.loop_boundary, next.depth) = (after, next.depth + 1),
            Ir::EndLoop => (next.loop_boundary, next.depth) = (after, next.depth - 1),
            Ir::Store { .. } | Ir::Scatter { .. } => next.last_store = after,
            Ir::Bitcast | Ir::Cast | Ir::Extract | Ir::Widen | Ir::Narrow
                if is_register_alias(cpu, inst, function[inst.args[0]].ty) =>
            {
                let ValueInfo { source, may_fold, .. } = infos[inst.args[0].index()];
                (infos[index].source, infos[index].may_fold) = (source, may_fold);
                continue;
            }
            _ => {}
        }
        for operand in &inst.args {
            if let Some(&ValueInfo { source, .. }) = infos.get(operand.index()) {
                infos[source.index()].uses += 1;
            }
        }
    }
}

/// Whether the result of `inst` is the register of its operand of type `from`. Bits past a type are undefined.
fn is_register_alias(cpu: Cpu, inst: &Inst, from: Type) -> bool {
    let to = inst.ty;
    let keeps_lanes = to.elem.bytes() == from.elem.bytes() || cpu.class(to) == RegClass::Mask;
    match inst.op {
        Ir::Bitcast => cpu.class(to) == cpu.class(from),
        Ir::Cast => to.is_scalar() && to.elem.is_int() && !from.elem.is_float() && to.bytes() <= from.bytes(),
        Ir::Extract => inst.imm == 0 && to.elem.is_float(),
        Ir::Widen => inst.imm == 0 && keeps_lanes,
        _ => inst.args[1] == Value::NONE && keeps_lanes,
    }
}

struct Selector<'a> {
    cpu: Cpu,
    insts: &'a [Inst],
    data: &'a [u8],
    addresses: DataAddresses,
    infos: &'a mut [ValueInfo],
    program: &'a mut Program<MOp>,
    vars: &'a mut VarTable,
    /// The instruction that is being selected.
    current: ValueInfo,
    location: u16,
}

/// The size of the register that holds a vector or a float of type `ty`.
#[inline]
fn vector_size(ty: Type) -> u8 {
    ty.bytes().max(16) as u8
}

/// The one of `choices` for lanes of 1, 2, 4 or 8 bytes.
#[inline]
fn choose_by_lane<T: Copy>(bytes: u32, choices: [T; 4]) -> T {
    choices[bytes.trailing_zeros() as usize % 4]
}

/// A word that is filled with the lane `bits` of type `ty`.
#[inline]
fn repeat_lane(ty: Type, bits: u64) -> u64 {
    bits * choose_by_lane(ty.elem.bytes(), [0x0101_0101_0101_0101, 0x0001_0001_0001_0001, 0x0000_0001_0000_0001, 1])
}

/// The register that holds the address of `region` throughout, if any.
#[inline]
fn find_base_register(region: MemoryRegion) -> Option<Reg> {
    match region {
        MemoryRegion::Arguments => Some(RDI),
        MemoryRegion::Frame => Some(RSI),
        MemoryRegion::Stack => Some(RSP),
        MemoryRegion::Constants | MemoryRegion::Tables => None,
    }
}

impl<'a> Selector<'a> {
    fn find_rematerialization(&mut self, inst: &Inst) -> Remat {
        let (ty, offset) = (inst.ty, inst.imm as i32);
        match inst.op {
            Ir::Undef if inst.is_arbitrary() => Remat::Undefined,
            Ir::Undef => Remat::Bits(0),
            Ir::Const if ty.is_mask() => Remat::Bits(inst.imm.wrapping_neg()),
            Ir::Const if self.cpu.class(ty) == RegClass::General => Remat::Bits(inst.imm),
            Ir::Const => Remat::Bits(repeat_lane(ty, inst.imm)),
            Ir::Data => Remat::Pool(self.vars.pool.intern(&self.data[inst.imm as usize..][..ty.bytes() as usize])),
            Ir::Arg(region) => find_base_register(region).map_or(Remat::None, |base| Remat::Load(base, offset)),
            Ir::Address(region) => match find_base_register(region) {
                Some(base) => Remat::Address(base, offset),
                None => Remat::Bits(self.region_address(region) + inst.imm),
            },
            Ir::Splat if ty.is_vector() => match *self.inst(self.source(inst.args[0])) {
                Inst { op: Ir::Arg(region), imm, .. } if let Some(base) = find_base_register(region) => {
                    Remat::Broadcast(base, imm as i32, ty.elem.bytes() as u8)
                }
                _ => Remat::None,
            },
            _ => Remat::None,
        }
    }

    /// The address of a memory region that has no base register.
    fn region_address(&self, region: MemoryRegion) -> u64 {
        (if region == MemoryRegion::Constants { self.addresses.constants } else { self.addresses.tables }) as u64
    }

    /// Selects what is needed of `value`. Each part adds its instructions in program order.
    #[inline]
    fn visit_inst(&mut self, value: Value, inst: &Inst) {
        let first = self.program.reversed.len();
        let shift_count = self.current.shift_count;
        if shift_count != Var::NONE {
            self.use_var(value);
            self.current = self.infos[value.index()];
        }
        if self.current.needed {
            self.select_inst(value, inst);
        }
        if shift_count != Var::NONE {
            self.make_shift_count(value, shift_count);
        }
        if let added @ [_, _, ..] = &mut self.program.reversed[first..] {
            added.reverse();
        }
    }

    #[inline]
    fn select_inst(&mut self, value: Value, inst: &Inst) {
        let minst = match inst.op {
            op if op.is_control() => return self.select_control(value, inst),
            Ir::Store { stream, .. } => return self.select_store(inst, stream),
            Ir::Scatter { .. } => return self.select_scatter(inst),
            Ir::Prefetch { .. } => return self.select_prefetch(inst),
            Ir::Fence => return self.push(make_pseudo(EmitKind::Fence)),
            Ir::Return => return self.select_return(inst.args[0]),
            Ir::Arg(region) => self.select_absolute_argument(inst, region),
            Ir::Load { .. } => self.select_load(inst),
            Ir::Gather { .. } => self.select_gather(inst),
            Ir::Select if self.ty(inst.args[0]).is_scalar() => self.select_conditional_move(inst),
            _ if inst.ty.is_mask() => self.select_mask_op(inst),
            Ir::MaskBits => self.select_mask_bits(inst.args[0]),
            Ir::Splat | Ir::Extract | Ir::Insert | Ir::Widen | Ir::Narrow => self.select_lane_op(inst),
            Ir::Shuffle | Ir::Permute | Ir::PermuteBytes | Ir::Compress => self.select_permutation(inst),
            Ir::Cast | Ir::CastInRange | Ir::Bitcast if inst.ty.is_scalar() => self.select_scalar_cast(inst),
            _ if self.cpu.class(inst.ty) == RegClass::General => self.select_integer_op(value, inst),
            _ => self.select_vector_op(inst),
        };
        self.define(self.current.var, minst);
    }

    #[inline]
    fn inst(&self, value: Value) -> &'a Inst {
        &self.insts[value.index()]
    }

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.inst(value).ty
    }

    #[inline]
    fn source(&self, value: Value) -> Value {
        self.infos[value.index()].source
    }

    /// The bits in every lane of `value`, if it is a constant.
    #[inline]
    fn as_constant(&self, value: Value) -> Option<u64> {
        matches!(self.inst(value).op, Ir::Const).then_some(self.inst(value).imm)
    }

    fn is_zero(&self, value: Value) -> bool {
        self.as_constant(value) == Some(0)
    }

    /// The instruction of `value`, if sinking it here crosses no loop boundary.
    #[inline]
    fn match_sinkable(&self, value: Value) -> Option<&'a Inst> {
        (value.0 >= self.current.loop_boundary).then(|| self.inst(value))
    }

    /// The instruction of `value`, if it can be sunk here and has no other use.
    #[inline]
    fn match_sole_use(&self, value: Value) -> Option<&'a Inst> {
        self.match_sinkable(value).filter(|_| self.infos[value.index()].uses == 1)
    }

    /// The variable of `value`, which marks its instruction as needed.
    #[inline]
    fn use_var(&mut self, value: Value) -> Var {
        match self.infos[value.index()].var {
            Var::NONE => self.create_var(value),
            var => var,
        }
    }

    #[inline(never)]
    fn create_var(&mut self, value: Value) -> Var {
        let (inst, info) = (self.inst(value), &mut self.infos[value.index()]);
        if info.source != value {
            let source = info.source;
            return self.use_var(source);
        } else if matches!(inst.op, Ir::Const | Ir::Undef | Ir::Arg(_) | Ir::Address(_) | Ir::Data | Ir::Splat) {
            return self.create_rematerializable_var(value, inst);
        }
        let descriptor =
            VarDescriptor { remat: Remat::None, class: self.cpu.class(inst.ty), size: inst.ty.bytes() as u8 };
        (info.var, info.needed) = (self.vars.add_var(self.program, descriptor, info.depth), inst.op != Ir::Phi);
        info.var
    }

    /// The variable of a `value` that may need no instruction of its own.
    #[inline(never)]
    fn create_rematerializable_var(&mut self, value: Value, inst: &Inst) -> Var {
        let descriptor = VarDescriptor {
            remat: self.find_rematerialization(inst),
            class: self.cpu.class(inst.ty),
            size: inst.ty.bytes() as u8,
        };
        let var = self.vars.add_var(self.program, descriptor, self.infos[value.index()].depth);
        // Each use of a small integer gets its own variable, which an instruction may then overwrite.
        if !matches!(descriptor, VarDescriptor { remat: Remat::Bits(..=0xFFFF), class: RegClass::General, .. }) {
            let info = &mut self.infos[value.index()];
            (info.var, info.needed) = (var, descriptor.remat == Remat::None);
        }
        var
    }

    /// Adds an instruction without a result.
    #[inline(always)]
    fn push(&mut self, minst: MInst) {
        self.define(Var::NONE, minst);
    }

    #[inline(always)]
    fn define(&mut self, def: Var, mut minst: MInst) {
        (minst.def, minst.op.location) = (def, self.location);
        self.program.reversed.push(minst);
    }

    /// Adds an instruction whose result has `size` bytes of a register of `class`.
    fn define_temporary(&mut self, class: RegClass, size: u8, minst: MInst) -> Var {
        let var = self.declare_var(class, size, self.current.depth);
        self.define(var, minst);
        var
    }

    /// A variable that an instruction has yet to define, inside `depth` loops.
    fn declare_var(&mut self, class: RegClass, size: u8, depth: u16) -> Var {
        self.vars.add_var(self.program, VarDescriptor { remat: Remat::None, class, size }, depth)
    }

    fn define_general(&mut self, minst: MInst) -> Var {
        self.define_temporary(RegClass::General, 8, minst)
    }

    fn define_vector(&mut self, minst: MInst) -> Var {
        self.define_temporary(RegClass::Vector, minst.op.size.max(16), minst)
    }

    /// A constant that repeats `word` over `size` bytes.
    fn constant(&mut self, class: RegClass, size: u8, word: u64) -> Var {
        self.vars.intern_constant(self.program, VarDescriptor { remat: Remat::Bits(word), class, size })
    }

    /// A vector for lanes of type `ty` with `bits` in each.
    fn splat_constant(&mut self, ty: Type, bits: u64) -> Var {
        self.constant(RegClass::Vector, vector_size(ty), repeat_lane(ty, bits & ty.elem.all_ones()))
    }

    /// A constant vector of `size` bytes.
    fn pool_constant(&mut self, size: u8, byte: impl Fn(u8) -> u8) -> Var {
        let mut bytes = [0; 64];
        (0..size.min(64)).for_each(|k| bytes[usize::from(k)] = byte(k));
        let remat = Remat::Pool(self.vars.pool.intern(&bytes[..size.into()]));
        self.vars.intern_constant(self.program, VarDescriptor { remat, class: RegClass::Vector, size })
    }
}
