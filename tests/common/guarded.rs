//! Buffers next to pages that fault on any access.

use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

/// The side of a buffer that touches its guard page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardSide {
    Before,
    After,
}

impl GuardSide {
    pub const BOTH: [Self; 2] = [Self::Before, Self::After];
}

/// What fills the rest of a buffer's pages.
const SENTINEL: u8 = 0xA5;

/// A slice between two guard pages, which touches one of them. The drop checks that nothing beside it was written.
pub struct Guarded<T> {
    /// The first guard page, the usable pages and the second guard page.
    mapping: *mut u8,
    page_size: usize,
    usable_bytes: usize,
    first: *mut T,
    len: usize,
}

impl<T: Copy> Guarded<T> {
    /// A copy of `values`.
    pub fn new(values: &[T], guard: GuardSide) -> Self {
        // SAFETY: the mapping is new, and everything is written inside its usable pages.
        unsafe {
            let (page_size, size) = (libc::sysconf(libc::_SC_PAGESIZE) as usize, size_of_val(values));
            let (usable_bytes, flags) = (size.next_multiple_of(page_size), libc::MAP_PRIVATE | libc::MAP_ANON);
            let mapping = libc::mmap(ptr::null_mut(), usable_bytes + 2 * page_size, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            let start = mapping.cast::<u8>().add(page_size);
            assert!(
                usable_bytes == 0
                    || libc::mprotect(start.cast(), usable_bytes, libc::PROT_READ | libc::PROT_WRITE) == 0
            );
            start.write_bytes(SENTINEL, usable_bytes);
            let first = start.add(if guard == GuardSide::Before { 0 } else { usable_bytes - size }).cast::<T>();
            first.copy_from(values.as_ptr(), values.len());
            Self { mapping: mapping.cast(), page_size, usable_bytes, first, len: values.len() }
        }
    }
}

impl<T> Deref for Guarded<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised, and live until the drop.
        unsafe { slice::from_raw_parts(self.first, self.len) }
    }
}

impl<T> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: likewise, and `self` is borrowed mutably.
        unsafe { slice::from_raw_parts_mut(self.first, self.len) }
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // SAFETY: the bytes on each side of the elements are usable and initialised, and nothing borrows the mapping.
        let is_intact = unsafe {
            let (start, end) = (self.mapping.add(self.page_size), self.first.add(self.len).cast::<u8>());
            let before = slice::from_raw_parts(start, self.first.addr() - start.addr());
            let after = slice::from_raw_parts(end, start.addr() + self.usable_bytes - end.addr());
            let is_intact = [before, after].iter().all(|side| **side == *vec![SENTINEL; side.len()]);
            libc::munmap(self.mapping.cast(), self.usable_bytes + 2 * self.page_size);
            is_intact
        };
        assert!(is_intact || std::thread::panicking(), "something wrote outside a buffer");
    }
}
