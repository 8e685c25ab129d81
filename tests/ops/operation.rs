//! Checks one operation with its operands at each rate.

use fastrand::Rng;
use spmd::dynamic::{Arg, DynCompiled, Layout, ParamKind, Scalar};
use spmd_ir::graph::{Node, NodeId};
use spmd_ir::types::MAX_OUTPUTS;
use spmd_ir::types::op::{self, Binary, Compare, Unary};

use crate::common::GuardSide;
use crate::kernel::{Column, GraphWriter, UNWRITTEN};
use crate::values::{are_equivalent, generate_random, list_edge_values};

/// The operands of one element. Those that an operation does not take are ignored.
pub type Row = [u64; 3];

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Select,
    MulAdd,
    Cast(Scalar),
    Bitcast(Scalar),
}

/// Where an operand comes from.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Varying,
    /// A varying integer shifted right, so that the compiler knows its range.
    Shifted(u64),
    Uniform,
    Constant(u64),
    Literal(u64),
}

/// An op on values of one type.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: Op,
    pub ty: Scalar,
}

impl Operation {
    pub fn operand_types(self) -> Vec<Scalar> {
        match self.op {
            Op::Unary(_) | Op::Cast(_) | Op::Bitcast(_) => vec![self.ty],
            Op::Binary(_) | Op::Compare(_) => vec![self.ty; 2],
            Op::Select => vec![Scalar::Bool, self.ty, self.ty],
            Op::MulAdd => vec![self.ty; 3],
        }
    }

    fn result_type(self) -> Scalar {
        match self.op {
            Op::Compare(_) => Scalar::Bool,
            Op::Cast(to) | Op::Bitcast(to) => to,
            _ => self.ty,
        }
    }

    fn node(self, operands: &[NodeId]) -> Node {
        match self.op {
            Op::Unary(op) => Node::Unary(op, operands[0]),
            Op::Binary(op) => Node::Binary(op, operands[0], operands[1]),
            Op::Compare(op) => Node::Compare(op, operands[0], operands[1]),
            Op::Select => Node::Select(operands[0], operands[1], operands[2]),
            Op::MulAdd => Node::MulAdd(operands[0], operands[1], operands[2]),
            Op::Cast(to) => Node::Cast(to, operands[0]),
            Op::Bitcast(to) => Node::Bitcast(to, operands[0]),
        }
    }

    /// The result by the scalar definition, unless the operation faults.
    pub fn eval(self, [a, b, c]: Row) -> Option<u64> {
        let ty = self.ty;
        let faults = || ty.is_int() && (b == 0 || ty.is_signed() && (a, b) == (ty.sign_bit(), ty.all_ones()));
        Some(match self.op {
            Op::Binary(Binary::Div | Binary::Rem) if faults() => return None,
            Op::Unary(op) => op.eval(ty, a),
            Op::Binary(op) => op.eval(ty, a, b),
            Op::Compare(op) => op.eval(ty, a, b).into(),
            Op::Select => [c, b][a as usize],
            Op::MulAdd => op::mul_add(ty, a, b, c),
            Op::Cast(to) => op::cast(ty, to, a),
            Op::Bitcast(_) => a,
        })
    }

    /// Each edge value as each operand, and then `extra` random rows.
    pub fn generate_rows(self, extra: usize, rng: &mut Rng) -> Vec<Row> {
        let types = self.operand_types();
        let count = list_edge_values(self.ty).len();
        let mut rows = vec![Row::default(); count + extra];
        for (index, &ty) in types.iter().enumerate() {
            let mut values: Vec<_> = list_edge_values(ty).into_iter().cycle().take(count).collect();
            rng.shuffle(&mut values);
            rows.iter_mut().for_each(|row| row[index] = values.pop().unwrap_or_else(|| generate_random(ty, rng)));
        }
        rows
    }

