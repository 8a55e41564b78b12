//! Applying a *streak*: the same edit or despawn for many entities of one archetype. The result is
//! that of applying them one by one.
//!
//! Removing rows one by one moves the last row into each hole, and often moves it again later. A
//! streak leaves every value where it is until it knows all the rows that go. It plays the removals
//! through on row numbers alone, and then copies each value once, a column at a time.
//!
//! Invariant: from a streak's first entity until `close_holes` returns, the source table keeps its
//! length and no row of it moves, so the noted row numbers stay right. Nothing unwinds meanwhile.
#![allow(unsafe_code)]

use std::{ops::Range, ptr::NonNull};

use super::{
    moves::{carry_marks, ends, write_inserted},
    transition::{Kept, Transition},
};
use crate::{
    Entity,
    storage::{
        Archetype, ArchetypeId, Ledger, Location, Position, Storage, Table,
        memory::block::{copy_value, with_known_size},
    },
};

/// How many stretches are copied together: enough to overlap their cache misses, few enough to stay
/// in the first-level cache.
const STRETCHES_AT_ONCE: usize = 128;
pub(super) const GONE: u32 = u32::MAX;

/// Rows that are adjacent in one chunk, both where they are and where they go.
pub(in crate::storage) struct Stretch {
    from: Position,
    to: Position,
    len: usize,
}

/// If n rows leave a table, its last n rows are the *tail*. Only rows of the tail ever fill a hole.
#[derive(Default)]
pub(super) struct Tail {
    /// For each of its rows, where that is now, or `GONE`.
    pub places: Vec<u32>,
    /// For each place in it, which of its rows is there now.
    holders: Vec<u32>,
}

/// Memory that streaks reuse. Its contents mean nothing between them.
#[derive(Default)]
pub(crate) struct StreakScratch {
    /// The rows that leave, in order, as they were numbered before the first did.
    leaving: Vec<Range<u32>>,
    pub(super) tail: Tail,
    stretches: Vec<Stretch>,
}

impl StreakScratch {
    #[inline(always)]
    fn note_leaving(&mut self, row: usize) {
        let row = row as u32;
        match self.leaving.last_mut() {
            Some(rows) if rows.end == row => rows.end += 1,
            _ => self.leaving.push(row..row + 1),
        }
    }
}

/// Works out what removing the leaving rows one by one would do, without moving any value. It
/// leaves in `places` the row at which each survivor of `tail` ends up.
pub(super) fn play_removals(
    leaving: impl Iterator<Item = u32>,
    tail: Range<u32>,
    Tail { places, holders }: &mut Tail,
) {
    places.clear();
    if tail.start == 0 {
        return;
    }
    places.extend(tail.clone());
    holders.clear();
    holders.extend(0..tail.len() as u32);
    let in_tail = |row: u32| row.checked_sub(tail.start).map(|index| index as usize);
    for (row, last) in leaving.zip(tail.clone().rev()) {
        let hole = in_tail(row).map_or(row, |own| std::mem::replace(&mut places[own], GONE));
        if hole != last {
            let filler = holders[(last - tail.start) as usize];
            places[filler as usize] = hole;
            if let Some(place) = in_tail(hole) {
                holders[place] = filler;
            }
        }
    }
}

#[inline(always)]
fn widened(ranges: &[Range<u32>]) -> impl Iterator<Item = Range<usize>> {
    ranges.iter().map(|rows| rows.start as usize..rows.end as usize)
}

impl Storage {
    /// Applies `transition` to the leading entities of `streak` that are live in its source,
    /// dropping what it removes, and says how many they were.
    ///
    /// # Safety
    /// `transition` is this storage's, moves in bulk, and describes each bundle. The bundles of the
    /// applied entities are taken over. `streak` does not unwind.
    pub unsafe fn edit_streak(
        &mut self,
        transition: &Transition,
        streak: impl Iterator<Item = (Entity, NonNull<u8>)>,
        scratch: &mut StreakScratch,
    ) -> usize {
        let (source, target) = ends(&mut self.archetypes, transition);
        let first = target.table.len();
        scratch.leaving.clear();
        for (entity, bundle) in streak {
            let Some(at) = source.locate(entity, &self.ledger) else { break };
            scratch.note_leaving(at.row);
            let new_row = target.table.len();
            // SAFETY: the new row's other columns are those that are kept, and are copied below.
            unsafe {
                let new_at = target.push(entity, 1, &mut self.ledger);
                write_inserted(&target.table, new_at, transition, bundle);
            }
            if target.table.has_marks() {
                carry_marks(
                    transition,
                    (&source.table, at.row),
                    (&mut target.table, new_row),
                    self.tick,
                );
            }
        }
        let count = target.table.len() - first;
        let moves = widened(&scratch.leaving).scan(first, |next, rows| {
            *next += rows.len();
            Some((rows.clone(), *next - rows.len()))
        });
        // SAFETY: an entity that has left is not found here again, so no row is listed twice.
        // Every column with bytes or a destructor is either kept or ended.
        unsafe {
            let kept = transition.kept[..transition.copied].iter().copied();
            copy_rows((&source.table, &target.table), kept, moves, &mut scratch.stretches);
            for ended in transition.ended.iter().filter(|ended| ended.drop.is_some()) {
                for rows in widened(&scratch.leaving) {
                    source.table.drop_values(ended.from, rows, self.panic.get_mut());
                }
            }
            source.close_holes(count, scratch, &mut self.ledger);
        }
        count
    }

