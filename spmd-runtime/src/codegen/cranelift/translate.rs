//! Translates a function: control flow, constants, and the dispatch on each op.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, BlockArg, Endianness, InsertBuilder, InstBuilder, MemFlagsData, SourceLoc, StackSlotData,
    StackSlotKind, immediates,
};
use cranelift_codegen::isa::CallConv;
use spmd_ir::ssa::{Function, Inst, Op, Type, Value};
use spmd_ir::types::{Scalar, Unary};

use super::legality::{Features, VECTOR_BYTES};
use super::sink;
use crate::codegen::DataAddresses;

/// Writes `function` into the empty `clif`. `native` is the system's C calling convention.
pub(super) fn translate_function(
    function: &Function,
    addresses: DataAddresses,
    features: Features,
    native: CallConv,
    clif: &mut ir::Function,
) {
    clif.signature.call_conv = if features.neon { native } else { CallConv::SystemV };
    clif.signature.params.extend([AbiParam::new(I64); 2]);
    clif.signature.returns.push(AbiParam::new(I32));
    let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, function.stack_size, VECTOR_BYTES.ilog2() as u8);
    let (stack, entry) = (clif.create_sized_stack_slot(slot), clif.dfg.make_block());
    let [arguments, frame] = [(); 2].map(|()| clif.dfg.append_block_param(entry, I64));
    let mut cursor = FuncCursor::new(clif);
    cursor.insert_block(entry);
    let values = vec![None; function.insts.len()];
    let (regions, block_args) = Default::default();
    let mut translator =
        Translator { function, features, cursor, values, regions, block_args, addresses, arguments, frame, stack };
    for ((value, _), _) in function.iter().zip(sink::find_deferred(function)).filter(|&(_, deferred)| !deferred) {
        translator.translate_inst(value);
    }
}

/// An open `If`, `Loop` or `Block`.
struct Region {
    header: Value,
    /// The else arm of an `If`, or the header of a `Loop`.
    inner: ir::Block,
    after: ir::Block,
}

pub(super) struct Translator<'a> {
    pub function: &'a Function,
    pub features: Features,
    pub cursor: FuncCursor<'a>,
    /// The value of each instruction that has one and has been translated.
    values: Vec<Option<ir::Value>>,
    regions: Vec<Region>,
    /// The values of the `Pass`es since the last marker.
    block_args: Vec<BlockArg>,
    pub addresses: DataAddresses,
    pub arguments: ir::Value,
    pub frame: ir::Value,
    pub stack: ir::StackSlot,
}

/// The type that holds one `elem`.
pub(super) fn scalar_type(elem: Scalar) -> ir::Type {
    match elem {
        Scalar::F32 => F32,
        Scalar::F64 => F64,
        _ => ir::Type::int_with_byte_size(elem.bytes() as u16).expect("an integer has 1 to 8 bytes"),
    }
}

/// The type of a register full of `elem`.
pub(super) fn vector_type(elem: Scalar) -> ir::Type {
    scalar_type(elem).by(VECTOR_BYTES / elem.bytes()).expect("a register has 2 to 16 lanes")
}

/// The type that holds a `ty`.
pub(super) fn register_type(ty: Type) -> ir::Type {
    if ty.is_scalar() { scalar_type(ty.elem) } else { vector_type(ty.elem) }
}

impl<'a> Translator<'a> {
    pub fn ins(&mut self) -> InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    pub fn is_translated(&self, value: Value) -> bool {
        self.values[value.index()].is_some()
    }

    pub fn use_value(&self, value: Value) -> ir::Value {
        self.values[value.index()].expect("an operand has a value")
    }

    pub fn type_of(&self, x: ir::Value) -> ir::Type {
        self.cursor.func.dfg.value_type(x)
    }

    /// The bits of `x` as a `ty`.
    pub fn bitcast(&mut self, ty: ir::Type, x: ir::Value) -> ir::Value {
        let order = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(x) == ty { x } else { self.ins().bitcast(ty, order, x) }
    }

    /// `bits` in every lane of `ty`.
    pub fn constant(&mut self, ty: ir::Type, bits: u64) -> ir::Value {
        let ones = u64::MAX >> (64 - ty.lane_bits());
        match ty {
            F32 => self.ins().f32const(immediates::Ieee32::with_bits(bits as u32)),
            F64 => self.ins().f64const(immediates::Ieee64::with_bits(bits)),
            _ if ty.is_vector() => {
                self.vector_constant(ty, (u128::MAX / u128::from(ones) * u128::from(bits & ones)).to_le_bytes())
            }
            _ => self.ins().iconst(ty, (bits & ones) as i64),
        }
    }

    fn vector_constant(&mut self, ty: ir::Type, bytes: [u8; 16]) -> ir::Value {
        let constant = self.cursor.func.dfg.constants.insert(bytes[..].into());
        self.ins().vconst(ty, constant)
    }

