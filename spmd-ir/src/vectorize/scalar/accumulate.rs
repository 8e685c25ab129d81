//! The state of a vector loop: accumulators for its reductions, and scalars for its sequential recurrences.

use smallvec::SmallVec;

use super::VectorLoop;
use super::counter::get_next_value;
use super::recurrences::{Recurrence, get_identity};
use crate::analysis::Interval;
use crate::legalize;
use crate::ssa::{Address, Builder, Function, Inst, MemoryRegion, Op, Type, Value, Values, repeat_value};
use crate::types::{Binary, Compare, Scalar};
use crate::vectorize::access::{get_numbers, get_stored_type};
use crate::vectorize::builder::VectorBuilder;
use crate::vectorize::context::Context;

/// The loop-carried values of `plan`, which is a loop of `source`. As scalars, they are those of [`State::iter_phis`].
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub source: &'a Function,
    pub plan: &'a VectorLoop,
}

impl State<'_> {
    /// The `Phi`s of the reductions, and then the sequential ones.
    pub fn iter_phis(&self) -> impl Iterator<Item = Value> {
        let recurrences = &self.plan.recurrences;
        recurrences.iter_reductions().map(|(phi, _)| phi).chain(recurrences.iter_phis(Recurrence::Sequential))
    }

    /// The position among [`State::iter_phis`], and the operation, of each reduction of floats.
    pub fn iter_float_reductions(&self) -> impl Iterator<Item = (usize, Binary)> {
        let reductions = self.plan.recurrences.iter_reductions().enumerate();
        reductions.filter(|(_, (phi, _))| self.source[*phi].ty.elem.is_float()).map(|(k, (_, op))| (k, op))
    }

    /// Returns the registers before the first iteration: an identity for each reduction, the sequential `scalars`, and a
    /// [`ZeroTracker`] for each reduction of floats.
    pub fn create_registers(self, cx: &mut Context<'_>, scalars: &[Value]) -> Values {
        let mut registers = Values::from(scalars);
        for (k, (phi, op)) in self.plan.recurrences.iter_reductions().enumerate() {
            let elem = self.source[phi].ty.elem;
            let ty = cx.b.get_parts(get_stored_type(elem)).0;
            if elem.is_float() {
                registers[k] = create_infinity(&mut cx.b, op, ty);
                registers.push(ZeroTracker(op).create_register(&mut cx.b, ty));
            } else {
                registers[k] = cx.b.constant(ty, get_identity(op, elem));
            }
        }
        registers
    }

    /// Returns `scalars` after the iterations that have produced `registers`.
    pub fn reduce_registers(self, b: &mut Builder, scalars: &[Value], registers: &[Value]) -> Values {
        let (mut results, mut trackers) =
            (Values::from(&registers[..scalars.len()]), registers[scalars.len()..].iter());
        for (k, (_, op)) in self.plan.recurrences.iter_reductions().enumerate() {
            let ty = b.ty(scalars[k]);
            let mut total = legalize::reduce_lanes(b, get_vector_op(op, ty.elem), &[registers[k]]);
            if ty == Type::BOOL {
                total = b.compare_imm(Compare::Ne, total, 0);
            } else if ty.elem.is_float() {
                total = ZeroTracker(op).correct_sign(b, *trackers.next().expect("it has a tracker"), total);
            }
            results[k] = b.binary(op, scalars[k], total);
        }
        results
    }

    /// Returns `registers` after the current iteration, without its first `repeated_count` lanes if that is present.
    pub fn update_registers(self, cx: &mut Context<'_>, registers: &[Value], repeated_count: Value) -> Values {
        let mut outputs = cx.element.insts.iter().filter(|inst| inst.op == Op::Output).map(|inst| inst.args[0]);
        let (phi_count, mut next, mut trackers) = (self.iter_phis().count(), Values::new(), Values::new());
        for ((_, op), contribution) in self.plan.recurrences.iter_reductions().zip(&mut outputs) {
            let accumulator = registers[next.len()];
            let ty = cx.b.ty(accumulator);
            let parts = if repeated_count != Value::NONE {
                let (parts, elem) = (get_numbers(cx, contribution, ty.elem), cx.element[contribution].ty.elem);
                let is_repeated = cx.b.emit_first_lanes(repeated_count, ty.elem.bytes());
                let identity = repeat_value(cx.b.constant(ty, get_identity(op, elem)), parts.len());
                cx.b.blend(&is_repeated, &identity, &parts)
            } else if op == Binary::Add {
                sum_partially(cx, contribution, ty)
            } else {
                get_numbers(cx, contribution, ty.elem)
            };
            let (vector_op, b) = (get_vector_op(op, ty.elem), &mut cx.b);
            let combined = if ty.elem.is_float() {
                trackers.push(ZeroTracker(op).update_register(b, registers[phi_count + trackers.len()], &parts));
                // `Lesser` and `Greater` ignore a NaN in their first operand.
                parts.iter().fold(create_infinity(b, op, ty), |extremum, &part| b.binary(vector_op, part, extremum))
            } else {
                b.combine_parts(op, &parts)
            };
            next.push(b.binary(vector_op, accumulator, combined));
        }
        let inputs: Values = outputs.collect();
        let sequential = self.emit_sequence(cx, &inputs, &registers[next.len()..phi_count]);
        next.extend(sequential.into_iter().chain(trackers));
        next
    }

    /// Emits the sequential instructions for each lane of `inputs`, and returns the last values of their `Phi`s.
    fn emit_sequence(self, cx: &mut Context<'_>, inputs: &[Value], initial: &[Value]) -> Values {
        let (source, recurrences, mut scalars) = (self.source, &self.plan.recurrences, Values::from(initial));
        // A load for each lane is cheaper than a shuffle.
        let spill_input = |&input: &Value| {
            let elem = get_stored_type(cx.element[input].ty.elem);
            (!cx.info(input).is_uniform()).then(|| {
                let (parts, b) = (get_numbers(cx, input, elem), &mut cx.b);
                let (bytes, stack) = (b.ty(parts[0]).bytes(), Address::from_base(b.address(MemoryRegion::Stack, 0)));
                let buffer = stack.offset_by(b.reserve_stack(bytes * parts.len() as u32, bytes) as i32);
                (0..).zip(parts).for_each(|(k, part)| b.store(buffer.offset_by(k * bytes as i32), Value::NONE, part));
                (buffer, elem)
            })
        };
        let buffers: SmallVec<_, 4> = inputs.iter().map(spill_input).collect();
        let phis: Values = recurrences.iter_phis(Recurrence::Sequential).collect();
        for lane in (0..cx.b.lanes).filter(|_| !phis.is_empty()) {
            let mut values: SmallVec<_, 16> = phis.iter().copied().zip(scalars).collect();
            for ((&original, &input), buffer) in recurrences.inputs.iter().zip(inputs).zip(&buffers) {
                let Some((buffer, elem)) = *buffer else {
                    values.push((original, cx.get_uniform(input)));
                    continue;
                };
                let number = cx.b.load_mutable(elem, buffer.offset_by((lane * elem.bytes()) as i32), Value::NONE);
                let is_bool = source[original].ty == Type::BOOL;
                values.push((original, if is_bool { cx.b.compare_imm(Compare::Ne, number, 0) } else { number }));
            }
            let get_value = |values: &[(Value, Value)], original: Value| {
                values.iter().find(|entry| entry.0 == original).map_or(Value::NONE, |entry| entry.1)
            };
            for &value in &recurrences.sequence {
                let args = source[value].args.map(|arg| get_value(&values, arg));
                values.push((value, cx.b.push(Inst { args, ..source[value] })));
            }
            scalars =
                phis.iter().map(|&phi| get_value(&values, get_next_value(source, self.plan.header, phi))).collect();
        }
        scalars
    }
}

