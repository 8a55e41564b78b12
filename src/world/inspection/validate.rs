//! Checking a world against its own invariants.

use crate::{
    Error,
    storage::{Archetype, Table},
    types::{component::ComponentId, sorting},
    world::World,
};

/// Fails with the name of an invariant and what contradicts it.
macro_rules! ensure {
    ($holds:expr, $invariant:literal, $($detail:tt)+) => {
        if !$holds {
            return Err(Error::Invariant { invariant: $invariant, detail: format!($($detail)+) });
        }
    };
}
pub(crate) use ensure;

impl World {
    /// Checks every internal invariant, and names the first that is broken.
    ///
    /// No safe program can make it fail, so a failure is a fault in Shoal or in some `unsafe`
    /// code. It takes time in proportion to the world's size: call it from tests and fuzzers.
    pub fn validate(&self) -> Result<(), Error> {
        for (table, components) in self.storage.tables() {
            self.validate_table(table, components)?;
        }
        for (index, archetype) in self.storage.archetypes.iter().enumerate() {
            self.validate_archetype(index, archetype)?;
        }
        self.validate_slots()?;
        self.validate_sparse_sets()?;
        self.attachments.iter().try_for_each(|attachment| attachment.validate(self))?;
        self.validate_memory()?;
        self.validate_edges()
    }

    fn validate_table(&self, table: &Table, components: &[ComponentId]) -> Result<(), Error> {
        let name = |id: &ComponentId| self.catalog[*id].value.short_name();
        let names = || components.iter().map(name).collect::<Vec<_>>();
        if let Err(detail) = table.check_memory() {
            ensure!(false, "arrays lie in their slabs", "{:?}: {detail}", names());
        }
        ensure!(!table.should_shrink(), "unused memory goes back", "{:?}", names());
        let fits = table.columns.len() == components.len() + 1;
        ensure!(fits, "columns follow descriptors", "{:?}", names());
        for (column, id) in table.columns[1..].iter().zip(components) {
            let (descriptor, marks) = (&self.catalog[*id], &column.marks);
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
                    added <= changed && changed <= self.storage.tick,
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

    fn validate_archetype(&self, index: usize, archetype: &Archetype) -> Result<(), Error> {
        let components = &archetype.components;
        let canonical = archetype.id.index() == index
            && components.is_sorted_by(|a, b| a < b)
            && components.iter().all(|&id| self.catalog[id].sparse_set.is_none())
            && self.storage.find_archetype(components) == Some(archetype.id);
        ensure!(canonical, "one archetype per set of table components", "archetype {index}");
        for (row, entity) in archetype.table.all_entities().enumerate() {
            let located = self.storage.locate(entity);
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
        let locations = &self.storage.ledger.locations;
        let rows: usize = self.storage.archetypes.iter().map(|one| one.table.len()).sum();
        let live = locations.live_slots().count();
        let len = self.len();
        ensure!(
            rows == len && live == len,
            "one row per live entity",
            "{rows} rows, {live} live slots, and a length of {len}"
        );
        let allocator = self.storage.allocator.lock();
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
        let renters = self.storage.archetypes.iter().map(|archetype| &archetype.pages);
        let shared_out = locations.pages_are_shared_out(renters);
        ensure!(shared_out, "an address page has one owner", "a page is lost or rented twice");
        Ok(())
    }

    fn validate_sparse_sets(&self) -> Result<(), Error> {
        for set in self.storage.sparse_sets() {
            let name = || self.catalog[set.component].value.short_name();
            for (row, entity) in set.table.all_entities().enumerate() {
                let indexed = self.contains(entity) && set.row(entity) == Some(row);
                ensure!(indexed, "a sparse set indexes its live rows", "`{}` of {entity}", name());
            }
            let exact = set.indexed_rows() == set.table.len();
            ensure!(exact, "a sparse set indexes its live rows", "`{}` has stale entries", name());
        }
        Ok(())
    }

    fn validate_memory(&self) -> Result<(), Error> {
        let held: usize = self.storage.tables().map(|(table, _)| table.slab_bytes()).sum();
        let lent = self.storage.ledger.stock.lent_bytes();
        ensure!(held == lent, "tables hold what the stock lent", "{held} bytes held, {lent} lent");
        Ok(())
    }

    fn validate_edges(&self) -> Result<(), Error> {
        for plan in self.edges.transitions() {
            let archetypes = &self.storage.archetypes;
            let ends = archetypes.get(plan.source.index()).zip(archetypes.get(plan.target.index()));
            let leads_right = ends.is_some_and(|(source, target)| {
                let mut expected = source.components.to_vec();
                expected.retain(|&id| plan.removed.iter().all(|field| field.component != id));
                expected.extend(plan.inserted.iter().map(|field| field.component));
                expected.retain(|&id| self.catalog[id].sparse_set.is_none());
                sorting::sort(&mut expected);
                expected.dedup();
                expected == *target.components
            });
            let (source, target) = (plan.source, plan.target);
            ensure!(
                leads_right,
                "a cached edge leads to its archetype",
                "{source:?} to {target:?}"
            );
        }
        Ok(())
    }
}
