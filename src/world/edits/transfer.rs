//! Moving entities between worlds, through a bundle that is laid out at run time.
#![allow(unsafe_code)]

use std::{alloc::Layout, ptr::NonNull};

use super::edges::{EditFields, resolve_fields};
use crate::{
    Entity, Error, QueryFilter,
    storage::{ArchetypeId, Block, Bundles, Location},
    types::{
        bundle::Fields,
        component::{ComponentId, ValueType},
        error::OrRaise,
        sorting,
    },
    world::World,
};

/// Lays `values` out one after another, as a struct would.
pub(crate) fn lay_out<'a>(values: impl Iterator<Item = &'a ValueType>) -> (Fields, Layout) {
    let (mut fields, mut layout) = (Fields::default(), Layout::new::<()>());
    for value in values {
        let (longer, offset) = layout.extend(value.layout).expect("a row is too large for memory");
        fields.0.push((value.clone(), offset));
        layout = longer;
    }
    (fields, layout)
}

impl World {
    /// Moves an entity and all its components to `other`, and returns its handle there.
    ///
    /// No component is cloned or dropped. To hooks, it is a despawn here and a spawn there. Its
    /// links are cut, but nothing dies with it. Handles stored inside components are not rewritten.
    ///
    /// Settings do not travel, so [configure](Self::configure) both worlds alike first. An enable
    /// bit comes along only if the component is switchable there too.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Name(String);
    ///
    /// let (mut town, mut dungeon) = (World::new(), World::new());
    /// let hero = town.spawn((Name("Hero".into()),));
    /// let arrived = town.transfer(hero, &mut dungeon)?;
    /// assert_eq!(dungeon.get::<Name>(arrived)?.0, "Hero");
    /// assert!(town.is_empty());
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the worlds define a run-time component of one name with different layouts.
    #[track_caller]
    pub fn transfer(&mut self, entity: Entity, other: &mut World) -> Result<Entity, Error> {
        let at = self.locate(entity)?;
        let arrived = self.transfer_unsettled(entity, at, other);
        self.flush_with(other);
        self.storage.held_panic().resume();
        Ok(arrived)
    }

    /// [`transfer`](Self::transfer)s every entity that matches `F`, in iteration order, and
    /// returns each one's old and new handle.
    #[track_caller]
    pub fn transfer_where<F: QueryFilter>(&mut self, other: &mut World) -> Vec<(Entity, Entity)> {
        let mut moved = Vec::new();
        for entity in self.matching::<F>() {
            if let Some(at) = self.storage.locate(entity) {
                moved.push((entity, self.transfer_unsettled(entity, at, other)));
                self.flush_with(other);
            }
        }
        self.storage.held_panic().resume();
        moved
    }

    /// Applies what the hooks of both worlds queued, and holds any panic in this one.
    fn flush_with(&mut self, other: &mut World) {
        self.storage.held_panic().catch(|| other.settle());
        self.flush_hook_commands();
    }

    /// Every component of a live entity, sorted by name so that ids leave no trace in the order.
    pub(crate) fn components_of(&self, entity: Entity, at: Location) -> Vec<ComponentId> {
        let mut components = self.storage.archetypes()[at.archetype.index()].components().to_vec();
        let sets = self.storage.sparse_sets().iter();
        components.extend(sets.filter(|set| set.row(entity).is_some()).map(|set| set.component()));
        sorting::sort_by_key(&mut components, |&id| &self.catalog[id].value.name);
        components
    }

    #[track_caller]
    fn transfer_unsettled(&mut self, entity: Entity, at: Location, other: &mut World) -> Entity {
        let components = self.components_of(entity, at);
        let (fields, layout) = lay_out(components.iter().map(|&id| &self.catalog[id].value));
        let inserted = resolve_fields(&fields, &mut other.storage, &mut other.catalog).or_raise();
        let removed = resolve_fields(&fields, &mut self.storage, &mut self.catalog).or_raise();
        let is_off = |id| {
            let cell = self.storage.cell(entity, at, id, &self.catalog);
            cell.is_some_and(|cell| !cell.is_enabled())
        };
        let pairs = removed.iter().zip(&inserted);
        let switched_off: Vec<_> = pairs
            .filter_map(|(here, there)| is_off(here.component).then_some(there.component))
            .collect();

        let leaving = EditFields { removed, inserted: [].into() };
        let leaving = self.edge_for_fields(leaving, at.archetype);
        let arriving = EditFields { removed: [].into(), inserted };
        let arriving = other.edge_for_fields(arriving, ArchetypeId::EMPTY);
        let bundle = Block::new(layout);
        let values = Bundles { inserted: NonNull::dangling(), removed: Some(bundle.start()) };
        // SAFETY: both edges describe the block with the same types and offsets. The first fills
        // every field, since the entity has them all, and the second takes them over.
        let arrived = unsafe {
            self.edit_unsettled(entity, at, leaving, values);
            other.spawn_unsettled(arriving, bundle.start(), 1)
        };
        self.despawn_one(entity, &mut Default::default());
        for id in switched_off {
            if let Some(cell) = other.cell_of(arrived, id) {
                cell.set_enabled(false);
            }
        }
        arrived
    }
}
