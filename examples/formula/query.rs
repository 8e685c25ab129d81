//! Runs a formula over a file.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::str::FromStr;

use spmd::dynamic::Scalar;
use spmd::{Ending, Options};

use super::column::Column;
use super::error::FormulaError;
use super::number::DecimalSeparator;
use super::parser::Formula;
use super::table::{Row, Table, TotalRows};
use super::translate::{Output, build_kernel, create_schedule};

/// What to do with a formula's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Prints one line for each row: its value, or nothing for a null and for a row without data.
    Eval,
    /// Prints the rows for which a condition is true.
    Filter,
    /// Prints the sum of the values, or the number of rows for which a condition is true.
    Sum,
}

impl FromStr for Action {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "eval" => Ok(Self::Eval),
            "filter" => Ok(Self::Filter),
            "sum" => Ok(Self::Sum),
            _ => Err("the first argument must be `eval`, `filter` or `sum`"),
        }
    }
}

/// A formula, and how to run it.
#[derive(Clone, Debug)]
pub struct Query<'a> {
    /// What to print.
    pub action: Action,
    /// The formula's text.
    pub formula: &'a str,
    /// The file's decimal separator, if the user has given it.
    pub decimal_separator: Option<DecimalSeparator>,
    /// What to do with a row that is labelled as a total.
    pub total_rows: TotalRows,
    /// How to compile the kernel.
    pub options: Options,
}

impl<'a> Query<'a> {
    /// Creates a query that rejects an ambiguous file.
    pub fn new(action: Action, formula: &'a str) -> Self {
        Self { action, formula, decimal_separator: None, total_rows: TotalRows::Reject, options: Options::default() }
    }

    /// Writes the result for the CSV in `file` to `out`. Returns notes on the lines that did not count.
    pub fn run(&self, file: &[u8], out: &mut impl Write) -> Result<Vec<String>, Box<dyn Error>> {
        let render = |error: FormulaError| error.render(self.formula);
        let formula = Formula::parse(self.formula).map_err(render)?;
        let names: Vec<_> = formula.columns.iter().map(|&(name, _)| name).collect();
        let table = Table::read(file, &names, self.total_rows)?;
        let columns = formula.columns.iter().map(|(name, span)| {
            let column = table.find_column(name).and_then(|index| Column::parse(&table, index, self.decimal_separator));
            column.map_err(|message| render(FormulaError::new(span, message)))
        });
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let types: Vec<_> = columns.iter().map(Column::compute_type).collect();
        let arguments: Vec<_> = columns.iter().flat_map(Column::to_arguments).collect();
        let (row_count, options) = (table.rows.len(), self.options.clone().schedule(create_schedule()));

        let output = if self.action == Action::Sum { Output::Summand(row_count) } else { Output::Value };
        let kernel = build_kernel(&formula, &types, output).map_err(render)?;
        let [is_condition, is_integer] =
            [Scalar::Bool, Scalar::I64].map(|ty| kernel.signature().outputs == [ty.into()]);
        let ending = match (self.action, is_condition) {
            (Action::Eval, _) => Ending::Collect,
            (Action::Sum, false) => Ending::Sum,
            (Action::Sum, true) => Ending::Count,
            (Action::Filter, true) => Ending::Filter,
            (Action::Filter, false) => {
                let message = "`filter` needs a condition, such as `x > 0`, not a number";
                return Err(render(FormulaError::new(&(0..self.formula.len()), message)).into());
            }
        };
        let mut null_rows = Vec::new();
        if types.iter().any(|column_type| column_type.is_nullable) {
            let is_null = build_kernel(&formula, &types, Output::IsNull).map_err(render)?;
            null_rows = is_null.compile_for(Ending::Filter, &options, &[])?.with(&arguments).filter(row_count)?;
        }

        let code = kernel.compile_for(ending, &options, &[])?;
        let call = code.with(&arguments);
        match ending {
            Ending::Sum if is_integer => writeln!(out, "{}", call.sum(row_count)?[0])?,
            // Adding zero turns the empty sum, which is −0, into 0.
            Ending::Sum => writeln!(out, "{}", call.sum(row_count)?[0].to_f64() + 0.0)?,
            Ending::Count => writeln!(out, "{}", call.count(row_count)?)?,
            Ending::Filter => write_rows(&table, &call.filter(row_count)?, out)?,
            _ if is_condition => write_values(&table, &call.collect::<bool>(row_count)?, &null_rows, out)?,
            _ if is_integer => write_values(&table, &call.collect::<i64>(row_count)?, &null_rows, out)?,
            _ => write_values(&table, &call.collect::<f64>(row_count)?, &null_rows, out)?,
        }
        out.flush()?;
        let null_lines = null_rows.iter().map(|&row| (table.rows[row].line, "a cell that the result needs is empty"));
        Ok(format_notes(table.skipped_lines.iter().copied().chain(null_lines)))
    }
}

/// Writes a line for each row below the header. `values` has one entry for each data row, and `null_rows` is sorted.
fn write_values(table: &Table, values: &[impl Display], null_rows: &[usize], out: &mut impl Write) -> io::Result<()> {
    let mut lines = vec![None; table.row_count];
    for (row, (&Row { index, .. }, value)) in table.rows.iter().zip(values).enumerate() {
        lines[index] = null_rows.binary_search(&row).is_err().then_some(value);
    }
    lines.into_iter().try_for_each(|value| match value {
        Some(value) => writeln!(out, "{value}"),
        None => writeln!(out),
    })
}

/// Writes the header and `rows` as CSV, with the table's own delimiter.
fn write_rows(table: &Table, rows: &[usize], out: &mut impl Write) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(table.delimiter).from_writer(Vec::new());
    for record in [&table.header].into_iter().chain(rows.iter().map(|&row| &table.rows[row].cells)) {
        writer.write_record(record)?;
    }
    out.write_all(&writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// Returns one note for each reason in `skipped_lines`, with the first few line numbers.
fn format_notes(skipped_lines: impl Iterator<Item = (usize, &'static str)>) -> Vec<String> {
    const MAX_LISTED_LINES: usize = 10;
    let mut lines_by_reason = BTreeMap::<_, Vec<_>>::new();
    skipped_lines.for_each(|(line, reason)| lines_by_reason.entry(reason).or_default().push(line));
    let format_note = |(reason, lines): (&str, Vec<usize>)| {
        let listed: Vec<_> = lines.iter().take(MAX_LISTED_LINES).map(usize::to_string).collect();
        let (noun, unlisted_count) = (if lines.len() == 1 { "line" } else { "lines" }, lines.len() - listed.len());
        let more = if unlisted_count > 0 { format!(" and {unlisted_count} more") } else { String::new() };
        format!("skipped {noun} {}{more}: {reason}", listed.join(", "))
    };
    lines_by_reason.into_iter().map(format_note).collect()
}
