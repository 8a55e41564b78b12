//! From a slot to the entity that holds it.

use std::panic::{RefUnwindSafe, UnwindSafe};

use super::{Slots, Storage};
use crate::Entity;

/// Which entities are alive. It lets a list of live entities keep just their slots.
#[derive(Clone, Copy)]
pub(crate) struct Roster<'a> {
    slots: Slots<'a>,
    storage: &'a Storage,
}

// It reads nothing that changes behind a shared reference.
impl UnwindSafe for Roster<'_> {}
impl RefUnwindSafe for Roster<'_> {}

impl Storage {
    #[inline(always)]
    pub fn roster(&self) -> Roster<'_> {
        Roster { slots: self.locations().slots(), storage: self }
    }
}

impl Roster<'_> {
    /// The slot of `entity`, if it is alive.
    #[inline(always)]
    pub fn slot(self, entity: Entity) -> Option<u32> {
        let is_alive = self.slots.address(entity).is_some() || is_alive(self.storage, entity);
        is_alive.then_some(entity.index())
    }

    /// The live entity in `slot`, or else [`Entity::DEAD`].
    #[inline(always)]
    pub fn entity(self, slot: u32) -> Entity {
        self.slots.entity(slot).unwrap_or_else(|| entity_by_row(self.storage, slot))
    }
}

#[cold]
#[inline(never)]
fn is_alive(storage: &Storage, entity: Entity) -> bool {
    storage.locate(entity).is_some()
}

#[cold]
#[inline(never)]
fn entity_by_row(storage: &Storage, slot: u32) -> Entity {
    let location = storage.locations().of_slot(slot);
    location.map_or(Entity::DEAD, |at| storage.table(at.archetype).entity(at.row))
}
