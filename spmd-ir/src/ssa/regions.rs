//! Builds control flow.
//!
//! Until [`Builder::finish`], spare operands of control instructions link each to those that it keeps alive: a `Phi` to
//! its last `Pass`, a `Pass` or an `Exit` to the previous one, and a region header to its last `Exit` and its end.

use super::builder::Region;
use super::{Builder, Inst, Op, Type, Value, Values};

/// An open loop or block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

impl Label {
    /// A label that nothing may leave.
    pub const NONE: Self = Self(0);

    /// The depth of the instructions directly inside.
    pub fn depth(self) -> usize {
        self.0
    }
}

fn new_marker(op: Op) -> Inst {
    Inst::new(op, Type::VOID, [])
}

impl Builder {
    pub(super) fn open_region(&mut self, depth: usize, header: Value) {
        let (innermost_loop, min_depth) = match depth.checked_sub(1).map(|outer| &self.regions[outer]) {
            Some(outer) => (outer.innermost_loop, outer.min_depth),
            None => (0, 0),
        };
        if depth == self.regions.len() {
            let [order, carried, results, then_order] = Default::default();
            self.regions.push(Region { header, order, innermost_loop, min_depth, carried, results, then_order });
        }
        let region = &mut self.regions[depth];
        (region.header, region.innermost_loop, region.min_depth) = (header, innermost_loop, min_depth);
        region.order.clear();
        region.carried.clear();
        region.results.clear();
        (self.innermost_depth, self.depth) = (depth, depth);
    }

    /// Opens a region.
    fn begin_region(&mut self, header: Inst) -> Label {
        assert_eq!(self.depth, self.innermost_depth, "a region opens only in the innermost one");
        let header = self.create_inst(header, self.depth);
        self.open_region(self.depth + 1, header);
        Label(self.depth)
    }

    /// Closes the innermost region, and lists its instructions and `end` in the enclosing one.
    fn close_region(&mut self, end: Op) {
        let inner = self.innermost_depth;
        (self.innermost_depth, self.depth) = (inner - 1, inner - 1);
        let (outer, rest) = self.regions.split_at_mut(inner);
        self.spliced.splice(&mut outer[inner - 1].order, &rest[0].order);
        let header = rest[0].header;
        let first = if self[header].op == Op::Else { self[header].args[0] } else { header };
        let end = self.append_inst(new_marker(end).with_imm(first.0.into()), inner - 1);
        let header = &mut self.nodes[header.index()].inst;
        (header.args[2], header.imm) = (end, end.0.into());
    }

    /// Creates a `Pass` in the region at `depth`.
    fn create_pass(&mut self, value: Value, phi: Value, depth: usize) -> Value {
        let pass = Inst::new(Op::Pass, Type::VOID, [value, self[phi].args[0]]).with_imm(phi.0.into());
        let pass = self.create_inst(pass, depth);
        self.nodes[phi.index()].inst.args[0] = pass;
        pass
    }

    fn create_phi(&mut self, ty: Type, depth: usize) -> Value {
        self.create_inst(Inst::new(Op::Phi, ty, []), depth)
    }

    /// Keeps what is built from here on inside the innermost region.
    pub fn stop_hoisting(&mut self) {
        self.regions[self.depth].min_depth = self.depth;
    }

    /// Starts the arm that runs if the `bool` `condition` is true.
    pub fn begin_if(&mut self, condition: Value) {
        self.begin_region(Inst::new(Op::If, Type::VOID, [condition]));
    }

    /// Starts the else arm.
    pub fn begin_else(&mut self) {
        let depth = self.innermost_depth;
        let region = &mut self.regions[depth];
        std::mem::swap(&mut region.order, &mut region.then_order);
        let first = region.header;
        let second = self.create_inst(Inst::new(Op::Else, Type::VOID, [first]), depth - 1);
        let header = &mut self.nodes[first.index()].inst;
        (header.args[2], header.imm) = (second, second.0.into());
        self.open_region(depth, second);
    }

