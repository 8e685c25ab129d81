//! The patterns that the vectorizer optimizes. Each must match the plain function next to guard pages, and compile to
//! the expected kind of instructions.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

/// Runs `kernel[constants](arguments)` over `n` elements on every target, with each `guarded` slice beside a guard
/// page, and compares each element with the plain function's.
macro_rules! assert_results {
    ($kernel:ident[$($constant:expr),*]($($argument:expr),*), $n:expr $(, guarded $($slice:ident),+)?) => {
        let expected: Vec<_> = (0..$n).map(|i| $kernel($($constant,)* $($argument,)* i)).collect();
        for guard in crate::common::GuardSide::BOTH {
            $($(
                let $slice = crate::common::Guarded::new(&$slice[..], guard);
                let $slice = &$slice[..];
            )+)?
            crate::common::on_every_target(|options| {
                let mut out = crate::common::Guarded::new(&vec![Default::default(); $n], guard);
                $kernel::compile(options $(, $constant)*)?.with($($argument),*).run(&mut out[..])?;
                assert_eq!(out[..], expected[..], "{} over {} elements", stringify!($kernel), $n);
                Ok(())
            });
        }
    };
}

/// Asserts that on every target that compiles, the explanation of a kernel has each `with` text and no `without` one.
macro_rules! assert_explanation {
    ($kernel:ident[$($constant:expr),*] $(, with $($with:literal),+)? $(; without $($without:literal),+)?) => {
        crate::common::on_every_target(|options| {
            let kernel = $kernel::compile(options $(, $constant)*)?;
            if kernel.target() != spmd::Target::Interpreter {
                let text = kernel.explain();
                let text: String = text.lines().filter(|line| !line.contains("hint:")).collect::<Vec<_>>().join("\n");
                $($(assert!(text.contains($with), "no `{}` in\n{text}", $with);)+)?
                $($(assert!(!text.contains($without), "`{}` in\n{text}", $without);)+)?
            }
            Ok(())
        });
    };
}

mod borders;
mod divergence;
mod float_ranges;
mod folds;
mod indices;
mod lookups;
mod recurrences;
mod switches;
mod transposed_loads;

/// Lengths on each side of the lane count of every loop version, and one that is long enough for alignment peeling.
const LENGTHS: [usize; 9] = [1, 2, 15, 17, 64, 100, 129, 255, 2100];

/// `n` pseudorandom integers.
fn generate_integers(n: usize) -> impl Iterator<Item = u32> {
    (1..=n as u32).map(|k| k.wrapping_mul(0x9E37_79B9).rotate_left(13).wrapping_mul(0x85EB_CA6B) >> 8)
}

fn generate_floats(n: usize) -> Vec<f32> {
    generate_integers(n).map(|bits| bits as f32 / 65536.0).collect()
}
