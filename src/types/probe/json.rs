//! The little JSON that the record needs. `shoal-lab` switches this feature on without touching the
//! user's lock file, so the feature can have no dependency.

use std::fmt::Display;

pub(crate) fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        ..' ' | '"' | '\\' => format!("\\u{:04x}", character as u32),
        _ => character.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

/// Each item is JSON already.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(","))
}
