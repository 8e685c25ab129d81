//! The invisible groups around the fragments of a `macro_rules!`.
//!
//! `syn` sees only those around expressions and types, and rustc ignores all once a macro has passed them on. So each
//! is replaced by tokens or nodes that mean the same without it.

use proc_macro2::extra::DelimSpan;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ItemFn, Token, Type, token};

/// Parses a function, and removes its invisible groups.
pub fn parse_item(item: TokenStream) -> syn::Result<ItemFn> {
    let mut function = syn::parse2(delimit_fragments(item.clone(), false).unwrap_or(item))?;
    GroupRemover.visit_item_fn_mut(&mut function);
    Ok(function)
}

/// `stream` with explicit delimiters for its lifetime, statement and pattern fragments, or `None` if it needs none.
fn delimit_fragments(stream: TokenStream, is_braced: bool) -> Option<TokenStream> {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    let is_match_body = tokens.array_windows().any(|[a, b]| is_punct(a, "=") && is_punct(b, ">"));
    let (mut output, mut has_changed, mut is_statement_start) = (TokenStream::new(), false, true);
    for (index, token) in tokens.iter().enumerate() {
        let (mut replacement, mut ends_statement) = (None, is_terminated(token));
        if let TokenTree::Group(group) = token {
            let inner = delimit_fragments(group.stream(), group.delimiter() == Delimiter::Brace);
            let (content, next) = (inner.clone().unwrap_or_else(|| group.stream()), tokens.get(index + 1));
            replacement = inner.map(|inner| create_group(group.delimiter(), inner, group.span()));
            if group.delimiter() == Delimiter::None {
                let needs_semicolon = is_braced && !is_match_body && is_statement_start && next.is_some_and(is_start);
                let is_operand = index > 0 && is_punct(&tokens[index - 1], "@&");
                if syn::parse2::<syn::Lifetime>(content.clone()).is_ok() {
                    replacement = Some(content);
                } else if is_braced && is_let(&content) || needs_semicolon && is_expr(&content) {
                    let has_semicolon = next.is_some_and(|next| is_punct(next, ";"))
                        || content.clone().into_iter().last().is_some_and(|last| is_punct(&last, ";"));
                    let semicolon = (!has_semicolon).then(|| quote!(;));
                    (replacement, ends_statement) = (Some(quote!(#content #semicolon)), true);
                } else if is_operand && content.clone().into_iter().any(|token| is_punct(&token, "|.")) {
                    replacement = Some(create_group(Delimiter::Parenthesis, content, to_generated(group.span())));
                }
            }
        }
        (has_changed, is_statement_start) = (has_changed || replacement.is_some(), ends_statement);
        output.extend(replacement.unwrap_or_else(|| token.clone().into()));
    }
    has_changed.then_some(output)
}

fn is_punct(token: &TokenTree, characters: &str) -> bool {
    matches!(token, TokenTree::Punct(punct) if characters.contains(punct.as_char()))
}

/// Whether `token` ends with `;` or with a block.
fn is_terminated(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else { return is_punct(token, ";") };
    let is_fragment = group.delimiter() == Delimiter::None;
    group.delimiter() == Delimiter::Brace
        || is_fragment && group.stream().into_iter().last().is_some_and(|last| is_terminated(&last))
}

/// Whether `token` can start a statement, and cannot continue an expression.
fn is_start(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(ident) => ident != "as" && ident != "else",
        TokenTree::Group(group) => group.delimiter() == Delimiter::None,
        TokenTree::Literal(_) => true,
        TokenTree::Punct(_) => is_punct(token, "#'"),
    }
}

fn is_let(tokens: &TokenStream) -> bool {
    let parse = |input: ParseStream| {
        Attribute::parse_outer(input)?;
        input.parse::<Token![let]>()?;
        input.parse::<TokenStream>()
    };
    parse.parse2(tokens.clone()).is_ok()
}

fn is_expr(tokens: &TokenStream) -> bool {
    syn::parse2::<Expr>(tokens.clone()).is_ok()
}

fn create_group(delimiter: Delimiter, content: TokenStream, span: Span) -> TokenStream {
    let mut group = Group::new(delimiter, content);
    group.set_span(span);
    TokenTree::from(group).into()
}

fn to_generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// Removes the groups around expressions and types. `syn` then prints the parentheses that precedence needs.
pub struct GroupRemover;

impl VisitMut for GroupRemover {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr {
            let attributes = std::mem::take(&mut group.attrs);
            *expr = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
            if !attributes.is_empty() {
                *expr = syn::parse_quote!(#(#attributes)* #expr);
            }
            // The caller of the `macro_rules!` may have had to write these delimiters, so no lint may report them.
            let convert = |span: DelimSpan| to_generated(span.join());
            match expr {
                Expr::Block(e) => e.block.brace_token = token::Brace(convert(e.block.brace_token.span)),
                Expr::Paren(e) => e.paren_token = token::Paren(convert(e.paren_token.span)),
                _ => {}
            }
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        while let Type::Group(group) = ty {
            *ty = (*group.elem).clone();
        }
        visit_mut::visit_type_mut(self, ty);
    }
}
