//! Operations on values that have a fixed number of lanes, and so take one or more registers, their *parts*.
//!
//! An empty mask stands for all lanes.

use std::ops::{Deref, DerefMut};

use crate::legalize;
use crate::ssa::{Builder, Inst, Op, Type, Value, Values, repeat_value};
use crate::types::{Binary, Scalar, Unary};

/// An SSA builder for the lane count of one loop version.
pub(super) struct VectorBuilder<'a> {
    pub builder: &'a mut Builder,
    /// A power of two; 1 in scalar code.
    pub lanes: u32,
}

impl Deref for VectorBuilder<'_> {
    type Target = Builder;

    #[inline]
    fn deref(&self) -> &Builder {
        self.builder
    }
}

impl DerefMut for VectorBuilder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Builder {
        self.builder
    }
}

impl VectorBuilder<'_> {
    /// Returns the type of each part of a value of `elem`s, and the number of parts.
    #[inline]
    pub fn get_parts(&self, elem: Scalar) -> (Type, usize) {
        let ty = legalize::part_type(self, elem, self.lanes);
        (ty, (self.lanes >> ty.lanes.trailing_zeros()) as usize)
    }

    /// Broadcasts `scalar` to every lane.
    pub fn splat_parts(&mut self, scalar: Value) -> Values {
        let (ty, count) = self.get_parts(self.ty(scalar).elem);
        repeat_value(self.splat(ty, scalar), count)
    }

    /// Returns the vector of `elem`s whose lane `k` has the bits `lane(k)`.
    pub fn constant_parts(&mut self, elem: Scalar, lane: impl Fn(u32) -> u64) -> Values {
        let (ty, count) = self.get_parts(elem);
        (0..count as u32).map(|part| self.vector(ty, |k| lane(part * u32::from(ty.lanes) + k))).collect()
    }

    /// Returns `stride * k` in each lane `k`, as `elem`s.
    pub fn emit_ramp(&mut self, stride: Value, elem: Scalar) -> Values {
        let constant = self.as_constant(stride);
        let ramp = self.constant_parts(elem, |k| u64::from(k).wrapping_mul(constant.unwrap_or(1)));
        if constant.is_some() {
            return ramp;
        }
        let stride = self.cast(elem, stride);
        let stride = self.splat_parts(stride);
        self.map_parts(Op::Binary(Binary::Mul), [&ramp, &stride])
    }

    /// Returns the mask of the first `count` lanes, for lanes of `lane_bytes` bytes.
    pub fn emit_first_lanes(&mut self, count: Value, lane_bytes: u32) -> Values {
        let (ty, part_count) = self.get_parts(Scalar::int(lane_bytes, false));
        let create_part = |k| Inst::new(Op::FirstLanes, ty.condition(), [count]).with_imm(k * u64::from(ty.lanes));
        (0..part_count as u64).map(|k| self.push(create_part(k))).collect()
    }

    /// Converts the lanes of `parts` to `elem`, as `as` does.
    #[inline]
    pub fn convert_parts(&mut self, parts: Values, elem: Scalar) -> Values {
        if self.ty(parts[0]).lane() == elem { parts } else { legalize::convert(self, &parts, elem, false) }
    }

    /// Applies `op` to the corresponding parts of `operands`. The last operand determines the type.
    pub fn map_parts<const N: usize>(&mut self, op: Op, operands: [&[Value]; N]) -> Values {
        let ty = self.ty(operands[N - 1][0]);
        let ty = if matches!(op, Op::Compare(_)) { ty.condition() } else { ty };
        let (mut results, mut previous) = (Values::new(), Value::NONE);
        for k in 0..operands[0].len() {
            previous = self.push_like(previous, op, ty, operands.map(|parts| parts[k]));
            results.push(previous);
        }
        results
    }

    /// Combines all `parts` by `op`, in a balanced tree.
    pub fn combine_parts(&mut self, op: Binary, parts: &[Value]) -> Value {
        let (low, high) = parts.split_at(parts.len() / 2);
        if low.is_empty() {
            return high[0];
        }
        let (low, high) = (self.combine_parts(op, low), self.combine_parts(op, high));
        self.binary(op, low, high)
    }

    /// Converts `mask` to one that selects lanes of `lane_bytes` bytes.
    pub fn resize_mask(&mut self, mask: &[Value], lane_bytes: u32) -> Values {
        match mask.first() {
            Some(&first) if self.ty(first).elem.bytes() != lane_bytes => legalize::resize_mask(self, mask, lane_bytes),
            _ => mask.into(),
        }
    }

    /// Returns the lanes of `mask` in which `condition` equals `expected`.
    pub fn restrict_mask(&mut self, mask: &[Value], condition: &[Value], expected: bool) -> Values {
        let condition = if expected { condition.into() } else { self.map_parts(Op::Unary(Unary::Not), [condition]) };
        let mask = self.resize_mask(mask, self.ty(condition[0]).elem.bytes());
        if mask.is_empty() { condition } else { self.map_parts(Op::Binary(Binary::And), [&mask, &condition]) }
    }

    /// Returns `a` in the lanes of `mask`, and `b` in the others.
    pub fn blend(&mut self, mask: &[Value], a: &[Value], b: &[Value]) -> Values {
        let mask = self.resize_mask(mask, self.ty(a[0]).elem.bytes());
        if mask.is_empty() { a.into() } else { self.map_parts(Op::Select, [&mask, a, b]) }
    }

    /// Returns whether any lane of `mask`, which is not empty, is true.
    pub fn any_lane(&mut self, mask: &[Value]) -> Value {
        let union = self.combine_parts(Binary::Or, mask);
        self.any(union)
    }
}
