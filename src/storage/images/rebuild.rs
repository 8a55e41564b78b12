//! Taking a whole storage to an image and back, and filling it from a save.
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
        tables::{marks::RowMarks, table::Table},
    },
    types::{
        component::{Catalog, ComponentId, Descriptor},
        error::Misuse,
        registry::Registry,
    },
};

/// An image holds the allocator's free list in blocks of this many slots, which images can share.
const FREE_BLOCK: usize = 4096;

#[derive(Clone, Default)]
pub(crate) struct StorageImage {
    chunk_shift: u32,
    descriptors: Vec<Descriptor>,
    archetypes: Vec<(Box<[ComponentId]>, TableImage)>,
    /// `None` for a transient set.
    sparse: Vec<Option<TableImage>>,
    free: Vec<Arc<[Entity]>>,
    slots: u32,
    retired: Vec<u32>,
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
        let image_of = |table: &mut Table, components: &[ComponentId]| -> Result<_, Misuse> {
            let used = if table.len() == 0 { &[] } else { components };
            let copiers =
                [Ok(Copier::Bitwise)].into_iter().chain(used.iter().map(|&id| copier(id)));
            // SAFETY: entities are `Copy`, and each other copier is that of its column's type.
            Ok(unsafe { table.snapshot(copiers.collect::<Result<_, _>>()?, recycler) })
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
            image
                .sparse
                .push(kept.then(|| image_of(&mut set.table, &[set.component])).transpose()?);
        }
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
        self.adopt_descriptors(image.chunk_shift, &image.descriptors, catalog)?;
        let empty = TableImage::default();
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
            let wanted = image.sparse.get(index).and_then(Option::as_ref).unwrap_or(empty);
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
        for (archetype, rewrite) in self.archetypes.iter().zip(&archetypes) {
            let leaving = archetype.table.entities_in(rewrite.leaving());
            leaving
                .flat_map(|(_, entities)| entities)
                .for_each(|&entity| self.ledger.locations.clear(entity));
        }
        self.ledger.locations.cover(image.slots);
        for ((components, _), rewrite) in image.archetypes.iter().zip(archetypes) {
            let id = self.archetype_with(components, catalog);
            let archetype = &mut self.archetypes[id.index()];
            // SAFETY: it was planned for this table or, if the table is new, for an empty one with
            // the same columns.
            let arrived =
                unsafe { archetype.table.rewrite(rewrite, &mut self.ledger, self.panic.get_mut()) };
            archetype.fit_pages(&mut self.ledger);
            for (row, entities) in archetype.table.entities_in(&arrived) {
                self.ledger.locations.set_span(entities, &archetype.pages, row);
            }
        }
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
    /// As for [`Table::rewrite`].
    unsafe fn rewrite_sparse(&mut self, index: usize, rewrite: Rewrite<'_>) {
        let set = &mut self.sparse[index];
        for row in rewrite.leaving().iter().cloned().flatten() {
            set.clear_row(set.table.entity(row));
        }
        // SAFETY: passed on to the caller.
        let arrived = unsafe { set.table.rewrite(rewrite, &mut self.ledger, self.panic.get_mut()) };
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
    fn discard_archetypes_from(&mut self, first: usize) {
        for mut archetype in self.archetypes.drain_from(first, &mut self.ledger.version) {
            archetype.table.all_entities().for_each(|entity| self.ledger.locations.clear(entity));
            archetype.table.release(&mut self.ledger, self.panic.get_mut());
            archetype.fit_pages(&mut self.ledger);
            self.by_components.remove(&archetype.components);
        }
    }
}

/// The rows of one column that a load is about to make live.
#[cfg(feature = "save")]
pub(crate) struct VacantColumn<'a> {
    table: &'a mut Table,
    column: usize,
    rows: Range<usize>,
    tick: u64,
}

