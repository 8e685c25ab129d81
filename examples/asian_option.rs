//! Prices an Asian call by Monte Carlo, with its standard error: `cargo run --release --example asian_option`.
//!
//! One element is one path. The result has the same bits on every CPU and with any number of threads.

use spmd::Dim;
use spmd::math::norm_cdf;
use spmd::random::normal_f64;

const PATHS: usize = 200_000;

/// A call on the average of the prices at evenly spaced fixings.
#[derive(Clone, Copy, spmd::Value)]
struct Asian {
    spot: f64,
    strike: f64,
    rate: f64,
    volatility: f64,
    years: f64,
    fixings: u64,
}

/// What one path pays on the arithmetic and on the geometric average, each followed by its square.
#[spmd::kernel]
fn payoffs(option: Asian, seed: u64, path: Dim) -> (f64, f64, f64, f64) {
    let count = option.fixings as f64;
    let shock = option.volatility * (option.years / count).sqrt();
    let drift = option.rate * option.years / count - 0.5 * shock * shock;
    let (mut log_return, mut growths, mut log_returns) = (0.0f64, 0.0, 0.0);
    for fixing in 0..option.fixings {
        log_return += drift + shock * normal_f64(seed, path as u64, fixing);
        growths += log_return.exp();
        log_returns += log_return;
    }
    let discount = (-option.rate * option.years).exp();
    let arithmetic = discount * (option.spot * growths / count - option.strike).max(0.0);
    let geometric = discount * (option.spot * (log_returns / count).exp() - option.strike).max(0.0);
    (arithmetic, arithmetic * arithmetic, geometric, geometric * geometric)
}

/// The mean over the paths, and its standard error.
fn estimate_mean(sum: f64, sum_of_squares: f64) -> (f64, f64) {
    let paths = PATHS as f64;
    let mean = sum / paths;
    (mean, ((sum_of_squares / paths - mean * mean) / (paths - 1.0)).sqrt())
}

/// Returns the exact price on the geometric average, which is lognormal, and an upper bound on what the arithmetic
/// average adds to it: the discounted difference between the means of the two averages.
fn compute_closed_form_bounds(option: Asian) -> (f64, f64) {
    let Asian { spot, strike, rate, volatility, years, fixings } = option;
    let n = fixings as f64;
    let variance = volatility * volatility * years * (n + 1.0) * (2.0 * n + 1.0) / (6.0 * n * n);
    let drift = (rate - 0.5 * volatility * volatility) * years * (n + 1.0) / (2.0 * n);
    let geometric_mean = spot * (drift + 0.5 * variance).exp();
    let arithmetic_mean = (1..=fixings).map(|k| spot * (rate * years * k as f64 / n).exp()).sum::<f64>() / n;
    let d2 = ((spot / strike).ln() + drift) / variance.sqrt();
    let payoff = geometric_mean * norm_cdf(d2 + variance.sqrt()) - strike * norm_cdf(d2);
    let discount = (-rate * years).exp();
    (discount * payoff, discount * (arithmetic_mean - geometric_mean))
}

fn main() -> Result<(), spmd::Error> {
    let option = Asian { spot: 100.0, strike: 100.0, rate: 0.05, volatility: 0.2, years: 1.0, fixings: 12 };

    let sums = payoffs::with(option, 2024).par().sum(PATHS)?;

    let ((price, error), (geometric, geometric_error)) = (estimate_mean(sums.0, sums.1), estimate_mean(sums.2, sums.3));
    let (exact, gap) = compute_closed_form_bounds(option);
    println!("arithmetic average: {price:.4} ± {error:.4}, known to lie from {exact:.4} to {:.4}", exact + gap);
    println!("geometric average:  {geometric:.4} ± {geometric_error:.4}, exactly {exact:.4}");
    assert!((geometric - exact).abs() < 4.0 * geometric_error);
    assert!(geometric < price && price < geometric + gap);
    Ok(())
}

#[test]
fn estimate_matches_closed_form_bounds() -> Result<(), spmd::Error> {
    main()
}
