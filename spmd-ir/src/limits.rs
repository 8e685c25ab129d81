//! The limits on a kernel's size. Each is far above real use, and bounds the time, memory or stack of some stage.

/// The maximum node count of a graph, with helpers inlined.
pub const MAX_NODES: usize = 1 << 20;
/// The maximum depth of nested expressions, with helpers inlined.
pub const MAX_EXPRESSION_DEPTH: usize = 1 << 13;
/// The maximum depth of nested regions. Code that follows an early `return` or `continue` is one level deeper.
pub const MAX_NESTING: usize = 1024;
/// The maximum sum of the nesting depths of all nodes.
pub const MAX_TOTAL_NESTING: usize = 1 << 26;
/// The maximum depth of nested loops.
pub const MAX_LOOP_NESTING: usize = 32;
/// The maximum variable count of a graph.
pub const MAX_VARS: usize = 1 << 16;
/// The maximum number of values that cross region boundaries, summed over all edges.
pub const MAX_MERGES: usize = 1 << 20;
/// The maximum number of vector instructions that one compile builds.
pub const MAX_INSTS: usize = 1 << 22;
/// The maximum parameter count of a kernel.
pub const MAX_PARAMS: usize = 1024;
/// The maximum size of the local arrays of one element, and of those of all lanes together.
pub const MAX_LOCAL_BYTES: usize = 256 << 10;
/// The maximum stack frame size of compiled code: local arrays and spill slots.
pub const MAX_FRAME_BYTES: usize = 1 << 20;
/// The maximum size of a type, of all tables together, and of each argument block.
pub const MAX_BYTES: usize = 1 << 26;
/// The maximum alignment of a type.
pub const MAX_ALIGN: usize = 4096;
/// The maximum depth of nested arrays and structs.
pub const MAX_LAYOUT_DEPTH: usize = 32;
/// The maximum number of scalars in a kernel's result.
pub const MAX_RESULT_SCALARS: usize = 4096;
/// The maximum size of a saved kernel.
pub const MAX_SAVED_BYTES: usize = 1 << 25;

/// A kernel exceeds a limit of the compiler.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{quantity} is {actual}, which exceeds the limit of {limit}{}", location.as_ref().map_or_default(|l| format!(", at {l}")))]
pub struct LimitError {
    /// What is too large.
    pub quantity: &'static str,
    /// Its value when the check failed.
    pub actual: usize,
    /// Its maximum.
    pub limit: usize,
    /// The responsible source line, as `file:line`, if there is a single one.
    pub location: Option<Box<str>>,
}

/// A counter with a limit.
pub(crate) struct Budget {
    quantity: &'static str,
    limit: usize,
    used: usize,
}

impl Budget {
    pub fn new(quantity: &'static str, limit: usize) -> Self {
        Self { quantity, limit, used: 0 }
    }

    pub fn consume(&mut self, amount: usize) -> Result<(), LimitError> {
        self.used += amount;
        check(self.quantity, self.used, self.limit)
    }
}

/// Fails if the `actual` value of `quantity` exceeds `limit`.
#[inline]
pub fn check(quantity: &'static str, actual: usize, limit: usize) -> Result<(), LimitError> {
    if actual <= limit { Ok(()) } else { Err(LimitError { quantity, actual, limit, location: None }) }
}
