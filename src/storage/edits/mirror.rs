//! Giving a storage the ids and the order that another one has.

use crate::{
    Entity,
    storage::{Archetype, ArchetypeId, Storage, version::Scope},
    types::{entity::IdChanges, sorting},
};

impl Storage {
    /// Spawns entities with no components under given ids. The changes [fit](IdChanges::fit) the
    /// storage as it was before the despawns that they account for, which have been made since.
    pub fn spawn_as(&mut self, entities: &[Entity], ids: &IdChanges) {
        let is_vacant = |entity: &Entity| self.locations().of_slot(entity.index()).is_none();
        let is_distinct = entities.is_sorted_by(|a, b| a.index() < b.index());
        assert!(is_distinct && entities.iter().all(is_vacant), "a slot holds one entity");
        let allocator = self.allocator.get_mut();
        ids.apply(allocator);
        allocator.reserved.extend(entities);
        self.ledger.locations.cover(ids.slots);
        self.admit_reserved();
    }

    /// Swaps the entity's row with `row` of its archetype, if both exist.
    pub fn swap_into_row(&mut self, entity: Entity, row: usize) {
        let Some(at) = self.locate(entity) else { return };
        let Archetype { table, pages, .. } = &mut self.archetypes[at.archetype.index()];
        if row != at.row && row < table.len() {
            table.swap_rows(row, at.row);
            for row in [row, at.row] {
                self.ledger.locations.move_to(table.entity(row), pages, row);
            }
        }
    }

    /// The same in a sparse set.
    pub fn swap_into_sparse_row(&mut self, set: usize, entity: Entity, row: usize) {
        let set = &mut self.sparse[set];
        let is_its_own = |&own: &usize| set.table.entity(own) == entity;
        let Some(own) = set.row(entity).filter(is_its_own) else { return };
        if row != own && row < set.table.len() {
            set.table.swap_rows(row, own);
            for row in [row, own] {
                set.set_row(set.table.entity(row), row, &mut self.ledger);
            }
        }
    }

    /// Sorts the archetypes, unless those that have rows are in order. The one with no components
    /// stays first, and no row moves. If it returns `true`, every `ArchetypeId` is out of date.
    pub fn sort_archetypes(&mut self, rank: &dyn Fn(&Archetype) -> u32) -> bool {
        let ranked = || self.archetypes[1..].iter();
        if ranked().filter(|one| one.table.len() > 0).map(rank).is_sorted() {
            return false;
        }
        let ranks = Vec::from_iter(ranked().map(rank));
        let version = &mut self.ledger.version;
        let mut sorted = Vec::from_iter(self.archetypes.change(version).drain(1..));
        sorting::sort_by_key(&mut sorted, |archetype| ranks[archetype.id.index() - 1]);
        for mut archetype in sorted {
            let id = ArchetypeId(self.archetypes.len() as u32);
            archetype.id = id;
            archetype.table.set_scope(Scope::Archetype(id));
            self.ledger.locations.label(&archetype.pages, 0, id, &archetype.table, version);
            self.by_components.insert(archetype.components.clone(), id);
            self.archetypes.push(archetype, Scope::Everything, version);
            self.archetypes[id.index()].made_at = version.matches();
        }
        true
    }
}
