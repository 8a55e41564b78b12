//! Putting checked contents into a world. Nothing here can fail.

use std::iter::repeat_n;

use super::read::{State, Table};
use crate::{
    Entity, World,
    columns::{LoadedColumn, LoadedStorage, LoadedTable},
    types::error::OrRaise,
    world::{HookCommands, RowWriter, as_sources},
};

fn loaded(tables: Vec<Table<'_>>) -> Vec<LoadedTable<'_>> {
    let tables = tables.into_iter().map(|Table { entities, columns }| {
        let columns =
            columns.into_iter().map(|it| LoadedColumn { values: it.values, ticks: it.ticks });
        LoadedTable { entities, columns: columns.collect() }
    });
    tables.collect()
}

impl World {
    /// The reader has seen that archetypes hold only table components, and sets only sparse ones.
    pub(super) fn replace_contents(
        &mut self,
        archetypes: Vec<Table<'_>>,
        sparse: Vec<Table<'_>>,
        state: State,
    ) {
        let contents = LoadedStorage {
            allocator: state.allocator,
            tick: state.tick,
            tracked: state.tracked.iter().map(|entry| entry.value.clone()).collect(),
            archetypes: loaded(archetypes),
            sparse_sets: loaded(sparse),
        };
        // Forgotten first, so that no cache outlives its archetypes even if this unwinds.
        self.forget_caches();
        contents.replace(&mut self.storage, &mut self.catalog);
        self.renew_indexes();
        state.parts.install(self);
    }

    /// Spawns an entity per row, or with `onto`, inserts each row on the live entity that it gives.
    /// What hooks queue is left for the caller to settle.
    pub(super) fn add_rows(
        &mut self,
        Table { entities, columns }: Table<'_>,
        onto: Option<&dyn Fn(Entity) -> Entity>,
    ) {
        let mut values = Vec::from_iter(columns.into_iter().map(|column| column.values));
        let mut writer = RowWriter::new::<()>(self, as_sources(&mut values)).or_raise();
        match onto {
            Some(map) => entities.iter().for_each(|&saved| writer.insert(self, map(saved))),
            // An archetype is made only for rows, since it has a place in the order of iteration.
            None if entities.is_empty() => {}
            None => {
                let rows = repeat_n((), entities.len());
                writer.spawn_all(self, rows, HookCommands::LeftToCaller).or_raise();
            }
        }
    }
}
