//! Matches patterns and binds their variables.

use super::{FunctionLinker, LinkResult};
use crate::graph::builder::{AggregateKind, TypedNode, Value};
use crate::template::{ExprId, Pattern, Variable};
use crate::types::{Binary, Compare, Unary};

/// Whether a value matches a pattern, or `None` if it always does.
type MatchCondition = Option<TypedNode>;

impl FunctionLinker<'_, '_> {
    /// Matches the expression `scrutinee` with `pattern`.
    pub(super) fn link_match(&mut self, scrutinee: ExprId, pattern: &Pattern) -> LinkResult<MatchCondition> {
        let place = if pattern.borrows_place() {
            // A scalar in memory is bounds-checked by its load.
            let place = self.link_base(scrutinee)?;
            if place.shape().is_some() { self.builder.read_variables(place)? } else { self.builder.read(place)? }
        } else {
            self.link_value(scrutinee)?
        };
        self.bind_pattern(pattern, place)
    }

    /// Binds the variables of `pattern` to the fields of `place`, whether it matches or not.
    pub(super) fn bind_pattern(&mut self, pattern: &Pattern, place: Value) -> LinkResult<MatchCondition> {
        let mut condition = None;
        match *pattern {
            Pattern::Wildcard => {}
            Pattern::Bind(variable, is_mutable) => self.bind_variable(variable, is_mutable, place)?,
            Pattern::Deref(ref inner) => return self.bind_pattern(inner, place.dereference()),
            Pattern::Borrow(ref inner) => {
                let reference = self.builder.borrow(place)?;
                return self.bind_pattern(inner, reference);
            }
            Pattern::Inferred(ref inner, slot) => {
                let place = if self.is_reference(slot) { self.builder.borrow(place)? } else { place.dereference() };
                return self.bind_pattern(inner, place);
            }
            Pattern::Place(ref inner) => {
                inner
                    .collect_variables()
                    .into_iter()
                    .for_each(|(variable, _)| self.frame[variable] = Some(place.clone()));
            }
            Pattern::Equals(constant) => {
                let constant = self.link_operand(constant, Some(&place))?;
                condition = self.match_constant(place, constant)?;
            }
            Pattern::Range(range) => {
                let value = self.builder.read(place)?;
                if let Some(start) = range.start {
                    let start = self.link_operand(start, Some(&value))?;
                    condition = Some(self.builder.compare(Compare::Le, start, value.clone())?);
                }
                if let Some(end) = range.end {
                    let end = self.link_operand(end, Some(&value))?;
                    let predicate = if range.is_inclusive { Compare::Le } else { Compare::Lt };
                    let is_below = self.builder.compare(predicate, value, end)?;
                    self.add_condition(&mut condition, Some(is_below));
                }
            }
            Pattern::Positional(ref prefix, ref suffix) => {
                let (has_rest, suffix) = (suffix.is_some(), suffix.as_deref().unwrap_or_default());
                let count = prefix.len() + suffix.len();
                let Some((_, len)) = place.shape().filter(|&(_, len)| len == count || len > count && has_rest) else {
                    return self.match_slice(pattern, &place, prefix, suffix, has_rest).map(Some);
                };
                for (pattern, index) in prefix.iter().chain(suffix).zip((0..prefix.len()).chain(len - suffix.len()..)) {
                    let field = self.builder.project_field(&place, index)?;
                    self.bind_field(&mut condition, pattern, &place, field)?;
                }
            }
            Pattern::Fields(ref fields) => {
                for (member, pattern) in fields {
                    let field = self.project_member(&place, member)?;
                    self.bind_field(&mut condition, pattern, &place, field)?;
                }
            }
            Pattern::Option(ref inner) => condition = Some(self.match_option(inner.as_deref(), place)?),
            Pattern::And(ref patterns) => {
                patterns.iter().try_for_each(|pattern| self.bind_subpattern(&mut condition, pattern, place.clone()))?;
            }
            Pattern::Or(ref cases) => return self.bind_alternatives(cases, &pattern.collect_variables(), &place),
        }
        Ok(condition)
    }

    fn bind_variable(&mut self, variable: Variable, is_mutable: bool, place: Value) -> LinkResult<()> {
        let (value, is_indexed) = (self.builder.read(place)?, self.function.is_indexed(variable));
        self.frame[variable] = Some(match (is_mutable, is_indexed) {
            (true, _) => self.builder.define(value, is_indexed)?,
            (false, true) => self.builder.materialize(value, true)?,
            (false, false) => value,
        });
        Ok(())
    }

    /// Matches `option` with `Some(pattern)` or, without a `pattern`, with `None`.
    fn match_option(&mut self, pattern: Option<&Pattern>, option: Value) -> LinkResult<TypedNode> {
        let (is_some, payload) = self.builder.split_option(option.clone())?;
        let Some(pattern) = pattern else { return Ok(self.builder.emit.unary(Unary::Not, is_some)) };
        let (mut condition, variables) = (Some(is_some), pattern.collect_variables());
        if payload == Value::Absent {
            // The variables have no values, which makes the code that uses them unreachable.
            variables.iter().for_each(|&(variable, _)| self.frame[variable] = None);
            return Ok(self.builder.emit.bool_constant(false));
        }
        if payload.is_in_registers() || matches!(pattern, Pattern::Wildcard | Pattern::Bind(_, false)) {
            self.bind_field(&mut condition, pattern, &option, payload)?;
            return Ok(condition.unwrap_or(is_some));
        }
        // The pattern may load through a reference, which is valid only in a `Some`.
        self.match_if(is_some, variables, |this, condition| this.bind_field(condition, pattern, &option, payload))
    }

