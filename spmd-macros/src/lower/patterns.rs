//! Patterns and guards.

use quote::ToTokens;
use spmd_ir::template::{Expr, ExprId, Pattern, Range, Role, TypeSource, Variable};
use syn::punctuated::Punctuated;
use syn::{BinOp, Expr as Syntax, Pat, PatIdent, RangeLimits, Token, Type, TypeArray, TypeSlice};

use super::assignments::is_simple_place;
use super::body::Lookup;
use super::closures::is_primitive;
use super::context::Lowerer;
use super::exprs::lower_member;
use super::literals::evaluate_literal;
use super::scopes::ValueInfo;
use crate::parse::{FunctionKind, Param, get_type_name, is_upper_case};
use crate::span::SpanRange;

/// The maximum number of alternatives that a pattern with a guard is expanded to.
const MAX_ALTERNATIVES: usize = 64;

/// The context of a pattern.
#[derive(Clone, Copy)]
struct PatternContext {
    scrutinee: ValueInfo,
    /// Whether the pattern may fail, so that a name in it can be a constant.
    is_refutable: bool,
    /// In a later alternative of `|`, the index of the first variable of the first alternative.
    rebinds_from: Option<u32>,
    /// Whether only rustc can tell if a variable is a reference: inside `&a` or `[a, b]`, or behind a type alias.
    infers_references: bool,
}

/// The pattern and the guard of a `match` arm.
pub struct Case {
    pub pattern: Pattern,
    /// The operands of `&&` in the guard.
    pub guard: Vec<ExprId>,
    /// The variables that the guard assigns.
    pub assigned: Vec<Variable>,
}

/// Whether `ty` is a path that may be an alias of a reference.
fn may_hide_reference(ty: &Type) -> bool {
    !is_primitive(ty) && get_type_name(ty).is_some_and(|name| name != "Dim" && !name.starts_with("ArrayView"))
}

/// Whether a parameter of type `ty`, or a part of one, may be a reference to a value.
fn has_reference(ty: &Type, kind: FunctionKind) -> bool {
    let is_helper = kind == FunctionKind::Helper;
    match ty {
        Type::Reference(to) => !matches!(*to.elem, Type::Slice(_) | Type::Array(_)) || has_reference(&to.elem, kind),
        // The elements of a kernel's parameter are never references.
        Type::Slice(TypeSlice { elem, .. }) | Type::Array(TypeArray { elem, .. }) => {
            is_helper && has_reference(elem, kind)
        }
        Type::Tuple(tuple) => tuple.elems.iter().any(|field| has_reference(field, kind)),
        Type::Path(_) => is_helper && may_hide_reference(ty) || ty.to_token_stream().to_string().contains('&'),
        _ => false,
    }
}

