//! Sorting rows by a key.
//!
//! Invariant: keys are made while the world is only read, and all of them before any row moves.
#![allow(unsafe_code)]

use std::{collections::BTreeMap, ops::Range};

use super::{Query, ReadOnlyData, loops::cursor::Cursor, planning::plan::Match};
use crate::{
    World,
    storage::ArchetypeId,
    types::{
        pieces::{PIECES, defaults, map_pieces},
        pool::Workers,
        radix::{self, KeyedRow},
    },
};

impl World {
    /// Sorts the entities that have the data `D` by `key`, within each archetype, so that those
    /// with near keys are near in memory and are visited one after another.
    ///
    /// The sort is stable and calls `key` once per entity. Handles stay good, no hook runs and
    /// nothing counts as changed. Sparse sets keep their own order. It takes O(n log n), less if
    /// the rows are nearly sorted, and copies every column twice. Many rows are copied on the current
    /// rayon pool. For a key that is a number, [`par_sort_by_key`](Self::par_sort_by_key) is faster.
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
        let orders = Vec::from_iter(keyed_rows.into_iter().map(order_of));
        self.storage.reorder(&orders);
    }

    /// [`sort_by_key`](Self::sort_by_key) for a key that is an unsigned number, with the same result.
    /// Many rows are sorted on the current rayon pool, keys included. It takes O(n) if the keys are
    /// spread fairly evenly, and at worst O(n log n).
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Cell(u32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([3, 1, 2].map(|cell| (Cell(cell),)));
    /// world.par_sort_by_key::<&Cell, _>(|cell| cell.0);
    /// assert!(world.query::<&Cell>().iter().map(|cell| cell.0).eq([1, 2, 3]));
    /// ```
    ///
    /// # Panics
    /// If `key` panics, no row has moved.
    #[track_caller]
    pub fn par_sort_by_key<D: ReadOnlyData, K: Into<u64>>(
        &mut self,
        key: impl Fn(D::Item<'_>) -> K + Sync,
    ) {
        let query = self.query::<D>();
        let orders = orders_by_number(self, &query.plan.occupied, &|found, rows| {
            // SAFETY: the match is of this query's plan, and the rows are live.
            unsafe { keyed_rows(&query, found, rows, &key) }
        });
        self.storage.reorder(&orders);
    }
}

/// Those of `rows` that match, with their keys.
///
/// # Safety
/// `found` is an archetype that the query's plan matches, and `rows` are live in it.
unsafe fn keyed_rows<D: ReadOnlyData, K: Into<u64>>(
    query: &Query<'_, D>,
    found: Match,
    rows: Range<usize>,
    key: &impl Fn(D::Item<'_>) -> K,
) -> Vec<KeyedRow> {
    let view = query.view();
    let (archetype, mut keyed) = (view.rows_of(found), Vec::with_capacity(rows.len()));
    let keyed_row = |item, row: usize| KeyedRow { key: key(item).into(), row: row as u32 };
    for rows in archetype.table.spans(rows) {
        if view.plan.by_row {
            keyed.extend(rows.filter_map(|row| {
                let span = view.find(archetype.table.entity(row))?;
                // SAFETY: the span is one matching row, and `D` only reads.
                Some(keyed_row(unsafe { D::item(D::fetch(&span, 0), 0) }, row))
            }));
        } else {
            // SAFETY: every row of such a plan matches, and these lie in one chunk.
            let fetch = unsafe { D::fetch(&view.span(archetype, rows.start, rows.len()), 0) };
            keyed.extend((0..rows.len()).map(|index| {
                // SAFETY: the row is in the span, and `D` only reads.
                keyed_row(unsafe { D::item(fetch, index) }, rows.start + index)
            }));
        }
    }
    keyed
}

type KeyedRows<'a> = dyn Fn(Match, Range<usize>) -> Vec<KeyedRow> + Sync + 'a;

/// For each matched archetype, what [`sorted_order`] gives. `keyed_rows` is asked only for live rows
/// of those.
fn orders_by_number(
    world: &World,
    matches: &[Match],
    keyed_rows: &KeyedRows<'_>,
) -> Vec<(ArchetypeId, Vec<u32>)> {
    let len = |found: &Match| world.storage.table(found.archetype).len();
    map_pieces(Workers::for_items(matches.iter().map(len).sum()), matches.iter(), |found| {
        (found.archetype, order_by_number(len(found), |rows| keyed_rows(*found, rows)))
    })
}

fn order_by_number(
    len: usize,
    keyed_rows: impl Fn(Range<usize>) -> Vec<KeyedRow> + Sync,
) -> Vec<u32> {
    let (workers, piece_rows) = (Workers::for_items(len), len.div_ceil(PIECES).max(1024));
    let keyed = map_pieces(workers, (0..len).step_by(piece_rows), |first| {
        keyed_rows(first..len.min(first + piece_rows))
    });
    if keyed.iter().map(Vec::len).sum::<usize>() == len {
        return radix::sorted_rows(keyed);
    }
    let places: Vec<Vec<u32>> =
        map_pieces(workers, keyed.iter(), |piece| piece.iter().map(|it| it.row).collect());
    let (sorted, mut order) = (radix::sorted_rows(keyed), defaults(len));
    let mut later = &sorted[..];
    let moves = places
        .into_iter()
        .map(|places| (later.split_off(..places.len()).expect("each place gets a row"), places));
    workers.for_each(order.chunks_mut(piece_rows).zip(moves).enumerate(), |(piece, work)| {
        let (first, (order, (rows, places))) = (piece * piece_rows, work);
        order.iter_mut().zip(first..).for_each(|(entry, row)| *entry = row as u32);
        places.iter().zip(rows).for_each(|(&place, &row)| order[place as usize - first] = row);
    });
    order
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
