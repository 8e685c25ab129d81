//! The operators and methods that the plain function calls in place of Rust's own.
//!
//! They return what a release build returns, in any build, and take only primitives, so that no overloaded operator can
//! make the plain function differ from its graph. Operands come in an array: a mismatch is then an error on the operand
//! itself, which says nothing of the function here.

use std::ops::{BitAnd, BitOr, BitXor, Div, Not, Rem};

use crate::Value;

/// A primitive number.
#[diagnostic::on_unimplemented(
    message = "this needs a number, not `{Self}`",
    label = "not a number",
    note = "a kernel cannot use the operators or methods of other types: write a `#[spmd::function]` instead"
)]
pub trait Number: Value + Div<Output = Self> + Rem<Output = Self> {
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    fn wrapping_mul(self, other: Self) -> Self;
    fn wrapping_neg(self) -> Self;
    fn multiply_add(self, factor: Self, addend: Self) -> Self;
    fn min_number(self, other: Self) -> Self;
    fn max_number(self, other: Self) -> Self;
}

/// A signed integer or a float.
#[diagnostic::on_unimplemented(message = "this needs a signed number, not `{Self}`", label = "has no sign")]
pub trait Signed: Number {
    fn wrapping_abs(self) -> Self;
}

/// A primitive integer.
#[diagnostic::on_unimplemented(message = "this needs an integer, not `{Self}`", label = "not an integer")]
pub trait Integer: Number + Eq {
    const ZERO: Self;

    fn to_shift_count(self) -> u32;
    fn shift_left(self, count: u32) -> Self;
    fn shift_right(self, count: u32) -> Self;
    fn wrapping_pow(self, exponent: u32) -> Self;
    fn multiply_high(self, other: Self) -> Self;
}

/// An unsigned integer.
#[diagnostic::on_unimplemented(message = "this needs an unsigned integer, not `{Self}`", label = "not unsigned")]
pub trait Unsigned: Integer {
    fn round_up_to_power_of_two(self) -> Self;
}

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "this needs an `f32` or an `f64`, not `{Self}`",
    label = "not a float",
    note = "convert it with `as f32` or `as f64`"
)]
pub trait Float: Number {}

/// An integer or a `bool`.
#[diagnostic::on_unimplemented(
    message = "this needs an integer or a `bool`, not `{Self}`",
    label = "has no bitwise operators in a kernel"
)]
pub trait Bits:
    Value + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

#[diagnostic::do_not_recommend]
impl Bits for bool {}

