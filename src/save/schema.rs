//! Turning one type's values into bytes or text and back, across versions of the type.

use std::{fmt, hash::Hasher, marker::PhantomData, sync::Arc};

use bytemuck::Pod;
use serde::{
    Serialize, Serializer,
    de::{
        self, DeserializeOwned, DeserializeSeed, SeqAccess, Visitor, value::MapAccessDeserializer,
    },
};

use super::{SaveError, fault::require, fields, text};
use crate::{
    Registration,
    component::{Slice, Values},
    registry::{Entry, StableHasher},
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
        fields: &'a [String],
    },
    /// A RON list.
    Text(&'a str),
}

/// What decoding may still use.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub bytes: usize,
    pub depth: usize,
}

impl Allowance {
    pub fn most_of_size(self, size: usize) -> usize {
        self.bytes / size.max(1)
    }
}

pub(super) const TOO_LARGE: &str =
    "it expands beyond the limit; raise `LoadLimits::expansion` if the file is trusted";

type Decoded<T> = Result<Vec<T>, SaveError>;
type Decode =
    Arc<dyn Fn(&Encoded<'_>, Allowance) -> Result<Box<dyn Values>, SaveError> + Send + Sync>;

#[derive(Clone, Copy)]
pub(super) struct Encoders {
    pub text: fn(&[Slice<'_>], bool) -> Result<String, SaveError>,
    /// The bytes and the field names; `None` for values that postcard cannot read back.
    pub postcard: fn(&[Slice<'_>]) -> Option<(Vec<u8>, Vec<String>)>,
    hash: fn(Slice<'_>, &mut StableHasher) -> Result<(), String>,
}

#[derive(Clone, Default)]
pub(crate) struct Schema {
    pub(super) version: u32,
    pub(super) encoders: Option<Encoders>,
    /// By version, where `None` is the present one, and by whether they read raw bytes.
    decoders: Vec<(Option<u32>, bool, Decode)>,
}

impl Schema {
    pub fn grant_pod<T: Pod + Send + Sync>(&mut self) {
        self.add_decoder(None, true, decode_pod::<T>, |value| value);
    }

    pub fn hash(&self, values: Slice<'_>, hasher: &mut StableHasher) -> Option<Result<(), String>> {
        Some((self.encoders?.hash)(values, hasher))
    }

    fn add_decoder<Old: 'static, T: Send + Sync + 'static>(
        &mut self,
        version: Option<u32>,
        raw: bool,
        decode: fn(&Encoded<'_>, Allowance) -> Decoded<Old>,
        upgrade: impl Fn(Old) -> T + Send + Sync + 'static,
    ) {
        let decode: Decode = Arc::new(move |encoded, allowance| {
            let old = decode(encoded, allowance)?;
            require!(old.len() <= allowance.most_of_size(size_of::<T>()), "{TOO_LARGE}");
            Ok(Box::new(old.into_iter().map(&upgrade).collect::<Vec<T>>()))
        });
        self.decoders.insert(0, (version, raw, decode));
    }
}

impl Entry {
    pub(super) fn decode(
        &self,
        encoded: &Encoded<'_>,
        version: u32,
        allowance: Allowance,
    ) -> Result<Box<dyn Values>, SaveError> {
        let (name, present) = (&self.name, self.schema.version);
        let raw = matches!(encoded, Encoded::Bytes { .. });
        let wanted = (version != present).then_some(version);
        let migrate = if raw { "migrate_pod" } else { "migrate" };
        let Some((.., decode)) =
            self.schema.decoders.iter().find(|one| (one.0, one.1) == (wanted, raw))
        else {
            require!(
                version <= present,
                "`{name}` is at version {version} in the save, but this program knows only up to {present}"
            );
            require!(
                version == present,
                "`{name}` is at version {version} in the save and {present} here; register `.{migrate}({version}, ..)`"
            );
            let ability = if raw { "pod" } else { "serde" };
            return Err(SaveError::new(format_args!(
                "`{name}` was saved through `.{ability}()`, which its registration lacks"
            )));
        };
        decode(encoded, allowance).map_err(|error| SaveError {
            cause: format!("`{name}`: {}. If the type has changed, raise its `.version(..)` and register `.{migrate}({version}, ..)`", error.cause),
            ..error
        })
    }
}

impl<T: Send + Sync + 'static> Registration<'_, T> {
    /// Saves go through serde, and so does the state hash if it has no better way.
    ///
    /// A field that is added with `#[serde(default)]` needs no migration. The exceptions are binary
    /// saves of a [`pod`](Self::pod) type, and of structs nested inside the type.
    pub fn serde(self) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        self.with(|entry| {
            entry.schema.encoders =
                Some(Encoders { text: to_text::<T>, postcard: to_postcard::<T>, hash: hash::<T> });
            entry.schema.add_decoder(None, false, decode_serde::<T>, |value| value);
        })
    }

    /// Sets the version of the type's schema, which starts at 0. Raise it when old saves need a
    /// [`migrate`](Self::migrate).
    pub fn version(self, version: u32) -> Self {
        self.with(|entry| entry.schema.version = version)
    }

    /// Reads values that were saved through serde at `version` as `Old`, and upgrades them.
    pub fn migrate<Old: DeserializeOwned + 'static>(
        self,
        version: u32,
        upgrade: impl Fn(Old) -> T + Send + Sync + 'static,
    ) -> Self {
        self.with(|entry| {
            entry.schema.add_decoder(Some(version), false, decode_serde::<Old>, upgrade)
        })
    }

    /// [`migrate`](Self::migrate) for values that were saved as the bytes of `Old`.
    pub fn migrate_pod<Old: Pod>(
        self,
        version: u32,
        upgrade: impl Fn(Old) -> T + Send + Sync + 'static,
    ) -> Self {
        self.with(|entry| entry.schema.add_decoder(Some(version), true, decode_pod::<Old>, upgrade))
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

pub(super) fn decode_pod<T: Pod>(encoded: &Encoded<'_>, allowance: Allowance) -> Decoded<T> {
    let &Encoded::Bytes { ref bytes, count, size } = encoded else {
        return Err(SaveError::new("expected raw bytes"));
    };
    require!(
        size == size_of::<T>(),
        "a value takes {size} bytes in the save and {} here",
        size_of::<T>()
    );
    require!(count <= allowance.most_of_size(size), "{TOO_LARGE}");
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
        Encoded::Text(list) => text::read_list(
            list,
            allowance.depth,
            fields::accepted_by::<T>(),
            AtMost(most, PhantomData),
        ),
        Encoded::Postcard { bytes, count, fields } => {
            require!(count <= most, "{TOO_LARGE}");
            from_postcard(bytes, count, fields)
        }
    }
}

fn from_postcard<T: DeserializeOwned>(bytes: &[u8], count: usize, saved: &[String]) -> Decoded<T> {
    let accepted = fields::accepted_by::<T>();
    let by_name = !saved.is_empty() && saved != accepted;
    if let Some(lost) = saved.iter().find(|name| !accepted.contains(&name.as_str()))
        && !accepted.is_empty()
    {
        return Err(SaveError::new(format_args!(
            "the save has a field `{lost}`, which the type lacks"
        )));
    }
    let mut input = postcard::Deserializer::from_bytes(bytes);
    let mut values = Vec::new();
    for row in 0..count {
        let value = match by_name && !accepted.is_empty() {
            true => T::deserialize(MapAccessDeserializer::new(fields::SavedFields {
                input: &mut input,
                saved,
            })),
            false => T::deserialize(&mut input),
        };
        values.push(value.map_err(|_| {
            SaveError::new(format_args!(
                "value {row}, with the fields {saved:?}, does not fit the type"
            ))
        })?);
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
