//! Arithmetic and selection on the lanes of vectors, and on single floats.

use smallvec::SmallVec;
use spmd_ir::ssa::{Inst, Op, Type, Value};
use spmd_ir::target::Machine;
use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::legality::{ShiftCount, choose_by_float};
use super::masks::{SWAP_PREDICATE, choose_masked_blend, encode_predicate};
use super::memory::choose_masked_move;
use super::{Selector, choose_by_lane, vector_size};
use crate::codegen::regalloc::{RegClass, Var};
use crate::codegen::x86::encodings::*;
use crate::codegen::x86::inst::{EmitKind, FIRST, MInst, RM, SECOND, make_copy, make_inst};

/// The truth tables of the three inputs of `vpternlog`.
const INPUTS: [u8; 3] = [0xF0, 0xCC, 0xAA];

/// The maximum number of logic instructions that are merged into their user.
const MAX_MERGED: usize = 3;

fn is_logic(op: Op) -> bool {
    matches!(op, Op::Unary(Unary::Not) | Op::Binary(Binary::And | Binary::Or | Binary::Xor | Binary::AndNot))
}

fn make_ternary(ty: Type) -> MInst {
    make_inst(if ty.elem.bytes() == 8 { VPTERNLOGQ } else { VPTERNLOGD }, vector_size(ty))
}

