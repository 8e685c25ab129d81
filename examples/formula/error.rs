//! An error with a source span in the formula.

use std::ops::Range;

/// A byte range of the formula.
pub type Span = Range<usize>;

/// An error in a formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormulaError {
    message: String,
    span: Span,
}

impl FormulaError {
    pub(super) fn new(span: &Span, message: impl ToString) -> Self {
        Self { message: message.to_string(), span: span.clone() }
    }

    /// Returns the message, followed by an excerpt of `formula` in which the span is underlined.
    pub fn render(&self, formula: &str) -> String {
        /// The maximum number of characters shown of the span, and on each side of it.
        const CONTEXT: usize = 50;
        let to_printable = |text: &str| text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect::<Vec<_>>();
        let (before, rest) = (to_printable(&formula[..self.span.start]), to_printable(&formula[self.span.start..]));
        let before = &before[before.len().saturating_sub(CONTEXT)..];
        let width = formula[self.span.clone()].chars().count().clamp(1, CONTEXT);
        let line: String = before.iter().chain(rest.iter().take(width + CONTEXT)).collect();
        format!("{}\n  {line}\n  {}{}", self.message, " ".repeat(before.len()), "^".repeat(width))
    }
}
