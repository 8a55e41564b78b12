//! Parameters whose effects arrive at the next sync point.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use crate::{
    CommandBuffer, Entity,
    world::{
        WorldCell,
        query::threads::{sink, sink::Sink},
    },
};

/// A system parameter that records structural changes in the system's own [`CommandBuffer`].
///
/// Buffers apply in schedule order at the next sync point: the end of the stage, or just before a
/// `&mut World` system. It conflicts with nothing.
#[derive(Debug)]
pub struct Commands<'w>(pub(super) &'w mut CommandBuffer);

impl Deref for Commands<'_> {
    type Target = CommandBuffer;

    #[inline]
    fn deref(&self) -> &CommandBuffer {
        self.0
    }
}

impl DerefMut for Commands<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut CommandBuffer {
        self.0
    }
}

impl sink::Sealed for &mut Commands<'_> {}

impl Sink for &mut Commands<'_> {
    type Part = CommandBuffer;

    fn fork(&mut self) -> CommandBuffer {
        self.0.fork()
    }

    fn join(&mut self, part: CommandBuffer) {
        self.0.join(part);
    }

    fn join_all(&mut self, parts: impl Iterator<Item = CommandBuffer>) {
        self.0.join_all(parts);
    }
}

/// A system parameter that gives real entity ids at once, for values that must point at an entity
/// before it exists.
///
/// Systems that take it never overlap, so ids do not depend on timing.
///
/// ```
/// # use shoal_ecs::prelude::*;
/// struct Twin(Entity);
///
/// fn bear_twins(mut ids: EntityIds, mut commands: Commands) {
///     let (a, b) = (ids.reserve(), ids.reserve());
///     commands.insert_one(a, Twin(b));
///     commands.insert_one(b, Twin(a));
/// }
///
/// let mut world = World::new();
/// Schedule::new().add(bear_twins).run(&mut world)?;
/// assert_eq!(world.query::<&Twin>().count(), 2);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct EntityIds<'w>(pub(super) WorldCell<'w>);

impl EntityIds<'_> {
    /// An id that becomes a live entity with no components at the next sync point, before any
    /// buffer applies. O(1).
    pub fn reserve(&mut self) -> Entity {
        self.0.reserve_entity()
    }
}

impl fmt::Debug for EntityIds<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntityIds").finish_non_exhaustive()
    }
}
