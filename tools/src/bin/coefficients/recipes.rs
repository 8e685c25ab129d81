//! What each function needs: its constants, and for each polynomial the form, the range and the tolerance.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2};

use spmd_tools::{PRECISION, Real, erf, erfc, norm_cdf, norm_inv_cdf, to_real};

use crate::fit::Sample;
use crate::format::{Format, truncate};
use crate::source::Source;

/// The coefficient file for `format`.
pub fn generate_source(format: Format) -> String {
    let mut source = Source::new(format);
    for recipe in
        [add_exponentials, add_logarithms, add_trigonometry, add_odd_functions, add_error_functions, add_quantiles]
    {
        recipe(&mut source);
    }
    source.text
}

/// The magnitude of the logarithm of the least positive number, rounded up.
fn get_max_log_magnitude(format: Format) -> f64 {
    format.select(104.0, 745.0)
}

/// The bits that a constant may have if its product with any exponent is to be exact.
fn get_high_part_digits(format: Format) -> usize {
    format.digits() - format.select(8, 11)
}

fn add_exponentials(out: &mut Source) {
    let ln_2 = to_real(2.0).ln();
    let high = truncate(&ln_2, get_high_part_digits(out.format));
    out.add_hi_lo_pair("LN_2", "ln 2. The high part times an exponent is exact.", &ln_2, &high);

    let reduced = ([-0.501 * LN_2, 0.501 * LN_2], 0.0);
    out.add_polynomial(("evaluate_exp_quadratic", "`exp(x) = 1 + x + x² p(x)`."), reduced, 0.1, |x| {
        Sample::new(x.exp(), 1 + x, x.sqr())
    });
    out.add_polynomial(("evaluate_exp_cubic", "`exp(x) - 1 = x + x²/2 + x³ p(x)`."), reduced, 0.1, |x| {
        Sample::new(x.exp_m1(), x + x.sqr() / 2, x.cubic())
    });
    out.add_polynomial(("evaluate_exp2_linear", "`2ˣ = 1 + x p(x)`."), ([-0.5, 0.5], 0.0), 0.1, |x| {
        Sample::new((x * &ln_2).exp(), to_real(1.0), x.clone())
    });
}

fn add_logarithms(out: &mut Source) {
    let format = out.format;
    for (name, doc, value) in
        [("LOG2_E", "log₂ e.", to_real(2.0).ln().inv()), ("LOG10_E", "log₁₀ e.", to_real(10.0).ln().inv())]
    {
        out.add_hi_lo_pair(name, doc, &value, &format.round(&value));
    }
    let log10_2 = to_real(2.0).log10();
    let high = truncate(&log10_2, get_high_part_digits(format));
    out.add_hi_lo_pair("LOG10_2", "log₁₀ 2. The high part times an exponent is exact.", &log10_2, &high);

    format.select(add_f32_logarithms as fn(&mut Source), add_f64_logarithms)(out);

    // One Newton step squares the error.
    let tolerance = format.roundoff().recip().sqrt() / 6.0;
    out.add_polynomial(
        ("evaluate_cbrt_seed", "`1 / ∛x² = p(x)`."),
        ([FRAC_1_SQRT_2, SQRT_2], 1.0),
        tolerance,
        |x| Sample::new(x.sqr().nth_root(3).inv(), to_real(0.0), to_real(1.0)),
    );
    out.add_constant("CBRT_4", "∛4.", &to_real(4.0).nth_root(3));
}

fn add_f32_logarithms(out: &mut Source) {
    let cubic = |x: &Real| Sample::new(x.ln_1p(), x - x.sqr() / 2, x.cubic());
    let fractions = [FRAC_1_SQRT_2 - 1.0, SQRT_2 - 1.0];
    out.add_polynomial(("evaluate_ln_cubic", "`ln(1 + x) = x - x²/2 + x³ p(x)`."), (fractions, 0.0), 0.15, cubic);

    // The significands from √½ to √2 are divided into 16 intervals. A factor for each scales it to about 1.
    let edge = |interval: u32| f64::from(f32::from_bits((FRAC_1_SQRT_2 as f32).to_bits() + (interval << 19)));
    let (mut inverses, mut range) = (Vec::new(), [0.0f64; 2]);
    for [low, high] in (0..16).map(|interval| [edge(interval), edge(interval + 1)]) {
        let max_residual = |inverse: f64| (1.0 - low * inverse).max(high * inverse - 1.0);
        let steps = (0..8).map(|digits| f64::from(1 << digits));
        // `m * inverse - 1` is a multiple of `ulp(m) / steps`, and must fit 24 bits.
        let exact = steps.filter_map(|steps| {
            let inverse = (2.0 / (low + high) * steps).round() / steps;
            (max_residual(inverse) * steps <= if low < 1.0 { 1.0 } else { 2.0 }).then_some(inverse)
        });
        let best = exact.min_by(|&a, &b| max_residual(a).total_cmp(&max_residual(b))).expect("1 is exact");
        let inverse = if (low..high).contains(&1.0) { 1.0 } else { best };
        range = [range[0].min(low * inverse - 1.0), range[1].max(high * inverse - 1.0)];
        inverses.push(to_real(inverse));
    }
    let logarithms = inverses.iter().map(|inverse| inverse.inv().ln());
    let (high, low): (Vec<_>, Vec<_>) = logarithms
        .map(|logarithm| {
            let high = (logarithm.clone() << 16).round() >> 16;
            (high.clone(), logarithm - high)
        })
        .unzip();
    out.add_table("LN_INVERSES", "`1/c`, for a `c` in each sixteenth of the significands.", &inverses);
    out.add_table("LN_TABLE_HI", "`ln c`, to as many places as `LN_2_HI`.", &high);
    out.add_table("LN_TABLE_LO", "The rest of `ln c`.", &low);
    let title = ("evaluate_ln_near_cubic", "`ln(1 + x) = x - x²/2 + x³ p(x)`, as `powf` magnifies it.");
    out.add_polynomial(title, (range, 0.0), 0.2, |x| weight_for_powf(Format::Single, cubic(x)));
}

