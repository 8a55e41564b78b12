//! Taking a whole storage to an image and back.
//!
//! Invariant: an image is written only into tables with the same columns as those that it was taken
//! from. All cloning happens before the first change, so a panic in it leaves the storage as it
//! was.
#![allow(unsafe_code)]

use std::{ops::Range, sync::Arc};

use super::{
    image::{Copier, Rewrite, TableImage},
    kinds::is_transient,
};
use crate::{
    Entity,
    storage::{
        Archetype, ArchetypeId, Passage, Storage, VALUE_COLUMN,
        memory::copies::Copies,
        tables::{locations::Placement, marks::RowMarks, table::Table},
    },
    types::{
        component::{Catalog, ComponentId, Descriptor, ValueType},
        error::Misuse,
        registry::Registry,
    },
};

/// An image holds the allocator's free list in blocks of this many slots, which images can share.
const FREE_BLOCK: usize = 4096;

#[derive(Clone, Default)]
pub(crate) struct StorageImage {
    pub(super) chunk_shift: u32,
    pub(super) descriptors: Vec<Descriptor>,
    pub(super) archetypes: Vec<(Box<[ComponentId]>, TableImage)>,
    /// `None` for a transient set.
    pub(super) sparse: Vec<Option<(ComponentId, TableImage)>>,
    pub(super) free: Vec<Arc<[Entity]>>,
    pub(super) slots: u32,
    pub(super) retired: Vec<u32>,
    pub(in crate::storage) len: usize,
    tick: u64,
    /// Sorted.
    tracked: Vec<ComponentId>,
}

impl StorageImage {
    /// How many entities are alive in it.
    pub fn len(&self) -> usize {
        self.len
    }
}

type ArchetypeRows = (ArchetypeId, Range<usize>);

/// A restore that can no longer fail.
struct Restoration<'a> {
    image: &'a StorageImage,
    /// How many leading archetypes the storage and the image have in common.
    kept: usize,
    archetypes: Vec<Rewrite<'a>>,
    sparse: Vec<Option<Rewrite<'a>>>,
}

impl Storage {
    pub fn snapshot(
        &mut self,
        catalog: &Catalog,
        registry: &Registry,
    ) -> Result<StorageImage, Misuse> {
        let copier = |id: ComponentId| Copier::of(&catalog[id], registry);
        let recycler = self.recycler.get_or_insert_default();
        recycler.lock().limit = self.ledger.stock.lent_bytes();
        let mut copies = Copies::default();
        let mut image_of = |table: &mut Table, components: &[ComponentId]| -> Result<_, Misuse> {
            let used = if table.len() == 0 { &[] } else { components };
            let entities = Copier::Bitwise(ValueType::of::<Entity>());
            let copiers = [Ok(entities)].into_iter().chain(used.iter().map(|&id| copier(id)));
            // SAFETY: entities are `Copy`, and each other copier is that of its column's type.
            // An error or a panic before the copies are run drops every new image.
            Ok(unsafe { table.snapshot(copiers.collect::<Result<_, _>>()?, recycler, &mut copies) })
        };
        let mut image = StorageImage {
            chunk_shift: self.chunk_shift,
            descriptors: catalog.iter().map(|(_, descriptor)| descriptor.clone()).collect(),
            len: self.len,
            tick: self.tick,
            ..StorageImage::default()
        };
        for Archetype { table, components, .. } in self.archetypes.iter_mut() {
            image.archetypes.push((components.clone(), image_of(table, components)?));
        }
        for set in self.sparse.iter_mut() {
            let kept = !is_transient(&catalog[set.component], registry);
            let table = kept.then(|| image_of(&mut set.table, &[set.component])).transpose()?;
            image.sparse.push(table.map(|table| (set.component, table)));
        }
        copies.run();
        let allocator = self.allocator.get_mut();
        for (index, block) in allocator.free.chunks(FREE_BLOCK).enumerate() {
            let known = self.free_blocks.get(index).and_then(|known| known.upgrade());
            image
                .free
                .push(known.filter(|known| **known == *block).unwrap_or_else(|| block.into()));
        }
        self.free_blocks = image.free.iter().map(Arc::downgrade).collect();
        (image.slots, image.retired) = (allocator.slots, allocator.retired.clone());
        image.tracked = catalog.iter().filter(|(_, one)| one.tracked).map(|(id, _)| id).collect();
        Ok(image)
    }

