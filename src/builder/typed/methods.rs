//! The methods of the number types.

use super::{Expr, Float, Integer, Join, Negate, Numeric, Operand, Rate, Signed, Unsigned};

/// The rate of what is computed from a value of the rate `$rate` and from operands of these types.
macro_rules! rate {
    ($rate:ty) => { $rate };
    ($rate:ty, $B:ident $(, $rest:ident)*) => { rate!(Join<$rate, $B::Rate> $(, $rest)*) };
}

/// Declares groups of methods that share a signature. `$like` is a type that has them in Rust.
macro_rules! methods {
    (impl[$($generics:tt)*] $T:ty as $like:literal { $($parameters:tt -> $result:ty: $($name:ident)+;)* }) => {
        #[allow(clippy::type_complexity, clippy::wrong_self_convention, reason = "they are Rust's own methods")]
        impl<'k, R: Rate, $($generics)*> Expr<'k, $T, R> {
            $($(methods!(@one $like $name $parameters $result);)+)*
        }
    };
    (@one $like:literal $name:ident ($($argument:ident: $B:ident = $ty:ty),*) $result:ty) => {
        #[doc = concat!("As `", $like, "::", stringify!($name), "` in a macro kernel.")]
        #[track_caller]
        pub fn $name<$($B: Operand<$ty>),*>(self, $($argument: $B),*) -> Expr<'k, $result, rate!(R $(, $B)*)> {
            let k = self.builder;
            k.wrap_expr(k.dynamic.method(stringify!($name), &[self.value, $($argument.build(k)),*]))
        }
    };
}

methods! {
    impl[T: Numeric] T as "f64" {
        (other: A = T) -> T: min max midpoint div_euclid rem_euclid;
        (min: A = T, max: B = T) -> T: clamp;
    }
}

methods! {
    impl[T: Negate] T as "f64" {
        () -> T: abs signum;
    }
}

methods! {
    impl[T: Float] T as "f64" {
        () -> T: sqrt floor ceil trunc round round_ties_even fract recip to_degrees to_radians next_up next_down
            exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh;
        () -> bool: is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative;
        () -> T::Bits: to_bits;
        () -> (T, T): sin_cos;
        (other: A = T) -> T: copysign log powf hypot atan2;
        (exponent: A = i32) -> T: powi;
        (factor: A = T, addend: B = T) -> T: mul_add;
    }
}

methods! {
    impl[T: Float] T as "spmd::math" {
        () -> T: erf erfc norm_cdf norm_inv_cdf;
    }
}

methods! {
    impl[T: Integer] T as "spmd::math" {
        (other: A = T) -> T: mul_hi;
    }
}

methods! {
    impl[T: Integer] T as "i32" {
        () -> T: isqrt wrapping_neg swap_bytes reverse_bits to_be to_le;
        () -> u32: ilog2 ilog10 count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones;
        () -> (T, bool): overflowing_neg;
        (other: A = T) -> T: wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_div_euclid
            wrapping_rem_euclid saturating_add saturating_sub saturating_mul saturating_div;
        (other: A = T) -> T::Unsigned: abs_diff;
        (other: A = T) -> (T, bool): overflowing_add overflowing_sub overflowing_mul overflowing_div overflowing_rem
            overflowing_div_euclid overflowing_rem_euclid;
        (n: A = u32) -> T: pow wrapping_pow saturating_pow wrapping_shl wrapping_shr unbounded_shl unbounded_shr
            rotate_left rotate_right;
        (n: A = u32) -> (T, bool): overflowing_pow overflowing_shl overflowing_shr;
    }
}

methods! {
    impl[T: Signed] T as "i32" {
        () -> T: wrapping_abs saturating_neg saturating_abs;
        () -> bool: is_positive is_negative;
        () -> T::Unsigned: unsigned_abs cast_unsigned;
        () -> (T, bool): overflowing_abs;
        (other: A = T::Unsigned) -> T: wrapping_add_unsigned wrapping_sub_unsigned saturating_add_unsigned
            saturating_sub_unsigned;
        (other: A = T::Unsigned) -> (T, bool): overflowing_add_unsigned overflowing_sub_unsigned;
    }
}

methods! {
    impl[T: Unsigned] T as "u32" {
        () -> T: next_power_of_two;
        () -> bool: is_power_of_two;
        () -> T::Signed: cast_signed;
        (other: A = T) -> T: div_ceil next_multiple_of;
        (other: A = T) -> bool: is_multiple_of;
        (other: A = T::Signed) -> T: wrapping_add_signed wrapping_sub_signed saturating_add_signed
            saturating_sub_signed;
        (other: A = T::Signed) -> (T, bool): overflowing_add_signed overflowing_sub_signed;
    }
}

methods! {
    impl[] u8 as "u8" {
        () -> u8: to_ascii_lowercase to_ascii_uppercase;
        () -> bool: is_ascii is_ascii_alphabetic is_ascii_alphanumeric is_ascii_control is_ascii_digit
            is_ascii_graphic is_ascii_hexdigit is_ascii_lowercase is_ascii_punctuation is_ascii_uppercase
            is_ascii_whitespace;
        (other: A = u8) -> bool: eq_ignore_ascii_case;
    }
}
