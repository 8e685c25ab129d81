//! Variables, and the scopes in which names resolve to them.

use std::collections::HashMap;
use std::ops::Index;

use proc_macro2::{Ident, Span};
use spmd_ir::template::Variable;
use syn::ext::IdentExt;

/// A variable.
pub struct Binding {
    /// Its name, or `None` for a temporary.
    pub ident: Option<Ident>,
    pub info: ValueInfo,
}

/// What the syntax shows about a value.
#[derive(Clone, Copy, Default)]
pub struct ValueInfo {
    /// It may be a reference, or contain one.
    pub may_borrow: bool,
    /// It has an error, so its uses get no other.
    pub is_rejected: bool,
    /// Its outermost type is built in, so that no user's `Deref` or `Index` applies.
    pub is_builtin: bool,
    /// It is declared as `&[T]`, so that inherent methods precede those of any trait.
    pub is_slice: bool,
}

/// The items of an open block, which shadow the variables declared before it.
pub struct ItemScope {
    pub first_variable: u32,
    /// The names that its items declare as values.
    pub names: Vec<Ident>,
    pub has_imports: bool,
}

/// Every variable, and which are in scope.
#[derive(Default)]
pub struct Scopes {
    bindings: Vec<Binding>,
    /// The names of the variables in scope, in the order of declaration.
    stack: Vec<Ident>,
    /// The variables in scope for each name, innermost last.
    by_name: HashMap<Ident, Vec<Variable>>,
    pub item_scopes: Vec<ItemScope>,
}

impl Scopes {
    pub fn variable_count(&self) -> u32 {
        self.bindings.len() as u32
    }

    /// The number of variables in scope.
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// Ends the scope of the variables beyond `depth`.
    pub fn truncate(&mut self, depth: usize) {
        for name in self.stack.drain(depth..) {
            self.by_name.get_mut(&name).and_then(Vec::pop);
        }
    }

    /// Declares a variable, and brings its name into scope if it has one.
    pub fn declare(&mut self, ident: Option<&Ident>, info: ValueInfo) -> Variable {
        let variable = Variable(self.variable_count());
        if let Some(name) = ident.map(Ident::unraw) {
            self.by_name.entry(name.clone()).or_default().push(variable);
            self.stack.push(name);
        }
        self.bindings.push(Binding { ident: ident.cloned(), info });
        variable
    }

    /// The variables in scope with the name `ident` that no item is known to shadow, innermost last.
    pub fn get_candidates(&self, ident: &Ident) -> &[Variable] {
        let shadowing = self.item_scopes.iter().rfind(|scope| scope.names.contains(&ident.unraw()));
        let variables = self.by_name.get(&ident.unraw()).map_or(&[][..], Vec::as_slice);
        &variables[variables.partition_point(|variable| shadowing.is_some_and(|s| variable.0 < s.first_variable))..]
    }

    /// The candidate for `ident` with an index of at least `first`: the innermost with its hygiene, or else the innermost.
    pub fn resolve(&self, ident: &Ident, first: u32) -> Option<Variable> {
        let mut candidates = self.get_candidates(ident).iter().copied().filter(|variable| variable.0 >= first);
        candidates.clone().rfind(|&variable| self.has_hygiene_of(variable, ident)).or_else(|| candidates.next_back())
    }

    pub fn has_hygiene_of(&self, variable: Variable, ident: &Ident) -> bool {
        self[variable].ident.as_ref().is_some_and(|name| is_same_hygiene(name.span(), ident.span()))
    }

    pub fn into_names(self) -> Vec<String> {
        self.bindings.into_iter().map(|b| b.ident.map(|ident| ident.unraw().to_string()).unwrap_or_default()).collect()
    }
}

impl Index<Variable> for Scopes {
    type Output = Binding;

    fn index(&self, variable: Variable) -> &Binding {
        &self.bindings[variable.0 as usize]
    }
}

/// Whether two names certainly come from the same expansion of a `macro_rules!`, or both from none.
///
/// Only the debug form of a span shows that, as in `#4 bytes(10..11)`. Where it does not, rustc verifies each choice.
pub fn is_same_hygiene(a: Span, b: Span) -> bool {
    let [a, b] = [a, b].map(|span| format!("{span:?}"));
    a.starts_with('#') && a.split(' ').next() == b.split(' ').next()
}
