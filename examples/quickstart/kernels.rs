//! Five kernels. Each is an ordinary function of one element.

use spmd::Dim;

/// Arithmetic on a slice, a uniform and the position.
#[spmd::kernel]
pub fn scale(x: &[f32], s: f32, i: Dim) -> f32 {
    x[i] * s + i as f32
}

/// How [`measure()`] weighs a difference.
#[derive(Clone, Copy, Debug, spmd::Value)]
pub enum Metric {
    /// By its square.
    Euclidean,
    /// By its absolute value.
    Manhattan,
}

/// The metric is compiled in, so the `match` is gone from the code.
#[spmd::kernel]
pub fn measure(#[constant] metric: Metric, samples: &[f32], targets: &[f32], i: Dim) -> f32 {
    let diff = samples[i] - targets[i];
    match metric {
        Metric::Euclidean => diff * diff,
        Metric::Manhattan => spmd::select(diff >= 0.0, diff, 0.0 - diff),
    }
}

/// A square root. Each element iterates until it converges.
#[spmd::kernel]
pub fn newton(x: &[f32], i: Dim) -> f32 {
    let mut guess = 1.0f32;
    while (guess * guess - x[i]).abs() > 1e-5 * x[i] {
        guess = 0.5 * (guess + x[i] / guess);
    }
    guess
}

/// The mean of each row's group, or 0 for a row that has none.
#[spmd::kernel]
pub fn group_mean(group: &[i32], totals: &[f32], counts: &[f32], i: Dim) -> f32 {
    let g = group[i];
    if g > 0 { totals[g as usize] / counts[g as usize] } else { 0.0 }
}

/// A pre-trade check: the order is priced within 5% of the last trade, is not too large, and keeps the position in
/// its symbol within the limit.
#[spmd::kernel]
#[allow(clippy::too_many_arguments, reason = "each column is a slice")]
pub fn risk(
    price: &[f32],
    quantity: &[i32],
    symbol: &[u32],
    last: &[f32],
    held: &[i32],
    max_notional: f32,
    max_position: i32,
    i: Dim,
) -> bool {
    let s = symbol[i] as usize;
    let in_band = (price[i] - last[s]).abs() <= 0.05 * last[s];
    let small = price[i] * quantity[i].abs() as f32 <= max_notional;
    let within_limit = (held[s] + quantity[i]).abs() <= max_position;
    in_band && small && within_limit
}
