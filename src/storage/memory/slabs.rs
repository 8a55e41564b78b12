//! How a table gets and returns memory.
//!
//! A slab holds whole chunks and is laid out column by column, so one column's arrays in
//! neighbouring chunks touch. The exception is a table's only slab, which may be smaller than a
//! chunk. A slab is one block of memory, unless it was handed over from another table.
//!
//! Invariant: each column of a slab has an aligned array of its own, with room for all the slab's
//! rows, inside one of the slab's blocks. `check_memory` tests this.
#![allow(unsafe_code)]

use std::{alloc::Layout, num::NonZeroUsize, ops::Range, ptr::NonNull, sync::atomic::AtomicBool};

use super::block::{Block, HUGE_PAGE};
use crate::storage::{Ledger, tables::table::Table, version::Version};

const CACHE_LINE: usize = 64;
pub(crate) const LARGEST_SLAB: usize = 32 << 20;
/// A table this small keeps its memory, so that one entity passing through allocates nothing.
const KEPT_BYTES: usize = 4 << 10;
/// A sparse set keeps more, since there are few of them and one may fill and empty in every step.
const KEPT_FLAT_BYTES: usize = 1 << 20;
/// The gap after a long column. Without it, columns whose length is a power of two would all start
/// in the same cache sets and evict each other.
const STAGGER: usize = 5 * CACHE_LINE;

pub(crate) struct Slab {
    pub(in crate::storage) blocks: Vec<Block>,
    pub(in crate::storage) first_row: usize,
}

impl Table {
    /// Adds at least one spare row, and as many of `wanted` as fit in one slab.
    #[cold]
    pub(in crate::storage) fn grow(&mut self, wanted: usize, ledger: &mut Ledger) {
        self.reserved_rows = 0;
        let chunk_rows = self.chunk_rows();
        let most_rows = (LARGEST_SLAB / self.row_bytes / chunk_rows).max(1) * chunk_rows;
        let wanted = wanted.saturating_sub(self.spare_rows()).min(most_rows);
        if self.capacity < chunk_rows || self.is_flat {
            let needed = self.capacity + wanted;
            let most_rows = if self.is_flat { usize::MAX } else { most_rows };
            let rows = self.round_up(needed.max(self.capacity * 2)).min(most_rows);
            self.replace_last_slab(rows, needed + chunk_rows > rows, ledger);
        } else {
            let rows = self.round_up(wanted.max(self.capacity)).min(most_rows);
            // A huge page is resident whole once any of it is written, so each column may waste
            // one. They are used if the slab is about to be filled, or the table dwarfs that waste.
            let most_waste = (rows * self.row_bytes).min(self.columns.len() * HUGE_PAGE);
            let held = self.capacity * self.row_bytes;
            let huge = wanted + chunk_rows > rows || held >= 2 * most_waste;
            self.push_slab(rows, huge, ledger);
        }
    }

    /// Makes sure of `rows` spare rows, and keeps the memory until the table outgrows it.
    pub(in crate::storage) fn keep_room(&mut self, rows: usize, ledger: &mut Ledger) {
        while self.spare_rows() < rows {
            self.grow(rows, ledger);
        }
        self.reserved_rows = self.capacity;
        self.fit_to_capacity(&mut ledger.version);
    }