impl Lowerer<'_> {
    pub fn lower_param(&mut self, param: &Param) -> Pattern {
        let referent = if let Type::Reference(to) = &param.ty { &*to.elem } else { &param.ty };
        let info = ValueInfo {
            may_borrow: has_reference(&param.ty, self.function.kind),
            is_rejected: param.type_help.is_some(),
            is_builtin: param.role == Role::Dim || matches!(referent, Type::Slice(_) | Type::Array(_) | Type::Tuple(_)),
            is_slice: matches!(referent, Type::Slice(_)),
        };
        let is_kernel = self.function.kind == FunctionKind::Kernel;
        let infers_references = is_kernel && may_hide_reference(&param.ty);
        let context = PatternContext { scrutinee: info, is_refutable: false, rebinds_from: None, infers_references };
        let pattern = self.lower_subpattern(&param.pattern, context);
        if let (true, &Pattern::Bind(variable, is_mutable)) = (param.is_callable, &pattern) {
            self.closure_writes.insert(variable.0, Vec::from_iter(is_mutable.then_some(variable)));
        }
        // The linker receives a kernel's parameter by value.
        let is_borrowed = is_kernel && matches!(param.ty, Type::Reference(_));
        if is_borrowed && !info.is_slice { Pattern::Borrow(Box::new(pattern)) } else { pattern }
    }

    /// Brings the variables of `pattern` into scope.
    pub fn lower_pattern(&mut self, pattern: &Pat, scrutinee: ValueInfo, is_refutable: bool) -> Pattern {
        self.lower_subpattern(
            pattern,
            PatternContext { scrutinee, is_refutable, rebinds_from: None, infers_references: false },
        )
    }

    fn lower_subpattern(&mut self, pattern: &Pat, mut context: PatternContext) -> Pattern {
        if !matches!(pattern, Pat::Ident(PatIdent { by_ref: None, .. }) | Pat::Type(_)) {
            (context.scrutinee.is_builtin, context.scrutinee.is_slice) = (false, false);
        }
        context.infers_references |= matches!(pattern, Pat::Reference(_) | Pat::Slice(_));
        match pattern {
            Pat::Wild(_) => Pattern::Wildcard,
            Pat::Ident(p) => self.lower_name_pattern(p, context),
            Pat::Paren(p) => self.lower_subpattern(&p.pat, context),
            Pat::Type(p) => self.lower_subpattern(&p.pat, context),
            Pat::Reference(p) => Pattern::Deref(Box::new(self.lower_subpattern(&p.pat, context))),
            Pat::Lit(p) => Pattern::Equals(self.lower_pattern_value(&Syntax::Lit(p.clone()))),
            Pat::Path(p) if self.resolve_option_variant(&p.path, "None") => Pattern::Option(None),
            Pat::TupleStruct(p) if self.resolve_option_variant(&p.path, "Some") => {
                let payload = p.elems.iter().find(|payload| !matches!(payload, Pat::Rest(_)));
                Pattern::Option(Some(Box::new(
                    payload.map_or(Pattern::Wildcard, |p| self.lower_subpattern(p, context)),
                )))
            }
            Pat::Path(p) => Pattern::Equals(self.lower_pattern_value(&Syntax::Path(p.clone()))),
            Pat::Range(p) => {
                let [start, end] = [&p.start, &p.end].map(|bound| Some(self.lower_pattern_value(bound.as_ref()?)));
                Pattern::Range(Range { start, end, is_inclusive: matches!(p.limits, RangeLimits::Closed(_)) })
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                self.lower_positional(elems, context)
            }
            Pat::Slice(p) => {
                // The elements of a slice, or of an array behind a reference, are bound as references.
                context.scrutinee.may_borrow = true;
                self.lower_positional(&p.elems, context)
            }
            Pat::Struct(p) => {
                if p.fields.is_empty() && context.is_refutable {
                    self.body.lookups.push(Lookup::Irrefutable(pattern.clone()));
                }
                let fields = p.fields.iter().map(|f| (lower_member(&f.member), self.lower_subpattern(&f.pat, context)));
                Pattern::Fields(fields.collect())
            }
            Pat::Or(p) if p.cases.len() == 1 => self.lower_subpattern(&p.cases[0], context),
            Pat::Or(p) => {
                let first_variable = self.scopes.variable_count();
                context.is_refutable = true;
                let alternatives = p.cases.iter().map(|alternative| {
                    let alternative = self.lower_subpattern(alternative, context);
                    context.rebinds_from.get_or_insert(first_variable);
                    alternative
                });
                Pattern::Or(alternatives.collect())
            }
            _ => {
                self.errors.add(pattern, "a kernel cannot use this pattern", "test the value with `if`");
                Pattern::Wildcard
            }
        }
    }

    fn lower_name_pattern(&mut self, pattern: &PatIdent, mut context: PatternContext) -> Pattern {
        let PatIdent { ident, by_ref, mutability, subpat, .. } = pattern;
        if context.is_refutable && by_ref.is_none() && mutability.is_none() && subpat.is_none() {
            if self.resolve_option_variant(&ident.clone().into(), "None") {
                return Pattern::Option(None);
            }
            if is_upper_case(ident) {
                return Pattern::Equals(self.lower_constant(ident, ident.span().into()));
            }
            self.body.lookups.push(Lookup::Variable(ident.clone()));
        }
        if by_ref.is_some() && mutability.is_some() {
            self.errors.add(pattern, "a kernel cannot borrow mutably", "assign to the variable itself");
        }
        let info = ValueInfo { may_borrow: context.scrutinee.may_borrow || by_ref.is_some(), ..context.scrutinee };
        let existing = context.rebinds_from.and_then(|first| self.scopes.resolve(ident, first));
        let variable = existing.unwrap_or_else(|| self.scopes.declare(Some(ident), info));
        let binding = Pattern::Bind(variable, mutability.is_some());
        let binding = if by_ref.is_some() {
            Pattern::Borrow(Box::new(binding))
        } else if context.infers_references {
            let witness = self.create_witness(ident.span().into());
            self.body.rewrites.bindings.insert(pattern, witness);
            Pattern::Inferred(Box::new(binding), self.add_slot(Lookup::IsReference(witness)))
        } else {
            binding
        };
        context.scrutinee.is_slice = false;
        match subpat.as_ref().map(|(_, inner)| &**inner) {
            Some(Pat::Rest(_)) => {
                self.errors.add(pattern, "a kernel cannot bind the rest of a slice", "take a sub-slice: `&x[1..]`");
                binding
            }
            Some(inner) => Pattern::And(vec![binding, self.lower_subpattern(inner, context)]),
            None => binding,
        }
    }

    fn lower_positional(&mut self, patterns: &Punctuated<Pat, Token![,]>, context: PatternContext) -> Pattern {
        let is_rest = |pattern: &Pat| matches!(pattern, Pat::Rest(_));
        let explicit = patterns.iter().filter(|pattern| !is_rest(pattern));
        let mut before: Vec<Pattern> = explicit.map(|pattern| self.lower_subpattern(pattern, context)).collect();
        let after = patterns.iter().position(is_rest).map(|rest| before.split_off(rest));
        Pattern::Positional(before, after)
    }

    /// A literal or a constant in a pattern, which has no rewrites.
    fn lower_pattern_value(&mut self, value: &Syntax) -> ExprId {
        let span = SpanRange::of(value);
        match value {
            _ if evaluate_literal(value).is_some() => self.lower_typed(value, Some(TypeSource::Operand)),
            Syntax::Lit(e) if matches!(e.lit, syn::Lit::ByteStr(_)) => {
                self.reject(span, "a kernel cannot match a byte string", "match its bytes: `[b'a', b'b']`")
            }
            Syntax::Lit(e) => self.lower_other_literal(&e.lit, span),
            _ => self.lower_constant(value, span),
        }
    }

    /// A refutable pattern, which may have a guard.
    pub fn lower_case(&mut self, pattern: &Pat, scrutinee: ValueInfo) -> Case {
        let (pattern, guard) = if let Pat::Guard(p) = pattern { (&*p.pat, Some(&*p.guard)) } else { (pattern, None) };
        let (pattern, assignment_count) = (self.lower_pattern(pattern, scrutinee, true), self.assigned.len());
        let guard = guard.map(|guard| self.lower_conjuncts(guard)).unwrap_or_default();
        Case { pattern, guard, assigned: self.assigned[assignment_count..].to_vec() }
    }

    /// The operands of `&&` in a condition, which may be `let`s.
    pub fn lower_conjuncts(&mut self, condition: &Syntax) -> Vec<ExprId> {
        self.with_owned_result(|this| match condition {
            Syntax::Let(e) => {
                let (value, info) = this.with_value_info(|this| this.lower_expr(&e.expr));
                let pattern = this.lower_pattern(&e.pat, info, true);
                vec![this.push(SpanRange::of(condition), Expr::Matches(value, pattern))]
            }
            Syntax::Binary(e) if matches!(e.op, BinOp::And(_)) => {
                let mut conjuncts = this.lower_conjuncts(&e.left);
                conjuncts.append(&mut this.lower_conjuncts(&e.right));
                conjuncts
            }
            _ => vec![this.lower_expr(condition)],
        })
    }

    /// `first && rest[0] && …`.
    pub fn push_conjunction(&mut self, first: ExprId, rest: &[ExprId]) -> ExprId {
        let start = self.body.get_span(first).first;
        rest.iter().fold(first, |a, &b| self.push(SpanRange { first: start, ..self.body.get_span(b) }, Expr::And(a, b)))
    }

    /// The expression that each case reads, for a `scrutinee` that is lowered to `value`. `statements` prepare it.
    ///
    /// A scrutinee is a place, so a case sees what earlier guards have `assigned` to it.
    pub fn evaluate_scrutinee(
        &mut self,
        scrutinee: &Syntax,
        value: ExprId,
        assigned: &[Variable],
        statements: &mut Vec<ExprId>,
    ) -> ExprId {
        let span = SpanRange::of(scrutinee);
        if self.find_root(value).is_none_or(|(root, _)| !assigned.contains(&root)) {
            let variable = self.store_temporary(value, statements);
            self.push(span, Expr::Variable(variable))
        } else if is_simple_place(scrutinee) && matches!(self.body.template[value], Expr::Variable(_)) {
            value
        } else {
            self.reject(span, "a guard in a kernel cannot assign the variable that this is a part of", "match a copy")
        }
    }

    /// The conditions under which `case` matches. Rust evaluates the guard for each alternative of `|` that matches.
    pub fn lower_case_tests(&mut self, scrutinee: ExprId, Case { pattern, guard, assigned }: Case) -> Vec<ExprId> {
        let span = self.body.get_span(scrutinee);
        let alternatives = match guard[..] {
            [] => Some(vec![pattern]),
            _ => pattern.expand_alternatives(!assigned.is_empty(), MAX_ALTERNATIVES),
        };
        let Some(alternatives) = alternatives else {
            let problem = format!("a pattern with a guard can have at most {MAX_ALTERNATIVES} alternatives");
            return vec![self.reject(span, problem, "split the arm")];
        };
        let lower_test = |alternative| {
            let matches = self.push(span, Expr::Matches(scrutinee, alternative));
            self.push_conjunction(matches, &guard)
        };
        alternatives.into_iter().map(lower_test).collect()
    }
}
