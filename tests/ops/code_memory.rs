//! The executable memory of every back end, and the causes that a failed compile reports.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;

use spmd::Target;
use spmd_ir::ssa::Function;
use spmd_runtime::codegen::{Backend, DataAddresses, check_executable_memory};

use crate::common::list_targets;

fn list_backends() -> impl Iterator<Item = (Target, &'static dyn Backend)> {
    list_targets().into_iter().filter_map(|target| Some((target, target.backend()?)))
}

#[test]
#[cfg(target_os = "linux")]
fn functions_share_mappings_when_every_other_is_dropped() {
    const FUNCTION_COUNT: usize = 2000;
    let function: Function = "return 0".parse().unwrap();
    for (target, backend) in list_backends() {
        let compile = |_| backend.compile(&function, DataAddresses::default()).unwrap();
        let all = Vec::from_iter((0..FUNCTION_COUNT).map(compile));
        let kept = Vec::from_iter(all.into_iter().step_by(2));
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let parse_start = |line: &str| usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap();
        let starts = Vec::from_iter(maps.lines().map(parse_start));
        let find_mapping = |address: usize| starts.partition_point(|&start| start <= address);
        let mappings: HashSet<_> = kept.iter().map(|code| find_mapping(code.entry() as usize)).collect();
        assert!(mappings.len() <= FUNCTION_COUNT / 32, "{} mappings on {target}", mappings.len());
    }
}

#[test]
fn leaked_code_keeps_its_address() {
    let function: Function = "return 0".parse().unwrap();
    for (target, backend) in list_backends() {
        let compile = || backend.compile(&function, DataAddresses::default()).unwrap();
        let mut code = compile();
        let address = code.entry() as usize;
        code.leak();
        drop(code);
        assert!((0..200).all(|_| compile().entry() as usize != address), "on {target}");
    }
}

#[test]
fn an_oversized_frame_is_a_limit_and_not_a_lack_of_memory() {
    assert!(check_executable_memory().is_ok());
    for (target, backend) in list_backends() {
        let compile = |stack_size| {
            let function = Function { stack_size, .."return 0".parse().unwrap() };
            backend.compile(&function, DataAddresses::default()).err().expect("the frame exceeds the limit")
        };
        let error = compile(2 << 20);
        assert!(error.kind() == ErrorKind::QuotaExceeded && error.to_string().contains("stack frame"), "{error}");
        if target == Target::Cranelift {
            let error = compile(u32::MAX);
            assert!(error.kind() == ErrorKind::QuotaExceeded && error.to_string().contains("Cranelift"), "{error}");
        }
    }
}
