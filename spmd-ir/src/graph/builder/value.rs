//! Rust's values and places, in terms of the graph's scalars.

use std::fmt;
use std::sync::Arc;

use super::emitter::{TypedNode, TypedVar};
use super::types::{AggregateKind, ValueType};
use crate::graph::{Buffer, NodeId, Place, Projection};
use crate::types::{ParamKind, Scalar};

/// A place in a parameter, a table or a local. If it is an aggregate, its indices are known to be in bounds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub(super) place: Place,
    pub(super) ty: ValueType,
    /// Whether it may still be assigned to, so that reading it must copy it.
    pub(super) is_mutable: bool,
}

/// A value, or a place that holds one.
///
/// Memory is read as late as possible, so that only the fields that are used are loaded. A shared reference to a type
/// without arrays is represented by a copy of its referent, which cannot change while it is borrowed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A primitive or an enum.
    Scalar(TypedNode),
    /// A variable that holds a scalar.
    Variable(TypedVar),
    /// A variable that holds a reference, a slice or a view: an index among the builder's pointers.
    Pointer(usize),
    /// A tuple, a struct or a short array.
    Aggregate(AggregateKind, Vec<Value>),
    /// A place in memory.
    Memory(Box<Memory>),
    /// A slice or view parameter.
    View {
        /// The index of the parameter.
        param: u16,
        /// Its number of axes.
        rank: u8,
        /// The type of its elements.
        element: ValueType,
    },
    /// A reference to an array, or to an aggregate that contains one.
    Reference(Box<Value>),
    /// A sub-slice of an array or of a [`Value::View`].
    Slice {
        /// The array or view.
        base: Box<Value>,
        /// The index in `base` of the first element.
        start: TypedNode,
        /// The number of elements.
        len: TypedNode,
    },
    /// One of several alternatives, selected by a run-time index.
    Choice(TypedNode, Vec<Value>),
    /// The payload of an `Option` that is always `None`.
    Absent,
    /// The place for such a payload: an index among the builder's deferred places.
    Deferred(usize),
}

impl From<TypedNode> for Value {
    fn from(scalar: TypedNode) -> Self {
        Self::Scalar(scalar)
    }
}

impl Value {
    /// `()`.
    pub const UNIT: Self = Self::tuple(Vec::new());

    /// The tuple of `fields`.
    pub const fn tuple(fields: Vec<Self>) -> Self {
        Self::Aggregate(AggregateKind::Tuple, fields)
    }

    /// All of `buffer`, which is mutable if it is a local.
    pub(super) fn from_buffer(buffer: Buffer, ty: ValueType) -> Self {
        let place = Place { buffer, path: Default::default() };
        Self::Memory(Box::new(Memory { place, ty, is_mutable: matches!(buffer, Buffer::Local(_)) }))
    }

    /// The type, unless it is or contains a reference or an absent payload.
    pub fn ty(&self) -> Option<ValueType> {
        Some(match self {
            Self::Scalar(TypedNode { ty, .. }) | Self::Variable(TypedVar { ty, .. }) => ValueType::Scalar(*ty),
            Self::Aggregate(AggregateKind::Array, elements) => {
                ValueType::Array(Arc::new(elements.first()?.ty()?), elements.len() as u32)
            }
            Self::Aggregate(kind, fields) => {
                ValueType::Fields(kind.clone(), fields.iter().map(Self::ty).collect::<Option<_>>()?)
            }
            Self::Memory(memory) => memory.ty.clone(),
            Self::Choice(_, alternatives) => alternatives.first()?.ty()?,
            Self::Pointer(_) | Self::View { .. } | Self::Reference(_) | Self::Slice { .. } => return None,
            Self::Absent | Self::Deferred(_) => return None,
        })
    }

    /// Whether this is a value, a slice or a view, and the type of the value or of each element.
    pub fn classify(&self) -> Option<(ParamKind, ValueType)> {
        Some(match self {
            Self::View { rank: 1, element, .. } => (ParamKind::Slice, element.clone()),
            Self::View { rank, element, .. } => (ParamKind::View(*rank), element.clone()),
            Self::Reference(base) | Self::Slice { base, .. } => match base.classify()? {
                (ParamKind::Value, ValueType::Array(element, _)) => (ParamKind::Slice, (*element).clone()),
                other => other,
            },
            Self::Choice(_, alternatives) => alternatives.first()?.classify()?,
            value => (ParamKind::Value, value.ty()?),
        })
    }

