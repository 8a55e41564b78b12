//! Reading Rust types as the compiler spells them.

/// The type that `text` starts with, if a comma, a closing bracket or an `as` ends it.
pub fn first_type(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' | ',' if depth == 0 => return Some(&text[..at]),
            '>' | ')' | ']' => depth -= 1,
            ' ' if depth == 0 && text[at..].starts_with(" as ") => return Some(&text[..at]),
            _ => {}
        }
    }
    None
}
