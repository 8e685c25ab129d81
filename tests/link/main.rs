//! The linker: array moves, references, evaluation order, iterators and its errors.

#[path = "../common/mod.rs"]
mod common;

/// Asserts that the first `$count` elements of a kernel equal those of its plain function, on every target.
macro_rules! assert_matches_plain {
    ($kernel:ident($($argument:expr),*), $count:expr) => {{
        let expected: Vec<_> = (0..$count).map(|i| $kernel($($argument,)* i)).collect();
        crate::common::on_every_target(|options| {
            assert_eq!($kernel::compile(options)?.with($($argument),*).collect($count)?, expected, "{options:?}");
            Ok(())
        });
    }};
}

mod arrays;
mod order;
mod references;
