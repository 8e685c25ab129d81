//! Recognizes indices that contain a division and are affine all the same: a Euclidean remainder between two multiples
//! of its divisor, and a sum such as `(x / 3 + k) * 3 + x % 3`, in which the quotient cancels.

use smallvec::SmallVec;

use super::info::{Guard, LaneRate, ValueInfo};
use crate::ssa::{Function, Inst, Op, Value, Values};
use crate::target::{MAX_LANES, SMALL_LIMIT};
use crate::types::{Binary, Compare, Scalar, Unary};

/// The maximum number of operations between a division and the sum in which it cancels.
const MAX_DEPTH: u32 = 10;
const MAX_DIVISOR: u64 = 1 << 16;

/// A 64-bit integer as `factor * (dividend / divisor)` plus a sum of terms, provided that no clamp changes its operand.
#[derive(Default)]
pub(crate) struct LinearForm {
    /// The affine dividend and the constant divisor.
    pub division: Option<(Value, u64)>,
    pub factor: i64,
    /// Uniform and affine values, each with its coefficient.
    pub terms: SmallVec<(Value, i64), 4>,
    pub clamps: SmallVec<Clamp, 2>,
}

/// The `Min` or `Max` of the uniform `edge` and `operand`, which is the quotient plus uniform terms.
#[derive(Clone, Copy)]
pub(crate) struct Clamp {
    pub op: Binary,
    pub operand: Value,
    pub edge: Value,
}

impl LinearForm {
    /// Decomposes `inst`, whose operands `infos` describes.
    pub fn parse(function: &Function, infos: &[ValueInfo], inst: &Inst) -> Option<Self> {
        Self::parse_to_depth(function, infos, inst, MAX_DEPTH)
    }

    fn parse_to_depth(function: &Function, infos: &[ValueInfo], inst: &Inst, depth: u32) -> Option<Self> {
        let ([a, b, ..], ty) = (inst.args, inst.ty.elem);
        if !matches!(ty, Scalar::I64 | Scalar::U64) {
            return None;
        }
        let rate = |value: Value| infos[value.index()].rate;
        let parse_operand = |value: Value| match rate(value) {
            LaneRate::Varying => Self::parse_to_depth(function, infos, &function[value], depth.checked_sub(1)?),
            LaneRate::Affine(None) => None,
            _ => (function[value].ty.bytes() == 8)
                .then(|| Self { terms: SmallVec::inline([(value, 1)]), ..Self::default() }),
        };
        let constant = function.insts.get(b.index()).filter(|inst| inst.op == Op::Const).map(|inst| inst.imm);
        match inst.op {
            Op::Cast => parse_operand(a),
            Op::Binary(Binary::Add) => parse_operand(a)?.add_scaled(parse_operand(b)?, 1),
            Op::Binary(Binary::Sub) => parse_operand(a)?.add_scaled(parse_operand(b)?, -1),
            Op::Binary(Binary::Mul) => Self::default().add_scaled(parse_operand(a)?, constant? as i64),
            Op::Binary(Binary::Shl) => Self::default().add_scaled(parse_operand(a)?, 1 << constant?),
            Op::Binary(op @ (Binary::Min | Binary::Max)) => {
                let (operand, edge) = if rate(b) == LaneRate::Uniform { (a, b) } else { (b, a) };
                let mut form = parse_operand(operand)?;
                let is_uniform = |value: Value| rate(value) == LaneRate::Uniform;
                form.clamps.push(Clamp { op, operand, edge });
                (form.factor == 1 && is_uniform(edge) && form.terms.iter().all(|term| is_uniform(term.0)))
                    .then_some(form)
            }
            Op::Binary(_) if ty == Scalar::U64 && matches!(rate(a), LaneRate::Affine(Some(_))) => {
                let (op, divisor) = function.match_constant_division(inst).filter(|found| found.1 <= MAX_DIVISOR)?;
                let quotient = Self { division: Some((a, divisor)), factor: 1, ..Self::default() };
                if op == Binary::Div {
                    Some(quotient)
                } else {
                    parse_operand(a)?.add_scaled(quotient, -(divisor as i64))
                }
            }
            _ => None,
        }
    }

    /// Adds `scale * other`, unless the two contain different divisions.
    fn add_scaled(mut self, other: Self, scale: i64) -> Option<Self> {
        self.division = self.division.or(other.division);
        self.factor = self.factor.wrapping_add(other.factor.wrapping_mul(scale));
        self.terms.extend(other.terms.iter().map(|&(value, coefficient)| (value, coefficient.wrapping_mul(scale))));
        self.clamps.extend(other.clamps);
        other.division.is_none_or(|division| self.division == Some(division)).then_some(self)
    }

