//! Bytes adjacent to a guard page, so that an out-of-bounds access raises a signal.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut, Range};
use std::slice;

use region::{Allocation, Protection};

thread_local! {
    /// Mappings that are free to use again, each with a guard page at both ends.
    static FREE_MAPPINGS: RefCell<Vec<Allocation>> = const { RefCell::new(Vec::new()) };
}

/// Bytes directly before a guard page, or directly after one.
pub struct GuardedBytes {
    /// Absent only during the drop.
    mapping: Option<Allocation>,
    used: Range<usize>,
}

impl GuardedBytes {
    /// Allocates `size` bytes with unspecified contents.
    pub fn new(size: usize, ends_at_guard: bool) -> Self {
        let page = region::page::size();
        let capacity = size.next_power_of_two().max(16 * page);
        let reused =
            FREE_MAPPINGS.with_borrow_mut(|free| free.extract_if(.., |free| free.len() == capacity + 2 * page).next());
        let mapping = reused.unwrap_or_else(|| {
            let mapping = region::alloc(capacity + 2 * page, Protection::NONE).expect("memory for a buffer");
            // SAFETY: the pages are inside the new mapping, which nothing else refers to.
            unsafe { region::protect(mapping.as_ptr::<u8>().add(page), capacity, Protection::READ_WRITE) }
                .expect("pages");
            mapping
        });
        let start = if ends_at_guard { page + capacity - size } else { page };
        Self { mapping: Some(mapping), used: start..start + size }
    }

    /// `bytes`, before a guard page.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut copy = Self::new(bytes.len(), true);
        copy.copy_from_slice(bytes);
        copy
    }

    fn get_start_pointer(&self) -> *mut u8 {
        self.mapping.as_ref().expect("a mapping").as_ptr::<u8>().wrapping_add(self.used.start).cast_mut()
    }
}

impl Deref for GuardedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `used` lies between the guard pages of the mapping, which this value owns.
        unsafe { slice::from_raw_parts(self.get_start_pointer(), self.used.len()) }
    }
}

impl DerefMut for GuardedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.get_start_pointer(), self.used.len()) }
    }
}

impl Drop for GuardedBytes {
    fn drop(&mut self) {
        FREE_MAPPINGS.with_borrow_mut(|free| free.extend(self.mapping.take()));
    }
}
