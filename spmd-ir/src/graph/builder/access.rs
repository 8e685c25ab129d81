//! Projections: fields, elements, sub-slices, references and lengths.

use smallvec::SmallVec;

use super::value::try_map;
use super::{AggregateKind, BuildResult, Emitter, GraphBuilder, Memory, TypedNode, Value, ValueType};
use crate::graph::{Buffer, CheckKind, Node, Place, Projection};
use crate::types::{Binary, Compare, Scalar};

impl GraphBuilder {
    /// The place of the field or the array element at a constant `index`.
    pub fn project_field(&mut self, base: &Value, index: usize) -> BuildResult {
        match base {
            Value::Aggregate(_, fields) if let Some(field) = fields.get(index) => Ok(field.clone()),
            Value::Memory(memory)
                if let Some(ty) = memory.ty.as_option_of_scalar()
                    && !matches!(memory.place.buffer, Buffer::Local(_)) =>
            {
                let load_field = |emit: &mut Emitter, field: u16, ty| {
                    let mut place = memory.place.clone();
                    place.path.push(Projection::Field(field));
                    emit.push_value(ty, Node::Load(place))
                };
                Ok(self.emit.load_option_field(ty, index, load_field).into())
            }
            Value::Memory(memory)
                if let ValueType::Fields(_, types) = &memory.ty
                    && let Some(ty) = types.get(index) =>
            {
                Ok(memory.project(Projection::Field(index as u16), ty))
            }
            Value::Reference(referent) => self.project_field(referent, index),
            Value::Choice(selector, alternatives) => {
                Ok(Value::Choice(*selector, try_map(alternatives, |base| self.project_field(base, index))?))
            }
            _ => {
                let index = self.emit.usize_constant(index);
                self.project_element(base, &[index])
            }
        }
    }

    /// The value of the field or the array element at a constant `index`.
    pub fn read_field(&mut self, base: &Value, index: usize) -> BuildResult {
        let field = self.project_field(base, index)?;
        self.read(field)
    }

    /// The place of the element at `indices`, one for each axis. The caller ensures that they are in bounds.
    pub fn project_element(&mut self, base: &Value, indices: &[TypedNode]) -> BuildResult {
        Ok(match (base, indices) {
            (Value::View { param, rank, element }, _) if indices.len() == usize::from(*rank) => {
                let path = indices.iter().map(|index| Projection::Index(index.node)).collect();
                let place = Place { buffer: Buffer::Param(*param), path };
                Value::Memory(Box::new(Memory { place, ty: element.clone(), is_mutable: false }))
            }
            (Value::Memory(memory), [index]) if let ValueType::Array(ty, _) = &memory.ty => {
                memory.project(Projection::Index(index.node), ty)
            }
            (Value::Aggregate(AggregateKind::Array, elements), &[index]) => match self.emit.as_constant(index) {
                // An index that is out of bounds faults before the element is used.
                Some(index) => elements[(index as usize).min(elements.len() - 1)].clone(),
                None => Value::Choice(index, elements.clone()),
            },
            (Value::Reference(referent), _) => self.project_element(referent, indices)?,
            (Value::Slice { base, start, .. }, &[index]) => {
                let index = self.emit.binary(Binary::Add, *start, index);
                self.project_element(base, &[index])?
            }
            (Value::Choice(selector, alternatives), _) => {
                Value::Choice(*selector, try_map(alternatives, |base| self.project_element(base, indices))?)
            }
            _ => return Err(self.type_error("index", base)),
        })
    }

    /// The place `base[index]`, where the index of a view is an array or a tuple.
    ///
    /// The caller reads or writes it next, because a scalar in memory is bounds-checked only by that access.
    pub fn index(&mut self, base: &Value, index: Value) -> BuildResult {
        let indices: SmallVec<TypedNode, 4> =
            if let Value::Scalar(index) = index { [index].into() } else { self.flatten(index)?.into() };
        let element = self.project_element(base, &indices)?;
        let is_checked = matches!(&element, Value::Memory(memory) if matches!(memory.ty, ValueType::Scalar(_)))
            && !matches!(base, Value::Slice { .. });
        for (axis, &index) in (0..).zip(&indices).filter(|_| !is_checked) {
            let len = self.extent(base, axis)?;
            if self.emit.as_constant(index).zip(self.emit.as_constant(len)).is_none_or(|(index, len)| index >= len) {
                let is_in_bounds = self.emit.compare(Compare::Lt, index, len);
                self.emit.push(Node::Check(is_in_bounds.node, CheckKind::Index(index.node, len.node)));
            }
        }
        Ok(element)
    }