/// Returns the operation that reduces vectors. For floats it is one instruction, which does not order the zeros.
fn get_vector_op(op: Binary, elem: Scalar) -> Binary {
    match op {
        Binary::Min if elem.is_float() => Binary::Lesser,
        Binary::Max if elem.is_float() => Binary::Greater,
        _ => op,
    }
}

/// Returns the infinity that the float reduction `op` prefers least.
fn create_infinity(b: &mut Builder, op: Binary, ty: Type) -> Value {
    b.float(ty, if op == Binary::Min { f64::INFINITY } else { f64::NEG_INFINITY })
}

/// Tracks whether a float `Min` has seen −0.0, or a `Max` +0.0, by the minimum of the floats' 32-bit words. As an `i32`
/// and as a `u32` respectively, the high word of that zero is the least of all.
#[derive(Clone, Copy)]
struct ZeroTracker(Binary);

impl ZeroTracker {
    fn get_word_type(self) -> Scalar {
        Scalar::int(4, self.0 == Binary::Min)
    }

    fn create_register(self, b: &mut Builder, floats: Type) -> Value {
        b.constant(Type::vector(self.get_word_type(), floats.bytes() / 4), 1)
    }

    fn update_register(self, b: &mut VectorBuilder<'_>, register: Value, parts: &[Value]) -> Value {
        let words: Values = parts.iter().map(|&part| b.bitcast(self.get_word_type(), part)).collect();
        let minimum = b.combine_parts(Binary::Min, &words);
        b.min(register, minimum)
    }

