//! The two float formats, and rounding to them.

use dashu_float::round::mode::Zero;
use spmd_tools::{PRECISION, Real, round_to_f64};

/// `f32` or `f64`.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Single,
    Double,
}

impl Format {
    /// Returns `single` for `f32`, and `double` for `f64`.
    pub fn select<T>(self, single: T, double: T) -> T {
        if self == Self::Single { single } else { double }
    }

    /// The bits of precision.
    pub fn digits(self) -> usize {
        self.select(24, 53)
    }

    /// The largest relative error of one rounding.
    pub fn roundoff(self) -> f64 {
        1.0 / (1u64 << self.digits()) as f64
    }

    /// The number of this format that is nearest to `x`.
    pub fn round(self, x: &Real) -> Real {
        x.clone().with_precision(self.digits()).value().with_precision(PRECISION).value()
    }

    /// Formats the number of this format that is nearest to `x` as the shortest Rust literal.
    pub fn format_literal(self, x: &Real) -> String {
        let x = round_to_f64(&self.round(x));
        self.select(format!("{:?}", x as f32), format!("{x:?}"))
    }
}

/// Truncates `x` to `digits` bits, so that the remainder has the sign of `x`.
pub fn truncate(x: &Real, digits: usize) -> Real {
    x.clone().with_rounding::<Zero>().with_precision(digits).value().with_precision(PRECISION).value().with_rounding()
}
