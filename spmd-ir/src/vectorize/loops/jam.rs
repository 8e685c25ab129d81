//! The version of the inner loop that computes several rows at once, for a schedule that unrolls the loop around it.

use super::inner::InnerLoop;
use crate::analysis::Analysis;
use crate::optimize::unroll_and_jam;
use crate::request::{LoopNest, Request};
use crate::ssa::{Builder, Function, Label, Value, Values};
use crate::vectorize::control_flow::BodyEmitter;
use crate::vectorize::plan::{Plan, Planner};

/// The element's code, unrolled and jammed.
pub(crate) struct JammedVersion {
    element: Function,
    analysis: Analysis,
    plan: Plan,
}

impl JammedVersion {
    /// Jams the innermost outer loop of the request's schedule. It writes later rows before an earlier one is complete,
    /// which a loop nest in row-major order must not.
    pub fn try_new(request: &Request<'_>, element: &Function, planner: &mut Planner, b: &mut Builder) -> Option<Self> {
        let nest = request.nest.filter(|nest| !nest.is_row_major() && request.sink.stores())?;
        let tile = *nest.outer.last().filter(|tile| tile.size == 1 && tile.axis != nest.axis)?;
        let (element, mut analysis) = (unroll_and_jam(element, tile, b)?, Analysis::default());
        analysis.run(&element, nest.axis, !request.variant.large);
        let plan = planner.run(request, &element, &analysis, &mut LoopNest::clone(nest));
        Some(Self { element, analysis, plan: Plan { align: false, jammed_tile: Some(tile), ..plan } })
    }

    /// Emits the inner loop for the rows from the current one on, and returns the index at which it stops in all of them.
    pub(super) fn emit(&self, body: &mut BodyEmitter<'_>) -> Value {
        let (start, end) = body.cx.ranges[body.cx.axis];
        body.with_element(&self.element, &self.analysis, self.plan, |body| {
            InnerLoop { body, call: Label::NONE }.emit_vector_versions(Values::inline([start]), end)[0]
        })
    }
}
