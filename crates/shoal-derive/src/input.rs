//! What all the derives need to know about the item that they are on.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Data, DeriveInput, Error, Fields, Generics, Ident, Meta, Token,
    punctuated::Punctuated,
};

pub fn struct_fields<'a>(input: &'a DeriveInput, derive: &str) -> syn::Result<&'a Fields> {
    let keyword = match &input.data {
        Data::Struct(data) => return Ok(&data.fields),
        Data::Enum(data) => data.enum_token.span,
        Data::Union(data) => data.union_token.span,
    };
    Err(Error::new(keyword, format!("only a struct can derive `{derive}`")))
}

/// Fails with `message` if the item has one of the `refused` representations.
pub fn refuse_repr(input: &DeriveInput, refused: &[&str], message: &str) -> syn::Result<()> {
    for attribute in named(&input.attrs, "repr") {
        for hint in attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
            if refused.iter().any(|name| hint.path().is_ident(name)) {
                return Err(Error::new_spanned(hint, message));
            }
        }
    }
    Ok(())
}

/// The compiler lets a helper attribute stand anywhere, and it would be ignored in silence.
pub fn refuse_helper(attributes: &[Attribute], helper: &str) -> syn::Result<()> {
    let message = format!("`#[{helper}(..)]` goes on a field of a struct");
    named(attributes, helper).next().map_or(Ok(()), |found| Err(Error::new_spanned(found, message)))
}

pub fn named<'a>(
    attributes: &'a [Attribute],
    name: &'a str,
) -> impl Iterator<Item = &'a Attribute> {
    attributes.iter().filter(move |attribute| attribute.path().is_ident(name))
}

/// A `where` clause with the item's own bounds and `more`.
pub fn where_clause(
    generics: &Generics,
    more: impl IntoIterator<Item = TokenStream>,
) -> TokenStream {
    let own = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let bounds = own.map(ToTokens::to_token_stream).chain(more);
    quote!(where #(#bounds,)*)
}

/// Defines `__ShoalKey` and implements `Derived`, whose documentation says what they are for.
pub fn private_key(input: &DeriveInput) -> TokenStream {
    let name = &input.ident;
    let (_, arguments, _) = input.generics.split_for_impl();
    let parameter = Ident::new("__ShoalSameKey", Span::call_site());
    let mut generics = input.generics.clone();
    generics.params.push(syn::parse_quote!(#parameter));
    let (parameters, _, _) = generics.split_for_impl();
    let same = quote!(__ShoalKey: ::shoal_ecs::__derive::Same<This = #parameter>);
    let bounds = where_clause(&generics, [same]);
    quote! {
        enum __ShoalKey {}

        #[automatically_derived]
        impl #parameters ::shoal_ecs::__derive::Derived for #name #arguments #bounds {
            type Key = #parameter;
        }
    }
}

pub fn has_type_parameter(ty: &TokenStream, generics: &Generics) -> bool {
    mentions(ty.clone(), &|word| generics.type_params().any(|param| param.ident == *word))
}

pub fn has_lifetime(ty: &TokenStream, generics: &Generics) -> bool {
    mentions(ty.clone(), &|word| generics.lifetimes().any(|param| param.lifetime.ident == *word))
}

fn mentions(tokens: TokenStream, is_wanted: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => is_wanted(&word),
        TokenTree::Group(group) => mentions(group.stream(), is_wanted),
        _ => false,
    })
}
