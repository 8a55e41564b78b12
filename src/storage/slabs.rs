//! How a table gets and returns memory.
//!
//! A slab holds whole chunks and is laid out column by column, so one column's arrays in
//! neighbouring chunks touch. The exception is a table's only slab, which may be smaller than a
//! chunk.

use std::{alloc::Layout, num::NonZeroUsize, ptr::NonNull, sync::atomic::AtomicBool};

use super::{
    block::{Block, HUGE_PAGE},
    pool::Pool,
    table::Table,
};

const CACHE_LINE: usize = 64;
const LARGEST_SLAB: usize = 32 << 20;
/// A table this small keeps its memory, so that one entity passing through allocates nothing.
const KEPT_BYTES: usize = 4 << 10;
/// Columns of a power-of-two length would all start in the same cache sets without a gap.
const STAGGER: usize = 5 * CACHE_LINE;

pub(crate) struct Slab {
    block: Block,
    first_row: usize,
}

impl Table {
    /// Adds at least one spare row, and as many of `wanted` as fit in one slab.
    #[cold]
    pub fn grow(&mut self, wanted: usize, pool: &mut Pool) {
        let chunk_rows = self.chunk_rows();
        let most_rows = (LARGEST_SLAB / self.row_bytes / chunk_rows).max(1) * chunk_rows;
        let wanted = wanted.saturating_sub(self.spare_rows()).min(most_rows);
        if self.capacity < chunk_rows {
            let needed = self.capacity + wanted;
            let rows = self.round_up(needed.max(self.capacity * 2)).min(most_rows);
            self.replace_last_slab(rows, needed + chunk_rows > rows, pool);
        } else {
            let rows = self.round_up(wanted.max(self.capacity)).min(most_rows);
            // Each column may leave most of one huge page unused, yet resident.
            let most_waste = (rows * self.row_bytes).min(self.columns.len() * HUGE_PAGE);
            let huge = wanted + chunk_rows > rows || self.len * self.row_bytes >= 2 * most_waste;
            self.push_slab(rows, huge, pool);
        }
    }

    #[inline]
    pub fn should_shrink(&self) -> bool {
        self.len < self.shrink_below
    }

    /// Returns empty slabs, and moves the rows of a mostly empty one to a smaller one.
    #[cold]
    pub fn shrink(&mut self, pool: &mut Pool) {
        while self.should_shrink()
            && let Some(&Slab { first_row, .. }) = self.slabs.last()
        {
            if self.len <= first_row {
                self.pop_slab(pool);
            } else {
                let rows = self.round_up(self.len * 2) - first_row;
                self.replace_last_slab(rows, false, pool);
            }
        }
    }

    /// The next capacity that a table may have.
    fn round_up(&self, rows: usize) -> usize {
        if rows >= self.chunk_rows() {
            return rows.next_multiple_of(self.chunk_rows());
        }
        let fewest = if self.row_bytes * 4 <= KEPT_BYTES { 4 } else { 1 };
        rows.max(fewest).next_power_of_two().min(self.chunk_rows())
    }

    fn push_slab(&mut self, rows: usize, huge: bool, pool: &mut Pool) {
        let (layout, offsets) = self.slab_layout(rows);
        let block = pool.lend(layout, huge);
        for first_row in (0..rows).step_by(self.chunk_rows()) {
            for (column, &offset) in self.columns.iter().zip(&offsets) {
                self.bases.push(match column.layout.size() {
                    0 => NonNull::without_provenance(
                        NonZeroUsize::new(column.layout.align()).unwrap_or(NonZeroUsize::MIN),
                    ),
                    // SAFETY: `slab_layout` left room for `rows` values from this offset.
                    size => unsafe { block.start().add(offset + first_row * size) },
                });
            }
        }
        let first_row = self.capacity;
        self.slabs.push(Slab { block, first_row });
        self.capacity += rows;
        self.fit_side_tables();
    }

