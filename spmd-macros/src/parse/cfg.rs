//! `#[cfg]` inside a function.
//!
//! A macro cannot evaluate a condition. So it passes rustc the function twice, under the first condition and under its
//! negation, and is called again for the one that is kept.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Item, ItemFn, PatStruct, Signature};

/// A function for each value of a `#[cfg]` condition.
pub struct CfgVariants {
    pub condition: TokenStream,
    pub enabled: ItemFn,
    pub disabled: ItemFn,
}

/// The variants of `function` for its first condition, if it has one.
pub fn split_on_cfg(function: &mut ItemFn) -> Option<CfgVariants> {
    let condition = find_first_condition(function)?;
    let [enabled, mut disabled] = [true, false].map(|is_true| {
        let mut function = function.clone();
        visit_function(&mut ConditionEvaluator { condition: condition.to_string(), is_true }, &mut function);
        function
    });
    // Where the syntax cannot be removed, the attribute stays, and validation rejects it.
    let is_resolved = find_first_condition(&mut disabled).is_none_or(|next| next.to_string() != condition.to_string());
    is_resolved.then_some(CfgVariants { condition, enabled, disabled })
}

fn find_first_condition(function: &mut ItemFn) -> Option<TokenStream> {
    let mut finder = ConditionFinder(None);
    visit_function(&mut finder, function);
    finder.0
}

fn visit_function(visitor: &mut impl VisitMut, function: &mut ItemFn) {
    visitor.visit_signature_mut(&mut function.sig);
    visitor.visit_block_mut(&mut function.block);
}

fn get_condition(attribute: &Attribute) -> Option<&TokenStream> {
    attribute.meta.require_list().ok().filter(|list| list.path.is_ident("cfg")).map(|list| &list.tokens)
}

/// Finds the first condition, outside the items that the function declares.
struct ConditionFinder(Option<TokenStream>);

impl VisitMut for ConditionFinder {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        self.0 = self.0.take().or_else(|| attributes.iter().find_map(get_condition).cloned());
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

/// Applies a condition whose value is known.
struct ConditionEvaluator {
    condition: String,
    is_true: bool,
}

impl ConditionEvaluator {
    fn has_condition(&self, attribute: &Attribute) -> bool {
        get_condition(attribute).is_some_and(|condition| condition.to_string() == self.condition)
    }

    fn is_enabled(&self, syntax: &impl ToTokens) -> bool {
        let parse_attributes =
            |input: ParseStream| Ok((Attribute::parse_outer(input)?, input.parse::<TokenStream>()?).0);
        self.is_true
            || !parse_attributes
                .parse2(syntax.to_token_stream())
                .unwrap_or_default()
                .iter()
                .any(|a| self.has_condition(a))
    }

    fn retain_enabled<T: ToTokens, P>(&self, list: &mut Punctuated<T, P>) {
        *list = std::mem::take(list).into_pairs().filter(|pair| self.is_enabled(pair.value())).collect();
    }
}

impl VisitMut for ConditionEvaluator {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !(self.is_true && self.has_condition(attribute)));
    }

    fn visit_signature_mut(&mut self, signature: &mut Signature) {
        self.retain_enabled(&mut signature.inputs);
        visit_mut::visit_signature_mut(self, signature);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        block.stmts.retain(|statement| self.is_enabled(statement));
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Match(e) => e.arms.retain(|arm| self.is_enabled(arm)),
            Expr::Struct(e) => self.retain_enabled(&mut e.fields),
            Expr::Array(e) => self.retain_enabled(&mut e.elems),
            Expr::Tuple(e) => self.retain_enabled(&mut e.elems),
            Expr::Call(e) => self.retain_enabled(&mut e.args),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_pat_struct_mut(&mut self, pattern: &mut PatStruct) {
        self.retain_enabled(&mut pattern.fields);
        visit_mut::visit_pat_struct_mut(self, pattern);
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
