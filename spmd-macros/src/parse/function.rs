//! A function with the attribute: its options, its parameters and its body.

use std::fmt::{self, Display};

use proc_macro2::{TokenStream, TokenTree};
use spmd_ir::template::Role;
use spmd_ir::template::rates::Rate;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, FnArg, Generics, ItemFn, Pat, PatType, Type};

use super::attributes::{AttributeKind, find_attributes};
use super::callables::{PathExpander, is_callable_type};
use super::macros::MacroParser;
use super::syntax::get_type_name;
use crate::error::Errors;
use crate::hints;

/// Which attribute a function has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Kernel,
    Helper,
}

impl Display for FunctionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Kernel { "kernel" } else { "helper" })
    }
}

/// A kernel or a helper.
pub struct Function {
    pub kind: FunctionKind,
    /// Whether products are fused into sums.
    pub has_fma: bool,
    /// The function as it was written.
    pub source: ItemFn,
    pub params: Vec<Param>,
    /// The body, with the arguments of its macros parsed.
    pub block: Box<Block>,
}

/// A parameter.
pub struct Param {
    /// Its name, or one made from its index if it is a pattern.
    pub name: String,
    pub attributes: Vec<Attribute>,
    pub pattern: Pat,
    pub ty: Type,
    pub role: Role,
    /// The rate in its attribute.
    pub constraint: Option<Rate>,
    /// Whether it takes a closure, or a reference to one.
    pub is_callable: bool,
    /// What to write instead, if its type is not supported.
    pub type_help: Option<&'static str>,
}

impl Function {
    pub fn parse(kind: FunctionKind, options: TokenStream, source: ItemFn, errors: &mut Errors) -> Self {
        let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
        let options: Vec<TokenTree> = options.into_iter().filter(|token| !is_comma(token)).collect();
        if let Some(unknown) = options.iter().find(|option| option.to_string() != "fma") {
            errors.add(unknown, format!("a {kind} has no option `{unknown}`"), "the only option is `fma`");
        }
        let inputs = source.sig.inputs.iter().filter_map(|i| if let FnArg::Typed(i) = i { Some(i) } else { None });
        let params =
            inputs.enumerate().map(|(index, input)| Param::new(kind, input, index, &source.sig.generics)).collect();
        let mut block = source.block.clone();
        MacroParser(errors).visit_block_mut(&mut block);
        PathExpander.visit_block_mut(&mut block);
        Self { kind, has_fma: !options.is_empty(), source, params, block }
    }

    /// Whether it is a `const fn`, whose plain function is not rewritten.
    pub fn is_const(&self) -> bool {
        self.source.sig.constness.is_some()
    }

    /// The parameters with `role`.
    pub fn filter_params(&self, role: Role) -> impl Iterator<Item = &Param> + Clone {
        self.params.iter().filter(move |param| param.role == role)
    }
}

impl Param {
    fn new(kind: FunctionKind, PatType { attrs, pat, ty, .. }: &PatType, index: usize, generics: &Generics) -> Self {
        let (attribute, is_kernel) =
            (find_attributes(attrs).next().map(|(kind, _)| kind), kind == FunctionKind::Kernel);
        let constraint = if let Some(AttributeKind::RateConstraint(rate)) = attribute { Some(rate) } else { None };
        let type_name = get_type_name(ty).filter(|_| is_kernel).unwrap_or_default();
        let role = match attribute {
            _ if type_name == "Dim" => Role::Dim,
            Some(AttributeKind::Previous) => Role::Previous,
            _ => Role::Passed(constraint.unwrap_or(if is_kernel { Rate::Uniform } else { Rate::Varying })),
        };
        let is_callable = !is_kernel && is_callable_type(ty, generics);
        let type_help = match &**ty {
            _ if is_callable => None,
            Type::Reference(to) if to.mutability.is_some() => {
                Some("return the new value; a kernel reads the old one through a `#[previous]` parameter")
            }
            Type::Reference(to) => hints::get_type_help(&to.elem),
            _ if role == Role::Passed(Rate::Constant) && type_name.starts_with("ArrayView") => {
                Some("a view cannot be `#[constant]`: take a slice or an array")
            }
            _ => hints::get_type_help(ty),
        };
        let name = if let Pat::Ident(pat) = &**pat { pat.ident.unraw().to_string() } else { format!("arg{index}") };
        Self {
            name,
            attributes: attrs.clone(),
            pattern: (**pat).clone(),
            ty: (**ty).clone(),
            role,
            constraint,
            is_callable,
            type_help,
        }
    }
}
