//! Kernels that are written node by node, and their buffers.

use spmd::dynamic::{Arg, DynCompiled, DynKernel, Graph, Layout, Out, Param, ParamKind, Scalar};
use spmd::ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, Axis, Slice};
use spmd::{Options, Schedule, Target};
use spmd_ir::graph::{Buffer, Node, NodeId, Place, Projection, SourceLocation, VarId};
use spmd_ir::types::Binary;

use crate::common::{GuardSide, Guarded, list_targets};

/// What fills an output before a run.
pub const UNWRITTEN: u8 = 0x5A;

/// A kernel with one `Dim`, under construction.
pub struct GraphWriter {
    pub graph: Graph,
    pub i: NodeId,
}

impl GraphWriter {
    pub fn new() -> Self {
        let mut graph = Graph { name: "kernel".into(), locations: vec![SourceLocation::default()], ..Graph::default() };
        graph.signature.dims.push("i".into());
        let mut writer = Self { graph, i: NodeId(0) };
        writer.push(Node::Dim(0));
        writer
    }

    pub fn add_param(&mut self, kind: ParamKind, layout: Layout, constant: bool) -> Buffer {
        let params = &mut self.graph.signature.params;
        params.push(Param { name: format!("p{}", params.len()), constant, offset: 0, kind, layout });
        Buffer::Param(params.len() as u16 - 1)
    }

    pub fn push(&mut self, node: Node) -> NodeId {
        self.graph.nodes.push(node);
        self.graph.node_locations.push(0);
        NodeId(self.graph.nodes.len() as u32 - 1)
    }

    /// `op` of `x` and a literal of its type.
    pub fn with_literal(&mut self, op: Binary, x: NodeId, ty: Scalar, bits: u64) -> NodeId {
        let literal = self.push(Node::Const(ty, bits));
        self.push(Node::Binary(op, x, literal))
    }

    pub fn load(&mut self, buffer: Buffer, path: &[Projection]) -> NodeId {
        self.push(Node::Load(Place { buffer, path: path.into() }))
    }

    /// Element `i` of a new slice parameter.
    pub fn load_column(&mut self, ty: Scalar) -> NodeId {
        let slice = self.add_param(ParamKind::Slice, Layout::scalar(ty), false);
        self.load(slice, &[Projection::Index(self.i)])
    }

    /// `if condition { then() } else { 0 }`.
    pub fn evaluate_if(&mut self, condition: NodeId, ty: Scalar, then: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let var = VarId(self.graph.vars.len() as u32);
        self.graph.vars.push(ty);
        self.push(Node::If(condition));
        let value = then(self);
        self.push(Node::Set(var, value));
        self.push(Node::End);
        self.push(Node::Get(var))
    }

    pub fn add_output(&mut self, layout: Layout, scalars: &[NodeId]) {
        self.graph.signature.outputs.push(layout);
        self.graph.results.extend(scalars);
    }

    /// The kernel for each target, with vectors of `lanes` lanes unless the cost model is to choose. The code
    /// for the x86-64 CPUs that this host is not has its encodings checked.
    pub fn compile(self, lanes: Option<usize>, constants: &[Column]) -> Vec<DynCompiled> {
        let kernel = DynKernel::new(self.graph).unwrap();
        #[cfg(target_arch = "x86_64")]
        {
            let block = Vec::from_iter(constants.iter().flat_map(Column::read_scalars).flat_map(u64::to_le_bytes));
            crate::encodings::verify_encodings(
                &kernel,
                &block,
                lanes,
                spmd_ir::target::Sink::Store,
                Default::default(),
            );
        }
        let constants = &Vec::from_iter(constants.iter().map(Column::value));
        let exact = |lanes| Schedule::new().split("i", "io", "ii", lanes).vectorize("ii").unroll("io", 1);
        let options = Options::default().schedule(lanes.map(exact).unwrap_or_default());
        let has_lanes = |target: &Target| lanes.is_none() || *target != Target::Interpreter;
        let compile = |target| kernel.compile(&options.clone().target(target), constants).unwrap();
        list_targets().into_iter().filter(has_lanes).map(compile).collect()
    }
}

/// Elements that touch a guard page.
pub struct Column {
    layout: Layout,
    pub bytes: Guarded<u8>,
}

impl Column {
    /// `len` elements, whose scalar fields are `scalars` in order, and zero after those.
    pub fn new(layout: Layout, len: usize, scalars: impl IntoIterator<Item = u64>, guard: GuardSide) -> Self {
        let (mut bytes, offsets) = (vec![0; len * layout.size as usize], list_scalar_offsets(&layout, len));
        for ((offset, ty), bits) in offsets.zip(scalars) {
            let size = ty.bytes() as usize;
            bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Self { layout, bytes: Guarded::new(&bytes, guard) }
    }

    pub fn from_values(ty: Scalar, values: &[u64], guard: GuardSide) -> Self {
        Self::new(Layout::scalar(ty), values.len(), values.iter().copied(), guard)
    }

    fn shape(&self) -> (usize, usize) {
        (self.bytes.len() / self.layout.size as usize, self.layout.size as usize)
    }

    /// Every `step`th element, as a slice or a view.
    pub fn arg(&self, step: isize) -> Arg<'_> {
        let bytes = ArrayView2::from_shape(self.shape(), &self.bytes).unwrap();
        Arg::bytes(self.layout.clone(), bytes.slice_axis_move(Axis(0), Slice::new(0, None, step))).unwrap()
    }

    /// The only element, as a value.
    pub fn value(&self) -> Arg<'_> {
        Arg::bytes(self.layout.clone(), ArrayView1::from(&*self.bytes)).unwrap()
    }

    /// Every `step`th element, as an output.
    pub fn out(&mut self, step: isize) -> Out<'_> {
        let bytes = ArrayViewMut2::from_shape(self.shape(), &mut self.bytes).unwrap();
        Out::bytes(self.layout.clone(), bytes.slice_axis_move(Axis(0), Slice::new(0, None, step))).unwrap()
    }

    pub fn read_scalars(&self) -> Vec<u64> {
        list_scalar_offsets(&self.layout, self.shape().0)
            .map(|(offset, ty)| ty.unsigned().read(&self.bytes[offset..]).unwrap())
            .collect()
    }
}

/// The offset and type of each scalar field of `len` elements.
fn list_scalar_offsets(layout: &Layout, len: usize) -> impl Iterator<Item = (usize, Scalar)> + use<> {
    let (size, mut fields) = (layout.size as usize, Vec::new());
    layout.for_each_scalar(0, &mut |offset, leaf| fields.push((offset as usize, leaf.as_scalar().unwrap())));
    (0..len * fields.len())
        .map(move |k| (k / fields.len() * size + fields[k % fields.len()].0, fields[k % fields.len()].1))
}
