//! Numbers and truth values, as RON and YAML spell them.

use std::str::FromStr;

pub(super) fn boolean(word: &str) -> Option<bool> {
    match word {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// `None` also for a number that `T` cannot hold.
pub(super) fn integer<T: TryFrom<i128> + TryFrom<u128>>(word: &str) -> Option<T> {
    const SUFFIXES: [&str; 10] =
        ["i8", "i16", "i32", "i64", "i128", "u8", "u16", "u32", "u64", "u128"];
    let (negative, digits) = unsigned(without_suffix(word, &SUFFIXES));
    if !digits.starts_with(|first: char| first.is_ascii_digit()) || digits.contains('+') {
        return None;
    }
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, digits.strip_suffix(".0").unwrap_or(digits)),
    };
    let size = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    match negative {
        true => T::try_from(0_i128.checked_sub_unsigned(size)?).ok(),
        false => T::try_from(size).ok(),
    }
}

/// `None` also for digits that would round to infinity.
pub(super) fn float<T: FromStr + Into<f64> + Copy>(word: &str) -> Option<T> {
    let (negative, digits) = unsigned(word);
    match digits {
        "inf" | ".inf" | ".Inf" | ".INF" => if negative { "-inf" } else { "inf" }.parse().ok(),
        "NaN" | ".nan" | ".NaN" | ".NAN" => "NaN".parse().ok(),
        _ if digits.starts_with('_') => None,
        _ => {
            let number: T = without_suffix(word, &["f32", "f64"]).replace('_', "").parse().ok()?;
            number.into().is_finite().then_some(number)
        }
    }
}

fn unsigned(word: &str) -> (bool, &str) {
    (word.starts_with('-'), word.strip_prefix(['-', '+']).unwrap_or(word))
}

fn without_suffix<'a>(word: &'a str, suffixes: &[&str]) -> &'a str {
    suffixes.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word)
}
