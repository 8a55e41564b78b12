//! Putting checked contents into a world. Nothing here can fail.
//!
//! Invariant: a `read::Column` holds one value of its entry's type per entity. Each is moved into
//! the world once, and then the column is forgotten.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::read::{Column, ColumnValues, State, Table};
use crate::{
    ComponentId, Entity, World,
    storage::{ArchetypeId, Block, Bundles, VacantColumn},
    types::{error::OrRaise, registry::Entry},
    world::{EditFields, lay_out, resolve_fields},
};

impl Column<'_> {
    /// # Safety
    /// `row` is a row of the column, or zero.
    unsafe fn value(&self, row: usize) -> NonNull<u8> {
        let start = match &self.values {
            ColumnValues::Bytes(bytes) => NonNull::from(&**bytes).cast(),
            ColumnValues::Owned(values) => values.as_slice().start(),
        };
        // SAFETY: the values are adjacent, and the caller keeps within them.
        unsafe { start.add(row * self.entry.value.layout.size()) }
    }

    fn forget(self) {
        if let ColumnValues::Owned(values) = self.values {
            values.forget_values();
        }
    }

    /// # Safety
    /// `vacant` has this type, and a row for each value.
    unsafe fn move_into(self, vacant: VacantColumn<'_>) {
        // SAFETY: passed on to the caller; the values are forgotten below.
        unsafe { vacant.fill(self.value(0), &self.ticks, &self.disabled) };
        self.forget();
    }
}

impl World {
    fn component_of(&mut self, entry: &Entry) -> ComponentId {
        self.meet(&entry.value).or_raise()
    }

    /// The reader has seen that archetypes hold only table components, and sets only sparse ones.
    pub(super) fn replace_contents(
        &mut self,
        archetypes: Vec<Table<'_>>,
        sparse: Vec<Table<'_>>,
        state: State,
    ) {
        self.storage.start_load(state.allocator, state.tick, &self.catalog);
        let tracked: Vec<_> = state.tracked.iter().map(|entry| self.component_of(entry)).collect();
        self.storage.retrack(&tracked, &mut self.catalog);
        archetypes.into_iter().for_each(|table| self.fill_archetype(table));
        sparse.into_iter().for_each(|table| self.fill_sparse_set(table));
        state.parts.install(self);
    }

    fn fill_archetype(&mut self, Table { entities, columns }: Table<'_>) {
        let mut columns: Vec<_> =
            columns.into_iter().map(|column| (self.component_of(&column.entry), column)).collect();
        columns.sort_by_key(|&(id, _)| id);
        let components: Vec<_> = columns.iter().map(|&(id, _)| id).collect();
        let id = self.storage.archetype_with(&components, &self.catalog);
        let mut columns = columns.into_iter().map(|(_, column)| column);
        // SAFETY: the reader saw each entity once, and the sorted columns are exactly the archetype's.
        unsafe {
            self.storage.load_archetype(id, &entities, |vacant| {
                columns.next().expect("a component has a column").move_into(vacant);
            });
        }
    }

    fn fill_sparse_set(&mut self, Table { entities, mut columns }: Table<'_>) {
        let column = columns.pop().expect("a sparse set has one column");
        let id = self.component_of(&column.entry);
        let set = self.catalog[id].sparse_set.expect("it is sparse") as usize;
        // SAFETY: the reader saw that the entities are live and distinct, and the set is the column's.
        unsafe { self.storage.load_sparse_set(set, &entities, |vacant| column.move_into(vacant)) };
    }

    /// Spawns an entity per row, or with `onto`, inserts each row on the live entity that it gives.
    /// What hooks queue is left for the caller to settle.
    pub(super) fn add_rows(
        &mut self,
        Table { entities, columns }: Table<'_>,
        onto: Option<&dyn Fn(Entity) -> Entity>,
    ) {
        let (fields, layout) = lay_out(columns.iter().map(|column| &column.entry.value));
        let inserted = resolve_fields(&fields, &mut self.storage, &mut self.catalog).or_raise();
        let edit = EditFields { removed: [].into(), inserted };
        let columns = std::mem::ManuallyDrop::new(columns);
        let (bundle, mut added, mut last_edge) =
            (Block::new(layout), Vec::with_capacity(entities.len()), None);
        for (row, &saved) in entities.iter().enumerate() {
            let holder = onto.map(|map| {
                (map(saved), self.storage.locate(map(saved)).expect("it was just spawned"))
            });
            let source = holder.map_or(ArchetypeId::EMPTY, |(_, at)| at.archetype);
            let known = last_edge.filter(|&(from, _)| from == source);
            let edge = last_edge
                .insert(
                    known.unwrap_or_else(|| (source, self.edge_for_fields(edit.clone(), source))),
                )
                .1;
            // SAFETY: the block is filled as the edge describes, with values that are not used again.
            added.push(unsafe {
                for (column, field) in columns.iter().zip(&edit.inserted) {
                    column.value(row).copy_to_nonoverlapping(
                        bundle.start().add(field.offset),
                        column.entry.value.layout.size(),
                    );
                }
                match holder {
                    Some((entity, at)) => {
                        self.edit_unsettled(entity, at, edge, Bundles::inserting(bundle.start()));
                        entity
                    }
                    None => self.spawn_unsettled(edge, bundle.start(), entities.len() - row),
                }
            });
        }
        for (column, field) in
            std::mem::ManuallyDrop::into_inner(columns).into_iter().zip(&edit.inserted)
        {
            let cells =
                column.disabled.iter().filter_map(|&row| self.cell_of(added[row], field.component));
            cells.for_each(|cell| cell.set_enabled(false));
            column.forget();
        }
    }
}
