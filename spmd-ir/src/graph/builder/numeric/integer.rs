//! The methods of the integer types.

use super::Method::{self, *};
use super::term::Term;
use crate::types::{Binary, Scalar, Unary};

/// A wrapped result, and whether it overflowed.
type OverflowResult<'a, 'e> = (Term<'a, 'e>, Term<'a, 'e>);

/// The `overflowing_` methods.
pub fn emit_overflowing<'a, 'e>(method: Method, arguments: &[Term<'a, 'e>]) -> Option<OverflowResult<'a, 'e>> {
    let ty = arguments.first()?.ty();
    let (signed, (min_value, _)) = (ty.is_signed(), ty.value_range());
    // Only `MIN / -1` overflows, and `MIN / 1` is its wrapped result.
    let emit_wrapping_division = |method, x: Term<'a, 'e>, y: Term<'a, 'e>| {
        let overflows = x.eq(min_value) & y.eq(-1) & x.lt(0);
        let y = if signed { overflows.select(y.constant(1), y) } else { y };
        Some((emit_division(method, x, y), overflows))
    };
    Some(match (method, arguments) {
        (overflowing_add | overflowing_add_signed | overflowing_add_unsigned, &[x, y]) => {
            let sum = x + y.cast(ty);
            (sum, sum.lt(x) ^ y.lt(0))
        }
        (overflowing_sub | overflowing_sub_signed | overflowing_sub_unsigned, &[x, y]) => {
            let difference = x - y.cast(ty);
            (difference, difference.gt(x) ^ y.lt(0))
        }
        (overflowing_mul, &[x, y]) => emit_overflowing_mul(x, y),
        (overflowing_pow, &[x, exponent]) => emit_overflowing_pow(x, exponent),
        (overflowing_div | overflowing_rem | overflowing_div_euclid | overflowing_rem_euclid, &[x, y]) => {
            emit_wrapping_division(method, x, y)?
        }
        (overflowing_neg, &[x]) => (-x, if signed { x.eq(min_value) } else { x.ne(0) }),
        (overflowing_abs, &[x]) if signed => (x.abs(), x.eq(min_value)),
        (overflowing_shl, &[x, count]) => (x << count, count.ge(i128::from(ty.bits()))),
        (overflowing_shr, &[x, count]) => (x >> count, count.ge(i128::from(ty.bits()))),
        _ => return None,
    })
}

