//! How Rust arguments become the argument block and the constant block.
//!
//! In both blocks the parameters follow one another in order, each padded to a whole number of words.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use ndarray::{ArrayView, Dim, Dimension};
use spmd_ir::limits;
use spmd_ir::target::{SMALL_LIMIT, Variant};
use spmd_ir::types::Layout;
use spmd_ir::types::{self, MAX_INLINE_BYTES, ParamKind};

use super::strides::widen_variant;
use super::value::Value;
use crate::error::{Error, allocate_vec};

/// A word of an argument block. Padding is not initialised.
pub type Word = MaybeUninit<usize>;

/// Fills an argument block, one parameter after another. Typed calls inline this to a few stores.
pub struct ArgumentWriter<'b> {
    /// The part of the block that is not written yet.
    remainder: &'b mut [Word],
    param_index: usize,
    /// What code may assume about the arguments so far. The bits of `strided_params` do not count constants.
    pub(crate) variant: Variant,
}

impl<'b> ArgumentWriter<'b> {
    #[inline(always)]
    pub(crate) fn new(block: &'b mut [Word]) -> Self {
        Self { remainder: block, param_index: 0, variant: Variant::default() }
    }

    /// Reserves the words of the next parameter.
    #[inline(always)]
    fn reserve_words(&mut self, count: usize) -> &'b mut [Word] {
        self.param_index += 1;
        self.remainder.split_off_mut(..count).expect("the block has the capacity for every parameter")
    }

    /// Appends a copy of `value`, or its address if it is large.
    #[inline(always)]
    pub(crate) fn push_value<T: ?Sized>(&mut self, value: &T) {
        let (source, size) = (ptr::from_ref(value).cast::<u8>(), size_of_val(value));
        if size > MAX_INLINE_BYTES {
            self.reserve_words(1)[0].write(source.expose_provenance());
        } else {
            // SAFETY: the words have at least `size` bytes, and may hold uninitialised ones.
            unsafe { source.copy_to_nonoverlapping(self.reserve_words(size.div_ceil(8)).as_mut_ptr().cast(), size) };
        }
    }

    #[inline(always)]
    pub(crate) fn push_slice(&mut self, address: usize, element_size: usize, len: usize) {
        widen_variant(&mut self.variant, element_size, &[len], &[1], |_| {});
        self.reserve_words(2).copy_from_slice(&[address, len].map(Word::new));
    }

    #[inline(always)]
    pub(crate) fn push_view(&mut self, address: usize, element_size: usize, extents: &[usize], strides: &[isize]) {
        let (bit, rank) = (Variant::param_bit(self.param_index), extents.len());
        widen_variant(&mut self.variant, element_size, extents, strides, |variant| variant.strided_params |= bit);
        let words = self.reserve_words(1 + 2 * rank);
        words[0].write(address);
        for axis in 0..rank {
            words[1 + axis].write(extents[axis]);
            words[1 + rank + axis].write(strides[axis] as usize);
        }
    }
}

/// The type of a kernel's parameter, written with the lifetime `'static`.
///
/// # Safety
///
/// `write_argument` appends one parameter of this kind and layout, which points only into `argument` and into what it
/// borrows.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    label = "not a kernel parameter",
    note = "a parameter is a `spmd::Value`, a slice of them, or an `ndarray::ArrayView1` to `ArrayView4` of them"
)]
pub unsafe trait Param: 'static {
    /// The same type with the lifetime `'a`.
    type At<'a>: Copy + Send + Sync + 'a;
    /// Whether it is a value, a slice or a view.
    const KIND: ParamKind;

    /// The type of the value, or of each element.
    fn element_layout() -> Layout;

    /// Appends `argument` to an argument block.
    fn write_argument(argument: &Self::At<'_>, writer: &mut ArgumentWriter<'_>);
}

/// The type of a `#[constant]` parameter.
///
/// # Safety
///
/// `visit_constant` fills a valid parameter of this kind and layout, which takes `SIZE` bytes.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be `#[constant]`",
    label = "not a constant type",
    note = "a constant is a `spmd::Value` or a slice of them"
)]
pub unsafe trait Constant: Param {
    /// The size of the parameter in the constant block, without the elements of a slice.
    const SIZE: usize;

