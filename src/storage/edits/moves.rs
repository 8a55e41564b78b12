//! Spawning, editing and despawning one row.

use std::ptr::NonNull;

use super::transition::{Kept, Transition};
use crate::{
    Bundle, Entity,
    storage::{
        Location, Storage,
        memory::block::{copy_value, copy_values},
        tables::{
            archetype::Archetype,
            marks::RowMarks,
            table::{Position, Table},
        },
    },
    types::panic::HeldPanic,
};

/// The bundles of one edit, as the transition's offsets describe them.
#[derive(Clone, Copy)]
pub(crate) struct Values {
    /// The bundle to insert, which the edit takes over.
    pub inserted: NonNull<u8>,
    /// Room for the removed bundle. Without it, the removed values are dropped.
    pub removed: Option<NonNull<u8>>,
}

impl Values {
    #[inline]
    pub fn inserting(inserted: NonNull<u8>) -> Self {
        Self { inserted, removed: None }
    }
}

impl Storage {
    /// Adds a row for `entity`, which has none. `expected` like rows follow, this one included.
    ///
    /// # Safety
    /// `plan` is this storage's, starts at the empty archetype, and describes `bundle`, which the
    /// caller gives up.
    #[inline(always)]
    pub unsafe fn spawn(
        &mut self,
        entity: Entity,
        plan: &Transition,
        bundle: NonNull<u8>,
        expected: usize,
    ) {
        self.ledger.locations.cover(entity.index() + 1);
        let archetype = &mut self.archetypes[plan.target.index()];
        let row = archetype.table.len();
        // SAFETY: from the empty archetype, `written` covers every column of the target.
        unsafe {
            let at = archetype.push(entity, expected, &mut self.ledger);
            write_inserted(&archetype.table, at, plan, bundle);
        }
        archetype.table.mark_fresh(row..row + 1, self.tick);
        self.len += 1;
        if !plan.plain {
            let values = Values::inserting(bundle);
            // SAFETY: passed on to the caller.
            unsafe { self.edit_sparse(entity, plan, values) };
        }
    }

    /// [`spawn`](Self::spawn) with a new id, for a bundle whose type is known.
    ///
    /// # Safety
    /// `plan` is this storage's plain transition that inserts `B` into the empty archetype.
    #[inline(always)]
    pub unsafe fn spawn_typed<B: Bundle>(&mut self, plan: &Transition, bundle: B) -> Entity {
        let entity = self.allocator.get_mut().allocate();
        self.ledger.locations.cover(entity.index() + 1);
        let archetype = &mut self.archetypes[plan.target.index()];
        let row = archetype.table.len();
        // SAFETY: a plain plan has a written column for each field of `B`, in order, and these
        // are all the columns of its target. The new row is `at.offset` rows into their arrays.
        unsafe {
            let at = archetype.push(entity, 1, &mut self.ledger);
            let (table, mut fields) = (&archetype.table, plan.written.iter());
            let columns = B::columns(&mut || table.array(at, fields.next().unwrap_unchecked().to));
            bundle.write(columns, at.offset);
        }
        archetype.table.mark_fresh(row..row + 1, self.tick);
        self.len += 1;
        entity
    }

    /// Applies `plan` to the entity at `at` in its source.
    ///
    /// # Safety
    /// `plan` is this storage's and describes `values`, and `entity` is live there.
    #[inline(always)]
    pub unsafe fn edit(&mut self, entity: Entity, at: Location, plan: &Transition, values: Values) {
        // SAFETY: passed on to the caller.
        unsafe {
            if plan.source != plan.target {
                self.move_row(entity, at, plan, values);
            } else if !plan.written.is_empty() {
                self.overwrite(at.row, plan, values);
            }
            if !plan.plain {
                self.edit_sparse(entity, plan, values);
            }
        }
    }

    /// An edit that leaves its archetype.
    ///
    /// # Safety
    /// As for [`edit`](Self::edit).
    #[inline(always)]
    unsafe fn move_row(&mut self, entity: Entity, at: Location, plan: &Transition, values: Values) {
        let (source, target) = ends(&mut self.archetypes, plan);
        let new_row = target.table.len();
        // SAFETY: every source column with bytes or a destructor is either kept or ended, and
        // every target column is kept or written.
        unsafe {
            let new_at = target.push(entity, 1, &mut self.ledger);
            if target.table.has_marks() {
                carry_marks(plan, (&source.table, at.row), (&mut target.table, new_row), self.tick);
            }
            let gap = source.swap_remove(at, &mut self.ledger);
            let (old, new) = (&source.table, &target.table);
            for &Kept { from, to, size } in plan.kept.get_unchecked(..plan.copied) {
                let (hole, last) =
                    (old.address(gap.hole, from, size), old.address(gap.last, from, size));
                copy_values([(hole, new.address(new_at, to, size)), (last, hole)], size);
            }
            for ended in &plan.ended {
                ended.dispose(old, gap.hole, values, &mut self.panic);
                old.fill(&gap, ended.from, ended.size);
            }
            write_inserted(new, new_at, plan, values.inserted);
            old.set_vacant(old.len()..old.len() + 1, true);
        }
        source.after_removal(&mut self.ledger);
    }