/// Declares methods or functions whose calls cost nothing, in a debug build too.
macro_rules! inlined {
    ($($item:item)*) => { $(#[inline(always)] $item)* };
}

macro_rules! integers {
    ($($ty:ty => $wide:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $ty {
            inlined! {
                fn wrapping_add(self, other: Self) -> Self { self.wrapping_add(other) }
                fn wrapping_sub(self, other: Self) -> Self { self.wrapping_sub(other) }
                fn wrapping_mul(self, other: Self) -> Self { self.wrapping_mul(other) }
                fn wrapping_neg(self) -> Self { self.wrapping_neg() }
                fn multiply_add(self, factor: Self, addend: Self) -> Self { self.wrapping_mul(factor).wrapping_add(addend) }
                fn min_number(self, other: Self) -> Self { self.min(other) }
                fn max_number(self, other: Self) -> Self { self.max(other) }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Integer for $ty {
            const ZERO: Self = 0;

            inlined! {
                fn to_shift_count(self) -> u32 { self as u32 }
                fn shift_left(self, count: u32) -> Self { self.wrapping_shl(count) }
                fn shift_right(self, count: u32) -> Self { self.wrapping_shr(count) }
                fn wrapping_pow(self, exponent: u32) -> Self { self.wrapping_pow(exponent) }
                fn multiply_high(self, other: Self) -> Self { ((self as $wide * other as $wide) >> Self::BITS) as Self }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Bits for $ty {}
    )*};
}

integers!(i8 => i16, i16 => i32, i32 => i64, i64 => i128, isize => i128);
integers!(u8 => u16, u16 => u32, u32 => u64, u64 => u128, usize => u128);

macro_rules! sign_traits {
    ($($signed:ty, $unsigned:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Signed for $signed {
            inlined!(fn wrapping_abs(self) -> Self { self.wrapping_abs() });
        }

        #[diagnostic::do_not_recommend]
        impl Unsigned for $unsigned {
            inlined!(fn round_up_to_power_of_two(self) -> Self { self.checked_next_power_of_two().unwrap_or(0) });
        }
    )*};
}

sign_traits!(i8, u8; i16, u16; i32, u32; i64, u64; isize, usize;);

macro_rules! floats {
    ($($ty:ty => $fused:path),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $ty {
            inlined! {
                fn wrapping_add(self, other: Self) -> Self { self + other }
                fn wrapping_sub(self, other: Self) -> Self { self - other }
                fn wrapping_mul(self, other: Self) -> Self { self * other }
                fn wrapping_neg(self) -> Self { -self }
                fn multiply_add(self, factor: Self, addend: Self) -> Self { $fused(self, factor, addend) }

                fn min_number(self, other: Self) -> Self {
                    if self == other { Self::from_bits(self.to_bits() | other.to_bits()) } else { self.min(other) }
                }

                fn max_number(self, other: Self) -> Self {
                    if self == other { Self::from_bits(self.to_bits() & other.to_bits()) } else { self.max(other) }
                }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Signed for $ty {
            inlined!(fn wrapping_abs(self) -> Self { self.abs() });
        }

        #[diagnostic::do_not_recommend]
        impl Float for $ty {}
    )*};
}

floats!(f32 => spmd_runtime::fma::mul_add_f32, f64 => spmd_runtime::fma::mul_add_f64);

inlined! {
    pub fn add<T: Number>([a, b]: [T; 2]) -> T { a.wrapping_add(b) }
    pub fn sub<T: Number>([a, b]: [T; 2]) -> T { a.wrapping_sub(b) }
    pub fn mul<T: Number>([a, b]: [T; 2]) -> T { a.wrapping_mul(b) }
    #[track_caller] pub fn div<T: Number>([a, b]: [T; 2]) -> T { a / b }
    #[track_caller] pub fn rem<T: Number>([a, b]: [T; 2]) -> T { a % b }
    pub fn neg<T: Signed>(a: T) -> T { a.wrapping_neg() }

    pub fn and<T: Bits>([a, b]: [T; 2]) -> T { a & b }
    pub fn or<T: Bits>([a, b]: [T; 2]) -> T { a | b }
    pub fn xor<T: Bits>([a, b]: [T; 2]) -> T { a ^ b }
    pub fn not<T: Bits>(a: T) -> T { !a }
    pub fn shl<T: Integer>(a: T, count: impl Integer) -> T { a.shift_left(count.to_shift_count()) }
    pub fn shr<T: Integer>(a: T, count: impl Integer) -> T { a.shift_right(count.to_shift_count()) }

    pub fn product_add<T: Number>([a, b, c]: [T; 3]) -> T { a.multiply_add(b, c) }
    pub fn product_sub<T: Number>([a, b, c]: [T; 3]) -> T { a.multiply_add(b, c.wrapping_neg()) }
    pub fn add_product<T: Number>([c, a, b]: [T; 3]) -> T { a.multiply_add(b, c) }
    pub fn sub_product<T: Number>([c, a, b]: [T; 3]) -> T { a.wrapping_neg().multiply_add(b, c) }

    pub fn mul_add<T: Float>([a, b, c]: [T; 3]) -> T { a.multiply_add(b, c) }
    pub fn min<T: Number>([a, b]: [T; 2]) -> T { a.min_number(b) }
    pub fn max<T: Number>([a, b]: [T; 2]) -> T { a.max_number(b) }
    pub fn abs<T: Signed>(a: T) -> T { a.wrapping_abs() }
    pub fn pow<T: Integer>(a: T, exponent: u32) -> T { a.wrapping_pow(exponent) }
    pub fn next_power_of_two<T: Unsigned>(a: T) -> T { a.round_up_to_power_of_two() }

    #[track_caller]
    pub fn next_multiple_of<T: Unsigned>([a, b]: [T; 2]) -> T {
        if a % b == T::ZERO { a } else { a.wrapping_add(b.wrapping_sub(a % b)) }
    }
}
