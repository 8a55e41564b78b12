//! Writing one type's values through serde.

use std::{hash::Hasher, marker::PhantomData};

use ron::extensions::Extensions;
use serde::{Serialize, Serializer, de::DeserializeOwned, ser::SerializeSeq};

use super::{
    SaveError,
    decode::{Allowance, Encoded, decode_serde},
    names::{Accepted, Names},
    text,
    walk::walk,
};
use crate::{component::Slice, registry::StableHasher};

#[derive(Clone, Copy)]
pub(super) struct Encoders {
    pub text: fn(&[Slice<'_>], bool) -> Result<String, SaveError>,
    /// The bytes and the names; `None` for values that postcard cannot read back.
    pub postcard: fn(&[Slice<'_>]) -> Option<(Vec<u8>, Names)>,
    pub hash: fn(Slice<'_>, &mut StableHasher) -> Result<(), String>,
}

impl Encoders {
    pub fn of<T: Serialize + DeserializeOwned + Sync + 'static>() -> Self {
        Self { text: to_checked_text::<T>, postcard: to_postcard::<T>, hash: hash::<T> }
    }

    /// A number is hashed, and written to a binary save, as its bytes.
    pub fn of_number<T: Serialize + 'static>() -> Self {
        Self { text: to_text::<T>, postcard: |_| None, hash: |_, _| Err("it has no bytes".into()) }
    }
}

// This file uses plain loops, since iterator adapters would be compiled anew for every type.

struct List<'a, T>(&'a [Slice<'a>], PhantomData<T>);

impl<T: Serialize + 'static> Serialize for List<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for slice in self.0 {
            for value in slice.typed::<T>() {
                list.serialize_element(value)?;
            }
        }
        list.end()
    }
}

pub(super) fn to_text<T: Serialize + 'static>(
    slices: &[Slice<'_>],
    pretty: bool,
) -> Result<String, SaveError> {
    text::write_list(&List::<T>(slices, PhantomData), pretty)
}

/// Some types write what they cannot read, and some do so only for certain values. The text is
/// tried, so that this shows at the save and not at the load.
fn to_checked_text<T: Serialize + DeserializeOwned + Sync + 'static>(
    slices: &[Slice<'_>],
    pretty: bool,
) -> Result<String, SaveError> {
    let text = to_text::<T>(slices, pretty)?;
    let unlimited = Allowance { bytes: usize::MAX, depth: usize::MAX };
    match decode_serde::<T>(&Encoded::Text(&text, Extensions::empty()), unlimited) {
        Ok(_) => Ok(text),
        Err(SaveError { cause, .. }) => {
            Err(SaveError::new(format_args!("it cannot read back what it writes: {cause}")))
        }
    }
}

/// Postcard cannot read what some serde attributes write, so the bytes are tried here and now.
fn to_postcard<T: Serialize + DeserializeOwned + 'static>(
    slices: &[Slice<'_>],
) -> Option<(Vec<u8>, Names)> {
    let (mut bytes, mut again, mut names) = (Vec::new(), Vec::new(), Names::default());
    for slice in slices {
        for value in slice.typed::<T>() {
            walk(value, &mut names).ok()?;
            let start = bytes.len();
            bytes = postcard::to_extend(value, bytes).ok()?;
            let (read_back, rest) = postcard::take_from_bytes::<T>(&bytes[start..]).ok()?;
            again.clear();
            again = postcard::to_extend(&read_back, again).ok()?;
            if !rest.is_empty() || again.len() != bytes.len() - start {
                return None;
            }
        }
    }
    // A type that reads other names than it writes can be read only by position.
    let reads_its_names = Accepted::by::<T>().lacks(&names).is_none();
    Some((bytes, if reads_its_names { names } else { Names::default() }))
}

fn hash<T: Serialize + 'static>(
    values: Slice<'_>,
    hasher: &mut StableHasher,
) -> Result<(), String> {
    let (mut bytes, mut names) = (Vec::new(), Names::default());
    for value in values.typed::<T>() {
        bytes.clear();
        // Without names, two values that leave out different fields could have the same bytes.
        let packed =
            walk(value, &mut names).ok().and_then(|()| postcard::to_extend(value, bytes).ok());
        bytes = match packed {
            Some(bytes) => bytes,
            None => ron::to_string(value).map_err(|error| error.to_string())?.into(),
        };
        hasher.write_usize(bytes.len());
        hasher.write(&bytes);
    }
    Ok(())
}
