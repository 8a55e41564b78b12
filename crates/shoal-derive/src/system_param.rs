//! `#[derive(SystemParam)]`.
//!
//! The tuple of the struct's fields does the work. A run borrows for one lifetime, which takes the
//! place of every lifetime of the struct.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{DeriveInput, Fields, GenericParam, Generics, TypeParamBound, spanned::Spanned};

use crate::{input, tuples};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let fields = input::struct_fields(input, "SystemParam")?;
    let (name, generics) = (&input.ident, &input.generics);
    let members = fields.members();
    let types: Vec<_> = fields.iter().map(|field| field.ty.to_token_stream()).collect();
    let values = tuples::bindings(fields.len());
    let (parts, pattern) = (tuples::nest(&types), tuples::nest(&values));
    let parts_in_run = replace_lifetimes(parts.clone(), generics, "__shoal_w");
    let lasting_parts = replace_lifetimes(parts, generics, "static");

    let param = quote!(::shoal_ecs::SystemParam);
    let (mut arguments_in_run, mut bounds) = (Vec::new(), Vec::new());
    for parameter in &generics.params {
        arguments_in_run.push(match parameter {
            GenericParam::Lifetime(_) => quote!('__shoal_w),
            GenericParam::Const(constant) => constant.ident.to_token_stream(),
            GenericParam::Type(ty) if is_system_param(&ty.ident, generics, fields) => {
                let ty = &ty.ident;
                let in_run = quote!(<#ty as #param>::Item<'__shoal_w>);
                bounds.push(quote!(#ty: #param));
                bounds.push(quote!(for<'__shoal_w> #in_run: #param));
                in_run
            }
            GenericParam::Type(ty) => ty.ident.to_token_stream(),
        });
    }
    // A plain type is the likeliest slip. With a bound of its own, the error points at its field.
    let plain = types.iter().filter(|ty| {
        !input::has_lifetime(ty, generics) && !input::has_type_parameter(ty, generics)
    });
    bounds.extend(plain.map(|ty| quote_spanned!(ty.span()=> #ty: ::shoal_ecs::SystemParam)));

    let (parameters, arguments, _) = generics.split_for_impl();
    let bounds = input::where_clause(generics, bounds);
    let key = input::private_key(input);
    Ok(quote! {
        const _: () = {
            #key

            #[automatically_derived]
            unsafe impl #parameters ::shoal_ecs::__derive::ParamParts<__ShoalKey>
            for #name #arguments #bounds {
                type State = <#lasting_parts as #param>::State;
                type Parts<'__shoal_w> = #parts_in_run;
                type Whole<'__shoal_w> = #name<#(#arguments_in_run),*>;

                #[inline(always)]
                fn from_parts<'__shoal_w>(
                    #pattern: <Self::Parts<'__shoal_w> as #param>::Item<'__shoal_w>,
                ) -> Self::Whole<'__shoal_w> {
                    #name { #(#members: #values),* }
                }
            }
        };
    })
}

/// Whether the type parameter stands for a system parameter, and so borrows for a run too.
fn is_system_param(ty: &Ident, generics: &Generics, fields: &Fields) -> bool {
    let is_it = |other: &syn::Type| *ty == other.to_token_stream().to_string();
    let declared = generics.type_params().filter(|param| param.ident == *ty);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_where_clause = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(predicate) if is_it(&predicate.bounded_ty) => {
            Some(&predicate.bounds)
        }
        _ => None,
    });
    let mut bounds = declared.map(|param| &param.bounds).chain(in_where_clause).flatten();
    let names_the_trait = |bound: &TypeParamBound| {
        matches!(bound, TypeParamBound::Trait(bound)
            if bound.path.segments.last().is_some_and(|last| last.ident == "SystemParam"))
    };
    bounds.any(names_the_trait) || fields.iter().any(|field| is_it(&field.ty))
}

/// It works on tokens, so that it also reaches the arguments of a macro in a field's type.
fn replace_lifetimes(tokens: TokenStream, generics: &Generics, lifetime: &str) -> TokenStream {
    let is_declared =
        |word: &Ident| generics.lifetimes().any(|param| param.lifetime.ident == *word);
    let mut follows_apostrophe = false;
    let replace = |token: TokenTree| {
        let is_apostrophe = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
        match (std::mem::replace(&mut follows_apostrophe, is_apostrophe), token) {
            (true, TokenTree::Ident(word)) if is_declared(&word) => {
                Ident::new(lifetime, Span::call_site().located_at(word.span())).into()
            }
            (_, TokenTree::Group(group)) => {
                let inner = replace_lifetimes(group.stream(), generics, lifetime);
                let mut replaced = Group::new(group.delimiter(), inner);
                replaced.set_span(group.span());
                replaced.into()
            }
            (_, other) => other,
        }
    };
    tokens.into_iter().map(replace).collect()
}
