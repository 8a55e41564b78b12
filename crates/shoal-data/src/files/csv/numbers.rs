//! Numbers as a locale spells them: with a decimal comma, or with thousands set apart.

use std::borrow::Cow;

/// What people put between thousands, besides a point or a comma.
const SPACERS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];

pub(super) enum Spelling<'a> {
    /// It needs no change, or is no number in any locale. It has no decimal mark.
    AsItIs,
    /// As Rust spells it, and with the decimal mark that this shows the file to have, if any.
    Clear(Cow<'a, str>, Option<char>),
    /// Such as `1.234`, whose one mark may be either kind.
    Ambiguous(char),
}

pub(super) fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// In threes, or in India's twos before the last three.
fn is_grouped(whole: &str, spacer: char) -> bool {
    let groups = Vec::from_iter(whole.split(spacer));
    let [first, middle @ .., last] = &groups[..] else { return false };
    let are_all = |len| middle.iter().all(|group| group.len() == len);
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (are_all(3) || are_all(2) && spacer == ',')
        && groups.iter().all(|group| is_digits(group))
}

/// The number as Rust spells it, if `mark` is the decimal mark. Also whether it has a point or a
/// comma, and so depends on that.
pub(super) fn with_mark(text: &str, mark: char) -> Option<(String, bool)> {
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) =
        mantissa.split_once(mark).map_or((mantissa, None), |it| (it.0, Some(it.1)));
    let spacer = whole.chars().find(|it| !it.is_ascii_digit());
    let is_spacer = |it| (it == other_mark(mark) || SPACERS.contains(&it)) && is_grouped(whole, it);
    if !spacer.is_none_or(is_spacer)
        || !fraction.is_none_or(is_digits)
        || !mantissa.contains(|it: char| it.is_ascii_digit())
    {
        return None;
    }
    let digits = String::from_iter(whole.chars().filter(char::is_ascii_digit));
    let point = if fraction.is_some() { "." } else { "" };
    let plain = [sign, &digits, point, fraction.unwrap_or_default(), exponent].concat();
    Some((plain, fraction.is_some() || spacer == Some(other_mark(mark))))
}

/// `text` has no spaces around it.
pub(super) fn spelling(text: &str) -> Spelling<'_> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if is_digits(unsigned) {
        return Spelling::AsItIs;
    }
    if let Some((whole, fraction)) = unsigned.split_once('.')
        && ![0, 3].contains(&fraction.len())
        && is_digits(whole)
        && is_digits(fraction)
    {
        return Spelling::Clear(text.into(), Some('.'));
    }
    match (with_mark(text, '.'), with_mark(text, ',')) {
        (None, None) => Spelling::AsItIs,
        (Some((plain, false)), _) => Spelling::Clear(plain.into(), None),
        (Some((plain, _)), None) => Spelling::Clear(plain.into(), Some('.')),
        (None, Some((plain, _))) => Spelling::Clear(plain.into(), Some(',')),
        (Some(_), Some(_)) => Spelling::Ambiguous(if text.contains('.') { '.' } else { ',' }),
    }
}
