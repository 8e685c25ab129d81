//! The variables and the `break` targets of one call.

use std::ops::{Index, IndexMut};

use crate::graph::NodeId;
use crate::graph::builder::Value;
use crate::template::{Label, Template, Variable};

/// An open block or loop.
pub(super) struct BreakTarget {
    pub label: Label,
    pub header: NodeId,
    /// The place for its value, which the first `break` allocates.
    pub result: Option<Value>,
}

/// The environment of one call. Indexing it yields a variable's value or place, once that is initialized.
pub(super) struct Frame {
    variables: Vec<Option<Value>>,
    /// The variables without an initializer that have been allocated, in order.
    deferred: Vec<Variable>,
    /// Innermost last.
    pub targets: Vec<BreakTarget>,
    /// The number of assignments that have been linked.
    pub assignment_count: usize,
}

/// The places that a [`Frame`] had allocated at some point.
pub(super) struct FrameCheckpoint {
    deferred_count: usize,
    has_result: Vec<bool>,
}

impl Frame {
    pub fn new(template: &Template) -> Self {
        Self {
            variables: vec![None; template.variable_count as usize],
            deferred: Vec::new(),
            targets: Vec::new(),
            assignment_count: 0,
        }
    }

    /// Sets the `place` of a `variable` that was declared without an initializer.
    pub fn define_deferred(&mut self, variable: Variable, place: Value) {
        self[variable] = Some(place);
        self.deferred.push(variable);
    }

    pub fn checkpoint(&self) -> FrameCheckpoint {
        let has_result = self.targets.iter().map(|target| target.result.is_some()).collect();
        FrameCheckpoint { deferred_count: self.deferred.len(), has_result }
    }

    /// Forgets the places that were allocated since `checkpoint` and that outlive the code after it.
    pub fn roll_back(&mut self, checkpoint: &FrameCheckpoint) {
        self.deferred.drain(checkpoint.deferred_count..).for_each(|v| self.variables[v.0 as usize] = None);
        for (target, &has_result) in self.targets.iter_mut().zip(&checkpoint.has_result) {
            target.result.take_if(|_| !has_result);
        }
    }
}

impl Index<Variable> for Frame {
    type Output = Option<Value>;

    fn index(&self, variable: Variable) -> &Option<Value> {
        &self.variables[variable.0 as usize]
    }
}

impl IndexMut<Variable> for Frame {
    fn index_mut(&mut self, variable: Variable) -> &mut Option<Value> {
        &mut self.variables[variable.0 as usize]
    }
}
