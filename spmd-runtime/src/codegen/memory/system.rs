//! What each operating system requires of memory that will hold code.

use std::io;

/// Private pages that start writable and may be made executable.
#[cfg(not(all(target_os = "macos", target_arch = "x86_64")))]
pub struct Mapping(region::Allocation);

#[cfg(not(all(target_os = "macos", target_arch = "x86_64")))]
impl Mapping {
    pub fn new(size: usize) -> io::Result<Self> {
        region::alloc(size, region::Protection::READ_WRITE).map(Self).map_err(convert_error)
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// Private pages that start writable and may be made executable.
///
/// The hardened runtime runs unsigned code only from `MAP_JIT` pages, and denies those to a program without the
/// `allow-jit` entitlement. On Apple silicon such pages are protected by thread and reject `mprotect`, so it
/// gets plain pages.
#[cfg(all(target_os = "macos", target_arch = "x86_64"))]
pub struct Mapping(*mut libc::c_void, usize);

#[cfg(all(target_os = "macos", target_arch = "x86_64"))]
impl Mapping {
    pub fn new(size: usize) -> io::Result<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT);
        // SAFETY: a new anonymous mapping, at an address that the system chooses, overlaps nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), size, access, flags, -1, 0) };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(Self(start, size)) }
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.0.cast()
    }
}

#[cfg(all(target_os = "macos", target_arch = "x86_64"))]
impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and its owner is done with it.
        unsafe { libc::munmap(self.0, self.1) };
    }
}

/// `error` as an I/O error, whose kind is `PermissionDenied` if the system forbids dynamic code.
pub fn convert_error(error: region::Error) -> io::Error {
    const ERROR_DYNAMIC_CODE_BLOCKED: i32 = 1655;
    let is_blocked = cfg!(windows) && error.raw_os_error() == Some(ERROR_DYNAMIC_CODE_BLOCKED);
    if is_blocked { io::Error::new(io::ErrorKind::PermissionDenied, error) } else { error.into() }
}
