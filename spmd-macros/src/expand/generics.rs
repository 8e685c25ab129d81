//! The type parameters of a helper that takes closures.
//!
//! The template does not depend on them, so its slots are filled from an instance with function pointers.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Generics, Lifetime, Type, TypeParam, WherePredicate, parse_quote};

use crate::parse::{Function, find_generic_signature};

/// The signature of the function that contains the body.
pub struct DefinitionSignature {
    /// The generics of the source, and a type parameter for each `impl Fn`.
    pub generics: Generics,
    /// The type of each parameter, in terms of those.
    pub types: Vec<Type>,
    /// The lifetime that the body outlives.
    pub lifetime: Lifetime,
}

impl DefinitionSignature {
    pub fn new(function: &Function) -> Self {
        let mut signature =
            Self { generics: function.source.sig.generics.clone(), types: Vec::new(), lifetime: parse_quote!('static) };
        for param in &function.params {
            let mut ty = param.ty.clone();
            signature.visit_type_mut(&mut ty);
            signature.types.push(ty);
        }
        // A witness may mention a reference to a type parameter, which cannot be `'static`.
        if signature.generics.type_params().next().is_some() {
            let lifetime: Lifetime = parse_quote!('__closures);
            // A lint requires that the bounds of a parameter are in one location.
            let mut predicates: Vec<WherePredicate> = Vec::new();
            for TypeParam { ident, bounds, .. } in signature.generics.type_params_mut() {
                if bounds.is_empty() {
                    predicates.push(parse_quote!(#ident: #lifetime));
                } else {
                    bounds.push(parse_quote!(#lifetime));
                }
            }
            signature.generics.make_where_clause().predicates.extend(predicates);
            signature.generics.params.insert(0, parse_quote!(#lifetime));
            signature.lifetime = lifetime;
        }
        signature
    }

    /// The generic arguments of the instance that fills the slots.
    pub fn expand_turbofish(&self) -> Option<TokenStream> {
        let signatures = self.generics.type_params().filter_map(|p| find_generic_signature(&p.ident, &self.generics));
        self.generics.type_params().next().map(|_| quote!(::<#(fn #signatures),*>))
    }
}

impl VisitMut for DefinitionSignature {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty else { return visit_mut::visit_type_mut(self, ty) };
        let name = format_ident!("__Closure{}", self.generics.params.len());
        self.generics.params.push(parse_quote!(#name: #bounds));
        *ty = parse_quote!(#name);
    }
}
