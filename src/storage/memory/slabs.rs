//! How a table gets and returns memory.
//!
//! A slab holds whole chunks and is laid out column by column, so one column's arrays in
//! neighbouring chunks touch. The exception is a table's only slab, which may be smaller than a
//! chunk. A slab is one block of memory, unless it was handed over from another table.

use std::{alloc::Layout, num::NonZeroUsize, ops::Range, ptr::NonNull, sync::atomic::AtomicBool};

use super::{
    block::{Block, HUGE_PAGE},
    stock::Stock,
};
use crate::storage::tables::table::Table;

const CACHE_LINE: usize = 64;
pub(crate) const LARGEST_SLAB: usize = 32 << 20;
/// A table this small keeps its memory, so that one entity passing through allocates nothing.
const KEPT_BYTES: usize = 4 << 10;
/// The same for sparse sets, which are few, and may fill and empty in every step.
const KEPT_FLAT_BYTES: usize = 1 << 20;
/// Columns of a power-of-two length would all start in the same cache sets without a gap.
const STAGGER: usize = 5 * CACHE_LINE;

pub(crate) struct Slab {
    pub(in crate::storage) blocks: Vec<Block>,
    pub(in crate::storage) first_row: usize,
}

impl Table {
    /// Adds at least one spare row, and as many of `wanted` as fit in one slab.
    #[cold]
    pub fn grow(&mut self, wanted: usize, stock: &mut Stock) {
        let chunk_rows = self.chunk_rows();
        let most_rows = (LARGEST_SLAB / self.row_bytes / chunk_rows).max(1) * chunk_rows;
        let wanted = wanted.saturating_sub(self.spare_rows()).min(most_rows);
        if self.capacity < chunk_rows || self.is_flat {
            let needed = self.capacity + wanted;
            let most_rows = if self.is_flat { usize::MAX } else { most_rows };
            let rows = self.round_up(needed.max(self.capacity * 2)).min(most_rows);
            self.replace_last_slab(rows, needed + chunk_rows > rows, stock);
        } else {
            let rows = self.round_up(wanted.max(self.capacity)).min(most_rows);
            // Each column may leave most of one huge page unused, yet resident.
            let most_waste = (rows * self.row_bytes).min(self.columns.len() * HUGE_PAGE);
            let huge = wanted + chunk_rows > rows || self.len * self.row_bytes >= 2 * most_waste;
            self.push_slab(rows, huge, stock);
        }
    }

    #[inline]
    pub fn should_shrink(&self) -> bool {
        self.len < self.shrink_below
    }

    /// Returns empty slabs, and moves the rows of a mostly empty one to a smaller one.
    #[cold]
    pub fn shrink(&mut self, stock: &mut Stock) {
        while self.should_shrink()
            && let Some(&Slab { first_row, .. }) = self.slabs.last()
        {
            if self.len <= first_row {
                self.pop_slab(stock);
            } else {
                let rows = self.round_up(self.len * 2) - first_row;
                self.replace_last_slab(rows, false, stock);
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

    fn push_slab(&mut self, rows: usize, huge: bool, stock: &mut Stock) {
        self.push_slab_sharing(rows, huge, |_| None, stock);
        self.fit_side_tables();
    }

    /// Columns for which `shared` gives an array of `rows` values get no memory of their own.
    pub(in crate::storage) fn push_slab_sharing(
        &mut self,
        rows: usize,
        huge: bool,
        shared: impl Fn(usize) -> Option<NonNull<u8>>,
        stock: &mut Stock,
    ) {
        let (layout, offsets) = self.slab_layout(rows, |column| shared(column).is_none());
        let block = (layout.size() > 0).then(|| stock.lend(layout, huge));
        let (first_array, columns) = (self.bases.len(), self.columns.len());
        for (index, (column, offset)) in self.columns.iter().zip(offsets).enumerate() {
            self.bases.push(match (shared(index), &block) {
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
        self.bases.reserve(rows / self.chunk_rows() * columns);
        for row in (0..rows).step_by(self.chunk_rows()).skip(1) {
            for (index, column) in self.columns.iter().enumerate() {
                // SAFETY: the row is within the column's array.
                self.bases.push(unsafe {
                    self.bases[first_array + index].add(row * column.layout.size())
                });
            }
        }
        self.slabs.push(Slab { blocks: block.into_iter().collect(), first_row: self.capacity });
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

    /// Takes the last slab out of the table, leaving the side tables as they are.
    fn detach_last_slab(&mut self) -> Option<Slab> {
        let slab = self.slabs.pop()?;
        self.capacity = slab.first_row;
        self.bases.truncate((slab.first_row >> self.chunk_shift()) * self.columns.len());
        Some(slab)
    }

    fn pop_slab(&mut self, stock: &mut Stock) {
        if let Some(slab) = self.detach_last_slab() {
            debug_assert!(self.len <= slab.first_row);
            slab.blocks.into_iter().for_each(|block| stock.take_back(block));
            self.fit_side_tables();
        }
    }

    /// Returns all the memory of a table that has no rows.
    pub(in crate::storage) fn free_memory(&mut self, stock: &mut Stock) {
        while !self.slabs.is_empty() {
            self.pop_slab(stock);
        }
    }

    /// Moves the live rows of the last slab to a new slab of `rows` rows.
    fn replace_last_slab(&mut self, rows: usize, huge: bool, stock: &mut Stock) {
        let first_row = self.slabs.last().map_or(0, |slab| slab.first_row);
        let live = first_row..self.len;
        assert!(live.len() <= rows);
        let columns = if live.is_empty() { 0 } else { self.columns.len() };
        let sources: Vec<_> = (0..columns).map(|c| self.value(first_row, c)).collect();
        let old = self.detach_last_slab();
        self.push_slab(rows, huge, stock);
        self.set_vacant(live.clone(), false);
        for (column, source) in sources.into_iter().enumerate() {
            let bytes = live.len() * self.columns[column].layout.size();
            // SAFETY: a column is contiguous within a slab, both slabs have room for the live
            // rows, and the old one is given up below.
            unsafe { source.copy_to_nonoverlapping(self.value(first_row, column), bytes) };
        }
        old.into_iter().flat_map(|slab| slab.blocks).for_each(|block| stock.take_back(block));
    }

    pub(in crate::storage) fn fit_side_tables(&mut self) {
        let arrays = self.bases.len();
        self.dirty.resize_with(arrays, || AtomicBool::new(true));
        self.dirty.shrink_to(arrays * 4 + 64);
        self.bases.shrink_to(arrays * 4 + 64);
        for column in &mut self.columns {
            column.marks.set_capacity(self.capacity);
        }
        // Half a chunk of slack keeps a table that hovers at a slab's edge from thrashing.
        let last_first_row = self.slabs.last().map_or(0, |slab| slab.first_row);
        let last_is_unused = last_first_row.saturating_sub(self.chunk_rows().div_ceil(2));
        let kept_bytes = if self.is_flat { KEPT_FLAT_BYTES } else { KEPT_BYTES };
        let is_small = self.slabs.len() <= 1 && self.capacity * self.row_bytes <= kept_bytes;
        self.shrink_below = match is_small {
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
