//! The reference interpreter. It executes the graph directly, and shares only the scalar semantics of each operation
//! with the compiler.

use super::{Access, Buffer, CheckKind, Fault, FaultKind, Graph, GraphError, Node, NodeId};
use crate::types::op::{self, Binary};
use crate::types::{MAX_DIMS, Scalar};

/// The arguments of a call, and the outputs of the element being computed.
pub trait Inputs {
    /// The length of a slice parameter, or of an axis of a view.
    fn extent(&self, param: usize, axis: usize) -> u64;

    /// The number that lies `offset` bytes into an element of a parameter. `index` is in bounds on each axis of a slice
    /// or a view, and is empty for a value. `ty` is not `bool`, and lies within the parameter's layout.
    fn read(&self, param: usize, index: &[u64], offset: u32, ty: Scalar) -> u64;

    /// The previous value of a [scalar field](crate::types::Signature::scalar_fields) of the outputs.
    fn previous(&self, field_index: usize) -> u64;
}

/// A verified graph, ready to be interpreted.
#[derive(Clone, Debug)]
pub struct Program {
    graph: Graph,
    node_infos: Vec<NodeInfo>,
    accesses: Vec<Access>,
    local_offsets: Vec<u32>,
    local_bytes: u32,
    enum_results: Vec<(usize, Vec<u64>)>,
}

/// Precomputed information about a node.
#[derive(Clone, Copy, Debug)]
struct NodeInfo {
    /// The type of the first operand of an arithmetic node.
    ty: Scalar,
    /// For control flow, the index of the node after which execution continues. For a load or a store, an index into
    /// `accesses`.
    target: u32,
}

impl Program {
    /// Verifies `graph`, and prepares it.
    pub fn new(graph: &Graph) -> Result<Self, GraphError> {
        let types = graph.verify()?;
        let matching_markers = graph.match_region_markers();
        let mut accesses = Vec::new();
        let node_infos = graph.nodes.iter().enumerate().map(|(node_index, node)| {
            let ty = match *node {
                Node::Unary(_, a) | Node::Cast(_, a) | Node::MulAdd(a, ..) => types.get(a),
                Node::Binary(_, a, _) | Node::Compare(_, a, _) => types.get(a),
                _ => None,
            };
            let target = match node {
                Node::If(_) | Node::Else => matching_markers[node_index],
                Node::End if matches!(graph.nodes[matching_markers[node_index]], Node::Loop) => {
                    matching_markers[node_index]
                }
                Node::Break(label) => matching_markers[label.index()],
                Node::Continue(label) => label.index(),
                Node::Load(place) | Node::Store(place, _) => {
                    accesses.extend(graph.resolve_place(place));
                    accesses.len() - 1
                }
                _ => node_index,
            };
            NodeInfo { ty: ty.unwrap_or(Scalar::Bool), target: target as u32 }
        });
        let node_infos = node_infos.collect();
        let (local_offsets, local_bytes) = graph.compute_local_offsets();
        let enum_results = graph.find_enum_results();
        Ok(Self { graph: graph.clone(), node_infos, accesses, local_offsets, local_bytes, enum_results })
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}

/// The interpreter's working memory, which is reused across elements and [`Program`]s.
#[derive(Clone, Debug, Default)]
pub struct Interpreter {
    values: Vec<u64>,
    vars: Vec<u64>,
    locals: Vec<u8>,
    results: Vec<u64>,
}

impl Interpreter {
    /// Computes the element at `position`, and returns the bits of each [scalar
    /// field](crate::types::Signature::scalar_fields).
    pub fn run(&mut self, program: &Program, inputs: &impl Inputs, position: [u64; MAX_DIMS]) -> Result<&[u64], Fault> {
        self.run_with_fuel(u64::MAX, program, inputs, position).expect("nothing runs for that long")
    }

    /// Like [`Interpreter::run`], but returns `None` after executing `fuel` nodes.
    pub fn run_with_fuel(
        &mut self,
        mut fuel: u64,
        program: &Program,
        inputs: &impl Inputs,
        position: [u64; MAX_DIMS],
    ) -> Option<Result<&[u64], Fault>> {
        let graph = &program.graph;
        self.values.resize(graph.nodes.len(), 0);
        self.vars.clear();
        self.vars.resize(graph.vars.len(), 0);
        self.locals.clear();
        self.locals.resize(program.local_bytes as usize, 0);
        let mut node_index = 0;
        while node_index < graph.nodes.len() {
            fuel = fuel.checked_sub(1)?;
            match self.execute_node(program, inputs, &position, node_index) {
                Ok(last) => node_index = last + 1,
                Err(kind) => return Some(Err(Fault { kind, location: graph.node_locations[node_index] })),
            }
        }
        self.results.clear();
        self.results.extend(graph.results.iter().map(|result| self.values[result.index()]));
        for (field_index, variants) in &program.enum_results {
            if !variants.contains(&self.results[*field_index]) {
                self.results[*field_index] = variants[0];
            }
        }
        Some(Ok(&self.results))
    }

