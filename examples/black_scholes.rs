//! Prices a book of European options, with their Greeks: `cargo run --release --example black_scholes`.

use std::f64::consts::TAU;

use spmd::Dim;
use spmd::math::norm_cdf;

#[derive(Clone, Copy, PartialEq, spmd::Value)]
enum Right {
    Call,
    Put,
}

#[derive(Clone, Copy, spmd::Value)]
struct Contract {
    right: Right,
    spot: f64,
    strike: f64,
    years: f64,
    volatility: f64,
}

/// The price, delta, gamma, vega, theta and rho of one contract.
#[spmd::kernel]
fn greeks(book: &[Contract], rate: f64, i: Dim) -> (f64, f64, f64, f64, f64, f64) {
    let Contract { right, spot, strike, years, volatility } = book[i];
    let sign = if right == Right::Call { 1.0 } else { -1.0 };
    let deviation = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + rate * years) / deviation + 0.5 * deviation;
    let delta = sign * norm_cdf(sign * d1);
    let borrowed = sign * strike * (-rate * years).exp() * norm_cdf(sign * (d1 - deviation));
    let density = (-0.5 * d1 * d1).exp() / TAU.sqrt();
    let vega = spot * density * years.sqrt();
    let theta = -0.5 * vega * volatility / years - rate * borrowed;
    (spot * delta - borrowed, delta, density / (spot * deviation), vega, theta, years * borrowed)
}

/// Computes the reference price: the discounted payoff, integrated over the normal density by Simpson's rule.
fn integrate_price(contract: Contract, rate: f64) -> f64 {
    const STEPS: i32 = 4000;
    let Contract { right, spot, strike, years, volatility } = contract;
    let deviation = volatility * years.sqrt();
    let median = spot * (rate * years - 0.5 * deviation * deviation).exp();
    let (start, end) = ((strike / median).ln() / deviation, if right == Right::Call { 12.0 } else { -12.0 });
    let step = (end - start) / f64::from(STEPS);
    // The integrand is 0 at both ends.
    let terms = (1..STEPS).map(|k| {
        let z = start + step * f64::from(k);
        f64::from(2 + k % 2 * 2) * (median * (deviation * z).exp() - strike) * (-0.5 * z * z).exp()
    });
    terms.sum::<f64>() * step / 3.0 / TAU.sqrt() * (-rate * years).exp()
}

/// Computes the reference price and Greeks, by central finite differences.
fn compute_finite_difference_greeks(contract: Contract, rate: f64) -> [f64; 6] {
    let Contract { spot, years, volatility, .. } = contract;
    let slope = |price: &dyn Fn(f64) -> f64| (price(1e-4) - price(-1e-4)) / 2e-4;
    let by_spot = |bump| integrate_price(Contract { spot: spot + bump, ..contract }, rate);
    [
        by_spot(0.0),
        slope(&by_spot),
        (by_spot(0.01) - 2.0 * by_spot(0.0) + by_spot(-0.01)) / 1e-4,
        slope(&|bump| integrate_price(Contract { volatility: volatility + bump, ..contract }, rate)),
        slope(&|bump| integrate_price(Contract { years: years - bump, ..contract }, rate)),
        slope(&|bump| integrate_price(contract, rate + bump)),
    ]
}

fn main() -> Result<(), spmd::Error> {
    let rate = 0.04;
    let book: Vec<Contract> = (0..100_000)
        .map(|k| Contract {
            right: if k % 2 == 0 { Right::Call } else { Right::Put },
            spot: 100.0,
            strike: 70.0 + f64::from(k % 61),
            years: f64::from(1 + k % 23) / 8.0,
            volatility: 0.15 + f64::from(k % 7) / 20.0,
        })
        .collect();

    let (price, delta, gamma, vega, theta, rho) = greeks::with(&book, rate).par().collect(book.len())?;

    println!("    strike     price     delta     gamma      vega     theta       rho");
    for i in (0..book.len()).step_by(12_345) {
        let row = [price[i], delta[i], gamma[i], vega[i], theta[i], rho[i]];
        println!("{:10}{}", book[i].strike, row.map(|value| format!("{value:10.4}")).concat());
        for (value, expected) in row.into_iter().zip(compute_finite_difference_greeks(book[i], rate)) {
            assert!((value - expected).abs() < 1e-5 * expected.abs() + 1e-7, "{value} should be {expected}");
        }
    }

    // The totals need no arrays in between.
    let (value, net_delta, ..) = greeks::with(&book, rate).par().sum(book.len())?;
    println!("{} contracts are worth {value:.2}, with a net delta of {net_delta:.2}", book.len());
    Ok(())
}

#[test]
fn greeks_match_numerical_integration() -> Result<(), spmd::Error> {
    main()
}
