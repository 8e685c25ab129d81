//! References that let constants and statics form a cycle.

/// A reference to a static. rustc evaluates what a plain one points at as soon as a constant holds it.
pub struct LazyRef<T>(*const T);

impl<T> LazyRef<T> {
    /// Refers to `target`.
    pub const fn new(target: &'static T) -> Self {
        Self(target)
    }

    /// What it refers to.
    pub const fn get(&self) -> &'static T {
        // SAFETY: the pointer was made from a `&'static T`.
        unsafe { &*self.0 }
    }
}

// SAFETY: it stands for a `&T`.
unsafe impl<T: Sync> Sync for LazyRef<T> {}
