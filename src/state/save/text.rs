//! The RON format: the manifest, with every array written in place.

use std::borrow::Cow;

use ron::{
    Options, error::SpannedError, extensions::Extensions, ser::PrettyConfig, value::RawValue,
};
use serde::{Deserialize, Serialize, de::DeserializeSeed};

use super::{
    SaveError,
    array::{self, ArrayReader, Written},
    bounded::Budget,
    decode::{Encoded, Encoding},
    fault::require,
    layout::SavedLayout,
    manifest::{Manifest, VERSION},
};
use crate::types::{memory, serial::TOO_DEEP};

/// Levels that the manifest itself adds around a value.
const MANIFEST_DEPTH: usize = 16;

/// The most levels that `ron` lets one array have.
const RON_DEPTH: usize = 128;

/// Marks the further lines of a list. RON escapes it in strings, so it occurs nowhere else.
pub(super) const NESTED: char = '\t';

pub(super) const TOO_DEEP_TO_WRITE: &str = "it nests too deeply for RON, which stops at 128 levels";

/// An array of a type that has no serde form.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hex<'a> {
    pub count: usize,
    pub size: usize,
    pub big_endian: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<SavedLayout>,
    #[serde(borrow)]
    pub hex: Cow<'a, str>,
}

/// An array of values that RON cannot read back as it writes them.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum Special<'a> {
    /// A list without the brackets of newtypes, which serde takes for tuples when it buffers them.
    Unwrapped(#[serde(borrow)] &'a RawValue),
    Tagged {
        count: usize,
        hex: &'a str,
    },
}

/// How a list is written.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub a_value_a_line: bool,
    pub extensions: Extensions,
}

impl Style {
    pub const ONE_LINE: Self = Self { a_value_a_line: false, extensions: Extensions::empty() };
}

fn manifest_options() -> Options {
    Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
}

fn config(depth: usize) -> PrettyConfig {
    PrettyConfig::new().new_line("\n").indentor("  ").depth_limit(depth)
}

pub(super) fn write_manifest(
    manifest: &Manifest<Written>,
    pretty: bool,
) -> Result<String, SaveError> {
    let options = manifest_options().without_recursion_limit();
    let text = if pretty {
        options.to_string_pretty(manifest, config(5))
    } else {
        options.to_string(manifest)
    };
    Ok(text.map_err(SaveError::new)? + "\n")
}

pub(super) fn write_list(list: &impl Serialize, style: Style) -> Result<String, SaveError> {
    let config = config(usize::from(style.a_value_a_line)).new_line(format!("\n{NESTED}"));
    let options = Options::default().with_default_extension(style.extensions);
    options.to_string_pretty(list, config).map_err(|error| match error {
        ron::Error::ExceededRecursionLimit => SaveError::new(TOO_DEEP_TO_WRITE),
        error => SaveError::new(error),
    })
}

fn spanned(error: SpannedError) -> SaveError {
    let cause = match &error.code {
        ron::Error::NoSuchStructField { expected, found, .. } => SaveError::unknown(
            "field",
            found,
            expected.iter().copied(),
            &format!("use one of {expected:?}"),
        ),
        ron::Error::NoSuchEnumVariant { expected, found, .. } => SaveError::unknown(
            "variant",
            found,
            expected.iter().copied(),
            &format!("use one of {expected:?}"),
        ),
        // A value that has been skipped over is no `RawValue` only if it is too deep for one.
        ron::Error::ExceededRecursionLimit | ron::Error::ExpectedRawValue => {
            SaveError::new(TOO_DEEP)
        }
        code => SaveError::new(code),
    };
    cause.at(Some((error.span.start.line, error.span.start.col)))
}

pub(super) fn read_list<'a, S: DeserializeSeed<'a>>(
    list: &'a str,
    extensions: Extensions,
    budget: &Budget,
    seed: S,
) -> Result<S::Value, SaveError> {
    let options =
        Options::default().with_recursion_limit(budget.depth).with_default_extension(extensions);
    let mut input = ron::Deserializer::from_str_with_options(list, &options).map_err(spanned)?;
    seed.deserialize(budget.bound(&mut input))
        .and_then(|values| input.end().map(|()| values))
        .map_err(|error| spanned(input.span_error(error)))
}

