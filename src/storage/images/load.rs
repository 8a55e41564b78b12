//! Filling a storage from a save.
//!
//! Invariant: every table has its final length and memory before the address of any row is listed
//! for a copy. Nothing reads a row, or unwinds, until those copies are made.
#![allow(unsafe_code)]

use std::{collections::BTreeSet, ptr::NonNull};

use crate::{
    Entity,
    storage::{
        ArchetypeId, Storage,
        memory::copies::Copies,
        tables::{
            locations::Placement,
            marks::RowMarks,
            table::{ENTITY_COLUMN, Table},
        },
    },
    types::{component::Catalog, entity::Allocator},
};

pub(crate) struct ArrivingColumn<'a> {
    /// A value for each row. They need not be aligned.
    pub values: NonNull<u8>,
    /// An added and a changed tick for each row, or none if all count as added now.
    pub ticks: &'a [u64],
    /// The rows that are switched off.
    pub disabled: &'a BTreeSet<usize>,
}

pub(crate) struct ArrivingRows<'a> {
    pub entities: &'a [Entity],
    /// In the order of the table's columns.
    pub columns: Vec<ArrivingColumn<'a>>,
}

impl ArrivingRows<'_> {
    /// Gives the last rows of `table` their marks.
    fn mark(&self, table: &mut Table, tick: u64) {
        let first = table.len() - self.entities.len();
        for (column, &ArrivingColumn { ticks, disabled, .. }) in (1..).zip(&self.columns) {
            let pairs = ticks.as_chunks().0;
            table.set_last_marks(first, column, &|row| {
                let [added, changed] = pairs.get(row - first).copied().unwrap_or([tick; 2]);
                RowMarks { added, changed, enabled: true }
            });
            if let Some(bits) = table.disabled_bits(column) {
                disabled.iter().for_each(|row| bits.set_enabled(first + row, false));
            }
        }
    }

    /// # Safety
    /// The table's rows from `first` on are for these, and hold no value. It has their columns, and
    /// keeps its memory until the copies are run.
    unsafe fn copy_later(&self, table: &Table, first: usize, copies: &mut Copies) {
        let rows = first..first + self.entities.len();
        let values = self.columns.iter().map(|column| column.values);
        let sources = [NonNull::from(self.entities).cast()].into_iter().chain(values);
        for (column, source) in (ENTITY_COLUMN..).zip(sources) {
            // SAFETY: passed on to the caller; handles are `Copy`.
            unsafe { table.copy_in_later(rows.clone(), column, source, copies) };
        }
    }
}

impl Storage {
    /// Drops every entity and archetype. The caller then loads a row for each slot that is live in
    /// `allocator`.
    pub fn start_load(&mut self, allocator: Allocator, tick: u64, catalog: &Catalog) {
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

    /// Adds rows to archetypes, which may be listed more than once.
    ///
    /// # Safety
    /// The entities' slots are distinct, exist and have no row yet. The columns are those of their
    /// archetype, their disabled rows exist, and the caller gives up their values.
    pub unsafe fn load_archetypes(&mut self, tables: &[(ArchetypeId, ArrivingRows<'_>)]) {
        let mut spans = Vec::with_capacity(tables.len());
        for (id, rows) in tables {
            let (archetype, count) = (&mut self.archetypes[id.index()], rows.entities.len());
            archetype.reserve(count, &mut self.ledger);
            let first = archetype.table.len();
            archetype.table.set_vacant(first..first + count, false);
            // SAFETY: there is room, and the rows are completed below.
            unsafe { archetype.extend_unplaced(count, &mut self.ledger) };
            rows.mark(&mut archetype.table, self.tick);
            archetype.after_removal(&mut self.ledger);
            spans.push((id.index(), first..first + count));
            self.len += count;
        }
        let mut copies = Copies::default();
        for ((_, rows), (index, span)) in tables.iter().zip(&spans) {
            // SAFETY: the span was added for these rows, and no table grows from here on.
            unsafe { rows.copy_later(&self.archetypes[*index].table, span.start, &mut copies) };
        }
        copies.run();
        let placements = spans.into_iter().flat_map(|(index, span)| {
            let archetype = &self.archetypes[index];
            archetype.table.spans(span).map(|rows| Placement::at(archetype, rows))
        });
        let mut placements = Vec::from_iter(placements);
        // SAFETY: the caller says that the slots are distinct.
        unsafe { self.ledger.locations.place_all(&mut placements) };
    }

    /// Gives entities values in a sparse set.
    ///
    /// # Safety
    /// The entities are distinct, live and not in the set. The one column is that of the set, its
    /// disabled rows exist, and the caller gives up its values.
    pub unsafe fn load_sparse_set(&mut self, set: usize, arriving: &ArrivingRows<'_>) {
        let (set, entities) = (&mut self.sparse[set], arriving.entities);
        while set.table.spare_rows() < entities.len() {
            set.table.grow(entities.len(), &mut self.ledger);
        }
        let rows = set.table.len()..set.table.len() + entities.len();
        set.table.set_vacant(rows.clone(), false);
        let mut copies = Copies::default();
        // SAFETY: the rows are spare, and the copies are run at once.
        unsafe { arriving.copy_later(&set.table, rows.start, &mut copies) };
        copies.run();
        // SAFETY: the entities and the set's only component are written.
        unsafe { set.table.extend(entities.len()) };
        arriving.mark(&mut set.table, self.tick);
        rows.zip(entities).for_each(|(row, &entity)| set.set_row(entity, row, &mut self.ledger));
        set.table.shrink(&mut self.ledger);
    }
}
