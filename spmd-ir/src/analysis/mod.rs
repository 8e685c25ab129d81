//! What the vectorizer needs to know about the loop IR: how each value changes from lane to lane, its range, whether it
//! can be hoisted, and which loops may not terminate.
//!
//! There are two sets of results. The **exact** ones hold for every element. The **interior** ones assume that an
//! element is away from the borders, so that `if i > 0` is true and a clamp changes nothing. Code that is built from
//! them tests each assumption, and falls back to code that is built from the exact ones.

mod float_range;
mod hoist;
mod indices;
mod info;
mod interior;
mod interval;
mod quotients;
mod solver;
mod termination;
mod transfer;
mod trip_count;
mod usage;

pub(crate) use float_range::FloatRange;
pub(crate) use indices::CheckedIndex;
pub use info::{Guard, Hoist, LaneRate, ValueInfo};
pub(crate) use interior::get_small_range;
pub use interval::Interval;
pub(crate) use quotients::{Clamp, LinearForm};
pub(crate) use trip_count::TripCounter;

use self::solver::{Assumptions, Scope, Solver};
use self::termination::Termination;
use self::usage::Usage;
use crate::ssa::{Function, KernelBody, Value};

/// The results for one function.
#[derive(Default)]
pub struct Analysis {
    /// For each instruction, what holds for every element.
    pub exact: Vec<ValueInfo>,
    /// For each instruction, what holds away from the borders; empty if that is no more.
    interior: Vec<ValueInfo>,
    pub(crate) uses: Vec<Usage>,
    /// Whether an index is affine only in the interior, or is periodic, so that vectors would have to gather at the
    /// borders.
    pub(crate) has_clamped_index: bool,
    /// Whether an index depends on the low bits of an affine value, as `x / 2` and `x % 4` do.
    pub(crate) has_periodic_index: bool,
    termination: Termination,
    scope: Scope,
}

impl Analysis {
    /// Analyzes `function` with `axis` vectorized. `small` asserts that element indices and offsets fit 32 bits.
    pub fn run(&mut self, function: &Function, axis: u8, small: bool) {
        usage::compute_usage(function, &mut self.uses);
        let mut solve = |uses: &[Usage], infos: &mut Vec<ValueInfo>, interior: bool| {
            Solver::solve(function, uses, infos, &mut self.scope, Assumptions { axis, small, interior });
            hoist::mark_hoistable(function, infos);
        };
        solve(&self.uses, &mut self.exact, false);
        self.interior.clear();
        if interior::choose_assumptions(function, &self.exact, &mut self.uses) {
            solve(&self.uses, &mut self.interior, true);
            quotients::mark_bypassed(function, &mut self.interior);
            // What is unconditional is computed once, from the exact results, for the code of both sets.
            for (info, exact) in self.interior.iter_mut().zip(&self.exact) {
                let is_unconditional = exact.hoist == Hoist::Unconditional;
                info.hoist = if is_unconditional { exact.hoist } else { info.hoist.min(Hoist::Speculative) };
            }
        }
        self.has_periodic_index = interior::has_periodic_index(function, self.interior(), &self.uses);
        self.has_clamped_index = self.has_periodic_index
            || interior::has_clamped_index(function, &self.exact, &self.interior, &self.uses, axis > 0);
        self.termination.run(function, &self.exact);
    }

    /// For each instruction, what holds away from the borders.
    pub fn interior(&self) -> &[ValueInfo] {
        if self.interior.is_empty() { &self.exact } else { &self.interior }
    }

    /// Whether the loop at `header` may not terminate for one element although it does for an earlier one.
    pub fn is_unbounded(&self, header: Value) -> bool {
        self.termination.unbounded_loops.binary_search(&header).is_ok()
    }

    /// Whether any loop [is unbounded](Analysis::is_unbounded).
    pub fn has_unbounded_loop(&self) -> bool {
        !self.termination.unbounded_loops.is_empty()
    }
}

/// Whether `body` may have [an unbounded loop](Analysis::is_unbounded), so that its elements must run in row-major order.
pub fn has_unbounded_loop(body: &KernelBody) -> bool {
    let mut analysis = Analysis::default();
    analysis.run(&body.function, body.signature.dims.len() as u8 - 1, true);
    analysis.has_unbounded_loop() || body.has_removed_loop
}
