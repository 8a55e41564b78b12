//! Replacing every table with loose values, under given handles.
//!
//! Invariant: a slot gets at most one row in the archetypes and one in each sparse set, and a column
//! gets one value of its own type for each row. Callers check this with errors for users; the
//! assertions here are what makes the call safe.
#![allow(unsafe_code)]

use std::borrow::Cow;

use super::{LooseValues, Source};
use crate::{
    ComponentId, Entity,
    storage::{ArrivingColumn, ArrivingRows, Storage},
    types::{
        component::{Catalog, ValueType},
        entity::Allocator,
        error::OrRaise,
    },
};

pub(crate) struct LoadedColumn<'a> {
    pub values: LooseValues<'a>,
    /// Empty, or an added and a changed tick for each row.
    pub ticks: Vec<u64>,
}

pub(crate) struct LoadedTable<'a> {
    pub entities: Cow<'a, [Entity]>,
    pub columns: Vec<LoadedColumn<'a>>,
}

/// Everything that a storage holds.
pub(crate) struct LoadedStorage<'a> {
    pub allocator: Allocator,
    pub tick: u64,
    pub tracked: Vec<ValueType>,
    pub archetypes: Vec<LoadedTable<'a>>,
    /// Each has one column.
    pub sparse_sets: Vec<LoadedTable<'a>>,
}

fn assert_distinct_slots<'a>(slots: u32, lists: impl Iterator<Item = &'a [Entity]>) {
    let (mut seen, mut listed) = (vec![false; slots as usize], 0);
    for list in lists {
        list.iter().for_each(|entity| seen[entity.index() as usize] = true);
        listed += list.len();
    }
    assert_eq!(seen.iter().filter(|&&seen| seen).count(), listed, "a slot is listed twice");
}

impl LoadedTable<'_> {
    /// The values then belong to the caller, who must move them before this is dropped.
    fn give_up(&mut self) -> ArrivingRows<'_> {
        let columns = self.columns.iter_mut().map(|LoadedColumn { values, ticks }| {
            let first = values.give_up(values.len());
            ArrivingColumn { values: first, ticks, disabled: &values.disabled }
        });
        ArrivingRows { entities: &self.entities, columns: columns.collect() }
    }
}

impl LoadedStorage<'_> {
    /// The panics of the old values' destructors are held. Every cached plan is stale afterwards.
    pub fn replace(self, storage: &mut Storage, catalog: &mut Catalog) {
        let Self { allocator, tick, tracked, mut archetypes, sparse_sets } = self;
        let slots = allocator.slots;
        let live = archetypes.iter().map(|table| &*table.entities);
        assert_distinct_slots(slots, live.chain([&*allocator.free, &*allocator.reserved]));
        for LoadedTable { entities, columns } in archetypes.iter().chain(&sparse_sets) {
            let rows = entities.len();
            assert!(columns.iter().all(|LoadedColumn { values, ticks }| {
                values.len() == rows
                    && (ticks.is_empty() || ticks.len() == 2 * rows)
                    && values.disabled.last().is_none_or(|&row| row < rows)
            }));
        }

        storage.start_load(allocator, tick, catalog);
        let tracked = tracked.iter().map(|kind| storage.meet(catalog, kind).or_raise());
        let tracked: Vec<_> = tracked.collect();
        storage.retrack(&tracked, catalog);
        let mut ids = Vec::with_capacity(archetypes.len());
        for table in &mut archetypes {
            let mut meet = |column: &LoadedColumn| storage.meet(catalog, column.values.kind());
            let mut columns =
                Vec::from_iter(table.columns.drain(..).map(|it| (meet(&it).or_raise(), it)));
            columns.sort_by_key(|&(id, _)| id);
            let components: Vec<ComponentId>;
            (components, table.columns) = columns.into_iter().unzip();
            assert!(components.is_sorted_by(|a, b| a < b), "a table has a component twice");
            assert!(components.iter().all(|&id| catalog[id].sparse_set.is_none()));
            ids.push(storage.archetype_with(&components, catalog));
        }
        let arriving = ids.into_iter().zip(archetypes.iter_mut().map(LoadedTable::give_up));
        // SAFETY: the slots are distinct, and the sorted columns are exactly their archetype's.
        unsafe { storage.load_archetypes(&Vec::from_iter(arriving)) };
        drop(archetypes);
        for mut table in sparse_sets {
            let [column] = &table.columns[..] else { panic!("a sparse set has one column") };
            let id = storage.meet(catalog, column.values.kind()).or_raise();
            let set = catalog[id].sparse_set.expect("it is sparse") as usize;
            assert_distinct_slots(slots, [&*table.entities].into_iter());
            assert!(table.entities.iter().all(|&entity| storage.locate(entity).is_some()));
            assert_eq!(storage.sparse_sets()[set].table().len(), 0, "a set is listed twice");
            // SAFETY: the entities are distinct and live, and the empty set is the column's.
            unsafe { storage.load_sparse_set(set, &table.give_up()) };
        }
    }
}
