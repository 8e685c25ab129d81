//! Executable memory: its protection, `fork`, its growth, and a system that denies it.

use std::io::{self, Read, Write};
use std::mem::offset_of;
use std::sync::mpsc;
use std::{ptr, thread};

use spmd::{Dim, ErrorKind, Options, Target};
use spmd_ir::ssa::{Address, Builder, Function, Inst, MemoryRegion, Op, Type, Value};
use spmd_ir::target::{Frame, Status};
use spmd_ir::types::Scalar;
use spmd_runtime::codegen::{Backend, Code, DataAddresses};

use crate::common::list_targets;
use crate::memory_usage::{MemoryUsage, assert_bounded_growth, read_mappings};
use crate::subprocess::run_with_limits;

/// Code that stores a unique tag, which detects code that was overwritten.
struct TaggedCode {
    code: Code,
    tag: u64,
}

impl TaggedCode {
    /// Compiles code that stores `tag` `store_count` times.
    fn new(backend: &'static dyn Backend, tag: u64, store_count: usize) -> Self {
        let (mut b, mut function) = (Builder::default(), Function::default());
        b.start(Some(backend));
        let result = Address::from_base(b.address(MemoryRegion::Frame, offset_of!(Frame, results) as u32));
        let (value, status) = (b.u64(tag), b.constant(Scalar::U32, Status::Done as u64));
        (0..store_count).for_each(|_| b.store(result, Value::NONE, value));
        b.push(Inst::new(Op::Return, Type::VOID, [status]));
        b.finish(&mut function);
        Self { code: backend.compile(&function, DataAddresses::default()).unwrap(), tag }
    }

    fn stores_own_tag(&self) -> bool {
        let mut frame = Frame::default();
        // SAFETY: the code reads no argument, and writes only the frame.
        unsafe { self.code.entry()(ptr::null(), &mut frame) };
        frame.results[0] == self.tag
    }
}

/// Each back end, with its relative compile cost, which divides the number of compiles.
fn list_backends() -> impl Iterator<Item = (&'static dyn Backend, u64)> {
    let cost_factor = |target| if target == Target::Cranelift { 50 } else { 1 };
    list_targets().into_iter().filter_map(move |target| Some((target.backend()?, cost_factor(target))))
}

/// The permitted growth during the second half of the compiles. A leak would add a page for each compile.
const MAX_GROWTH: MemoryUsage = MemoryUsage { heap: 64 << 10, executable: 512 << 10, mappings: 64 };
/// The number of compiles in a leak test.
const COMPILE_COUNT: u64 = if cfg!(debug_assertions) { 40_000 } else { 1_000_000 };

#[test]
fn no_page_is_writable_and_executable() {
    run_with_limits(|| {
        for (backend, cost_factor) in list_backends() {
            // The last one is too large for the pool.
            let sizes = [1, 1, 1000, 1, 3000, 1, 40_000 / cost_factor as usize];
            let all: Vec<_> =
                (0..).zip(sizes).map(|(tag, store_count)| TaggedCode::new(backend, tag, store_count)).collect();
            let mappings = read_mappings();
            assert!(mappings.iter().all(|(.., access)| !access.starts_with("rwx")), "{mappings:x?}");
            for tagged in &all {
                let start = tagged.code.entry() as usize;
                let own =
                    mappings.iter().find(|(range, _)| range.start <= start && start + tagged.code.size() <= range.end);
                assert_eq!(own.unwrap().1, "r-xp");
                assert!(tagged.stores_own_tag());
            }
        }
    });
}

