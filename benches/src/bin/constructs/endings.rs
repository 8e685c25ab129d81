//! Each ending, beside the iterator or loop that it stands for.

use spmd::Dim;
use spmd::ndarray::{ArrayView2, ArrayViewMut1, s};
use spmd_benches::case;
use spmd_benches::data::generate_square;
use spmd_benches::host::run_native;

use crate::{Construct, N, generate_samples};

/// Integers, so that their sum is the same in any order.
#[spmd::kernel]
fn floor_element(x: &[f32], i: Dim) -> f32 {
    x[i].floor()
}

#[spmd::kernel]
fn halve_element(x: &[i32], i: Dim) -> i32 {
    x[i] >> 1
}

#[spmd::kernel]
fn load_byte(x: &[u8], i: Dim) -> u8 {
    x[i]
}

#[spmd::kernel]
fn exceeds_limit(x: &[f32], limit: f32, i: Dim) -> bool {
    x[i] > limit
}

#[spmd::kernel]
fn compute_pair(x: &[f32], i: Dim) -> (f32, f32) {
    (x[i] + 1.0, x[i] * 2.0)
}

#[spmd::kernel]
fn accumulate(x: &[f32], #[previous] sum: f32, i: Dim) -> f32 {
    sum + x[i]
}

#[spmd::kernel]
fn transpose(matrix: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
    matrix[[x, y]]
}

/// A case whose result is one value, which `$plain` makes of an iterator over the elements.
macro_rules! reduction {
    ($name:literal, $kernel:ident($x:ident $(, $limit:ident = $value:expr)?), |$all:ident| $plain:expr, $($ending:tt)*) => {
        ($name, |visit| {
            let ($x, $($limit)?) = (&generate_samples(N)[..], $($value)?);
            case!(visit, $kernel[]($x $(, $limit)?) into vec![Default::default()],
                plain: |out| run_native(out, move |out| {
                    #[allow(unused_mut, reason = "some endings search")]
                    let mut $all = (0..N).map(|i| $kernel($x, $($limit,)? i));
                    out[0] = $plain;
                }),
                spmd: |call| out[0] = call.$($ending)*)
        })
    };
}

pub const ALL: &[Construct] = &[
    reduction!("sum_f32", floor_element(x), |all| all.sum::<f32>(), sum(N).unwrap()),
    reduction!("sum_i32", halve_element(x), |all| all.map(i64::from).sum::<i64>(), sum(N).unwrap()),
    reduction!("sum_u8", load_byte(x), |all| all.map(u64::from).sum::<u64>(), sum(N).unwrap()),
    reduction!("min_f32", floor_element(x), |all| all.fold(f32::INFINITY, f32::min), min(N).unwrap().unwrap()),
    reduction!("max_i32", halve_element(x), |all| all.fold(i32::MIN, i32::max), max(N).unwrap().unwrap()),
    reduction!("any", exceeds_limit(x, limit = 2e3), |all| all.any(|hit| hit), any(N).unwrap()),
    reduction!("all", exceeds_limit(x, limit = -2e3), |all| all.all(|hit| hit), all(N).unwrap()),
    reduction!(
        "position",
        exceeds_limit(x, limit = 2e3),
        |all| all.position(|hit| hit).unwrap_or(N),
        position(N).unwrap().unwrap_or(N)
    ),
    reduction!("count", exceeds_limit(x, limit = 0.0), |all| all.filter(|&hit| hit).count(), count(N).unwrap()),
    ("collect", |visit| {
        let x = &generate_samples(N)[..];
        case!(visit, floor_element[](x) into Vec::new(),
            plain: |out| run_native(out, move |out| *out = (0..N).map(|i| floor_element(x, i)).collect()),
            spmd: |call| *out = call.collect(N).unwrap());
    }),
    ("filter", |visit| {
        let (x, limit) = (&generate_samples(N)[..], 0.0);
        case!(visit, exceeds_limit[](x, limit) into Vec::new(),
            plain: |out| run_native(out, move |out| *out = (0..N).filter(|&i| exceeds_limit(x, limit, i)).collect()),
            spmd: |call| *out = call.filter(N).unwrap());
    }),
    ("filter_into", |visit| {
        let (x, limit) = (&generate_samples(N)[..], 980.0);
        case!(visit, exceeds_limit[](x, limit) into Vec::new(),
        plain: |out| run_native(out, move |out| {
            out.clear();
            out.extend((0..N).filter(|&i| exceeds_limit(x, limit, i)));
        }),
        spmd: |call| {
            out.clear();
            call.filter_into(N, out).unwrap();
        });
    }),
    ("run_two_outputs", |visit| {
        let x = &generate_samples(N)[..];
        case!(visit, compute_pair[](x) into vec![0.0; 2 * N],
            plain: |out| run_native(&mut out[..], move |out| {
                let (first, second) = out.split_at_mut(N);
                first.iter_mut().zip(second).enumerate().for_each(|(i, (a, b))| (*a, *b) = compute_pair(x, i));
            }),
            spmd: |call| call.run(out.split_at_mut(N)).unwrap());
    }),
    ("run_in_place", |visit| {
        let x = &generate_samples(N)[..];
        case!(visit, accumulate[](x) into vec![0.0; N],
            plain: |out| run_native(&mut out[..], move |out| {
                out.iter_mut().enumerate().for_each(|(i, sum)| *sum = accumulate(x, *sum, i));
            }),
            spmd: |call| call.run(out).unwrap());
    }),
    ("run_strided_output", |visit| {
        let x = &generate_samples(N)[..];
        case!(visit, floor_element[](x) into vec![0.0; 3 * N],
            plain: |out| run_native(&mut out[..], move |out| {
                out.iter_mut().step_by(3).enumerate().for_each(|(i, slot)| *slot = floor_element(x, i));
            }),
            spmd: |call| call.run(ArrayViewMut1::from(&mut out[..]).slice_move(s![..;3])).unwrap());
    }),
    ("run_transposed", |visit| {
        let matrix = generate_square(N.isqrt(), fastrand::f32);
        let matrix = matrix.view();
        case!(visit, transpose[](matrix).grid(N.isqrt()));
    }),
];
