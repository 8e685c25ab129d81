use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use spmd::Options;
use spmd_tools::{Real, round_to_f64};

use crate::catalog::{FUNCTIONS, Function};
use crate::common::list_targets;
use crate::ulp::Format::{self, Double, Single};

/// Returns the arguments at which some function switches algorithm, overflows or underflows.
fn get_boundary_values(format: Format) -> Vec<f64> {
    let limits = [f32::MAX, f32::MIN_POSITIVE, 1e-45].map(f64::from).into_iter();
    let limits = limits.chain([f64::MAX, f64::MIN_POSITIVE, 5e-324]);
    let derived = limits.flat_map(|limit| [limit, limit.sqrt(), limit.ln(), limit.ln() + LN_2, limit.log2()]);
    let thresholds = [0.5, 0.625, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 10.125, 14.25, 27.25, 38.5, 65536.0, 1073741824.0];
    // The first three lie very near to a multiple of π/2.
    let angles = [
        16367173.0 * 2f64.powi(72),
        3.247050655625824e23,
        6381956970095103.0 * 2f64.powi(797),
        FRAC_PI_4,
        FRAC_PI_2,
        PI,
        1e9,
        1e22,
    ];
    let nan_with_payload = f64::from_bits(0x7FF8_0001_E000_000F);
    let magnitudes = derived.chain(thresholds).chain(angles).chain([0.0, f64::INFINITY, f64::NAN, nan_with_payload]);
    magnitudes.flat_map(|magnitude| [format.round(magnitude), -format.round(magnitude)]).collect()
}

/// Returns each boundary value and its neighbours as `x` with `y` = 3, then every pair of special values.
fn generate_edge_cases(format: Format) -> (Vec<f64>, Vec<f64>) {
    let neighbours = |x: f64| match format {
        Single => [(x as f32).next_down().into(), x, (x as f32).next_up().into()],
        Double => [x.next_down(), x, x.next_up()],
    };
    let magnitudes = [0.0, 5e-324, 1e-45, 0.5, 1.0, 2.0, 3.0, 7.0, 7.5, 3e38, f64::MAX, f64::INFINITY, f64::NAN];
    let specials = || magnitudes.into_iter().flat_map(|magnitude| [format.round(magnitude), -format.round(magnitude)]);
    let pairs = specials().flat_map(|x| specials().map(move |y| (x, y)));
    get_boundary_values(format).into_iter().flat_map(neighbours).map(|x| (x, 3.0)).chain(pairs).unzip()
}

fn compute_plain_results(format: Format, function: &Function, x: &[f64], y: &[f64]) -> Vec<f64> {
    x.iter().zip(y).map(|(&x, &y)| (format.get_version(function).plain)(x, y)).collect()
}

fn assert_within_bounds(format: Format, (x, y): (Vec<f64>, Vec<f64>)) {
    let worst = |function| format.find_max_error(function, &x, &y, &compute_plain_results(format, function, &x, &y));
    let errors = FUNCTIONS.iter().map(|function| (function, worst(function)));
    let failures: Vec<_> = errors
        .filter(|(f, error)| error.ulp > f.bound)
        .map(|(f, error)| (f.name, error.ulp, error.arguments))
        .collect();
    assert!(failures.is_empty(), "{format:?}: {failures:?}");
}

#[test]
fn f32_samples_are_within_bounds() {
    assert_within_bounds(Single, Single.generate_samples(0..30_000));
}

#[test]
fn f64_samples_are_within_bounds() {
    assert_within_bounds(Double, Double.generate_samples(0..1_000));
}

#[test]
fn edge_cases_are_within_bounds() {
    assert_within_bounds(Single, generate_edge_cases(Single));
    assert_within_bounds(Double, generate_edge_cases(Double));
}

/// The integer of at most `digits` bits times `2^exponent` that is nearest to a multiple of π/2.
fn find_worst_reduction_argument(digits: i32, exponent: i32) -> f64 {
    // The denominators of the convergents of a continued fraction are the best of their size.
    let mut rest = (Real::pi(1400).inv() << (exponent + 1) as isize).fract();
    let (mut previous, mut best) = (0.0, 1.0);
    loop {
        rest = rest.inv();
        let next = round_to_f64(&rest.floor()) * best + previous;
        if next >= 2f64.powi(digits) {
            return best * 2f64.powi(exponent);
        }
        (previous, best, rest) = (best, next, rest.fract());
    }
}

