//! Integers and `bool`s in general registers, conversions of scalars, and tests that set the flags.
//!
//! Only the bytes of a value's own type are significant. The rest of its register is undefined.

use spmd_ir::ssa::{Inst, Op, Type, Value};
use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::Selector;
use crate::codegen::regalloc::{InstKind, Reg, RegClass, Var};
use crate::codegen::x86::encodings::*;
use crate::codegen::x86::frame::{RAX, RDX};
use crate::codegen::x86::inst::{Condition, EmitKind, FIRST, MInst, MemoryOperand, RM, SECOND, make_inst, make_pseudo};

/// The operand size for integers of type `ty`.
fn operand_size(ty: Type) -> u8 {
    ty.bytes().max(4) as u8
}

fn make_setcc(condition: Condition) -> MInst {
    make_inst(SETO.add_to_opcode(condition.0), 1)
}

/// `taken` if `condition` holds, else `other`.
fn make_cmov(condition: Condition, size: u8, taken: Var, other: Var) -> MInst {
    make_inst(CMOVO.add_to_opcode(condition.0), size).tied_to(other).rm(taken)
}

/// A multiplication or a division of `x`, in `rax`, by `y`, whose result is in `result`.
fn make_accumulator_op(encoding: Encoding, size: u8, x: Var, y: Var, result: Reg) -> MInst {
    let minst = make_inst(encoding, size).with_kind(EmitKind::Accumulator(result));
    MInst { kind: InstKind::Clobbering, ..minst.with(FIRST, x).rm(y) }
}

