//! Reductions: the state that the loops carry from one iteration to the next, as each output's [`Reduction`] describes.

mod float_sum;

use std::mem::offset_of;

use super::access::{get_numbers, get_results, get_stored_type, read_output_field};
use super::context::Context;
use crate::legalize;
use crate::ssa::{Address, Builder, Inst, MemoryRegion, Op, Type, Value, Values, repeat_value};
use crate::target::{Frame, Output, Reduction};
use crate::types::{Binary, Scalar, Unary};

/// How one output is reduced.
#[derive(Clone, Copy)]
enum Accumulator {
    /// In one scalar, which counts the true elements.
    Count,
    /// In the lanes of one register of this type, in any order.
    Lanes(Reduction, Type),
    /// In the fixed order of a float sum, with registers of this type. It is then the only accumulator.
    FloatSum(Type),
}

impl Accumulator {
    /// Returns the accumulator of the result's scalar field with index `field`, if the sink has one.
    fn try_new(cx: &Context<'_>, field: usize) -> Option<Self> {
        let reduction = cx.request.sink.get_reduction(cx.request.body.scalar_fields.get(field)?.ty)?;
        let get_register_type = |elem: Scalar| Type::vector(elem, cx.b.vector_bytes() / elem.bytes());
        Some(match reduction {
            Reduction { element: Scalar::Bool, op: Binary::Add, .. } => Self::Count,
            _ if reduction.is_ordered() => Self::FloatSum(get_register_type(reduction.element)),
            _ => Self::Lanes(reduction, get_register_type(get_stored_type(reduction.state))),
        })
    }
}

/// Returns the state before the first element.
pub(super) fn create_state(cx: &mut Context<'_>) -> Values {
    let mut state = Values::new();
    while let Some(accumulator) = Accumulator::try_new(cx, state.len()) {
        state.push(match accumulator {
            Accumulator::Count => cx.b.u64(0),
            Accumulator::Lanes(reduction, ty) => cx.b.constant(ty, reduction.identity),
            Accumulator::FloatSum(ty) => {
                assert_eq!(cx.request.body.scalar_fields.len(), 1, "a compiled float sum has one output");
                return float_sum::create_state(cx, ty);
            }
        });
    }
    state
}

/// Returns `state` after the elements of the current iteration.
pub(super) fn update_state(cx: &mut Context<'_>, state: &[Value]) -> Values {
    let mut next = Values::new();
    for (field, result) in get_results(cx).into_iter().enumerate() {
        next.push(match Accumulator::try_new(cx, field).expect("the sink reduces every output") {
            Accumulator::Count => {
                let count = count_matches(cx, state[field]);
                cx.b.add(state[field], count)
            }
            Accumulator::Lanes(reduction, ty) => {
                let operands = get_operands(cx, result, reduction.op, ty, reduction.identity);
                let combined = cx.b.combine_parts(reduction.op, &operands);
                cx.b.binary(reduction.op, state[field], combined)
            }
            Accumulator::FloatSum(ty) => {
                let addends = get_operands(cx, result, Binary::Add, ty, ty.elem.sign_bit());
                return float_sum::add_elements(cx, state, &addends);
            }
        });
    }
    next
}

/// Stores the results that `state` stands for in the frame.
pub(super) fn store_results(cx: &mut Context<'_>, state: &[Value]) {
    for field in 0.. {
        let result = match Accumulator::try_new(cx, field) {
            None => break,
            Some(Accumulator::Count) => state[field],
            Some(Accumulator::Lanes(reduction, _)) => legalize::reduce_lanes(&mut cx.b, reduction.op, &[state[field]]),
            Some(Accumulator::FloatSum(_)) => float_sum::finish_sum(cx, state),
        };
        // A whole word is stored, so that the store can be forwarded to the caller's load.
        let b = &mut *cx.b;
        let bits = b.bitcast(b.ty(result).elem.unsigned(), result);
        let (word, frame) = (b.cast(Scalar::U64, bits), Address::from_base(b.address(MemoryRegion::Frame, 0)));
        b.store(frame.offset_by((offset_of!(Frame, results) + 8 * field) as i32), Value::NONE, word);
    }
}

/// Returns the elements of the current iteration whose `bool` result is `expected`: a mask, or in scalar code a `bool`.
pub(super) fn get_matches(cx: &mut Context<'_>, expected: bool) -> Values {
    let result = get_results(cx)[0];
    if cx.b.lanes == 1 {
        let value = cx.get_uniform(result);
        return Values::inline([if expected { value } else { cx.b.not(value) }]);
    }
    let info = cx.info(result);
    let mask = cx.get_mask(result, if info.is_uniform() { 4 } else { info.storage.bytes() });
    cx.b.restrict_mask(&cx.version.tail, &mask, expected)
}

