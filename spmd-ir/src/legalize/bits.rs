//! Counts and reverses bits.

use super::lanes::{BLOCK_BYTES, as_unsigned, select_or_zero, supports, supports_unary};
use crate::ssa::{Builder, Inst, Op, Type, Value};
use crate::types::Binary::*;
use crate::types::Scalar::{F32, I32, U8, U32};
use crate::types::{Compare, Unary};

/// Legalizes a bit count or a bit or byte reversal.
pub(super) fn legalize_unary(b: &mut Builder, op: Unary, x: Value) -> Option<Value> {
    let (elem, x) = (b.ty(x).elem, as_unsigned(b, x));
    let result = match op {
        Unary::SwapBytes => swap_bytes(b, x),
        Unary::ReverseBits => reverse_bits(b, x),
        _ if b.ty(x).is_scalar() && elem.bytes() < 4 => count_as_u32(b, op, x),
        Unary::CountOnes => count_ones(b, x),
        Unary::LeadingZeros => count_leading_zeros(b, x),
        Unary::TrailingZeros => count_trailing_zeros(b, x),
        _ => return None,
    };
    Some(b.bitcast(elem, result))
}

fn count_as_u32(b: &mut Builder, op: Unary, x: Value) -> Value {
    let (elem, wide) = (b.ty(x).elem, b.cast(U32, x));
    let wide = b.binary_imm(Or, wide, if op == Unary::TrailingZeros { 1 << elem.bits() } else { 0 });
    let count = b.unary(op, wide);
    let count = b.binary_imm(Sub, count, if op == Unary::LeadingZeros { (32 - elem.bits()).into() } else { 0 });
    b.cast(elem, count)
}

/// The lower `width` bits of each group of `2 * width` bits, and the upper bits shifted down to the same position.
fn split_bit_groups(b: &mut Builder, x: Value, width: u64) -> [Value; 2] {
    let lower = u64::MAX / ((1 << width) + 1);
    [x, b.binary_imm(Shr, x, width)].map(|bits| b.binary_imm(And, bits, lower))
}

/// `low(low nibble) + high(high nibble)` for each byte of `x`, by table lookup. `None` without `PermuteBytes`.
fn sum_nibble_lookups(b: &mut Builder, x: Value, low: fn(u8) -> u8, high: fn(u8) -> u8) -> Option<Value> {
    let (ty, block) = (b.ty(x), Type::vector(U8, b.ty(x).bytes().max(BLOCK_BYTES)));
    if ty.is_scalar() || !supports(b, Op::PermuteBytes, block, [x, x]) {
        return None;
    }
    let bytes = b.reinterpret(block, x);
    let [lower, upper] = split_bit_groups(b, bytes, 4);
    let [lower, upper] = [(lower, low), (upper, high)].map(|(nibbles, entry)| {
        let table = b.vector(block, |k| entry((k % BLOCK_BYTES) as u8).into());
        b.push(Inst::new(Op::PermuteBytes, block, [table, nibbles]))
    });
    let sum = b.add(lower, upper);
    Some(b.reinterpret(ty, sum))
}

fn swap_bytes(b: &mut Builder, x: Value) -> Value {
    let (elem, size) = (b.ty(x).elem, b.ty(x).elem.bytes());
    if b.ty(x).is_scalar() {
        return swap_bit_groups(b, x, 3..elem.bits().ilog2());
    }
    let bytes = b.bitcast(U8, x);
    let swapped = b.shuffle(bytes, Value::NONE, |k| k ^ (size - 1));
    b.bitcast(elem, swapped)
}

/// Swaps adjacent groups of `2^k` bits for each `k` in `steps`.
fn swap_bit_groups(b: &mut Builder, x: Value, steps: std::ops::Range<u32>) -> Value {
    steps.fold(x, |x, step| {
        let [lower, upper] = split_bit_groups(b, x, 1 << step);
        let shifted = b.binary_imm(Shl, lower, 1 << step);
        b.or(shifted, upper)
    })
}

fn reverse_bits(b: &mut Builder, x: Value) -> Value {
    let x = b.unary(Unary::SwapBytes, x);
    sum_nibble_lookups(b, x, u8::reverse_bits, |nibble| nibble.reverse_bits() >> 4)
        .unwrap_or_else(|| swap_bit_groups(b, x, 0..3))
}

fn count_ones(b: &mut Builder, x: Value) -> Value {
    let elem = b.ty(x).elem;
    let bytes = if b.ty(x).is_vector() { b.bitcast(U8, x) } else { x };
    let count = |nibble: u8| nibble.count_ones() as u8;
    let mut sums = if supports_unary(b, Unary::CountOnes, bytes) {
        let counts = b.unary(Unary::CountOnes, bytes);
        b.bitcast(elem, counts)
    } else if let Some(counts) = sum_nibble_lookups(b, x, count, count) {
        counts
    } else {
        [1, 2, 4].into_iter().fold(x, |x, width| {
            let [lower, upper] = split_bit_groups(b, x, width);
            b.add(lower, upper)
        })
    };
    // Accumulates the counts of all bytes of a lane in its top byte.
    for step in 3..elem.bits().ilog2() {
        let shifted = b.binary_imm(Shl, sums, 1 << step);
        sums = b.add(sums, shifted);
    }
    b.binary_imm(Shr, sums, (elem.bits() - 8).into())
}

fn count_leading_zeros(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    match ty.elem.bytes() {
        4 if ty.is_vector() => {
            // The exponent of a float counts the bits. A zero below the top bit keeps it from rounding up.
            let lower = b.binary_imm(Shr, x, 8);
            let sparse = b.and_not(x, lower);
            let sparse = b.bitcast(I32, sparse);
            let float = b.cast(F32, sparse);
            let (float, top) = (b.bitcast(U32, float), b.constant(ty, 127 + 31));
            let exponent = b.binary_imm(Shr, float, 23);
            let count = b.binary(SaturatingSub, top, exponent);
            b.binary_imm(Min, count, 32)
        }
        8 if ty.is_vector() => {
            let halves = b.bitcast(U32, x);
            let counts = b.unary(Unary::LeadingZeros, halves);
            let counts = b.bitcast(ty.elem, counts);
            let (high, low) = (b.binary_imm(Shr, counts, 32), b.binary_imm(And, counts, U32.all_ones()));
            let is_empty = b.compare_imm(Compare::Eq, high, 32);
            let low_count = select_or_zero(b, is_empty, low);
            b.add(high, low_count)
        }
        _ => {
            let smeared = (0..ty.elem.bits().ilog2()).fold(x, |x, step| {
                let lower = b.binary_imm(Shr, x, 1 << step);
                b.or(x, lower)
            });
            let zeros = b.not(smeared);
            b.unary(Unary::CountOnes, zeros)
        }
    }
}

fn count_trailing_zeros(b: &mut Builder, x: Value) -> Value {
    let decremented = b.binary_imm(Sub, x, 1);
    let zeros = b.and_not(decremented, x);
    if supports_unary(b, Unary::CountOnes, x) || !supports_unary(b, Unary::LeadingZeros, x) {
        return b.unary(Unary::CountOnes, zeros);
    }
    let (bits, leading_count) = (b.constant(b.ty(x), b.ty(x).elem.bits().into()), b.unary(Unary::LeadingZeros, zeros));
    b.sub(bits, leading_count)
}
