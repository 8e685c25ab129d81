//! Finds the first position whose value at risk is over its desk's limit: `cargo run --release --example first_breach`.

use spmd::Dim;
use spmd::math::norm_inv_cdf;

#[derive(Clone, Copy, spmd::Value)]
struct Position {
    /// Negative for a short position.
    shares: i32,
    price: f32,
    daily_volatility: f32,
    desk: u32,
}

/// Whether a position can lose more than its limit in `days`, at this level of confidence.
#[spmd::kernel]
fn breaches(positions: &[Position], limits: &[f32], confidence: f32, days: f32, i: Dim) -> bool {
    let position = positions[i];
    let swing = norm_inv_cdf(confidence) * days.sqrt() * position.daily_volatility;
    let adverse_return = if position.shares < 0 { swing } else { -swing };
    let loss = -position.shares as f32 * position.price * adverse_return.exp_m1();
    loss > limits[position.desk as usize]
}

fn main() -> Result<(), spmd::Error> {
    let limits = [50_000.0, 100_000.0, 250_000.0];
    // None of these positions can lose as much as the lowest limit.
    let mut positions: Vec<Position> = (0..1_000_000)
        .map(|k| Position {
            shares: k % 801 - 400,
            price: 20.0 + (k % 97) as f32,
            daily_volatility: 0.01 + (k % 5) as f32 / 200.0,
            desk: k as u32 % 3,
        })
        .collect();
    let first_breach =
        |positions: &[Position]| breaches::with(positions, &limits, 0.99, 10.0).position(positions.len());
    assert_eq!(first_breach(&positions)?, None);

    // The 99% quantile is 2.3263, so at 2% a day the swing over ten days is 2.3263 × √10 × 0.02 = 0.14713. A long
    // position loses 13.68% of its worth and a short one 15.85%: of 700,000, only the short one loses over 100,000.
    let large = Position { shares: 7000, price: 100.0, daily_volatility: 0.02, desk: 1 };
    positions[123_456] = large;
    positions[654_321] = Position { shares: -7000, ..large };
    positions[900_000] = Position { desk: 0, ..large };
    let first = first_breach(&positions)?;
    println!("the first breach is at {first:?}");
    assert_eq!(first, Some(654_321));

    let all = breaches::with(&positions, &limits, 0.99, 10.0).par().filter(positions.len())?;
    println!("all the breaches are at {all:?}");
    assert_eq!(all, [654_321, 900_000]);

    // A position on an unknown desk is an error that names it, unless a breach comes first.
    positions[700_000].desk = 9;
    assert_eq!(first_breach(&positions)?, first);
    positions[1000].desk = 9;
    println!("{}", first_breach(&positions).expect_err("there is no desk 9"));
    Ok(())
}

#[test]
fn position_finds_first_breach() -> Result<(), spmd::Error> {
    main()
}
