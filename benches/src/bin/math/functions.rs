//! The functions that are timed, each as a kernel and as a plain loop, for both float types.

use std::ops::Range;

use anyhow::Result;
use spmd::math::{erf, erfc, norm_cdf, norm_inv_cdf};
use spmd::random::{normal_f32, normal_f64, uniform_f32, uniform_f64};
use spmd::{Dim, Options};

/// Fills its last argument from each `x` and `y`. The three have one length, which is a whole number of vectors.
pub type Map<'a, T> = Box<dyn Fn(&[T], &[T], &mut [T]) + 'a>;

/// A compiled kernel and its assembly.
type Compiled<T> = (Map<'static, T>, String);

/// One function.
pub struct Function {
    pub name: &'static str,
    /// C's name for it.
    pub peer: &'static str,
    /// Where its arguments are drawn from.
    pub range: Range<f64>,
    pub single: Version<f32>,
    pub double: Version<f64>,
}

/// A function for one float type.
pub struct Version<T: 'static> {
    pub compile: fn(&Options) -> Result<Compiled<T>>,
    /// The kernel's plain function, in a loop.
    pub plain: fn(&[T], &[T], &mut [T]),
    /// The same text outside a kernel, where a method is that of `std`.
    pub unmarked: fn(&[T], &[T], &mut [T]),
}

macro_rules! version {
    ($float:ty, |$x:ident, $y:ident, $i:ident| $body:expr) => {{
        #[spmd::kernel]
        fn apply(first: &[$float], second: &[$float], $i: Dim) -> $float {
            let ($x, $y) = (first[$i], second[$i]);
            $body
        }
        Version {
            compile: |options| {
                let kernel = apply::compile(options)?;
                let assembly = kernel.asm().to_string();
                Ok((Box::new(move |x, y, out| kernel.with(x, y).run(out).expect("the lengths agree")), assembly))
            },
            plain: |x, y, out| out.iter_mut().enumerate().for_each(|(i, out)| *out = apply(x, y, i)),
            unmarked: |x, y, out| {
                for ($i, out) in out.iter_mut().enumerate() {
                    let ($x, $y) = (x[$i], y[$i]);
                    *out = $body;
                }
            },
        }
    }};
}

macro_rules! function {
    ($name:literal, $peer:literal, $range:expr, |$x:ident, $y:ident| $body:expr) => {
        function!($name, $peer, $range, |$x, $y, i| $body, $body)
    };
    ($name:literal, $peer:literal, $range:expr, |$x:ident, $y:ident, $i:ident| $single:expr, $double:expr) => {
        Function {
            name: $name,
            peer: $peer,
            range: $range,
            single: version!(f32, |$x, $y, $i| $single),
            double: version!(f64, |$x, $y, $i| $double),
        }
    };
}

/// The sum of a path's first 64 draws.
macro_rules! define_draw_sum {
    ($name:ident, $draw:ident, $float:ty) => {
        #[spmd::function]
        fn $name(path: u64) -> $float {
            let mut sum = 0.0;
            for step in 0..64 {
                sum += $draw(7, path, step);
            }
            sum
        }
    };
}

define_draw_sum!(sum_draws_f32, normal_f32, f32);
define_draw_sum!(sum_draws_f64, normal_f64, f64);

pub const FUNCTIONS: &[Function] = &[
    function!("exp", "exp", -20.0..20.0, |x, _y| x.exp()),
    function!("ln", "log", 0.001..1000.0, |x, _y| x.ln()),
    function!("sin", "sin", -10.0..10.0, |x, _y| x.sin()),
    function!("erf", "erf", -3.0..3.0, |x, _y| erf(x)),
    function!("exp2", "exp2", -20.0..20.0, |x, _y| x.exp2()),
    function!("exp_m1", "expm1", -2.0..2.0, |x, _y| x.exp_m1()),
    function!("log2", "log2", 0.001..1000.0, |x, _y| x.log2()),
    function!("ln_1p", "log1p", -0.9..9.0, |x, _y| x.ln_1p()),
    function!("powf", "pow", 0.1..10.0, |x, y| x.powf(y)),
    function!("cbrt", "cbrt", -1000.0..1000.0, |x, _y| x.cbrt()),
    function!("hypot", "hypot", -10.0..10.0, |x, y| x.hypot(y)),
    function!("cos", "cos", -10.0..10.0, |x, _y| x.cos()),
    function!("tan", "tan", -10.0..10.0, |x, _y| x.tan()),
    function!("asin", "asin", -1.0..1.0, |x, _y| x.asin()),
    function!("atan2", "atan2", -10.0..10.0, |x, y| x.atan2(y)),
    function!("sinh", "sinh", -5.0..5.0, |x, _y| x.sinh()),
    function!("tanh", "tanh", -5.0..5.0, |x, _y| x.tanh()),
    function!("erfc", "erfc", -3.0..6.0, |x, _y| erfc(x)),
    function!("norm_cdf", "", -5.0..5.0, |x, _y| norm_cdf(x)),
    function!("norm_inv_cdf", "", 0.0..1.0, |x, _y| norm_inv_cdf(x)),
    function!("a uniform draw", "", 0.0..1.0, |_x, _y, i| uniform_f32(7, i as u64, 0), uniform_f64(7, i as u64, 0)),
    function!("a normal draw", "", 0.0..1.0, |_x, _y, i| normal_f32(7, i as u64, 0), normal_f64(7, i as u64, 0)),
    function!("64 normal draws", "", 0.0..1.0, |_x, _y, i| sum_draws_f32(i as u64), sum_draws_f64(i as u64)),
];
