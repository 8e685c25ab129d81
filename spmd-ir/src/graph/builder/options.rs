//! `Option`s, as a `bool` and a payload.
//!
//! A `None` has no payload, and so no type. The place for its payload is deferred: the first `Some` that is assigned
//! allocates it. A loop that reads the place before then is marked as stale, and is built again.

use super::{AggregateKind, BuildResult, Emitter, GraphBuilder, TypedNode, Value, ValueType};
use crate::graph::NodeId;
use crate::types::{Binary, Compare, Layout, LayoutKind, Scalar};

/// The state of a [`Value::Deferred`].
pub(super) struct DeferredPlace {
    place: Option<Value>,
    /// The node count when it was declared.
    declared_at: usize,
    /// The node count when it was last read.
    read_at: usize,
}

impl Value {
    /// The `Option` that holds `payload` if `is_some` is true.
    pub fn option(is_some: TypedNode, payload: Self) -> Self {
        Self::Aggregate(AggregateKind::Option, vec![is_some.into(), payload])
    }

    /// Whether this is an `Option`, or an aggregate that contains one.
    pub(super) fn contains_option(&self) -> bool {
        match self {
            Self::Aggregate(AggregateKind::Option, _) => true,
            Self::Aggregate(_, children) | Self::Choice(_, children) => children.iter().any(Self::contains_option),
            Self::Reference(referent) => referent.contains_option(),
            Self::Memory(memory) => memory.ty.contains_option(),
            _ => false,
        }
    }
}

impl ValueType {
    /// The type of the payload, if this is an `Option` of a scalar.
    pub(super) fn as_option_of_scalar(&self) -> Option<Scalar> {
        match self {
            Self::Fields(AggregateKind::Option, fields) if let [_, Self::Scalar(ty)] = fields[..] => Some(ty),
            _ => None,
        }
    }
}

impl Emitter {
    /// The field at `index` of an `Option<ty>` in Rust's layout, whose scalars `load_field` loads by index and type.
    ///
    /// The payload of a `None` is uninitialized, so it is not loaded.
    pub(super) fn load_option_field(
        &mut self,
        ty: Scalar,
        index: usize,
        load_field: impl Fn(&mut Self, u16, Scalar) -> TypedNode,
    ) -> TypedNode {
        let tag = load_field(self, 0, ty.unsigned());
        let is_some = self.compare_imm(Compare::Ne, tag, 0);
        if index == 0 {
            return is_some;
        }
        let zero = self.constant(ty, 0);
        let variable = self.define_variable(zero);
        self.begin_if(is_some);
        let payload = load_field(self, 1, ty);
        self.set(variable, payload);
        self.end_region();
        self.get(variable)
    }
}

impl GraphBuilder {
    /// The scalars of `value`, in the order and with the types of those of `layout`.
    pub fn flatten_to_layout(&mut self, value: Value, layout: &Layout) -> BuildResult<Vec<TypedNode>> {
        let ty = ValueType::from(layout);
        if !ty.contains_option() {
            return self.flatten(value);
        }
        if let Some(ty) = layout.as_option() {
            let (is_some, payload) = self.split_option(value)?;
            let payload = if payload == Value::Absent { self.emit.constant(ty, 0).into() } else { self.read(payload)? };
            return Ok(vec![self.emit.cast(ty.unsigned(), is_some), self.expect_scalar("return", &payload)?]);
        }
        let mut scalars = Vec::new();
        for (index, field) in self.read_fields(&value)?.into_iter().enumerate() {
            scalars.extend(match &layout.kind {
                LayoutKind::Array(element, _) => self.flatten_to_layout(field, element)?,
                LayoutKind::Fields(fields) => self.flatten_to_layout(field, &fields[index].layout)?,
                _ => unreachable!("only an aggregate contains an `Option`"),
            });
        }
        Ok(scalars)
    }

    /// Whether `option` is a `Some`, and the place of its payload, which is [`Value::Absent`] if it never is.
    pub fn split_option(&mut self, option: Value) -> BuildResult<(TypedNode, Value)> {
        // The payloads of the alternatives need not have one representation.
        let option = match option.dereference() {
            choice @ Value::Choice(..) => self.read(choice)?,
            option => option,
        };
        let is_some = self.read_field(&option, 0)?;
        let payload = match self.project_field(&option, 1)? {
            Value::Deferred(index) => self.resolve_deferred(index),
            payload => payload,
        };
        Ok((self.expect_scalar("match `Some` with", &is_some)?, self.resolve_pointers(payload)))
    }

    pub(super) fn declare_deferred(&mut self) -> Value {
        self.deferred_places.push(DeferredPlace { place: None, declared_at: self.emit.node_count(), read_at: 0 });
        Value::Deferred(self.deferred_places.len() - 1)
    }

    /// The place that has been allocated for the deferred place at `index`, or else [`Value::Absent`].
    pub(super) fn resolve_deferred(&mut self, index: usize) -> Value {
        let deferred = &mut self.deferred_places[index];
        deferred.read_at = self.emit.node_count();
        deferred.place.clone().unwrap_or(Value::Absent)
    }

    pub(super) fn write_deferred(&mut self, index: usize, value: Value) -> BuildResult<()> {
        let DeferredPlace { ref place, declared_at, read_at } = self.deferred_places[index];
        if let Some(place) = place.clone() {
            return self.write(&place, value);
        }
        let local_count = self.locals.len();
        let mut place = self.allocate(&value, false)?;
        // The place lives from its declaration on, so it also survives a rollback of the current loop.
        self.locals.retain_after(local_count);
        place.visit(&mut |part| match *part {
            Value::Pointer(pointer) => self.pointers[pointer].allocated_at = declared_at,
            Value::Deferred(inner) => self.deferred_places[inner].declared_at = declared_at,
            _ => self.locals.record_pointer(part, declared_at),
        });
        let has_stale_read = |header: &NodeId| (declared_at..read_at).contains(&header.index());
        let stale_loop = self.emit.open_loops().iter().copied().find(has_stale_read);
        self.stale_loop = stale_loop.into_iter().chain(self.stale_loop).min();
        self.deferred_places[index].place = Some(place.clone());
        self.write(&place, value)
    }

    /// Compares two `Option`s. Only the payloads of two `Some`s are read.
    pub(super) fn compare_options(&mut self, predicate: Compare, a: Value, b: Value) -> BuildResult<TypedNode> {
        let ((a_is_some, a), (b_is_some, b)) = (self.split_option(a)?, self.split_option(b)?);
        let by_variant = self.emit.compare(predicate, a_is_some, b_is_some);
        if a == Value::Absent || b == Value::Absent {
            return Ok(by_variant);
        }
        let (result, are_some) =
            (self.emit.define_variable(by_variant), self.emit.binary(Binary::And, a_is_some, b_is_some));
        self.emit.begin_if(are_some);
        let by_payload = self.compare(predicate, a, b)?;
        self.emit.set(result, by_payload);
        self.emit.end_region();
        Ok(self.emit.get(result))
    }
}
