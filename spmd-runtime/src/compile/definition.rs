//! A verified kernel, with everything that does not depend on its constants.

use std::fmt;

use once_cell::race::OnceBox;
use spmd_ir::graph::{Buffer, Graph, Node, NodeId, Place, Program, Projection};
use spmd_ir::ssa::{KernelBody, Op};
use spmd_ir::target::{Reduction, Sink};
use spmd_ir::traversal::has_transposed_access;
use spmd_ir::types::Binary;
use spmd_ir::types::LayoutKind;
use spmd_ir::types::MAX_OUTPUTS;
use spmd_ir::types::Scalar;
use spmd_ir::types::{Param, ParamKind, Signature};

use crate::abi::saturate_to_u32;
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};
use crate::platform::FloatMode;

/// The passes recurse into each region. Up to this nesting depth, any thread's stack is assumed to suffice.
const MAX_UNCHECKED_DEPTH: usize = 48;
/// The stack to reserve for each level of nesting, several times what a debug build uses.
const STACK_BYTES_PER_LEVEL: usize = 16 << 10;

/// A verified kernel. All its compiles share it.
pub(crate) struct Definition {
    pub graph: Graph,
    /// The loop IR, from which each compile starts.
    pub body: KernelBody,
    /// The size of the argument block, in words.
    pub argument_words: usize,
    /// Whether an element reads the previous value of its output.
    pub is_in_place: bool,
    /// Whether an element has a loop, so that its time is unbounded.
    pub has_loops: bool,
    /// Whether it has a float `%`, whose long division is exact only in the default [`FloatMode`].
    pub needs_default_float_mode: bool,
    /// If it uses its `Dim`s and views only to read each view at the element's own position: the byte offset of each
    /// such view in the argument block.
    pub pointwise_views: Option<Box<[u32]>>,
    /// For each view, the byte offset of its extents in the argument block, and its rank.
    pub views: Box<[(u32, usize)]>,
    /// Whether lanes along the last `Dim` would be far apart even in a row-major array.
    pub has_transposed_access: bool,
    /// Whether the macro made it. Only then are its source locations known to name this program's files.
    pub is_from_macro: bool,
    /// The depth to which the regions of `body` nest.
    nesting_depth: usize,
    program: OnceBox<Program>,
}

impl Definition {
    /// Assigns the offsets of the parameters as [`crate::abi`] writes them, and verifies `graph`.
    pub fn new(mut graph: Graph) -> Result<Self, Error> {
        let mut block_sizes = [0usize; 2];
        for param in &mut graph.signature.params {
            let block_size = &mut block_sizes[usize::from(param.constant)];
            param.offset = saturate_to_u32(*block_size);
            *block_size += param.size_in_block().next_multiple_of(8);
        }
        let body = FloatMode::DEFAULT.run_scoped(|| KernelBody::new(&graph));
        let body = body.map_err(|error| Error::from(error).in_kernel(&graph.name))?;
        let views = graph.signature.params.iter().filter(|param| matches!(param.kind, ParamKind::View(_)));
        let mut insts = body.function.insts.iter();
        Ok(Self {
            argument_words: block_sizes[0] / 8,
            is_in_place: graph.nodes.iter().any(|node| matches!(node, Node::Previous(_))),
            has_loops: graph.nodes.iter().any(|node| matches!(node, Node::Loop)),
            needs_default_float_mode: insts.any(|inst| inst.op == Op::Binary(Binary::Rem) && inst.ty.elem.is_float()),
            pointwise_views: (graph.signature.dims.len() > 1).then(|| find_pointwise_views(&graph)).flatten(),
            views: views.map(|view| (view.extent_offset(0), view.kind.rank())).collect(),
            has_transposed_access: has_transposed_access(&body),
            is_from_macro: false,
            nesting_depth: body.function.max_nesting_depth(),
            program: OnceBox::new(),
            graph,
            body,
        })
    }

    pub fn signature(&self) -> &Signature {
        &self.graph.signature
    }

    /// The number of `Dim`s.
    pub fn rank(&self) -> usize {
        self.signature().dims.len()
    }

    /// Iterates over the parameters of the constant block, or else of the argument block, with their indices.
    pub fn iter_params(&self, constant: bool) -> impl Iterator<Item = (usize, &Param)> + Clone {
        self.signature().params.iter().enumerate().filter(move |(_, param)| param.constant == constant)
    }

    /// What the interpreter runs.
    pub fn program(&self) -> &Program {
        self.program.get_or_init(|| Box::new(Program::new(&self.graph).expect("the graph is verified")))
    }