    /// Despawns the leading entities of `streak` that are live in `archetype`, and says how many
    /// they were. None has a sparse component.
    ///
    /// # Safety
    /// `streak` does not unwind.
    pub unsafe fn despawn_streak(
        &mut self,
        archetype: ArchetypeId,
        streak: impl Iterator<Item = Entity>,
        scratch: &mut StreakScratch,
    ) -> usize {
        let source = &mut self.archetypes[archetype.index()];
        let mut count = 0;
        scratch.leaving.clear();
        for entity in streak {
            let Some(at) = source.locate(entity, &self.ledger) else { break };
            scratch.note_leaving(at.row);
            self.ledger.locations.clear(entity);
            self.allocator.get_mut().free(entity);
            count += 1;
        }
        self.len -= count;
        // SAFETY: a despawned entity is not found again, so no row is listed twice.
        unsafe {
            let columns = source.table.columns.iter().enumerate();
            for (column, _) in columns.filter(|(_, column)| column.drop.is_some()) {
                for rows in widened(&scratch.leaving) {
                    source.table.drop_values(column, rows, self.panic.get_mut());
                }
            }
            source.close_holes(count, scratch, &mut self.ledger);
        }
        count
    }
}

impl Archetype {
    /// Where `entity` is, if it is live in this archetype.
    #[inline(always)]
    fn locate(&self, entity: Entity, ledger: &Ledger) -> Option<Location> {
        let found = ledger.locations.get(entity, |id| (id == self.id).then_some(&self.table));
        found.filter(|at| at.archetype == self.id)
    }

    /// # Safety
    /// `scratch` lists `count` different live rows as leaving, and their values are gone.
    unsafe fn close_holes(
        &mut self,
        count: usize,
        scratch: &mut StreakScratch,
        ledger: &mut Ledger,
    ) {
        let table = &mut self.table;
        let remaining = table.len() - count;
        let leaving = scratch.leaving.iter().cloned().flatten();
        play_removals(leaving, remaining as u32..table.len() as u32, &mut scratch.tail);
        let survivors = (remaining..).zip(&scratch.tail.places).filter(|&(_, &hole)| hole != GONE);
        let fills = survivors.map(|(row, &hole)| (row, hole as usize));
        for (row, hole) in fills.clone() {
            ledger.locations.move_to(table.entity(row), &self.pages, hole);
            // SAFETY: the hole was a live row.
            unsafe { table.set_moved(table.position(hole)) };
            if table.has_marks() {
                table.copy_marks(row, hole);
            }
        }
        let sizes = table.columns.iter().map(|column| column.layout.size()).enumerate();
        let columns = sizes.map(|(column, size)| Kept { from: column, to: column, size });
        let moves = fills.map(|(row, hole)| (row..row + 1, hole));
        // SAFETY: each hole below the tail gets one survivor of the tail, which is then forgotten.
        unsafe { copy_rows((table, table), columns, moves, &mut scratch.stretches) };
        table.forget_from(remaining);
        self.after_removal(ledger);
    }
}

/// For each move, copies `columns` of some rows of `old` to the rows of `new` from a given one on.
///
/// # Safety
/// All the rows are below their table's capacity, and none is both read and written. Each pair of
/// columns has the size that it says, and the written rows hold no value.
#[inline(always)]
pub(in crate::storage) unsafe fn copy_rows(
    (old, new): (&Table, &Table),
    columns: impl Iterator<Item = Kept> + Clone,
    moves: impl IntoIterator<Item = (Range<usize>, usize)>,
    stretches: &mut Vec<Stretch>,
) {
    let (mut moves, mut rows, mut new_row) = (moves.into_iter().fuse(), 0..0, 0);
    loop {
        stretches.clear();
        while stretches.len() < STRETCHES_AT_ONCE {
            if rows.is_empty() {
                let Some(next) = moves.next() else { break };
                (rows, new_row) = next;
            }
            let (from, to) = (old.position(rows.start), new.position(new_row));
            let len = rows.len().min(old.rest_of_chunk(from)).min(new.rest_of_chunk(to));
            stretches.push(Stretch { from, to, len });
            rows.start += len;
            new_row += len;
        }
        if stretches.is_empty() {
            return;
        }
        for column in columns.clone().filter(|column| column.size > 0) {
            // SAFETY: passed on to the caller.
            unsafe { copy_column((old, new), column, stretches) };
        }
    }
}

/// # Safety
/// As for [`copy_rows`].
unsafe fn copy_column((old, new): (&Table, &Table), column: Kept, stretches: &[Stretch]) {
    with_known_size(
        column.size,
        #[inline(always)]
        |size| {
            for &Stretch { from, to, len } in stretches {
                // SAFETY: a stretch is adjacent in memory on both sides.
                unsafe {
                    let values = old.address(from, column.from, size);
                    let room = new.address(to, column.to, size);
                    match len {
                        1 => copy_value(values, room, size),
                        _ => values.copy_to_nonoverlapping(room, len * size),
                    }
                }
            }
        },
    );
}
