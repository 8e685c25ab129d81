//! The passes of each compile, in order: from a kernel's loop IR to the vector IR for one machine.

pub use crate::request::{LoopNest, Request, Tile};

use crate::analysis::Analysis;
use crate::limits::LimitError;
use crate::optimize::{self, Unrolling};
use crate::ssa::{Builder, Function, Level};
use crate::vectorize::{JammedVersion, Planner, Remark, ScalarVersion, Vectorizer};

/// A pass, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Substitutes the constants. It comes first, since they decide which branches, loops and arrays remain.
    Specialize,
    /// Finds rates, ranges and what can be hoisted, and from those chooses the lanes.
    Analyze,
    /// Builds the loops. The SSA builder folds, numbers, hoists and legalizes each instruction as it arrives.
    Vectorize,
}

/// The passes, with the memory that they reuse from one compile to the next.
#[derive(Default)]
pub struct Pipeline {
    /// The loop IR of the last compile, specialized.
    pub element: Function,
    /// The analysis of `element`.
    pub analysis: Analysis,
    /// The vector IR of the last compile.
    pub vector: Function,
    /// The loops that the last compile built.
    pub nest: LoopNest,
    builder: Builder,
    optimizer: optimize::Workspace,
    planner: Planner,
    scalar: ScalarVersion,
    vectorizer: Vectorizer,
}

impl Pipeline {
    /// Runs every pass, and leaves the results in this value's fields.
    pub fn run(&mut self, request: &Request<'_>) -> Result<(), LimitError> {
        self.run_observed(request, &mut |_, _| {})
    }

    /// As [`Pipeline::run`], and calls `observe` with the function after each pass.
    pub fn run_observed(
        &mut self,
        request: &Request<'_>,
        observe: &mut dyn FnMut(Pass, &Function),
    ) -> Result<(), LimitError> {
        let Self { element, analysis, vector, nest, builder, optimizer, planner, scalar, vectorizer } = self;
        *nest = request.nest.cloned().unwrap_or_else(|| LoopNest::row_major(request.body.signature.dims.len()));
        optimizer.unrolling = Unrolling::FULL;
        optimize::specialize(request, builder, (analysis, nest.axis), optimizer, element);
        debug_assert_eq!(element.verify(Level::Loop), Ok(()), "\n{element:#}");
        observe(Pass::Specialize, element);

        analysis.run(element, nest.axis, !request.variant.large);
        let mut plan = planner.run(request, element, analysis, nest);
        // A loop that is better unrolled in vector code over the elements may have lanes of its own in scalar code.
        scalar.pack_results(request, (element, analysis), nest.axis, optimizer.unrolling.has_unrolled_long_loop);
        if scalar.is_rolled {
            let (rolled, rolled_analysis) = &mut scalar.rolled;
            optimizer.unrolling = Unrolling::SHORT_LOOPS;
            optimize::specialize(request, builder, (rolled_analysis, nest.axis), optimizer, rolled);
            rolled_analysis.run(rolled, nest.axis, !request.variant.large);
        }
        scalar.plan(request, (element, analysis), (&mut plan, nest), (planner, builder));
        let jammed =
            (plan.main_lanes > 1).then(|| JammedVersion::try_new(request, element, planner, builder)).flatten();
        observe(Pass::Analyze, element);

        vectorizer.run(request, element, analysis, (nest, plan), (scalar, jammed.as_ref()), builder)?;
        builder.finish(vector);
        debug_assert_eq!(vector.verify(Level::Vector), Ok(()), "\n{element}\n{vector:#}");
        observe(Pass::Vectorize, vector);
        Ok(())
    }

    /// The vectorizer's decisions in the last compile, in no order and with repeats.
    pub fn remarks(&self) -> &[Remark] {
        &self.vectorizer.remarks
    }
}
