//! Reading and writing one entity's components.
//!
//! Invariant: a cell found under the id of `T` holds a `T`, and only a plain type is lent as
//! bytes. The borrow of the world is the only
//! guard needed, since queries borrow it too.
#![allow(unsafe_code)]

use std::{any::type_name, ptr::NonNull};

use super::World;
use crate::{
    Component, Entity, Error, Tick,
    columns::LooseValues,
    storage::{Cell, Storage},
    types::{
        component::{Catalog, ComponentId, Slice, ValueType, refuse_misspelt},
        error::OrRaise,
    },
};

impl World {
    /// Borrows one component. O(1); for many lookups, [`Query::get`](crate::Query::get) and
    /// [`Query::get_batch`](crate::Query::get_batch) are faster.
    #[inline(always)]
    #[track_caller]
    pub fn get<T: Component>(&self, entity: Entity) -> Result<&T, Error> {
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_handle(entity.index());
        let value = match self.value_by_shortcut::<T>(entity) {
            Some(value) => value,
            None => self.find_value::<T>(entity)?,
        };
        // SAFETY: it is a live `T`, and nothing writes while the world is shared.
        Ok(unsafe { value.as_ref() })
    }

    /// Out of line, so that it takes no registers from a loop of lookups.
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn find_value<T: Component>(&self, entity: Entity) -> Result<NonNull<T>, Error> {
        let (id, cell) = self.typed_cell::<T>(entity)?;
        if let Some(line) = self.catalog.line_of::<T>() {
            // SAFETY: the id, the line and the cell are all those of `T`.
            unsafe { self.learn_shortcut((id, line), entity, cell) };
        }
        Ok(cell.address().cast())
    }

    /// Borrows one component mutably, and counts it as changed. O(1).
    ///
    /// # Panics
    /// If `T` is configured as immutable.
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Result<&mut T, Error> {
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_handle(entity.index());
        let (id, cell) = self.typed_cell::<T>(entity)?;
        self.catalog[id].check_writable().or_raise();
        cell.note_write(self.storage.tick());
        // SAFETY: it is a live `T`, and the world is borrowed exclusively.
        Ok(unsafe { cell.address().cast().as_mut() })
    }

    /// [`get`](Self::get) as bytes, aligned as the component is.
    pub fn get_bytes(&self, entity: Entity, id: ComponentId) -> Result<&[u8], Error> {
        let size = self.stored().plain_type(id)?.size();
        let value = self.existing_cell(entity, id)?.address();
        // SAFETY: they are initialised bytes, and nothing writes while the world is shared.
        Ok(unsafe { std::slice::from_raw_parts(value.as_ptr(), size) })
    }

    /// [`get_mut`](Self::get_mut) as bytes, aligned as the component is.
    pub fn get_bytes_mut(&mut self, entity: Entity, id: ComponentId) -> Result<&mut [u8], Error> {
        let size = self.stored().plain_type(id)?.size();
        self.catalog[id].check_writable()?;
        let cell = self.existing_cell(entity, id)?;
        cell.note_write(self.storage.tick());
        // SAFETY: any bytes are a value of it, and the world is borrowed exclusively.
        Ok(unsafe { std::slice::from_raw_parts_mut(cell.address().as_ptr(), size) })
    }

    /// Swaps an entity's component with the only value of `other`, and counts it as changed.
    pub(in crate::world) fn swap_value(
        &mut self,
        entity: Entity,
        id: ComponentId,
        other: &mut LooseValues<'_>,
    ) -> Result<(), Error> {
        let descriptor = self.catalog.get(id)?;
        descriptor.check_writable()?;
        let cell = self.existing_cell(entity, id)?;
        cell.note_write(self.storage.tick());
        // SAFETY: it is a live value of that type, and the world is borrowed exclusively.
        unsafe { other.swap_with(&descriptor.value, cell.address()) };
        Ok(())
    }

    /// Whether `entity` is alive and has a `T`. O(1).
    #[inline]
    #[track_caller]
    pub fn has<T: Component>(&self, entity: Entity) -> bool {
        self.get::<T>(entity).is_ok()
    }