    fn slab_layout(&self, rows: usize) -> (Layout, Vec<usize>) {
        let (mut end, mut slab_align) = (0usize, CACHE_LINE);
        let mut offsets = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            let bytes = column.layout.size().saturating_mul(rows);
            if bytes == 0 {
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

    /// Takes the last slab out of the table, leaving the side tables as they are.
    fn detach_last_slab(&mut self) -> Option<Slab> {
        let slab = self.slabs.pop()?;
        self.capacity = slab.first_row;
        self.bases.truncate((slab.first_row >> self.chunk_shift()) * self.columns.len());
        Some(slab)
    }

    pub(super) fn pop_slab(&mut self, pool: &mut Pool) {
        if let Some(slab) = self.detach_last_slab() {
            debug_assert!(self.len <= slab.first_row);
            pool.take_back(slab.block);
            self.fit_side_tables();
        }
    }

    /// Moves the live rows of the last slab to a new slab of `rows` rows.
    fn replace_last_slab(&mut self, rows: usize, huge: bool, pool: &mut Pool) {
        let first_row = self.slabs.last().map_or(0, |slab| slab.first_row);
        let live = first_row..self.len;
        assert!(live.len() <= rows);
        let columns = if live.is_empty() { 0 } else { self.columns.len() };
        let sources: Vec<_> = (0..columns).map(|c| self.value(first_row, c)).collect();
        let old = self.detach_last_slab();
        self.push_slab(rows, huge, pool);
        self.set_vacant(live.clone(), false);
        for (column, source) in sources.into_iter().enumerate() {
            let bytes = live.len() * self.columns[column].layout.size();
            // SAFETY: a column is contiguous within a slab, both slabs have room for the live
            // rows, and the old one is given up below.
            unsafe { source.copy_to_nonoverlapping(self.value(first_row, column), bytes) };
        }
        if let Some(old) = old {
            pool.take_back(old.block);
        }
    }

    fn fit_side_tables(&mut self) {
        let cells = self.bases.len();
        self.dirty.resize_with(cells, || AtomicBool::new(true));
        self.dirty.shrink_to(cells * 4 + 64);
        self.bases.shrink_to(cells * 4 + 64);
        for column in &mut self.columns {
            column.marks.set_capacity(self.capacity);
        }
        // Half a chunk of slack keeps a table that hovers at a slab's edge from thrashing.
        let last_first_row = self.slabs.last().map_or(0, |slab| slab.first_row);
        let last_is_unused = last_first_row.saturating_sub(self.chunk_rows().div_ceil(2));
        let is_small = self.slabs.len() <= 1 && self.capacity * self.row_bytes <= KEPT_BYTES;
        self.shrink_below = match is_small {
            true => 0,
            false => last_is_unused.max(self.capacity / 4) + 1,
        };
    }

    pub fn slab_bytes(&self) -> usize {
        self.slabs.iter().map(|slab| slab.block.size()).sum()
    }

    /// Checks that every array is aligned and lies in its slab, clear of the others.
    pub fn check_memory(&self) -> Result<(), String> {
        let cells = self.capacity.div_ceil(self.chunk_rows()) * self.columns.len();
        if self.len > self.capacity || self.bases.len() != cells || self.dirty.len() != cells {
            return Err(format!(
                "{} rows and {} arrays do not fit a capacity of {} rows",
                self.len,
                self.bases.len(),
                self.capacity
            ));
        }
        let ends = self.slabs.iter().skip(1).map(|slab| slab.first_row);
        for (slab, end_row) in self.slabs.iter().zip(ends.chain([self.capacity])) {
            let mut free_from = slab.block.start().addr().get();
            let slab_end = free_from + slab.block.size();
            for (index, column) in self.columns.iter().enumerate() {
                for rows in self.runs(slab.first_row..end_row) {
                    let start = self.value(rows.start, index).addr().get();
                    let end = start + rows.len() * column.layout.size();
                    let misplaced = end > start && (start < free_from || end > slab_end);
                    if misplaced || !start.is_multiple_of(column.layout.align()) {
                        return Err(format!("rows {rows:?} of column {index} are misplaced"));
                    }
                    free_from = if end > start { end } else { free_from };
                }
            }
        }
        Ok(())
    }
}
