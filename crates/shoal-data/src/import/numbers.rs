//! Converting a number without loss.

use shoal_ecs::{NumberKind, Tree};

use crate::{columns::Cell, error::quoted};

/// From here on a spreadsheet shows a whole number as `1.23457E+11`, and saves it so.
const SHORTENED_FROM: f64 = 1e11;

fn range(kind: NumberKind) -> (i128, u128) {
    macro_rules! ranges {
        ($($kind:ident $type:ty)*) => {
            match kind {
                $(NumberKind::$kind => (<$type>::MIN as i128, <$type>::MAX as u128),)*
                _ => (0, u128::MAX),
            }
        };
    }
    ranges!(U8 u8 U16 u16 U32 u32 U64 u64 I8 i8 I16 i16 I32 i32 I64 i64 I128 i128)
}

fn whole_of_float(number: f64) -> Option<Tree> {
    (number.fract() == 0.0 && number.abs() < i128::MAX as f64).then_some(Tree::Int(number as i128))
}

/// Reads the digits themselves, since a float would round a long number.
fn whole_of_digits(text: &str) -> Option<Tree> {
    let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole = digits.parse().map(Tree::Int).or_else(|_| digits.parse().map(Tree::LargeInt));
    whole.ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

pub(super) fn whole(kind: NumberKind, cell: &Cell<'_>) -> Result<Tree, String> {
    let number = match cell {
        &Cell::Bool(truth) => Some(Tree::Int(truth.into())),
        &Cell::Int(number) => Some(Tree::Int(number)),
        &Cell::F32(number) => whole_of_float(number.into()),
        &Cell::F64(number) => whole_of_float(number),
        Cell::Text(text) => match whole_of_digits(text.trim()) {
            None if text.contains(['e', 'E'])
                && let Ok(number) = text.trim().parse::<f64>() =>
            {
                if number.abs() >= SHORTENED_FROM {
                    return Err(format!(
                        "{} may have lost digits in a spreadsheet; save the number in full",
                        quoted(text)
                    ));
                }
                whole_of_float(number)
            }
            number => number,
        },
        _ => None,
    };
    let (least, most) = range(kind);
    let fits = |number: &Tree| match *number {
        Tree::Int(number) => number >= least && (number < 0 || number as u128 <= most),
        _ => most == u128::MAX,
    };
    number
        .filter(fits)
        .ok_or_else(|| format!("{cell} is not a whole number from {least} to {most}"))
}

fn significant_digits(text: &str) -> String {
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    String::from_iter(mantissa.chars().filter(char::is_ascii_digit)).trim_matches('0').into()
}

/// Whether `nearest` gives back the digits of `text`. Most decimals are no float exactly, so this
/// is all that can be asked of one.
fn keeps_digits(nearest: f64, text: &str, always_kept: u32) -> bool {
    if text.len() <= always_kept as usize && !text.contains(['e', 'E']) {
        return true;
    }
    // The usual case, with no printing: it is within half a unit of the last decimal place.
    if let (Some((_, decimals)), Ok(exact), ..=15) =
        (text.split_once('.'), text.parse::<f64>(), text.len())
        && !decimals.contains(['e', 'E'])
        && (exact - nearest).abs() * 10_f64.powi(decimals.len() as i32) < 0.49
    {
        return true;
    }
    let digits = significant_digits(text);
    let shown = format!("{nearest:.*e}", digits.len().clamp(1, 1000) - 1);
    significant_digits(&shown) == digits
}

pub(super) fn float(kind: NumberKind, cell: &Cell<'_>, may_round: bool) -> Result<Tree, String> {
    let is_single = kind == NumberKind::F32;
    let no_number = || format!("{cell} is not a number");
    let narrow = |number: f64| if is_single { f64::from(number as f32) } else { number };
    let (nearest, is_exact, was_finite) = match cell {
        // Not through `f64`, which would change the bits of some NaNs.
        &Cell::F32(same) if is_single => return Ok(Tree::F32(same)),
        &Cell::F32(number) => (number.into(), true, number.is_finite()),
        &Cell::F64(it) => (narrow(it), narrow(it) == it || it.is_nan(), it.is_finite()),
        &Cell::Int(it) => (narrow(it as f64), narrow(it as f64) as i128 == it, true),
        Cell::Text(text) => {
            let text = text.trim();
            let (nearest, is_exact) = if is_single {
                let nearest = text.parse::<f32>().map_err(|_| no_number())?;
                let is_shortest =
                    || significant_digits(&format!("{nearest:e}")) == significant_digits(text);
                (nearest.into(), keeps_digits(nearest.into(), text, f32::DIGITS) || is_shortest())
            } else {
                // No field holds more of a fraction than this one, so only a whole number can lose.
                let nearest = text.parse::<f64>().map_err(|_| no_number())?;
                let is_fraction = text.contains(['.', 'e', 'E']) && nearest != 0.0;
                (nearest, is_fraction || keeps_digits(nearest, text, f64::DIGITS))
            };
            (nearest, is_exact, text.contains(|it: char| it.is_ascii_digit()))
        }
        _ => return Err(no_number()),
    };
    let name = if is_single { "f32" } else { "f64" };
    if was_finite && !nearest.is_finite() {
        return Err(format!("{cell} is too large for an {name}"));
    }
    if was_finite && !is_exact && !may_round {
        return Err(format!(
            "an {name} cannot hold {cell} exactly; `DataFile::round_floats` allows the nearest"
        ));
    }
    Ok(if is_single { Tree::F32(nearest as f32) } else { Tree::F64(nearest) })
}
