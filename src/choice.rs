//! Branch-free selection.

use crate::support::{Callee, Helper};

/// `a` if `condition` is true, else `b`.
///
/// Both sides are evaluated, as for any function, so a fault in either counts. With `if`, only the side that an
/// element takes can fault.
///
/// ```
/// #[spmd::kernel]
/// fn relu(x: &[f32], i: spmd::Dim) -> f32 {
///     spmd::select(x[i] > 0.0, x[i], 0.0)
/// }
///
/// assert_eq!(relu::with(&[-1.0, 2.0]).collect(2)?, [0.0, 2.0]);
/// # Ok::<(), spmd::Error>(())
/// ```
#[inline(always)]
pub fn select<T: Copy>(condition: bool, a: T, b: T) -> T {
    if condition { a } else { b }
}

#[doc(hidden)]
#[expect(non_camel_case_types, reason = "a helper shares its name with a type")]
pub struct select {}

impl Helper for select {
    const CALLEE: Callee = Callee::Select;
}
