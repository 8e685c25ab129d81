//! The template: a function as the macro sees it, with no types.
//!
//! A macro sees one item, so it cannot know the type of a literal, the value of a `const` or the body of a helper.
//! It leaves a slot for each, which the Rust that it generates fills.
//!
//! ```text
//! fn ──macro──▶ Template ──rates──▶ diagnostics
//!                  └──bytes──▶ link (once per process, with the slots) ──▶ Graph
//! ```

mod closure;
mod indexed;
mod pattern;
pub mod rates;

use std::ops::Index;

use serde::{Deserialize, Serialize};

pub use self::closure::{CaptureMode, Closure};
pub use self::pattern::Pattern;
use self::rates::Rate;
use crate::graph::builder::Method;
use crate::types::{Binary, Compare, Scalar, Unary};

/// A kernel or a helper.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Template {
    /// The function's name.
    pub name: String,
    /// Its parameters, in order.
    pub params: Vec<Parameter>,
    /// Every expression, in post-order. The last is the body.
    pub exprs: Vec<Expr>,
    /// For each expression, its index in [`Template::locations`].
    pub expr_locations: Vec<u16>,
    /// The source locations of the expressions: an index in [`Template::files`], and a line.
    pub locations: Vec<(u16, u32)>,
    /// The source files.
    pub files: Vec<String>,
    /// The number of variables.
    pub variable_count: u32,
}

impl Template {
    /// The expression that computes the result.
    pub fn body(&self) -> ExprId {
        ExprId(self.exprs.len() as u32 - 1)
    }

    /// The form that is embedded in the user's program.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_vec(self).expect("every part of a template has a known length")
    }
}

impl Index<ExprId> for Template {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}

/// A parameter of the function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Where its value comes from.
    pub role: Role,
    /// The pattern that it binds.
    pub pattern: Pattern,
}

/// Where the value of a parameter comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The caller passes it, at no more than this rate.
    Passed(Rate),
    /// The element's index along an axis.
    Dim,
    /// The previous value of the output element.
    Previous,
}

/// An index in [`Template::exprs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExprId(pub u32);

/// A variable. A name that is bound twice is two variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable(pub u32);

/// The target of an [`Expr::Break`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label(pub u32);

/// An index among the slots that [`Function::resolve`](crate::link::Function::resolve) fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotId(pub u32);

/// Where the type of a literal or a conversion comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeSource {
    /// A literal's suffix, or the position of the expression: an index is a `usize`.
    Explicit(Scalar),
    /// rustc infers it.
    Slot(SlotId),
    /// The type of the other or the first operand, of a pattern's scrutinee, or of the enclosing cast.
    Operand,
}

/// A literal, before it has a type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    /// An integer or a `bool`, in two's complement.
    Integer(u64),
    /// A float, rounded once to each type.
    Float(f32, f64),
}

/// An expression or a statement.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    /// A literal.
    Literal(Literal, TypeSource),
    /// A `const`, a `static` or an enum's variant.
    Constant(SlotId),
    /// A variable.
    Variable(Variable),
    /// `-a` or `!a`.
    Unary(Unary, ExprId),
    /// An arithmetic or bitwise operator.
    Binary(Binary, ExprId, ExprId),
    /// A product that is fused into the `+` or `-` of which it is an operand.
    Product(ExprId, ExprId),
    /// A comparison.
    Compare(Comparison, ExprId, ExprId),
    /// `a && b`.
    And(ExprId, ExprId),
    /// `a || b`.
    Or(ExprId, ExprId),
    /// A conversion to a primitive.
    Convert(Conversion, TypeSource, ExprId),
    /// The bytes of a number, as an array.
    Bytes(Endian, ExprId),
    /// A numeric method, with its receiver first.
    Method(Method, Vec<ExprId>),
    /// A query of the size of an array, a slice or a view.
    Size(SizeQuery, ExprId),
    /// A call, and its index among the callees that [`Function::resolve`](crate::link::Function::resolve) returns.
    Call(u32, Vec<ExprId>),
    /// `|a| b`.
    Closure(Box<Closure>),
    /// The name of a helper as a value, and its position among the callees.
    Function(u32),
    /// `&a` or `&mut a`, for a closure.
    BorrowClosure(ExprId),
    /// A call of a closure.
    Invoke(ExprId, Vec<ExprId>),
    /// `a.map(b)`, for an array or an `Option`.
    Map(ExprId, ExprId),
    /// `array::from_fn(a)`, and its type.
    FromFn(ExprId, SlotId),
    /// An `Option`: whether it is a `Some`, and its payload unless it is written as `None`.
    Option(ExprId, Option<ExprId>),
    /// The number of items of an iterator.
    Count(Box<IteratorExpr>),
    /// The item of an iterator at an index below its [`Expr::Count`].
    Nth(Box<IteratorExpr>, ExprId),
    /// `(a, b)`.
    Tuple(Vec<ExprId>),
    /// `[a, b]`.
    Array(Vec<ExprId>),
    /// `[a; N]`, and its type.
    Repeat(ExprId, SlotId),
    /// `S { a, b, ..c }`: its type, the fields in source order, and the base expression.
    Struct(SlotId, Vec<(Member, ExprId)>, Option<ExprId>),
    /// `a.b`.
    Field(ExprId, Member),
    /// `a[b]`.
    Index(ExprId, ExprId),
    /// `a[b..c]`.
    Subslice(ExprId, Range),
    /// `&a`.
    Borrow(ExprId),
    /// `*a`, and the slot that tells whether the result is a reference.
    Deref(ExprId, SlotId),
    /// `let a = b`, or `let a`.
    Let(Pattern, Option<ExprId>),
    /// `a = b`, or `a += b` and the like.
    Assign(ExprId, Option<Binary>, ExprId),
    /// `mem::swap(&mut a, &mut b)`.
    Swap(ExprId, ExprId),
    /// `mem::replace(&mut a, b)`.
    Replace(ExprId, ExprId),
    /// Whether a value matches a pattern, whose variables it binds.
    Matches(ExprId, Pattern),
    /// Statements, and the tail expression.
    Block(Vec<ExprId>, Option<ExprId>),
    /// A chain of `else if` or a `match`: conditions with their arms, and the default arm.
    If(Vec<(ExprId, ExprId)>, Option<ExprId>),
    /// A labeled block. `continue` and `return` are a `Break` out of one that encloses the body.
    Labeled(Label, ExprId),
    /// `loop`.
    Loop(Label, ExprId),
    /// `for`.
    For(Label, Pattern, Box<IteratorExpr>, ExprId),
    /// `break`, with its value.
    Break(Label, Option<ExprId>),
    /// `assert!`, with its message.
    Assert(ExprId, Box<str>),
    /// `panic!`, with its message.
    Panic(Box<str>),
    /// `#[uniform]` or `#[constant]` on a `Let`, an `If`, a `Loop` or a `For`.
    RateConstraint(Rate, ExprId),
}

