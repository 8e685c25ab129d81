//! `#[derive(spmd::Value)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Field, Fields, Ident, Member, Type, parse_quote};

use crate::error::Errors;
use crate::parse::get_member_name;
use crate::runtime::{Runtime, compute_hash};

pub fn expand_value(input: &DeriveInput) -> TokenStream {
    let runtime = Runtime::find();
    let (root, private) = (runtime.root(Span::call_site()), runtime.private(Span::call_site()));
    let (name, mut generics) = (&input.ident, input.generics.clone());
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(#root::Value)));
    let (params, arguments, bounds) = generics.split_for_impl();
    let (this, predicates) = (quote!(#name #arguments #bounds), bounds.map(|bounds| &bounds.predicates));

    let mut errors = Errors::default();
    if let Some(lifetime) = generics.lifetimes().next() {
        errors.add(lifetime, "a kernel cannot hold a type that borrows", "pass each slice as a parameter of its own");
    }
    let (mut methods, mut other_impls) = match &input.data {
        Data::Struct(data) => {
            let constructor = matches!(data.fields, Fields::Unnamed(_)).then(|| {
                quote!(#[diagnostic::do_not_recommend] impl #params #private::Helper for #this {
                    const CALLEE: #private::Callee = #private::Callee::Construct;
                })
            });
            let fields = data.fields.members().zip(&data.fields).map(|(member, Field { ty, .. })| {
                let hash = compute_hash(get_member_name(&member));
                quote!(#[diagnostic::do_not_recommend] impl #params #private::HasField<#hash, #ty> for #this {})
            });
            (expand_struct_items(input, &data.fields, &runtime), quote!(#constructor #(#fields)*))
        }
        Data::Enum(data) => {
            (expand_enum_items(input, data, &private, &mut errors), expand_ordered(&input.ident, data, &private))
        }
        Data::Union(data) => {
            errors.add(&data.union_token, "a kernel cannot hold a union", "use `to_bits` and `from_bits`");
            Default::default()
        }
    };
    if !errors.is_empty() {
        other_impls = TokenStream::new();
        methods = quote!(fn layout() -> #private::Layout { loop {} });
    }
    let errors = errors.into_sorted();
    if generics.lifetimes().next().is_some() {
        return quote!(#(#errors)*);
    }
    // The layout comes from rustc, every field is a `Value`, and `visit_bytes` skips the padding of a struct.
    quote! {
        #(#errors)*
        #[diagnostic::do_not_recommend]
        unsafe impl #params #root::Value for #this { #methods }
        #[diagnostic::do_not_recommend]
        impl #params #private::Whole for #name #arguments where for<'a> Self: #root::Value, #predicates {}
        #[diagnostic::do_not_recommend]
        impl #params #private::Comparable<Self> for #this {}
        #[diagnostic::do_not_recommend]
        impl #params #private::Derived for #this { type Root = Self; }
        #other_impls
    }
}

fn expand_struct_items(input: &DeriveInput, fields: &Fields, runtime: &Runtime) -> TokenStream {
    let (root, private) = (runtime.root(Span::call_site()), runtime.private(Span::call_site()));
    let members: Vec<Member> = fields.members().collect();
    let types: Vec<&Type> = fields.iter().map(|field| &field.ty).collect();
    let names = members.iter().map(get_member_name);
    let [values, offset, visit, index, value] =
        ["values", "offset", "visit", "index", "value"].map(|name| Ident::new(name, Span::mixed_site()));
    // A reference to a field of a packed struct may be misaligned, so that field is copied.
    let is_packed = list_repr_arguments(input).any(|argument| argument.to_string() == "packed");
    let slices = members.iter().map(|member| {
        if is_packed { quote!(&[#value.#member]) } else { quote!(::core::slice::from_ref(&#value.#member)) }
    });
    quote! {
        const COMPARED: Self = Self { #(#members: <#types as #root::Value>::COMPARED),* };

        fn layout() -> #private::Layout {
            #private::layout_of::<Self>(#private::LayoutKind::Fields(::std::vec![
                #(#private::field_of(#names, ::core::mem::offset_of!(Self, #members), <#types as #root::Value>::layout())),*
            ]))
        }

        #[inline]
        fn visit_bytes(#values: &[Self], #offset: usize, #visit: &mut impl ::core::ops::FnMut(usize, &[u8])) {
            for (#index, #value) in ::core::iter::Iterator::enumerate(#values.iter()) {
                let #offset = #offset + #index * ::core::mem::size_of::<Self>();
                #(<#types as #root::Value>::visit_bytes(
                    #slices,
                    #offset + ::core::mem::offset_of!(Self, #members),
                    #visit,
                );)*
            }
        }
    }
}

/// The tokens in the `#[repr]` attributes of `input`.
fn list_repr_arguments(input: &DeriveInput) -> impl Iterator<Item = TokenTree> {
    let lists = input.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("repr")).flat_map(|list| list.tokens.clone())
}

/// Lets a kernel order the enum, if it has an order.
fn expand_ordered(name: &Ident, data: &DataEnum, private: &TokenStream) -> TokenStream {
    let variants = data.variants.iter().map(|variant| &variant.ident);
    quote! {
        #[diagnostic::do_not_recommend]
        impl #private::Ordered<Self> for #name {
            fn is_derived() -> bool {
                #[allow(unused_imports)]
                use #private::Unordered as _;
                #private::Variants(&[#((Self::#variants, Self::#variants as ::core::primitive::i128)),*]).is_order_derived()
            }
        }
    }
}

fn expand_enum_items(input: &DeriveInput, data: &DataEnum, private: &TokenStream, errors: &mut Errors) -> TokenStream {
    if data.variants.is_empty() {
        errors.add(&input.ident, "a kernel cannot hold an enum with no variants", "add a variant");
    }
    if let Some(variant) = data.variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit)) {
        let help = "use a struct that holds a fieldless enum and the data beside it";
        errors.add(&variant.fields, "a kernel cannot hold an enum with fields", help);
    }
    let variants = data.variants.iter().map(|variant| {
        let (variant, name) = (&variant.ident, variant.ident.unraw().to_string());
        quote!((#name, Self::#variant as ::core::primitive::i128))
    });
    if let Some(argument) = list_repr_arguments(input).find(|a| ["align", "i128", "u128"].contains(&&*a.to_string())) {
        errors.add(&argument, "a kernel holds an enum as an integer of up to 64 bits", format!("remove `{argument}`"));
    }
    let (name, span) = (&input.ident, input.ident.span());
    let size_check = (data.variants.len() == 1 && data.variants[0].discriminant.is_some()).then(|| {
        let message = "an enum with one variant has no storage for its discriminant\nhelp: add `#[repr(u8)]`";
        quote_spanned!(span=> const _: () = ::core::assert!(::core::mem::size_of::<#name>() > 0, #message);)
    });
    let first = data.variants.first().map(|variant| &variant.ident);
    quote! {
        const COMPARED: Self = Self::#first;

        fn layout() -> #private::Layout {
            #size_check
            #private::create_enum_layout::<Self>(&[#(#variants),*])
        }
    }
}
