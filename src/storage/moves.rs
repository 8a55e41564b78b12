//! Spawning, editing and despawning rows, one at a time or in runs.
//!
//! A run first does every removal on the entity column, in order, and then replays the same moves
//! on each other column. One row is a run of one, so both end in the same state.

use std::ptr::NonNull;

use super::{
    ArchetypeId, Location, Storage,
    archetype::{Archetype, Ledger},
    block::{copy_value, with_known_size},
    marks::RowMarks,
    table::{Gap, Position, Table},
    transition::{Kept, Transition},
};
use crate::{Bundle, Entity, panic::HeldPanic};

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

/// One row of a run, between its two phases.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    gap: Gap,
    to: Position,
    values: Values,
}

/// Rows of a run that are replayed together: enough to overlap their cache misses, few enough
/// to stay in the first-level cache.
const RUN_ROWS: usize = 128;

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
        // SAFETY: passed on to the caller; the move is replayed at once.
        unsafe {
            if plan.source != plan.target {
                let (source, target) = ends(&mut self.archetypes, plan);
                let ledger = &mut self.ledger;
                let one = begin_move(source, target, ledger, plan, (entity, at), values, self.tick);
                replay(source, target, ledger, plan, &[one], &mut self.panic);
            } else if !plan.written.is_empty() {
                self.overwrite(at.row, plan, values);
            }
            if !plan.plain {
                self.edit_sparse(entity, plan, values);
            }
        }
    }

    /// Applies `plan` to the leading entities of `run` that are live in its source, dropping what
    /// it removes, and says how many they were.
    ///
    /// # Safety
    /// `plan` is this storage's, moves in bulk, and describes each bundle. The bundles of the
    /// applied entities are taken over. `run` does not unwind.
    pub unsafe fn edit_run(
        &mut self,
        plan: &Transition,
        run: impl Iterator<Item = (Entity, NonNull<u8>)>,
    ) -> usize {
        let (source, target) = ends(&mut self.archetypes, plan);
        let (ledger, moves) = (&mut self.ledger, &mut self.moves);
        moves.clear();
        for (entity, inserted) in run.take(RUN_ROWS) {
            let Some(at) = ledger.locate_in(plan.source, entity) else { break };
            let values = Values::inserting(inserted);
            // SAFETY: the entity is live at that row, and the move is replayed below.
            moves.push(unsafe {
                begin_move(source, target, ledger, plan, (entity, at), values, self.tick)
            });
        }
        // SAFETY: these are the moves just begun, in order.
        unsafe { replay(source, target, ledger, plan, moves, &mut self.panic) };
        moves.len()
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
                set.remove(entity, (out, set.size()), pool, panic);
            }
            for field in &plan.sparse_inserted {
                let value = values.inserted.add(field.offset);
                let set = &mut self.sparse[field.set];
                set.insert(entity, (value, set.size()), self.tick, pool, panic);
            }
        }
    }

    /// Drops the sparse components of the live `entity`.
    pub fn drop_sparse(&mut self, entity: Entity) {
        for set in &mut self.sparse {
            // SAFETY: nothing is written out.
            unsafe {
                set.remove(entity, (None, set.size()), &mut self.ledger.pool, &mut self.panic)
            };
        }
    }

    /// Ends `entity`, which has no sparse component left. Returns whether it was alive.
    #[inline(always)]
    pub fn despawn(&mut self, entity: Entity) -> bool {
        let Some(at) = self.ledger.locations.get(entity) else {
            return false;
        };
        let archetype = &mut self.archetypes[at.archetype.index()];
        self.ledger.locations.clear(entity);
        // SAFETY: the location is live, and its gap is the only one.
        unsafe {
            let gap = archetype.swap_remove(at, &mut self.ledger);
            archetype.table.drop_and_fill(&[gap], &mut self.panic);
        }
        archetype.after_removal(&mut self.ledger);
        self.allocator.get_mut().free(entity);
        self.len -= 1;
        true
    }

    /// Despawns the leading entities of `run` that are live in `archetype`, and says how many
    /// they were. None has a sparse component.
    ///
    /// # Safety
    /// `run` does not unwind.
    pub unsafe fn despawn_run(
        &mut self,
        archetype: ArchetypeId,
        run: impl Iterator<Item = Entity>,
    ) -> usize {
        let source = &mut self.archetypes[archetype.index()];
        self.gaps.clear();
        for entity in run.take(RUN_ROWS) {
            let Some(at) = self.ledger.locate_in(archetype, entity) else { break };
            self.ledger.locations.clear(entity);
            // SAFETY: the row is live, and the gap is filled below.
            self.gaps.push(unsafe { source.swap_remove(at, &mut self.ledger) });
            self.allocator.get_mut().free(entity);
        }
        // SAFETY: these are the gaps just made, in order.
        unsafe { source.table.drop_and_fill(&self.gaps, &mut self.panic) };
        source.after_removal(&mut self.ledger);
        self.len -= self.gaps.len();
        self.gaps.len()
    }
}

