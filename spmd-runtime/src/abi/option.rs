//! `Option`s of numbers as [`Value`]s.
//!
//! Rust does not specify their layout, so the compiler proves it for each type while it builds this crate: a tag as wide
//! as the number, which is 0 for `None` and 1 for `Some`, and then the number.

use std::mem::{MaybeUninit, transmute};
use std::slice;

use spmd_ir::types::Layout;

use super::value::{Value, Whole};

macro_rules! impl_option {
    ($($ty:ty => $Bits:ty),*) => {$(
        // SAFETY: rustc evaluates this, and fails on a wrong size, an invalid tag or an uninitialised byte.
        const _: () = unsafe {
            const PAYLOAD: $Bits = 0x1122_3344_5566_7788_u64 as $Bits;
            let number = <$ty>::from_ne_bytes(PAYLOAD.to_ne_bytes());
            let [tag, payload] = transmute::<Option<$ty>, [$Bits; 2]>(Some(number));
            assert!(tag == 1 && payload == PAYLOAD && align_of::<Option<$ty>>() == align_of::<$Bits>());
            let [tag, _] = transmute::<Option<$ty>, [MaybeUninit<$Bits>; 2]>(None);
            assert!(tag.assume_init() == 0 && transmute::<[$Bits; 2], Option<$ty>>([0, PAYLOAD]).is_none());
        };

        #[diagnostic::do_not_recommend]
        // SAFETY: the constant above proves the layout, and the payload of a `None` is not visited.
        unsafe impl Value for Option<$ty> {
            const COMPARED: Self = None;

            fn layout() -> Layout {
                Layout::option(<$ty>::layout().as_scalar().expect("a number is a primitive"))
            }

            #[inline]
            fn visit_bytes(values: &[Self], offset: usize, visit: &mut impl FnMut(usize, &[u8])) {
                for (index, value) in values.iter().enumerate() {
                    let payload = value.map_or(0, |number| <$Bits>::from_ne_bytes(number.to_ne_bytes()));
                    let parts = [<$Bits>::from(value.is_some()), payload];
                    Value::visit_bytes(slice::from_ref(&parts), offset + index * size_of::<Self>(), visit);
                }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Whole for Option<$ty> {}
    )*};
}

impl_option! {
    f32 => u32, f64 => u64,
    i8 => u8, i16 => u16, i32 => u32, i64 => u64, isize => usize,
    u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => usize
}
