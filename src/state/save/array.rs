//! What the two formats have in common: writing and reading one array.

use ron::value::RawValue;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    LoadLimits, SaveError,
    decode::{Encoded, decode_pod, raw_values},
    encode::{self, Outgoing},
    fault::require,
    layout::SavedLayout,
    text::{self, Style},
};
use crate::{
    DescribedKind, Description, Entity,
    types::{
        component::Slice,
        memory,
        registry::Entry,
        serial::{Allowance, TOO_DEEP, TOO_LARGE},
    },
};

/// What stands for an array in the manifest. One type serves both formats, and so does one `dyn`
/// reader and writer, because the code that handles a manifest is slow to compile.
pub(super) type Written = Box<RawValue>;

pub(super) trait ArrayWriter {
    /// Raw values: `count` of `size` bytes each, given in pieces.
    fn bytes(
        &mut self,
        pieces: &[&[u8]],
        count: usize,
        size: usize,
        layout: Option<SavedLayout>,
    ) -> Result<Written, SaveError>;

    /// A registered type's values, through serde.
    fn serde(&mut self, values: &mut Outgoing<'_>) -> Result<Written, SaveError>;

    /// Whether a type that has both abilities is written as bytes.
    fn prefers_bytes(&self) -> bool;
}

/// What loading the arrays of a save will count against its [`Allowance`].
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    bytes: usize,
    /// The most items, entries and fields in one array.
    items: usize,
}

impl Demand {
    /// Fails if a file of `size` bytes with this demand would be refused.
    pub fn check(self, limits: LoadLimits, size: usize) -> Result<(), SaveError> {
        let fits = limits.check_size(size as u64).and_then(|()| {
            let needed = self.bytes.saturating_add(self.items);
            require!(needed <= limits.allowance(size).bytes, "{TOO_LARGE}");
            Ok(())
        });
        fits.map_err(|error| SaveError::new(format_args!("the save would not load: {error}")))
    }
}

/// Where the arrays of a save go.
pub(super) struct Output<'a> {
    format: &'a mut dyn ArrayWriter,
    depth: usize,
    pub demand: Demand,
}

impl<'a> Output<'a> {
    pub fn new(format: &'a mut dyn ArrayWriter, limits: LoadLimits) -> Self {
        Self { format, depth: limits.depth, demand: Demand::default() }
    }

    fn count(&mut self, count: usize, size: usize) {
        self.demand.bytes = self.demand.bytes.saturating_add(count * size.max(1));
    }

    /// The engine's own numbers or handles.
    pub fn plain<T: Plain>(&mut self, pieces: &[&[T]]) -> Result<Written, SaveError> {
        let count = pieces.iter().map(|piece| piece.len()).sum();
        self.count(count, size_of::<T>());
        if self.format.prefers_bytes() {
            let bytes: Vec<_> = pieces.iter().map(|piece| T::as_bytes(piece)).collect();
            return self.format.bytes(&bytes, count, size_of::<T>(), None);
        }
        require!(self.depth > 0, "the save would not load: {TOO_DEEP}");
        let slices: Vec<_> = pieces.iter().map(|piece| Slice::of(piece)).collect();
        text::in_rows(encode::to_text::<T>(&slices, Style::ONE_LINE)?)
    }

    pub fn values(&mut self, entry: &Entry, values: &[Slice<'_>]) -> Result<Written, SaveError> {
        entry.check_migrations()?;
        let count = values.iter().map(|slice| slice.len()).sum();
        let size = entry.value.layout.size();
        self.count(count, size);
        let encoders = entry.schema().encoders;
        let is_raw = match encoders {
            // Only as bytes can a merge find such handles.
            Some(_)
                if entry
                    .described
                    .as_ref()
                    .is_some_and(|it| it.survey().has_disguised_entities) =>
            {
                true
            }
            Some(_) => entry.bytes.is_some() && self.format.prefers_bytes(),
            None => entry.bytes.is_some() || entry.described.is_some(),
        };
        let written = match (is_raw, encoders) {
            (true, _) => {
                let owners: Vec<_> =
                    values.iter().filter_map(|&slice| entry.bytes_of(slice)).collect();
                let pieces: Vec<_> = owners.iter().map(|bytes| &**bytes).collect();
                let description = entry.described.as_ref().map(|described| described.description());
                // A bare number is a built-in type, whose name says all.
                let has_parts = |it: &&Description| {
                    !matches!(it.kind(), DescribedKind::Number(_)) || entry.value.id.is_none()
                };
                self.format.bytes(
                    &pieces,
                    count,
                    size,
                    description.filter(has_parts).map(SavedLayout::of),
                )
            }
            (_, Some(encoders)) => {
                let mut values = Outgoing::new(encoders, values, self.depth);
                let written = self.format.serde(&mut values);
                self.demand.items = self.demand.items.max(values.items);
                written
            }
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

/// A `Plain` type for which any bytes are valid.
trait Number: Serialize + DeserializeOwned + Send + Sync + bytemuck::Pod {}

impl Number for u64 {}
impl Number for f32 {}

impl<T: Number> Plain for T {
    fn as_bytes(values: &[Self]) -> &[u8] {
        bytemuck::cast_slice(values)
    }

    fn from_bytes(encoded: &Encoded<'_>, allowance: Allowance) -> Result<Vec<Self>, SaveError> {
        decode_pod(encoded, allowance).map(|mut numbers| std::mem::take(&mut *numbers))
    }
}

impl Plain for Entity {
    fn as_bytes(values: &[Self]) -> &[u8] {
        Entity::as_bytes(values)
    }

    fn from_bytes(encoded: &Encoded<'_>, allowance: Allowance) -> Result<Vec<Self>, SaveError> {
        let (bytes, count) = raw_values(encoded, size_of::<Entity>(), allowance)?;
        let pairs =
            bytes.chunks_exact(size_of::<Entity>()).map(bytemuck::pod_read_unaligned::<[u32; 2]>);
        require!(
            pairs.clone().all(|[_, generation]| generation != 0),
            "an entity has generation 0"
        );
        let entity = |[index, generation]: [u32; 2]| {
            generation.try_into().map_or(Entity::DEAD, |generation| Entity::new(index, generation))
        };
        Ok(memory::collect(count, pairs.map(entity))?)
    }
}

/// Checks what a file says about raw values against the bytes that are really there.
pub(super) fn raw<'a>(
    bytes: impl Into<std::borrow::Cow<'a, [u8]>>,
    count: usize,
    size: usize,
    big_endian: bool,
    layout: Option<SavedLayout>,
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
    Ok(Encoded::Bytes { bytes, count, size, layout })
}
