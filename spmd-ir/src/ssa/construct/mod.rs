//! Constructs the loop IR from a graph, once per kernel: variables become SSA values, jumps become structured control
//! flow, and places become bounds-checked addresses.
//!
//! [`jumps`] and [`liveness`] analyze the effect of each block and loop on the variables. [`traversal`] then visits
//! each node once: [`paths`] tracks the variables and the pending jumps, and [`values`] and [`memory`] translate all
//! that is not control flow. [`initialization`] finds the locals that must be zeroed, and [`switches`] turns
//! chains of constant cases into tables.

mod initialization;
mod jumps;
mod liveness;
mod memory;
mod paths;
mod switches;
mod traversal;
mod values;

use crate::graph::{Graph, GraphError, Node};
use crate::limits::{Budget, MAX_MERGES};
use crate::ssa::{Builder, Function, KernelBody, Op};

impl KernelBody {
    /// Verifies `graph`, and translates it.
    pub fn new(graph: &Graph) -> Result<Self, GraphError> {
        graph.verify()?;
        let body = Self::translate(graph, &[])?;
        let uninitialized = initialization::find_uninitialized_locals(graph, &body.function);
        let mut body = if uninitialized.is_empty() { body } else { Self::translate(graph, &uninitialized)? };
        switches::convert_switches(&mut body.function, &mut body.tables);
        Ok(body)
    }

    /// Translates `graph`, and first zeroes the `uninitialized` locals.
    fn translate(graph: &Graph, uninitialized: &[(usize, u16)]) -> Result<Self, GraphError> {
        let mut merges = Budget::new("the number of values that leave branches and loops", MAX_MERGES);
        let mut jump_analysis = jumps::JumpAnalysis::new(graph, &mut merges)?;
        let live = liveness::compute_liveness(graph, &mut jump_analysis);

        let mut builder = Builder::default();
        builder.start(None);
        let scalar_fields = graph.signature.scalar_fields();
        let (memory, tables) = memory::MemoryMap::new(graph, &mut builder, uninitialized);
        let mut values = values::NodeTranslator::new(graph, &scalar_fields, memory);
        let paths = paths::PathState::new(graph, &jump_analysis, &mut builder, &live, merges);
        let result = traversal::translate_nodes(graph, &jump_analysis, paths, &mut values);
        result.map_err(|error| graph.locate(error, builder.location))?;
        values.write_outputs(&mut builder);

        let mut function = Function::default();
        builder.finish(&mut function);
        let loop_count = function.insts.iter().filter(|inst| inst.op == Op::Loop).count();
        Ok(Self {
            has_removed_loop: graph.nodes.iter().filter(|node| matches!(node, Node::Loop)).count() > loop_count,
            function,
            signature: graph.signature.clone(),
            scalar_fields,
            tables,
            locals: memory::describe_locals(graph),
        })
    }
}