/// Returns one `part` of [`get_matches`] as a `u64` with a bit for each lane.
pub(super) fn get_match_bits(cx: &mut Context<'_>, part: Value) -> Value {
    if cx.b.lanes == 1 { cx.b.cast(Scalar::U64, part) } else { cx.b.mask_bits(part) }
}

/// Counts the true elements of the current iteration. A filter also appends their indices to the `earlier_count` it has.
fn count_matches(cx: &mut Context<'_>, earlier_count: Value) -> Value {
    let mut matches = get_matches(cx, true);
    if cx.request.sink.appends_indices() {
        let buffer = read_output_field(cx, 0, offset_of!(Output, origin));
        let address = Address { index: earlier_count, scale: 8, ..Address::from_base(buffer) };
        if cx.b.lanes > 1 {
            return legalize::store_active_indices(&mut cx.b, address, cx.version.start, &matches);
        }
        cx.b.store(address, Value::NONE, cx.version.start);
    }
    for part in &mut matches {
        let bits = get_match_bits(cx, *part);
        *part = if cx.b.lanes == 1 { bits } else { cx.b.unary(Unary::CountOnes, bits) };
    }
    cx.b.combine_parts(Binary::Add, &matches)
}

/// Returns the current iteration's values of `result` in registers of type `ty`, with `identity` in inactive lanes.
fn get_operands(cx: &mut Context<'_>, result: Value, op: Binary, ty: Type, identity: u64) -> Values {
    if cx.b.lanes == 1 {
        let (value, identity) = (get_numbers(cx, result, ty.elem)[0], cx.b.constant(ty, identity));
        return Values::inline([cx.b.insert(identity, value, 0)]);
    }
    let (info, own) = (cx.info(result), get_stored_type(cx.element[result].ty.elem));
    let is_narrowed = op == Binary::Add && !info.is_uniform() && info.storage.bytes() < own.bytes();
    let mut parts = get_numbers(cx, result, if is_narrowed && info.range.is_exact(own) { info.storage } else { own });
    let (part_type, b) = (cx.b.ty(parts[0]), &mut cx.b);
    let inactive = repeat_value(b.constant(part_type, identity), parts.len());
    parts = b.blend(&cx.version.tail, &parts, &inactive);
    // Integers are widened one size at a time, and after each step the registers can be added without overflow.
    while let narrow = b.ty(parts[0])
        && narrow.elem != ty.elem
    {
        let wide = if narrow.elem.bytes() == 8 {
            ty.elem
        } else {
            Scalar::int(2 * narrow.elem.bytes(), narrow.elem.is_signed())
        };
        let widened = if narrow.elem.bytes() == 4 && narrow.bytes() == ty.bytes() {
            parts.iter().flat_map(|&part| widen_even_and_odd(b, part, wide)).collect()
        } else {
            legalize::convert(b, &parts, wide, true)
        };
        parts = Values::inline([b.combine_parts(Binary::Add, &widened)]);
    }
    while let short = b.ty(parts[0])
        && short != ty
    {
        let halves = [parts[0], b.constant(short, identity)];
        parts[0] = b.push(Inst::new(Op::Narrow, Type::vector(short.elem, 2 * u32::from(short.lanes)), halves));
    }
    parts
}

/// Returns the even and the odd lanes of the 32-bit integers `part`, in lanes of `wide`. That needs no shuffle.
fn widen_even_and_odd(b: &mut Builder, part: Value, wide: Scalar) -> [Value; 2] {
    let pairs = b.bitcast(Scalar::U64, part);
    let odd = b.binary_imm(Binary::Shr, pairs, 32);
    if !wide.is_signed() {
        return [b.binary_imm(Binary::And, pairs, u32::MAX.into()), odd];
    }
    let pairs = b.bitcast(wide, pairs);
    let shift = Inst::new(Op::Binary(Binary::Shr), b.ty(pairs), [pairs, b.constant(wide, 32)]);
    let odd = if b.supports(&shift) {
        b.push(shift)
    } else {
        let odd = b.bitcast(wide, odd);
        b.binary_imm(Binary::MulWide, odd, 1)
    };
    [b.binary_imm(Binary::MulWide, pairs, 1), odd]
}