    /// Runs a `pass` over the body with enough stack, and in the default float mode, so that it folds constants to the
    /// same bits on every thread.
    pub fn run_pass<T>(&self, pass: impl FnOnce() -> T) -> T {
        let (is_shallow, stack_bytes) =
            (self.nesting_depth <= MAX_UNCHECKED_DEPTH, self.nesting_depth * STACK_BYTES_PER_LEVEL);
        FloatMode::DEFAULT
            .run_scoped(|| if is_shallow { pass() } else { stacker::maybe_grow(stack_bytes, stack_bytes, pass) })
    }

    /// Returns the reduction of each output under `sink`, if it has any.
    pub fn iter_reductions(&self, sink: Sink) -> impl Iterator<Item = Reduction> {
        self.body.scalar_fields.iter().map_while(move |field| sink.get_reduction(field.ty))
    }

    /// Returns the state of each reduction for no elements.
    pub fn list_identities(&self, sink: Sink) -> [u64; MAX_OUTPUTS] {
        let mut identities = self.iter_reductions(sink).map(|reduction| reduction.identity);
        std::array::from_fn(|_| identities.next().unwrap_or(0))
    }

    /// Whether the result of `ending` depends on the order of the operations.
    pub fn is_ordered(&self, ending: Ending) -> bool {
        self.iter_reductions(ending.sink()).any(Reduction::is_ordered)
    }

    /// Returns the sink of the code that a dense call with `ending` runs.
    ///
    /// The accumulators of several float sums would be spilled, so their code stores its results in a buffer instead.
    pub fn select_sink(&self, ending: Ending) -> Sink {
        if self.signature().outputs.len() > 1 && self.is_ordered(ending) { Sink::Store } else { ending.sink() }
    }

    /// Returns what `ending` requires of a kernel and this one lacks, if anything.
    pub fn find_unmet_requirement(&self, ending: Ending) -> Option<&'static str> {
        use Ending::*;
        let outputs = &self.signature().outputs;
        let is_numeric =
            outputs.iter().all(|output| matches!(output.kind, LayoutKind::Scalar(ty) if ty != Scalar::Bool));
        let is_predicate = matches!(&outputs[..], [output] if output.kind == LayoutKind::Scalar(Scalar::Bool));
        Some(match ending {
            Run => return None,
            _ if self.is_in_place => "has no `#[previous]` parameter",
            Sum if !is_numeric => "returns a number or a tuple of numbers",
            Min | Max if !is_numeric || outputs.len() > 1 => "returns a number",
            Any | All | Count | Position | Filter if !is_predicate => "returns `bool`",
            Position | Filter if self.rank() > 1 => "has one `Dim`",
            _ => return None,
        })
    }

    /// Fails unless the kernel supports `ending`.
    pub fn check_ending(&self, ending: Ending) -> Result<(), Error> {
        self.find_unmet_requirement(ending).map_or(Ok(()), |requirement| {
            Err(self.create_error(ErrorKind::Argument, format_args!("`{ending}` needs a kernel that {requirement}")))
        })
    }

    /// Creates an error that names this kernel.
    #[cold]
    pub fn create_error(&self, kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error::new(kind, message).in_kernel(&self.graph.name)
    }
}

/// Computes [`Definition::pointwise_views`].
fn find_pointwise_views(graph: &Graph) -> Option<Box<[u32]>> {
    let (rank, mut offsets) = (graph.signature.dims.len(), Vec::new());
    let is_dim = |node: NodeId| matches!(graph.nodes[node.index()], Node::Dim(_));
    let get_param = |index: u16| &graph.signature.params[usize::from(index)];
    for node in &graph.nodes {
        let (mut permitted_dim_uses, mut dim_uses) = (0, 0);
        match *node {
            Node::Extent { param, .. } if get_param(param).kind != ParamKind::Slice => return None,
            Node::Load(Place { buffer: Buffer::Param(param), ref path })
                if let ParamKind::View(axes) = get_param(param).kind =>
            {
                let is_own_axis = |(axis, projection): (u8, &Projection)| matches!(projection, Projection::Index(index) if graph.nodes[index.index()] == Node::Dim(axis));
                (usize::from(axes) == rank && (0..axes).zip(path).all(is_own_axis)).then_some(())?;
                offsets.push(get_param(param).offset);
                permitted_dim_uses = rank;
            }
            _ => {}
        }
        node.clone().map_operands(|operand| {
            dim_uses += usize::from(is_dim(operand));
            operand
        });
        (dim_uses == permitted_dim_uses).then_some(())?;
    }
    offsets.sort_unstable();
    offsets.dedup();
    (!graph.results.iter().copied().any(is_dim)).then(|| offsets.into())
}
