//! Finds the volatility behind each quoted call price: `cargo run --release --example implied_volatility`.
//!
//! Each element takes as many Newton steps as it needs.

use std::f64::consts::{SQRT_2, TAU};

use spmd::Dim;
use spmd::math::norm_cdf;

#[derive(Clone, Copy, spmd::Value)]
struct Quote {
    strike: f64,
    years: f64,
    price: f64,
}

/// The volatility at which Black's formula gives the quoted price, or NaN if there is none.
#[spmd::kernel]
fn implied_volatility(quotes: &[Quote], spot: f64, rate: f64, i: Dim) -> f64 {
    let quote = quotes[i];
    let strike = quote.strike * (-rate * quote.years).exp();
    if quote.price <= (spot - strike).max(0.0) || quote.price >= spot {
        return f64::NAN;
    }
    // The unknown is `deviation`, the volatility times √years. From the price's point of inflection, Newton's method
    // nears the root from one side.
    let moneyness = (spot / strike).ln();
    let mut deviation = (2.0 * moneyness.abs()).sqrt().max(1e-9);
    for _ in 0..100 {
        let d1 = moneyness / deviation + 0.5 * deviation;
        let price = spot * norm_cdf(d1) - strike * norm_cdf(d1 - deviation);
        let step = (price - quote.price) * TAU.sqrt() / (spot * (-0.5 * d1 * d1).exp());
        deviation -= step;
        if step.abs() < 1e-7 * deviation {
            return deviation / quote.years.sqrt();
        }
    }
    f64::NAN
}

/// The volatility that the quotes are made from.
fn compute_smile_volatility(strike: f64, years: f64) -> f64 {
    0.2 + 0.3 * (strike / 100.0 - 1.05).powi(2) / years.sqrt()
}

/// The price of a call, from the error function of another library.
fn compute_quoted_price(spot: f64, rate: f64, strike: f64, years: f64) -> f64 {
    let (forward, deviation) = (spot * (rate * years).exp(), compute_smile_volatility(strike, years) * years.sqrt());
    let above = |shift: f64| 0.5 * libm::erfc(((strike / forward).ln() / deviation + shift * deviation) / SQRT_2);
    (forward * above(-0.5) - strike * above(0.5)) * spot / forward
}

fn main() -> Result<(), spmd::Error> {
    let (spot, rate) = (100.0, 0.03);
    let grid = (1..=24).flat_map(|months| (75..=140).map(move |strike| (f64::from(strike), f64::from(months) / 12.0)));
    let mut quotes: Vec<Quote> = grid
        .map(|(strike, years)| Quote { strike, years, price: compute_quoted_price(spot, rate, strike, years) })
        .collect();
    // No volatility explains a price below what exercise would pay.
    quotes.push(Quote { strike: 50.0, years: 1.0, price: 40.0 });

    let mut volatilities = implied_volatility::with(&quotes, spot, rate).collect(quotes.len())?;

    assert!(volatilities.pop().is_some_and(f64::is_nan));
    for (k, (quote, volatility)) in quotes.iter().zip(&volatilities).enumerate() {
        assert!(
            (volatility - compute_smile_volatility(quote.strike, quote.years)).abs() < 1e-9,
            "quote {k} gave {volatility}"
        );
        if quote.years == 0.25 && quote.strike % 10.0 == 0.0 {
            println!("strike {:3}: price {:7.4} implies {:.2}%", quote.strike, quote.price, 100.0 * volatility);
        }
    }
    println!("all {} volatilities are within 1e-9 of those that made the quotes", volatilities.len());
    Ok(())
}

#[test]
fn implied_volatilities_match_smile() -> Result<(), spmd::Error> {
    main()
}
