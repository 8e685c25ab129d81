//! Appends scalar operations and control flow to a graph.

use crate::graph::{CheckKind, Graph, Node, NodeId, VarId};
use crate::types::{Binary, Compare, Scalar, Unary, op};

/// A node that defines a value, and the value's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypedNode {
    /// The node.
    pub node: NodeId,
    /// Its type.
    pub ty: Scalar,
}

/// A variable of the graph, and its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypedVar {
    /// The variable.
    pub id: VarId,
    /// Its type.
    pub ty: Scalar,
}

/// Appends nodes to a graph. It checks nothing: that is left to the verifier.
#[derive(Debug, Default)]
pub struct Emitter {
    pub(super) graph: Graph,
    /// The source location of new nodes, as an index into [`Graph::locations`].
    pub location: u16,
    /// The headers of the open loops, outermost first.
    open_loops: Vec<NodeId>,
}

impl Emitter {
    /// Reserves capacity for `count` more nodes.
    pub fn reserve(&mut self, count: usize) {
        self.graph.nodes.reserve(count);
        self.graph.node_locations.reserve(count);
    }

    /// The number of nodes so far.
    pub fn node_count(&self) -> usize {
        self.graph.nodes.len()
    }

    /// Removes all but the first `node_count` nodes.
    pub(super) fn truncate(&mut self, node_count: usize) {
        self.graph.nodes.truncate(node_count);
        self.graph.node_locations.truncate(node_count);
        self.open_loops.retain(|header| header.index() < node_count);
    }

    /// Appends `node`.
    pub fn push(&mut self, node: Node) -> NodeId {
        self.graph.nodes.push(node);
        self.graph.node_locations.push(self.location);
        NodeId(self.node_count() as u32 - 1)
    }

    /// Appends `node`, which defines a value of type `ty`.
    pub fn push_value(&mut self, ty: Scalar, node: Node) -> TypedNode {
        TypedNode { node: self.push(node), ty }
    }

    /// Appends a node without effect, which [`Emitter::patch`] may replace.
    pub fn push_placeholder(&mut self) -> NodeId {
        self.bool_constant(false).node
    }

    /// Replaces `placeholder` with `node`.
    pub fn patch(&mut self, placeholder: NodeId, node: Node) {
        self.graph.nodes[placeholder.index()] = node;
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: TypedNode) -> Option<u64> {
        if let Node::Const(_, bits) = self.graph.nodes[value.node.index()] { Some(bits) } else { None }
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Scalar, bits: u64) -> TypedNode {
        self.push_value(ty, Node::Const(ty, bits & ty.all_ones()))
    }

    /// A constant `usize`.
    pub fn usize_constant(&mut self, value: usize) -> TypedNode {
        self.constant(Scalar::U64, value as u64)
    }

    /// A constant `bool`.
    pub fn bool_constant(&mut self, value: bool) -> TypedNode {
        self.constant(Scalar::Bool, value.into())
    }

    /// An operation on one value.
    pub fn unary(&mut self, op: Unary, a: TypedNode) -> TypedNode {
        self.push_value(a.ty, Node::Unary(op, a.node))
    }

    /// An operation on two values. A shift count may have any integer type.
    pub fn binary(&mut self, op: Binary, a: TypedNode, b: TypedNode) -> TypedNode {
        let b = if op.is_shift() { self.cast(a.ty, b) } else { b };
        match (op, self.as_constant(a), self.as_constant(b)) {
            // Bounds and indices such as `N - 1` are folded, because constant ones need fewer checks.
            (Binary::Add | Binary::Sub | Binary::Mul, Some(x), Some(y)) if a.ty.is_int() && a.ty == b.ty => {
                self.constant(a.ty, op.eval(a.ty, x, y))
            }
            _ => self.push_value(a.ty, Node::Binary(op, a.node, b.node)),
        }
    }

    /// An operation on `a` and the constant of its type with these `bits`.
    pub fn binary_imm(&mut self, op: Binary, a: TypedNode, bits: u64) -> TypedNode {
        let b = self.constant(a.ty, bits);
        self.binary(op, a, b)
    }

    /// `end - start`. For `i..i + n` it is `n`, which may be uniform although both bounds are varying.
    pub fn range_length(&mut self, start: TypedNode, end: TypedNode) -> TypedNode {
        match self.graph.nodes[end.node.index()] {
            Node::Binary(Binary::Add, a, node) | Node::Binary(Binary::Add, node, a) if a == start.node => {
                TypedNode { node, ..end }
            }
            _ => self.binary(Binary::Sub, end, start),
        }
    }

