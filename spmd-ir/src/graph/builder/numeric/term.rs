//! Operator overloading for graph values, so that each method's expansion reads as a formula.

use std::cell::RefCell;
use std::ops;

use crate::graph::builder::emitter::{Emitter, TypedNode};
use crate::types::{Binary, Compare, Scalar, Unary};

/// A value, and the graph that it belongs to.
#[derive(Clone, Copy)]
pub struct Term<'a, 'e> {
    emitter: &'a RefCell<&'e mut Emitter>,
    pub value: TypedNode,
}

/// A term, or a literal that takes the type of the other operand.
pub trait Operand<'a, 'e>: Copy {
    fn to_term(self, other: Term<'a, 'e>) -> Term<'a, 'e>;
}

impl<'a, 'e> Operand<'a, 'e> for Term<'a, 'e> {
    fn to_term(self, _: Self) -> Self {
        self
    }
}

impl<'a, 'e> Operand<'a, 'e> for i128 {
    fn to_term(self, other: Term<'a, 'e>) -> Term<'a, 'e> {
        other.map(|e, x| e.constant(x.ty, x.ty.wrap(self)))
    }
}

impl<'a, 'e> Operand<'a, 'e> for f64 {
    fn to_term(self, other: Term<'a, 'e>) -> Term<'a, 'e> {
        other.map(|e, x| e.constant(x.ty, x.ty.round(self)))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, 'e, B: Operand<'a, 'e>> ops::$trait<B> for Term<'a, 'e> {
            type Output = Self;

            fn $method(self, b: B) -> Self {
                self.binary(Binary::$op, b)
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr
}

impl ops::Neg for Term<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl ops::Not for Term<'_, '_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl<'a, 'e> Term<'a, 'e> {
    pub fn new(emitter: &'a RefCell<&'e mut Emitter>, value: TypedNode) -> Self {
        Self { emitter, value }
    }

    /// Runs `f` on the graph.
    pub fn emit<T>(self, f: impl FnOnce(&mut Emitter) -> T) -> T {
        f(&mut self.emitter.borrow_mut())
    }

    /// Returns the term that `f` emits from this one.
    pub fn map(self, f: impl FnOnce(&mut Emitter, TypedNode) -> TypedNode) -> Self {
        Self { value: self.emit(|e| f(e, self.value)), ..self }
    }

    pub fn ty(self) -> Scalar {
        self.value.ty
    }

    /// `literal`, in this term's type.
    pub fn constant(self, literal: impl Operand<'a, 'e>) -> Self {
        literal.to_term(self)
    }

    pub fn unary(self, op: Unary) -> Self {
        self.map(|e, a| e.unary(op, a))
    }

    pub fn binary(self, op: Binary, b: impl Operand<'a, 'e>) -> Self {
        let b = b.to_term(self);
        self.map(|e, a| e.binary(op, a, b.value))
    }

    fn compare(self, test: Compare, b: impl Operand<'a, 'e>) -> Self {
        let b = b.to_term(self);
        self.map(|e, a| e.compare(test, a, b.value))
    }

    pub fn eq(self, b: impl Operand<'a, 'e>) -> Self {
        self.compare(Compare::Eq, b)
    }

    pub fn ne(self, b: impl Operand<'a, 'e>) -> Self {
        self.compare(Compare::Ne, b)
    }

    pub fn lt(self, b: impl Operand<'a, 'e>) -> Self {
        self.compare(Compare::Lt, b)
    }

    pub fn le(self, b: impl Operand<'a, 'e>) -> Self {
        self.compare(Compare::Le, b)
    }

    pub fn gt(self, b: impl Operand<'a, 'e>) -> Self {
        b.to_term(self).lt(self)
    }

    pub fn ge(self, b: impl Operand<'a, 'e>) -> Self {
        b.to_term(self).le(self)
    }

    /// `a` where this is true, else `b`.
    pub fn select(self, a: Self, b: impl Operand<'a, 'e>) -> Self {
        let b = b.to_term(a);
        self.map(|e, condition| e.select(condition, a.value, b.value))
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    pub fn cast(self, to: Scalar) -> Self {
        self.map(|e, a| e.cast(to, a))
    }

    pub fn bitcast(self, to: Scalar) -> Self {
        self.map(|e, a| e.bitcast(to, a))
    }

    /// Faults with `message` unless this is true.
    pub fn assert(self, message: &str) {
        self.emit(|e| e.assert(self.value, message));
    }
}
