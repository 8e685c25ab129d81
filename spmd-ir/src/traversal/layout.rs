//! What a traversal is specialized on: the short extents and the simple strides of a call.

use smallvec::SmallVec;

use crate::types::{MAX_DIMS, MAX_OUTPUTS};

/// The maximum number of views that a [`CallLayout`] describes.
pub const MAX_VIEWS: usize = 16;
/// An axis of a view that has at most this many elements has a constant extent, so that loops over it are unrolled.
pub const MAX_CONSTANT_VIEW_EXTENT: u64 = 8;
/// An extent of the range, or a stride, is a constant up to this magnitude.
pub(super) const MAX_CONSTANT: u64 = 64;

/// What is known about a stride, in elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stride {
    /// Nothing.
    #[default]
    Unknown,
    /// Its value.
    Constant(i8),
    /// It equals the extent of the range on each axis whose bit is set.
    Extent(u8),
}

impl Stride {
    /// Classifies `stride` in a call whose range has `shape`.
    #[inline]
    pub fn classify(stride: i64, shape: &[u64]) -> Self {
        if stride.unsigned_abs() <= MAX_CONSTANT {
            return Self::Constant(stride as i8);
        }
        match shape.iter().rfold(0, |axes, &extent| axes << 1 | u8::from(extent == stride as u64)) {
            0 => Self::Unknown,
            axes => Self::Extent(axes),
        }
    }
}

/// What is known about one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewLayout {
    /// The extent of each axis, if it is at most [`MAX_CONSTANT_VIEW_EXTENT`].
    pub extents: [Option<u8>; MAX_DIMS],
    /// The stride of each axis.
    pub strides: [Stride; MAX_DIMS],
}

/// The facts about a call from which its traversal is chosen. Calls with equal layouts share their code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallLayout {
    /// The extent of the range on each axis, if it is short.
    pub extents: [Option<u8>; MAX_DIMS],
    /// Whether the range starts at 0 on each axis.
    pub starts_at_zero: [bool; MAX_DIMS],
    /// Each view parameter, in order.
    pub views: SmallVec<ViewLayout, MAX_VIEWS>,
    /// The strides of each output, if the sink stores.
    pub outputs: SmallVec<[Stride; MAX_DIMS], MAX_OUTPUTS>,
    /// Whether the result is independent of the order of the elements, unless one faults.
    pub can_reorder: bool,
}

impl CallLayout {
    /// Describes the range that starts at `start` and has `shape`.
    #[inline]
    pub fn set_range(&mut self, start: &[u64], shape: &[u64]) {
        for (axis, (&start, &extent)) in start.iter().zip(shape).enumerate() {
            self.extents[axis] = (extent <= MAX_CONSTANT).then_some(extent as u8);
            self.starts_at_zero[axis] = start == 0;
        }
    }
}