    /// If it fails, or a `clone` panics, no row has changed. `tell_indexes` gets the rows in which an
    /// indexed value may change, both before and after.
    pub fn restore(
        &mut self,
        image: &StorageImage,
        catalog: &mut Catalog,
        registry: &Registry,
        tell_indexes: &mut dyn FnMut(&Self, &Catalog, ArchetypeRows, Passage),
    ) -> Result<(), Misuse> {
        self.adopt_descriptors(image, catalog)?;
        let empty = TableImage::EMPTY;
        let plan = self.plan_restore(image, &empty, catalog, registry);
        let rewritten = self.indexed_rows_in(&plan, catalog);
        let unshared = |storage: &Self, kept: usize| {
            let ids = (kept..storage.archetypes.len()).map(|index| ArchetypeId(index as u32));
            rewritten.iter().cloned().chain(ids.map(|id| (id, 0..usize::MAX)))
        };
        let mut tell = |storage: &Self, catalog: &Catalog, kept, passage| {
            if catalog.has_indexed() {
                unshared(storage, kept)
                    .for_each(|rows| tell_indexes(storage, catalog, rows, passage));
            }
        };
        let kept = plan.kept;
        tell(self, catalog, kept, Passage::Leaving);
        // SAFETY: the descriptors were just compared, and nothing has changed since the planning.
        self.noting_lengths(|storage| unsafe { storage.finish_restore(plan, catalog) });
        tell(self, catalog, kept, Passage::Arrived);
        Ok(())
    }

    /// The rows of the archetypes that stay, in which a restore may change an indexed value.
    fn indexed_rows_in(&self, plan: &Restoration<'_>, catalog: &Catalog) -> Vec<ArchetypeRows> {
        let mut found = Vec::new();
        for (archetype, rewrite) in self.archetypes[..plan.kept].iter().zip(&plan.archetypes) {
            let Archetype { table, components, id, .. } = archetype;
            let is_indexed = |column: usize| column > 0 && catalog[components[column - 1]].indexed;
            if (1..=components.len()).any(is_indexed) {
                found.extend(
                    rewrite.rows_touching(table, is_indexed).into_iter().map(|it| (*id, it)),
                );
            }
        }
        found
    }

