//! The result of lowering.

use proc_macro2::{Ident, TokenStream};
use spmd_ir::template::{ExprId, Template, Variable};
use syn::{ExprPath, Pat, Path, Type};

use super::rewrites::{Rewrites, Witness};
use crate::parse::StdMacro;
use crate::span::SpanRange;

/// What a function computes.
#[derive(Default)]
pub struct Body {
    pub template: Template,
    /// What rustc must look up, in source order.
    pub lookups: Vec<Lookup>,
    pub rewrites: Rewrites,
    pub witnesses: Vec<Witness>,
    pub call_count: u32,
    /// The span of each expression of the template.
    pub(super) spans: Vec<SpanRange>,
    pub(super) variable_names: Vec<String>,
}

impl Body {
    pub fn get_span(&self, id: ExprId) -> SpanRange {
        self.spans[id.0 as usize]
    }

    /// The name of a variable, which is empty for a temporary.
    pub fn get_name(&self, variable: Variable) -> &str {
        &self.variable_names[variable.0 as usize]
    }
}

/// A question that generated code outside the body asks rustc, in a scope with the same items.
pub enum Lookup {
    /// Fills a slot with the witness's type.
    Type(Witness),
    /// The same, for a type that must be a primitive.
    Primitive(Witness),
    /// The same, for a type whose default value must be zero.
    Default(Witness),
    /// Fills a slot with a constant expression. A `const` block takes its type from the body, through a witness.
    Constant(TokenStream, SpanRange, Option<Witness>),
    /// Fills a slot with whether the witness's type, a reference, points at another reference.
    IsReference(Witness),
    /// Fills a slot with whether the witness's type has the derived order.
    Order(Witness),
    /// Resolves a callee. For a function in the source, it fills a slot with whether that function is the helper.
    Call(Call),
    /// Verifies that the witness's type has the derived equality.
    Equality(Witness),
    /// Verifies that no constant has this name, so that it is a variable.
    Variable(Ident),
    /// Verifies that a name refers to the one marked `true` among variables of that name and different hygiene.
    Hygiene(Ident, Vec<(Ident, bool)>),
    /// Verifies that a struct pattern with no fields names a struct, and not a variant.
    Irrefutable(Pat),
    /// Verifies that a path is the associated function of this type or, for `None`, of `Ord`.
    AssociatedFunction(ExprPath, Option<Type>),
    /// Verifies that a path is `Option::Some`, or else `Option::None`.
    OptionVariant(Path, bool),
    /// Verifies that a path is this macro.
    Macro(Path, StdMacro),
    /// The items of a block, and the lookups inside it.
    Scope(TokenStream, Vec<Lookup>),
}

/// A call to a helper.
pub struct Call {
    /// Its index among the function's callees.
    pub index: u32,
    /// The path in the source, or the name of a method in `spmd::math::methods`.
    pub path: Path,
    pub arguments: Vec<ExprId>,
    /// The witness of the function's type, unless it is such a method.
    pub callee: Option<Witness>,
}
