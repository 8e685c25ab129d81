//! Converts between a schedule, which names loops, and the loop nest that the compiler builds.

use spmd_ir::limits::LimitError;
use spmd_ir::pipeline::{LoopNest, Tile};
use spmd_ir::target::MAX_BLOCK;
use spmd_ir::types::MAX_DIMS;

use super::text::{create_step_error, is_loop_name};
use super::{Directive, Schedule};
use crate::error::Error;

/// The maximum number of steps in a schedule.
pub(super) const MAX_STEPS: usize = 64;
/// The greatest factor of one loop's unrolling.
const MAX_UNROLL: usize = 64;
/// The maximum product of a schedule's unroll factors.
const MAX_COPIES: usize = 1024;

/// A schedule that has been applied to the loops of one kernel.
pub(crate) struct ResolvedSchedule {
    pub schedule: Schedule,
    /// The loop nest that the schedule describes.
    pub nest: LoopNest,
    /// The nest with only its lanes and unrolling, for code that must visit elements in row-major order.
    pub row_major_nest: LoopNest,
    /// Whether every call uses threads.
    pub parallel: bool,
    /// For each axis, the number that a chunk's extent is a multiple of, so that no tile is split between threads.
    pub chunk_alignment: [u64; MAX_DIMS],
}

impl ResolvedSchedule {
    /// Applies `schedule` to the loops over `dims`.
    pub fn new(schedule: &Schedule, dims: &[String]) -> Result<Self, Error> {
        let unsplit = (0..).zip(dims).map(|(axis, name)| Loop { name: name.clone(), axis, step: 1, ..Loop::default() });
        let mut loop_list = LoopList(unsplit.collect());
        for (index, step) in schedule.directives.iter().enumerate() {
            let applied = match index {
                MAX_STEPS => Err(format!("a schedule has at most {MAX_STEPS} steps")),
                _ => loop_list.apply_directive(step),
            };
            applied.map_err(|problem| create_step_error(index, step, problem))?;
        }
        let (nest, mut row_major_nest, mut chunk_alignment) =
            (loop_list.build_nest(), LoopNest::row_major(dims.len()), [1; MAX_DIMS]);
        if nest.axis == row_major_nest.axis {
            (row_major_nest.lanes, row_major_nest.unroll) = (nest.lanes, nest.unroll);
        } else {
            chunk_alignment[usize::from(nest.axis)] = MAX_BLOCK as u64;
        }
        for current in &loop_list.0 {
            let chunk_alignment = &mut chunk_alignment[usize::from(current.axis)];
            *chunk_alignment = if current.parallel && (current.axis != nest.axis || nest.axis == row_major_nest.axis) {
                current.step
            } else {
                current.step.max(*chunk_alignment)
            };
        }
        Ok(Self {
            schedule: schedule.clone(),
            nest,
            row_major_nest,
            parallel: loop_list.0.iter().any(|current| current.parallel),
            chunk_alignment,
        })
    }

    /// Builds the error for code that exceeds `limit` only under this schedule. It names the step that adds the most
    /// code.
    pub fn describe_limit_error(&self, limit: &LimitError) -> Error {
        let get_code_growth = |step: &Directive| match *step {
            Directive::Unroll(_, factor) => factor,
            Directive::Vectorize(_) => 1,
            _ => 0,
        };
        let largest_step = self.schedule.directives.iter().enumerate().max_by_key(|(_, step)| get_code_growth(step));
        largest_step.map_or_else(|| limit.clone().into(), |(index, step)| create_step_error(index, step, limit))
    }
}

#[derive(Clone, Default)]
struct Loop {
    name: String,
    axis: u8,
    /// The number of positions that one iteration covers.
    step: u64,
    /// The maximum trip count, if a split has set it.
    trip_count: Option<u64>,
    unroll: Option<usize>,
    is_vectorized: bool,
    parallel: bool,
}

/// Loops, outermost first. The last one of each axis has a step of 1.
struct LoopList(Vec<Loop>);

impl LoopList {
    fn apply_directive(&mut self, step: &Directive) -> Result<(), String> {
        match step {
            Directive::Split { name, outer, inner, factor } => self.split(name, [outer, inner], *factor),
            Directive::Reorder(names) => self.reorder(names),
            Directive::Tile { names, factors } => {
                let [y, x] = names.each_ref().map(|name| [format!("{name}o"), format!("{name}i")]);
                self.split(&names[0], [&y[0], &y[1]], factors[0])?;
                self.split(&names[1], [&x[0], &x[1]], factors[1])?;
                self.reorder(&[&y[0], &x[0], &y[1], &x[1]])
            }
            Directive::Vectorize(name) => self.vectorize(name),
            Directive::Unroll(name, factor) => self.unroll(name, *factor),
            Directive::Parallel(name) => self.find_loop(name).map(|index| self.0[index].parallel = true),
        }
    }

