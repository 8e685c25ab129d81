//! Working memory that each thread keeps from one use to the next.

use std::cell::Cell;
use std::thread::LocalKey;

/// Runs `work` with this thread's `T`. A nested use, or one while the thread exits, gets a fresh one.
pub(crate) fn with_workspace<T: Default, R>(
    key: &'static LocalKey<Cell<Option<Box<T>>>>,
    work: impl FnOnce(&mut T) -> R,
) -> R {
    let mut workspace = key.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let result = work(&mut workspace);
    _ = key.try_with(|cell| cell.set(Some(workspace)));
    result
}
