//! Prices American puts on a binomial tree, one option to a lane: `cargo run --release --example american_option`.

use std::time::Instant;

use spmd::Dim;

const STEPS: usize = 100;

#[derive(Clone, Copy, spmd::Value)]
struct Put {
    spot: f64,
    strike: f64,
    years: f64,
    volatility: f64,
}

/// The Cox–Ross–Rubinstein price. Without early exercise, it is that of a European put.
#[spmd::kernel(fma)]
fn price(#[constant] early_exercise: bool, puts: &[Put], rate: f64, i: Dim) -> f64 {
    let Put { spot, strike, years, volatility } = puts[i];
    let dt = years / STEPS as f64;
    let up = (volatility * dt.sqrt()).exp();
    let growth = (rate * dt).exp();
    let p = (growth - 1.0 / up) / (up - 1.0 / up);
    let (rise, fall) = (p / growth, (1.0 - p) / growth);

    // The price and the option's value at each node of a level, from the lowest up.
    let mut prices = [0.0; STEPS + 1];
    let mut values = [0.0; STEPS + 1];
    let mut at_expiry = spot / up.powi(STEPS as i32);
    for node in 0..=STEPS {
        prices[node] = at_expiry;
        values[node] = (strike - at_expiry).max(0.0);
        at_expiry *= up * up;
    }
    for level in (0..STEPS).rev() {
        for node in 0..=level {
            let held = rise * values[node + 1] + fall * values[node];
            prices[node] *= up;
            let exercised = strike - prices[node];
            values[node] = if early_exercise && exercised > held { exercised } else { held };
        }
    }
    values[0]
}

/// The Black–Scholes price of a European put.
fn compute_closed_form_price(put: Put, rate: f64) -> f64 {
    let deviation = put.volatility * put.years.sqrt();
    let discounted = put.strike * (-rate * put.years).exp();
    let d1 = (put.spot / discounted).ln() / deviation + deviation / 2.0;
    discounted * spmd::math::norm_cdf(deviation - d1) - put.spot * spmd::math::norm_cdf(-d1)
}

fn main() -> Result<(), spmd::Error> {
    let rate = 0.06;
    let put = |k: i32| Put { spot: 36.0 + f64::from(k) / 125.0, strike: 40.0, years: 1.0, volatility: 0.2 };
    let puts: Vec<Put> = (0..1000).map(put).collect();

    let start_time = Instant::now();
    let american = price::with(true, &puts, rate).collect(puts.len())?;
    let kernel_time = start_time.elapsed();
    let start_time = Instant::now();
    let plain: Vec<f64> = (0..puts.len()).map(|i| price(true, &puts, rate, i)).collect();
    println!("{} options: {kernel_time:.2?} with compiling, {:.2?} in a plain loop", puts.len(), start_time.elapsed());
    assert_eq!(american, plain);

    // The tree approaches the closed form, and the right to exercise early is worth something.
    let european = price::with(false, &puts, rate).collect(puts.len())?;
    for (k, &put) in puts.iter().enumerate() {
        assert!((european[k] - compute_closed_form_price(put, rate)).abs() < 0.01);
        assert!(american[k] > european[k] && american[k] >= put.strike - put.spot);
    }
    for k in (0..puts.len()).step_by(250) {
        println!("spot {:.0}: American {:.3}, European {:.3}", puts[k].spot, american[k], european[k]);
    }
    Ok(())
}

#[test]
fn tree_price_matches_closed_form() -> Result<(), spmd::Error> {
    main()
}
