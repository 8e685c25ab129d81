//! Helpers that take more than one type.

use std::any::Any;

use spmd_ir::graph::builder::Method;
use spmd_ir::link::Callee;

use super::calls::{Helper, Takes};
use super::operators::Integer;

/// The one of two function pointers that is an `F`. An optimised build calls it directly.
#[inline(always)]
pub fn select_overload<F: Any + Copy>(single: &dyn Any, double: &dyn Any) -> F {
    *single.downcast_ref().or_else(|| double.downcast_ref()).expect("a float is an `f32` or an `f64`")
}

/// Declares helpers that take either float as `T`, each from two that take one. The first parameter is a `T`.
macro_rules! overload {
    ($(
        $(#[$attribute:meta])*
        pub fn $name:ident($($param:ident: $ty:ty),+) -> $result:ty { f32 => $single:path, f64 => $double:path }
    )+) => {$(
        $(#[$attribute])*
        #[inline]
        pub fn $name<T: $crate::support::Float>($($param: $ty),+) -> $result {
            let single = { type T = f32; $single as fn($($ty),+) -> $result };
            let double = { type T = f64; $double as fn($($ty),+) -> $result };
            $crate::support::select_overload::<fn($($ty),+) -> $result>(&single, &double)($($param),+)
        }

        #[doc(hidden)]
        #[expect(non_camel_case_types, reason = "a helper shares its name with a type")]
        pub struct $name {}

        impl $crate::support::Helper for $name {
            const CALLEE: $crate::support::Callee = $crate::support::Callee::Floats(&[
                <$single as $crate::support::Helper>::CALLEE,
                <$double as $crate::support::Helper>::CALLEE,
            ]);
        }

        impl<T: $crate::support::Float> $crate::support::Takes<($($ty,)+), $result> for $name {}
    )+};
}
pub(crate) use overload;

/// The high half of the full product of two integers.
#[inline(always)]
pub fn mul_hi<T: Integer>(a: T, b: T) -> T {
    a.multiply_high(b)
}

#[doc(hidden)]
#[expect(non_camel_case_types, reason = "a helper shares its name with a type")]
pub struct mul_hi {}

impl Helper for mul_hi {
    const CALLEE: Callee = Callee::Method(Method::mul_hi);
}

impl<T: Integer> Takes<(T, T), T> for mul_hi {}