    /// Returns the stride of the sum, if the quotient cancels.
    pub(super) fn compute_stride(&self, infos: &[ValueInfo]) -> Option<i64> {
        let add_term = |sum: i64, &(value, coefficient): &(Value, i64)| match infos[value.index()].rate {
            LaneRate::Affine(stride) => sum.checked_add(coefficient.checked_mul(stride?.into())?),
            _ => Some(sum),
        };
        self.terms.iter().try_fold(0, add_term).filter(|_| self.factor == 0 && self.division.is_some())
    }
}

impl Function {
    /// Returns `Div` or `Rem` and the divisor, if `inst` divides a nonnegative integer by a positive constant.
    pub(crate) fn match_constant_division(&self, inst: &Inst) -> Option<(Binary, u64)> {
        let constant = self.insts.get(inst.args[1].index()).filter(|inst| inst.op == Op::Const)?.imm;
        match inst.op {
            Op::Binary(op @ (Binary::Div | Binary::Rem)) if constant > 0 => Some((op, constant)),
            Op::Binary(Binary::Shr) => Some((Binary::Div, 1 << constant)),
            Op::Binary(Binary::And) if constant.wrapping_add(1).is_power_of_two() => Some((Binary::Rem, constant + 1)),
            _ => None,
        }
    }

    /// If `inst` divides the affine `dividend` by a constant, returns the lane type for each lane's distance from a
    /// multiple of the divisor below the first lane, provided that it is narrower than the dividend's.
    pub(crate) fn choose_remainder_type(&self, inst: &Inst, dividend: &ValueInfo) -> Option<Scalar> {
        let LaneRate::Affine(Some(stride @ 1..)) = dividend.rate else { return None };
        let (_, divisor) = self.match_constant_division(inst).filter(|_| inst.op != Op::Binary(Binary::And))?;
        let is_short =
            !divisor.is_power_of_two() && divisor < (1u64 << 16).saturating_sub(stride as u64 * MAX_LANES as u64);
        let narrow = if is_short { Scalar::U16 } else { Scalar::U32 };
        let is_exact = inst.ty.bytes() == 8 && dividend.range.lo >= 0 && dividend.range.hi < 1 << 62;
        (is_exact && divisor <= SMALL_LIMIT && narrow.bytes() < dividend.storage.bytes()).then_some(narrow)
    }

    /// Returns the `Rem` that `inst` selects from, if it equals the Euclidean remainder wherever the divisor is positive.
    pub(crate) fn match_euclidean_remainder(&self, inst: &Inst) -> Option<Value> {
        let Inst { op: Op::Select, args: [condition, sum, remainder, _], .. } = *inst else { return None };
        let Inst { op: Op::Binary(Binary::Rem), args: [_, divisor, ..], .. } = self[remainder] else { return None };
        let Inst { op: Op::Compare(Compare::Lt), args: [tested, zero, ..], .. } = self[condition] else { return None };
        let Inst { op: Op::Binary(Binary::Add), args: [first, addend, ..], .. } = self[sum] else { return None };
        let adds_divisor =
            addend == divisor || self[addend].op == Op::Unary(Unary::Abs) && self[addend].args[0] == divisor;
        let tests_sign = tested == remainder && self[zero].op == Op::Const && self[zero].imm == 0;
        (inst.ty.elem.is_signed() && first == remainder && adds_divisor && tests_sign).then_some(remainder)
    }
}

/// Returns the values that the code for `value` reads: its operands, unless its guard bypasses them.
pub(super) fn list_inputs(function: &Function, infos: &[ValueInfo], value: Value) -> Values {
    let inst = &function[value];
    match infos[value.index()].guard {
        Guard::EuclideanRemainder => function[inst.args[2]].operands().collect(),
        Guard::CancelledQuotient => {
            let form = LinearForm::parse(function, infos, inst).expect("the analysis has parsed it");
            let terms = form.terms.iter().copied().map(|term| term.0).chain(form.division.map(|division| division.0));
            terms.chain(form.clamps.iter().map(|clamp| clamp.edge)).collect()
        }
        _ => inst.operands().collect(),
    }
}

/// Sets [`ValueInfo::is_bypassed`].
pub(super) fn mark_bypassed(function: &Function, infos: &mut [ValueInfo]) {
    if !infos.iter().any(|info| info.guard.bypasses_operands()) {
        return;
    }
    for (inst, info) in function.insts.iter().zip(&mut *infos) {
        let is_pure = matches!(inst.op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Cast);
        info.is_bypassed = is_pure && info.rate == LaneRate::Varying;
    }
    for (value, _) in function.iter().rev() {
        if !infos[value.index()].is_bypassed {
            list_inputs(function, infos, value).iter().for_each(|input| infos[input.index()].is_bypassed = false);
        }
    }
}