    /// Switches a [`switchable`](crate::ComponentConfig::switchable) component on or off without
    /// moving the entity. O(1).
    ///
    /// Only the [`Enabled`](crate::Enabled) and [`Disabled`](crate::Disabled) filters see it.
    ///
    /// # Panics
    /// If `T` is not configured as switchable.
    #[track_caller]
    pub fn set_enabled<T: Component>(
        &mut self,
        entity: Entity,
        enabled: bool,
    ) -> Result<(), Error> {
        let (id, cell) = self.typed_cell::<T>(entity)?;
        self.catalog[id].check_switchable().or_raise();
        cell.set_enabled(enabled);
        Ok(())
    }

    /// Whether the entity's `T` is switched on, as every component is at first. O(1).
    #[track_caller]
    pub fn is_enabled<T: Component>(&self, entity: Entity) -> Result<bool, Error> {
        Ok(self.typed_cell::<T>(entity)?.1.is_enabled())
    }

    /// Keeps change ticks for `T` from now on, at 16 bytes per value. Present values count as
    /// added now.
    ///
    /// A system that filters on `T` does this by itself. Call it before using
    /// [`Changed`](crate::Changed) or [`Added`](crate::Added) outside a system. Tracking is part of
    /// the world's state: restoring or loading a state from before the call undoes it.
    #[track_caller]
    pub fn track_changes<T: Component>(&mut self) {
        let id = self.meet(&ValueType::of::<T>()).or_raise();
        self.set_tracked(id, true);
    }

    /// A tick that is no earlier than any change so far, and earlier than every later one.
    /// Pass it to [`Query::since`](crate::Query::since).
    ///
    /// A restore or a load takes ticks back too. Keep it in a resource to have it go back with them.
    pub fn checkpoint(&mut self) -> Tick {
        let before = Tick(self.storage.tick());
        self.storage.advance_tick(1);
        before
    }

    pub(crate) fn set_tracked(&mut self, id: ComponentId, tracked: bool) {
        if self.catalog[id].tracked != tracked {
            self.catalog.set_tracked(id, tracked);
            self.storage.set_tracked(id, tracked);
        }
    }

    #[inline(always)]
    #[track_caller]
    fn typed_cell<T: Component>(&self, entity: Entity) -> Result<(ComponentId, Cell<'_>), Error> {
        let Some(id) = self.catalog.id_of::<T>() else {
            refuse_misspelt::<T>();
            self.locate(entity)?;
            return Err(missing::<T>(entity));
        };
        match self.storage.cell(entity, self.locate(entity)?, id, &self.catalog) {
            Some(cell) => Ok((id, cell)),
            None => Err(missing::<T>(entity)),
        }
    }

    pub(in crate::world) fn existing_cell(
        &self,
        entity: Entity,
        id: ComponentId,
    ) -> Result<Cell<'_>, Error> {
        let cell = self.storage.cell(entity, self.locate(entity)?, id, &self.catalog);
        cell.ok_or_else(|| self.missing_component(entity, id))
    }

    #[cold]
    pub(crate) fn missing_component(&self, entity: Entity, component: ComponentId) -> Error {
        let component = self.catalog[component].value.name.clone();
        Error::MissingComponent { entity, component }
    }
}

/// The entity's value of a component, if it is alive and has one. The storage and the catalog are
/// those of one world, which is borrowed in parts so that the caller can use its other fields.
#[inline]
pub(super) fn stored_value<'w>(
    storage: &'w Storage,
    catalog: &Catalog,
    entity: Entity,
    id: ComponentId,
) -> Option<Slice<'w>> {
    let cell = storage.cell(entity, storage.locate(entity)?, id, catalog)?;
    // SAFETY: it is a live value of that component, and nothing writes while it is borrowed.
    Some(unsafe { Slice::new(cell.address(), 1, &catalog[id].value) })
}

#[inline]
fn missing<T>(entity: Entity) -> Error {
    let component = type_name::<T>().into();
    Error::MissingComponent { entity, component }
}
