//! Finding an agent by its `Uid`.

use std::fmt;

use crate::{Entity, Error, Uid, World, world::UidIndex};

/// The entity that has each [`Uid`]. Take it as a system parameter, or from [`World::uids`].
///
/// It changes only at sync points, so it holds no other system back. While two entities share a
/// `Uid`, a system that takes it fails with [`Error::DuplicateUid`].
#[derive(Clone, Copy)]
pub struct Uids<'w>(pub(super) &'w UidIndex);

impl Uids<'_> {
    /// O(1): one read of a list if the world's `Uid`s count up from near zero, and else of a map.
    #[inline]
    pub fn get(self, uid: Uid) -> Option<Entity> {
        self.0.get(uid)
    }
}

impl fmt::Debug for Uids<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Uids").finish_non_exhaustive()
    }
}

impl World {
    /// The entities by [`Uid`]. O(1).
    ///
    /// ```
    /// # use shoal_ecs::{Uid, prelude::*};
    /// let mut world = World::new();
    /// let ada = world.spawn((Uid(7),));
    /// assert_eq!(world.uids()?.get(Uid(7)), Some(ada));
    /// world.spawn((Uid(7),));
    /// assert!(world.uids().is_err());
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If two entities share a `Uid`.
    pub fn uids(&self) -> Result<Uids<'_>, Error> {
        self.indexes.uids.check_unique()?;
        Ok(Uids(&self.indexes.uids))
    }
}
