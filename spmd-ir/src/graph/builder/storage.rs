//! Allocates, reads and writes places.

use super::value::try_map;
use super::{AggregateKind, BuildResult, GraphBuilder, TypedNode, Value, ValueType};
use crate::graph::{Buffer, Node};
use crate::limits::MAX_LOCAL_BYTES;
use crate::types::Compare;

/// With more locals than this, only arrays that need memory get it.
const MAX_OPTIONAL_LOCALS: usize = 64;

impl GraphBuilder {
    /// Allocates a place for values of the type of `value`. `is_indexed` tells whether it may have run-time indices.
    pub fn allocate(&mut self, value: &Value, is_indexed: bool) -> BuildResult {
        match (value.ty(), value) {
            (Some(ty), _) => self.allocate_type(&ty, is_indexed),
            (None, Value::Aggregate(kind, fields)) => {
                Ok(Value::Aggregate(kind.clone(), try_map(fields, |field| self.allocate(field, is_indexed))?))
            }
            (None, Value::Absent) => Ok(self.declare_deferred()),
            (None, _) => Ok(self.allocate_pointer()),
        }
    }

    /// Allocates a place for values of the type `ty`.
    pub fn allocate_type(&mut self, ty: &ValueType, is_indexed: bool) -> BuildResult {
        Ok(match ty {
            ValueType::Scalar(ty) => Value::Variable(self.emit.declare_variable(*ty)),
            _ if self.uses_memory(ty, is_indexed) => {
                let layout = ty.to_layout();
                self.check_limit("the size in bytes of a local array", layout.size as usize, MAX_LOCAL_BYTES)?;
                let local = self.locals.allocate(layout, self.emit.location);
                self.check_limit("the number of local arrays", local + 1, 1 << u16::BITS)?;
                Value::from_buffer(Buffer::Local(local as u16), ty.clone())
            }
            ValueType::Array(ty, len) => {
                Value::Aggregate(AggregateKind::Array, try_map(0..*len, |_| self.allocate_type(ty, false))?)
            }
            ValueType::Fields(kind, types) => {
                Value::Aggregate(kind.clone(), try_map(&**types, |ty| self.allocate_type(ty, is_indexed))?)
            }
        })
    }

    /// Whether `ty` is an array that is placed in memory.
    pub(super) fn uses_memory(&self, ty: &ValueType, is_indexed: bool) -> bool {
        ty.needs_memory() || is_indexed && ty.prefers_memory_when_indexed() && self.locals.len() < MAX_OPTIONAL_LOCALS
    }

    /// Allocates a place, and writes `value` to it.
    pub fn define(&mut self, value: Value, is_indexed: bool) -> BuildResult {
        let place = self.allocate(&value, is_indexed)?;
        self.write(&place, value)?;
        Ok(place)
    }

    /// Writes `value` to `result`, through which values leave a region. The first write allocates it.
    pub fn write_result(&mut self, result: &mut Option<Value>, value: Value) -> BuildResult<()> {
        match result {
            Some(place) => self.write(place, value),
            None => self.define(value, false).map(|place| *result = Some(place)),
        }
    }

    /// The value of `place`, which is not written again.
    pub fn read_final(&mut self, mut place: Value) -> BuildResult {
        place.freeze();
        self.read(place)
    }

    /// The current value of `place`, which later writes do not change.
    pub fn read(&mut self, place: Value) -> BuildResult {
        Ok(match place {
            Value::Variable(var) => self.emit.get(var).into(),
            Value::Pointer(_) => self.resolve_pointers(place),
            Value::Deferred(index) => {
                let place = self.resolve_deferred(index);
                self.read(place)?
            }
            Value::Aggregate(kind, fields) => Value::Aggregate(kind, try_map(fields, |field| self.read(field))?),
            Value::Memory(memory) => match memory.ty {
                ValueType::Scalar(ty) => self.emit.push_value(ty, Node::Load(memory.place)).into(),
                _ if memory.is_mutable => {
                    let copy = self.define(Value::Memory(memory), false)?;
                    self.read_final(copy)?
                }
                _ => Value::Memory(memory),
            },
            Value::Choice(selector, alternatives) if !place.is_reference() => {
                self.read_choice(selector, alternatives)?
            }
            Value::Choice(selector, alternatives) => {
                Value::Choice(selector, try_map(alternatives, |place| self.read_variables(place))?)
            }
            Value::Slice { base, start, len } => {
                Value::Slice { base: Box::new(self.read_variables(*base)?), start, len }
            }
            value => value,
        })
    }

