//! Loads at indices that stay close from lane to lane, as in resampling (`x[i / 2]`, `x[(i as f32 * step) as usize]`),
//! ring buffers and butterflies (`x[i & mask]`, `x[i ^ half]`). The lanes of a register are then permuted out of a
//! window of one or two registers, if a run-time test finds them all inside it.

use super::address::fold_index;
use super::gather::gather_group;
use super::group::LoadGroup;
use crate::analysis::LaneRate;
use crate::legalize;
use crate::ssa::{Address, Inst, Op, Value, Values, repeat_value};
use crate::types::{Binary, Compare, Scalar, Unary};
use crate::vectorize::context::Context;
use crate::vectorize::remarks::Decision;

/// The maximum number of operations between the element's index and an index that stays close.
const MAX_DEPTH: usize = 16;
/// The maximum number of permutes for one window.
const MAX_PERMUTES: u32 = 4;

/// How an index derives from the element's index.
#[derive(Clone, Copy, PartialEq)]
enum IndexPattern {
    /// It grows by at most one from lane to lane.
    Divided,
    /// It is multiplied too.
    Scaled,
    /// Some of its bits are changed, which keeps it in an aligned block.
    Bitwise,
}

/// How a group is loaded from windows. Its index is `row + column`, where only the column varies.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pattern: IndexPattern,
    /// It may be absent.
    row: Value,
    /// A checked index times `stride`.
    column: Value,
    stride: u64,
    /// What that index is checked against.
    len: Value,
    /// The number of entries in a window.
    width: u32,
    /// Whether each load of the group has its own window, so that all share the indices of their permutes.
    is_shifted: bool,
}

/// Returns the pattern of `index`, if it derives from the element's index alone, by operations that tend to keep
/// neighbours together.
fn classify_index(cx: &Context<'_>, mut index: Value) -> Option<IndexPattern> {
    use Binary::*;
    let (mut is_divided, mut is_multiplied, mut is_bitwise) = (false, false, false);
    let mut divisor = 1;
    for _ in 0..MAX_DEPTH {
        let inst = &cx.element[index];
        if let LaneRate::Affine(stride) = cx.info(index).rate {
            let has_unit_stride = !is_multiplied && stride == Some(1);
            let is_reduced = !is_multiplied && stride.is_some_and(|stride| stride as u64 <= divisor);
            return match () {
                () if is_bitwise => has_unit_stride.then_some(IndexPattern::Bitwise),
                () if !is_divided || stride.is_some_and(|stride| stride < 0) => None,
                () => Some(if is_reduced { IndexPattern::Divided } else { IndexPattern::Scaled }),
            };
        }
        let mut varying = inst.operands().filter(|&operand| !cx.info(operand).is_uniform());
        let (Some(operand), None) = (varying.next(), varying.next()) else { return None };
        is_multiplied |= matches!(inst.op, Op::Binary(Mul | Shl) | Op::MulAdd) || inst.ty.elem.is_float();
        match inst.op {
            Op::Binary(Div | Shr) if operand == inst.args[0] => {
                is_divided = true;
                divisor = cx.element.match_constant_division(inst).map_or(1, |division| division.1);
            }
            Op::Binary(Sub | SaturatingSub | Shl) if operand == inst.args[0] => {}
            Op::Binary(And | AndNot | Or | Xor) => is_bitwise = true,
            Op::Binary(Add | Mul | Min | Max | Lesser | Greater) | Op::MulAdd | Op::Bound => {}
            Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven) => {}
            Op::Cast => is_divided |= inst.ty.elem.is_float(),
            _ => return None,
        }
        index = operand;
    }
    None
}

impl Window {
    /// Returns the window for `group`, if one is profitable.
    pub fn try_new(cx: &Context<'_>, group: &LoadGroup) -> Option<Self> {
        let (lanes, size) = (u32::from(cx.b.get_parts(group.elem).0.lanes), group.elem.bytes());
        let is_aligned = group.loads.iter().all(|load| load.1.unsigned_abs().is_multiple_of(size));
        if !cx.mask.is_empty() || lanes < 8 || u32::from(group.address.scale) < size || !is_aligned {
            return None;
        }
        let (row, column) = match cx.element[group.index] {
            Inst { op: Op::Binary(Binary::Add), args: [row, column, ..], .. } => (row, column),
            _ => (Value::NONE, group.index),
        };
        let (checked, stride) = cx.element.match_scaled_index(column)?;
        let (pattern, len, (lo, hi)) = (classify_index(cx, checked)?, cx.element[checked].args[1], group.get_span());
        let is_dense = stride * u64::from(group.address.scale) == size.into();
        let fits_one_register = pattern == IndexPattern::Divided && is_dense;
        let width = if fits_one_register { lanes } else { 2 * lanes };
        let is_profitable = hi.abs_diff(lo) < width * size
            && width <= MAX_PERMUTES * legalize::max_permute_entries(&cx.b, group.elem)
            && (is_dense || pattern != IndexPattern::Bitwise);
        let window = Self { pattern, row, column, stride, len, width, is_shifted: is_dense };
        (is_profitable && cx.info(row).is_uniform() && cx.info(len).is_uniform()).then_some(window)
    }