    /// Returns the index of the loop `name`. Letter case matters only where it distinguishes two loops.
    fn find_loop(&self, name: &str) -> Result<usize, String> {
        let names = || self.0.iter().map(|current| current.name.as_str());
        let exact = names().position(|other| other == name);
        (exact.or_else(|| names().position(|other| other.to_lowercase() == name.to_lowercase())))
            .ok_or_else(|| format!("there is no loop `{name}`; the loops are {}", Vec::from_iter(names()).join(", ")))
    }

    fn split(&mut self, name: &str, parts: [&str; 2], factor: usize) -> Result<(), String> {
        let index = self.find_loop(name)?;
        let (unsplit, factor) = (self.0.remove(index), factor as u64);
        let step = unsplit.step.checked_mul(factor).filter(|&step| step <= i64::MAX as u64);
        let step = step.ok_or("the factors of its axis overflow when multiplied")?;
        if factor == 0 {
            return Err("a factor is at least 1".into());
        } else if unsplit.is_vectorized {
            return Err(format!("`{name}` is vectorised; split it before that"));
        }
        let inner = Loop { axis: unsplit.axis, step: unsplit.step, trip_count: Some(factor), ..Loop::default() };
        let outer =
            Loop { step, trip_count: unsplit.trip_count.map(|trip_count| trip_count.div_ceil(factor)), ..unsplit };
        for (name, part) in [(parts[1], inner), (parts[0], outer)] {
            if !is_loop_name(name) {
                return Err(format!("a loop's name is letters, digits and `_`, not {name:?}"));
            } else if self.0.iter().any(|other| other.name == name) {
                return Err(format!("there is already a loop `{name}`"));
            }
            self.0.insert(index, Loop { name: name.into(), ..part });
        }
        Ok(())
    }

    fn reorder(&mut self, names: &[impl AsRef<str>]) -> Result<(), String> {
        let mut selected = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let index = self.find_loop(name)?;
            if selected.contains(&index) {
                return Err(format!("`{name}` is named twice"));
            }
            selected.push(index);
        }
        let mut next = selected.iter().copied();
        let order: Vec<_> = (0..self.0.len())
            .flat_map(|index| if selected.contains(&index) { next.next() } else { Some(index) })
            .collect();
        for (depth, &index) in order.iter().enumerate() {
            if let Some(&outer) =
                order[depth..].iter().find(|&&other| other < index && self.0[other].axis == self.0[index].axis)
            {
                let (inner, outer) = (&self.0[index].name, &self.0[outer].name);
                return Err(format!("`{inner}` must stay inside `{outer}`; name the loops from the outermost in"));
            }
        }
        self.0 = order.into_iter().map(|index| self.0[index].clone()).collect();
        Ok(())
    }

    fn vectorize(&mut self, name: &str) -> Result<(), String> {
        let index = self.find_loop(name)?;
        if let Some(other) = self.0.iter().find(|other| other.is_vectorized && other.name != self.0[index].name) {
            return Err(format!("`{}` is vectorised already", other.name));
        } else if let Some(inner) = self.0[index + 1..].iter().rfind(|other| other.axis == self.0[index].axis) {
            return Err(format!("lanes hold neighbouring elements, so vectorise `{}`", inner.name));
        }
        self.0[index].is_vectorized = true;
        Ok(())
    }

    fn unroll(&mut self, name: &str, factor: usize) -> Result<(), String> {
        let index = self.find_loop(name)?;
        if !(1..=MAX_UNROLL).contains(&factor) {
            return Err(format!("a factor is at least 1, and the limit of unrolling is {MAX_UNROLL}"));
        }
        self.0[index].unroll = Some(factor);
        if self.0.iter().flat_map(|current| current.unroll).product::<usize>() > MAX_COPIES {
            return Err(format!("the copies of the body are past the limit of {MAX_COPIES}"));
        }
        Ok(())
    }

    fn build_nest(&self) -> LoopNest {
        let mut outer: Vec<_> = self.0.iter().collect();
        let inner = outer.remove(outer.iter().position(|current| current.is_vectorized).unwrap_or(outer.len() - 1));
        let is_lane_count = |&trip_count: &u64| {
            inner.is_vectorized && trip_count.is_power_of_two() && (2..=MAX_BLOCK as u64).contains(&trip_count)
        };
        let (lanes, mut unroll) = (inner.trip_count.filter(is_lane_count), inner.unroll);
        if lanes.is_some() {
            // The loop from one vector to the next is the nest's innermost. Without one, a row is a single vector.
            unroll = outer.pop_if(|next| next.axis == inner.axis).map_or(Some(1), |next| next.unroll.or(unroll));
        }
        let tile = |current: &Loop| Tile {
            axis: current.axis,
            size: current.step,
            unroll: current.unroll.unwrap_or(1) as u32,
        };
        let outer = outer.into_iter().map(tile).collect();
        LoopNest { outer, axis: inner.axis, lanes: lanes.unwrap_or(0) as u32, unroll: unroll.unwrap_or(0) as u32 }
    }
}

