//! Expressions, with their operators, comparisons and conversions.

use std::marker::PhantomData;
use std::{any, fmt, ops};

use super::{Bits, Builder, Float, Integer, Join, Negate, Numeric, Operand, Primitive, Rate, Varying};
use crate::Value;
use crate::builder::{DynExpr, Operator};

/// A value of type `T` and [rate](Rate) `R` in the kernel that a [`Builder`] is building.
///
/// Operators and methods mean what they do in a macro kernel. Each adds its work where it is called, so an element
/// that passes there can fault even if the result is not used. A result has the latest of its operands' rates.
pub struct Expr<'k, T, R> {
    pub(super) builder: &'k Builder,
    pub(super) value: DynExpr,
    pub(super) marker: PhantomData<fn() -> (T, R)>,
}

impl<T, R> Clone for Expr<'_, T, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, R> Copy for Expr<'_, T, R> {}

impl<T, R: Rate> fmt::Debug for Expr<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({} {})", R::RATE.name(), any::type_name::<T>())
    }
}

impl<'k, T, R: Rate> Expr<'k, T, R> {
    /// The same value for each element, as a varying one.
    pub fn broadcast(self) -> Expr<'k, T, Varying> {
        self.with_rate()
    }

    /// The same value with the later rate `S`.
    pub fn with_rate<S: Rate>(self) -> Expr<'k, T, S>
    where
        R: super::AtMost<S>,
    {
        Expr { builder: self.builder, value: self.value, marker: PhantomData }
    }

    /// The same value for the [dynamic layer](Builder::dynamic).
    pub fn erase(self) -> DynExpr {
        self.value
    }

    /// The builder that it belongs to.
    pub fn builder(self) -> &'k Builder {
        self.builder
    }

    #[track_caller]
    fn binary<U, B: Operand<U>, V>(self, operator: Operator, b: B) -> Expr<'k, V, Join<R, B::Rate>> {
        self.builder.wrap_expr(self.builder.dynamic.binary(operator, self.value, b.build(self.builder)))
    }
}

macro_rules! comparisons {
    ($([$($bound:tt)*] $($name:ident $operator:ident $symbol:literal),*;)*) => {$(
        #[allow(clippy::should_implement_trait, reason = "those traits must return `bool`")]
        impl<'k, T: $($bound)*, R: Rate> Expr<'k, T, R> {$(
            #[doc = concat!("`self ", $symbol, " other`.")]
            #[track_caller]
            pub fn $name<B: Operand<T>>(self, other: B) -> Expr<'k, bool, Join<R, B::Rate>> {
                self.binary(Operator::$operator, other)
            }
        )*}
    )*};
}

comparisons! {
    [Value] eq Eq "==", ne Ne "!=";
    [Primitive] lt Lt "<", le Le "<=", gt Gt ">", ge Ge ">=";
}

/// Implements operators between an expression and any operand, and between a plain value and an expression.
macro_rules! operators {
    ($kind:ident $plain:tt: $($trait:ident $method:ident $assign:ident $assign_method:ident $operator:ident),*) => {$(
        impl<'k, T: $kind, R: Rate, B: Operand<T>> ops::$trait<B> for Expr<'k, T, R> {
            type Output = Expr<'k, T, Join<R, B::Rate>>;

            #[track_caller]
            fn $method(self, b: B) -> Self::Output {
                self.binary(Operator::$operator, b)
            }
        }

        impl<T: $kind, R: Rate, B: Operand<T, Rate: super::AtMost<R>>> ops::$assign<B> for Expr<'_, T, R> {
            #[track_caller]
            fn $assign_method(&mut self, b: B) {
                self.value = ops::$trait::$method(*self, b).value;
            }
        }

        operators!(@left $plain $trait $method $operator);
    )*};
    (@left [$($ty:ty),*] $trait:ident $method:ident $operator:ident) => {$(
        impl<'k, R: Rate> ops::$trait<Expr<'k, $ty, R>> for $ty {
            type Output = Expr<'k, $ty, R>;

            #[track_caller]
            fn $method(self, b: Expr<'k, $ty, R>) -> Self::Output {
                let k = b.builder;
                k.wrap_expr(k.dynamic.binary(Operator::$operator, self.build(k), b.value))
            }
        }
    )*};
}

operators! {
    Numeric [f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize]:
    Add add AddAssign add_assign Add,
    Sub sub SubAssign sub_assign Sub,
    Mul mul MulAssign mul_assign Mul,
    Div div DivAssign div_assign Div,
    Rem rem RemAssign rem_assign Rem
}

operators! {
    Bits [bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize]:
    BitAnd bitand BitAndAssign bitand_assign And,
    BitOr bitor BitOrAssign bitor_assign Or,
    BitXor bitxor BitXorAssign bitxor_assign Xor
}

operators! {
    Integer [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize]:
    Shl shl ShlAssign shl_assign Shl,
    Shr shr ShrAssign shr_assign Shr
}

impl<T: Negate, R: Rate> ops::Neg for Expr<'_, T, R> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.wrap_expr(self.builder.dynamic.neg(self.value))
    }
}

impl<T: Bits, R: Rate> ops::Not for Expr<'_, T, R> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.wrap_expr(self.builder.dynamic.not(self.value))
    }
}

impl<'k, T: Primitive, R: Rate> Expr<'k, T, R> {
    /// `self as U`. A `bool` also becomes a float, which is 0 or 1.
    #[track_caller]
    pub fn cast<U: Numeric>(self) -> Expr<'k, U, R> {
        self.builder.wrap_expr(self.builder.dynamic.cast(self.value, U::SCALAR))
    }
}

impl<'k, T: Float, R: Rate> Expr<'k, T, R> {
    /// As [`f64::from_bits`].
    #[track_caller]
    pub fn from_bits(bits: Expr<'k, T::Bits, R>) -> Self {
        bits.builder.wrap_expr(bits.builder.dynamic.bitcast(bits.value, T::SCALAR))
    }
}

impl<'k, R: Rate> Expr<'k, bool, R> {
    /// `a` where this is true, else `b`. Both have been computed, so a fault in either counts.
    #[track_caller]
    pub fn select<T: Value, A: Operand<T>, B: Operand<T>>(self, a: A, b: B) -> Expr<'k, T, Join3<R, A::Rate, B::Rate>> {
        let k = self.builder;
        k.wrap_expr(k.dynamic.select(self.value, a.build(k), b.build(k)))
    }
}

/// The join of three rates.
pub(super) type Join3<R, A, B> = Join<Join<R, A>, B>;
