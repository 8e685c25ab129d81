//! Liveness analysis: finds the variables that are live at each jump target.
//!
//! Each pass visits the nodes in reverse. The live set at a loop's header reaches its back edge in the next pass, so
//! the number of passes is at most the loop depth plus one.

use smallvec::SmallVec;

use super::jumps::{JumpAnalysis, JumpTarget};
use crate::graph::{Graph, Node, VarId};

/// The liveness state at a program point.
#[derive(Clone)]
pub struct LiveSet {
    /// A bit for each variable that may be read before it is set.
    vars: SmallVec<u64, 4>,
    /// How many of the enclosing loops, counted from the outermost, may repeat before they are left.
    repeating_loops: usize,
}

impl LiveSet {
    fn empty(graph: &Graph) -> Self {
        Self { vars: std::iter::repeat_n(0, graph.vars.len().div_ceil(64)).collect(), repeating_loops: 0 }
    }

    /// Whether `var` may be read before it is set.
    pub fn contains(&self, var: VarId) -> bool {
        self.vars[var.index() / 64] >> (var.0 % 64) & 1 == 1
    }

    fn set(&mut self, var: VarId, live: bool) {
        let word = &mut self.vars[var.index() / 64];
        *word = *word & !(1 << (var.0 % 64)) | u64::from(live) << (var.0 % 64);
    }

    fn join(&mut self, other: &Self) {
        self.vars.iter_mut().zip(&other.vars).for_each(|(word, other)| *word |= other);
        self.repeating_loops = self.repeating_loops.max(other.repeating_loops);
    }
}

/// A region that the backward pass is in.
struct Region {
    header: usize,
    /// The state after the region. In the first arm of an `If` with an `Else`, the state at the start of the second
    /// arm.
    live_out: LiveSet,
    /// For a loop, the current approximation of the state at its header.
    live_in: Option<LiveSet>,
}

/// Computes the liveness flags of each label's variables, and returns the live set at the graph's entry.
pub fn compute_liveness(graph: &Graph, jumps: &mut JumpAnalysis) -> LiveSet {
    loop {
        if let Some(live) = run_backward_pass(graph, jumps) {
            return live;
        }
    }
}

/// Returns the live set at the graph's entry, or `None` if another pass is needed.
fn run_backward_pass(graph: &Graph, jumps: &mut JumpAnalysis) -> Option<LiveSet> {
    let (mut live, mut converged) = (LiveSet::empty(graph), true);
    let (mut regions, mut loops) = (Vec::<Region>::new(), Vec::new());
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        match *node {
            Node::Get(var) => live.set(var, true),
            Node::Set(var, _) => {
                live.set(var, false);
                for &header in &loops[..live.repeating_loops] {
                    let label = jumps.label_mut(header);
                    let slot = label.find_variable(var).expect("the jump analysis lists every assignment");
                    label.assigned[slot].is_loop_carried = true;
                }
            }
            Node::End => {
                let header = jumps.matching_markers[index];
                let assigned = jumps.labels[header].as_mut().map_or(&mut [][..], |label| &mut label.assigned);
                assigned.iter_mut().for_each(|assigned| assigned.live_after = live.contains(assigned.var));
                let mut region = Region { header, live_out: live.clone(), live_in: None };
                if matches!(graph.nodes[header], Node::Loop) {
                    loops.push(header);
                    live = LiveSet { repeating_loops: loops.len(), ..LiveSet::empty(graph) };
                    assigned.iter().for_each(|assigned| live.set(assigned.var, assigned.live_at_start));
                    region.live_in = Some(live.clone());
                }
                regions.push(region);
            }
            Node::Else => std::mem::swap(&mut live, &mut regions.last_mut().expect("regions nest").live_out),
            Node::If(_) => live.join(&regions.pop().expect("regions nest").live_out),
            Node::Block => drop(regions.pop()),
            Node::Loop => {
                regions.pop();
                loops.pop();
                live.repeating_loops = live.repeating_loops.min(loops.len());
                for assigned in &mut jumps.label_mut(index).assigned {
                    converged &= assigned.live_at_start == live.contains(assigned.var);
                    assigned.live_at_start = live.contains(assigned.var);
                }
            }
            Node::Break(label) | Node::Continue(label) => {
                let region = regions.iter().rfind(|region| region.header == label.index()).expect("a label is open");
                live = match (JumpTarget::from_node(node), &region.live_in) {
                    (Some(JumpTarget::Start(_)), Some(start)) => start.clone(),
                    _ => region.live_out.clone(),
                };
            }
            _ => {}
        }
    }
    converged.then_some(live)
}
