//! The state of a [`DynBuilder`](super::DynBuilder): its graph, and the value and scope of each [`DynExpr`].

use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};

use spmd_ir::graph::builder::{GraphBuilder, TypedNode, Value};
use spmd_ir::limits::{self, MAX_NESTING};
use spmd_ir::link::Library;
use spmd_ir::types::Scalar;

use crate::{Error, ErrorKind};

/// The initial capacity for nodes and values, which suffices for a small kernel.
const INITIAL_CAPACITY: usize = 64;

/// A value of the kernel that a [`DynBuilder`](super::DynBuilder) is building: a number, a `bool`, an aggregate, a
/// slice or a view.
///
/// It belongs to that kernel, and to the branch or loop in which it was created. Using it elsewhere is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DynExpr {
    kernel_id: u64,
    index: usize,
}

impl DynExpr {
    /// A value of no kernel.
    pub(in crate::builder) const NONE: Self = Self { kernel_id: 0, index: 0 };
}

/// The error for an invalid operation.
#[cold]
pub(super) fn invalid_kernel(message: fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::InvalidKernel, message)
}

pub(super) struct BuilderState {
    pub builder: GraphBuilder,
    pub library: Library,
    /// Distinguishes its values from those of every other kernel.
    kernel_id: u64,
    /// Each value, and the index of the scope that it was created in.
    values: Vec<(Value, usize)>,
    /// Whether each scope is still open. The first is the kernel's body.
    is_open: Vec<bool>,
    /// The indices of the open scopes inside the body, innermost last.
    open_scopes: Vec<usize>,
}

impl BuilderState {
    pub fn new(name: String) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (builder, kernel_id) = (GraphBuilder::new(name), NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let (library, values, is_open, open_scopes) = Default::default();
        Self { builder, library, kernel_id, values, is_open, open_scopes }
    }

    /// Prepares for an operation that is called from `caller`.
    pub fn begin_operation(&mut self, caller: &Location<'_>) -> Result<(), Error> {
        if self.is_open.is_empty() {
            self.is_open.push(true);
            self.values.reserve(INITIAL_CAPACITY);
            self.builder.emit.reserve(INITIAL_CAPACITY);
        }
        self.builder.emit.location = self.builder.intern_location(caller.file(), caller.line())?;
        Ok(self.builder.check_node_count(self.values.len())?)
    }

    /// Opens a scope, whose values are valid until [`BuilderState::close_scope`].
    pub fn open_scope(&mut self) -> Result<(), Error> {
        limits::check("the nesting of branches and loops", self.open_scopes.len() + 1, MAX_NESTING)?;
        self.open_scopes.push(self.is_open.len());
        self.is_open.push(true);
        Ok(())
    }

    pub fn close_scope(&mut self) {
        let scope = self.open_scopes.pop().expect("a scope is open");
        self.is_open[scope] = false;
    }

    pub fn is_in_nested_scope(&self) -> bool {
        !self.open_scopes.is_empty()
    }

    /// Returns a handle for `value` in the innermost scope.
    pub fn register(&mut self, value: Value) -> DynExpr {
        self.values.push((value, self.open_scopes.last().copied().unwrap_or(0)));
        DynExpr { kernel_id: self.kernel_id, index: self.values.len() - 1 }
    }

    /// The value of `expr`, if it is in scope.
    pub fn get(&self, expr: DynExpr) -> Result<&Value, Error> {
        if expr.kernel_id != self.kernel_id {
            let name = &self.builder.graph().name;
            return Err(invalid_kernel(format_args!("a value of another kernel cannot be used in `{name}`")));
        }
        let (value, scope) = &self.values[expr.index];
        if !self.is_open[*scope] {
            let help = "return it from the branch, or assign it to a variable that is declared outside";
            return Err(invalid_kernel(format_args!("a value is used after the branch or loop that made it: {help}")));
        }
        Ok(value)
    }

    pub fn get_all(&self, exprs: &[DynExpr]) -> Result<Vec<Value>, Error> {
        exprs.iter().map(|&expr| self.get(expr).cloned()).collect()
    }

    /// The value of `expr`, if it is a primitive or an enum.
    pub fn get_scalar(&self, expr: DynExpr) -> Result<TypedNode, Error> {
        match self.get(expr)? {
            &Value::Scalar(scalar) => Ok(scalar),
            other => Err(invalid_kernel(format_args!("expected a number or a `bool`, not {}", other.type_name()))),
        }
    }

    /// The value of `expr`, if it is a `ty`. `role` describes it in the error.
    pub fn expect_type(&self, expr: DynExpr, ty: Scalar, role: &str) -> Result<TypedNode, Error> {
        match self.get(expr)? {
            &Value::Scalar(scalar) if scalar.ty == ty => Ok(scalar),
            other => Err(invalid_kernel(format_args!("{role} must be `{ty}`, not {}", other.type_name()))),
        }
    }
}
