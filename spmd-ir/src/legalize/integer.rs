//! Integer arithmetic and comparisons.

use super::lanes::{
    as_signed, as_uniform, as_unsigned, count_lanes, double_width, extend_even_and_odd, is_negative, merge_halves,
    reinterpret_lanes, scalarize_binary, select_or_zero, supports, supports_binary,
};
use crate::ssa::range::{is_within, lacks_sign_bit};
use crate::ssa::{Builder, Op, Value};
use crate::types::Binary::{self, *};
use crate::types::Scalar::{self, I64, U16, U32, U64};
use crate::types::{Compare, Unary};

/// Legalizes `Neg`, `Not` or `Abs`.
pub(super) fn legalize_unary(b: &mut Builder, op: Unary, x: Value) -> Value {
    if op == Unary::Not {
        return b.binary_imm(Xor, x, u64::MAX);
    } else if op == Unary::Neg {
        let zero = b.constant(b.ty(x), 0);
        return b.sub(zero, x);
    }
    let (negated, is_negative) = (b.unary(Unary::Neg, x), is_negative(b, x));
    b.select(is_negative, negated, x)
}

/// Legalizes a binary op that is neither a shift nor a division.
pub(super) fn legalize_binary(b: &mut Builder, op: Binary, x: Value, y: Value) -> Option<Value> {
    let ty = b.ty(x);
    Some(match op {
        AndNot => {
            let flipped = b.not(y);
            b.and(x, flipped)
        }
        Min | Max => {
            let is_less = b.compare(Compare::Lt, x, y);
            if op == Min { b.select(is_less, x, y) } else { b.select(is_less, y, x) }
        }
        SaturatingAdd | SaturatingSub => legalize_saturating(b, op == SaturatingAdd, x, y),
        Mul if ty.elem.bytes() == 1 => mul_bytes(b, x, y),
        Mul if ty.elem.bytes() == 8 => mul_64(b, x, y),
        MulHi => mul_hi(b, x, y),
        MulWide if ty.is_scalar() => {
            let [x, y] = [x, y].map(|operand| {
                let half = b.cast(Scalar::int(4, ty.elem.is_signed()), operand);
                b.cast(ty.elem, half)
            });
            b.mul(x, y)
        }
        _ => return None,
    })
}

/// Legalizes a comparison as `Eq` or signed `Lt`.
pub(super) fn legalize_compare(b: &mut Builder, op: Compare, x: Value, y: Value) -> Option<Value> {
    let elem = b.ty(x).elem;
    Some(match (op, b.as_constant(x), b.as_constant(y)) {
        (Compare::Ne, ..) => {
            let is_equal = b.compare(Compare::Eq, x, y);
            b.not(is_equal)
        }
        (Compare::Le, ..) if !elem.is_signed() && supports_binary(b, Min, x, y) => {
            let min = b.min(x, y);
            b.compare(Compare::Eq, min, x)
        }
        // The builder has folded the comparisons whose constant would wrap.
        (Compare::Le, _, Some(limit)) => b.compare_imm(Compare::Lt, x, limit.wrapping_add(1)),
        (Compare::Le, Some(limit), _) => {
            let below = b.constant(b.ty(x), limit.wrapping_sub(1));
            b.compare(Compare::Lt, below, y)
        }
        (Compare::Le, ..) => {
            let is_greater = b.compare(Compare::Lt, y, x);
            b.not(is_greater)
        }
        (Compare::Lt, ..) if !elem.is_signed() => {
            let flip = if lacks_sign_bit(b, x) && lacks_sign_bit(b, y) { 0 } else { elem.sign_bit() };
            let [x, y] = [x, y].map(|operand| {
                let flipped = b.binary_imm(Xor, operand, flip);
                as_signed(b, flipped)
            });
            b.compare(Compare::Lt, x, y)
        }
        _ => return None,
    })
}

fn legalize_saturating(b: &mut Builder, adds: bool, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let op = if adds { Add } else { Sub };
    if !ty.elem.is_signed() {
        // `x` is first clamped to where the result does not wrap.
        let limit = if adds { b.not(y) } else { y };
        let x = b.binary(if adds { Min } else { Max }, x, limit);
        return b.binary(op, x, y);
    }
    let wrapped = b.binary(op, x, y);
    let (changed, differ) = (b.xor(x, wrapped), b.xor(x, y));
    let overflow = b.binary(if adds { AndNot } else { And }, changed, differ);
    let (overflows, downwards) = (is_negative(b, overflow), is_negative(b, x));
    let [min, max] = [ty.elem.sign_bit(), !ty.elem.sign_bit()].map(|limit| b.constant(ty, limit));
    let limit = b.select(downwards, min, max);
    b.select(overflows, limit, wrapped)
}

