//! Applying a long streak on the pool. It is planned in order, on row numbers alone, and then all its
//! copying is shared among threads. The result is that of [`streaks`](super::streaks).
//!
//! Invariant: the leaving rows are distinct, and so are their entities, their new rows, the holes and the
//! rows that fill those. Each belongs to one piece, so threads never meet in a value or a slot. All the
//! leaving values are out before any hole is filled. No user code runs.
#![allow(unsafe_code)]

use std::{ops::Range, ptr::NonNull};

use super::{
    moves::{carry_marks, ends, write_inserted},
    streaks::{GONE, StreakScratch, copy_rows, play_removals},
    transition::{Kept, Transition},
};
use crate::{
    Entity,
    storage::{Archetype, ArchetypeId, Ledger, Storage, tables::table::ENTITY_COLUMN},
    types::{pool::Workers, prefetch::prefetch},
};

/// How many entities ahead their slots are prefetched.
const LOOKAHEAD: usize = 16;

/// Where the entity of a command was when a run of commands was planned.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    /// [`Entity::DEAD`] if it was.
    pub entity: Entity,
    pub archetype: ArchetypeId,
    pub row: u32,
    /// The command's place in the run.
    pub command: u32,
}

impl Found {
    pub const DEAD: Self =
        Self { entity: Entity::DEAD, archetype: ArchetypeId::EMPTY, row: 0, command: 0 };
}

/// How a job of many rows is cut.
#[derive(Clone, Copy)]
pub(crate) struct Sharing {
    /// A piece has at least this many, and a job of a few such pieces stays on its thread.
    pub fewest_rows: usize,
}

impl Sharing {
    fn cut(self, len: usize) -> (Workers, usize) {
        let workers = if len < 4 * self.fewest_rows { Workers::ThisThread } else { Workers::Pool };
        (workers, (len / 128).max(self.fewest_rows))
    }

    pub(super) fn for_each(self, len: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        let (workers, rows) = self.cut(len);
        workers.for_each((0..len).step_by(rows), |first| work(first..len.min(first + rows)));
    }
}

impl Storage {
    /// Fills `found` with where the entity of each of its indices is.
    pub fn find_all(
        &self,
        found: &mut [Found],
        entity_at: impl Fn(usize) -> Entity + Sync,
        sharing: Sharing,
    ) {
        let ((workers, rows), len) = (sharing.cut(found.len()), found.len());
        workers.for_each(found.chunks_mut(rows).enumerate(), |(piece, found)| {
            for (index, found) in (piece * rows..).zip(found) {
                self.locations().slots().prefetch(entity_at((index + LOOKAHEAD).min(len - 1)));
                let entity = entity_at(index);
                *found = self.locate(entity).map_or(Found::DEAD, |at| Found {
                    entity,
                    archetype: at.archetype,
                    row: at.row as u32,
                    command: index as u32,
                });
            }
        });
    }

    /// Starts to load the row that an entity was found in, if the table still has it.
    pub fn prefetch_row(&self, Found { archetype, row, .. }: Found) {
        let table = self.table(archetype);
        if (row as usize) < table.len() {
            (0..table.columns.len())
                .for_each(|it| prefetch(table.value(row as usize, it).as_ptr()));
        }
    }

    /// Whether despawning from `archetype` runs a destructor.
    pub fn has_destructors(&self, archetype: ArchetypeId) -> bool {
        self.table(archetype).columns.iter().any(|column| column.drop.is_some())
    }

