//! Indices that are a scalar plus a constant in each lane, as `row + x / 2`, `i % 4` and `i ^ 8` are in a vector whose
//! first element is at a multiple of a power of two. Such an index needs no vector arithmetic and no check of each lane.
//!
//! An iteration that is not aligned bails out, and scalar code advances to one that is.

use super::context::Context;
use crate::analysis::{Hoist, LaneRate};
use crate::ssa::{Inst, Op, Value};
use crate::types::{Binary, Compare, Scalar};

/// The maximum number of instructions in the expression of an index.
const MAX_INSTS: u32 = 48;
/// The maximum magnitude of an offset.
const MAX_OFFSET: u64 = 1 << 24;

/// The 64-bit integer `base + offsets[k]` in each lane `k`.
pub(super) struct LanePattern {
    pub base: Value,
    pub offsets: Vec<i64>,
    alignment: BaseAlignment,
}

/// What is known about the trailing zeros of a pattern's base.
#[derive(Clone, Copy)]
enum BaseAlignment {
    /// The base is zero.
    Zero,
    /// It has this many more than the sum of this scalar, the *origin*, and the first lane's element index.
    Relative(i32, Value),
    Unknown,
}

impl BaseAlignment {
    fn shift_left(self, count: i32) -> Self {
        if let Self::Relative(excess, origin) = self { Self::Relative(excess + count, origin) } else { self }
    }

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Zero, only) | (only, Self::Zero) => only,
            (Self::Relative(a, origin), Self::Relative(b, other)) if origin == other => {
                Self::Relative(a.min(b), origin)
            }
            _ => Self::Unknown,
        }
    }
}

impl LanePattern {
    /// Returns the pattern of the varying `index`, if it has one, and bails out unless the iteration is aligned for it.
    /// All patterns of a loop share one `origin`, or no iteration might be aligned for them all.
    pub fn require(cx: &mut Context<'_>, origin: &mut Option<Value>, index: Value) -> Option<Self> {
        if !cx.analysis.has_periodic_index || !cx.plan.has_scalar_loop || cx.version.is_exact {
            return None;
        }
        let mut evaluator =
            Evaluator { is_convergent: cx.is_convergent(), cx, origin: *origin, zero_count: 0, budget: MAX_INSTS };
        let pattern = evaluator.evaluate(index)?;
        let Evaluator { origin: aligned_origin, zero_count, .. } = evaluator;
        *origin = aligned_origin;
        if let Some(origin) = aligned_origin.filter(|_| zero_count > 0) {
            let position = cx.b.add(origin, cx.version.start);
            let phase = cx.b.binary_imm(Binary::And, position, (1 << zero_count) - 1);
            let is_unaligned = cx.b.compare_imm(Compare::Ne, phase, 0);
            cx.bail_if(is_unaligned);
        }
        // A masked iteration tests the alignment too, since it would otherwise preserve the lack of it.
        cx.version.tail.is_empty().then_some(pattern)
    }

    /// Returns the minimum and the maximum offset.
    pub fn get_span(&self) -> (i64, i64) {
        self.offsets.iter().fold((i64::MAX, i64::MIN), |(lo, hi), &offset| (lo.min(offset), hi.max(offset)))
    }

    /// Returns the number of low bits that hold every offset; 64 if one is negative.
    fn count_offset_bits(&self) -> u32 {
        self.offsets.iter().fold(0, |all, &offset| all | offset as u64).bit_width()
    }
}

struct Evaluator<'c, 'a> {
    cx: &'c mut Context<'a>,
    origin: Option<Value>,
    /// The trailing zeros that the sum of `origin` and the first lane's element index must have.
    zero_count: u32,
    /// How many more instructions may be visited.
    budget: u32,
    /// Whether every lane reaches the current instruction, so that its range and its check hold for them all.
    is_convergent: bool,
}

impl Evaluator<'_, '_> {
    fn evaluate(&mut self, value: Value) -> Option<LanePattern> {
        let (inst, info) = (&self.cx.element[value], self.cx.info(value));
        self.budget = self.budget.checked_sub(1)?;
        let pattern = match info.rate {
            _ if !matches!(inst.ty.elem, Scalar::I64 | Scalar::U64) => return None,
            LaneRate::Uniform => self.evaluate_affine(value, 0),
            LaneRate::Affine(stride) => self.evaluate_affine(value, stride?.into()),
            LaneRate::Varying => match inst.op {
                Op::Bound if !self.is_convergent => {
                    self.cx.element.iter_top_level(0..value.index() + 1).find(|inst| inst.0 == value)?;
                    self.is_convergent = true;
                    let pattern = self.evaluate(inst.args[0]);
                    self.is_convergent = false;
                    pattern?
                }
                Op::Bound | Op::Cast => self.evaluate(inst.args[0])?,
                Op::Binary(op) => self.evaluate_binary(op, inst)?,
                _ => return None,
            },
        };
        pattern.offsets.iter().all(|offset| offset.unsigned_abs() <= MAX_OFFSET).then_some(pattern)
    }

