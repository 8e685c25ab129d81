//! Allocates local arrays, and eliminates the copies between them that are moves.
//!
//! Every binding, argument and result of an array type is built as a copy. If the source is dead after the copy and
//! the destination is dead before it, [`LocalAllocator::finish`] coalesces the two and deletes the copy.

use std::mem;
use std::ops::Range;

use super::emitter::Emitter;
use super::value::Value;
use crate::graph::{Buffer, Graph, Node, NodeId, Place};
use crate::limits::{self, LimitError, MAX_LOCAL_BYTES};
use crate::types::Layout;

struct Local {
    layout: Layout,
    location: u16,
    /// The node count when the first pointer that targets it was allocated, or `usize::MAX`.
    pointer_start: usize,
}

/// A loop that copies all of one local to another.
struct ArrayCopy {
    source: usize,
    destination: usize,
    nodes: Range<usize>,
    /// The header of the innermost enclosing loop.
    enclosing_loop: Option<NodeId>,
}

#[derive(Default)]
pub(super) struct LocalAllocator {
    locals: Vec<Local>,
    /// The indices of the locals in use, in allocation order.
    allocated: Vec<usize>,
    /// Those that a rollback has freed. Code that is built again gets the same ones, so its points-to sets converge.
    free: Vec<usize>,
    copies: Vec<ArrayCopy>,
}

/// The index of the local that `node` loads from or stores to.
fn get_accessed_local(node: &mut Node) -> Option<&mut u16> {
    let (Node::Load(place) | Node::Store(place, _)) = node else { return None };
    if let Buffer::Local(local) = &mut place.buffer { Some(local) } else { None }
}

/// The index of the local that `value` lies in, and whether `value` is all of it.
fn get_local(value: &Value) -> Option<(usize, bool)> {
    let Value::Memory(memory) = value else { return None };
    let Place { buffer: Buffer::Local(local), path } = &memory.place else { return None };
    Some((usize::from(*local), path.is_empty()))
}

impl LocalAllocator {
    /// The number of locals in use.
    pub fn len(&self) -> usize {
        self.allocated.len()
    }

    /// Returns the index of an unused local with this `layout`, for the source line at `location`.
    pub fn allocate(&mut self, layout: Layout, location: u16) -> usize {
        let local = match self.free.iter().rposition(|&local| self.locals[local].layout == layout) {
            Some(index) => self.free.remove(index),
            None => {
                self.locals.push(Local { layout, location, pointer_start: usize::MAX });
                self.locals.len() - 1
            }
        };
        self.allocated.push(local);
        local
    }

    /// Exempts the locals after the first `local_count` from any rollback.
    pub fn retain_after(&mut self, local_count: usize) {
        self.allocated.truncate(local_count);
    }

    /// Frees all but the first `local_count` locals, and forgets the copies after the first `node_count` nodes.
    pub fn roll_back(&mut self, local_count: usize, node_count: usize) {
        self.free.extend(self.allocated.drain(local_count..).rev());
        self.copies.truncate(self.copies.partition_point(|copy| copy.nodes.start < node_count));
    }

    /// Records that the nodes from `start` on copy `source` to `destination`.
    pub fn record_copy(&mut self, source: &Value, destination: &Value, start: usize, emit: &Emitter) {
        if let (Some((source, true)), Some((destination, true))) = (get_local(source), get_local(destination)) {
            let (nodes, enclosing_loop) = (start..emit.node_count(), emit.open_loops().last().copied());
            self.copies.push(ArrayCopy { source, destination, nodes, enclosing_loop });
        }
    }

    /// Records that a pointer that was allocated at the node count `pointer_start` may point at `target`.
    pub fn record_pointer(&mut self, target: &Value, pointer_start: usize) {
        if let Some((local, _)) = get_local(target) {
            self.locals[local].pointer_start = self.locals[local].pointer_start.min(pointer_start);
        }
    }

    /// Coalesces the locals, and declares those that remain in `graph`.
    pub fn finish(self, graph: &mut Graph) -> Result<(), LimitError> {
        if self.locals.is_empty() {
            return Ok(());
        }
        let (representatives, is_deleted) = self.coalesce(graph);
        let (mut local_indices, mut used_locals) = (vec![None; self.locals.len()], Vec::new());
        let mut node_ids = Vec::with_capacity(graph.nodes.len());
        let nodes = mem::take(&mut graph.nodes).into_iter().zip(mem::take(&mut graph.node_locations));
        for ((mut node, location), is_deleted) in nodes.zip(is_deleted) {
            node_ids.push(NodeId(graph.nodes.len() as u32));
            if is_deleted {
                continue;
            }
            if let Some(local) = get_accessed_local(&mut node) {
                let representative = representatives[usize::from(*local)];
                *local = *local_indices[representative].get_or_insert_with(|| {
                    used_locals.push(&self.locals[representative]);
                    (used_locals.len() - 1) as u16
                });
            }
            graph.nodes.push(node.map_operands(|operand| node_ids[operand.index()]));
            graph.node_locations.push(location);
        }
        graph.results.iter_mut().for_each(|result| *result = node_ids[result.index()]);
        graph.locals = used_locals.iter().map(|local| local.layout.clone()).collect();

        let size = graph.locals.iter().map(|layout| layout.size.next_multiple_of(8) as usize).sum();
        let largest = used_locals.iter().max_by_key(|local| local.layout.size).map_or(0, |local| local.location);
        limits::check("the total size in bytes of the local arrays", size, MAX_LOCAL_BYTES)
            .map_err(|error| graph.locate(error, largest))
    }

    /// Returns the local that replaces each local, and for each node whether it belongs to an eliminated copy.
    fn coalesce(&self, graph: &mut Graph) -> (Vec<usize>, Vec<bool>) {
        let (mut first_access, mut last_access) = (vec![usize::MAX; self.locals.len()], vec![0; self.locals.len()]);
        for (index, node) in graph.nodes.iter_mut().enumerate() {
            if let Some(local) = get_accessed_local(node).map(|local| usize::from(*local)) {
                (first_access[local], last_access[local]) = (first_access[local].min(index), index);
            }
        }
        let (mut representatives, mut is_deleted) =
            (Vec::from_iter(0..self.locals.len()), vec![false; graph.nodes.len()]);
        for &ArrayCopy { source, destination, ref nodes, enclosing_loop } in &self.copies {
            // Rust initializes a local before it is read, so a local is dead before its first access, also in a later
            // iteration. The exception is a read through a pointer that outlives the iteration.
            let live_from =
                first_access[source].min(self.locals[source].pointer_start).min(self.locals[destination].pointer_start);
            if last_access[source] < nodes.end
                && first_access[destination] >= nodes.start
                && enclosing_loop.is_none_or(|header| header.index() < live_from)
            {
                representatives[destination] = representatives[source];
                is_deleted[nodes.clone()].fill(true);
            }
        }
        (representatives, is_deleted)
    }
}
