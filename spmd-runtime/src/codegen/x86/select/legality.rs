//! Which IR instructions are legal, and the encoding of each that is a single machine instruction.

use spmd_ir::ssa::{Builder, Inst, Op, Type, TypeKind, Value};
use spmd_ir::types::Scalar::{self, *};
use spmd_ir::types::{Binary, Compare, Unary};

use super::choose_by_lane;
use crate::codegen::regalloc::RegClass;
use crate::codegen::x86::cpu::Cpu;
use crate::codegen::x86::encodings::*;

impl Cpu {
    /// Whether selection can translate `inst`.
    #[inline]
    pub(in crate::codegen::x86) fn can_select(self, inst: &Inst, b: &Builder) -> bool {
        let (ty, [x, y, mask, stored]) = (inst.ty, inst.args);
        let (elem, lane) = (ty.elem, ty.elem.bytes());
        let masks = |ty: Type| mask == Value::NONE || self.avx512 || ty.elem.bytes() >= 4;
        match inst.op {
            Op::Unary(Unary::Not) | Op::Binary(Binary::And | Binary::Or | Binary::Xor | Binary::AndNot) => true,
            Op::Unary(op) if ty.is_scalar() && elem.is_int() => match op {
                Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => lane >= 4,
                _ => op == Unary::Neg,
            },
            Op::Unary(Unary::Neg | Unary::Abs) if elem.is_float() => true,
            Op::Unary(op) => self.encode_unary(op, ty).is_some(),
            Op::Binary(op) if ty.is_scalar() && elem.is_int() => match op {
                Binary::Add | Binary::Sub | Binary::Mul => true,
                Binary::Min | Binary::Max => lane >= 4,
                Binary::Shl | Binary::Shr => lane >= 4,
                Binary::RotateLeft => lane >= 4 && b.as_constant(y).is_some(),
                Binary::Div | Binary::Rem => lane >= 4 && b.as_constant(y).is_none(),
                _ => op == Binary::MulHi && lane == 8,
            },
            Op::Binary(op) if op.is_shift() => self
                .encode_shift(op, elem, if b.ty(y).is_scalar() { ShiftCount::Fixed } else { ShiftCount::Varying })
                .is_some(),
            Op::Binary(Binary::CopySign) => self.avx512,
            Op::Binary(Binary::Min | Binary::Max) if elem.is_float() => {
                self.avx512 && ty.is_vector() && b.as_constant(y).is_none()
            }
            Op::Binary(op) => self.encode_binary(op, ty).is_some(),
            Op::Compare(op) => {
                let operand = b.ty(x).elem;
                self.avx512
                    || ty.is_scalar()
                    || operand.is_float()
                    || op == Compare::Eq
                    || op == Compare::Lt && operand.is_signed()
            }
            Op::Cast | Op::CastInRange | Op::Widen | Op::Narrow => match b.ty(x) {
                from if from.elem.is_float() == elem.is_float() => true,
                _ if inst.op == Op::Cast && !elem.is_float() && ty.is_scalar() => false,
                from if ty.is_scalar() => self.encode_scalar_conversion(from.elem, elem).is_some(),
                from => self.encode_conversion(from.elem, elem).is_some(),
            },
            Op::Load { .. } => mask == Value::NONE || masks(ty) && !self.over_reads,
            Op::Store { stream, .. } => masks(b.ty(stored)) && (!stream || b.ty(stored).bytes() >= 16),
            Op::Gather { .. } => lane >= 4 && (self.fast_gathers || mask != Value::NONE),
            Op::Scatter { .. } => self.avx512 && b.ty(stored).elem.bytes() >= 4,
            Op::Permute if ty.bytes() < 16 => false,
            Op::Permute if self.avx512 => lane >= 2 || self.ice_lake,
            Op::Permute => lane == 4 && y == Value::NONE,
            Op::Compress => self.avx512 && (lane >= 4 || self.ice_lake),
            Op::FirstLanes => self.avx512,
            Op::Prefetch { .. } => self.prefetches,
            _ => true,
        }
    }

    /// Whether this CPU reads past the memory operand of `encoding`, which must then take a register instead.
    #[inline]
    pub(super) fn reads_past_operand(self, encoding: Encoding) -> bool {
        // Two bits of the opcode select the negations.
        let is_scalar_fma = || (encoding.map, encoding.opcode & !0b110) == (VFMADD132SS.map, VFMADD132SS.opcode);
        self.over_reads && (is_scalar_fma() || encoding == VCVTDQ2PD)
    }