impl Selector<'_> {
    /// `value` as an immediate for its operand size, if it is a constant that fits.
    #[inline]
    pub(super) fn as_immediate(&self, value: Value) -> Option<i32> {
        let (bits, elem) = (self.as_constant(value)?, self.ty(value).elem);
        match elem.bytes() {
            8 => i32::try_from(bits as i64).ok(),
            4 => Some(bits as i32),
            _ => Some(elem.to_int(bits) as i32),
        }
    }

    pub(super) fn select_integer_op(&mut self, value: Value, inst: &Inst) -> MInst {
        let (x, size) = (inst.args[0], operand_size(inst.ty));
        match inst.op {
            Op::Binary(op) => self.select_integer_binary(op, inst),
            Op::Unary(Unary::Not) if inst.ty == Type::BOOL => make_inst(XOR_IMM, size).tied_to(self.use_var(x)).imm(1),
            Op::Unary(Unary::Not) => make_inst(NOT, size).tied_to(self.use_var(x)),
            Op::Unary(Unary::Neg) => make_inst(NEG, size).tied_to(self.use_var(x)),
            Op::Unary(Unary::CountOnes) => self.fold_rm(make_inst(POPCNT, size), x),
            Op::Unary(Unary::LeadingZeros) => self.fold_rm(make_inst(LZCNT, size), x),
            Op::Unary(Unary::TrailingZeros) => self.fold_rm(make_inst(TZCNT, size), x),
            Op::Compare(_) | Op::Any => make_setcc(self.select_condition(value)),
            _ => unreachable!("{inst:?} is not legal"),
        }
    }

    fn select_integer_binary(&mut self, op: Binary, inst: &Inst) -> MInst {
        let ([mut x, mut y, ..], size, is_signed) = (inst.args, operand_size(inst.ty), inst.ty.elem.is_signed());
        let (encoding, with_immediate) = match op {
            Binary::Add if let Some(sum) = self.match_scaled_sum(x, y).or_else(|| self.match_scaled_sum(y, x)) => {
                return make_inst(LEA, size).with_memory(sum);
            }
            Binary::Add => (ADD, ADD_IMM),
            Binary::Sub => (SUB, SUB_IMM),
            Binary::And => (AND, AND_IMM),
            Binary::Or => (OR, OR_IMM),
            Binary::Xor => (XOR, XOR_IMM),
            Binary::Mul if let Some(imm) = self.as_immediate(y) => {
                return self.fold_rm(make_inst(IMUL_IMM, size), x).imm(imm);
            }
            Binary::Mul => (IMUL, IMUL_IMM),
            Binary::Min | Binary::Max => return self.select_min_max(op, inst),
            Binary::AndNot => return self.fold_rm(make_inst(ANDN, size), x).with(SECOND, self.use_var(y)),
            Binary::Shl | Binary::Shr | Binary::RotateLeft => return self.select_scalar_shift(op, inst),
            Binary::Div | Binary::Rem => return self.select_division(op, inst),
            _ => {
                let encoding = if is_signed { IMUL_WIDE } else { MUL };
                return make_accumulator_op(encoding, size, self.use_var(x), self.use_var(y), RDX);
            }
        };
        if let Some(imm) = self.as_immediate(y) {
            return make_inst(with_immediate, size).tied_to(self.use_var(x)).imm(imm);
        } else if op.is_commutative() && self.match_sole_load(x, size.into()).is_some() {
            (x, y) = (y, x);
        }
        let result = self.fold_rm(make_inst(encoding, size), y).tied_to(self.use_var(x));
        if op.is_commutative() { result.commuting(0) } else { result }
    }

    /// The lesser or the greater of two integers, by a conditional move.
    fn select_min_max(&mut self, op: Binary, inst: &Inst) -> MInst {
        let (size, x, y) = (operand_size(inst.ty), self.use_var(inst.args[0]), self.use_var(inst.args[1]));
        self.push(make_inst(CMP, size).with(FIRST, x).rm(y));
        let less = if inst.ty.elem.is_signed() { Condition::LESS } else { Condition::BELOW };
        make_cmov(less.or_negated(op == Binary::Max), size, y, x).any_order(EmitKind::ConditionalMove, 1 << FIRST)
    }

    /// `base + scaled` as an address, if `scaled` is a small shift that nothing else needs.
    fn match_scaled_sum(&mut self, base: Value, scaled: Value) -> Option<MemoryOperand> {
        let shift = self.match_sole_use(scaled).filter(|inst| inst.op == Op::Binary(Binary::Shl))?;
        let count = self.as_constant(shift.args[1]).filter(|&count| count <= 3 && self.as_constant(base).is_none())?;
        let index = self.use_var(shift.args[0]);
        Some(MemoryOperand { index, scale: 1 << count, ..MemoryOperand::from_base(self.use_var(base), 0) })
    }

    fn select_scalar_shift(&mut self, op: Binary, inst: &Inst) -> MInst {
        let ([x, count, ..], size) = (inst.args, operand_size(inst.ty));
        let (fixed, variable) = match op {
            Binary::Shl => (SHL, SHLX),
            _ if inst.ty.elem.is_signed() => (SAR, SARX),
            _ => (SHR, SHRX),
        };
        match self.as_immediate(count) {
            Some(count) if op == Binary::RotateLeft => {
                self.fold_rm(make_inst(RORX, size), x).imm(8 * i32::from(size) - count)
            }
            Some(count) => make_inst(fixed, size).tied_to(self.use_var(x)).imm(count),
            None => self.fold_rm(make_inst(variable, size), x).with(SECOND, self.use_var(count)),
        }
    }

    /// A division that cannot trap: a divisor of 0 is replaced by 1, and so is −1, with the dividend negated.
    fn select_division(&mut self, op: Binary, inst: &Inst) -> MInst {
        let (size, is_signed) = (operand_size(inst.ty), inst.ty.elem.is_signed());
        let (mut x, y, one) =
            (self.use_var(inst.args[0]), self.use_var(inst.args[1]), self.constant(RegClass::General, 8, 1));

        if is_signed {
            let negated = self.define_general(make_inst(NEG, size).tied_to(x));
            let next = self.define_general(make_inst(LEA, size).with_memory(MemoryOperand::from_base(y, 1)));
            self.push(make_inst(CMP_IMM, size).rm(next).imm(1));
            x = self.define_general(make_cmov(Condition::BELOW_OR_EQUAL, size, negated, x));
        } else {
            self.push(make_inst(CMP_IMM, size).rm(y).imm(1));
        }
        let y = self.define_general(make_cmov(Condition::BELOW_OR_EQUAL, size, one, y));
        make_accumulator_op(if is_signed { IDIV } else { DIV }, size, x, y, if op == Binary::Div { RAX } else { RDX })
    }

    pub(super) fn select_scalar_cast(&mut self, inst: &Inst) -> MInst {
        let (x, to) = (inst.args[0], inst.ty.elem);
        let from = self.ty(x).elem;
        if inst.op == Op::Bitcast {
            let size = to.bytes() as u8;
            return if to.is_float() {
                self.fold_rm(make_inst(VMOVD_FROM, size), x)
            } else {
                make_inst(VMOVD_TO, size).with_result_in_rm(self.use_var(x))
            };
        }
        let Some(encoding) = self.cpu.encode_scalar_conversion(from, to) else {
            return self.select_extension(x, operand_size(inst.ty));
        };
        let conversion = self.fold_rm(make_inst(encoding, if to.is_float() { from } else { to }.bytes() as u8), x);
        // Taking the upper lanes from a zero constant avoids a false dependency.
        if to.is_float() { conversion.with(SECOND, self.constant(RegClass::Vector, 16, 0)) } else { conversion }
    }

    /// The integer or `bool` `x` in `size` bytes, which are more than it has.
    pub(super) fn select_extension(&mut self, x: Value, size: u8) -> MInst {
        let extension = match self.ty(x).elem {
            Scalar::I8 => make_inst(MOVSX_BYTE, size),
            Scalar::I16 => make_inst(MOVSX_WORD, size),
            Scalar::I32 => make_inst(MOVSXD, size),
            Scalar::U16 => make_inst(MOVZX_WORD, 4),
            Scalar::U32 => make_inst(MOV, 4),
            _ => make_inst(MOVZX_BYTE, 4),
        };
        self.fold_rm(extension, x)
    }

    /// A `Select` by one `bool`.
    pub(super) fn select_conditional_move(&mut self, inst: &Inst) -> MInst {
        let [condition, x, y, _] = inst.args;
        let (condition, x, y) = (self.select_condition(condition), self.use_var(x), self.use_var(y));
        if self.cpu.class(inst.ty) != RegClass::General {
            return make_pseudo(EmitKind::CopyIf(condition)).tied_to(y).with(RM, x);
        }
        make_cmov(condition, operand_size(inst.ty), x, y).any_order(EmitKind::ConditionalMove, 1 << FIRST)
    }

    /// Sets the flags from the `bool` `value`, and returns the condition under which it is true.
    pub(super) fn select_condition(&mut self, value: Value) -> Condition {
        match self.match_sinkable(value) {
            Some(&Inst { op: Op::Unary(Unary::Not), args: [x, ..], .. }) => self.select_condition(x).negated(),
            Some(&Inst { op: Op::Any, args: [mask, ..], .. }) => self.select_any(mask),
            Some(&Inst { op: Op::Compare(op), args: [x, y, ..], .. }) => {
                if self.ty(x).elem.is_float() {
                    self.compare_floats(op, x, y)
                } else {
                    self.compare_integers(op, x, y)
                }
            }
            Some(&Inst { op: Op::Binary(Binary::And), args: [x, y, ..], .. })
                if self.match_sole_use(value).is_some() =>
            {
                let (x, y) = (self.use_var(x), self.use_var(y));
                self.test_bytes(x, y)
            }
            _ => {
                let var = self.use_var(value);
                self.test_bytes(var, var)
            }
        }
    }

    fn test_bytes(&mut self, x: Var, y: Var) -> Condition {
        self.push(make_inst(TEST_BYTE, 1).with(FIRST, x).rm(y));
        Condition::NOT_EQUAL
    }

    fn compare_floats(&mut self, op: Compare, x: Value, y: Value) -> Condition {
        let encoding = if self.ty(x).elem == Scalar::F32 { VUCOMISS } else { VUCOMISD };
        // With the operands reversed, NaN fails the tests for less.
        let comparison = self.fold_rm(make_inst(encoding, 16), x).with(FIRST, self.use_var(y));
        self.push(comparison);
        match op {
            Compare::Lt | Compare::NotLt => Condition::ABOVE.or_negated(op == Compare::Lt),
            Compare::Le | Compare::NotLe => Condition::ABOVE_OR_EQUAL.or_negated(op == Compare::Le),
            Compare::Eq | Compare::Ne => {
                let equal = self.define_general(make_setcc(Condition::EQUAL));
                let ordered = self.define_general(make_setcc(Condition::ORDERED));
                self.test_bytes(equal, ordered).or_negated(op == Compare::Eq)
            }
        }
    }

    fn compare_integers(&mut self, op: Compare, x: Value, y: Value) -> Condition {
        let (ty, reverses) = (self.ty(x), self.as_immediate(x).is_some());
        let (x, y) = if reverses { (y, x) } else { (x, y) };
        let (size, immediate) = (operand_size(ty), self.as_immediate(y));
        let is_equality = matches!(op, Compare::Eq | Compare::Ne);
        let comparison = match (immediate, self.match_sole_use(x)) {
            _ if ty.bytes() < 4 => {
                let mut extended = |value| {
                    let extension = self.select_extension(value, size);
                    self.define_general(extension)
                };
                match immediate {
                    Some(imm) => make_inst(CMP_IMM, size).rm(extended(x)).imm(imm),
                    None => make_inst(CMP, size).with(FIRST, extended(x)).rm(extended(y)),
                }
            }
            (Some(0), Some(&Inst { op: Op::Binary(Binary::And), args: [x, y, ..], .. })) if is_equality => {
                match self.as_immediate(y) {
                    Some(imm) => self.fold_rm(make_inst(TEST_IMM, size), x).imm(imm),
                    None => self.fold_rm(make_inst(TEST, size), x).with(FIRST, self.use_var(y)),
                }
            }
            (Some(0), _)
                if self.match_sole_load(x, size.into()).is_none() && !matches!(self.inst(x).op, Op::Arg(_)) =>
            {
                make_inst(TEST, size).with(FIRST, self.use_var(x)).with(RM, self.use_var(x))
            }
            (Some(imm), _) => self.fold_rm(make_inst(CMP_IMM, size), x).imm(imm),
            (None, _) => self.fold_rm(make_inst(CMP, size), y).with(FIRST, self.use_var(x)),
        };
        self.push(comparison);
        match (op == Compare::Lt, ty.elem.is_signed(), reverses) {
            _ if is_equality => Condition::EQUAL.or_negated(op == Compare::Eq),
            (true, true, false) => Condition::LESS,
            (true, true, true) => Condition::GREATER,
            (true, false, false) => Condition::BELOW,
            (true, false, true) => Condition::ABOVE,
            (false, true, false) => Condition::LESS_OR_EQUAL,
            (false, true, true) => Condition::GREATER_OR_EQUAL,
            (false, false, false) => Condition::BELOW_OR_EQUAL,
            (false, false, true) => Condition::ABOVE_OR_EQUAL,
        }
    }
}