/// The low byte of a 16-bit product depends only on the low bytes of its factors.
fn mul_bytes(b: &mut Builder, x: Value, y: Value) -> Value {
    let (ty, y) = (b.ty(x), as_unsigned(b, y));
    let [x_pairs, y_pairs] = [x, y].map(|operand| reinterpret_lanes(b, U16, operand));
    let (x_odd, [y_even, y_odd]) = (b.binary_imm(And, x_pairs, 0xff00), extend_even_and_odd(b, y));
    let even = b.mul(x_pairs, if y_even == y_odd { y_even } else { y_pairs });
    let (even, odd) = (b.binary_imm(And, even, 0xff), b.mul(x_odd, y_odd));
    let product = b.or(even, odd);
    b.reinterpret(ty, product)
}

/// The upper halves of the `u64`s `x`.
fn extract_upper_halves(b: &mut Builder, x: Value) -> Value {
    if is_within(b, x, U32.value_range()) { b.constant(b.ty(x), 0) } else { b.binary_imm(Shr, x, 32) }
}

/// A `MulWide`, or zero if a factor is.
fn mul_wide(b: &mut Builder, x: Value, y: Value) -> Value {
    [x, y].into_iter().find(|&factor| b.as_constant(factor) == Some(0)).unwrap_or_else(|| b.binary(MulWide, x, y))
}

fn mul_64(b: &mut Builder, x: Value, y: Value) -> Value {
    let (elem, x, y) = (b.ty(x).elem, as_unsigned(b, x), as_unsigned(b, y));
    let (x_high, y_high) = (extract_upper_halves(b, x), extract_upper_halves(b, y));
    let (low, left, right) = (mul_wide(b, x, y), mul_wide(b, x_high, y), mul_wide(b, x, y_high));
    let middle = b.add(left, right);
    let middle = b.binary_imm(Shl, middle, 32);
    let product = b.add(low, middle);
    b.bitcast(elem, product)
}

fn mul_hi(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let bits = ty.elem.bits().into();
    match ty.elem.bytes() {
        _ if ty.is_scalar() => {
            let [x, y] = [x, y].map(|factor| b.cast(Scalar::int(8, ty.elem.is_signed()), factor));
            let product = b.mul(x, y);
            let high = b.binary_imm(Shr, product, bits);
            b.cast(ty.elem, high)
        }
        4 => {
            let products = mul_even_and_odd(b, x, y);
            merge_high_halves(b, x, products)
        }
        8 if ty.lanes == 2 => scalarize_binary(b, MulHi, x, y),
        8 => mul_hi_64(b, x, y),
        _ => {
            let (x, y) = (extend_even_and_odd(b, x), extend_even_and_odd(b, y));
            let [even, odd] = [0, 1].map(|k| b.mul(x[k], y[k]));
            let even = b.binary_imm(Shr, even, bits);
            merge_halves(b, ty, even, odd)
        }
    }
}

/// The full products of the even and of the odd lanes of the 32-bit integers `x` and `y`.
pub(super) fn mul_even_and_odd(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    let wide = double_width(b.ty(x).elem);
    let [x, y] = [x, y].map(|factor| {
        let pairs = reinterpret_lanes(b, U64, factor);
        let odd = if as_uniform(b, factor).is_some() { pairs } else { b.binary_imm(Shr, pairs, 32) };
        [pairs, odd].map(|half| b.bitcast(wide, half))
    });
    [0, 1].map(|k| b.binary(MulWide, x[k], y[k]))
}

/// The upper halves of the results of [`mul_even_and_odd`], with the type of `model`.
pub(super) fn merge_high_halves(b: &mut Builder, model: Value, products: [Value; 2]) -> Value {
    let ty = b.ty(model);
    let [even, odd] = products.map(|product| b.bitcast(ty.elem, product));
    let count = count_lanes(b, even);
    let high = if supports(b, Op::Permute, b.ty(even), [even, odd, even]) {
        b.shuffle(even, odd, |k| (k | 1) + k % 2 * count)
    } else {
        let even = as_unsigned(b, products[0]);
        let even = b.binary_imm(Shr, even, 32);
        merge_halves(b, ty, even, odd)
    };
    b.reinterpret(ty, high)
}

fn mul_hi_64(b: &mut Builder, x: Value, y: Value) -> Value {
    let (elem, x, y) = (b.ty(x).elem, as_unsigned(b, x), as_unsigned(b, y));
    let (x_high, y_high) = (extract_upper_halves(b, x), extract_upper_halves(b, y));
    // Neither sum of a product and a carry can overflow.
    let low = mul_wide(b, x, y);
    let (left, carry) = (mul_wide(b, x_high, y), b.binary_imm(Shr, low, 32));
    let left = b.add(left, carry);
    let (right, carry) = (mul_wide(b, x, y_high), b.binary_imm(And, left, U32.all_ones()));
    let right = b.add(right, carry);
    let mut high = mul_wide(b, x_high, y_high);
    for middle in [left, right] {
        let carry = b.binary_imm(Shr, middle, 32);
        high = b.add(high, carry);
    }
    if elem == I64 {
        // A negative factor was taken as 2^64 too large.
        for (factor, other) in [(x, y), (y, x)] {
            let is_negative = is_negative(b, factor);
            let excess = select_or_zero(b, is_negative, other);
            high = b.sub(high, excess);
        }
    }
    b.bitcast(elem, high)
}