impl Ledger {
    #[inline(always)]
    fn locate_in(&self, archetype: ArchetypeId, entity: Entity) -> Option<Location> {
        self.locations.get(entity).filter(|at| at.archetype == archetype)
    }
}

#[inline(always)]
pub(super) fn ends<'a>(
    archetypes: &'a mut [Archetype],
    plan: &Transition,
) -> (&'a mut Archetype, &'a mut Archetype) {
    match archetypes.get_disjoint_mut([plan.source.index(), plan.target.index()]) {
        Ok([source, target]) => (source, target),
        Err(_) => unreachable!("a move joins two archetypes of its world"),
    }
}

/// Moves the entity and its marks, but none of its values.
///
/// # Safety
/// `entity` is live at `at` in `source`, and the move is replayed before other code runs.
#[inline(always)]
unsafe fn begin_move(
    source: &mut Archetype,
    target: &mut Archetype,
    ledger: &mut Ledger,
    plan: &Transition,
    (entity, at): (Entity, Location),
    values: Values,
    tick: u64,
) -> Move {
    let new_row = target.table.len();
    // SAFETY: the replay writes the new row and fills the gap.
    unsafe {
        let to = target.push(entity, 1, ledger);
        if target.table.has_marks() {
            carry_marks(plan, (&source.table, at.row), (&mut target.table, new_row), tick);
        }
        let gap = source.swap_remove(at, ledger);
        Move { gap, to, values }
    }
}

#[inline(never)]
pub(super) fn carry_marks(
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
/// `moves` are all the moves begun between these archetypes under `plan`, oldest first.
#[inline(always)]
unsafe fn replay(
    source: &mut Archetype,
    target: &mut Archetype,
    ledger: &mut Ledger,
    plan: &Transition,
    moves: &[Move],
    panic: &mut HeldPanic,
) {
    let (old, new) = (&source.table, &target.table);
    // SAFETY: every source column with bytes or a destructor is either kept or ended, and every
    // target column is kept or written. Within a column, earlier gaps are filled first, so each
    // hole holds the value of the entity that left it.
    unsafe {
        for &Kept { from, to, size } in plan.kept.get_unchecked(..plan.copied) {
            with_known_size(
                size,
                #[inline(always)]
                |size| {
                    for one in moves {
                        let value = old.address(one.gap.hole, from, size);
                        copy_value(value, new.address(one.to, to, size), size);
                        old.fill(&one.gap, from, size);
                    }
                },
            );
        }
        for ended in &plan.ended {
            for one in moves {
                ended.dispose(old, one.gap.hole, one.values, panic);
                old.fill(&one.gap, ended.from, ended.size);
            }
        }
        for one in moves {
            write_inserted(new, one.to, plan, one.values.inserted);
        }
    }
    old.set_vacant(old.len()..old.len() + moves.len(), true);
    source.after_removal(ledger);
}

/// # Safety
/// `at` is a row of the plan's target whose written columns hold no value, and the caller gives
/// up the table components of `bundle`.
#[inline(always)]
unsafe fn write_inserted(table: &Table, at: Position, plan: &Transition, bundle: NonNull<u8>) {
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