/// The methods with one result.
pub fn emit_method<'a, 'e>(emit_method: Method, arguments: &[Term<'a, 'e>]) -> Option<Term<'a, 'e>> {
    let ty = arguments.first()?.ty();
    let (signed, (min_value, max_value), bits) = (ty.is_signed(), ty.value_range(), i128::from(ty.bits()));
    let wrapping = |method| Some(emit_overflowing(method, arguments)?.0);
    let saturating = |method, is_underflow: Term<'a, 'e>| {
        let (result, overflowed) = emit_overflowing(method, arguments)?;
        Some(overflowed.select(is_underflow.select(result.constant(min_value), max_value), result))
    };
    let count = |x: Term<'a, 'e>, op| x.unary(op).cast(Scalar::U32);
    Some(match (emit_method, arguments) {
        (abs | wrapping_abs, &[x]) if signed => x.abs(),
        (unsigned_abs, &[x]) if signed => x.abs().cast(ty.unsigned()),
        (signum, &[x]) if signed => x.binary(Binary::Max, -1).binary(Binary::Min, 1),
        (is_positive, &[x]) if signed => x.gt(0),
        (is_negative, &[x]) if signed => x.lt(0),
        (min, &[x, y]) => x.binary(Binary::Min, y),
        (max, &[x, y]) => x.binary(Binary::Max, y),
        (clamp, &[x, low, high]) => {
            low.le(high).assert("clamp: min > max");
            x.binary(Binary::Max, low).binary(Binary::Min, high)
        }
        (abs_diff, &[x, y]) => (x.binary(Binary::Max, y) - x.binary(Binary::Min, y)).cast(ty.unsigned()),
        (midpoint, &[x, y]) => {
            let rounded_down = (x & y) + ((x ^ y) >> 1);
            if signed { rounded_down + (rounded_down.lt(0).cast(ty) & (x ^ y)) } else { rounded_down }
        }
        (mul_hi, &[x, y]) => x.binary(Binary::MulHi, y),
        (div_euclid | rem_euclid, &[x, y]) => emit_division(emit_method, x, y),
        (div_ceil, &[x, y]) if !signed => x / y + (x % y).ne(0).cast(ty),
        (is_multiple_of, &[x, y]) if !signed => y.eq(0).select(x, x % y.binary(Binary::Max, 1)).eq(0),
        (next_multiple_of, &[x, y]) if !signed => {
            let remainder = x % y;
            remainder.eq(0).select(x, x + (y - remainder))
        }
        (pow | wrapping_pow, _) => wrapping(overflowing_pow)?,
        (isqrt, &[x]) => emit_isqrt(x),
        (ilog2 | ilog10, &[x]) => {
            x.gt(0).assert("argument of integer logarithm must be positive");
            if emit_method == ilog2 {
                count(x, Unary::LeadingZeros) ^ (bits - 1)
            } else {
                let digits = (1..=max_value.ilog10()).map(|k| x.ge(10i128.pow(k)).cast(Scalar::U32));
                digits.reduce(|a, b| a + b)?
            }
        }
        (is_power_of_two, &[x]) if !signed => (x ^ (x - 1)).gt(x - 1),
        (next_power_of_two, &[x]) if !signed => {
            x.gt(1).select((x.constant(max_value) >> (x - 1).unary(Unary::LeadingZeros)) + 1, 1)
        }
        (cast_signed, &[x]) => x.cast(ty.signed()),
        (cast_unsigned, &[x]) => x.cast(ty.unsigned()),

        (wrapping_add | wrapping_add_signed | wrapping_add_unsigned, &[x, y]) => x + y.cast(ty),
        (wrapping_sub | wrapping_sub_signed | wrapping_sub_unsigned, &[x, y]) => x - y.cast(ty),
        (wrapping_mul, &[x, y]) => x * y,
        (wrapping_neg, &[x]) => -x,
        (wrapping_shl, &[x, count]) => x << count,
        (wrapping_shr, &[x, count]) => x >> count,
        (wrapping_div, _) => wrapping(overflowing_div)?,
        (wrapping_rem, _) => wrapping(overflowing_rem)?,
        (wrapping_div_euclid, _) => wrapping(overflowing_div_euclid)?,
        (wrapping_rem_euclid, _) => wrapping(overflowing_rem_euclid)?,

        (saturating_add, &[x, y]) => x.binary(Binary::SaturatingAdd, y),
        (saturating_sub, &[x, y]) => x.binary(Binary::SaturatingSub, y),
        (saturating_add_signed | saturating_add_unsigned, &[_, y]) => saturating(overflowing_add, y.lt(0))?,
        (saturating_sub_signed | saturating_sub_unsigned, &[_, y]) => saturating(overflowing_sub, y.gt(0))?,
        (saturating_mul, &[x, y]) => saturating(overflowing_mul, (x ^ y).lt(0))?,
        (saturating_div, &[x, y]) => saturating(overflowing_div, (x ^ y).lt(0))?,
        (saturating_pow, &[x, exponent]) => saturating(overflowing_pow, x.lt(0) & (exponent & 1).ne(0))?,
        (saturating_neg, &[x]) if signed => -x.binary(Binary::Max, -max_value),
        (saturating_abs, &[x]) if signed => x.binary(Binary::Max, -max_value).abs(),

        (count_ones, &[x]) => count(x, Unary::CountOnes),
        (count_zeros, &[x]) => count(!x, Unary::CountOnes),
        (leading_zeros, &[x]) => count(x, Unary::LeadingZeros),
        (leading_ones, &[x]) => count(!x, Unary::LeadingZeros),
        (trailing_zeros, &[x]) => count(x, Unary::TrailingZeros),
        (trailing_ones, &[x]) => count(!x, Unary::TrailingZeros),
        (rotate_left, &[x, count]) => x.binary(Binary::RotateLeft, count),
        (rotate_right, &[x, count]) => x.binary(Binary::RotateLeft, count.constant(0) - count),
        (unbounded_shr, &[x, count]) if signed => x >> count.binary(Binary::Min, bits - 1),
        (unbounded_shr, &[x, count]) => count.lt(bits).select(x >> count, 0),
        (unbounded_shl, &[x, count]) => count.lt(bits).select(x << count, 0),
        (swap_bytes | to_be, &[x]) => x.unary(Unary::SwapBytes),
        (reverse_bits, &[x]) => x.unary(Unary::ReverseBits),
        (to_le, &[x]) => x,
        _ if ty == Scalar::U8 => emit_ascii_method(emit_method, arguments)?,
        _ => return None,
    })
}

