//! Splits a formula into tokens. Operators may be written as in Rust, in SQL or in a spreadsheet.

use spmd::builder::Operator;

use super::error::{FormulaError, Span};
use super::number::Number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(Number),
    Bool(bool),
    /// The name of a column or a function.
    Identifier(&'a str),
    /// The name of a column, in quotes or brackets.
    QuotedIdentifier(&'a str),
    Operator(Operator),
    Power,
    Not,
    OpenParen,
    CloseParen,
    Comma,
    End,
}

/// A spelling precedes its own prefixes, so the first match is the longest.
const SYMBOLS: &[(Token<'_>, &[&str])] = &[
    (Token::OpenParen, &["("]),
    (Token::CloseParen, &[")"]),
    (Token::Power, &["**", "^"]),
    (Token::Operator(Operator::Mul), &["*", "×", "·"]),
    (Token::Operator(Operator::Add), &["+"]),
    (Token::Operator(Operator::Sub), &["-", "−", "–"]),
    (Token::Operator(Operator::Div), &["/", "÷"]),
    (Token::Operator(Operator::And), &["&&", "&"]),
    (Token::Operator(Operator::Or), &["||", "|"]),
    (Token::Operator(Operator::Ne), &["!=", "<>", "≠"]),
    (Token::Operator(Operator::Le), &["<=", "≤"]),
    (Token::Operator(Operator::Ge), &[">=", "≥"]),
    (Token::Operator(Operator::Lt), &["<"]),
    (Token::Operator(Operator::Gt), &[">"]),
    (Token::Operator(Operator::Eq), &["==", "="]),
    (Token::Operator(Operator::Rem), &["%"]),
    (Token::Not, &["!"]),
    (Token::Comma, &[","]),
];

const KEYWORDS: [(Token<'_>, &str); 5] = [
    (Token::Operator(Operator::And), "and"),
    (Token::Operator(Operator::Or), "or"),
    (Token::Not, "not"),
    (Token::Bool(true), "true"),
    (Token::Bool(false), "false"),
];

const QUOTES: [(char, char); 6] = [('"', '"'), ('\'', '\''), ('`', '`'), ('[', ']'), ('“', '”'), ('‘', '’')];

/// Whether `c` is whitespace, a byte-order mark or a zero-width space. Pasted text often contains the last two.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Returns the length of the date that `text` starts with, such as `2024-02-01`, `1/2/24` or `2024-02`.
fn find_date_length(text: &str) -> Option<usize> {
    ['-', '/', '.'].into_iter().find_map(|separator| {
        // A date has at most ten characters, so a longer prefix is no date.
        let len = text.chars().take(11).take_while(|&c| c.is_ascii_digit() || c == separator).count();
        let date = text[..len].trim_end_matches(separator);
        match date.split(separator).map(str::len).collect::<Vec<_>>()[..] {
            [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 2 | 4] => Some(date.len()),
            [4, 2] if separator != '.' && date[5..].starts_with('0') => Some(date.len()),
            _ => None,
        }
    })
}

/// Whether `text` starts with exactly three digits.
fn is_thousands_group(text: &str) -> bool {
    text.bytes().take(4).take_while(u8::is_ascii_digit).count() == 3
}

/// Returns the first token of `formula` at or after the byte index `offset`.
pub fn read_token(formula: &str, offset: usize) -> Result<(Token<'_>, Span), FormulaError> {
    let rest = formula[offset..].trim_start_matches(is_blank);
    let start = formula.len() - rest.len();
    let span = |len: usize| start..start + len;
    let Some(first) = rest.chars().next() else { return Ok((Token::End, offset..offset)) };
    if let Some(len) = find_date_length(rest) {
        let message =
            "this looks like a date, and dates are not supported; for arithmetic, put spaces around operators";
        return Err(FormulaError::new(&span(len), message));
    }
    if first.is_ascii_digit() || first == '.' {
        let mut previous = first;
        let is_end = |c: char| {
            let is_exponent_sign = matches!((std::mem::replace(&mut previous, c), c), ('e' | 'E', '+' | '-'));
            !(c.is_alphanumeric() || c == '.' || c == '_' || is_exponent_sign)
        };
        let text = &rest[..rest.find(is_end).unwrap_or(rest.len())];
        return match Number::parse_literal(&text.replace('_', "")) {
            Some(number) => Ok((Token::Number(number), span(text.len()))),
            None => Err(FormulaError::new(&span(text.len()), "this is not a number such as `12`, `0.5` or `1e6`")),
        };
    }
    if first.is_alphabetic() || first == '_' {
        let is_end = |c: char| !(c.is_alphanumeric() || matches!(c, '_' | '.' | '\u{300}'..='\u{36f}'));
        let word = &rest[..rest.find(is_end).unwrap_or(rest.len())];
        let keyword = KEYWORDS.iter().find(|(_, keyword)| keyword.eq_ignore_ascii_case(word));
        return Ok((keyword.map_or(Token::Identifier(word), |&(token, _)| token), span(word.len())));
    }
    if first == ',' && formula[..start].ends_with(|c: char| c.is_ascii_digit()) && is_thousands_group(&rest[1..]) {
        let message = "write a number without commas, as in `1000.5`; after an argument, put a space after the comma";
        return Err(FormulaError::new(&span(1), message));
    }
    for &(token, spellings) in SYMBOLS {
        if let Some(spelling) = spellings.iter().find(|&spelling| rest.starts_with(spelling)) {
            return Ok((token, span(spelling.len())));
        }
    }
    let (first_span, after_first) = (span(first.len_utf8()), &rest[first.len_utf8()..]);
    match QUOTES.iter().find(|quotes| quotes.0 == first).map(|&(_, close)| (close, after_first.find(close))) {
        Some((close, Some(len))) => {
            Ok((Token::QuotedIdentifier(&after_first[..len]), span(first_span.len() + len + close.len_utf8())))
        }
        Some((close, None)) => Err(FormulaError::new(&first_span, format_args!("this name has no closing `{close}`"))),
        None if first == ';' => {
            Err(FormulaError::new(&first_span, "separate arguments with `,`, and write decimals with `.`"))
        }
        None => Err(FormulaError::new(
            &first_span,
            format_args!("unexpected character {first:?}; put a column's name in quotes"),
        )),
    }
}