    /// The kind of register that holds a value of type `ty`.
    #[inline]
    pub(super) fn class(self, ty: Type) -> RegClass {
        match ty.kind {
            TypeKind::Mask if self.avx512 => RegClass::Mask,
            TypeKind::Scalar if !ty.elem.is_float() => RegClass::General,
            _ => RegClass::Vector,
        }
    }

    /// `encoding`, if this CPU supports it.
    #[inline]
    fn check_available(self, encoding: Encoding) -> Option<Encoding> {
        (self.avx512 || encoding.scheme != Scheme::Evex).then_some(encoding)
    }

    /// The encoding of `op` on a vector or a float.
    #[inline]
    pub(super) fn encode_unary(self, op: Unary, ty: Type) -> Option<Encoding> {
        let lane = ty.elem.bytes();
        self.check_available(match op {
            Unary::Sqrt => choose_by_float(ty, [VSQRTPS, VSQRTPD, VSQRTSS, VSQRTSD]),
            Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven => {
                choose_by_float(ty, [VROUNDPS, VROUNDPD, VROUNDSS, VROUNDSD])
            }
            Unary::Abs if ty.elem.is_int() => choose_by_lane(lane, [VPABSB, VPABSW, VPABSD, VPABSQ]),
            Unary::CountOnes if self.ice_lake => choose_by_lane(lane, [VPOPCNTB, VPOPCNTW, VPOPCNTD, VPOPCNTQ]),
            Unary::LeadingZeros if lane == 4 => VPLZCNTD,
            Unary::LeadingZeros if lane == 8 => VPLZCNTQ,
            _ => return None,
        })
    }

    /// The encoding of `op` on vectors or floats. That of `AndNot` takes its operands in reverse.
    #[inline(always)]
    pub(super) fn encode_binary(self, op: Binary, ty: Type) -> Option<Encoding> {
        use Binary::*;
        if ty.elem.is_float() {
            let encodings = match op {
                Add => &[VADDPS, VADDPD, VADDSS, VADDSD],
                Sub => &[VSUBPS, VSUBPD, VSUBSS, VSUBSD],
                Mul => &[VMULPS, VMULPD, VMULSS, VMULSD],
                Div => &[VDIVPS, VDIVPD, VDIVSS, VDIVSD],
                Lesser => &[VMINPS, VMINPD, VMINSS, VMINSD],
                Greater => &[VMAXPS, VMAXPD, VMAXSS, VMAXSD],
                _ => return None,
            };
            return Some(choose_by_float(ty, *encodings));
        }
        let lane = ty.elem.bytes();
        let encodings: &[Encoding] = match (op, ty.elem.is_signed()) {
            (Add, _) => &[VPADDB, VPADDW, VPADDD, VPADDQ],
            (Sub, _) => &[VPSUBB, VPSUBW, VPSUBD, VPSUBQ],
            (Mul, _) if lane > 1 => &[VPMULLW, VPMULLW, VPMULLD, VPMULLQ],
            (And, _) => &[VPANDD, VPANDD, VPANDD, VPANDQ],
            (AndNot, _) => &[VPANDND, VPANDND, VPANDND, VPANDNQ],
            (Or, _) => &[VPORD, VPORD, VPORD, VPORQ],
            (Xor, _) => &[VPXORD, VPXORD, VPXORD, VPXORQ],
            (Min, true) => &[VPMINSB, VPMINSW, VPMINSD, VPMINSQ],
            (Min, false) => &[VPMINUB, VPMINUW, VPMINUD, VPMINUQ],
            (Max, true) => &[VPMAXSB, VPMAXSW, VPMAXSD, VPMAXSQ],
            (Max, false) => &[VPMAXUB, VPMAXUW, VPMAXUD, VPMAXUQ],
            (SaturatingAdd, true) => &[VPADDSB, VPADDSW],
            (SaturatingAdd, false) => &[VPADDUSB, VPADDUSW],
            (SaturatingSub, true) => &[VPSUBSB, VPSUBSW],
            (SaturatingSub, false) => &[VPSUBUSB, VPSUBUSW],
            (MulHi, signed) if lane == 2 => return Some(if signed { VPMULHW } else { VPMULHUW }),
            (MulWide, signed) => return Some(if signed { VPMULDQ } else { VPMULUDQ }),
            _ => return None,
        };
        self.check_available(*encodings.get(lane.trailing_zeros() as usize)?)
    }

