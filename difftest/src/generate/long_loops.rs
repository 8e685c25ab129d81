//! Generates long counted loops, whose iterations the compiler may run in vectors.

use spmd_ir::graph::Buffer;
use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare};

use super::loops::LoopRange;
use super::{Generator, MaxRate};
use crate::kernel::{Expr, ExprKind, LoopOrder, Stmt, StmtKind};
use crate::values::RngExt;

/// The maximum distance of an index from the counter.
const MAX_OFFSET: i64 = 4;

/// The maximum trip count.
const MAX_TRIP_COUNT: i64 = 140;

/// The loop that is being generated.
struct LongLoop {
    /// The counter, as a `u64`.
    counter: Expr,
    trip_count: Expr,
    /// The local array that the loop updates.
    array: Option<Buffer>,
}

impl Generator<'_> {
    /// Generates a loop of reductions, recurrences, early exits and updates of a local array.
    pub(super) fn generate_long_loop(&mut self) -> Stmt {
        let locals = (0..self.kernel.locals.len() as u16).filter(|&local| self.kernel.get_local_array(local).1 >= 16);
        let local = self.rng.choice(locals.collect::<Vec<_>>()).filter(|_| self.in_main);
        let len = local.map_or(MAX_TRIP_COUNT, |local| i64::from(self.kernel.get_local_array(local).1));
        let len = len.min(MAX_TRIP_COUNT);
        let max_count = len - MAX_OFFSET + if self.should_omit_guard() { 2 } else { 0 };
        let trip_count = match self.rng.u8(..4) {
            0 => Expr::from_integer(U64, self.rng.i64(8..=max_count)),
            1 => self.generate_expr(U64, MaxRate::Varying, 1).binary_imm(Binary::And, 63),
            2 => self.generate_extent(),
            _ => self.generate_count(MaxRate::Uniform).binary_imm(Binary::Mul, self.rng.i64(3..12)),
        };
        let trip_count = trip_count.binary_imm(Binary::Min, max_count);
        let ty = self.rng.pick(&[U64, U64, U64, Scalar::I32, Scalar::U32, Scalar::U8]);
        let order = self.rng.pick(&[LoopOrder::Step(1), LoopOrder::Step(1), LoopOrder::Reverse, LoopOrder::Step(2)]);
        let mut range = LoopRange::from_end(trip_count.clone().cast(ty), len as u64, order);
        range.start = Expr::from_integer(ty, self.rng.pick(&[0, 0, 1]));
        let array = local.map(Buffer::Local);
        let mut stmts = vec![self.build_for_loop(range, |this, counter| {
            let long_loop = LongLoop { counter: counter.cast(U64), trip_count, array };
            (0..this.rng.usize(1..=3)).map(|_| this.generate_iteration_stmt(&long_loop)).collect()
        })];
        if let Some(array) = array {
            let range = LoopRange::from_end(Expr::from_integer(U64, len), len as u64, LoopOrder::Step(1));
            stmts.push(self.build_for_loop(range, |this, counter| {
                let (field, path, mut indices) =
                    this.generate_access_path(array, MaxRate::Constant, 0, &mut Vec::new());
                indices[0] = counter;
                vec![this.accumulate_value(Expr::new(field, ExprKind::Load(path), indices))]
            }));
        }
        Stmt::new(StmtKind::Block, [], [stmts])
    }

    fn add_observed_variable(&mut self, ty: Scalar) -> usize {
        let var = self.add_variable(ty, MaxRate::Varying);
        self.vars[var].is_observed = true;
        var
    }

    /// Generates an index into the local array, usually near the counter.
    fn generate_local_index(&mut self, long_loop: &LongLoop) -> Expr {
        let offset = match self.rng.u8(..8) {
            0 => self.generate_count(MaxRate::Uniform).binary_imm(Binary::Min, MAX_OFFSET),
            1..=3 => Expr::from_integer(U64, self.rng.i64(1..=MAX_OFFSET)),
            _ => Expr::from_integer(U64, 0),
        };
        if self.rng.one_in(10) { offset } else { long_loop.counter.clone().binary(Binary::Add, offset) }
    }

    /// Generates a value that changes from one iteration to the next.
    fn generate_iteration_operand(&mut self, long_loop: &LongLoop) -> Expr {
        let (counter, choice) = (long_loop.counter.clone(), self.rng.u8(..8));
        let buffer = long_loop.array.filter(|_| choice < 4).unwrap_or(Buffer::Param(0));
        let (ty, path, mut indices) = self.generate_access_path(buffer, MaxRate::Constant, 0, &mut Vec::new());
        let (rank, row) = (self.kernel.get_element_layout(buffer).0, self.build_position(self.get_last_axis()));
        match rank {
            _ if choice == 7 => {
                return if self.rng.bool() { counter } else { self.generate_expr(ty, MaxRate::Varying, 1) };
            }
            0 => indices[0] = self.generate_local_index(long_loop),
            1 => indices[0] = row.binary_imm(Binary::Mul, self.rng.i64(1..9)).binary(Binary::Add, counter),
            _ => (indices[rank - 2], indices[rank - 1]) = (row, counter),
        }
        let load = Expr::new(ty, ExprKind::Load(path), indices);
        if !self.rng.one_in(8) {
            return load;
        }
        let is_interior =
            long_loop.counter.clone().binary_imm(Binary::Add, 1).compare(Compare::Lt, long_loop.trip_count.clone());
        is_interior.if_else(load, self.generate_literal(ty))
    }

    fn generate_iteration_stmt(&mut self, long_loop: &LongLoop) -> Stmt {
        use Binary::*;
        let [a, b] = [(); 2].map(|()| self.generate_iteration_operand(long_loop));
        let ty = if a.ty == Scalar::Bool || self.rng.one_in(3) { self.choose_number_type() } else { a.ty };
        let condition =
            b.clone().cast(ty).compare(self.rng.pick(&[Compare::Lt, Compare::Eq]), self.generate_literal(ty));
        let (ty, op, value) = match (self.rng.u8(..10), long_loop.array) {
            (0..=4, Some(array)) => {
                let (field, path, mut args) = self.generate_access_path(array, MaxRate::Constant, 0, &mut Vec::new());
                args[0] = self.generate_local_index(long_loop);
                let value = a.cast(ty).binary(self.rng.pick(&[Add, Sub, Max]), long_loop.counter.clone().cast(ty));
                args.insert(0, value.cast(field));
                let store = Stmt::new(StmtKind::Store(path), args, []);
                return if self.rng.one_in(4) {
                    Stmt::new(StmtKind::If, [condition], [vec![store], Vec::new()])
                } else {
                    store
                };
            }
            (5, _) => {
                let [best, index] = [ty, U64].map(|ty| self.add_observed_variable(ty));
                let is_better = self.read_variable(best).compare(Compare::Lt, a.clone().cast(ty));
                let update = vec![Stmt::assign(best, a.cast(ty)), Stmt::assign(index, long_loop.counter.clone())];
                return Stmt::new(StmtKind::If, [is_better], [update, Vec::new()]);
            }
            (6, _) => {
                let jump = Stmt::new(self.rng.pick(&[StmtKind::Break(0), StmtKind::Continue(0)]), [], []);
                return Stmt::new(StmtKind::If, [condition], [vec![jump], Vec::new()]);
            }
            (7, _) => {
                let ty = self.rng.pick(&[Scalar::I32, Scalar::U32, Scalar::I64, U64]);
                let [a, b] =
                    [a, b].map(|factor| factor.cast(self.rng.pick(&[Scalar::I8, Scalar::U8, Scalar::I16])).cast(ty));
                (ty, Add, if self.rng.bool() { a.binary(Mul, b) } else { a })
            }
            (8, _) => (Scalar::Bool, self.rng.pick(&[And, Or, Xor]), a.cast(Scalar::Bool)),
            _ => {
                let ops: &[_] = if ty.is_float() { &[Add, Min, Max] } else { &[Add, Sub, Mul, And, Or, Xor, Min, Max] };
                let value =
                    if self.rng.bool() { a.cast(ty) } else { a.cast(ty).binary(Div, Expr::from_integer(ty, 3)) };
                (ty, self.rng.pick(ops), value)
            }
        };
        let var = self.add_observed_variable(ty);
        let old = self.read_variable(var);
        let old = if ty != Scalar::Bool && self.rng.one_in(8) { old.binary_imm(Mul, 3) } else { old };
        let update = Stmt::assign(var, old.binary(op, value));
        if self.rng.one_in(4) { Stmt::new(StmtKind::If, [condition], [vec![update], Vec::new()]) } else { update }
    }
}