    /// Undoes [`keep_room`](Self::keep_room).
    pub(in crate::storage) fn release_room(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.reserved_rows) > 0 {
            self.fit_to_capacity(&mut ledger.version);
            self.shrink(ledger);
        }
    }

    #[inline]
    pub fn should_shrink(&self) -> bool {
        self.len < self.shrink_below
    }

    /// Returns empty slabs, and moves the rows of a mostly empty one to a smaller one.
    #[cold]
    pub(in crate::storage) fn shrink(&mut self, ledger: &mut Ledger) {
        while self.should_shrink()
            && let Some(&Slab { first_row, .. }) = self.slabs.last()
        {
            if self.len <= first_row {
                self.pop_slab(ledger);
            } else {
                let rows = self.round_up(self.len * 2) - first_row;
                self.replace_last_slab(rows, false, ledger);
            }
        }
    }

    /// The least capacity for `rows`: a power of two below one chunk, and whole chunks above.
    fn round_up(&self, rows: usize) -> usize {
        if rows >= self.chunk_rows() {
            return rows.next_multiple_of(self.chunk_rows());
        }
        let fewest = if self.row_bytes * 4 <= KEPT_BYTES { 4 } else { 1 };
        rows.max(fewest).next_power_of_two().min(self.chunk_rows())
    }

    fn push_slab(&mut self, rows: usize, huge: bool, ledger: &mut Ledger) {
        self.push_slab_sharing(rows, huge, |_| None, ledger);
        self.fit_to_capacity(&mut ledger.version);
    }

    /// Columns for which `shared` gives an array of `rows` values get no memory of their own.
    pub(in crate::storage) fn push_slab_sharing(
        &mut self,
        rows: usize,
        huge: bool,
        shared: impl Fn(usize) -> Option<NonNull<u8>>,
        ledger: &mut Ledger,
    ) {
        let (layout, offsets) = self.slab_layout(rows, |column| shared(column).is_none());
        let block = (layout.size() > 0).then(|| ledger.stock.lend(layout, huge));
        let (first_array, columns) = (self.bases.len(), self.columns.len());
        let chunk_rows = self.chunk_rows();
        let bases = self.bases.change(&mut ledger.version);
        for (index, (column, offset)) in self.columns.iter().zip(offsets).enumerate() {
            bases.push(match (shared(index), &block) {
                (Some(array), _) => array,
                // SAFETY: `slab_layout` left room for `rows` values from this offset.
                (None, Some(block)) if column.layout.size() > 0 => unsafe {
                    block.start().add(offset)
                },
                _ => NonNull::without_provenance(
                    NonZeroUsize::new(column.layout.align()).unwrap_or(NonZeroUsize::MIN),
                ),
            });
        }
        bases.reserve(rows / chunk_rows * columns);
        for row in (0..rows).step_by(chunk_rows).skip(1) {
            for (index, column) in self.columns.iter().enumerate() {
                // SAFETY: the row is within the column's array.
                bases.push(unsafe { bases[first_array + index].add(row * column.layout.size()) });
            }
        }
        let slab = Slab { blocks: block.into_iter().collect(), first_row: self.capacity };
        self.slabs.change(&mut ledger.version).push(slab);
        self.capacity += rows;
    }

    /// The rows that each slab has room for.
    pub(in crate::storage) fn slab_rows(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = self.slabs.iter().map(|slab| slab.first_row);
        starts.clone().zip(starts.skip(1).chain([self.capacity])).map(|(start, end)| start..end)
    }

    fn slab_layout(&self, rows: usize, needs_room: impl Fn(usize) -> bool) -> (Layout, Vec<usize>) {
        let (mut end, mut slab_align) = (0usize, CACHE_LINE);
        let mut offsets = Vec::with_capacity(self.columns.len());
        for (index, column) in self.columns.iter().enumerate() {
            let bytes = column.layout.size().saturating_mul(rows);
            if bytes == 0 || !needs_room(index) {
                offsets.push(0);
                continue;
            }
            let align = column.layout.align().max(CACHE_LINE);
            let start = end.next_multiple_of(align);
            let gap = if bytes >= KEPT_BYTES { STAGGER } else { 0 };
            end = (start + gap).saturating_add(bytes).min(isize::MAX as usize);
            slab_align = slab_align.max(align);
            offsets.push(start);
        }
        let layout = Layout::from_size_align(end, slab_align);
        (layout.expect("a row is too large for memory"), offsets)
    }

    /// Takes the last slab out of the table, leaving the dirty flags and marks as they are.
    fn detach_last_slab(&mut self, version: &mut Version) -> Option<Slab> {
        let slab = self.slabs.change(version).pop()?;
        self.capacity = slab.first_row;
        let arrays = (slab.first_row >> self.chunk_shift()) * self.columns.len();
        self.bases.change(version).truncate(arrays);
        Some(slab)
    }

    fn pop_slab(&mut self, ledger: &mut Ledger) {
        if let Some(slab) = self.detach_last_slab(&mut ledger.version) {
            debug_assert!(self.len <= slab.first_row);
            slab.blocks.into_iter().for_each(|block| ledger.stock.take_back(block));
            self.fit_to_capacity(&mut ledger.version);
        }
    }

    /// Returns all the memory of a table that has no rows.
    pub(in crate::storage) fn free_memory(&mut self, ledger: &mut Ledger) {
        while !self.slabs.is_empty() {
            self.pop_slab(ledger);
        }
    }

    /// Moves the live rows of the last slab to a new slab of `rows` rows.
    fn replace_last_slab(&mut self, rows: usize, huge: bool, ledger: &mut Ledger) {
        let first_row = self.slabs.last().map_or(0, |slab| slab.first_row);
        let live = first_row..self.len;
        assert!(live.len() <= rows);
        let columns = if live.is_empty() { 0 } else { self.columns.len() };
        let sources: Vec<_> = (0..columns).map(|c| self.value(first_row, c)).collect();
        let old = self.detach_last_slab(&mut ledger.version);
        self.push_slab(rows, huge, ledger);
        self.set_vacant(live.clone(), false);
        for (column, source) in sources.into_iter().enumerate() {
            let bytes = live.len() * self.columns[column].layout.size();
            // SAFETY: a column is contiguous within a slab, both slabs have room for the live
            // rows, and the old one is given up below.
            unsafe { source.copy_to_nonoverlapping(self.value(first_row, column), bytes) };
        }
        old.into_iter()
            .flat_map(|slab| slab.blocks)
            .for_each(|block| ledger.stock.take_back(block));
    }

    /// Updates what depends on the capacity: the dirty flags, the marks and `shrink_below`.
    pub(in crate::storage) fn fit_to_capacity(&mut self, version: &mut Version) {
        let arrays = self.bases.len();
        let dirty = self.dirty.change(version);
        dirty.resize_with(arrays, || AtomicBool::new(true));
        dirty.shrink_to(arrays * 4 + 64);
        self.bases.change(version).shrink_to(arrays * 4 + 64);
        for column in &mut self.columns {
            column.marks.set_capacity(self.capacity);
        }
        // The last slab goes only once half a chunk before it is empty too. Otherwise a table whose
        // length hovers at the slab's edge would take and return it again and again.
        let last_first_row = self.slabs.last().map_or(0, |slab| slab.first_row);
        let last_is_unused = last_first_row.saturating_sub(self.chunk_rows().div_ceil(2));
        let kept_bytes = if self.is_flat { KEPT_FLAT_BYTES } else { KEPT_BYTES };
        let is_small = self.slabs.len() <= 1 && self.capacity * self.row_bytes <= kept_bytes;
        self.shrink_below = match is_small || self.capacity <= self.reserved_rows {
            true => 0,
            false => last_is_unused.max(self.capacity / 4) + 1,
        };
        self.fit_simple_lens();
    }

    pub fn slab_bytes(&self) -> usize {
        self.slabs.iter().flat_map(|slab| &slab.blocks).map(Block::size).sum()
    }

    /// Checks that every array is aligned and lies in its slab, clear of the others.
    pub fn check_memory(&self) -> Result<(), String> {
        let arrays = self.capacity.div_ceil(self.chunk_rows()) * self.columns.len();
        if self.len > self.capacity || self.bases.len() != arrays || self.dirty.len() != arrays {
            return Err(format!(
                "{} rows and {} arrays do not fit a capacity of {} rows",
                self.len,
                self.bases.len(),
                self.capacity
            ));
        }
        if self.is_flat && self.slabs.len() > 1 {
            return Err(format!("a flat table has {} slabs", self.slabs.len()));
        }
        for (slab, rows) in self.slabs.iter().zip(self.slab_rows()) {
            let mut taken = Vec::new();
            for (index, column) in self.columns.iter().enumerate() {
                let (first, size) = (self.value(rows.start, index), column.layout.size());
                let address = |row| self.value(row, index).addr().get();
                let bytes = address(rows.start)..address(rows.start) + rows.len() * size;
                let holds = |block: &Block| {
                    block.contains(first) && bytes.end <= block.start().addr().get() + block.size()
                };
                let is_clear =
                    |other: &Range<usize>| other.end <= bytes.start || bytes.end <= other.start;
                let follows_on = |span: Range<usize>| {
                    address(span.start) == bytes.start + (span.start - rows.start) * size
                };
                let is_placed = bytes.start.is_multiple_of(column.layout.align())
                    && self.spans(rows.clone()).all(follows_on)
                    && (size == 0 || slab.blocks.iter().any(holds) && taken.iter().all(is_clear));
                if !is_placed {
                    return Err(format!("rows {rows:?} of column {index} are misplaced"));
                }
                taken.extend((size > 0).then_some(bytes));
            }
        }
        Ok(())
    }
}
