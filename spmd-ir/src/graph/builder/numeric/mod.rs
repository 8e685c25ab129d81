//! The methods of Rust's number types, expanded to the graph's operations.
//!
//! Each returns what a release build returns, on every input, and faults where that panics.

mod float;
mod integer;
mod term;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::term::Term;
use super::emitter::Emitter;
use super::value::Value;

macro_rules! methods {
    ($($name:ident)*) => {
        /// A method of the number types.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[expect(missing_docs, non_camel_case_types, reason = "each is the method of that name")]
        pub enum Method {
            $($name),*
        }

        impl Method {
            /// Every method.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name in Rust.
            pub const fn name(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }
        }
    };
}

methods! {
    abs signum min max clamp midpoint div_euclid rem_euclid

    sqrt floor ceil trunc round round_ties_even fract recip copysign mul_add to_degrees to_radians to_bits next_up
    next_down is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative

    unsigned_abs abs_diff is_positive is_negative pow isqrt ilog2 ilog10 div_ceil is_multiple_of next_multiple_of
    is_power_of_two next_power_of_two cast_signed cast_unsigned mul_hi

    wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_neg wrapping_abs wrapping_pow
    wrapping_shl wrapping_shr wrapping_div_euclid wrapping_rem_euclid
    wrapping_add_signed wrapping_sub_signed wrapping_add_unsigned wrapping_sub_unsigned

    saturating_add saturating_sub saturating_mul saturating_div saturating_neg saturating_abs saturating_pow
    saturating_add_signed saturating_sub_signed saturating_add_unsigned saturating_sub_unsigned

    overflowing_add overflowing_sub overflowing_mul overflowing_div overflowing_rem overflowing_neg overflowing_abs
    overflowing_pow overflowing_shl overflowing_shr overflowing_div_euclid overflowing_rem_euclid
    overflowing_add_signed overflowing_sub_signed overflowing_add_unsigned overflowing_sub_unsigned

    count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones rotate_left rotate_right
    unbounded_shl unbounded_shr swap_bytes reverse_bits to_be to_le

    is_ascii is_ascii_alphabetic is_ascii_alphanumeric is_ascii_control is_ascii_digit is_ascii_graphic
    is_ascii_hexdigit is_ascii_lowercase is_ascii_punctuation is_ascii_uppercase is_ascii_whitespace
    to_ascii_lowercase to_ascii_uppercase eq_ignore_ascii_case
}

impl Method {
    /// The method with this `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|method| method.name() == name)
    }

    /// Emits the method for `arguments`, of which the receiver is the first.
    /// Returns `None` if the receiver has no such method with that argument count.
    pub fn emit(self, emitter: &mut Emitter, arguments: &[Value]) -> Option<Value> {
        let emitter = RefCell::new(emitter);
        let to_term = |value: &Value| if let Value::Scalar(x) = *value { Some(Term::new(&emitter, x)) } else { None };
        let terms: SmallVec<Term, 3> = arguments.iter().map(to_term).collect::<Option<_>>()?;
        let ty = terms.first()?.ty();
        if ty.is_float() {
            Some(float::emit_method(self, &terms)?.value.into())
        } else if !ty.is_int() {
            None
        } else if let Some((result, overflowed)) = integer::emit_overflowing(self, &terms) {
            Some(Value::tuple(vec![result.value.into(), overflowed.value.into()]))
        } else {
            Some(integer::emit_method(self, &terms)?.value.into())
        }
    }
}
