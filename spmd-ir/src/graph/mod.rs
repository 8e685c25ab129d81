//! The typed graph: what one element computes, with helpers inlined.
//!
//! The macro and the run-time builder both produce this form, the interpreter runs it, and it is what gets saved.
//! A graph that passes verification is memory-safe by construction, because every access is checked.
//!
//! Nodes run in order. `If`, `Block` and `Loop` open a region that the matching `End` closes. A node may use only
//! earlier nodes of its own region or of an enclosing one; values leave a region through variables.

mod access;
pub mod builder;
mod bytes;
mod declarations;
mod fault;
mod interpret;
mod print;
mod verify;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(crate) use access::Access;
pub use fault::{Fault, FaultKind};
pub use interpret::{Inputs, Interpreter, Program};
pub(crate) use print::format_mnemonic;
pub use verify::{GraphError, Types};

use crate::limits::LimitError;
use crate::types::{Binary, Compare, Layout, LayoutKind, Scalar, Signature, Unary};

/// A kernel for one element.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// The kernel's name.
    pub name: String,
    /// Its parameters and outputs.
    pub signature: Signature,
    /// The type of each variable. A variable is zero until it is set.
    pub vars: Vec<Scalar>,
    /// The layout of each local (per-element memory). A local is zero-initialized.
    pub locals: Vec<Layout>,
    /// Constant data.
    pub tables: Vec<Table>,
    /// The code.
    pub nodes: Vec<Node>,
    /// For each node, an index into [`Graph::locations`].
    pub node_locations: Vec<u16>,
    /// The source locations of the nodes.
    pub locations: Vec<SourceLocation>,
    /// The value of each of the signature's [scalar fields](Signature::scalar_fields), defined in the outermost region.
    /// For an enum, a value that is not a valid discriminant denotes the first variant.
    pub results: Vec<NodeId>,
}

impl Graph {
    /// For each `If`, `Else`, `Block` and `Loop` of a verified graph, the index of the `Else` or `End` that closes its
    /// region. For each `End`, the index of the region's header.
    pub(crate) fn match_region_markers(&self) -> Vec<usize> {
        let mut markers = vec![0; self.nodes.len()];
        let mut open = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if matches!(node, Node::Else | Node::End) {
                let header = open.pop().expect("regions nest");
                (markers[header], markers[index]) = (index, header);
            }
            if matches!(node, Node::If(_) | Node::Else | Node::Block | Node::Loop) {
                open.push(index);
            }
        }
        markers
    }

    /// Adds the source location with the index `location` to `error`.
    #[cold]
    pub(crate) fn locate(&self, error: LimitError, location: u16) -> LimitError {
        LimitError { location: self.locations.get(usize::from(location)).map(|l| l.to_string().into()), ..error }
    }

    /// Returns each enum result's index in [`Graph::results`], with its valid discriminants.
    pub(crate) fn find_enum_results(&self) -> Vec<(usize, Vec<u64>)> {
        let (mut enums, mut index) = (Vec::new(), 0);
        for output in &self.signature.outputs {
            output.for_each_scalar(0, &mut |_, scalar| {
                if let LayoutKind::Enum(_, variants) = &scalar.kind {
                    enums.push((index, variants.iter().map(|&(_, bits)| bits).collect()));
                }
                index += 1;
            });
        }
        enums
    }
}

/// A line of the user's source code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    /// The file, as `file!()` returns it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
}

/// Constant data, such as a `const` array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// Its name in the source.
    pub name: String,
    /// Its type.
    pub layout: Layout,
    /// Its value, with zeroed padding.
    pub bytes: Vec<u8>,
}

/// An index into [`Graph::nodes`], which also denotes the node's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into [`Graph::vars`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VarId(pub u32);

