//! The rates in closures. A body is visited where it is written, with the joined rates of all of its calls.

use super::{Propagator, RateInfo, RateTree, Region};
use crate::template::{Closure, Expr, ExprId};

impl<'a> Propagator<'a> {
    /// Visits the body of `closure`, and returns the rate of its captures.
    pub(super) fn visit_closure(&mut self, id: ExprId, closure: &Closure) -> RateInfo {
        self.regions.push(Region { control: self.loops[id.0 as usize], ..Region::default() });
        for param in &closure.params {
            self.bind_pattern(param, &RateTree::Single(RateInfo::default()), None, id);
        }
        self.visit_expr(closure.body);
        self.regions.pop();
        let captures = closure.captures.iter().map(|(variable, _)| self.variables[variable.0 as usize].value);
        captures.fold(RateInfo::default(), RateInfo::join)
    }

    /// Visits a call of the closure `callee`, and returns the rate of its result.
    pub(super) fn visit_invocation(&mut self, callee: ExprId, arguments: &[ExprId]) -> RateInfo {
        let rate_info = self.visit_expr(callee).join(self.visit_arguments(arguments));
        if let Some(closure) = self.record_call(callee, RateInfo::default()) {
            for (param, &argument) in closure.params.iter().zip(arguments) {
                self.bind_pattern(param, &RateTree::Single(self.rates.get_rate(argument)), Some(argument), argument);
            }
        }
        rate_info
    }

    /// Visits the arguments of a call, which may call each closure among them with any of the others.
    pub(super) fn visit_arguments(&mut self, arguments: &[ExprId]) -> RateInfo {
        let rate_info = self.visit_all(arguments.iter().copied());
        for &argument in arguments {
            for param in self.record_call(argument, rate_info).iter().flat_map(|closure| &closure.params) {
                self.bind_pattern(param, &RateTree::Single(rate_info), None, argument);
            }
        }
        rate_info
    }

    /// Raises the control rate of the closure that `callee` denotes, for a call under `condition` in the current region.
    fn record_call(&mut self, callee: ExprId, condition: RateInfo) -> Option<&'a Closure> {
        let (id, depth) = self.find_closure(callee)?;
        self.raise_loop(id, condition.join(self.get_control_rate(depth)));
        if let Expr::Closure(closure) = &self.template[id] { Some(closure) } else { None }
    }

    /// The closure expression that `id` denotes, and the number of regions around it.
    pub(super) fn find_closure(&self, id: ExprId) -> Option<(ExprId, usize)> {
        match self.template[id] {
            Expr::Closure(_) => Some((id, self.regions.len())),
            Expr::Variable(variable) => self.variables[variable.0 as usize].closure,
            Expr::BorrowClosure(inner) => self.find_closure(inner),
            _ => None,
        }
    }
}
