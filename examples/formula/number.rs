//! Parses numbers: `1234.5`, `1,234.5`, `1.234,5` or `1 234,5`.

use std::str::FromStr;

/// The character between a number's integer part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalSeparator {
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

impl FromStr for DecimalSeparator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected `point` or `comma`"),
        }
    }
}

/// A literal, or the value of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A number without an exponent, whose fraction is zero or absent.
    Integer(i128),
    /// Any other number.
    Float(f64),
}

impl Number {
    /// Parses Rust's syntax for a float.
    pub(super) fn parse_literal(text: &str) -> Option<Self> {
        let (integer_part, fraction) = text.split_once('.').unwrap_or((text, ""));
        match integer_part.parse() {
            Ok(integer) if fraction.bytes().all(|digit| digit == b'0') => Some(Self::Integer(integer)),
            _ => text.parse().ok().map(Self::Float),
        }
    }

    /// Parses a cell, which may have thousands separators, or parentheses for a minus sign. `true` is 1, and `false` 0.
    pub(super) fn parse_cell(cell: &str, separator: DecimalSeparator) -> Option<Self> {
        let (decimal, thousands) = if separator == DecimalSeparator::Point { ('.', ',') } else { (',', '.') };
        if let Some(number) = Self::parse_literal(cell).filter(|_| !cell.contains(thousands)) {
            return Some(number);
        }
        if let Some(index) = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)) {
            return Some(Self::Integer(index as i128));
        }
        let negated = cell.strip_circumfix('(', ')').or_else(|| cell.strip_prefix(['-', '−']));
        let (sign, digits) = negated.map_or(('+', cell.strip_prefix('+').unwrap_or(cell)), |digits| ('-', digits));
        let (integer_part, fraction) = digits.split_at(digits.find(decimal).unwrap_or(digits.len()));
        let groups: Vec<_> = integer_part.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        if let [first, middle @ .., last] = &groups[..] {
            // In the Indian system, the groups before the last have two digits.
            let is_regular = middle.iter().all(|group| (2..=3).contains(&group.len())) && last.len() == 3;
            if !(is_regular && (1..=3).contains(&first.len()) && !first.starts_with('0')) {
                return None;
            }
        }
        Self::parse_literal(&format!("{sign}{}{}", groups.concat(), fraction.replacen(decimal, ".", 1)))
    }

    /// Returns the number if it is an integer that fits an `i64`.
    pub(super) fn to_i64(self) -> Option<i64> {
        match self {
            Self::Integer(integer) => integer.try_into().ok(),
            Self::Float(_) => None,
        }
    }

    /// Returns the number as an `f64`, unless that would round an integer.
    pub fn to_exact_f64(self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(integer as f64).filter(|&float| float as i128 == integer),
            Self::Float(float) => Some(float),
        }
    }
}
