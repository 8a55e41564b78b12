//! Moving entities between worlds.

use crate::{
    ComponentId, Entity, Error, QueryFilter, World,
    storage::Location,
    types::{error::OrRaise, sorting},
};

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
        components.extend(self.storage.sparse_components(entity));
        sorting::sort_by_key(&mut components, |&id| &self.catalog[id].value.name);
        components
    }

    #[track_caller]
    fn transfer_unsettled(&mut self, entity: Entity, at: Location, other: &mut World) -> Entity {
        // First, so that a type that `other` refuses leaves the entity where it is.
        for id in self.components_of(entity, at) {
            other.meet(&self.catalog[id].value).or_raise();
        }
        let mut taken = self.take_unsettled(&[entity]).expect("it is alive");
        other.spawn_row_unsettled(taken[0].1.sources()).or_raise()
    }
}