impl Expr {
    /// Whether it is a literal with [`TypeSource::Operand`].
    pub(crate) fn takes_operand_type(&self) -> bool {
        matches!(self, Self::Literal(_, TypeSource::Operand))
    }
}

/// A comparison operator.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The predicate.
    pub predicate: Compare,
    /// Whether the operands are swapped before the predicate is applied, as for `>` and `>=`.
    pub is_swapped: bool,
}

/// The kind of a conversion to a primitive.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Conversion {
    /// `as`, `from` or `into`.
    Cast,
    /// `from_bits`.
    Bits,
    /// `from_le_bytes` and the like.
    Bytes(Endian),
}

/// A byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Endian {
    /// The least significant first.
    Little,
    /// The most significant first.
    Big,
}

/// A query of the size of an array, a slice or a view.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum SizeQuery {
    /// `len()`.
    Len,
    /// `is_empty()`.
    IsEmpty,
    /// `nrows()` or `ncols()`.
    Axis(u8),
    /// `dim()`.
    Dim,
    /// `shape()`.
    Shape,
}

/// A field of a struct or a tuple.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Member {
    /// `.0`.
    Index(u32),
    /// `.name`.
    Name(Box<str>),
}

/// `start..end` or `start..=end`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Range {
    /// The lower bound.
    pub start: Option<ExprId>,
    /// The upper bound.
    pub end: Option<ExprId>,
    /// Whether the upper bound belongs to the range.
    pub is_inclusive: bool,
}

impl Range {
    /// The bounds that are present.
    pub fn bounds(self) -> impl Iterator<Item = ExprId> {
        self.start.into_iter().chain(self.end)
    }
}

/// An iterator with random access. The macro expands other adapters to statements in the loop's body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum IteratorExpr {
    /// The integers of a range.
    Range(Range),
    /// The elements of an array, a slice or a view.
    Elements(ExprId),
    /// Sub-slices of a slice, of the given length.
    Subslices(SubsliceKind, ExprId, ExprId),
    /// `rev()`.
    Rev(Box<IteratorExpr>),
    /// `enumerate()`.
    Enumerate(Box<IteratorExpr>),
    /// `copied()` or `cloned()`, and the slot that tells whether its items are references.
    Copied(Box<IteratorExpr>, SlotId),
    /// `zip(b)`.
    Zip(Box<IteratorExpr>, Box<IteratorExpr>),
    /// `step_by(n)`.
    StepBy(Box<IteratorExpr>, ExprId),
    /// `skip(n)`.
    Skip(Box<IteratorExpr>, ExprId),
    /// `take(n)`.
    Take(Box<IteratorExpr>, ExprId),
}

/// The method that divides a slice into sub-slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubsliceKind {
    /// `windows(n)`.
    Windows,
    /// `chunks(n)`.
    Chunks,
    /// `chunks_exact(n)`.
    ChunksExact,
}
