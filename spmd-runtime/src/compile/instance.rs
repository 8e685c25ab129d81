//! A kernel with its constants and its schedule.

use std::sync::Arc;

use spmd_ir::analysis::has_unbounded_loop;
use spmd_ir::pipeline::LoopNest;

use super::definition::Definition;
use crate::ending::Ending;
use crate::error::Error;
use crate::schedule::{ResolvedSchedule, Schedule};

/// What every variant of a handle's code is compiled from.
pub(crate) struct Instance {
    pub definition: Arc<Definition>,
    /// The constant block. Compiled code contains its address.
    pub constants: Box<[u8]>,
    /// The schedule, unless it leaves everything to the cost model.
    pub schedule: Option<Box<ResolvedSchedule>>,
    /// Whether the schedule reorders the elements of a kernel with an unbounded loop. That order is not used, because
    /// it could reach an element that never ends before an earlier one that faults.
    pub is_reordering_ignored: bool,
}

impl Instance {
    /// `constants` must be a valid constant block for `definition`.
    pub fn new(definition: Arc<Definition>, constants: Box<[u8]>, schedule: &Schedule) -> Result<Self, Error> {
        let resolve = || ResolvedSchedule::new(schedule, &definition.signature().dims).map(Box::new);
        let schedule = (!schedule.is_empty())
            .then(resolve)
            .transpose()
            .map_err(|error| error.in_kernel(&definition.graph.name))?;
        let is_reordering_ignored = schedule.as_ref().is_some_and(|schedule| !schedule.nest.is_row_major())
            && definition.run_pass(|| has_unbounded_loop(&definition.body));
        Ok(Self { definition, constants, schedule, is_reordering_ignored })
    }

    /// The loops that the schedule prescribes for `ending`.
    pub fn nest(&self, ending: Ending) -> Option<&LoopNest> {
        self.schedule.as_ref().map(|schedule| {
            if !ending.has_outputs() || self.is_reordering_ignored { &schedule.row_major_nest } else { &schedule.nest }
        })
    }

    /// Whether the schedule makes every call use threads.
    pub fn is_parallel(&self) -> bool {
        self.schedule.as_ref().is_some_and(|schedule| schedule.parallel)
    }
}
