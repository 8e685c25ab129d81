//! Writes graphs by hand.

use spmd_ir::graph::{Buffer, Graph, Node, NodeId, Place, Projection, SourceLocation, VarId};
use spmd_ir::types::{Binary, Compare, Field, Layout, LayoutKind, Param, ParamKind, Scalar};

/// A graph under construction, with the parameter `x: &[u64]` and the `Dim` `i`. Node `k` is on line `k + 1`.
pub struct Writer {
    pub graph: Graph,
    pub i: NodeId,
}

impl Writer {
    pub fn new() -> Self {
        let mut writer = Self { graph: Graph { name: "k".into(), ..Graph::default() }, i: NodeId(0) };
        writer.graph.signature.dims.push("i".into());
        writer.param("x", ParamKind::Slice, Layout::scalar(Scalar::U64));
        writer.push(Node::Dim(0));
        writer
    }

    pub fn param(&mut self, name: &str, kind: ParamKind, layout: Layout) -> Buffer {
        let params = &mut self.graph.signature.params;
        params.push(Param { name: name.into(), constant: false, offset: 128 * params.len() as u32, kind, layout });
        Buffer::Param(params.len() as u16 - 1)
    }

    pub fn local(&mut self, layout: Layout) -> Buffer {
        self.graph.locals.push(layout);
        Buffer::Local(self.graph.locals.len() as u16 - 1)
    }

    pub fn push(&mut self, node: Node) -> NodeId {
        let index = self.graph.nodes.len() as u32;
        if let Ok(location) = u16::try_from(index) {
            self.graph.locations.push(SourceLocation { file: "k.rs".into(), line: u32::from(location) + 1 });
        }
        self.graph.nodes.push(node);
        self.graph.node_locations.push(index as u16);
        NodeId(index)
    }

    pub fn int(&mut self, value: u64) -> NodeId {
        self.push(Node::Const(Scalar::U64, value))
    }

    /// A new `u64` variable.
    pub fn var(&mut self) -> VarId {
        self.graph.vars.push(Scalar::U64);
        VarId(self.graph.vars.len() as u32 - 1)
    }

    pub fn get(&mut self, var: VarId) -> NodeId {
        self.push(Node::Get(var))
    }

    pub fn set(&mut self, var: VarId, value: NodeId) {
        self.push(Node::Set(var, value));
    }

    /// `var += amount`.
    pub fn add_to(&mut self, var: VarId, amount: NodeId) {
        let old = self.get(var);
        let new = self.push(Node::Binary(Binary::Add, old, amount));
        self.set(var, new);
    }

    /// `a < limit`.
    pub fn compare_below(&mut self, a: NodeId, limit: u64) -> NodeId {
        let limit = self.int(limit);
        self.push(Node::Compare(Compare::Lt, a, limit))
    }

    pub fn load(&mut self, buffer: Buffer, path: &[Projection]) -> NodeId {
        self.push(Node::Load(Place { buffer, path: path.into() }))
    }

    pub fn store(&mut self, buffer: Buffer, path: &[Projection], value: NodeId) {
        self.push(Node::Store(Place { buffer, path: path.into() }, value));
    }

    /// `x[index]`.
    pub fn load_x(&mut self, index: NodeId) -> NodeId {
        self.load(Buffer::Param(0), &[Projection::Index(index)])
    }

    /// Emits `header`, the nodes that `body` emits given that node, and an `End`.
    pub fn region(&mut self, header: Node, body: impl FnOnce(&mut Self, NodeId)) {
        let header = self.push(header);
        body(self, header);
        self.push(Node::End);
    }

    /// `if condition { jump }`.
    pub fn jump_if(&mut self, condition: NodeId, jump: Node) {
        self.region(Node::If(condition), |w, _| _ = w.push(jump));
    }

    /// `for k in 0..len { body(label, k) }`.
    pub fn counted_loop(&mut self, len: u64, body: impl FnOnce(&mut Self, NodeId, NodeId)) {
        let (counter, zero, one) = (self.var(), self.int(0), self.int(1));
        self.set(counter, zero);
        self.region(Node::Loop, |w, label| {
            let k = w.get(counter);
            let in_range = w.compare_below(k, len);
            w.region(Node::If(in_range), |w, _| _ = [Node::Else, Node::Break(label)].map(|node| w.push(node)));
            w.add_to(counter, one);
            body(w, label, k);
        });
    }

    pub fn finish(mut self, output: Layout, result: NodeId) -> Graph {
        self.graph.signature.outputs.push(output);
        self.graph.results.push(result);
        self.graph
    }

    pub fn finish_with(mut self, var: VarId) -> Graph {
        let result = self.get(var);
        self.finish(Layout::scalar(Scalar::U64), result)
    }
}

/// `struct { on: bool, taps: [f32; 2] }`.
pub fn filter_layout() -> Layout {
    let field = |name: &str, offset, layout| Field { name: name.into(), offset, layout };
    let fields =
        vec![field("on", 8, Layout::scalar(Scalar::Bool)), field("taps", 0, Layout::scalar(Scalar::F32).array(2))];
    Layout { size: 12, align: 4, kind: LayoutKind::Fields(fields) }
}

/// `enum { B = 7, A = 1, C = 2 }`.
pub fn enum_layout() -> Layout {
    let variants = [("B", 7), ("A", 1), ("C", 2)].map(|(name, bits)| (name.into(), bits));
    Layout { size: 1, align: 1, kind: LayoutKind::Enum(Scalar::U8, variants.into()) }
}
