//! Generates loops whose trip count the compiler cannot bound, and elements that never terminate.
//!
//! A run must end wherever a sequential loop ends, so the elements after a fault or a match may loop forever.

use spmd_ir::graph::Buffer;
use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare};

use super::operands::build_index;
use super::{Generator, MaxRate};
use crate::kernel::{AccessPath, Expr, ExprKind, ParamRole, Stmt, StmtKind};
use crate::values::RngExt;

/// A trip count just over the runtime's initial iteration budget.
const LONG_TRIP_COUNT: i64 = (1 << 20) + 9;

impl Generator<'_> {
    /// Generates a loop without an induction variable. It never terminates after the [`ParamRole::Stop`] position.
    pub(super) fn generate_unbounded_loop(&mut self) -> Stmt {
        let (ty, rate) = (self.choose_type(), self.choose_rate());
        let value = self.generate_expr(ty, MaxRate::Varying, 0);
        let trip_count = self.generate_integer(rate, 1).cast(U64).binary_imm(Binary::And, 7);
        self.build_countdown(trip_count, value)
    }

    /// Generates the statements of `main` that make its elements outlast the iteration budget, if it gets any.
    pub(super) fn generate_nontermination(&mut self) -> Vec<Stmt> {
        let (index, last_axis) = (self.rng.i64(0..40), self.get_last_axis());
        let is_at = |this: &mut Self, axis| {
            this.build_position(axis).compare(Compare::Eq, build_index(if axis == last_axis { index } else { 1 }))
        };
        if !self.in_main {
            return Vec::new();
        } else if self.rng.one_in(4000) {
            // One element exceeds the budget and then terminates.
            let is_slow = (0..=last_axis).map(|axis| is_at(self, axis)).reduce(|a, b| a.binary(Binary::And, b));
            let trip_count = is_slow.expect("there is an axis").if_else(build_index(LONG_TRIP_COUNT), build_index(3));
            return vec![self.build_countdown(trip_count, build_index(index))];
        }
        let Some(is_after_stop) = self.build_is_after_stop() else { return Vec::new() };
        let mut stmts = vec![match self.rng.one_in(3) {
            true => Stmt::new(StmtKind::If, [is_after_stop], [vec![Stmt::new(StmtKind::Loop, [], [vec![]])], vec![]]),
            false => self.generate_unbounded_loop(),
        }];
        if !self.rng.one_in(3) {
            let is_valid = is_at(self, last_axis).binary_imm(Binary::Xor, 1);
            stmts.push(Stmt::new(StmtKind::Assert, [is_valid], []));
        }
        stmts
    }

    /// Builds a loop that accumulates `value` `trip_count` times, and at least once.
    fn build_countdown(&mut self, trip_count: Expr, value: Expr) -> Stmt {
        let accumulate = self.accumulate_value(value);
        let remaining = self.add_variable(U64, MaxRate::Varying);
        let decrement = Stmt::assign(remaining, self.read_variable(remaining).binary_imm(Binary::SaturatingSub, 1));
        let mut is_done = self.read_variable(remaining).compare(Compare::Eq, build_index(0));
        if let Some(is_after_stop) = self.build_is_after_stop() {
            is_done = is_done.binary(Binary::AndNot, is_after_stop);
        }
        let exit = Stmt::new(StmtKind::If, [is_done], [vec![Stmt::new(StmtKind::Break(0), [], [])], vec![]]);
        let countdown = Stmt::new(StmtKind::Loop, [], [vec![accumulate, decrement, exit]]);
        Stmt::new(StmtKind::Block, [], [vec![Stmt::assign(remaining, trip_count), countdown]])
    }

    /// Builds the test whether the element follows the [`ParamRole::Stop`] position, if there is that parameter.
    fn build_is_after_stop(&mut self) -> Option<Expr> {
        let buffer = Buffer::Param(self.find_param(|role, _| role == ParamRole::Stop)? as u16);
        let compare_axis = |is_after_on_later_axes: Expr, axis: u8| {
            let path = AccessPath { buffer, projections: vec![None] };
            let stop = Expr::new(U64, ExprKind::Load(path), [build_index(axis.into())]);
            let dim = Expr::new(U64, ExprKind::Dim(axis), []);
            let is_equal = stop.clone().compare(Compare::Eq, dim.clone());
            is_equal.if_else(is_after_on_later_axes, stop.compare(Compare::Lt, dim))
        };
        Some((0..=self.get_last_axis()).rev().fold(Expr::from_integer(Scalar::Bool, 0), compare_axis))
    }
}
