//! Rewrites a kernel's graph, so that it skips null rows and reads bitmaps.
//!
//! For each batch of rows, a call unpacks the validity and the boolean arrays to `bool`s, so that reading them at the
//! element's own row is a plain load. A read at any other row extracts its bit from the bitmap.
//!
//! ```text
//! result = a value that the ending ignores
//! block
//!   if !valid[i - first_row]: break
//!   result = the kernel
//! ```

use smallvec::SmallVec;
use spmd_ir::graph::{Buffer, CheckKind, Graph, Node, NodeId, Place, Projection, SourceLocation, VarId};
use spmd_ir::types::Layout;
use spmd_ir::types::Scalar;
use spmd_ir::types::{Binary, Compare, Unary};
use spmd_ir::types::{MAX_OUTPUTS, Param, ParamKind};

use crate::compile::definition::Definition;
use crate::ending::Ending;

/// Indices of parameters in a signature.
pub(super) type ParamIndices = SmallVec<u16, 8>;

/// What a rewritten kernel does with null rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NullHandling {
    /// There are none.
    Absent,
    /// A null row returns these bits.
    Skip([u64; MAX_OUTPUTS]),
    /// In place of its results, the kernel returns whether the row is valid.
    ComputeValidity,
}

impl NullHandling {
    /// Makes a null row return values that do not affect the result of `ending`.
    pub fn skip_for(definition: &Definition, ending: Ending) -> Self {
        let mut bits = [u64::from(ending.sink().search_value() == Some(false)); _];
        for (bits, reduction) in bits.iter_mut().zip(definition.iter_reductions(ending.sink())) {
            *bits = reduction.to_result(reduction.identity);
        }
        Self::Skip(bits)
    }
}

/// All that a rewrite depends on.
///
/// The kernel's own arguments are followed by the first row of the batch, the total row count, the batch's validity,
/// and then the bytes and the first bit of each bitmap: the values of `booleans`, then the validities of `traced`.
#[derive(Clone, PartialEq)]
pub(super) struct Rewrite {
    /// The parameters that are boolean arrays. Each receives the batch's `bool`s.
    pub booleans: ParamIndices,
    /// The parameters that have nulls and are read at other rows. A row that reads such a null is null.
    pub traced: ParamIndices,
    pub nulls: NullHandling,
}

impl Rewrite {
    pub fn apply(&self, definition: &Definition) -> Graph {
        let source = &definition.graph;
        let mut writer = GraphWriter::new(source);
        let [first_row, row_count] = ["first_row", "row_count"].map(|name| writer.add_word_param(name));
        let validity = writer.add_param("validity", ParamKind::Slice, Scalar::Bool);
        let bitmaps: Vec<_> = self.booleans.iter().chain(&self.traced).map(|_| writer.add_bitmap_params()).collect();
        let (value_bitmaps, validity_bitmaps) = bitmaps.split_at(self.booleans.len());
        let row = writer.push(Node::Dim(0));
        let row_in_batch = writer.push(Node::Binary(Binary::Sub, row, first_row));

        let computes_validity = self.nulls == NullHandling::ComputeValidity;
        let null_results = if let NullHandling::Skip(bits) = self.nulls { bits } else { [0; _] };
        let mut types: Vec<_> = definition.body.scalar_fields.iter().map(|field| field.ty).collect();
        if computes_validity {
            types = vec![Scalar::Bool];
        }
        writer.graph.signature.outputs = types.iter().copied().map(Layout::scalar).collect();
        let results: Vec<_> =
            types.into_iter().zip(null_results).map(|(ty, bits)| writer.add_variable(ty, bits)).collect();
        let block = writer.push(Node::Block);
        if self.nulls != NullHandling::Absent {
            let is_valid = writer.load_element(validity, row_in_batch);
            writer.break_unless(is_valid, block);
        }

        let mut new_ids: Vec<NodeId> = Vec::with_capacity(source.nodes.len());
        for (node, &location) in source.nodes.iter().zip(&source.node_locations) {
            writer.location = location;
            let read = match_slice_read(node);
            let find_position =
                |params: &[u16]| read.and_then(|(param, _)| params.iter().position(|&other| other == param));
            let new_id = match (node, read, find_position(&self.booleans)) {
                (Node::Extent { param, .. }, ..) if self.booleans.contains(param) => row_count,
                (_, Some((param, index)), Some(_)) if is_own_row(source, index) => {
                    writer.load_element(param, row_in_batch)
                }
                (_, Some((_, index)), Some(position)) => {
                    let index = new_ids[index.index()];
                    let is_in_bounds = writer.push(Node::Compare(Compare::Lt, index, row_count));
                    writer.push(Node::Check(is_in_bounds, CheckKind::Index(index, row_count)));
                    writer.load_bit(value_bitmaps[position], index)
                }
                _ => writer.push(node.clone().map_operands(|operand| new_ids[operand.index()])),
            };
            if let (Some((_, index)), Some(position)) = (read, find_position(&self.traced))
                && !is_own_row(source, index)
            {
                let is_valid = writer.load_bit(validity_bitmaps[position], new_ids[index.index()]);
                writer.break_unless(is_valid, block);
            }
            new_ids.push(new_id);
        }

        for (&variable, result) in results.iter().zip(&source.results) {
            let value =
                if computes_validity { writer.push(Node::Const(Scalar::Bool, 1)) } else { new_ids[result.index()] };
            writer.push(Node::Set(variable, value));
        }
        writer.push(Node::End);
        writer.graph.results = results.into_iter().map(|variable| writer.push(Node::Get(variable))).collect();
        writer.graph
    }
}

