//! Spawning, editing and despawning one row.
//!
//! Invariant: a transition accounts for every column at both its ends. Each source value is kept,
//! handed to the caller or dropped, and each target value is kept or inserted, exactly once.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::transition::{Kept, Transition};
use crate::{
    Bundle, Entity,
    storage::{
        ArchetypeId, Location, Storage,
        memory::block::{copy_value, copy_values},
        tables::{
            archetype::Archetype,
            marks::RowMarks,
            sparse::drop_from_sets,
            table::{Position, Table},
        },
    },
    types::panic::HeldPanic,
};

/// The bundles of one edit, as the transition's offsets describe them.
#[derive(Clone, Copy)]
pub(crate) struct Bundles {
    /// The bundle to insert, which the edit takes over.
    pub inserted: NonNull<u8>,
    /// Room for the removed bundle. Without it, the removed values are dropped.
    pub removed: Option<NonNull<u8>>,
}

impl Bundles {
    #[inline]
    pub fn inserting(inserted: NonNull<u8>) -> Self {
        Self { inserted, removed: None }
    }
}

impl Storage {
    /// Adds a row for `entity`, which has none. `expected` says how many such rows are likely to
    /// come, this one included, and only guides how much memory is taken.
    ///
    /// # Safety
    /// `transition` is this storage's, starts at the empty archetype, and describes `bundle`, which
    /// the caller gives up.
    #[inline(always)]
    pub unsafe fn spawn(
        &mut self,
        entity: Entity,
        transition: &Transition,
        bundle: NonNull<u8>,
        expected: usize,
    ) {
        self.ledger.locations.cover(entity.index() + 1);
        let archetype = &mut self.archetypes[transition.target.index()];
        let row = archetype.table.len();
        // SAFETY: from the empty archetype, `written` covers every column of the target.
        unsafe {
            let at = archetype.push(entity, expected, &mut self.ledger);
            write_inserted(&archetype.table, at, transition, bundle);
        }
        archetype.table.mark_fresh(row..row + 1, self.tick);
        self.len += 1;
        if !transition.plain {
            let bundles = Bundles::inserting(bundle);
            // SAFETY: passed on to the caller.
            unsafe { self.edit_sparse(entity, transition, bundles) };
        }
    }

    /// [`spawn`](Self::spawn) with a new id, for a bundle whose type is known.
    ///
    /// # Safety
    /// `transition` is this storage's plain transition that inserts `B` into the empty archetype.
    #[inline(always)]
    pub unsafe fn spawn_typed<B: Bundle>(&mut self, transition: &Transition, bundle: B) -> Entity {
        let entity = self.allocator.get_mut().allocate();
        self.ledger.locations.cover(entity.index() + 1);
        let archetype = &mut self.archetypes[transition.target.index()];
        let row = archetype.table.len();
        // SAFETY: a plain transition has a written column for each field of `B`, in order, and
        // these are all the columns of its target. The new row is `at.offset` rows into their
        // arrays.
        unsafe {
            let at = archetype.push(entity, 1, &mut self.ledger);
            let (table, mut fields) = (&archetype.table, transition.written.iter());
            let columns = B::columns(&mut || table.array(at, fields.next().unwrap_unchecked().to));
            bundle.write(columns, at.offset);
        }
        archetype.table.mark_fresh(row..row + 1, self.tick);
        self.len += 1;
        entity
    }

