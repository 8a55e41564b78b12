//! Putting the rows of archetypes in another order, on the pool.
//!
//! Invariant: an order is checked to list each live row once before any value moves, and no user code
//! runs afterwards. So each value moves out once and in once, and no two pieces write one row or slot.
#![allow(unsafe_code)]

use std::{
    alloc::Layout,
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;

use crate::{
    storage::{
        ArchetypeId, Storage, Table,
        memory::block::{Block, copy_value, set_poisoned, with_known_size},
        tables::marks::Marks,
    },
    types::{
        pieces::{PIECES, defaults, map_pieces},
        pool::Workers,
    },
};

impl Storage {
    /// Gives each row of each archetype what row `order[row]` holds now, marks included. Rows before
    /// the first that moves and after the last are not touched, so snapshots go on sharing them.
    ///
    /// # Panics
    /// Unless the ids rise, and each order lists each live row once. No row has moved by then.
    pub fn reorder(&mut self, orders: &[(ArchetypeId, Vec<u32>)]) {
        assert!(orders.is_sorted_by(|a, b| a.0 < b.0), "an archetype has one order");
        let workers = Workers::for_items(orders.iter().map(|(_, order)| order.len()).sum());
        let moved = map_pieces(workers, orders.iter(), |(id, order)| {
            assert_eq!(order.len(), self.table(*id).len(), "an order has an entry for each row");
            moved_rows(order)
        });
        let (archetypes, stock) = (&*self.archetypes, Mutex::new(&mut self.ledger.stock));
        let slots = self.ledger.locations.share_slots();
        workers.for_each(orders.iter().zip(moved), |((id, order), rows)| {
            if rows.is_empty() {
                return;
            }
            let archetype = &archetypes[id.index()];
            let permutation = Permutation::new(&archetype.table, order, rows);
            let room = stock.lock().lend(permutation.room(), true);
            set_poisoned(room.start(), room.size(), false);
            for (index, column) in archetype.table.columns.iter().enumerate() {
                // SAFETY: the storage is borrowed mutably, no other piece has this table, and the
                // order was checked.
                unsafe { permutation.move_values(index, &room) };
                permutation.move_marks(&column.marks);
            }
            stock.lock().take_back(room);
            permutation.for_each_piece(|rows| {
                archetype.table.set_all_moved(rows.clone());
                for span in archetype.table.spans(rows) {
                    let entities = archetype.table.entities(span.clone());
                    // SAFETY: an entity has one row, and each row is in one piece.
                    unsafe { slots.move_span(entities, &archetype.pages, span.start) };
                }
            });
        });
    }
}

/// The rows from the first that moves to the last.
///
/// # Panics
/// Unless `order` lists each number below its length once.
fn moved_rows(order: &[u32]) -> Range<usize> {
    const ONCE: &str = "an order lists each row once";
    let (workers, piece_rows) = (Workers::for_items(order.len()), piece_rows(order.len()));
    let listed = defaults::<AtomicBool>(order.len());
    let moved = map_pieces(workers, order.chunks(piece_rows).enumerate(), |(piece, sources)| {
        sources.iter().for_each(|&row| listed.get(row as usize).expect(ONCE).store(true, Relaxed));
        let rows = piece * piece_rows..piece * piece_rows + sources.len();
        let moves = |row: &usize| order[*row] as usize != *row;
        Some(rows.clone().find(moves)?..rows.clone().rfind(moves)? + 1)
    });
    // There are as many entries as rows, so if none is missing then none is there twice.
    workers.for_each(listed.chunks(piece_rows), |flags| {
        assert!(flags.iter().all(|flag| flag.load(Relaxed)), "{ONCE}");
    });
    moved.into_iter().flatten().reduce(|first, last| first.start..last.end).unwrap_or(0..0)
}

fn piece_rows(rows: usize) -> usize {
    rows.div_ceil(PIECES).max(256)
}

/// The moving rows of one table.
struct Permutation<'a> {
    table: &'a Table,
    order: &'a [u32],
    rows: Range<usize>,
    /// They cover `rows`, and share no chunk, since a chunk's rows share a tick.
    pieces: Vec<Range<usize>>,
    workers: Workers,
}

impl<'a> Permutation<'a> {
    fn new(table: &'a Table, order: &'a [u32], rows: Range<usize>) -> Self {
        let step = (piece_rows(rows.len()) / table.chunk_rows()).max(1) * table.chunk_rows();
        let starts = (rows.start / step * step..rows.end).step_by(step);
        let pieces = starts.map(|start| start.max(rows.start)..rows.end.min(start + step));
        let (pieces, workers) = (pieces.collect(), Workers::for_items(rows.len()));
        Self { table, order, rows, pieces, workers }
    }

    fn for_each_piece(&self, work: impl Fn(Range<usize>) + Sync) {
        self.workers.for_each(self.pieces.iter().cloned(), work);
    }

    /// Enough for the moving values of any one column.
    fn room(&self) -> Layout {
        let widest = self.table.columns.iter().map(|column| column.layout.size()).max();
        Layout::array::<u8>(widest.unwrap_or(0) * self.rows.len()).expect("a column fits in memory")
    }

    /// # Safety
    /// Nothing else uses the table or `room`, which fits [`room`](Self::room). The entries of `order`
    /// at `rows` list each of those rows once, and they are live.
    unsafe fn move_values(&self, column: usize, room: &Block) {
        let (table, size) = (self.table, self.table.value_size(column));
        if size == 0 {
            return;
        }
        // SAFETY: it is called with one of `rows`, and the block has room for all of them.
        let waiting = |row: usize| unsafe { room.start().add((row - self.rows.start) * size) };
        // Copying out in order leaves the values in the cache, where the scattered reads then find them.
        self.for_each_piece(|rows| {
            for span in table.spans(rows) {
                let values = table.value(span.start, column);
                // SAFETY: a span is adjacent in memory, and only this piece writes its part of the block.
                unsafe { values.copy_to_nonoverlapping(waiting(span.start), span.len() * size) };
            }
        });
        self.for_each_piece(|rows| {
            let (values, first) = (room.start(), self.rows.start);
            for span in table.spans(rows) {
                let (places, sources) = (table.value(span.start, column), &self.order[span]);
                with_known_size(
                    size,
                    #[inline(always)]
                    |size| {
                        for (index, &source) in sources.iter().enumerate() {
                            // SAFETY: every value of `rows` has moved out, and is the source of one row.
                            unsafe {
                                let value = values.add((source as usize - first) * size);
                                copy_value(value, places.add(index * size), size);
                            }
                        }
                    },
                );
            }
        });
    }

    fn move_marks(&self, marks: &Marks) {
        if !marks.any() {
            return;
        }
        let carried = map_pieces(self.workers, self.pieces.iter().cloned(), |rows| {
            Vec::from_iter(self.order[rows].iter().map(|&source| marks.get(source as usize)))
        });
        self.workers.for_each(self.pieces.iter().zip(carried), |(rows, carried)| {
            for span in self.table.spans(rows.clone()) {
                marks.set_span(span.start, &carried[span.start - rows.start..][..span.len()]);
            }
        });
    }
}
