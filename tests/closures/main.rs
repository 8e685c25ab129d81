//! Closures, iterator chains, `Option` and the methods of slices, against the plain function on every target.

#![deny(warnings)]

#[path = "../common/mod.rs"]
mod common;

/// Asserts that the first `$count` elements of a kernel equal those of its plain function, on every target.
macro_rules! assert_matches_plain {
    ($kernel:ident($($argument:expr),*), $count:expr) => {{
        let expected: Vec<_> = (0..$count).map(|i| $kernel($($argument,)* i)).collect();
        crate::common::on_every_target(|options| {
            let actual = $kernel::compile(options)?.with($($argument),*).collect($count)?;
            crate::assert_outputs_equal(actual, &expected);
            Ok(())
        });
    }};
}

/// Asserts that the first element at which the plain function panics is the kernel's fault, with this message.
macro_rules! assert_faults_like_plain {
    ($kernel:ident($($argument:expr),*), $count:expr, $message:expr) => {{
        let is_fault = |&i: &usize| std::panic::catch_unwind(|| $kernel($($argument,)* i)).is_err();
        let expected = (0..$count).find(is_fault).expect("the plain function panics");
        crate::common::on_every_target(|options| {
            let error = $kernel::compile(options)?.with($($argument),*).collect($count).unwrap_err();
            assert_eq!(error.element(), Some(&[expected][..]), "{error}");
            assert!(error.to_string().contains($message), "{error}");
            Ok(())
        });
    }};
}

mod calls;
mod iterators;
mod options;
mod slices;

/// Compares the debug forms, which distinguish −0.0. A tuple of outputs is collected from a tuple for each element.
#[track_caller]
fn assert_outputs_equal<T: Copy, Outputs: FromIterator<T> + std::fmt::Debug>(actual: Outputs, expected: &[T]) {
    assert_eq!(format!("{actual:?}"), format!("{:?}", expected.iter().copied().collect::<Outputs>()));
}

const COUNT: usize = 37;

/// [`COUNT`] integers from -8 to 14, with repeats and zeros.
fn create_integers() -> Vec<i32> {
    (0..COUNT as i32).map(|k| (k * 7 + 3) % 23 - 8).collect()
}

fn create_floats() -> Vec<f32> {
    create_integers().into_iter().map(|value| value as f32 * 0.3).collect()
}
