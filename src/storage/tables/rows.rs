//! Adding rows to a table, and taking them away.
//!
//! Invariant: between operations, the rows below `len` hold initialised values in every column, and
//! no other row does. An `unsafe` function here may leave that to its caller to restore.
#![allow(unsafe_code)]

use std::ops::Range;

use super::{
    archetype::Archetype,
    locations::Location,
    marks::RowMarks,
    table::{Position, Table},
};
use crate::{
    Entity,
    storage::{Ledger, memory::block::copy_value},
    types::panic::HeldPanic,
};

/// A removed row whose values are still to be replaced by those of the last row.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gap {
    pub hole: Position,
    pub last: Position,
    /// The entity that takes over the row, unless the row was the last.
    pub filler: Option<Entity>,
}

impl Table {
    /// Adds a row for `entity`.
    ///
    /// # Safety
    /// There is a spare row, and the caller writes its other values and its marks before any
    /// other code sees the table.
    #[inline(always)]
    pub unsafe fn push(&mut self, entity: Entity) -> Position {
        debug_assert!(self.len < self.capacity);
        let at = self.position(self.len);
        self.set_vacant(self.len..self.len + 1, false);
        // SAFETY: the row is below the capacity.
        unsafe {
            let place = self.entity_address(at);
            self.len += 1;
            self.set_moved(at);
            place.write(entity);
        }
        at
    }

    /// Makes the next `count` rows live.
    ///
    /// # Safety
    /// All their values are written, entities included.
    pub unsafe fn extend(&mut self, count: usize) {
        debug_assert!(count <= self.spare_rows());
        self.set_all_moved(self.len..self.len + count);
        self.len += count;
    }

    /// Marks every value of `rows` as added at `tick`.
    #[inline(always)]
    pub fn mark_fresh(&mut self, rows: Range<usize>, tick: u64) {
        if self.has_marks() {
            self.set_marks(rows, RowMarks::fresh(tick));
        }
    }

    #[inline(never)]
    fn set_marks(&mut self, rows: Range<usize>, marks: RowMarks) {
        for column in self.columns.iter_mut().filter(|column| column.marks.any()) {
            rows.clone().for_each(|row| column.marks.set(row, marks));
        }
    }

    /// Takes one row away: the last row's entity and marks take its place.
    ///
    /// # Safety
    /// `row` is live, at `hole`. Before any other code sees the table, the caller moves or drops
    /// the values in the hole and calls [`fill`](Self::fill) for every column.
    #[inline(always)]
    pub unsafe fn swap_remove(&mut self, row: usize, hole: Position) -> Gap {
        debug_assert!(row < self.len && hole == self.position(row));
        let last_row = self.len - 1;
        self.len = last_row;
        // SAFETY: the row was live.
        unsafe { self.set_moved(hole) };
        if row == last_row {
            return Gap { hole, last: hole, filler: None };
        }
        let last = self.position(last_row);
        // SAFETY: both rows were live.
        let filler = unsafe {
            let filler = self.entity_address(last).read();
            self.entity_address(hole).write(filler);
            self.set_moved(last);
            filler
        };
        if self.has_marks() {
            self.copy_marks(last_row, row);
        }
        Gap { hole, last, filler: Some(filler) }
    }

    #[inline(never)]
    pub(in crate::storage) fn copy_marks(&mut self, from: usize, to: usize) {
        for column in self.columns.iter_mut().filter(|column| column.marks.any()) {
            column.marks.set(to, column.marks.get(from));
        }
    }

    /// # Safety
    /// `gap` is this table's, its hole in this column is empty, and `size` is the column's.
    #[inline(always)]
    pub unsafe fn fill(&self, gap: &Gap, column: usize, size: usize) {
        if gap.filler.is_some() {
            // SAFETY: with a filler, these are two different rows below the capacity.
            unsafe {
                let last = self.address(gap.last, column, size);
                copy_value(last, self.address(gap.hole, column, size), size);
            }
        }
    }

    /// Drops the values in the hole of `gap` and fills it.
    ///
    /// # Safety
    /// `gap` is this table's, and is unfilled.
    #[inline(always)]
    pub unsafe fn drop_and_fill(&mut self, gap: &Gap, panic: &mut HeldPanic) {
        for (index, column) in self.columns.iter().enumerate().skip(1) {
            let size = column.layout.size();
            // SAFETY: the hole holds the leaving entity's value.
            unsafe {
                if let Some(drop) = column.drop {
                    drop(self.address(gap.hole, index, size), 1, panic);
                }
                self.fill(gap, index, size);
            }
        }
        self.set_vacant(self.len..self.len + 1, true);
    }