    /// The encoding that shifts lanes of type `elem`.
    pub(super) fn encode_shift(self, op: Binary, elem: Scalar, count: ShiftCount) -> Option<Encoding> {
        let encodings = match (op, elem.is_signed(), count) {
            (Binary::RotateLeft, ..) if elem.bytes() < 4 => return None,
            (Binary::RotateLeft, _, ShiftCount::Fixed) => [VPROLD_IMM, VPROLD_IMM, VPROLQ_IMM],
            (Binary::RotateLeft, ..) => [VPROLVD, VPROLVD, VPROLVQ],
            (Binary::Shl, _, ShiftCount::Fixed) => [VPSLLW_IMM, VPSLLD_IMM, VPSLLQ_IMM],
            (_, false, ShiftCount::Fixed) => [VPSRLW_IMM, VPSRLD_IMM, VPSRLQ_IMM],
            (_, true, ShiftCount::Fixed) => [VPSRAW_IMM, VPSRAD_IMM, VPSRAQ_IMM],
            (Binary::Shl, _, ShiftCount::Varying) => [VPSLLVW, VPSLLVD, VPSLLVQ],
            (_, false, ShiftCount::Varying) => [VPSRLVW, VPSRLVD, VPSRLVQ],
            (_, true, ShiftCount::Varying) => [VPSRAVW, VPSRAVD, VPSRAVQ],
            (Binary::Shl, _, ShiftCount::Uniform) => [VPSLLW, VPSLLVD, VPSLLVQ],
            (_, false, ShiftCount::Uniform) => [VPSRLW, VPSRLVD, VPSRLVQ],
            (_, true, ShiftCount::Uniform) => [VPSRAW, VPSRAVD, VPSRAVQ],
        };
        self.check_available(encodings[(elem.bytes().trailing_zeros() as usize).checked_sub(1)?])
    }

    /// The encoding that converts vectors from or to floats. Floats are truncated.
    pub(super) fn encode_conversion(self, from: Scalar, to: Scalar) -> Option<Encoding> {
        self.check_available(match (from, to) {
            (F32, F64) => VCVTPS2PD,
            (F64, F32) => VCVTPD2PS,
            (I32, F32) => VCVTDQ2PS,
            (U32, F32) => VCVTUDQ2PS,
            (I64, F32) => VCVTQQ2PS,
            (U64, F32) => VCVTUQQ2PS,
            (I32, F64) => VCVTDQ2PD,
            (U32, F64) => VCVTUDQ2PD,
            (I64, F64) => VCVTQQ2PD,
            (U64, F64) => VCVTUQQ2PD,
            (F32, I32) => VCVTTPS2DQ,
            (F32, U32) => VCVTTPS2UDQ,
            (F32, I64) => VCVTTPS2QQ,
            (F32, U64) => VCVTTPS2UQQ,
            (F64, I32) => VCVTTPD2DQ,
            (F64, U32) => VCVTTPD2UDQ,
            (F64, I64) => VCVTTPD2QQ,
            (F64, U64) => VCVTTPD2UQQ,
            _ => return None,
        })
    }

    /// As [`Cpu::encode_conversion`], for scalars.
    pub(super) fn encode_scalar_conversion(self, from: Scalar, to: Scalar) -> Option<Encoding> {
        self.check_available(match (from, to) {
            (F32, F64) => VCVTSS2SD,
            (F64, F32) => VCVTSD2SS,
            (I32 | I64, F32) => VCVTSI2SS,
            (U32 | U64, F32) => VCVTUSI2SS,
            (I32 | I64, F64) => VCVTSI2SD,
            (U32 | U64, F64) => VCVTUSI2SD,
            (F32, I32 | I64) => VCVTTSS2SI,
            (F32, U32 | U64) => VCVTTSS2USI,
            (F64, I32 | I64) => VCVTTSD2SI,
            (F64, U32 | U64) => VCVTTSD2USI,
            _ => return None,
        })
    }
}

/// What a vector is shifted by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ShiftCount {
    /// A constant. Wherever there is an encoding for this, there is one for `Uniform`.
    Fixed,
    /// One scalar: for 16-bit lanes in the low word of a vector, and for wider ones in every lane.
    Uniform,
    Varying,
}

/// The one of `choices` for vectors of `f32` or `f64`, or for one `f32` or `f64`.
#[inline]
pub(super) fn choose_by_float(ty: Type, choices: [Encoding; 4]) -> Encoding {
    choices[2 * usize::from(ty.is_scalar()) + usize::from(ty.elem == F64)]
}
