//! The state of lowering, and the operations that append to the [`Body`].

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use spmd_ir::template::{Expr, ExprId, Label, Pattern, SlotId, TypeSource, Variable};

use super::body::{Body, Lookup};
use super::mutation::MutableSource;
use super::rewrites::{Rewrite, Witness};
use super::scopes::{Scopes, ValueInfo};
use crate::error::Errors;
use crate::parse::Function;
use crate::span::SpanRange;

pub struct Lowerer<'a> {
    pub function: &'a Function,
    pub errors: &'a mut Errors,
    pub body: Body,
    pub scopes: Scopes,
    /// The enclosing jump targets, innermost last.
    pub targets: Vec<JumpTarget>,
    /// The number of expressions so far that may evaluate to a reference.
    pub reference_count: usize,
    /// The variable that each assignment so far writes.
    pub assigned: Vec<Variable>,
    /// For the index of each variable that holds a closure, the variables that a call of it may assign.
    pub closure_writes: HashMap<u32, Vec<Variable>>,
    /// The arrays that iterators borrow mutably, until a `for` loop binds their items.
    pub mutable_sources: Vec<MutableSource>,
    /// For the index of each variable that is bound to such an item, the array.
    pub aliases: HashMap<u32, ExprId>,
    /// The expressions that may be a reference to a user's type.
    pub user_references: HashSet<*const syn::Expr>,
    /// The expressions through which rustc passes the target type of a cast to a literal.
    pub cast_hints: HashMap<*const syn::Expr, TypeSource>,
    /// The index of each file and line among the template's locations.
    locations: HashMap<(String, usize), u16>,
    slot_count: u32,
    label_count: u32,
}

/// A function body, a labeled block or a loop.
pub struct JumpTarget {
    pub name: Option<syn::Lifetime>,
    pub is_loop: bool,
    pub break_label: Label,
    /// The label around its body, once a `continue` or a `return` needs one.
    pub continue_label: Option<Label>,
}

impl<'a> Lowerer<'a> {
    pub fn new(function: &'a Function, errors: &'a mut Errors) -> Self {
        let (body, scopes, targets, assigned, closure_writes, user_references, cast_hints, locations) =
            Default::default();
        let (mutable_sources, aliases) = Default::default();
        let (reference_count, slot_count, label_count) = (0, 0, 0);
        Self {
            function,
            errors,
            body,
            scopes,
            targets,
            reference_count,
            assigned,
            closure_writes,
            mutable_sources,
            aliases,
            user_references,
            cast_hints,
            locations,
            slot_count,
            label_count,
        }
    }

    /// Appends `expr` to the template.
    pub fn push(&mut self, span: SpanRange, expr: Expr) -> ExprId {
        let (template, key) = (&mut self.body.template, (span.get_file(), span.get_line_column().0));
        let location = self.locations.entry(key).or_insert_with_key(|(file, line)| {
            let file_index = template.files.iter().position(|other| other == file).unwrap_or_else(|| {
                template.files.push(file.clone());
                template.files.len() - 1
            });
            template.locations.push((file_index as u16, *line as u32));
            // The linker rejects a function whose number of lines overflows this.
            (template.locations.len() - 1) as u16
        });
        template.expr_locations.push(*location);
        template.exprs.push(expr);
        self.body.spans.push(span);
        template.body()
    }

    /// Appends `()`, which also stands for an expression that has an error.
    pub fn push_unit(&mut self, span: SpanRange) -> ExprId {
        self.push(span, Expr::Tuple(Vec::new()))
    }

    /// Reports an unsupported expression, and returns its placeholder.
    pub fn reject(&mut self, span: impl Into<SpanRange>, problem: impl Display, help: impl Display) -> ExprId {
        let span = span.into();
        self.errors.add(span, problem, help);
        self.push_unit(span)
    }

    /// Appends a lookup that fills a slot.
    pub fn add_slot(&mut self, lookup: Lookup) -> SlotId {
        self.body.lookups.push(lookup);
        self.slot_count += 1;
        SlotId(self.slot_count - 1)
    }

    pub fn add_rewrite(&mut self, expr: &syn::Expr, rewrite: Rewrite) {
        self.body.rewrites.add(expr, rewrite);
    }

    pub fn create_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count)
    }

    pub fn create_witness(&mut self, span: SpanRange) -> Witness {
        *self.body.witnesses.push_mut(Witness { index: self.body.witnesses.len(), span })
    }

    /// A witness of the type of `expr`.
    pub fn bind_witness(&mut self, expr: &syn::Expr) -> Witness {
        let witness = self.create_witness(SpanRange::of(expr));
        self.add_rewrite(expr, Rewrite::BindType(witness));
        witness
    }

    /// A slot for the type of `expr`. `lookup` is [`Lookup::Type`] or [`Lookup::Primitive`].
    pub fn infer_type(&mut self, expr: &syn::Expr, lookup: fn(Witness) -> Lookup) -> SlotId {
        let witness = self.bind_witness(expr);
        self.add_slot(lookup(witness))
    }

    /// A slot for whether a value is a reference. `rewrite` binds a witness, at `expr`, to a reference to that value.
    pub fn infer_reference(&mut self, expr: &syn::Expr, rewrite: fn(Witness) -> Rewrite) -> SlotId {
        let witness = self.create_witness(SpanRange::of(expr));
        self.add_rewrite(expr, rewrite(witness));
        self.add_slot(Lookup::IsReference(witness))
    }

    /// Appends to `statements` one that stores `value` in a temporary.
    pub fn store_temporary(&mut self, value: ExprId, statements: &mut Vec<ExprId>) -> Variable {
        let variable = self.scopes.declare(None, ValueInfo::default());
        statements.push(self.push(self.body.get_span(value), Expr::Let(Pattern::Bind(variable, false), Some(value))));
        variable
    }

    /// Runs `lower`, and then ends the scope of the variables that it declared.
    pub fn with_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scopes.depth();
        let result = lower(self);
        self.scopes.truncate(depth);
        result
    }

    /// Runs `lower` for an expression whose value contains none of the references inside it.
    pub fn with_owned_result<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let reference_count = self.reference_count;
        let result = lower(self);
        self.reference_count = reference_count;
        result
    }

    /// Runs `lower`, and returns what that showed about the value.
    pub fn with_value_info<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (T, ValueInfo) {
        let (reference_count, error_count) = (self.reference_count, self.errors.0.len());
        let result = lower(self);
        let (may_borrow, is_rejected) = (self.reference_count > reference_count, self.errors.0.len() > error_count);
        (result, ValueInfo { may_borrow, is_rejected, ..ValueInfo::default() })
    }

    /// The variable of which `place` is a part, and whether the path to it has no `*`.
    pub fn find_root(&self, place: ExprId) -> Option<(Variable, bool)> {
        match self.body.template[place] {
            Expr::Variable(variable) => Some((variable, true)),
            Expr::Field(base, _) | Expr::Index(base, _) | Expr::Subslice(base, _) => self.find_root(base),
            Expr::Deref(base, _) => Some((self.find_root(base)?.0, false)),
            _ => None,
        }
    }
}
