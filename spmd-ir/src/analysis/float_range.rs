//! The ranges of floats, which show where a minimum, a maximum or a conversion needs no code for its special cases.

use super::info::ValueInfo;
use super::interval::Interval;
use crate::ssa::{Inst, Op};
use crate::types::{Binary, Scalar, Unary, op};

/// The floats from `lo` to `hi` in the total order, where −0 is below +0, and possibly NaN.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FloatRange {
    pub lo: f64,
    pub hi: f64,
    pub may_be_nan: bool,
}

/// Maps the bits of an `f64` to an integer with the same total order, and back.
const fn flip_negative(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

const fn to_key(value: f64) -> i64 {
    flip_negative(value.to_bits() as i64)
}

fn from_key(key: i64) -> f64 {
    f64::from_bits(flip_negative(key.clamp(to_key(f64::NEG_INFINITY), to_key(f64::INFINITY))) as u64)
}

fn select_min(a: f64, b: f64) -> f64 {
    if to_key(a) < to_key(b) { a } else { b }
}

fn select_max(a: f64, b: f64) -> f64 {
    -select_min(-a, -b)
}

impl ValueInfo {
    /// The range of a float.
    pub(crate) fn get_float_range(&self) -> FloatRange {
        FloatRange { lo: from_key(self.range.lo), hi: from_key(self.range.hi), may_be_nan: self.may_be_nan }
    }

    pub(super) fn set_float_range(&mut self, FloatRange { lo, hi, may_be_nan }: FloatRange) {
        // An infinite bound has the key that an unknown float has, so that loops converge at once.
        let lo = if lo == f64::NEG_INFINITY { i64::MIN } else { to_key(lo) };
        let hi = if hi == f64::INFINITY { i64::MAX } else { to_key(hi) };
        (self.range, self.may_be_nan) = (Interval { lo, hi }, may_be_nan);
    }
}

impl FloatRange {
    const FULL: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY, may_be_nan: true };

    pub(super) fn point(value: f64) -> Self {
        if value.is_nan() { Self::FULL } else { Self { lo: value, hi: value, may_be_nan: false } }
    }

    /// Whether this contains `value`, which is not NaN. The sign of a zero matters.
    pub fn contains(self, value: f64) -> bool {
        (to_key(self.lo)..=to_key(self.hi)).contains(&to_key(value))
    }

    /// Whether `as` converts these floats to the integer type `to` as an `i32` does, once NaN, and for an unsigned type
    /// every negative number, is replaced by zero.
    pub fn converts_as_i32(self, to: Scalar) -> bool {
        let (min, max) = if to.bytes() < 4 { to } else { Scalar::I32 }.value_range();
        self.hi < (max + 1) as f64 && (!to.is_signed() || self.lo >= min as f64)
    }

    /// Returns the range of these floats as integers of type `to`.
    pub(super) fn cast_to_integer(self, to: Scalar) -> Interval {
        let convert = |value: f64| Interval::point(to, op::cast(Scalar::F64, to, value.to_bits()));
        let range = convert(self.lo).hull(convert(self.hi));
        let range = if self.may_be_nan { range.hull(convert(0.0)) } else { range };
        if range.is_exact(to) { range } else { Interval::FULL }
    }

    /// Returns the range of `inst`, a float operation whose first operand has type `from`.
    pub(super) fn compute(inst: &Inst, from: Scalar, operands: &[ValueInfo; 3]) -> Self {
        let (ty, get) = (inst.ty.elem, |k: usize| operands[k].get_float_range());
        let apply_binary = |op: Binary| match op {
            Binary::Mul if inst.args[0] == inst.args[1] => get(0).abs().apply_binary(op, ty, get(0).abs()),
            _ => get(0).apply_binary(op, ty, get(1)),
        };
        match inst.op {
            Op::Unary(op) => get(0).apply_unary(op, ty),
            Op::Binary(op) => apply_binary(op),
            Op::Select => get(1).hull(get(2)),
            Op::MulAdd
                if let terms @ Self { lo, .. } = apply_binary(Binary::Mul).hull(get(2))
                    && lo.is_sign_positive() =>
            {
                Self { lo: 0.0, hi: f64::INFINITY, ..terms }
            }
            Op::Cast if from.is_float() => get(0).map_bounds(|value| ty.to_float(ty.round(value))),
            Op::Cast => {
                let range @ Interval { lo, hi } = operands[0].range;
                let bounds = if range.is_exact(from) { [lo, hi] } else { [0, -1] };
                let [lo, hi] = bounds.map(|bound| ty.to_float(op::cast(from, ty, from.wrap(bound.into()))));
                Self { lo, hi, may_be_nan: false }
            }
            _ => Self::FULL,
        }
    }

    fn hull(self, other: Self) -> Self {
        let may_be_nan = self.may_be_nan || other.may_be_nan;
        Self { lo: select_min(self.lo, other.lo), hi: select_max(self.hi, other.hi), may_be_nan }
    }

    /// Applies the nondecreasing function `map`.
    fn map_bounds(self, map: impl Fn(f64) -> f64) -> Self {
        Self { lo: map(self.lo), hi: map(self.hi), ..self }
    }

    fn negate(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo, ..self }
    }

    fn abs(self) -> Self {
        Self { lo: select_max(select_max(self.lo, -self.hi), 0.0), hi: select_max(self.hi, -self.lo), ..self }
    }

    fn is_finite(self) -> bool {
        self.lo.is_finite() && self.hi.is_finite()
    }

    fn is_unbounded(self) -> bool {
        self.lo == f64::NEG_INFINITY && self.hi == f64::INFINITY
    }

    fn has_zero(self) -> bool {
        self.lo <= 0.0 && self.hi >= 0.0
    }

    fn apply_unary(self, op: Unary, ty: Scalar) -> Self {
        let evaluate = |value: f64| ty.to_float(op.eval(ty, ty.round(value)));
        match op {
            Unary::Neg => self.negate(),
            Unary::Abs => self.abs(),
            Unary::Sqrt => Self { may_be_nan: self.may_be_nan || self.lo < 0.0, ..self }
                .map_bounds(|value| evaluate(select_max(value, -0.0))),
            _ => self.map_bounds(evaluate),
        }
    }

    fn apply_binary(self, op: Binary, ty: Scalar, other: Self) -> Self {
        let hull = self.hull(other);
        match op {
            Binary::Max => self.negate().apply_binary(Binary::Min, ty, other.negate()).negate(),
            Binary::Greater => self.negate().apply_binary(Binary::Lesser, ty, other.negate()).negate(),
            Binary::Min => {
                let get_limit = |range: Self| if range.may_be_nan { hull.hi } else { range.hi };
                let may_be_nan = self.may_be_nan && other.may_be_nan;
                Self { hi: select_min(get_limit(self), get_limit(other)), may_be_nan, ..hull }
            }
            // The addition turns a limit of −0 into +0, which `other` may be on a tie.
            Binary::Lesser if !self.may_be_nan => {
                Self { lo: hull.lo, hi: select_min(other.hi, self.hi + 0.0), ..other }
            }
            Binary::Lesser => Self { lo: hull.lo, ..other },
            _ if self.is_unbounded() || other.is_unbounded() => Self::FULL,
            Binary::Div if other.has_zero() || !other.is_finite() => Self::FULL,
            Binary::Add | Binary::Sub | Binary::Mul | Binary::Div => {
                // A corner that is NaN stands for its neighbours, which in a product are zeros.
                let evaluate = |(x, y): (f64, f64)| match ty.to_float(op.eval(ty, ty.round(x), ty.round(y))) {
                    value if value.is_nan() => Self { may_be_nan: true, ..Self::point(0f64.copysign(x) * y.signum()) },
                    value => Self::point(value),
                };
                let corners = [(self.lo, other.lo), (self.lo, other.hi), (self.hi, other.lo), (self.hi, other.hi)];
                let [a, b, c, d] = corners.map(evaluate);
                let range = a.hull(b).hull(c.hull(d));
                let is_invalid = |x: Self, y: Self| op == Binary::Mul && x.has_zero() && !y.is_finite();
                let may_be_nan =
                    range.may_be_nan || hull.may_be_nan || is_invalid(self, other) || is_invalid(other, self);
                Self { may_be_nan, ..range }
            }
            _ => Self::FULL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_lies_in_its_range() {
        let (ty, infinity) = (Scalar::F32, f64::INFINITY);
        let edges = [-infinity, -3e38, -2.5, -0.25, -0.0, 0.0, 1e-30, 1.0, 3e38, infinity];
        let edges = edges.map(|edge| ty.to_float(ty.round(edge)));
        let mut cases = Vec::new();
        for (first, last) in (0..edges.len()).flat_map(|last| (0..=last).map(move |first| (first, last))) {
            let range = FloatRange { lo: edges[first], hi: edges[last], may_be_nan: false };
            cases.extend(edges[first..=last].iter().map(|&value| (ty.round(value), range)));
            cases.push((ty.round(f64::NAN), FloatRange { may_be_nan: true, ..range }));
        }
        let holds = |range: FloatRange, bits: u64| match ty.to_float(bits) {
            value if value.is_nan() => range.may_be_nan,
            value => range.contains(value),
        };
        for &(x, a) in &cases {
            for op in Unary::ALL.into_iter().filter(|op| op.accepts(ty)) {
                assert!(holds(a.apply_unary(op, ty), op.eval(ty, x)), "{op:?} {x:#x} in {a:?}");
            }
            for to in Scalar::ALL.into_iter().filter(|to| to.is_int()) {
                let range = a.cast_to_integer(to);
                assert_eq!(range.hull(Interval::point(to, op::cast(ty, to, x))), range, "{x:#x} in {a:?} as {to}");
            }
            for &(y, b) in &cases {
                for op in Binary::ALL.into_iter().filter(|op| op.accepts(ty)) {
                    let range = a.apply_binary(op, ty, b);
                    assert!(holds(range, op.eval(ty, x, y)), "{op:?} {x:#x} in {a:?}, {y:#x} in {b:?}");
                }
            }
        }
    }
}
