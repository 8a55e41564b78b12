//! Deltas: what changed in a world, as bytes that keep a replica equal to it.

mod apply;
mod format;
mod read;
mod write;

use std::fmt;

use self::{
    apply::Positions,
    format::{Origin, Outline, Progress},
    read::Patch,
};
use super::SaveError;
use crate::{
    Error, Snapshot, TypeFilter, World,
    state::changes::Comparison,
    storage::StorageImage,
    types::{error::Misuse, serial::without_map},
};

/// Writes a stream of deltas, each of which takes a [`Replica`] from the state at the last one to the
/// present state. It holds one snapshot.
///
/// ```
/// use shoal_ecs::{DeltaWriter, Replica, TypeFilter, prelude::*};
///
/// let mut world = World::new();
/// let (mut writer, mut replica) = (DeltaWriter::new(TypeFilter::ALL), Replica::new(World::new()));
/// let start = world.snapshot()?;
/// let ghost = world.spawn((7_u32,));
/// replica.apply(&writer.write(&mut world)?)?;
/// assert_eq!(replica.world().get::<u32>(ghost)?, &7);
///
/// world.restore(&start)?;
/// replica.apply(&writer.write(&mut world)?)?;
/// assert_eq!(replica.world().state_hash()?, world.state_hash()?);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DeltaWriter {
    filter: TypeFilter,
    last: Option<(Snapshot, Progress)>,
}

impl DeltaWriter {
    /// A writer whose deltas hold the types that pass `filter`. O(1).
    pub fn new(filter: TypeFilter) -> Self {
        Self { filter, last: None }
    }

    /// The next delta. The first holds the whole world, and each later one costs as
    /// [`World::changes_since`] does, whatever was restored or loaded in between.
    ///
    /// # Errors
    /// As for `changes_since`, or if what changed could not be [saved](World::save). The writer is
    /// then as it was.
    pub fn write(&mut self, world: &mut World) -> Result<Vec<u8>, Error> {
        let present = world.snapshot()?;
        let place = match &self.last {
            Some((_, last)) => (last.number + 1, Origin::After(last.checksum)),
            None => (0, Origin::First),
        };
        let old = self.last.as_ref().map(|(snapshot, _)| snapshot);
        let (delta, progress) = self.encode(old, &present, place, world)?;
        self.last = Some((present, progress));
        Ok(delta)
    }

    /// One delta that takes a new replica as far as all those written so far, so that it can go on
    /// with the next. `world` only lends its registrations. O(size of the world).
    ///
    /// # Errors
    /// If none has been written, or as for [`write`](Self::write).
    pub fn catch_up(&self, world: &mut World) -> Result<Vec<u8>, Error> {
        let unwritten = || Misuse("there is no delta to catch up with; call `write` first".into());
        let (snapshot, last) = self.last.as_ref().ok_or_else(unwritten)?;
        Ok(self.encode(None, snapshot, (last.number, Origin::CatchUp(last.checksum)), world)?.0)
    }

    fn encode(
        &self,
        old: Option<&Snapshot>,
        new: &Snapshot,
        place: (u64, Origin),
        world: &mut World,
    ) -> Result<(Vec<u8>, Progress), Error> {
        let comparison = Comparison::between(old, new, world, &self.filter)?;
        let ids =
            new.0.storage.ids_since(old.map_or(&StorageImage::default(), |old| &old.0.storage));
        Ok(without_map(|| write::encode(comparison, ids, place, self.filter.is_all(), world))?)
    }
}

/// A world that follows another through the deltas of one [`DeltaWriter`].
pub struct Replica {
    world: World,
    progress: Option<Progress>,
    positions: Positions,
}

impl Replica {
    /// `world` has no entities, and its types are registered and configured as for a
    /// [load](World::load). O(1).
    pub fn new(world: World) -> Self {
        Self { world, progress: None, positions: Positions::default() }
    }

    /// Applies the next delta, at about the cost of making its edits one by one.
    ///
    /// It calls no hook. Change filters, [`Removed`](crate::Removed), [`LinkChanges`](crate::LinkChanges)
    /// and [`ResourceChanged`](crate::ResourceChanged) see its edits. If a destructor panics, the delta
    /// is applied to its end first.
    ///
    /// # Errors
    /// If the delta is damaged, repeated, out of order or from another stream, exceeds the world's
    /// [`LoadLimits`](crate::LoadLimits), or does not fit its types or entities. The replica is untouched then.
    pub fn apply(&mut self, delta: &[u8]) -> Result<(), Error> {
        let limits = self.world.options.load_limits;
        let read = without_map(|| {
            limits.check_size(delta.len() as u64)?;
            let (outline, arrays, progress) = Outline::open(delta)?;
            outline.check_follows(self.progress)?;
            let allowance = limits.allowance(delta.len());
            Ok((Patch::read(outline, arrays, &self.world, allowance)?, progress))
        });
        let (patch, progress) = read.map_err(|error: SaveError| SaveError {
            cause: format!("the delta is refused: {}", error.cause),
            ..error
        })?;
        self.progress = Some(progress);
        patch.apply(&mut self.world, &mut self.positions);
        Ok(())
    }

    /// The world. O(1).
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, to run systems on, or to give resources and components that the deltas do not carry.
    /// Leave its entities, and whatever the deltas do carry, to them. O(1).
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Stops following, and gives up the world. O(1).
    pub fn into_world(self) -> World {
        self.world
    }
}

impl fmt::Debug for Replica {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last_delta = self.progress.map(|progress| progress.number);
        f.debug_struct("Replica")
            .field("world", &self.world)
            .field("last_delta", &last_delta)
            .finish()
    }
}
