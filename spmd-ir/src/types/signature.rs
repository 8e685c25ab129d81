//! A kernel's parameters and outputs, and the layout of a call's arguments.
//!
//! Arguments travel in two blocks of bytes. Each parameter starts at its [`Param::offset`] in one of them:
//!
//! | kind | in the argument block | in the constant block |
//! |---|---|---|
//! | value | the value, or a pointer to it if it exceeds [`MAX_INLINE_BYTES`] | the value, with zeroed padding |
//! | slice | pointer, length | offset of the elements in this block, length |
//! | view | pointer to element 0, an extent per axis, a signed stride per axis in elements | not allowed |
//!
//! Pointers, offsets, lengths and strides take eight bytes each.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::types::{Layout, Scalar};

/// The maximum number of `Dim`s of a kernel, and of axes of a view.
pub const MAX_DIMS: usize = 4;
/// The maximum number of outputs of a kernel.
pub const MAX_OUTPUTS: usize = 8;
/// The maximum size of a value that is copied into the argument block.
pub const MAX_INLINE_BYTES: usize = 128;

/// A kernel's parameters and results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The parameters that a caller passes, in order.
    pub params: Vec<Param>,
    /// The names of the `Dim` parameters, outermost first.
    pub dims: Vec<String>,
    /// The element type of each output.
    pub outputs: Vec<Layout>,
}

/// A parameter that a caller passes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    /// Its name in the source.
    pub name: String,
    /// Whether it lies in the constant block, and is compiled in.
    pub constant: bool,
    /// Its offset in its block.
    pub offset: u32,
    /// Whether it is one value or many.
    pub kind: ParamKind,
    /// The type of the value, or of each element.
    pub layout: Layout,
}

/// Whether a parameter is one value or many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParamKind {
    /// One value.
    Value,
    /// A slice.
    Slice,
    /// A strided view with this many axes.
    View(u8),
}

impl ParamKind {
    /// The number of indices that select an element.
    pub fn rank(self) -> usize {
        match self {
            Self::Value => 0,
            Self::Slice => 1,
            Self::View(rank) => rank.into(),
        }
    }

    /// The type with such elements as Rust writes it, in backticks.
    pub fn type_name(self, element: &Layout) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::Value => write!(f, "`{element}`"),
            Self::Slice => write!(f, "`&[{element}]`"),
            Self::View(rank) => write!(f, "`ArrayView{rank}<{element}>`"),
        })
    }
}

impl Param {
    /// Whether it is a value that the argument block holds by pointer.
    pub fn is_indirect(&self) -> bool {
        self.kind == ParamKind::Value && !self.constant && self.layout.size as usize > MAX_INLINE_BYTES
    }

    /// Its size in its block.
    pub fn size_in_block(&self) -> usize {
        match self.kind {
            ParamKind::Value if self.is_indirect() => 8,
            ParamKind::Value => self.layout.size as usize,
            ParamKind::Slice => 16,
            ParamKind::View(rank) => 8 + 16 * usize::from(rank),
        }
    }

    /// The offset in the block of the extent of `axis`, for a slice or a view.
    pub fn extent_offset(&self, axis: usize) -> u32 {
        self.offset + 8 * (1 + axis as u32)
    }

    /// The offset in the block of the stride of `axis`, for a view.
    pub fn stride_offset(&self, axis: usize) -> u32 {
        self.extent_offset(self.kind.rank() + axis)
    }
}

/// One scalar of a kernel's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarField {
    /// The index of its output.
    pub output: u8,
    /// Its offset within an element of that output.
    pub offset: u32,
    /// Its type.
    pub ty: Scalar,
}

impl Signature {
    /// The scalars of all outputs, in declaration order.
    pub fn scalar_fields(&self) -> Vec<ScalarField> {
        let mut scalar_fields = Vec::new();
        for (output, layout) in (0..).zip(&self.outputs) {
            layout.for_each_scalar(0, &mut |offset, scalar| {
                scalar_fields.extend(scalar.as_scalar().map(|ty| ScalarField { output, offset, ty }));
            });
        }
        scalar_fields
    }
}
