//! The derive macros of `shoal-ecs`. Use them through its Cargo feature `derive`.
//!
//! They expand to hidden items of the engine, so it depends on exactly one version of this crate.

mod bundle;
mod describe;
mod input;
mod query_data;
mod system_param;
mod tuples;

use proc_macro::TokenStream;
use syn::DeriveInput;

/// Makes a struct a bundle whose components are its fields.
///
/// Mark a field `#[bundle(flatten)]` if it is a bundle itself. The struct cannot be packed or
/// implement `Drop`, and is refused wherever a component is expected.
#[proc_macro_derive(Bundle, attributes(bundle))]
pub fn bundle(input: TokenStream) -> TokenStream {
    expand(input, bundle::expand)
}

/// Makes a struct query data, in place of a tuple of its fields.
///
/// For a struct `Body`, it also defines `BodyItem`, which is what every loop and lookup yields. That
/// has the same fields, and a type parameter for each.
#[proc_macro_derive(QueryData)]
pub fn query_data(input: TokenStream) -> TokenStream {
    expand(input, query_data::expand)
}

/// Makes a struct of system parameters one parameter.
#[proc_macro_derive(SystemParam)]
pub fn system_param(input: TokenStream) -> TokenStream {
    expand(input, system_param::expand)
}

/// Describes the fields of a `Copy` struct, or the variants of an enum without fields.
///
/// On a field of another crate's `Pod` type, `#[describe(with = function)]` names a function that
/// returns its `Description`. Whoever has the world can then write any value into any field, even
/// a private one.
#[proc_macro_derive(Describe, attributes(describe))]
pub fn describe(input: TokenStream) -> TokenStream {
    expand(input, describe::expand)
}

fn expand(
    input: TokenStream,
    derive: fn(&DeriveInput) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let expansion = syn::parse(input).and_then(|input| derive(&input));
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
