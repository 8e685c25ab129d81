//! Unroll and jam: builds the loop IR for several consecutive indices of an outer axis at once. Their copies of a loop
//! or a branch are fused if the condition does not depend on that axis, so that they share loads and hide latencies.

use std::ops::Range;

use smallvec::SmallVec;

use crate::request::Tile;
use crate::ssa::{Builder, Function, Inst, Op, Value, Values};
use crate::types::Binary;

/// The maximum number of instructions in all copies.
const MAX_INSTS: usize = 4096;

struct Jammer<'a> {
    source: &'a Function,
    axis: u8,
    /// For each instruction, whether it depends on the axis. A loop does if an exit condition does.
    is_dependent: Vec<bool>,
    /// For each copy, what each instruction became.
    values: Vec<Vec<Value>>,
    b: &'a mut Builder,
}

/// Returns `tile.unroll` copies of `source`, whose outputs follow one another, if they share a loop and no memory.
pub(crate) fn unroll_and_jam(source: &Function, tile: Tile, b: &mut Builder) -> Option<Function> {
    let (copy_count, inst_count) = (tile.unroll as usize, source.insts.len());
    let is_pure = source.stack_size == 0 && source.insts.iter().all(|inst| inst.op != Op::Previous);
    (is_pure && copy_count > 1 && copy_count * inst_count <= MAX_INSTS).then_some(())?;
    let is_dependent = find_dependent_insts(source, tile.axis);
    source.iter().find(|(header, inst)| inst.op == Op::Loop && !is_dependent[header.index()])?;

    b.start(None);
    let values = vec![vec![Value::NONE; inst_count]; copy_count];
    let mut jammer = Jammer { source, axis: tile.axis, is_dependent, values, b };
    let field_count = source.insts.iter().rev().take_while(|inst| inst.op == Op::Output).count();
    let (code, outputs) = source.insts.split_at(inst_count - field_count);
    jammer.visit_region(0..code.len(), 0..copy_count);
    for (copy, output) in (0..copy_count).flat_map(|copy| outputs.iter().map(move |output| (copy, output))) {
        let output = jammer.copy_inst(output, copy).with_imm(output.imm + (copy * field_count) as u64);
        jammer.b.push(output);
    }
    let mut function = Function::default();
    b.finish(&mut function);
    Some(function)
}

/// Returns, for each instruction, whether its value depends on the index along `axis`.
fn find_dependent_insts(source: &Function, axis: u8) -> Vec<bool> {
    let (mut is_dependent, mut has_changed) = (vec![false; source.insts.len()], true);
    while std::mem::take(&mut has_changed) {
        for (value, inst) in source.iter() {
            let by_data = inst.operands().any(|operand| is_dependent[operand.index()]);
            let (target, holds) = match inst.op {
                Op::Dim(own) => (value, own == axis),
                Op::Pass | Op::Exit => (inst.target(), by_data),
                Op::EndIf | Op::EndLoop => (value, is_dependent[inst.target().index()]),
                // A region with a dependent condition makes all its results dependent.
                Op::Phi => (value, is_dependent[source.find_phi_marker(value).0.index()]),
                _ => (value, by_data),
            };
            has_changed |= holds && !std::mem::replace(&mut is_dependent[target.index()], true);
        }
    }
    is_dependent
}

impl Jammer<'_> {
    fn copy_inst(&self, inst: &Inst, copy: usize) -> Inst {
        Inst { args: inst.args.map(|arg| self.values[copy].get(arg.index()).copied().unwrap_or(Value::NONE)), ..*inst }
    }

    /// The copies that have a `phi` of their own: all, or else the first.
    fn select_copies(&self, phi: Value, copies: &Range<usize>) -> Range<usize> {
        copies.start..if self.is_dependent[phi.index()] { copies.end } else { copies.start + 1 }
    }

    /// Returns what the `Pass`es before `marker` pass to the `Phi`s after `target`, in each of `copies`.
    fn get_arguments(&self, marker: Value, target: Value, copies: &Range<usize>) -> Values {
        let phis = self.source.phis(target);
        let passes = self.source.passed_values(marker, phis.len()).zip(phis);
        let get_copies = |(value, phi): (Value, Value)| {
            self.select_copies(phi, copies).map(move |copy| self.values[copy][value.index()])
        };
        passes.flat_map(get_copies).collect()
    }

    /// Defines the `Phi`s after `marker` by `results`, which have the layout of [`Jammer::get_arguments`].
    fn define_phis(&mut self, marker: Value, mut results: &[Value], copies: &Range<usize>) {
        for phi in self.source.phis(marker) {
            let own = results.split_off(..self.select_copies(phi, copies).len()).expect("each phi has results");
            copies.clone().zip(own.iter().cycle()).for_each(|(copy, &result)| self.values[copy][phi.index()] = result);
        }
    }

    fn visit_region(&mut self, range: Range<usize>, copies: Range<usize>) {
        for (value, inst) in self.source.iter_top_level(range) {
            self.b.location = inst.location;
            let is_fused = matches!(inst.op, Op::If | Op::Loop) && !self.is_dependent[value.index()];
            let groups: SmallVec<_, 8> = if is_fused {
                SmallVec::inline([copies.clone()])
            } else {
                copies.clone().map(|copy| copy..copy + 1).collect()
            };
            for group in groups {
                let copy = self.copy_inst(inst, group.start);
                match inst.op {
                    Op::Pass | Op::Phi => {}
                    Op::If => self.visit_branch(value, copy.args[0], group),
                    Op::Loop => self.visit_loop(value, group),
                    _ => {
                        let (result, is_index) = (self.b.push(copy), inst.op == Op::Dim(self.axis));
                        self.values[group.start][value.index()] =
                            if is_index { self.b.binary_imm(Binary::Add, result, group.start as u64) } else { result };
                    }
                }
            }
        }
    }

    fn visit_branch(&mut self, first: Value, condition: Value, copies: Range<usize>) {
        let second = self.source[first].target();
        let end = self.source[second].target();
        self.b.begin_if(condition);
        self.visit_region(self.source.region_body(first), copies.clone());
        let then_values = self.get_arguments(second, end, &copies);
        self.b.begin_else();
        self.visit_region(self.source.region_body(second), copies.clone());
        let results = self.b.end_if(&then_values, &self.get_arguments(end, end, &copies));
        self.define_phis(end, &results, &copies);
    }

    fn visit_loop(&mut self, header: Value, copies: Range<usize>) {
        let (source, end) = (self.source, self.source[header].target());
        let (initial, label) = (self.get_arguments(header, header, &copies), self.b.begin_loop());
        let carried: Values = initial.iter().map(|&value| self.b.add_loop_phi(label, value)).collect();
        self.define_phis(header, &carried, &copies);
        let mut start = header.index() + 1;
        for (exit, inst) in source.iter_top_level(source.region_body(header)).filter(|(_, inst)| inst.op == Op::Exit) {
            self.visit_region(std::mem::replace(&mut start, exit.index() + 1)..exit.index(), copies.clone());
            self.b.exit(label, self.copy_inst(inst, copies.start).args[0], &self.get_arguments(exit, end, &copies));
        }
        self.visit_region(start..end.index(), copies.clone());
        let results = self.b.end_loop(&self.get_arguments(end, header, &copies));
        self.define_phis(end, &results, &copies);
    }
}
