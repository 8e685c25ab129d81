//! The stages of a compile, run separately, and synthetic kernels of any size.

use anyhow::{Context, Result};
use spmd::Target;
use spmd::dynamic::DynKernel;
use spmd_ir::graph::{Buffer, Graph, Node, NodeId, Place, Projection};
use spmd_ir::pipeline::{Pass, Pipeline, Request};
use spmd_ir::ssa::KernelBody;
use spmd_ir::target::{Sink, Variant};
use spmd_ir::types::{Binary, Scalar};
use spmd_runtime::codegen::{Backend, Code, DataAddresses};

use crate::kernels::{distance, measure, separate};

/// A constant block of zeros: `measure` gets its first metric.
const CONSTANTS: &[u8] = &[0; 8];

/// Returns a kernel with its graph.
type Source = fn() -> Result<DynKernel, spmd::Error>;

/// The benchmarks whose compile times are broken down.
pub const KERNELS: [(&str, Source); 3] = [
    ("scale", DynKernel::of::<separate::scale>),
    ("measure", DynKernel::of::<measure>),
    ("black_scholes", DynKernel::of::<separate::black_scholes>),
];

/// The compilation state of one kernel for one target.
pub struct Stages {
    body: KernelBody,
    backend: &'static dyn Backend,
    lowering: Pipeline,
}

impl Stages {
    /// Does what happens once per process: verifies and structurizes the graph.
    pub fn new(graph: &Graph, target: Target) -> Result<Self> {
        let backend = target.backend().with_context(|| format!("{target} generates no code here"))?;
        Ok(Self { body: KernelBody::new(graph)?, backend, lowering: Pipeline::default() })
    }

    /// Runs the passes, and calls `on_pass_end` after each.
    pub fn lower(&mut self, mut on_pass_end: impl FnMut(Pass)) -> Result<()> {
        let (body, machine, variant) = (&self.body, self.backend, Variant::default());
        let request = Request { body, constants: CONSTANTS, sink: Sink::Store, variant, nest: None, machine };
        Ok(self.lowering.run_observed(&request, &mut |pass, _| on_pass_end(pass))?)
    }

    /// Runs the passes and the back end.
    pub fn compile(&mut self) -> Result<Code> {
        self.lower(drop)?;
        self.emit()
    }

    /// Turns what [`Stages::lower`] built into executable code.
    pub fn emit(&self) -> Result<Code> {
        Ok(self.backend.compile(&self.lowering.vector, DataAddresses::default())?)
    }
}

/// A kernel of `ops` float operations that neither fold nor repeat. Each takes the last value, and a fresh literal or
/// one of the last twelve values.
pub fn generate_synthetic_graph(ops: usize) -> Result<Graph> {
    let model = DynKernel::of::<distance>()?;
    let load =
        |param| Node::Load(Place { buffer: Buffer::Param(param), path: [Projection::Index(NodeId(0))][..].into() });
    let mut nodes = vec![Node::Dim(0), load(0), load(1)];
    let mut values = vec![NodeId(1), NodeId(2)];
    fastrand::seed(1);
    for k in 0..ops {
        let other = if k % 3 == 0 {
            nodes.push(Node::Const(Scalar::F32, (1.1 + k as f32).to_bits().into()));
            NodeId(nodes.len() as u32 - 1)
        } else {
            values[fastrand::usize(values.len().saturating_sub(12)..values.len() - 1)]
        };
        nodes.push(Node::Binary([Binary::Mul, Binary::Add, Binary::Sub][k % 3], values[values.len() - 1], other));
        values.push(NodeId(nodes.len() as u32 - 1));
    }
    let results = values.split_off(values.len() - 1);
    Ok(Graph { node_locations: vec![0; nodes.len()], nodes, results, ..model.graph().clone() })
}