    /// Translates the instruction `value`, after its deferred operands.
    fn translate_inst(&mut self, value: Value) {
        let inst = &self.function[value];
        self.values[value.index()] = if let Some(load) = self.match_widened_load(inst) {
            self.translate_operands(load);
            Some(self.load_widened(load))
        } else {
            self.translate_operands(inst);
            if inst.op.is_control() { self.translate_control(value, inst) } else { self.translate_op(inst) }
        };
    }

    fn translate_operands(&mut self, inst: &Inst) {
        for operand in inst.operands() {
            // Integer constants are rematerialized for each use. Cranelift would keep them in a register or spill them.
            let Inst { op, ty, .. } = self.function[operand];
            if !self.is_translated(operand) || op == Op::Const && ty.is_scalar() && !ty.elem.is_float() {
                self.translate_inst(operand);
            }
        }
        self.cursor.set_srcloc(SourceLoc::new(inst.location.into()));
    }

    fn translate_control(&mut self, value: Value, inst: &Inst) -> Option<ir::Value> {
        match inst.op {
            Op::Pass => self.block_args.push(self.use_value(inst.args[0]).into()),
            Op::Phi => {
                let block = self.cursor.current_block().expect("the cursor is in a block");
                return Some(self.cursor.func.dfg.append_block_param(block, register_type(inst.ty)));
            }
            Op::If | Op::Loop | Op::Block => {
                let [inner, after] = [(); 2].map(|()| self.cursor.func.dfg.make_block());
                self.regions.push(Region { header: value, inner, after });
                match inst.op {
                    Op::If => self.branch(inst.args[0], inner, false),
                    Op::Loop => self.jump(inner, inner),
                    _ => {}
                }
            }
            Op::Exit => {
                let region = self.regions.iter().rfind(|region| region.header == inst.target());
                self.branch(inst.args[0], region.expect("an exit leaves an open region").after, true);
            }
            _ => {
                let &Region { inner, after, .. } = self.regions.last().expect("a region is open");
                match inst.op {
                    Op::Else => self.jump(after, inner),
                    Op::EndLoop => self.jump(inner, after),
                    _ => self.jump(after, after),
                }
                self.regions.pop_if(|_| inst.op != Op::Else);
            }
        }
        None
    }

    /// Jumps to `target` with the pending block arguments, and continues translating in `next`.
    fn jump(&mut self, target: ir::Block, next: ir::Block) {
        self.cursor.ins().jump(target, &self.block_args);
        self.block_args.clear();
        self.cursor.insert_block(next);
    }

    /// Jumps to `target` with the pending block arguments if `condition` is `when`.
    fn branch(&mut self, condition: Value, target: ir::Block, when: bool) {
        let test = &self.function[condition];
        if test.op == Op::Unary(Unary::Not) {
            // Cranelift would compute the `bool`, and test it again.
            return self.branch(test.args[0], target, !when);
        }
        let (condition, next) = (self.use_value(condition), self.cursor.func.dfg.make_block());
        if when {
            self.cursor.ins().brif(condition, target, &self.block_args, next, &[]);
        } else {
            self.cursor.ins().brif(condition, next, &[], target, &self.block_args);
        }
        self.block_args.clear();
        self.cursor.insert_block(next);
    }

    fn translate_op(&mut self, inst: &Inst) -> Option<ir::Value> {
        let (ty, [a, b, ..]) = (inst.ty, inst.args);
        Some(match inst.op {
            Op::Const if ty.is_mask() => self.constant(register_type(ty), inst.imm.wrapping_neg()),
            Op::Const | Op::Undef => self.constant(register_type(ty), inst.imm),
            Op::Data => {
                let bytes = &self.function.data[inst.imm as usize..][..ty.bytes() as usize];
                self.vector_constant(register_type(ty), std::array::from_fn(|k| bytes[k % bytes.len()]))
            }
            Op::Arg(region) => self.load_argument(region, inst),
            Op::Address(region) => {
                let base = self.region_address(region);
                self.ins().iadd_imm_u(base, inst.imm as i64)
            }
            Op::Load { .. } => self.translate_load(inst),
            Op::Store { .. } => {
                self.translate_store(inst);
                return None;
            }
            Op::Return => {
                let status = self.use_value(a);
                self.ins().return_(&[status]);
                return None;
            }
            Op::Unary(op) => self.translate_unary(op, ty, self.use_value(a)),
            Op::Binary(op) => self.translate_binary(op, ty, self.use_value(a), self.use_value(b)),
            Op::Compare(op) => {
                self.translate_compare(op, self.function[a].ty.elem, self.use_value(a), self.use_value(b))
            }
            Op::Select => self.translate_select(inst),
            Op::MulAdd => {
                let [x, y, z] = [0, 1, 2].map(|k| self.use_value(inst.args[k]));
                self.ins().fma(x, y, z)
            }
            Op::Bitcast => self.bitcast(register_type(ty), self.use_value(a)),
            Op::Cast | Op::CastInRange => self.translate_cast(inst),
            Op::Widen => self.translate_widen(inst),
            Op::Narrow => self.translate_narrow(inst),
            _ => self.translate_lane_op(inst),
        })
    }
}
