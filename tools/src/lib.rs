//! Real numbers of 256 bits, and the special functions that `dashu` lacks.

use std::sync::LazyLock;

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

/// A binary float of arbitrary precision.
pub type Real = FBig<HalfEven>;

/// The bits in the significand of a [`to_real`].
pub const PRECISION: usize = 256;

static SQRT_PI: LazyLock<Real> = LazyLock::new(|| Real::pi(PRECISION).sqrt());

/// A finite `x`, exactly.
pub fn to_real(x: f64) -> Real {
    Real::try_from(x).expect("the number is finite").with_precision(PRECISION).value()
}

/// The `f64` nearest to `x`.
pub fn round_to_f64(x: &Real) -> f64 {
    x.to_f64().value()
}

/// The error function.
pub fn erf(x: &Real) -> Real {
    if round_to_f64(x).abs() < 5.0 { sum_erf_series(x) } else { 1 - erfc(x) }
}

/// The complementary error function.
pub fn erfc(x: &Real) -> Real {
    match round_to_f64(x) {
        ..=-5.0 => 2 - erfc(&-x),
        ..5.0 => 1 - sum_erf_series(x),
        magnitude => {
            // Laplace's continued fraction, x + (1/2) / (x + (2/2) / (x + ...)), from a depth that gives 170 bits.
            let depth = 30 + (3000.0 / (magnitude * magnitude)) as u32;
            let fraction = (1..=depth).rev().fold(x.clone(), |rest, k| x + to_real(f64::from(k) / 2.0) / rest);
            (-x.sqr()).exp() / (fraction * &*SQRT_PI)
        }
    }
}

/// `2/√π · exp(-x²) · Σ 2ᵏ x²ᵏ⁺¹ / (2k + 1)!!`, whose terms all have one sign.
fn sum_erf_series(x: &Real) -> Real {
    let ratio: Real = 2 * x.sqr();
    let (mut term, mut sum) = (x.clone(), x.clone());
    for k in 1u32.. {
        term = term * &ratio / (2 * k + 1);
        let next = &sum + &term;
        if next == sum {
            break;
        }
        sum = next;
    }
    2 * sum * (-x.sqr()).exp() / &*SQRT_PI
}

/// The standard normal distribution function.
pub fn norm_cdf(x: &Real) -> Real {
    erfc(&(-x / to_real(2.0).sqrt())) / 2
}

/// The inverse of [`norm_cdf`], for `0 < p < 1`.
pub fn norm_inv_cdf(p: &Real) -> Real {
    let half = to_real(0.5);
    if *p >= half {
        return if *p == half { to_real(0.0) } else { -norm_inv_cdf(&(1 - p)) };
    }
    // The logarithm of `norm_cdf` is concave, so Newton's method on it converges from any start.
    let mut x = -(to_real(-2.0) * (p * to_real(2.0)).ln()).sqrt();
    loop {
        let probability = norm_cdf(&x);
        let density = (x.sqr() / to_real(-2.0)).exp() / (to_real(2.0).sqrt() * &*SQRT_PI);
        let step = (&probability / p).ln() * probability / density;
        x -= &step;
        if round_to_f64(&step).abs() < 1e-20 * round_to_f64(&x).abs() {
            return x;
        }
    }
}
