//! `Option`: variables, patterns, methods and `?`.

use spmd::Dim;

use crate::{COUNT, create_integers};

#[spmd::function]
fn halve(value: i32) -> Option<i32> {
    (value % 2 == 0).then_some(value / 2)
}

#[spmd::function]
fn encode(option: Option<i32>) -> i32 {
    match option {
        Some(value @ 0..) => value + 1000,
        Some(value) => value,
        None => 999,
    }
}

#[spmd::function]
fn find_row(rows: &[[i32; 2]], key: i32) -> Option<&[i32; 2]> {
    rows.iter().find(|row| row[0] == key)
}

#[test]
fn methods_match_the_plain_function() {
    #[spmd::function]
    fn combine(x: &[i32], i: usize) -> Option<i32> {
        Some(halve(*x.get(i + 3)?)? + x.first()?)
    }
    #[spmd::kernel]
    fn apply(x: &[i32], i: Dim) -> ([i32; 12], [bool; 7]) {
        let (a, b) = (halve(x[i]), (i % 3 > 0).then(|| 12 / (i % 3) as i32));
        let numbers = [
            encode(a.map(|v| v * 3)),
            encode(a.and_then(halve)),
            encode(a.filter(|v| *v > 1)),
            encode(a.or(b)),
            encode(a.and(b)),
            encode(a.xor(b)),
            encode(a.or_else(|| halve(x[i] + 1))),
            encode(a.zip(b).map(|(a, b)| a - b)),
            encode(a.map(halve).flatten()),
            a.map_or(7, |v| v + 1) + b.map_or_else(|| x[i], |v| v * 2),
            a.unwrap_or_else(|| 100 / x[i]),
            encode(combine(x, i)) + encode(None),
        ];
        let flags = [
            a.is_some(),
            b.is_none(),
            a.is_some_and(|v| v > 2),
            a.is_none_or(|v| v > 2),
            a == b,
            a < b,
            (a, 1) == (Some(2), 1),
        ];
        (numbers, flags)
    }
    assert_matches_plain!(apply(&create_integers()), COUNT);
}

#[test]
fn checked_arithmetic_matches_the_plain_function() {
    #[spmd::function]
    fn widen(option: Option<i8>) -> i32 {
        encode(option.map(i32::from))
    }
    #[spmd::kernel]
    fn check(values: &[i8], i: Dim) -> [i32; 12] {
        let (a, b) = (values[i / 7], values[i % 7]);
        [
            widen(a.checked_add(b)),
            widen(a.checked_sub(b)),
            widen(a.checked_mul(b)),
            widen(a.checked_div(b)),
            widen(a.checked_rem_euclid(b)),
            widen(a.checked_neg()),
            widen(a.checked_abs()),
            widen(a.checked_shl(b as u32)),
            widen(a.checked_pow(3)),
            widen(a.checked_isqrt()),
            a.checked_ilog2().map_or(-1, |log| log as i32),
            i.checked_sub(9).map_or(-1, |k| k as i32),
        ]
    }
    assert_matches_plain!(check(&[i8::MIN, -7, -1, 0, 1, 5, i8::MAX]), 49);
}

#[test]
fn variables_start_as_none() {
    #[spmd::kernel]
    fn track(x: &[i32], b: &[i32; 2], i: Dim) -> (i32, i32, i32, i32) {
        let (mut best, mut tail, mut saved, mut nested): (_, Option<&[i32]>, Option<[i32; 20]>, _) =
            (None, None, None, None);
        let mut total = 0;
        for (k, &value) in x[..i].iter().enumerate() {
            match (best, tail) {
                (Some((previous, _)), Some([first, ..])) if previous >= value => total += first,
                _ => (best, tail) = (Some((value, k)), if k % 2 == 0 { Some(&x[k..]) } else { Some(&b[..]) }),
            }
            let row = [value; 20];
            if value > 10 {
                saved = Some(row);
            }
            if let Some(Some(inner)) = nested {
                total += inner;
            }
            nested = if k == 0 { Some(None) } else { Some(halve(value)) };
        }
        let mut next = Some(x[i] * 8 + 4);
        while let Some(value) = next {
            total += value;
            next = halve(value);
        }
        let Some((value, k)) = best else { return (-1, -1, total, 0) };
        (value, k as i32, total, saved.map_or(0, |row| row[i % 20]))
    }
    #[spmd::kernel]
    fn fill_slots(x: &[i32], i: Dim) -> (i32, i32) {
        let mut slots = [None, Some((1, 2)), None];
        for &value in &x[..i] {
            slots[value.unsigned_abs() as usize % 3] = halve(value).map(|half| (half, value));
        }
        let first = match (slots[0], slots[i % 3]) {
            (Some((a, _)), _) | (_, Some((_, a))) => a,
            _ => -1,
        };
        (first, slots.iter().filter_map(|&slot| slot).map(|(a, b)| a * b).sum())
    }
    assert_matches_plain!(track(&create_integers(), &[1, 2]), COUNT);
    assert_matches_plain!(fill_slots(&create_integers()), COUNT);
}

