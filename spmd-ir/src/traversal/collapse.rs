//! Loop collapsing: merges the last two axes, `row` and `column`, into the one index `row * row_len + column`.
//!
//! It succeeds if the kernel needs neither axis by itself. In `image[[y, (x + k).min(last), c]]`, each value that
//! derives from `x` is replaced by the merged index that it would give, and so the load is contiguous except at borders.
//!
//! The result has further checks, for what the rewrite assumes. If one fails, the caller runs the original kernel.

use std::mem::offset_of;
use std::ops::Range;

use super::layout::{Stride, ViewLayout};
use super::rewrite::Rewriter;
use crate::ssa::{Function, Inst, MemoryRegion, Op, Type, Value};
use crate::target::{Frame, SMALL_LIMIT};
use crate::types::{Binary, Compare, Scalar, Unary};

/// The maximum number of offsets in a row index. With the limit on each, this rules out overflow.
const MAX_TERM_COUNT: u8 = 6;
/// The maximum magnitude of an offset of 32 bits. One of 64 bits may reach [`SMALL_LIMIT`].
const MAX_NARROW_OFFSET: u64 = 1 << 26;
/// The maximum number of instructions in a branch that becomes selects.
const MAX_SELECT_BRANCH: usize = 32;

/// The extent of the column axis.
#[derive(Clone, Copy)]
pub(super) enum RowLength {
    Constant(u64),
    /// [`Frame::row_len`], which is the extent of this axis of the original kernel.
    Dynamic(u8),
}

/// How a value of the source relates to its replacement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    /// `value = replacement + coefficient * column`, wrapping.
    Linear(u64),
    /// `replacement = value * row_len + column`, in 64 bits, for a signed value with this many offsets.
    Row(u8),
}

const IDENTICAL: Relation = Relation::Linear(0);

struct Collapser<'a> {
    rewriter: Rewriter<'a>,
    relations: Vec<Relation>,
    views: &'a [ViewLayout],
    row_axis: u8,
    length: RowLength,
    /// The values of the merged index and of the row length.
    index: Value,
    row_len: Value,
}

/// Merges the last axis of `source` into `row_axis`, if possible. `views` has an entry for each parameter.
pub(super) fn collapse_axis(
    source: &Function,
    views: &[ViewLayout],
    row_axis: u8,
    length: RowLength,
) -> Option<Function> {
    let mut rewriter = Rewriter::new(source);
    let index = rewriter.push(Inst::new(Op::Dim(row_axis), Type::U64, []));
    let row_len = match length {
        RowLength::Constant(len) => rewriter.constant(Type::U64, len),
        RowLength::Dynamic(_) => rewriter
            .push(Inst::new(Op::Arg(MemoryRegion::Frame), Type::U64, []).with_imm(offset_of!(Frame, row_len) as u64)),
    };
    let relations = vec![IDENTICAL; source.insts.len()];
    let mut collapser = Collapser { rewriter, relations, views, row_axis, length, index, row_len };
    collapser.visit_range(0..source.insts.len(), false)?;
    Some(collapser.rewriter.finish())
}

/// The type of the replacement of a row index of type `elem`.
fn widen_type(elem: Scalar) -> Scalar {
    Scalar::int(8, elem.is_signed())
}

