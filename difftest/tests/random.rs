//! A seeded run of random kernels, and proof that such a run finds faults.

#![cfg(unix)]

use std::time::Duration;

use spmd::Target;
use spmd_difftest::{Campaign, Failure, Mutation};
use spmd_ir::ssa::{Function, Inst, Op, Value};
use spmd_ir::types::{Binary, Compare};

/// The first failure among the seeds below `end`.
fn find_first_failure(campaign: &Campaign, end: u64) -> Option<Box<Failure>> {
    (0..end).step_by(100).find_map(|first| campaign.run_seeds(first..first + 100).err())
}

#[test]
fn every_target_agrees_with_the_interpreter() {
    let campaign = Campaign::default();
    let missing: Vec<_> = Target::ALL.into_iter().filter(|target| !target.is_available()).collect();
    eprintln!("targets that this CPU cannot run: {missing:?}");
    if let Some(failure) = find_first_failure(&campaign, 1500) {
        panic!("{}\nshrunk, {}", failure.format_summary(), campaign.shrink_failure(&failure, Duration::from_secs(30)));
    }
}

/// An emulator for another CPU cannot run what this machine's rustc builds.
#[cfg(target_arch = "x86_64")]
#[test]
fn every_target_agrees_with_the_plain_function() {
    spmd_difftest::check_source_mode(0..30).unwrap_or_else(|error| panic!("{error}"));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn macro_rejects_function_over_its_limits() {
    for (body, message) in [
        ("i ^= 1;\n".repeat(40_001), "the limit is 200000 tokens"),
        (format!("i = {}i;", "i ^ ".repeat(1100)), "1024 operators in a row"),
        (format!("{}i = 1; {}", "if i > 0 {\n".repeat(130), "}\n".repeat(130)), "about 128 levels"),
    ] {
        let kernel = format!("#[spmd::function] fn large(mut i: usize) -> usize {{ {body} i }}");
        let errors = spmd_difftest::run_tests("over_limit", &kernel).unwrap_err().to_string();
        assert!(errors.contains(message) && errors.contains("due to 1 previous error"), "{errors}");
    }
}

/// Replaces the op of the last instruction that has the op `old` and whose result is a vector or a mask.
fn replace_last_vector_op(function: &mut Function, old: Op, new: Op) {
    let found = function.insts.iter_mut().rfind(|inst| inst.op == old && !inst.ty.is_scalar());
    found.into_iter().for_each(|inst| inst.op = new);
}

/// Removes the mask of each memory access that satisfies `predicate`.
fn remove_masks(function: &mut Function, predicate: fn(&&mut Inst) -> bool) {
    function.insts.iter_mut().filter(predicate).for_each(|inst| inst.args[2] = Value::NONE);
}

#[test]
fn injected_faults_are_detected() {
    let mut mutations: Vec<(&str, Mutation)> = vec![
        ("`<` becomes `<=`", |f| replace_last_vector_op(f, Op::Compare(Compare::Lt), Op::Compare(Compare::Le))),
        ("`+` becomes `-`", |f| replace_last_vector_op(f, Op::Binary(Binary::Add), Op::Binary(Binary::Sub))),
        ("a bounds check is off by one", |f| {
            let checks = f.insts.iter_mut().filter(|inst| inst.ty.is_scalar() && inst.op == Op::Compare(Compare::Lt));
            checks.for_each(|inst| inst.op = Op::Compare(Compare::Le));
        }),
    ];
    let Some(target) = Target::available().pop().filter(|&target| target != Target::Interpreter) else {
        return eprintln!("no compiler runs here, so no fault is injected");
    };
    if target != Target::Cranelift {
        // Under QEMU, loads are not masked.
        if std::env::var_os("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER").is_none() {
            mutations.push(("a tail reads too far", |f| remove_masks(f, |inst| matches!(inst.op, Op::Load { .. }))));
        }
        mutations.push(("a tail writes too far", |f| remove_masks(f, |inst| matches!(inst.op, Op::Store { .. }))));
    }
    for (fault, mutation) in mutations {
        let campaign = Campaign { targets: vec![(target, 1)], mutation: Some(mutation) };
        let failure = find_first_failure(&campaign, 1000).unwrap_or_else(|| panic!("not found: {fault}"));
        eprintln!("{fault}: found by seed {}", failure.case.seed);
        let unmutated = Campaign { mutation: None, ..campaign };
        assert!(unmutated.run_seeds(failure.case.seed..failure.case.seed + 1).is_ok(), "{failure}");
    }
}