    /// Reads the alternative at `selector`. The others may be out of bounds, so loads are placed under branches.
    fn read_choice(&mut self, selector: TypedNode, mut alternatives: Vec<Value>) -> BuildResult {
        if alternatives.iter().all(Value::is_in_registers) {
            let mut result = self.read(alternatives.pop().expect("a choice has an alternative"))?;
            for (index, alternative) in alternatives.into_iter().enumerate().rev() {
                let is_selected = self.emit.compare_imm(Compare::Eq, selector, index as u64);
                let value = self.read(alternative)?;
                result = self.select(is_selected, value, result)?;
            }
            return Ok(result);
        }
        let mut result = None;
        self.dispatch(selector, alternatives, |builder, alternative| {
            let value = builder.read(alternative)?;
            builder.write_result(&mut result, value)
        })?;
        self.read_final(result.expect("a choice has an alternative"))
    }

    /// Calls `build` for each of `alternatives`, in a region that runs if `selector` is its index.
    pub(super) fn dispatch(
        &mut self,
        selector: TypedNode,
        alternatives: Vec<Value>,
        mut build: impl FnMut(&mut Self, Value) -> BuildResult<()>,
    ) -> BuildResult<()> {
        for (index, alternative) in (0..).zip(alternatives) {
            let is_selected = self.emit.compare_imm(Compare::Eq, selector, index);
            self.emit.begin_if(is_selected);
            build(self, alternative)?;
            self.emit.end_region();
        }
        self.check_node_count(0)
    }

    /// Assigns `value` to `place`.
    pub fn write(&mut self, place: &Value, value: Value) -> BuildResult<()> {
        let mismatch =
            |builder: &Self, value: &Value| builder.type_error(format_args!("assign {} to", value.type_name()), place);
        let value = if let Value::Deferred(_) = value { self.read(value)? } else { value };
        match *place {
            _ if value == Value::Absent => return Ok(()),
            Value::Pointer(pointer) => return self.write_pointer(pointer, value),
            Value::Deferred(index) => return self.write_deferred(index, value),
            // The payloads of `Option`s need not have one representation, so neither side is projected as a choice.
            _ if matches!(value, Value::Choice(..)) && value.contains_option() => {
                let value = self.read(value.dereference())?;
                return self.write(place, value);
            }
            Value::Choice(selector, ref alternatives) if place.contains_option() => {
                return self
                    .dispatch(selector, alternatives.clone(), |builder, place| builder.write(&place, value.clone()));
            }
            _ => {}
        }
        if let Some((_, len)) = place.shape() {
            if value.shape().is_none_or(|shape| shape.1 != len) {
                return Err(mismatch(self, &value));
            }
            if !matches!(value, Value::Aggregate(..)) && place.ty().is_some_and(|ty| ty.needs_memory()) {
                let start = self.emit.node_count();
                self.fill_array(place, len, |builder, index| builder.project_element(&value, &[index]))?;
                self.locals.record_copy(&value, place, start, &self.emit);
                return Ok(());
            }
            return (0..len).try_for_each(|index| {
                let (place, value) = (self.project_field(place, index)?, self.project_field(&value, index)?);
                self.write(&place, value)
            });
        }
        match (place, self.read(value)?) {
            (&Value::Variable(var), Value::Scalar(scalar)) => self.emit.set(var, scalar),
            (Value::Memory(memory), Value::Scalar(scalar)) => {
                self.emit.push(Node::Store(memory.place.clone(), scalar.node));
            }
            (Value::Choice(selector, alternatives), value) => {
                for (index, alternative) in (0..).zip(alternatives) {
                    let is_selected = self.emit.compare_imm(Compare::Eq, *selector, index);
                    let old = self.read(alternative.clone())?;
                    let new = self.select(is_selected, value.clone(), old)?;
                    self.write(alternative, new)?;
                }
            }
            (_, value) => return Err(mismatch(self, &value)),
        }
        Ok(())
    }

    /// Emits a loop that assigns `get_element(index)` to each of the `len` elements of `array`.
    pub(super) fn fill_array(
        &mut self,
        array: &Value,
        len: usize,
        get_element: impl FnOnce(&mut Self, TypedNode) -> BuildResult,
    ) -> BuildResult<()> {
        if len > 0 {
            let (start, end) = (self.emit.usize_constant(0), self.emit.usize_constant(len));
            let fill_loop = self.emit.begin_counted_loop(start, end, false);
            let place = self.project_element(array, &[fill_loop.counter])?;
            let value = get_element(self, fill_loop.counter)?;
            self.write(&place, value)?;
            self.emit.end_counted_loop(fill_loop);
        }
        Ok(())
    }
}