    /// An edit that stays in its archetype.
    ///
    /// # Safety
    /// As for [`edit`](Self::edit).
    unsafe fn overwrite(&mut self, row: usize, plan: &Transition, values: Values) {
        let table = &mut self.archetypes[plan.source.index()].table;
        let at = table.position(row);
        // SAFETY: here the ended and the written columns are the same, so each old value is
        // disposed of and then replaced.
        unsafe {
            for ended in &plan.ended {
                ended.dispose(table, at, values, &mut self.panic);
            }
            write_inserted(table, at, plan, values.inserted);
        }
        for written in &plan.written {
            table.note_write(row, written.to, self.tick);
            if written.replaces.is_none() {
                let marks = &mut table.columns[written.to].marks;
                marks.set(row, RowMarks::fresh(self.tick));
            }
        }
    }

    /// # Safety
    /// `plan` is this storage's and describes `values`.
    #[inline]
    unsafe fn edit_sparse(&mut self, entity: Entity, plan: &Transition, values: Values) {
        let (pool, panic) = (&mut self.ledger.pool, &mut self.panic);
        // SAFETY: each offset is that of the set's own component in its bundle.
        unsafe {
            for field in &plan.sparse_removed {
                let out = values.removed.map(|bundle| bundle.add(field.offset));
                let set = &mut self.sparse[field.set];
                set.remove(entity, out, pool, panic);
            }
            for field in &plan.sparse_inserted {
                let value = values.inserted.add(field.offset);
                let set = &mut self.sparse[field.set];
                set.insert(entity, value, self.tick, pool, panic);
            }
        }
    }

    /// Drops the sparse components of the live `entity`.
    pub fn drop_sparse(&mut self, entity: Entity) {
        for set in &mut self.sparse {
            // SAFETY: nothing is written out.
            unsafe { set.remove(entity, None, &mut self.ledger.pool, &mut self.panic) };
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
            archetype.table.drop_and_fill(&gap, &mut self.panic);
        }
        archetype.after_removal(&mut self.ledger);
        self.allocator.get_mut().free(entity);
        self.len -= 1;
        true
    }
}

#[inline(always)]
pub(in crate::storage) fn ends<'a>(
    archetypes: &'a mut [Archetype],
    plan: &Transition,
) -> (&'a mut Archetype, &'a mut Archetype) {
    match archetypes.get_disjoint_mut([plan.source.index(), plan.target.index()]) {
        Ok([source, target]) => (source, target),
        Err(_) => unreachable!("a move joins two archetypes of its world"),
    }
}

#[inline(never)]
pub(in crate::storage) fn carry_marks(
    plan: &Transition,
    (source, from_row): (&Table, usize),
    (target, to_row): (&mut Table, usize),
    tick: u64,
) {
    let old = |column: usize| source.columns[column].marks.get(from_row);
    for kept in &plan.kept {
        let marks = &mut target.columns[kept.to].marks;
        if marks.any() {
            marks.set(to_row, old(kept.from));
        }
    }
    for written in &plan.written {
        let before = written.replaces.map_or(RowMarks::fresh(tick), old);
        let marks = RowMarks { changed: tick, ..before };
        target.columns[written.to].marks.set(to_row, marks);
    }
}

/// # Safety
/// `at` is a row of the plan's target whose written columns hold no value, and the caller gives
/// up the table components of `bundle`.
#[inline(always)]
pub(in crate::storage) unsafe fn write_inserted(
    table: &Table,
    at: Position,
    plan: &Transition,
    bundle: NonNull<u8>,
) {
    for written in &plan.written {
        // SAFETY: the plan's offsets and sizes are those of this bundle and table.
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
    unsafe fn dispose(&self, table: &Table, at: Position, values: Values, panic: &mut HeldPanic) {
        // SAFETY: the offset is this component's place in the removed bundle.
        unsafe {
            let value = table.address(at, self.from, self.size);
            if let (Some(bundle), Some(offset)) = (values.removed, self.offset) {
                copy_value(value, bundle.add(offset), self.size);
            } else if let Some(drop) = self.drop {
                drop(value, 1, panic);
            }
        }
    }
}