    /// The place `base[start..end]`, or `base[start..=end]` if `is_inclusive`.
    pub fn subslice(
        &mut self,
        base: Value,
        start: Option<TypedNode>,
        end: Option<TypedNode>,
        is_inclusive: bool,
    ) -> BuildResult {
        if start.is_none() && end.is_none() {
            return Ok(base.dereference());
        }
        let len = self.extent(&base, 0)?;
        let (start, end) = (start.unwrap_or_else(|| self.emit.usize_constant(0)), end.unwrap_or(len));
        let is_in_bounds = self.emit.compare(if is_inclusive { Compare::Lt } else { Compare::Le }, end, len);
        let end = if is_inclusive { self.emit.binary_imm(Binary::Add, end, 1) } else { end };
        let is_ordered = self.emit.compare(Compare::Le, start, end);
        for condition in [is_ordered, is_in_bounds] {
            self.emit.push(Node::Check(condition.node, CheckKind::Range(start.node, end.node, len.node)));
        }
        let len = self.emit.range_length(start, end);
        self.subslice_unchecked(base, start, len)
    }

    /// The `len` elements of `base` from `start` on. The caller ensures that they are in bounds.
    pub fn subslice_unchecked(&mut self, base: Value, start: TypedNode, len: TypedNode) -> BuildResult {
        Ok(match base {
            Value::Reference(base) => Value::Slice { base, start, len },
            Value::Slice { base, start: offset, .. } => {
                Value::Slice { base, start: self.emit.binary(Binary::Add, offset, start), len }
            }
            Value::Choice(selector, alternatives) if base.is_reference() => {
                Value::Choice(selector, try_map(alternatives, |base| self.subslice_unchecked(base, start, len))?)
            }
            base => Value::Slice { base: Box::new(base), start, len },
        })
    }

    /// `&place`. A reference to a reference is that reference, because deref coercions are invisible here. The caller
    /// must therefore know from the types whether a dereference yields a value or another reference.
    pub fn borrow(&mut self, place: Value) -> BuildResult {
        let place = self.resolve_pointers(place);
        if place.is_reference() || !place.contains_array() {
            return self.read(place);
        }
        Ok(Value::Reference(Box::new(self.read_variables(place)?)))
    }

    /// `place` with its variables read, and its memory not copied.
    pub fn read_variables(&mut self, place: Value) -> BuildResult {
        Ok(match place {
            Value::Memory(_) => place,
            Value::Aggregate(kind, fields) => Value::Aggregate(kind, try_map(fields, |f| self.read_variables(f))?),
            Value::Choice(selector, alternatives) if !place.is_in_registers() => {
                Value::Choice(selector, try_map(alternatives, |place| self.read_variables(place))?)
            }
            _ => self.read(place)?,
        })
    }

    /// The number of elements of `base` along `axis`.
    pub fn extent(&mut self, base: &Value, axis: u8) -> BuildResult<TypedNode> {
        match (base, base.shape()) {
            (_, Some((AggregateKind::Array, len))) if axis == 0 => Ok(self.emit.usize_constant(len)),
            (&Value::View { param, .. }, _) => Ok(self.emit.push_value(Scalar::U64, Node::Extent { param, axis })),
            (&Value::Slice { len, .. }, _) if axis == 0 => Ok(len),
            (Value::Choice(selector, alternatives), _) => {
                let extents = try_map(alternatives, |base| self.extent(base, axis).map(Value::Scalar))?;
                let extent = self.read(Value::Choice(*selector, extents))?;
                self.expect_scalar("take a length from", &extent)
            }
            _ => Err(self.type_error(format_args!("take the length of axis {axis} of"), base)),
        }
    }
}
