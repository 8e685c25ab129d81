//! The arithmetic operations, each with its one scalar meaning. The interpreter and the constant folder both call
//! these definitions, and every back end is tested against them.

use serde::{Deserialize, Serialize};

use crate::types::Scalar;

/// Evaluates `$body` with each named operand read as a float of type `$ty`, and returns the result's bits.
macro_rules! float {
    ($ty:expr, |$($x:ident),+| $body:expr) => {
        if $ty == Scalar::F32 {
            $(let $x = f32::from_bits($x as u32);)+
            u64::from(f32::to_bits($body))
        } else {
            $(let $x = f64::from_bits($x);)+
            f64::to_bits($body)
        }
    };
}

/// An operation whose result has the type of its one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    /// Wrapping negation, or a float with its sign flipped.
    Neg,
    /// Every bit of an integer or `bool` flipped.
    Not,
    /// The wrapping absolute value of a signed integer, or a float with its sign cleared.
    Abs,
    /// The correctly rounded square root.
    Sqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds towards zero.
    Trunc,
    /// Rounds to the nearest integer, ties to even.
    RoundEven,
    /// The number of set bits.
    CountOnes,
    /// The number of zeros above the highest set bit.
    LeadingZeros,
    /// The number of zeros below the lowest set bit.
    TrailingZeros,
    /// The bytes in reverse order.
    SwapBytes,
    /// The bits in reverse order.
    ReverseBits,
}

impl Unary {
    /// Every operation.
    pub const ALL: [Self; 13] = {
        use Unary::*;
        [
            Neg,
            Not,
            Abs,
            Sqrt,
            Floor,
            Ceil,
            Trunc,
            RoundEven,
            CountOnes,
            LeadingZeros,
            TrailingZeros,
            SwapBytes,
            ReverseBits,
        ]
    };

    /// Whether the operation is defined on `ty`.
    pub fn accepts(self, ty: Scalar) -> bool {
        use Unary::*;
        match self {
            Neg => ty != Scalar::Bool,
            Not => !ty.is_float(),
            Abs => ty.is_float() || ty.is_signed(),
            Sqrt | Floor | Ceil | Trunc | RoundEven => ty.is_float(),
            CountOnes | LeadingZeros | TrailingZeros | SwapBytes | ReverseBits => ty.is_int(),
        }
    }

    /// The result for an operand of type `ty`.
    #[inline]
    pub fn eval(self, ty: Scalar, a: u64) -> u64 {
        let unused = 64 - ty.bits();
        match self {
            Self::Neg if ty.is_float() => a ^ ty.sign_bit(),
            Self::Neg => a.wrapping_neg() & ty.all_ones(),
            Self::Not => a ^ ty.all_ones(),
            Self::Abs if ty.is_float() => a & !ty.sign_bit(),
            Self::Abs => ty.wrap(ty.to_int(a).abs()),
            Self::Sqrt => float!(ty, |a| a.sqrt()),
            Self::Floor => float!(ty, |a| a.floor()),
            Self::Ceil => float!(ty, |a| a.ceil()),
            Self::Trunc => float!(ty, |a| a.trunc()),
            Self::RoundEven => float!(ty, |a| a.round_ties_even()),
            Self::CountOnes => a.count_ones().into(),
            Self::LeadingZeros => (a.leading_zeros() - unused).into(),
            Self::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
            Self::SwapBytes => a.swap_bytes() >> unused,
            Self::ReverseBits => a.reverse_bits() >> unused,
        }
    }
}

/// An operation whose two operands and result have one type. Integer results wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`. Where Rust would panic, a graph faults; below the graph the result is any value, and never a trap.
    Div,
    /// `a % b`, with the faults of [`Binary::Div`].
    Rem,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `a << b`, with `b` taken modulo the number of bits.
    Shl,
    /// `a >> b`, arithmetic if the type is signed, with `b` taken modulo the number of bits.
    Shr,
    /// `a` rotated left by `b` modulo the number of bits.
    RotateLeft,
    /// The lesser operand. For floats, IEEE 754 `minimumNumber`: a NaN is ignored, and −0 is below +0.
    Min,
    /// The greater operand, by the rules of [`Binary::Min`].
    Max,
    /// The high half of the full product.
    MulHi,
    /// `a + b`, clamped to the type.
    SaturatingAdd,
    /// `a - b`, clamped to the type.
    SaturatingSub,
    /// `a` with the sign of `b`.
    CopySign,
    /// `a & !b`.
    AndNot,
    /// `if a < b { a } else { b }`, on floats.
    Lesser,
    /// `if a > b { a } else { b }`, on floats.
    Greater,
    /// The full product of the low halves of two 64-bit integers, which are signed if the type is.
    MulWide,
}

impl Binary {
    /// Every operation.
    pub const ALL: [Self; 21] = {
        use Binary::*;
        [
            Add,
            Sub,
            Mul,
            Div,
            Rem,
            And,
            Or,
            Xor,
            Shl,
            Shr,
            RotateLeft,
            Min,
            Max,
            MulHi,
            SaturatingAdd,
            SaturatingSub,
            CopySign,
            AndNot,
            Lesser,
            Greater,
            MulWide,
        ]
    };