impl Selector<'_> {
    pub(super) fn select_vector_op(&mut self, inst: &Inst) -> MInst {
        let (ty, [x, y, z, _]) = (inst.ty, inst.args);
        let is_float = ty.elem.is_float();
        match inst.op {
            Op::Select if self.cpu.avx512 => self.select_with_write_mask(inst),
            Op::Select => self.select_with_vector_mask(inst),
            Op::MulAdd => self.select_mul_add(ty, [x, y, z], None),
            Op::DotPairs => self.fold_commuting(make_inst(VPMADDWD, vector_size(ty)), x, y, 0),
            Op::Cast if self.ty(x).is_mask() => {
                let (mask, one) = (self.use_var(x), self.splat_constant(ty, 1));
                let ones = if self.cpu.avx512 {
                    make_inst(choose_masked_move(ty), vector_size(ty)).zeroing(mask)
                } else {
                    make_inst(VPANDD, vector_size(ty)).with(SECOND, mask)
                };
                ones.rm(one)
            }
            Op::Cast if !is_float => self.select_saturating_cast(ty, x),
            op if is_logic(op)
                && self.cpu.avx512
                && let Some(merged) = self.match_ternary_logic(inst) =>
            {
                merged
            }
            Op::Unary(Unary::Not) => self.apply_constant(VPXORD, x, u64::MAX),
            Op::Binary(Binary::CopySign) => {
                let (sign, x, y) = (self.splat_constant(ty, ty.elem.sign_bit()), self.use_var(x), self.use_var(y));
                let table = INPUTS[0] & !INPUTS[2] | INPUTS[1] & INPUTS[2];
                make_ternary(ty).tied_to(x).sources(y, sign).imm(table).any_order(EmitKind::Ternary, 0b11)
            }
            Op::Binary(op @ (Binary::Min | Binary::Max)) if is_float => {
                const SIGN_OF_RESULT: u8 = 4;
                let range = make_inst(if ty.elem == Scalar::F32 { VRANGEPS } else { VRANGEPD }, vector_size(ty));
                let range = range.sources(self.quiet_nans(x), self.quiet_nans(y));
                range.imm(SIGN_OF_RESULT | u8::from(op == Binary::Max)).commuting(0)
            }
            Op::Binary(Binary::Add) if let Some(sum) = self.match_count(x, y).or_else(|| self.match_count(y, x)) => sum,
            _ => self.select_lanewise(inst),
        }
    }

    /// Whether [`Selector::select_lanewise`] selects an instruction whose write mask has a bit for each lane.
    fn is_maskable(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Unary(Unary::Not) | Op::Binary(Binary::CopySign) => false,
            Op::Binary(Binary::Min | Binary::Max) => !inst.ty.elem.is_float(),
            op if is_logic(op) => inst.ty.elem.bytes() >= 4,
            Op::Cast => inst.ty.elem.is_float(),
            Op::CastInRange => true,
            op => matches!(op, Op::Unary(_) | Op::Binary(_)),
        }
    }

    /// Selects an instruction that ends in one encoding, whose result overwrites no operand.
    fn select_lanewise(&mut self, inst: &Inst) -> MInst {
        let (ty, [x, y, ..]) = (inst.ty, inst.args);
        let start = |encoding: Option<Encoding>| make_inst(encoding.expect("it is legal"), vector_size(ty));
        let (cpu, sign, is_wide) = (self.cpu, ty.elem.sign_bit(), ty.elem.bytes() == 8);
        match inst.op {
            Op::Unary(Unary::Neg) => self.apply_constant(if is_wide { VXORPD } else { VXORPS }, x, sign),
            Op::Unary(Unary::Abs) if ty.elem.is_float() => {
                self.apply_constant(if is_wide { VANDPD } else { VANDPS }, x, !sign)
            }
            Op::Unary(op) => {
                const EXACT: u8 = 8;
                let modes = [Unary::RoundEven, Unary::Floor, Unary::Ceil, Unary::Trunc];
                let mode = modes.iter().position(|&mode| mode == op).map_or(0, |mode| EXACT | mode as u8);
                let result = start(cpu.encode_unary(op, ty)).imm(mode);
                if ty.is_scalar() { result.sources(self.use_var(x), self.use_var(x)) } else { self.fold_rm(result, x) }
            }
            Op::Binary(op) if op.is_shift() => self.select_shift(op, inst),
            Op::Binary(Binary::AndNot) => self.fold_sources(start(cpu.encode_binary(Binary::AndNot, ty)), y, x),
            Op::Binary(op) if op.is_commutative() => self.fold_commuting(start(cpu.encode_binary(op, ty)), x, y, 0),
            Op::Binary(op) => self.fold_sources(start(cpu.encode_binary(op, ty)), x, y),
            _ => self.fold_rm(start(cpu.encode_conversion(self.ty(x).elem, ty.elem)), x),
        }
    }

    /// Sets the two sources of `minst`.
    #[inline(always)]
    pub(super) fn fold_sources(&mut self, minst: MInst, x: Value, y: Value) -> MInst {
        self.fold_rm(minst, y).with(SECOND, self.use_var(x))
    }

    /// Sets two sources of `minst` that may be swapped, which flips `flips` in its immediate.
    #[inline(always)]
    pub(super) fn fold_commuting(&mut self, mut minst: MInst, mut x: Value, mut y: Value, flips: u8) -> MInst {
        if self.can_fold(&minst, x) {
            (x, y) = (y, x);
            minst.op.imm ^= i32::from(flips);
        }
        self.fold_sources(minst, x, y).commuting(flips)
    }

    /// The commutative `encoding` of `x` and a constant with `bits` in every lane.
    fn apply_constant(&mut self, encoding: Encoding, x: Value, bits: u64) -> MInst {
        let (ty, constant) = (self.ty(x), self.splat_constant(self.ty(x), bits));
        self.fold_rm(make_inst(encoding, vector_size(ty)), x).with(SECOND, constant).commuting(0)
    }

    /// The floats `x` as integers of type `ty`. What is out of range converts to `MIN` if signed, else to `MAX`.
    fn select_saturating_cast(&mut self, ty: Type, x: Value) -> MInst {
        let (floats, size, x) = (self.ty(x), vector_size(ty), self.use_var(x));
        let encoding = self.cpu.encode_conversion(floats.elem, ty.elem).expect("it is legal");
        let (conversion, class) = (make_inst(encoding, size).rm(x), self.cpu.class(ty.condition()));
        let test = |this: &mut Self, op, limit: Option<f64>| {
            let limit = limit.map_or(x, |limit| this.splat_constant(floats, floats.elem.round(limit)));
            let comparison =
                make_inst(this.choose_float_compare(floats), size).sources(limit, x).imm(encode_predicate(op));
            this.define_temporary(class, size, comparison.commuting(if op == Compare::Eq { 0 } else { SWAP_PREDICATE }))
        };
        if !ty.elem.is_signed() {
            return conversion.zeroing(test(self, Compare::Le, Some(0.0)));
        }
        let is_number = test(self, Compare::Eq, None);
        let is_large = test(self, Compare::Le, Some(ty.elem.sign_bit() as f64));
        if self.cpu.avx512 {
            let (result, max) =
                (self.define_vector(conversion.zeroing(is_number)), self.splat_constant(ty, !ty.elem.sign_bit()));
            return make_inst(choose_masked_blend(ty.elem.bytes()), size).sources(result, max).masked(is_large);
        }
        let result = self.define_vector(conversion);
        let result = self.define_vector(make_inst(VPXORD, size).sources(result, is_large));
        make_inst(VPANDD, size).sources(result, is_number)
    }

    /// The floats `x` with every NaN quiet, since `vrange` ignores only quiet NaNs.
    fn quiet_nans(&mut self, x: Value) -> Var {
        use Binary::*;
        let Inst { op, ty, .. } = *self.inst(x);
        if matches!(op, Op::Binary(Add | Sub | Mul | Div | Min | Max) | Op::MulAdd | Op::Cast | Op::Unary(Unary::Sqrt))
        {
            return self.use_var(x);
        }
        let product = self.apply_constant(choose_by_float(ty, [VMULPS, VMULPD, VMULSS, VMULSD]), x, ty.elem.round(1.0));
        self.define_vector(product)
    }

    /// `x + ones`, if `ones` is a mask as integers.
    #[inline]
    fn match_count(&mut self, x: Value, ones: Value) -> Option<MInst> {
        let cast = self.match_sole_use(ones).filter(|inst| inst.op == Op::Cast && self.ty(inst.args[0]).is_mask())?;
        let (ty, mask, x) = (cast.ty, self.use_var(cast.args[0]), self.use_var(x));
        let difference = make_inst(self.cpu.encode_binary(Binary::Sub, ty)?, vector_size(ty)).with(SECOND, x);
        if !self.cpu.avx512 {
            return Some(difference.rm(mask));
        }
        Some(difference.rm(self.splat_constant(ty, u64::MAX)).tied_to(x).masked(mask))
    }

    fn select_shift(&mut self, op: Binary, inst: &Inst) -> MInst {
        let (cpu, ty, [x, count, ..]) = (self.cpu, inst.ty, inst.args);
        let start = |count| make_inst(cpu.encode_shift(op, ty.elem, count).expect("it is legal"), vector_size(ty));
        if let Some(bits) = self.as_constant(count) {
            return start(ShiftCount::Fixed).with(RM, self.use_var(x)).imm((bits as u32 & (ty.elem.bits() - 1)) as u8);
        } else if self.ty(count).is_scalar() {
            if self.infos[count.index()].shift_count == Var::NONE {
                self.infos[count.index()].shift_count =
                    self.declare_var(RegClass::Vector, self.cpu.vector_bytes() as u8, self.infos[count.index()].depth);
            }
            return start(ShiftCount::Uniform).sources(self.use_var(x), self.infos[count.index()].shift_count);
        } else if op == Binary::RotateLeft || self.is_below(count, ty.elem.bits()) {
            return self.fold_sources(start(ShiftCount::Varying), x, count);
        }
        let count = self.apply_constant(VPANDD, count, (ty.elem.bits() - 1).into());
        start(ShiftCount::Varying).sources(self.use_var(x), self.define_vector(count))
    }

    /// Whether a constant has masked `value` to less than `limit`.
    fn is_below(&self, value: Value, limit: u32) -> bool {
        let inst = self.inst(value);
        inst.op == Op::Binary(Binary::And) && self.as_constant(inst.args[1]).is_some_and(|bits| bits < limit.into())
    }

    /// Makes `def` the form of the scalar `count` that vectors are shifted by.
    pub(super) fn make_shift_count(&mut self, count: Value, def: Var) {
        let (elem, count) = (self.ty(count).elem, self.use_var(count));
        let count = self.define_general(make_inst(AND_IMM, 4).tied_to(count).imm(elem.bits() as u8 - 1));
        let splat = if elem.bytes() == 2 {
            make_inst(VMOVD_FROM, 4).rm(count)
        } else {
            self.broadcast_integer(count, elem.bytes(), self.cpu.vector_bytes() as u8)
        };
        self.define(def, splat);
    }

    /// `a * b + c` of `operands`. If `merged` is one of them, it stays first, so that a write mask can keep it.
    fn select_mul_add(&mut self, ty: Type, mut operands: [Value; 3], merged: Option<Value>) -> MInst {
        let negated = operands.each_mut().map(|operand| match self.match_sole_use(*operand) {
            Some(inst) if inst.op == Op::Unary(Unary::Neg) && merged != Some(*operand) => {
                *operand = inst.args[0];
                true
            }
            _ => false,
        });
        let encoding = choose_by_float(ty, [VFMADD132PS, VFMADD132PD, VFMADD132SS, VFMADD132SD]);
        let start = make_inst(encoding.with_negations(negated[0] != negated[1], negated[2]), vector_size(ty));
        let mut order = [0, 1, 2];
        if let Some(kept) = operands.iter().position(|&operand| Some(operand) == merged) {
            order.swap(FIRST, kept);
        }
        let first_free = usize::from(merged.is_some());
        if let Some(loaded) = (first_free..RM).find(|&slot| self.can_fold(&start, operands[order[slot]])) {
            order.swap(loaded, RM);
        }
        let addend = order.iter().position(|&operand| operand == 2).expect("it is one of three");
        let [first, second, third] = order.map(|operand| operands[operand]);
        let fused = self.fold_sources(start, second, third).tied_to(self.use_var(first)).imm(addend as u8);
        match merged {
            Some(_) => MInst { reuse: 1 << FIRST, ..fused.any_order(EmitKind::MulAdd, 1 << SECOND) },
            None => fused.any_order(EmitKind::MulAdd, 0b11),
        }
    }

    /// One `vpternlog` for `inst` and the logic that only it uses, if that saves an instruction or a constant.
    fn match_ternary_logic(&mut self, inst: &Inst) -> Option<MInst> {
        let add = |inputs: &mut SmallVec<Value, 4>, inst: &Inst| {
            for operand in inst.operands().map(|operand| self.source(operand)) {
                if !inputs.contains(&operand) {
                    inputs.push(operand);
                }
            }
        };
        let (mut inputs, mut merged) = (SmallVec::new(), 0);
        add(&mut inputs, inst);
        let without = |inputs: &SmallVec<Value, 4>, k: usize| {
            let inner = self.match_sole_use(inputs[k]).filter(|inner| is_logic(inner.op))?;
            let mut others = inputs.clone();
            others.swap_remove(k);
            add(&mut others, inner);
            (others.len() <= 3).then_some(others)
        };
        while merged < MAX_MERGED
            && let Some(others) = (0..inputs.len()).find_map(|k| without(&inputs, k))
        {
            (inputs, merged) = (others, merged + 1);
        }
        if merged == 0 && inst.op != Op::Unary(Unary::Not) {
            return None;
        }
        let (start, mut inputs) = (make_ternary(inst.ty), [0, 1, 2].map(|k| inputs[k % inputs.len()]));
        if let Some(loaded) = inputs.iter().position(|&input| self.can_fold(&start, input)) {
            inputs.swap(loaded, RM);
        }
        let (table, [first, second, third]) = (self.compute_truth_table(inst, inputs), inputs);
        let start =
            if third == first || third == second { start.rm(self.use_var(third)) } else { self.fold_rm(start, third) };
        let ternary = start.tied_to(self.use_var(first)).with(SECOND, self.use_var(second));
        Some(ternary.imm(table).any_order(EmitKind::Ternary, 0b11))
    }

    fn compute_truth_table(&self, inst: &Inst, inputs: [Value; 3]) -> u8 {
        let table = |k: usize| {
            let operand = self.source(inst.args[k]);
            let input = inputs.iter().position(|&input| input == operand);
            input.map_or_else(|| self.compute_truth_table(self.inst(operand), inputs), |input| INPUTS[input])
        };
        match inst.op {
            Op::Binary(op) => op.eval(Scalar::U8, table(0).into(), table(1).into()) as u8,
            _ => !table(0),
        }
    }

    /// A `Select` by a mask register: if possible, as the write mask of the instruction that computes one operand.
    fn select_with_write_mask(&mut self, inst: &Inst) -> MInst {
        let (ty, [mask, mut taken, mut other, _]) = (inst.ty, inst.args);
        let inner = |taken: Value, other: Value| {
            let inner =
                self.match_sole_use(self.source(taken)).filter(|inner| inner.ty.condition() == ty.condition())?;
            let merges = inner.op == Op::MulAdd && (self.is_zero(other) || inner.args.contains(&other));
            (merges || self.is_maskable(inner)).then_some(inner)
        };
        let gain = |taken, other| u8::from(self.is_zero(other)) + 2 * u8::from(inner(taken, other).is_some());
        let inverts = self.match_sole_compare(mask).is_some() && gain(other, taken) > gain(taken, other);
        if inverts {
            (taken, other) = (other, taken);
        }
        let (inner, zeroes, size) = (inner(taken, other), self.is_zero(other), vector_size(ty));
        let mask = if inverts { self.select_negated_compare(mask) } else { self.use_var(mask) };
        match inner {
            Some(&Inst { op: Op::MulAdd, args: [x, y, z, _], ty, .. }) => {
                let fused = self.select_mul_add(ty, [x, y, z], (!zeroes).then_some(other));
                if zeroes { fused.zeroing(mask) } else { fused.masked(mask) }
            }
            Some(inner) if zeroes => self.select_lanewise(inner).zeroing(mask),
            Some(inner) => self.select_lanewise(inner).tied_to(self.use_var(other)).masked(mask),
            None if zeroes => self.fold_rm(make_inst(choose_masked_move(ty), size), taken).zeroing(mask),
            None => self.fold_sources(make_inst(choose_masked_blend(ty.elem.bytes()), size), other, taken).masked(mask),
        }
    }

    /// A `Select` by a mask that fills its lanes.
    pub(super) fn select_with_vector_mask(&mut self, inst: &Inst) -> MInst {
        let (ty, [mask, taken, other, _]) = (inst.ty, inst.args);
        let (size, ones) = (vector_size(ty), ty.elem.all_ones());
        match (self.as_constant(taken), self.as_constant(other)) {
            (Some(bits), Some(0)) if bits == ones => make_copy(self.use_var(mask)),
            (_, Some(0)) => self.fold_commuting(make_inst(VPANDD, size), mask, taken, 0),
            (Some(0), _) => self.fold_sources(make_inst(VPANDND, size), mask, other),
            (Some(bits), _) if bits == ones => self.fold_commuting(make_inst(VPORD, size), mask, other, 0),
            _ => {
                let blend =
                    make_inst(choose_by_lane(ty.elem.bytes(), [VPBLENDVB, VPBLENDVB, VBLENDVPS, VBLENDVPD]), size);
                self.fold_sources(blend, other, taken).with_kind(EmitKind::Blend).masked(self.use_var(mask))
            }
        }
    }
}
