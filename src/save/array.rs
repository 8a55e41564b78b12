//! What the two formats have in common: writing and reading one array.

use ron::value::RawValue;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    SaveError,
    decode::{Allowance, Encoded, decode_pod, raw_values},
    encode::{self, Encoders},
    fault::require,
    text,
};
use crate::{Entity, component::Slice, registry::Entry};

/// What stands for an array in the manifest. One type serves both formats, and so does one `dyn`
/// reader and writer, because the code that handles a manifest is slow to compile.
pub(super) type Written = Box<RawValue>;

pub(super) trait ArrayWriter {
    /// Raw values: `count` of `size` bytes each, given in pieces.
    fn bytes(&mut self, pieces: &[&[u8]], count: usize, size: usize) -> Result<Written, SaveError>;

    /// A registered type's values, through serde.
    fn serde(
        &mut self,
        encoders: Encoders,
        values: &[Slice<'_>],
        count: usize,
    ) -> Result<Written, SaveError>;

    /// Whether a type that has both abilities is written as bytes.
    fn prefers_bytes(&self) -> bool;
}

impl dyn ArrayWriter + '_ {
    /// The engine's own numbers or handles.
    pub fn plain<T: Plain>(&mut self, pieces: &[&[T]]) -> Result<Written, SaveError> {
        if self.prefers_bytes() {
            let bytes: Vec<_> = pieces.iter().map(|piece| T::as_bytes(piece)).collect();
            return self.bytes(
                &bytes,
                pieces.iter().map(|piece| piece.len()).sum(),
                size_of::<T>(),
            );
        }
        let slices: Vec<_> = pieces.iter().map(|piece| Slice::of(piece)).collect();
        text::in_rows(encode::to_text::<T>(&slices, false)?)
    }

    pub fn values(&mut self, entry: &Entry, values: &[Slice<'_>]) -> Result<Written, SaveError> {
        entry.check_migrations()?;
        let count = values.iter().map(|slice| slice.len()).sum();
        let size = entry.value.layout.size();
        let written = match (entry.bytes, entry.schema.encoders) {
            (Some(bytes), serde) if self.prefers_bytes() || serde.is_none() => self.bytes(
                &values.iter().map(|&slice| bytes(slice)).collect::<Vec<_>>(),
                count,
                size,
            ),
            (_, Some(encoders)) => self.serde(encoders, values, count),
            (_, None) => return Err(entry.lacks("saved", "`.pod()` or `.serde()`").into()),
        };
        written.map_err(|error| match error.io {
            Some(_) => error,
            None => SaveError::new(format_args!("`{}` cannot be saved: {error}", entry.name)),
        })
    }
}

pub(super) trait ArrayReader {
    fn encoded<'s>(&'s self, array: &'s RawValue) -> Result<Encoded<'s>, SaveError>;

    /// Turns a position within `array`, or none, into one in the file.
    fn locate(&self, array: &RawValue, within: Option<(usize, usize)>) -> Option<(usize, usize)>;
}

/// A type that the manifest's own arrays hold.
pub(super) trait Plain: Serialize + DeserializeOwned + Sync + 'static {
    fn as_bytes(values: &[Self]) -> &[u8];
    fn from_bytes(encoded: &Encoded<'_>, allowance: Allowance) -> Result<Vec<Self>, SaveError>;
}

impl Plain for u64 {
    fn as_bytes(values: &[Self]) -> &[u8] {
        bytemuck::cast_slice(values)
    }

    fn from_bytes(encoded: &Encoded<'_>, allowance: Allowance) -> Result<Vec<Self>, SaveError> {
        decode_pod(encoded, allowance)
    }
}

impl Plain for Entity {
    fn as_bytes(values: &[Self]) -> &[u8] {
        Entity::as_bytes(values)
    }

    fn from_bytes(encoded: &Encoded<'_>, allowance: Allowance) -> Result<Vec<Self>, SaveError> {
        let (bytes, _) = raw_values(encoded, size_of::<Entity>(), allowance)?;
        let pairs =
            bytes.chunks_exact(size_of::<Entity>()).map(bytemuck::pod_read_unaligned::<[u32; 2]>);
        require!(
            pairs.clone().all(|[_, generation]| generation != 0),
            "an entity has generation 0"
        );
        let entity = |[index, generation]: [u32; 2]| {
            generation.try_into().map_or(Entity::DEAD, |generation| Entity::new(index, generation))
        };
        Ok(pairs.map(entity).collect())
    }
}

/// Checks what a file says about raw values against the bytes that are really there.
pub(super) fn raw<'a>(
    bytes: impl Into<std::borrow::Cow<'a, [u8]>>,
    count: usize,
    size: usize,
    big_endian: bool,
) -> Result<Encoded<'a>, SaveError> {
    let bytes = bytes.into();
    require!(
        big_endian == cfg!(target_endian = "big"),
        "it holds raw values in the other byte order; save it as RON, with `.serde()` types"
    );
    require!(
        count.checked_mul(size) == Some(bytes.len()),
        "{count} values of {size} bytes do not make the {} bytes that are there",
        bytes.len()
    );
    Ok(Encoded::Bytes { bytes, count, size })
}