    /// Whether the operation is defined on `ty`.
    pub fn accepts(self, ty: Scalar) -> bool {
        use Binary::*;
        match self {
            Add | Sub | Mul | Div | Rem | Min | Max => ty != Scalar::Bool,
            And | Or | Xor | AndNot => !ty.is_float(),
            Shl | Shr | RotateLeft | MulHi | SaturatingAdd | SaturatingSub => ty.is_int(),
            CopySign | Lesser | Greater => ty.is_float(),
            MulWide => matches!(ty, Scalar::I64 | Scalar::U64),
        }
    }

    /// Whether the operation is commutative.
    #[inline]
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max | MulHi | SaturatingAdd | MulWide)
    }

    /// Whether the second operand is a shift count.
    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::RotateLeft)
    }

    /// The result for operands of type `ty`.
    #[inline]
    pub fn eval(self, ty: Scalar, a: u64, b: u64) -> u64 {
        if ty.is_float() { self.eval_float(ty, a, b) } else { self.eval_int(ty, a, b) }
    }

    fn eval_float(self, ty: Scalar, a: u64, b: u64) -> u64 {
        let (x, y) = (ty.to_float(a), ty.to_float(b));
        let select = |first: bool| if first { a } else { b };
        match self {
            Self::Add => float!(ty, |a, b| a + b),
            Self::Sub => float!(ty, |a, b| a - b),
            Self::Mul => float!(ty, |a, b| a * b),
            Self::Div => float!(ty, |a, b| a / b),
            Self::Rem => float!(ty, |a, b| a % b),
            Self::Min if x == y => a | b,
            Self::Max if x == y => a & b,
            Self::Min => select(x < y || y.is_nan()),
            Self::Max => select(x > y || y.is_nan()),
            Self::CopySign => a & !ty.sign_bit() | b & ty.sign_bit(),
            Self::Lesser => select(x < y),
            Self::Greater => select(x > y),
            _ => unreachable!("{self:?} is not defined on {ty}"),
        }
    }

    #[inline]
    fn eval_int(self, ty: Scalar, a: u64, b: u64) -> u64 {
        let (x, y) = (ty.to_int(a), ty.to_int(b));
        let count = b as u32 & (ty.bits() - 1);
        let (min, max) = ty.value_range();
        ty.wrap(match self {
            Self::Add => x + y,
            Self::Sub => x - y,
            Self::Mul => x.wrapping_mul(y),
            Self::Div => x.checked_div(y).unwrap_or(0),
            Self::Rem => x.checked_rem(y).unwrap_or(0),
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::AndNot => x & !y,
            Self::Shl => x << count,
            Self::Shr => x >> count,
            Self::RotateLeft => i128::from(a) << count | i128::from(a) >> (ty.bits() - count),
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::MulHi => x.wrapping_mul(y) >> ty.bits(),
            Self::SaturatingAdd => (x + y).clamp(min, max),
            Self::SaturatingSub => (x - y).clamp(min, max),
            Self::MulWide => {
                let half = Scalar::int(4, ty.is_signed());
                half.to_int(a & half.all_ones()) * half.to_int(b & half.all_ones())
            }
            Self::CopySign | Self::Lesser | Self::Greater => unreachable!("{self:?} is not defined on {ty}"),
        })
    }
}

/// A comparison of two operands of one type. `a > b` is `b < a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compare {
    /// `a == b`.
    Eq,
    /// `a != b`.
    Ne,
    /// `a < b`.
    Lt,
    /// `a <= b`.
    Le,
    /// `!(a < b)`, which differs from `b <= a` for NaN.
    NotLt,
    /// `!(a <= b)`, which differs from `b < a` for NaN.
    NotLe,
}

impl Compare {
    /// Every comparison.
    pub const ALL: [Self; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::NotLt, Self::NotLe];

    /// The comparison with the opposite result.
    #[inline]
    pub fn negate(self) -> Self {
        [Self::Ne, Self::Eq, Self::NotLt, Self::NotLe, Self::Lt, Self::Le][self as usize]
    }

    /// The result for operands of type `ty`.
    #[inline]
    pub fn eval(self, ty: Scalar, a: u64, b: u64) -> bool {
        if ty.is_float() {
            self.evaluate(ty.to_float(a), ty.to_float(b))
        } else {
            self.evaluate(ty.to_int(a), ty.to_int(b))
        }
    }

    #[inline]
    fn evaluate<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::NotLt => !a.lt(&b),
            Self::NotLe => !a.le(&b),
        }
    }
}

/// `a * b + c` on floats of type `ty`, rounded once.
#[inline]
pub fn mul_add(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    float!(ty, |a, b, c| a.mul_add(b, c))
}

/// Whether `as` converts `from` to `to`.
pub fn can_cast(from: Scalar, to: Scalar) -> bool {
    to != Scalar::Bool && (from != Scalar::Bool || to.is_int())
}

/// Rust's `as`.
#[inline]
pub fn cast(from: Scalar, to: Scalar, a: u64) -> u64 {
    match (from.is_float(), to) {
        (true, Scalar::F32 | Scalar::F64) => to.round(from.to_float(a)),
        (true, _) => {
            let (min, max) = to.value_range();
            to.wrap((from.to_float(a) as i128).clamp(min, max))
        }
        (false, Scalar::F32) => (from.to_int(a) as f32).to_bits().into(),
        (false, Scalar::F64) => (from.to_int(a) as f64).to_bits(),
        (false, _) => to.wrap(from.to_int(a)),
    }
}