#[test]
fn payload_of_none_is_not_loaded() {
    #[spmd::kernel]
    fn look_up(rows: &[[i32; 2]], i: Dim) -> (i32, bool) {
        let value = if let Some(&[_, value]) = find_row(rows, i as i32) { value } else { -1 };
        (value, rows.get(i) == Some(&[3, 4]))
    }
    assert_matches_plain!(look_up(&[[1, 2], [3, 4]]), 9);
    assert_matches_plain!(look_up(&[]), 9);
}

#[test]
fn unwrap_and_expect_fault() {
    #[spmd::kernel]
    fn unwrap(x: &[i32], i: Dim) -> i32 {
        if x[i] > 12 { halve(x[i]).unwrap() } else { 0 }
    }
    #[spmd::kernel]
    fn expect(x: &[i32], i: Dim) -> i32 {
        *x.get(2 * i).expect("the index is in range")
    }
    assert_faults_like_plain!(unwrap(&create_integers()), COUNT, "called `Option::unwrap()` on a `None` value");
    assert_faults_like_plain!(expect(&create_integers()), COUNT, "the index is in range");
}

#[test]
fn options_of_numbers_are_parameters_fields_and_results() {
    #[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
    struct Quote {
        size: Option<u8>,
        price: Option<f64>,
    }
    const FALLBACKS: [Option<i16>; 3] = [Some(-3), None, Some(9)];

    #[spmd::kernel]
    fn merge(
        quotes: &[Quote],
        x: &[Option<f32>],
        limit: Option<u8>,
        #[constant] step: Option<f64>,
        i: Dim,
    ) -> (Quote, Option<f32>, [Option<i16>; 20], Option<usize>) {
        let (quote, mut slots) = (quotes[i % 3], [None; 20]);
        slots[i % 20] = FALLBACKS[i % 3];
        let price = if quote == quotes[0] { None } else { quote.price.or(step) };
        let max = x[..i].iter().filter_map(|&value| value).reduce(f32::max);
        (Quote { size: quote.size.filter(|&size| Some(size) > limit), price }, x[i].or(max), slots, None)
    }
    let quotes = [(Some(1), Some(0.5)), (None, Some(2.0)), (Some(7), None)].map(|(size, price)| Quote { size, price });
    let x: Vec<_> = create_integers().into_iter().map(|value| halve(value).map(|half| half as f32)).collect();
    for (limit, step) in [(None, Some(0.25)), (Some(3), None)] {
        let expected: Vec<_> = (0..COUNT).map(|i| merge(&quotes, &x, limit, step, i)).collect();
        crate::common::on_every_target(|options| {
            let (a, b, c, d) = merge::compile(options, step)?.with(&quotes, &x, limit).collect(COUNT)?;
            assert_eq!(Vec::from_iter((0..COUNT).map(|i| (a[i], b[i], c[i], d[i]))), expected);
            Ok(())
        });
    }
}

#[test]
fn previous_output_is_an_option() {
    #[spmd::kernel]
    fn update(x: &[i32], #[previous] old: Option<i32>, i: Dim) -> Option<i32> {
        old.map_or(Some(x[i]), halve)
    }
    let x = create_integers();
    crate::common::on_every_target(|options| {
        let mut outputs: Vec<_> = x.iter().map(|&value| halve(value)).collect();
        let expected: Vec<_> = (0..COUNT).map(|i| update(&x, outputs[i], i)).collect();
        update::compile(options)?.with(&x).run(&mut outputs)?;
        assert_eq!(outputs, expected);
        Ok(())
    });
}
