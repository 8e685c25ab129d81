//! Math functions that the primitive types lack as methods. Kernels, helpers and plain Rust can call each function, and get the same
//! bits on every target.
//!
//! In a kernel or helper, `x.exp()`, `x.sin()` and similar methods call this module too. `docs/math.md` lists every
//! function with its error.
//!
//! ```
//! use spmd::math::{norm_cdf, norm_inv_cdf};
//!
//! assert_eq!(norm_cdf(0.0f32), 0.5);
//! assert!((norm_inv_cdf(0.975f64) - 1.96).abs() < 1e-4);
//! ```

/// Defines a function that evaluates a polynomial by Horner's rule. The coefficients start at the highest power.
macro_rules! polynomial {
    ($(#[$doc:meta])* $name:ident $(about $center:literal)?: $first:literal, $($rest:literal,)+) => {
        $(#[$doc])*
        #[spmd::function]
        pub fn $name(x: Float) -> Float {
            let (first, offset): (Float, _) = ($first, x $(- $center)?);
            first$(.mul_add(offset, $rest))+
        }
    };
}

mod double;
mod single;

pub use crate::support::mul_hi;

/// Declares functions that take either float type, from the functions of the same names in `single` and `double`.
macro_rules! for_both_floats {
    ($($(#[$doc:meta])* fn $name:ident $parameters:tt -> $result:tt;)+) => {
        crate::support::overload! {$(
            $(#[$doc])*
            pub fn $name $parameters -> $result { f32 => crate::math::single::$name, f64 => crate::math::double::$name }
        )+}
    };
}

for_both_floats! {
    /// The error function, within 2 ULP.
    fn erf(x: T) -> T;
    /// `1 - erf(x)`, within 4 ULP, also where that is tiny.
    fn erfc(x: T) -> T;
    /// The probability that a standard normal variable is below `x`, within 4 ULP, also where that is tiny.
    fn norm_cdf(x: T) -> T;
    /// The inverse of [`norm_cdf()`], within 4 ULP. It is −∞ at 0, ∞ at 1, and NaN beyond them.
    fn norm_inv_cdf(p: T) -> T;
}

/// The replacements for the float methods whose results in `std` depend on the platform.
#[doc(hidden)]
pub mod methods {
    for_both_floats! {
        fn exp(x: T) -> T;
        fn exp2(x: T) -> T;
        fn exp_m1(x: T) -> T;
        fn ln(x: T) -> T;
        fn log(x: T, base: T) -> T;
        fn log2(x: T) -> T;
        fn log10(x: T) -> T;
        fn ln_1p(x: T) -> T;
        fn powf(x: T, y: T) -> T;
        fn powi(x: T, n: i32) -> T;
        fn cbrt(x: T) -> T;
        fn hypot(x: T, y: T) -> T;
        fn sin(x: T) -> T;
        fn cos(x: T) -> T;
        fn sin_cos(x: T) -> (T, T);
        fn tan(x: T) -> T;
        fn asin(x: T) -> T;
        fn acos(x: T) -> T;
        fn atan(x: T) -> T;
        fn atan2(y: T, x: T) -> T;
        fn sinh(x: T) -> T;
        fn cosh(x: T) -> T;
        fn tanh(x: T) -> T;
        fn asinh(x: T) -> T;
        fn acosh(x: T) -> T;
        fn atanh(x: T) -> T;
    }
}
