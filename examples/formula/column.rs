//! Parses the cells of a column into a typed array.

use std::ops::RangeInclusive;

use spmd::dynamic::Arg;

use super::number::{DecimalSeparator, Number};
use super::table::Table;

/// The spellings of a missing value, in any letter case.
const NULLS: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "none"];

/// What a kernel is specialized for.
#[derive(Clone, Debug, Default)]
pub struct ColumnType {
    /// The range of the values in a column of `i64`, or `None` for a column of `f64`.
    pub integer_range: Option<RangeInclusive<i128>>,
    /// Whether any value is null.
    pub is_nullable: bool,
}

#[derive(Debug)]
enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
}

/// The values of a column.
#[derive(Debug)]
pub struct Column {
    /// A null is stored as a copy of the first valid value, which keeps it within the column's range.
    values: Values,
    /// Whether each row has a value, unless all do.
    validity: Option<Vec<bool>>,
}

impl Column {
    /// Parses the column at `index`. Without a `separator`, the cells must allow only one reading.
    pub fn parse(table: &Table, index: usize, separator: Option<DecimalSeparator>) -> Result<Self, String> {
        let get_cell = |row: usize| table.rows[row].cells[index].trim_matches('"');
        let describe_cell = |row: usize, problem: &str| {
            format!("line {} has {:?} in this column, {problem}", table.rows[row].line, get_cell(row))
        };
        let parse_cells = |separator| -> Result<Vec<Option<Number>>, usize> {
            let parse_row = |row| match get_cell(row) {
                cell if NULLS.iter().any(|null| null.eq_ignore_ascii_case(cell)) => Ok(None),
                cell => Number::parse_cell(cell, separator).map(Some).ok_or(row),
            };
            (0..table.rows.len()).map(parse_row).collect()
        };
        // Where the decimal separator is a comma, spreadsheets delimit cells with semicolons.
        let has_commas = table.delimiter == b';' || (0..table.rows.len()).any(|row| get_cell(row).contains(','));
        let numbers = match separator.or((!has_commas).then_some(DecimalSeparator::Point)) {
            Some(separator) => parse_cells(separator),
            None => match [DecimalSeparator::Point, DecimalSeparator::Comma].map(parse_cells) {
                [Ok(point), Ok(comma)] => match point.iter().zip(&comma).position(|(a, b)| a != b) {
                    Some(row) => {
                        let problem = "which can be read two ways: pass `--decimal point` or `--decimal comma`";
                        return Err(describe_cell(row, problem));
                    }
                    None => Ok(point),
                },
                [Ok(numbers), Err(_)] | [Err(_), Ok(numbers)] => Ok(numbers),
                [Err(point), Err(comma)] => Err(point.max(comma)),
            },
        };
        let numbers = numbers.map_err(|row| describe_cell(row, "which is not a number like the others"))?;
        Self::from_numbers(&numbers)
            .map_err(|row| describe_cell(row, "which a float would round: the column is not all 64-bit integers"))
    }

    /// Fails with the row of an integer that the column's type cannot represent.
    fn from_numbers(numbers: &[Option<Number>]) -> Result<Self, usize> {
        let placeholder = numbers.iter().find_map(|&number| number).unwrap_or(Number::Integer(0));
        let filled = numbers.iter().map(|number| number.unwrap_or(placeholder));
        let values = match filled.clone().map(Number::to_i64).collect() {
            Some(integers) => Values::Integers(integers),
            None => {
                let is_rounded = |number: &Option<Number>| number.is_some_and(|number| number.to_exact_f64().is_none());
                if let Some(row) = numbers.iter().position(is_rounded) {
                    return Err(row);
                }
                Values::Floats(filled.filter_map(Number::to_exact_f64).collect())
            }
        };
        let validity = numbers.contains(&None).then(|| numbers.iter().map(Option::is_some).collect());
        Ok(Self { values, validity })
    }

    /// Returns the column's type, with the range of its integers.
    pub fn compute_type(&self) -> ColumnType {
        let integer_range = match &self.values {
            Values::Integers(integers) => {
                let [min, max] = [integers.iter().min(), integers.iter().max()].map(|bound| *bound.unwrap_or(&0));
                Some(min.into()..=max.into())
            }
            Values::Floats(_) => None,
        };
        ColumnType { integer_range, is_nullable: self.validity.is_some() }
    }

    /// Returns the column's kernel arguments: its values, then its validity if it is nullable.
    pub fn to_arguments(&self) -> impl Iterator<Item = Arg<'_>> {
        let values = match &self.values {
            Values::Integers(integers) => integers.into(),
            Values::Floats(floats) => floats.into(),
        };
        [values].into_iter().chain(self.validity.as_ref().map(Into::into))
    }
}
