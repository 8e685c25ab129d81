//! Shared state that survives `fork`.
//!
//! A child inherits each lock in the state that it had, without the thread that would release it. This crate therefore
//! initialises with `once_cell::race`, which never blocks, and keeps every static lock in a [`ProcessLocal`].

use std::iter;

use once_cell::race::OnceBox;

use crate::platform::get_fork_generation;

/// A lock-free list that only grows.
pub(crate) struct AppendList<T>(OnceBox<(T, Self)>);

impl<T> AppendList<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        iter::successors(self.0.get(), |(_, next)| next.0.get()).map(|(item, _)| item)
    }

    /// Returns the first item that satisfies `is_match`, after appending `item` if there is none.
    pub fn find_or_append(&self, is_match: impl Fn(&T) -> bool, item: T) -> &T {
        let (mut link, mut node) = (self, Some(Box::new((item, Self::new()))));
        loop {
            node = node.and_then(|node| link.0.set(node).err());
            let (item, next) = link.0.get().expect("this thread or another has set the link");
            if node.is_none() || is_match(item) {
                return item;
            }
            link = next;
        }
    }
}

/// A value that each process creates for itself. A child never touches the one that it has inherited.
pub(crate) struct ProcessLocal<T>(AppendList<(usize, T)>);

impl<T> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self(AppendList::new())
    }

    /// Returns this process's value. Threads that race may each call `create`, and all get the same result.
    pub fn get_or_init(&self, create: impl FnOnce() -> T) -> &T {
        let generation = get_fork_generation();
        let is_current = |entry: &(usize, T)| entry.0 == generation;
        let existing = self.0.iter().find(|entry| is_current(entry));
        &existing.unwrap_or_else(|| self.0.find_or_append(is_current, (generation, create()))).1
    }
}
