//! Tests and conversions of integers that become fewer instructions in vector code.

use spmd::Dim;

#[spmd::kernel]
fn test_ranges(#[constant] low: i8, #[constant] high: i8, x: &[u8], i: Dim) -> [bool; 4] {
    let (signed, unsigned) = (x[i] as i8, x[i]);
    [
        (low..=high).contains(&signed),
        (low < signed) & (signed < high),
        (low as u8..high as u8).contains(&unsigned),
        (high as u8 >= unsigned) & (unsigned > low as u8),
    ]
}

#[spmd::kernel]
fn has_bits(#[constant] shift: u32, #[constant] bits: i32, x: &[i32], i: Dim) -> [bool; 3] {
    [x[i] >> shift & bits == 0, x[i] as u32 >> shift & bits as u32 != 0, x[i] < bits || x[i] & 1 == 0]
}

#[test]
fn range_tests_match_at_bounds() {
    let x: Vec<_> = (0..=255).collect();
    for (low, high) in [(-128, 127), (0, -1), (-128, -128), (127, 127), (-100, 100), (5, 6), (5, 5), (9, 3), (1, -2)] {
        assert_results!(test_ranges[low, high](&x), x.len());
    }
}

#[test]
fn shifted_bits_are_tested_in_place() {
    let x: Vec<_> = (0..32).flat_map(|bit| [1 << bit, !(1 << bit)]).collect();
    for (shift, bits) in [(1, 1), (31, 1), (31, 2), (28, 0x18), (4, -1), (16, 0xFFFF)] {
        assert_results!(has_bits[shift, bits](&x), x.len());
    }
}

#[spmd::kernel]
fn convert_position(i: Dim) -> [u64; 3] {
    let guarded = if i >= 5 { (i - 5) as f64 } else { -1.0 };
    [(i as f64).to_bits(), ((21 - 3 * i as i64) as f64).to_bits(), guarded.to_bits()]
}

#[test]
fn positions_become_exact_floats() {
    for n in crate::LENGTHS {
        assert_results!(convert_position[](), n);
    }
}
