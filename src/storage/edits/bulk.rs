//! Operations on many rows that work a column at a time.
//!
//! Invariant: while user code (an iterator, a `Clone`) runs, values go only into spare rows. Those
//! become live once all their columns are written, so a panic never leaves a live row half made.
#![allow(unsafe_code)]

use std::ops::Range;

use super::{
    moves::{carry_marks, ends},
    streaks::copy_rows,
    transition::{Kept, Transition},
};
use crate::{
    Bundle,
    storage::{
        ArchetypeId, Storage,
        tables::table::{ENTITY_COLUMN, Table},
    },
    types::panic::HeldPanic,
};

/// The most slots that a size hint alone can make the location table reserve.
const MOST_HINTED_SLOTS: usize = 1 << 24;

/// For each field of `B`, a pointer to its column at `row`. `B` has the last of the fields that the
/// transition writes. The pointers are good up to the end of the chunk.
#[inline]
pub(super) fn columns_at<B: Bundle>(
    table: &Table,
    transition: &Transition,
    row: usize,
) -> B::Columns {
    let mut fields = transition.written[transition.written.len() - B::LEN..].iter();
    B::columns(&mut || match fields.next() {
        Some(field) => table.value(row, field.to),
        None => unreachable!("a plain transition writes every field"),
    })
}

impl Storage {
    /// Spawns an entity per bundle. If the iterator panics, the panic is held and the entities
    /// so far stay.
    ///
    /// # Safety
    /// `transition` is this storage's, starts at the empty archetype and spawns in bulk. Its last
    /// fields are those of `B`. `complete` writes the others in the rows that it is given, without
    /// unwinding. It says how many leading rows are whole, and leaves no value in the rest.
    #[inline]
    pub unsafe fn spawn_batch<B: Bundle>(
        &mut self,
        transition: &Transition,
        mut bundles: impl Iterator<Item = B>,
        mut complete: impl FnMut(&Table, Range<usize>, &mut HeldPanic) -> usize,
    ) {
        loop {
            let next =
                self.panic.get_mut().catch(|| Some((bundles.next()?, bundles.size_hint().0)));
            let Some((first, expected)) = next.flatten() else { break };
            let room = self.open_rows(transition.target, expected.saturating_add(1));
            let table = &self.archetypes[transition.target.index()].table;
            let columns = columns_at::<B>(table, transition, table.len());
            // SAFETY: the transition maps `B` to these columns, which have `room` spare rows.
            unsafe { first.write(columns, 0) };
            let mut count = 1;
            self.panic.get_mut().catch(|| {
                while count < room
                    && let Some(bundle) = bundles.next()
                {
                    // SAFETY: as above.
                    unsafe { bundle.write(columns, count) };
                    count += 1;
                }
            });
            let count = complete(table, table.len()..table.len() + count, self.panic.get_mut());
            // SAFETY: `count` whole rows were written.
            unsafe { self.admit_rows(transition.target, count, room) };
            if count < room {
                break;
            }
        }
        // The indexes are yet to hear of the rows, so the iterator's destructor must not unwind.
        self.panic.get_mut().catch(|| drop(bundles));
        // A hint that promised too much may have left the table mostly empty.
        self.archetypes[transition.target.index()].after_removal(&mut self.ledger);
        self.ledger.locations.release_unused();
    }

    /// Makes room for new rows, and returns how many can be written before the chunk ends.
    fn open_rows(&mut self, archetype: ArchetypeId, expected: usize) -> usize {
        let allocator = self.allocator.get_mut();
        let fresh = expected.saturating_sub(allocator.free.len()).min(MOST_HINTED_SLOTS);
        self.ledger.locations.reserve(allocator.slots as usize + fresh);
        let archetype = &mut self.archetypes[archetype.index()];
        archetype.make_room(expected, &mut self.ledger);
        let (table, len) = (&archetype.table, archetype.table.len());
        let room = table.spare_rows().min(table.chunk_end(len) - len);
        table.set_vacant(len..len + room, false);
        room
    }

