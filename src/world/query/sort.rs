//! Sorting rows by a key.

use std::collections::BTreeMap;

use super::{ReadOnlyData, loops::cursor::Cursor};
use crate::{World, storage::ArchetypeId};

impl World {
    /// Sorts the entities that have the data `D` by `key`, within each archetype, so that those
    /// with near keys are near in memory and are visited one after another.
    ///
    /// The sort is stable and calls `key` once per entity. Handles stay good, no hook runs and
    /// nothing counts as changed. Sparse sets keep their own order. It takes O(n log n), less if
    /// the rows are nearly sorted, and copies every column twice.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Depth(u32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([3, 1, 2].map(|depth| (Depth(depth),)));
    /// world.sort_by_key::<&Depth, _>(|depth| depth.0);
    /// assert!(world.query::<&Depth>().iter().map(|depth| depth.0).eq([1, 2, 3]));
    /// ```
    ///
    /// # Panics
    /// If `key` or a comparison panics, no row has moved.
    #[track_caller]
    pub fn sort_by_key<D: ReadOnlyData, K: Ord>(&mut self, mut key: impl FnMut(D::Item<'_>) -> K) {
        let mut keyed_rows = BTreeMap::<ArchetypeId, Vec<(K, u32)>>::new();
        let query = self.query::<D>();
        // Both walk the same rows in the same order: one gives their places, the other their items.
        let (spans, mut items) = (Cursor::new(query.view()), query.into_iter());
        for span in spans {
            let at = self.storage.locate(span.first_entity()).expect("a row's entity is alive");
            let rows = (at.row..).zip(items.by_ref().take(span.len));
            let keyed = keyed_rows.entry(at.archetype).or_default();
            keyed.reserve(span.len);
            keyed.extend(rows.map(|(row, item)| (key(item), row as u32)));
        }
        let order_of = |(archetype, keyed): (ArchetypeId, _)| {
            (archetype, sorted_order(keyed, self.storage.table(archetype).len()))
        };
        for (archetype, order) in keyed_rows.into_iter().map(order_of).collect::<Vec<_>>() {
            self.storage.reorder(archetype, &order);
        }
    }
}

/// For each of `len` rows, the row that moves there. Rows without a key stay where they are.
fn sorted_order<K: Ord>(mut keyed: Vec<(K, u32)>, len: usize) -> Vec<u32> {
    // A query that requires a sparse component comes in that set's order.
    keyed.sort_unstable_by_key(|&(_, row)| row);
    let places: Vec<u32> = keyed.iter().map(|&(_, row)| row).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    let mut order: Vec<u32> = (0..len as u32).collect();
    places.into_iter().zip(keyed).for_each(|(place, (_, row))| order[place as usize] = row);
    order
}
