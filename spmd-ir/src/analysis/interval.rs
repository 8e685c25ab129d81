//! Interval arithmetic, for the ranges of integers.

use crate::types::{Binary, Scalar, Unary};

/// The integers from `lo` to `hi`. A `u64` is read as an `i64`, so that `i - 1` has a small interval. A
/// float is represented by an integer with the same order and sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The minimum.
    pub lo: i64,
    /// The maximum.
    pub hi: i64,
}

impl Interval {
    /// Every 64-bit integer.
    pub const FULL: Self = Self { lo: i64::MIN, hi: i64::MAX };

    /// Every value of `ty`.
    #[inline]
    pub(crate) fn of(ty: Scalar) -> Self {
        const ALL: [Interval; Scalar::ALL.len()] = {
            let (mut all, mut k) = ([Interval::FULL; _], 0);
            while k < all.len() {
                if let (..8, (lo, hi)) = (Scalar::ALL[k].bytes(), Scalar::ALL[k].value_range())
                    && !Scalar::ALL[k].is_float()
                {
                    all[k] = Interval { lo: lo as i64, hi: hi as i64 };
                }
                k += 1;
            }
            all
        };
        ALL[ty as usize]
    }

    pub(crate) fn point(ty: Scalar, bits: u64) -> Self {
        let value = ty.to_int(bits) as i64;
        Self { lo: value, hi: value }
    }

    /// From `lo` to `hi`, or every value of `ty` if those would wrap.
    #[inline]
    fn new(ty: Scalar, lo: i128, hi: i128) -> Self {
        let all = Self::of(ty);
        if lo >= all.lo.into() && hi <= all.hi.into() { Self { lo: lo as i64, hi: hi as i64 } } else { all }
    }

    fn to_i128(self) -> (i128, i128) {
        (self.lo.into(), self.hi.into())
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// Returns the intersection. If that is empty, the code is unreachable and either operand is correct.
    pub(crate) fn meet(self, other: Self) -> Self {
        let both = Self { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) };
        if both.lo <= both.hi { both } else { other }
    }

    /// Whether the bounds are those of the value as a `ty`, and so describe its order.
    pub(crate) fn is_exact(self, ty: Scalar) -> bool {
        ty != Scalar::U64 || self.lo >= 0
    }

    #[inline]
    pub(crate) fn fits(self, ty: Scalar) -> bool {
        let all = Self::of(ty);
        all.lo <= self.lo && self.hi <= all.hi
    }

    /// Returns the narrowest type of at least `min_bytes` bytes that holds these values of `ty`.
    #[inline]
    pub(crate) fn choose_lane_type(self, ty: Scalar, min_bytes: u32) -> Scalar {
        let sizes = [1, 2, 4].into_iter().filter(|&bytes| min_bytes <= bytes && bytes < ty.bytes());
        let mut types = sizes.flat_map(|bytes| [Scalar::int(bytes, true), Scalar::int(bytes, false)]);
        types.find(|&narrow| self.fits(narrow)).unwrap_or(ty)
    }

    /// Returns the hull, with each bound that grows widened to the next threshold, so that loops converge quickly.
    pub(crate) fn widen(self, next: Self, ty: Scalar) -> Self {
        const THRESHOLDS: [i64; 3] = [1 << 30, i32::MAX as i64, i64::MAX];
        let up = |bound: i64| THRESHOLDS.into_iter().find(|&step| step >= bound && !ty.is_float()).unwrap_or(i64::MAX);
        let lo = if next.lo >= self.lo {
            self.lo
        } else if next.lo >= 0 {
            0
        } else {
            !up(!next.lo)
        };
        let hi = if next.hi <= self.hi { self.hi } else { up(next.hi) };
        Self { lo, hi }.meet(Self::of(ty))
    }

    /// These values of `from`, cast to `to`.
    pub(crate) fn cast(self, to: Scalar) -> Self {
        if self.fits(to) { self } else { Self::of(to) }
    }

