//! Bounds an integer by the instructions that compute it.

use super::{Builder, Op, Value};
use crate::types::Binary;

/// The recursion limit, which bounds the cost of each query.
const MAX_DEPTH: u32 = 5;

/// The minimum and maximum value of any lane of the integer `value`.
pub(crate) fn compute_range(b: &Builder, value: Value) -> (i128, i128) {
    compute_range_to_depth(b, value, MAX_DEPTH)
}

/// Whether every lane of the integer `value` is in `min..=max`.
pub(crate) fn is_within(b: &Builder, value: Value, (min, max): (i128, i128)) -> bool {
    let (low, high) = compute_range(b, value);
    min <= low && high <= max
}

/// Whether no lane of the integer `value` has its top bit set.
pub(crate) fn lacks_sign_bit(b: &Builder, value: Value) -> bool {
    is_within(b, value, (0, b.ty(value).elem.signed().value_range().1))
}

fn compute_range_to_depth(b: &Builder, value: Value, depth: u32) -> (i128, i128) {
    let limits = b.ty(value).lane().value_range();
    let range = compute_unwrapped_range(b, value, depth);
    range.filter(|&(low, high)| limits.0 <= low && high <= limits.1).unwrap_or(limits)
}

/// The range of `value` if nothing wraps.
fn compute_unwrapped_range(b: &Builder, value: Value, depth: u32) -> Option<(i128, i128)> {
    let inst = b[value];
    let (elem, [x, y, z, _]) = (inst.ty.elem, inst.args);
    if inst.op == Op::Const {
        return Some((elem.to_int(inst.imm), elem.to_int(inst.imm)));
    }
    let depth = depth.checked_sub(1)?;
    let range_of = |operand| compute_range_to_depth(b, operand, depth);
    let union = |p: (i128, i128), q: (i128, i128)| (p.0.min(q.0), p.1.max(q.1));
    let op = match inst.op {
        Op::Binary(op) => op,
        Op::Select => return Some(union(range_of(y), range_of(z))),
        // A change of sign alone costs no depth.
        Op::Bitcast if b.ty(x).elem.is_int() && b.ty(x).with_elem(elem) == inst.ty => {
            return (b.ty(x).bytes() == inst.ty.bytes()).then(|| compute_range_to_depth(b, x, depth + 1));
        }
        Op::Cast | Op::Widen | Op::Splat if !b.ty(x).elem.is_float() => return Some(range_of(x)),
        _ => return None,
    };
    let (p, q) = (|| range_of(x), || range_of(y));
    let count = || b.as_constant(y).map(|count| count as u32 & (elem.bits() - 1));
    Some(match op {
        Binary::And => (0, [p(), q()].into_iter().filter(|range| range.0 >= 0).map(|range| range.1).min()?),
        Binary::Shr => count().map(|count| (count, p())).map(|(count, p)| (p.0 >> count, p.1 >> count))?,
        Binary::Shl => count().map(|count| (count, p())).map(|(count, p)| (p.0 << count, p.1 << count))?,
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Min | Binary::Max => match (op, p(), q()) {
            (Binary::Add, p, q) => (p.0 + q.0, p.1 + q.1),
            (Binary::Sub, p, q) => (p.0 - q.1, p.1 - q.0),
            (Binary::Min, p, q) => (p.0.min(q.0), p.1.min(q.1)),
            (Binary::Max, p, q) => (p.0.max(q.0), p.1.max(q.1)),
            (_, p, q) if p.0 >= 0 && q.0 >= 0 => (p.0.checked_mul(q.0)?, p.1.checked_mul(q.1)?),
            _ => return None,
        },
        _ => return None,
    })
}
