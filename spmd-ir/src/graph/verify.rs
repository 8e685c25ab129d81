//! The verifier. Every later stage relies on it, and is memory-safe on any graph that passes.
//!
//! The invariants:
//! - Everything is within the [limits].
//! - There are one to four `Dim`s and one to eight outputs. The parameters of a block do not overlap, slices and views
//!   are aligned to eight bytes, and no view is constant.
//! - The fields of a layout lie inside it and do not overlap. An enum has a variant, and its discriminants fit its
//!   type.
//! - A table has as many bytes as its layout, and each node has a source location.
//! - Regions nest, an `Else` directly follows the region of an `If`, and a jump targets an open `Block` or `Loop`.
//! - An operand is an earlier node that defines a value, in a region that is still open.
//! - Operands have the types that their operation is defined on. A `Const` fits its type, so a `bool` is 0 or 1.
//! - Every axis, parameter, variable and output field that a node refers to exists.
//! - A place denotes a scalar, and only locals are stored to.
//! - There is a result of the right type for each scalar field of the outputs.

use super::{Buffer, CheckKind, Graph, Node, NodeId, Place, VarId, declarations};
use crate::limits::{self, LimitError, MAX_LOOP_NESTING, MAX_NESTING, MAX_NODES};
use crate::types::{Scalar, ScalarField, op};

