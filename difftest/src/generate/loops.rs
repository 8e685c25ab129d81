//! Generates loops, including each pattern that the optimiser recognises.

use std::iter;

use spmd_ir::graph::Buffer;
use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare};

use super::operands::{build_extent, build_index};
use super::{Generator, MaxRate};
use crate::kernel::{Expr, ExprKind, LoopOrder, ParamRole, Stmt, StmtKind};
use crate::values::RngExt;

/// The approximate maximum number of times that a statement runs for one element.
pub(super) const MAX_ITERATIONS: u64 = 100;

/// An enclosing `for` loop.
#[derive(Clone)]
pub(super) struct CountedLoop {
    pub counter: usize,
    pub end: Expr,
    /// A constant that the counter stays below, or `u64::MAX` if there is none.
    pub bound: u64,
}

/// The range of a `for` loop.
pub(super) struct LoopRange {
    pub start: Expr,
    end: Expr,
    order: LoopOrder,
    counter_rate: MaxRate,
    max_trip_count: u64,
    /// See [`CountedLoop::bound`].
    bound: u64,
}

impl LoopRange {
    /// The range `0..end`, where `end` is at most `bound`.
    pub fn from_end(end: Expr, bound: u64, order: LoopOrder) -> Self {
        let start = Expr::from_integer(end.ty, 0);
        Self { start, end, order, counter_rate: MaxRate::Uniform, max_trip_count: bound, bound }
    }
}