    /// Compiles a kernel with an output for each of `forms`, which says where each operand comes from.
    pub fn compile(self, forms: &[Vec<Operand>], lanes: Option<usize>) -> CompiledOperation {
        assert!(forms.len() <= MAX_OUTPUTS);
        let (mut writer, types, mut constants) = (GraphWriter::new(), self.operand_types(), Vec::new());
        let value = |writer: &mut GraphWriter, ty, constant| {
            let param = writer.add_param(ParamKind::Value, Layout::scalar(ty), constant);
            writer.load(param, &[])
        };
        let inputs: Vec<_> =
            types.iter().map(|&ty| (ty, writer.load_column(ty), value(&mut writer, ty, false))).collect();
        for form in forms {
            let operands = form.iter().zip(&inputs).map(|(&operand, &(ty, varying, uniform))| match operand {
                Operand::Varying => varying,
                Operand::Shifted(count) => writer.with_literal(Binary::Shr, varying, ty, count),
                Operand::Uniform => uniform,
                Operand::Literal(bits) => writer.push(Node::Const(ty, bits)),
                Operand::Constant(bits) => {
                    constants.push(Column::from_values(ty, &[bits], GuardSide::After));
                    value(&mut writer, ty, true)
                }
            });
            let node = self.node(&operands.collect::<Vec<_>>());
            let result = writer.push(node);
            writer.add_output(Layout::scalar(self.result_type()), &[result]);
        }
        let kernels = writer.compile(lanes, &constants);
        CompiledOperation { operation: self, forms: forms.into(), lanes, kernels }
    }
}

/// Some forms of an operation, compiled for every target.
pub struct CompiledOperation {
    operation: Operation,
    forms: Vec<Vec<Operand>>,
    lanes: Option<usize>,
    kernels: Vec<DynCompiled>,
}

impl CompiledOperation {
    fn operands(&self, form: &[Operand], varying: Row, uniform: Row) -> Row {
        let mut operands = varying;
        for (index, operand) in form.iter().enumerate() {
            match *operand {
                Operand::Varying => {}
                Operand::Shifted(count) => operands[index] = Binary::Shr.eval(self.operation.ty, varying[index], count),
                Operand::Uniform => operands[index] = uniform[index],
                Operand::Constant(bits) | Operand::Literal(bits) => operands[index] = bits,
            }
        }
        operands
    }

    /// Runs those of `rows` that do not fault, and returns their count.
    pub fn check(&self, rows: &[Row], uniform: Row) -> usize {
        let (operation, ty) = (self.operation, self.operation.result_type());
        let results = |row| self.forms.iter().map(move |form| operation.eval(self.operands(form, row, uniform)));
        let valid = rows.iter().filter_map(|&row| Some((row, results(row).collect::<Option<Vec<_>>>()?)));
        let (rows, expected): (Vec<_>, Vec<_>) = valid.unzip();
        let inputs = operation.operand_types().into_iter().enumerate().map(|(index, ty)| {
            let column: Vec<_> = rows.iter().map(|row| row[index]).collect();
            [&column[..], &[uniform[index]]].map(|values| Column::from_values(ty, values, GuardSide::After))
        });
        let inputs: Vec<_> = inputs.collect();
        let arguments: Vec<Arg<'_>> = inputs.iter().flat_map(|[column, one]| [column.arg(1), one.value()]).collect();
        let blank = |_| Column::new(Layout::scalar(ty), rows.len(), [], GuardSide::After);
        let mut outputs: Vec<_> = self.forms.iter().map(blank).collect();
        for kernel in &self.kernels {
            outputs.iter_mut().for_each(|output| output.bytes.fill(UNWRITTEN));
            let context = format!("{operation:?} on {} with lanes {:?}", kernel.target(), self.lanes);
            let ran = kernel.with(&arguments).run(outputs.iter_mut().map(|output| output.out(1)));
            ran.unwrap_or_else(|error| panic!("{context}: {error}"));
            for (k, (form, output)) in self.forms.iter().zip(&outputs).enumerate() {
                for (i, found) in output.read_scalars().into_iter().enumerate() {
                    let expected_bits = expected[i][k];
                    assert!(
                        are_equivalent(ty, found, expected_bits),
                        "{context}, as {form:x?}: element {i} of {} with operands {:x?} is {found:#x}, not {expected_bits:#x}",
                        rows.len(),
                        self.operands(form, rows[i], uniform),
                    );
                }
            }
        }
        rows.len()
    }
}
