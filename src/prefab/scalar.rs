//! Numbers and truth values, as RON and YAML spell them.

use std::{ops::Neg, str::FromStr};

pub(super) fn boolean(word: &str) -> Option<bool> {
    match word {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Also the spellings of YAML 1.1.
pub(super) fn yaml_boolean(word: &str) -> Option<bool> {
    match &*word.to_ascii_lowercase() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

/// Whether YAML takes for a string what [`integer`] or [`float`] would accept, such as `1u8`.
pub(super) fn is_rust_only(word: &str) -> bool {
    let digits = unsigned(word).1;
    let is_whole = !word.contains('.') && integer::<i128>(word).is_some();
    match digits {
        "inf" | "NaN" => true,
        ".nan" | ".NaN" | ".NAN" => digits != word,
        ".inf" => false,
        _ if is_whole => word.contains(['i', 'u']) || word.contains("__") || word.ends_with('_'),
        _ => word.contains(['_', 'f']),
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
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (10, digits.strip_suffix(".0").unwrap_or(digits)),
    };
    let size = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    match negative {
        true => T::try_from(0_i128.checked_sub_unsigned(size)?).ok(),
        false => T::try_from(size).ok(),
    }
}

/// `None` also for digits that would round to infinity.
pub(super) fn float<T: FromStr + Into<f64> + Copy + Neg<Output = T>>(word: &str) -> Option<T> {
    let (negative, digits) = unsigned(word);
    let size: T = match digits {
        _ if digits.starts_with(['_', '+', '-']) => return None,
        _ if matches!(digits.as_bytes(), [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..]) => {
            integer::<u128>(digits)?.to_string().parse().ok()?
        }
        _ => match without_suffix(digits, &["f32", "f64"]) {
            "inf" | ".inf" | ".Inf" | ".INF" => "inf".parse().ok()?,
            "NaN" | ".nan" | ".NaN" | ".NAN" => "NaN".parse().ok()?,
            digits => {
                let size: T = digits.replace('_', "").parse().ok()?;
                size.into().is_finite().then_some(size)?
            }
        },
    };
    Some(if negative { -size } else { size })
}

fn unsigned(word: &str) -> (bool, &str) {
    (word.starts_with('-'), word.strip_prefix(['-', '+']).unwrap_or(word))
}

fn without_suffix<'a>(word: &'a str, suffixes: &[&str]) -> &'a str {
    suffixes.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word)
}
