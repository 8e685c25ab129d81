//! Comparisons. A graph compares primitives, which is what `==` and `<` do unless they are written by hand.
//!
//! rustc lets a constant be a pattern only if its `PartialEq` is derived, so generated code has it check that. Nothing
//! shows whether a `PartialOrd` is derived, so an enum's is tested on every pair of variants at the kernel's first use.

use std::any::type_name;
use std::ops::RangeBounds;

use spmd_ir::link::Slot;

use super::witness::Witness;

/// A type whose equality a graph can compute. `Owned` is the same with no references, and with an element for each array.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare a `{Self}` as a whole",
    label = "not a kernel's value",
    note = "compare its elements in a `for` loop"
)]
pub trait Comparable<Owned> {}

/// The same for its order. It has no struct and no slice in it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order a `{Self}` as a whole",
    label = "not a number, a `bool` or an enum",
    note = "compare its elements, or its fields: `(a.x, a.y) < (b.x, b.y)`"
)]
pub trait Ordered<Owned> {
    /// Whether its order is that of its primitives.
    fn is_derived() -> bool {
        true
    }
}

macro_rules! impls {
    ($Trait:ident: $($ty:ty),*) => {
        $(
            #[diagnostic::do_not_recommend]
            impl $Trait<$ty> for $ty {}
        )*

        #[diagnostic::do_not_recommend]
        impl<T: $Trait<Owned>, Owned> $Trait<Owned> for &T {}

        #[diagnostic::do_not_recommend]
        impl<T: $Trait<Owned>, Owned, const N: usize> $Trait<Owned> for [T; N] {}
    };
}

impls!(Comparable: (), bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
impls!(Ordered: (), bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);

#[diagnostic::do_not_recommend]
impl<T: Comparable<Owned>, Owned> Comparable<Owned> for Option<T> {}

#[diagnostic::do_not_recommend]
impl<T: Ordered<Owned>, Owned> Ordered<Owned> for Option<T> {}

#[diagnostic::do_not_recommend]
impl<T: Comparable<Owned>, Owned> Comparable<Owned> for &[T] {}

macro_rules! tuples {
    () => {};
    ($($T:ident $Owned:ident)+) => {
        #[diagnostic::do_not_recommend]
        impl<$($T: Comparable<$Owned>, $Owned),+> Comparable<($($Owned,)+)> for ($($T,)+) {}

        #[diagnostic::do_not_recommend]
        impl<$($T: Ordered<$Owned>, $Owned),+> Ordered<($($Owned,)+)> for ($($T,)+) {
            fn is_derived() -> bool {
                $($T::is_derived())&&+
            }
        }

        tuples!(@shorter $($T $Owned)+);
    };
    (@shorter $T:ident $Owned:ident $($rest:ident)*) => { tuples!($($rest)*); };
}

tuples!(A A0 B B0 C C0 D D0 E E0 F F0 G G0 H H0 I I0 J J0 K K0 L L0);

/// Returns the operands of `==` or `!=`, and binds a witness to their type.
#[inline(always)]
pub fn require_comparable<T: Comparable<Owned>, Owned, const N: usize>(_: Witness<Owned>, operands: [T; N]) -> [T; N] {
    operands
}

/// Returns the argument of `contains` or `starts_with`, and binds a witness to the type of its elements.
#[inline(always)]
pub fn require_comparable_item<T: Comparable<Owned>, Owned>(_: Witness<Owned>, item: T) -> T {
    item
}

/// The same as [`require_comparable`], for `<` and its kin.
#[inline(always)]
pub fn require_ordered<T: Ordered<Owned>, Owned, const N: usize>(_: Witness<Owned>, operands: [T; N]) -> [T; N] {
    operands
}

/// Returns the result of an iterator's `min` or `max`, and binds a witness to the type of its items.
#[inline(always)]
pub fn require_ordered_item<T: Ordered<Owned>, Owned>(_: Witness<Owned>, result: Option<T>) -> Option<T> {
    result
}

/// `range.contains(item)`, for bounds of the item's type.
#[inline(always)]
pub fn contains<T: PartialOrd>(range: impl RangeBounds<T>, item: &T) -> bool {
    range.contains(item)
}

/// A scrutinee for a pattern of the witness's type.
pub fn create_none<T>(_: Witness<T>) -> Option<T> {
    None
}

/// Fills the next slot with whether a graph can order the witness's type.
pub fn check_order<T: Ordered<T>>(slots: &mut Vec<Slot>, _: Witness<T>) {
    let name = type_name::<T>();
    let format_error =
        || format!("a kernel cannot use the hand-written `PartialOrd` of `{name}`: write a helper that compares");
    slots.push(Slot::Check(T::is_derived().then_some(()).ok_or_else(format_error)));
}

/// Every variant of an enum, with its discriminant.
pub struct Variants<'a, T>(pub &'a [(T, i128)]);

impl<T: PartialOrd> Variants<'_, T> {
    pub fn is_order_derived(&self) -> bool {
        let is_consistent = |(a, m): &(T, i128), (b, n): &(T, i128)| {
            a.partial_cmp(b) == m.partial_cmp(n) && [a < b, a <= b, a > b, a >= b] == [m < n, m <= n, m > n, m >= n]
        };
        self.0.iter().all(|a| self.0.iter().all(|b| is_consistent(a, b)))
    }
}

/// What [`Variants`] falls back on for an enum that has no order, which rustc lets no kernel use.
pub trait Unordered {
    fn is_order_derived(&self) -> bool {
        false
    }
}

impl<T> Unordered for Variants<'_, T> {}
