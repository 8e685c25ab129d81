//! Saved kernels. `difftest` runs those that still load after their bytes are mutated.

use spmd::dynamic::{Arg, DynKernel};
use spmd::{Dim, ErrorKind};

use crate::common::on_every_target;

/// [`payoff`], as the first release saved it. This file never changes.
const FORMAT_1: &[u8] = include_bytes!("payoff-1.spmd");

#[derive(Clone, Copy, spmd::Value)]
#[repr(u8)]
enum Side {
    Call,
    Put,
}

#[derive(Clone, Copy, spmd::Value)]
#[repr(C)]
struct Contract {
    strike: f64,
    side: Side,
    tier: u8,
}

const FEES: [f64; 3] = [0.5, 0.25, 0.125];

#[spmd::function]
fn compute_intrinsic_value(contract: Contract, spot: f64) -> f64 {
    match contract.side {
        Side::Call => (spot - contract.strike).max(0.0),
        Side::Put => (contract.strike - spot).max(0.0),
    }
}

#[spmd::kernel]
fn payoff(#[constant] spots: &[f64], book: &[Contract], i: Dim) -> f64 {
    let mut sum = 0.0;
    for spot in spots {
        sum += compute_intrinsic_value(book[i], *spot);
    }
    sum - FEES[book[i].tier as usize]
}

/// Checks that `bytes` load as [`payoff`], errors included.
fn assert_is_payoff(bytes: &[u8]) {
    let contract =
        |k: u8| Contract { strike: f64::from(k) * 3.0, side: [Side::Call, Side::Put][k as usize % 2], tier: k % 3 };
    let (spots, mut book) = ([90.0, 100.5, 111.0], Vec::from_iter((0..70).map(contract)));
    let expected = Vec::from_iter((0..70).map(|i| payoff(&spots, &book, i)));
    book.push(Contract { tier: 3, ..book[0] });
    on_every_target(|options| {
        let kernel = DynKernel::from_bytes(bytes)?.compile(options, &[Arg::from(&spots)])?;
        assert_eq!(kernel.with(&[Arg::from(&book)]).collect::<f64>(70)?, expected);
        let fault = kernel.with(&[Arg::from(&book)]).sum(71).unwrap_err();
        assert!(fault.element() == Some(&[70]) && fault.to_string().contains("saving.rs:"), "{fault}");
        assert_eq!(kernel.with(&[Arg::from(&expected)]).sum(70).unwrap_err().kind(), ErrorKind::Argument);
        Ok(())
    });
}

#[test]
fn macro_kernel_round_trips_through_bytes() {
    let bytes = DynKernel::of::<payoff>().unwrap().to_bytes().unwrap();
    assert_is_payoff(&bytes);
    assert_eq!(DynKernel::from_bytes(&bytes).unwrap().to_bytes().unwrap(), bytes);
}

#[test]
fn format_1_still_loads() {
    assert_is_payoff(FORMAT_1);
}

#[test]
fn damaged_and_foreign_bytes_are_errors() {
    let kind = |bytes: &[u8]| DynKernel::from_bytes(bytes).unwrap_err().kind();
    for offset in 0..FORMAT_1.len() {
        let mut changed = FORMAT_1.to_vec();
        changed[offset] ^= 1 << (offset % 8);
        assert_eq!(
            [kind(&changed), kind(&FORMAT_1[..offset]), kind(&FORMAT_1[offset + 1..])],
            [ErrorKind::InvalidKernel; 3]
        );
    }
    assert_eq!(kind(include_bytes!("saving.rs")), ErrorKind::InvalidKernel);
}