#[test]
fn parent_and_child_keep_their_own_code() {
    run_with_limits(|| {
        for (backend, cost_factor) in list_backends() {
            let compile =
                |first: u64| Vec::from_iter((first..first + 500 / cost_factor).map(|k| TaggedCode::new(backend, k, 1)));
            let (kept_by_parent, kept_by_child) = (compile(0), compile(1000));
            let [(mut from_child, mut to_parent), (mut from_parent, mut to_child)] =
                [(); 2].map(|()| io::pipe().unwrap());
            // SAFETY: the other threads of this process only wait, and hold no lock.
            let is_child = unsafe { libc::fork() } == 0;
            // Each frees what the other keeps, fills the space, and waits until the other has done the same.
            let (kept, freed) =
                if is_child { (kept_by_child, kept_by_parent) } else { (kept_by_parent, kept_by_child) };
            drop(freed);
            let new_code = [2000, 3000].map(|first| compile(first + 5000 * u64::from(is_child)));
            let (reader, writer) =
                if is_child { (&mut from_parent, &mut to_parent) } else { (&mut from_child, &mut to_child) };
            writer.write_all(&[0]).and_then(|()| reader.read_exact(&mut [0])).unwrap();
            let is_intact = kept.iter().chain(new_code.iter().flatten()).all(TaggedCode::stores_own_tag);
            let mut status = -1;
            // SAFETY: the child ends without unwinding into the test harness, and the parent's pointer is live.
            unsafe { if is_child { libc::_exit(i32::from(!is_intact)) } else { libc::wait(&mut status) } };
            assert_eq!((is_intact, status), (true, 0));
        }
    });
}

#[test]
fn memory_is_bounded_with_long_lived_code() {
    run_with_limits(|| {
        for (backend, cost_factor) in list_backends() {
            let mut live: Vec<_> = (0..200).map(|tag| TaggedCode::new(backend, tag, 1)).collect();
            assert_bounded_growth(4, MAX_GROWTH, |_| {
                for tag in 0..COMPILE_COUNT / 4 / cost_factor {
                    // Most code is dropped at once, and one in fifty outlives ten thousand others.
                    let index = if tag % 50 == 0 { tag as usize / 50 % live.len() } else { 0 };
                    let new_code = TaggedCode::new(backend, tag, if tag % 997 == 0 { 1000 } else { 1 });
                    assert!(std::mem::replace(&mut live[index], new_code).stores_own_tag());
                }
            });
        }
    });
}

#[test]
fn memory_is_bounded_with_eight_threads() {
    run_with_limits(|| {
        for (backend, cost_factor) in list_backends() {
            assert_bounded_growth(4, MAX_GROWTH, |_| {
                // Each thread runs and drops what the one before it compiles, even after that one has ended.
                let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..8).map(|_| mpsc::channel::<TaggedCode>()).unzip();
                senders.rotate_left(1);
                thread::scope(|scope| {
                    for (sender, receiver) in senders.into_iter().zip(receivers) {
                        scope.spawn(move || {
                            for tag in 0..COMPILE_COUNT / 4 / 8 / cost_factor {
                                sender.send(TaggedCode::new(backend, tag, 1)).unwrap();
                                assert!(receiver.recv().unwrap().stores_own_tag());
                            }
                        });
                    }
                });
            });
        }
    });
}

#[spmd::kernel]
fn add_offset(#[constant] addend: u32, i: Dim) -> u32 {
    i as u32 + addend
}

#[test]
fn default_target_is_interpreter_without_executable_memory() {
    run_with_limits(|| {
        // SAFETY: this only forbids the process to make memory executable.
        if unsafe { libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN as u64, 0u64, 0u64, 0u64) } != 0 {
            return eprintln!("note: this system does not support PR_SET_MDWE");
        }
        for target in list_targets().into_iter().filter(|&target| target != Target::Interpreter) {
            let error = add_offset::compile(&Options::default().target(target), 1).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Target, "{error}");
        }
        if std::env::var_os("SPMD_TARGET").is_none() {
            let (kernel, mut out) = (add_offset::compile(&Options::default(), 7).unwrap(), [0; 3]);
            kernel.with().run(&mut out[..]).unwrap();
            assert_eq!((kernel.target(), out), (Target::Interpreter, [7, 8, 9]));
        }
    });
}