impl Generator<'_> {
    /// Builds a loop over `range`. `generate_body` receives the counter.
    pub(super) fn build_for_loop(
        &mut self,
        range: LoopRange,
        generate_body: impl FnOnce(&mut Self, Expr) -> Vec<Stmt>,
    ) -> Stmt {
        let LoopRange { start, end, order, counter_rate, max_trip_count, bound } = range;
        let (counter, outer_count) = (self.add_variable(end.ty, counter_rate), self.iteration_count);
        self.loops.push(CountedLoop { counter, end: end.clone(), bound });
        self.iteration_count *= max_trip_count.max(1);
        let body = generate_body(self, self.read_variable(counter));
        self.iteration_count = outer_count;
        self.loops.pop();
        Stmt::new(StmtKind::For { var: counter, order }, [start, end], [body])
    }

    /// Generates the body of a `while` loop that runs at most `trip_count` times.
    pub(super) fn generate_loop_body(&mut self, trip_count: u64, nesting: u32) -> Vec<Stmt> {
        let outer_count = self.iteration_count;
        self.iteration_count *= trip_count.max(1);
        let body = self.generate_body(nesting);
        self.iteration_count = outer_count;
        body
    }

    /// Sometimes inserts random statements into `body`, which may break the pattern that the optimiser looks for.
    fn perturb_body(&mut self, mut body: Vec<Stmt>, nesting: u32) -> Vec<Stmt> {
        if self.rng.one_in(4) {
            let index = self.rng.usize(..=body.len());
            body.splice(index..index, self.generate_body(nesting));
        }
        body
    }

    /// Builds `sum = value - sum` for a new variable, which makes the result depend on each `value` and their order.
    pub(super) fn accumulate_value(&mut self, value: Expr) -> Stmt {
        let sum = self.add_variable(value.ty, MaxRate::Varying);
        self.vars[sum].is_observed = true;
        let op = if value.ty == Scalar::Bool { Binary::Xor } else { Binary::Sub };
        Stmt::assign(sum, value.binary(op, self.read_variable(sum)))
    }

    fn choose_order(&mut self) -> LoopOrder {
        self.rng.pick(&[LoopOrder::Step(1), LoopOrder::Step(1), LoopOrder::Reverse])
    }

    /// Generates a `for` loop with a random body, whose bounds have at most `rate`.
    pub(super) fn generate_for_loop(&mut self, rate: MaxRate, nesting: u32) -> Stmt {
        let max_trip_count = MAX_ITERATIONS / self.iteration_count;
        let ty =
            self.rng.pick(&[U64, U64, U64, U64, U64, Scalar::I32, Scalar::I32, Scalar::U32, Scalar::U8, Scalar::I64]);
        let trip_count = self.rng.pick(&[0, 1, 2, 3, 3, 4, 4, 5, 8, 9, 16, 33, 70]).min(max_trip_count);
        let mut range = LoopRange::from_end(Expr::from_integer(ty, trip_count as i64), trip_count, self.choose_order());
        range.start = Expr::from_integer(ty, self.rng.pick(&[0, 0, 0, 1]));
        let range = match self.rng.pick_weighted(&[5, 4 * usize::from(max_trip_count >= 12), 3, 1, 2, 1]) {
            0 if self.rng.one_in(3) => LoopRange { order: LoopOrder::Step(self.rng.u64(2..=3)), ..range },
            0 => range,
            1 => LoopRange {
                end: self.generate_count(MaxRate::Uniform).cast(ty),
                max_trip_count: 12,
                bound: 64,
                ..range
            },
            2 => {
                let bound = trip_count.min(15);
                let end = self.generate_expr(ty, rate, 1).binary_imm(Binary::And, bound as i64);
                LoopRange { end, max_trip_count: bound, bound, ..range }
            }
            3 if ty.is_signed() => {
                let [start, end] = [-1, 2].map(|value| Expr::from_integer(ty, value));
                LoopRange { start, end, max_trip_count: 3, bound: u64::MAX, ..range }
            }
            // A window around the element, clamped at the borders.
            3 | 4 => {
                let axis = self.choose_axis();
                let (i, radius) = (self.build_position(axis), self.rng.i64(1..=2));
                let start = i.clone().binary_imm(Binary::SaturatingSub, radius);
                let end = i.binary_imm(Binary::Add, radius + 1).binary(Binary::Min, self.generate_extent());
                LoopRange { start, end, counter_rate: MaxRate::Varying, max_trip_count: 5, bound: u64::MAX, ..range }
            }
            _ => {
                // Both bounds evaluate `start`, and must get the same value.
                let mut starts = iter::repeat_with(|| self.generate_expr(ty, rate, 1));
                let start = starts.find(|start| !start.has_side_effects()).expect("the iterator is infinite");
                let (max_trip_count, counter_rate) = (trip_count.min(9), rate.max(MaxRate::Uniform));
                let end = start.clone().binary_imm(Binary::Add, max_trip_count as i64);
                LoopRange { start, end, counter_rate, max_trip_count, bound: u64::MAX, ..range }
            }
        };
        self.build_for_loop(range, |this, _| this.generate_body(nesting))
    }

    /// Generates a binary search in the first parameter, whose indices the compiler may narrow to 32 bits.
    pub(super) fn generate_binary_search(&mut self, nesting: u32) -> Stmt {
        let [lo, hi, mid] = [(); 3].map(|()| self.add_variable(U64, MaxRate::Varying));
        let (low, high, middle) = (self.read_variable(lo), self.read_variable(hi), self.read_variable(mid));
        let first =
            if self.rng.one_in(6) { self.generate_expr(U64, MaxRate::Varying, 1) } else { Expr::from_integer(U64, 0) };
        let last = if self.rng.one_in(6) { self.generate_literal(U64) } else { self.generate_extent() };
        let half = match self.rng.bool() {
            true => low.clone().binary(Binary::Add, high.clone()).binary_imm(Binary::Div, 2),
            false => high
                .clone()
                .binary(Binary::Sub, low.clone())
                .binary_imm(Binary::Shr, 1)
                .binary(Binary::Add, low.clone()),
        };
        let (ty, path, mut indices) =
            self.generate_access_path(Buffer::Param(0), MaxRate::Constant, 0, &mut Vec::new());
        indices[self.kernel.get_element_layout(Buffer::Param(0)).0 - 1] = middle.clone();
        let below = Expr::new(ty, ExprKind::Load(path), indices)
            .compare(Compare::Lt, self.generate_expr(ty, MaxRate::Varying, 0));
        let (up, down) =
            (middle.clone().binary_imm(Binary::Add, 1), middle.binary_imm(Binary::Sub, self.rng.i64(0..=1)));
        let mut body = vec![
            Stmt::assign(mid, half),
            Stmt::new(StmtKind::If, [below], [vec![Stmt::assign(lo, up)], vec![Stmt::assign(hi, down)]]),
        ];
        if self.rng.one_in(4) {
            body.extend(self.generate_loop_body(10, nesting));
        }
        let condition = low.compare(self.rng.pick(&[Compare::Lt, Compare::Lt, Compare::Le, Compare::Ne]), high);
        let search_loop = Stmt::new(StmtKind::While { max_iterations: 10 }, [condition], [body]);
        Stmt::new(StmtKind::Block, [], [vec![Stmt::assign(lo, first), Stmt::assign(hi, last), search_loop]])
    }

    /// Generates nested loops that read the element's row of a [`ParamRole::Rows`] parameter, if there is one. The
    /// compiler may turn the reads into blocked transposed loads.
    pub(super) fn generate_row_scan(&mut self, nesting: u32) -> Option<Stmt> {
        let param = self.find_param(|role, _| matches!(role, ParamRole::Rows(_)))?;
        Some(self.generate_scan_loop(param, nesting))
    }

    fn generate_scan_loop(&mut self, param: usize, nesting: u32) -> Stmt {
        let bound = (MAX_ITERATIONS / self.iteration_count).clamp(2, 24);
        let end = match self.kernel.signature.params[param].kind.rank() {
            2 if self.rng.one_in(4) => build_extent(param, 1).binary_imm(Binary::Min, bound as i64),
            _ => self.generate_short_length(bound),
        };
        let range = LoopRange::from_end(end, bound, self.choose_order());
        self.build_for_loop(range, |this, _| {
            if this.loops.len() < 2 && this.rng.bool() {
                return vec![this.generate_scan_loop(param, nesting)];
            }
            let mut body = Vec::new();
            for _ in 0..this.rng.pick(&[1, 1, 1, 2]) {
                let buffer = Buffer::Param(param as u16);
                let (ty, path, indices) = this.generate_access_path(buffer, MaxRate::Varying, 1, &mut Vec::new());
                body.push(this.accumulate_value(Expr::new(ty, ExprKind::Load(path), indices)));
            }
            this.perturb_body(body, nesting)
        })
    }

    /// Generates `a[k + m] = f(a[k + n])` in a loop over a local array, where store-to-load forwarding may apply.
    pub(super) fn generate_recurrence(&mut self, nesting: u32) -> Stmt {
        let local = self.rng.u16(..self.kernel.locals.len() as u16);
        let (buffer, len) = (Buffer::Local(local), u64::from(self.kernel.get_local_array(local).1));
        let (ty, path, indices) = self.generate_access_path(buffer, MaxRate::Constant, 0, &mut Vec::new());
        let build_indices = |first: Expr| Vec::from_iter(iter::once(first).chain(indices[1..].iter().cloned()));
        let [load_offset, store_offset] = self.rng.pick(&[[0, 1], [0, 1], [1, 0], [1, 0], [0, 2], [1, 2], [0, 0]]);
        let max_offset = i64::max(load_offset, store_offset) as u64;
        let bound = (len + u64::from(self.should_omit_guard())).saturating_sub(max_offset).min(12);
        let end = match self.rng.one_in(4) {
            true => self.generate_integer(MaxRate::Varying, 1).cast(U64).binary_imm(Binary::Rem, bound as i64 + 1),
            false => self.generate_short_length(bound),
        };
        let order = if self.rng.one_in(8) { LoopOrder::Step(2) } else { self.choose_order() };
        let start = build_index(self.rng.pick(&[0, 0, 1, 40]));
        let sweep = self.build_for_loop(LoopRange { start, ..LoopRange::from_end(end, bound, order) }, |this, k| {
            let [source, target] =
                [load_offset, store_offset].map(|offset| build_indices(k.clone().binary_imm(Binary::Add, offset)));
            let (old, operand) =
                (Expr::new(ty, ExprKind::Load(path.clone()), source), this.generate_expr(ty, MaxRate::Varying, 0));
            let value = operand.binary(if ty == Scalar::Bool { Binary::Xor } else { Binary::Add }, old);
            let store = Stmt::new(StmtKind::Store(path.clone()), [vec![value], target].concat(), []);
            this.perturb_body(vec![store], nesting)
        });
        let range = LoopRange::from_end(build_index(len.min(14) as i64), len.min(14), LoopOrder::Step(1));
        let checksum = self.build_for_loop(range, |this, k| {
            vec![this.accumulate_value(Expr::new(ty, ExprKind::Load(path.clone()), build_indices(k)))]
        });
        Stmt::new(StmtKind::Block, [], [vec![sweep, checksum]])
    }

    /// Generates a loop that reads the first parameter at a loop-carried index, which starts affine in the position.
    pub(super) fn generate_cursor_loop(&mut self, nesting: u32) -> Stmt {
        let (cursor, step) = (self.add_variable(U64, MaxRate::Varying), self.rng.pick(&[1, 1, 2, 3, -1, -1, -2]));
        let start = self.build_position(self.get_last_axis()).binary_imm(Binary::Mul, self.rng.pick(&[1, 1, 2, 4, 5]));
        let initialize = Stmt::assign(cursor, start.binary_imm(Binary::Add, -11 * i64::min(step, 0)));
        let range = LoopRange::from_end(self.generate_short_length(12), 12, LoopOrder::Step(1));
        let cursor_loop = self.build_for_loop(range, |this, _| {
            let (ty, path, mut indices) =
                this.generate_access_path(Buffer::Param(0), MaxRate::Constant, 0, &mut Vec::new());
            indices[this.kernel.get_element_layout(Buffer::Param(0)).0 - 1] = this.read_variable(cursor);
            let mut advance = Stmt::assign(cursor, this.read_variable(cursor).binary_imm(Binary::Add, step));
            if this.rng.one_in(3) {
                let rate = this.choose_rate();
                advance = Stmt::new(StmtKind::If, [this.generate_condition(rate, 0)], [vec![advance], Vec::new()]);
            }
            let body = vec![this.accumulate_value(Expr::new(ty, ExprKind::Load(path), indices)), advance];
            this.perturb_body(body, nesting)
        });
        Stmt::new(StmtKind::Block, [], [vec![initialize, cursor_loop]])
    }
}
