//! Seeded inputs, and errors in units in the last place.

use std::f64::consts::{FRAC_PI_2, LN_2};

use spmd::random::{philox4x32, uniform_f64};
use spmd_tools::{round_to_f64, to_real};

use crate::catalog::{Function, Version};

/// `f32` or `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Single,
    Double,
}

/// An error in ULP, and the arguments that gave it.
#[derive(Clone, Copy, Debug, Default)]
pub struct UlpError {
    pub ulp: f64,
    pub arguments: (f64, f64),
}

impl UlpError {
    pub fn max(self, other: Self) -> Self {
        if other.ulp > self.ulp { other } else { self }
    }
}

impl Format {
    fn select<T>(self, single: T, double: T) -> T {
        if self == Self::Single { single } else { double }
    }

    pub fn get_version(self, function: &Function) -> &Version {
        self.select(&function.single, &function.double)
    }

    pub fn round(self, x: f64) -> f64 {
        self.select(f64::from(x as f32), x)
    }

    /// Returns the spacing of this format's numbers around `x`.
    fn compute_ulp(self, x: f64) -> f64 {
        let binade = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
        binade.max(self.select(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE))
            * self.select(f32::EPSILON.into(), f64::EPSILON)
    }

    /// Returns the largest error among `results`, which `function` returned for each `x` and `y`.
    pub fn find_max_error(self, function: &Function, x: &[f64], y: &[f64], results: &[f64]) -> UlpError {
        let errors = x.iter().zip(y).zip(results);
        errors
            .map(|((&x, &y), &result)| UlpError { ulp: self.compute_error(function, x, y, result), arguments: (x, y) })
            .fold(UlpError::default(), UlpError::max)
    }

    /// Returns the error of `result` in ULP. It is infinite for a wrong sign, and for a missing NaN, zero or infinity.
    fn compute_error(self, function: &Function, x: f64, y: f64, result: f64) -> f64 {
        let y = if function.is_binary { y } else { 0.0 };
        let library = (function.library)(x, y);
        let require_exact = |is_correct| if is_correct { 0.0 } else { f64::INFINITY };
        if library.is_nan() || result.is_nan() || library.is_sign_negative() != result.is_sign_negative() {
            require_exact(library.is_nan() && result.is_nan())
        } else if library == 0.0 && result != 0.0 && (x == 0.0 || !x.is_finite() || result.abs() > 5e-324) {
            f64::INFINITY
        } else if result == 0.0 && library == 0.0 || self.round(library).is_infinite() || result.is_infinite() {
            require_exact(result == self.round(library))
        } else if self == Self::Single || x == 0.0 || !x.is_finite() || !y.is_finite() {
            (result - library).abs() / self.compute_ulp(library)
        } else {
            let exact = (function.exact)(&to_real(x), &to_real(y));
            // Rounding `exact` up to a power of two would double the unit.
            let unit = self.compute_ulp(round_to_f64(&(&exact - (exact.clone() >> 54))));
            round_to_f64(&((to_real(result) - exact) / to_real(unit))).abs()
        }
    }

    /// Returns the argument pairs with these `indices` in the seeded sequence.
    pub fn generate_samples(self, indices: std::ops::Range<u64>) -> (Vec<f64>, Vec<f64>) {
        let pair = |index| {
            let x = self.generate_sample(index, 0);
            // Half of the second arguments keep `xʸ` near to the range of the format.
            let power = (2.0 * uniform_f64(2, index, 0) - 1.0) * self.get_max_log_magnitude() / x.abs().ln();
            (
                x,
                self.round(
                    [power, power.round(), self.generate_sample(index, 1), self.generate_sample(index, 2)]
                        [index as usize % 4],
                ),
            )
        };
        indices.map(pair).unzip()
    }

    fn get_max_log_magnitude(self) -> f64 {
        self.select(105.0, 750.0)
    }

    /// Returns a number from one of the regions where some function's error is largest.
    fn generate_sample(self, index: u64, seed: u32) -> f64 {
        let [low, high, region, _] = philox4x32([index as u32, (index >> 32) as u32, 0, 0], [seed, 1]);
        let [signed, size] = [0, 1].map(|draw| uniform_f64(seed.into(), index, draw));
        let signed = 2.0 * signed - 1.0;
        self.round(match region % 10 {
            0 | 1 => self.select(f32::from_bits(low).into(), f64::from_bits(u64::from(high) << 32 | u64::from(low))),
            2 => signed * (80.0 * size - 40.0).exp2(),
            3 => signed * 1.1,
            4 => size * 2.0,
            5 => signed * 7.0,
            6 => signed * (2.0 * self.get_max_log_magnitude()).sqrt(),
            7 => signed * self.get_max_log_magnitude() / LN_2,
            8 => (1.0 + signed * (-self.select(24.0, 53.0) * size).exp2()).copysign(f64::from(low as i32)),
            _ => (signed * (32.0 * size).exp2()).round() * FRAC_PI_2,
        })
    }
}