#[test]
fn worst_reduction_arguments_are_within_bounds() {
    for (format, digits, exponents) in [(Single, 24, (-20..104).step_by(1)), (Double, 53, (-50..970).step_by(3))] {
        let x: Vec<f64> = exponents.map(|exponent| find_worst_reduction_argument(digits, exponent)).collect();
        for function in FUNCTIONS.iter().filter(|function| ["sin", "cos", "tan"].contains(&function.name)) {
            let error = format.find_max_error(function, &x, &x, &compute_plain_results(format, function, &x, &x));
            assert!(error.ulp <= function.bound, "{} {format:?}: {error:?}", function.name);
        }
    }
}

#[test]
fn every_target_matches_plain_function() {
    for format in [Single, Double] {
        let (mut x, mut y) = generate_edge_cases(format);
        let (more_x, more_y) = format.generate_samples(0..1_001);
        // A run of ordinary arguments lets whole vectors skip the slow paths.
        let ordinary = (0..300).map(|k| format.round(0.2 + f64::from(k) / 400.0));
        x.extend(more_x.into_iter().chain(ordinary.clone()));
        y.extend(more_y.into_iter().chain(ordinary));
        for function in FUNCTIONS {
            let expected = compute_plain_results(format, function, &x, &y);
            for target in list_targets() {
                let mut results = vec![0.0; x.len()];
                (format.get_version(function).compiled)(&Options::default().target(target))(&x, &y, &mut results);
                for (i, (result, expected)) in results.iter().zip(&expected).enumerate() {
                    assert!(
                        result.to_bits() == expected.to_bits() || result.is_nan() && expected.is_nan(),
                        "{} {format:?} of {:?} on {target:?} is {result:?}, not {expected:?}",
                        function.name,
                        (x[i], y[i]),
                    );
                }
            }
        }
    }
}

#[test]
fn known_values_are_exact() {
    let cases = [
        ("exp", 0.0, 0.0, 1.0),
        ("exp2", 10.0, 0.0, 1024.0),
        ("log2", 0.125, 0.0, -3.0),
        ("log10", 1000.0, 0.0, 3.0),
        ("log", 8.0, 2.0, 3.0),
        ("powf", 10.0, 7.0, 1e7),
        ("powf", -3.0, 3.0, -27.0),
        ("powf", 49.0, 0.5, 7.0),
        ("powi", -3.0, 13.0, -1594323.0),
        ("powi", 2.0, -140.0, 0.5f64.powi(140)),
        ("cbrt", -27.0, 0.0, -3.0),
        ("hypot", 3.0, -4.0, 5.0),
        ("sin", FRAC_PI_2, 0.0, 1.0),
        ("cos", 0.0, 0.0, 1.0),
        ("cos", PI, 0.0, -1.0),
        ("asin", 1.0, 0.0, FRAC_PI_2),
        ("acos", -1.0, 0.0, PI),
        ("atan", 1.0, 0.0, FRAC_PI_4),
        ("atan2", 0.0, -1.0, PI),
        ("cosh", 0.0, 0.0, 1.0),
        ("tanh", 25.0, 0.0, 1.0),
        ("erf", 7.0, 0.0, 1.0),
        ("erfc", 0.0, 0.0, 1.0),
        ("norm_cdf", 0.0, 0.0, 0.5),
    ];
    for (name, x, y, expected) in cases {
        let function = FUNCTIONS.iter().find(|function| function.name == name).unwrap();
        for format in [Single, Double] {
            assert_eq!((format.get_version(function).plain)(x, y), format.round(expected), "{name} {format:?} of {x}");
        }
    }
}

#[test]
fn sin_cos_matches_sin_and_cos() {
    #[spmd::kernel]
    fn is_consistent(x: &[f64], i: spmd::Dim) -> bool {
        let (double, single) = (x[i], x[i] as f32);
        let ((sine, cosine), (short_sine, short_cosine)) = (double.sin_cos(), single.sin_cos());
        sine == double.sin() && cosine == double.cos() && short_sine == single.sin() && short_cosine == single.cos()
    }
    let x: Vec<f64> = (-200..200).map(|k| f64::from(k).powi(5) / 7.0).collect();
    assert!(is_consistent::with(&x).all(x.len()).unwrap());
}
