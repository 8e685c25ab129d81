//! How the plain function differs from the source: a side table of the syntax tree, which expansion applies.

use std::collections::{HashMap, HashSet};
use std::ptr;

use proc_macro2::Ident;
use spmd_ir::types::Binary;
use syn::{Expr, PatIdent, Type};

use crate::span::SpanRange;

/// A type witness: a zero-sized variable whose type rustc infers in the body, and which lookups read outside it.
#[derive(Clone, Copy)]
pub struct Witness {
    pub index: usize,
    /// The expression that has the type.
    pub span: SpanRange,
}

/// A replacement for an expression, whose operands have already been rewritten.
pub enum Rewrite {
    /// Binds a witness to the expression's type.
    BindType(Witness),
    /// Binds a witness to the type of a reference, without its lifetimes.
    BindReference(Witness),
    /// The same, for a reference to an item of an iterator or an `Option`.
    BindItemReference(Witness),
    /// Binds a witness to the type of a called function.
    BindCallee(Witness),
    /// The same, on a call with a closure among its arguments, whose signature rustc deduces from the function.
    BindCalleeInCall(Witness),
    /// Passes the value through this identity function of the runtime, whose bounds verify its type.
    Guard(&'static str),
    /// Dereferences a number that may be behind a reference.
    Load,
    /// Verifies that a coercion of this reference does not call a user's `Deref`. In a `let`, the reference
    /// `is_extending`: it must still extend the lifetime of a temporary.
    CheckCoercion { is_extending: bool },
    /// The same, for the coercion of an arm or an array element to the type that it has in common with the others.
    CheckCommonType,
    /// Verifies that no trait in scope overrides this method, with this many arguments, for this receiver.
    CheckReceiver(Ident, usize),
    /// The same, for a method that takes an array or an `Option` by value, from behind a reference.
    CheckReferent(Ident),
    /// Binds a witness to the type of the items that an iterator's `min` or `max` orders.
    CheckOrder(Witness),
    /// An iterator's `sum` or `product`, which wraps in a debug build too.
    Accumulate,
    /// Verifies that this function is the one at this path in `core`.
    CheckFunction(&'static [&'static str]),
    /// Verifies that the type of `T::from_bits(..)` or the like has the built-in methods of this class.
    CheckConstructor(Type, &'static str),
    /// Puts a constant in braces. As the second element of an array, rustc would suggest a `;` before it.
    Braces,
    /// Puts an operand in generated parentheses, so that lints skip the cast of it.
    Parentheses,
    /// `-` or `!`, which wraps in a debug build too.
    Unary,
    /// An arithmetic operator, which wraps in a debug build too.
    Binary(Binary, Fusion),
    /// The factors of a fused product, as two operands of the enclosing operator.
    Factors,
    /// `+=` and the like. `true` if the place can be evaluated twice.
    CompoundAssign(Binary, Fusion, bool),
    /// A comparison, whose operands must have one type.
    Compare(ComparisonCheck),
    /// `(a..b).contains(&x)`, with the witness of the type that it orders.
    Contains(Witness),
    /// A method of the number types, and the type in a call such as `f32::max(a, b)`.
    NumericMethod(MethodImpl, Option<Type>),
    /// A method of the sequences of this class. `false` if the receiver is known to resolve to the built-in one.
    SequenceMethod(&'static str, bool),
    /// Verifies that a method that takes `&mut self` is that of an array or a slice.
    MutableSliceMethod,
    /// Binds a witness to the type of the elements that an argument is compared with.
    CheckEquality(Witness),
    /// Borrows an operand of a comparison, as the operator does.
    Borrow,
    /// An array's `swap`.
    Swap,
    /// A macro of `std`, with the check of the operands of `assert_eq!` and its kin.
    Macro(Option<ComparisonCheck>),
}

/// Which operand of `+` or `-` is a fused product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fusion {
    None,
    Left,
    Right,
}

/// What rustc verifies about the operands of a comparison, besides that they have one type.
#[derive(Clone, Copy)]
pub enum ComparisonCheck {
    /// Nothing: one operand is a number.
    SameType,
    Equality(Witness),
    Order(Witness),
}

/// The implementation of a numeric method that the plain function calls.
#[derive(Clone, Copy)]
pub enum MethodImpl {
    /// That of `std`, which the types of this class have.
    Std(&'static str),
    /// That of the runtime, which differs from `std`'s in the sign of zero, by wrapping, or in speed.
    Runtime,
    /// A helper in `spmd::math::methods`.
    Math,
}

/// The rewrites of each expression. The key is the address of its node, which stays fixed on the heap.
#[derive(Default)]
pub struct Rewrites {
    by_node: HashMap<*const Expr, Vec<Rewrite>>,
    /// The field and index expressions whose base may be a user's type, with a `Deref` or an `Index`.
    pub projections: HashSet<*const Expr>,
    /// The variables that are mutable references, which a check must not move.
    pub mutable_references: HashSet<*const Expr>,
    /// The expressions that may be a reference to a user's type, and that have no [`Rewrite::CheckCoercion`].
    pub unchecked_references: HashSet<*const Expr>,
    /// For some variables of patterns, the witness to bind to the type of a reference to the variable.
    pub bindings: HashMap<*const PatIdent, Witness>,
}

impl Rewrites {
    /// Adds a rewrite, which applies after those that `expr` already has.
    pub fn add(&mut self, expr: &Expr, rewrite: Rewrite) {
        self.by_node.entry(expr).or_default().push(rewrite);
    }

    pub fn contains(&self, expr: &Expr) -> bool {
        self.by_node.contains_key(&ptr::from_ref(expr))
    }

    pub fn get_last(&self, expr: &Expr) -> Option<&Rewrite> {
        self.by_node.get(&ptr::from_ref(expr))?.last()
    }

    pub fn take(&mut self, expr: &Expr) -> Vec<Rewrite> {
        self.by_node.remove(&ptr::from_ref(expr)).unwrap_or_default()
    }
}
