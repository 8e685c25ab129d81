//! Closures.

use serde::{Deserialize, Serialize};

use super::{ExprId, Pattern, Variable};

/// A closure expression. Its variables are among those of the enclosing function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closure {
    /// The pattern of each parameter.
    pub params: Vec<Pattern>,
    /// The expression that computes its result.
    pub body: ExprId,
    /// The variables that it uses from outside.
    pub captures: Vec<(Variable, CaptureMode)>,
}

/// How a closure captures a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaptureMode {
    /// It reads the variable through a shared reference.
    Borrow,
    /// It may assign the variable through a mutable reference.
    BorrowMut,
    /// It reads a copy.
    Move,
    /// It may assign a copy, which is its state between calls.
    MoveMut,
}
