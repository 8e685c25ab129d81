//! The type that shares a kernel's name, with `with` and `compile`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use spmd_ir::template::Role;
use spmd_ir::template::rates::Rate;
use syn::{Type, parse_quote_spanned};

use super::types::{create_tuple, expand_result_type, get_type_ident, substitute_lifetimes};
use crate::parse::{Function, Param};
use crate::runtime::Runtime;

const UNIFORM: Role = Role::Passed(Rate::Uniform);
const CONSTANT: Role = Role::Passed(Rate::Constant);

/// The type that stands for a parameter at run time.
fn get_runtime_type(runtime: &Runtime, param: &Param) -> Type {
    match &param.ty {
        Type::Reference(to) if !matches!(*to.elem, Type::Slice(_) | Type::Array(_)) => {
            let (private, ty) = (runtime.private(to.and_token.span), &to.elem);
            parse_quote_spanned!(to.and_token.span=> #private::Borrowed<#ty>)
        }
        ty => ty.clone(),
    }
}

/// The tuple of the parameters with `role`. One that a kernel cannot take causes a single error, at its type.
fn expand_param_types(runtime: &Runtime, function: &Function, role: Role) -> TokenStream {
    let params = function.filter_params(role);
    let types = substitute_lifetimes(
        runtime,
        "'static",
        create_tuple(function, params.clone().map(|param| get_runtime_type(runtime, param))),
    );
    let checks = params.map(|param| {
        let default_check = if role == CONSTANT { "require_constant_param" } else { "require_param" };
        let (check, ty) = match &param.ty {
            Type::Reference(to) if let Type::Slice(slice) = &*to.elem => ("require_value", &*slice.elem),
            Type::Reference(to) if let Type::Array(_) = &*to.elem => ("require_value", &*to.elem),
            Type::Reference(to) => (default_check, &*to.elem),
            ty => (default_check, ty),
        };
        let (private, check) = (runtime.private(Span::call_site()), Ident::new(check, Span::call_site()));
        let ty = substitute_lifetimes(runtime, "'static", ty.clone());
        quote!(#private::#check::<#ty>();)
    });
    let (checks, private) = (checks.collect::<TokenStream>(), runtime.private(Span::mixed_site()));
    if checks.is_empty() { types } else { quote!(#private::Checked<#types, { #checks true }>) }
}

/// The type and its implementations. `names` has a name for each parameter.
pub fn expand_kernel_type(runtime: &Runtime, function: &Function, names: &[Ident]) -> TokenStream {
    let (span, visibility, name) = (Span::mixed_site(), &function.source.vis, get_type_ident(function));
    let (root, private) = (runtime.root(span), runtime.private(span));
    let filter_named =
        |roles: &'static [Role]| function.params.iter().zip(names).filter(|(param, _)| roles.contains(&param.role));
    let declare_params = |roles| -> Vec<TokenStream> {
        let declare = |(param, name): (&Param, _)| {
            let ty = substitute_lifetimes(runtime, "'a", param.ty.clone());
            quote!(#name: #ty)
        };
        filter_named(roles).map(declare).collect()
    };
    let (passed, compiled) = (declare_params(&[UNIFORM, CONSTANT]), declare_params(&[CONSTANT]));
    let columns = filter_named(&[UNIFORM, CONSTANT]).map(|(param, name)| {
        let ty = if param.role == CONSTANT {
            substitute_lifetimes(runtime, "'a", param.ty.clone())
        } else {
            substitute_lifetimes(runtime, "'static", get_runtime_type(runtime, param))
        };
        if param.role == CONSTANT { quote!(#name: #ty) } else { quote!(#name: impl #root::arrow::Argument<'a, #ty>) }
    });
    let [uniforms, constants] =
        [&[UNIFORM], &[CONSTANT]].map(|role| filter_named(role).map(|(_, name)| name).collect::<Vec<_>>());
    let [uniform_types, constant_types] = [UNIFORM, CONSTANT].map(|role| expand_param_types(runtime, function, role));
    let (rank, dim, output) = (
        function.filter_params(Role::Dim).count(),
        function.filter_params(Role::Dim).next().map(|dim| &dim.ty),
        expand_result_type(runtime, function),
    );

    let other_dims = function.filter_params(Role::Dim).skip(1).map(|dim| &dim.ty);

    let previous: Vec<&Param> = function.filter_params(Role::Previous).collect();
    let mode = Ident::new(if previous.is_empty() { "Pure" } else { "InPlace" }, span);
    let previous = match previous[..] {
        [] => None,
        [only] => Some(only.ty.clone()),
        _ => Some(create_tuple(function, previous.iter().map(|param| param.ty.clone()))),
    };
    let previous_check = previous.map(
        |ty| quote!(#[allow(clippy::type_complexity)] const _: () = #private::require_previous::<#ty, #output>();),
    );

    let params_span = function.source.sig.paren_token.span.join();
    let user_root = runtime.root(params_span);
    let create_call = quote_spanned!(params_span=> #user_root::Call::cached((#(#constants,)*), (#(#uniforms,)*)));
    let (summary, options) =
        (format!("The kernel of the function `{name}`."), Ident::new("options", Span::call_site()));
    quote_spanned! {span=>
        #[doc = #summary]
        #visibility struct #name {}

        #[allow(clippy::type_complexity)]
        impl #root::Kernel for #name {
            type Params = #uniform_types;
            type Constants = #constant_types;
            type Dims = [#dim; #rank];
            type Output = #output;
            type Mode = #private::#mode;

            fn graph() -> ::core::result::Result<#private::Graph, #private::GraphError> {
                #previous_check
                #(let _: fn(#other_dims) -> ::core::primitive::usize = |index| index;)*
                #private::link_kernel::<Self>()
            }

            #[inline(always)]
            fn statics() -> &'static #private::Statics<Self> {
                static STATICS: #private::Statics<#name> = #private::Statics::new();
                &STATICS
            }
        }

        #[allow(clippy::too_many_arguments, clippy::type_complexity)]
        impl #name {
            /// Starts a call with every parameter but the `Dim`s and the `#[previous]` ones. The kernel is compiled on
            /// first use, for each value of its constants.
            #[inline(always)]
            pub fn with<'a>(#(#passed),*) -> #root::Call<'a, Self> {
                #create_call
            }

            #private::if_arrow! {
                /// Like `with`, but a slice parameter also takes a `&` to an Arrow array.
                pub fn with_arrow<'a>(#(#columns),*) -> #root::arrow::ArrowCall<'a, <Self as #root::Kernel>::Output> {
                    #root::arrow::ArrowCall::cached::<Self>((#(#constants,)*), (#(#uniforms,)*))
                }
            }

            /// Compiles the kernel for the given `#[constant]` parameters, and returns a handle to the code.
            ///
            /// # Errors
            ///
            /// If the target is not available, the schedule is not valid, or the kernel is past a limit.
            #[inline]
            pub fn compile<'a>(
                #options: &#root::Options,
                #(#compiled),*
            ) -> ::core::result::Result<#root::Compiled<Self>, #root::Error> {
                #root::Compiled::new(#options, (#(#constants,)*))
            }
        }
    }
}
