//! Iterator chains as random-access sequences: a length, and a function from an index to an item.

use crate::graph::builder::{BuildResult, Emitter, GraphBuilder, TypedNode, Value};
use crate::template::SubsliceKind;
use crate::types::{Binary, Compare, Scalar};

/// An iterator whose operands have been evaluated.
pub(super) struct Sequence {
    source: Source,
    /// `None` if it is unbounded. Its integers then wrap, as in a release build.
    length: Option<Length>,
}

#[derive(Clone, Copy)]
struct Length {
    /// The number of items, saturated to `u64::MAX`.
    count: TypedNode,
    /// The index of the last item, if there is one.
    last: TypedNode,
    /// Whether there may be 2^64 items, so that only `last` is exact.
    may_saturate: bool,
}

/// How the item at an index is computed.
enum Source {
    /// This integer plus the index.
    Counter(TypedNode),
    /// The element at the index.
    Elements(Value),
    /// A sub-slice of this length.
    Subslices(SubsliceKind, Value, TypedNode),
    /// The item at the index `operand op index`.
    Reindexed(Box<Source>, Binary, TypedNode),
    Copied(Box<Source>),
    Zipped(Box<[Source; 2]>),
}

impl Length {
    fn from_count(emit: &mut Emitter, count: TypedNode) -> Self {
        Self { count, last: emit.binary_imm(Binary::Sub, count, 1), may_saturate: false }
    }

    fn from_last(emit: &mut Emitter, is_nonempty: TypedNode, last: TypedNode, may_saturate: bool) -> Self {
        let (count, zero) = (emit.binary_imm(Binary::SaturatingAdd, last, 1), emit.usize_constant(0));
        Self { count: emit.select(is_nonempty, count, zero), last, may_saturate }
    }
}

impl Sequence {
    /// `start..`.
    pub fn from_start(start: TypedNode) -> Self {
        Self { source: Source::Counter(start), length: None }
    }

    /// `start..end` or `start..=end`.
    pub fn from_range(emit: &mut Emitter, start: TypedNode, end: TypedNode, is_inclusive: bool) -> Self {
        let distance = emit.range_length(start, end);
        let distance = emit.cast(distance.ty.unsigned(), distance);
        let distance = emit.cast(Scalar::U64, distance);
        let is_nonempty = emit.compare(if is_inclusive { Compare::Le } else { Compare::Lt }, start, end);
        let last = if is_inclusive { distance } else { emit.binary_imm(Binary::Sub, distance, 1) };
        let length = Length::from_last(emit, is_nonempty, last, is_inclusive && start.ty.bits() == 64);
        Self { source: Source::Counter(start), length: Some(length) }
    }

    /// The elements of an array, or references to the elements of a reference.
    pub fn from_elements(builder: &mut GraphBuilder, base: Value) -> BuildResult<Self> {
        let count = builder.extent(&base, 0)?;
        Ok(Self { source: Source::Elements(base), length: Some(Length::from_count(&mut builder.emit, count)) })
    }

    /// The windows or chunks of `base` with `size` elements.
    pub fn from_subslices(
        builder: &mut GraphBuilder,
        kind: SubsliceKind,
        base: Value,
        size: TypedNode,
    ) -> BuildResult<Self> {
        let (len, emit) = (builder.extent(&base, 0)?, &mut builder.emit);
        let min_size = if kind == SubsliceKind::Chunks { emit.usize_constant(1) } else { size };
        let (is_nonempty, max_start) =
            (emit.compare(Compare::Le, min_size, len), emit.binary(Binary::Sub, len, min_size));
        let last = if kind == SubsliceKind::Windows { max_start } else { emit.binary(Binary::Div, max_start, size) };
        let length = Length::from_last(emit, is_nonempty, last, false);
        Ok(Self { source: Source::Subslices(kind, base, size), length: Some(length) })
    }

    /// Returns `None` if the sequence is unbounded.
    pub fn rev(self) -> Option<Self> {
        Some(Self { source: Source::Reindexed(Box::new(self.source), Binary::Sub, self.length?.last), ..self })
    }

