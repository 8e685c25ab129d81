//! One kernel on one set of inputs, with each way to run it. The [`case!`](crate::case!) macro builds one.

use std::cell::RefCell;
use std::fmt::Debug;
use std::hint::black_box;

use anyhow::{Result, ensure};
use spmd::Options;
use spmd::ndarray::Array2;

use crate::peers::Symbol;
use crate::timing::Run;

/// Receives a case while its inputs live.
pub type Visit<'v> = &'v mut dyn FnMut(&Case<'_>);

/// The ways to run a kernel. All read the same inputs and write the same output.
pub struct Case<'a> {
    /// The kernel's name, which is also that of its peers.
    pub kernel: &'static str,
    /// The plain function in a loop.
    pub plain: Run<'a>,
    /// `kernel::with(..)`.
    pub with: Run<'a>,
    /// `kernel::compile(..)`.
    pub compile: &'a dyn Fn(&Options) -> Result<Handle<'a>, spmd::Error>,
    /// Calls the peer's function of the same name.
    pub peer: &'a dyn Fn(Symbol) -> Run<'a>,
    /// Where they all write.
    pub output: &'a dyn VerifiedOutput,
}

impl Case<'_> {
    /// Runs `run` once, and compares its output with the expected output.
    pub fn verify(&self, run: &dyn Fn(u64), tolerance: Tolerance) -> Result<()> {
        self.output.clear();
        run(1);
        self.output.check(tolerance)
    }

    /// Prints the kernel's IR, assembly and explanation.
    pub fn describe(&self, options: &Options) {
        let text = (self.compile)(options).map_or_else(|error| error.to_string(), |handle| (handle.describe)());
        println!("==== {}\n{text}", self.kernel);
    }
}

/// A compiled kernel.
pub struct Handle<'a> {
    /// Calls it.
    pub run: Run<'a>,
    /// Its `ir()`, `asm()` and `explain()`.
    pub describe: Box<dyn Fn() -> String + 'a>,
}

/// How closely an output must match the plain function's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    /// The same bits.
    Exact,
    /// Rounded differently: floats within a relative error of 1e-3, and at least 98% of other values equal.
    Rounding,
}

/// An output of any type.
pub trait VerifiedOutput {
    /// Resets the output to default values.
    fn clear(&self);

    /// Saves the current contents as the expected output.
    fn save_as_expected(&self);

    /// Compares the output with the expected output.
    fn check(&self, tolerance: Tolerance) -> Result<()>;
}

/// An output, and its expected contents once they are known.
pub struct Buffer<O: Output> {
    out: RefCell<O>,
    expected: RefCell<Vec<O::Element>>,
}

impl<O: Output> Buffer<O> {
    /// Wraps an output.
    pub fn new(out: O) -> Self {
        Self { out: RefCell::new(out), expected: RefCell::default() }
    }

    /// Makes a [`Run`] of a job that writes this output.
    pub fn create_run<'a>(&'a self, job: impl Fn(&mut O) + 'a) -> Run<'a> {
        Box::new(move |call_count| {
            let out = &mut *self.out.borrow_mut();
            (0..call_count).for_each(|_| job(black_box(out)));
        })
    }
}

impl<O: Output> VerifiedOutput for Buffer<O> {
    fn clear(&self) {
        self.out.borrow_mut().as_mut_elements().fill(Default::default());
    }

    fn save_as_expected(&self) {
        self.expected.replace(self.out.borrow_mut().as_mut_elements().to_vec());
    }

    fn check(&self, tolerance: Tolerance) -> Result<()> {
        compare_elements(self.out.borrow_mut().as_mut_elements(), &self.expected.borrow(), tolerance)
    }
}

/// Fails with the first mismatch between `actual` and `expected`.
pub fn compare_elements<T: Element>(actual: &[T], expected: &[T], tolerance: Tolerance) -> Result<()> {
    ensure!(actual.len() == expected.len(), "{} elements, not {}", actual.len(), expected.len());
    let differ = |(a, b): (&T, &T)| !a.matches(*b, tolerance);
    let mismatch_count = actual.iter().zip(expected).filter(|&pair| differ(pair)).count();
    if mismatch_count > if tolerance == Tolerance::Rounding && T::DISCRETE { actual.len().div_ceil(50) } else { 0 } {
        let i = actual.iter().zip(expected).position(differ).unwrap_or_default();
        anyhow::bail!(
            "{mismatch_count} mismatched elements; the first is [{i}] = {:?}, not {:?}",
            actual[i],
            expected[i]
        );
    }
    Ok(())
}

/// What a kernel fills.
pub trait Output: Sized {
    /// The type of its elements.
    type Element: Element;

    /// Its elements in row-major order.
    fn as_mut_elements(&mut self) -> &mut [Self::Element];

    /// Returns its elements in row-major order, whatever its memory layout.
    fn into_elements(mut self) -> Vec<Self::Element> {
        self.as_mut_elements().to_vec()
    }
}

impl<T: Element> Output for Option<T> {
    type Element = T;

