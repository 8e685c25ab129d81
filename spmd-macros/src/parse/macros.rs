//! The arguments of the macros of `std` that a kernel can use.
//!
//! `syn` leaves a macro's arguments as tokens. Here they join the tree: `name!(..)` becomes the call
//! `name!(..)(arguments)`, whose callee is the unchanged invocation.

use proc_macro2::TokenStream;
use syn::parse::ParseStream;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprCall, ExprLet, ExprMacro, Item, Macro, Pat, PatGuard, Stmt, Token, token};

use super::fragments::GroupRemover;
use crate::error::Errors;

/// A supported macro.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StdMacro {
    /// An assertion with this many operands. Its arguments are these, and then the tokens of the message.
    Assert(usize),
    /// `matches!`. Its argument is a `let` expression, whose pattern may have a guard.
    Matches,
    /// `panic!` and its kin, with no arguments.
    Panic,
    /// `cfg!`, with no arguments.
    Cfg,
}

impl StdMacro {
    /// The macro that `invocation` is named after. Generated code verifies that it is that macro.
    fn from_invocation(invocation: &Macro) -> Option<Self> {
        let names: Vec<String> = invocation.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let ([name] | ["std" | "core", name]) = names[..] else { return None };
        Some(match name {
            "assert" | "debug_assert" => Self::Assert(1),
            "assert_eq" | "assert_ne" | "debug_assert_eq" | "debug_assert_ne" => Self::Assert(2),
            "matches" => Self::Matches,
            "panic" | "unreachable" | "unimplemented" | "todo" => Self::Panic,
            "cfg" => Self::Cfg,
            _ => return None,
        })
    }

    fn parse_arguments(self, input: ParseStream) -> syn::Result<Vec<Expr>> {
        let parse_comma = || if input.is_empty() { Ok(()) } else { input.parse::<Token![,]>().map(drop) };
        let parse_operand = || input.parse::<Expr>().and_then(|operand| parse_comma().map(|()| operand));
        match self {
            Self::Assert(count) => {
                let operands: Vec<Expr> = (0..count).map(|_| parse_operand()).collect::<syn::Result<_>>()?;
                Ok(operands.into_iter().chain([Expr::Verbatim(input.parse()?)]).collect())
            }
            Self::Matches => {
                let (expr, mut pat) = (parse_operand()?.into(), Box::new(Pat::parse_multi_with_leading_vert(input)?));
                if let Some(if_token) = input.parse()? {
                    pat = Box::new(Pat::Guard(PatGuard { attrs: Vec::new(), pat, if_token, guard: input.parse()? }));
                }
                parse_comma()?;
                let (let_token, eq_token) = Default::default();
                Ok(vec![Expr::Let(ExprLet { attrs: Vec::new(), let_token, pat, eq_token, expr })])
            }
            Self::Panic | Self::Cfg => input.parse::<TokenStream>().map(|_| Vec::new()),
        }
    }
}

/// The macro and its invocation, if `call` stands for one.
pub fn as_macro_call(call: &ExprCall) -> Option<(StdMacro, &Macro)> {
    let Expr::Macro(ExprMacro { mac, .. }) = &*call.func else { return None };
    Some((StdMacro::from_invocation(mac)?, mac))
}

/// Turns each invocation of a supported macro into such a call.
pub struct MacroParser<'a>(pub &'a mut Errors);

impl VisitMut for MacroParser<'_> {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(s) = statement {
            *statement =
                Stmt::Expr(Expr::Macro(ExprMacro { attrs: s.attrs.clone(), mac: s.mac.clone() }), s.semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Expr::Macro(ExprMacro { mac, .. }) = expr else { return visit_mut::visit_expr_mut(self, expr) };
        let Some(kind) = StdMacro::from_invocation(mac) else { return };
        let paren_token = token::Paren(mac.delimiter.span().join());
        match mac.parse_body_with(|input: ParseStream| kind.parse_arguments(input)) {
            Ok(mut arguments) => {
                for argument in &mut arguments {
                    GroupRemover.visit_expr_mut(argument);
                    self.visit_expr_mut(argument);
                }
                let (func, args) = (Box::new(expr.clone()), arguments.into_iter().collect());
                *expr = Expr::Call(ExprCall { attrs: Vec::new(), func, paren_token, args });
            }
            Err(error) => {
                self.0.0.push(error.into());
                *expr = syn::parse_quote!(());
            }
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
