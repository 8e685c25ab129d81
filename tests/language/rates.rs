//! Rate constraints that hold. Those that fail are in `tests/ui`.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, floats, ints};

#[test]
fn constraints_on_each_construct() {
    #[spmd::kernel]
    fn apply_constraints(#[constant] order: usize, x: &[f32], rounds: u32, i: Dim) -> f32 {
        #[constant]
        let terms = order * 2 + 1;
        #[uniform]
        let mut scale = x[0] + x.len() as f32;
        let mut value = x[i];
        #[constant]
        for k in 0..terms {
            value += k as f32;
        }
        #[uniform]
        for round in 0..rounds {
            #[uniform]
            if round % 2 == 0 {
                scale *= 0.5;
            }
        }
        #[uniform]
        while scale > 10.0 {
            scale -= 7.0;
        }
        #[uniform]
        match rounds {
            0 => value,
            _ => value * scale,
        }
    }
    let x = floats(1);
    check!(apply_constraints[2](&x, 0), N);
    check!(apply_constraints[0](&x, 5), N);
}

#[test]
fn what_stays_uniform_under_varying_control() {
    #[spmd::kernel]
    fn run_nested_loops(x: &[i32], base: i32, i: Dim) -> i32 {
        let mut sum = 0;
        if x[i] > 0 {
            #[uniform]
            let mut inside = base * 2;
            inside += 1;
            sum += inside;
        }
        for j in 0..x[i] {
            #[uniform]
            let counter = j;
            if sum > 300 {
                break;
            }
            sum += counter;
        }
        sum
    }
    let x = ints(1);
    check!(run_nested_loops(&x, 3), N);
}

#[test]
fn constraints_on_a_helpers_parameters() {
    #[spmd::function]
    fn compute_power(x: f32, #[constant] exponent: u32, #[uniform] scale: f32) -> f32 {
        let mut result = scale;
        #[constant]
        for _ in 0..exponent {
            result *= x;
        }
        result
    }

    #[spmd::function]
    fn next_power(x: f32, #[constant] exponent: u32) -> f32 {
        compute_power(x, exponent + 1, 1.0)
    }

    #[spmd::kernel]
    fn compute_powers(#[constant] exponent: u32, x: &[f32], scale: f32, i: Dim) -> f32 {
        #[uniform]
        let shared = next_power(scale, 2);
        compute_power(x[i], exponent, shared) + next_power(x[i], exponent)
    }
    let x = floats(1);
    check!(compute_powers[3](&x, 1.5), N);
}

#[test]
fn a_match_on_a_constant() {
    #[derive(Clone, Copy, spmd::Value)]
    enum Metric {
        Euclidean,
        Manhattan,
    }

    #[spmd::kernel]
    fn measure_distance(#[constant] metric: Metric, samples: &[f32], targets: &[f32], i: Dim) -> f32 {
        let diff = samples[i] - targets[i];
        match metric {
            Metric::Euclidean => diff * diff,
            Metric::Manhattan => spmd::select(diff >= 0.0, diff, 0.0 - diff),
        }
    }
    let (samples, targets) = (floats(1), floats(2));
    check!(measure_distance[Metric::Euclidean](&samples, &targets), N);
    check!(measure_distance[Metric::Manhattan](&samples, &targets), N);
}

#[test]
fn the_other_side_of_a_varying_branch_never_hangs() {
    #[spmd::kernel]
    fn loop_if_guarded(x: &[i32], step: i32, i: Dim) -> i32 {
        let mut n = x[i];
        if n > 1000 {
            let mut uniform = 1;
            while uniform != 0 {
                uniform += step;
            }
            n = uniform;
        }
        if n % 2 == 0 {
            while n != 200 {
                n += 2;
            }
        }
        n
    }
    let x = ints(1);
    check!(loop_if_guarded(&x, 0), N);
}