/// Returns the parameter and the index, if `node` reads an element of a parameter.
fn match_slice_read(node: &Node) -> Option<(u16, NodeId)> {
    let Node::Load(Place { buffer: Buffer::Param(param), path }) = node else { return None };
    let [Projection::Index(index)] = path[..] else { return None };
    Some((*param, index))
}

fn is_own_row(graph: &Graph, index: NodeId) -> bool {
    graph.nodes[index.index()] == Node::Dim(0)
}

/// Returns the parameters that the kernel may read at a row other than the element's own, in ascending order.
pub(super) fn find_params_read_at_other_rows(graph: &Graph) -> ParamIndices {
    let reads = graph.nodes.iter().filter_map(match_slice_read).filter(|&(_, index)| !is_own_row(graph, index));
    let mut params: ParamIndices = reads.map(|(param, _)| param).collect();
    params.sort_unstable();
    params.dedup();
    params
}

/// The parameter with a bitmap's bytes, and the index of its first bit.
type Bitmap = (u16, NodeId);

/// Appends to a copy of a graph's declarations.
struct GraphWriter {
    graph: Graph,
    /// The source location of new nodes.
    location: u16,
}

impl GraphWriter {
    fn new(source: &Graph) -> Self {
        let mut graph = Graph { nodes: Vec::new(), node_locations: Vec::new(), ..source.clone() };
        graph.locations.resize(source.locations.len().max(1), SourceLocation::default());
        Self { graph, location: 0 }
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.graph.nodes.push(node);
        self.graph.node_locations.push(self.location);
        NodeId(self.graph.nodes.len() as u32 - 1)
    }

    fn add_param(&mut self, name: &str, kind: ParamKind, ty: Scalar) -> u16 {
        let params = &mut self.graph.signature.params;
        params.push(Param { name: name.into(), constant: false, offset: 0, kind, layout: Layout::scalar(ty) });
        params.len() as u16 - 1
    }

    /// Adds a `u64` parameter, and returns its value.
    fn add_word_param(&mut self, name: &str) -> NodeId {
        let buffer = Buffer::Param(self.add_param(name, ParamKind::Value, Scalar::U64));
        self.push(Node::Load(Place { buffer, path: SmallVec::new() }))
    }

    fn add_bitmap_params(&mut self) -> Bitmap {
        (self.add_param("bitmap", ParamKind::Slice, Scalar::U8), self.add_word_param("first_bit"))
    }

    fn add_variable(&mut self, ty: Scalar, initial_bits: u64) -> VarId {
        let (variable, value) = (VarId(self.graph.vars.len() as u32), self.push(Node::Const(ty, initial_bits)));
        self.graph.vars.push(ty);
        self.push(Node::Set(variable, value));
        variable
    }

    fn load_element(&mut self, param: u16, index: NodeId) -> NodeId {
        self.push(Node::Load(Place {
            buffer: Buffer::Param(param),
            path: SmallVec::inline([Projection::Index(index)]),
        }))
    }

    fn load_bit(&mut self, (bytes, first_bit): Bitmap, index: NodeId) -> NodeId {
        let [three, seven, one] = [3, 7, 1].map(|number| self.push(Node::Const(Scalar::U64, number)));
        let bit_index = self.push(Node::Binary(Binary::Add, first_bit, index));
        let byte_index = self.push(Node::Binary(Binary::Shr, bit_index, three));
        let byte = self.load_element(bytes, byte_index);
        let byte = self.push(Node::Cast(Scalar::U64, byte));
        let shift = self.push(Node::Binary(Binary::And, bit_index, seven));
        let shifted = self.push(Node::Binary(Binary::Shr, byte, shift));
        let bit = self.push(Node::Binary(Binary::And, shifted, one));
        self.push(Node::Compare(Compare::Eq, bit, one))
    }

    fn break_unless(&mut self, condition: NodeId, block: NodeId) {
        let negated = self.push(Node::Unary(Unary::Not, condition));
        [Node::If(negated), Node::Break(block), Node::End].into_iter().for_each(|node| _ = self.push(node));
    }
}
