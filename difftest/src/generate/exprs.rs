//! Generates expressions.

use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::{Generator, MaxRate, Variable};
use crate::kernel::{Expr, ExprKind};
use crate::values::{Distribution, RngExt};

pub(super) const KIND_COUNT: usize = 13;
/// The weight of each arm of [`Generator::generate_expr`].
pub(super) const WEIGHTS: [usize; KIND_COUNT] = [12, 5, 3, 3, 2, 2, 1, 1, 1, 2, 1, 1, 1];

impl Generator<'_> {
    pub(super) fn generate_expr(&mut self, ty: Scalar, rate: MaxRate, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return self.generate_leaf(ty, rate) };
        match self.rng.pick_weighted(&self.profile.expr_weights) {
            _ if ty == Scalar::Bool && self.rng.bool() => self.generate_condition(rate, depth),
            _ if self.profile.has_side_effects && self.rng.one_in(8) => {
                let result = self.generate_expr(ty, rate, depth);
                self.add_side_effect(result)
            }
            0 => self.generate_binary(ty, rate, depth),
            1 => self.generate_load(rate, depth, Some(ty)).cast(ty),
            2 => {
                let ops: Vec<_> = Unary::ALL.into_iter().filter(|op| op.accepts(ty)).collect();
                Expr::new(ty, ExprKind::Unary(self.rng.pick(&ops)), [self.generate_expr(ty, rate, depth)])
            }
            3 => {
                let from = if self.rng.one_in(4) { self.rng.pick(&Scalar::ALL) } else { self.choose_type() };
                self.generate_expr(from, rate, depth).cast(ty)
            }
            kind @ (4 | 5) => {
                let choice = self.choose_operand_rate(rate);
                let args = [
                    self.generate_condition(choice, depth),
                    self.generate_expr(ty, rate, depth),
                    self.generate_operand(ty, rate, depth),
                ];
                Expr::new(ty, if kind == 4 { ExprKind::Select } else { ExprKind::If }, args)
            }
            6 if ty.is_float() => {
                let args = [
                    self.generate_expr(ty, rate, depth),
                    self.generate_operand(ty, rate, depth),
                    self.generate_operand(ty, rate, depth),
                ];
                Expr::new(ty, ExprKind::MulAdd, args)
            }
            7 if ty != Scalar::Bool => {
                let same_size_types: Vec<_> =
                    Scalar::ALL.into_iter().filter(|&t| t != ty && t.bits() == ty.bits()).collect();
                let from = self.rng.pick(&same_size_types);
                Expr::new(ty, ExprKind::Bitcast, [self.generate_expr(from, rate, depth)])
            }
            // A linear interpolation with a byte weight, whose range the compiler infers.
            6 if ty.is_int() => {
                let (weight, total_weight) =
                    (self.generate_load(rate, 0, None).cast(Scalar::U8).cast(ty), self.rng.pick(&[255, 256, 100]));
                let [a, b] = [(); 2]
                    .map(|()| self.generate_expr(ty, rate, 0).cast(self.rng.pick(&[Scalar::U8, Scalar::I8])).cast(ty));
                let complement = Expr::from_integer(ty, total_weight).binary(Binary::Sub, weight.clone());
                a.binary(Binary::Mul, weight).binary(Binary::Add, b.binary(Binary::Mul, complement))
            }
            // A pattern that folding turns into a minimum or a maximum.
            8 => {
                let mut args = [self.generate_expr(ty, rate, depth), self.generate_operand(ty, rate, depth)];
                let condition = Expr::new(Scalar::Bool, ExprKind::Compare(self.rng.pick(&Compare::ALL)), args.clone());
                self.rng.shuffle(&mut args);
                Expr::new(ty, self.rng.pick(&[ExprKind::Select, ExprKind::If]), [&[condition], &args[..]].concat())
            }
            9 if rate == MaxRate::Varying && self.iteration_count <= 16 && !self.kernel.helpers.is_empty() => {
                let helper_index = self.rng.usize(..self.kernel.helpers.len());
                let helper = &self.kernel.helpers[helper_index];
                let (params, result) = (helper.vars[..helper.arity].to_vec(), helper.results[0].ty);
                let args: Vec<_> = params.into_iter().map(|ty| self.generate_operand(ty, rate, depth)).collect();
                Expr::new(result, ExprKind::Call(helper_index), args).cast(ty)
            }
            10 if rate == MaxRate::Varying && self.iteration_count <= 16 && self.gather_depth == 0 => {
                self.generate_adjacent_loads(ty)
            }
            11 if self.iteration_count <= 16 && self.gather_depth == 0 && self.rng.bool() => {
                self.generate_switch(ty, rate)
            }
            // Floats with inferred ranges, which shorten a minimum, a maximum or a conversion.
            12 => {
                let float = if ty.is_float() { ty } else { self.rng.pick(&[Scalar::F32, Scalar::F64]) };
                let [a, b] = [(); 2].map(|()| self.generate_bounded_float(float, rate, depth));
                a.binary(self.rng.pick(&[Binary::Min, Binary::Max, Binary::Mul, Binary::Sub]), b).cast(ty)
            }
            _ => self.generate_binary(ty, rate, depth),
        }
    }

    /// Generates a float that may be limited on either side.
    fn generate_bounded_float(&mut self, ty: Scalar, rate: MaxRate, depth: u32) -> Expr {
        let mut value = self.generate_expr(ty, rate, depth.min(1));
        for (ops, limits) in [
            ([Binary::Max, Binary::Greater], [0.0, -0.0, -1.0, -128.5, 1.0]),
            ([Binary::Min, Binary::Lesser], [0.0, -0.0, 255.5, 256.0, 2147483648.0]),
        ] {
            let limit = Expr::new(ty, ExprKind::Const(ty.round(self.rng.pick(&limits))), []);
            value = match self.rng.u8(..5) {
                0 => value,
                1 => Expr::new(ty, ExprKind::Unary(self.rng.pick(&[Unary::Abs, Unary::Floor])), [value]),
                _ => limit.binary(self.rng.pick(&ops), value),
            };
        }
        value
    }

    /// Wraps `result` in a block that first updates a variable, if there is one.
    pub(super) fn add_side_effect(&mut self, result: Expr) -> Expr {
        let Some(var) = self.choose_assignable_variable() else { return result };
        let Variable { ty, rate, .. } = self.vars[var];
        let operand = if self.rng.bool() { Expr::from_integer(ty, 1) } else { self.generate_leaf(ty, rate) };
        let value = self.read_variable(var).binary(if ty == Scalar::Bool { Binary::Xor } else { Binary::Add }, operand);
        self.vars[var].is_observed = true;
        Expr::new(result.ty, ExprKind::Assign(var), [value, result])
    }

    fn choose_operand_rate(&mut self, rate: MaxRate) -> MaxRate {
        rate.min([MaxRate::Constant, MaxRate::Uniform, MaxRate::Varying][self.rng.pick_weighted(&[1, 1, 2])])
    }

    /// Generates an expression whose rate and depth are random, and at most `rate` and `depth`.
    fn generate_operand(&mut self, ty: Scalar, rate: MaxRate, depth: u32) -> Expr {
        let (rate, depth) = (self.choose_operand_rate(rate), self.rng.u32(..=depth));
        self.generate_expr(ty, rate, depth)
    }

    pub(super) fn generate_literal(&mut self, ty: Scalar) -> Expr {
        Expr::new(ty, ExprKind::Const(Distribution::choose(self.rng).sample_scalar(ty, self.rng)), [])
    }

    fn generate_leaf(&mut self, ty: Scalar, rate: MaxRate) -> Expr {
        let varying = usize::from(rate == MaxRate::Varying);
        let previous = varying * usize::from(self.in_main && self.profile.reads_previous);
        let usable = |var: &usize| self.vars[*var].rate <= rate;
        let vars: Vec<_> = (0..self.vars.len()).filter(usable).collect();
        let typed: Vec<_> = vars.iter().copied().filter(|&var| self.vars[var].ty == ty).collect();
        let weights = [4 - 3 * varying, 6, 2 * varying, 4 * previous, 2 * vars.len().min(1), 8 * typed.len().min(1)];
        match self.rng.pick_weighted(&weights) {
            0 => self.generate_literal(ty),
            1 => self.generate_load(rate, 0, Some(ty)).cast(ty),
            2 if self.rng.one_in(4) => self.generate_affine(2).cast(ty),
            2 => Expr::new(Scalar::U64, ExprKind::Dim(self.choose_axis()), []).cast(ty),
            3 => {
                let fields = self.kernel.signature.scalar_fields();
                let field = self.rng.usize(..fields.len());
                Expr::new(fields[field].ty, ExprKind::Previous(field as u32), []).cast(ty)
            }
            kind => {
                let var = self.rng.pick(if kind == 4 { &vars } else { &typed });
                self.read_variable(var).cast(ty)
            }
        }
    }

    fn generate_binary(&mut self, ty: Scalar, rate: MaxRate, depth: u32) -> Expr {
        let ops: Vec<_> = self.profile.ops.iter().copied().filter(|op| op.accepts(ty)).collect();
        let op = self.rng.pick(&ops);
        let (mut a, mut b) = (self.generate_expr(ty, rate, depth), self.generate_operand(ty, rate, depth));
        if self.rng.one_in(4) {
            (a, b) = (b, a);
        }
        if !(matches!(op, Binary::Div | Binary::Rem) && ty.is_int()) || self.should_omit_guard() {
            return a.binary(op, b);
        }
        match self.rng.u8(..4) {
            _ if matches!(b.kind, ExprKind::Const(1..)) => a.binary(op, b),
            0 => a.binary(op, b.binary_imm(Binary::Max, 1)),
            1 => a.binary(op, b.binary_imm(Binary::Or, 1)),
            _ => b
                .clone()
                .compare(Compare::Ne, Expr::from_integer(ty, 0))
                .if_else(a.binary(op, b), self.generate_literal(ty)),
        }
    }

    /// A `bool` that is often true for some elements and false for others.
    pub(super) fn generate_condition(&mut self, rate: MaxRate, depth: u32) -> Expr {
        let compare = self.rng.pick(&[Compare::Lt, Compare::Lt, Compare::Lt, Compare::Le, Compare::Le]);
        let compare = if self.rng.one_in(3) { self.rng.pick(&Compare::ALL) } else { compare };
        let (is_deep, is_varying) = (usize::from(depth > 0), usize::from(rate == MaxRate::Varying));
        let has_side_effects = usize::from(self.profile.has_side_effects);
        match self.rng.pick_weighted(&[10, 3 * is_deep, 3 * is_varying, 2, 1, has_side_effects * (1 + 3 * is_deep), 1])
        {
            0 => {
                let ty = self.choose_type();
                let mut args = [self.generate_expr(ty, rate, depth), self.generate_operand(ty, rate, depth)];
                self.rng.shuffle(&mut args);
                Expr::new(Scalar::Bool, ExprKind::Compare(compare), args)
            }
            1 => {
                let second = self.choose_operand_rate(rate);
                let (a, b) = (self.generate_condition(rate, depth - 1), self.generate_condition(second, depth - 1));
                match self.rng.u8(..4) {
                    0 => a.if_else(b, Expr::from_integer(Scalar::Bool, 0)),
                    1 => a.if_else(Expr::from_integer(Scalar::Bool, 1), b),
                    _ => a.binary(self.rng.pick(&[Binary::And, Binary::Or, Binary::Xor, Binary::AndNot]), b),
                }
            }
            // A comparison of the position with a uniform value, at which the compiler may split its loop.
            2 => {
                let (axis, shift) = (self.choose_axis(), self.rng.pick(&[0, 0, 0, 1, 2, -1]));
                let position = if self.rng.one_in(4) {
                    self.generate_affine(1)
                } else {
                    self.build_position(axis).binary_imm(Binary::Add, shift)
                };
                let limit = match self.rng.u8(..8) {
                    0 => self.generate_affine(1),
                    1 => self.generate_literal(Scalar::U64),
                    2..=4 => self.generate_count(MaxRate::Uniform),
                    _ => self.generate_extent(),
                };
                let ty = self.rng.pick(&[Scalar::U64, Scalar::U64, Scalar::U64, Scalar::I64, Scalar::I32, Scalar::U32]);
                let mut args = [position.cast(ty), limit.cast(ty)];
                self.rng.shuffle(&mut args);
                Expr::new(Scalar::Bool, ExprKind::Compare(compare), args)
            }
            3 => {
                let ty = self.choose_number_type();
                let ty = if ty.is_int() { ty } else { ty.signed() };
                let bits =
                    self.generate_expr(ty, rate, depth).binary_imm(Binary::And, self.rng.pick(&[1, 1, 3, 4, 31]));
                bits.compare(self.rng.pick(&[Compare::Eq, Compare::Ne]), Expr::from_integer(ty, 0))
            }
            // A range test, which folds to one comparison.
            4 => {
                let ty = self.choose_number_type();
                let (value, low, high) =
                    (self.generate_expr(ty, rate, depth), self.generate_literal(ty), self.generate_literal(ty));
                let (above, below) = (low.compare(compare, value.clone()), value.compare(compare, high));
                if self.rng.bool() {
                    above.binary(Binary::And, below)
                } else {
                    above.if_else(below, Expr::from_integer(Scalar::Bool, 0))
                }
            }
            5 => {
                let [first, second, guard] = [(); 3].map(|()| self.generate_condition(rate, 0));
                Expr::new(Scalar::Bool, ExprKind::OrPatternGuard, [first, second, self.add_side_effect(guard)])
            }
            _ => self.generate_leaf(Scalar::Bool, rate),
        }
    }
}
