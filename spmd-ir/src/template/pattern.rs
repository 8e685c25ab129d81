//! Patterns.

use serde::{Deserialize, Serialize};

use super::{ExprId, Member, Range, SlotId, Variable};

/// A pattern.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pattern {
    /// `_`.
    Wildcard,
    /// A variable, and whether it is `mut`.
    Bind(Variable, bool),
    /// `&a`.
    Deref(Box<Pattern>),
    /// `ref a`, or a kernel parameter of a reference type: matches a reference to the value.
    Borrow(Box<Pattern>),
    /// A variable, and the slot that tells whether it is a reference, which the matched value does not always show.
    Inferred(Box<Pattern>, SlotId),
    /// The temporary for the scrutinee of a `match` with `ref` bindings, which denotes its place and not a copy.
    Place(Box<Pattern>),
    /// A literal or a constant.
    Equals(ExprId),
    /// `a..=b`.
    Range(Range),
    /// `(a, b)` or `[a, b]`: the subpatterns before a `..` and, if there is one, those after it.
    Positional(Vec<Pattern>, Option<Vec<Pattern>>),
    /// `S { a, b, .. }`.
    Fields(Vec<(Member, Pattern)>),
    /// `Some(a)` or `None`.
    Option(Option<Box<Pattern>>),
    /// `a @ b`.
    And(Vec<Pattern>),
    /// `a | b`, whose alternatives bind the same variables.
    Or(Vec<Pattern>),
}

impl Pattern {
    /// Calls `visit` with this pattern and with each subpattern, in pre-order.
    pub fn visit(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Wildcard | Self::Bind(..) | Self::Equals(_) | Self::Range(_) | Self::Option(None) => {}
            Self::Deref(inner)
            | Self::Borrow(inner)
            | Self::Place(inner)
            | Self::Inferred(inner, _)
            | Self::Option(Some(inner)) => inner.visit(visit),
            Self::Positional(before, after) => before.iter().chain(after.iter().flatten()).for_each(|p| p.visit(visit)),
            Self::Fields(fields) => fields.iter().for_each(|(_, p)| p.visit(visit)),
            Self::And(patterns) | Self::Or(patterns) => patterns.iter().for_each(|p| p.visit(visit)),
        }
    }

    /// Whether it refers to the place that it matches, so that a copy cannot stand for that.
    pub fn borrows_place(&self) -> bool {
        let mut is_borrowed = false;
        self.visit(&mut |pattern| is_borrowed |= matches!(pattern, Self::Borrow(_) | Self::Place(_)));
        is_borrowed
    }

    /// The variables that it binds, each once, and whether they are `mut`.
    pub fn collect_variables(&self) -> Vec<(Variable, bool)> {
        let mut variables = Vec::new();
        self.visit(&mut |pattern| {
            if let Self::Bind(variable, mutable) = *pattern {
                variables.push((variable, mutable));
            }
        });
        variables.sort_unstable_by_key(|(variable, _)| variable.0);
        variables.dedup();
        variables
    }

    /// Distributes each `|` that binds a variable, or every `|` if `expands_all`, into a list of patterns in the order
    /// that Rust tries them. Returns `None` if there are more than `limit`.
    pub fn expand_alternatives(self, expands_all: bool, limit: usize) -> Option<Vec<Self>> {
        let (mut pending, mut alternatives) = (vec![self], Vec::new());
        while let Some(mut pattern) = pending.pop() {
            match pattern.find_first_or(expands_all).cloned() {
                Some(Self::Or(cases)) => {
                    for case in cases.into_iter().rev() {
                        let mut alternative = pattern.clone();
                        *alternative.find_first_or(expands_all)? = case;
                        pending.push(alternative);
                    }
                }
                _ => alternatives.push(pattern),
            }
            (pending.len() + alternatives.len() <= limit).then_some(())?;
        }
        Some(alternatives)
    }

    /// The first `|` to expand.
    fn find_first_or(&mut self, expands_all: bool) -> Option<&mut Self> {
        match self {
            Self::Or(_) => (expands_all || !self.collect_variables().is_empty()).then_some(self),
            Self::Wildcard | Self::Bind(..) | Self::Equals(_) | Self::Range(_) | Self::Option(None) => None,
            Self::Deref(inner)
            | Self::Borrow(inner)
            | Self::Place(inner)
            | Self::Inferred(inner, _)
            | Self::Option(Some(inner)) => inner.find_first_or(expands_all),
            Self::Positional(before, after) => {
                before.iter_mut().chain(after.iter_mut().flatten()).find_map(|p| p.find_first_or(expands_all))
            }
            Self::Fields(fields) => fields.iter_mut().find_map(|(_, field)| field.find_first_or(expands_all)),
            Self::And(patterns) => patterns.iter_mut().find_map(|p| p.find_first_or(expands_all)),
        }
    }
}
