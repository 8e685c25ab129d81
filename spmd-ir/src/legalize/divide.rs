//! Integer division and remainder: by multiplication if the divisor is uniform, and otherwise in floating point.
//!
//! The multipliers are those of Granlund and Montgomery, "Division by invariant integers using multiplication", and of
//! Robison, "N-bit unsigned division via N-bit multiply-add". No sequence traps, for any lane value.

use super::cast::{cast_in_range, convert, power_of_two};
use super::integer::{merge_high_halves, mul_even_and_odd};
use super::lanes::{
    as_signed, as_uniform, as_unsigned, mask_to_ones, promote_binary, scalarize_binary, splat_if_vector, supports,
    supports_binary,
};
use crate::ssa::range::{compute_range, is_within, lacks_sign_bit};
use crate::ssa::{Builder, Op, Value, Values};
use crate::types::Binary::{self, *};
use crate::types::Scalar::{self, F32, F64, U32, U64};
use crate::types::{Compare, Unary};

/// Legalizes `Div` or `Rem`.
pub(super) fn legalize_division(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    if b.as_constant(y) == Some(0) {
        return y;
    } else if ty.elem.bytes() == 1 || ty.is_scalar() && ty.elem.bytes() == 2 {
        return promote_binary(b, op, x, y);
    } else if ty.elem.is_signed() && lacks_sign_bit(b, x) && lacks_sign_bit(b, y) {
        let [x, y] = [x, y].map(|operand| map_preserving_uniformity(b, operand, as_unsigned));
        let result = b.binary(op, x, y);
        return as_signed(b, result);
    } else if op == Rem {
        let quotient = b.binary(Div, x, y);
        return compute_remainder(b, x, quotient, y);
    }
    let divisor = if ty.is_scalar() { Some(y) } else { as_uniform(b, y) };
    match (b.as_constant(y), divisor) {
        (Some(bits), _) if ty.elem.is_signed() => divide_by_signed_constant(b, x, ty.elem.to_int(bits)),
        (Some(bits), _) => divide_by_unsigned_constant(b, x, bits),
        (_, Some(_)) if ty.elem.is_signed() => divide_magnitudes(b, x, y),
        (_, Some(divisor)) if ty.elem == U32 => divide_by_uniform_u32(b, x, divisor),
        (_, Some(divisor)) => divide_by_uniform(b, x, divisor),
        _ => divide_by_varying(b, x, y),
    }
}

/// Applies `build` to `x`, as a scalar if `x` is uniform, so that the result is known to be uniform too.
fn map_preserving_uniformity(b: &mut Builder, x: Value, build: fn(&mut Builder, Value) -> Value) -> Value {
    let Some(scalar) = as_uniform(b, x) else { return build(b, x) };
    let result = build(b, scalar);
    splat_if_vector(b, b.ty(x).with_elem(b.ty(result).elem), result)
}

fn compute_remainder(b: &mut Builder, x: Value, quotient: Value, y: Value) -> Value {
    let product = b.mul(quotient, y);
    b.sub(x, product)
}

/// 2^`power` / `divisor`, rounded up, and the amount by which its product with `divisor` exceeds 2^`power`.
fn compute_reciprocal(power: u32, divisor: u64) -> (u128, u128) {
    let multiplier = (1u128 << power).div_ceil(divisor.into());
    (multiplier, multiplier * u128::from(divisor) - (1 << power))
}

/// `x * multiplier >> (bits + shift)`, where `bits` is the size of a lane.
fn multiply_and_shift(b: &mut Builder, x: Value, multiplier: u128, shift: u32) -> Value {
    let high = b.binary_imm(MulHi, x, multiplier as u64);
    b.binary_imm(Shr, high, shift.into())
}