    /// Does all the cloning that a restore needs, and changes nothing.
    fn plan_restore<'a>(
        &self,
        image: &'a StorageImage,
        empty: &'a TableImage,
        catalog: &Catalog,
        registry: &Registry,
    ) -> Restoration<'a> {
        let plan = |table: &Table, components: &[ComponentId], wanted| {
            let retracked = |id: &ComponentId| catalog[*id].tracked != image.tracked.contains(id);
            table.plan_rewrite(wanted, |column| column > 0 && retracked(&components[column - 1]))
        };
        let pairs = self.archetypes.iter().zip(&image.archetypes);
        let kept = pairs.take_while(|(own, wanted)| own.components == wanted.0).count();
        let archetypes =
            image.archetypes.iter().enumerate().map(|(index, (components, wanted))| {
                if index < kept {
                    return plan(&self.archetypes[index].table, components, wanted);
                }
                let fresh =
                    Archetype::new(ArchetypeId::EMPTY, components, catalog, self.chunk_shift);
                plan(&fresh.table, components, wanted)
            });
        let sparse = self.sparse.iter().enumerate().map(|(index, set)| {
            let wanted = image.sparse.get(index).and_then(Option::as_ref).map_or(empty, |it| &it.1);
            (!is_transient(&catalog[set.component], registry))
                .then(|| plan(&set.table, &[set.component], wanted))
        });
        Restoration { image, kept, archetypes: archetypes.collect(), sparse: sparse.collect() }
    }

    /// # Safety
    /// `plan` was made for this storage as it is now, from an image whose component ids and chunk
    /// size mean the same here.
    unsafe fn finish_restore(&mut self, plan: Restoration<'_>, catalog: &mut Catalog) {
        let Restoration { image, kept, archetypes, sparse } = plan;
        self.discard_archetypes_from(kept);
        self.tick = image.tick;
        self.retrack(&image.tracked, catalog);
        // An entity may have moved between tables, so all leave before any arrives.
        let pairs = self.archetypes.iter().zip(&archetypes);
        let leaving = pairs.flat_map(|(own, rewrite)| own.table.entities_in(rewrite.leaving()));
        let mut leaving = Vec::from_iter(leaving.map(Placement::nowhere));
        // SAFETY: a live entity has one row, and a plan lists no row twice.
        unsafe { self.ledger.locations.place_all(&mut leaving) };
        self.ledger.locations.cover(image.slots);
        let (mut copies, mut arrived) = (Copies::default(), Vec::new());
        for ((components, _), rewrite) in image.archetypes.iter().zip(archetypes) {
            let id = self.archetype_with(components, catalog);
            let (archetype, panic) = (&mut self.archetypes[id.index()], self.panic.get_mut());
            // SAFETY: it was planned for this table or, if the table is new, for an empty one with
            // the same columns. Nothing uses its values before the copies are run.
            let spans =
                unsafe { archetype.table.rewrite(rewrite, &mut self.ledger, panic, &mut copies) };
            archetype.fit_pages(&mut self.ledger);
            arrived.extend(spans.into_iter().map(|rows| (id, rows)));
        }
        copies.run();
        let place = |(id, rows): ArchetypeRows| Placement::at(&self.archetypes[id.index()], rows);
        let mut arrived = Vec::from_iter(arrived.into_iter().map(place));
        // SAFETY: an entity has one row in the image.
        unsafe { self.ledger.locations.place_all(&mut arrived) };
        for (index, rewrite) in sparse.into_iter().enumerate() {
            match rewrite {
                // SAFETY: it was planned for this set.
                Some(rewrite) => unsafe { self.rewrite_sparse(index, rewrite) },
                None => self.prune_transient(index),
            }
        }
        let allocator = self.allocator.get_mut();
        allocator.free.clear();
        image.free.iter().for_each(|block| allocator.free.extend_from_slice(block));
        (allocator.slots, allocator.retired, self.len) =
            (image.slots, image.retired.clone(), image.len);
    }

    /// # Safety
    /// `rewrite` was planned for this set as it is now.
    unsafe fn rewrite_sparse(&mut self, index: usize, rewrite: Rewrite<'_>) {
        let set = &mut self.sparse[index];
        for row in rewrite.leaving().iter().cloned().flatten() {
            set.clear_row(set.table.entity(row));
        }
        let (mut copies, panic) = (Copies::default(), self.panic.get_mut());
        // SAFETY: passed on to the caller, and the copies are run at once.
        let arrived = unsafe { set.table.rewrite(rewrite, &mut self.ledger, panic, &mut copies) };
        copies.run();
        for row in arrived.into_iter().flatten() {
            set.set_row(set.table.entity(row), row, &mut self.ledger);
        }
    }

    /// A restore does not rewrite a transient set. This drops its values of entities that are gone,
    /// and lowers the ticks of the rest, which may lie after the restored tick.
    fn prune_transient(&mut self, index: usize) {
        let set = &mut self.sparse[index];
        for row in (0..set.table.len()).rev() {
            let entity = set.table.entity(row);
            let marks = &mut set.table.columns[VALUE_COLUMN].marks;
            let old = marks.get(row);
            marks.set(
                row,
                RowMarks {
                    added: old.added.min(self.tick),
                    changed: old.changed.min(self.tick),
                    ..old
                },
            );
            let table_of = |id: ArchetypeId| Some(&self.archetypes[id.index()].table);
            if self.ledger.locations.get(entity, table_of).is_none() {
                // SAFETY: nothing is written out.
                unsafe { set.remove(entity, None, &mut self.ledger, self.panic.get_mut()) };
            }
        }
    }

    /// Keeps ticks for exactly the `tracked` components.
    pub fn retrack(&mut self, tracked: &[ComponentId], catalog: &mut Catalog) {
        let differs = catalog.iter().filter(|(id, one)| one.tracked != tracked.contains(id));
        for (id, wanted) in differs.map(|(id, one)| (id, !one.tracked)).collect::<Vec<_>>() {
            catalog.set_tracked(id, wanted);
            self.set_tracked(id, wanted);
        }
    }

    /// The caller sets `len` and the allocator afterwards.
    pub(super) fn discard_archetypes_from(&mut self, first: usize) {
        let tables = self.archetypes[first..].iter().map(|archetype| &archetype.table);
        let leaving = tables.flat_map(|it| it.spans(0..it.len()).map(|rows| it.entities(rows)));
        let mut leaving = Vec::from_iter(leaving.map(Placement::nowhere));
        // SAFETY: a live entity has one row.
        unsafe { self.ledger.locations.place_all(&mut leaving) };
        for mut archetype in self.archetypes.drain_from(first, &mut self.ledger.version) {
            archetype.table.release(&mut self.ledger, self.panic.get_mut());
            archetype.fit_pages(&mut self.ledger);
            self.by_components.remove(&archetype.components);
        }
    }
}
