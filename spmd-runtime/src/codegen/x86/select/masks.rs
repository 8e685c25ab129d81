//! Masks: a bit for each lane under AVX-512, and under AVX2 a vector whose true lanes have every bit set.
//!
//! In both, the bits past a mask's own lanes are undefined.

use spmd_ir::ssa::{Inst, Op, Type, Value};
use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::{Selector, choose_by_lane, vector_size};
use crate::codegen::regalloc::{RegClass, Var};
use crate::codegen::x86::encodings::*;
use crate::codegen::x86::inst::{Condition, FIRST, MInst, RM, SECOND, make_inst};

/// The bits that flip in the predicate of an ordered float comparison when its operands are swapped.
pub(super) const SWAP_PREDICATE: u8 = 15;

/// The immediate of a comparison.
pub(super) fn encode_predicate(op: Compare) -> u8 {
    [0, 4, 1, 2, 5, 6][op as usize]
}

/// The one of `choices` for masks of up to 8, or of 16, 32 or 64 lanes.
fn choose_by_count(ty: Type, choices: [Encoding; 4]) -> Encoding {
    choose_by_lane(u32::from(ty.lanes).div_ceil(8), choices)
}

/// `op` on two mask registers.
fn make_mask_logic(op: Binary, ty: Type, x: Var, y: Var) -> MInst {
    let (encodings, x, y) = match op {
        Binary::And => ([KANDW, KANDW, KANDD, KANDQ], x, y),
        Binary::Or => ([KORW, KORW, KORD, KORQ], x, y),
        Binary::Xor => ([KXORW, KXORW, KXORD, KXORQ], x, y),
        _ => ([KANDNW, KANDNW, KANDND, KANDNQ], y, x),
    };
    make_mask_binary(choose_by_count(ty, encodings), x, y)
}

/// An instruction on two mask registers. All of them set the bit that elsewhere means 32 bytes.
fn make_mask_binary(encoding: Encoding, x: Var, y: Var) -> MInst {
    make_inst(encoding, 32).with(SECOND, x).with(RM, y)
}

impl<'a> Selector<'a> {
    /// Selects an instruction whose result is a mask.
    pub(super) fn select_mask_op(&mut self, inst: &Inst) -> MInst {
        let (ty, [x, y, z, _]) = (inst.ty, inst.args);
        match inst.op {
            Op::Compare(op) => self.select_compare(op, x, y),
            Op::Splat => {
                let one = self.select_extension(x, 4);
                let one = self.define_general(one);
                let ones = self.define_general(make_inst(NEG, 8).tied_to(one));
                let size = vector_size(ty);
                if self.cpu.avx512 {
                    make_inst(KMOVQ_FROM, 8).with(RM, ones)
                } else {
                    self.broadcast_integer(ones, 4, size)
                }
            }
            Op::Widen | Op::Narrow if !self.cpu.avx512 => self.select_lane_op(inst),
            Op::Unary(_) | Op::Binary(_) | Op::Select if !self.cpu.avx512 => self.select_vector_op(inst),
            Op::Unary(_) => make_inst(choose_by_count(ty, [KNOTW, KNOTW, KNOTD, KNOTQ]), 8).with(RM, self.use_var(x)),
            Op::Binary(op) => match (op, self.match_sole_compare(x), self.match_sole_compare(y)) {
                (Binary::And, _, Some((compare, a, b))) => self.select_compare(compare, a, b).masked(self.use_var(x)),
                (Binary::And, Some((compare, a, b)), _) => self.select_compare(compare, a, b).masked(self.use_var(y)),
                (Binary::AndNot, _, Some((compare, a, b))) => {
                    self.select_compare(compare.negate(), a, b).masked(self.use_var(x))
                }
                _ => make_mask_logic(op, ty, self.use_var(x), self.use_var(y)),
            },
            Op::Select => {
                let [mask, taken, other] = [x, y, z].map(|operand| self.use_var(operand));
                let taken = self.define_mask(make_mask_logic(Binary::And, ty, taken, mask));
                let other = self.define_mask(make_mask_logic(Binary::AndNot, ty, other, mask));
                make_mask_logic(Binary::Or, ty, taken, other)
            }
            Op::FirstLanes => {
                let (ones, count) = (self.constant(RegClass::General, 8, u64::MAX), self.use_var(x));
                let mut bits = self.define_general(make_inst(BZHI, 8).sources(count, ones));
                if inst.imm != 0 {
                    bits = self.define_general(make_inst(SHR, 8).tied_to(bits).imm(inst.imm as u8));
                }
                make_inst(KMOVQ_FROM, 8).with(RM, bits)
            }
            Op::Widen => make_inst(KSHIFTRQ, 8).with(RM, self.use_var(x)).imm(inst.imm as u8 * ty.lanes),
            Op::Narrow => self.concat_masks(x, y),
            _ => unreachable!("{inst:?} is not legal"),
        }
    }

