//! The ways to end a call.

use std::fmt;

use spmd_ir::target::Sink;

/// A way to end a call, for `prepare` and `inspect`. Each is named after its method on [`Call`](crate::Call).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// `run`.
    Run,
    /// `collect`.
    Collect,
    /// `sum`.
    Sum,
    /// `min`.
    Min,
    /// `max`.
    Max,
    /// `any`.
    Any,
    /// `all`.
    All,
    /// `position`.
    Position,
    /// `count`.
    Count,
    /// `filter` and `filter_into`.
    Filter,
}

impl Ending {
    /// Every ending, in the order of declaration.
    pub(crate) const ALL: &[Self] = {
        use Ending::*;
        &[Run, Collect, Sum, Min, Max, Any, All, Position, Count, Filter]
    };

    /// What compiled code does with each result. Endings with the same sink share their code.
    #[inline]
    pub(crate) fn sink(self) -> Sink {
        match self {
            Self::Run | Self::Collect => Sink::Store,
            Self::Sum => Sink::Sum,
            Self::Min => Sink::Min,
            Self::Max => Sink::Max,
            Self::Any | Self::Position => Sink::Find(true),
            Self::All => Sink::Find(false),
            Self::Count => Sink::Count,
            Self::Filter => Sink::Filter,
        }
    }

    /// Whether each result is written to an output. The elements may then be computed in any order.
    #[inline]
    pub(crate) fn has_outputs(self) -> bool {
        self.sink().stores()
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
