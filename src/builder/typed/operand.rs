//! The types that are accepted where an expression is expected.

use spmd_ir::template::rates;

use super::{Builder, Constant, Expr, Join, Rate};
use crate::builder::DynExpr;

/// A `T` for a kernel: an [`Expr`], a plain number or `bool`, or a tuple or an array of operands.
#[diagnostic::on_unimplemented(
    message = "expected a `{T}` or an expression of that type, found `{Self}`",
    label = "not a `{T}`",
    note = "numbers do not convert by themselves: use `.cast::<T>()`"
)]
pub trait Operand<T> {
    /// When it is known.
    type Rate: Rate;
    /// The rate of each field of a tuple of operands.
    #[doc(hidden)]
    const FIELD_RATES: &[rates::Rate] = &[];

    /// Its value in the kernel that `k` builds.
    #[doc(hidden)]
    #[track_caller]
    fn build(self, k: &Builder) -> DynExpr;
}

impl<T, R: Rate> Operand<T> for Expr<'_, T, R> {
    type Rate = R;

    fn build(self, _: &Builder) -> DynExpr {
        self.value
    }
}

macro_rules! literals {
    ($($ty:ty),*) => {$(
        impl Operand<$ty> for $ty {
            type Rate = Constant;

            fn build(self, k: &Builder) -> DynExpr {
                k.literal(self).value
            }
        }
    )*};
}

literals!(bool, f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<T, A: Operand<T>, const N: usize> Operand<[T; N]> for [A; N] {
    type Rate = A::Rate;

    fn build(self, k: &Builder) -> DynExpr {
        let mut elements = Vec::with_capacity(N);
        for element in self {
            elements.push(element.build(k));
        }
        k.record_error(k.dynamic.array(&elements)).unwrap_or(DynExpr::NONE)
    }
}

/// The rate of a tuple of these operands.
macro_rules! rate {
    () => { Constant };
    ($T:ident $A:ident $($rest:ident)*) => { Join<<$A as Operand<$T>>::Rate, rate!($($rest)*)> };
}

macro_rules! tuples {
    ([$($T:ident $A:ident $k:tt)*] $($next:tt)*) => {
        impl<$($T, $A: Operand<$T>),*> Operand<($($T,)*)> for ($($A,)*) {
            type Rate = rate!($($T $A)*);
            const FIELD_RATES: &[rates::Rate] = &[$($A::Rate::RATE),*];

            fn build(self, k: &Builder) -> DynExpr {
                k.record_error(k.dynamic.tuple(&[$(self.$k.build(k)),*])).unwrap_or(DynExpr::NONE)
            }
        }

        impl<'k, $($T,)* R: Rate> Expr<'k, ($($T,)*), R> {
            /// Each field of the tuple.
            #[track_caller]
            #[allow(clippy::unused_unit, clippy::type_complexity, reason = "tuples of every length")]
            pub fn split(self) -> ($(Expr<'k, $T, R>,)*) {
                ($(self.builder.wrap_expr(self.builder.dynamic.field(self.value, stringify!($k))),)*)
            }
        }

        tuples!(@next [$($T $A $k)*] $($next)*);
    };
    (@next [$($done:tt)*]) => {};
    (@next [$($done:tt)*] $T:ident $A:ident $k:tt $($next:tt)*) => { tuples!([$($done)* $T $A $k] $($next)*); };
}

tuples!([] T0 A0 0 T1 A1 1 T2 A2 2 T3 A3 3 T4 A4 4 T5 A5 5 T6 A6 6 T7 A7 7 T8 A8 8 T9 A9 9 T10 A10 10 T11 A11 11);
