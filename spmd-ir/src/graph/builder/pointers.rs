//! Variables that hold a reference, a slice or a view.
//!
//! The graph has no pointer type, so such a variable is a selector over its points-to set. That set grows with each
//! assignment. A loop that reads the variable before the set is complete is marked as stale, and is built again.

use std::collections::HashMap;
use std::mem;

use super::{BuildResult, GraphBuilder, TypedNode, TypedVar, Value, ValueType};
use crate::graph::{Buffer, NodeId};
use crate::types::Scalar;

/// The state of a [`Value::Pointer`].
pub(super) struct Pointer {
    /// The index in `targets` of the current target.
    selector: TypedVar,
    /// Each target with its nodes erased, and the variables that hold their values.
    targets: Vec<(Value, Vec<TypedVar>)>,
    target_indices: HashMap<Value, usize>,
    /// The node count when it was allocated.
    pub(super) allocated_at: usize,
    /// The node count when it was last read.
    read_at: usize,
}

impl GraphBuilder {
    pub(super) fn allocate_pointer(&mut self) -> Value {
        let (selector, allocated_at) = (self.emit.declare_variable(Scalar::U64), self.emit.node_count());
        let (targets, target_indices) = Default::default();
        self.pointers.push(Pointer { selector, targets, target_indices, allocated_at, read_at: 0 });
        Value::Pointer(self.pointers.len() - 1)
    }

    /// The reference that `place` currently holds if it is a pointer variable, and otherwise `place` itself.
    pub fn resolve_pointers(&mut self, place: Value) -> Value {
        match place {
            Value::Pointer(pointer) => self.read_pointer(pointer),
            Value::Choice(selector, alternatives) => {
                Value::Choice(selector, alternatives.into_iter().map(|place| self.resolve_pointers(place)).collect())
            }
            place => place,
        }
    }

    fn read_pointer(&mut self, pointer: usize) -> Value {
        let pointer = &mut self.pointers[pointer];
        pointer.read_at = self.emit.node_count();
        let targets = pointer.targets.iter().map(|(target, vars)| {
            let (mut target, mut vars) = (target.clone(), vars.iter());
            target.visit_nodes(&mut |node, _| *node = vars.next().map_or(*node, |&var| self.emit.get(var).node));
            target
        });
        match <[Value; 1]>::try_from(targets.collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(targets) => Value::Choice(self.emit.get(pointer.selector), targets),
        }
    }

    pub(super) fn write_pointer(&mut self, pointer: usize, value: Value) -> BuildResult<()> {
        let mut target = match self.resolve_pointers(value) {
            Value::Choice(selector, alternatives) => {
                return self.dispatch(selector, alternatives, |builder, value| builder.write_pointer(pointer, value));
            }
            // A slice parameter becomes a sub-slice of itself, so that it is the same target as its other sub-slices.
            view @ Value::View { rank: 1, .. } => {
                let (start, len) = (self.emit.usize_constant(0), self.extent(&view, 0)?);
                self.subslice_unchecked(view, start, len)?
            }
            target => self.borrow(target)?,
        };
        // All short arrays of one type are the same target, because the variables then hold their elements.
        if let Value::Reference(base) | Value::Slice { base, .. } = &mut target
            && let Value::Memory(memory) = &**base
            && !matches!(memory.place.buffer, Buffer::Param(_))
            && matches!(memory.ty, ValueType::Array(..))
            && !memory.ty.needs_memory()
        {
            **base = self.scalarize(Value::clone(base))?;
        }
        let mut scalars = Vec::new();
        target.visit_nodes(&mut |node, ty| scalars.push(TypedNode { node: mem::replace(node, NodeId(0)), ty }));

        let Pointer { selector, targets, target_indices, allocated_at, read_at } = &mut self.pointers[pointer];
        target.visit(&mut |value| self.locals.record_pointer(value, *allocated_at));
        let index = *target_indices.entry(target).or_insert_with_key(|target| {
            let has_stale_read = |header: &NodeId| (*allocated_at..*read_at).contains(&header.index());
            let stale_loop = self.emit.open_loops().iter().copied().find(has_stale_read);
            self.stale_loop = stale_loop.into_iter().chain(self.stale_loop).min();
            let vars = scalars.iter().map(|scalar| self.emit.declare_variable(scalar.ty)).collect();
            targets.push((target.clone(), vars));
            targets.len() - 1
        });
        targets[index].1.iter().zip(scalars).for_each(|(&var, scalar)| self.emit.set(var, scalar));
        let index = self.emit.usize_constant(index);
        self.emit.set(*selector, index);
        Ok(())
    }
}