impl Collapser<'_> {
    /// Rewrites the instructions in `range`. If `is_flattened`, it is an arm of a branch that becomes selects.
    fn visit_range(&mut self, mut range: Range<usize>, is_flattened: bool) -> Option<()> {
        let source = self.rewriter.source;
        while let Some(value) = range.next().map(Value::from_index) {
            match source[value].op {
                Op::If if self.selects_index(value) || is_flattened => range.start = self.flatten_branch(value)?,
                Op::Pass if is_flattened => {}
                _ => self.visit_inst(value, &source[value])?,
            }
        }
        Some(())
    }

    /// Whether the branch at `header` is short, and only computes integers.
    fn selects_index(&self, header: Value) -> bool {
        let insts = &self.rewriter.source.insts[header.index()..self.rewriter.source.find_region_end(header).index()];
        let is_cheap = |inst: &Inst| match inst.op {
            Op::Binary(Binary::Div | Binary::Rem) => false,
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Cast => !inst.ty.elem.is_float(),
            Op::Const | Op::Arg(_) | Op::Dim(_) | Op::Extent(_) => true,
            op => matches!(op, Op::If | Op::Else | Op::EndIf | Op::Pass | Op::Phi),
        };
        insts.len() <= MAX_SELECT_BRANCH && insts.iter().all(is_cheap)
    }

    /// Rewrites the branch at `header` as selects, and returns the index of the instruction after its `Phi`s.
    fn flatten_branch(&mut self, header: Value) -> Option<usize> {
        let source = self.rewriter.source;
        let (second, end) = (source[header].target(), source.find_region_end(header));
        self.visit_range(source.region_body(header), true)?;
        self.visit_range(source.region_body(second), true)?;
        let count = source.phis(end).len();
        let arms = source.passed_values(second, count).zip(source.passed_values(end, count));
        for (phi, (a, b)) in source.phis(end).zip(arms) {
            let select = Inst::new(Op::Select, source[phi].ty, [source[header].args[0], a, b]);
            self.visit_inst(phi, &Inst { location: source[phi].location, ..select })?;
        }
        Some(end.index() + 1 + count)
    }

    fn visit_inst(&mut self, value: Value, inst: &Inst) -> Option<()> {
        self.rewriter.location = inst.location;
        let relations = inst.args.map(|arg| self.relations.get(arg.index()).copied().unwrap_or(IDENTICAL));
        (self.rewriter.values[value.index()], self.relations[value.index()]) = match inst.op {
            Op::Dim(axis) if axis == self.row_axis => (self.index, Relation::Row(0)),
            Op::Dim(axis) if axis > self.row_axis => (self.rewriter.constant(Type::U64, 0), Relation::Linear(1)),
            _ if relations == [IDENTICAL; 4] => (self.rewriter.push(self.rewriter.map_operands(inst)), IDENTICAL),
            _ if relations.iter().any(|relation| matches!(relation, Relation::Row(_))) => self.rewrite_row(inst)?,
            _ => self.rewrite_linear(inst, relations)?,
        };
        Some(())
    }

    fn get_constant(&self, value: Value) -> Option<u64> {
        Some(self.rewriter.source[value]).filter(|inst| inst.op == Op::Const).map(|inst| inst.imm)
    }

    /// Returns the constant by which `inst` multiplies its first operand.
    fn get_factor(&self, inst: &Inst) -> Option<u64> {
        match inst.op {
            Op::Binary(Binary::Mul) => self.get_constant(inst.args[1]),
            Op::Binary(Binary::Shl) => Some(1 << (self.get_constant(inst.args[1])? % u64::from(inst.ty.elem.bits()))),
            _ => None,
        }
    }

    /// Rewrites `inst`, whose operands have the linear `relations`.
    fn rewrite_linear(&mut self, inst: &Inst, relations: [Relation; 4]) -> Option<(Value, Relation)> {
        let [Relation::Linear(a), Relation::Linear(b), ..] = relations else { return None };
        let (new, elem) = (self.rewriter.map_operands(inst), inst.ty.elem);
        let coefficient = match inst.op {
            Op::Binary(Binary::Add) => a.wrapping_add(b),
            Op::Binary(Binary::Sub) => a.wrapping_sub(b),
            Op::Binary(_) => a.wrapping_mul(self.get_factor(inst)?),
            Op::Cast if elem.is_int() && elem.bytes() <= self.rewriter.source[inst.args[0]].ty.bytes() => a,
            // The check holds for each column if it does for the last. Its sign bit is a zero that depends on it.
            Op::Bound if b == 0 && matches!(self.rewriter.source[inst.args[0]].op, Op::Dim(_)) => {
                let last = self.rewriter.binary_imm(Binary::Sub, self.row_len, 1);
                let checked = self.rewriter.push(Inst::new(Op::Bound, Type::U64, [last, new.args[1]]));
                return Some((self.rewriter.binary_imm(Binary::Shr, checked, 63), Relation::Linear(a)));
            }
            _ => return None,
        };
        Some((self.rewriter.push(new), Relation::Linear(coefficient & elem.all_ones())))
    }

    /// Rewrites `inst`, which has a row index among its operands.
    fn rewrite_row(&mut self, inst: &Inst) -> Option<(Value, Relation)> {
        use Binary::*;
        let ([mut a, mut b, c, _], elem) = (inst.args, inst.ty.elem);
        let count_terms = |value: Value| match self.relations[value.index()] {
            Relation::Row(count) => Some(count),
            Relation::Linear(_) => None,
        };
        let term_count = inst.operands().filter_map(count_terms).max().filter(|&count| count < MAX_TERM_COUNT)?;
        let is_swapped = count_terms(a).is_none();
        if inst.op == Op::Select {
            let (b, c) = (self.lift_row(b)?, self.lift_row(c)?);
            let condition = self.rewriter.values[a.index()];
            return Some((self.rewriter.select(condition, b, c), Relation::Row(term_count.max(1))));
        } else if is_swapped && matches!(inst.op, Op::Compare(_) | Op::Binary(Add | Mul | Min | Max)) {
            (a, b) = (b, a);
        } else if is_swapped {
            return None;
        }
        let (row, operand) = (self.rewriter.values[a.index()], self.rewriter.source[a].ty.elem);
        let (replacement, term_count) = match inst.op {
            Op::Compare(op) => return Some((self.compare_row(op, row, b, is_swapped)?, IDENTICAL)),
            Op::Binary(Mul | Shl) => return self.scale_row(row, &Inst::new(inst.op, inst.ty, [a, b])),
            Op::Binary(op @ (Add | Sub)) => {
                let offset = self.scale_offset(b)?;
                (self.rewriter.binary(op, row, offset), term_count + 1)
            }
            Op::Binary(op @ (Min | Max)) => (self.clamp_row(op, row, b)?, term_count.max(1)),
            Op::Binary(SaturatingSub) if !elem.is_signed() => {
                let (clamped, offset) = (self.clamp_row(Max, row, b)?, self.scale_offset(b)?);
                (self.rewriter.binary(Sub, clamped, offset), term_count.max(1) + 1)
            }
            Op::Binary(Rem) if !elem.is_signed() => {
                self.assume_nonnegative(row);
                let divisor = self.scale_offset(b)?;
                (self.rewriter.binary(Rem, row, divisor), term_count)
            }
            Op::Unary(Unary::Abs) if elem.is_signed() => {
                let (column, zero) = (self.emit_column(Scalar::I64)?, self.rewriter.constant(Scalar::I64, 0));
                let doubled = self.rewriter.binary(Add, column, column);
                let mirrored = self.rewriter.binary(Sub, doubled, row);
                let is_negative = self.rewriter.compare(Compare::Lt, row, zero);
                (self.rewriter.select(is_negative, mirrored, row), term_count)
            }
            Op::Bound => {
                let len = self.scale_offset(b)?;
                (self.rewriter.push(Inst::new(Op::Bound, Type::U64, [row, len])), term_count)
            }
            // Only an index without offsets is known to fit a narrower type.
            Op::Cast if elem.is_int() && elem.bytes() >= if term_count == 0 { 4 } else { operand.bytes() } => {
                if elem.bytes() > operand.bytes() && !operand.is_signed() {
                    self.assume_nonnegative(row);
                }
                (self.rewriter.cast(widen_type(elem), row), term_count)
            }
            _ => return None,
        };
        Some((replacement, Relation::Row(term_count)))
    }

    /// Rewrites the product `inst` of a row index, whose replacement is `row`, and a multiple of the row length.
    fn scale_row(&mut self, row: Value, inst: &Inst) -> Option<(Value, Relation)> {
        let (elem, factor) = (inst.ty.elem, self.rewriter.source[inst.args[1]]);
        let quotient = match (self.get_factor(inst), factor.op, self.length) {
            (Some(factor), _, RowLength::Constant(len)) => factor.is_multiple_of(len).then_some(factor / len)?,
            (_, Op::Stride(axis), RowLength::Dynamic(column_axis)) => {
                let stride = self.views[factor.imm as usize].strides[usize::from(axis)];
                matches!(stride, Stride::Extent(axes) if axes >> column_axis & 1 == 1).then_some(1)?
            }
            (Some(_), ..) | (_, Op::Stride(_), _) => return None,
            // The width in `slice[row * width + column]`.
            _ if inst.op == Op::Binary(Binary::Mul) && self.relations[inst.args[1].index()] == IDENTICAL => {
                let row_len = self.rewriter.cast(elem, self.row_len);
                self.assume(Compare::Eq, self.rewriter.values[inst.args[1].index()], row_len);
                1
            }
            _ => return None,
        };
        let row = self.rewriter.cast(elem, row);
        let product = self.rewriter.binary_imm(Binary::Mul, row, quotient);
        Some((product, Relation::Linear(quotient.wrapping_neg() & elem.all_ones())))
    }

    /// Compares a row index, whose replacement is `row`, with the source's `other`, which comes first if `is_swapped`.
    fn compare_row(&mut self, op: Compare, row: Value, other: Value, is_swapped: bool) -> Option<Value> {
        let (first, rewriter) = (self.scale_offset(other)?, &mut self.rewriter);
        if matches!(op, Compare::Eq | Compare::Ne) {
            let distance = rewriter.binary(Binary::Sub, row, first);
            let distance = rewriter.cast(Scalar::U64, distance);
            return Some(match op {
                Compare::Eq => rewriter.compare(Compare::Lt, distance, self.row_len),
                _ => rewriter.compare(Compare::Le, self.row_len, distance),
            });
        }
        let row_len = rewriter.cast(widen_type(rewriter.source[other].ty.elem), self.row_len);
        let end = rewriter.binary(Binary::Add, first, row_len);
        let last = rewriter.binary_imm(Binary::Sub, end, 1);
        Some(match (op, is_swapped) {
            (Compare::Lt, false) => rewriter.compare(op, row, first),
            (Compare::Le, false) => rewriter.compare(op, row, last),
            (Compare::Lt, true) => rewriter.compare(op, last, row),
            (Compare::Le, true) => rewriter.compare(op, first, row),
            _ => return None,
        })
    }

    /// Applies `Min` or `Max` to a row index, whose replacement is `row`, and the source's `limit`.
    fn clamp_row(&mut self, op: Binary, row: Value, limit: Value) -> Option<Value> {
        // The interior includes the row at the limit.
        let is_inside = self.compare_row(Compare::Le, row, limit, op == Binary::Max)?;
        let border = self.lift_row(limit)?;
        Some(self.rewriter.select(is_inside, row, border))
    }

    /// Returns `value * row_len + column` for the source's `value`.
    fn lift_row(&mut self, value: Value) -> Option<Value> {
        if let Relation::Row(_) = self.relations[value.index()] {
            return Some(self.rewriter.values[value.index()]);
        }
        let first = self.scale_offset(value)?;
        let column = self.emit_column(widen_type(self.rewriter.source[value].ty.elem))?;
        Some(self.rewriter.binary(Binary::Add, first, column))
    }

    /// Returns the column as an `elem`, unless that takes a division by a value that is known only at run time.
    fn emit_column(&mut self, elem: Scalar) -> Option<Value> {
        let RowLength::Constant(_) = self.length else { return None };
        let column = self.rewriter.binary(Binary::Rem, self.index, self.row_len);
        Some(self.rewriter.cast(elem, column))
    }

    /// Returns `value * row_len` for the source's `value`, and assumes that its magnitude is small.
    fn scale_offset(&mut self, value: Value) -> Option<Value> {
        (self.relations[value.index()] == IDENTICAL).then_some(())?;
        let (inst, rewriter) = (self.rewriter.source[value], &mut self.rewriter);
        let signed = rewriter.cast(inst.ty.elem.signed(), rewriter.values[value.index()]);
        let offset = rewriter.cast(Scalar::U64, signed);
        if !matches!(inst.op, Op::Extent(_)) {
            let limit = if inst.ty.bytes() == 8 { SMALL_LIMIT } else { MAX_NARROW_OFFSET };
            let biased = rewriter.binary_imm(Binary::Add, offset, limit);
            let span = rewriter.constant(Type::U64, 2 * limit);
            self.assume(Compare::Le, biased, span);
        }
        let product = self.rewriter.binary(Binary::Mul, offset, self.row_len);
        Some(self.rewriter.cast(widen_type(inst.ty.elem), product))
    }

    fn assume_nonnegative(&mut self, row: Value) {
        let (row, zero) = (self.rewriter.cast(Scalar::I64, row), self.rewriter.constant(Scalar::I64, 0));
        self.assume(Compare::Le, zero, row);
    }

    /// Adds a check of `a op b`.
    fn assume(&mut self, op: Compare, a: Value, b: Value) {
        let holds = self.rewriter.compare(op, a, b);
        self.rewriter.push(Inst::new(Op::Check, Type::VOID, [holds]));
    }
}
