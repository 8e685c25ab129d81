//! A kernel as a syntax tree, which becomes either a graph or Rust source.
//!
//! The tree stays valid when a statement is dropped, or an expression is replaced by another of its type. That is all
//! that shrinking needs.

use spmd_ir::graph::{Buffer, Table};
use spmd_ir::types::{Binary, Compare, Layout, LayoutKind, Scalar, Signature, Unary};

use crate::values::Distribution;

/// A kernel with its helpers.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub signature: Signature,
    /// The role of each parameter.
    pub roles: Vec<ParamRole>,
    pub tables: Vec<Table>,
    /// The arrays of `main`, which start as zeros.
    pub locals: Vec<Layout>,
    /// Each may call those before it, and sees the kernel's parameters and `Dim`s.
    pub helpers: Vec<Function>,
    pub main: Function,
}

/// What a call passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamRole {
    /// Random values. A slice or a view reaches at least to the end of the range.
    Data(Distribution),
    /// A slice of random values that is short enough to loop over.
    Short(Distribution),
    /// A slice of random values, read at indices that come from data.
    Table(Distribution),
    /// A matrix with one row for each element, as a 2-D view or a flat slice. Its rows are often under 16 bytes.
    Rows(Distribution),
    /// A `u64` that is small enough to be a trip count.
    Count,
    /// The start of the range on its last axis, which is far from zero.
    Origin,
    /// A `[u64; N]` with the position at which a sequential run stops. Later elements may not terminate.
    Stop,
}

/// A function whose variables are all declared at its start.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The type of each variable. The first `arity` are the arguments, and the rest start as zero.
    pub vars: Vec<Scalar>,
    pub arity: usize,
    pub body: Vec<Stmt>,
    /// The return values, evaluated at the end and at each `Return`: one, or for `main` one for each scalar field of
    /// the outputs.
    pub results: Vec<Expr>,
}

/// An expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Scalar,
    pub kind: ExprKind,
    pub args: Vec<Expr>,
}

/// What an expression does with its arguments. Most are the graph's nodes of the same name.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Const(u64),
    Dim(u8),
    Extent(u16, u8),
    Previous(u32),
    Var(usize),
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Select,
    /// A `Select` that evaluates only the side that it takes.
    If,
    MulAdd,
    Cast,
    Bitcast,
    /// The arguments are the path's indices.
    Load(AccessPath),
    /// A `Load` from a sub-slice, whose start and end come before the indices.
    SubsliceLoad(AccessPath),
    Call(usize),
    /// `{ var = args[0]; args[1] }`.
    Assign(usize),
    /// `matches!((args[0], args[1]), (true, _) | (_, true) if args[2])`, which may evaluate the guard twice.
    OrPatternGuard,
}

/// The path from a buffer to a scalar or an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct AccessPath {
    pub buffer: Buffer,
    /// For each projection, a field number, or `None` to consume the next index.
    pub projections: Vec<Option<u16>>,
}

/// A statement.
#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub args: Vec<Expr>,
    pub bodies: Vec<Vec<Stmt>>,
}

/// What a statement does with its arguments and bodies.
#[derive(Clone, Debug)]
pub enum StmtKind {
    Set(usize),
    /// The value comes before the indices.
    Store(AccessPath),
    /// Sets every element of a local array of primitives.
    Fill(u16),
    Assert,
    If,
    /// Runs the body of the first value that equals the argument, or else the last body.
    Match(Vec<u64>),
    Block,
    /// Sets `var` to each value from the first argument up to the second, and runs the body. The two arguments bound
    /// the trip count, so shrinking only replaces them together.
    For {
        var: usize,
        order: LoopOrder,
    },
    /// Runs the body while the argument is true, but at most `max_iterations` times.
    While {
        max_iterations: u64,
    },
    /// Runs the body until a jump leaves it.
    Loop,
    /// Leaves an enclosing block or loop. See [`find_jump_target`].
    Break(usize),
    /// Repeats an enclosing loop. See [`find_jump_target`].
    Continue(usize),
    Return,
}

/// How a `for` loop goes through its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopOrder {
    Step(u64),
    Reverse,
}

/// The enclosing label at `depth` from the innermost, modulo the number of `labels`. If there is none, the jump acts as
/// a `Return`.
pub fn find_jump_target<T>(labels: impl DoubleEndedIterator<Item = T> + Clone, depth: usize) -> Option<T> {
    labels.rev().cycle().nth(depth)
}

impl Expr {
    pub fn new(ty: Scalar, kind: ExprKind, args: impl Into<Vec<Self>>) -> Self {
        Self { ty, kind, args: args.into() }
    }