    /// Calls `visit` with the offset and the bytes of each run that `argument` fills, as the parameter at `offset`.
    /// The elements of a slice go to `end`, which moves past them.
    fn visit_constant(argument: &Self::At<'_>, offset: usize, end: &mut usize, visit: &mut impl FnMut(usize, &[u8]));
}

/// Stands for a `&P`, which is passed as the `P` itself.
pub struct Borrowed<P>(PhantomData<P>);

macro_rules! impl_param {
    ($([$($generics:tt)*] $ty:ty, $at:ty, $kind:expr, $layout:expr, |$argument:ident, $writer:ident| $write:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: each row appends `argument`, or what it refers to, with the writer's method for its kind.
        unsafe impl<$($generics)*> Param for $ty {
            type At<'a> = $at;
            const KIND: ParamKind = $kind;

            fn element_layout() -> Layout {
                $layout
            }

            #[inline(always)]
            fn write_argument($argument: &Self::At<'_>, $writer: &mut ArgumentWriter<'_>) {
                $write
            }
        }
    )*};
}

impl_param! {
    [T: Value] T, T, ParamKind::Value, T::layout(), |value, writer| writer.push_value(value);
    [T: Value, const N: usize] &'static [T; N], &'a [T; N], ParamKind::Value, <[T; N]>::layout(),
        |array, writer| writer.push_value(*array);
    [T: Value] &'static [T], &'a [T], ParamKind::Slice, T::layout(),
        |slice, writer| writer.push_slice(slice.as_ptr().expose_provenance(), size_of::<T>(), slice.len());
    [P: Param] Borrowed<P>, &'a P::At<'a>, P::KIND, P::element_layout(),
        |reference, writer| P::write_argument(*reference, writer);
}

// SAFETY: the block holds the view's address, extents and strides.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value, const N: usize> Param for ArrayView<'static, T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
{
    type At<'a> = ArrayView<'a, T, Dim<[usize; N]>>;
    const KIND: ParamKind = ParamKind::View(N as u8);

    fn element_layout() -> Layout {
        T::layout()
    }

    #[inline(always)]
    fn write_argument(view: &Self::At<'_>, writer: &mut ArgumentWriter<'_>) {
        writer.push_view(view.as_ptr().expose_provenance(), size_of::<T>(), view.shape(), view.strides());
    }
}

macro_rules! impl_constant {
    ($([$($generics:tt)*] $ty:ty, $size:expr, |$argument:ident, $offset:ident, $end:pat, $visit:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: each row fills the parameter as `spmd_ir::types::Signature` describes for its kind.
        unsafe impl<$($generics)*> Constant for $ty {
            const SIZE: usize = $size;

            #[inline(always)]
            fn visit_constant(
                $argument: &Self::At<'_>,
                $offset: usize,
                $end: &mut usize,
                $visit: &mut impl FnMut(usize, &[u8]),
            ) {
                $body
            }
        }
    )*};
}

impl_constant! {
    [T: Value] T, size_of::<T>(), |value, offset, _, visit| T::visit_bytes(slice::from_ref(value), offset, visit);
    [T: Value, const N: usize] &'static [T; N], size_of::<[T; N]>(),
        |array, offset, _, visit| T::visit_bytes(*array, offset, visit);
    [P: Constant] Borrowed<P>, P::SIZE, |reference, offset, end, visit| P::visit_constant(reference, offset, end, visit);
    [T: Value] &'static [T], 16, |elements, offset, end, visit| {
        let start = end.next_multiple_of(align_of::<T>());
        *end = start.saturating_add(count_constant_bytes(size_of::<T>(), elements.len()));
        visit(offset, &start.to_le_bytes());
        visit(offset + 8, &elements.len().to_le_bytes());
        T::visit_bytes(elements, start, visit);
    };
}

/// Returns the bytes that `len` elements take in a constant block. An empty element takes one, so that the limit on
/// the block also limits each length. The result is capped, so that sums of such sizes cannot overflow.
#[inline(always)]
pub(crate) fn count_constant_bytes(element_size: usize, len: usize) -> usize {
    if element_size == 0 { len.min(SMALL_LIMIT as usize) } else { element_size * len }
}

