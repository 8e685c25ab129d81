//! Generates the indices that contain a division, and are affine or periodic all the same.

use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare, Unary};

use super::operands::build_index;
use super::{Generator, MaxRate};
use crate::kernel::{Expr, ExprKind};
use crate::values::RngExt;

impl Generator<'_> {
    /// Generates an index from the position `i`, the length `len` of its axis, and a uniform `count` of at most 64.
    pub(super) fn generate_divided_index(&mut self, i: Expr, len: Expr, count: Expr) -> Expr {
        let distance = self.rng.i64(-4..=4);
        match self.rng.u8(..8) {
            // A signed remainder, or a Euclidean one.
            0 | 1 => {
                let ty = self.rng.pick(&[Scalar::I64, Scalar::I32]);
                let shift = self.rng.pick(&[build_index(distance), build_index(distance * 70), count.clone()]);
                let dividend = i.cast(ty).binary(self.rng.pick(&[Binary::Add, Binary::Sub]), shift.cast(ty));
                let short = count.binary_imm(Binary::Add, 9);
                let divisor = self.rng.pick(&[len.clone(), len, short, build_index(300)]).cast(ty);
                let divisor =
                    if self.rng.one_in(8) { Expr::new(ty, ExprKind::Unary(Unary::Neg), [divisor]) } else { divisor };
                let magnitude = Expr::new(ty, ExprKind::Unary(Unary::Abs), [divisor.clone()]);
                if self.rng.one_in(6) {
                    return dividend.binary(Binary::Div, divisor).binary_imm(Binary::Add, 40).cast(U64);
                }
                let remainder = dividend.binary(Binary::Rem, divisor);
                let is_negative = remainder.clone().compare(Compare::Lt, Expr::from_integer(ty, 0));
                let raised = remainder.clone().binary(Binary::Add, magnitude.clone());
                match self.rng.one_in(3) {
                    true => raised.binary(Binary::Rem, magnitude).cast(U64),
                    false => Expr::new(ty, ExprKind::Select, [is_negative, raised, remainder]).cast(U64),
                }
            }
            // A channel of a neighbouring pixel.
            2 | 3 => {
                let (ty, channel_count) = (self.rng.pick(&[Scalar::I64, U64]), self.rng.pick(&[2, 3, 3, 4, 5]));
                let i = i.binary_imm(Binary::Add, self.rng.pick(&[0, 0, distance]));
                let shift = self.rng.pick(&[build_index(distance), count.clone()]).cast(ty);
                let mut pixel = i.clone().binary_imm(Binary::Div, channel_count).cast(ty).binary(Binary::Add, shift);
                let last = len.binary_imm(Binary::Div, channel_count).binary_imm(Binary::Sub, 1);
                for (op, edge) in [(Binary::Max, self.rng.pick(&[build_index(0), count])), (Binary::Min, last)] {
                    if !self.rng.one_in(4) {
                        pixel = pixel.binary(op, edge.cast(ty));
                    }
                }
                let stride = channel_count + i64::from(self.rng.one_in(8));
                let channel = i.binary_imm(Binary::Rem, channel_count);
                pixel.cast(U64).binary_imm(Binary::Mul, stride).binary(Binary::Add, channel)
            }
            // A quotient or remainder of a product that needs 64 bits.
            4 => {
                let product =
                    i.binary_imm(Binary::Mul, self.rng.pick(&[5, 147])).binary_imm(Binary::Add, distance.abs());
                product.binary_imm(self.rng.pick(&[Binary::Div, Binary::Rem]), self.rng.pick(&[7, 128, 160]))
            }
            // A flat index with a row that depends on data.
            5 => {
                let row = self.generate_integer(MaxRate::Varying, 1).cast(Scalar::U32).binary_imm(Binary::And, 3);
                let width = if self.should_omit_guard() { self.generate_literal(U64) } else { count.clone() };
                let start = if self.should_omit_guard() { self.generate_literal(U64) } else { count };
                row.cast(U64).binary(Binary::Mul, width).binary(Binary::Add, start).binary(Binary::Add, i)
            }
            _ => {
                let i = i.binary(Binary::Add, self.rng.pick(&[build_index(0), build_index(0), count.clone()]));
                let index = self.generate_periodic_index(&i, 3);
                if self.rng.bool() { index.binary(Binary::Add, count) } else { index }
            }
        }
    }

    /// Generates a function of the bits of `i`.
    fn generate_periodic_index(&mut self, i: &Expr, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return i.clone() };
        let (inner, power) = (self.generate_periodic_index(i, depth), 1 << self.rng.u8(..7));
        match self.rng.u8(..9) {
            0 | 1 => inner.binary_imm(Binary::Div, power),
            2 => inner.binary_imm(Binary::Rem, power),
            3 => inner.binary_imm(self.rng.pick(&[Binary::Xor, Binary::Or, Binary::And]), self.rng.i64(1..=power)),
            4 => inner.binary_imm(Binary::And, -power),
            5 => inner.binary_imm(self.rng.pick(&[Binary::Mul, Binary::Add]), self.rng.i64(1..=4)),
            6 => inner.binary(Binary::Add, self.generate_periodic_index(i, depth)),
            _ => inner,
        }
    }
}
