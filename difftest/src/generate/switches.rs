//! Generates chains of cases that map an integer to constants, which the compiler turns into tables.

use spmd_ir::types::{Binary, Compare, Scalar};

use super::{Generator, MaxRate};
use crate::kernel::Expr;
use crate::values::RngExt;

impl Generator<'_> {
    pub(super) fn generate_switch(&mut self, ty: Scalar, rate: MaxRate) -> Expr {
        let key_type = self.rng.pick(&[Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I32, Scalar::U64, Scalar::I64]);
        let (first, case_count) = (self.rng.pick(&[0, 0, 0, 1, -4, 120, -128]), self.rng.pick(&[4, 5, 8, 13, 20]));
        let spread = case_count * self.rng.pick(&[1, 1, 3]);
        let mut key = self.generate_load(rate, 0, None).cast(key_type);
        if !self.rng.one_in(4) {
            key = key.binary_imm(Binary::Rem, spread + 2).binary_imm(Binary::Add, first);
        }
        let has_small_results = self.rng.bool();
        let mut chain = if self.rng.bool() { self.generate_literal(ty) } else { self.generate_expr(ty, rate, 1) };
        for case in 0..case_count {
            let edge = first + if spread == case_count { case } else { self.rng.i64(0..spread) };
            let build_edge = |distance: i64| Expr::from_integer(key_type, edge + distance);
            let compare_key = |op: Compare, distance: i64| key.clone().compare(op, build_edge(distance));
            let result = match self.rng.one_in(30) {
                true => self.generate_expr(ty, rate, 1),
                false if has_small_results => Expr::from_integer(Scalar::I32, self.rng.i64(-100..200)).cast(ty),
                false => self.generate_literal(ty),
            };
            let condition = match self.rng.u8(..16) {
                0 => compare_key(Compare::Eq, 0).binary(Binary::Or, compare_key(Compare::Eq, 2)),
                1 => build_edge(0).compare(Compare::Le, key.clone()).binary(Binary::And, compare_key(Compare::Lt, 2)),
                2 => compare_key(self.rng.pick(&Compare::ALL), 0),
                3 => {
                    chain = compare_key(Compare::Ne, 0).if_else(chain, result);
                    continue;
                }
                _ => compare_key(Compare::Eq, 0),
            };
            chain = condition.if_else(result, chain);
        }
        chain
    }
}
