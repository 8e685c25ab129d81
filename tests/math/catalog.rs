//! Every math function, as kernels for both float types, with its error bound and two references.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use spmd::math::{erf, erfc, norm_cdf, norm_inv_cdf};
use spmd::{Dim, Options};
use spmd_tools::{self as exact, Real, round_to_f64, to_real};

/// A function of `x`, or of `x` and `y`.
pub struct Function {
    pub name: &'static str,
    /// Whether the function uses `y`.
    pub is_binary: bool,
    /// The largest error allowed, in ULP.
    pub bound: f64,
    /// The `f32` version.
    pub single: Version,
    /// The `f64` version.
    pub double: Version,
    /// The `f64` result of `std` or `libm`, the reference for special values and for `f32`.
    pub library: fn(f64, f64) -> f64,
    /// The result to far more bits than `f64` has, where it is finite.
    pub exact: fn(&Real, &Real) -> Real,
}

/// A function for one float type. Its arguments and result are passed as `f64`, which represents every `f32`.
pub struct Version {
    pub plain: fn(f64, f64) -> f64,
    pub compiled: fn(&Options) -> Box<Batch>,
}

/// Fills its last argument with the results for each `x` and `y`.
pub type Batch = dyn Fn(&[f64], &[f64], &mut [f64]) + Sync;

macro_rules! version {
    ($float:ty, |$x:ident, $y:ident| $body:expr) => {{
        #[spmd::kernel]
        #[allow(clippy::unnecessary_cast)]
        fn apply(first: &[f64], second: &[f64], i: Dim) -> f64 {
            let ($x, $y) = (first[i] as $float, second[i] as $float);
            let result: $float = $body;
            result as f64
        }
        Version {
            plain: |x, y| apply(&[x], &[y], 0),
            compiled: |options| {
                let kernel = apply::compile(options).unwrap();
                Box::new(move |x, y, out| kernel.with(x, y).run(out).unwrap())
            },
        }
    }};
}

/// A row is `name: bound, |arguments| kernel, exact`, and then the library's version if `kernel` does not call `std`.
macro_rules! function {
    ($name:ident: $bound:literal, |$x:ident| $($rest:tt)+) => {
        Function { is_binary: false, ..function!($name: $bound, |$x, _y| $($rest)+) }
    };
    ($name:ident: $bound:literal, |$x:ident, $y:ident| $body:expr, $exact:expr $(, $library:expr)?) => {
        Function {
            name: stringify!($name),
            is_binary: true,
            bound: $bound as f64,
            single: version!(f32, |$x, $y| $body),
            double: version!(f64, |$x, $y| $body),
            library: |$x, $y| function!(@first $($library,)? $body,),
            exact: |$x, $y| $exact,
        }
    };
    (@first $first:expr, $($second:expr,)?) => { $first };
}

pub static FUNCTIONS: &[Function] = &[
    function!(exp: 1, |x| x.exp(), x.exp()),
    function!(exp2: 1, |x| x.exp2(), to_real(2.0).powf(x)),
    function!(exp_m1: 1, |x| x.exp_m1(), clamp_argument(x).exp_m1()),
    function!(ln: 1, |x| x.ln(), x.ln()),
    function!(log2: 1, |x| x.log2(), x.log2()),
    function!(log10: 1, |x| x.log10(), x.log10()),
    function!(ln_1p: 1, |x| x.ln_1p(), x.ln_1p()),
    function!(log: 3, |x, y| x.log(y), x.ln() / y.ln()),
    function!(powf: 1, |x, y| x.powf(y), compute_power(x, y)),
    function!(powi: 2, |x, y| x.powi(y as i32), compute_power(x, &to_real(truncate_exponent(round_to_f64(y)))), x.powf(truncate_exponent(y))),
    function!(cbrt: 1, |x| x.cbrt(), x.nth_root(3)),
    function!(hypot: 2, |x, y| x.hypot(y), x.hypot(y)),
    function!(sin: 2, |x| x.sin(), x.sin()),
    function!(cos: 2, |x| x.cos(), x.cos()),
    function!(tan: 2, |x| x.tan(), x.tan()),
    function!(asin: 2, |x| x.asin(), x.asin()),
    function!(acos: 2, |x| x.acos(), x.acos()),
    function!(atan: 2, |x| x.atan(), x.atan()),
    function!(atan2: 2, |x, y| x.atan2(y), x.atan2(y)),
    function!(sinh: 2, |x| x.sinh(), x.sinh()),
    function!(cosh: 2, |x| x.cosh(), x.cosh()),
    function!(tanh: 2, |x| x.tanh(), clamp_argument(x).tanh()),
    function!(asinh: 3, |x| x.asinh(), x.asinh(), libm::asinh(x)),
    function!(acosh: 3, |x| x.acosh(), x.acosh(), if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    function!(atanh: 3, |x| x.atanh(), x.atanh(), libm::atanh(x)),
    function!(erf: 2, |x| erf(x), exact::erf(&clamp_argument(x)), libm::erf(x)),
    function!(erfc: 4, |x| erfc(x), exact::erfc(&clamp_argument(x)), libm::erfc(x)),
    function!(norm_cdf: 4, |x| norm_cdf(x), exact::norm_cdf(&clamp_argument(x)), compute_library_cdf(x)),
    function!(norm_inv_cdf: 4, |x| norm_inv_cdf(x), exact::norm_inv_cdf(x), compute_library_quantile(x)),
];

/// Clamps `x` to a range outside which the saturating functions are constant.
fn clamp_argument(x: &Real) -> Real {
    to_real(round_to_f64(x).clamp(-1000.0, 1000.0))
}

/// The exponent that `powi` gets for `y`.
fn truncate_exponent(y: f64) -> f64 {
    f64::from(y as i32)
}

fn compute_power(x: &Real, y: &Real) -> Real {
    let sign = if round_to_f64(x) < 0.0 && round_to_f64(y) % 2.0 != 0.0 { -1 } else { 1 };
    sign * to_real(round_to_f64(x).abs()).powf(y)
}

fn compute_library_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// No library has the inverse, so this corrects our own by a Newton step on the library's `erf` and `erfc`.
fn compute_library_quantile(p: f64) -> f64 {
    match p {
        0.0 => f64::NEG_INFINITY,
        0.5 => 0.0,
        1.0 => f64::INFINITY,
        0.0..0.5 => {
            let x = norm_inv_cdf(p);
            let excess =
                if p < 0.25 { compute_library_cdf(x) - p } else { 0.5 * libm::erf(x * FRAC_1_SQRT_2) - (p - 0.5) };
            x - excess * TAU.sqrt() / (-0.5 * x * x).exp()
        }
        0.5..1.0 => -compute_library_quantile(1.0 - p),
        _ => f64::NAN,
    }
}
