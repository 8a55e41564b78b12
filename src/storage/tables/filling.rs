//! The steps by which many rows enter a table at once, each of which can use the pool.
//!
//! Invariant: whoever makes rows live here gives them their values, marks and locations before any
//! other code sees the table, and does not unwind in between.
#![allow(unsafe_code)]

use std::{ops::Range, ptr::NonNull};

use super::{archetype::Archetype, marks::RowMarks, table::Table};
use crate::{
    storage::{Ledger, memory::copies::Copies},
    types::bulk::{self, ROW_COST},
};

impl Table {
    /// Lists the copies that [`copy_in`](Self::copy_in) would make.
    ///
    /// # Safety
    /// As for `copy_in`. Until the copies are run, the source stays as it is, the table keeps its
    /// memory, and nothing else uses these values.
    pub(in crate::storage) unsafe fn copy_in_later(
        &self,
        rows: Range<usize>,
        column: usize,
        source: NonNull<u8>,
        copies: &mut Copies,
    ) {
        assert!(rows.end <= self.capacity, "the table has no room for these rows");
        let size = self.value_size(column);
        for span in self.spans(rows.clone()) {
            // SAFETY: a span is adjacent in memory, and the rest is passed on to the caller.
            unsafe {
                let from = source.add((span.start - rows.start) * size);
                copies.push(from, self.value(span.start, column), span.len() * size);
            }
        }
    }

    /// Sets a column's marks, if it has any, in the live rows from `first` on.
    pub(in crate::storage) fn set_last_marks(
        &mut self,
        first: usize,
        column: usize,
        marks_of: &(impl Fn(usize) -> RowMarks + Sync),
    ) {
        if !self.columns[column].marks.any() {
            return;
        }
        let whole_chunks = first.next_multiple_of(self.chunk_rows()).min(self.len)..self.len;
        let mut chunks = Vec::from_iter(self.spans(whole_chunks.clone()));
        let marks = &mut self.columns[column].marks;
        (first..whole_chunks.start).for_each(|row| marks.set(row, marks_of(row)));
        bulk::for_each(&mut chunks, whole_chunks.len().saturating_mul(ROW_COST), |rows| {
            marks.set_span(rows.start, &Vec::from_iter(rows.clone().map(marks_of)));
        });
    }
}

impl Archetype {
    /// Makes the next `count` rows live.
    ///
    /// # Safety
    /// There is room for them, and the caller keeps this module's invariant.
    pub(in crate::storage) unsafe fn extend_unplaced(&mut self, count: usize, ledger: &mut Ledger) {
        if self.table.len() == 0 {
            ledger.version.note_filled_or_emptied(self.id);
        }
        // SAFETY: nothing reads the rows before the caller has completed them.
        unsafe { self.table.extend(count) };
    }
}