    /// Returns the parts of each load of `group`: from windows if they contain every lane's entry, and else by a gather.
    ///
    /// A window lies between the first and the last address that the group's first load could read in its row.
    pub fn load(self, cx: &mut Context<'_>, group: &LoadGroup) -> Values {
        cx.record_remark(Decision::Window);
        let (address, elem, (lo, hi)) = (group.address, group.elem, group.get_span());
        let ((ty, part_count), size, scale) = (cx.b.get_parts(elem), elem.bytes(), u32::from(address.scale));
        let window_span = (self.width - 1) * size;
        // The distance from the first load to the start of the last window, and from there to the last load.
        let (last_start, shared_span) = if self.is_shifted { (hi, 0) } else { (lo, hi.abs_diff(lo)) };
        let (before, after) =
            (lo.unsigned_abs().div_ceil(scale), window_span.strict_add_signed(last_start).div_ceil(scale));
        let (row, len) = (cx.get_uniform(self.row), cx.get_uniform(self.len));
        let columns = cx.get_vector(self.column, if size == 8 { Scalar::U64 } else { cx.index_type().unsigned() });
        let b = &mut cx.b;
        let last = b.binary_imm(Binary::SaturatingSub, len, 1);
        let last = b.binary_imm(Binary::Mul, last, self.stride);
        let is_short = b.compare_imm(Compare::Lt, last, (before + after).into());
        let max_start = b.binary_imm(Binary::Sub, last, after.into());

        let (index_type, mut starts, mut distances) = (b.ty(columns[0]), Values::new(), Values::new());
        let alignment = if self.pattern == IndexPattern::Bitwise { u64::from(ty.lanes) } else { 1 };
        for part_columns in columns.chunks(columns.len() / part_count) {
            let first = b.extract(part_columns[0], 0);
            let first = b.cast(Scalar::U64, first);
            let first = b.binary_imm(Binary::And, first, alignment.wrapping_neg());
            let start = b.min(first, max_start);
            let start = b.binary_imm(Binary::Max, start, before.into());
            starts.push(start);
            let start = b.cast(index_type.elem, start);
            let start = b.splat(index_type, start);
            distances.extend(part_columns.iter().map(|&part| b.sub(part, start)));
        }
        let limit = b.constant(index_type, ((window_span - shared_span) / scale).into());
        let max_distance = b.combine_parts(Binary::Max, &distances);
        let outside = b.compare(Compare::Lt, limit, max_distance);
        let misses = b.any(outside);
        let misses = b.or(misses, is_short);
        let hits = b.not(misses);

        let permute_windows = |cx: &mut Context<'_>| {
            let b = &mut cx.b;
            let distances = legalize::convert(b, &distances, elem.unsigned(), true);
            let row = row.to_option().map_or(address, |row| fold_index(b, Address { index: row, ..address }));
            let mut results = repeat_value(Value::NONE, part_count * group.loads.len());
            for (part, &start) in starts.iter().enumerate() {
                let entry = b.binary_imm(Binary::Mul, distances[part], (scale / size).into());
                for (k, &(_, distance)) in group.loads.iter().enumerate() {
                    let shift = if self.is_shifted { distance } else { lo };
                    let window = Address { index: start, ..row }.offset_by(shift);
                    let offsets = (0..self.width * size).step_by(ty.bytes() as usize);
                    let registers: Values =
                        offsets.map(|k| b.load(ty, window.offset_by(k as i32), Value::NONE)).collect();
                    let entry = b.binary_imm(Binary::Add, entry, (distance.abs_diff(shift) / size).into());
                    let permuted = legalize::look_up_in_registers(b, &registers, &[entry]);
                    results[k * part_count + part] = permuted.expect("the machine has a variable permute")[0];
                }
            }
            results
        };
        cx.emit_if(hits, permute_windows, |cx| gather_group(cx, group))
    }
}
