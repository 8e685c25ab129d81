//! Rewrites of the loop IR that copy it instruction by instruction. Specialization folds their results.

use super::layout::{Stride, ViewLayout};
use crate::ssa::{Function, Inst, Op, Type, Value};
use crate::types::{Binary, Compare, Scalar, ScalarField};

/// Copies a function, and maps its values to those of the copy.
pub(super) struct Rewriter<'a> {
    pub source: &'a Function,
    /// What each instruction of `source` became.
    pub values: Vec<Value>,
    /// The source location of new instructions.
    pub location: u16,
    target: Function,
    /// The copied markers and `Pass`es whose targets are still indices into `source`.
    unresolved: Vec<Value>,
}

impl<'a> Rewriter<'a> {
    pub fn new(source: &'a Function) -> Self {
        let target = Function { insts: Vec::new(), data: source.data.clone(), stack_size: source.stack_size };
        Self { source, values: vec![Value::NONE; source.insts.len()], location: 0, target, unresolved: Vec::new() }
    }

    /// Returns `inst` of the source with the operands of the copy.
    pub fn map_operands(&self, inst: &Inst) -> Inst {
        Inst { args: inst.args.map(|arg| self.values.get(arg.index()).copied().unwrap_or(Value::NONE)), ..*inst }
    }

    pub fn push(&mut self, inst: Inst) -> Value {
        let value = Value::from_index(self.target.insts.len());
        self.target.insts.push(Inst { location: self.location, ..inst });
        if inst.op.is_control() && inst.op != Op::Phi {
            self.unresolved.push(value);
        }
        value
    }

    pub fn constant(&mut self, ty: impl Into<Type>, bits: u64) -> Value {
        self.push(create_constant(ty.into(), bits))
    }

    pub fn cast(&mut self, elem: Scalar, a: Value) -> Value {
        if self.target[a].ty.elem == elem { a } else { self.push(Inst::new(Op::Cast, elem.into(), [a])) }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::Binary(op), self.target[a].ty, [a, b]))
    }

    pub fn binary_imm(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(self.target[a].ty, bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::Compare(op), Type::BOOL, [a, b]))
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::Select, self.target[a].ty, [condition, a, b]))
    }

    /// Appends a copy of the source. `replace` gets each instruction with its new operands, and may change or drop it.
    pub fn append_copy(&mut self, mut replace: impl FnMut(Inst) -> Option<Inst>) {
        for (value, inst) in self.source.iter() {
            self.location = inst.location;
            self.values[value.index()] = replace(self.map_operands(inst)).map_or(Value::NONE, |inst| self.push(inst));
        }
        self.resolve_targets();
    }

    /// Appends a loop that carries values from `initial` on, and returns them after it. `append_body` gets them, and
    /// returns whether the iteration is the last, and their next values.
    pub fn append_loop(
        &mut self,
        initial: &[Value],
        append_body: impl FnOnce(&mut Self, &[Value]) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        let (count, location) = (initial.len(), self.location);
        let create_marker = |op, operand, target: usize| Inst {
            location,
            ..Inst::new(op, Type::VOID, [operand]).with_imm(target as u64)
        };
        let append_passes = |insts: &mut Vec<Inst>, values: &[Value], marker: usize| {
            insts.extend((marker + 1..).zip(values).map(|(phi, &value)| create_marker(Op::Pass, value, phi)));
        };
        let append_phis = |this: &mut Self| {
            Vec::from_iter(initial.iter().map(|&value| this.push(Inst::new(Op::Phi, this.target[value].ty, []))))
        };
        let header = self.target.insts.len() + count;
        append_passes(&mut self.target.insts, initial, header);
        self.target.insts.push(create_marker(Op::Loop, Value::NONE, 0));
        let carried = append_phis(self);
        let (is_last, next) = append_body(self, &carried);
        let insts = &mut self.target.insts;
        let end = insts.len() + 2 * count + 1;
        append_passes(insts, &next, end);
        insts.push(create_marker(Op::Exit, is_last, header));
        append_passes(insts, &next, header);
        insts.push(create_marker(Op::EndLoop, Value::NONE, header));
        insts[header].imm = end as u64;
        append_phis(self)
    }

    fn resolve_targets(&mut self) {
        for value in self.unresolved.drain(..) {
            let inst = &mut self.target.insts[value.index()];
            inst.imm = self.values[inst.target().index()].0.into();
        }
    }

    pub fn finish(mut self) -> Function {
        self.resolve_targets();
        self.target
    }
}

fn create_constant(ty: Type, bits: u64) -> Inst {
    Inst::new(Op::Const, ty, []).with_imm(bits & ty.lane().all_ones())
}

/// Substitutes the constant extents and strides in `views`, which has an entry for each parameter.
pub(super) fn substitute_layouts(source: &Function, views: &[ViewLayout]) -> Function {
    let mut function = source.clone();
    for inst in &mut function.insts {
        let view = || &views[inst.imm as usize];
        let bits = match inst.op {
            Op::Extent(axis) if let Some(extent) = view().extents[usize::from(axis)] => extent.into(),
            Op::Stride(axis) if let Stride::Constant(stride) = view().strides[usize::from(axis)] => stride as u64,
            _ => continue,
        };
        *inst = Inst { location: inst.location, ..create_constant(Type::U64, bits) };
    }
    function
}

/// Renumbers the axes, so that `order[k]` becomes axis `k`.
pub(super) fn permute_axes(source: &Function, order: &[u8]) -> Function {
    let mut function = source.clone();
    for inst in &mut function.insts {
        if let Op::Dim(axis) = &mut inst.op {
            *axis = order.iter().position(|other| other == axis).expect("`order` is a permutation") as u8;
        }
    }
    function
}

/// Computes the `extent` elements along the last `axis` in one. Each output, whose scalars `fields` lists, becomes an
/// array of `extent` elements.
pub(super) fn unroll_axis(source: &Function, axis: u8, extent: u64, fields: &[ScalarField]) -> Function {
    let renumber_field = |inst: Inst, index: u64| {
        let output = fields[inst.imm as usize].output;
        let first = fields.partition_point(|field| field.output < output) as u64;
        let count = fields.partition_point(|field| field.output <= output) as u64 - first;
        inst.with_imm(first * extent + index * count + (inst.imm - first))
    };
    let (mut rewriter, mut outputs) = (Rewriter::new(source), Vec::new());
    for index in 0..extent {
        rewriter.append_copy(|inst| match inst.op {
            Op::Dim(own) if own == axis => Some(create_constant(Type::U64, index)),
            Op::Previous => Some(renumber_field(inst, index)),
            Op::Output => {
                outputs.push(renumber_field(inst, index));
                None
            }
            _ => Some(inst),
        });
    }
    outputs.sort_by_key(|output| output.imm);
    rewriter.target.insts.extend(outputs);
    rewriter.finish()
}

/// Replaces the results with one `false`, so that only the checks and what they depend on stay live.
pub(super) fn keep_checks(source: &Function) -> Function {
    let mut rewriter = Rewriter::new(source);
    rewriter.append_copy(|inst| (inst.op != Op::Output).then_some(inst));
    let result = rewriter.constant(Type::BOOL, 0);
    rewriter.push(Inst::new(Op::Output, Type::VOID, [result]));
    rewriter.finish()
}