    /// Executes the node at `node_index`, and returns the index of the node after which execution continues.
    #[inline]
    fn execute_node(
        &mut self,
        program: &Program,
        inputs: &impl Inputs,
        position: &[u64; MAX_DIMS],
        node_index: usize,
    ) -> Result<usize, FaultKind> {
        let NodeInfo { ty, target } = program.node_infos[node_index];
        let target = target as usize;
        let value = |node: NodeId| self.values[node.index()];
        self.values[node_index] = match program.graph.nodes[node_index] {
            Node::Const(_, bits) => bits,
            Node::Dim(axis) => position[usize::from(axis)],
            Node::Extent { param, axis } => inputs.extent(param.into(), axis.into()),
            Node::Previous(field_index) => inputs.previous(field_index as usize),
            Node::Unary(op, a) => op.eval(ty, value(a)),
            Node::Binary(op, a, b) => evaluate_binary(op, ty, value(a), value(b))?,
            Node::Compare(op, a, b) => op.eval(ty, value(a), value(b)).into(),
            Node::Select(condition, a, b) => value(if value(condition) != 0 { a } else { b }),
            Node::MulAdd(a, b, c) => op::mul_add(ty, value(a), value(b), value(c)),
            Node::Cast(to, a) => op::cast(ty, to, value(a)),
            Node::Bitcast(_, a) => value(a),
            Node::Get(var) => self.vars[var.index()],
            Node::Load(_) => self.load(program, inputs, &program.accesses[target])?,
            Node::Set(var, a) => {
                self.vars[var.index()] = value(a);
                return Ok(node_index);
            }
            Node::Store(_, a) => {
                let (access, bytes) = (&program.accesses[target], value(a).to_le_bytes());
                let (offset, size) = (self.compute_offset(program, access)?, access.ty.bytes() as usize);
                self.locals[offset..][..size].copy_from_slice(&bytes[..size]);
                return Ok(node_index);
            }
            Node::Check(condition, _) | Node::If(condition) if value(condition) != 0 => return Ok(node_index),
            Node::Check(_, CheckKind::Index(index, len)) => {
                return Err(FaultKind::Index { index: value(index), len: value(len) });
            }
            Node::Check(_, CheckKind::Range(start, end, len)) => {
                return Err(FaultKind::Range { start: value(start), end: value(end), len: value(len) });
            }
            Node::Check(_, CheckKind::Assert(ref message)) => return Err(FaultKind::Assert(message.clone())),
            Node::If(_) | Node::Else | Node::Block | Node::Loop | Node::End | Node::Break(_) | Node::Continue(_) => {
                return Ok(target);
            }
        };
        Ok(node_index)
    }

    /// Returns the value of `index`, or a fault unless it is below `len`.
    #[inline]
    fn check_index(&self, index: NodeId, len: u64) -> Result<u64, FaultKind> {
        let index = self.values[index.index()];
        if index < len { Ok(index) } else { Err(FaultKind::Index { index, len }) }
    }

    /// The byte offset of `access` within its parameter element, its table, or the frame of locals.
    #[inline]
    fn compute_offset(&self, program: &Program, access: &Access) -> Result<usize, FaultKind> {
        let start =
            if let Buffer::Local(local) = access.buffer { program.local_offsets[usize::from(local)] } else { 0 };
        access.subscripts.iter().try_fold((start + access.offset) as usize, |offset, subscript| {
            Ok(offset + self.check_index(subscript.index, subscript.len.into())? as usize * subscript.stride as usize)
        })
    }

    fn load(&self, program: &Program, inputs: &impl Inputs, access: &Access) -> Result<u64, FaultKind> {
        let ty = access.ty.storage_type();
        let read = |bytes: &[u8]| {
            Ok(ty.read(&bytes[self.compute_offset(program, access)?..]).expect("a field is inside its aggregate"))
        };
        let bits = match access.buffer {
            Buffer::Param(param) => {
                let mut index = [0; MAX_DIMS];
                for (axis, &node) in access.axes.iter().enumerate() {
                    index[axis] = self.check_index(node, inputs.extent(param.into(), axis))?;
                }
                inputs.read(param.into(), &index[..access.axes.len()], self.compute_offset(program, access)? as u32, ty)
            }
            Buffer::Table(table) => read(&program.graph.tables[usize::from(table)].bytes)?,
            Buffer::Local(_) => read(&self.locals)?,
        };
        Ok(if access.ty == Scalar::Bool { (bits != 0).into() } else { bits })
    }
}

#[inline]
fn evaluate_binary(op: Binary, ty: Scalar, a: u64, b: u64) -> Result<u64, FaultKind> {
    match op {
        Binary::Div | Binary::Rem if ty.is_int() && b == 0 => Err(FaultKind::DivisionByZero),
        Binary::Div | Binary::Rem if ty.is_signed() && a == ty.sign_bit() && b == ty.all_ones() => {
            Err(FaultKind::DivisionOverflow)
        }
        _ => Ok(op.eval(ty, a, b)),
    }
}
