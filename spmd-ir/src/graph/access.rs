//! Resolves a [`Place`] against the layout of its buffer.

use smallvec::SmallVec;

use super::{Buffer, Graph, NodeId, Place, Projection};
use crate::types::{LayoutKind, MAX_DIMS, Scalar};

/// The location of a place within its buffer.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub buffer: Buffer,
    /// The index on each axis of a slice or a view.
    pub axes: SmallVec<NodeId, MAX_DIMS>,
    /// The index into each nested array, outermost first.
    pub subscripts: SmallVec<Subscript, 2>,
    /// The sum of the offsets of the projected fields, in bytes.
    pub offset: u32,
    /// The type of the accessed scalar.
    pub ty: Scalar,
}

/// An index into an array of `len` elements that are `stride` bytes apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subscript {
    pub index: NodeId,
    pub len: u32,
    pub stride: u32,
}

impl Graph {
    /// Resolves `place`, or returns `None` unless it denotes a scalar. The graph's declarations must be verified.
    pub(crate) fn resolve_place(&self, place: &Place) -> Option<Access> {
        let (rank, mut layout) = match place.buffer {
            Buffer::Param(k) => self.signature.params.get(usize::from(k)).map(|p| (p.kind.rank(), &p.layout))?,
            Buffer::Table(k) => (0, &self.tables.get(usize::from(k))?.layout),
            Buffer::Local(k) => (0, self.locals.get(usize::from(k))?),
        };
        let (axis_projections, layout_projections) = place.path.split_at_checked(rank)?;
        let axes = axis_projections.iter().map(Projection::as_index).collect::<Option<_>>()?;
        let (mut subscripts, mut offset) = (SmallVec::new(), 0);
        for projection in layout_projections {
            layout = match (*projection, &layout.kind) {
                (Projection::Index(index), LayoutKind::Array(element, len)) => {
                    subscripts.push(Subscript { index, len: *len, stride: element.size });
                    element
                }
                (Projection::Field(k), LayoutKind::Fields(fields)) => {
                    let field = fields.get(usize::from(k))?;
                    offset += field.offset;
                    &field.layout
                }
                _ => return None,
            };
        }
        Some(Access { buffer: place.buffer, axes, subscripts, offset, ty: layout.as_scalar()? })
    }

    /// Returns the offset of each local in an element's frame, and the frame's total size.
    pub(crate) fn compute_local_offsets(&self) -> (Vec<u32>, u32) {
        let mut size = 0;
        let starts = self.locals.iter().map(|local| {
            let start = size;
            size += local.size.next_multiple_of(8);
            start
        });
        (starts.collect(), size)
    }
}
