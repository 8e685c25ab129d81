//! An Arrow array as the argument of a slice parameter.

use std::any::TypeId;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray, downcast_primitive_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, TimeUnit};
use smallvec::SmallVec;
use spmd_ir::types::LayoutKind;
use spmd_ir::types::Scalar;
use spmd_ir::types::{Param, ParamKind};

use super::types::find_scalar_type;
use crate::compile::definition::Definition;
use crate::error::{Error, ErrorKind};

pub(super) type Columns<'a> = SmallVec<Column<'a>, 8>;

/// An array that has the element type of its parameter.
pub(super) struct Column<'a> {
    /// The index of the parameter in the signature.
    pub param: u16,
    pub array: &'a dyn Array,
    pub values: ColumnValues<'a>,
    /// Its validity, if it has a null.
    pub nulls: Option<&'a NullBuffer>,
}

#[derive(Clone, Copy)]
pub(super) enum ColumnValues<'a> {
    /// The address of the first number.
    Numbers(usize),
    Bits(&'a BooleanBuffer),
}

impl<'a> Column<'a> {
    /// Checks `array` against the parameter at `index`.
    fn new(definition: &Definition, (index, param): (usize, &Param), array: &'a dyn Array) -> Result<Self, Error> {
        let values = downcast_primitive_array!(
            array => locate_numbers(array),
            _ => array.as_boolean_opt().map(|array| (Scalar::Bool, ColumnValues::Bits(array.values())))
        );
        match values {
            Some((ty, values)) if param.kind == ParamKind::Slice && param.layout.kind == LayoutKind::Scalar(ty) => {
                Ok(Self {
                    param: index as u16,
                    array,
                    values,
                    nulls: array.nulls().filter(|nulls| nulls.null_count() > 0),
                })
            }
            _ => {
                let message =
                    format!("`{}` is `&[{}]`, not an array of {}", param.name, param.layout, array.data_type());
                Err(definition.create_error(ErrorKind::Argument, message))
            }
        }
    }

    fn param_name<'d>(&self, definition: &'d Definition) -> &'d str {
        &definition.signature().params[usize::from(self.param)].name
    }
}

fn locate_numbers<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> Option<(Scalar, ColumnValues<'_>)> {
    Some((
        find_scalar_type(TypeId::of::<T::Native>())?,
        ColumnValues::Numbers(array.values().as_ptr().expose_provenance()),
    ))
}

/// Checks `arrays`, which has an item for each parameter that is not constant. There must be at least one array, and
/// all must have the same length.
pub(super) fn bind_columns<'a>(
    definition: &Definition,
    arrays: impl IntoIterator<Item = Option<&'a dyn Array>>,
) -> Result<Columns<'a>, Error> {
    let mut columns = Columns::new();
    for (param, array) in definition.iter_params(false).zip(arrays) {
        if let Some(array) = array {
            columns.push(Column::new(definition, param, array)?);
        }
    }
    if columns.is_empty() {
        return Err(definition.create_error(ErrorKind::Argument, "no argument is an Arrow array"));
    }
    if let Some(pair) = find_mismatch(&columns, |array| Some(array.len())) {
        let [(first, first_len), (second, second_len)] =
            pair.map(|column| (column.param_name(definition), column.array.len()));
        let message = format!(
            "`{first}` has {first_len} rows and `{second}` {second_len}; pass a table that is not a column as a slice"
        );
        return Err(definition.create_error(ErrorKind::Shape, message));
    }
    Ok(columns)
}

/// Fails if two columns differ in their time unit or decimal scale, neither of which the kernel can see.
pub(super) fn check_units(definition: &Definition, columns: &[Column<'_>]) -> Result<(), Error> {
    let get_time_unit = |array: &dyn Array| -> Option<TimeUnit> {
        use DataType::{Duration, Time32, Time64, Timestamp};
        if let Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) = array.data_type() {
            Some(*unit)
        } else {
            None
        }
    };
    let get_scale = |array: &dyn Array| {
        if let DataType::Decimal32(_, scale) | DataType::Decimal64(_, scale) = array.data_type() {
            Some(*scale)
        } else {
            None
        }
    };
    find_mismatch(columns, get_time_unit).or_else(|| find_mismatch(columns, get_scale)).map_or(Ok(()), |pair| {
        let [first, second] =
            pair.map(|column| format!("`{}` is {}", column.param_name(definition), column.array.data_type()));
        let message = format!("{first} and {second}, which differ in unit; cast one, or call `allow_mixed_units`");
        Err(definition.create_error(ErrorKind::Argument, message))
    })
}

/// Finds two columns that both have a property, with different values.
fn find_mismatch<'c, 'a, T: PartialEq>(
    columns: &'c [Column<'a>],
    get_property: impl Fn(&dyn Array) -> Option<T>,
) -> Option<[&'c Column<'a>; 2]> {
    let mut candidates = columns.iter().filter_map(|column| Some((column, get_property(column.array)?)));
    let (first, expected) = candidates.next()?;
    candidates.find(|(_, actual)| *actual != expected).map(|(second, _)| [first, second])
}
