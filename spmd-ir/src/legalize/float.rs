//! Sign operations, rounding, minimum, maximum and remainder of floats.

use super::cast::power_of_two;
use super::lanes::{as_unsigned, select_or_zero};
use crate::ssa::{Builder, Value};
use crate::types::Binary::{self, *};
use crate::types::{Compare, Scalar, Unary};

/// The number of explicitly stored significand bits.
fn count_fraction_bits(elem: Scalar) -> i32 {
    (if elem == Scalar::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS }) as i32 - 1
}

/// `op` of the bits of the floats `x` and the constant `bits`.
pub(super) fn bitwise_imm(b: &mut Builder, op: Binary, x: Value, bits: u64) -> Value {
    let (elem, x) = (b.ty(x).elem, as_unsigned(b, x));
    let result = b.binary_imm(op, x, bits);
    b.bitcast(elem, result)
}

/// `op` of the bits of the floats `x` and `y`.
fn bitwise(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let (elem, x, y) = (b.ty(x).elem, as_unsigned(b, x), as_unsigned(b, y));
    let result = b.binary(op, x, y);
    b.bitcast(elem, result)
}

/// Legalizes a unary float op.
pub(super) fn legalize_unary(b: &mut Builder, op: Unary, x: Value) -> Option<Value> {
    let sign = b.ty(x).elem.sign_bit();
    Some(match op {
        Unary::Neg => bitwise_imm(b, Xor, x, sign),
        Unary::Abs => bitwise_imm(b, And, x, !sign),
        Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven => round_to_integer(b, op, x),
        _ => return None,
    })
}

/// Legalizes a binary float op.
pub(super) fn legalize_binary(b: &mut Builder, op: Binary, x: Value, y: Value) -> Option<Value> {
    let sign = b.ty(x).elem.sign_bit();
    Some(match op {
        CopySign => {
            let (magnitude, sign) = (b.unary(Unary::Abs, x), bitwise_imm(b, And, y, sign));
            bitwise(b, Or, magnitude, sign)
        }
        Lesser | Greater => select_by_order(b, Compare::Lt, op == Lesser, x, y),
        Min | Max => legalize_min_max(b, op == Min, x, y),
        Rem => compute_remainder(b, x, y),
        _ => return None,
    })
}

/// `x` if it precedes `y` by `compare`, in `ascending` or descending order, and otherwise `y`.
fn select_by_order(b: &mut Builder, compare: Compare, ascending: bool, x: Value, y: Value) -> Value {
    let is_first = if ascending { b.compare(compare, x, y) } else { b.compare(compare, y, x) };
    b.select(is_first, x, y)
}

/// IEEE 754 `minimumNumber` or `maximumNumber`.
fn legalize_min_max(b: &mut Builder, is_min: bool, x: Value, y: Value) -> Value {
    let (elem, unordered_op) = (b.ty(x).elem, if is_min { Lesser } else { Greater });
    match b.as_constant(y).map(|bits| elem.to_float(bits)) {
        Some(limit) if limit.is_nan() => x,
        // The other zero compares equal to this one, and must be the result.
        Some(limit) if limit == 0.0 && limit.is_sign_positive() == is_min => {
            select_by_order(b, Compare::Le, is_min, x, y)
        }
        Some(_) => b.binary(unordered_op, x, y),
        None => {
            let is_number = b.compare(Compare::Eq, y, y);
            let y = b.select(is_number, y, x);
            let (result, ties) = (b.binary(unordered_op, x, y), b.compare(Compare::Eq, x, y));
            let tie = bitwise(b, if is_min { Or } else { And }, x, y);
            b.select(ties, tie, result)
        }
    }
}

/// Adding the smallest power of two whose ULP is 1 rounds to an integer.
fn round_to_integer(b: &mut Builder, op: Unary, x: Value) -> Value {
    let ty = b.ty(x);
    let (magnitude, limit) = (b.unary(Unary::Abs, x), b.float(ty, power_of_two(count_fraction_bits(ty.elem))));
    let has_fraction = b.compare(Compare::Lt, magnitude, limit);
    let bias = select_or_zero(b, has_fraction, limit);
    let biased = b.add(magnitude, bias);
    let nearest = b.sub(biased, bias);
    let signed = b.binary(CopySign, nearest, x);
    let (nearest, (low, high), step) = match op {
        Unary::Floor => (signed, (x, signed), -1.0),
        Unary::Ceil => (signed, (signed, x), 1.0),
        Unary::Trunc => (nearest, (magnitude, nearest), -1.0),
        _ => return signed,
    };
    let (overshot, step) = (b.compare(Compare::Lt, low, high), b.float(ty, step));
    let step = select_or_zero(b, overshot, step);
    let rounded = b.add(nearest, step);
    b.binary(CopySign, rounded, x)
}

/// Long division, with almost a full significand of quotient bits in each iteration. Every step is exact.
fn compute_remainder(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let fraction = count_fraction_bits(ty.elem);
    let exponent_bits = ty.elem.round(f64::INFINITY);
    let [zero, one, nan, infinity] = [0.0, 1.0, f64::NAN, f64::INFINITY].map(|value| b.float(ty, value));
    let (magnitude, divisor) = (b.unary(Unary::Abs, x), b.unary(Unary::Abs, y));
    let (is_finite, is_positive) = (b.compare(Compare::Lt, magnitude, infinity), b.compare(Compare::Lt, zero, divisor));
    let is_defined = b.and(is_finite, is_positive);
    let first = b.select(is_defined, magnitude, nan);

    // The divisor's significand, scaled down by the number of quotient bits in one iteration.
    let (is_small, subnormal_scale) = (b.compare(Compare::Lt, divisor, one), b.float(ty, power_of_two(fraction)));
    let scaled_divisor = b.mul(divisor, subnormal_scale);
    let normal = b.select(is_small, scaled_divisor, divisor);
    let significand = bitwise_imm(b, And, normal, !exponent_bits);
    let significand = bitwise_imm(b, Or, significand, ty.elem.round(power_of_two(2 - fraction)));

    let label = b.begin_loop();
    let remainder = b.add_loop_phi(label, first);
    let is_active = b.compare(Compare::Le, divisor, remainder);
    let any = if ty.is_scalar() { is_active } else { b.any(is_active) };
    let is_done = b.not(any);
    b.exit(label, is_done, &[remainder]);
    let scale = bitwise_imm(b, And, remainder, exponent_bits);
    let scaled = b.mul(significand, scale);
    let step = b.binary(Greater, scaled, divisor);
    let quotient = b.binary(Div, remainder, step);
    let quotient = b.unary(Unary::Trunc, quotient);
    let quotient = b.unary(Unary::Neg, quotient);
    let next = b.mul_add(quotient, step, remainder);
    // The quotient is one too large where it has rounded up to an integer.
    let overshot = b.compare(Compare::Lt, next, zero);
    let correction = select_or_zero(b, overshot, step);
    let next = b.add(next, correction);
    let next = b.select(is_active, next, remainder);
    let remainder = b.end_loop(&[next])[0];
    b.binary(CopySign, remainder, x)
}
