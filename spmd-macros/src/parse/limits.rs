//! Rejects a function that is too large or too deep, before anything recurses over it.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree, token_stream};

use crate::error::Error;

/// The maximum number of tokens in a function.
const MAX_TOKENS: usize = 200_000;
/// The maximum nesting of brackets, blocks and keywords.
const MAX_NESTING: usize = 128;
/// A level of nesting takes as much stack as this many operators in a row.
const LEVEL_COST: usize = 8;

/// An open group, and a bound on the depth of the syntax tree at its current token.
struct Group {
    tokens: token_stream::IntoIter,
    /// The depth at which the group begins.
    outer_depth: usize,
    /// The number of `else` keywords in the current statement.
    else_count: usize,
    /// The depth from each open `<` or `|` of a closure, which extends past a comma.
    bracket_depth: usize,
    /// The depth from the operators and keywords since the last comma.
    operator_depth: usize,
    last: Option<TokenTree>,
}

impl Group {
    fn new(tokens: TokenStream, outer_depth: usize) -> Self {
        Self { tokens: tokens.into_iter(), outer_depth, else_count: 0, bracket_depth: 0, operator_depth: 0, last: None }
    }

    /// The depth at `token`, which comes next, or inside it if it is a group.
    fn advance(&mut self, token: &TokenTree) -> usize {
        let last = self.last.replace(token.clone());
        let is_block = |token: &TokenTree| matches!(token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace);
        let after_block = last.as_ref().is_some_and(is_block);
        let (after, joined) = match &last {
            Some(TokenTree::Punct(punct)) => (Some(punct.as_char()), punct.spacing() == Spacing::Joint),
            _ => (None, false),
        };
        match token {
            TokenTree::Punct(punct) => match (punct.as_char(), after) {
                (';', _) | ('>', Some('=')) => (self.else_count, self.bracket_depth, self.operator_depth) = (0, 0, 0),
                ('#' | ',', _) => self.operator_depth = 0,
                ('<' | '=', Some('<')) if joined => self.bracket_depth = self.bracket_depth.saturating_sub(LEVEL_COST),
                ('>', None | Some('>')) => self.bracket_depth = self.bracket_depth.saturating_sub(LEVEL_COST),
                ('<', _) => self.bracket_depth += LEVEL_COST,
                ('|', Some(_)) if !joined => self.bracket_depth += LEVEL_COST,
                // What came before `&&` or `||` was a comparison.
                ('&' | '|', None) if punct.spacing() == Spacing::Joint && self.bracket_depth > 0 => {
                    (self.bracket_depth, self.operator_depth) =
                        (self.bracket_depth - LEVEL_COST, self.operator_depth + 1);
                }
                ('&' | '*' | '!' | '-' | '.', Some(_)) | ('=' | '@', None) => self.operator_depth += LEVEL_COST / 2,
                (':', _) => {}
                _ => self.operator_depth += 1,
            },
            TokenTree::Ident(ident) => match &*ident.to_string() {
                "else" => (self.else_count, self.bracket_depth, self.operator_depth) = (self.else_count + 1, 0, 0),
                "as" => self.operator_depth += 1,
                _ if after_block => (self.else_count, self.bracket_depth, self.operator_depth) = (0, 0, 0),
                "break" | "return" | "if" | "match" | "while" | "for" | "fn" | "dyn" | "impl" | "yield" => {
                    self.operator_depth += LEVEL_COST;
                }
                _ => {}
            },
            TokenTree::Group(_) if matches!(last, Some(TokenTree::Group(_))) && !after_block => {
                self.operator_depth += 1
            }
            TokenTree::Group(_) | TokenTree::Literal(_) => {}
        }
        let own_depth = self.bracket_depth + self.operator_depth;
        let own_depth = match token {
            // A block and the `if` before it, with its comparison, are one level.
            _ if is_block(token) => own_depth.saturating_sub(2 * LEVEL_COST) + LEVEL_COST,
            TokenTree::Group(_) => own_depth + LEVEL_COST,
            _ => own_depth,
        };
        self.outer_depth + self.else_count + own_depth
    }
}

/// Checks the limits, with no recursion.
pub fn check_size(item: &TokenStream) -> Result<(), Error> {
    let (mut open, mut count) = (vec![Group::new(item.clone(), 0)], 0);
    while let Some(group) = open.last_mut() {
        let Some(token) = group.tokens.next() else {
            open.pop();
            continue;
        };
        count += 1;
        if count > MAX_TOKENS {
            let problem = format!("this function is too long: the limit is {MAX_TOKENS} tokens");
            return Err(Error::new(&token, problem, "use a loop, a `const` table or a `#[spmd::function]`"));
        }
        let depth = group.advance(&token);
        if depth > MAX_NESTING * LEVEL_COST {
            let problem = format!(
                "this is nested too deeply: the limit is about {MAX_NESTING} levels, or {} operators in a row",
                MAX_NESTING * LEVEL_COST
            );
            let start = if let TokenTree::Group(group) = &token { group.span_open() } else { token.span() };
            return Err(Error::new(start, problem, "move a part of it into a `let` or a `#[spmd::function]`"));
        }
        if let TokenTree::Group(inner) = token {
            open.push(Group::new(inner.stream(), depth));
        }
    }
    Ok(())
}
