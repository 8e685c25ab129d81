//! Faults: the conditions under which the plain function would panic.

/// The cause and the source location of a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The cause.
    pub kind: FaultKind,
    /// An index into [`Graph::locations`](super::Graph::locations).
    pub location: u16,
}

/// The cause of a fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    /// An index is out of bounds.
    #[error("index out of bounds: the length is {len} but the index is {index}")]
    Index {
        /// The index.
        index: u64,
        /// The length of the indexed sequence.
        len: u64,
    },
    /// A sub-slice does not fit its slice.
    #[error("range out of bounds: the length is {len} but the range is {start}..{end}")]
    Range {
        /// The first index of the sub-slice.
        start: u64,
        /// One past its last index.
        end: u64,
        /// The length of the slice.
        len: u64,
    },
    /// An integer `/` or `%` by zero.
    #[error("integer division by zero")]
    DivisionByZero,
    /// `MIN / -1` or `MIN % -1`.
    #[error("integer division overflows")]
    DivisionOverflow,
    /// A failed assertion or an explicit panic, with its message.
    #[error("{0}")]
    Assert(Box<str>),
}
