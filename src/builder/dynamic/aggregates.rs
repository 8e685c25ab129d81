//! Slices, views, arrays, tuples and structs.

use spmd_ir::graph::builder::{AggregateKind, Value, ValueType};
use spmd_ir::limits::{self, MAX_LAYOUT_DEPTH, MAX_VARS};
use spmd_ir::types::{Layout, ParamKind, Scalar};

use super::state::{BuilderState, invalid_kernel};
use super::{DynBuilder, DynExpr, types};
use crate::Error;

/// The number of indices that select an element of `base`.
fn get_rank(base: &Value) -> Result<usize, Error> {
    match base.classify() {
        Some((ParamKind::Value, ValueType::Array(..))) => Ok(1),
        Some((kind, _)) if kind != ParamKind::Value => Ok(kind.rank()),
        _ => Err(invalid_kernel(format_args!("{} has no elements", base.type_name()))),
    }
}

/// Fails if an aggregate of `fields` would exceed the limits, which bound the time and the stack of traversing it.
fn check_size(fields: &[Value]) -> Result<(), Error> {
    let (mut level, mut count) = (fields.iter().collect::<Vec<_>>(), 0);
    for depth in 1.. {
        count += level.len();
        limits::check("the number of fields of a value", count, MAX_VARS)?;
        limits::check("the nesting of a type", depth, MAX_LAYOUT_DEPTH)?;
        level = level
            .iter()
            .flat_map(|field| if let Value::Aggregate(_, fields) = field { &fields[..] } else { &[] })
            .collect();
        if level.is_empty() {
            break;
        }
    }
    Ok(())
}

impl BuilderState {
    /// The place `base[index]`, which must be read or written at once.
    pub(super) fn project_element(&mut self, base: DynExpr, index: DynExpr) -> Result<Value, Error> {
        let (base, index) = (self.get(base)?.clone(), self.get(index)?.clone());
        let rank = get_rank(&base)?;
        let is_index = |ty: &ValueType| *ty == ValueType::Scalar(Scalar::U64);
        let is_valid = match types::get_value_type(&index)? {
            ValueType::Fields(_, axes) => axes.len() == rank && axes.iter().all(is_index),
            ty => rank == 1 && is_index(&ty),
        };
        if !is_valid {
            let expected = if rank == 1 { "a `usize`".into() } else { format!("a tuple of {rank} `usize`s") };
            let (base, index) = (base.type_name(), index.type_name());
            return Err(invalid_kernel(format_args!("an index into {base} must be {expected}, not {index}")));
        }
        Ok(self.builder.index(&base, index)?)
    }
}

impl DynBuilder {
    /// `base[index]`, of a slice, an array or a view. The index of a view is a [tuple](DynBuilder::tuple).
    #[track_caller]
    pub fn index(&self, base: DynExpr, index: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| {
            let element = state.project_element(base, index)?;
            Ok(state.builder.read(element)?)
        })
    }

    /// The number of elements along an `axis` of a view, or along axis 0 of a slice or an array.
    #[track_caller]
    pub fn extent(&self, base: DynExpr, axis: usize) -> Result<DynExpr, Error> {
        self.define(|state| {
            let base = state.get(base)?.clone();
            if axis >= get_rank(&base)? {
                return Err(invalid_kernel(format_args!("{} has no axis {axis}", base.type_name())));
            }
            Ok(state.builder.extent(&base, axis as u8)?.into())
        })
    }

    /// `&base[start..end]`, of a slice or an array.
    #[track_caller]
    pub fn slice(&self, base: DynExpr, start: DynExpr, end: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| {
            let base = state.get(base)?.clone();
            if get_rank(&base)? > 1 {
                return Err(invalid_kernel(format_args!("{} has no sub-slices", base.type_name())));
            }
            let [start, end] =
                [start, end].map(|bound| state.expect_type(bound, Scalar::U64, "a bound of a sub-slice"));
            Ok(state.builder.subslice(base, Some(start?), Some(end?), false).and_then(|s| state.builder.read(s))?)
        })
    }

    /// `&value`, for a helper that takes a reference. An array becomes a slice.
    #[track_caller]
    pub fn borrow(&self, value: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| match state.get(value)?.clone() {
            array if matches!(array.shape(), Some((AggregateKind::Array, _))) => Ok(state.builder.borrow(array)?),
            other => Ok(other),
        })
    }

    /// The field of a struct with this `name`, or that of a tuple at an index such as `"0"`.
    #[track_caller]
    pub fn field(&self, base: DynExpr, name: &str) -> Result<DynExpr, Error> {
        self.define(|state| {
            let base = state.get(base)?.clone();
            let index = match base.classify() {
                Some((ParamKind::Value, ValueType::Fields(kind, fields))) => {
                    kind.find_field(name).or_else(|| name.parse().ok().filter(|&index| index < fields.len()))
                }
                _ => None,
            };
            let index =
                index.ok_or_else(|| invalid_kernel(format_args!("{} has no field `{name}`", base.type_name())))?;
            Ok(state.builder.read_field(&base, index)?)
        })
    }

    /// `(a, b, c)`. With no fields, it is `()`.
    #[track_caller]
    pub fn tuple(&self, fields: &[DynExpr]) -> Result<DynExpr, Error> {
        self.define(|state| {
            let fields = state.get_all(fields)?;
            check_size(&fields).map(|()| Value::tuple(fields))
        })
    }

    /// `[a, b, c]`, with at least one element.
    #[track_caller]
    pub fn array(&self, elements: &[DynExpr]) -> Result<DynExpr, Error> {
        self.define(|state| {
            let elements = state.get_all(elements)?;
            check_size(&elements)?;
            let first = elements.first().ok_or_else(|| invalid_kernel(format_args!("an empty array has no type")))?;
            elements.iter().try_for_each(|element| types::expect_same_type(first, element, "an array", "elements"))?;
            Ok(state.builder.materialize(Value::Aggregate(AggregateKind::Array, elements), true)?)
        })
    }

    /// `[element; len]`.
    #[track_caller]
    pub fn repeat(&self, element: DynExpr, len: usize) -> Result<DynExpr, Error> {
        self.define(|state| {
            let element = state.get(element)?.clone();
            let ty = ValueType::Array(types::get_value_type(&element)?.into(), len.try_into().unwrap_or(u32::MAX));
            ty.to_layout().verify()?;
            Ok(state.builder.repeat(element, &ty)?)
        })
    }

    /// The struct of type `ty`, from a [tuple](DynBuilder::tuple) of its `fields` in the order of declaration.
    #[track_caller]
    pub fn structure(&self, ty: &Layout, fields: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| {
            let (expected, fields) = (ValueType::from(ty), state.get(fields)?.clone());
            let is_valid = types::is_equivalent(&expected, &types::get_value_type(&fields)?);
            match expected {
                ValueType::Fields(kind, _) if is_valid => {
                    Ok(Value::Aggregate(kind, state.builder.read_fields(&fields)?))
                }
                _ => Err(invalid_kernel(format_args!("`{ty}` cannot be made of {}", fields.type_name()))),
            }
        })
    }
}