    /// Ends an `If`, and returns for each pair the value from the taken arm. The else arm may be omitted.
    pub fn end_if(&mut self, then_values: &[Value], else_values: &[Value]) -> Values {
        let depth = self.innermost_depth;
        if self[self.regions[depth].header].op == Op::If {
            self.begin_else();
        }
        let region = &self.regions[depth];
        let second = region.header;
        let first = self[second].args[0];
        let pairs = then_values.iter().copied().zip(else_values.iter().copied());
        if region.order.is_empty() && region.then_order.is_empty() {
            (self.innermost_depth, self.depth) = (depth - 1, depth - 1);
            let condition = self[first].args[0];
            return pairs.map(|(a, b)| self.select(condition, a, b)).collect();
        }
        let mut phis = Values::new();
        let results = pairs.map(|(a, b)| match (a, b) {
            _ if a == b => a,
            (only, other) | (other, only) if self[other].op == Op::Undef && self.depth_of(only) < depth => only,
            _ => {
                let phi = self.create_phi(self.ty(a), depth - 1);
                let passes = [a, b].map(|value| self.create_pass(value, phi, depth));
                self.nodes[passes[0].index()].region = first;
                self.regions[depth].then_order.push(passes[0]);
                self.regions[depth].order.push(passes[1]);
                phis.push(phi);
                phi
            }
        });
        let results = results.collect();
        let (outer, inner) = self.regions.split_at_mut(depth);
        let order = &mut outer[depth - 1].order;
        order.push(first);
        self.spliced.splice(order, &inner[0].then_order);
        order.push(second);
        self.close_region(Op::EndIf);
        self.regions[depth - 1].order.extend_from_slice(&phis);
        results
    }

    /// Starts a loop.
    pub fn begin_loop(&mut self) -> Label {
        let label = self.begin_region(new_marker(Op::Loop));
        self.regions[label.0].innermost_loop = label.0;
        label
    }

    /// Returns a loop-carried value that is `initial`, from outside the loop, in the first iteration.
    /// [`Builder::end_loop`] takes the values for the next iteration, in the order of these calls.
    pub fn add_loop_phi(&mut self, label: Label, initial: Value) -> Value {
        let phi = self.create_phi(self.ty(initial), label.0);
        self.create_pass(initial, phi, label.0);
        self.regions[label.0].carried.push(phi);
        phi
    }

    /// Passes `results` to the result `Phi`s of a loop or block.
    fn pass_results(&mut self, label: Label, results: &[Value]) {
        for (k, &value) in results.iter().enumerate() {
            if k == self.regions[label.0].results.len() {
                let phi = self.create_phi(self.ty(value), label.0 - 1);
                self.regions[label.0].results.push(phi);
            }
            let pass = self.create_pass(value, self.regions[label.0].results[k], self.depth);
            self.regions[self.depth].order.push(pass);
        }
    }

    /// Leaves a loop or block with `results` if the `bool` `condition` is true. All its exits pass the same types.
    pub fn exit(&mut self, label: Label, condition: Value, results: &[Value]) {
        let header = self.regions[label.0].header;
        if self.as_constant(condition) == Some(0) && self.regions[label.0].results.len() == results.len() {
            return;
        }
        self.pass_results(label, results);
        let exit = Inst::new(Op::Exit, Type::VOID, [condition, self[header].args[1]]).with_imm(header.0.into());
        self.nodes[header.index()].inst.args[1] = self.append_inst(exit, self.depth);
    }

    /// Ends the innermost loop with the `next` value of each loop-carried `Phi`, and returns its results.
    pub fn end_loop(&mut self, next: &[Value]) -> Values {
        let depth = self.innermost_depth;
        assert_eq!(next.len(), self.regions[depth].carried.len(), "each carried value has a next one");
        for (k, &value) in next.iter().enumerate() {
            let phi = self.regions[depth].carried[k];
            let first = self[phi].args[0];
            self.regions[depth - 1].order.push(first);
            let pass = self.create_pass(value, phi, depth);
            self.regions[depth].order.push(pass);
        }
        self.end_loop_or_block(Op::EndLoop)
    }

    /// Starts a region that runs once, and that exits can leave.
    pub fn begin_block(&mut self) -> Label {
        self.begin_region(new_marker(Op::Block))
    }

    /// Ends the innermost block, which yields `results` if no exit is taken, and returns its results.
    pub fn end_block(&mut self, results: &[Value]) -> Values {
        self.pass_results(Label(self.innermost_depth), results);
        self.end_loop_or_block(Op::EndBlock)
    }

    fn end_loop_or_block(&mut self, end: Op) -> Values {
        let depth = self.innermost_depth;
        let (outer, inner) = self.regions.split_at_mut(depth);
        outer[depth - 1].order.push(inner[0].header);
        outer[depth - 1].order.extend_from_slice(&inner[0].carried);
        self.close_region(end);
        let mut results = Values::from(&self.regions[depth].results[..]);
        self.regions[depth - 1].order.extend_from_slice(&results);
        results.iter_mut().for_each(|phi| *phi = self.find_unique_input(*phi).unwrap_or(*phi));
        results
    }

    /// The one value that is passed to `phi`, apart from undefined ones, if that is in scope.
    fn find_unique_input(&self, phi: Value) -> Option<Value> {
        let passes = std::iter::successors(self.get(self[phi].args[0]), |pass| self.get(pass.args[1]));
        let mut inputs = passes.map(|pass| pass.args[0]).filter(|&input| self[input].op != Op::Undef);
        inputs.next().filter(|&first| self.is_in_scope(first) && inputs.all(|other| other == first))
    }
}
