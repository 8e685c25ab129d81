//! The transfer functions: what is known about one instruction, given its operands.

use super::float_range::FloatRange;
use super::info::{LaneRate, ValueInfo};
use super::interval::Interval;
use super::solver::{Solver, choose_storage_type};
use crate::ssa::{Inst, MemoryRegion, Op, Value};
use crate::target::SMALL_LIMIT;
use crate::types::{Binary, Compare, Scalar, Unary};

/// The largest stride that is tracked as a number.
pub(super) const MAX_STRIDE: i64 = 1 << 16;

impl Solver<'_> {
    pub fn transfer(&self, value: Value, inst: &Inst) -> ValueInfo {
        let ty = inst.ty.elem;
        let storage = if ty == Scalar::Bool { Scalar::U8 } else { ty };
        let mut info = ValueInfo {
            range: Interval::of(ty),
            storage,
            operand_type: storage,
            in_loop: self.in_loop,
            ..ValueInfo::UNIFORM
        };
        let limit = SMALL_LIMIT as i64;
        match inst.op {
            Op::Const if ty == Scalar::Bool => info.known = Some(inst.imm == 1),
            Op::Const if ty.is_int() => info.range = Interval::point(ty, inst.imm),
            Op::Const => info.set_float_range(FloatRange::point(ty.to_float(inst.imm))),
            Op::Extent(_) if self.assumptions.small => info.range = Interval { lo: 0, hi: limit },
            Op::Dim(axis) => {
                if self.assumptions.small {
                    (info.range, info.storage) = (Interval { lo: 0, hi: limit - 1 }, Scalar::I32);
                }
                if axis == self.assumptions.axis {
                    info.rate = LaneRate::Affine(Some(1));
                }
            }
            Op::Previous => info.rate = LaneRate::Varying,
            _ if inst.args[0] == Value::NONE => {}
            _ => self.transfer_operation(value, inst, &mut info),
        }
        info
    }

    fn transfer_operation(&self, value: Value, inst: &Inst, info: &mut ValueInfo) {
        let ty = inst.ty.elem;
        let operand = |k: usize| inst.args[k].to_option().map_or(ValueInfo::UNIFORM, |arg| self.get_info(arg));
        let operands = [operand(0), operand(1), operand(2)];
        let [a, b, c] = &operands;
        let min_bytes = a.lane_bytes().max(b.lane_bytes()).max(c.lane_bytes());
        if min_bytes > 0 {
            info.rate = LaneRate::Varying;
        }
        match inst.op {
            Op::Load { .. } | Op::Store { .. }
                if self.function[inst.args[0]].op == Op::Address(MemoryRegion::Stack) =>
            {
                info.rate = LaneRate::Varying;
            }
            Op::Bound => self.transfer_bound(a, b, info),
            Op::Compare(op) => self.transfer_compare(op, inst, a, b, info),
            Op::Cast => self.transfer_cast(inst, a, info),
            Op::Select if let Some(holds) = a.known => {
                let (chosen, input) = if holds { (inst.args[1], b) } else { (inst.args[2], c) };
                *info = ValueInfo { same_as: chosen, in_loop: self.in_loop, ..input.without_assumption() };
                return;
            }
            Op::Select | Op::Unary(_) | Op::Binary(_) if ty == Scalar::Bool => {
                info.known = evaluate_logic(inst.op, a.known, b.known);
                info.storage = choose_storage_type(ty, info.range, min_bytes);
                info.operand_type = info.storage;
            }
            Op::Select | Op::Unary(_) | Op::Binary(_) if ty.is_int() => {
                self.transfer_arithmetic(value, inst, &operands, info)
            }
            _ => {}
        }
        if ty.is_float() {
            info.set_float_range(FloatRange::compute(inst, self.function[inst.args[0]].ty.elem, &operands));
        } else if self.assumptions.interior && info.known.is_none() {
            self.apply_assumption(value, inst, &operands, info);
        }
        if ty == Scalar::Bool && info.known.is_some() {
            info.rate = LaneRate::Uniform;
        }
    }

    pub fn transfer_arithmetic(&self, value: Value, inst: &Inst, [a, b, c]: &[ValueInfo; 3], info: &mut ValueInfo) {
        use Binary::*;
        let ty = inst.ty.elem;
        info.range = match inst.op {
            Op::Unary(op) => a.range.apply_unary(op, ty),
            Op::Binary(op) => a.range.apply_binary(op, ty, b.range),
            _ => b.range.hull(c.range),
        };
        let no_wrap = a.range.is_exact(ty) && b.range.is_exact(ty) && (!ty.is_signed() || b.range.lo >= 0);
        if inst.op == Op::Binary(Sub) && no_wrap && self.is_ordered(inst.args[1], inst.args[0]) {
            info.range = info.range.meet(Interval { lo: 0, hi: a.range.hi.max(0) });
        }
        if inst.op == Op::Binary(Add)
            && let Some(hi) = self.bound_interpolation(inst).filter(|&hi| info.range.lo >= 0 && hi < info.range.hi)
        {
            info.range.hi = hi.max(info.range.lo);
        }
        if info.is_uniform() {
            return;
        } else if ty.bytes() >= 4 {
            info.rate = self.compute_affine_rate(inst, a, b, c);
        }
        let min_bytes = a.lane_bytes().max(b.lane_bytes()).max(c.lane_bytes());
        // No machine multiplies or shifts bytes.
        let min_word_bytes = min_bytes.max(2);
        let ordered = |min_bytes| self.choose_ordered_type(ty, a, b, info.range, min_bytes);
        let count = self.function.insts.get(inst.args[1].index()).filter(|count| count.op == Op::Const).map(|c| c.imm);
        let shifted =
            |narrow: Scalar| if count.is_some_and(|count| count < narrow.bits().into()) { narrow } else { ty };
        let is_address_term = self.assumptions.small
            && !self.uses[value.index()].needs_all_bits
            && info.range.choose_lane_type(ty, min_bytes).bytes() == 8;
        // An affine operand can be evaluated in any lanes that hold the low bits.
        let is_varying = info.rate == LaneRate::Varying;
        let wrapping_bytes = |x: &ValueInfo| match x.rate {
            LaneRate::Affine(_) if is_varying => x.lane_bytes().min(4),
            _ => x.lane_bytes(),
        };
        info.operand_type = match inst.op {
            Op::Binary(Add | Mul) if is_address_term => Scalar::I32,
            Op::Binary(Shl) if is_address_term => shifted(Scalar::I32),
            Op::Select | Op::Unary(Unary::Neg) | Op::Binary(Add | Sub | And | Or | Xor | AndNot) => {
                info.range.choose_lane_type(ty, wrapping_bytes(a).max(wrapping_bytes(b)).max(wrapping_bytes(c)))
            }
            Op::Binary(op) if let Some(narrow) = self.function.choose_remainder_type(inst, a) => {
                info.range.choose_lane_type(ty, if op == Rem { narrow.bytes() } else { 4 })
            }
            Op::Binary(Mul) => info.range.choose_lane_type(ty, min_word_bytes),
            Op::Binary(Shl) => shifted(info.range.choose_lane_type(ty, min_word_bytes)),
            Op::Binary(Shr) => shifted(ordered(min_word_bytes)),
            Op::Binary(Min) if !ty.is_signed() => self.choose_comparison_type(ty, a, b),
            Op::Binary(Min | Max) => ordered(min_bytes),
            Op::Binary(Div | Rem) if !ty.is_signed() && b.is_uniform() && !b.range.is_exact(ty) => {
                self.choose_comparison_type(ty, a, b)
            }
            Op::Binary(Div | Rem) => ordered(min_word_bytes),
            Op::Unary(Unary::Abs) => {
                a.range.hull(info.range).hull(Interval { lo: -1, hi: 0 }).choose_lane_type(ty, min_bytes)
            }
            _ => ty,
        };
        info.storage = info.operand_type;
    }

    /// Returns the maximum of `sum`, if it is `x * w + y * (total - w)` with no negative factor.
    fn bound_interpolation(&self, sum: &Inst) -> Option<i64> {
        let factors = |product: Value| {
            let Inst { op, args: [a, b, ..], .. } = self.function[product];
            (op == Op::Binary(Binary::Mul)).then_some([(a, b), (b, a)])
        };
        let (left, right) = (factors(sum.args[0])?, factors(sum.args[1])?);
        let mut pairs =
            left.into_iter().flat_map(|left| right.into_iter().flat_map(move |right| [(left, right), (right, left)]));
        pairs.find_map(|((x, weight), (y, rest))| {
            let Inst { op: Op::Binary(Binary::Sub), args: [total, taken, ..], .. } = self.function[rest] else {
                return None;
            };
            let [x, y, total, part] = [x, y, total, weight].map(|value| self.get_info(value).range);
            let is_nonnegative = x.lo >= 0 && y.lo >= 0 && part.lo >= 0 && part.hi <= total.lo;
            x.hi.max(y.hi).checked_mul(total.hi).filter(|_| taken == weight && is_nonnegative)
        })
    }

    /// The lane type in which `a`, `b` and a result in `range` all keep their values.
    fn choose_ordered_type(&self, ty: Scalar, a: &ValueInfo, b: &ValueInfo, range: Interval, min_bytes: u32) -> Scalar {
        let all = a.range.hull(b.range).hull(range);
        if all.is_exact(ty) { all.choose_lane_type(ty, min_bytes) } else { ty }
    }

    /// The lane type in which to compare `a` and `b`. A uniform that does not fit it saturates first.
    fn choose_comparison_type(&self, ty: Scalar, a: &ValueInfo, b: &ValueInfo) -> Scalar {
        let min_bytes = a.lane_bytes().max(b.lane_bytes());
        let plain = self.choose_ordered_type(ty, a, b, a.range, min_bytes);
        let lanes = if a.is_uniform() { b.range } else { a.range };
        if !(a.is_uniform() || b.is_uniform()) || !lanes.is_exact(ty) {
            return plain;
        }
        let lo = if ty.is_signed() { lanes.lo.saturating_sub(1) } else { 0 };
        let clamped = Interval { lo, hi: lanes.hi.saturating_add(1) }.choose_lane_type(ty, min_bytes);
        if clamped.bytes() < plain.bytes() { clamped } else { plain }
    }

    fn compute_affine_rate(&self, inst: &Inst, a: &ValueInfo, b: &ValueInfo, c: &ValueInfo) -> LaneRate {
        let stride = |info: &ValueInfo| match info.rate {
            LaneRate::Uniform => Some(Some(0)),
            LaneRate::Affine(stride) => Some(stride.map(i64::from)),
            LaneRate::Varying => None,
        };
        let (Some(x), Some(y)) = (stride(a), stride(b)) else { return LaneRate::Varying };
        let constant = |arg: Value| {
            let inst = &self.function[arg];
            (inst.op == Op::Const).then(|| inst.ty.elem.signed().to_int(inst.imm) as i64)
        };
        let stride = match inst.op {
            Op::Select if a.is_uniform() && b.rate == c.rate && y.is_some() => y,
            Op::Unary(Unary::Neg) => x.map(|x| -x),
            Op::Binary(Binary::Add) => x.zip(y).map(|(x, y)| x + y),
            Op::Binary(Binary::Sub) if x == y && x.is_some() => return LaneRate::Uniform,
            Op::Binary(Binary::Sub) => x.zip(y).map(|(x, y)| x - y),
            Op::Binary(Binary::Mul) if a.is_uniform() => None,
            Op::Binary(Binary::Mul) if b.is_uniform() => {
                x.zip(constant(inst.args[1])).and_then(|(x, y)| x.checked_mul(y))
            }
            Op::Binary(Binary::Shl) if let Some(count @ 0..31) = constant(inst.args[1]) => x.map(|x| x << count),
            _ => return LaneRate::Varying,
        };
        match stride {
            Some(0) => LaneRate::Varying,
            _ => {
                LaneRate::Affine(stride.filter(|stride| (-MAX_STRIDE..=MAX_STRIDE).contains(stride)).map(|s| s as i32))
            }
        }
    }

    fn transfer_bound(&self, index: &ValueInfo, len: &ValueInfo, info: &mut ValueInfo) {
        if len.range.lo >= 0 && len.range.hi > 0 {
            info.range = index.range.meet(Interval { lo: 0, hi: len.range.hi - 1 });
        }
        if len.is_uniform() {
            info.rate = index.rate;
        }
        // A gather reads only active lanes, so only there can the dominating conditions replace the check.
        let inside = index.range.lo >= 0 && index.range.hi < len.range.lo;
        info.known = (inside && info.rate == LaneRate::Varying).then_some(true);
        let min_bytes = index.lane_bytes().max(len.lane_bytes());
        let short = len.range.lo >= 0 && len.range.fits(Scalar::I32);
        let narrow = short && min_bytes <= 4 && (index.range.fits(Scalar::I32) || index.range.fits(Scalar::U32));
        info.operand_type = if narrow { Scalar::U32 } else { Scalar::U64 };
        info.storage = match (index.is_uniform(), short) {
            (false, _) if index.storage.bytes() <= 4 => index.storage,
            (_, true) => Scalar::I32,
            _ => Scalar::U64,
        };
    }

    fn transfer_compare(&self, op: Compare, inst: &Inst, a: &ValueInfo, b: &ValueInfo, info: &mut ValueInfo) {
        let ty = self.function[inst.args[0]].ty.elem;
        info.operand_type = if ty.is_int() && !info.is_uniform() { self.choose_comparison_type(ty, a, b) } else { ty };
        info.storage = info.operand_type.unsigned();
        let (x, y) = (a.range, b.range);
        if ty.is_int() && x.is_exact(ty) && y.is_exact(ty) {
            info.known = match op {
                Compare::Eq | Compare::Ne if x.hi < y.lo || y.hi < x.lo => Some(op == Compare::Ne),
                Compare::Lt if x.hi < y.lo || x.lo >= y.hi => Some(x.hi < y.lo),
                Compare::Le if x.hi <= y.lo || x.lo > y.hi => Some(x.hi <= y.lo),
                _ => None,
            };
        }
    }

    fn transfer_cast(&self, inst: &Inst, a: &ValueInfo, info: &mut ValueInfo) {
        let (from, to) = (self.function[inst.args[0]].ty.elem, inst.ty.elem);
        info.operand_type = a.storage;
        if from == Scalar::Bool {
            info.range = Interval::of(from);
            info.storage = info.range.choose_lane_type(to, a.storage.bytes());
        } else if from.is_int() && to.is_int() {
            info.range = a.range.cast(to);
            if a.range.fits(to) && a.storage.bytes() < to.bytes() {
                info.storage = a.storage;
            }
            if matches!(a.rate, LaneRate::Affine(_)) && (4..=from.bytes()).contains(&to.bytes()) {
                info.rate = a.rate;
            }
        } else if to.is_int() {
            info.range = a.get_float_range().cast_to_integer(to);
            if to.bytes() == 8 && a.get_float_range().converts_as_i32(to) {
                info.storage = Scalar::I32;
            }
        } else if from.is_int() && !a.range.is_exact(from) {
            info.operand_type = from;
        } else if from.is_int() && a.storage.bytes() >= 4 {
            // Every machine converts signed integers, and 32-bit ones best.
            let fits = |ty: Scalar| ty.bytes() <= a.storage.bytes() && a.range.fits(ty);
            info.operand_type = [Scalar::I32, Scalar::I64].into_iter().find(|&ty| fits(ty)).unwrap_or(a.storage);
        }
    }
}

/// The value of an operation on `bool`s, if the operands that are known decide it.
fn evaluate_logic(op: Op, a: Option<bool>, b: Option<bool>) -> Option<bool> {
    let and =
        |a: Option<bool>, b: Option<bool>| if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) };
    let not = |a: Option<bool>| a.map(|a| !a);
    match op {
        Op::Unary(_) => not(a),
        Op::Binary(Binary::And) => and(a, b),
        Op::Binary(Binary::AndNot) => and(a, not(b)),
        Op::Binary(Binary::Or) => not(and(not(a), not(b))),
        Op::Binary(Binary::Xor) => Some(a? != b?),
        _ => None,
    }
}
