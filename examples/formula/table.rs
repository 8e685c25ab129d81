//! Reads the rows of a CSV file.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord};

use super::lexer::is_blank;
use super::number::{DecimalSeparator, Number};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The number of records that are searched for the header.
const MAX_PREAMBLE: usize = 50;

/// What to do with a row that is labelled as a total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TotalRows {
    /// Return an error.
    Reject,
    /// Skip it.
    Skip,
    /// Read it as data.
    Keep,
}

/// A row of data.
#[derive(Debug)]
pub struct Row {
    /// Its index among all rows below the header, the empty and skipped ones included.
    pub index: usize,
    /// The number of its first line, from 1.
    pub line: usize,
    /// One trimmed cell for each cell of the header.
    pub cells: StringRecord,
}

/// The contents of a CSV file.
#[derive(Debug)]
pub struct Table {
    /// The byte between cells.
    pub delimiter: u8,
    /// The names of the columns.
    pub header: StringRecord,
    /// The rows that hold data.
    pub rows: Vec<Row>,
    /// The number of rows below the header, the empty and skipped ones included.
    pub row_count: usize,
    /// Each skipped line, and the reason.
    pub skipped_lines: Vec<(usize, &'static str)>,
}

impl Table {
    /// Reads `bytes`. The header is the row that has the most of `column_names`; the rows above it are a title.
    pub fn read(bytes: &[u8], column_names: &[&str], total_rows: TotalRows) -> Result<Self, String> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
        if let Some(offset) = text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER) {
            let line = text[..offset].split('\n').count();
            return Err(format!("line {line} has a NUL byte or invalid UTF-8: save the file as \"CSV UTF-8\""));
        }
        let (delimiter, header_line) = find_header(&text, column_names).ok_or("the file is empty")?;
        let header = StringRecord::new();
        let mut table = Self { delimiter, header, rows: Vec::new(), row_count: 0, skipped_lines: Vec::new() };
        for record in read_records(&text, delimiter) {
            let Record { line, blank_line_count, cells, has_unclosed_quote } = record;
            if has_unclosed_quote {
                return Err(format!("line {line} has a `\"` that opens a cell and is never closed"));
            } else if line < header_line {
                table.skipped_lines.push((line, "above the header"));
            } else if line == header_line {
                table.header = cells;
            } else {
                table.skipped_lines.extend((line - blank_line_count..line).map(|line| (line, "empty")));
                let index = table.row_count + blank_line_count;
                table.row_count = index + 1;
                table.add_row(Row { index, line, cells }, total_rows)?;
            }
        }
        Ok(table)
    }

    fn add_row(&mut self, row: Row, total_rows: TotalRows) -> Result<(), String> {
        let (line, cell_count, column_count) = (row.line, row.cells.len(), self.header.len());
        match (find_total_label(&row.cells), total_rows) {
            _ if row.cells.iter().all(str::is_empty) => self.skipped_lines.push((line, "empty")),
            _ if row.cells == self.header => self.skipped_lines.push((line, "a repeated header")),
            _ if cell_count == 1 && column_count > 1 && is_free_text(&row.cells[0]) => {
                self.skipped_lines.push((line, "text without columns"));
            }
            (Some(_), TotalRows::Skip) => self.skipped_lines.push((line, "labelled as a total")),
            (Some(label), TotalRows::Reject) => {
                return Err(format!(
                    "line {line} is labelled {label:?}: pass `--skip-totals` to skip the rows that are labelled as a \
                     total, or `--keep-totals` to read them as data"
                ));
            }
            _ if cell_count != column_count => {
                let (delimiter, noun) = (char::from(self.delimiter), if cell_count == 1 { "cell" } else { "cells" });
                return Err(format!(
                    "line {line} has {cell_count} {noun}, but the header has {column_count}: write every cell, and put \
                     one that contains {delimiter:?} in quotes"
                ));
            }
            _ => self.rows.push(row),
        }
        Ok(())
    }

    /// Returns the index of the column `name`. An exact match takes precedence over a normalized one.
    pub fn find_column(&self, name: &str) -> Result<usize, String> {
        let (cells, key) = (self.header.iter().enumerate(), normalize_name(name));
        let mut matches: Vec<_> = cells.clone().filter(|&(_, cell)| cell == name).collect();
        if matches.is_empty() {
            matches.extend(cells.filter(|(_, cell)| normalize_name(cell) == key));
        }
        match matches[..] {
            [(index, _)] => Ok(index),
            [(first, _), (second, _), ..] => {
                Err(format!("columns {} and {} both have this name", first + 1, second + 1))
            }
            [] => {
                let names = self.header.iter().filter(|cell| !cell.is_empty());
                let similarity = |cell: &str| strsim::jaro(&normalize_name(cell), &key);
                let closest = names.clone().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
                Err(match closest.filter(|closest| similarity(closest) > 0.7) {
                    Some(closest) => format!("there is no column {name:?}; did you mean {closest:?}?"),
                    None => format!("there is no column {name:?}, only {:?}", names.take(30).collect::<Vec<_>>()),
                })
            }
        }
    }
}

