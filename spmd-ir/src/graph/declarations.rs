//! Verifies a graph's declarations: the signature, the layouts, the tables and the locals.

use super::{Graph, GraphError};
use crate::limits::{
    self, MAX_ALIGN, MAX_BYTES, MAX_LAYOUT_DEPTH, MAX_LOCAL_BYTES, MAX_PARAMS, MAX_RESULT_SCALARS, MAX_VARS,
};
use crate::types::{Layout, LayoutKind, MAX_DIMS, MAX_OUTPUTS, Param, ParamKind, Signature};

fn require(condition: bool, problem: &'static str) -> Result<(), GraphError> {
    if condition { Ok(()) } else { Err(GraphError::Declaration(problem)) }
}

pub(super) fn verify(graph: &Graph) -> Result<(), GraphError> {
    verify_signature(&graph.signature)?;
    limits::check("the number of variables", graph.vars.len(), MAX_VARS)?;
    let (mut table_bytes, mut local_bytes) = (0, 0);
    for table in &graph.tables {
        verify_layout(&table.layout, 0)?;
        require(table.bytes.len() == table.layout.size as usize, "a table is not the size of its type")?;
        table_bytes += table.bytes.len().next_multiple_of(64);
    }
    for local in &graph.locals {
        local_bytes += verify_layout(local, 0)?.max(local.size.next_multiple_of(8) as usize);
    }
    limits::check("the total size in bytes of the tables", table_bytes, MAX_BYTES)?;
    limits::check("the total size in bytes of the local arrays", local_bytes, MAX_LOCAL_BYTES)?;
    require(graph.node_locations.len() == graph.nodes.len(), "nodes and their source locations differ in number")?;
    let exists = |&location: &u16| usize::from(location) < graph.locations.len();
    require(graph.node_locations.iter().all(exists), "a node's source location is missing")
}

fn verify_signature(signature: &Signature) -> Result<(), GraphError> {
    require(!signature.dims.is_empty(), "a kernel needs a `Dim`")?;
    require(!signature.outputs.is_empty(), "a kernel needs an output")?;
    limits::check("the number of `Dim`s", signature.dims.len(), MAX_DIMS)?;
    limits::check("the number of outputs", signature.outputs.len(), MAX_OUTPUTS)?;
    limits::check("the number of parameters", signature.params.len(), MAX_PARAMS)?;
    let scalar_count = signature.outputs.iter().map(|output| verify_layout(output, 0)).sum::<Result<_, _>>()?;
    limits::check("the number of primitives in the result", scalar_count, MAX_RESULT_SCALARS)?;
    for constant in [false, true] {
        let block = signature.params.iter().filter(|param| param.constant == constant);
        let spans = block.map(|param| Ok((param.offset as usize, verify_param(param)?)));
        let size = find_end_if_disjoint(spans.collect::<Result<_, GraphError>>()?);
        let size = size.ok_or(GraphError::Declaration("parameters overlap"))?;
        limits::check("the size in bytes of the arguments", size, MAX_BYTES)?;
    }
    Ok(())
}

impl Param {
    /// Checks that its kind and its layout are well-formed and within the limits.
    pub fn verify(&self) -> Result<(), GraphError> {
        verify_param(self).map(drop)
    }
}

impl Layout {
    /// Checks that the layout is well-formed and within the limits. Returns an upper bound on its scalar count.
    pub fn verify(&self) -> Result<usize, GraphError> {
        verify_layout(self, 0)
    }
}

/// Returns the size of `param` in its argument block.
fn verify_param(param: &Param) -> Result<usize, GraphError> {
    verify_layout(&param.layout, 0)?;
    let words = match param.kind {
        ParamKind::Value => return Ok(param.size_in_block()),
        ParamKind::Slice => 2,
        ParamKind::View(rank) => {
            require((1..=MAX_DIMS).contains(&rank.into()), "a view has one to four axes")?;
            require(!param.constant, "a view cannot be constant")?;
            1 + 2 * usize::from(rank)
        }
    };
    require(param.offset.is_multiple_of(8), "a slice or view parameter is not aligned")?;
    Ok(8 * words)
}

/// Returns the scalar count. An empty aggregate counts as one, so that the count bounds the time of a traversal.
fn verify_layout(layout: &Layout, depth: usize) -> Result<usize, GraphError> {
    let size = layout.size as usize;
    limits::check("the nesting of a type", depth, MAX_LAYOUT_DEPTH)?;
    limits::check("the size in bytes of a type", size, MAX_BYTES)?;
    limits::check("the alignment of a type", layout.align as usize, MAX_ALIGN)?;
    require(layout.align.is_power_of_two() && layout.size.is_multiple_of(layout.align), "a type's alignment is wrong")?;
    let (is_valid, scalar_count) = match &layout.kind {
        LayoutKind::Scalar(ty) => (layout.size == ty.bytes(), 1),
        LayoutKind::Enum(ty, variants) => {
            require(ty.is_int() && !variants.is_empty(), "an enum needs an integer type and a variant")?;
            require(variants.iter().all(|&(_, bits)| bits <= ty.all_ones()), "a variant does not fit its enum")?;
            (layout.size == ty.bytes(), 1)
        }
        LayoutKind::Array(element, len) => {
            let scalar_count = verify_layout(element, depth + 1)?;
            (size == element.size as usize * *len as usize, scalar_count * *len as usize)
        }
        LayoutKind::Fields(fields) => {
            let scalar_count =
                fields.iter().map(|field| verify_layout(&field.layout, depth + 1)).sum::<Result<_, _>>()?;
            limits::check("the number of fields", fields.len(), u16::MAX.into())?;
            let spans = fields.iter().map(|field| (field.offset as usize, field.layout.size as usize));
            (find_end_if_disjoint(spans.collect()).is_some_and(|end| end <= size), scalar_count)
        }
    };
    require(is_valid, "a type's fields overlap or do not fit its size")?;
    limits::check("the number of primitives in a type", scalar_count, MAX_BYTES)?;
    Ok(scalar_count.max(1))
}

/// Returns the end of the last `(start, size)` span, or `None` if two spans overlap.
fn find_end_if_disjoint(mut spans: Vec<(usize, usize)>) -> Option<usize> {
    spans.sort_unstable();
    spans.into_iter().try_fold(0, |end, (start, size)| (start >= end || size == 0).then_some(end.max(start + size)))
}
