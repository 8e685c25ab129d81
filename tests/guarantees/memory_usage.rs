//! The memory that this process uses.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::common::get_emulator_command;

/// Counts the bytes on the heap.
struct CountingAllocator(AtomicUsize);

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator(AtomicUsize::new(0));

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The addresses and the permissions of each mapping.
pub fn read_mappings() -> Vec<(Range<usize>, String)> {
    let parse = |line: &str| {
        let mut fields = line.splitn(2, '-').flat_map(|part| part.split(' '));
        let [start, end] = [(); 2].map(|()| usize::from_str_radix(fields.next().unwrap(), 16).unwrap());
        (start..end, fields.next().unwrap().to_owned())
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(parse).collect()
}

/// Bytes of each kind, and the number of mappings.
#[derive(Debug)]
pub struct MemoryUsage {
    pub heap: usize,
    pub executable: usize,
    pub mappings: usize,
}

impl MemoryUsage {
    fn measure() -> Self {
        let (heap, mappings) = (HEAP.0.load(Relaxed), read_mappings());
        let executable = mappings.iter().filter(|(_, access)| access.starts_with("r-x")).map(|(range, _)| range.len());
        Self { heap, executable: executable.sum(), mappings: mappings.len() }
    }
}

/// The number of resident pages, or `None` under an emulator, whose translation cache they include.
fn count_resident_pages() -> Option<usize> {
    let pages = fs::read_to_string("/proc/self/statm").unwrap();
    get_emulator_command().is_empty().then(|| pages.split(' ').nth(1).unwrap().parse().unwrap())
}

/// Calls `work` with `0..count`, and checks that the second half adds at most `max_growth` and 1,024 resident pages.
pub fn assert_bounded_growth(count: u32, max_growth: MemoryUsage, mut work: impl FnMut(u32)) {
    (0..count / 2).for_each(&mut work);
    let (before, pages) = (MemoryUsage::measure(), count_resident_pages());
    (count / 2..count).for_each(work);
    let after = MemoryUsage::measure();
    assert!(
        after.heap <= before.heap + max_growth.heap
            && after.executable <= before.executable + max_growth.executable
            && after.mappings <= before.mappings + max_growth.mappings,
        "{before:?} grew to {after:?}"
    );
    assert!(
        count_resident_pages() <= pages.map(|pages| pages + 1024),
        "{pages:?} resident pages grew to {:?}",
        count_resident_pages()
    );
}
