//! Builds a graph. The linker and the run-time builder both do so through [`GraphBuilder`].
//!
//! The graph has only scalars. [`Emitter`] appends its nodes and control flow, and [`GraphBuilder`] implements Rust's
//! aggregates, places and references on top of those, as [`Value`]s. The caller checks types.

mod access;
mod aggregates;
mod comparisons;
mod emitter;
mod locals;
mod loops;
mod numeric;
mod options;
mod pointers;
mod storage;
mod types;
mod value;

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

pub use self::emitter::{Emitter, TypedNode, TypedVar};
use self::locals::LocalAllocator;
pub use self::loops::CountedLoop;
pub use self::numeric::Method;
use self::options::DeferredPlace;
use self::pointers::Pointer;
pub use self::types::{AggregateKind, ValueType};
pub use self::value::{Memory, Value};
use super::{Buffer, Graph, GraphError, Node, NodeId, SourceLocation, Table};
use crate::limits::{self, MAX_NODES, MAX_PARAMS, MAX_RESULT_SCALARS};
use crate::types::{Layout, MAX_DIMS, Param, ParamKind, Scalar};

/// The result of an operation of a [`GraphBuilder`].
pub type BuildResult<T = Value> = Result<T, GraphError>;

/// A graph under construction.
#[derive(Default)]
pub struct GraphBuilder {
    /// Emits scalar operations and control flow.
    pub emit: Emitter,
    locals: LocalAllocator,
    pointers: Vec<Pointer>,
    deferred_places: Vec<DeferredPlace>,
    /// The header of the outermost loop that has read a pointer before all of its targets were known, or a deferred
    /// place before it was allocated.
    stale_loop: Option<NodeId>,
    /// The indices of the graph's source locations, hashed by line.
    location_indices: HashTable<u16>,
    /// The indices of the graph's tables, each with the hash of its contents.
    table_indices: HashTable<(u64, u16)>,
    hasher: RandomState,
    /// The number of scalars in the outputs that have been declared.
    output_scalar_count: usize,
}

/// A state that [`GraphBuilder::roll_back`] restores.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    node_count: usize,
    local_count: usize,
}

impl GraphBuilder {
    /// Starts the graph of the kernel `name`.
    pub fn new(name: String) -> Self {
        let mut builder = Self::default();
        builder.emit.graph.name = name;
        builder
    }

    /// The graph so far, without its locals.
    pub fn graph(&self) -> &Graph {
        &self.emit.graph
    }

    /// Returns the index of a source location, for [`Emitter::location`].
    pub fn intern_location(&mut self, file: &str, line: u32) -> BuildResult<u16> {
        let hash_line = |line: u32| u64::from(line).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let locations = &mut self.emit.graph.locations;
        let is_equal = |other: &SourceLocation| other.line == line && other.file == file;
        if let Some(&index) = self.location_indices.find(hash_line(line), |&k| is_equal(&locations[usize::from(k)])) {
            return Ok(index);
        }
        limits::check("the number of source lines", locations.len() + 1, u16::MAX.into())?;
        let index = locations.len() as u16;
        locations.push(SourceLocation { file: file.into(), line });
        self.location_indices.insert_unique(hash_line(line), index, |&k| hash_line(locations[usize::from(k)].line));
        Ok(index)
    }

    /// Returns the value of `table`. Tables with equal contents are stored once.
    pub fn intern_table(&mut self, table: Table) -> BuildResult {
        let (ty, hash) = (ValueType::from(&table.layout), self.hasher.hash_one((&table.layout, &table.bytes)));
        let tables = &self.emit.graph.tables;
        let is_equal = |other: &Table| other.bytes == table.bytes && other.layout == table.layout;
        if let Some(&(_, index)) = self.table_indices.find(hash, |&(_, k)| is_equal(&tables[usize::from(k)])) {
            return Ok(Value::from_buffer(Buffer::Table(index), ty));
        }
        let index = tables.len();
        self.check_limit("the number of tables", index + 1, 1 << u16::BITS)?;
        self.emit.graph.tables.push(table);
        self.table_indices.insert_unique(hash, (hash, index as u16), |&(hash, _)| hash);
        Ok(Value::from_buffer(Buffer::Table(index as u16), ty))
    }

