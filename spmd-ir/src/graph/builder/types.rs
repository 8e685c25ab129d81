//! The types of values, and which of them are kept in memory.

use crate::types::{Field, Layout, LayoutKind, Scalar};
use std::sync::Arc;

/// An array of up to this many scalars is held in variables, and a larger one in memory.
const MAX_REGISTER_SCALARS: u64 = 16;
/// The same for an array with run-time indices. Scalar replacement, which knows the indices better, may undo that.
const MAX_INDEXED_REGISTER_SCALARS: u64 = 4;

/// A [`Layout`] without offsets, which is cheap to clone. An enum is its discriminant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// A primitive or an enum.
    Scalar(Scalar),
    /// An array: its element and its length.
    Array(Arc<ValueType>, u32),
    /// A struct or a tuple.
    Fields(AggregateKind, Arc<[ValueType]>),
}

/// The kind of an aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AggregateKind {
    /// An array.
    Array,
    /// A tuple or a tuple struct.
    Tuple,
    /// A struct, with the names of its fields.
    Struct(Arc<[String]>),
    /// An `Option`: whether it is a `Some`, and its payload.
    Option,
    /// The state of the closure at this index among those of the linker.
    Closure(usize),
}

impl AggregateKind {
    /// The index of the field with this `name`.
    pub fn find_field(&self, name: &str) -> Option<usize> {
        if let Self::Struct(names) = self { names.iter().position(|other| other == name) } else { None }
    }
}

impl From<&Layout> for ValueType {
    fn from(layout: &Layout) -> Self {
        match &layout.kind {
            _ if let Some(ty) = layout.as_option() => {
                Self::Fields(AggregateKind::Option, [Scalar::Bool, ty].map(Self::Scalar).into())
            }
            LayoutKind::Scalar(ty) | LayoutKind::Enum(ty, _) => Self::Scalar(*ty),
            LayoutKind::Array(element, len) => Self::Array(Arc::new(Self::from(&**element)), *len),
            LayoutKind::Fields(fields) => Self::Fields(
                AggregateKind::Struct(fields.iter().map(|field| field.name.clone()).collect()),
                fields.iter().map(|field| Self::from(&field.layout)).collect(),
            ),
        }
    }
}

impl ValueType {
    fn count_scalars(&self) -> u64 {
        match self {
            Self::Scalar(_) => 1,
            Self::Array(element, len) => element.count_scalars().saturating_mul((*len).into()),
            Self::Fields(_, fields) => fields.iter().map(Self::count_scalars).fold(0, u64::saturating_add),
        }
    }

    /// Whether this is an array or contains one.
    pub(super) fn contains_array(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Array(..) => true,
            Self::Fields(_, fields) => fields.iter().any(Self::contains_array),
        }
    }

    /// Whether this is an `Option` or contains one.
    pub(super) fn contains_option(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Array(element, _) => element.contains_option(),
            Self::Fields(kind, fields) => *kind == AggregateKind::Option || fields.iter().any(Self::contains_option),
        }
    }

    /// Whether this is an array that is held in memory. An empty one is, because only memory records its type.
    pub(super) fn needs_memory(&self) -> bool {
        matches!(self, Self::Array(..)) && !(1..=MAX_REGISTER_SCALARS).contains(&self.count_scalars())
    }

    /// Whether this is an array that is better held in memory if it has run-time indices.
    pub(super) fn prefers_memory_when_indexed(&self) -> bool {
        matches!(self, Self::Array(..)) && self.count_scalars() > MAX_INDEXED_REGISTER_SCALARS
    }

    /// A layout with the fields in declaration order, for memory that only the kernel accesses.
    pub fn to_layout(&self) -> Layout {
        match self {
            Self::Scalar(ty) => Layout::scalar(*ty),
            Self::Array(element, len) => element.to_layout().array(*len),
            Self::Fields(kind, types) => {
                let (mut size, mut align) = (0u32, 1);
                let align_up = |size: u32, align| size.checked_next_multiple_of(align).unwrap_or(u32::MAX);
                let fields = types.iter().enumerate().map(|(index, ty)| {
                    let layout = ty.to_layout();
                    let offset = align_up(size, layout.align);
                    (size, align) = (offset.saturating_add(layout.size), align.max(layout.align));
                    let name =
                        if let AggregateKind::Struct(names) = kind { names[index].clone() } else { index.to_string() };
                    Field { name, offset, layout }
                });
                let kind = LayoutKind::Fields(fields.collect());
                Layout { size: align_up(size, align), align, kind }
            }
        }
    }
}
