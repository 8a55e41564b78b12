//! The format of a delta, version 1: a magic number, the version, the outline in postcard, the values
//! that it lists, and a checksum.
//!
//! Postcard goes by position, so any change to the types here needs a new version.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::{
    Entity,
    interactions::relations::graph::LinkDifference,
    state::save::{SaveError, encode::BinaryForm, fault::require, layout::SavedLayout},
    types::{entity::IdChanges, registry::Entry},
};

const MAGIC: &[u8; 8] = b"\x89SHOALd\n";
const VERSION: u32 = 1;

pub(super) type Checksum = [u8; 8];

/// The last delta that a writer wrote or a replica took. Each holds the checksum of the one before
/// it, so this stands for the whole stream so far.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    pub number: u64,
    pub checksum: Checksum,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Origin {
    /// It starts from an empty world.
    First,
    /// It follows the delta with this checksum.
    After(Checksum),
    /// It starts from an empty world, and ends where the delta with this checksum did.
    CatchUp(Checksum),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outline {
    pub number: u64,
    pub origin: Origin,
    pub despawned: Vec<Entity>,
    pub spawned: Vec<Entity>,
    pub ids: IdChanges,
    pub removals: Vec<(String, Vec<Entity>)>,
    pub writes: Vec<Write>,
    /// Each with one value, or with none if it is removed.
    pub resources: Vec<(String, Option<Array>)>,
    pub links: Vec<(String, LinkDifference)>,
    /// Entities with their rows: in their archetypes, or in the set of the named sparse component.
    pub rows: Vec<(Option<String>, Vec<(Entity, u32)>)>,
    /// Entities with the positions of their archetypes.
    pub positions: Vec<(Entity, u32)>,
}

/// Components to insert or overwrite.
#[derive(Serialize, Deserialize)]
pub(super) struct Write {
    pub entities: Vec<Entity>,
    pub columns: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Column {
    pub name: String,
    pub values: Array,
    /// Positions in the list of entities.
    pub disabled: Vec<usize>,
}

/// It stands for the next `len` bytes after the outline.
#[derive(Serialize, Deserialize)]
pub(super) struct Array {
    pub version: u32,
    pub form: Form,
    pub len: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Form {
    Raw { size: usize, big_endian: bool, layout: Option<Checksum> },
    Serde(BinaryForm),
}

fn checksum(bytes: &[u8]) -> Checksum {
    XxHash3_64::oneshot(bytes).to_le_bytes()
}

/// Stands for a described type's layout, which is often longer than the values that a delta has of it.
pub(super) fn layout_checksum(entry: &Entry) -> Option<Checksum> {
    let layout = SavedLayout::of(entry.described.as_ref()?.description());
    Some(checksum(&postcard::to_allocvec(&layout).expect("a layout is plain data")))
}

impl Outline {
    pub fn to_bytes(&self, values: &[u8]) -> Result<(Vec<u8>, Progress), SaveError> {
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        bytes.extend(postcard::to_allocvec(self).map_err(SaveError::new)?);
        bytes.reserve_exact(values.len() + size_of::<Checksum>());
        bytes.extend(values);
        let checksum = checksum(&bytes);
        bytes.extend(checksum);
        Ok((bytes, self.progress(checksum)))
    }

    /// The outline, the bytes of its arrays, and how far a replica is once it has applied them.
    pub fn open(delta: &[u8]) -> Result<(Self, &[u8], Progress), SaveError> {
        let cut_short = || SaveError::new("it is cut short");
        require!(
            MAGIC.starts_with(&delta[..delta.len().min(MAGIC.len())]),
            "it is not a Shoal delta"
        );
        let (covered, &sum) = delta.split_last_chunk().ok_or_else(cut_short)?;
        let (&version, body) =
            covered.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(cut_short)?;
        let version = u32::from_le_bytes(version);
        require!(
            version == VERSION,
            "it has format version {version}, and this build of Shoal reads version {VERSION}; upgrade Shoal"
        );
        require!(
            checksum(covered) == sum,
            "the checksum does not match: it is damaged or cut short"
        );
        let (outline, values) = postcard::take_from_bytes::<Self>(body)
            .map_err(|error| SaveError::new(format_args!("its outline is malformed: {error}")))?;
        let progress = outline.progress(sum);
        Ok((outline, values, progress))
    }

    fn progress(&self, own: Checksum) -> Progress {
        let checksum = if let Origin::CatchUp(other) = self.origin { other } else { own };
        Progress { number: self.number, checksum }
    }

    /// Fails unless it is the delta that a replica which has come so far needs next.
    pub fn check_follows(&self, progress: Option<Progress>) -> Result<(), SaveError> {
        let number = self.number;
        let Some(Progress { number: last, checksum }) = progress else {
            require!(
                !matches!(self.origin, Origin::After(_)),
                "it is number {number}, and the replica has had none; start with the first, or with \
                 one from `DeltaWriter::catch_up`"
            );
            return Ok(());
        };
        let Origin::After(previous) = self.origin else {
            return Err(SaveError::new(format_args!(
                "it is for an empty replica, and this one has had number {last}; drop it if it is a \
                 repeat, or give it to a new replica"
            )));
        };
        require!(
            number > last,
            "it is number {number}, and the replica has had number {last}; drop it"
        );
        require!(
            number - 1 == last,
            "it is number {number}, and the replica has had only number {last}; apply those in between first"
        );
        require!(
            previous == checksum,
            "it follows another number {last} than the replica had; take all deltas from one writer"
        );
        Ok(())
    }
}
