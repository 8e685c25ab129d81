//! Arguments and outputs that carry their types at run time.

use std::fmt;
use std::marker::PhantomData;

use ndarray::{ArrayBase, ArrayView, ArrayView1, ArrayViewMut, ArrayViewMut1, Data, DataMut, Dimension};
use smallvec::SmallVec;
use spmd_ir::types::Layout;
use spmd_ir::types::{MAX_DIMS, Param, ParamKind};

use super::strides::is_strided;
use super::value::Value;
use crate::error::{Error, ErrorKind};

/// The type and the location of elements along zero or more axes.
#[derive(Clone, Debug)]
pub(crate) struct ErasedArray {
    pub layout: Layout,
    pub address: usize,
    pub extents: SmallVec<usize, MAX_DIMS>,
    pub strides: SmallVec<isize, MAX_DIMS>,
}

impl ErasedArray {
    fn new<T: Value>(first: *const T, extents: &[usize], strides: &[isize]) -> Self {
        Self {
            layout: T::layout(),
            address: first.expose_provenance(),
            extents: extents.into(),
            strides: strides.into(),
        }
    }

    /// Reinterprets an array of bytes as elements of `layout`, which replace the last axis.
    fn reinterpret_bytes(mut self, layout: Layout) -> Result<Self, Error> {
        let size = layout.size as usize;
        // `ndarray` gives an empty view strides of zero.
        let is_empty = self.extents.contains(&0);
        let has_element_axis =
            (is_empty || !is_strided(&self.extents, &self.strides)) && self.extents.pop() == Some(size);
        self.strides.pop();
        let is_aligned = self.address.is_multiple_of(layout.align as usize)
            && self
                .extents
                .iter()
                .zip(&self.strides)
                .all(|(&extent, n)| extent <= 1 || n.unsigned_abs().is_multiple_of(size));
        if !has_element_axis || !(is_empty || is_aligned) {
            let message = format_args!("the last axis of the bytes must be one aligned element of {size} bytes");
            return Err(Error::new(ErrorKind::Argument, message));
        }
        self.strides.iter_mut().for_each(|stride| *stride /= size.max(1) as isize);
        Ok(Self { layout, ..self })
    }

    /// Whether it has the type of `param`.
    pub fn is_compatible_with(&self, param: &Param) -> bool {
        let has_gaps = param.kind == ParamKind::Slice && is_strided(&self.extents, &self.strides);
        self.extents.len() == param.kind.rank() && self.layout == param.layout && !has_gaps
    }
}

impl fmt::Display for ErasedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.extents.len() {
            0 => ParamKind::Value,
            1 if !is_strided(&self.extents, &self.strides) => ParamKind::Slice,
            rank => ParamKind::View(rank as u8),
        };
        kind.type_name(&self.layout).fmt(f)
    }
}

/// An argument of a [`DynKernel`](crate::api::DynKernel), made with `into` from a value, a slice, a `&Vec`, or an
/// `ndarray` view or `&` array. A slice and a dense view with one axis are interchangeable.
#[derive(Clone, Debug)]
pub struct Arg<'a> {
    pub(crate) array: ErasedArray,
    /// The bytes of an argument that was passed by value.
    owned_bytes: Option<SmallVec<u8, 16>>,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Arg<'a> {
    /// Elements of a type that is known only at run time. The last axis of `bytes` is one element, so one axis makes
    /// a value, and two make a slice.
    pub fn bytes<D: Dimension>(layout: Layout, bytes: ArrayView<'a, u8, D>) -> Result<Self, Error> {
        Ok(Self { array: Self::from(bytes).array.reinterpret_bytes(layout)?, owned_bytes: None, borrow: PhantomData })
    }

    /// The address of the value, or of the first element. It is valid while `self` is borrowed.
    pub(crate) fn address(&self) -> usize {
        self.owned_bytes.as_ref().map_or(self.array.address, |bytes| bytes.as_ptr().expose_provenance())
    }
}

impl<T: Value> From<T> for Arg<'_> {
    fn from(value: T) -> Self {
        let (mut bytes, values): (SmallVec<_, _>, _) =
            (smallvec::from_elem(0, size_of::<T>()), std::slice::from_ref(&value));
        T::visit_bytes(values, 0, &mut |offset, run| bytes[offset..][..run.len()].copy_from_slice(run));
        Self { array: ErasedArray::new(std::ptr::null::<T>(), &[], &[]), owned_bytes: Some(bytes), borrow: PhantomData }
    }
}

impl<'a, T: Value, D: Dimension> From<ArrayView<'a, T, D>> for Arg<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        let array = ErasedArray::new(view.as_ptr(), view.shape(), view.strides());
        Self { array, owned_bytes: None, borrow: PhantomData }
    }
}

impl<'a, T: Value, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D, T>> for Arg<'a> {
    fn from(array: &'a ArrayBase<S, D, T>) -> Self {
        array.view().into()
    }
}

/// An output of a [`DynKernel`](crate::api::DynKernel), made with `into` from a mutable `ndarray` view, or a `&mut` to
/// a slice, a `Vec`, an array or an `ndarray` array.
#[derive(Debug)]
pub struct Out<'a> {
    pub(crate) array: ErasedArray,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Out<'a> {
    /// Elements of a type that is known only at run time. The last axis of `bytes` is one element.
    pub fn bytes<D: Dimension>(layout: Layout, bytes: ArrayViewMut<'a, u8, D>) -> Result<Self, Error> {
        Ok(Self { array: Self::from(bytes).array.reinterpret_bytes(layout)?, borrow: PhantomData })
    }
}

impl<'a, T: Value, D: Dimension> From<ArrayViewMut<'a, T, D>> for Out<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        Self { array: ErasedArray::new(view.as_mut_ptr(), view.shape(), view.strides()), borrow: PhantomData }
    }
}

impl<'a, T: Value, S: DataMut<Elem = T>, D: Dimension> From<&'a mut ArrayBase<S, D, T>> for Out<'a> {
    fn from(array: &'a mut ArrayBase<S, D, T>) -> Self {
        array.view_mut().into()
    }
}

macro_rules! impl_from_slice {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<'a, $($generics)*> From<&'a $ty> for Arg<'a> {
            fn from(elements: &'a $ty) -> Self {
                ArrayView1::from(&elements[..]).into()
            }
        }

        impl<'a, $($generics)*> From<&'a mut $ty> for Out<'a> {
            fn from(elements: &'a mut $ty) -> Self {
                ArrayViewMut1::from(&mut elements[..]).into()
            }
        }
    )*};
}

impl_from_slice!([T: Value] [T], [T: Value] Vec<T>, [T: Value, const N: usize] [T; N]);
