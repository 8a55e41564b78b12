//! What the two formats have in common: writing and reading one array.

use std::{borrow::Cow, sync::Arc};

use ron::value::RawValue;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    LoadLimits, SaveError,
    binary::BinaryWriter,
    decode::{Encoded, decode_pod, raw_values},
    encode::{self, Outgoing},
    fault::require,
    layout::SavedLayout,
    manifest::Manifest,
    text::Style,
    text_writer::TextWriter,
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

/// The most of the engine's own numbers or handles that are converted at once.
const PIECE_ITEMS: usize = 4096;

/// What stands for an array in the manifest. One type serves both formats, and so does one `dyn`
/// reader, because the code that handles a manifest is slow to compile.
pub(super) type Written = Box<RawValue>;

/// Raw values in pieces, each of which may be made only when it is asked for.
pub(super) type Bytes<'w> = Box<dyn Iterator<Item = Cow<'w, [u8]>> + 'w>;

/// A writer may keep what it is given until it finishes.
pub(super) enum Format<'w> {
    Binary(BinaryWriter<'w>),
    Text(TextWriter<'w>, &'w mut dyn std::io::Write),
}

/// What loading the arrays of a save will count against its [`Allowance`].
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    bytes: usize,
    /// The most items, entries and fields in one array.
    items: usize,
}

impl Demand {
    pub fn add_values(&mut self, count: usize, size: usize) {
        self.bytes = self.bytes.saturating_add(count * size.max(1));
    }

    pub fn add_items(&mut self, items: usize) {
        self.items = self.items.max(items);
    }

    /// Fails if a `file` of `size` bytes with this demand would be refused.
    pub fn check(self, limits: LoadLimits, file: &str, size: usize) -> Result<(), SaveError> {
        let fits = limits.check_size(size as u64).and_then(|()| {
            let needed = self.bytes.saturating_add(self.items);
            require!(needed <= limits.allowance(size).bytes, "{TOO_LARGE}");
            Ok(())
        });
        fits.map_err(|error| SaveError::new(format_args!("the {file} would not load: {error}")))
    }
}

/// Where the arrays of a save go.
pub(super) struct Output<'w> {
    format: Format<'w>,
    limits: LoadLimits,
    demand: Demand,
}

impl<'w> Output<'w> {
    pub fn new(format: Format<'w>, limits: LoadLimits) -> Self {
        Self { format, limits, demand: Demand::default() }
    }

    /// Ends the file, unless it would be too large to load.
    pub fn finish(self, manifest: &Manifest<Written>) -> Result<(), SaveError> {
        let check_size = |size| self.demand.check(self.limits, "save", size);
        match self.format {
            Format::Binary(writer) => writer.finish(manifest, check_size),
            Format::Text(writer, output) => writer.finish(manifest, output, check_size),
        }
    }

    /// The engine's own numbers or handles, where they lie.
    pub fn plain<T: Plain>(&mut self, pieces: Vec<&'w [T]>) -> Result<Written, SaveError> {
        let count = pieces.iter().map(|piece| piece.len()).sum();
        let pieces = Vec::from_iter(pieces.into_iter().flat_map(|it| it.chunks(PIECE_ITEMS)));
        self.numbers(count, pieces.len(), Box::new(move |piece| pieces[piece].into()))
    }

    /// The same for a list that is never held whole.
    pub fn computed<T: Plain>(
        &mut self,
        count: usize,
        item: impl Fn(usize) -> T + 'w,
    ) -> Result<Written, SaveError> {
        let piece = move |piece: usize| {
            (piece * PIECE_ITEMS..count.min((piece + 1) * PIECE_ITEMS)).map(&item).collect()
        };
        self.numbers(count, count.div_ceil(PIECE_ITEMS), Box::new(piece))
    }

    pub fn owned<T: Plain>(&mut self, items: Vec<T>) -> Result<Written, SaveError> {
        self.computed(items.len(), move |index| items[index])
    }

    fn numbers<T: Plain>(
        &mut self,
        count: usize,
        pieces: usize,
        piece: Box<dyn Fn(usize) -> Cow<'w, [T]> + 'w>,
    ) -> Result<Written, SaveError> {
        self.demand.add_values(count, size_of::<T>());
        match &mut self.format {
            Format::Binary(writer) => {
                let bytes = (0..pieces).map(piece).map(|items| match items {
                    Cow::Borrowed(items) => T::as_bytes(items).into(),
                    Cow::Owned(items) => T::as_bytes(&items).to_vec().into(),
                });
                writer.bytes(Box::new(bytes), count, size_of::<T>(), None)
            }
            Format::Text(writer, _) => {
                require!(self.limits.depth > 0, "the save would not load: {TOO_DEEP}");
                let line =
                    move |index| encode::to_text::<T>(&[Slice::of(&piece(index))], Style::ONE_LINE);
                writer.numbers(count, pieces, Box::new(line))
            }
        }
    }

    pub fn values(
        &mut self,
        entry: &Arc<Entry>,
        values: Vec<Slice<'w>>,
    ) -> Result<Written, SaveError> {
        entry.check_migrations()?;
        let count = values.iter().map(|slice| slice.len()).sum();
        let size = entry.value.layout.size();
        self.demand.add_values(count, size);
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
            Some(_) => entry.bytes.is_some() && matches!(self.format, Format::Binary(_)),
            None => entry.bytes.is_some() || entry.described.is_some(),
        };
        let written = match (is_raw, encoders) {
            (true, _) => {
                let owner = entry.clone();
                let pieces = Box::new(values.into_iter().filter_map(move |it| owner.bytes_of(it)));
                let description = entry.described.as_ref().map(|described| described.description());
                // A bare number is a built-in type, whose name says all.
                let has_parts = |it: &&Description| {
                    !matches!(it.kind(), DescribedKind::Number(_)) || entry.value.id.is_none()
                };
                let layout = description.filter(has_parts).map(SavedLayout::of);
                match &mut self.format {
                    Format::Binary(writer) => writer.bytes(pieces, count, size, layout),
                    Format::Text(writer, _) => writer.bytes(pieces, count, size, layout),
                }
            }
            (_, Some(encoders)) => {
                let mut values = Outgoing::new(encoders, values, self.limits.depth);
                let written = match &mut self.format {
                    Format::Binary(writer) => writer.serde(&mut values),
                    Format::Text(writer, _) => writer.serde(&mut values),
                };
                self.demand.add_items(values.items);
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
pub(super) trait Plain: Copy + Serialize + DeserializeOwned + Sync + 'static {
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
    bytes: impl Into<Cow<'a, [u8]>>,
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
