//! Compares a kernel with its plain function, on every target.
//!
//! Results are compared as `Debug` text, which tells any two floats apart, except two NaNs.

use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};

use spmd::ndarray::{Array, Dimension};
use spmd::{Error, ErrorKind, Options};

use crate::common::on_every_target;

/// `check!(kernel[constants](arguments), n)`, or with `y in rows, x in cols` for `n`, asserts that every target gives
/// what the plain function gives. `; expected` at the end gives another oracle, an expression of the positions.
#[macro_export]
macro_rules! check {
    ($($kernel:ident)::+ $([$($constant:expr),*])? ($($argument:expr),*), $($dim:ident in $n:expr),+; $expected:expr) => {
        $crate::harness::agree(
            &[$($n),+],
            &$crate::oracle!($($dim)+; $expected),
            &$crate::compiler!($($kernel)::+ [$($($constant),*)?] ($($argument),*), $($dim)+),
        )
    };
    ($($kernel:ident)::+ $([$($constant:expr),*])? ($($argument:expr),*), $($dim:ident in $n:expr),+) => {
        $crate::check!(
            $($kernel)::+ [$($($constant),*)?] ($($argument),*), $($dim in $n),+;
            $($kernel)::+($($($constant,)*)? $($argument,)* $($dim),+)
        )
    };
    ($($kernel:ident)::+ $([$($constant:expr),*])? ($($argument:expr),*), $n:expr) => {
        $crate::check!($($kernel)::+ [$($($constant),*)?] ($($argument),*), i in $n)
    };
}

/// `faults!(kernel[constants](arguments), n => Kind)` asserts that the plain function panics, and that every target
/// reports the first element where it does. It gives the error's text.
#[macro_export]
macro_rules! faults {
    ($kernel:ident $([$($constant:expr),*])? ($($argument:expr),*), $($dim:ident in $n:expr),+ => $kind:ident) => {
        $crate::harness::fail_alike(
            &[$($n),+],
            spmd::ErrorKind::$kind,
            &$crate::oracle!($($dim)+; $kernel($($($constant,)*)? $($argument,)* $($dim),+)),
            &$crate::compiler!($kernel [$($($constant),*)?] ($($argument),*), $($dim)+),
        )
    };
    ($kernel:ident $([$($constant:expr),*])? ($($argument:expr),*), $n:expr => $kind:ident) => {
        $crate::faults!($kernel [$($($constant),*)?] ($($argument),*), i in $n => $kind)
    };
}

/// An [`Oracle`].
#[macro_export]
macro_rules! oracle {
    ($($dim:ident)+; $expected:expr) => {
        |position| {
            let [$($dim),+] = position.try_into().unwrap();
            let _: [usize; _] = [$($dim),+];
            format!("{:?}", $expected)
        }
    };
}

/// A [`Compiler`].
#[macro_export]
macro_rules! compiler {
    ($($kernel:ident)::+ [$($constant:expr),*] ($($argument:expr),*), $($dim:ident)+) => {
        |options, visit| {
            let kernel = $($kernel)::+::compile(options, $($constant),*)?;
            visit(&|shape| {
                let [$($dim),+]: [usize; _] = shape.try_into().unwrap();
                kernel.with($($argument),*).collect([$($dim),+]).map($crate::harness::Rows::rows)
            })
        }
    };
}

/// Formats the expected result at an index.
type Oracle<'a> = &'a dyn Fn(&[usize]) -> String;
/// Runs a compiled kernel over a shape.
type Runner<'a> = &'a dyn Fn(&[usize]) -> Result<Vec<String>, Error>;
/// Compiles a kernel, and passes its runner to the callback.
type Compiler<'a> = &'a dyn Fn(&Options, &mut dyn FnMut(Runner) -> Result<(), Error>) -> Result<(), Error>;

/// Every index in `shape`, in row-major order.
fn list_indices(shape: &[usize]) -> Vec<Vec<usize>> {
    spmd::ndarray::indices(shape).into_iter().map(|index| index.slice().to_vec()).collect()
}

/// What [`check!`] calls. A range with one axis is also cut short, which takes other paths through the code.
#[track_caller]
pub fn agree(shape: &[usize], oracle: Oracle, compile: Compiler) {
    let indices = list_indices(shape);
    let expected: Vec<String> = indices.iter().map(|position| oracle(position)).collect();
    let shorter_lengths = [1, 7, 33].into_iter().filter(|&n| shape.len() == 1 && n < shape[0]);
    let shapes: Vec<Vec<usize>> = shorter_lengths.map(|n| vec![n]).chain([shape.to_vec()]).collect();
    on_every_target(|options| {
        compile(options, &mut |run| {
            for shape in &shapes {
                let results = run(shape)?;
                assert_eq!(results.len(), shape.iter().product::<usize>());
                for ((result, expected), position) in results.iter().zip(&expected).zip(&indices) {
                    assert_eq!(result, expected, "at {position:?} of {shape:?}");
                }
            }
            Ok(())
        })
    });
}

/// What [`faults!`] calls.
#[track_caller]
pub fn fail_alike(shape: &[usize], kind: ErrorKind, oracle: Oracle, compile: Compiler) -> String {
    let panics = |position: &Vec<usize>| panic::catch_unwind(AssertUnwindSafe(|| oracle(position))).is_err();
    let first_fault = list_indices(shape).into_iter().find(panics).expect("the plain function should panic");
    let mut text = None;
    on_every_target(|options| {
        compile(options, &mut |run| {
            let error = run(shape).map(drop).expect_err("the run should fail");
            assert_eq!((error.kind(), error.element()), (kind, Some(&first_fault[..])), "{error}");
            assert_eq!(*text.get_or_insert_with(|| error.to_string()), error.to_string());
            Ok(())
        })
    });
    text.unwrap()
}

/// The result of `collect`.
pub trait Rows {
    /// The text of each element's result.
    fn rows(self) -> Vec<String>;
}

impl<T: Debug> Rows for Vec<T> {
    fn rows(self) -> Vec<String> {
        self.iter().map(|value| format!("{value:?}")).collect()
    }
}

impl<T: Debug, D: Dimension> Rows for Array<T, D> {
    fn rows(self) -> Vec<String> {
        self.iter().collect::<Vec<_>>().rows()
    }
}

fn transpose(columns: &[Vec<String>]) -> Vec<String> {
    let row = |k: usize| columns.iter().map(|column| column[k].as_str()).collect::<Vec<_>>().join(", ");
    (0..columns[0].len()).map(|k| format!("({})", row(k))).collect()
}

macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($T:ident)+) => {
        impl<$first: Rows, $($T: Rows),+> Rows for ($first, $($T),+) {
            #[allow(non_snake_case)]
            fn rows(self) -> Vec<String> {
                let ($first, $($T),+) = self;
                transpose(&[$first.rows(), $($T.rows()),+])
            }
        }
        tuples!($($T)+);
    };
}

tuples!(A B C D E F G H);
