//! Operations on whole aggregates: construction, flattening and selection.

use super::value::try_map;
use super::{AggregateKind, BuildResult, Emitter, GraphBuilder, TypedNode, Value, ValueType};
use crate::graph::{Node, Table};
use crate::types::Scalar;

impl GraphBuilder {
    /// `[element; len]`, of the array type `ty`.
    pub fn repeat(&mut self, element: Value, ty: &ValueType) -> BuildResult {
        let &ValueType::Array(_, len) = ty else { return Err(self.type_error("repeat", &element)) };
        if !ty.needs_memory() {
            return Ok(Value::Aggregate(AggregateKind::Array, vec![element; len as usize]));
        }
        let array = self.allocate_type(ty, false)?;
        self.fill_array(&array, len as usize, |_, _| Ok(element))?;
        self.read_final(array)
    }

    /// The array of `elements`.
    pub fn array(&mut self, elements: Vec<Value>) -> BuildResult {
        self.materialize(Value::Aggregate(AggregateKind::Array, elements), false)
    }

    /// Moves the arrays of the immutable `value` to memory, where their size or `is_indexed` calls for it.
    ///
    /// An array of constants becomes a table, and any other a local.
    pub fn materialize(&mut self, value: Value, is_indexed: bool) -> BuildResult {
        match value {
            Value::Aggregate(AggregateKind::Array, _) => {
                let Some(ty) = value.ty().filter(|ty| self.uses_memory(ty, is_indexed)) else { return Ok(value) };
                if let Some(table) = self.try_build_table(&value, &ty)? {
                    return self.intern_table(table);
                }
                let local = self.define(value, is_indexed)?;
                self.read_final(local)
            }
            Value::Aggregate(kind, fields) => {
                Ok(Value::Aggregate(kind, try_map(fields, |field| self.materialize(field, is_indexed))?))
            }
            value => Ok(value),
        }
    }

    /// The table that holds `array`, if all of its scalars are constants.
    fn try_build_table(&mut self, array: &Value, ty: &ValueType) -> BuildResult<Option<Table>> {
        // A table has Rust's layout of an `Option`, which is not that of a local.
        if !array.is_in_registers() || ty.contains_option() {
            return Ok(None);
        }
        let scalars = self.flatten(array.clone())?;
        let constants: Option<Vec<u64>> = scalars.iter().map(|&scalar| self.emit.as_constant(scalar)).collect();
        Ok(constants.map(|constants| {
            let layout = ty.to_layout();
            let (mut bytes, mut constants) = (vec![0; layout.size as usize], constants.into_iter());
            layout.for_each_scalar(0, &mut |offset, scalar| {
                let (bits, size) = (constants.next().unwrap_or_default().to_le_bytes(), scalar.size as usize);
                bytes[offset as usize..][..size].copy_from_slice(&bits[..size]);
            });
            Table { name: "literal".into(), layout, bytes }
        }))
    }

    /// The previous value of an output of type `ty`, whose first scalar is the output field at `*next_field`.
    pub(super) fn load_previous(&mut self, ty: &ValueType, next_field: &mut u32) -> BuildResult {
        let first_field = *next_field;
        let load_field =
            |emit: &mut Emitter, field: u16, ty| emit.push_value(ty, Node::Previous(first_field + u32::from(field)));
        match ty {
            _ if let Some(ty) = ty.as_option_of_scalar() => {
                *next_field += 2;
                let [is_some, payload] = [0, 1].map(|index| self.emit.load_option_field(ty, index, load_field));
                Ok(Value::option(is_some, payload.into()))
            }
            ValueType::Scalar(ty) => {
                *next_field += 1;
                Ok(load_field(&mut self.emit, 0, *ty).into())
            }
            ValueType::Array(_, 0) => self.allocate_type(ty, false),
            ValueType::Array(ty, len) => {
                let elements = try_map(0..*len, |_| self.load_previous(ty, next_field))?;
                self.array(elements)
            }
            ValueType::Fields(kind, types) => {
                Ok(Value::Aggregate(kind.clone(), try_map(&**types, |ty| self.load_previous(ty, next_field))?))
            }
        }
    }

    /// The value of each field or element of `aggregate`.
    pub fn read_fields(&mut self, aggregate: &Value) -> BuildResult<Vec<Value>> {
        let (_, len) = aggregate.shape().ok_or_else(|| self.type_error("destructure", aggregate))?;
        try_map(0..len, |index| self.read_field(aggregate, index))
    }

    /// Loads all of `value`, and returns it as nested aggregates of scalars.
    pub(super) fn scalarize(&mut self, value: Value) -> BuildResult {
        let Some((kind, len)) = value.shape() else { return self.read(value) };
        self.check_node_count(self.emit.node_count() + len)?;
        let fields = try_map(0..len, |index| self.project_field(&value, index).and_then(|f| self.scalarize(f)))?;
        Ok(Value::Aggregate(kind, fields))
    }

    /// The scalars of `value`, in declaration order.
    pub fn flatten(&mut self, value: Value) -> BuildResult<Vec<TypedNode>> {
        let (mut value, mut scalars) = (self.scalarize(value)?, Vec::new());
        if !value.is_in_registers() {
            return Err(self.type_error("compare or return", &value));
        }
        value.visit_nodes(&mut |&mut node, ty| scalars.push(TypedNode { node, ty }));
        Ok(scalars)
    }

    /// `a` if `condition` is true, else `b`.
    pub fn select(&mut self, condition: TypedNode, a: Value, b: Value) -> BuildResult {
        match (&a, &b, a.shape()) {
            (&Value::Scalar(a), &Value::Scalar(b), _) => Ok(self.emit.select(condition, a, b).into()),
            (.., Some((AggregateKind::Closure(_), _))) if a.shape() != b.shape() => {
                Err(self.error("a kernel cannot select a closure"))
            }
            (Value::Absent, other, _) | (other, Value::Absent, _) => Ok(other.clone()),
            (.., Some((kind, len)))
                if !a.is_reference() && !b.is_reference() && a.ty().is_none_or(|ty| !ty.needs_memory()) =>
            {
                let fields = try_map(0..len, |index| {
                    let (a, b) = (self.read_field(&a, index)?, self.read_field(&b, index)?);
                    self.select(condition, a, b)
                });
                Ok(Value::Aggregate(kind, fields?))
            }
            _ => {
                let selector = self.emit.cast(Scalar::U64, condition);
                self.read(Value::Choice(selector, vec![b, a]))
            }
        }
    }
}
