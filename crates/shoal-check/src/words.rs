//! Names and lists, as messages show them.

use std::{any::type_name, fmt::Display};

/// A type's name without its module paths.
pub(crate) fn name_of<T>() -> String {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    let paths = type_name::<T>().split_inclusive(|letter| !is_in_path(letter));
    paths.filter_map(|path| path.rsplit("::").next()).collect()
}

/// Each name in backticks, with commas between.
pub(crate) fn quoted(names: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(", ")
}
