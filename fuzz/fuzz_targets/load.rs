//! Any bytes produce an error, or a kernel that compiles and agrees with the interpreter between guard pages.

#![no_main]

use spmd::Target;
use spmd::dynamic::DynKernel;
use spmd_difftest::{Campaign, Case};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = DynKernel::from_bytes(bytes);
    // A fuzzer cannot guess a checksum, so `Case::from_payload` computes it.
    if let Some(case) = Case::from_payload(bytes, bytes.len() as u64) {
        Campaign::default().check_case(&case, Target::available()).unwrap();
    }
});
