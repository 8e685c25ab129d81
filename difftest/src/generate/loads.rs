//! Generates loads from parameters, tables and local arrays.

use spmd_ir::graph::Buffer;
use spmd_ir::types::Scalar::{self, U64};
use spmd_ir::types::{Binary, Compare, Layout, LayoutKind, ParamKind};

use super::operands::{build_extent, build_index};
use super::{Generator, MaxRate};
use crate::kernel::{AccessPath, Expr, ExprKind, ParamRole};
use crate::values::RngExt;

/// The outermost indices of a load, and the guards that they need.
#[derive(Clone)]
pub(super) struct PreviousLoad {
    buffer: Buffer,
    indices: Vec<Expr>,
    guards: Vec<Expr>,
}

impl Generator<'_> {
    /// Generates a load from any buffer, usually of `preferred_type` if that is given.
    pub(super) fn generate_load(&mut self, rate: MaxRate, depth: u32, preferred_type: Option<Scalar>) -> Expr {
        let kernel = &self.kernel;
        let params =
            (0..).zip(&kernel.signature.params).filter(|(_, param)| param.constant || rate > MaxRate::Constant);
        let params = params.filter(|&(k, _)| kernel.roles[usize::from(k)] != ParamRole::Stop);
        let mut buffers: Vec<_> = params.map(|(k, _)| Buffer::Param(k)).collect();
        buffers.extend((0..kernel.tables.len() as u16).map(Buffer::Table));
        if rate == MaxRate::Varying {
            buffers.extend([Buffer::Param(0); 2]);
            buffers
                .extend((0..kernel.locals.len() as u16).filter(|_| self.in_main).flat_map(|k| [Buffer::Local(k); 2]));
        }
        if buffers.is_empty() {
            return self.generate_literal(preferred_type.unwrap_or(U64));
        }
        let mut buffer = self.rng.pick(&buffers);
        if kernel.get_element_layout(buffer).1.as_scalar().is_some_and(|ty| Some(ty) != preferred_type) {
            buffer = self.rng.pick(&buffers);
        }
        let varies = rate == MaxRate::Varying;
        let adjacent_load =
            self.previous_load.clone().filter(|_| varies && self.rng.u8(..8) < self.profile.adjacent_load_eighths);
        let (buffer, mut guards) = (adjacent_load.as_ref().map_or(buffer, |previous| previous.buffer), Vec::new());
        let (ty, path, mut args) = self.generate_access_path(buffer, rate, depth, &mut guards);
        let outermost = if matches!(buffer, Buffer::Table(_)) { 1 } else { self.kernel.get_element_layout(buffer).0 };
        if let Some(mut previous) = adjacent_load {
            let last = previous.indices.pop().expect("it has an index");
            let distances: &[_] = if self.should_omit_guard() { &[-1, -2, 3] } else { &[0, 0, 1, 1, 2] };
            let shifted = last.binary_imm(Binary::Add, self.rng.pick(distances));
            if let LayoutKind::Array(_, len) = self.kernel.get_element_layout(buffer).1.kind
                && matches!(buffer, Buffer::Table(_))
                && !self.should_omit_guard()
            {
                previous.guards.insert(0, shifted.clone().compare(Compare::Lt, build_index(len.into())));
            }
            args.splice(..outermost, previous.indices.into_iter().chain([shifted]));
            guards = previous.guards;
        } else if varies && outermost > 0 {
            self.previous_load =
                Some(PreviousLoad { buffer, indices: args[..outermost].into(), guards: guards.clone() });
        }
        let slice =
            matches!(buffer, Buffer::Param(k) if self.kernel.signature.params[usize::from(k)].kind == ParamKind::Slice);
        let load = if slice && self.rng.one_in(24) {
            let (len, start) = (self.rng.i64(1..5), args[0].clone());
            let inner_index = self.generate_array_index(len as u64, rate, 0);
            args.splice(..1, [start.clone(), start.binary_imm(Binary::Add, len), inner_index]);
            Expr::new(ty, ExprKind::SubsliceLoad(path), args)
        } else {
            Expr::new(ty, ExprKind::Load(path), args)
        };
        guards.into_iter().fold(load, |load, guard| guard.if_else(load, self.generate_literal(ty)))
    }

    /// Combines adjacent elements of a buffer, or several fields of one element. The compiler may merge these loads.
    pub(super) fn generate_adjacent_loads(&mut self, ty: Scalar) -> Expr {
        let params = (0..).zip(&self.kernel.signature.params).filter(|(_, param)| param.kind.rank() > 0);
        let tables = (0..self.kernel.tables.len() as u16).map(Buffer::Table);
        let buffers: Vec<_> = params.map(|(k, _)| Buffer::Param(k)).chain(tables).collect();
        let Some(buffer) = self.rng.choice(buffers) else { return self.generate_literal(ty) };
        let axis = self.kernel.get_element_layout(buffer).0.saturating_sub(1);
        let mut outer = Vec::new();
        if let Buffer::Param(param) = buffer {
            let last = |axis| build_extent(param.into(), axis).binary_imm(Binary::SaturatingSub, 1);
            outer.extend(
                (0..axis)
                    .map(|axis| self.generate_integer(MaxRate::Varying, 1).cast(U64).binary(Binary::Min, last(axis))),
            );
        }
        let (len, element) = match (buffer, self.kernel.get_element_layout(buffer).1) {
            (Buffer::Param(param), element) => (build_extent(param.into(), axis), element),
            (_, Layout { kind: LayoutKind::Array(element, len), .. }) => (build_index((*len).into()), &**element),
            _ => unreachable!("a table is an array"),
        };
        let count = self.rng.pick(&[2, 2, 3, 3, 4, 4, 5, 8, (16 / i64::from(element.size)).max(2)]);
        let step = i64::from(element.as_scalar().is_some() || self.rng.one_in(4));
        let first = match self.rng.u8(..4) {
            0 if matches!(buffer, Buffer::Param(_)) => self
                .build_position(self.get_last_axis())
                .binary_imm(Binary::Mul, self.rng.pick(&[1, count, count, count + 1])),
            1 => {
                self.generate_integer(MaxRate::Varying, 1).binary_imm(Binary::And, self.rng.pick(&[1, 7, 63])).cast(U64)
            }
            _ => {
                let last =
                    len.binary_imm(Binary::SaturatingSub, 1 + step * (count - 1) - i64::from(self.should_omit_guard()));
                self.generate_integer(MaxRate::Varying, 1).cast(U64).binary(Binary::Min, last)
            }
        };
        let mut offsets: Vec<_> = (0..count).filter(|&k| k == 0 || !self.rng.one_in(12)).collect();
        if self.rng.one_in(3) {
            self.rng.shuffle(&mut offsets);
        }
        let loads = offsets.into_iter().map(|k| {
            let (field_type, path, mut args) = self.generate_access_path(buffer, MaxRate::Constant, 0, &mut Vec::new());
            args.splice(..=axis, outer.iter().cloned().chain([first.clone().binary_imm(Binary::Add, k * step)]));
            Expr::new(field_type, ExprKind::Load(path), args).cast(ty)
        });
        let op = if ty == Scalar::Bool { Binary::Xor } else { Binary::Sub };
        loads.reduce(|all, load| load.binary(op, all)).expect("the first is kept")
    }

    /// Chooses a scalar field of `buffer`, and returns its type, path and indices. Appends to `guards` the conditions
    /// under which the indices are in bounds.
    pub(super) fn generate_access_path(
        &mut self,
        buffer: Buffer,
        rate: MaxRate,
        depth: u32,
        guards: &mut Vec<Expr>,
    ) -> (Scalar, AccessPath, Vec<Expr>) {
        let (rank, layout) = self.kernel.get_element_layout(buffer);
        let (layout, mut projections, mut indices) = (layout.clone(), vec![None; rank], Vec::new());
        if let Buffer::Param(param) = buffer {
            indices.extend((0..rank).map(|axis| self.generate_index(param.into(), axis, rate, depth, guards)));
        }
        let mut part = &layout;
        loop {
            part = match &part.kind {
                LayoutKind::Scalar(ty) | LayoutKind::Enum(ty, _) => {
                    return (*ty, AccessPath { buffer, projections }, indices);
                }
                LayoutKind::Array(element, len) => {
                    projections.push(None);
                    let rate = if rank > 0 && !self.rng.one_in(4) { MaxRate::Constant } else { rate };
                    indices.push(self.generate_array_index((*len).into(), rate, depth));
                    element
                }
                LayoutKind::Fields(fields) => {
                    let field = self.rng.usize(..fields.len());
                    projections.push(Some(field as u16));
                    &fields[field].layout
                }
            };
        }
    }
}
