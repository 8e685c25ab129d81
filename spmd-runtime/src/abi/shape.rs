//! Shapes and positions.

use ndarray::{Array, Array2, Array3, Array4, Dim, Dimension, IntoDimension};

mod sealed {
    pub trait Sealed {}
}

/// `[usize; N]` for one to four axes: a shape or a position, outermost axis first.
#[diagnostic::on_unimplemented(message = "a kernel has one to four `Dim` parameters")]
pub trait Dims: sealed::Sealed + Copy + Default + PartialEq + AsRef<[usize]> + AsMut<[usize]> + 'static {
    /// The number of axes.
    const RANK: usize;
    /// The same axes in `ndarray`.
    type Ix: Dimension;
    /// What `collect` gives: a `Vec` for one axis, else an `ndarray` array.
    type Array<T>;

    /// Builds an array of this shape from `elements` in row-major order.
    fn build_array<T>(self, elements: Vec<T>) -> Self::Array<T>;
}

/// The axes of a kernel with one `Dim`.
#[diagnostic::on_unimplemented(
    message = "this ending needs a kernel with one `Dim`",
    label = "it gives positions as single numbers",
    note = "use `any`, `count` or `collect`, or work out the row and the column from one `Dim`"
)]
pub trait OneDim: Dims {}

impl OneDim for [usize; 1] {}

/// A shape or a position with the axes `D`: `n`, `[rows, cols]` or `(rows, cols)`, and so on.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape for a kernel whose `Dim`s are `{D}`",
    label = "give one `usize` for each `Dim`",
    note = "write `n` for one `Dim`, `[rows, cols]` or `(rows, cols)` for two, and so on"
)]
pub trait Shape<D> {
    /// The extent or the position on each axis.
    fn into_dims(self) -> D;
}

impl Shape<[usize; 1]> for usize {
    #[inline]
    fn into_dims(self) -> [usize; 1] {
        [self]
    }
}

impl<const N: usize> Shape<[usize; N]> for [usize; N] {
    #[inline]
    fn into_dims(self) -> Self {
        self
    }
}

impl<const N: usize> Shape<[usize; N]> for Dim<[usize; N]>
where
    Self: Dimension,
{
    #[inline]
    fn into_dims(self) -> [usize; N] {
        std::array::from_fn(|axis| self[axis])
    }
}

macro_rules! impl_dims {
    ($rank:literal, $tuple:ty, $array:ty, $make:expr) => {
        impl sealed::Sealed for [usize; $rank] {}

        impl Dims for [usize; $rank] {
            const RANK: usize = $rank;
            type Ix = Dim<Self>;
            type Array<T> = $array;

            #[inline]
            fn build_array<T>(self, elements: Vec<T>) -> $array {
                $make(self, elements)
            }
        }

        impl Shape<[usize; $rank]> for $tuple {
            #[inline]
            fn into_dims(self) -> [usize; $rank] {
                self.into()
            }
        }
    };
}

impl_dims!(1, (usize,), Vec<T>, |_, elements| elements);
impl_dims!(2, (usize, usize), Array2<T>, build_ndarray);
impl_dims!(3, (usize, usize, usize), Array3<T>, build_ndarray);
impl_dims!(4, (usize, usize, usize, usize), Array4<T>, build_ndarray);

fn build_ndarray<T, D: IntoDimension>(shape: D, elements: Vec<T>) -> Array<T, D::Dim> {
    Array::from_shape_vec(shape.into_dimension(), elements).expect("the shape has that many elements")
}