    /// [`edit_streak`](Self::edit_streak) for all of `found`.
    ///
    /// # Safety
    /// `transition` is this storage's, moves in bulk, runs no destructor, and describes the bundle of each
    /// command, which the caller gives up. The entities are distinct, are at least one, and are in its
    /// source where they were found. `bundle_of` does not unwind.
    pub unsafe fn edit_shared_streak(
        &mut self,
        transition: &Transition,
        (found, bundle_of): (&[Found], impl Fn(u32) -> NonNull<u8> + Sync),
        scratch: &mut StreakScratch,
        sharing: Sharing,
    ) {
        let count = found.len();
        let (source, target) = ends(&mut self.archetypes, transition);
        let first = target.table.len();
        target.reserve(count, &mut self.ledger);
        target.table.set_vacant(first..first + count, false);
        if target.table.has_marks() {
            for (new_row, found) in (first..).zip(found) {
                let old = (&source.table, found.row as usize);
                carry_marks(transition, old, (&mut target.table, new_row), self.tick);
            }
        }
        let (slots, old, new) = (self.ledger.locations.share_slots(), &source.table, &target.table);
        sharing.for_each(count, &|piece| {
            // SAFETY: by the invariant, these entities, rows and spare rows are this piece's alone.
            unsafe {
                for index in piece.clone() {
                    let (entity, at) = (found[index].entity, new.position(first + index));
                    new.entity_address(at).write(entity);
                    write_inserted(new, at, transition, bundle_of(found[index].command));
                    slots.set(entity, &target.pages, first + index);
                }
                let kept = transition.kept[..transition.copied].iter().copied();
                let neighbours = found[piece.clone()].chunk_by(|a, b| a.row + 1 == b.row);
                let moves = neighbours.scan(first + piece.start, |next, rows| {
                    let start = rows[0].row as usize;
                    Some((start..start + rows.len(), std::mem::replace(next, *next + rows.len())))
                });
                copy_rows((old, new), kept, moves, &mut Vec::new());
            }
        });
        if first == 0 {
            self.ledger.version.note_filled_or_emptied(transition.target);
        }
        // SAFETY: the new rows are whole, and the old ones have nothing left that needs dropping.
        unsafe {
            target.table.extend(count);
            source.close_holes_together(found, scratch, &mut self.ledger, sharing);
        }
    }

    /// Lets the slot of an entity be used again.
    ///
    /// # Safety
    /// The entity is alive, and goes to [`despawn_shared_streak`](Self::despawn_shared_streak) before any
    /// other is spawned. This is called once for it.
    #[inline]
    pub unsafe fn free_slot(&mut self, entity: Entity) {
        self.allocator.get_mut().free(entity);
    }

    /// The rest of a [`despawn_streak`](Self::despawn_streak), for entities whose slots were freed.
    ///
    /// # Safety
    /// They are distinct, are at least one, and are where they were found, in one archetype that has no
    /// destructors. None has a sparse component.
    pub unsafe fn despawn_shared_streak(
        &mut self,
        found: &[Found],
        scratch: &mut StreakScratch,
        sharing: Sharing,
    ) {
        let slots = self.ledger.locations.share_slots();
        sharing.for_each(found.len(), &|piece| {
            // SAFETY: by the invariant, each entity is one piece's.
            found[piece].iter().for_each(|found| unsafe { slots.clear(found.entity) });
        });
        self.len -= found.len();
        let source = &mut self.archetypes[found[0].archetype.index()];
        // SAFETY: passed on to the caller.
        unsafe { source.close_holes_together(found, scratch, &mut self.ledger, sharing) };
    }
}

impl Archetype {
    /// # Safety
    /// The `leaving` rows are different live ones, and their values are gone.
    unsafe fn close_holes_together(
        &mut self,
        leaving: &[Found],
        scratch: &mut StreakScratch,
        ledger: &mut Ledger,
        sharing: Sharing,
    ) {
        let remaining = self.table.len() - leaving.len();
        let rows = leaving.iter().map(|found| found.row);
        play_removals(rows, remaining as u32..self.table.len() as u32, &mut scratch.tail);
        let fills = |tail: Range<usize>| {
            let places = (remaining + tail.start..).zip(&scratch.tail.places[tail]);
            places.filter(|&(_, &hole)| hole != GONE).map(|(row, &hole)| (row, hole as usize))
        };
        if self.table.has_marks() {
            fills(0..scratch.tail.places.len())
                .for_each(|(row, hole)| self.table.copy_marks(row, hole));
        }
        let (slots, table) = (ledger.locations.share_slots(), &self.table);
        sharing.for_each(scratch.tail.places.len(), &|piece| {
            for (row, hole) in fills(piece.clone()) {
                // SAFETY: by the invariant, the entity is this piece's alone.
                unsafe { slots.set(table.entity(row), &self.pages, hole) };
                table.set_dirty(table.position(hole), ENTITY_COLUMN);
            }
            let sizes = table.columns.iter().map(|column| column.layout.size()).enumerate();
            let columns = sizes.map(|(column, size)| Kept { from: column, to: column, size });
            let moves = fills(piece).map(|(row, hole)| (row..row + 1, hole));
            // SAFETY: each hole below the tail gets one survivor of the tail, which is then forgotten.
            unsafe { copy_rows((table, table), columns, moves, &mut Vec::new()) };
        });
        self.table.forget_from(remaining);
        self.after_removal(ledger);
    }
}
