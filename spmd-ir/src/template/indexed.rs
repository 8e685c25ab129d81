//! Finds the variables whose arrays may be indexed by something other than a literal.

use super::{Expr, ExprId, IteratorExpr, Template};

impl Template {
    /// For each variable, whether it or a part of it is indexed, looped over, borrowed or passed to a helper.
    pub(crate) fn find_indexed_variables(&self) -> Vec<bool> {
        let mut is_indexed = vec![false; self.variable_count as usize];
        let mut mark_indexed = |mut place: ExprId| {
            while let Expr::Field(base, _) | Expr::Index(base, _) = self[place] {
                place = base;
            }
            if let Expr::Variable(variable) = self[place] {
                is_indexed[variable.0 as usize] = true;
            }
        };
        for expr in &self.exprs {
            match *expr {
                Expr::Index(_, index) if matches!(self[index], Expr::Literal(..)) => {}
                Expr::Index(base, _) | Expr::Subslice(base, _) | Expr::Borrow(base) => mark_indexed(base),
                Expr::Call(_, ref arguments) => arguments.iter().copied().for_each(&mut mark_indexed),
                Expr::For(_, _, ref items, _) | Expr::Nth(ref items, _) => items.visit_sources(&mut mark_indexed),
                _ => {}
            }
        }
        is_indexed
    }
}

impl IteratorExpr {
    /// Calls `visit` with each expression whose elements are among the items.
    fn visit_sources(&self, visit: &mut impl FnMut(ExprId)) {
        use IteratorExpr::*;
        match self {
            Range(_) => {}
            Elements(source) | Subslices(_, source, _) => visit(*source),
            Rev(inner) | Enumerate(inner) | Copied(inner, _) | StepBy(inner, _) | Skip(inner, _) | Take(inner, _) => {
                inner.visit_sources(visit);
            }
            Zip(a, b) => [a, b].into_iter().for_each(|items| items.visit_sources(visit)),
        }
    }
}