/// Builds a constant block of `size` bytes from the runs that `visit_runs` passes to its callback. Padding is zero.
pub(crate) fn build_constant_block(
    size: usize,
    visit_runs: impl FnOnce(&mut dyn FnMut(usize, &[u8])),
) -> Result<Box<[u8]>, Error> {
    check_constant_size(size)?;
    let mut block = allocate_vec(size, "the constants")?;
    block.resize(size, 0);
    visit_runs(&mut |offset, bytes| block[offset..][..bytes.len()].copy_from_slice(bytes));
    Ok(block.into())
}

/// Fails unless every variant of the code can index a constant block of `size` bytes.
pub(crate) fn check_constant_size(size: usize) -> Result<(), Error> {
    Ok(limits::check("the size of the constants in bytes", size, SMALL_LIMIT as usize)?)
}

/// A tuple of up to 32 [`Param`]s.
///
/// # Safety
///
/// `write_arguments` appends the parameters that `describe` returns, in order.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take the parameters `{Self}`",
    note = "it takes up to 32 parameters and 32 constants; group more in a struct with `#[derive(spmd::Value)]`"
)]
pub unsafe trait Params: 'static {
    /// The same types with the lifetime `'a`.
    type At<'a>: Copy + Send + Sync + 'a;
    /// The number of parameters.
    const COUNT: usize;

    /// Each parameter's kind and layout.
    fn describe() -> Vec<types::Param>;

    /// Returns uninitialised stack space that can hold the argument block.
    fn reserve_block() -> impl AsMut<[[Word; MAX_INLINE_BYTES / 8]]>;

    /// Appends `arguments` to an argument block.
    fn write_arguments(arguments: &Self::At<'_>, writer: &mut ArgumentWriter<'_>);
}

/// A tuple of up to 32 [`Constant`]s.
///
/// # Safety
///
/// `visit_constants` fills a valid constant block for the parameters that `describe` returns.
pub unsafe trait Constants: Params {
    /// Calls `visit` with the offset and the bytes of each run of the constant block that is not padding. Returns the
    /// size of the block.
    fn visit_constants(arguments: &Self::At<'_>, visit: impl FnMut(usize, &[u8])) -> usize;
}

fn describe_param<P: Param>() -> types::Param {
    types::Param { name: String::new(), constant: false, offset: 0, kind: P::KIND, layout: P::element_layout() }
}

macro_rules! impl_tuple {
    ($($T:ident $name:ident $k:tt)*) => {
        #[allow(unused, reason = "the empty tuple")]
        // SAFETY: each parameter appends itself.
        unsafe impl<$($T: Param),*> Params for ($($T,)*) {
            type At<'a> = ($($T::At<'a>,)*);
            const COUNT: usize = <[usize]>::len(&[$($k),*]);

            fn describe() -> Vec<types::Param> {
                vec![$(describe_param::<$T>()),*]
            }

            #[inline(always)]
            fn reserve_block() -> impl AsMut<[[Word; MAX_INLINE_BYTES / 8]]> {
                [const { [Word::uninit(); _] }; <[usize]>::len(&[$($k),*])]
            }

            #[inline(always)]
            fn write_arguments(arguments: &Self::At<'_>, writer: &mut ArgumentWriter<'_>) {
                $($T::write_argument(&arguments.$k, writer);)*
            }
        }

        #[allow(unused, reason = "the empty tuple")]
        // SAFETY: each parameter fills its own words, and the elements of slices follow them all.
        unsafe impl<$($T: Constant),*> Constants for ($($T,)*) {
            #[inline(always)]
            fn visit_constants(arguments: &Self::At<'_>, mut visit: impl FnMut(usize, &[u8])) -> usize {
                let (mut offset, mut end) = (0, 0 $(+ $T::SIZE.next_multiple_of(8))*);
                $(
                    $T::visit_constant(&arguments.$k, offset, &mut end, &mut visit);
                    offset += $T::SIZE.next_multiple_of(8);
                )*
                end
            }
        }
    };
}

impl_tuple!();
for_tuples!(impl_tuple up to 32);

/// Gives a type whose lifetimes are elided the lifetime `'a`: `Lent<'a, fn(&()) -> ArrayView2<f32>>`.
pub type Lent<'a, F> = <F as Lend<'a>>::Type;

/// A function from a reference to a type that borrows from it.
pub trait Lend<'a> {
    /// What it returns for the lifetime `'a`.
    type Type;
}

impl<'a, T, F: FnOnce(&'a ()) -> T> Lend<'a> for F {
    type Type = T;
}
