//! Evaluates place expressions, and assigns to them.

use super::operators::emit_arithmetic;
use super::{Abort, FunctionLinker, LinkResult};
use crate::graph::builder::{AggregateKind, Value};
use crate::template::{Expr, ExprId, Member};
use crate::types::Binary;

/// The index of `member` among the fields of an aggregate of this `kind`.
pub(super) fn find_member(kind: &AggregateKind, member: &Member) -> Option<usize> {
    match (member, kind) {
        (Member::Name(name), _) => kind.find_field(name),
        (Member::Index(index), AggregateKind::Tuple) => Some(*index as usize),
        (Member::Index(index), _) => kind.find_field(&index.to_string()),
    }
}

impl FunctionLinker<'_, '_> {
    /// The place that the expression `id` denotes, or else its value.
    pub(super) fn link_place(&mut self, id: ExprId) -> LinkResult {
        match self.function.template[id] {
            Expr::Variable(_) | Expr::Field(..) | Expr::Index(..) | Expr::Subslice(..) | Expr::Deref(..) => {
                self.with_expr(id, |this| this.evaluate_place(id))
            }
            _ => self.link_value(id),
        }
    }

    /// Like [`Self::link_place`], but a variable that holds a reference is read.
    pub(super) fn link_base(&mut self, id: ExprId) -> LinkResult {
        self.link_place(id).map(|place| self.builder.resolve_pointers(place))
    }

    /// Evaluates a variable, a sub-slice, or a chain of projections.
    pub(super) fn evaluate_place(&mut self, id: ExprId) -> LinkResult {
        let template = &self.function.template;
        let (mut root, mut projections) = (id, Vec::new());
        while let Expr::Field(base, _) | Expr::Index(base, _) | Expr::Deref(base, _) = template[root] {
            projections.push((root, None));
            root = base;
        }
        let root = match template[root] {
            // A variable without a value is assigned only in unreachable code, so this is unreachable too.
            Expr::Variable(variable) => self.frame[variable].clone().ok_or(Abort::Diverged)?,
            Expr::Subslice(base, range) => {
                let base = self.link_base(base)?;
                let start = range.start.map(|start| self.link_scalar("start a range with", start)).transpose()?;
                let end = range.end.map(|end| self.link_scalar("end a range with", end)).transpose()?;
                self.builder.subslice(base, start, end, range.is_inclusive)?
            }
            _ => self.link_value(root)?,
        };
        projections.reverse();
        // Rust follows the references of a place after evaluating its indices. If an index assigns to a variable,
        // the projections before it are therefore applied again.
        let (mut place, mut applied_count) = (None, 0);
        for next in 0..projections.len() {
            if let Expr::Index(_, index) = template[projections[next].0] {
                let assignment_count = self.frame.assignment_count;
                projections[next].1 = Some(self.link_value(index)?);
                if self.frame.assignment_count != assignment_count {
                    (place, applied_count) = (None, 0);
                }
            }
            for (id, index) in &projections[applied_count..=next] {
                let base = place.unwrap_or_else(|| root.clone());
                place = Some(self.with_expr(*id, |this| this.project(base, *id, index.clone()))?);
            }
            applied_count = next + 1;
        }
        Ok(place.unwrap_or(root))
    }

    /// Applies the projection `id` to `base`. `index` is its evaluated index, if it has one.
    fn project(&mut self, base: Value, id: ExprId, index: Option<Value>) -> LinkResult {
        let base = self.builder.resolve_pointers(base);
        match (&self.function.template[id], index) {
            (_, Some(index)) => Ok(self.builder.index(&base, index)?),
            (Expr::Field(_, member), _) => self.project_member(&base, member),
            (&Expr::Deref(_, slot), _) if self.is_reference(slot) => Ok(base),
            _ => Ok(base.dereference()),
        }
    }

    /// The place `base.member`.
    pub(super) fn project_member(&mut self, base: &Value, member: &Member) -> LinkResult {
        let Some(index) = base.shape().and_then(|(kind, _)| find_member(&kind, member)) else {
            let name = match member {
                Member::Name(name) => name.to_string(),
                Member::Index(index) => index.to_string(),
            };
            return Err(self.builder.type_error(format_args!("access the field `{name}` of"), base).into());
        };
        Ok(self.builder.project_field(base, index)?)
    }

    /// `target = value`, or `target op= value`. As in Rust, `value` is evaluated first.
    pub(super) fn link_assignment(&mut self, target: ExprId, op: Option<Binary>, value: ExprId) -> LinkResult {
        let template = &self.function.template;
        let evaluated = if template[value].takes_operand_type() { None } else { Some(self.link_value(value)?) };
        if let (&Expr::Variable(variable), Some(value)) = (&template[target], &evaluated)
            && self.frame[variable].is_none()
        {
            let place = self.builder.allocate(value, self.function.is_indexed(variable))?;
            self.frame.define_deferred(variable, place);
        }
        let place = self.link_place(target)?;
        let mut value = evaluated.map_or_else(|| self.link_operand(value, Some(&place)), Ok)?;
        if let Some(op) = op {
            let old = self.builder.read(place.clone())?;
            value = emit_arithmetic(self.builder, op, &old, &value)?;
        }
        self.write(&place, value).map(|()| Value::UNIT)
    }

    /// `mem::swap(&mut a, &mut b)`.
    pub(super) fn link_swap(&mut self, a: ExprId, b: ExprId) -> LinkResult {
        let place = self.link_place(a)?;
        let first = self.builder.read(place.clone())?;
        let second = self.link_replace(b, |_| Ok(first))?;
        self.write(&place, second).map(|()| Value::UNIT)
    }

    /// `mem::replace(&mut target, link_new())`. The target is read first, so that its bounds check comes first.
    pub(super) fn link_replace(
        &mut self,
        target: ExprId,
        link_new: impl FnOnce(&mut Self) -> LinkResult,
    ) -> LinkResult {
        let place = self.link_place(target)?;
        let old = self.builder.read(place.clone())?;
        let new = link_new(self)?;
        self.write(&place, new).map(|()| old)
    }

    fn write(&mut self, place: &Value, value: Value) -> LinkResult<()> {
        self.frame.assignment_count += 1;
        Ok(self.builder.write(place, value)?)
    }
}
