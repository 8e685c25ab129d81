//! Makes a failing case smaller, one small edit at a time.

use std::time::Instant;

use spmd_ir::types::Scalar;

use crate::case::Case;
use crate::kernel::{Expr, ExprKind, Stmt, StmtKind};

impl Case {
    /// Applies each edit after which the case still `fails`, until none is left or the `deadline` passes.
    pub(crate) fn shrink(mut self, deadline: Instant, mut fails: impl FnMut(&Self) -> bool) {
        loop {
            let (mut edit_index, mut shrunk) = (0, false);
            while let Some(smaller) = self.with_edit(edit_index).filter(|_| Instant::now() < deadline) {
                if fails(&smaller) {
                    (self, shrunk) = (smaller, true);
                } else {
                    edit_index += 1;
                }
            }
            if !shrunk {
                return;
            }
        }
    }

    /// The case after edit number `edit_index`, or `None` if there are fewer edits.
    fn with_edit(&self, edit_index: usize) -> Option<Self> {
        let mut case = self.clone();
        Editor { remaining_edits: edit_index }.edit_case(&mut case).is_err().then_some(case)
    }
}

/// Enumerates the possible edits, and applies the one after the first `remaining_edits`.
struct Editor {
    remaining_edits: usize,
}

/// Ends the enumeration.
struct EditApplied;

impl Editor {
    /// Counts `edit` if it `is_applicable`, and applies it if it is the selected one.
    fn try_edit(&mut self, is_applicable: bool, edit: impl FnOnce()) -> Result<(), EditApplied> {
        if is_applicable && self.remaining_edits == 0 {
            edit();
            return Err(EditApplied);
        }
        self.remaining_edits -= usize::from(is_applicable);
        Ok(())
    }

    fn edit_case(&mut self, case: &mut Case) -> Result<(), EditApplied> {
        for flag in [&mut case.par, &mut case.is_strided, &mut case.truncates_buffer, &mut case.diverges] {
            self.try_edit(*flag, || *flag = false)?;
        }
        self.try_edit(!case.schedule.is_empty(), || case.schedule.clear())?;
        for step in 0..case.schedule.len() {
            // No other step depends on these.
            let last = ["vectorize", "unroll", "parallel"].iter().any(|name| case.schedule[step].starts_with(name));
            self.try_edit(last, || drop(case.schedule.remove(step)))?;
        }
        for extent in case.shape.iter_mut().chain(&mut case.origin) {
            self.try_edit(*extent > 2, || *extent = 1)?;
            self.try_edit(*extent > 2, || *extent /= 2)?;
            self.try_edit((1..100).contains(extent), || *extent -= 1)?;
        }
        if case.loaded_graph.is_some() {
            return Ok(());
        }
        let kernel = &mut case.kernel;
        let mut reads_outputs = false;
        kernel.main.for_each_expr(&mut |expr| reads_outputs |= matches!(expr.kind, ExprKind::Previous(_)));
        for output in 0..kernel.signature.outputs.len() {
            self.try_edit(kernel.signature.outputs.len() > 1 && !reads_outputs, || {
                let mut fields = kernel.signature.scalar_fields().into_iter();
                kernel.main.results.retain(|_| fields.next().is_some_and(|field| usize::from(field.output) != output));
                kernel.signature.outputs.remove(output);
            })?;
        }
        for function in std::iter::once(&mut kernel.main).chain(&mut kernel.helpers) {
            self.edit_body(&mut function.body)?;
            function.results.iter_mut().try_for_each(|result| self.edit_expr(result))?;
        }
        Ok(())
    }

    fn edit_body(&mut self, body: &mut Vec<Stmt>) -> Result<(), EditApplied> {
        self.try_edit(body.len() > 1, || body.clear())?;
        for index in 0..body.len() {
            self.try_edit(true, || drop(body.remove(index)))?;
            for inner in 0..body[index].bodies.len() {
                self.try_edit(true, || {
                    let inner = body[index].bodies.swap_remove(inner);
                    body.splice(index..=index, inner);
                })?;
            }
        }
        body.iter_mut().try_for_each(|stmt| self.edit_stmt(stmt))
    }

    fn edit_stmt(&mut self, Stmt { kind, args, bodies }: &mut Stmt) -> Result<(), EditApplied> {
        bodies.iter_mut().try_for_each(|body| self.edit_body(body))?;
        if !matches!(kind, StmtKind::For { .. }) {
            return args.iter_mut().try_for_each(|arg| self.edit_expr(arg));
        }
        for trip_count in 1..=3 {
            let simpler = !matches!(args[1].kind, ExprKind::Const(end) if end <= trip_count as u64);
            self.try_edit(simpler, || {
                *args = [0, trip_count].map(|bound| Expr::from_integer(args[0].ty, bound)).into()
            })?;
        }
        Ok(())
    }

    fn edit_expr(&mut self, expr: &mut Expr) -> Result<(), EditApplied> {
        let (zero, one) = (Expr::from_integer(expr.ty, 0), Expr::from_integer(expr.ty, 1));
        self.try_edit(*expr != zero, || *expr = zero.clone())?;
        self.try_edit(*expr != zero && *expr != one, || *expr = one)?;
        for arg in 0..expr.args.len() {
            self.try_edit(expr.args[arg].ty == expr.ty, || *expr = expr.args.swap_remove(arg))?;
            let converts = expr.kind != ExprKind::Cast
                && expr.args.len() > 1
                && ![expr.ty, expr.args[arg].ty].contains(&Scalar::Bool);
            self.try_edit(converts && expr.args[arg].ty != expr.ty, || {
                *expr = expr.args.swap_remove(arg).cast(expr.ty)
            })?;
            for inner in 0..expr.args[arg].args.len() {
                self.try_edit(expr.args[arg].args[inner].ty == expr.ty, || {
                    *expr = expr.args[arg].args.swap_remove(inner)
                })?;
            }
        }
        expr.args.iter_mut().try_for_each(|arg| self.edit_expr(arg))
    }
}
