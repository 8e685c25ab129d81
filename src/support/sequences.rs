//! Guards for what is indexed and iterated over, and for indices.

use super::methods::{Lines, Member, Sequences, Slices};

/// An array, a slice or a view with one axis.
#[diagnostic::on_unimplemented(
    message = "a `for` loop in a kernel cannot iterate over this",
    label = "not an array, a slice or a view with one axis",
    note = "loop over the indices, one loop for each axis: `image[[y, x]]`"
)]
pub trait Iterable {}

#[diagnostic::do_not_recommend]
impl<T: Member<Lines>> Iterable for T {}

/// `array.swap(j, k)`.
#[inline(always)]
#[track_caller]
pub fn swap<T, const N: usize>([j, k]: [usize; 2], array: &mut [T; N]) {
    array.swap(j, k);
}

/// The same as [`require_iterable`], for a loop that assigns the elements.
#[inline(always)]
pub fn require_mutable_slice<T: Member<Slices> + ?Sized>(source: &mut T) -> &mut T {
    source
}

/// What a `for` loop iterates over.
#[inline(always)]
pub fn require_iterable<T: Iterable>(source: T) -> T {
    source
}

/// The result of an index into the sequence `S`. Where indexing is an error itself, rustc skips this bound.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index a `{S}`",
    label = "not an array, a slice or a view",
    note = "a kernel cannot use the `Index` of other types: index the array inside, or write a `#[spmd::function]`"
)]
pub trait ElementOf<S: ?Sized> {}

#[diagnostic::do_not_recommend]
impl<S: Member<Sequences> + ?Sized, T: ?Sized> ElementOf<S> for &T {}

/// Takes the base and the result of an index expression.
pub fn require_indexable<S: ?Sized>(_: &S, _: impl ElementOf<S>) {}

/// A `usize`, or one for each axis.
#[diagnostic::on_unimplemented(
    message = "an index in a kernel is a `usize`, not a `{Self}`",
    label = "not a `usize`",
    note = "convert it with `as usize`"
)]
pub trait Index {
    type Checked;

    fn into_checked(self) -> Self::Checked;
}

/// Only `usize`.
pub trait Usize {
    fn into_usize(self) -> usize;
}

impl Usize for usize {
    #[inline(always)]
    fn into_usize(self) -> usize {
        self
    }
}

// Its result is a `usize` even where the bound fails, so that no other error follows.
#[diagnostic::do_not_recommend]
impl<T: Usize> Index for T {
    type Checked = usize;

    #[inline(always)]
    fn into_checked(self) -> usize {
        self.into_usize()
    }
}

macro_rules! index_types {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Index for $ty {
            type Checked = Self;

            #[inline(always)]
            fn into_checked(self) -> Self {
                self
            }
        }
    )*};
}

index_types!([T, const N: usize] [T; N], [A, B] (A, B), [A, B, C] (A, B, C), [A, B, C, D] (A, B, C, D));

/// An index whose type the source does not show.
#[inline(always)]
pub fn require_index<I: Index>(index: I) -> I::Checked {
    index.into_checked()
}