    pub fn copied(self) -> Self {
        Self { source: Source::Copied(Box::new(self.source)), ..self }
    }

    pub fn zip(self, other: Self, emit: &mut Emitter) -> Self {
        let length = match (self.length, other.length) {
            (Some(a), Some(b)) => {
                let count = emit.binary(Binary::Min, a.count, b.count);
                Some(if a.may_saturate && b.may_saturate {
                    Length { count, last: emit.binary(Binary::Min, a.last, b.last), may_saturate: true }
                } else {
                    Length::from_count(emit, count)
                })
            }
            (a, b) => a.or(b),
        };
        Self { source: Source::Zipped(Box::new([self.source, other.source])), length }
    }

    pub fn step_by(self, step: TypedNode, emit: &mut Emitter) -> Self {
        let length = self.length.map(|Length { count, last, may_saturate }| {
            let (is_nonempty, last) = (emit.compare_imm(Compare::Ne, count, 0), emit.binary(Binary::Div, last, step));
            Length::from_last(emit, is_nonempty, last, may_saturate)
        });
        Self { source: Source::Reindexed(Box::new(self.source), Binary::Mul, step), length }
    }

    pub fn skip(self, skipped: TypedNode, emit: &mut Emitter) -> Self {
        let length = self.length.map(|Length { count, last, may_saturate }| {
            if !may_saturate {
                let count = emit.binary(Binary::SaturatingSub, count, skipped);
                return Length::from_count(emit, count);
            }
            let (had_items, has_more) =
                (emit.compare_imm(Compare::Ne, count, 0), emit.compare(Compare::Le, skipped, last));
            let (is_nonempty, last) =
                (emit.binary(Binary::And, had_items, has_more), emit.binary(Binary::Sub, last, skipped));
            Length::from_last(emit, is_nonempty, last, true)
        });
        Self { source: Source::Reindexed(Box::new(self.source), Binary::Add, skipped), length }
    }

    pub fn take(self, max_count: TypedNode, emit: &mut Emitter) -> Self {
        let count = self.length.map_or(max_count, |length| emit.binary(Binary::Min, length.count, max_count));
        Self { length: Some(Length::from_count(emit, count)), ..self }
    }

    /// The number of items, saturated to `u64::MAX`, which no loop reaches.
    pub fn emit_count(&self, emit: &mut Emitter) -> TypedNode {
        self.length.map_or_else(|| emit.constant(Scalar::U64, u64::MAX), |length| length.count)
    }

    /// The item at `index`, which is below the count.
    pub fn emit_item(&self, builder: &mut GraphBuilder, index: TypedNode) -> BuildResult {
        self.source.emit_item(builder, index)
    }
}

impl Source {
    fn emit_item(&self, builder: &mut GraphBuilder, index: TypedNode) -> BuildResult {
        match *self {
            Self::Counter(start) => {
                let offset = builder.emit.cast(start.ty, index);
                Ok(builder.emit.binary(Binary::Add, start, offset).into())
            }
            Self::Elements(ref base) => {
                let element = builder.project_element(base, &[index])?;
                if base.is_reference() { builder.borrow(element) } else { Ok(element) }
            }
            Self::Subslices(kind, ref base, mut len) => {
                let start =
                    if kind == SubsliceKind::Windows { index } else { builder.emit.binary(Binary::Mul, index, len) };
                if kind == SubsliceKind::Chunks {
                    let end = builder.extent(base, 0)?;
                    let remaining = builder.emit.binary(Binary::Sub, end, start);
                    len = builder.emit.binary(Binary::Min, len, remaining);
                }
                builder.subslice_unchecked(base.clone(), start, len)
            }
            Self::Reindexed(ref inner, op, operand) => {
                let index = builder.emit.binary(op, operand, index);
                inner.emit_item(builder, index)
            }
            Self::Copied(ref inner) => Ok(inner.emit_item(builder, index)?.dereference()),
            Self::Zipped(ref pair) => {
                Ok(Value::tuple(vec![pair[0].emit_item(builder, index)?, pair[1].emit_item(builder, index)?]))
            }
        }
    }
}
