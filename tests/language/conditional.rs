//! `#[cfg]` inside a function, and `const fn`.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, ints};

#[test]
fn code_disabled_by_cfg_need_not_compile() {
    #[derive(Clone, Copy, spmd::Value)]
    struct Totals {
        sum: i32,
        #[cfg(not(test))]
        absent: String,
    }

    #[spmd::kernel]
    fn sum_configured(x: &[i32], #[cfg(not(test))] absent: String, #[cfg(test)] step: i32, i: Dim) -> i32 {
        #[cfg(test)]
        let mut sum = x[i];
        #[cfg(not(test))]
        let sum = println!("{absent}");
        #[cfg(debug_assertions)]
        {
            sum += 1;
        }
        #[cfg_attr(test, allow(unused_variables))]
        let unused = 0;
        match sum & 3 {
            #[cfg(any(not(test), false))]
            0 => return -1,
            #[cfg(test)]
            1 => sum += step,
            _ => {}
        }
        let totals = Totals {
            sum,
            #[cfg(not(test))]
            absent,
        };
        totals.sum
    }
    let x = ints(1);
    let start = |i: usize| x[i].wrapping_add(cfg!(debug_assertions).into());
    check!(sum_configured(&x, 10), i in N; start(i).wrapping_add(if start(i) & 3 == 1 { 10 } else { 0 }));
}

#[spmd::function]
const fn crc_step(byte: u32, #[constant] rounds: u32) -> u32 {
    const POLYNOMIAL: u32 = 0xEDB8_8320;
    let mut crc = byte;
    let mut round = 0;
    #[constant]
    while round < rounds {
        crc = if crc & 1 == 1 { POLYNOMIAL ^ (crc >> 1) } else { crc >> 1 };
        round += 1;
    }
    crc
}

#[test]
fn a_const_fn_serves_constants_and_kernels() {
    const ENTRY: u32 = crc_step(1, 8);

    #[spmd::kernel]
    const fn compute_table_entry(i: Dim) -> u32 {
        crc_step(i as u32, 8)
    }
    assert_eq!((ENTRY, const { compute_table_entry(255) }), (0x7707_3096, 0x2D02_EF8D));
    check!(compute_table_entry(), 256);
}