    /// Runs `bind`, which binds `variables` and adds to a condition, only if `guard` holds. Returns whether both hold.
    fn match_if(
        &mut self,
        guard: TypedNode,
        variables: Vec<(Variable, bool)>,
        bind: impl FnOnce(&mut Self, &mut MatchCondition) -> LinkResult<()>,
    ) -> LinkResult<TypedNode> {
        let (matches, mut condition, mut places) = (self.builder.emit.define_variable(guard), None, Vec::new());
        self.builder.emit.begin_if(guard);
        bind(self, &mut condition)?;
        if let Some(condition) = condition {
            self.builder.emit.set(matches, condition);
        }
        for (variable, _) in variables.into_iter().filter(|&(_, is_mutable)| !is_mutable) {
            if let Some(value) = self.frame[variable].take() {
                places.push((variable, self.builder.define(value, false)?));
            }
        }
        self.builder.emit.end_region();
        for (variable, place) in places {
            self.frame[variable] = Some(self.builder.read_final(place)?);
        }
        Ok(condition.map_or(guard, |_| self.builder.emit.get(matches)))
    }

    /// Matches a `field` of `base`. Through a reference, Rust's default binding mode borrows it, except for `mut`.
    fn bind_field(
        &mut self,
        condition: &mut MatchCondition,
        pattern: &Pattern,
        base: &Value,
        field: Value,
    ) -> LinkResult<()> {
        let is_borrowed = base.is_reference() && !matches!(pattern, Pattern::Bind(_, true) | Pattern::Wildcard);
        let field = if is_borrowed { self.builder.borrow(field)? } else { field };
        self.bind_subpattern(condition, pattern, field)
    }

    fn bind_subpattern(&mut self, condition: &mut MatchCondition, pattern: &Pattern, place: Value) -> LinkResult<()> {
        self.bind_pattern(pattern, place).map(|matches| self.add_condition(condition, matches))
    }

    fn add_condition(&mut self, condition: &mut MatchCondition, other: MatchCondition) {
        *condition =
            condition.zip(other).map(|(a, b)| self.builder.emit.binary(Binary::And, a, b)).or(*condition).or(other);
    }

    /// Binds `variables` as the first of `cases` that matches does.
    fn bind_alternatives(
        &mut self,
        cases: &[Pattern],
        variables: &[(Variable, bool)],
        place: &Value,
    ) -> LinkResult<MatchCondition> {
        let (mut matches_any, mut values) = (None, Vec::new());
        for case in cases {
            let matches = self.bind_pattern(case, place.clone())?;
            let bound: Vec<_> = variables.iter().filter_map(|&(variable, _)| self.frame[variable].take()).collect();
            // A case with an absent payload never matches.
            if bound.len() < variables.len() {
                continue;
            }
            for (index, place) in bound.into_iter().enumerate() {
                let value = self.builder.read(place)?;
                match matches_any {
                    Some(earlier) => {
                        values[index] = self.builder.select(earlier, Value::clone(&values[index]), value)?
                    }
                    None => values.push(value),
                }
            }
            matches_any = matches.map(|b| matches_any.map_or(b, |a| self.builder.emit.binary(Binary::Or, a, b)));
            if matches_any.is_none() {
                break;
            }
        }
        if values.len() < variables.len() {
            return Ok(Some(self.builder.emit.bool_constant(false)));
        }
        for (&(variable, is_mutable), value) in variables.iter().zip(values) {
            self.bind_variable(variable, is_mutable, value)?;
        }
        Ok(matches_any)
    }

    /// Compares `place` with `constant`. Two slices may differ in length.
    fn match_constant(&mut self, place: Value, constant: Value) -> LinkResult<MatchCondition> {
        match constant.shape() {
            Some((AggregateKind::Array, len)) if place.shape().is_none_or(|shape| shape.1 != len) => {
                let extent = self.builder.extent(&place, 0)?;
                let matches_length = self.builder.emit.compare_imm(Compare::Eq, extent, len as u64);
                let matches = self.match_if(matches_length, Vec::new(), |this, condition| {
                    let elements = (0..len).map(|index| this.builder.read_field(&place, index));
                    let elements = Value::tuple(elements.collect::<Result<_, _>>()?);
                    *condition = Some(this.builder.compare(Compare::Eq, elements, constant)?);
                    Ok(())
                });
                matches.map(Some)
            }
            _ => {
                let value = self.builder.read(place)?;
                Ok(Some(self.builder.compare(Compare::Eq, value, constant)?))
            }
        }
    }

    /// Matches `slice` with `pattern`, which consists of `prefix`, a `..` if `has_rest`, and `suffix`.
    fn match_slice(
        &mut self,
        pattern: &Pattern,
        slice: &Value,
        prefix: &[Pattern],
        suffix: &[Pattern],
        has_rest: bool,
    ) -> LinkResult<TypedNode> {
        let (len, count) = (self.builder.extent(slice, 0)?, prefix.len() + suffix.len());
        let predicate = if has_rest { Compare::NotLt } else { Compare::Eq };
        let matches_length = self.builder.emit.compare_imm(predicate, len, count as u64);
        self.match_if(matches_length, pattern.collect_variables(), |this, condition| {
            prefix.iter().chain(suffix).enumerate().try_for_each(|(k, pattern)| {
                let index = if k < prefix.len() {
                    this.builder.emit.usize_constant(k)
                } else {
                    this.builder.emit.binary_imm(Binary::Sub, len, (count - k) as u64)
                };
                let element = this.builder.project_element(slice, &[index])?;
                this.bind_field(condition, pattern, slice, element)
            })
        })
    }
}
