//! Applying a long streak on the pool. It is planned in order, on row numbers alone, and then all its
//! copying is shared among threads. The result is that of [`streaks`](super::streaks).
//!
//! Invariant: the leaving rows are distinct, and so are their entities, their new rows, the holes and the
//! rows that fill those. Each belongs to one piece, so threads never meet in a value or a slot. All the
//! leaving values are out before any hole is filled. Nothing unwinds meanwhile.
#![allow(unsafe_code)]

use std::{ops::Range, ptr::NonNull};

use super::{
    moves::{carry_marks, ends, write_inserted},
    streaks::{GONE, StreakScratch, copy_rows},
    transition::{Kept, Transition},
};
use crate::{
    Entity,
    storage::{Archetype, ArchetypeId, Ledger, Storage, Table, tables::table::ENTITY_COLUMN},
    types::{panic::HeldPanic, pool::Workers, prefetch::prefetch},
};

/// How many entities ahead their slots are prefetched.
const LOOKAHEAD: usize = 16;

/// Where an entity was when a list of commands was planned.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    entity: Entity,
    archetype: ArchetypeId,
    row: u32,
}

impl Found {
    pub const DEAD: Self = Self { entity: Entity::DEAD, archetype: ArchetypeId::EMPTY, row: 0 };

    /// `None` if the entity is dead.
    pub fn place(self) -> Option<(Entity, ArchetypeId)> {
        (self.entity != Entity::DEAD).then_some((self.entity, self.archetype))
    }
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

    fn for_each(self, len: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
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

    /// Takes the leading entities of `found` that are distinct and share an archetype, notes their rows
    /// as leaving, and says how many they are.
    fn plan_streak(&self, found: &[Found], scratch: &mut StreakScratch) -> usize {
        let (archetype, seen) = (found[0].archetype, &mut scratch.seen);
        seen.resize(seen.len().max(self.table(archetype).len().div_ceil(64)), 0);
        let is_new = |next: &&Found| {
            next.archetype == archetype && next.entity != Entity::DEAD && {
                let (word, bit) = (&mut seen[next.row as usize / 64], 1 << (next.row % 64));
                std::mem::replace(word, *word | bit) & bit == 0
            }
        };
        let count = found.iter().take_while(is_new).count();
        scratch.leaving.clear();
        for found in &found[..count] {
            scratch.seen[found.row as usize / 64] = 0;
            scratch.note_leaving(found.row as usize);
        }
        count
    }

    /// [`edit_streak`](Self::edit_streak) for entities that were found beforehand.
    ///
    /// # Safety
    /// `transition` is this storage's, moves in bulk, starts where the first entity is, and describes
    /// the bundle of each index. No row has left that archetype or moved in it since they were found.
    /// The bundles of the applied entities are taken over. `bundle_at` does not unwind.
    pub unsafe fn edit_shared_streak(
        &mut self,
        transition: &Transition,
        (found, bundle_at): (&[Found], impl Fn(usize) -> NonNull<u8> + Sync),
        scratch: &mut StreakScratch,
        sharing: Sharing,
    ) -> usize {
        let count = self.plan_streak(found, scratch);
        let (source, target) = ends(&mut self.archetypes, transition);
        let first = target.table.len();
        target.reserve(count, &mut self.ledger);
        target.table.set_vacant(first..first + count, false);
        if target.table.has_marks() {
            for (new_row, found) in (first..).zip(&found[..count]) {
                let old = (&source.table, found.row as usize);
                carry_marks(transition, old, (&mut target.table, new_row), self.tick);
            }
        }
        let (slots, old, new) = (self.ledger.locations.share(), &source.table, &target.table);
        sharing.for_each(count, &|piece| {
            // SAFETY: by the invariant, these entities, rows and spare rows are this piece's alone.
            unsafe {
                for index in piece.clone() {
                    let (entity, at) = (found[index].entity, new.position(first + index));
                    new.entity_address(at).write(entity);
                    write_inserted(new, at, transition, bundle_at(index));
                    slots.move_to(entity, &target.pages, first + index);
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
            self.ledger.version.note_filled_or_emptied();
        }
        // SAFETY: the new rows are whole, and each column of the old ones was either kept or ends here.
        unsafe {
            target.table.extend(count);
            let ended = transition.ended.iter().map(|ended| ended.from);
            drop_leaving(&source.table, ended, scratch, self.panic.get_mut());
            source.close_holes_together(count, scratch, &mut self.ledger, sharing);
        }
        count
    }

    /// [`despawn_streak`](Self::despawn_streak) for entities that were found beforehand.
    ///
    /// # Safety
    /// The first entity is alive, and no row has left its archetype or moved in it since they were found.
    pub unsafe fn despawn_shared_streak(
        &mut self,
        found: &[Found],
        scratch: &mut StreakScratch,
        sharing: Sharing,
    ) -> usize {
        let count = self.plan_streak(found, scratch);
        let (allocator, slots) = (self.allocator.get_mut(), self.ledger.locations.share());
        found[..count].iter().for_each(|found| allocator.free(found.entity));
        // SAFETY: by the invariant, each entity is one piece's.
        sharing.for_each(count, &|piece| {
            found[piece].iter().for_each(|it| unsafe { slots.clear(it.entity) })
        });
        self.len -= count;
        let source = &mut self.archetypes[found[0].archetype.index()];
        // SAFETY: the rows are live and distinct, and all their values end here.
        unsafe {
            drop_leaving(
                &source.table,
                0..source.table.columns.len(),
                scratch,
                self.panic.get_mut(),
            );
            source.close_holes_together(count, scratch, &mut self.ledger, sharing);
        }
        count
    }
}

/// Destructors stay on this thread, in the order of any other streak.
///
/// # Safety
/// The leaving rows hold values in `columns`, which nothing uses afterwards.
pub(super) unsafe fn drop_leaving(
    table: &Table,
    columns: impl Iterator<Item = usize>,
    scratch: &StreakScratch,
    panic: &mut HeldPanic,
) {
    for column in columns.filter(|&column| table.columns[column].drop.is_some()) {
        for rows in &scratch.leaving {
            // SAFETY: passed on to the caller.
            unsafe { table.drop_values(column, rows.start as usize..rows.end as usize, panic) };
        }
    }
}

impl Archetype {
    /// # Safety
    /// `scratch` lists `count` different live rows as leaving, and their values are gone.
    unsafe fn close_holes_together(
        &mut self,
        count: usize,
        scratch: &mut StreakScratch,
        ledger: &mut Ledger,
        sharing: Sharing,
    ) {
        let remaining = self.table.len() - count;
        scratch.play_removals(remaining as u32..self.table.len() as u32);
        let fills = |tail: Range<usize>| {
            let places = (remaining + tail.start..).zip(&scratch.places[tail]);
            places.filter(|&(_, &hole)| hole != GONE).map(|(row, &hole)| (row, hole as usize))
        };
        if self.table.has_marks() {
            fills(0..scratch.places.len()).for_each(|(row, hole)| self.table.copy_marks(row, hole));
        }
        let (slots, table) = (ledger.locations.share(), &self.table);
        sharing.for_each(scratch.places.len(), &|piece| {
            for (row, hole) in fills(piece.clone()) {
                // SAFETY: by the invariant, the entity is this piece's alone.
                unsafe { slots.move_to(table.entity(row), &self.pages, hole) };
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
