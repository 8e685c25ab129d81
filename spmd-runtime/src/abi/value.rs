//! The types that kernels compute with.

use std::mem::offset_of;
use std::slice;

use spmd_ir::types::{Field, Layout, LayoutKind, Scalar};

/// A type that a kernel can take, hold and return: a primitive, an `Option` of a number, an array, a tuple, or a `Copy`
/// struct or fieldless enum with `#[derive(spmd::Value)]`.
///
/// # Safety
///
/// Use the derive. The layout is the type's own, any valid value of each of its parts makes a valid value of the
/// type, and a type with padding overrides `visit_bytes`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a kernel type",
    note = "kernels take `bool`, numbers, tuples, arrays, and structs and enums with `#[derive(spmd::Value)]`"
)]
pub unsafe trait Value: Copy + Send + Sync + 'static {
    /// Any value of the type. As a pattern, it has rustc confirm that each `PartialEq` inside is derived.
    #[doc(hidden)]
    const COMPARED: Self = reject_manual_impl();

    /// The type's memory layout.
    fn layout() -> Layout;

    /// Calls `visit` with the offset and the bytes of each run of `values` that is not padding. `values` starts at
    /// offset `offset`.
    #[doc(hidden)]
    #[inline]
    fn visit_bytes(values: &[Self], offset: usize, visit: &mut impl FnMut(usize, &[u8])) {
        // SAFETY: a type that keeps this method has no padding, so every byte is initialised.
        visit(offset, unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) });
    }
}

/// Makes it a compile error to compare a type whose `Value` is not derived.
const fn reject_manual_impl<T>() -> T {
    panic!("a kernel can only compare types that derive `spmd::Value`")
}

/// A [`Value`] that is not a tuple, and therefore fills a single output.
pub trait Whole: Value {}

/// The bytes of `values`, with zeroed padding.
pub fn to_bytes<T: Value>(values: &[T]) -> Vec<u8> {
    let mut bytes = vec![0; size_of_val(values)];
    T::visit_bytes(values, 0, &mut |offset, part| bytes[offset..][..part.len()].copy_from_slice(part));
    bytes
}

/// The layout of a `T` that is made of `parts`.
pub fn layout_of<T>(parts: LayoutKind) -> Layout {
    Layout { size: saturate_to_u32(size_of::<T>()), align: saturate_to_u32(align_of::<T>()), kind: parts }
}

/// A field of a struct or a tuple.
pub fn field_of(name: &str, offset: usize, layout: Layout) -> Field {
    Field { name: name.into(), offset: saturate_to_u32(offset), layout }
}

/// Converts a size or an offset for a layout. A saturated value fails verification.
pub(crate) fn saturate_to_u32(bytes: usize) -> u32 {
    bytes.try_into().unwrap_or(u32::MAX)
}

macro_rules! impl_primitive {
    ($($ty:ty => $scalar:ident $any:literal),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: the scalar is this type, which has no padding.
        unsafe impl Value for $ty {
            const COMPARED: Self = $any;

            fn layout() -> Layout {
                Layout::scalar(Scalar::$scalar)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Whole for $ty {}
    )*};
}

impl_primitive! {
    bool => Bool false, f32 => F32 0.0, f64 => F64 0.0,
    i8 => I8 0, i16 => I16 0, i32 => I32 0, i64 => I64 0, isize => I64 0,
    u8 => U8 0, u16 => U16 0, u32 => U32 0, u64 => U64 0, usize => U64 0
}

// SAFETY: an array is its elements in a row, and has only their padding.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const COMPARED: Self = [T::COMPARED; N];

    fn layout() -> Layout {
        T::layout().array(saturate_to_u32(N))
    }

    #[inline]
    fn visit_bytes(values: &[Self], offset: usize, visit: &mut impl FnMut(usize, &[u8])) {
        T::visit_bytes(values.as_flattened(), offset, visit);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value, const N: usize> Whole for [T; N] {}

#[diagnostic::do_not_recommend]
// SAFETY: it has no bytes.
unsafe impl Value for () {
    const COMPARED: Self = ();

    fn layout() -> Layout {
        layout_of::<Self>(LayoutKind::Fields(Vec::new()))
    }
}

macro_rules! impl_tuple {
    ($($T:ident $name:ident $k:tt)+) => {
        #[diagnostic::do_not_recommend]
        // SAFETY: the offsets are rustc's, and only the fields are visited.
        unsafe impl<$($T: Value),+> Value for ($($T,)+) {
            const COMPARED: Self = ($($T::COMPARED,)+);

            fn layout() -> Layout {
                layout_of::<Self>(LayoutKind::Fields(vec![$(field_of(stringify!($k), offset_of!(Self, $k), $T::layout())),+]))
            }

            #[inline]
            fn visit_bytes(values: &[Self], offset: usize, visit: &mut impl FnMut(usize, &[u8])) {
                for (k, value) in values.iter().enumerate() {
                    let offset = offset + k * size_of::<Self>();
                    $($T::visit_bytes(slice::from_ref(&value.$k), offset + offset_of!(Self, $k), visit);)+
                }
            }
        }
    };
}

for_tuples!(impl_tuple up to 16);
