//! Closures: captures, state, and helpers that take them.

use spmd::Dim;

use crate::{COUNT, create_floats, create_integers};

#[spmd::function]
fn integrate(f: impl Fn(f32) -> f32, end: f32) -> f32 {
    (0..4).map(|k| f(end * k as f32 / 4.0)).sum::<f32>() * end / 4.0
}

#[spmd::function]
fn repeat<F>(count: usize, mut step: F) -> i32
where
    F: FnMut(usize) -> i32,
{
    let mut total = 0;
    for k in 0..count {
        total += step(k);
    }
    total
}

#[spmd::function]
fn compose(f: &dyn Fn(f32) -> f32, g: &impl Fn(f32) -> f32, x: f32) -> f32 {
    integrate(|t| g(f(t)), x) + integrate(f, x)
}

#[spmd::function]
fn call_once(f: impl FnOnce() -> i32) -> i32 {
    f()
}

#[spmd::function]
fn find_max<'a, F: Fn(f32) -> f32>(f: F, x: &'a [f32], _other: &[f32]) -> Option<&'a f32> {
    x.iter().reduce(|a, b| if integrate(|t| f(t) * a, 1.0) < f(*b) { b } else { a })
}

#[spmd::function]
fn square(x: f32) -> f32 {
    x * x
}

#[test]
fn closures_capture_return_and_nest() {
    #[spmd::kernel]
    fn apply(x: &[f32], gain: f32, i: Dim) -> (f32, f32) {
        let scale = |value| value * gain + x[i];
        let clip = |value: f32, (low, high): (f32, f32)| -> f32 {
            if value < low {
                return low;
            }
            let shift = |by: f32| scale(value) + by;
            shift(1.0).min(high)
        };
        (scale(2.0), clip(x[i], (-1.0, 3.0)))
    }
    assert_matches_plain!(apply(&create_floats(), 1.5), COUNT);
}

#[test]
fn helpers_take_closures_and_function_names() {
    #[spmd::kernel]
    fn apply(x: &[f32], i: Dim) -> [f32; 6] {
        let shift = |t: f32| t + x[i];
        [
            integrate(|t| (t * x[i]).exp(), 2.0),
            integrate(square, x[i]),
            *find_max(shift, &x[..=i], x).unwrap(),
            integrate(f32::sin, x[i]),
            integrate(spmd::math::erf, x[i]),
            compose(&shift, &square, x[i]),
        ]
    }
    assert_matches_plain!(apply(&create_floats()), COUNT);
}

#[test]
fn captures_are_assigned_under_varying_branches() {
    #[spmd::kernel]
    fn tally(x: &[i32], i: Dim) -> (i32, [i32; 20], i32) {
        let (mut total, mut bins) = (0, [0; 20]);
        let mut add = |k: usize| {
            total += x[k];
            bins[k % 20] += 1;
            total
        };
        if x[i] > 0 {
            add(i);
        }
        let sum = repeat(i % 5, &mut add) + repeat(2, add);
        (total, bins, sum)
    }
    assert_matches_plain!(tally(&create_integers()), COUNT);
}

#[test]
fn each_copy_of_a_move_closure_has_its_own_state() {
    #[spmd::kernel]
    fn count(x: &[i32], i: Dim) -> [i32; 6] {
        let mut state = x[i];
        let mut next = move |k: usize| {
            state = state * 3 + k as i32;
            state
        };
        state += 100;
        let once = call_once(move || {
            state += 1;
            state
        });
        [next(1), repeat(i % 4, next), repeat(i % 3, &mut next), next(2), once, state]
    }
    assert_matches_plain!(count(&create_integers()), COUNT);
}

#[test]
fn closure_keeps_the_referent_of_a_reassigned_slice() {
    #[spmd::kernel]
    fn read(x: &[i32], i: Dim) -> (i32, i32) {
        let mut rest = x;
        let get = |k: usize| rest[k];
        rest = &x[1..];
        (get(i), rest[i])
    }
    assert_matches_plain!(read(&create_integers()), COUNT - 1);
}

#[test]
fn arrays_are_mapped_and_generated_in_order() {
    #[spmd::kernel]
    fn generate(x: &[i32], weights: &[i32; 3], i: Dim) -> ([i32; 3], [i32; 40], i32, i32) {
        let mut state = x[i];
        let long: [i32; 40] = std::array::from_fn(|k| {
            state = state * 5 + k as i32;
            state
        });
        let tails = long.map(|value| &x[value as usize % 7..]);
        let short: [i32; 3] = std::array::from_fn(|k| x[k] + state);
        (weights.map(|w| w * x[i]), long.map(|value| value >> 3), tails[i][0], short.map(i32::abs)[i % 3])
    }
    assert_matches_plain!(generate(&create_integers(), &[2, 3, 5]), COUNT);
}

#[test]
fn rates_are_kept_through_closures() {
    #[spmd::kernel]
    fn scale(x: &[f32], count: usize, i: Dim) -> f32 {
        let double = |value: f32| value * 2.0;
        #[uniform]
        let total = (0..count).map(|k| double(x[k])).sum::<f32>();
        double(x[i]) / total
    }
    assert_matches_plain!(scale(&create_floats(), 5), COUNT);
}
