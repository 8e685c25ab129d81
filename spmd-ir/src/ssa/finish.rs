//! Turns a builder's instructions into a [`Function`], and eliminates dead code.

use super::{Builder, Function, Op, Value};

/// Marks a live instruction until its final index is known.
const LIVE: Value = Value(0);

impl Builder {
    /// Writes the function into `function`, whose memory is reused.
    pub fn finish(&mut self, function: &mut Function) {
        assert_eq!(self.innermost_depth, 0, "every region is closed");
        self.mark_live();
        let nodes = &self.nodes[..];
        let (final_indices, order) = (&mut self.final_indices[..nodes.len()], &self.regions[0].order);
        function.insts.clear();
        self.spliced.for_each(order, &mut |value| {
            if final_indices[value.index()] == LIVE {
                final_indices[value.index()] = Value::from_index(function.insts.len());
                function.insts.push(nodes[value.index()].inst);
            }
        });
        let final_index = |value: Value| final_indices.get(value.index()).copied().unwrap_or(Value::NONE);
        for inst in &mut function.insts {
            let [a, b, c, d] = &mut inst.args;
            if inst.op.is_control() {
                *a = if matches!(inst.op, Op::If | Op::Exit | Op::Pass) { final_index(*a) } else { Value::NONE };
                [*b, *c, *d] = [Value::NONE; 3];
                inst.imm = if inst.op == Op::Phi { 0 } else { final_index(inst.target()).0.into() };
            } else {
                [*a, *b, *c, *d] = [final_index(*a), final_index(*b), final_index(*c), final_index(*d)];
            }
        }
        function.data.clone_from(&self.data);
        function.stack_size = self.stack_size;
    }

    /// Marks each effect, and all that it needs: operands, links between control instructions, and its region.
    fn mark_live(&mut self) {
        let Self { nodes, final_indices, worklist, .. } = self;
        let nodes = &nodes[..];
        final_indices.clear();
        final_indices.resize(nodes.len(), Value::NONE);
        let marks = &mut final_indices[..nodes.len()];
        // Operands are created before their users, so one backward sweep reaches them. Only control links point
        // forwards.
        for swept in (0..nodes.len()).rev() {
            let mut node = &nodes[swept];
            if marks[swept] != LIVE {
                if !node.inst.op.has_effect() {
                    continue;
                }
                marks[swept] = LIVE;
            }
            if !node.inst.op.is_control() {
                let [a, b, c, d] = node.inst.args;
                for needed in [a, b, c, d, node.region] {
                    if let Some(mark) = marks.get_mut(needed.index()) {
                        *mark = LIVE;
                    }
                }
                continue;
            }
            loop {
                let [a, b, c, _] = node.inst.args;
                for needed in [a, b, c, node.region] {
                    if let Some(mark @ &mut Value::NONE) = marks.get_mut(needed.index()) {
                        *mark = LIVE;
                        if needed.index() > swept {
                            worklist.push(needed);
                        }
                    }
                }
                let Some(next) = worklist.pop() else { break };
                node = &nodes[next.index()];
            }
        }
    }
}
