//! A large frame cannot jump over the guard page of a stack.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use spmd::{Dim, Options, Target};

use crate::common::list_targets;
use crate::subprocess::run_with_limits;

/// The bytes under the guard page, which stand for another thread's stack.
const ADJACENT_SIZE: usize = 1 << 20;
const LEN: usize = 30_000;

#[spmd::kernel]
fn read_large_array(x: &[usize], i: Dim) -> usize {
    let mut a = [1; LEN];
    a[x[i]] = 7;
    a[i] + a[LEN - 1 - i]
}

extern "C" fn call_kernel(kernel: *mut c_void) -> *mut c_void {
    // SAFETY: `outcome` passes a kernel that outlives the thread.
    let kernel = unsafe { &*kernel.cast::<spmd::Compiled<read_large_array>>() };
    assert_eq!(kernel.with(&[0, 5, LEN - 3]).collect(3).unwrap(), [8, 2, 8]);
    ptr::null_mut()
}

/// Runs the kernel in a child process, on a stack of `size` bytes. Returns the child's status, and whether the memory
/// under the guard page is untouched.
fn run_on_stack(target: Target, size: usize) -> (i32, bool) {
    let kernel = read_large_array::compile(&Options::default().target(target)).unwrap();
    // SAFETY: all pointers are into the new mapping or to live values. No other thread of this process is at work, so
    // the child inherits no lock.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        let memory = libc::mmap(ptr::null_mut(), ADJACENT_SIZE + page + size, access, flags, -1, 0);
        assert_eq!(libc::mprotect(memory.add(ADJACENT_SIZE), page, libc::PROT_NONE), 0);
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            let (mut attributes, mut thread) = (MaybeUninit::uninit(), 0);
            let failed = libc::pthread_attr_init(attributes.as_mut_ptr())
                | libc::pthread_attr_setstack(attributes.as_mut_ptr(), memory.add(ADJACENT_SIZE + page), size)
                | libc::pthread_create(
                    &mut thread,
                    attributes.as_ptr(),
                    call_kernel,
                    (&raw const kernel).cast_mut().cast(),
                );
            libc::_exit(if failed == 0 { libc::pthread_join(thread, ptr::null_mut()) } else { failed });
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        (status, slice::from_raw_parts(memory.cast::<u8>(), ADJACENT_SIZE).iter().all(|&byte| byte == 0))
    }
}

#[test]
fn oversized_frame_stops_at_guard_page() {
    run_with_limits(|| {
        for target in list_targets().into_iter().filter(|&target| target != Target::Interpreter) {
            assert_eq!(run_on_stack(target, 512 << 10), (0, true), "{target}");
            let (status, untouched) = run_on_stack(target, 128 << 10);
            assert!(libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGSEGV && untouched, "{target}");
        }
    });
}