    fn as_mut_elements(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

impl<T: Element> Output for Vec<T> {
    type Element = T;

    fn as_mut_elements(&mut self) -> &mut [T] {
        self
    }
}

impl<T: Element> Output for Array2<T> {
    type Element = T;

    fn as_mut_elements(&mut self) -> &mut [T] {
        self.as_slice_mut().expect("the grid is dense")
    }

    fn into_elements(self) -> Vec<T> {
        self.iter().copied().collect()
    }
}

/// What a kernel returns.
pub trait Element: Copy + Default + Debug + PartialEq {
    /// Whether a difference in rounding changes the value by a whole unit, or not at all.
    const DISCRETE: bool = true;

    /// Whether this value matches `expected` within the tolerance.
    fn matches(self, expected: Self, _: Tolerance) -> bool {
        self == expected
    }
}

macro_rules! elements {
    ($($discrete:ty)*; $($float:ty)*) => {
        $(impl Element for $discrete {})*
        $(impl Element for $float {
            const DISCRETE: bool = false;

            fn matches(self, expected: Self, tolerance: Tolerance) -> bool {
                match tolerance {
                    Tolerance::Exact => self.to_bits() == expected.to_bits() || self.is_nan() && expected.is_nan(),
                    Tolerance::Rounding => (self - expected).abs() <= 1e-3 * expected.abs().max(0.1),
                }
            }
        })*
    };
}

elements!(bool i8 i16 i32 i64 u8 u16 u32 u64 usize; f32 f64);

impl<T: Element, const N: usize> Element for [T; N]
where
    Self: Default,
{
    const DISCRETE: bool = T::DISCRETE;

    fn matches(self, expected: Self, tolerance: Tolerance) -> bool {
        self.iter().zip(expected).all(|(part, expected)| part.matches(expected, tolerance))
    }
}

/// Passes a [`Case`] to a visitor: `case!(visit, kernel[constants](arguments).ending(size), peer(arguments))`.
///
/// The ending is `run(n)`, `grid(side)` or `sum(n)`. A peer also receives the output and its extents.
/// `fma => kernel` chooses between the FMA variants of [`crate::kernels`].
#[macro_export]
macro_rules! case {
    ($visit:ident, $fma:ident => $kernel:ident $($rest:tt)*) => {
        if $fma {
            use $crate::kernels::fused::$kernel;
            $crate::case!($visit, $kernel $($rest)*)
        } else {
            use $crate::kernels::separate::$kernel;
            $crate::case!($visit, $kernel $($rest)*)
        }
    };
    ($visit:ident, $kernel:ident[$($c:ident),*]($($a:ident),*).run($n:expr) $(, peer($($p:expr),*))?) => {
        $crate::case!($visit, $kernel[$($c),*]($($a),*) into vec![Default::default(); $n],
            plain: |out| $crate::host::fill_slice(out, move |i| $kernel($($c,)* $($a,)* i)),
            spmd: |call| call.run(out).unwrap()
            $(, peer($($p),*; $n))?)
    };
    ($visit:ident, $kernel:ident[$($c:ident),*]($($a:ident),*).grid($side:expr) $(, peer($($p:expr),*))?) => {
        $crate::case!($visit, $kernel[$($c),*]($($a),*) into $crate::data::generate_square($side, Default::default),
            plain: |out| $crate::host::fill_grid(out, move |y, x| $kernel($($c,)* $($a,)* y, x)),
            spmd: |call| call.run(out).unwrap()
            $(, peer($($p),*; $side, $side))?)
    };
    ($visit:ident, $kernel:ident[$($c:ident),*]($($a:ident),*).sum($n:ident) $(, peer($($p:expr),*))?) => {
        $crate::case!($visit, $kernel[$($c),*]($($a),*) into vec![Default::default()],
            plain: |out| $crate::host::fill_slice(out, move |_| (0..$n).map(|i| $kernel($($c,)* $($a,)* i)).sum()),
            spmd: |call| out[0] = call.sum($n).unwrap()
            $(, peer($($p),*; $n))?)
    };
    (
        $visit:ident, $kernel:ident[$($c:ident),*]($($a:ident),*) into $empty:expr,
        plain: |$out:ident| $plain:expr, spmd: |$call:ident| $ending:expr $(, peer($($p:expr),*; $($extent:expr),*))?
    ) => {{
        let ($($c,)* $($a,)*) = ::std::hint::black_box(($($c,)* $($a,)*));
        let output = &$crate::case::Buffer::new($empty);
        $visit(&$crate::case::Case {
            kernel: stringify!($kernel),
            plain: output.create_run(|$out| $plain),
            with: output.create_run(|$out| {
                let $call = $kernel::with($($c,)* $($a),*);
                $ending
            }),
            compile: &|options| {
                let kernel = $kernel::compile(options $(, $c)*)?;
                let shown = kernel.clone();
                Ok($crate::case::Handle {
                    run: output.create_run(move |$out| {
                        let $call = ::std::hint::black_box(&kernel).with($($a),*);
                        $ending
                    }),
                    describe: Box::new(move || format!("{}\n{}\n{}", shown.ir(), shown.asm(), shown.explain())),
                })
            },
            peer: &$crate::case!(@peer output $($($p),*; $($extent),*)?),
            output,
        })
    }};
    (@peer $output:ident) => { |_| unreachable!("no peer has this kernel") };
    (@peer $output:ident $($p:expr),*; $($extent:expr),*) => {
        |symbol| $output.create_run(move |out| {
            let out = $crate::case::Output::as_mut_elements(out).as_mut_ptr();
            // SAFETY: the peer has these parameters, and reads and writes what the plain function does.
            let peer = unsafe { symbol.cast() };
            let peer: extern "C" fn($($crate::case!(@type $p),)* _ $(, $crate::case!(@type $extent))*) = peer;
            peer($($p,)* out $(, $extent as i32)*)
        })
    };
    (@type $value:expr) => { _ };
}
