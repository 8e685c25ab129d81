//! Generates each class of index that the vectorizer distinguishes.
//!
//! An index need not be in bounds: [`Expected`](crate::expected::Expected) extends the buffers to fit, up to a limit.

use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare, Unary};

use super::operands::{build_extent, build_index};
use super::{Generator, MaxRate};
use crate::kernel::{Expr, ExprKind, ParamRole};
use crate::values::RngExt;

pub(super) const KIND_COUNT: usize = 18;
/// The weight of each arm of [`Generator::generate_index`].
pub(super) const WEIGHTS: [usize; KIND_COUNT] = [14, 3, 3, 3, 1, 2, 2, 2, 1, 1, 1, 2, 1, 1, 1, 1, 6, 3];

impl Generator<'_> {
    /// Any integer, for an index that depends on data.
    pub(super) fn generate_integer(&mut self, rate: MaxRate, depth: u32) -> Expr {
        let ty = self.choose_number_type();
        self.gather_depth += 1;
        let value = if self.gather_depth > 2 {
            self.generate_literal(ty)
        } else {
            self.generate_expr(ty, rate, depth.saturating_sub(1))
        };
        self.gather_depth -= 1;
        let value =
            if self.profile.has_side_effects && self.rng.one_in(4) { self.add_side_effect(value) } else { value };
        let integers = [Scalar::I32, Scalar::U32, U64, U64, Scalar::I64, Scalar::U8];
        if ty.is_float() { value.cast(self.rng.pick(&integers)) } else { value }
    }

    /// An index below `len`, for an array.
    pub(super) fn generate_array_index(&mut self, len: u64, rate: MaxRate, depth: u32) -> Expr {
        if let Some(counter) = self.choose_counter(rate, len).filter(|_| !self.rng.one_in(3)) {
            return counter;
        } else if rate == MaxRate::Constant || self.rng.one_in(if depth == 0 { 2 } else { 4 }) {
            return build_index(self.rng.i64(0..len as i64));
        }
        // Sometimes the next index is in bounds too.
        let last = len as i64 - 1 + i64::from(self.should_omit_guard()) - i64::from(len > 1 && self.rng.one_in(3));
        let value = self.generate_integer(rate, depth);
        let narrow = if len < 256 && self.rng.bool() { value.ty.unsigned() } else { U64 };
        match self.rng.u8(..4) {
            _ if len == 256 && self.rng.bool() => value.cast(Scalar::U8).cast(U64),
            0 => value.cast(narrow).binary_imm(Binary::Rem, last + 1).cast(U64),
            1 => value.cast(narrow).binary_imm(Binary::Min, last).cast(U64),
            2 => value.cast(Scalar::I32).binary_imm(Binary::Max, 0).binary_imm(Binary::Min, last).cast(U64),
            _ => value.cast(narrow).binary_imm(Binary::And, last).cast(U64),
        }
    }

    /// An index into an axis of a slice or a view.
    pub(super) fn generate_index(
        &mut self,
        param: usize,
        axis: usize,
        rate: MaxRate,
        depth: u32,
        guards: &mut Vec<Expr>,
    ) -> Expr {
        let len = build_extent(param, axis);
        if rate < MaxRate::Varying || matches!(self.kernel.roles[param], ParamRole::Short(_) | ParamRole::Table(_)) {
            return match self.choose_counter(rate, 64) {
                Some(counter) if !self.rng.one_in(4) => counter,
                _ if self.rng.one_in(3) => build_index(self.rng.i64(0..4)),
                _ => self.generate_gather_index(len, rate, depth, guards),
            };
        } else if let ParamRole::Rows(_) = self.kernel.roles[param] {
            return self.generate_matrix_index(param, axis);
        }
        let from_last = self.kernel.signature.params[param].kind.rank() - 1 - axis;
        let own_axis = self.get_last_axis().saturating_sub(from_last as u8);
        if self.profile.is_grid && from_last == 0 && !self.rng.one_in(12) {
            return self.build_position(own_axis);
        }
        let dim = if self.rng.one_in(8) { self.choose_axis() } else { own_axis };
        let (i, distance, last) =
            (self.build_position(dim), self.rng.i64(1..=4), len.clone().binary_imm(Binary::Sub, 1));
        let counter = self.choose_counter(rate, u64::MAX).filter(|_| !self.rng.one_in(4));
        let small = match self.choose_counter(rate, 64) {
            Some(_) if self.rng.one_in(3) => self.generate_column_index(),
            Some(counter) => counter,
            None => self.generate_count(MaxRate::Uniform),
        };
        match self.rng.pick_weighted(&self.profile.index_weights) {
            0 if counter.is_some() && self.rng.bool() => i.binary(Binary::Add, small),
            0 => i,
            1 => {
                let offset = self.rng.pick(&[distance, distance, distance, 15, 16, 17]);
                i.binary_imm(Binary::Add, if self.should_omit_guard() { -distance } else { offset })
            }
            2 => i
                .binary_imm(Binary::Mul, self.rng.pick(&[2, 2, 3, 4, 5, 8]))
                .binary(Binary::Add, self.rng.pick(&[build_index(0), build_index(distance), small])),
            3 if self.get_last_axis() > 0 => {
                let width = if self.rng.bool() {
                    self.generate_count(MaxRate::Uniform)
                } else {
                    build_index(self.rng.i64(1..40))
                };
                self.build_position(0).binary(Binary::Mul, width).binary(Binary::Add, i)
            }
            // A row-major matrix with one row for each element.
            3 if let Some(counter) = counter.clone() => {
                i.binary(Binary::Mul, self.generate_count(MaxRate::Uniform)).binary(Binary::Add, counter)
            }
            3 => i.binary(self.rng.pick(&[Binary::Add, Binary::Add, Binary::Mul]), small),
            4 => last.binary(Binary::Sub, i),
            5 if self.rng.bool() => i.binary_imm(Binary::SaturatingSub, distance),
            5 if self.rng.bool() => i.binary_imm(Binary::Max, distance).binary_imm(Binary::Sub, distance),
            5 => i.binary(Binary::Add, self.rng.pick(&[build_index(distance), small])).binary(Binary::Min, last),
            6 => {
                let ty = self.rng.pick(&[Scalar::I64, Scalar::I32]);
                let shift = counter.unwrap_or(build_index(self.rng.i64(-3..=3))).cast(ty);
                let shifted = i.cast(ty).binary(Binary::Add, shift).binary_imm(Binary::Sub, self.rng.i64(0..3));
                shifted.binary_imm(Binary::Max, 0).binary(Binary::Min, last.cast(ty)).cast(U64)
            }
            7 => {
                let (before, after) =
                    (i.clone().binary_imm(Binary::Sub, distance), i.clone().binary_imm(Binary::Add, distance));
                let (guard, index) = match self.rng.u8(..4) {
                    0 => (build_index(distance - 1).compare(Compare::Lt, i), before),
                    1 => (i.clone().compare(Compare::Ne, build_index(0)), i.binary_imm(Binary::Sub, 1)),
                    2 => (before.clone().compare(Compare::Lt, len), before),
                    _ => (after.clone().compare(Compare::Lt, len), after),
                };
                guards.push(guard);
                index
            }
            8 => i.binary_imm(
                self.rng.pick(&[Binary::Div, Binary::Rem, Binary::Xor, Binary::Shr, Binary::And]),
                distance,
            ),
            9 => i
                .binary_imm(Binary::Add, distance)
                .cast(self.rng.pick(&[Scalar::U8, Scalar::U16, Scalar::I32, Scalar::U32]))
                .cast(U64),
            // A row that starts at an index that depends on data.
            10 | 17 if let Some(counter) = counter.clone().filter(|_| self.rng.bool()) => {
                let start = self.generate_integer(rate, 0).cast(U64).binary_imm(Binary::And, self.rng.pick(&[7, 63]));
                start.binary(Binary::Add, counter)
            }
            10 if counter.is_some() && self.rng.bool() => small,
            10 => counter.map_or(i, |counter| counter.binary(Binary::Min, last)),
            // Row and column indices of a flat range, and cyclic neighbours.
            11 => {
                let divisor = match self.rng.u8(..4) {
                    0 => build_index(self.rng.pick(&[3, 10, 255, 256, 257, 300])),
                    1 => small.binary_imm(Binary::Mul, self.rng.pick(&[1, 7, 29])).binary_imm(Binary::Add, distance),
                    2 => len.clone().binary_imm(Binary::Shr, distance).binary_imm(Binary::Max, 1),
                    _ => len.clone(),
                };
                let shift = self.rng.pick(&[build_index(0), build_index(0), build_index(distance), last]);
                i.binary(Binary::Add, shift).binary(self.rng.pick(&[Binary::Div, Binary::Rem, Binary::Rem]), divisor)
            }
            // Mirrored borders.
            12 => {
                let ty = self.rng.pick(&[Scalar::I64, Scalar::I32]);
                let abs = |value| Expr::new(ty, ExprKind::Unary(Unary::Abs), [value]);
                let (i, last) = (i.cast(ty), last.cast(ty));
                if self.rng.bool() {
                    return abs(i.binary(Binary::Sub, self.rng.pick(&[build_index(distance), small]).cast(ty)))
                        .cast(U64);
                }
                last.clone()
                    .binary(Binary::Sub, abs(last.binary(Binary::Sub, i.binary_imm(Binary::Add, distance))))
                    .cast(U64)
            }
            // Borders handled by a branch.
            13 => {
                let (before, after) =
                    (i.clone().binary_imm(Binary::Sub, distance), i.clone().binary_imm(Binary::Add, distance));
                let other = self.rng.pick(&[build_index(0), last, i.clone()]);
                let args = match self.rng.u8(..4) {
                    0 => [i.compare(Compare::Lt, build_index(distance)), other, before],
                    1 => [i.clone().compare(Compare::Eq, build_index(0)), other, i.binary_imm(Binary::Sub, 1)],
                    2 => [after.clone().compare(Compare::Lt, len), after, other],
                    _ => {
                        [len.clone().compare(Compare::Le, after.clone()), after.clone().binary(Binary::Sub, len), after]
                    }
                };
                Expr::new(U64, self.rng.pick(&[ExprKind::If, ExprKind::Select]), args)
            }
            // Resampling.
            14 => {
                let ty = self.rng.pick(&[Scalar::F32, Scalar::F64]);
                let ratio = Expr::new(ty, ExprKind::Const(ty.round(self.rng.pick(&[0.3, 0.5, 1.0, 1.5]))), []);
                i.cast(ty)
                    .binary(Binary::Mul, ratio)
                    .cast(self.rng.pick(&[U64, U64, Scalar::I64, Scalar::I32]))
                    .cast(U64)
            }
            15 => {
                let index = self.generate_affine(2);
                guards.push(index.clone().compare(Compare::Lt, len));
                index
            }
            16 => self.generate_divided_index(i, len, small),
            _ => self.generate_gather_index(len, rate, depth, guards),
        }
    }

    /// Generates an index into `axis` of the [`ParamRole::Rows`] parameter `param`.
    fn generate_matrix_index(&mut self, param: usize, axis: usize) -> Expr {
        let i = self.build_position(self.get_last_axis());
        match (self.kernel.signature.params[param].kind.rank(), axis) {
            (1, _) => {
                let stride = match self.rng.bool() {
                    true => self.generate_short_length(17),
                    false => build_index(self.rng.pick(&[1, 2, 3, 4, 5, 8, 15, 16, 17])),
                };
                i.binary(Binary::Mul, stride).binary(Binary::Add, self.generate_column_index())
            }
            (_, 0) => match self.rng.u8(..10) {
                0 => build_extent(param, 0).binary_imm(Binary::Sub, 1).binary(Binary::Sub, i),
                1 => i.binary_imm(self.rng.pick(&[Binary::Add, Binary::Mul]), 2),
                _ => i,
            },
            _ => self.generate_column_index(),
        }
    }

    /// Generates a small index, as a sum of terms that ascend, descend or jump as the enclosing loops iterate.
    fn generate_column_index(&mut self) -> Expr {
        let mut terms = Vec::new();
        for outer in self.loops.clone().into_iter().filter(|outer| outer.bound <= 64) {
            let counter = self.read_variable(outer.counter).cast(U64);
            terms.push(match self.rng.pick_weighted(&[6, 3, 2, 1]) {
                0 => counter,
                1 => outer.end.cast(U64).binary_imm(Binary::Sub, 1).binary(Binary::Sub, counter),
                2 => {
                    let op = self.rng.pick(&[Binary::Mul, Binary::Div, Binary::Rem, Binary::Xor, Binary::Min]);
                    counter.binary_imm(op, self.rng.i64(1..=3))
                }
                _ => continue,
            });
        }
        if terms.is_empty() || self.rng.one_in(3) {
            let rate = self.rng.pick(&[MaxRate::Constant, MaxRate::Uniform, MaxRate::Uniform, MaxRate::Varying]);
            terms.push(self.generate_integer(rate, 1).cast(U64).binary_imm(Binary::And, self.rng.pick(&[1, 1, 3])));
        }
        self.rng.shuffle(&mut terms);
        terms.into_iter().reduce(|sum, term| sum.binary(Binary::Add, term)).expect("there is a term")
    }

    /// Generates a `u64` that is affine in the position, through intermediate types in which it may wrap.
    pub(super) fn generate_affine(&mut self, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1) else {
            let axis = self.choose_axis();
            return if self.rng.one_in(4) {
                Expr::new(U64, ExprKind::Dim(axis), [])
            } else {
                self.build_position(axis)
            };
        };
        let ty = match self.rng.one_in(10) {
            true => self.rng.pick(&[Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I16]),
            false => self.rng.pick(&[U64, U64, U64, Scalar::I64, Scalar::I32, Scalar::U32]),
        };
        let (inner, distance) = (self.generate_affine(depth).cast(ty), self.rng.i64(-3..=5));
        let step = self.rng.pick(&[Binary::Add, Binary::Sub]);
        let shifted = match self.rng.u8(..10) {
            0 => inner.binary_imm(Binary::Mul, distance),
            1 => inner.binary_imm(Binary::Shl, distance.abs()),
            2 => self.generate_count(MaxRate::Uniform).cast(ty).binary(Binary::Sub, inner),
            3 => inner.binary(step, self.generate_affine(0).cast(ty)),
            4 => inner.binary(self.rng.pick(&[step, Binary::Mul]), self.generate_literal(ty)),
            5 => inner.binary(
                step,
                self.choose_counter(MaxRate::Varying, u64::MAX).unwrap_or(build_index(distance)).cast(ty),
            ),
            6 => inner.binary(self.rng.pick(&[Binary::Min, Binary::Max]), self.generate_extent().cast(ty)),
            7 => Expr::new(ty, ExprKind::Unary(Unary::Neg), [inner]),
            // A uniform choice between two affine values, which stays affine if their strides are equal.
            8 => {
                let condition = self.generate_count(MaxRate::Uniform).compare(Compare::Lt, build_index(6));
                let other = inner.clone().binary_imm(self.rng.pick(&[step, step, Binary::Mul]), distance);
                Expr::new(ty, self.rng.pick(&[ExprKind::If, ExprKind::Select]), [condition, inner, other])
            }
            _ => inner.binary_imm(step, distance),
        };
        shifted.cast(U64)
    }

    /// An index that depends on data.
    fn generate_gather_index(&mut self, len: Expr, rate: MaxRate, depth: u32, guards: &mut Vec<Expr>) -> Expr {
        let value = self.generate_integer(rate, depth);
        match self.rng.u8(..7) {
            _ if self.should_omit_guard() => value.cast(U64),
            5 => value.cast(Scalar::U8).cast(U64),
            6 => value.cast(U64).binary(Binary::Min, len.binary_imm(Binary::SaturatingSub, 3)),
            0 => value.cast(U64).binary(Binary::Rem, len),
            1 => value.cast(U64).binary(Binary::Min, len.binary_imm(Binary::Sub, 1)),
            2 => {
                guards.push(value.clone().cast(U64).compare(Compare::Lt, len));
                value.cast(U64)
            }
            _ => value.binary_imm(Binary::And, self.rng.pick(&[3, 7, 15, 31, 63])).cast(U64),
        }
    }
}
