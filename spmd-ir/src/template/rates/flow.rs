//! One pass over a template, which raises rates along its data and control flow.

use super::{Dependency, Propagator, Rate, RateInfo, RateTree, Region, Violation};
use crate::template::{Expr, ExprId, IteratorExpr, Label, Pattern, Variable};

impl Propagator<'_> {
    /// `rate_info`, with `dependency` appended to its chain.
    pub(super) fn add_dependency(&mut self, dependency: Dependency, rate_info: RateInfo) -> RateInfo {
        if rate_info.rate == Rate::Constant {
            return rate_info;
        }
        self.rates.traces.push((dependency, rate_info.trace));
        RateInfo { rate: rate_info.rate, trace: Some(self.rates.traces.len() as u32 - 1) }
    }

    pub(super) fn visit_expr(&mut self, id: ExprId) -> RateInfo {
        let rate_info = self.compute_rate(id);
        self.rates.exprs[id.0 as usize] = rate_info;
        rate_info
    }

    pub(super) fn visit_all(&mut self, exprs: impl IntoIterator<Item = ExprId>) -> RateInfo {
        exprs.into_iter().fold(RateInfo::default(), |all, expr| all.join(self.visit_expr(expr)))
    }

    fn compute_rate(&mut self, id: ExprId) -> RateInfo {
        use Expr::*;
        match self.template[id] {
            Literal(..) | Constant(_) | Function(_) | Panic(_) => RateInfo::default(),
            Variable(variable) => self.variables[variable.0 as usize].value,
            Unary(_, a) | Convert(_, _, a) | Bytes(_, a) | Repeat(a, _) | Field(a, _) | Borrow(a) | Deref(a, _) => {
                self.visit_expr(a)
            }
            Binary(_, a, b) | Product(a, b) | Compare(_, a, b) | Index(a, b) => self.visit_all([a, b]),
            Closure(ref closure) => self.visit_closure(id, closure),
            BorrowClosure(a) => self.visit_expr(a),
            Invoke(callee, ref arguments) => self.visit_invocation(callee, arguments),
            Call(_, ref arguments) => self.visit_arguments(arguments),
            Map(a, function) => self.visit_arguments(&[a, function]),
            FromFn(function, _) => self.visit_arguments(&[function]),
            Option(is_some, payload) => self.visit_all([is_some].into_iter().chain(payload)),
            Count(ref iterator) => self.visit_iterator(iterator).1,
            Nth(ref iterator, index) => self.visit_iterator(iterator).0.join_all().join(self.visit_expr(index)),
            Method(_, ref parts) | Tuple(ref parts) | Array(ref parts) => self.visit_all(parts.iter().copied()),
            Struct(_, ref fields, rest) => self.visit_all(fields.iter().map(|&(_, value)| value).chain(rest)),
            Subslice(a, range) => self.visit_expr(a).join(self.visit_all(range.bounds())),
            Size(_, a) => {
                self.visit_expr(a);
                self.get_length_rate(a)
            }
            And(a, b) | Or(a, b) => self.visit_branches(&[(a, b)], None),
            If(ref arms, default_arm) => self.visit_branches(arms, default_arm),
            Matches(value, ref pattern) => {
                let tree = self.visit_tree(value);
                self.bind_pattern(pattern, &tree, Some(value), value)
            }
            Let(ref pattern, value) => {
                let tree = value.map_or(RateTree::Single(RateInfo::default()), |value| self.visit_tree(value));
                self.bind_pattern(pattern, &tree, value, value.unwrap_or(id));
                if let (Pattern::Bind(variable, _), Some(value)) = (pattern, value) {
                    self.variables[variable.0 as usize].closure = self.find_closure(value);
                }
                RateInfo::default()
            }
            Assign(place, _, value) => {
                let rate_info = self.visit_expr(value);
                self.assign_place(place, rate_info, self.get_length_rate(value), id);
                RateInfo::default()
            }
            Swap(a, b) => {
                let (rate_info, length) =
                    (self.visit_all([a, b]), self.get_length_rate(a).join(self.get_length_rate(b)));
                [a, b].into_iter().for_each(|place| self.assign_place(place, rate_info, length, id));
                RateInfo::default()
            }
            Replace(place, value) => {
                let (old, new) = (self.visit_expr(place), self.visit_expr(value));
                self.assign_place(place, new, self.get_length_rate(value), id);
                old
            }
            Assert(condition, _) => {
                self.visit_expr(condition);
                RateInfo::default()
            }
            Block(ref statements, tail) => {
                self.visit_all(statements.iter().copied());
                self.visit_all(tail)
            }
            Labeled(label, body) => {
                self.regions.push(Region { label: Some(label), ..Region::default() });
                let value = self.visit_expr(body);
                let region = self.regions.pop().unwrap_or_default();
                value.join(region.result).join(region.control)
            }
            Loop(label, body) => self.visit_loop(id, label, body),
            For(label, ref pattern, ref iterator, body) => {
                let (item, count) = self.visit_iterator(iterator);
                self.raise_loop(id, count);
                // The elements that are still in the loop have all completed the same number of iterations.
                let exits = self.loops[id.0 as usize];
                let iteration = RateInfo { rate: exits.rate.min(Rate::Uniform), ..exits };
                self.regions.push(Region::default());
                self.bind_pattern(pattern, &item.map(&|rate_info| rate_info.join(iteration)), None, id);
                self.regions.pop();
                self.visit_loop(id, label, body);
                RateInfo::default()
            }
            Break(label, value) => {
                let value = self.visit_all(value);
                self.visit_break(id, label, value);
                RateInfo::default()
            }
            RateConstraint(rate, inner) => {
                let index = self.rates.violations.len();
                let rate_info = self.visit_expr(inner);
                if let Some((place, variable, rate_info)) = self.find_violation(rate, inner) {
                    self.rates.violations.insert(index, Violation { constraint: id, expr: place, variable, rate_info });
                }
                rate_info
            }
        }
    }

    /// The first part of `subject` whose rate exceeds `rate`.
    fn find_violation(&self, rate: Rate, subject: ExprId) -> Option<(ExprId, Option<Variable>, RateInfo)> {
        let mut parts = Vec::new();
        match self.template[subject] {
            Expr::Let(ref pattern, _) => parts.extend(pattern.collect_variables().into_iter().map(|(variable, _)| {
                let state = self.variables[variable.0 as usize];
                (state.raised_by.unwrap_or(subject), Some(variable), state.value)
            })),
            Expr::If(ref arms, _) => {
                parts.extend(arms.iter().map(|&(test, _)| (test, None, self.rates.get_rate(test))))
            }
            _ => parts.push((subject, None, self.loops[subject.0 as usize])),
        }
        parts.into_iter().find(|(.., rate_info)| rate_info.rate > rate)
    }

    fn visit_tree(&mut self, id: ExprId) -> RateTree {
        match &self.template[id] {
            Expr::Tuple(parts) => RateTree::Tuple(parts.iter().map(|&part| self.visit_tree(part)).collect()),
            _ => RateTree::Single(self.visit_expr(id)),
        }
    }

    /// The rate of the length of an expression that has been visited.
    fn get_length_rate(&self, id: ExprId) -> RateInfo {
        match self.template[id] {
            Expr::Variable(variable) => self.variables[variable.0 as usize].length,
            Expr::Borrow(a) | Expr::Deref(a, _) | Expr::Block(_, Some(a)) | Expr::RateConstraint(_, a) => {
                self.get_length_rate(a)
            }
            Expr::Subslice(a, range) => {
                let base = if range.end.is_none() { self.get_length_rate(a) } else { RateInfo::default() };
                range.bounds().fold(base, |all, bound| all.join(self.rates.get_rate(bound)))
            }
            Expr::If(..) => self.rates.get_rate(id),
            _ => RateInfo::default(),
        }
    }

    /// Declares the variables of `pattern` at `place`, and returns the rate of its test.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: &Pattern,
        tree: &RateTree,
        value: Option<ExprId>,
        place: ExprId,
    ) -> RateInfo {
        if let (Pattern::Positional(patterns, None), RateTree::Tuple(parts)) = (pattern, tree) {
            let tests =
                patterns.iter().zip(parts.iter()).map(|(pattern, part)| self.bind_pattern(pattern, part, None, place));
            return tests.fold(RateInfo::default(), RateInfo::join);
        }
        let (rate_info, length) = (tree.join_all(), value.map(|value| self.get_length_rate(value)).unwrap_or_default());
        let mut test = RateInfo::default();
        pattern.visit(&mut |pattern| match *pattern {
            Pattern::Bind(variable, _) => {
                self.variables[variable.0 as usize].depth = self.regions.len();
                self.raise_variable(variable, rate_info, length, place);
            }
            Pattern::Equals(_) | Pattern::Option(_) => test = test.join(rate_info),
            Pattern::Range(range) => test = test.join(rate_info).join(self.visit_all(range.bounds())),
            _ => {}
        });
        test
    }

    fn raise_variable(&mut self, variable: Variable, value: RateInfo, length: RateInfo, place: ExprId) {
        let mut state = self.variables[variable.0 as usize];
        if value.rate > state.value.rate {
            (state.value, state.raised_by) =
                (self.add_dependency(Dependency::Assigned(variable, place), value), Some(place));
            self.has_changed = true;
        }
        if length.rate > state.length.rate {
            state.length = self.add_dependency(Dependency::Assigned(variable, place), length);
            self.has_changed = true;
        }
        self.variables[variable.0 as usize] = state;
    }

    fn assign_place(&mut self, place: ExprId, value: RateInfo, length: RateInfo, assignment: ExprId) {
        match self.template[place] {
            Expr::Variable(variable) => {
                let control = self.get_control_rate(self.variables[variable.0 as usize].depth);
                self.raise_variable(variable, value.join(control), length, assignment);
            }
            Expr::Field(base, _) => self.assign_place(base, value, RateInfo::default(), assignment),
            Expr::Subslice(base, range) => {
                let value = value.join(self.visit_all(range.bounds()));
                self.assign_place(base, value, RateInfo::default(), assignment);
            }
            Expr::Index(base, index) => {
                let value = value.join(self.visit_expr(index));
                self.assign_place(base, value, RateInfo::default(), assignment);
            }
            _ => {}
        }
    }

    /// The joined control rate of the regions from `depth` inwards.
    pub(super) fn get_control_rate(&self, depth: usize) -> RateInfo {
        self.regions.iter().skip(depth).fold(RateInfo::default(), |all, region| all.join(region.control))
    }

    fn visit_branches(&mut self, arms: &[(ExprId, ExprId)], default_arm: Option<ExprId>) -> RateInfo {
        let depth = self.regions.len();
        self.regions.push(Region::default());
        let mut result = RateInfo::default();
        for &(condition, arm) in arms {
            let rate_info = self.visit_expr(condition);
            let control =
                self.regions[depth].control.join(self.add_dependency(Dependency::Branch(condition), rate_info));
            self.regions[depth].control = control;
            result = result.join(rate_info).join(self.visit_expr(arm));
        }
        result = result.join(self.visit_all(default_arm));
        self.regions.pop();
        result
    }

    fn visit_loop(&mut self, id: ExprId, label: Label, body: ExprId) -> RateInfo {
        let control = self.add_dependency(Dependency::Loop(id), self.loops[id.0 as usize]);
        self.regions.push(Region { label: Some(label), loop_expr: Some(id), control, ..Region::default() });
        self.visit_expr(body);
        self.regions.pop().unwrap_or_default().result.join(control)
    }

    pub(super) fn raise_loop(&mut self, id: ExprId, exit: RateInfo) {
        let exits = &mut self.loops[id.0 as usize];
        self.has_changed |= exit.rate > exits.rate;
        *exits = exits.join(exit);
    }

    /// A jump is an exit of every loop that it leaves.
    fn visit_break(&mut self, id: ExprId, label: Label, value: RateInfo) {
        let mut control = RateInfo::default();
        for depth in (0..self.regions.len()).rev() {
            let (is_target, loop_expr) = (self.regions[depth].label == Some(label), self.regions[depth].loop_expr);
            let exit = self.add_dependency(Dependency::Jump(id), control);
            if let Some(loop_expr) = loop_expr {
                self.raise_loop(loop_expr, exit);
            }
            let region = &mut self.regions[depth];
            control = control.join(region.control);
            if is_target {
                region.result = region.result.join(value);
                region.control = region.control.join(if loop_expr.is_none() { exit } else { RateInfo::default() });
                return;
            }
        }
    }

    /// The rate of the item in a given iteration, and that of the iteration count.
    fn visit_iterator(&mut self, visit_iterator: &IteratorExpr) -> (RateTree, RateInfo) {
        match *visit_iterator {
            IteratorExpr::Range(range) => {
                let start = self.visit_all(range.start);
                (RateTree::Single(start), start.join(self.visit_all(range.end)))
            }
            IteratorExpr::Elements(source) => (RateTree::Single(self.visit_expr(source)), self.get_length_rate(source)),
            IteratorExpr::Subslices(_, source, size) => (
                RateTree::Single(self.visit_all([source, size])),
                self.get_length_rate(source).join(self.rates.get_rate(size)),
            ),
            IteratorExpr::Copied(ref inner, _) => self.visit_iterator(inner),
            IteratorExpr::Rev(ref inner) => {
                let (item, count) = self.visit_iterator(inner);
                match **inner {
                    IteratorExpr::Range(range) => (RateTree::Single(self.visit_all(range.end)), count),
                    _ => (item.map(&|rate_info| rate_info.join(count)), count),
                }
            }
            IteratorExpr::Enumerate(ref inner) => {
                let (item, count) = self.visit_iterator(inner);
                (RateTree::Tuple([RateTree::Single(RateInfo::default()), item].into()), count)
            }
            IteratorExpr::Zip(ref a, ref b) => {
                let (a, b) = (self.visit_iterator(a), self.visit_iterator(b));
                (RateTree::Tuple([a.0, b.0].into()), a.1.join(b.1))
            }
            IteratorExpr::StepBy(ref inner, n) | IteratorExpr::Skip(ref inner, n) => {
                let ((item, count), n) = (self.visit_iterator(inner), self.visit_expr(n));
                (item.map(&|rate_info| rate_info.join(n)), count.join(n))
            }
            IteratorExpr::Take(ref inner, n) => {
                let (item, count) = self.visit_iterator(inner);
                (item, count.join(self.visit_expr(n)))
            }
        }
    }
}
