//! Slices, views, arrays and structs.

use ndarray::{ArrayView, Dimension};
use spmd_ir::types::ParamKind;

use super::expr::Join3;
use super::{Builder, Expr, Indexed, Join, Operand, Rate};
use crate::Value;

type Slice<T> = &'static [T];

impl<'k, T: Indexed, R: Rate> Expr<'k, T, R> {
    /// `self[index]`. The index of a view is a tuple, such as `(y, x)`.
    #[track_caller]
    pub fn at<I: Operand<T::Index>>(self, index: I) -> Expr<'k, T::Element, Join<R, I::Rate>> {
        let k = self.builder;
        k.wrap_expr(k.dynamic.index(self.value, index.build(k)))
    }
}

impl<'k, T: Value, R: Rate> Expr<'k, &'static [T], R> {
    /// The number of elements.
    #[track_caller]
    pub fn len(self) -> Expr<'k, usize, R> {
        self.builder.wrap_expr(self.builder.dynamic.extent(self.value, 0))
    }

    /// Whether there are no elements.
    #[track_caller]
    pub fn is_empty(self) -> Expr<'k, bool, R> {
        self.len().eq(0)
    }

    /// `&self[start..end]`.
    #[track_caller]
    pub fn slice<A: Operand<usize>, B: Operand<usize>>(
        self,
        start: A,
        end: B,
    ) -> Expr<'k, Slice<T>, Join3<R, A::Rate, B::Rate>> {
        let k = self.builder;
        k.wrap_expr(k.dynamic.slice(self.value, start.build(k), end.build(k)))
    }
}

impl<'k, T: Value, const N: usize, R: Rate> Expr<'k, [T; N], R> {
    /// The array as a slice.
    #[track_caller]
    pub fn as_slice(self) -> Expr<'k, &'static [T], R> {
        self.builder.wrap_expr(self.builder.dynamic.borrow(self.value))
    }
}

impl<'k, T: Value, D: Dimension, R: Rate> Expr<'k, ArrayView<'static, T, D>, R> {
    /// The number of elements along `axis`.
    #[track_caller]
    pub fn extent(self, axis: usize) -> Expr<'k, usize, R> {
        self.builder.wrap_expr(self.builder.dynamic.extent(self.value, axis))
    }
}

impl<'k, T: Value, R: Rate> Expr<'k, T, R> {
    /// The field of a struct with this `name`. [`Builder::finish`] fails unless there is one of type `F`.
    #[track_caller]
    pub fn field<F: Value>(self, name: &str) -> Expr<'k, F, R> {
        let dynamic = &self.builder.dynamic;
        self.builder.wrap_expr(match dynamic.field(self.value, name) {
            Ok(field) => dynamic.check_type(field, ParamKind::Value, &F::layout()).map(|()| field),
            error => error,
        })
    }

    /// `&self`, for a helper that takes a reference.
    #[track_caller]
    pub fn by_ref(self) -> Expr<'k, &'static T, R> {
        self.builder.wrap_expr(self.builder.dynamic.borrow(self.value))
    }
}

impl Builder {
    /// `[element; N]`.
    #[track_caller]
    pub fn repeat<const N: usize, T: Value, A: Operand<T>>(&self, element: A) -> Expr<'_, [T; N], A::Rate> {
        self.wrap_expr(self.dynamic.repeat(element.build(self), N))
    }

    /// A struct, from a tuple of its fields in the order of declaration. [`Builder::finish`] fails unless they fit.
    #[track_caller]
    pub fn structure<S: Value, F: Value, A: Operand<F>>(&self, fields: A) -> Expr<'_, S, A::Rate> {
        self.wrap_expr(self.dynamic.structure(&S::layout(), fields.build(self)))
    }
}