/// A significand `m` has the logarithm `2 atanh(s)`, where `s = (m - 1) / (m + 1)`.
fn add_f64_logarithms(out: &mut Source) {
    let largest = (SQRT_2 - 1.0) / (SQRT_2 + 1.0);
    add_odd_polynomial(out, ("evaluate_atanh_cubic", "`2 atanh(s) = 2s + s³ p(s²)`."), largest, 0.1, 2.0, |s| {
        2 * s.atanh()
    });
    let two_thirds = to_real(2.0) / 3;
    out.add_hi_lo_pair("TWO_THIRDS", "2/3.", &two_thirds, &Format::Double.round(&two_thirds));
    let title = ("evaluate_atanh_quintic", "`2 atanh(s) = 2s + 2s³/3 + s⁵ p(s²)`, as `powf` magnifies it.");
    out.add_polynomial(title, ([0.0, largest * largest], 0.0), 0.1, |z| {
        let s = z.sqrt();
        weight_for_powf(Format::Double, Sample::new(2 * s.atanh(), 2 * (&s + s.cubic() / 3), s * z.sqr()))
    });
}

/// Weights the error of a logarithm by its worst effect on the result of `powf`.
fn weight_for_powf(format: Format, sample: Sample) -> Sample {
    Sample { weight: sample.weight * to_real(get_max_log_magnitude(format)), ..sample }
}

fn add_trigonometry(out: &mut Source) {
    let format = out.format;
    let pi = Real::pi(PRECISION);
    let first = truncate(&pi, format.digits());
    let second = truncate(&(&pi - &first), format.digits());
    out.add_constant("PI_1", "The first of three positive parts of π.", &first);
    out.add_constant("PI_2", "The second part.", &second);
    out.add_constant("PI_3", "The third part.", &(&pi - first - second));
    out.add_constant("FRAC_1_PI", "1/π.", &pi.inv());
    let quarter_turn = &pi / to_real(2.0);
    out.add_hi_lo_pair("FRAC_PI_2", "π/2.", &quarter_turn, &format.round(&quarter_turn));

    let (rows, stride) = format.select((16, 8), (32, 32));
    let inverse = Real::pi((rows * stride) as usize + 2 * PRECISION).inv();
    let mut table = Vec::new();
    for row in 0..rows {
        let turns = inverse.clone() << (row * stride - 1);
        let mut rest = (&turns - turns.round()) << 1;
        for _ in 0..4 {
            table.push(format.round(&rest));
            rest -= format.round(&rest);
        }
    }
    out.add_table("HALF_TURNS", &format!("For each `k`, `2^({stride} k) / π` modulo 2, as a sum of four."), &table);
    out.text += &format!("\n/// The power of two between rows.\npub const HALF_TURNS_STRIDE: u32 = {stride};\n");

    // The error of `FRAC_1_PI` lets a reduced angle overshoot its range.
    let huge = out.add_threshold("HUGE_ANGLE", "From here, three parts of π are too few.", 65536.0, 1073741824.0);
    let overshoot = huge * format.roundoff();
    add_odd_polynomial(
        out,
        ("evaluate_sin_cubic", "`sin(x) = x + x³ p(x²)`."),
        FRAC_PI_2 + overshoot,
        0.15,
        1.0,
        Real::sin,
    );
    add_odd_polynomial(
        out,
        ("evaluate_tan_cubic", "`tan(x) = x + x³ p(x²)`."),
        FRAC_PI_4 + overshoot,
        0.35,
        1.0,
        Real::tan,
    );
}

fn add_odd_functions(out: &mut Source) {
    add_odd_polynomial(out, ("evaluate_asin_cubic", "`asin(x) = x + x³ p(x²)`."), 0.5, 0.15, 1.0, Real::asin);
    add_odd_polynomial(out, ("evaluate_atan_cubic", "`atan(x) = x + x³ p(x²)`."), 1.0, 0.3, 1.0, Real::atan);
    let limit = out.add_threshold("SINH_SMALL", "Below this, `sinh` is a polynomial.", 1.0, 1.0);
    add_odd_polynomial(out, ("evaluate_sinh_cubic", "`sinh(x) = x + x³ p(x²)`."), limit, 0.6, 1.0, Real::sinh);
    let limit = out.add_threshold("TANH_SMALL", "Below this, `tanh` is a polynomial.", 0.625, 0.625);
    add_odd_polynomial(out, ("evaluate_tanh_cubic", "`tanh(x) = x + x³ p(x²)`."), limit, 0.5, 1.0, Real::tanh);
}

