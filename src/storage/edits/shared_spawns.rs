//! Spawning many entities of a few kinds on the pool. Ids and rows are given out in order, and then the
//! writing is shared among threads.
//!
//! Invariant: each new entity has a spare row and a slot of its own, and is written by one piece. The rows
//! become live only once all are written. Nothing unwinds meanwhile.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::{moves::write_inserted, shared_streaks::Sharing, transition::Transition};
use crate::{Entity, storage::Storage};

impl Storage {
    /// Equals a [`spawn`](Self::spawn) for each of `kinds`, which index `transitions`. The handles are added
    /// to `spawned`.
    ///
    /// # Safety
    /// The transitions are this storage's, are plain and start at the empty archetype. Each describes the
    /// bundles of its indices, which the caller gives up. `bundle_at` does not unwind.
    pub unsafe fn spawn_shared(
        &mut self,
        transitions: &[&Transition],
        (kinds, bundle_at): (&[u8], impl Fn(usize) -> NonNull<u8> + Sync),
        spawned: &mut Vec<Entity>,
        sharing: Sharing,
    ) {
        // Kinds that differ only in the order of their fields count their rows together.
        let first_like =
            |own: &&Transition| transitions.iter().position(|it| it.target == own.target);
        let counters = Vec::from_iter(transitions.iter().filter_map(first_like));
        let mut ends = Vec::from_iter(transitions.iter().map(|it| self.table(it.target).len()));
        let rows = Vec::from_iter(kinds.iter().map(|&kind| {
            let end = &mut ends[counters[usize::from(kind)]];
            std::mem::replace(end, *end + 1) as u32
        }));
        let (allocator, first) = (self.allocator.get_mut(), spawned.len());
        spawned.resize(first + kinds.len(), Entity::DEAD);
        allocator.allocate_many(kinds.len(), |index, entity| spawned[first + index] = entity);
        self.ledger.locations.cover(allocator.slots);
        let grown = || {
            transitions.iter().zip(&ends).enumerate().filter(|&(kind, _)| counters[kind] == kind)
        };
        for (_, (transition, &end)) in grown() {
            let archetype = &mut self.archetypes[transition.target.index()];
            archetype.reserve(end - archetype.table.len(), &mut self.ledger);
            archetype.table.set_vacant(archetype.table.len()..end, false);
        }
        let (slots, archetypes) = (self.ledger.locations.share_slots(), &self.archetypes);
        sharing.for_each(kinds.len(), &|piece| {
            for index in piece {
                let (transition, row) =
                    (transitions[usize::from(kinds[index])], rows[index] as usize);
                let (target, entity) =
                    (&archetypes[transition.target.index()], spawned[first + index]);
                let at = target.table.position(row);
                // SAFETY: by the invariant. From the empty archetype, the transition writes every column.
                unsafe {
                    target.table.entity_address(at).write(entity);
                    write_inserted(&target.table, at, transition, bundle_at(index));
                    slots.set(entity, &target.pages, row);
                }
            }
        });
        for (_, (transition, &end)) in grown() {
            let table = &mut self.archetypes[transition.target.index()].table;
            let new_rows = table.len()..end;
            if new_rows.start == 0 {
                self.ledger.version.note_filled_or_emptied(transition.target);
            }
            // SAFETY: they were all written.
            unsafe { table.extend(new_rows.len()) };
            table.mark_fresh(new_rows, self.tick);
        }
        self.len += kinds.len();
    }
}