    /// A comparison.
    pub fn compare(&mut self, predicate: Compare, a: TypedNode, b: TypedNode) -> TypedNode {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(x), Some(y)) if a.ty == b.ty => self.bool_constant(predicate.eval(a.ty, x, y)),
            _ => self.push_value(Scalar::Bool, Node::Compare(predicate, a.node, b.node)),
        }
    }

    /// A comparison of `a` with the constant of its type with these `bits`.
    pub fn compare_imm(&mut self, predicate: Compare, a: TypedNode, bits: u64) -> TypedNode {
        let b = self.constant(a.ty, bits);
        self.compare(predicate, a, b)
    }

    /// `a` if `condition` is true, else `b`.
    pub fn select(&mut self, condition: TypedNode, a: TypedNode, b: TypedNode) -> TypedNode {
        self.push_value(a.ty, Node::Select(condition.node, a.node, b.node))
    }

    /// `a * b + c`, rounded once.
    pub fn mul_add(&mut self, a: TypedNode, b: TypedNode, c: TypedNode) -> TypedNode {
        self.push_value(a.ty, Node::MulAdd(a.node, b.node, c.node))
    }

    /// `a as to`. A `bool` also converts to a float, as with `from`.
    pub fn cast(&mut self, to: Scalar, a: TypedNode) -> TypedNode {
        match self.as_constant(a) {
            _ if a.ty == to => a,
            Some(bits) if op::can_cast(a.ty, to) => self.constant(to, op::cast(a.ty, to, bits)),
            _ if a.ty == Scalar::Bool && to.is_float() => {
                let (one, zero) = (self.constant(to, to.round(1.0)), self.constant(to, 0));
                self.select(a, one, zero)
            }
            _ => self.push_value(to, Node::Cast(to, a.node)),
        }
    }

    /// The bits of `a` as another number type of the same size.
    pub fn bitcast(&mut self, to: Scalar, a: TypedNode) -> TypedNode {
        if a.ty == to { a } else { self.push_value(to, Node::Bitcast(to, a.node)) }
    }

    /// Faults with `message` unless `condition` is true.
    pub fn assert(&mut self, condition: TypedNode, message: &str) {
        self.push(Node::Check(condition.node, CheckKind::Assert(message.into())));
    }

    /// Declares a variable, which is initially zero.
    pub fn declare_variable(&mut self, ty: Scalar) -> TypedVar {
        self.graph.vars.push(ty);
        TypedVar { id: VarId(self.graph.vars.len() as u32 - 1), ty }
    }

    /// Declares a variable, and assigns `value` to it.
    pub fn define_variable(&mut self, value: TypedNode) -> TypedVar {
        let var = self.declare_variable(value.ty);
        self.set(var, value);
        var
    }

    /// The current value of `var`.
    pub fn get(&mut self, var: TypedVar) -> TypedNode {
        self.push_value(var.ty, Node::Get(var.id))
    }

    /// Assigns `value` to `var`.
    pub fn set(&mut self, var: TypedVar, value: TypedNode) {
        self.push(Node::Set(var.id, value.node));
    }

    /// Opens a region that runs if `condition` is true.
    pub fn begin_if(&mut self, condition: TypedNode) {
        self.push(Node::If(condition.node));
    }

    /// Closes the innermost region, which is not a loop.
    pub fn end_region(&mut self) {
        self.push(Node::End);
    }

    /// Opens a loop, and returns its header.
    pub fn begin_loop(&mut self) -> NodeId {
        let header = self.push(Node::Loop);
        self.open_loops.push(header);
        header
    }

    /// Closes the innermost region, which is a loop.
    pub fn end_loop(&mut self) {
        self.open_loops.pop();
        self.push(Node::End);
    }

    /// The headers of the open loops, outermost first.
    pub fn open_loops(&self) -> &[NodeId] {
        &self.open_loops
    }

    /// Exits the block or loop with this `header` if `condition` is true.
    pub fn break_if(&mut self, condition: TypedNode, header: NodeId) {
        self.begin_if(condition);
        self.push(Node::Break(header));
        self.end_region();
    }

    /// Exits the block or loop with this `header` unless `condition` is true.
    pub fn break_unless(&mut self, condition: TypedNode, header: NodeId) {
        let is_done = self.unary(Unary::Not, condition);
        self.break_if(is_done, header);
    }
}
