//! Finds the shortest polynomial that meets a tolerance.
//!
//! Lawson's iteration turns weighted least squares into a minimax fit, by moving weight to where the error is large.
//! The coefficients are then rounded one at a time from the lowest, and the higher ones make up for each rounding.

use std::iter::successors;
use std::sync::LazyLock;

use spmd_tools::{PRECISION, Real, round_to_f64, to_real};

use crate::format::Format;

const NODES: usize = 160;
const LAWSON_ITERATIONS: usize = 24;
const MAX_TERMS: usize = 48;

/// The Chebyshev nodes in (−1, 1). `NODES` is even, so 0 is not a node.
static CHEBYSHEV: LazyLock<Vec<Real>> =
    LazyLock::new(|| (0..NODES).map(|k| (Real::pi(PRECISION) * (2 * k + 1) / (2 * NODES)).cos()).collect());

/// The target of a polynomial at one point.
pub struct Sample {
    /// The ideal value.
    pub target: Real,
    /// The relative error of the final result, per unit of error in the polynomial.
    pub weight: Real,
}

impl Sample {
    /// For a polynomial `p` that is used as `value = head + factor * p`.
    pub fn new(value: Real, head: Real, factor: Real) -> Self {
        Self { target: (&value - head) / &factor, weight: factor / value }
    }
}

/// A polynomial whose coefficients are numbers of one format.
pub struct Polynomial {
    /// From the highest power down.
    pub coefficients: Vec<Real>,
    /// The largest weighted error, in units of the format's roundoff.
    pub error: f64,
}

/// The shortest polynomial in `x - center` whose weighted error over `range` is within `tolerance` roundoffs, before
/// its coefficients are rounded.
pub fn fit_polynomial(
    format: Format,
    range: [f64; 2],
    center: f64,
    tolerance: f64,
    sample: impl Fn(&Real) -> Sample,
) -> Polynomial {
    let [low, high] = range.map(to_real);
    let points = CHEBYSHEV.iter().map(|node| (&low + &high + (&high - &low) * node) / 2);
    let problem = Problem { format, points: points.map(|x: Real| (&x - to_real(center), sample(&x))).collect() };
    (1..=MAX_TERMS).find_map(|terms| problem.fit_minimax(terms, tolerance)).expect("the function is smooth enough")
}

struct Problem {
    format: Format,
    points: Vec<(Real, Sample)>,
}

impl Problem {
    /// Returns the minimax polynomial with `terms` coefficients, if its error is within `tolerance`.
    fn fit_minimax(&self, terms: usize, tolerance: f64) -> Option<Polynomial> {
        let mut weights = vec![1.0 / NODES as f64; NODES];
        let mut errors = Vec::new();
        for _ in 0..LAWSON_ITERATIONS {
            errors = self.compute_errors(&self.solve_least_squares(terms, &weights, Real::clone));
            // The least-squares error is a lower bound on the minimax error.
            if weights.iter().zip(&errors).map(|(weight, error)| weight * error * error).sum::<f64>().sqrt() > tolerance
            {
                return None;
            }
            let total: f64 = weights.iter().zip(&errors).map(|(weight, error)| weight * error).sum();
            weights = weights.iter().zip(&errors).map(|(weight, error)| weight * error / total).collect();
        }
        let largest = |errors: Vec<f64>| errors.into_iter().fold(0.0, f64::max);
        let coefficients = self.solve_least_squares(terms, &weights, |exact| self.format.round(exact));
        (largest(errors) <= tolerance)
            .then(|| Polynomial { error: largest(self.compute_errors(&coefficients)), coefficients })
    }

    /// The weighted error at each point, in roundoffs.
    fn compute_errors(&self, coefficients: &[Real]) -> Vec<f64> {
        let error = |(x, sample): &(Real, Sample)| {
            let value = coefficients.iter().fold(to_real(0.0), |sum, coefficient| sum * x + coefficient);
            round_to_f64(&((value - &sample.target) * &sample.weight)).abs() / self.format.roundoff()
        };
        self.points.iter().map(error).collect()
    }

    /// Solves the normal equations, passing each coefficient through `round` as soon as it is known.
    fn solve_least_squares(&self, terms: usize, weights: &[f64], round: impl Fn(&Real) -> Real) -> Vec<Real> {
        let mut moments = vec![to_real(0.0); 2 * terms - 1];
        let mut right_side = vec![to_real(0.0); terms];
        for ((x, sample), &weight) in self.points.iter().zip(weights) {
            let powers = successors(Some(to_real(weight) * sample.weight.sqr()), |power| Some(power * x));
            for (k, (moment, power)) in moments.iter_mut().zip(powers).enumerate() {
                if k < terms {
                    right_side[k] += &power * &sample.target;
                }
                *moment += power;
            }
        }
        // Row `k` holds the lower triangle of the symmetric matrix. Eliminating the highest power first leaves an
        // equation in the lowest alone.
        let mut rows: Vec<Vec<Real>> = (0..terms).map(|k| moments[k..=2 * k].to_vec()).collect();
        for pivot in (0..terms).rev() {
            for k in 0..pivot {
                let factor = &rows[pivot][k] / &rows[pivot][pivot];
                rows[k] = rows[k].iter().zip(&rows[pivot]).map(|(entry, above)| entry - &factor * above).collect();
                right_side[k] = &right_side[k] - factor * &right_side[pivot];
            }
        }
        let mut solution = Vec::new();
        for (k, (row, right_side)) in rows.iter().zip(right_side).enumerate() {
            let rest = solution.iter().zip(row).fold(right_side, |rest, (known, entry)| rest - entry * known);
            solution.push(round(&(rest / &row[k])));
        }
        solution.reverse();
        solution
    }
}