    fn define_mask(&mut self, minst: MInst) -> Var {
        self.define_temporary(RegClass::Mask, 8, minst)
    }

    fn concat_masks(&mut self, low: Value, high: Value) -> MInst {
        let (ty, low, high) = (self.ty(low), self.use_var(low), self.use_var(high));
        if ty.lanes >= 8 {
            return make_mask_binary(choose_by_count(ty, [KUNPCKBW, KUNPCKWD, KUNPCKDQ, KUNPCKDQ]), high, low);
        }
        let lane_mask = self.make_lane_mask(ty);
        let low = self.define_mask(make_mask_binary(KANDW, low, lane_mask));
        let high = self.define_mask(make_inst(KSHIFTLW, 8).with(RM, high).imm(ty.lanes));
        make_mask_binary(KORW, low, high)
    }

    /// The constant that is true in the lanes of the mask type `ty`, and false past them.
    pub(super) fn make_lane_mask(&mut self, ty: Type) -> Var {
        if self.cpu.avx512 {
            return self.constant(RegClass::Mask, 8, u64::MAX >> (64 - ty.lanes));
        }
        self.pool_constant(vector_size(ty), |k| if u32::from(k) < ty.bytes() { u8::MAX } else { 0 })
    }

    /// The comparison that defines `mask`, and its operands, if nothing else uses it.
    pub(super) fn match_sole_compare(&self, mask: Value) -> Option<(Compare, Value, Value)> {
        match self.match_sole_use(self.source(mask))? {
            &Inst { op: Op::Compare(op), args: [x, y, ..], .. } => Some((op, x, y)),
            _ => None,
        }
    }

    /// The negation of a mask that [`Selector::match_sole_compare`] accepts.
    pub(super) fn select_negated_compare(&mut self, mask: Value) -> Var {
        let (op, x, y) = self.match_sole_compare(mask).expect("the caller has checked");
        let opposite = self.select_compare(op.negate(), x, y);
        self.define_mask(opposite)
    }

    pub(super) fn choose_float_compare(&self, ty: Type) -> Encoding {
        [[VCMPPS, VCMPPD], [VCMPPS_K, VCMPPD_K]][usize::from(self.cpu.avx512)][usize::from(ty.elem == Scalar::F64)]
    }

    fn select_compare(&mut self, op: Compare, x: Value, y: Value) -> MInst {
        let ty = self.ty(x);
        let (size, lane, is_equality) = (vector_size(ty), ty.elem.bytes(), matches!(op, Compare::Eq | Compare::Ne));
        let encoding = match (ty.elem, self.cpu.avx512) {
            (Scalar::F32 | Scalar::F64, _) => self.choose_float_compare(ty),
            (_, false) if op == Compare::Eq => choose_by_lane(lane, [VPCMPEQB, VPCMPEQW, VPCMPEQD, VPCMPEQQ]),
            (_, false) => {
                let greater = choose_by_lane(lane, [VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ]);
                return self.fold_sources(make_inst(greater, size), y, x);
            }
            _ if is_equality && self.is_zero(y) => return self.select_lane_test(op, x),
            (elem, _) if elem.is_signed() => choose_by_lane(lane, [VPCMPB, VPCMPW, VPCMPD, VPCMPQ]),
            _ => choose_by_lane(lane, [VPCMPUB, VPCMPUW, VPCMPUD, VPCMPUQ]),
        };
        let swap_bits = if ty.elem.is_float() { SWAP_PREDICATE } else { SWAP_PREDICATE % 8 };
        let comparison = make_inst(encoding, size).imm(encode_predicate(op));
        self.fold_commuting(comparison, x, y, if is_equality { 0 } else { swap_bits })
    }