    /// Declares the next `Dim`, and returns the element's position along it.
    pub fn declare_dim(&mut self, name: &str) -> BuildResult {
        let axis = self.graph().signature.dims.len();
        self.check_limit("the number of `Dim`s", axis + 1, MAX_DIMS)?;
        self.emit.graph.signature.dims.push(name.into());
        Ok(self.emit.push_value(Scalar::U64, Node::Dim(axis as u8)).into())
    }

    /// Declares the next parameter, and returns its value.
    pub fn declare_param(&mut self, param: Param) -> BuildResult {
        let index = self.graph().signature.params.len();
        self.check_limit("the number of parameters", index + 1, MAX_PARAMS)?;
        param.verify()?;
        let (index, ty) = (index as u16, ValueType::from(&param.layout));
        let place = match param.kind {
            ParamKind::Value => Value::from_buffer(Buffer::Param(index), ty),
            kind => Value::View { param: index, rank: kind.rank() as u8, element: ty },
        };
        self.emit.graph.signature.params.push(param);
        self.read(place)
    }

    /// Declares the next output, and returns its value before the run.
    pub fn declare_previous(&mut self, layout: Layout) -> BuildResult {
        let mut next_field = self.output_scalar_count as u32;
        self.output_scalar_count += layout.verify()?;
        self.check_limit("the number of primitives in the result", self.output_scalar_count, MAX_RESULT_SCALARS)?;
        let value = self.load_previous(&ValueType::from(&layout), &mut next_field)?;
        self.emit.graph.signature.outputs.push(layout);
        Ok(value)
    }

    /// Returns the graph whose `outputs` consist of the scalars `results`. An output that
    /// [`GraphBuilder::declare_previous`] has declared keeps that layout.
    pub fn finish(self, results: &[TypedNode], outputs: Vec<Layout>) -> BuildResult<Graph> {
        let mut graph = self.emit.graph;
        graph.results = results.iter().map(|result| result.node).collect();
        let declared_count = graph.signature.outputs.len();
        graph.signature.outputs.extend(outputs.into_iter().skip(declared_count));
        self.locals.finish(&mut graph)?;
        Ok(graph)
    }

    /// The current state.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { node_count: self.emit.node_count(), local_count: self.locals.len() }
    }

    /// Removes the nodes and frees the locals that were added since `checkpoint`.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.emit.truncate(checkpoint.node_count);
        self.locals.roll_back(checkpoint.local_count, checkpoint.node_count);
    }

    /// Rolls back to `checkpoint` if a loop that began after it must be built again, and returns whether it did.
    ///
    /// That is necessary if the loop reads a slice variable, and then points it at a new target.
    pub fn roll_back_stale_loop(&mut self, checkpoint: Checkpoint) -> bool {
        let stale_loop = self.stale_loop.take_if(|header| header.index() >= checkpoint.node_count);
        stale_loop.inspect(|_| self.roll_back(checkpoint)).is_some()
    }

    /// Fails if `actual` exceeds `limit`, with an error that names the current source location.
    #[inline]
    pub fn check_limit(&self, quantity: &'static str, actual: usize, limit: usize) -> BuildResult<()> {
        limits::check(quantity, actual, limit).map_err(|error| self.graph().locate(error, self.emit.location).into())
    }

    /// Fails if the graph, or a count that the caller bounds with it, exceeds [`MAX_NODES`].
    #[inline]
    pub fn check_node_count(&self, other_count: usize) -> BuildResult<()> {
        self.check_limit("the number of nodes", other_count.max(self.emit.node_count()), MAX_NODES)
    }

    /// The error for an `operation`, such as "index", that is not defined on the type of `operand`.
    #[cold]
    pub fn type_error(&self, operation: impl std::fmt::Display, operand: &Value) -> GraphError {
        self.error(format_args!("a kernel cannot {operation} {}", operand.type_name()))
    }

    /// An error with this `message` and the current source location.
    #[cold]
    pub fn error(&self, message: impl std::fmt::Display) -> GraphError {
        GraphError::Unsupported(match self.graph().locations.get(usize::from(self.emit.location)) {
            Some(location) => format!("{message}, at {location}"),
            None => message.to_string(),
        })
    }

    /// Returns `value` if it is a scalar, and otherwise a [type error](GraphBuilder::type_error) for `operation`.
    pub fn expect_scalar(&self, operation: &str, value: &Value) -> BuildResult<TypedNode> {
        if let Value::Scalar(scalar) = *value { Ok(scalar) } else { Err(self.type_error(operation, value)) }
    }
}