/// `divisor` is not a power of two.
fn divide_by_unsigned_constant(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let (elem, max_dividend) = (b.ty(x).elem, compute_range(b, x).1 as u128);
    let (bits, log) = (elem.bits(), divisor.ilog2());
    let find_multiplier = |power: u32| {
        let (multiplier, error) = compute_reciprocal(power, divisor);
        (error * max_dividend < 1 << power).then_some(multiplier)
    };
    if max_dividend < divisor.into() {
        return b.constant(b.ty(x), 0);
    }
    // A plain product is cheaper than a `MulHi` that takes several instructions.
    let min_power = max_dividend.ilog2() + 1 + log;
    if !supports_binary(b, MulHi, x, x) {
        for power in (min_power..min_power + 2).filter(|&power| power < bits) {
            if let Some(multiplier) =
                find_multiplier(power).filter(|multiplier| multiplier * max_dividend <= elem.all_ones().into())
            {
                let product = b.binary_imm(Mul, x, multiplier as u64);
                return b.binary_imm(Shr, product, power.into());
            }
        }
        // The reciprocal of 2^n - 1, such as 255, has a repeating digit pattern. Two periods may be precise enough.
        let step = log + 1;
        if divisor.trailing_ones() == step
            && step < bits
            && max_dividend / u128::from(divisor) <= 1 << step
            && max_dividend + (max_dividend >> step) < elem.all_ones().into()
        {
            let (next, part) = (b.binary_imm(Add, x, 1), b.binary_imm(Shr, x, step.into()));
            let sum = b.add(next, part);
            return b.binary_imm(Shr, sum, step.into());
        }
    }
    if let Some((multiplier, shift)) =
        [0, log].into_iter().find_map(|shift| Some((find_multiplier(bits + shift)?, shift)))
    {
        return multiply_and_shift(b, x, multiplier, shift);
    } else if divisor.is_multiple_of(2) {
        let x = b.binary_imm(Shr, x, divisor.trailing_zeros().into());
        return b.binary_imm(Div, x, divisor >> divisor.trailing_zeros());
    }
    // The rounded-up multiplier is too imprecise, so the rounded-down one is exact for `x + 1`. The addition may
    // saturate, since this divisor has the same quotient for the two largest dividends.
    let next = b.binary_imm(SaturatingAdd, x, 1);
    multiply_and_shift(b, next, compute_reciprocal(bits + log, divisor).0 - 1, log)
}

fn divide_by_signed_constant(b: &mut Builder, x: Value, divisor: i128) -> Value {
    let (elem, magnitude) = (b.ty(x).elem, divisor.unsigned_abs() as u64);
    let (bits, log) = (elem.bits(), magnitude.ilog2());
    let sign = b.binary_imm(Shr, x, (bits - 1).into());
    let quotient = if magnitude.is_power_of_two() {
        let bias = b.binary_imm(And, sign, magnitude - 1);
        let biased = b.add(x, bias);
        b.binary_imm(Shr, biased, log.into())
    } else {
        let max_dividend = compute_range(b, x);
        let max_dividend = max_dividend.0.unsigned_abs().max(max_dividend.1.unsigned_abs() + 1);
        let is_exact =
            |&shift: &u32| compute_reciprocal(bits + shift, magnitude).1 * max_dividend <= 1 << (bits + shift);
        let floor = if let Some(shift) = [0, log - 1].into_iter().find(is_exact) {
            multiply_and_shift(b, x, compute_reciprocal(bits + shift, magnitude).0, shift)
        } else {
            // This multiplier has its top bit set, and so counts as 2^bits too small.
            let high = multiply_and_shift(b, x, compute_reciprocal(bits + log, magnitude).0, 0);
            let high = b.add(high, x);
            b.binary_imm(Shr, high, log.into())
        };
        b.sub(floor, sign)
    };
    if divisor < 0 { b.unary(Unary::Neg, quotient) } else { quotient }
}

/// Divides the absolute values, and applies the sign to the quotient.
fn divide_magnitudes(b: &mut Builder, x: Value, y: Value) -> Value {
    let [x_magnitude, y_magnitude] = [x, y].map(|operand| {
        map_preserving_uniformity(b, operand, |b, operand| {
            let magnitude = b.unary(Unary::Abs, operand);
            as_unsigned(b, magnitude)
        })
    });
    let (size, signs) = (b.binary(Div, x_magnitude, y_magnitude), b.xor(x, y));
    let (size, sign) = (as_signed(b, size), b.binary_imm(Shr, signs, (b.ty(x).elem.bits() - 1).into()));
    let flipped = b.xor(size, sign);
    b.sub(flipped, sign)
}

