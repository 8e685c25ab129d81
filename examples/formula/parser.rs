//! Parses a formula.

use std::collections::HashMap;

use spmd::builder::Operator;

use super::error::{FormulaError, Span};
use super::lexer::{Token, read_token};
use super::number::Number;

/// The maximum nesting depth of parentheses, calls and unary operators.
pub const MAX_NESTING: usize = 200;

/// A node of the syntax tree. Each operand is the index of an earlier node.
#[derive(Clone, Debug, PartialEq)]
pub enum Node<'a> {
    /// A numeric literal.
    Number(Number),
    /// `true` or `false`.
    Bool(bool),
    /// An index into [`Formula::columns`].
    Column(usize),
    /// `-x`.
    Negate(usize),
    /// `!x`.
    Not(usize),
    /// A binary operator and its operands.
    Binary(Operator, usize, usize),
    /// A function's name and its arguments.
    Call(&'a str, Vec<usize>),
}

/// A syntax tree in postfix order, so that no later stage recurses.
#[derive(Clone, Debug, Default)]
pub struct Formula<'a> {
    /// Each node and its span. The last is the root.
    pub nodes: Vec<(Node<'a>, Span)>,
    /// The name of each column that the formula reads, and the span of its first use.
    pub columns: Vec<(&'a str, Span)>,
}

impl<'a> Formula<'a> {
    /// Parses `text`.
    pub fn parse(text: &'a str) -> Result<Self, FormulaError> {
        let (token, span) = read_token(text, 0)?;
        let mut parser = Parser { text, token, span, depth: 0, formula: Self::default(), columns: HashMap::new() };
        // A spreadsheet's formula starts with `=`.
        parser.consume_if(Token::Operator(Operator::Eq))?;
        parser.parse_expression(Precedence::Or)?;
        match parser.token {
            Token::End => Ok(parser.formula),
            Token::CloseParen => Err(FormulaError::new(&parser.span, "this `)` has no matching `(`")),
            _ => Err(parser.create_missing_operator_error()),
        }
    }
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

/// Returns the precedence of a binary operator, and the minimum precedence of its right operand.
fn get_precedences(token: Token<'_>) -> Option<(Precedence, Precedence)> {
    use Operator::*;
    Some(match token {
        Token::Operator(Or) => (Precedence::Or, Precedence::And),
        Token::Operator(And) => (Precedence::And, Precedence::Comparison),
        Token::Operator(Add | Sub) => (Precedence::Sum, Precedence::Product),
        Token::Operator(Mul | Div | Rem) => (Precedence::Product, Precedence::Power),
        Token::Operator(_) => (Precedence::Comparison, Precedence::Sum),
        Token::Power => (Precedence::Power, Precedence::Power),
        _ => return None,
    })
}

struct Parser<'a> {
    text: &'a str,
    /// The lookahead token and its span.
    token: Token<'a>,
    span: Span,
    depth: usize,
    formula: Formula<'a>,
    /// The index of each name in `formula.columns`.
    columns: HashMap<&'a str, usize>,
}

impl<'a> Parser<'a> {
    /// Consumes the lookahead token, and returns its span.
    fn advance(&mut self) -> Result<Span, FormulaError> {
        let (token, span) = read_token(self.text, self.span.end)?;
        self.token = token;
        Ok(std::mem::replace(&mut self.span, span))
    }

    /// Consumes the lookahead token if it is `token`.
    fn consume_if(&mut self, token: Token<'_>) -> Result<bool, FormulaError> {
        Ok(self.token == token && self.advance().map(|_| true)?)
    }

    fn add_node(&mut self, node: Node<'a>, span: Span) -> usize {
        self.formula.nodes.push((node, span));
        self.formula.nodes.len() - 1
    }

    /// Parses an expression whose operators have at least `min_precedence`.
    fn parse_expression(&mut self, min_precedence: Precedence) -> Result<usize, FormulaError> {
        if self.depth > MAX_NESTING {
            return Err(FormulaError::new(
                &self.span,
                format_args!("a formula nests at most {MAX_NESTING} levels deep"),
            ));
        }
        self.depth += 1;
        let (mut left, mut is_comparison) = (self.parse_operand()?, false);
        while let Some((precedence, right_precedence)) =
            get_precedences(self.token).filter(|&(precedence, _)| precedence >= min_precedence)
        {
            if std::mem::replace(&mut is_comparison, precedence == Precedence::Comparison) && is_comparison {
                return Err(FormulaError::new(&self.span, "comparisons do not chain: write `a < b && b < c`"));
            }
            let (token, span) = (self.token, self.advance()?);
            if token == Token::Operator(Operator::Rem)
                && matches!(self.token, Token::Operator(_) | Token::End | Token::CloseParen)
            {
                return Err(FormulaError::new(&span, "`%` is the remainder operator: write 5% as `0.05`"));
            }
            let right = self.parse_expression(right_precedence)?;
            left = match token {
                Token::Operator(operator) => self.add_node(Node::Binary(operator, left, right), span),
                _ => self.add_node(Node::Call("pow", vec![left, right]), span),
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn parse_operand(&mut self) -> Result<usize, FormulaError> {
        let (token, span) = (self.token, self.advance()?);
        let node = match token {
            Token::Number(number) => Node::Number(number),
            Token::Bool(value) => Node::Bool(value),
            Token::Identifier(name) if self.token == Token::OpenParen => Node::Call(name, self.parse_arguments()?),
            // As in a spreadsheet, `AND(a, b)`.
            Token::Operator(Operator::And) if self.token == Token::OpenParen => {
                Node::Call("and", self.parse_arguments()?)
            }
            Token::Operator(Operator::Or) if self.token == Token::OpenParen => {
                Node::Call("or", self.parse_arguments()?)
            }
            Token::Identifier(name) | Token::QuotedIdentifier(name) => {
                Node::Column(*self.columns.entry(name).or_insert_with(|| {
                    self.formula.columns.push((name, span.clone()));
                    self.formula.columns.len() - 1
                }))
            }
            Token::Operator(Operator::Add) => return self.parse_expression(Precedence::Power),
            Token::Operator(Operator::Sub) => Node::Negate(self.parse_expression(Precedence::Power)?),
            Token::Not => Node::Not(self.parse_expression(Precedence::Comparison)?),
            Token::OpenParen => {
                let inner = self.parse_expression(Precedence::Or)?;
                return self.expect_close_paren(&span).map(|()| inner);
            }
            _ => return Err(FormulaError::new(&span, "expected a number, a column, a function or `(`")),
        };
        Ok(self.add_node(node, span))
    }

    fn parse_arguments(&mut self) -> Result<Vec<usize>, FormulaError> {
        let (open, mut arguments) = (self.advance()?, Vec::new());
        while self.token != Token::CloseParen {
            arguments.push(self.parse_expression(Precedence::Or)?);
            if !self.consume_if(Token::Comma)? {
                break;
            }
        }
        self.expect_close_paren(&open).map(|()| arguments)
    }

    /// Consumes the `)` that matches the `(` at `open`.
    fn expect_close_paren(&mut self, open: &Span) -> Result<(), FormulaError> {
        match self.token {
            Token::CloseParen => self.advance().map(drop),
            Token::End => Err(FormulaError::new(open, "this `(` is never closed")),
            _ => Err(self.create_missing_operator_error()),
        }
    }

    /// Returns the error for a lookahead token that should have been an operator.
    fn create_missing_operator_error(&self) -> FormulaError {
        let message = match (self.formula.nodes.last(), self.token) {
            (_, Token::Comma) if self.text[self.span.end..].starts_with(|c: char| c.is_ascii_digit()) => {
                "write a number without commas, as in `1000.5`"
            }
            (Some((Node::Column(_), _)), Token::Identifier(_)) => {
                "expected an operator; put a name with spaces in quotes"
            }
            _ => "expected an operator",
        };
        FormulaError::new(&self.span, message)
    }
}