    /// Returns `total` with the right sign, if it is a zero. No subnormal with the same high word can then have occurred.
    fn correct_sign(self, b: &mut Builder, mut register: Value, total: Value) -> Value {
        let (ty, zero) = (b.ty(total), if self.0 == Binary::Min { -0.0_f32 } else { 0.0 });
        let is_zero = b.compare_imm(Compare::Eq, total, 0);
        b.begin_if(is_zero);
        if ty.elem == Scalar::F64 {
            register = b.shuffle(register, Value::NONE, |lane| lane | 1);
        }
        let matches = b.compare_imm(Compare::Eq, register, zero.to_bits().into());
        let (has_occurred, zero) = (b.any(matches), b.float(ty, zero.into()));
        let corrected = b.select(has_occurred, zero, total);
        b.end_if(&[corrected], &[total])[0]
    }
}

/// Whether every sum of `count` lanes of the integer `value` fits `elem`.
fn fits_sum(cx: &Context<'_>, value: Value, count: u32, elem: Scalar) -> bool {
    let range @ Interval { lo, hi } = cx.info(value).range;
    let [lo, hi] = [lo, hi].map(|bound| bound.saturating_mul(count.into()));
    range.is_exact(cx.element[value].ty.elem) && Interval { lo, hi }.fits(elem)
}

/// Returns registers of type `ty` whose lanes have the same total as those of the integer `value`.
fn sum_partially(cx: &mut Context<'_>, value: Value, ty: Type) -> Values {
    let lanes = cx.b.lanes;
    let fits_pairs = ty.elem.bytes() == 4 || ty.elem.bytes() == 8 && fits_sum(cx, value, lanes, Scalar::I32);
    let is_short = |cx: &Context<'_>, value: Value| fits_sum(cx, value, 1, Scalar::I16);
    if !fits_pairs || 2 * lanes < cx.b.vector_bytes() {
        return cx.get_vector(value, ty.elem);
    }
    let Inst { op, args: [a, b, ..], .. } = cx.element[value];
    let (short_type, part_count) = cx.b.get_parts(Scalar::I16);
    let factors = if op == Op::Binary(Binary::Mul) && is_short(cx, a) && is_short(cx, b) {
        [cx.get_vector(a, Scalar::I16), cx.get_vector(b, Scalar::I16)]
    } else if is_short(cx, value) && cx.info(value).storage.bytes() <= 2 {
        let mut parts = cx.get_vector(value, Scalar::I16);
        if fits_sum(cx, value, part_count as u32, Scalar::I16) {
            parts = Values::inline([cx.b.combine_parts(Binary::Add, &parts)]);
        }
        let ones = repeat_value(cx.b.constant(short_type, 1), parts.len());
        [parts, ones]
    } else {
        return cx.get_vector(value, ty.elem);
    };
    let pair_type = Type::vector(Scalar::I32, u32::from(short_type.lanes) / 2);
    let multiply_pairs = |(&x, &y)| cx.b.push(Inst::new(Op::DotPairs, pair_type, [x, y]));
    let sums: Values = factors[0].iter().zip(&factors[1]).map(multiply_pairs).collect();
    let sum = cx.b.combine_parts(Binary::Add, &sums);
    legalize::convert(&mut cx.b, &[sum], ty.elem, false)
}
