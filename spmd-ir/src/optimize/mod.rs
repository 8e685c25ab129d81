//! Optimizations of the loop IR. All but `jam` share one walk, in which the SSA builder also folds, numbers and hoists values.

mod jam;
mod scalar_replacement;
mod specialize;
mod store_forwarding;

pub(crate) use jam::unroll_and_jam;
pub(crate) use specialize::{Unrolling, Workspace, specialize};
