//! Handles to entities that a buffer has yet to spawn.

use std::fmt;

use crate::{Entity, Error, World};

/// An entity that a [`CommandBuffer`](crate::CommandBuffer) will spawn.
///
/// It has no id yet, because ids are given out in order when buffers apply. Later commands of the
/// same buffer can target it, and their closures can [`resolve`](World::resolve) it. Anywhere
/// else, a command on it is skipped and counted.
#[derive(Clone, Copy)]
pub struct Pending {
    /// Which recording of which buffer made it.
    pub(super) recording: u64,
    /// How many spawns that recording held before it.
    pub(super) index: u32,
}

/// Shows nothing, because the numbers inside depend on timing.
impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pending")
    }
}

/// The entity that a command is for: an [`Entity`] or a [`Pending`], converted by `into`.
#[derive(Clone, Copy, Debug)]
pub struct CommandTarget(pub(super) Target);

#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Live(Entity),
    // Spelled out so that the tag fits in the padding.
    Pending { recording: u64, index: u32 },
}

impl From<Entity> for CommandTarget {
    #[inline]
    fn from(entity: Entity) -> Self {
        Self(Target::Live(entity))
    }
}

impl From<Pending> for CommandTarget {
    #[inline]
    fn from(Pending { recording, index }: Pending) -> Self {
        Self(Target::Pending { recording, index })
    }
}

/// What a buffer's pending handles have become.
#[derive(Clone, Default)]
pub(crate) struct PendingTable {
    /// Each recording in the buffer, with the number of spawns before it. Sorted for lookup.
    pub(super) recordings: Vec<(u64, u32)>,
    /// In spawn order; `Entity::DEAD` where the bundle was refused.
    pub(super) spawned: Vec<Entity>,
}

impl PendingTable {
    /// `Entity::DEAD` for a handle that this buffer has not spawned.
    #[inline]
    pub(super) fn entity(&self, target: Target) -> Entity {
        match target {
            Target::Live(entity) => entity,
            Target::Pending { recording, index } => {
                self.find(recording, index).unwrap_or(Entity::DEAD)
            }
        }
    }

    fn find(&self, recording: u64, index: u32) -> Option<Entity> {
        let found = self.recordings.binary_search_by_key(&recording, |&(id, _)| id).ok()?;
        self.spawned.get(self.recordings[found].1 as usize + index as usize).copied()
    }
}

impl World {
    /// The entity that `pending` became. It works inside the closure of a later
    /// [`run`](crate::CommandBuffer::run) command of the same buffer.
    pub fn resolve(&self, pending: Pending) -> Result<Entity, Error> {
        match self.resolve_target(pending.into()) {
            Entity::DEAD => Err(Error::UnresolvedPending),
            entity => Ok(entity),
        }
    }

    pub(crate) fn resolve_target(&self, target: CommandTarget) -> Entity {
        self.pending.as_deref().unwrap_or(&PendingTable::default()).entity(target.0)
    }
}
