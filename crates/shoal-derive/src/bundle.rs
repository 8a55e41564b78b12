//! `#[derive(Bundle)]`.
//!
//! The engine copies a bundle's fields out by offset. The expansion therefore compiles only if the
//! list of fields is complete, each is aligned, and the struct has no destructor.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Field, spanned::Spanned};

use crate::{input, tuples};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let fields = input::struct_fields(input, "Bundle")?;
    input::refuse_helper(&input.attrs, "bundle")?;
    let unaligned = "a bundle cannot be packed, since its components must be aligned";
    input::refuse_repr(input, &["packed"], unaligned)?;

    let members: Vec<_> = fields.members().collect();
    let values = tuples::bindings(fields.len());
    let (mut types, mut patterns, mut listings) = (Vec::new(), Vec::new(), Vec::new());
    let mut bounds = Vec::new();
    for ((field, member), value) in fields.iter().zip(&members).zip(&values) {
        let ty = &field.ty;
        let offset = quote!(__shoal_base + ::shoal_ecs::__derive::offset_of!(Self, #member));
        if is_flattened(field)? {
            bounds.push(quote_spanned!(ty.span()=> #ty: ::shoal_ecs::Bundle));
            listings.push(quote!(<#ty as ::shoal_ecs::Bundle>::fields(#offset, __shoal_fields)));
            types.push(quote!(#ty));
            patterns.push(quote!(#value));
        } else {
            bounds.push(quote_spanned!(ty.span()=> #ty: ::shoal_ecs::Component));
            listings.push(quote!(__shoal_fields.push::<#ty>(#offset)));
            types.push(quote!((#ty,)));
            patterns.push(quote!((#value,)));
        }
    }
    let parts = join(&types, &|a, b| quote!(::shoal_ecs::Joined<#a, #b>));
    let pattern = join(&patterns, &|a, b| quote!(::shoal_ecs::Joined(#a, #b)));

    // Clippy would object, in the user's crate, to a function that ends with `()`.
    let result = if patterns.is_empty() { quote!() } else { pattern.clone() };

    let name = &input.ident;
    let (parameters, arguments, own_bounds) = input.generics.split_for_impl();
    let bounds = input::where_clause(&input.generics, bounds);
    let key = input::private_key(input);
    Ok(quote! {
        const _: () = {
            #key

            // The two implementations conflict if the struct has a destructor.
            trait BundleCannotImplementDrop {}
            impl<T: ::core::ops::Drop> BundleCannotImplementDrop for (T,) {}
            impl #parameters BundleCannotImplementDrop for (#name #arguments,) #own_bounds {}

            #[automatically_derived]
            unsafe impl #parameters ::shoal_ecs::__derive::BundleParts<__ShoalKey>
            for #name #arguments #bounds {
                type Parts = #parts;

                fn list(__shoal_base: ::core::primitive::usize, __shoal_fields: &mut ::shoal_ecs::__derive::Fields) {
                    #(#listings;)*
                }

                #[inline(always)]
                fn into_parts(self) -> Self::Parts {
                    // A field that may be unaligned cannot be borrowed.
                    #(let _ = &self.#members;)*
                    let Self { #(#members: #values),* } = self;
                    #result
                }

                #[inline(always)]
                fn from_parts(#pattern: Self::Parts) -> Self {
                    Self { #(#members: #values),* }
                }
            }
        };
    })
}

fn is_flattened(field: &Field) -> syn::Result<bool> {
    let mut is_flattened = false;
    for attribute in input::named(&field.attrs, "bundle") {
        let expected = "expected `#[bundle(flatten)]`";
        match attribute.parse_args::<syn::Ident>() {
            Ok(word) if word == "flatten" => is_flattened = true,
            _ => return Err(syn::Error::new_spanned(attribute, expected)),
        }
    }
    Ok(is_flattened)
}

/// Joins by halves, so that many fields do not reach the compiler's limit on recursion.
fn join(
    bundles: &[TokenStream],
    pair: &dyn Fn(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    match bundles {
        [] => quote!(()),
        [only] => only.clone(),
        _ => {
            let (first, second) = bundles.split_at(bundles.len() / 2);
            pair(join(first, pair), join(second, pair))
        }
    }
}