    /// Compares the integers `x` with zero, for equality or the opposite.
    fn select_lane_test(&mut self, op: Compare, x: Value) -> MInst {
        let ty = self.ty(x);
        let encodings = match op {
            Compare::Eq => [VPTESTNMB, VPTESTNMW, VPTESTNMD, VPTESTNMQ],
            _ => [VPTESTMB, VPTESTMW, VPTESTMD, VPTESTMQ],
        };
        let test = make_inst(choose_by_lane(ty.elem.bytes(), encodings), vector_size(ty));
        match self.match_sole_use(self.source(x)) {
            Some(&Inst { op: Op::Binary(Binary::And), args: [x, y, ..], .. }) => self.fold_commuting(test, x, y, 0),
            _ => test.sources(self.use_var(x), self.use_var(x)),
        }
    }

    /// Sets the flags from `mask`, and returns the condition under which any lane is true.
    pub(super) fn select_any(&mut self, mask: Value) -> Condition {
        let ty = self.ty(mask);
        let (and, size, is_full_width) = if self.cpu.avx512 {
            (choose_by_count(ty, [KTESTB, KTESTW, KTESTD, KTESTQ]), 8, ty.lanes >= 8)
        } else {
            (if ty.elem.bytes() >= 4 { VTESTPS } else { VPTEST }, vector_size(ty), ty.bytes() >= 16)
        };
        let or = if self.cpu.avx512 { choose_by_count(ty, [KORTESTB, KORTESTW, KORTESTD, KORTESTQ]) } else { and };
        // The zero flag says that `x & y` is empty, and the carry flag that `!x & y` is.
        let (any, any_outside) = (Condition::NOT_EQUAL, Condition::ABOVE_OR_EQUAL);
        let inner = self.match_sole_use(mask).filter(|inner| inner.operands().all(|operand| self.ty(operand) == ty));
        let (encoding, x, y, condition) = match inner.map(|inner| (inner.op, inner.args)) {
            Some((Op::Unary(Unary::Not), [x, ..])) => (and, self.use_var(x), self.make_lane_mask(ty), any_outside),
            _ if !is_full_width => (and, self.use_var(mask), self.make_lane_mask(ty), any),
            Some((Op::Binary(Binary::Or), [x, y, ..])) if self.cpu.avx512 => {
                (or, self.use_var(x), self.use_var(y), any)
            }
            Some((Op::Binary(Binary::And), [x, y, ..])) => (and, self.use_var(x), self.use_var(y), any),
            Some((Op::Binary(Binary::AndNot), [x, y, ..])) => (and, self.use_var(y), self.use_var(x), any_outside),
            _ => (or, self.use_var(mask), self.use_var(mask), any),
        };
        let test = make_inst(encoding, size).with(FIRST, x);
        self.push(if self.cpu.avx512 { test.with(RM, y) } else { test.rm(y) });
        condition
    }

    pub(super) fn select_mask_bits(&mut self, mask: Value) -> MInst {
        let (ty, mut mask) = (self.ty(mask), self.use_var(mask));
        let (encoding, size, lanes) = match ty.elem.bytes() {
            _ if self.cpu.avx512 => (choose_by_count(ty, [KMOVB_TO, KMOVW_TO, KMOVD_TO, KMOVQ_TO]), 8, 8),
            2 => {
                let high = if ty.bytes() == 32 { self.extract_bytes(mask, 32, 16, 16) } else { mask };
                mask = self.define_vector(make_inst(VPACKSSWB, 16).sources(mask, high));
                (VPMOVMSKB, 16, 16)
            }
            lane => {
                (choose_by_lane(lane, [VPMOVMSKB, VPMOVMSKB, VMOVMSKPS, VMOVMSKPD]), vector_size(ty), 16 / lane as u8)
            }
        };
        let bits = make_inst(encoding, size).with(RM, mask);
        if ty.lanes >= lanes {
            return bits;
        }
        make_inst(AND_IMM, 4).tied_to(self.define_general(bits)).imm((1 << ty.lanes) - 1)
    }
}

/// The blend of lanes of `bytes` bytes by a mask register.
pub(super) fn choose_masked_blend(bytes: u32) -> Encoding {
    choose_by_lane(bytes, [VPBLENDMB, VPBLENDMW, VPBLENDMD, VPBLENDMQ])
}
