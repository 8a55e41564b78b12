//! Checking a storage against its own invariants.

use super::{Archetype, Storage, Table};
use crate::{
    Error,
    types::{
        component::{Catalog, ComponentId},
        error::ensure,
    },
};

impl Storage {
    /// Names the first invariant that is broken.
    pub fn validate(&self, catalog: &Catalog) -> Result<(), Error> {
        for (table, components) in self.tables() {
            self.validate_table(table, components, catalog)?;
        }
        for (index, archetype) in self.archetypes.iter().enumerate() {
            self.validate_archetype(index, archetype, catalog)?;
        }
        self.validate_slots()?;
        self.validate_sparse_sets(catalog)?;
        self.validate_memory()
    }

    fn validate_table(
        &self,
        table: &Table,
        components: &[ComponentId],
        catalog: &Catalog,
    ) -> Result<(), Error> {
        let name = |id: &ComponentId| catalog[*id].value.short_name();
        let names = || components.iter().map(name).collect::<Vec<_>>();
        if let Err(detail) = table.check_memory() {
            ensure!(false, "arrays lie in their slabs", "{:?}: {detail}", names());
        }
        ensure!(!table.should_shrink(), "unused memory goes back", "{:?}", names());
        let fits = table.columns.len() == components.len() + 1;
        ensure!(fits, "columns follow descriptors", "{:?}", names());
        for (column, id) in table.columns[1..].iter().zip(components) {
            let (descriptor, marks) = (&catalog[*id], &column.marks);
            let follows = column.layout == descriptor.value.layout
                && column.drop.is_some() == descriptor.value.drop.is_some()
                && marks.ticks.is_some() == descriptor.tracked
                && marks.disabled.is_some() == descriptor.switchable
                && (table.has_marks() || !marks.any());
            ensure!(follows, "columns follow descriptors", "`{}`", name(id));
            let Some(ticks) = &marks.ticks else { continue };
            for row in 0..table.len() {
                let (added, changed) = (ticks.added.get(row), ticks.changed.get(row));
                ensure!(
                    added <= changed && changed <= self.tick,
                    "a value is added, then changed, and not in the future",
                    "`{}` of {}: added {added}, changed {changed}",
                    name(id),
                    table.entity(row)
                );
                let covered = ticks.added.bounds_cover(row) && ticks.changed.bounds_cover(row);
                ensure!(covered, "skip bounds cover row ticks", "`{}` row {row}", name(id));
            }
        }
        Ok(())
    }

    fn validate_archetype(
        &self,
        index: usize,
        archetype: &Archetype,
        catalog: &Catalog,
    ) -> Result<(), Error> {
        let components = &archetype.components;
        let canonical = archetype.id.index() == index
            && components.is_sorted_by(|a, b| a < b)
            && components.iter().all(|&id| catalog[id].sparse_set.is_none())
            && self.find_archetype(components) == Some(archetype.id);
        ensure!(canonical, "one archetype per set of table components", "archetype {index}");
        for (row, entity) in archetype.table.all_entities().enumerate() {
            let located = self.locate(entity);
            ensure!(
                located.is_some_and(|at| {
                    (at.archetype, at.row, at.position)
                        == (archetype.id, row, archetype.table.position(row))
                }),
                "an entity's location names its row",
                "{entity} is in row {row} of archetype {index}, but is located at {located:?}"
            );
        }
        Ok(())
    }

    fn validate_slots(&self) -> Result<(), Error> {
        let locations = &self.ledger.locations;
        let rows: usize = self.archetypes.iter().map(|one| one.table.len()).sum();
        let live = locations.live_slots().count();
        let len = self.len();
        ensure!(
            rows == len && live == len,
            "one row per live entity",
            "{rows} rows, {live} live slots, and a length of {len}"
        );
        let allocator = self.allocator.lock();
        let mut seen = vec![false; allocator.slots as usize];
        let unspawned = allocator.free.iter().chain(&allocator.reserved);
        for slot in locations.live_slots().chain(unspawned.map(|entity| entity.index() as usize)) {
            let first_claim = seen.get_mut(slot).is_some_and(|seen| !std::mem::replace(seen, true));
            ensure!(first_claim, "a slot is live, free, reserved or retired", "slot {slot}");
        }
        let unclaimed = seen.iter().filter(|&&seen| !seen).count();
        ensure!(
            unclaimed == allocator.retired.len(),
            "a slot is live, free, reserved or retired",
            "{unclaimed} slots are unclaimed, but {} are retired",
            allocator.retired.len()
        );
        let renters = self.archetypes.iter().map(|archetype| &archetype.pages);
        let shared_out = locations.pages_are_shared_out(renters);
        ensure!(shared_out, "an address page has one owner", "a page is lost or rented twice");
        Ok(())
    }

    fn validate_sparse_sets(&self, catalog: &Catalog) -> Result<(), Error> {
        for set in self.sparse_sets() {
            let name = || catalog[set.component].value.short_name();
            for (row, entity) in set.table.all_entities().enumerate() {
                let indexed = self.locate(entity).is_some()
                    && set.row(entity) == Some(row)
                    && self.sparse_components(entity).any(|held| held == set.component);
                ensure!(indexed, "a sparse set indexes its live rows", "`{}` of {entity}", name());
            }
            let exact = set.indexed_rows() == set.table.len();
            ensure!(exact, "a sparse set indexes its live rows", "`{}` has stale entries", name());
        }
        Ok(())
    }

    fn validate_memory(&self) -> Result<(), Error> {
        let held: usize = self.tables().map(|(table, _)| table.slab_bytes()).sum();
        let lent = self.ledger.stock.lent_bytes();
        ensure!(held == lent, "tables hold what the stock lent", "{held} bytes held, {lent} lent");
        Ok(())
    }
}
