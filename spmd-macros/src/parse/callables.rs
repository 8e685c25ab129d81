//! Functions as values: paths in place of closures, and the types of parameters that take either.

use proc_macro2::Span;
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprPath, Generics, Ident, Item, ParenthesizedGenericArguments, PathArguments, Type};
use syn::{TypeParamBound, WherePredicate};

use super::syntax::{find_primitive, is_upper_case};

/// The signature in the `Fn`, `FnMut` or `FnOnce` among `bounds`.
fn find_call_bound<'a>(
    bounds: impl IntoIterator<Item = &'a TypeParamBound>,
) -> Option<&'a ParenthesizedGenericArguments> {
    bounds.into_iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound)
            if let PathArguments::Parenthesized(signature) = &bound.path.segments.last()?.arguments =>
        {
            Some(signature)
        }
        _ => None,
    })
}

/// The signature in the `Fn` bound of the type parameter `name`.
pub fn find_generic_signature<'a>(name: &Ident, generics: &'a Generics) -> Option<&'a ParenthesizedGenericArguments> {
    let inline = generics.type_params().filter(|param| param.ident == *name).flat_map(|param| &param.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let bounds = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(p) if matches!(&p.bounded_ty, Type::Path(ty) if ty.path.is_ident(name)) => Some(&p.bounds),
        _ => None,
    });
    find_call_bound(inline.chain(bounds.flatten()))
}

/// Whether a parameter of type `ty` takes a closure, or a reference to one.
pub fn is_callable_type(ty: &Type, generics: &Generics) -> bool {
    match ty {
        Type::Reference(to) => is_callable_type(&to.elem, generics),
        Type::Paren(inner) => is_callable_type(&inner.elem, generics),
        Type::ImplTrait(ty) => find_call_bound(&ty.bounds).is_some(),
        Type::TraitObject(ty) => find_call_bound(&ty.bounds).is_some(),
        Type::Path(ty) => ty.path.get_ident().is_some_and(|name| find_generic_signature(name, generics).is_some()),
        _ => false,
    }
}

/// The number of parameters of the closure that is the last argument of the built-in `method`.
fn get_closure_arity(method: &Ident) -> Option<usize> {
    match &*method.to_string() {
        "fold" | "reduce" => Some(2),
        "map" | "filter" | "filter_map" | "take_while" | "skip_while" | "for_each" | "any" | "all" | "position"
        | "find" | "find_map" | "and_then" | "is_some_and" | "is_none_or" | "map_or" | "map_or_else"
        | "partition_point" => Some(1),
        _ => None,
    }
}

/// The number of parameters of `function`, if it is a method of a primitive type, such as `f64::sin`.
fn get_method_arity(function: &ExprPath) -> Option<usize> {
    let [ty, method] = function.path.segments.iter().collect::<Vec<_>>()[..] else { return None };
    find_primitive(&ty.ident.to_string()).filter(|_| !is_upper_case(&method.ident))?;
    let name = method.ident.to_string();
    let is_arithmetic =
        ["_add", "_sub", "_mul", "_div", "_rem", "_euclid", "pow"].iter().any(|end| name.ends_with(end));
    Some(match &*name {
        "clamp" | "mul_add" => 3,
        "min" | "max" | "midpoint" | "copysign" | "powf" | "powi" | "log" | "hypot" | "atan2" | "abs_diff" => 2,
        _ => 1 + usize::from(is_arithmetic),
    })
}

/// Turns each argument such as `f32::max` or `Some` into a closure that calls it, so that it is lowered as that call.
pub struct PathExpander;

impl PathExpander {
    fn expand_path(argument: &mut Expr, arity: usize) {
        let span = Span::mixed_site().located_at(crate::span::SpanRange::of(argument).first);
        let names: Vec<Ident> = (0..arity).map(|index| format_ident!("__argument{index}", span = span)).collect();
        *argument = syn::parse_quote_spanned!(span=> |#(#names),*| #argument(#(#names),*));
    }
}

impl VisitMut for PathExpander {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::MethodCall(call) => {
                if let (Some(arity), Some(argument)) = (get_closure_arity(&call.method), call.args.last_mut())
                    && let Expr::Path(ExprPath { path, .. }) = argument
                    && (path.segments.len() > 1 || path.is_ident("Some"))
                {
                    Self::expand_path(argument, arity);
                }
            }
            Expr::Call(call) => {
                for argument in &mut call.args {
                    if let Expr::Path(function) = argument
                        && let Some(arity) = get_method_arity(function)
                    {
                        Self::expand_path(argument, arity);
                    }
                }
            }
            _ => {}
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