/// The methods that read a byte as ASCII.
fn emit_ascii_method<'a, 'e>(method: Method, arguments: &[Term<'a, 'e>]) -> Option<Term<'a, 'e>> {
    const CASE: i128 = 0x20;
    let in_range = |x: Term<'a, 'e>, first: u8, last: u8| (x - i128::from(first)).le(i128::from(last - first));
    let alphanumeric = |x| in_range(x, b'0', b'9') | in_range(x | CASE, b'a', b'z');
    let lowercase = |x| in_range(x, b'A', b'Z').select(x | CASE, x);
    Some(match (method, arguments) {
        (is_ascii, &[x]) => x.lt(0x80),
        (is_ascii_alphabetic, &[x]) => in_range(x | CASE, b'a', b'z'),
        (is_ascii_alphanumeric, &[x]) => alphanumeric(x),
        (is_ascii_control, &[x]) => x.lt(0x20) | x.eq(0x7f),
        (is_ascii_digit, &[x]) => in_range(x, b'0', b'9'),
        (is_ascii_graphic, &[x]) => in_range(x, b'!', b'~'),
        (is_ascii_hexdigit, &[x]) => in_range(x, b'0', b'9') | in_range(x | CASE, b'a', b'f'),
        (is_ascii_lowercase, &[x]) => in_range(x, b'a', b'z'),
        (is_ascii_punctuation, &[x]) => in_range(x, b'!', b'~') & !alphanumeric(x),
        (is_ascii_uppercase, &[x]) => in_range(x, b'A', b'Z'),
        // The vertical tab, 0x0b, does not count.
        (is_ascii_whitespace, &[x]) => x.eq(0x20) | (in_range(x, b'\t', b'\r') & x.ne(0x0b)),
        (to_ascii_lowercase, &[x]) => lowercase(x),
        (to_ascii_uppercase, &[x]) => in_range(x, b'a', b'z').select(x ^ CASE, x),
        (eq_ignore_ascii_case, &[x, y]) => lowercase(x).eq(lowercase(y)),
        _ => return None,
    })
}

/// The quotient or the remainder, according to `method`.
fn emit_division<'a, 'e>(method: Method, x: Term<'a, 'e>, y: Term<'a, 'e>) -> Term<'a, 'e> {
    match method {
        div_euclid | overflowing_div_euclid if x.ty().is_signed() => {
            let quotient = x / y;
            (x - quotient * y).lt(0).select(y.gt(0).select(quotient - 1, quotient + 1), quotient)
        }
        rem_euclid | overflowing_rem_euclid if x.ty().is_signed() => {
            let remainder = x % y;
            remainder.lt(0).select(remainder + y.abs(), remainder)
        }
        overflowing_div | div_euclid | overflowing_div_euclid => x / y,
        _ => x % y,
    }
}

fn emit_overflowing_mul<'a, 'e>(x: Term<'a, 'e>, y: Term<'a, 'e>) -> OverflowResult<'a, 'e> {
    let (low, high) = (x * y, x.binary(Binary::MulHi, y));
    (low, if x.ty().is_signed() { high.ne(low >> i128::from(x.ty().bits() - 1)) } else { high.ne(0) })
}

/// Exponentiation by squaring: unrolled for a literal exponent, else a loop.
fn emit_overflowing_pow<'a, 'e>(x: Term<'a, 'e>, exponent: Term<'a, 'e>) -> OverflowResult<'a, 'e> {
    let multiply = |(a, a_overflowed): OverflowResult<'a, 'e>, (b, b_overflowed): OverflowResult<'a, 'e>| {
        let (product, overflowed) = emit_overflowing_mul(a, b);
        (product, overflowed | a_overflowed | b_overflowed)
    };
    let no_overflow = x.map(|e, _| e.constant(Scalar::Bool, 0));
    let (one, base) = ((x.constant(1), no_overflow), (x, no_overflow));
    if let Some(exponent) = x.emit(|e| e.as_constant(exponent.value)) {
        let Some(top) = exponent.checked_ilog2() else { return one };
        return (0..top).rev().fold(base, |result, bit| {
            let square = multiply(result, result);
            if exponent >> bit & 1 == 1 { multiply(square, base) } else { square }
        });
    }
    let vars = [one.0, no_overflow, x, no_overflow, exponent].map(|start| x.emit(|e| e.define_variable(start.value)));
    let state = || vars.map(|var| x.map(|e, _| e.get(var)));
    let header = x.emit(|e| e.begin_loop());
    let [result, overflowed, square, square_overflowed, exponent] = state();
    let has_more_bits = exponent.ne(0);
    x.emit(|e| e.break_unless(has_more_bits.value, header));
    let (odd, square) = ((exponent & 1).ne(0), (square, square_overflowed));
    let (product, square) = (multiply((result, overflowed), square), multiply(square, square));
    let next = [odd.select(product.0, result), odd.select(product.1, overflowed), square.0, square.1, exponent >> 1];
    x.emit(|e| {
        vars.into_iter().zip(next).for_each(|(var, value)| e.set(var, value.value));
        e.end_loop();
    });
    let [result, overflowed, ..] = state();
    (result, overflowed)
}

fn emit_isqrt<'a, 'e>(x: Term<'a, 'e>) -> Term<'a, 'e> {
    let ty = x.ty();
    if ty.is_signed() {
        x.ge(0).assert("argument of integer square root cannot be negative");
    }
    let root = x.cast(if ty.bits() <= 16 { Scalar::F32 } else { Scalar::F64 }).unary(Unary::Sqrt).cast(ty);
    if ty.bits() < 64 {
        return root;
    }
    // Rounding to `f64` can carry a number just below a square up to it.
    let root = root.binary(Binary::Min, i128::from(u32::MAX));
    root - (root * root).gt(x).cast(ty)
}
