//! Generates the operands of indices and loop bounds: positions, extents and small counts.

use spmd_ir::graph::Buffer;
use spmd_ir::types::Binary;
use spmd_ir::types::Scalar::U64;

use super::{Generator, MaxRate};
use crate::kernel::{AccessPath, Expr, ExprKind, ParamRole};
use crate::values::RngExt;

pub(super) fn build_index(value: i64) -> Expr {
    Expr::from_integer(U64, value)
}

pub(super) fn build_extent(param: usize, axis: usize) -> Expr {
    Expr::new(U64, ExprKind::Extent(param as u16, axis as u8), [])
}

impl Generator<'_> {
    pub(super) fn get_last_axis(&self) -> u8 {
        self.kernel.signature.dims.len() as u8 - 1
    }

    /// Mostly the last axis, which is the one that is vectorised.
    pub(super) fn choose_axis(&mut self) -> u8 {
        if self.rng.bool() { self.get_last_axis() } else { self.rng.u8(..=self.get_last_axis()) }
    }

    /// A random parameter whose role and rate satisfy `predicate`.
    pub(super) fn find_param(&mut self, predicate: impl Fn(ParamRole, MaxRate) -> bool) -> Option<usize> {
        let params = self.kernel.signature.params.iter().zip(&self.kernel.roles);
        let rate = |constant| if constant { MaxRate::Constant } else { MaxRate::Uniform };
        let found = params.enumerate().filter(|(_, (param, role))| predicate(**role, rate(param.constant)));
        self.rng.choice(found.map(|(index, _)| index).collect::<Vec<_>>())
    }

    fn build_param_load(param: usize) -> Expr {
        Expr::new(U64, ExprKind::Load(AccessPath { buffer: Buffer::Param(param as u16), projections: Vec::new() }), [])
    }

    /// The element's position on `axis`, minus the origin if that is large.
    pub(super) fn build_position(&mut self, axis: u8) -> Expr {
        let dim = Expr::new(U64, ExprKind::Dim(axis), []);
        match self.find_param(|role, _| role == ParamRole::Origin) {
            Some(origin) if axis == self.get_last_axis() => dim.binary(Binary::Sub, Self::build_param_load(origin)),
            _ => dim,
        }
    }

    /// Generates a small `u64` whose rate is at most `rate`, and at most uniform.
    pub(super) fn generate_count(&mut self, rate: MaxRate) -> Expr {
        match self
            .find_param(|role, param_rate| param_rate <= rate && matches!(role, ParamRole::Count | ParamRole::Short(_)))
        {
            Some(param) if self.kernel.roles[param] == ParamRole::Count => Self::build_param_load(param),
            Some(param) if self.rng.bool() => build_extent(param, 0),
            _ => build_index(self.rng.i64(..).rem_euclid(10)),
        }
    }

    /// The last extent of the first parameter, which is always a slice or a view, or a little less.
    pub(super) fn generate_extent(&mut self) -> Expr {
        let extent = build_extent(0, self.kernel.signature.params[0].kind.rank() - 1);
        if self.rng.bool() { extent } else { extent.binary_imm(Binary::Sub, self.rng.i64(1..4)) }
    }

    /// Generates a uniform `u64` of at most `max_length`. It is no constant, so a loop that it bounds is not unrolled.
    pub(super) fn generate_short_length(&mut self, max_length: u64) -> Expr {
        let length = self.rng.pick(&[1, 2, 2, 2, 3, 3, 4, 5, 7, 9, 16, 17, 24]).min(max_length);
        self.generate_extent().binary_imm(Binary::Min, length as i64)
    }

    /// The counter of an enclosing loop that stays below `limit`, as a `u64`.
    pub(super) fn choose_counter(&mut self, rate: MaxRate, limit: u64) -> Option<Expr> {
        let loops = self.loops.iter().filter(|outer| self.vars[outer.counter].rate <= rate && outer.bound <= limit);
        let counter = self.rng.choice(loops.map(|outer| outer.counter).collect::<Vec<_>>())?;
        Some(self.read_variable(counter).cast(U64))
    }
}