impl Schedule {
    /// Builds a schedule that resolves to `nest` for the loops over `dims`.
    pub(crate) fn from_nest(nest: &LoopNest, dims: &[String]) -> Self {
        let (mut schedule, mut innermost_names, mut order) = (Self::new(), dims.to_vec(), Vec::new());
        let vectors = Tile { axis: nest.axis, size: nest.lanes.max(1).into(), unroll: nest.unroll };
        let tiles: Vec<_> = nest.outer.iter().chain([&vectors]).collect();
        for (index, tile) in tiles.iter().enumerate() {
            let innermost_names = &mut innermost_names[usize::from(tile.axis)];
            let mut name = innermost_names.clone();
            if tile.size > 1 || tiles[index + 1..].iter().any(|later| later.axis == tile.axis) {
                let [outer, inner] = ['o', 'i'].map(|suffix| {
                    let mut part = format!("{name}{suffix}");
                    while dims.iter().any(|dim| dim != &name && dim.starts_with(&part)) {
                        part.push('_');
                    }
                    part
                });
                schedule = schedule.split(&name, &outer, &inner, tile.size as usize);
                (name, *innermost_names) = (outer, inner);
            }
            order.push(name);
        }
        let mut names = order.clone();
        let innermost = &innermost_names[usize::from(nest.axis)];
        if !tiles.is_sorted_by_key(|tile| tile.axis) {
            names.extend(Some(innermost.clone()).filter(|name| !order.contains(name)));
            schedule = schedule.reorder(names);
        }
        if nest.lanes > 0 {
            schedule = schedule.vectorize(innermost);
        }
        for (index, (tile, name)) in tiles.iter().zip(order).enumerate() {
            // On the innermost loop, a factor of 1 overrules the cost model.
            if tile.unroll > u32::from(index < nest.outer.len()) {
                schedule = schedule.unroll(&name, tile.unroll as usize);
            }
        }
        schedule
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve_nest(text: &str, dims: &[String]) -> LoopNest {
        ResolvedSchedule::new(&text.parse().unwrap(), dims).unwrap().nest
    }

    #[test]
    fn schedules_round_trip_through_nests() {
        let dims = ["y".into(), "x".into()];
        let cases: [(_, &[_], _); 7] = [
            ("", &[(0, 1, 1)], (1, 0, 0)),
            ("split(x, a, b, 8).vectorize(b).unroll(a, 4)", &[(0, 1, 1)], (1, 8, 4)),
            ("split(x, a, b, 100).vectorize(b).unroll(y, 2)", &[(0, 1, 2), (1, 100, 1)], (1, 0, 0)),
            ("vectorize(y).unroll(y, 1)", &[(1, 1, 1)], (0, 0, 1)),
            ("reorder(x, y)", &[(1, 1, 1)], (0, 0, 0)),
            ("tile(y, x, 8, 64)", &[(0, 8, 1), (1, 64, 1), (0, 1, 1)], (1, 0, 0)),
            ("tile(y, x, 8, 16).vectorize(xi)", &[(0, 8, 1), (1, 16, 1), (0, 1, 1)], (1, 16, 1)),
        ];
        for (text, outer, (axis, lanes, unroll)) in cases {
            let outer = outer.iter().map(|&(axis, step, unroll)| Tile { axis, size: step, unroll }).collect();
            let expected = LoopNest { outer, axis, lanes, unroll };
            assert_eq!(resolve_nest(text, &dims), expected, "{text}");
            for dims in [&dims, &["xo".into(), "x".into()]] {
                assert_eq!(resolve_nest(&Schedule::from_nest(&expected, dims).to_string(), dims), expected, "{text}");
            }
        }
    }
}
