//! Jump analysis: finds the target of each jump, and the variables that each block and loop assigns.

use smallvec::SmallVec;

use crate::graph::{Graph, Node, VarId};
use crate::limits::{Budget, LimitError};

/// The target of a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpTarget {
    /// Past the end of the block or loop with this header.
    After(usize),
    /// The start of the loop with this header.
    Start(usize),
}

impl JumpTarget {
    /// The target of a `Break` or a `Continue`.
    pub fn from_node(node: &Node) -> Option<Self> {
        match node {
            Node::Break(label) => Some(Self::After(label.index())),
            Node::Continue(label) => Some(Self::Start(label.index())),
            _ => None,
        }
    }

    fn header(self) -> usize {
        let (Self::After(header) | Self::Start(header)) = self;
        header
    }

    /// Whether a jump to this target exits the enclosing loop with this `header`.
    pub fn exits_loop(self, header: usize) -> bool {
        self.header() < header || self == Self::After(header)
    }
}

/// A loop, or a block that is the target of a jump.
#[derive(Default)]
pub struct LabelInfo {
    /// The variables that are assigned inside, sorted.
    pub assigned: Vec<AssignedVariable>,
    /// For a loop, the targets of the jumps that exit it.
    pub exit_targets: SmallVec<JumpTarget, 2>,
}

/// A variable that is assigned inside a block or loop. Liveness analysis computes the flags.
pub struct AssignedVariable {
    pub var: VarId,
    /// Whether it is live after the region.
    pub live_after: bool,
    /// Whether it is live at the loop's header.
    pub live_at_start: bool,
    /// Whether an assignment may reach the loop's back edge.
    pub is_loop_carried: bool,
}

impl LabelInfo {
    /// The index of `var` in `assigned`.
    pub fn find_variable(&self, var: VarId) -> Option<usize> {
        self.assigned.binary_search_by_key(&var, |assigned| assigned.var).ok()
    }
}

/// The structure of a graph's control flow.
pub struct JumpAnalysis {
    /// See [`Graph::match_region_markers`].
    pub matching_markers: Vec<usize>,
    /// For an `Else` or an `End`, whether control may fall through to it.
    pub falls_through: Vec<bool>,
    /// For the header of a label, its information.
    pub labels: Vec<Option<Box<LabelInfo>>>,
    /// For each variable, the index of the last node that reads it.
    pub last_reads: Vec<usize>,
}

impl JumpAnalysis {
    pub fn new(graph: &Graph, budget: &mut Budget) -> Result<Self, LimitError> {
        let labels = graph.nodes.iter().map(|node| matches!(node, Node::Loop).then(Box::default)).collect();
        let mut analysis = Self {
            matching_markers: graph.match_region_markers(),
            falls_through: vec![false; graph.nodes.len()],
            labels,
            last_reads: vec![0; graph.vars.len()],
        };
        analysis.analyze_jumps(graph, budget)?;
        analysis.collect_accesses(graph, budget)?;
        Ok(analysis)
    }

    /// The label with this `header`.
    pub fn label(&self, header: usize) -> &LabelInfo {
        self.labels[header].as_ref().expect("a loop, or the target of a jump")
    }

    /// The label with this `header`, which is created if necessary.
    pub fn label_mut(&mut self, header: usize) -> &mut LabelInfo {
        self.labels[header].get_or_insert_default()
    }

    /// Whether `var` is live at `target`.
    pub fn is_live(&self, var: VarId, target: JumpTarget) -> bool {
        let label = self.label(target.header());
        label.find_variable(var).is_none_or(|k| match target {
            JumpTarget::After(_) => label.assigned[k].live_after,
            JumpTarget::Start(_) => label.assigned[k].live_at_start,
        })
    }

    fn analyze_jumps(&mut self, graph: &Graph, budget: &mut Budget) -> Result<(), LimitError> {
        let (mut loops, mut is_reachable) = (Vec::new(), true);
        for (index, node) in graph.nodes.iter().enumerate() {
            if let Some(target) = JumpTarget::from_node(node) {
                is_reachable = false;
                self.label_mut(target.header());
                for &exited_loop in loops.iter().rev().take_while(|&&header| target.exits_loop(header)) {
                    let exit_targets = &mut self.label_mut(exited_loop).exit_targets;
                    if exit_targets.contains(&target) {
                        break;
                    }
                    exit_targets.push(target);
                    budget.consume(1)?;
                }
            }
            match node {
                Node::Loop => loops.push(index),
                Node::Else => self.falls_through[index] = std::mem::replace(&mut is_reachable, true),
                Node::End => {
                    let header = self.matching_markers[index];
                    self.falls_through[index] = is_reachable;
                    loops.pop_if(|innermost| *innermost == header);
                    is_reachable |= match graph.nodes[header] {
                        Node::If(_) => true,
                        Node::Else => self.falls_through[header],
                        _ => self.labels[header].is_some(),
                    };
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn collect_accesses(&mut self, graph: &Graph, budget: &mut Budget) -> Result<(), LimitError> {
        let mut open = Vec::new();
        let mut last_set = vec![0; graph.vars.len()];
        for (index, node) in graph.nodes.iter().enumerate() {
            match *node {
                Node::Block | Node::Loop if self.labels[index].is_some() => open.push(index),
                Node::End if let Some(header) = open.pop_if(|header| *header == self.matching_markers[index]) => {
                    self.label_mut(header).assigned.sort_unstable_by_key(|assigned| assigned.var);
                }
                Node::Get(var) => self.last_reads[var.index()] = index,
                Node::Set(var, _) => {
                    let previous = std::mem::replace(&mut last_set[var.index()], index);
                    for &header in open.iter().rev().take_while(|&&header| header >= previous) {
                        let assigned =
                            AssignedVariable { var, live_after: false, live_at_start: false, is_loop_carried: false };
                        self.label_mut(header).assigned.push(assigned);
                        budget.consume(1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
