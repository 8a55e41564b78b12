//! Arranging any number of fields as the tuples that the engine knows.

use proc_macro2::TokenStream;
use quote::quote;

/// The length of the longest tuple that the engine's traits cover.
const LONGEST: usize = 16;

/// A tuple of `parts`, or a tuple of such tuples if they are too many. It suits types and patterns.
pub fn nest(parts: &[TokenStream]) -> TokenStream {
    if parts.len() <= LONGEST {
        return quote!((#(#parts,)*));
    }
    nest(&parts.chunks(LONGEST).map(nest).collect::<Vec<_>>())
}

/// A name for each of `count` fields' values, which no name of the user's is likely to shadow.
pub fn bindings(count: usize) -> Vec<TokenStream> {
    let names = (0..count).map(|index| quote::format_ident!("__shoal_{index}"));
    names.map(|name| quote!(#name)).collect()
}
