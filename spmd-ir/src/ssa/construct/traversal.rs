//! Visits the nodes of a graph in the order of the loop IR, without recursion.
//!
//! An `If` with an arm that always jumps is not closed at its `End`: that arm is emitted first, and the code that
//! follows becomes the other arm. So `if c { return v }` and `if c { continue }` need no flag.

use std::ops::Range;

use super::jumps::{JumpAnalysis, JumpTarget};
use super::paths::PathState;
use super::values::NodeTranslator;
use crate::graph::{Graph, Node};
use crate::limits::{Budget, LimitError, MAX_TOTAL_NESTING};
use crate::ssa::Value;

/// An open region of the graph.
struct Region {
    kind: RegionKind,
    /// The number of the loop IR's `If`s that were open at its start.
    if_depth: usize,
    /// The nodes of the enclosing region that follow it.
    rest: Range<usize>,
}

enum RegionKind {
    /// The arm of an `If` that is emitted first, with the nodes of the other arm.
    FirstArm(Range<usize>),
    /// The arm that is emitted second, if the first may fall through.
    SecondArm,
    /// An arm that all reachable paths enter.
    Inline,
    /// The block with this header.
    Block(usize),
    Loop,
}

struct Traversal<'a> {
    graph: &'a Graph,
    jump_analysis: &'a JumpAnalysis,
    paths: PathState<'a>,
    regions: Vec<Region>,
    /// The remaining nodes of the innermost region.
    nodes: Range<usize>,
}

/// Translates every reachable node.
pub fn translate_nodes<'a>(
    graph: &'a Graph,
    jump_analysis: &'a JumpAnalysis,
    paths: PathState<'a>,
    values: &mut NodeTranslator,
) -> Result<(), LimitError> {
    let mut traversal = Traversal { graph, jump_analysis, paths, regions: Vec::new(), nodes: 0..graph.nodes.len() };
    let mut nesting = Budget::new("the nesting of all nodes together", MAX_TOTAL_NESTING);
    loop {
        if let Some(index) = traversal.nodes.next().filter(|_| traversal.paths.is_reachable()) {
            traversal.paths.builder.location = graph.node_locations[index];
            traversal.paths.guard_pending_jumps()?;
            nesting.consume(traversal.paths.builder.depth())?;
            traversal.visit_node(index, values)?;
        } else if let Some(region) = traversal.regions.pop() {
            traversal.leave_region(region)?;
        } else {
            return Ok(());
        }
    }
}

impl Traversal<'_> {
    fn visit_node(&mut self, index: usize, values: &mut NodeTranslator) -> Result<(), LimitError> {
        let end = self.jump_analysis.matching_markers[index];
        match self.graph.nodes[index] {
            Node::Get(var) => {
                values.define(index, self.paths.get(var));
                if self.jump_analysis.last_reads[var.index()] == index {
                    self.paths.discard_after_last_read(var);
                }
            }
            Node::Set(var, value) => self.paths.set(var, values.get_value(value)),
            Node::If(condition) => self.enter_if(index, values.get_value(condition))?,
            Node::Block => self.enter_region(RegionKind::Block(index), index + 1..end, end),
            Node::Loop => {
                self.paths.begin_loop(index)?;
                self.enter_region(RegionKind::Loop, index + 1..end, end);
            }
            ref node if let Some(target) = JumpTarget::from_node(node) => self.paths.jump(target),
            _ => values.translate(index, self.paths.builder),
        }
        Ok(())
    }

    /// Continues with `nodes`, and then with the nodes after `end`.
    fn enter_region(&mut self, kind: RegionKind, nodes: Range<usize>, end: usize) {
        let rest = end + 1..std::mem::replace(&mut self.nodes, nodes).end;
        self.regions.push(Region { kind, if_depth: self.paths.if_depth(), rest });
    }

    fn enter_if(&mut self, index: usize, mut condition: Value) -> Result<(), LimitError> {
        let JumpAnalysis { matching_markers, falls_through, .. } = self.jump_analysis;
        let middle = matching_markers[index];
        let end = if matches!(self.graph.nodes[middle], Node::Else) { matching_markers[middle] } else { middle };
        let (mut first, mut second) = (index + 1..middle, end.min(middle + 1)..end);
        if let Some(bits) = self.paths.builder.as_constant(condition) {
            self.enter_region(RegionKind::Inline, if bits == 1 { first } else { second }, end);
            return Ok(());
        }
        if falls_through[middle] && !falls_through[end] {
            (first, second, condition) = (second, first, self.paths.builder.not(condition));
        }
        self.enter_region(RegionKind::FirstArm(second), first, end);
        self.paths.begin_if(condition)
    }

    fn leave_region(&mut self, Region { kind, if_depth, rest }: Region) -> Result<(), LimitError> {
        match kind {
            RegionKind::FirstArm(second) => {
                self.paths.end_ifs(if_depth + 1)?;
                let kind = if self.paths.is_reachable() { RegionKind::SecondArm } else { RegionKind::Inline };
                if !self.paths.try_convert_if_to_exit()? {
                    self.paths.begin_else();
                }
                self.regions.push(Region { kind, if_depth, rest });
                self.nodes = second;
                return Ok(());
            }
            RegionKind::SecondArm => self.paths.end_ifs(if_depth)?,
            RegionKind::Inline => {}
            RegionKind::Block(header) => self.paths.resolve_jumps(JumpTarget::After(header), if_depth)?,
            RegionKind::Loop => self.paths.end_loop()?,
        }
        self.nodes = rest;
        Ok(())
    }
}