    fn evaluate_affine(&mut self, value: Value, stride: i64) -> LanePattern {
        let cx = &mut *self.cx;
        let mut affine = cx.get_affine(value);
        let constant = if affine.constant.unsigned_abs() < MAX_OFFSET / 2 { affine.constant } else { 0 };
        affine.constant -= constant;
        let origin = affine.evaluate_origin(&mut cx.b);
        let alignment = match (stride, cx.b.as_constant(origin)) {
            (0, Some(0)) => BaseAlignment::Zero,
            (_, Some(0)) => BaseAlignment::Relative(stride.trailing_zeros() as i32, origin),
            (1, _) if cx.info(value).hoist != Hoist::No => BaseAlignment::Relative(0, origin),
            _ => BaseAlignment::Unknown,
        };
        let offsets = (0..cx.b.lanes).map(|lane| constant + stride * i64::from(lane)).collect();
        LanePattern { base: affine.evaluate_at(&mut cx.b, cx.version.start), offsets, alignment }
    }

    fn evaluate_binary(&mut self, op: Binary, inst: &Inst) -> Option<LanePattern> {
        let [a, b, ..] = inst.args;
        if matches!(op, Binary::Add | Binary::Sub) {
            let (mut x, y) = (self.evaluate(a)?, self.evaluate(b)?);
            x.offsets.iter_mut().zip(y.offsets).for_each(|(x, y)| *x += if op == Binary::Add { y } else { -y });
            let (base, alignment) = (self.cx.b.binary(op, x.base, y.base), x.alignment.add(y.alignment));
            return Some(LanePattern { base, alignment, ..x });
        }
        let Inst { op: Op::Const, imm: constant, .. } = self.cx.element[b] else { return None };
        let (mut pattern, range) = (self.evaluate(a)?, self.cx.info(a).range);
        // If the base has `zero_count` trailing zeros, the operation applies to it and to the offsets separately.
        let (zero_count, shift) = match op {
            Binary::Mul => (0, constant.trailing_zeros() as i32),
            Binary::Shl => (0, constant as i32),
            _ if !self.is_convergent => return None,
            Binary::Shr if range.lo >= 0 && range.hi < 1 << 62 => (constant as u32, -(constant as i32)),
            Binary::And => (constant.bit_width().min((!constant).bit_width()), 0),
            Binary::Or | Binary::Xor => (constant.bit_width(), 0),
            _ => return None,
        };
        let zero_count = zero_count.min(pattern.count_offset_bits());
        self.require_zeros(pattern.alignment, zero_count)?;
        let (mut base_constant, mut offset_constant) = (constant, constant);
        pattern.alignment = pattern.alignment.shift_left(shift);
        if matches!(op, Binary::Or | Binary::Xor) {
            base_constant &= u64::MAX.unbounded_shl(zero_count);
            offset_constant ^= base_constant;
            if base_constant != 0 {
                pattern.alignment = BaseAlignment::Unknown;
            }
        }
        pattern.offsets.iter_mut().for_each(|x| *x = op.eval(Scalar::I64, *x as u64, offset_constant) as i64);
        // Where the offsets are positive, the base may be negative.
        let builder = &mut *self.cx.b;
        let base = builder.cast(if op == Binary::Shr { Scalar::I64 } else { Scalar::U64 }, pattern.base);
        let base = builder.binary_imm(op, base, base_constant);
        Some(LanePattern { base: builder.cast(Scalar::U64, base), ..pattern })
    }

    /// Requires `zero_count` trailing zeros of a base, unless only some iterations of an aligned loop would have them.
    fn require_zeros(&mut self, alignment: BaseAlignment, zero_count: u32) -> Option<()> {
        match alignment {
            _ if zero_count == 0 => Some(()),
            BaseAlignment::Zero => Some(()),
            BaseAlignment::Relative(excess, origin) => {
                self.zero_count = self.zero_count.max(zero_count.saturating_sub_signed(excess));
                (*self.origin.get_or_insert(origin) == origin && self.zero_count <= self.cx.b.lanes.ilog2())
                    .then_some(())
            }
            BaseAlignment::Unknown => None,
        }
    }
}
