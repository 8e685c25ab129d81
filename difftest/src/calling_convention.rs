//! Calls compiled code, and checks that it follows the calling convention.

use spmd_ir::target::{Frame, Status};
use spmd_runtime::codegen::Entry;

/// Calls `entry`. Fails if it changes a callee-saved register, the stack pointer, the floating-point mode or the
/// direction flag, or leaves the upper half of a vector register dirty.
///
/// # Safety
///
/// `arguments` and `frame` must be valid for `entry`.
#[cfg(target_arch = "x86_64")]
pub unsafe fn call_with_abi_checks(entry: Entry, arguments: *const u8, frame: *mut Frame) -> Result<Status, String> {
    /// The bits of MXCSR other than the exception flags.
    const MXCSR_CONTROL_BITS: u64 = 0xffc0;
    const DIRECTION_FLAG: u64 = 1 << 10;
    let has_avx = u64::from(is_x86_feature_detected!("avx"));
    let (status, registers, mode, flags, upper): (u64, u64, u64, u64, u8);
    // SAFETY: the caller's promise. `rbx` and `rbp` are restored, and the stack is aligned at the call.
    unsafe {
        std::arch::asm!(
            "push rbx; push rbp; push rcx; push rcx; stmxcsr [rsp]",
            "jrcxz 2f; vzeroupper; 2:",
            // Each callee-saved register holds the stack pointer plus a distinct constant.
            "lea rbx, [rsp + 1]; lea rbp, [rsp + 2]; lea r12, [rsp + 3]",
            "lea r13, [rsp + 4]; lea r14, [rsp + 5]; lea r15, [rsp + 6]",
            "call rax",
            "mov rdx, rsp; xor edi, edi",
            ".irp r, rbx, rbp, r12, r13, r14, r15",
            "inc rdx; xor \\r, rdx; or rdi, \\r",
            ".endr",
            "pushfq; pop r8; cld",
            "stmxcsr [rsp + 4]; mov esi, [rsp]; xor esi, [rsp + 4]",
            "xor edx, edx; pop rcx; pop rcx; test ecx, ecx; jz 2f",
            ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "vorps ymm0, ymm0, ymm\\n",
            ".endr",
            "vextractf128 xmm0, ymm0, 1; vptest xmm0, xmm0; setnz dl; vzeroupper",
            "2: pop rbp; pop rbx",
            inout("rax") entry => status,
            inout("rdi") arguments => registers,
            inout("rsi") frame => mode,
            in("rcx") has_avx,
            lateout("dl") upper,
            lateout("r8") flags,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
    let violations = [
        (registers != 0, "changes a callee-saved register"),
        (mode & MXCSR_CONTROL_BITS != 0, "changes the floating-point mode"),
        (flags & DIRECTION_FLAG != 0, "sets the direction flag"),
        (upper != 0, "leaves the upper half of a vector register in use"),
    ];
    if let Some((_, violation)) = violations.into_iter().find(|violation| violation.0) {
        return Err(format!("the code {violation}"));
    }
    let known = [Status::Done, Status::Fault, Status::Found, Status::Timeout]
        .into_iter()
        .find(|&known| known as u32 == status as u32);
    known.ok_or_else(|| format!("the code returns {status}"))
}

/// Calls `entry`. On this CPU all code comes from Cranelift, whose prologues are not checked.
///
/// # Safety
///
/// As for the call itself.
#[cfg(not(target_arch = "x86_64"))]
pub unsafe fn checked_call(entry: Entry, arguments: *const u8, frame: *mut Frame) -> Result<Status, String> {
    // SAFETY: the caller's promise.
    Ok(unsafe { entry(arguments, frame) })
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::ptr;

    use super::*;

    /// Calls a function that consists of these instructions.
    macro_rules! outcome {
        ($code:literal) => {{
            #[unsafe(naked)]
            unsafe extern "sysv64" fn code(_: *const u8, _: *mut Frame) -> Status {
                std::arch::naked_asm!($code, "xor eax, eax; ret")
            }
            // SAFETY: the code touches only registers and the red zone.
            unsafe { call_with_abi_checks(code, ptr::null(), ptr::null_mut()) }
        }};
    }

    #[test]
    fn each_abi_violation_is_detected() {
        assert_eq!(outcome!("xor ecx, ecx"), Ok(Status::Done));
        assert!(outcome!("inc rbx").unwrap_err().contains("callee-saved register"));
        assert!(outcome!("xchg r14, r15").unwrap_err().contains("callee-saved register"));
        assert!(outcome!("std").unwrap_err().contains("direction"));
        for _ in 0..2 {
            // The second iteration restores the mode.
            let flush = outcome!("stmxcsr [rsp - 4]; xor dword ptr [rsp - 4], 0x8000; ldmxcsr [rsp - 4]");
            assert!(flush.unwrap_err().contains("floating-point mode"));
        }
        if is_x86_feature_detected!("avx") {
            assert!(outcome!("vcmpps ymm9, ymm9, ymm9, 15").unwrap_err().contains("upper half"));
        }
    }
}
