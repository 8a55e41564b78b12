//! Despawning.
//!
//! A despawn is *plain* if it only removes a row, once the indexes know of it. That depends on the
//! entity and its archetype, so a sparse type, link, hook or feed slows only the entities that have it.

use std::collections::VecDeque;

use crate::{
    ComponentId, Entity, Error,
    storage::{ArchetypeId, Audience, Passage},
    world::World,
};

impl World {
    /// Ends an entity and drops its components. O(1); the archetype's last row takes its place.
    ///
    /// Its links go too, and so do the entities that [die with it](crate::OnTargetDespawn).
    pub fn despawn(&mut self, entity: Entity) -> Result<(), Error> {
        if !self.despawn_unsettled(entity) {
            return Err(Error::DeadEntity(entity));
        }
        self.settle();
        Ok(())
    }

    /// Despawns every entity. Resources stay, and old handles stay dead.
    pub fn clear(&mut self) {
        self.despawn_where::<()>();
    }

    /// Whether every despawn in this world is plain.
    #[inline(always)]
    pub(crate) fn despawns_plainly(&self) -> bool {
        !self.storage.may_hold_sparse() && !self.despawns_are_observed()
    }

    /// Says how many leading `entities` are dead or despawn plainly, and tells the indexes of those.
    /// The caller must despawn them all before it does anything else.
    pub(crate) fn start_plain_despawns(&mut self, entities: impl Iterator<Item = Entity>) -> usize {
        let mut count = 0;
        for entity in entities {
            if let Some(at) = self.storage.locate(entity) {
                if self.storage.sparse_components(entity).next().is_some()
                    || self.is_observed(entity, at.archetype)
                {
                    break;
                }
                if self.despawn_audience(at.archetype).indexes {
                    self.index_despawns([entity]);
                }
            }
            count += 1;
        }
        count
    }

    /// Returns whether the entity was alive.
    #[inline(always)]
    pub(crate) fn despawn_unsettled(&mut self, entity: Entity) -> bool {
        if self.despawns_plainly() {
            self.index_despawns([entity]);
            self.storage.despawn(entity)
        } else {
            self.despawn_with_dependents(entity)
        }
    }

    #[inline(never)]
    fn despawn_with_dependents(&mut self, entity: Entity) -> bool {
        let mut doomed = VecDeque::new();
        let was_alive = self.despawn_one(entity, &mut doomed);
        while let Some(entity) = doomed.pop_front() {
            self.despawn_one(entity, &mut doomed);
        }
        was_alive
    }

    /// Despawns only this entity, and adds to `doomed` those that should die with it. Returns whether
    /// it was alive: a cascade can reach one entity by two paths.
    #[inline]
    pub(in crate::world) fn despawn_one(
        &mut self,
        entity: Entity,
        doomed: &mut VecDeque<Entity>,
    ) -> bool {
        let Some(at) = self.storage.locate(entity) else { return false };
        let has_sparse = self.storage.sparse_components(entity).next().is_some();
        if self.despawns_are_observed() && (has_sparse || self.is_observed(entity, at.archetype)) {
            self.announce_despawn(entity, at, doomed);
        }
        self.index_despawns([entity]);
        if has_sparse {
            self.storage.drop_sparse(entity);
        }
        self.storage.despawn(entity)
    }

    /// Whether anything has to hear of the entity's despawn, leaving its sparse components aside.
    #[inline(always)]
    fn is_observed(&mut self, entity: Entity, archetype: ArchetypeId) -> bool {
        self.despawn_audience(archetype).listeners || self.attachments.watch_any_of(&[entity])
    }

    #[inline(always)]
    fn despawn_audience(&mut self, archetype: ArchetypeId) -> Audience {
        match self.edges.despawn_audiences.get(archetype.index()) {
            Some(&Some(known)) => known,
            _ => self.new_despawn_audience(archetype),
        }
    }

    #[cold]
    fn new_despawn_audience(&mut self, archetype: ArchetypeId) -> Audience {
        let components = self.storage.archetypes()[archetype.index()].components();
        let audience = Audience {
            listeners: components.iter().any(|&id| self.removal_is_observed(id)),
            indexes: components.iter().any(|&id| self.catalog[id].indexed),
        };
        let known = &mut self.edges.despawn_audiences;
        known.resize(known.len().max(archetype.index() + 1), None);
        known[archetype.index()] = Some(audience);
        audience
    }

    fn removal_is_observed(&self, component: ComponentId) -> bool {
        self.hooks.has_removal_hook(component, &self.catalog)
            || self.attachments.watch_removals_of(component)
    }

    /// Whether [`despawn_archetype`](Self::despawn_archetype) would equal a loop of despawns: no
    /// entity has a link, a removal hook, or a sparse component whose removal is observed.
    pub(super) fn despawns_in_bulk(&mut self, id: ArchetypeId) -> bool {
        if !self.despawns_are_observed() {
            return true;
        }
        let archetype = &self.storage.archetypes()[id.index()];
        let table = archetype.table();
        let has_observed_sparse =
            |entity| self.storage.sparse_components(entity).any(|id| self.removal_is_observed(id));
        !(archetype.components().iter().any(|&id| self.hooks.has_removal_hook(id, &self.catalog))
            || (self.storage.may_hold_sparse() && table.all_entities().any(has_observed_sparse))
            || table
                .spans(0..table.len())
                .any(|rows| self.attachments.watch_any_of(table.entities(rows))))
    }

    /// For an archetype that [`despawns_in_bulk`](Self::despawns_in_bulk).
    pub(super) fn despawn_archetype(&mut self, id: ArchetypeId) {
        if self.attachments.watch_despawns() {
            let archetype = &self.storage.archetypes()[id.index()];
            let table = archetype.table();
            for &component in archetype.components() {
                for rows in table.spans(0..table.len()) {
                    self.attachments.on_removals(table.entities(rows), component);
                }
            }
        }
        self.index_rows(id, 0..usize::MAX, Passage::Leaving);
        if self.storage.may_hold_sparse() {
            self.storage.drop_all_sparse(id);
        }
        self.storage.despawn_all(id);
    }
}
