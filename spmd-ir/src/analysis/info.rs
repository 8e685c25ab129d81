//! The lattice value that the analysis computes for each instruction.

use super::interval::Interval;
use crate::ssa::Value;
use crate::types::Scalar;

/// How a value changes from one lane to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneRate {
    /// It does not.
    Uniform,
    /// By the same amount everywhere, which is given if it is a small constant.
    Affine(Option<i32>),
    /// In any way.
    Varying,
}

/// Whether a value can be computed, and its checks made, before the loop over the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hoist {
    /// It cannot.
    No,
    /// It can, but a check that then fails need not be a fault.
    Speculative,
    /// It can, and every element would have made the same checks.
    Unconditional,
}

/// What the code tests for an instruction that depends on an assumption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// That the element is away from a border, which follows from the op.
    Border,
    /// That a uniform `bool` has its expected value.
    Expected,
    /// That the operand which does not vary has a magnitude that 32-bit lanes can add.
    SmallTerm,
    /// That the product of a varying and a uniform factor is a valid index.
    SmallProduct,
    /// That the dividend of a Euclidean remainder stays between the same two multiples of the divisor.
    EuclideanRemainder,
    /// That no clamp changes the quotient which cancels in this sum.
    CancelledQuotient,
}

impl Guard {
    /// Whether the result is computed from earlier values than the instruction's operands.
    pub(super) fn bypasses_operands(self) -> bool {
        matches!(self, Self::EuclideanRemainder | Self::CancelledQuotient)
    }
}

/// What is known about one instruction.
#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    /// The values of a number, in the lanes that reach it.
    pub range: Interval,
    /// Whether a float may also be NaN.
    pub may_be_nan: bool,
    /// How it changes from lane to lane.
    pub rate: LaneRate,
    /// The lane type that holds the value: an integer's may be narrower than its own, and a `bool`'s is its mask's.
    pub storage: Scalar,
    /// The lane type that the operands are converted to.
    pub operand_type: Scalar,
    /// The value of a `bool` that is always the same. For a `Bound`, true if it cannot fail.
    pub known: Option<bool>,
    /// An operand that the result equals, or absent.
    pub same_as: Value,
    /// Whether this depends on an assumption, which the code has to test.
    pub assumed: bool,
    /// How the assumption is tested.
    pub guard: Guard,
    /// Whether the value needs no code, because the guards of its users bypass it.
    pub is_bypassed: bool,
    /// Whether the instruction is in a loop of the kernel.
    pub in_loop: bool,
    /// How far it can be hoisted.
    pub hoist: Hoist,
}

impl ValueInfo {
    /// A value that is the same in every lane, and of which nothing else is known.
    pub const UNIFORM: Self = Self {
        range: Interval::FULL,
        rate: LaneRate::Uniform,
        storage: Scalar::U8,
        operand_type: Scalar::U8,
        known: None,
        same_as: Value::NONE,
        may_be_nan: true,
        assumed: false,
        guard: Guard::Border,
        is_bypassed: false,
        in_loop: false,
        hoist: Hoist::No,
    };

    /// Whether the value is the same in every lane.
    pub fn is_uniform(&self) -> bool {
        self.rate == LaneRate::Uniform
    }

    /// What is known about a copy of the value, which needs no guard of its own.
    pub(super) fn without_assumption(self) -> Self {
        Self { assumed: false, guard: Guard::Border, ..self }
    }

    /// The size of the lanes that the value needs: 0 if it is uniform.
    pub(super) fn lane_bytes(&self) -> u32 {
        if self.is_uniform() { 0 } else { self.storage.bytes() }
    }
}
