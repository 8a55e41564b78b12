//! Reading one type's values from bytes or text, within limits.

use std::{fmt, marker::PhantomData};

use bytemuck::Pod;
use ron::extensions::Extensions;
use serde::de::{self, DeserializeOwned, DeserializeSeed, SeqAccess, Visitor};

use super::{
    SaveError,
    bounded::Budget,
    fault::require,
    names::{Accepted, Named, Names},
    text,
};

/// An array as a save holds it.
pub(super) enum Encoded<'a> {
    /// `count` values of `size` bytes each, in this machine's byte order.
    Bytes {
        bytes: std::borrow::Cow<'a, [u8]>,
        count: usize,
        size: usize,
    },
    Postcard {
        bytes: &'a [u8],
        count: usize,
        names: Names,
    },
    /// A RON list, and the extensions that its file switches on.
    Text(&'a str, Extensions),
}

/// What decoding may still use.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub bytes: usize,
    pub depth: usize,
}

impl Allowance {
    pub fn most_of_size(self, size: usize) -> usize {
        self.bytes / size.max(1)
    }
}

pub(crate) const TOO_LARGE: &str =
    "it expands beyond the limit; raise `LoadLimits::expansion` if the file is trusted";

pub(super) const TOO_DEEP: &str = "it nests too deeply; raise `LoadLimits::depth` if the file is trusted (RON stops at 128 levels)";

pub(super) type Decoded<T> = Result<Vec<T>, SaveError>;

/// The bytes and the count of raw values that take `wanted` bytes each.
pub(super) fn raw_values<'a>(
    encoded: &'a Encoded<'_>,
    wanted: usize,
    allowance: Allowance,
) -> Result<(&'a [u8], usize), SaveError> {
    let &Encoded::Bytes { ref bytes, count, size } = encoded else {
        return Err(SaveError::new("expected raw bytes"));
    };
    require!(size == wanted, "a value takes {size} bytes in the save and {wanted} here");
    require!(count <= allowance.most_of_size(size), "{TOO_LARGE}");
    Ok((bytes, count))
}

pub(super) fn decode_pod<T: Pod>(encoded: &Encoded<'_>, allowance: Allowance) -> Decoded<T> {
    let size = size_of::<T>();
    let (bytes, count) = raw_values(encoded, size, allowance)?;
    Ok(if size == 0 {
        vec![T::zeroed(); count]
    } else {
        bytes.chunks_exact(size).map(bytemuck::pod_read_unaligned).collect()
    })
}

pub(super) fn decode_serde<T: DeserializeOwned>(
    encoded: &Encoded<'_>,
    allowance: Allowance,
) -> Decoded<T> {
    let most = allowance.most_of_size(size_of::<T>());
    match *encoded {
        Encoded::Bytes { .. } => Err(SaveError::new("expected a list of values")),
        Encoded::Text(list, extensions) => {
            text::read_list(list, extensions, allowance, AtMost(most, PhantomData))
        }
        Encoded::Postcard { bytes, count, ref names } => {
            require!(count <= most, "{TOO_LARGE}");
            from_postcard(bytes, count, names, &Budget::new(allowance, false))
        }
    }
}

fn from_postcard<T: DeserializeOwned>(
    bytes: &[u8],
    count: usize,
    saved: &Names,
    budget: &Budget,
) -> Decoded<T> {
    let accepted = Accepted::by::<T>();
    let (old, new) = (&saved.fields, accepted.fields);
    let fields_differ = !old.is_empty() && !new.is_empty() && old != new;
    // Aliases hide which number a variant has now, so variants always go by name.
    let by_name = fields_differ || !(saved.variants.is_empty() || accepted.variants.is_empty());
    let misfit = |row| match (budget.exceeded.get(), accepted.lacks(saved)) {
        (Some(limit), _) => SaveError::new(limit),
        (_, Some((kind, lost))) if by_name => {
            SaveError::new(format_args!("the save has a {kind} `{lost}`, which the type lacks"))
        }
        _ if fields_differ => SaveError::new(format_args!(
            "value {row} has the fields {old:?}, and does not fit the type with {new:?}"
        )),
        _ => SaveError::new(format_args!("value {row} does not fit the type")),
    };
    let mut input = postcard::Deserializer::from_bytes(bytes);
    let mut values = Vec::new();
    for row in 0..count {
        let value = match by_name {
            true => T::deserialize(budget.bound(Named::new(&mut input, saved))),
            false => T::deserialize(budget.bound(&mut input)),
        };
        values.push(value.map_err(|_| misfit(row))?);
    }
    require!(
        input.finalize().is_ok_and(<[u8]>::is_empty),
        "bytes are left over after {count} values"
    );
    Ok(values)
}

/// Reads a list, and gives up as soon as it is too long.
struct AtMost<T>(usize, PhantomData<T>);

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for AtMost<T> {
    type Value = Vec<T>;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Vec<T>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for AtMost<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
        let mut values = Vec::new();
        while let Some(value) = list.next_element()? {
            if values.len() == self.0 {
                return Err(de::Error::custom(TOO_LARGE));
            }
            values.push(value);
        }
        Ok(values)
    }
}