/// Fits `function(x) = slope * x + x³ p(x²)` for `|x| ≤ limit`.
fn add_odd_polynomial(
    out: &mut Source,
    title: (&str, &str),
    limit: f64,
    tolerance: f64,
    slope: f64,
    function: fn(&Real) -> Real,
) {
    out.add_polynomial(title, ([0.0, limit * limit], 0.0), tolerance, |z| {
        let x = z.sqrt();
        Sample::new(function(&x), to_real(slope) * &x, x * z)
    });
}

fn add_error_functions(out: &mut Source) {
    let format = out.format;
    let small = out.add_threshold("ERF_SMALL", "Below this, `erf` is a polynomial.", 1.0, 1.0);
    out.add_polynomial(("evaluate_erf_linear", "`erf(x) = x + x p(x²)`."), ([0.0, small * small], 0.0), 0.7, |z| {
        Sample::new(erf(&z.sqrt()), z.sqrt(), z.sqrt())
    });
    let large = out.add_threshold("ERF_LARGE", "From here, `erf` rounds to 1.", 4.0, 6.0);
    out.add_polynomial(("evaluate_erf_exponent", "`erf(x) = 1 - 2^p(x)`."), ([small, large], small), 0.6, |x| {
        // The weight has a floor, since the error of the result is linear only in a small error of the exponent.
        let rest = erfc(x);
        Sample { target: rest.log2(), weight: (rest + to_real(4.0 * format.roundoff())) * to_real(LN_2) }
    });

    let zero = out.add_threshold("ERFC_ZERO", "From here, `erfc` rounds to 0.", 10.125, 27.25);
    let pivot = out.add_threshold("ERFC_PIVOT", "The `k` of `evaluate_erfc_slope`.", 3.0, 3.0);
    let title = ("evaluate_erfc_slope", "`erfc(x) = exp(-x²) / (1 + x p((x - k) / (x + k)))`.");
    add_gaussian_tail(out, title, zero, pivot, |x| Sample::new((-x.sqr()).exp() / erfc(x), to_real(1.0), x.clone()));

    let zero = out.add_threshold("NORM_ZERO", "From here, `norm_cdf(-x)` rounds to 0.", 14.25, 38.5);
    let pivot = out.add_threshold("NORM_PIVOT", "The `k` of `evaluate_norm_slope`.", 2.25, 4.0);
    let title = ("evaluate_norm_slope", "`norm_cdf(-x) = exp(-x²/2) / (2 + x p((x - k) / (x + k)))`.");
    add_gaussian_tail(out, title, zero, pivot, |x| {
        Sample::new((x.sqr() / to_real(-2.0)).exp() / norm_cdf(&-x), to_real(2.0), x.clone())
    });
}

/// Fits `sample(x)` from 0 to `limit`, in the variable `(x - pivot) / (x + pivot)`.
fn add_gaussian_tail(out: &mut Source, title: (&str, &str), limit: f64, pivot: f64, sample: fn(&Real) -> Sample) {
    let range = [-1.0, (limit - pivot) / (limit + pivot)];
    out.add_polynomial(title, (range, 0.0), 0.4, |t| sample(&(to_real(pivot) * (1 + t) / (1 - t))));
}

/// The inverse distribution function is smooth in `w = -ln(4 p (1 - p))`.
fn add_quantiles(out: &mut Source) {
    let format = out.format;
    // The `p` below 1/2 that gives `w`.
    let probability = |w: &Real| -> Real { (-w).exp() / (2 + 2 * (-(-w).exp_m1()).sqrt()) };

    let slope = (Real::pi(PRECISION) * to_real(2.0)).sqrt();
    out.add_constant("SQRT_TAU", "√(2π).", &slope);
    let edge = 7.0;
    out.add_constant("QUANTILE_TAIL", "The `4u(1 - u) = exp(-w)` below which the tails start.", &to_real(-edge).exp());
    let title = ("evaluate_quantile_center", "`norm_inv_cdf(u) = (u - 1/2) (√(2π) + w p(w))`.");
    out.add_polynomial(title, ([0.0, edge], edge / 2.0), 0.5, |w| {
        Sample::new(norm_inv_cdf(&probability(w)) / (probability(w) - to_real(0.5)), slope.clone(), w.clone())
    });

    let range = [get_max_log_magnitude(format), edge].map(|w| w.sqrt().sqrt().recip());
    let title = ("evaluate_quantile_tail", "`|norm_inv_cdf(u)| = √w (1 + p(1 / ∜w))`.");
    out.add_polynomial(title, (range, format.select(0.5, 0.40625)), 0.4, |v| {
        let root = v.sqr().inv();
        Sample::new(-norm_inv_cdf(&probability(&root.sqr())), root.clone(), root)
    });
}