impl VarId {
    /// The index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One instruction of a kernel. Every value is a [`Scalar`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    /// A literal's type and bits.
    Const(Scalar, u64),
    /// The element's position along an axis, as a `u64`.
    Dim(u8),
    /// The length of a slice parameter, or of an axis of a view, as a `u64`.
    Extent {
        /// The parameter.
        param: u16,
        /// The axis; 0 for a slice.
        axis: u8,
    },
    /// The value of a [scalar field](Signature::scalar_fields) of the outputs before the run.
    Previous(u32),
    /// An operation on one value.
    Unary(Unary, NodeId),
    /// An operation on two values of one type, shifts too. Integer division faults where Rust's would panic.
    Binary(Binary, NodeId, NodeId),
    /// A comparison of two values of one type.
    Compare(Compare, NodeId, NodeId),
    /// The second value if the first is true, else the third.
    Select(NodeId, NodeId, NodeId),
    /// `a * b + c`, rounded once.
    MulAdd(NodeId, NodeId, NodeId),
    /// Rust's `as`.
    Cast(Scalar, NodeId),
    /// The same bits as another number type of the same size.
    Bitcast(Scalar, NodeId),
    /// The value of a variable.
    Get(VarId),
    /// Assigns to a variable.
    Set(VarId, NodeId),
    /// Loads a scalar. Faults if an index is out of bounds.
    Load(Place),
    /// Stores a scalar to a [`Buffer::Local`]. Faults if an index is out of bounds.
    Store(Place, NodeId),
    /// Faults unless the `bool` is true.
    Check(NodeId, CheckKind),
    /// Opens a region that runs if the `bool` is true.
    If(NodeId),
    /// Closes the region of an `If`, and opens the one that runs if its condition is false. It is optional.
    Else,
    /// Opens a region that runs once.
    Block,
    /// Opens a region that repeats.
    Loop,
    /// Closes the innermost region.
    End,
    /// Jumps past the end of an enclosing `Block` or `Loop`.
    Break(NodeId),
    /// Jumps to the start of an enclosing `Loop`.
    Continue(NodeId),
}

impl Node {
    /// Applies `map` to each operand of the node, including the labels of jumps.
    pub fn map_operands(mut self, mut map: impl FnMut(NodeId) -> NodeId) -> Self {
        let mut update = |node: &mut NodeId| *node = map(*node);
        if let Self::Load(place) | Self::Store(place, _) = &mut self {
            for projection in &mut place.path {
                if let Projection::Index(index) = projection {
                    update(index);
                }
            }
        }
        match &mut self {
            Self::Unary(_, a) | Self::Cast(_, a) | Self::Bitcast(_, a) | Self::Set(_, a) | Self::Store(_, a) => {
                update(a)
            }
            Self::Check(a, CheckKind::Assert(_)) | Self::If(a) | Self::Break(a) | Self::Continue(a) => update(a),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => [a, b].into_iter().for_each(update),
            Self::Select(a, b, c) | Self::MulAdd(a, b, c) => [a, b, c].into_iter().for_each(update),
            Self::Check(a, CheckKind::Index(b, c)) => [a, b, c].into_iter().for_each(update),
            Self::Check(a, CheckKind::Range(b, c, d)) => [a, b, c, d].into_iter().for_each(update),
            Self::Const(..) | Self::Dim(_) | Self::Extent { .. } | Self::Previous(_) | Self::Get(_) | Self::Load(_) => {
            }
            Self::Else | Self::Block | Self::Loop | Self::End => {}
        }
        self
    }
}

/// A memory location: a buffer and a sequence of projections.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The base of the path.
    pub buffer: Buffer,
    /// One index for each axis of a slice or a view, then the projections into the layout.
    pub path: SmallVec<Projection, 2>,
}

/// Memory that a kernel can access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Buffer {
    /// One of [`Signature::params`], of any kind.
    Param(u16),
    /// One of [`Graph::tables`].
    Table(u16),
    /// One of [`Graph::locals`].
    Local(u16),
}

/// Selects an element or a field of an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Projection {
    /// The element at a `u64` index.
    Index(NodeId),
    /// The field with this index, in declaration order.
    Field(u16),
}

impl Projection {
    /// The index, if it selects an element.
    pub fn as_index(&self) -> Option<NodeId> {
        if let Self::Index(index) = *self { Some(index) } else { None }
    }
}

/// The fault that a failed [`Node::Check`] reports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckKind {
    /// An out-of-bounds index, and the length.
    Index(NodeId, NodeId),
    /// The start and end of an out-of-bounds range, and the length.
    Range(NodeId, NodeId, NodeId),
    /// A failed assertion or an explicit panic, with its message.
    Assert(Box<str>),
}
