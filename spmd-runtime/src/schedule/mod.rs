//! Schedules: how the loops over a range are arranged. A schedule changes a kernel's speed, never its results.

mod candidates;
mod resolve;
mod text;
mod tuner;

pub(crate) use resolve::ResolvedSchedule;
pub(crate) use tuner::Benchmark;
pub use tuner::{Progress, Trial, Tuner, Tuning};

/// A list of changes to a kernel's loops, for [`Options::schedule`](crate::Options::schedule).
///
/// A kernel starts with one loop for each `Dim`, which has the parameter's name. Every step is valid for any extent,
/// and the cost model chooses whatever a schedule leaves open. An invalid step is an error when the kernel is compiled.
///
/// Reductions and searches always go in row-major order. They take only a schedule's lanes, unrolling and threads.
///
/// A schedule prints as `split(i, io, ii, 8).vectorize(ii).unroll(io, 4)`, and `parse` reads that back.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Schedule {
    directives: Vec<Directive>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Directive {
    Split { name: String, outer: String, inner: String, factor: usize },
    Reorder(Vec<String>),
    Tile { names: [String; 2], factors: [usize; 2] },
    Vectorize(String),
    Unroll(String, usize),
    Parallel(String),
}

impl Schedule {
    /// The schedule with no steps, which leaves everything to the cost model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the loop `name` with `outer` around `inner`, which has `factor` iterations.
    pub fn split(self, name: &str, outer: &str, inner: &str, factor: usize) -> Self {
        self.append_directive(Directive::Split { name: name.into(), outer: outer.into(), inner: inner.into(), factor })
    }

    /// Permutes the loops `names` into this order, outermost first. Other loops keep their depth, and the parts of a
    /// split loop keep their relative order.
    pub fn reorder(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.append_directive(Directive::Reorder(names.into_iter().map(|name| name.as_ref().into()).collect()))
    }

    /// Covers two loops with tiles of `rows` × `cols`. `tile("y", "x", ..)` leaves the loops `yo`, `xo`, `yi` and `xi`.
    pub fn tile(self, y: &str, x: &str, rows: usize, cols: usize) -> Self {
        self.append_directive(Directive::Tile { names: [y.into(), x.into()], factors: [rows, cols] })
    }

    /// Makes `name` the innermost loop, whose iterations are the lanes of vectors. If a split gave it 2, 4, 8, 16, 32
    /// or 64 iterations, that is the number of lanes. Without this step, the loop that is innermost anyway is
    /// vectorised.
    pub fn vectorize(self, name: &str) -> Self {
        self.append_directive(Directive::Vectorize(name.into()))
    }

    /// Puts `factor` copies of the body, at most 64, into each iteration of `name`. In the loop that steps from vector
    /// to vector the copies are interleaved, and their number is rounded down to a power of two and to 512 elements.
    pub fn unroll(self, name: &str, factor: usize) -> Self {
        self.append_directive(Directive::Unroll(name.into(), factor))
    }

    /// Makes every call run as under [`Call::par`](crate::Call::par). Threads take whole iterations of `name`.
    pub fn parallel(self, name: &str) -> Self {
        self.append_directive(Directive::Parallel(name.into()))
    }

    fn append_directive(mut self, step: Directive) -> Self {
        self.directives.push(step);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.directives.is_empty()
    }
}