    /// The number `value` as `ty`.
    pub fn from_integer(ty: Scalar, value: i64) -> Self {
        Self::new(ty, ExprKind::Const(if ty.is_float() { ty.round(value as f64) } else { ty.wrap(value.into()) }), [])
    }

    pub fn binary(self, op: Binary, other: Self) -> Self {
        Self::new(self.ty, ExprKind::Binary(op), [self, other])
    }

    /// `op` of this and the number `value`.
    pub fn binary_imm(self, op: Binary, value: i64) -> Self {
        let other = Self::from_integer(self.ty, value);
        self.binary(op, other)
    }

    pub fn compare(self, op: Compare, other: Self) -> Self {
        Self::new(Scalar::Bool, ExprKind::Compare(op), [self, other])
    }

    /// `if self { then } else { otherwise }`.
    pub fn if_else(self, then: Self, otherwise: Self) -> Self {
        Self::new(then.ty, ExprKind::If, [self, then, otherwise])
    }

    /// Converts this expression to `ty`. A number converts to `true` if it is positive.
    pub fn cast(self, ty: Scalar) -> Self {
        match (self.ty, ty) {
            (from, to) if from == to => self,
            (from, Scalar::Bool) => Self::from_integer(from, 0).compare(Compare::Lt, self),
            (Scalar::Bool, to) if to.is_float() => self.cast(Scalar::I32).cast(to),
            _ => Self::new(ty, ExprKind::Cast, [self]),
        }
    }

    /// Whether this may be a NaN that was computed, whose sign and payload differ between targets.
    pub fn may_be_computed_nan(&self) -> bool {
        let stored =
            matches!(self.kind, ExprKind::Load(AccessPath { buffer: Buffer::Param(_) | Buffer::Table(_), .. }));
        self.ty.is_float() && !stored && !matches!(self.kind, ExprKind::Const(_) | ExprKind::Bitcast)
    }

    /// Whether evaluating this expression may assign a variable.
    pub fn has_side_effects(&self) -> bool {
        matches!(self.kind, ExprKind::Assign(_)) || self.args.iter().any(Self::has_side_effects)
    }

    /// Calls `visit` with this and each expression inside.
    pub fn for_each_expr(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.for_each_expr(visit));
    }
}

impl Stmt {
    pub fn new(kind: StmtKind, args: impl Into<Vec<Expr>>, bodies: impl Into<Vec<Vec<Self>>>) -> Self {
        Self { kind, args: args.into(), bodies: bodies.into() }
    }

    /// `var = value;`.
    pub fn assign(var: usize, value: Expr) -> Self {
        Self::new(StmtKind::Set(var), [value], [])
    }

    /// Calls `visit` with this and each statement inside.
    pub fn for_each_stmt(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.bodies.iter().flatten().for_each(|stmt| stmt.for_each_stmt(visit));
    }
}

impl Function {
    /// Calls `visit` with each expression, however deep.
    pub fn for_each_expr(&self, visit: &mut impl FnMut(&Expr)) {
        for stmt in &self.body {
            stmt.for_each_stmt(&mut |stmt| stmt.args.iter().for_each(|arg| arg.for_each_expr(visit)));
        }
        self.results.iter().for_each(|result| result.for_each_expr(visit));
    }
}

impl Kernel {
    /// The number of expressions in `function`, with helpers inlined.
    pub fn count_expressions(&self, function: &Function) -> usize {
        let mut size = 0;
        function.for_each_expr(&mut |expr| {
            size +=
                if let ExprKind::Call(helper) = expr.kind { self.count_expressions(&self.helpers[helper]) } else { 1 };
        });
        size
    }

    /// The bytes that the parameters take in the constant block, or in the argument block.
    pub fn get_block_size(&self, constant: bool) -> u32 {
        let last = self.signature.params.iter().rfind(|param| param.constant == constant);
        last.map_or(0, |last| last.offset + last.size_in_block() as u32)
    }

    /// The element type and the length of a local array.
    pub fn get_local_array(&self, local: u16) -> (&Layout, u32) {
        let LayoutKind::Array(element, len) = &self.locals[usize::from(local)].kind else { unreachable!("an array") };
        (element, *len)
    }

    /// The number of indices that select an element of `buffer`, and the type of that element.
    pub fn get_element_layout(&self, buffer: Buffer) -> (usize, &Layout) {
        match buffer {
            Buffer::Param(k) => {
                let param = &self.signature.params[usize::from(k)];
                (param.kind.rank(), &param.layout)
            }
            Buffer::Table(k) => (0, &self.tables[usize::from(k)].layout),
            Buffer::Local(k) => (0, &self.locals[usize::from(k)]),
        }
    }
}