    /// Gives ids to the first `count` of the `opened` rows.
    ///
    /// # Safety
    /// Their components are written.
    unsafe fn admit_rows(&mut self, archetype: ArchetypeId, count: usize, opened: usize) {
        let archetype = &mut self.archetypes[archetype.index()];
        let first = archetype.table.len();
        let ids = archetype.table.value(first, ENTITY_COLUMN).cast();
        let allocator = self.allocator.get_mut();
        // SAFETY: the opened rows lie in one chunk.
        allocator.allocate_many(count, |row, entity| unsafe { ids.add(row).write(entity) });
        self.ledger.locations.cover(allocator.slots);
        // SAFETY: the rows are whole now.
        unsafe { archetype.extend(count, &mut self.ledger) };
        archetype.table.mark_fresh(first..first + count, self.tick);
        archetype.table.set_vacant(first + count..first + opened, true);
        self.len += count;
    }

    /// Moves every row of the transition's source to the end of its target, in order, each with a
    /// bundle from `make`. If `make` panics, the panic is held, no row moves, and the result is
    /// `false`.
    ///
    /// # Safety
    /// `transition` is this storage's, moves in bulk, and inserts exactly `B`. Its source has rows.
    pub unsafe fn move_all<B: Bundle>(
        &mut self,
        transition: &Transition,
        mut make: impl FnMut() -> B,
    ) -> bool {
        let (source, target) = ends(&mut self.archetypes, transition);
        let (count, first) = (source.table.len(), target.table.len());
        let hands_over = source.table.can_hand_over(&target.table, transition);
        match hands_over {
            true => target.table.mirror(&source.table, transition, &mut self.ledger),
            false => target.reserve(count, &mut self.ledger),
        }
        let table = &target.table;
        table.set_vacant(first..first + count, false);
        let mut made = 0;
        self.panic.get_mut().catch(|| {
            for rows in table.spans(first..first + count) {
                let columns = columns_at::<B>(table, transition, rows.start);
                for row in 0..rows.len() {
                    // SAFETY: the transition maps `B` to these columns, and the rows are spare.
                    unsafe { make().write(columns, row) };
                    made += 1;
                }
            }
        });
        // SAFETY: `made` bundles were written after the target's last row.
        unsafe { self.finish_move_all(transition, made, hands_over) };
        made == count
    }

    /// # Safety
    /// The target has a spare row for each source row, and the first `made` of them hold the
    /// inserted components. `hands_over` says whether the target points at the source's arrays: see
    /// [`Table::mirror`].
    unsafe fn finish_move_all(&mut self, transition: &Transition, made: usize, hands_over: bool) {
        let (source, target) = ends(&mut self.archetypes, transition);
        let (old, new) = (&mut source.table, &mut target.table);
        let (count, first) = (old.len(), new.len());
        if made < count {
            for written in &transition.written {
                // SAFETY: these values belong to no row.
                unsafe { new.drop_values(written.to, first..first + made, self.panic.get_mut()) };
            }
            if hands_over {
                new.free_memory(&mut self.ledger);
                target.fit_pages(&mut self.ledger);
            } else {
                new.set_vacant(first..first + count, true);
            }
            return target.after_removal(&mut self.ledger);
        }
        if new.has_marks() {
            for row in 0..count {
                carry_marks(transition, (old, row), (new, first + row), self.tick);
            }
        }
        for ended in &transition.ended {
            // SAFETY: the source rows are forgotten below.
            unsafe { old.drop_values(ended.from, 0..count, self.panic.get_mut()) };
        }
        if hands_over {
            new.take_over(old, transition, &mut self.ledger);
        } else {
            let columns =
                transition.kept[..transition.copied].iter().copied().chain([Kept::ENTITIES]);
            // SAFETY: the transition pairs columns of one type, and the target's rows are spare.
            unsafe { copy_rows((old, new), columns, [(0..count, first)], &mut Vec::new()) };
            old.forget_from(0);
        }
        // SAFETY: each target column was copied, taken over or written.
        unsafe { target.extend_from(source, count, &mut self.ledger) };
        source.after_removal(&mut self.ledger);
        target.after_removal(&mut self.ledger);
    }

    /// Despawns an archetype's entities in row order. None has a sparse component.
    pub fn despawn_all(&mut self, archetype: ArchetypeId) {
        let archetype = &mut self.archetypes[archetype.index()];
        let allocator = self.allocator.get_mut();
        allocator.free.reserve(archetype.table.len());
        archetype.table.all_entities().for_each(|entity| {
            self.ledger.locations.clear(entity);
            allocator.free(entity);
        });
        self.len -= archetype.table.len();
        archetype.table.truncate(0, self.panic.get_mut());
        archetype.after_removal(&mut self.ledger);
    }
}