fn position_after(text: &str) -> (usize, usize) {
    let line = text.rsplit('\n').next().unwrap_or_default();
    (text.matches('\n').count() + 1, line.chars().count() + 1)
}

/// The text of a file as editors save it.
pub(crate) fn decode<'a>(bytes: &'a [u8], not_text: &str) -> Result<&'a str, SaveError> {
    let start = Some((1, 1));
    if matches!(
        bytes,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 1..=127, 0, ..] | [1..=127, 0, 1..=127, 0, ..]
    ) {
        return Err(SaveError::new("the file is UTF-16; save it as UTF-8").at(start));
    }
    let text = std::str::from_utf8(bytes).map_err(|error| {
        let position = position_after(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
        SaveError::new(not_text).at(Some(position))
    })?;
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    match text.trim().is_empty() {
        true => Err(SaveError::new("the file is empty").at(start)),
        false => Ok(text),
    }
}

pub(super) fn read_manifest(text: &str, depth: usize) -> Result<Manifest<&RawValue>, SaveError> {
    #[derive(Deserialize)]
    struct AnyVersion {
        shoal: u32,
    }
    // Passing over an array counts its levels in another way than reading it, which has the say.
    let depth = depth.max(RON_DEPTH).saturating_add(MANIFEST_DEPTH);
    let options = manifest_options().with_recursion_limit(depth);
    let manifest = options.from_str::<Manifest<&RawValue>>(text);
    // A later version is the likeliest reason that a file does not parse.
    let version = match &manifest {
        Ok(manifest) => manifest.shoal,
        Err(_) => options.from_str::<AnyVersion>(text).map_or(VERSION, |any| any.shoal),
    };
    super::check_version(version)?;
    manifest.map_err(spanned)
}

fn read_record<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, SaveError> {
    ron::from_str(text).map_err(spanned)
}

fn from_hex(hex: &str) -> Result<Vec<u8>, SaveError> {
    let mut bytes = memory::collect(hex.len() / 2, std::iter::repeat_n(0, hex.len() / 2))?;
    hex::decode_to_slice(hex, &mut bytes).map_err(SaveError::new)?;
    Ok(bytes)
}

pub(super) struct TextReader<'a> {
    file: &'a str,
    /// From `#![enable(..)]` lines, which `ron` does not pass on to a fragment.
    extensions: Extensions,
}

impl<'a> TextReader<'a> {
    pub fn new(file: &'a str) -> Self {
        let header = ron::Deserializer::from_str(file);
        Self { file, extensions: header.map_or(Extensions::empty(), |header| header.extensions()) }
    }
}

impl ArrayReader for TextReader<'_> {
    fn encoded<'s>(&'s self, array: &'s RawValue) -> Result<Encoded<'s>, SaveError> {
        let text = array.trim().get_ron();
        if text.starts_with('[') {
            return Ok(Encoded::Text(text, self.extensions));
        }
        if text.starts_with('(') {
            let Hex { count, size, big_endian, layout, hex } = read_record(text)?;
            return array::raw(from_hex(&hex)?, count, size, big_endian, layout);
        }
        let is_special = ["Unwrapped", "Tagged"].iter().any(|kind| text.starts_with(kind));
        require!(is_special, "expected a list in `[` and `]`");
        Ok(match read_record(text)? {
            Special::Unwrapped(list) => {
                Encoded::Text(list.trim().get_ron(), self.extensions | Extensions::UNWRAP_NEWTYPES)
            }
            Special::Tagged { count, hex } => {
                Encoded::Binary { bytes: from_hex(hex)?.into(), count, encoding: Encoding::Tagged }
            }
        })
    }

    fn locate(&self, array: &RawValue, within: Option<(usize, usize)>) -> Option<(usize, usize)> {
        let offset =
            array.trim().get_ron().as_ptr().addr().checked_sub(self.file.as_ptr().addr())?;
        let (line, column) = position_after(self.file.get(..offset)?);
        Some(match within.unwrap_or((1, 1)) {
            (1, further) => (line, column + further - 1),
            (lower, column) => (line + lower - 1, column),
        })
    }
}