#[cfg(feature = "save")]
impl VacantColumn<'_> {
    /// `ticks` has an added and a changed tick for each row, or none if all count as added now.
    /// `disabled` lists the rows that are switched off, counting from the first of these.
    ///
    /// # Safety
    /// `values` points at a value of the column's type for each row, which the caller gives up.
    pub unsafe fn fill(self, values: std::ptr::NonNull<u8>, ticks: &[u64], disabled: &[usize]) {
        let Self { table, column, rows, tick } = self;
        // SAFETY: passed on to the caller; the rows are vacant.
        unsafe { table.copy_in(rows.clone(), column, values) };
        let marks = &mut table.columns[column].marks;
        if marks.any() {
            let mut ticks = ticks.chunks(2);
            for row in rows.clone() {
                let (added, changed) = ticks.next().map_or((tick, tick), |pair| (pair[0], pair[1]));
                marks.set(row, RowMarks { added, changed, enabled: true });
            }
            for row in disabled.iter().map(|row| rows.start + row) {
                marks.set(row, RowMarks { enabled: false, ..marks.get(row) });
            }
        }
    }
}

#[cfg(feature = "save")]
impl Storage {
    /// Drops every entity and archetype. The caller then loads a row for each slot that is live in
    /// `allocator`.
    pub fn start_load(
        &mut self,
        allocator: crate::types::entity::Allocator,
        tick: u64,
        catalog: &Catalog,
    ) {
        self.discard_archetypes_from(0);
        self.archetype_with(&[], catalog);
        for set in self.sparse.iter_mut() {
            (0..set.table.len()).for_each(|row| set.clear_row(set.table.entity(row)));
            set.table.release(&mut self.ledger, self.panic.get_mut());
        }
        self.ledger.locations.cover(allocator.slots);
        *self.allocator.get_mut() = allocator;
        (self.tick, self.len) = (tick, 0);
    }

    /// Gives `entities` rows in an archetype. `fill` is called for each of its components in order.
    ///
    /// # Safety
    /// The entities are distinct and have no row yet. `fill` fills each column and does not unwind.
    pub unsafe fn load_archetype(
        &mut self,
        id: ArchetypeId,
        entities: &[Entity],
        mut fill: impl FnMut(VacantColumn<'_>),
    ) {
        let archetype = &mut self.archetypes[id.index()];
        archetype.reserve(entities.len(), &mut self.ledger);
        let (rows, tick) = (archetype.table.open(entities), self.tick);
        for column in 1..=archetype.components.len() {
            fill(VacantColumn { table: &mut archetype.table, column, rows: rows.clone(), tick });
        }
        // SAFETY: every column of the opened rows is written.
        unsafe { archetype.extend(entities.len(), &mut self.ledger) };
        archetype.after_removal(&mut self.ledger);
        self.len += entities.len();
    }

    /// Gives `entities` values in a sparse set.
    ///
    /// # Safety
    /// The entities are distinct, live and not in the set. `fill` fills the column and does not
    /// unwind.
    pub unsafe fn load_sparse_set(
        &mut self,
        set: usize,
        entities: &[Entity],
        fill: impl FnOnce(VacantColumn<'_>),
    ) {
        let set = &mut self.sparse[set];
        while set.table.spare_rows() < entities.len() {
            set.table.grow(entities.len(), &mut self.ledger);
        }
        let (rows, tick) = (set.table.open(entities), self.tick);
        fill(VacantColumn {
            table: &mut set.table,
            column: VALUE_COLUMN,
            rows: rows.clone(),
            tick,
        });
        // SAFETY: the set's only component is written.
        unsafe { set.table.extend(entities.len()) };
        rows.zip(entities).for_each(|(row, &entity)| set.set_row(entity, row, &mut self.ledger));
        set.table.shrink(&mut self.ledger);
    }
}

impl Table {
    /// Writes `entities` into the next spare rows, for [`extend`](Self::extend) to make live.
    /// It panics if they do not fit.
    #[cfg(feature = "save")]
    pub(in crate::storage) fn open(&mut self, entities: &[Entity]) -> std::ops::Range<usize> {
        let rows = self.len()..self.len() + entities.len();
        self.set_vacant(rows.clone(), false);
        // SAFETY: there is a handle for each row, handles are `Copy`, and `copy_in` checks for
        // room.
        unsafe {
            self.copy_in(
                rows.clone(),
                crate::storage::tables::table::ENTITY_COLUMN,
                std::ptr::NonNull::from(entities).cast(),
            )
        };
        rows
    }
}
