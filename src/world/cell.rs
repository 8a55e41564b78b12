//! The world as a running system sees it, while other systems may be writing to it.
//!
//! Invariant: while a `WorldCell` lives, the world's structure stays as it is: its entities,
//! archetypes, component kinds and links, and which resources it has a place for. Only values
//! change, so every way from a cell to a value is `unsafe`, and its caller must have declared it.
//! Those ways are beside the data that they reach: in `resources`, and `Query::new`.

use std::{any::TypeId, fmt, time::Duration};

use super::{
    Attachments, Indexes, Keys, Resources, World,
    query::{Instructions, Plan, Shape},
};
use crate::{
    Entity,
    storage::{Roster, Storage},
    types::{component::Catalog, error::Misuse},
};

/// A world whose component values and resources other threads may be writing.
///
/// It does not dereference to [`World`], whose safe methods assume that nothing writes.
#[derive(Clone, Copy)]
pub struct WorldCell<'w>(&'w World);

impl World {
    #[inline(always)]
    pub(crate) fn as_cell(&self) -> WorldCell<'_> {
        WorldCell(self)
    }
}

/// The structure, which any system may read.
impl<'w> WorldCell<'w> {
    /// Storage gives values only as raw pointers.
    #[inline(always)]
    pub(super) fn storage(self) -> &'w Storage {
        &self.0.storage
    }

    #[inline(always)]
    pub(crate) fn roster(self) -> Roster<'w> {
        self.0.storage.roster()
    }

    /// Only for the `unsafe` accessors in `resources`.
    #[inline(always)]
    pub(super) fn resources(self) -> &'w Resources {
        &self.0.resources
    }

    #[inline(always)]
    pub(super) fn catalog(self) -> &'w Catalog {
        &self.0.catalog
    }

    #[inline(always)]
    pub(crate) fn instructions(self) -> Instructions {
        self.0.instructions
    }

    #[inline(always)]
    pub(crate) fn inline_below(self) -> Duration {
        self.0.options.inline_below
    }

    /// The current plan of the query type `key`, whose shape is built on first use.
    #[inline]
    pub(super) fn plan(
        self,
        key: TypeId,
        shape: fn() -> Result<Shape, Misuse>,
    ) -> Result<&'w Plan, Misuse> {
        self.0.plan(key, shape)
    }

    /// Attachments are changed only through `&mut World`.
    #[inline]
    pub(crate) fn attachments(self) -> &'w Attachments {
        &self.0.attachments
    }

    /// Indexed components, like the indexes, are changed only through `&mut World`.
    #[inline]
    pub(crate) fn keys(self) -> Keys<'w> {
        self.0.keys()
    }

    #[inline]
    pub(crate) fn indexes(self) -> &'w Indexes {
        &self.0.indexes
    }

    /// Tells this world from every other that exists meanwhile.
    pub(crate) fn address(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// How many entity slots were in use at the last sync point.
    pub(crate) fn settled_slots(self) -> usize {
        self.0.storage.allocator().settled_slots()
    }

    /// An id that becomes a live entity at the next sync point. Racing callers would be sound, but
    /// their ids would depend on timing.
    #[inline]
    pub(crate) fn reserve_entity(self) -> Entity {
        self.0.storage.reserve_entity()
    }
}

impl fmt::Debug for WorldCell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorldCell").finish_non_exhaustive()
    }
}
