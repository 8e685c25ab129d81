//! Branches, labeled blocks and jumps.

use super::frame::BreakTarget;
use super::{Abort, FunctionLinker, LinkResult, catch_divergence};
use crate::graph::builder::Value;
use crate::graph::{Node, NodeId};
use crate::template::{Expr, ExprId, Label, Template, Variable};
use crate::types::{Binary, Scalar, Unary};

/// The right operand of `&&` or `||` is evaluated without a branch if it cannot fault and has at most this many nodes.
const MAX_SPECULATED_NODES: usize = 24;
/// With more arms than this, a `match` becomes a sequence of branches that jump to its end, not a nest of them.
const MAX_NESTED_ARMS: usize = 32;

impl FunctionLinker<'_, '_> {
    /// The value that was written to `result`. If there is none, control flow does not leave its region.
    pub(super) fn read_result(&mut self, result: Option<Value>) -> LinkResult {
        Ok(self.builder.read_final(result.ok_or(Abort::Diverged)?)?)
    }

    /// Links `arm`, and writes its value to `result`. Returns whether control flow reaches its end.
    fn link_arm(&mut self, arm: Option<ExprId>, result: &mut Option<Value>) -> LinkResult<bool> {
        let Some(value) = catch_divergence(self.link_optional(arm))? else { return Ok(false) };
        self.builder.write_result(result, value)?;
        Ok(true)
    }

    pub(super) fn link_branches(&mut self, arms: &[(ExprId, ExprId)], default_arm: Option<ExprId>) -> LinkResult {
        let block = (arms.len() > MAX_NESTED_ARMS).then(|| self.builder.emit.push(Node::Block));
        let (mut result, mut open_count) = (None, usize::from(block.is_some()));
        'arms: {
            for (index, &(condition, arm)) in arms.iter().enumerate() {
                let Some(condition) = catch_divergence(self.link_scalar("branch on", condition))? else { break 'arms };
                // An unreachable arm is not linked, nor are its helpers: `powi(2)` is one multiplication.
                match self.builder.emit.as_constant(condition) {
                    Some(0) => continue,
                    Some(_) => {
                        self.link_arm(Some(arm), &mut result)?;
                        break 'arms;
                    }
                    None => self.builder.emit.begin_if(condition),
                }
                let falls_through = self.link_arm(Some(arm), &mut result)?;
                if let Some(block) = block {
                    if falls_through {
                        self.builder.emit.push(Node::Break(block));
                    }
                    self.builder.emit.end_region();
                } else {
                    open_count += 1;
                    if default_arm.is_some() || index + 1 < arms.len() {
                        self.builder.emit.push(Node::Else);
                    }
                }
            }
            self.link_arm(default_arm, &mut result)?;
        }
        (0..open_count).for_each(|_| self.builder.emit.end_region());
        self.read_result(result)
    }

    /// `a && b` or `a || b`, according to `op`.
    pub(super) fn link_short_circuit(&mut self, op: Binary, a: ExprId, b: ExprId) -> LinkResult {
        let a = self.link_scalar("branch on", a)?;
        let needs_right = if op == Binary::And { a } else { self.builder.emit.unary(Unary::Not, a) };
        // Whether a branch is needed is known only once `b` is linked.
        let [assignment, branch] = [(); 2].map(|()| self.builder.emit.push_placeholder());
        let bindings = find_immutable_bindings(&self.function.template, b);
        bindings.iter().for_each(|&variable| self.frame[variable] = None);
        let b = catch_divergence(self.link_scalar("branch on", b))?;
        let nodes = &self.builder.graph().nodes[branch.index() + 1..];
        if let Some(b) = b
            && nodes.len() <= MAX_SPECULATED_NODES
            && nodes.iter().all(is_speculatable)
        {
            return Ok(self.builder.emit.binary(op, a, b).into());
        }
        let result = self.builder.emit.declare_variable(Scalar::Bool);
        self.builder.emit.patch(assignment, Node::Set(result.id, a.node));
        self.builder.emit.patch(branch, Node::If(needs_right.node));
        // The variables that a `let` in `b` binds are used after the branch, so they leave it through places.
        let mut places = Vec::new();
        for variable in bindings {
            if let Some(value) = self.frame[variable].take().filter(|_| b.is_some()) {
                places.push((variable, self.builder.define(value, false)?));
            }
        }
        if let Some(b) = b {
            self.builder.emit.set(result, b);
        }
        self.builder.emit.end_region();
        for (variable, place) in places {
            self.frame[variable] = Some(self.builder.read_final(place)?);
        }
        Ok(self.builder.emit.get(result).into())
    }

    /// Links `body`, in which `break label` exits the region at `header`.
    /// Returns the body's value if it has one, and the place of the values of the `break`s if there are any.
    pub(super) fn link_break_target(
        &mut self,
        label: Label,
        header: NodeId,
        body: ExprId,
    ) -> LinkResult<(Option<Value>, Option<Value>)> {
        self.frame.targets.push(BreakTarget { label, header, result: None });
        let value = catch_divergence(self.link_value(body))?;
        Ok((value, self.frame.targets.pop().and_then(|target| target.result)))
    }

    pub(super) fn link_labeled_block(&mut self, label: Label, body: ExprId) -> LinkResult {
        let header = self.builder.emit.push(Node::Block);
        let (value, mut result) = self.link_break_target(label, header, body)?;
        if let Some(value) = value {
            self.builder.write_result(&mut result, value)?;
        }
        self.builder.emit.end_region();
        self.read_result(result)
    }

    pub(super) fn link_break(&mut self, label: Label, value: Option<ExprId>) -> LinkResult {
        let value = self.link_optional(value)?;
        let target = self.frame.targets.iter_mut().rfind(|target| target.label == label);
        let target = target.ok_or_else(|| self.builder.error("a jump has no enclosing target"))?;
        self.builder.write_result(&mut target.result, value)?;
        self.builder.emit.push(Node::Break(target.header));
        Err(Abort::Diverged)
    }
}

/// The variables that the `let`s in `condition` bind, except the mutable ones, which have places.
fn find_immutable_bindings(template: &Template, condition: ExprId) -> Vec<Variable> {
    let (mut pending, mut bindings) = (vec![condition], Vec::new());
    while let Some(id) = pending.pop() {
        match template[id] {
            Expr::And(a, b) => pending.extend([b, a]),
            Expr::Matches(_, ref pattern) => {
                let variables = pattern.collect_variables().into_iter();
                bindings.extend(variables.filter(|&(_, is_mutable)| !is_mutable).map(|(variable, _)| variable));
            }
            _ => {}
        }
    }
    bindings
}

/// Whether `node` is cheap and cannot fault.
fn is_speculatable(node: &Node) -> bool {
    use Node::*;
    match node {
        Binary(self::Binary::Div | self::Binary::Rem, ..) | Unary(self::Unary::Sqrt, _) => false,
        Const(..) | Extent { .. } | Get(_) | Unary(..) | Binary(..) | Compare(..) | Select(..) => true,
        MulAdd(..) | Cast(..) | Bitcast(..) => true,
        Load(place) => place.path.iter().all(|projection| projection.as_index().is_none()),
        _ => false,
    }
}
