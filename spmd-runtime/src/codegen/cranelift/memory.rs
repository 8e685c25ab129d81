//! Addresses, loads and stores.

use cranelift_codegen::ir::types::{I8X16, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use spmd_ir::ssa::{Inst, MemoryRegion, Op, Type};
use spmd_ir::types::Scalar;

use super::legality::VECTOR_BYTES;
use super::translate::{Translator, register_type, scalar_type, vector_type};

/// An access that need not be aligned.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

impl<'a> Translator<'a> {
    pub(super) fn region_address(&mut self, region: MemoryRegion) -> ir::Value {
        match region {
            MemoryRegion::Arguments => self.arguments,
            MemoryRegion::Frame => self.frame,
            MemoryRegion::Constants => self.constant(I64, self.addresses.constants as u64),
            MemoryRegion::Tables => self.constant(I64, self.addresses.tables as u64),
            MemoryRegion::Stack => self.cursor.ins().stack_addr(I64, self.stack, 0),
        }
    }

    /// Reads an argument.
    pub(super) fn load_argument(&mut self, region: MemoryRegion, inst: &Inst) -> ir::Value {
        let base = self.region_address(region);
        self.load_register(register_type(inst.ty), ACCESS.with_readonly(true), base, inst.imm as i32)
    }

    /// The base register and the offset of an access.
    fn translate_address(&mut self, inst: &Inst) -> (ir::Value, i32) {
        let address = inst.address();
        let mut sum = self.use_value(address.base);
        if let Some(index) = address.index.to_option().map(|index| self.use_value(index)) {
            let shift = i64::from(address.scale.ilog2());
            let scaled = if shift == 0 { index } else { self.ins().ishl_imm_u(index, shift) };
            sum = self.ins().iadd(sum, scaled);
        }
        (sum, address.offset)
    }

    fn load_register(&mut self, ty: ir::Type, flags: MemFlagsData, base: ir::Value, offset: i32) -> ir::Value {
        // Cranelift folds a load into `cmpps`, which without AVX faults unless it is aligned. It folds no bitcast.
        let other = if ty == I64X2 { I8X16 } else { I64X2 };
        let loaded = if ty.is_vector() && !self.features.avx { other } else { ty };
        let loaded = self.ins().load(loaded, flags, base, offset);
        self.bitcast(ty, loaded)
    }

    pub(super) fn translate_load(&mut self, inst: &Inst) -> ir::Value {
        let ((base, offset), ty) = (self.translate_address(inst), register_type(inst.ty));
        let Some(scalar) = find_partial_vector_scalar(inst.ty) else {
            return self.load_register(ty, ACCESS, base, offset);
        };
        let bits = self.ins().load(scalar_type(scalar), ACCESS, base, offset);
        // A splat is one instruction, and needs no zeros.
        let vector = self.ins().splat(vector_type(scalar), bits);
        self.bitcast(ty, vector)
    }

    /// The deferred load of half a register of integers that `inst` widens to a full one, if any.
    pub(super) fn match_widened_load(&self, inst: &Inst) -> Option<&'a Inst> {
        let deferred =
            inst.args[0].to_option().filter(|&source| inst.op == Op::Widen && !self.is_translated(source))?;
        let (load, to) = (&self.function[deferred], inst.ty);
        let doubles = 2 * load.ty.bytes() == VECTOR_BYTES && to.bytes() == VECTOR_BYTES && load.ty.lanes == to.lanes;
        (matches!(load.op, Op::Load { .. }) && doubles && load.ty.elem.is_int() && to.elem.is_int()).then_some(load)
    }

    /// Loads and widens in one instruction.
    pub(super) fn load_widened(&mut self, load: &Inst) -> ir::Value {
        let ((base, offset), elem) = (self.translate_address(load), load.ty.elem);
        let ins = self.ins();
        match (elem.bytes(), elem.is_signed()) {
            (1, false) => ins.uload8x8(ACCESS, base, offset),
            (1, true) => ins.sload8x8(ACCESS, base, offset),
            (2, false) => ins.uload16x4(ACCESS, base, offset),
            (2, true) => ins.sload16x4(ACCESS, base, offset),
            (_, false) => ins.uload32x2(ACCESS, base, offset),
            (_, true) => ins.sload32x2(ACCESS, base, offset),
        }
    }

    pub(super) fn translate_store(&mut self, inst: &Inst) {
        let ((base, offset), mut stored) = (self.translate_address(inst), self.use_value(inst.args[3]));
        if let Some(scalar) = find_partial_vector_scalar(self.function[inst.args[3]].ty) {
            let scalars = self.bitcast(vector_type(scalar), stored);
            stored = self.ins().extractlane(scalars, 0);
        }
        self.ins().store(ACCESS, stored, base, offset);
    }
}

/// The scalar that has the size of `ty`, if that is a vector which fills only part of a register.
fn find_partial_vector_scalar(ty: Type) -> Option<Scalar> {
    let scalars = [Scalar::U16, Scalar::F32, Scalar::F64];
    scalars.into_iter().find(|scalar| ty.is_vector() && scalar.bytes() == ty.bytes())
}
