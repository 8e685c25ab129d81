//! Generates statements.

use spmd_ir::graph::Buffer;
use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare};

use super::loops::MAX_ITERATIONS;
use super::{Generator, MaxRate, Variable};
use crate::kernel::{Expr, Stmt, StmtKind};
use crate::values::RngExt;

pub(super) const KIND_COUNT: usize = 15;
/// The weight of each arm of [`Generator::generate_stmt`].
pub(super) const WEIGHTS: [usize; KIND_COUNT] = [10, 5, 4, 4, 2, 4, 1, 1, 1, 1, 2, 3, 1, 1, 4];

impl Generator<'_> {
    /// The statements inside a region that is `nesting` deep.
    pub(super) fn generate_body(&mut self, nesting: u32) -> Vec<Stmt> {
        let mut body = vec![self.generate_assignment()];
        for _ in 0..self.rng.usize(..4).min(self.statement_budget) {
            let index = self.rng.usize(..=body.len());
            body.splice(index..index, self.generate_stmt(nesting));
        }
        body
    }

    /// Generates a statement, or `None` if the chosen kind is not possible here.
    pub(super) fn generate_stmt(&mut self, nesting: u32) -> Option<Stmt> {
        self.statement_budget = self.statement_budget.saturating_sub(1);
        let (rate, depth, inner) = (self.choose_rate(), self.profile.depth, nesting + 1);
        Some(match self.rng.pick_weighted(&self.profile.stmt_weights) {
            1 if self.in_main && !self.kernel.locals.is_empty() => {
                let local = Buffer::Local(self.rng.u16(..self.kernel.locals.len() as u16));
                let (ty, path, mut args) = self.generate_access_path(local, rate, depth - 1, &mut Vec::new());
                args.insert(0, self.generate_expr(ty, MaxRate::Varying, depth));
                Stmt::new(StmtKind::Store(path), args, [])
            }
            2 => {
                let (condition, then) = (self.generate_condition(rate, depth - 1), self.generate_body(inner));
                let otherwise = if self.rng.bool() { self.generate_body(inner) } else { Vec::new() };
                Stmt::new(StmtKind::If, [condition], [then, otherwise])
            }
            3 if self.iteration_count * 2 <= MAX_ITERATIONS => self.generate_for_loop(rate, inner),
            4 if self.iteration_count * 2 <= MAX_ITERATIONS => {
                let max_iterations = self.rng.u64(1..=(MAX_ITERATIONS / self.iteration_count).min(24));
                let body = self.generate_loop_body(max_iterations, inner);
                let condition = if self.rng.one_in(4) {
                    Expr::from_integer(Scalar::Bool, 1)
                } else {
                    self.generate_condition(rate, depth - 1)
                };
                Stmt::new(StmtKind::While { max_iterations }, [condition], [body])
            }
            5 if nesting > 0 || self.rng.one_in(3) => {
                let label_depth = self.rng.pick(&[0, 0, 0, 1, 2]);
                let jump = self.rng.pick(&[
                    StmtKind::Break(label_depth),
                    StmtKind::Break(label_depth),
                    StmtKind::Continue(label_depth),
                    StmtKind::Return,
                ]);
                let mut bodies = [Vec::from_iter(self.rng.bool().then(|| self.generate_assignment())), Vec::new()];
                bodies[0].push(Stmt::new(jump, [], []));
                if nesting > 0 && self.rng.one_in(6) {
                    return bodies[0].pop();
                } else if self.rng.one_in(4) {
                    bodies = [self.generate_body(inner), std::mem::take(&mut bodies[0])];
                }
                Stmt::new(StmtKind::If, [self.generate_condition(rate, depth - 1)], bodies)
            }
            6 => Stmt::new(StmtKind::Block, [], [self.generate_body(inner)]),
            7 => {
                let ty = self.rng.pick(&[Scalar::U8, Scalar::I32, U64]);
                let value = self.generate_expr(ty, rate, depth - 1).binary_imm(Binary::And, 3);
                let values: Vec<_> = (0..4).filter(|_| self.rng.bool()).collect();
                let bodies: Vec<_> = (0..=values.len()).map(|_| self.generate_body(inner)).collect();
                Stmt::new(StmtKind::Match(values), [value], bodies)
            }
            8 if self.profile.omits_guards => {
                let ty = self.choose_number_type();
                let rare = self.generate_expr(ty, rate, depth).compare(Compare::Ne, self.generate_literal(ty));
                Stmt::new(
                    StmtKind::Assert,
                    [if self.rng.one_in(4) { self.generate_condition(rate, depth) } else { rare }],
                    [],
                )
            }
            9 if self.iteration_count <= 8 => self.generate_binary_search(inner),
            10 if self.iteration_count <= 4 => return self.generate_row_scan(inner),
            11 if self.in_main && self.iteration_count <= 8 && !self.kernel.locals.is_empty() => {
                self.generate_recurrence(inner)
            }
            12 if self.iteration_count <= 8 => self.generate_cursor_loop(inner),
            13 if self.iteration_count <= 8 => self.generate_unbounded_loop(),
            14 if self.iteration_count <= 2 => self.generate_long_loop(),
            8 => return self.generate_fills().pop(),
            _ => self.generate_assignment(),
        })
    }

    pub(super) fn generate_assignment(&mut self) -> Stmt {
        let Some(var) = self.choose_assignable_variable().filter(|_| !self.rng.one_in(5)) else {
            let (ty, rate) = (self.choose_type(), self.choose_rate());
            let value = self.generate_expr(ty, rate, self.profile.depth);
            return Stmt::assign(self.add_variable(ty, rate), value);
        };
        let Variable { ty, rate, .. } = self.vars[var];
        let value = match self.rng.u8(..8) {
            0 if ty != Scalar::Bool => self.read_variable(var).binary_imm(Binary::Add, self.rng.pick(&[1, 1, 2, -1])),
            1..=3 if ty != Scalar::Bool => {
                let op = self.rng.pick(&[Binary::Add, Binary::Add, Binary::Add, Binary::Mul, Binary::Min, Binary::Max]);
                self.read_variable(var).binary(op, self.generate_expr(ty, rate, self.profile.depth))
            }
            _ => self.generate_expr(ty, rate, self.profile.depth),
        };
        Stmt::assign(var, value)
    }

    /// Fills some of the local arrays of primitives.
    pub(super) fn generate_fills(&mut self) -> Vec<Stmt> {
        let mut fills = Vec::new();
        for local in 0..self.kernel.locals.len() as u16 {
            let (element, len) = self.kernel.get_local_array(local);
            if let Some(ty) = element.as_scalar().filter(|_| self.in_main && len <= 70 && self.rng.bool()) {
                let rate = self.choose_rate();
                fills.push(Stmt::new(StmtKind::Fill(local), [self.generate_expr(ty, rate, 0)], []));
            }
        }
        fills
    }
}
