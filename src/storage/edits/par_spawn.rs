//! Spawning many rows at once, with their values made on the pool.
//!
//! Invariant: each piece writes only spare rows that no other piece has. Rows become live after all
//! the pieces have ended, and only up to the first one that was not made.
#![allow(unsafe_code)]

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{bulk::columns_at, transition::Transition};
use crate::{
    Bundle, Entity,
    storage::{
        Storage,
        tables::{
            locations::Placement,
            marks::RowMarks,
            table::{ENTITY_COLUMN, Table},
        },
    },
    types::{
        bulk::{self, ROW_COST},
        panic::HeldPanic,
        pool::Workers,
        sorting,
    },
};

const MOST_PIECES: usize = 256;
const LEAST_PIECE_ROWS: usize = 1024;

/// Writes the values of some rows of one chunk, whose first has the given index in the batch. It
/// adds the number of rows that it wrote to the counter, also if it panics.
type WriteSpan<'a> = dyn Fn(&Table, Range<usize>, usize, &mut usize) + Sync + 'a;

struct Piece {
    rows: Range<usize>,
    /// How many of its leading rows hold values.
    made: usize,
    panic: HeldPanic,
}

/// A count that stays in a register, and is added to `total` when its loop ends or unwinds.
struct Progress<'a> {
    rows: usize,
    total: &'a mut usize,
}

impl Drop for Progress<'_> {
    #[inline]
    fn drop(&mut self) {
        *self.total += self.rows;
    }
}

impl Storage {
    /// Spawns an entity for each index below `count`. If `make` panics, the panic of the lowest
    /// index is held and the entities before that index stay.
    ///
    /// # Safety
    /// `transition` is this storage's, starts at the empty archetype, spawns in bulk and inserts
    /// exactly `B`.
    pub unsafe fn par_spawn_batch<B: Bundle>(
        &mut self,
        transition: &Transition,
        count: usize,
        make: impl Fn(usize) -> B + Sync,
    ) {
        let write = |table: &Table, rows: Range<usize>, first_index: usize, total: &mut usize| {
            let columns = columns_at::<B>(table, transition, rows.start);
            let mut progress = Progress { rows: 0, total };
            while progress.rows < rows.len() {
                // SAFETY: the transition maps `B` to these columns, and the rows are this piece's.
                unsafe { make(first_index + progress.rows).write(columns, progress.rows) };
                progress.rows += 1;
            }
        };
        // SAFETY: `write` writes every field of the transition.
        unsafe { self.spawn_in_pieces(transition, count, &write) };
        self.panic.get_mut().catch(|| drop(make));
    }

    /// # Safety
    /// As for `par_spawn_batch`, and `write` fills every column but that of the entities.
    unsafe fn spawn_in_pieces(&mut self, transition: &Transition, count: usize, write: &WriteSpan) {
        let allocator = self.allocator.get_mut();
        let slots =
            (allocator.slots as usize).saturating_add(count.saturating_sub(allocator.free.len()));
        assert!(slots <= u32::MAX as usize, "a world has room for 2^32 - 1 entity slots");
        let archetype = &mut self.archetypes[transition.target.index()];
        archetype.reserve(count, &mut self.ledger);
        let (table, first) = (&archetype.table, archetype.table.len());
        table.set_vacant(first..first + count, false);

        let mut pieces = cut(first..first + count);
        let first_failure = AtomicUsize::new(usize::MAX);
        let cost = count.saturating_mul(table.row_bytes.max(ROW_COST));
        let (workers, mut order) = (bulk::workers_for(cost), Vec::from_iter(&mut pieces));
        if workers == Workers::Pool {
            spread_out(&mut order, first);
        }
        workers.for_each(order.into_iter(), |piece| {
            let Piece { rows, made, panic } = piece;
            let start = rows.start;
            let spans = table.spans(rows.clone());
            for span in spans.take_while(|_| start < first_failure.load(Relaxed)) {
                let ids = table.value(span.start, ENTITY_COLUMN).cast::<Entity>();
                for (offset, row) in span.clone().enumerate() {
                    // SAFETY: a span is adjacent in memory, and the rows are this piece's.
                    unsafe { ids.add(offset).write(allocator.id_after(row - first)) };
                }
                if panic.catch(|| write(table, span.clone(), span.start - first, made)).is_none() {
                    first_failure.fetch_min(start, Relaxed);
                }
            }
        });

        let (mut end, held) = (first, self.panic.get_mut());
        pieces.iter_mut().for_each(|piece| held.absorb(&mut piece.panic));
        for Piece { rows, made, .. } in pieces {
            if rows.start == end {
                end += made;
                continue;
            }
            for written in &transition.written {
                // SAFETY: these values come after a row that was not made, so they belong to none.
                unsafe { table.drop_values(written.to, rows.start..rows.start + made, held) };
            }
        }
        table.set_vacant(end..first + count, true);

        allocator.allocate_many(end - first, |_, _| {});
        self.ledger.locations.cover(allocator.slots);
        // SAFETY: the rows are whole, and are given their marks and locations below.
        unsafe { archetype.extend_unplaced(end - first, &mut self.ledger) };
        let fresh = RowMarks::fresh(self.tick);
        for written in &transition.written {
            archetype.table.set_last_marks(first, written.to, &|_| fresh);
        }
        let spans = archetype.table.spans(first..end);
        let mut placements = Vec::from_iter(spans.map(|rows| Placement::at(archetype, rows)));
        // SAFETY: the allocator gives no slot twice.
        unsafe { self.ledger.locations.place_all(&mut placements) };
        archetype.after_removal(&mut self.ledger);
        self.len += end - first;
    }
}

fn cut(rows: Range<usize>) -> Vec<Piece> {
    let len = rows.len().div_ceil(MOST_PIECES).max(LEAST_PIECE_ROWS);
    let piece = |start: usize| Piece {
        rows: start..rows.end.min(start + len),
        made: 0,
        panic: HeldPanic::default(),
    };
    rows.clone().step_by(len).map(piece).collect()
}

/// Orders the pieces so that those which run at one time lie far apart. Neighbours share huge
/// pages, and threads that touch a fresh one together each wait for a page to be cleared.
fn spread_out(pieces: &mut [&mut Piece], first_row: usize) {
    let len = pieces[0].rows.len();
    sorting::sort_by_key(pieces, |piece| ((piece.rows.start - first_row) / len).reverse_bits());
}