/// A CSV record, with what the `csv` crate does not report about it.
struct Record {
    line: usize,
    /// The number of blank lines before it.
    blank_line_count: usize,
    cells: StringRecord,
    has_unclosed_quote: bool,
}

/// Splits `text`, in which every line ends in `\n`, into records.
fn read_records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut builder = ReaderBuilder::new();
    let mut reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let (start, mut cells) = (reader.position().clone(), StringRecord::new());
        reader.read_record(&mut cells).expect("the text is UTF-8, and in memory").then_some(())?;
        let source = &text[start.byte() as usize..reader.position().byte() as usize];
        let blank_line_count = source.len() - source.trim_start_matches('\n').len();
        // After an unclosed quote, the reader takes the following lines into the cell, up to any other quote.
        let mut rest = source;
        let has_unclosed_quote = cells.iter().filter(|cell| cell.contains('\n')).any(|cell| {
            rest.split_once(&format!("\"{}\"", cell.replace('"', "\"\""))).map(|(_, after)| rest = after).is_none()
        });
        cells.trim();
        Some(Record { line: start.line() as usize + blank_line_count, blank_line_count, cells, has_unclosed_quote })
    })
}

/// Returns the delimiter and the line of the header: the first record with the most of `column_names`, then the widest.
fn find_header(text: &str, column_names: &[&str]) -> Option<(u8, usize)> {
    let keys: Vec<_> = column_names.iter().map(|name| normalize_name(name)).collect();
    let candidates = DELIMITERS
        .into_iter()
        .flat_map(|delimiter| read_records(text, delimiter).take(MAX_PREAMBLE).map(move |record| (delimiter, record)));
    let (delimiter, header) = candidates.min_by_key(|(_, Record { cells, line, .. })| {
        let names: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).map(normalize_name).collect();
        let match_count = keys.iter().filter(|key| names.contains(key)).count();
        let number_count = cells.iter().filter(|cell| is_number(cell)).count();
        (Reverse(match_count), match_count == 0 && number_count > 0, Reverse(names.len() - number_count), *line)
    })?;
    Some((delimiter, header.line))
}

/// Returns `name` in lower case, without spaces, underscores and quotes.
fn normalize_name(name: &str) -> String {
    name.chars().filter(|&c| !is_blank(c) && !matches!(c, '_' | '"')).flat_map(char::to_lowercase).collect()
}

fn is_number(cell: &str) -> bool {
    [DecimalSeparator::Point, DecimalSeparator::Comma]
        .iter()
        .any(|&separator| Number::parse_cell(cell, separator).is_some())
}

/// Whether a line without a delimiter is a comment or a footer, and not a number or a row with another delimiter.
fn is_free_text(line: &str) -> bool {
    !line.split(|c| u8::try_from(c).is_ok_and(|c| DELIMITERS.contains(&c))).any(|part| is_number(part.trim()))
}

/// Returns the cell that labels a row as a total: one such as `Grand total:` in any column, or a first cell such as
/// `East subtotal` or `Total 2024`.
fn find_total_label(cells: &StringRecord) -> Option<&str> {
    let is_total = |word: &str| {
        ["total", "totals", "subtotal", "subtotals", "grandtotal", "sum"]
            .iter()
            .any(|label| label.eq_ignore_ascii_case(word))
    };
    let is_qualifier = |word: &str| ["grand", "sub"].iter().any(|qualifier| qualifier.eq_ignore_ascii_case(word));
    let (_, label) = cells.iter().filter(|cell| !cell.is_empty()).enumerate().find(|&(index, cell)| {
        let mut words =
            cell.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !is_qualifier(word));
        match (words.next(), words.next_back()) {
            (Some(first), Some(last)) => index == 0 && (is_total(first) || is_total(last)),
            (only, _) => only.is_some_and(is_total),
        }
    })?;
    Some(label)
}
