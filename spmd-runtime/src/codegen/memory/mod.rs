//! Executable memory: private pages that are written first and made executable after, and are never both at once.
//!
//! Each thread takes pages in order from a writable run in one of its chunks, so publishing code is one system call.
//! A freed page is only marked, and stays executable until its whole run is made writable again. A chunk therefore
//! costs the system at most three mappings, in whatever order its code is allocated and freed.
//!
//! ```text
//! chunk:  | live | free | live | live | writable run ...... | free | live |
//! ```
//!
//! A second, writable view of the same pages would save the system call, but would leave code open to stray writes, and
//! `fork` would share it. Here there is no lock for `fork` to copy while it is held, and no page is shared, so both
//! processes can go on compiling.

mod system;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use region::Protection;
use system::Mapping;

/// The pages in a chunk: one for each bit of a word. Larger code gets a chunk of its own.
const CHUNK_PAGES: usize = 64;

/// How many older chunks are searched for free pages before a new one is mapped.
const SEARCHED_CHUNKS: usize = 8;

/// A copy of some machine code that can run. Dropping it frees the memory.
pub struct ExecutableMemory {
    chunk: Arc<Chunk>,
    pages: Range<usize>,
}

impl ExecutableMemory {
    /// Copies `code` to the start of a page. It fails if the system has no memory, or forbids its execution.
    pub fn new(code: &[u8]) -> io::Result<Self> {
        thread_local!(static POOL: RefCell<Pool> = const { RefCell::new(Pool::new()) });
        let count = code.len().div_ceil(region::page::size()).max(1);
        let pooled = (count <= CHUNK_PAGES).then(|| POOL.try_with(|pool| pool.borrow_mut().allocate(count)).ok());
        let executable = match pooled.flatten() {
            Some(allocated) => allocated?,
            None => Self { chunk: Chunk::map(count)?, pages: 0..count },
        };
        // SAFETY: the pages are writable and hold `code.len()` bytes, and nothing else refers to them.
        unsafe {
            executable.as_ptr().cast_mut().copy_from_nonoverlapping(code.as_ptr(), code.len());
            // Some AArch64 CPUs have errata on cache maintenance of read-only pages.
            icache::clear_cache(executable.as_ptr().cast(), code.len()).map_err(io::Error::other)?;
            executable.chunk.protect(&executable.pages, Protection::READ_EXECUTE)?;
        }
        // Any thread may run the code, so every core must discard the instructions that it has fetched.
        icache::pipeline_flush_mt().map_err(io::Error::other)?;
        Ok(executable)
    }

    /// Keeps the pages mapped and allocated after the drop.
    pub fn leak(&mut self) {
        std::mem::forget(self.chunk.clone());
        self.pages.end = self.pages.start;
    }

    /// The address of the first byte.
    pub fn as_ptr(&self) -> *const u8 {
        self.chunk.page_address(self.pages.start)
    }
}

impl Drop for ExecutableMemory {
    fn drop(&mut self) {
        self.chunk.release(&self.pages);
    }
}

/// One mapping, which is unmapped when neither code nor a pool's writable run is left in it.
struct Chunk {
    memory: Mapping,
    /// A bit for each page that holds no code and is not in the writable run.
    free: AtomicU64,
}

// SAFETY: the mapping is only an address and a size, and each of its pages has one owner at a time.
unsafe impl Send for Chunk {}
// SAFETY: as above.
unsafe impl Sync for Chunk {}

impl Chunk {
    fn map(pages: usize) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { memory: Mapping::new(pages * region::page::size())?, free: AtomicU64::new(0) }))
    }

    fn page_address(&self, index: usize) -> *const u8 {
        self.memory.as_ptr().wrapping_add(index * region::page::size())
    }

    /// # Safety
    /// The caller owns `pages`, and no code in them can still run.
    unsafe fn protect(&self, pages: &Range<usize>, protection: Protection) -> io::Result<()> {
        let size = pages.len() * region::page::size();
        // SAFETY: the pages are in this mapping, and the caller owns them.
        unsafe { region::protect(self.page_address(pages.start), size, protection) }.map_err(system::convert_error)
    }

    fn release(&self, pages: &Range<usize>) {
        self.free.fetch_or(to_bit_set(pages), Ordering::Release);
    }

    /// Claims the longest run of free pages if it has at least `count`. Only the pool that made the chunk calls this.
    fn claim(&self, count: usize) -> Option<Range<usize>> {
        let (mut starts, mut longest) = (self.free.load(Ordering::Acquire), 0..0);
        while starts != 0 {
            let start = starts.trailing_zeros() as usize;
            longest = start..start + longest.len() + 1;
            starts &= starts >> 1;
        }
        (longest.len() >= count).then(|| {
            self.free.fetch_and(!to_bit_set(&longest), Ordering::Relaxed);
            longest
        })
    }
}

fn to_bit_set(pages: &Range<usize>) -> u64 {
    u64::MAX.unbounded_shr(CHUNK_PAGES.saturating_sub(pages.len()) as u32).unbounded_shl(pages.start as u32)
}

/// The chunks of one thread.
struct Pool {
    /// The pages that come next.
    writable: Option<Run>,
    /// Every chunk, with those searched longest ago in front.
    chunks: VecDeque<Weak<Chunk>>,
}

/// Writable pages that hold no code.
struct Run {
    chunk: Arc<Chunk>,
    pages: Range<usize>,
}

impl Drop for Run {
    fn drop(&mut self) {
        if !self.pages.is_empty() {
            // SAFETY: the run owns its pages. A failure is harmless: this only merges them with their neighbours.
            let _ = unsafe { self.chunk.protect(&self.pages, Protection::READ_EXECUTE) };
            self.chunk.release(&self.pages);
        }
    }
}

impl Pool {
    const fn new() -> Self {
        Self { writable: None, chunks: VecDeque::new() }
    }

    /// Returns `count` pages that are still writable.
    fn allocate(&mut self, count: usize) -> io::Result<ExecutableMemory> {
        let mut run = match self.writable.take() {
            Some(run) if run.pages.len() >= count => run,
            exhausted => {
                let _still_mapped = exhausted.map(|run| run.chunk.clone());
                self.find_run(count)?
            }
        };
        let start = run.pages.start;
        run.pages.start += count;
        let allocated = ExecutableMemory { chunk: run.chunk.clone(), pages: start..start + count };
        self.writable = Some(run);
        Ok(allocated)
    }

    fn find_run(&mut self, count: usize) -> io::Result<Run> {
        for _ in 0..self.chunks.len().min(SEARCHED_CHUNKS) {
            let Some(chunk) = self.chunks.pop_front().and_then(|chunk| chunk.upgrade()) else { continue };
            self.chunks.push_back(Arc::downgrade(&chunk));
            if let Some(pages) = chunk.claim(count) {
                let run = Run { chunk, pages };
                // SAFETY: the pages were free, so the code that they held has been dropped.
                unsafe { run.chunk.protect(&run.pages, Protection::READ_WRITE) }?;
                return Ok(run);
            }
        }
        let chunk = Chunk::map(CHUNK_PAGES)?;
        self.chunks.push_back(Arc::downgrade(&chunk));
        Ok(Run { chunk, pages: 0..CHUNK_PAGES })
    }
}