    /// The type in Rust's syntax, in backticks.
    pub fn type_name(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.classify() {
            Some((kind, ty)) => write!(f, "{}", kind.type_name(&ty.to_layout())),
            None => f.write_str("a value that contains a slice"),
        })
    }

    /// The kind and the field count of an aggregate, or of the aggregate that a reference points at.
    pub fn shape(&self) -> Option<(AggregateKind, usize)> {
        match self {
            Self::Aggregate(kind, fields) => Some((kind.clone(), fields.len())),
            Self::Memory(memory) => match &memory.ty {
                ValueType::Scalar(_) => None,
                ValueType::Array(_, len) => Some((AggregateKind::Array, *len as usize)),
                ValueType::Fields(kind, fields) => Some((kind.clone(), fields.len())),
            },
            Self::Reference(referent) => referent.shape(),
            Self::Choice(_, alternatives) => alternatives.first()?.shape().filter(|(_, len)| {
                alternatives[1..].iter().all(|other| other.shape().is_some_and(|shape| shape.1 == *len))
            }),
            _ => None,
        }
    }

    /// The number of axes of an array, a slice or a view.
    pub fn rank(&self) -> u8 {
        match self {
            Self::View { rank, .. } => *rank,
            Self::Choice(_, alternatives) => alternatives[0].rank(),
            _ => 1,
        }
    }

    /// Whether this is a reference, a slice or a view.
    pub fn is_reference(&self) -> bool {
        match self {
            Self::View { .. } | Self::Reference(_) | Self::Slice { .. } => true,
            Self::Choice(_, alternatives) => alternatives.iter().any(Self::is_reference),
            _ => false,
        }
    }

    /// Whether this is an array, or contains one by value.
    pub(super) fn contains_array(&self) -> bool {
        match self {
            Self::Aggregate(AggregateKind::Array, _) => true,
            Self::Aggregate(_, children) | Self::Choice(_, children) => children.iter().any(Self::contains_array),
            Self::Memory(memory) => memory.ty.contains_array(),
            _ => false,
        }
    }

    /// Whether this is a place that can be written.
    pub fn is_assignable(&self) -> bool {
        match self {
            Self::Variable(_) | Self::Pointer(_) | Self::Deferred(_) => true,
            Self::Memory(memory) => memory.is_mutable,
            Self::Aggregate(_, fields) => fields.iter().all(Self::is_assignable),
            _ => false,
        }
    }

    /// Whether it can be read without a load.
    pub fn is_in_registers(&self) -> bool {
        match self {
            Self::Scalar(_) | Self::Variable(_) => true,
            Self::Aggregate(_, children) | Self::Choice(_, children) => children.iter().all(Self::is_in_registers),
            _ => false,
        }
    }

    /// `*self`. A slice, whose length is not part of its type, is represented like a reference to it.
    pub fn dereference(self) -> Self {
        match (self.shape(), self) {
            (_, Self::Reference(referent)) => *referent,
            (Some(_), Self::Choice(index, alternatives)) => {
                Self::Choice(index, alternatives.into_iter().map(Self::dereference).collect())
            }
            (_, other) => other,
        }
    }

    /// Marks the memory of this storage as never assigned to again.
    pub(super) fn freeze(&mut self) {
        self.visit(&mut |value| {
            if let Self::Memory(memory) = value {
                memory.is_mutable = false;
            }
        });
    }

    /// Calls `visitor` with this value and with each one inside it.
    pub(super) fn visit(&mut self, visitor: &mut impl FnMut(&mut Self)) {
        visitor(self);
        match self {
            Self::Aggregate(_, children) | Self::Choice(_, children) => {
                children.iter_mut().for_each(|child| child.visit(visitor));
            }
            Self::Reference(base) | Self::Slice { base, .. } => base.visit(visitor),
            _ => {}
        }
    }

    /// Calls `visitor` with each node that it refers to, and the node's type.
    pub(super) fn visit_nodes(&mut self, visitor: &mut impl FnMut(&mut NodeId, Scalar)) {
        self.visit(&mut |value| match value {
            Self::Scalar(scalar) | Self::Choice(scalar, _) => visitor(&mut scalar.node, scalar.ty),
            Self::Slice { start, len, .. } => [start, len].into_iter().for_each(|n| visitor(&mut n.node, n.ty)),
            Self::Memory(memory) => {
                for projection in &mut memory.place.path {
                    if let Projection::Index(index) = projection {
                        visitor(index, Scalar::U64);
                    }
                }
            }
            _ => {}
        });
    }
}

impl Memory {
    /// The field or element of type `ty` that `projection` selects.
    pub(super) fn project(&self, projection: Projection, ty: &ValueType) -> Value {
        let mut place = self.place.clone();
        place.path.push(projection);
        Value::Memory(Box::new(Self { place, ty: ty.clone(), is_mutable: self.is_mutable }))
    }
}

/// Applies `map` to each of `values`, and stops at the first error.
pub(super) fn try_map<T, E>(
    values: impl IntoIterator<Item = T>,
    map: impl FnMut(T) -> Result<Value, E>,
) -> Result<Vec<Value>, E> {
    values.into_iter().map(map).collect()
}