/// `(x * multiplier + addend) >> (32 + log)`. The multiplier is rounded whichever way is closer, and if that is down,
/// it is also the addend.
fn divide_by_uniform_u32(b: &mut Builder, x: Value, divisor: Value) -> Value {
    let divisor = b.cast(U64, divisor);
    let zeros = b.unary(Unary::LeadingZeros, divisor);
    let (log, one) = (b.binary_imm(Xor, zeros, 63), b.u64(1));
    let unit = b.binary(Shl, one, log);
    let power = b.binary_imm(Shl, unit, 32);
    let below = b.sub(power, one);
    let down = b.binary(Div, below, divisor);
    let error = compute_remainder(b, power, down, divisor);
    let (rounds_down, up, zero) = (b.compare(Compare::Le, error, unit), b.add(down, one), b.u64(0));
    let (multiplier, addend) = (b.select(rounds_down, down, up), b.select(rounds_down, down, zero));
    let [multiplier, log] = [multiplier, log].map(|scalar| b.cast(U32, scalar));
    let multiplier = b.splat(b.ty(x), multiplier);
    let sums = mul_even_and_odd(b, x, multiplier).map(|product| {
        let addend = b.splat(b.ty(product), addend);
        b.add(product, addend)
    });
    let high = merge_high_halves(b, x, sums);
    b.binary(Shr, high, log)
}

/// Multiplies by a lane-wide reciprocal, which costs one scalar division. The estimate is at most 1 too small.
fn divide_by_uniform(b: &mut Builder, x: Value, divisor: Value) -> Value {
    let ty = b.ty(x);
    let ones = b.constant(ty.elem, u64::MAX);
    let multiplier = b.binary(Div, ones, divisor);
    let [multiplier, y] = [multiplier, divisor].map(|scalar| b.splat(ty, scalar));
    let estimate = b.binary(MulHi, x, multiplier);
    correct_quotient(b, x, estimate, y)
}

/// The quotient of the unsigned `x` and `y`, from an `estimate` that is at most 1 too small.
fn correct_quotient(b: &mut Builder, x: Value, estimate: Value, y: Value) -> Value {
    let residual = compute_remainder(b, x, estimate, y);
    let is_too_small = b.compare(Compare::Le, y, residual);
    let minus_one = mask_to_ones(b, b.ty(x), is_too_small);
    b.sub(estimate, minus_one)
}

fn divide_by_varying(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    // A float quotient cannot round up to the next integer if the operands leave one significand bit unused.
    let fit = |bits: u32| [x, y].iter().all(|&operand| is_within(b, operand, (-1 << bits, 1 << bits)));
    match ty.elem.bytes() {
        2 => promote_binary(b, Div, x, y),
        4 if fit(22) => divide_as_floats(b, F32, x, y),
        4 => divide_as_floats(b, F64, x, y),
        _ if fit(51) => divide_as_floats(b, F64, x, y),
        _ if !supports(b, Op::Cast, ty.with_elem(F64), [x]) || ty.lanes == 2 => scalarize_binary(b, Div, x, y),
        _ if ty.elem.is_signed() => divide_magnitudes(b, x, y),
        _ => divide_by_reciprocal_estimates(b, x, y),
    }
}

/// Divides in the type `float`, whose significand is at least one bit wider than the operands.
fn divide_as_floats(b: &mut Builder, float: Scalar, x: Value, y: Value) -> Value {
    let elem = b.ty(x).elem;
    let [xs, ys] = [x, y].map(|operand| convert(b, &[operand], float, true));
    let quotients: Values = xs.iter().zip(&ys).map(|(&x, &y)| b.binary(Div, x, y)).collect();
    let to = if float.bytes() == elem.bytes() { elem.signed() } else { elem };
    let quotient = convert(b, &quotients, to, true)[0];
    b.bitcast(elem, quotient)
}

/// Two products with a reciprocal that is slightly too small each find 48 bits of the quotient of two `u64`s.
fn divide_by_reciprocal_estimates(b: &mut Builder, x: Value, y: Value) -> Value {
    let divisor = b.cast(F64, y);
    let almost_one = b.float(b.ty(divisor), 1.0 - power_of_two(-50));
    let reciprocal = b.binary(Div, almost_one, divisor);
    let estimate = |b: &mut Builder, x| {
        let x = b.cast(F64, x);
        let quotient = b.mul(x, reciprocal);
        cast_in_range(b, U64, quotient)
    };
    let first = estimate(b, x);
    let residual = compute_remainder(b, x, first, y);
    let second = estimate(b, residual);
    let second = correct_quotient(b, residual, second, y);
    b.add(first, second)
}