    /// # Safety
    /// `rows` of `column` hold values that nothing uses afterwards.
    pub unsafe fn drop_values(&self, column: usize, rows: Range<usize>, panic: &mut HeldPanic) {
        if let Some(drop) = self.columns[column].drop {
            for span in self.spans(rows) {
                // SAFETY: a span is adjacent in memory, and the caller gives it up.
                unsafe { drop(self.value(span.start, column), span.len(), panic) };
            }
        }
    }

    /// Exchanges two rows, marks included. The caller sees to the entities' locations.
    #[cfg(feature = "save")]
    pub(in crate::storage) fn swap_rows(&mut self, first: usize, second: usize) {
        assert!(first != second && first.max(second) < self.len, "two live rows are swapped");
        for column in 0..self.columns.len() {
            let bytes = |row| self.value(row, column).cast::<std::mem::MaybeUninit<u8>>().as_ptr();
            let size = self.value_size(column);
            // SAFETY: they are two values of this column, and the table is borrowed mutably.
            unsafe { std::ptr::swap_nonoverlapping(bytes(first), bytes(second), size) };
            let marks = &mut self.columns[column].marks;
            let carried = [marks.get(first), marks.get(second)];
            marks.set(second, carried[0]);
            marks.set(first, carried[1]);
        }
        [first, second].into_iter().for_each(|row| self.set_all_moved(row..row + 1));
    }

    /// Shortens the table to `len` rows. Values that the caller has not taken are leaked.
    pub fn forget_from(&mut self, len: usize) {
        self.set_all_moved(len..self.len);
        self.set_vacant(len..self.len, true);
        self.len = self.len.min(len);
    }

    /// Drops every row from `len` on.
    pub fn truncate(&mut self, len: usize, panic: &mut HeldPanic) {
        for column in 0..self.columns.len() {
            // SAFETY: the rows are live, and are forgotten below; nothing unwinds in between.
            unsafe { self.drop_values(column, len..self.len, panic) };
        }
        self.forget_from(len);
    }

    /// Drops every row and returns the slabs.
    pub(in crate::storage) fn release(&mut self, ledger: &mut Ledger, panic: &mut HeldPanic) {
        self.truncate(0, panic);
        self.free_memory(ledger);
    }
}

/// The same operations on an archetype's table, keeping its entities' locations right.
impl Archetype {
    /// # Safety
    /// As for [`Table::push`], except that room is made here.
    #[inline(always)]
    pub(in crate::storage) unsafe fn push(
        &mut self,
        entity: Entity,
        expected: usize,
        ledger: &mut Ledger,
    ) -> Position {
        self.make_room(expected, ledger);
        let row = self.table.len();
        if row == 0 {
            std::hint::cold_path();
            ledger.version.note_filled_or_emptied(self.id);
        }
        ledger.locations.set(entity, &self.pages, row);
        // SAFETY: there is room, and the caller writes the values.
        unsafe { self.table.push(entity) }
    }

    /// # Safety
    /// As for [`Table::extend`].
    pub(in crate::storage) unsafe fn extend(&mut self, count: usize, ledger: &mut Ledger) {
        let first = self.table.len();
        if first == 0 {
            ledger.version.note_filled_or_emptied(self.id);
        }
        // SAFETY: passed on to the caller.
        unsafe { self.table.extend(count) };
        for rows in self.table.spans(first..first + count) {
            let entities = self.table.entities(rows.clone());
            ledger.locations.set_span(entities, &self.pages, rows.start);
        }
    }

    /// [`extend`](Self::extend) with all the rows that `source` had, in their order. If this table
    /// is empty and has the same chunk size, the two archetypes swap their address pages, so the
    /// entities' addresses stay right and no slot is written.
    ///
    /// # Safety
    /// As for `extend`, and `source` has no rows left.
    pub(in crate::storage) unsafe fn extend_from(
        &mut self,
        source: &mut Self,
        count: usize,
        ledger: &mut Ledger,
    ) {
        if self.table.len() > 0 || self.table.chunk_shift() != source.table.chunk_shift() {
            // SAFETY: passed on to the caller.
            return unsafe { self.extend(count, ledger) };
        }
        // SAFETY: passed on to the caller.
        unsafe { self.table.extend(count) };
        std::mem::swap(&mut self.pages, &mut source.pages);
        for renter in [source, self] {
            ledger.locations.label(&renter.pages, 0, renter.id, &renter.table, &mut ledger.version);
            renter.fit_pages(ledger);
        }
    }

    /// # Safety
    /// As for [`Table::swap_remove`]. The caller sees to the leaving entity's location.
    #[inline(always)]
    pub(in crate::storage) unsafe fn swap_remove(
        &mut self,
        at: Location,
        ledger: &mut Ledger,
    ) -> Gap {
        // SAFETY: passed on to the caller.
        let gap = unsafe { self.table.swap_remove(at.row, at.position) };
        if let Some(filler) = gap.filler {
            ledger.locations.set_like(filler, at);
        }
        gap
    }
}
