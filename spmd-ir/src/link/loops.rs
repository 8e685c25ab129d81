//! Loops.
//!
//! Every `for` loop is a counted loop. A range counts in its own type, and any other iterator is a [`Sequence`] that
//! is indexed by the iteration number, so that the counter stays uniform.

use super::iterators::Sequence;
use super::{FunctionLinker, LinkResult};
use crate::graph::builder::{Emitter, TypedNode, Value};
use crate::template::{ExprId, IteratorExpr, Label, Pattern, Range};
use crate::types::{Binary, Compare};

impl FunctionLinker<'_, '_> {
    /// Calls `link`, which emits a loop, until the points-to sets of the slice variables that it reads are complete.
    pub(super) fn link_to_fixed_point<T>(&mut self, link: impl Fn(&mut Self) -> LinkResult<T>) -> LinkResult<T> {
        let (checkpoint, frame_checkpoint) = (self.builder.checkpoint(), self.frame.checkpoint());
        loop {
            let result = link(self)?;
            if !self.builder.roll_back_stale_loop(checkpoint) {
                return Ok(result);
            }
            self.frame.roll_back(&frame_checkpoint);
            self.linker.memos.clear();
        }
    }

    pub(super) fn link_loop(&mut self, label: Label, body: ExprId) -> LinkResult {
        let result = self.link_to_fixed_point(|this| {
            let header = this.builder.emit.begin_loop();
            let (_, result) = this.link_break_target(label, header, body)?;
            this.builder.emit.end_loop();
            Ok(result)
        })?;
        self.read_result(result)
    }

    pub(super) fn link_for_loop(
        &mut self,
        label: Label,
        pattern: &Pattern,
        iterator: &IteratorExpr,
        body: ExprId,
    ) -> LinkResult {
        let (inner, is_reversed) =
            if let IteratorExpr::Rev(inner) = iterator { (&**inner, true) } else { (iterator, false) };
        let ((start, end, is_inclusive), sequence) = match *inner {
            IteratorExpr::Range(Range { start: Some(start), end: Some(end), is_inclusive }) => {
                (self.link_bounds(start, end, is_inclusive)?, None)
            }
            _ => {
                let sequence = self.link_iterator(iterator)?;
                let emit = &mut self.builder.emit;
                ((emit.usize_constant(0), sequence.emit_count(emit), false), Some(sequence))
            }
        };
        let begin_loop = if is_inclusive { Emitter::begin_inclusive_loop } else { Emitter::begin_counted_loop };
        self.link_to_fixed_point(|this| {
            let counted_loop = begin_loop(&mut this.builder.emit, start, end, is_reversed && sequence.is_none());
            let item = match &sequence {
                Some(sequence) => sequence.emit_item(this.builder, counted_loop.counter)?,
                None => counted_loop.counter.into(),
            };
            this.bind_pattern(pattern, item)?;
            this.link_break_target(label, counted_loop.header, body)?;
            this.builder.emit.end_counted_loop(counted_loop);
            Ok(Value::UNIT)
        })
    }

    /// Returns the bounds of a range, and whether it is inclusive. A constant end is made exclusive if that fits.
    fn link_bounds(
        &mut self,
        start: ExprId,
        end: ExprId,
        is_inclusive: bool,
    ) -> LinkResult<(TypedNode, TypedNode, bool)> {
        let (start, end) = self.link_operands(start, end)?;
        let start = self.builder.expect_scalar("start a range with", &start)?;
        let end = self.builder.expect_scalar("end a range with", &end)?;
        Ok(match self.builder.emit.as_constant(end) {
            Some(last) if is_inclusive && end.ty.to_int(last) < end.ty.value_range().1 => {
                (start, self.builder.emit.binary_imm(Binary::Add, end, 1), false)
            }
            _ => (start, end, is_inclusive),
        })
    }

    /// Evaluates the operands of an iterator chain.
    pub(super) fn link_iterator(&mut self, iterator: &IteratorExpr) -> LinkResult<Sequence> {
        Ok(match *iterator {
            IteratorExpr::Range(Range { start: Some(start), end: Some(end), is_inclusive }) => {
                let (start, end, is_inclusive) = self.link_bounds(start, end, is_inclusive)?;
                Sequence::from_range(&mut self.builder.emit, start, end, is_inclusive)
            }
            IteratorExpr::Range(Range { start: Some(start), .. }) => {
                Sequence::from_start(self.link_scalar("start a range with", start)?)
            }
            IteratorExpr::Range(_) => Err(self.builder.error("a kernel cannot iterate over a range without a start"))?,
            IteratorExpr::Elements(base) => {
                let base = self.link_value(base)?;
                Sequence::from_elements(self.builder, base)?
            }
            IteratorExpr::Subslices(kind, base, size) => {
                let (base, size) = (self.link_value(base)?, self.link_nonzero(size, "size must be non-zero")?);
                Sequence::from_subslices(self.builder, kind, base, size)?
            }
            IteratorExpr::Rev(ref inner) => {
                self.link_iterator(inner)?.rev().ok_or_else(|| self.builder.error("an unbounded range has no `rev`"))?
            }
            IteratorExpr::Copied(ref inner, slot) if self.is_reference(slot) => self.link_iterator(inner)?,
            IteratorExpr::Copied(ref inner, _) => self.link_iterator(inner)?.copied(),
            IteratorExpr::Enumerate(ref inner) => {
                let inner = self.link_iterator(inner)?;
                Sequence::from_start(self.builder.emit.usize_constant(0)).zip(inner, &mut self.builder.emit)
            }
            IteratorExpr::Zip(ref a, ref b) => {
                self.link_iterator(a)?.zip(self.link_iterator(b)?, &mut self.builder.emit)
            }
            IteratorExpr::StepBy(ref inner, step) => self
                .link_iterator(inner)?
                .step_by(self.link_nonzero(step, "step must be non-zero")?, &mut self.builder.emit),
            IteratorExpr::Skip(ref inner, count) => {
                self.link_iterator(inner)?.skip(self.link_scalar("skip", count)?, &mut self.builder.emit)
            }
            IteratorExpr::Take(ref inner, count) => {
                self.link_iterator(inner)?.take(self.link_scalar("take", count)?, &mut self.builder.emit)
            }
        })
    }

    /// Evaluates a size or a step, and faults with `message` if it is zero.
    fn link_nonzero(&mut self, id: ExprId, message: &str) -> LinkResult<TypedNode> {
        let number = self.link_scalar("step by", id)?;
        let is_nonzero = self.builder.emit.compare_imm(Compare::Ne, number, 0);
        self.builder.emit.assert(is_nonzero, message);
        Ok(number)
    }
}
