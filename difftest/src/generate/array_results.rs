//! Generates array results whose scalars are all computed alike, so that the compiler may put lanes along them.

use spmd_ir::graph::Buffer;
use spmd_ir::types::{Binary, Compare, LayoutKind, ParamKind, Scalar};

use super::loops::LoopRange;
use super::operands::build_index;
use super::{Generator, MaxRate};
use crate::kernel::{AccessPath, Expr, ExprKind, LoopOrder, Stmt, StmtKind};
use crate::values::RngExt;

fn build_load(ty: Scalar, buffer: Buffer, indices: Vec<Expr>) -> Expr {
    Expr::new(ty, ExprKind::Load(AccessPath { buffer, projections: vec![None; indices.len()] }), indices)
}

impl Generator<'_> {
    /// Replaces the `results` of the first output, if that, the last local and the elements of the last parameter are
    /// arrays of one length. They are either expressions, or the local as a loop at the end of `body` leaves it.
    pub(super) fn generate_array_result(&mut self, body: &mut Vec<Stmt>, results: &mut [Expr]) -> Option<()> {
        let signature = &self.kernel.signature;
        let (param, output) = (signature.params.last()?, &signature.outputs[0]);
        let (LayoutKind::Array(input, len), LayoutKind::Array(_, output_len)) = (&param.layout.kind, &output.kind)
        else {
            return None;
        };
        (param.kind == ParamKind::Slice && len == output_len && self.kernel.locals.last() == Some(output))
            .then_some(())?;
        let (input_type, len, ty) =
            (input.as_scalar().filter(|&ty| ty != Scalar::Bool)?, i64::from(*len), results[0].ty);
        let LayoutKind::Array(element, _) = &output.kind else { return None };
        matches!(element.kind, LayoutKind::Scalar(ty) if ty != Scalar::Bool).then_some(())?;
        let [param, local] = [signature.params.len(), self.kernel.locals.len()].map(|count| count as u16 - 1);

        let (row, work_type) = (self.build_position(self.get_last_axis()), self.choose_number_type());
        let ops: Vec<_> = self
            .profile
            .ops
            .iter()
            .copied()
            .filter(|op| op.accepts(work_type) && !matches!(op, Binary::Div | Binary::Rem | Binary::CopySign))
            .collect();
        let [first_op, second_op] = [(); 2].map(|()| self.rng.pick(&ops));
        let (shared, rotation) = (self.generate_expr(work_type, MaxRate::Varying, 0), self.rng.pick(&[0, 0, 1, 4, 8]));
        let shared = if self.rng.bool() { self.generate_literal(work_type) } else { shared };
        let (has_select, reads_previous) = (self.rng.one_in(3), self.profile.reads_previous);
        let build_scalar = |index: Expr, previous: Option<i64>| {
            let load = |index| build_load(input_type, Buffer::Param(param), vec![row.clone(), index]).cast(work_type);
            let other = match previous {
                Some(k) => Expr::new(ty, ExprKind::Previous(((k + rotation) % len) as u32), []).cast(work_type),
                None if rotation == 0 => load(index.clone()),
                None if rotation == 8 => index.clone().cast(work_type),
                None => load(index.clone().binary_imm(Binary::Add, rotation).binary_imm(Binary::Rem, len)),
            };
            let value = load(index).binary(first_op, shared.clone());
            let args =
                [value.clone().compare(Compare::Lt, other.clone()), value.clone().binary(second_op, other), value];
            if has_select { Expr::new(work_type, ExprKind::Select, args) } else { args[1].clone() }.cast(ty)
        };
        let results = (0..len).zip(results);
        if self.rng.bool() {
            results.for_each(|(k, result)| *result = build_scalar(build_index(k), reads_previous.then_some(k)));
            return Some(());
        }
        let range = LoopRange::from_end(build_index(len), len as u64, LoopOrder::Step(1));
        body.push(self.build_for_loop(range, |_, counter| {
            let path = AccessPath { buffer: Buffer::Local(local), projections: vec![None] };
            vec![Stmt::new(StmtKind::Store(path), [build_scalar(counter.clone(), None), counter], [])]
        }));
        results.for_each(|(k, result)| *result = build_load(ty, Buffer::Local(local), vec![build_index(k)]));
        Some(())
    }
}
