//! Writing one type's values through serde.

use std::{hash::Hasher, marker::PhantomData};

use ron::extensions::Extensions;
use serde::{Serialize, Serializer, de::DeserializeOwned};

use super::{
    SaveError,
    decode::{Allowance, Encoded, decode_serde},
    fields, text,
};
use crate::{component::Slice, registry::StableHasher};

#[derive(Clone, Copy)]
pub(super) struct Encoders {
    pub text: fn(&[Slice<'_>], bool) -> Result<String, SaveError>,
    /// The bytes and the field names; `None` for values that postcard cannot read back.
    pub postcard: fn(&[Slice<'_>]) -> Option<(Vec<u8>, Vec<String>)>,
    pub hash: fn(Slice<'_>, &mut StableHasher) -> Result<(), String>,
}

impl Encoders {
    pub fn of<T: Serialize + DeserializeOwned + 'static>() -> Self {
        Self { text: to_checked_text::<T>, postcard: to_postcard::<T>, hash: hash::<T> }
    }
}

fn each<'a, T: 'static>(slices: &[Slice<'a>]) -> impl Iterator<Item = &'a T> {
    slices.iter().flat_map(|slice| slice.typed())
}

struct List<'a, T>(&'a [Slice<'a>], PhantomData<T>);

impl<T: Serialize + 'static> Serialize for List<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(each::<T>(self.0))
    }
}

pub(super) fn to_text<T: Serialize + 'static>(
    slices: &[Slice<'_>],
    pretty: bool,
) -> Result<String, SaveError> {
    text::write_list(&List::<T>(slices, PhantomData), pretty)
}

/// Some serde attributes write what the type itself cannot read. The first value is tried, so that
/// this shows at the save and not at the load.
fn to_checked_text<T: Serialize + DeserializeOwned + 'static>(
    slices: &[Slice<'_>],
    pretty: bool,
) -> Result<String, SaveError> {
    if let Some(first) = each::<T>(slices).next() {
        let (trial, unlimited) = (
            text::write_list(&[first].as_slice(), false)?,
            Allowance { bytes: usize::MAX, depth: usize::MAX },
        );
        decode_serde::<T>(&Encoded::Text(&trial, Extensions::empty()), unlimited).map_err(
            |error| {
                SaveError::new(format_args!("it cannot read back what it writes: {}", error.cause))
            },
        )?;
    }
    to_text::<T>(slices, pretty)
}

/// Postcard cannot read what some serde attributes write, so the bytes are tried here and now.
fn to_postcard<T: Serialize + DeserializeOwned + 'static>(
    slices: &[Slice<'_>],
) -> Option<(Vec<u8>, Vec<String>)> {
    let fields = each::<T>(slices).next().map(fields::written_by).unwrap_or_default();
    let (mut bytes, mut again) = (Vec::new(), Vec::new());
    for value in each::<T>(slices) {
        let start = bytes.len();
        bytes = postcard::to_extend(value, bytes).ok()?;
        let (read_back, rest) = postcard::take_from_bytes::<T>(&bytes[start..]).ok()?;
        again.clear();
        again = postcard::to_extend(&read_back, again).ok()?;
        if !rest.is_empty() || again.len() != bytes.len() - start {
            return None;
        }
    }
    Some((bytes, fields))
}

fn hash<T: Serialize + 'static>(
    values: Slice<'_>,
    hasher: &mut StableHasher,
) -> Result<(), String> {
    let mut bytes = Vec::new();
    for value in values.typed::<T>() {
        bytes.clear();
        bytes = match postcard::to_extend(value, bytes) {
            Ok(bytes) => bytes,
            Err(_) => ron::to_string(value).map_err(|error| error.to_string())?.into(),
        };
        hasher.write_usize(bytes.len());
        hasher.write(&bytes);
    }
    Ok(())
}
