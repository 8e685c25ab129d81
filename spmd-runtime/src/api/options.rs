//! How to compile a kernel.

use crate::compile::Target;
use crate::schedule::Schedule;

/// How to compile a kernel. The default is the fastest target, or the one that `SPMD_TARGET` names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(super) target: Option<Target>,
    pub(super) schedule: Schedule,
}

impl Options {
    /// Compiles for `target`. It is an error if this machine cannot run it.
    pub fn target(mut self, target: Target) -> Self {
        self.target = Some(target);
        self
    }

    /// Arranges the loops as `schedule` says. It is an error if a step is invalid for the kernel.
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.schedule = schedule;
        self
    }
}
