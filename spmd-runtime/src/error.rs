//! The one error type.

use std::fmt;

use spmd_ir::graph::{Fault, FaultKind, Graph, GraphError};
use spmd_ir::limits::LimitError;

use crate::text::escape_control_chars;

/// Why a kernel could not be compiled, or why a call failed.
///
/// For a fault, it prints the cause, the element and the `file:line` of the faulting expression.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// For a fault, the element, and the kernel and the line.
    fault: Option<(Vec<usize>, String)>,
}

/// What kind of thing went wrong. The first four are faults: the plain function would have panicked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An index or a range was out of bounds.
    IndexOutOfBounds,
    /// An integer `/` or `%` had a divisor of zero.
    DivisionByZero,
    /// An integer `/` or `%` had the operands `MIN` and `-1`.
    DivisionOverflow,
    /// An assertion failed, or an element reached a `panic!`.
    AssertionFailed,
    /// Outputs differ in shape, or a range is too large.
    Shape,
    /// An argument, an output or an ending does not match a kernel that was built at run time, or Arrow
    /// arrays do not match the kernel or each other.
    Argument,
    /// The target is unknown, or this machine cannot run it.
    Target,
    /// The schedule is invalid.
    Schedule,
    /// The kernel exceeds a limit of the compiler.
    Limit,
    /// The kernel's graph, or its saved form, is invalid.
    InvalidKernel,
    /// An allocation failed.
    Memory,
}

impl Error {
    #[cold]
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), fault: None }))
    }

    /// Creates the error for the `fault` of the element at `position`.
    pub(crate) fn from_fault(fault: &Fault, graph: &Graph, position: &[u64]) -> Self {
        let kind = match fault.kind {
            FaultKind::Index { .. } | FaultKind::Range { .. } => ErrorKind::IndexOutOfBounds,
            FaultKind::DivisionByZero => ErrorKind::DivisionByZero,
            FaultKind::DivisionOverflow => ErrorKind::DivisionOverflow,
            FaultKind::Assert(_) => ErrorKind::AssertionFailed,
        };
        let location =
            format!("`{}` ({})", escape_control_chars(&graph.name), graph.locations[usize::from(fault.location)]);
        let element = position.iter().map(|&index| index as usize).collect();
        Self(Box::new(Details { kind, message: fault.kind.to_string(), fault: Some((element, location)) }))
    }

    /// Converts the element of a fault from a flat index to a position in `shape`.
    #[cold]
    pub(crate) fn unflatten_element(mut self, shape: &[usize]) -> Self {
        if let Some((element, _)) = &mut self.0.fault {
            let mut flat_index = element[shape.len() - 1];
            for (index, extent) in element.iter_mut().zip(shape).rev() {
                (*index, flat_index) = (flat_index % extent, flat_index / extent);
            }
        }
        self
    }

    /// Creates the error for a failed allocation of `object`.
    #[cold]
    pub(crate) fn out_of_memory(object: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Memory, format_args!("no memory for {object}"))
    }

    /// Prefixes the message with the kernel's `name`.
    pub(crate) fn in_kernel(mut self, name: &str) -> Self {
        self.0.message = format!("kernel `{}`: {}", escape_control_chars(name), self.0.message);
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// For a fault, the element that faulted, as the kernel's `Dim`s saw it.
    pub fn element(&self) -> Option<&[usize]> {
        self.0.fault.as_ref().map(|(element, _)| &element[..])
    }
}

/// Returns an empty `Vec` with the capacity for `len` elements of `object`. Every size that a user controls goes through
/// this or `try_reserve`.
#[inline]
pub(crate) fn allocate_vec<T>(len: usize, object: &str) -> Result<Vec<T>, Error> {
    let mut elements = Vec::new();
    let size = || len as u128 * size_of::<T>() as u128;
    elements.try_reserve_exact(len).map_err(|_| Error::out_of_memory(format_args!("{object} of {} bytes", size())))?;
    Ok(elements)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match &self.0.fault {
            Some((element, location)) if let [index] = element[..] => write!(f, ", at element {index} of {location}"),
            Some((element, location)) => write!(f, ", at element {element:?} of {location}"),
            None => Ok(()),
        }
    }
}

/// Shows the message too, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<LimitError> for Error {
    fn from(error: LimitError) -> Self {
        Self::new(ErrorKind::Limit, error)
    }
}

impl From<GraphError> for Error {
    fn from(error: GraphError) -> Self {
        match error {
            GraphError::Limit(limit) => limit.into(),
            _ => Self::new(ErrorKind::InvalidKernel, error),
        }
    }
}
