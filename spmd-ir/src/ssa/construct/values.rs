//! Translates the nodes that are not control flow, and makes their faults explicit.

use super::memory::{MemoryMap, check_bounds};
use crate::graph::{CheckKind, Graph, Node, NodeId};
use crate::ssa::{Builder, Inst, Op, Type, Value};
use crate::types::{Binary, Compare, ScalarField};

/// Translates nodes, and records the SSA value of each.
pub struct NodeTranslator<'a> {
    graph: &'a Graph,
    scalar_fields: &'a [ScalarField],
    memory: MemoryMap<'a>,
    values: Vec<Value>,
}

impl<'a> NodeTranslator<'a> {
    pub fn new(graph: &'a Graph, scalar_fields: &'a [ScalarField], memory: MemoryMap<'a>) -> Self {
        Self { graph, scalar_fields, memory, values: vec![Value::NONE; graph.nodes.len()] }
    }

    pub fn get_value(&self, node: NodeId) -> Value {
        self.values[node.index()]
    }

    pub fn define(&mut self, node_index: usize, value: Value) {
        self.values[node_index] = value;
    }

    /// Translates the node at `node_index`, which is neither a variable access nor control flow.
    pub fn translate(&mut self, node_index: usize, builder: &mut Builder) {
        let get_value = |node| self.get_value(node);
        self.values[node_index] = match self.graph.nodes[node_index] {
            Node::Const(ty, bits) => builder.constant(ty, bits),
            Node::Dim(axis) => builder.push(Inst::new(Op::Dim(axis), Type::U64, [])),
            Node::Extent { param, axis } => {
                builder.push(Inst::new(Op::Extent(axis), Type::U64, []).with_imm(param.into()))
            }
            Node::Previous(field_index) => builder.push(
                Inst::new(Op::Previous, self.scalar_fields[field_index as usize].ty.into(), [])
                    .with_imm(field_index.into()),
            ),
            Node::Unary(op, a) => builder.unary(op, get_value(a)),
            Node::Binary(op, a, b) => {
                if matches!(op, Binary::Div | Binary::Rem) {
                    check_division(builder, get_value(a), get_value(b));
                }
                builder.binary(op, get_value(a), get_value(b))
            }
            Node::Compare(op, a, b) => builder.compare(op, get_value(a), get_value(b)),
            Node::Select(condition, a, b) => builder.select(get_value(condition), get_value(a), get_value(b)),
            Node::MulAdd(a, b, c) => builder.mul_add(get_value(a), get_value(b), get_value(c)),
            Node::Cast(to, a) => builder.cast(to, get_value(a)),
            Node::Bitcast(to, a) => builder.bitcast(to, get_value(a)),
            Node::Load(ref place) => self.memory.load(builder, place, &self.values),
            Node::Store(ref place, value) => return self.memory.store(builder, place, &self.values, get_value(value)),
            Node::Check(condition, CheckKind::Index(index, len))
                if builder[get_value(condition)].op == Op::Compare(Compare::Lt)
                    && builder[get_value(condition)].args[..2] == [get_value(index), get_value(len)] =>
            {
                check_bounds(builder, get_value(index), get_value(len))
            }
            Node::Check(condition, _) => return emit_check(builder, get_value(condition)),
            ref node => unreachable!("the traversal translates {node:?}"),
        };
    }

    pub fn write_outputs(&self, builder: &mut Builder) {
        let mut results: Vec<_> = self.graph.results.iter().map(|&result| self.get_value(result)).collect();
        for (field_index, variants) in self.graph.find_enum_results() {
            results[field_index] = sanitize_discriminant(builder, results[field_index], variants);
        }
        for (field_index, result) in (0..).zip(results) {
            builder.push(Inst::new(Op::Output, Type::VOID, [result]).with_imm(field_index));
        }
    }
}

/// Faults unless `condition` is true.
pub fn emit_check(builder: &mut Builder, condition: Value) {
    builder.push(Inst::new(Op::Check, Type::VOID, [condition]));
}

fn check_division(builder: &mut Builder, dividend: Value, divisor: Value) {
    let ty = builder.ty(divisor).elem;
    if ty.is_int() {
        let nonzero = builder.compare_imm(Compare::Ne, divisor, 0);
        emit_check(builder, nonzero);
    }
    if ty.is_signed() {
        let above_min = builder.compare_imm(Compare::Ne, dividend, ty.sign_bit());
        let not_minus_one = builder.compare_imm(Compare::Ne, divisor, ty.all_ones());
        let fits = builder.or(above_min, not_minus_one);
        emit_check(builder, fits);
    }
}

/// Returns `value` if it is one of `variants`, else the first of them. Rust allows no other bits in an enum.
fn sanitize_discriminant(builder: &mut Builder, value: Value, mut variants: Vec<u64>) -> Value {
    let first = builder.constant(builder.ty(value), variants[0]);
    let bits = builder.bitcast(builder.ty(value).elem.unsigned(), value);
    let mut valid = builder.bool(false);
    variants.sort_unstable();
    for run in variants.chunk_by(|a, b| b - a <= 1) {
        let distance = builder.binary_imm(Binary::Sub, bits, run[0]);
        let within = builder.compare_imm(Compare::Le, distance, run[run.len() - 1] - run[0]);
        valid = builder.or(valid, within);
    }
    builder.select(valid, value, first)
}
