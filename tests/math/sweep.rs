//! Measures the largest errors of the compiled math functions, for the table in docs/math.md.
//!
//! `cargo run --release --example accuracy -- f32|f64 [FUNCTION...]`

mod catalog;
mod ulp;

use std::process::ExitCode;

use catalog::{FUNCTIONS, Function};
use rayon::prelude::*;
use spmd::{Dim, Options};
use ulp::{Format, UlpError};

const BATCH_SIZE: u64 = 4096;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).map(|argument| argument.to_lowercase()).collect();
    let known = || FUNCTIONS.iter().map(|function| function.name);
    let (format, names) = match arguments.split_first() {
        Some((ty, names)) if (ty == "f32" || ty == "f64") && names.iter().all(|name| known().any(|k| k == name)) => {
            (if ty == "f32" { Format::Single } else { Format::Double }, names)
        }
        _ => {
            eprintln!("usage: accuracy f32|f64 [FUNCTION...]\nfunctions: {}", known().collect::<Vec<_>>().join(" "));
            return ExitCode::FAILURE;
        }
    };
    let mut status = ExitCode::SUCCESS;
    for function in FUNCTIONS.iter().filter(|function| names.is_empty() || names.iter().any(|n| n == function.name)) {
        let (inputs, UlpError { ulp, arguments: at }) = match format {
            Format::Single if !function.is_binary => (1u64 << 32, measure_every_f32(function)),
            Format::Single => (1 << 22, measure_samples(format, function, 1 << 22)),
            Format::Double => (1 << 14, measure_samples(format, function, 1 << 14)),
        };
        println!("{:12} {ulp:.3} ULP (bound {}) over {inputs} inputs, at {at:?}", function.name, function.bound);
        if ulp > function.bound {
            status = ExitCode::FAILURE;
        }
    }
    status
}

/// Returns the largest error that `batch` finds. It receives the first index of each batch below `inputs`.
fn find_max_error_in_batches(inputs: u64, batch: impl Fn(u64) -> UlpError + Sync) -> UlpError {
    (0..inputs / BATCH_SIZE)
        .into_par_iter()
        .map(|index| batch(index * BATCH_SIZE))
        .reduce(UlpError::default, UlpError::max)
}

fn measure_samples(format: Format, function: &Function, inputs: u64) -> UlpError {
    let run = (format.get_version(function).compiled)(&Options::default());
    find_max_error_in_batches(inputs, |first| {
        let ((x, y), mut results) = (format.generate_samples(first..first + BATCH_SIZE), [0.0; BATCH_SIZE as usize]);
        run(&x, &y, &mut results);
        format.find_max_error(function, &x, &y, &results)
    })
}

/// Our `f64` version, which is much faster than a library's, selects the worst result of each batch. The library then
/// measures that result, and the plain function must agree with it.
fn measure_every_f32(function: &Function) -> UlpError {
    let [single, double] = [&function.single, &function.double].map(|version| (version.compiled)(&Options::default()));
    find_max_error_in_batches(1 << 32, |first| {
        let [mut x, mut results, mut references] = [[0.0; BATCH_SIZE as usize]; 3];
        enumerate_f32s::with(first as u32).run(&mut x).unwrap();
        single(&x, &x, &mut results);
        double(&x, &x, &mut references);
        let worst =
            compute_error_key::with(&results, &references).max(x.len()).unwrap().unwrap_or_default() % BATCH_SIZE;
        let [x, result] = [&x, &results].map(|values| [values[worst as usize]]);
        let plain = (function.single.plain)(x[0], x[0]);
        assert!(plain.to_bits() == result[0].to_bits() || plain.is_nan() && result[0].is_nan(), "{x:?} differs");
        Format::Single.find_max_error(function, &x, &x, &result)
    })
}

#[spmd::kernel]
fn enumerate_f32s(first: u32, i: Dim) -> f64 {
    f32::from_bits(first + i as u32) as f64
}

/// Returns a key that increases with the error in ULP, and has `i` in its low bits.
#[spmd::kernel]
fn compute_error_key(results: &[f64], references: &[f64], i: Dim) -> u64 {
    let (result, reference) = (results[i], references[i]);
    let binade = f64::from_bits(reference.to_bits() & f64::INFINITY.to_bits()).max(f32::MIN_POSITIVE as f64);
    let rounded = reference as f32 as f64;
    let error = if result.is_nan() && reference.is_nan() || result == rounded && result.is_infinite() {
        0.0
    } else if result.is_sign_negative() != reference.is_sign_negative() || reference == 0.0 && result != 0.0 {
        f64::INFINITY
    } else {
        ((result - reference) / binade).abs()
    };
    error.to_bits() & !(BATCH_SIZE - 1) | i as u64
}
