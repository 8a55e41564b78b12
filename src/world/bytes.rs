//! Components by id, as bytes, for scripts and editors.
//!
//! Invariant: bytes are lent out or taken in only for a component whose descriptor says
//! `plain_bytes` or whose type is registered as `pod`, and only at exactly its size.
#![allow(unsafe_code)]

use std::{alloc::Layout, ptr::NonNull};

use super::{
    World,
    edits::{
        edges::{EditFields, resolve_fields},
        transfer::lay_out,
    },
};
use crate::{
    Component, ComponentId, Entity, Error,
    storage::{ArchetypeId, Block, Bundles, Cell, Field},
    types::{component::Descriptor, error::Misuse},
};

impl World {
    /// The id of the type `T`, if the world has met it.
    pub fn component_id<T: Component>(&self) -> Option<ComponentId> {
        self.catalog.id_of::<T>()
    }

    /// The id of a component that the world has met, by its
    /// [run-time](crate::ComponentConfig::run_time) name, its [registered](Self::register) name or
    /// its full type name. O(1) for the first two.
    pub fn component_id_by_name(&self, name: &str) -> Option<ComponentId> {
        let registered = || self.catalog.find(&self.registry.named(name)?.value);
        let by_type_name = || Some(self.catalog.iter().find(|(_, one)| one.value.name == name)?.0);
        self.catalog.id_named(name).or_else(registered).or_else(by_type_name)
    }

    /// Every component that the world has met, oldest first.
    pub fn component_ids(&self) -> impl Iterator<Item = ComponentId> {
        self.catalog.iter().map(|(id, _)| id)
    }

    /// A component's run-time name or full type name.
    pub fn component_name(&self, id: ComponentId) -> Result<&str, Error> {
        Ok(&self.catalog.get(id)?.value.name)
    }

    /// A component's size and alignment.
    pub fn component_layout(&self, id: ComponentId) -> Result<Layout, Error> {
        Ok(self.catalog.get(id)?.value.layout)
    }

    /// Every component of an entity, in the order of their names.
    pub fn components(&self, entity: Entity) -> Result<Vec<ComponentId>, Error> {
        Ok(self.components_of(entity, self.locate(entity)?))
    }

    /// [`spawn`](Self::spawn) from bytes; see [`insert_bytes`](Self::insert_bytes).
    pub fn spawn_bytes(&mut self, values: &[(ComponentId, &[u8])]) -> Result<Entity, Error> {
        let (fields, bundle) = self.pack(values)?;
        let edge = self.edge_for_fields(fields, ArchetypeId::EMPTY);
        // SAFETY: `pack` filled the block as the fields describe.
        let entity = unsafe { self.spawn_unsettled(edge, bundle.start(), 1) };
        self.settle();
        Ok(entity)
    }

    /// [`insert`](Self::insert) from bytes, which need no alignment. Each component must be
    /// defined at run time, registered as [`pod`](crate::Registration::pod) or configured as
    /// [`plain_bytes`](crate::ComponentConfig::plain_bytes).
    pub fn insert_bytes(
        &mut self,
        entity: Entity,
        values: &[(ComponentId, &[u8])],
    ) -> Result<(), Error> {
        let at = self.locate(entity)?;
        let (fields, bundle) = self.pack(values)?;
        let edge = self.edge_for_fields(fields, at.archetype);
        // SAFETY: `pack` filled the block as the fields describe.
        unsafe { self.edit_unsettled(entity, at, edge, Bundles::inserting(bundle.start())) };
        self.settle();
        Ok(())
    }

    /// Drops one component of an entity. It works for any component.
    pub fn remove_by_id(&mut self, entity: Entity, id: ComponentId) -> Result<(), Error> {
        self.catalog.get(id)?;
        self.existing_cell(entity, id)?;
        let at = self.locate(entity)?;
        let removed = [Field { component: id, offset: 0 }].into();
        let edge = self.edge_for_fields(EditFields { removed, inserted: [].into() }, at.archetype);
        // SAFETY: nothing is inserted, and the removed value is dropped rather than written out.
        unsafe { self.edit_unsettled(entity, at, edge, Bundles::inserting(NonNull::dangling())) };
        self.settle();
        Ok(())
    }

    /// [`set_enabled`](Self::set_enabled) by id. It works for any switchable component.
    pub fn set_enabled_by_id(
        &mut self,
        entity: Entity,
        id: ComponentId,
        enabled: bool,
    ) -> Result<(), Error> {
        self.catalog.get(id)?.check_switchable()?;
        self.existing_cell(entity, id)?.set_enabled(enabled);
        Ok(())
    }

    /// [`get`](Self::get) as bytes, aligned as the component is.
    pub fn get_bytes(&self, entity: Entity, id: ComponentId) -> Result<&[u8], Error> {
        let size = self.plain(id)?.value.layout.size();
        let value = self.existing_cell(entity, id)?.address();
        // SAFETY: they are initialised bytes, and nothing writes while the world is shared.
        Ok(unsafe { std::slice::from_raw_parts(value.as_ptr(), size) })
    }

    /// [`get_mut`](Self::get_mut) as bytes, aligned as the component is.
    pub fn get_bytes_mut(&mut self, entity: Entity, id: ComponentId) -> Result<&mut [u8], Error> {
        let descriptor = self.plain(id)?;
        descriptor.check_writable()?;
        let cell = self.existing_cell(entity, id)?;
        cell.note_write(self.storage.tick());
        // SAFETY: any bytes are a value of it, and the world is borrowed exclusively.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(cell.address().as_ptr(), descriptor.value.layout.size())
        })
    }

    pub(crate) fn plain(&self, id: ComponentId) -> Result<&Descriptor, Misuse> {
        let descriptor = self.catalog.get(id)?;
        let value = &descriptor.value;
        let is_pod = |id| self.registry.entry(id, &value.name).is_ok_and(|one| one.bytes.is_some());
        match descriptor.plain_bytes || value.id.is_some_and(is_pod) {
            true => Ok(descriptor),
            false => Err(descriptor.refuse(
                "is not plain bytes; register it with `.pod()`, or configure it as `plain_bytes` \
                 before its first use",
            )),
        }
    }

    fn existing_cell(&self, entity: Entity, id: ComponentId) -> Result<Cell<'_>, Error> {
        let cell = self.storage.cell(entity, self.locate(entity)?, id, &self.catalog);
        cell.ok_or_else(|| self.missing_component(entity, id))
    }

    fn pack(&mut self, values: &[(ComponentId, &[u8])]) -> Result<(EditFields, Block), Misuse> {
        for &(id, bytes) in values {
            let descriptor = self.plain(id)?;
            let (size, given) = (descriptor.value.layout.size(), bytes.len());
            if size != given {
                return Err(
                    descriptor.refuse(&format!("takes {size} bytes, but was given {given}"))
                );
            }
        }
        let (fields, layout) = lay_out(values.iter().map(|&(id, _)| &self.catalog[id].value));
        let inserted = resolve_fields(&fields, &mut self.storage, &mut self.catalog)?;
        let bundle = Block::new(layout);
        for (field, &(_, bytes)) in inserted.iter().zip(values) {
            // SAFETY: the layout has room for this component's size at this offset.
            unsafe {
                let to = bundle.start().add(field.offset);
                to.copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len());
            }
        }
        Ok((EditFields { removed: [].into(), inserted }, bundle))
    }
}
