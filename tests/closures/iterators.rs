//! Iterator chains: results, and for which items each closure runs.

use spmd::{Dim, Options};

use crate::{COUNT, create_floats, create_integers};

#[test]
fn consumers_match_the_plain_function() {
    #[spmd::kernel]
    fn reduce_floats(x: &[f32], i: Dim) -> [f32; 5] {
        let head = &x[..i];
        let total: f32 = head.iter().sum();
        [
            total,
            head.iter().zip(&x[1..]).map(|(a, b)| a * b).sum(),
            head.iter().take(5).product(),
            head.iter().copied().fold(f32::MIN, f32::max),
            head.iter().map(|v| v.abs()).reduce(|a, b| a.min(b) + 0.1).unwrap_or(-1.0),
        ]
    }
    #[spmd::kernel]
    fn search(x: &[i32], i: Dim) -> (usize, bool, bool, usize, i32, i32) {
        let tail = &x[i..];
        (
            tail.iter().filter(|&&v| v > x[i]).count(),
            tail.iter().any(|&v| v == 0),
            tail.windows(2).all(|pair| pair[0] != pair[1] + 16),
            tail.iter().position(|v| *v > 12).unwrap_or(99),
            *tail.iter().rev().find(|v| v.abs() == x[i] + 1).unwrap_or(&-99),
            (0..i).find_map(|k| (x[k] > x[i]).then(|| x[k] * 2)).unwrap_or_default(),
        )
    }
    #[spmd::kernel]
    fn find_extrema(x: &[i32], i: Dim) -> (i32, (i32, usize), i32) {
        let wrapped: i32 = x[..i].iter().map(|v| v * 0x1234_5678).sum();
        let max = (0..i).map(|k| (x[k], k)).max().unwrap_or((0, 0));
        (x[..i].iter().min().copied().unwrap_or(77), max, wrapped)
    }
    assert_matches_plain!(reduce_floats(&create_floats()), COUNT);
    assert_matches_plain!(search(&create_integers()), COUNT);
    assert_matches_plain!(find_extrema(&create_integers()), COUNT);
}

/// Declares a test whose `$chain` calls `$log` in its closures. Both the items and the calls are hashed in order.
macro_rules! test_chain {
    ($($name:ident: |$x:ident, $i:ident, $log:ident| $chain:expr;)*) => {$(
        #[test]
        fn $name() {
            #[spmd::kernel]
            fn hash($x: &[i32], $i: Dim) -> (i32, i32) {
                let (mut calls, mut items) = (1, 1);
                let mut $log = |value: i32| {
                    calls = calls * 31 + value;
                    value
                };
                for item in $chain {
                    if item == 5 {
                        continue;
                    }
                    items = items * 31 + item;
                    if item == 13 {
                        break;
                    }
                }
                (calls, items)
            }
            assert_matches_plain!(hash(&create_integers()), COUNT);
        }
    )*};
}

test_chain! {
    skip_runs_the_closure: |x, i, log| x[..i].iter().map(|&v| log(v)).skip(4);
    take_pulls_no_further_item: |x, i, log| x.iter().copied().filter(|&v| log(v) > 0).take(i % 6);
    step_by_runs_the_closure: |x, i, log| x[i..].iter().map(|&v| log(v)).step_by(1 + i % 3).take(5).skip(1);
    zip_pulls_its_receiver_first: |x, i, log| x.iter().map(|&v| log(v)).zip(0..i as i32).map(|(a, b)| a + b);
    zip_maps_its_argument: |x, i, log| (0..i as i32).zip(x[30..].iter().map(|&v| log(v))).map(|(a, b)| a - b);
    rev_reverses_the_calls: |x, i, log| x[..i].iter().filter_map(|&v| log(v).checked_rem(v - 3)).rev();
    while_adapters_stop_testing: |x, i, log| x[i..].iter().copied().skip_while(|&v| log(v) > 0).take_while(|&v| v < 12);
    enumerate_counts_kept_items: |x, i, log| (i..).take(9).filter(|k| log(x[k % 9]) > 0).enumerate().map(|(a, b)| (a * b) as i32);
}

#[test]
fn closures_fault_only_for_pulled_items() {
    #[spmd::kernel]
    fn divide_skipped(x: &[i32], i: Dim) -> i32 {
        x[..i].iter().map(|v| 100 / v).skip(50).sum()
    }
    #[spmd::kernel]
    fn divide_until_zero(x: &[i32], i: Dim) -> i32 {
        let mut total = 0;
        x[i..].iter().take_while(|&&v| v != 0).map(|v| 100 / v).for_each(|v| total += v);
        total
    }
    assert_faults_like_plain!(divide_skipped(&create_integers()), COUNT, "zero");
    assert_matches_plain!(divide_until_zero(&create_integers()), COUNT);
}

#[test]
fn chain_compiles_to_the_code_of_its_loop() -> Result<(), spmd::Error> {
    #[spmd::kernel]
    fn use_chain(x: &[f32], taps: &[f32], i: Dim) -> f32 {
        taps.iter().enumerate().filter(|&(_, &tap)| tap > 0.0).map(|(k, tap)| tap * x[i + k]).sum()
    }
    #[spmd::kernel]
    fn use_loop(x: &[f32], taps: &[f32], i: Dim) -> f32 {
        let mut sum = -0.0;
        for (k, &tap) in taps.iter().enumerate() {
            if tap > 0.0 {
                sum += tap * x[i + k];
            }
        }
        sum
    }
    let strip_locations = |ir: String| -> Vec<String> {
        ir.lines().map(|line| line.split("//").next().unwrap_or_default().trim().into()).collect()
    };
    let options = Options::default();
    let expected = strip_locations(use_loop::compile(&options)?.ir());
    assert_eq!(strip_locations(use_chain::compile(&options)?.ir()), expected);
    Ok(())
}
