//! Ranges of the user's source.

use proc_macro2::Span;
use quote::ToTokens;
use syn::Expr;

/// The first and the last token of some syntax. A macro cannot join spans, but rustc joins those of what it generates.
#[derive(Clone, Copy)]
pub struct SpanRange {
    pub first: Span,
    pub last: Span,
}

impl SpanRange {
    /// The range of an expression. Unlike printing it, this does not visit all of it.
    pub fn of(expr: &Expr) -> Self {
        Self { first: get_first_span(expr), last: get_last_span(expr) }
    }

    /// The line and the column at which it starts.
    pub fn get_line_column(self) -> (usize, usize) {
        let start = self.first.unwrap();
        (start.line(), start.column())
    }

    /// The file, as `file!()` returns it.
    pub fn get_file(self) -> String {
        self.first.unwrap().file()
    }

    /// The same location with macro hygiene: lints skip the code, and the user cannot name its variables.
    pub fn to_generated(self) -> Self {
        Self { first: Span::mixed_site().located_at(self.first), last: Span::mixed_site().located_at(self.last) }
    }
}

impl From<Span> for SpanRange {
    fn from(span: Span) -> Self {
        Self { first: span, last: span }
    }
}

impl<T: ToTokens> From<&T> for SpanRange {
    fn from(syntax: &T) -> Self {
        let mut spans = syntax.to_token_stream().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        Self { first, last: spans.last().unwrap_or(first) }
    }
}

fn get_first_span(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(e) => get_first_span(&e.left),
        Expr::Binary(e) => get_first_span(&e.left),
        Expr::Call(e) => get_first_span(&e.func),
        Expr::Cast(e) => get_first_span(&e.expr),
        Expr::Field(e) => get_first_span(&e.base),
        Expr::Index(e) => get_first_span(&e.expr),
        Expr::MethodCall(e) => get_first_span(&e.receiver),
        Expr::ForLoop(e) => e.for_token.span,
        Expr::If(e) => e.if_token.span,
        Expr::Loop(e) => e.loop_token.span,
        Expr::Match(e) => e.match_token.span,
        Expr::While(e) => e.while_token.span,
        Expr::Unary(e) => SpanRange::from(&e.op).first,
        _ => get_token_span(expr).unwrap_or_else(|| SpanRange::from(expr).first),
    }
}

/// A branch or a loop is underlined at its keyword alone.
fn get_last_span(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(e) => get_last_span(&e.right),
        Expr::Binary(e) => get_last_span(&e.right),
        Expr::Unary(e) => get_last_span(&e.expr),
        Expr::Call(e) => e.paren_token.span.join(),
        Expr::Cast(e) => SpanRange::from(&e.ty).last,
        Expr::Field(e) => SpanRange::from(&e.member).last,
        Expr::Index(e) => e.bracket_token.span.join(),
        Expr::MethodCall(e) => e.paren_token.span.join(),
        Expr::ForLoop(_) | Expr::If(_) | Expr::Loop(_) | Expr::Match(_) | Expr::While(_) => get_first_span(expr),
        _ => get_token_span(expr).unwrap_or_else(|| SpanRange::from(expr).last),
    }
}

/// The span of an expression that is one token or one group.
fn get_token_span(expr: &Expr) -> Option<Span> {
    match expr {
        Expr::Array(e) => Some(e.bracket_token.span.join()),
        Expr::Block(e) => Some(e.block.brace_token.span.join()),
        Expr::Lit(e) => Some(e.lit.span()),
        Expr::Paren(e) => Some(e.paren_token.span.join()),
        Expr::Path(e) if e.qself.is_none() => e.path.get_ident().map(syn::Ident::span),
        Expr::Tuple(e) => Some(e.paren_token.span.join()),
        _ => None,
    }
}
