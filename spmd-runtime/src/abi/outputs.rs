//! What `run` can fill, and where its elements lie.

use ndarray::{ArrayBase, ArrayRef, ArrayViewMut, ArrayViewMut1, DataMut, Dimension};
use spmd_ir::types::MAX_DIMS;

use super::shape::Dims;
use super::value::{Value, Whole};
use crate::error::{Error, ErrorKind};

/// The location of an output. Axes past the kernel's have extent 1.
#[derive(Clone, Copy)]
pub struct RawOutput {
    /// The address of the first element.
    pub(crate) address: usize,
    pub(crate) element_size: usize,
    pub(crate) extents: [usize; MAX_DIMS],
    pub(crate) strides: [isize; MAX_DIMS],
}

impl RawOutput {
    #[inline(always)]
    pub(crate) fn new(address: usize, element_size: usize, extents: &[usize], strides: &[isize]) -> Self {
        let mut output = Self { address, element_size, extents: [1; _], strides: [0; _] };
        output.extents[..extents.len()].copy_from_slice(extents);
        output.strides[..strides.len()].copy_from_slice(strides);
        output
    }

    #[inline(always)]
    fn from_view<T, D: Dimension>(mut view: ArrayViewMut<'_, T, D>) -> Self {
        Self::new(view.as_mut_ptr().expose_provenance(), size_of::<T>(), view.shape(), view.strides())
    }

    /// Lays out `shape` in row-major order, at address 0.
    #[inline]
    pub(crate) fn new_row_major(element_size: usize, shape: &[usize]) -> Result<Self, Error> {
        // `ndarray` limits the other axes of an empty array too.
        let (mut strides, mut span) = ([0; MAX_DIMS], 1usize);
        for (axis, &extent) in shape.iter().enumerate().rev() {
            strides[axis] = span as isize;
            span = span.saturating_mul(extent.max(1));
        }
        if span > isize::MAX as usize / element_size.max(1) {
            let message = format_args!("the size of an array of shape {shape:?} overflows `isize`");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        Ok(Self::new(0, element_size, shape, &strides))
    }
}

/// A container of elements of type `T` along the axes `D`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold the results of a kernel that returns `{T}` and whose `Dim`s are `{D}`",
    label = "expected a buffer of `{T}` with one axis for each `Dim`",
    note = "one `Dim` fills a slice, a `Vec` or an array; more need an `ndarray` array or view",
    note = "to give a `Vec` a shape, write `ArrayViewMut2::from_shape((rows, cols), &mut out)?`"
)]
pub trait Buffer<T, D: Dims> {
    /// A view of all its elements.
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T, D::Ix>;
}

macro_rules! impl_buffer {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> Buffer<T, [usize; 1]> for $ty {
            #[inline(always)]
            fn as_view_mut(&mut self) -> ArrayViewMut1<'_, T> {
                ArrayViewMut1::from(&mut self[..])
            }
        }
    )*};
}

impl_buffer!([T] [T], [T] Vec<T>, [T] Box<[T]>, [T, const N: usize] [T; N]);

impl<T, D: Dims, S: DataMut<Elem = T>> Buffer<T, D> for ArrayBase<S, D::Ix, T> {
    #[inline(always)]
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T, D::Ix> {
        self.view_mut()
    }
}

impl<T, D: Dims> Buffer<T, D> for ArrayRef<T, D::Ix> {
    #[inline(always)]
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T, D::Ix> {
        self.view_mut()
    }
}

impl<T, D: Dims, B: Buffer<T, D> + ?Sized> Buffer<T, D> for &mut B {
    #[inline(always)]
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T, D::Ix> {
        (**self).as_view_mut()
    }
}

/// A [`Buffer`] that the caller can still read after passing it by value: a `&mut`, or a mutable view.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an output for a kernel that returns `{T}`",
    label = "expected `&mut out`, or a mutable `ndarray` view"
)]
pub trait Output<T, D: Dims>: Buffer<T, D> {}

impl<T, D: Dims, B: Buffer<T, D> + ?Sized> Output<T, D> for &mut B {}

impl<T, D: Dims> Output<T, D> for ArrayViewMut<'_, T, D::Ix> {}

/// An output for each result of a kernel that returns `R`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the output of a kernel that returns `{R}`",
    label = "expected `&mut out`, or for a tuple `(&mut a, &mut b)`",
    note = "each output holds the result's type, and has one axis for each `Dim`"
)]
pub trait Outputs<R, D: Dims> {
    /// A mutable view of each.
    #[doc(hidden)]
    fn as_views(&mut self) -> impl Views<R, D>;
}

/// A mutable view with the axes `D` for each result of a kernel that returns `R`. Other crates cannot name this trait,
/// so calls rely on the types and the exclusive access that its implementations here prove.
pub trait Views<R, D> {
    /// The location of each view.
    fn into_raw(self) -> impl AsRef<[RawOutput]>;
}

impl<T: Whole, D: Dims> Views<T, D> for ArrayViewMut<'_, T, D::Ix> {
    #[inline(always)]
    fn into_raw(self) -> impl AsRef<[RawOutput]> {
        [RawOutput::from_view(self)]
    }
}

impl<T: Whole, D: Dims, O: Output<T, D>> Outputs<T, D> for O {
    #[inline(always)]
    fn as_views(&mut self) -> impl Views<T, D> {
        self.as_view_mut()
    }
}

macro_rules! impl_tuple {
    ($($T:ident $O:ident $k:tt)+) => {
        impl<D: Dims, $($T: Value),+> Views<($($T,)+), D> for ($(ArrayViewMut<'_, $T, D::Ix>,)+) {
            #[inline(always)]
            fn into_raw(self) -> impl AsRef<[RawOutput]> {
                [$(RawOutput::from_view(self.$k)),+]
            }
        }

        #[allow(non_camel_case_types)]
        impl<D: Dims, $($T: Value, $O: Output<$T, D>),+> Outputs<($($T,)+), D> for ($($O,)+) {
            #[inline(always)]
            fn as_views(&mut self) -> impl Views<($($T,)+), D> {
                ($(self.$k.as_view_mut(),)+)
            }
        }

        #[allow(non_camel_case_types)]
        impl<D: Dims, $($T: Value, $O: Buffer<$T, D>),+> Outputs<($($T,)+), D> for &mut ($($O,)+) {
            #[inline(always)]
            fn as_views(&mut self) -> impl Views<($($T,)+), D> {
                ($(self.$k.as_view_mut(),)+)
            }
        }
    };
}

for_tuples!(impl_tuple up to 8);
