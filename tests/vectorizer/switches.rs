//! A `match` or an `if` chain of constants compiles to a table.

use spmd::Dim;

use crate::common::on_every_target;

#[spmd::kernel]
fn get_month(months: &[i32], i: Dim) -> f32 {
    let (day_count, weight) = match months[i] {
        2 => (28u8, 0.5f32),
        4 | 6 | 9 | 11 => (30, 1.5),
        1 | 3 | 5 => (31, 2.5),
        7..=8 => (31, 3.5),
        ..-3 => (1, -1.0),
        _ => (0, 0.0),
    };
    day_count as f32 + weight
}

#[spmd::kernel]
fn decode_symbol(symbols: &[u8], i: Dim) -> i64 {
    let symbol = symbols[i];
    if symbol == 253 {
        return -7;
    }
    match symbol {
        250 => 1 << 40,
        251 => 5,
        254 => 6,
        255 => 9,
        249 => symbol as i64 * 3,
        248 => 11,
        _ => symbol as i64,
    }
}

#[spmd::kernel]
fn get_weight(grades: &[usize], i: Dim) -> f64 {
    match grades[i] {
        0 => 0.1,
        1 => 0.2,
        2 => 0.4,
        3 => 0.8,
        4 => 1.5,
        5 => 2.5,
        _ => unreachable!(),
    }
}

#[test]
fn constant_arms_become_a_table() {
    let months: Vec<i32> = (-40..40).chain([i32::MIN, i32::MAX]).cycle().take(300).collect();
    let symbols: Vec<u8> = (0..=255).cycle().take(600).collect();
    let mut grades: Vec<usize> = (0..300).map(|k| k * k % 11 % 6).collect();
    assert_results!(get_month[](&months), 300);
    assert_results!(decode_symbol[](&symbols), 600);
    assert_results!(get_weight[](&grades), 300);
    grades[123] = 1 << 32;
    on_every_target(|options| {
        assert_eq!(get_weight::compile(options)?.with(&grades).collect(300).unwrap_err().element(), Some(&[123][..]));
        let ir = get_month::compile(options)?.ir();
        assert!(
            options == &spmd::Options::default().target(spmd::Target::Interpreter) || ir.contains("tables"),
            "{ir}"
        );
        Ok(())
    });
}