/// Why a graph is rejected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    /// It exceeds a limit.
    #[error(transparent)]
    Limit(#[from] LimitError),
    /// A declaration is invalid.
    #[error("invalid kernel: {0}")]
    Declaration(&'static str),
    /// The node at this index is invalid.
    #[error("invalid kernel: node {0} {1}")]
    Node(usize, &'static str),
    /// Its source code does something that a kernel cannot, and that only its types reveal.
    #[error("{0}")]
    Unsupported(String),
    /// The bytes are not a saved kernel.
    #[error("the bytes are not a saved kernel: {0}")]
    Bytes(&'static str),
    /// It was saved in another format.
    #[error("the kernel was saved in format {found}, but this version of spmd reads format {supported}")]
    Format {
        /// The format of the bytes.
        found: u32,
        /// The format that can be read.
        supported: u32,
    },
}

/// The type of each node of a verified graph.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Types(Vec<Option<Scalar>>);

impl Types {
    /// The type of `node`, if it defines a value.
    pub fn get(&self, node: NodeId) -> Option<Scalar> {
        *self.0.get(node.index())?
    }
}

impl Graph {
    /// Checks in linear time that the graph is well-formed, well-typed and within the [limits]. Returns the type of
    /// each node.
    pub fn verify(&self) -> Result<Types, GraphError> {
        limits::check("the number of nodes", self.nodes.len(), MAX_NODES)?;
        declarations::verify(self)?;
        let mut verifier = Verifier {
            graph: self,
            scalar_fields: self.signature.scalar_fields(),
            types: Types(Vec::with_capacity(self.nodes.len())),
            depths: Vec::with_capacity(self.nodes.len()),
            open_headers: Vec::new(),
            loop_depth: 0,
        };
        for (node_index, node) in self.nodes.iter().enumerate() {
            let ty = verifier.verify_node(node_index, node).map_err(|problem| GraphError::Node(node_index, problem))?;
            verifier.types.0.push(ty);
            verifier.depths.push(verifier.open_headers.len() as u16);
            limits::check("the nesting of branches and loops", verifier.open_headers.len(), MAX_NESTING)
                .and(limits::check("the nesting of loops", verifier.loop_depth, MAX_LOOP_NESTING))
                .map_err(|error| self.locate(error, self.node_locations[node_index]))?;
        }
        if let Some(&header) = verifier.open_headers.last() {
            return Err(GraphError::Node(header, "opens a region that never ends"));
        }
        let results = self.results.iter().map(|&result| verifier.get_operand_type(result).ok());
        if !results.eq(verifier.scalar_fields.iter().map(|field| Some(field.ty))) {
            return Err(GraphError::Declaration("the results do not match the outputs"));
        }
        Ok(verifier.types)
    }
}

/// A value, or the reason why the current node is invalid.
type NodeResult<T> = Result<T, &'static str>;

struct Verifier<'a> {
    graph: &'a Graph,
    scalar_fields: Vec<ScalarField>,
    types: Types,
    /// For each node so far, the number of regions that were open after it.
    depths: Vec<u16>,
    /// The headers of the open regions, outermost first.
    open_headers: Vec<usize>,
    /// How many of those are loops.
    loop_depth: usize,
}

/// Returns `ty` if the operation is `defined` on it.
fn require_defined(defined: bool, ty: Scalar) -> NodeResult<Scalar> {
    if defined { Ok(ty) } else { Err("is not defined on its operand's type") }
}

impl Verifier<'_> {
    /// Checks a node, and returns its type if it defines a value.
    fn verify_node(&mut self, node_index: usize, node: &Node) -> NodeResult<Option<Scalar>> {
        let signature = &self.graph.signature;
        let ty = match *node {
            Node::Const(ty, bits) => (bits <= ty.all_ones()).then_some(ty).ok_or("has bits that do not fit its type"),
            Node::Dim(axis) => signature.dims.get(usize::from(axis)).map(|_| Scalar::U64).ok_or("names no `Dim`"),
            Node::Extent { param, axis } => {
                let rank = signature.params.get(usize::from(param)).map_or(0, |param| param.kind.rank());
                (usize::from(axis) < rank).then_some(Scalar::U64).ok_or("names no axis of a slice or a view")
            }
            Node::Previous(field) => {
                self.scalar_fields.get(field as usize).map(|field| field.ty).ok_or("names no output")
            }
            Node::Unary(op, a) => self.get_operand_type(a).and_then(|ty| require_defined(op.accepts(ty), ty)),
            Node::Binary(op, a, b) => self.get_common_type(a, &[b]).and_then(|ty| require_defined(op.accepts(ty), ty)),
            Node::Compare(_, a, b) => self.get_common_type(a, &[b]).map(|_| Scalar::Bool),
            Node::Select(condition, a, b) => {
                self.expect_type(Scalar::Bool, &[condition]).and(self.get_common_type(a, &[b]))
            }
            Node::MulAdd(a, b, c) => self.get_common_type(a, &[b, c]).and_then(|ty| require_defined(ty.is_float(), ty)),
            Node::Cast(to, a) => require_defined(op::can_cast(self.get_operand_type(a)?, to), to),
            Node::Bitcast(to, a) => {
                require_defined(to != Scalar::Bool && self.get_operand_type(a)?.bits() == to.bits(), to)
            }
            Node::Get(var) => self.get_variable_type(var),
            Node::Load(ref place) => self.verify_place(place),
            _ => return self.verify_statement(node_index, node).map(|()| None),
        };
        ty.map(Some)
    }

    /// Checks a node that defines no value.
    fn verify_statement(&mut self, node_index: usize, node: &Node) -> NodeResult<()> {
        let nodes = &self.graph.nodes;
        match *node {
            Node::Set(var, value) => self.expect_type(self.get_variable_type(var)?, &[value])?,
            Node::Store(ref place @ Place { buffer: Buffer::Local(_), .. }, value) => {
                self.expect_type(self.verify_place(place)?, &[value])?;
            }
            Node::Check(condition, ref failure) => {
                self.expect_type(Scalar::Bool, &[condition])?;
                match *failure {
                    CheckKind::Index(index, len) => self.expect_type(Scalar::U64, &[index, len])?,
                    CheckKind::Range(start, end, len) => self.expect_type(Scalar::U64, &[start, end, len])?,
                    CheckKind::Assert(_) => {}
                }
            }
            Node::If(condition) => {
                self.expect_type(Scalar::Bool, &[condition])?;
                self.open_headers.push(node_index);
            }
            Node::Else => {
                *self
                    .open_headers
                    .last_mut()
                    .filter(|node_index| matches!(nodes[**node_index], Node::If(_)))
                    .ok_or("follows no `If`")? = node_index;
            }
            Node::Block | Node::Loop => {
                self.loop_depth += usize::from(matches!(node, Node::Loop));
                self.open_headers.push(node_index);
            }
            Node::End => {
                let header = self.open_headers.pop().ok_or("ends no region")?;
                self.loop_depth -= usize::from(matches!(nodes[header], Node::Loop));
            }
            Node::Break(label) | Node::Continue(label) => {
                let header = self.open_headers.binary_search(&label.index()).map(|_| &nodes[label.index()]);
                if !matches!((node, header), (_, Ok(Node::Loop)) | (Node::Break(_), Ok(Node::Block))) {
                    return Err("jumps to no enclosing block or loop");
                }
            }
            _ => return Err("writes to a parameter or a table"),
        }
        Ok(())
    }

    fn get_operand_type(&self, node: NodeId) -> NodeResult<Scalar> {
        let ty = self.types.get(node).ok_or("uses a node that defines no earlier value")?;
        // A region that is open at the operand's depth is the operand's own if it began before the operand.
        let visible = match usize::from(self.depths[node.index()]).checked_sub(1) {
            Some(level) => self.open_headers.get(level).is_some_and(|&header| header < node.index()),
            None => true,
        };
        if visible { Ok(ty) } else { Err("uses a value outside its region") }
    }

    fn expect_type(&self, ty: Scalar, operands: &[NodeId]) -> NodeResult<()> {
        let check =
            |&node| if self.get_operand_type(node)? == ty { Ok(()) } else { Err("has an operand of the wrong type") };
        operands.iter().try_for_each(check)
    }

    /// Returns the type of `first`, which `others` must have too.
    fn get_common_type(&self, first: NodeId, others: &[NodeId]) -> NodeResult<Scalar> {
        let ty = self.get_operand_type(first)?;
        self.expect_type(ty, others).map(|()| ty)
    }

    fn get_variable_type(&self, var: VarId) -> NodeResult<Scalar> {
        self.graph.vars.get(var.index()).copied().ok_or("names no variable")
    }

    fn verify_place(&self, place: &Place) -> NodeResult<Scalar> {
        let access = self.graph.resolve_place(place).ok_or("has a path that leads to no primitive or enum")?;
        self.expect_type(Scalar::U64, &access.axes)?;
        access.subscripts.iter().try_for_each(|subscript| self.expect_type(Scalar::U64, &[subscript.index]))?;
        Ok(access.ty)
    }
}