    /// Applies `transition` to the entity at `at` in its source.
    ///
    /// # Safety
    /// `transition` is this storage's and describes `bundles`, and `entity` is live there.
    #[inline(always)]
    pub unsafe fn edit(
        &mut self,
        entity: Entity,
        at: Location,
        transition: &Transition,
        bundles: Bundles,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            if transition.source != transition.target {
                self.move_row(entity, at, transition, bundles);
            } else if !transition.written.is_empty() {
                self.overwrite(at.row, transition, bundles);
            }
            if !transition.plain {
                self.edit_sparse(entity, transition, bundles);
            }
        }
    }

    /// An edit that leaves its archetype.
    ///
    /// # Safety
    /// As for [`edit`](Self::edit).
    #[inline(always)]
    unsafe fn move_row(
        &mut self,
        entity: Entity,
        at: Location,
        transition: &Transition,
        bundles: Bundles,
    ) {
        let (source, target) = ends(&mut self.archetypes, transition);
        let new_row = target.table.len();
        // SAFETY: every source column with bytes or a destructor is either kept or ended, and
        // every target column is kept or written.
        unsafe {
            let new_at = target.push(entity, 1, &mut self.ledger);
            if target.table.has_marks() {
                carry_marks(
                    transition,
                    (&source.table, at.row),
                    (&mut target.table, new_row),
                    self.tick,
                );
            }
            let gap = source.swap_remove(at, &mut self.ledger);
            let (old, new) = (&source.table, &target.table);
            for &Kept { from, to, size } in transition.kept.get_unchecked(..transition.copied) {
                let (hole, last) =
                    (old.address(gap.hole, from, size), old.address(gap.last, from, size));
                copy_values([(hole, new.address(new_at, to, size)), (last, hole)], size);
            }
            for ended in &transition.ended {
                ended.dispose(old, gap.hole, bundles, self.panic.get_mut());
                old.fill(&gap, ended.from, ended.size);
            }
            write_inserted(new, new_at, transition, bundles.inserted);
            old.set_vacant(old.len()..old.len() + 1, true);
        }
        source.after_removal(&mut self.ledger);
    }

    /// An edit that stays in its archetype.
    ///
    /// # Safety
    /// As for [`edit`](Self::edit).
    unsafe fn overwrite(&mut self, row: usize, transition: &Transition, bundles: Bundles) {
        let table = &mut self.archetypes[transition.source.index()].table;
        let at = table.position(row);
        // SAFETY: here the ended and the written columns are the same, so each old value is
        // disposed of and then replaced.
        unsafe {
            for ended in &transition.ended {
                ended.dispose(table, at, bundles, self.panic.get_mut());
            }
            write_inserted(table, at, transition, bundles.inserted);
        }
        for written in &transition.written {
            table.note_write(row, written.to, self.tick);
            if written.replaces.is_none() {
                let marks = &mut table.columns[written.to].marks;
                marks.set(row, RowMarks::fresh(self.tick));
            }
        }
    }

    /// # Safety
    /// `transition` is this storage's and describes `bundles`.
    #[inline]
    unsafe fn edit_sparse(&mut self, entity: Entity, transition: &Transition, bundles: Bundles) {
        let (ledger, panic) = (&mut self.ledger, self.panic.get_mut());
        // SAFETY: each offset is that of the set's own component in its bundle.
        unsafe {
            for field in &transition.sparse_removed {
                let out = bundles.removed.map(|bundle| bundle.add(field.offset));
                let set = &mut self.sparse[field.set];
                set.remove(entity, out, ledger, panic);
            }
            for field in &transition.sparse_inserted {
                let value = bundles.inserted.add(field.offset);
                let set = &mut self.sparse[field.set];
                set.insert(entity, value, self.tick, ledger, panic);
            }
        }
    }

    /// Makes the reserved ids live, as entities with no components.
    #[inline]
    pub fn admit_reserved(&mut self) {
        let allocator = self.allocator.get_mut();
        if allocator.reserved.is_empty() {
            return;
        }
        self.ledger.locations.cover(allocator.slots);
        self.len += allocator.reserved.len();
        let empty = &mut self.archetypes[ArchetypeId::EMPTY.index()];
        for entity in allocator.reserved.drain(..) {
            // SAFETY: this archetype has no values or marks to write.
            unsafe { empty.push(entity, 1, &mut self.ledger) };
        }
    }

    /// Drops the sparse components of the live `entity`.
    pub fn drop_sparse(&mut self, entity: Entity) {
        drop_from_sets(&mut self.sparse, &[entity], &mut self.ledger, self.panic.get_mut());
    }

    /// [`drop_sparse`](Self::drop_sparse) for an archetype's entities, in row order.
    pub fn drop_all_sparse(&mut self, archetype: ArchetypeId) {
        let (table, panic) = (&self.archetypes[archetype.index()].table, self.panic.get_mut());
        for rows in table.spans(0..table.len()) {
            drop_from_sets(&mut self.sparse, table.entities(rows), &mut self.ledger, panic);
        }
    }

    /// Ends `entity`, which has no sparse component left. Returns whether it was alive.
    #[inline(always)]
    pub fn despawn(&mut self, entity: Entity) -> bool {
        let Some(at) = self.locate(entity) else {
            return false;
        };
        let archetype = &mut self.archetypes[at.archetype.index()];
        self.ledger.locations.clear(entity);
        // SAFETY: the location is live, and its gap is filled at once.
        unsafe {
            let gap = archetype.swap_remove(at, &mut self.ledger);
            archetype.table.drop_and_fill(&gap, self.panic.get_mut());
        }
        archetype.after_removal(&mut self.ledger);
        self.allocator.get_mut().free(entity);
        self.len -= 1;
        true
    }
}