    pub(crate) fn apply_unary(self, op: Unary, ty: Scalar) -> Self {
        let (lo, hi) = self.to_i128();
        match op {
            Unary::Neg => Self::new(ty, -hi, -lo),
            Unary::Abs => Self::new(ty, 0, hi.max(-lo)),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => Self { lo: 0, hi: ty.bits().into() },
            _ => Self::of(ty),
        }
    }

    pub(crate) fn apply_binary(self, op: Binary, ty: Scalar, other: Self) -> Self {
        let ((a, b), (c, d)) = (self.to_i128(), other.to_i128());
        let count = (c == d && (0..ty.bits().into()).contains(&c)).then_some(c as u32);
        let exact = self.is_exact(ty) && other.is_exact(ty);
        let unsigned = !ty.is_signed();
        let (lo, hi) = match op {
            Binary::Add => (a + c, b + d),
            Binary::Sub => (a - d, b - c),
            Binary::Mul => ((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)),
            Binary::Shl if let Some(count) = count => (a << count, b << count),
            Binary::Shr if let Some(count) = count => {
                if self.is_exact(ty) {
                    (a >> count, b >> count)
                } else {
                    (0, (u64::MAX >> count).into())
                }
            }
            Binary::Min if exact => (a.min(c), b.min(d)),
            Binary::Max if exact => (a.max(c), b.max(d)),
            Binary::And if a >= 0 && c >= 0 => (0, b.min(d)),
            Binary::And | Binary::Min if c >= 0 => (0, d),
            Binary::And | Binary::Min | Binary::AndNot | Binary::Shr if a >= 0 => (0, b),
            Binary::Or | Binary::Xor if a >= 0 && c >= 0 => (0, (b.max(d) as u128 + 1).next_power_of_two() as i128 - 1),
            Binary::SaturatingSub if unsigned && a >= 0 => (0, b),
            Binary::Div if a >= 0 && (unsigned || c >= 0) => (0, b / c.max(1)),
            Binary::Div if !unsigned => (a.min(-b), b.max(-a)),
            Binary::Rem if c >= 0 && (unsigned || a >= 0) => (0, (d - 1).max(0)),
            Binary::Rem if unsigned && a >= 0 => (0, b),
            Binary::Rem if !unsigned => (c.min(-d), d.max(-c)),
            _ => return Self::of(ty),
        };
        Self::new(ty, lo, hi)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_lies_in_its_interval() {
        for ty in Scalar::ALL.into_iter().filter(|ty| ty.is_int()) {
            let all = Interval::of(ty);
            let edges = [all.lo, all.lo + 1, -70_000, -3, -1, 0, 1, 2, 7, 100, 1 << 31, all.hi - 1, all.hi];
            let edges: Vec<i64> = edges.into_iter().filter(|edge| (all.lo..=all.hi).contains(edge)).collect();
            let edges = &edges;
            let cases = edges.iter().flat_map(|&x| {
                let whole = Interval { lo: x, hi: x };
                [x, 0, 100, all.lo, all.hi].map(|y| (ty.wrap(x.into()), whole.hull(Interval { lo: y, hi: y })))
            });
            let holds = |range: Interval, bits: u64| range.hull(Interval::point(ty, bits)) == range;
            for (x, a) in cases.clone() {
                for op in Unary::ALL.into_iter().filter(|op| op.accepts(ty)) {
                    assert!(holds(a.apply_unary(op, ty), op.eval(ty, x)), "{op:?} {ty} {x} in {a:?}");
                }
                for (y, b) in cases.clone() {
                    for op in Binary::ALL.into_iter().filter(|op| op.accepts(ty)) {
                        assert!(
                            holds(a.apply_binary(op, ty, b), op.eval(ty, x, y)),
                            "{op:?} {ty} {x} in {a:?}, {y} in {b:?}"
                        );
                    }
                }
            }
        }
    }
}
