//! Groups: the entities that have each value of a component.

mod directory;
mod index;
mod keyed;
mod members;
mod merge;

use std::{any::type_name, fmt, hash::Hash};

use self::{directory::Directory, index::GroupIndex};
use crate::{
    Component, ComponentConfig, Entity, Error, World,
    types::{error::Misuse, names::short},
    world::WorldCell,
};

/// A component that entities can be [grouped](ComponentConfig::grouped) by. It needs no `impl`.
pub trait GroupKey: Component + Copy + Eq + Hash {}

impl<K: Component + Copy + Eq + Hash> GroupKey for K {}

/// The entities that have each value of the [grouped](ComponentConfig::grouped) component `K`.
///
/// Take it as a system parameter, or from [`World::groups`]. It changes only at sync points, so it
/// holds no other system back. A member whose `K` is [disabled](World::set_enabled) still counts.
///
/// ```
/// use shoal_ecs::{ComponentConfig, Uid, prelude::*};
///
/// #[derive(Clone, Copy, PartialEq, Eq, Hash)]
/// struct Household(u32);
///
/// let mut world = World::new();
/// world.configure(ComponentConfig::<Household>::new().grouped())?;
/// let son = world.spawn((Uid(2), Household(7)));
/// let mother = world.spawn((Uid(1), Household(7)));
/// assert_eq!(world.groups()?.members(Household(7)), [mother, son]);
/// world.insert_one(son, Household(8))?;
/// assert_eq!(world.groups()?.holder(Household(7))?, mother);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Groups<'w, K>(&'w Directory<K>);

impl<'w, K: GroupKey> Groups<'w, K> {
    pub(super) fn of(world: WorldCell<'w>) -> Result<Self, Misuse> {
        Ok(Self(Self::index(world)?.directory(world.keys())))
    }

    pub(super) fn check_grouped(world: WorldCell<'w>) -> Result<(), Misuse> {
        Self::index(world).map(drop)
    }

    fn index(world: WorldCell<'w>) -> Result<&'w GroupIndex<K>, Misuse> {
        world.indexes().get().ok_or_else(|| {
            Misuse(format!(
                "`{0}` has no groups; before its first use, call \
                 `world.configure(ComponentConfig::<{0}>::new().grouped())`",
                short(type_name::<K>())
            ))
        })
    }

    /// The entities whose `K` equals `key`: by [`Uid`](crate::Uid), and then those without one by
    /// handle. O(1).
    #[inline]
    pub fn members(self, key: K) -> &'w [Entity] {
        self.0.members(key)
    }

    /// The one holder of a key that should be unique. O(1).
    ///
    /// # Errors
    /// [`Error::NotSingle`] if it has none, or several.
    pub fn holder(self, key: K) -> Result<Entity, Error> {
        match self.members(key) {
            &[only] => Ok(only),
            all => Err(Error::NotSingle { matches: all.len(), query: type_name::<Self>().into() }),
        }
    }

    /// Each key that some entity has, with its members, in the order of their first members. It
    /// sorts the groups.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (K, &'w [Entity])> {
        let (mut groups, lists) = (Vec::from_iter(self.0.filled_groups()), &self.0.lists);
        groups.sort_by_cached_key(|&(_, group)| lists.member(group, 0));
        groups.into_iter().map(|(key, group)| (key, &lists.entities[group.members()]))
    }
}

impl<K> fmt::Debug for Groups<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Groups").field("members", &self.0.members).finish_non_exhaustive()
    }
}

impl<K: GroupKey> ComponentConfig<K> {
    /// Has the world keep [`Groups`] by this component's value. That makes it
    /// [`immutable`](Self::immutable), so move an entity to another group with `insert`. It cannot be
    /// [`sparse`](Self::sparse).
    ///
    /// The index takes 8 bytes a member, 8 more if it has a `Uid`, and about 30 a group.
    pub fn grouped(self) -> Self {
        self.indexed(GroupIndex::<K>::boxed)
    }
}

impl World {
    /// The groups by `K`. O(1), but the first call after edits merges them, which costs a copy of the
    /// members of each group that they changed.
    ///
    /// # Errors
    /// If `K` is not configured as [`grouped`](ComponentConfig::grouped).
    pub fn groups<K: GroupKey>(&self) -> Result<Groups<'_, K>, Error> {
        Ok(Groups::of(self.as_cell())?)
    }
}
