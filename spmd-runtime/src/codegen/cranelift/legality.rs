//! The instructions that Cranelift translates at least as well as legalization would, and without a libcall.

use cranelift_codegen::isa::TargetIsa;
use spmd_ir::ssa::{Builder, Inst, Op, Type, Value};
use spmd_ir::types::Scalar::{self, F32, F64, I16, I32, U8};
use spmd_ir::types::{Binary, Compare, Unary};

/// The size of a vector register.
pub(super) const VECTOR_BYTES: u32 = 16;

/// What the CPU's vector unit can do.
#[derive(Clone, Copy)]
pub(super) struct Features {
    /// NEON, which implies all the other fields.
    pub neon: bool,
    /// A variable byte shuffle.
    pub ssse3: bool,
    /// Rounding and blends.
    pub sse41: bool,
    /// Unaligned memory operands.
    pub avx: bool,
    /// A fused multiply-add.
    pub fma: bool,
}

impl Features {
    pub fn from_isa(isa: &dyn TargetIsa) -> Self {
        let (neon, flags) = (cfg!(target_arch = "aarch64"), isa.isa_flags());
        let has = |name| neon || flags.iter().any(|flag| flag.name == name && flag.as_bool() == Some(true));
        let (ssse3, sse41, fma) = (has("has_ssse3"), has("has_sse41"), has("has_avx") && has("has_fma"));
        Self { neon, ssse3, sse41, avx: has("has_avx"), fma }
    }

    fn has_unary(self, op: Unary, ty: Type) -> bool {
        use Unary::*;
        match op {
            Floor | Ceil | Trunc | RoundEven => self.sse41,
            Not | Sqrt => true,
            _ if ty.is_scalar() => true,
            // On x86, Cranelift would build the constant again for each use.
            Neg | Abs if ty.elem.is_float() => self.neon,
            Neg | Abs => true,
            CountOnes => ty.elem.bytes() == 1 && self.neon,
            LeadingZeros | TrailingZeros | SwapBytes | ReverseBits => false,
        }
    }

    fn has_binary(self, op: Binary, ty: Type, second: &Inst) -> bool {
        use Binary::*;
        let (elem, size) = (ty.elem, ty.elem.bytes());
        match op {
            Add | Sub | And | Or | Xor | AndNot | Lesser | Greater => true,
            _ if elem.is_float() => matches!(op, Mul | Div) || op == CopySign && ty.is_scalar(),
            Div | Rem => ty.is_scalar() && size >= 4 && second.op != Op::Const,
            Shl | Shr => second.ty.is_scalar(),
            SaturatingAdd | SaturatingSub => ty.is_vector() && (self.neon || size < 4),
            MulHi if ty.is_scalar() => size == 8,
            MulWide => ty.is_vector(),
            _ if ty.is_scalar() => true,
            Mul => size > 1 || self.neon,
            MulHi => size == 4 && (self.sse41 || !elem.is_signed()) || size < 4 && self.neon,
            Min | Max => size < 8 && self.sse41 || matches!(elem, U8 | I16),
            RotateLeft | CopySign => false,
        }
    }

    /// Whether it has a `Cast` or a `CastInRange`.
    fn has_cast(self, from: Type, to: Scalar) -> bool {
        let (elem, changes_kind) = (from.elem, from.elem.is_float() != to.is_float());
        match () {
            () if !changes_kind => true,
            () if from.is_scalar() => to.bytes() >= 4,
            () => self.neon || matches!((elem, to), (I32, F32) | (F32, I32)),
        }
    }

    /// Whether `inst`, whose operands are in `builder`, is legal.
    pub fn can_translate(self, inst: &Inst, builder: &Builder) -> bool {
        let (ty, [a, b, c, _]) = (inst.ty, inst.args);
        match inst.op {
            Op::Unary(op) => self.has_unary(op, ty),
            Op::Binary(op) => self.has_binary(op, ty, &builder[b]),
            Op::Compare(op) => {
                let elem = builder.ty(a).elem;
                ty.is_scalar()
                    || self.neon
                    || elem.is_float()
                    || op == Compare::Eq
                    || op == Compare::Lt && elem.is_signed()
            }
            Op::MulAdd => self.fma,
            Op::Cast | Op::CastInRange => self.has_cast(builder.ty(a), ty.elem),
            Op::Widen => builder.ty(a).elem != F32 || ty.elem.is_float(),
            Op::Narrow => match (builder.ty(a).elem, ty.elem) {
                (F64, to) => to.is_float() || to == I32 || self.neon,
                (from, to) => from.is_float() == to.is_float(),
            },
            Op::PermuteBytes => self.ssse3,
            Op::Load { .. } | Op::Store { stream: false, .. } => c == Value::NONE,
            Op::Select | Op::Bitcast | Op::Data | Op::Splat | Op::Extract | Op::Insert | Op::Shuffle => true,
            Op::Any | Op::MaskBits => true,
            _ => false,
        }
    }
}