/// The source and the target of a transition, which must differ.
#[inline(always)]
pub(in crate::storage) fn ends<'a>(
    archetypes: &'a mut [Archetype],
    transition: &Transition,
) -> (&'a mut Archetype, &'a mut Archetype) {
    match archetypes.get_disjoint_mut([transition.source.index(), transition.target.index()]) {
        Ok([source, target]) => (source, target),
        Err(_) => unreachable!("a move joins two archetypes of its world"),
    }
}

/// Sets the marks of a row that has moved. Kept values keep theirs, and inserted ones count as
/// changed at `tick`.
#[inline(never)]
pub(in crate::storage) fn carry_marks(
    transition: &Transition,
    (source, from_row): (&Table, usize),
    (target, to_row): (&mut Table, usize),
    tick: u64,
) {
    let old = |column: usize| source.columns[column].marks.get(from_row);
    for kept in &transition.kept {
        let marks = &mut target.columns[kept.to].marks;
        if marks.any() {
            marks.set(to_row, old(kept.from));
        }
    }
    for written in &transition.written {
        let before = written.replaces.map_or(RowMarks::fresh(tick), old);
        let marks = RowMarks { changed: tick, ..before };
        target.columns[written.to].marks.set(to_row, marks);
    }
}

/// # Safety
/// `at` is a row of the transition's target whose written columns hold no value, and the caller
/// gives up the table components of `bundle`.
#[inline(always)]
pub(in crate::storage) unsafe fn write_inserted(
    table: &Table,
    at: Position,
    transition: &Transition,
    bundle: NonNull<u8>,
) {
    for written in &transition.written {
        // SAFETY: the transition's offsets and sizes are those of this bundle and table.
        unsafe {
            let to = table.address(at, written.to, written.size);
            copy_value(bundle.add(written.offset), to, written.size);
        }
    }
}

impl super::transition::Ended {
    /// Hands the value to the caller of the edit, or drops it.
    ///
    /// # Safety
    /// This column holds a value at `at`, which is not used again.
    #[inline(always)]
    unsafe fn dispose(&self, table: &Table, at: Position, bundles: Bundles, panic: &mut HeldPanic) {
        // SAFETY: the offset is this component's place in the removed bundle.
        unsafe {
            let value = table.address(at, self.from, self.size);
            if let (Some(bundle), Some(offset)) = (bundles.removed, self.offset) {
                copy_value(value, bundle.add(offset), self.size);
            } else if let Some(drop) = self.drop {
                drop(value, 1, panic);
            }
        }
    }
}
