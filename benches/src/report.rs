//! Markdown tables, and the sections of `docs/performance.md` that hold them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};

/// A table that reads well both in a terminal and as Markdown.
pub fn format_table<H: ToString>(
    header: impl IntoIterator<Item = H>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header.into_iter().map(|title| title.to_string()));
    table.add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{table}\n")
}

/// Formats `value` with three significant digits, or as a dash if it is `None`.
pub fn format_number(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        Some(value) => format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize),
        None => "-".to_owned(),
    }
}

/// A ratio to two decimal places, or a dash if it is missing.
pub fn format_ratio(value: impl Into<Option<f64>>) -> String {
    value.into().map_or_else(|| "-".to_owned(), |value| format!("{value:.2}"))
}

/// Formats an element count, with 16M for 2^24.
pub fn format_size(n: usize) -> String {
    if n.is_multiple_of(1 << 20) { format!("{}M", n >> 20) } else { n.to_string() }
}

/// The path of a file in `docs/`.
pub fn get_docs_path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(file)
}

/// Puts `text` between `<!-- section -->` and `<!-- /section -->` in `docs/performance.md`.
pub fn write_section(section: &str, text: &str) -> Result<()> {
    let path = get_docs_path("performance.md");
    let page = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let (open, close) = (format!("<!-- {section} -->"), format!("<!-- /{section} -->"));
    let parts = page.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(&close)?.1)));
    let (before, after) = parts.with_context(|| format!("{} lacks {open} or {close}", path.display()))?;
    Ok(fs::write(&path, format!("{before}{open}\n\n{}\n\n{close}{after}", text.trim_end()))?)
}

/// Prints a section of a report, and also writes it to `docs/performance.md` if `write` is set.
pub fn publish_section(section: &str, text: &str, write: bool) -> Result<()> {
    println!("{text}");
    if write { write_section(section, text) } else { Ok(()) }
}

/// Whether `filters` is empty, or `name` contains one of them.
pub fn matches_filter(filters: &[String], name: &str) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(&filter.to_lowercase()))
}
