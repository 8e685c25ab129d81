//! Helpers for parsing and printing user text.

/// Whether `c` is a space, a line end or a byte order mark.
pub(crate) fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// Replaces the control characters of `text`, so that it stays on one line of a report or a symbol file.
pub(crate) fn escape_control_chars(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
